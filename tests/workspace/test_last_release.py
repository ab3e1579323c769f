"""A workspace that release 2d7b8a3 wrote opens whole. Its folder is never written again."""

import json
import shutil
from pathlib import Path

import pytest

import obsr_core as obsr
from obsr_core.benchmarks.store import list_findings
from obsr_core.reports.files import write_report
from obsr_core.runs import store


@pytest.fixture(autouse=True)
def released(home):
    shutil.copytree(Path(__file__).with_name("release_2d7b8a3"), home)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("districts", "polygons"),
        ("kinds", "points"),
        ("heat", "points"),
        ("sales", "points"),
        ("rides", "trajectories"),
    ],
)
def test_each_dataset_opens(home, name, kind):
    written = json.loads((home / "datasets" / name / "dataset.json").read_text())
    about = obsr.describe(name)
    assert (about["kind"], about["rows"]) == (kind, written["rows"])


def test_runs_keep_every_key_and_give_their_scores_again():
    runs, problems = store.list_runs()
    assert (len(runs), problems) == (10, [])
    assert any(run.options["futures"] > 1 for run in runs) and any(run.options["folds"] for run in runs)
    for run in runs:
        written = json.loads((run.folder / store.RECORD).read_text())
        assert written.keys() - {"format_version"} <= run.as_json().keys()
        assert run.task_spec.terms(run.predictions()).metrics() == pytest.approx(written["metrics"])
        assert obsr.get_predictions(run.id)["id"].nunique() == written["counts"]["test"]


def test_its_runs_meet_new_ones_on_the_same_splits():
    for run in store.list_runs()[0]:
        floor = run.request().but(model=run.task_spec.floors[0]).given
        kept = {
            name: value for name, value in floor.items() if name not in ("embedder", "embedding", "label", "epochs")
        }
        assert obsr.compare(run.id, obsr.run(run.dataset, **kept)["id"])["metric"] == run.task_spec.headline


def test_its_benchmark_opens_and_makes_a_report(tmp_path):
    (findings,), problems = list_findings()
    assert not problems and {score.embedder for score in findings.scores} == {"count", "mine"}
    write_report(findings, tmp_path / "report")
    assert "mine" in (tmp_path / "report/table.tex").read_text()
