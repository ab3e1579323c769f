"""A workspace that each format version wrote opens whole. These folders are never written again."""

import json
import shutil
from pathlib import Path

import pytest

import obsr_core as obsr
from obsr_core.crossview import evaluations, results, sets
from obsr_core.runs import store
from obsr_core.storage import workspace


@pytest.fixture(params=range(1, workspace.FORMAT_VERSION + 1), autouse=True)
def released(request, home):
    shutil.copytree(Path(__file__).with_name(f"version_{request.param}"), home)


def test_datasets_with_their_map_and_official_split():
    assert obsr.describe("town", resolution=8)["rows"] == 200
    assert obsr.describe("rides")["trips"] == 15
    assert obsr.embed("town", "count", resolution=8)["amenity=cafe"].sum() > 100
    assert obsr.describe("town", resolution=8, split="official")["split"]["test"] == 10


def test_runs_give_their_stored_scores_again():
    runs, problems = store.list_runs()
    assert (sorted(run.task for run in runs), problems) == (["hmp", "tte", "value"], [])
    assert len(obsr.leaderboard()) == 3
    for run in runs:
        again = run.task_spec.terms(run.predictions()).metrics()
        assert {metric: again[metric] for metric in run.metrics} == pytest.approx(run.metrics)
        assert len(obsr.get_predictions(run.id)) == run.counts["test"]


def test_a_stored_embedding_repeats_its_run():
    stored = obsr.list_runs().query("task == 'value'").iloc[0]
    assert obsr.run("town", embedding=stored["embedding"], model="ridge", seed=1)["embedder"] == "mine"


def test_a_stored_run_keeps_every_key_and_gives_way_to_its_repetition(home):
    written = json.loads((home / "runs/bfd96d617900/run.json").read_text())
    del written["format_version"]
    notes = {"notes": [*written.get("notes", []), store.OLD_INTERVALS]}
    assert holds(store.open_run("bfd96d617900").as_json(), written | notes)
    again = obsr.run("rides", task="tte", model="speed")
    assert again["mae"] == pytest.approx(written["metrics"]["mae"])
    with pytest.warns(UserWarning, match=f"bfd96d617900 is left out. The newer run {again['id']}"):
        assert len(obsr.leaderboard()) == 3


def holds(now, then):
    """Later releases may add keys, at any depth."""
    return all(key in now and holds(now[key], then[key]) for key in then) if isinstance(then, dict) else now == then


def test_question_sets_with_their_replies_and_tags():
    questions, (evaluation,) = sets.open_set("mine").questions, evaluations.list_evaluations("mine")[0]
    assert sets.open_image(questions[0].images[0]).getpixel((0, 0)) == (255, 0, 0)
    assert results.marks(evaluation, questions)["correct"].tolist() == [True, False]
    assert evaluation.tags() == {questions[1].key: "Small object missed"}


def test_a_newer_format_is_refused_by_name(home):
    record = home / "datasets/town/dataset.json"
    record.write_text(record.read_text().replace('"format_version": ', '"format_version": 99'))
    with pytest.raises(obsr.ObsrError, match="newer OBSR Explorer"):
        obsr.describe("town")
