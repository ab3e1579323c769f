"""Run by test_new_kind.py against a copy of the package that has the task `discs` and the option `rings`."""

import inspect
import json

import pytest
from streamlit.testing.v1 import AppTest
from typer.testing import CliRunner

import obsr_core as obsr
from obsr_core.cli import app
from obsr_core.jobs import queue
from obsr_core.storage import workspace

SAME = {"task": "discs", "model": "ridge", "embedder": "location"}

# The API.
run = obsr.run("town", rings=2, **SAME)
assert run["rings"] == 2 and run["r2"] > 0.9
assert "How many rings" in inspect.getdoc(obsr.run)
assert obsr.run("town", rings=1, **SAME)["id"] == obsr.run("town", **SAME)["id"] != run["id"]
narrow, wide = (obsr.get_split("town", task="discs", rings=rings)["label"] for rings in (1, 3))
assert wide.std() < narrow.std()
with pytest.raises(obsr.ObsrError, match="--rings is for discs"):
    obsr.run("town", rings=2)
with pytest.raises(obsr.ObsrError, match="--rings is a whole number from 1 to 5"):
    obsr.run("town", rings=6, **SAME)

# The command.
for command in ("run", "sweep", "benchmark", "split"):
    assert "--rings" in CliRunner().invoke(app, [command, "--help"]).stdout
flags = [word for name, value in SAME.items() for word in (f"--{name}", value)]
assert json.loads(CliRunner().invoke(app, ["run", "town", *flags, "--rings", "2", "--json"]).stdout)["id"] == run["id"]

# A benchmark.
found = obsr.benchmark("town", task="discs", rings=2, embedders=["location"], splits="cells", folds=2)
assert obsr.list_runs().set_index("id").loc[found["scores"]["run"][0], "rings"] == 2

# The sidebar.
started = []
queue.submit = lambda title, job, **fields: started.append(job(**fields)) or "done"
page = AppTest.from_file(workspace.bundle() / "app.py", default_timeout=120)
page.query_params.update({"dataset": "town", **SAME})
page.run()
next(box for box in page.sidebar.number_input if box.label == "Rings").set_value(2).run()
next(button for button in page.sidebar.button if button.label == "Run").click().run()
assert [job["run"] for job in started] == [run["id"]]
