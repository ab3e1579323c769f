"""A task, a split, an embedder and a model are each one file and one line in a registry."""

import json

import pytest
from streamlit.testing.v1 import AppTest
from typer.testing import CliRunner

import obsr_core as obsr
from obsr_core.cli import app
from obsr_core.embedders.registry import BUILT_IN
from obsr_core.jobs import queue
from obsr_core.models.registry import MODELS
from obsr_core.splits.registry import SPLITS
from obsr_core.storage import workspace
from obsr_core.tasks.registry import TASKS
from tests.extending.new_embedder import Eastward
from tests.extending.new_model import LINE
from tests.extending.new_split import North
from tests.extending.new_task import LogValue

NEW = {"task": "log_value", "split": "north", "embedder": "eastward", "model": "line"}


@pytest.fixture(autouse=True)
def registered(town, monkeypatch):
    monkeypatch.setitem(TASKS, LogValue.name, LogValue())
    monkeypatch.setitem(BUILT_IN, Eastward.name, Eastward)
    MODELS.append(LINE)
    SPLITS.append(North())
    yield
    MODELS.remove(LINE)
    SPLITS.pop()


def test_the_api_runs_them():
    run = obsr.run("town", **NEW)
    predictions = obsr.get_predictions(run["id"])
    assert run["r2"] > 0.9
    assert predictions["truth"].between(5, 6.2).all()
    assert predictions.total_bounds[1] > 41.17
    assert obsr.run("town", **NEW, param={"eastward.power": 2})["r2"] < 0.2
    assert len(obsr.predict(run["id"])) >= len(obsr.get_cells("town"))
    assert obsr.leaderboard()["entrant"].tolist() == ["Eastward", "Eastward (power=2)"]


def test_the_command_lists_and_runs_them():
    told = " ".join(CliRunner().invoke(app, ["run", "--help"]).stdout.split())
    assert all(text in told for text in (*NEW.values(), LogValue.title, North.summary, Eastward.summary, LINE.summary))
    flags = [word for name, value in NEW.items() for word in (f"--{name}", value)]
    record = json.loads(CliRunner().invoke(app, ["run", "town", *flags, "--json"]).stdout)
    assert record.items() >= NEW.items()


def test_the_run_form_offers_and_starts_them(monkeypatch):
    started = []
    monkeypatch.setattr(queue, "submit", lambda title, job, **fields: started.append(job(**fields)) or "done")
    page = AppTest.from_file(workspace.bundle() / "app.py", default_timeout=120)
    page.query_params["dataset"] = "town"
    page.run()
    for label, value in NEW.items():
        title = {"split": "Test set", "embedder": "Embedding"}.get(label, label.title())
        next(box for box in page.sidebar.selectbox if box.label == title).set_value(value).run()
    next(button for button in page.sidebar.button if button.label == "Run").click().run()
    assert not page.exception
    assert [job["run"] for job in started] == [obsr.run("town", **NEW)["id"]]
