"""The Leaderboard's Benchmark tab, without a browser."""

import html
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest

from obsr_core.benchmarks import store
from obsr_core.benchmarks.recipes import Recipe
from obsr_core.benchmarks.running import benchmark_id, run_benchmark
from obsr_core.jobs import queue
from obsr_core.storage import workspace
from tests.embedders import published
from tests.ui.test_pages import fresh_memory, opened, said  # noqa: F401

SPOTS = ("spots.csv", published.positions().to_csv(index=False).encode(), "text/csv")
QUICK = Recipe(datasets=["town"], embedders=["location", "count"], splits=["cells"], folds=2)


@pytest.fixture(scope="module")
def benchmarked(built_town, tmp_path_factory):
    home = shutil.copytree(built_town, tmp_path_factory.mktemp("benchmarked") / "home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OBSR_HOME", str(home))
        return home, run_benchmark(QUICK)


@pytest.fixture
def findings(benchmarked, home):
    shutil.copytree(benchmarked[0], home, dirs_exist_ok=True)
    return benchmarked[1].model_copy(deep=True)


@pytest.fixture
def started(monkeypatch):
    """The recipes that the page hands to the queue."""
    recipes = []
    monkeypatch.setattr(queue, "submit", lambda title, function, **fields: recipes.append(Recipe(**fields)) or "job")
    return recipes


def press(app, label):
    next(button for button in app.button if button.label == label).click().run()
    assert not app.exception, app.exception[0].stack_trace
    return app


def tables(app):
    return [element.proto.body for element in app.get("html") if "<table>" in element.proto.body]


def links(app):
    found = [urlsplit(html.unescape(url)) for url in re.findall('href="(.*?)"', "".join(tables(app)))]
    return [(url.path, dict(parse_qsl(url.query))) for url in found]


def ended_job(recipe, state, error=""):
    request = {"title": "Benchmark", "function": "running:benchmark_job", "arguments": recipe.model_dump(mode="json")}
    workspace.write_record(queue.folder_of("ended") / "request.json", request | {"pid": 2**22 + 1, "started": 0})
    workspace.write_record(queue.folder_of("ended") / "state.json", {"state": state, "error": error})


def form(*files):
    app = opened("Leaderboard", dataset="town", benchmark="new")
    app.button_group("benchmark-suite").set_value("datasets")
    app.file_uploader("benchmark-vectors").set_value(list(files))
    return app.run()


def test_the_newest_benchmark_opens_with_its_verdict_and_every_score_is_a_link(findings):
    app = opened("Leaderboard")
    assert app.query_params["benchmark"] in (findings.id, [findings.id])
    assert [each.value for each in app.main.subheader][:3] == ["Scores", "Ranking", "Gain over position"]
    assert all(sentence.partition(" ")[2] in said(app) for sentence in findings.answer)
    assert sorted(links(app), key=str) == sorted(
        [
            ("predictions", {"run": score.run, "dataset": score.dataset, "resolution": "9", "benchmark": findings.id})
            for score in findings.scores
        ],
        key=str,
    )
    assert app.code[0].value == "obsr benchmark town --embedders location,count --splits cells --folds 2"


def test_a_score_for_trips_leads_to_trajectories_and_names_stay_text(findings):
    findings.contests[0].task = "tte"
    store.save_findings(type(findings).model_validate_json(findings.model_dump_json().replace('"count"', '"<i>x"')))
    app = opened("Leaderboard")
    assert {page for page, _ in links(app)} == {"trajectories"}
    assert all("&lt;i&gt;x" in table and "<i>" not in table for table in tables(app))


def test_a_deleted_benchmark_keeps_its_runs_and_its_link_says_that_it_is_gone(findings):
    ended_job(QUICK, "cancelled")
    app = press(opened("Leaderboard", benchmark=findings.id), "Yes, delete it")
    assert store.list_findings() == ([], [])
    assert "is not in this workspace" not in said(app)
    assert f"The benchmark {findings.id} is not in this" in said(opened("Leaderboard", benchmark=findings.id))
    assert "is not in this workspace" not in said(opened("Predictions", run=findings.scores[0].run))


def test_a_link_that_leads_nowhere_shows_no_other_benchmark(findings):
    app = opened("Leaderboard", benchmark="../nothing")
    assert "The benchmark ../nothing is not in this workspace" in said(app)
    assert not tables(app)


def test_a_damaged_benchmark_is_named_and_hides_no_other(findings, home):
    (home / "benchmarks" / "broken.json").write_text("{")
    app = opened("Leaderboard")
    assert "broken.json" in said(app)
    assert findings.answer[0].partition(" ")[2] in said(app)


@pytest.mark.parametrize(
    ("state", "told"),
    [("failed", "failed, so it has no verdict. Disk full."), ("cancelled", "was cancelled"), (None, "not finished")],
)
def test_one_that_did_not_finish_says_so_and_resumes(findings, started, state, told):
    store.save_findings(findings.model_copy(update={"finished": False}))
    if state:
        ended_job(QUICK, state, "Disk full.")
    app = opened("Leaderboard", benchmark=findings.id)
    assert told in said(app)
    assert len(links(app)) == 2
    assert not app.get("download_button")
    press(app, "Resume" if state else "Resume it here")
    assert [benchmark_id(recipe) for recipe in started] == [findings.id]


def test_a_job_that_failed_before_its_first_score_says_so(town):
    ended_job(QUICK, "failed", "Disk full.")
    assert "Disk full." in said(opened("Leaderboard", benchmark=benchmark_id(QUICK)))


def test_an_upload_keeps_its_name_and_the_same_upload_is_the_same_benchmark(town, started):
    for _ in range(2):
        app = form(SPOTS)
        app.number_input("benchmark-folds").set_value(3)
        app.multiselect("benchmark-shares").set_value([0.5, 0.1])
        press(app, "Start the benchmark")
    assert started[0] == started[1]
    assert Path(started[0].embeddings[0].file).read_bytes() == SPOTS[1]
    assert started[0].command() == (
        "obsr benchmark town --embedding spots.csv --embedders location --folds 3 --train-fraction 0.1,0.5"
    )


def test_several_files_are_one_embedding_or_each_its_own(town, started):
    app = form(SPOTS, ("other.csv", *SPOTS[1:]))
    app.radio("benchmark-apart").set_value(True)
    press(app, "Start the benchmark")
    assert [Path(each.file).name for each in started[0].embeddings] == ["spots.csv", "other.csv"]


def test_a_table_without_its_polygons_is_refused_in_the_form_and_starts_with_them(town, started):
    app = press(
        form(("zips.csv", published.district_vectors().to_csv(index=False).encode(), "")), "Start the benchmark"
    )
    assert "zips.csv needs" in said(app)
    assert not started
    app.file_uploader("benchmark-shapes").set_value([("zips.geojson", published.districts().to_json().encode(), "")])
    app.text_input("benchmark-on").set_value("zip")
    press(app, "Start the benchmark")
    (embedding,) = started[0].embeddings
    assert (Path(embedding.shapes).name, embedding.on) == ("zips.geojson", "zip")


def test_an_earlier_upload_meets_its_next_version_and_outlives_its_day_while_a_benchmark_names_it(findings, started):
    def benchmark_of(app):
        press(app, "Start the benchmark")
        store.save_findings(findings.model_copy(update={"id": benchmark_id(started[-1]), "recipe": started[-1]}))

    benchmark_of(form(SPOTS))
    app = form(("spots.csv", published.positions().assign(e2=1).to_csv(index=False).encode(), ""))
    app.multiselect("benchmark-kept").set_value(app.multiselect("benchmark-kept").options)
    benchmark_of(app)
    new, old = started[1].embeddings
    assert (new.label, old.file) == (None, started[0].embeddings[0].file)
    assert re.fullmatch("spots_[0-9a-f]{4}", old.label)
    for each in (new, old):
        os.utime(Path(each.file).parent, (0, 0))
    for recipe, left in zip(started, ([True, True], [False, False]), strict=True):
        press(opened("Leaderboard", benchmark=benchmark_id(recipe)), "Yes, delete it")
        assert [Path(each.file).exists() for each in (new, old)] == left


def test_a_suite_that_is_not_downloaded_cannot_start(town):
    app = opened("Leaderboard")
    app.button_group("benchmark-suite").set_value("cityrep").run()
    assert "Not downloaded yet" in said(app)
    assert next(button for button in app.button if button.label == "Start the benchmark").disabled


def test_the_form_loads_nothing_of_the_report():
    code = "import sys, obsr_core.ui.leaderboard.benchmark; print('obsr_core.reports.files' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "False\n"


def test_the_form_offers_seeds_of_one_method_and_a_gain_over_a_rival(town, started):
    app = form(SPOTS, ("again.csv", *SPOTS[1:]))
    app.radio("benchmark-apart").set_value(True).run()
    app.text_input("benchmark-method").set_value("mine")
    app.number_input("benchmark-replicates").set_value(2)
    app.selectbox("benchmark-gain-over").set_value("location")
    press(app.run(), "Start the benchmark")
    (recipe,) = started
    assert [each.label for each in recipe.embeddings] == ["mine", "mine"]
    assert (recipe.replicates, recipe.gain_over) == (2, "location")


def test_the_form_offers_the_protocol_and_the_metric(town, started):
    app = form()
    app.selectbox("benchmark-protocol").set_value("cityrep")
    app.selectbox("benchmark-metric").set_value("mae").run()
    assert "is for its cities" in said(app)
    press(app, "Start the benchmark")
    assert (started[0].protocol, started[0].metric) == ("cityrep", "mae")
