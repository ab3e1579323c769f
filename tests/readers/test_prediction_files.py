"""Predictions made elsewhere, as `obsr score` reads them."""

import json

import h3
import numpy as np
import pandas as pd
import pytest

from obsr_core.datasets import store
from obsr_core.errors import ObsrError
from obsr_core.results import tables
from obsr_core.runs import submissions
from obsr_core.runs.choices import setting_of
from obsr_core.runs.request import Request
from obsr_core.storage import spreadsheets
from obsr_core.tasks import setting_up
from tests.importing.helpers import load, points, save, tracks


def perfect(task=None):
    dataset = store.open_dataset("mine")
    split = tables.split_table(setting_up.load_fold(dataset, setting_of(Request(dataset.name, task=task), dataset)))
    return (
        split[split.side == "test"].rename(columns={"label": "prediction"})[["id", "prediction"]].reset_index(drop=True)
    )


def score(content, name="a.csv", task=None):
    return submissions.score_file(Request("mine", task=task), save(name, content)).metrics


@pytest.fixture
def cells():
    load(points(20), target="price")
    return perfect()


@pytest.fixture
def paths():
    load(tracks(), id="trip")
    return perfect("hmp").assign(prediction=lambda frame: frame.prediction.map(list))


def test_predictions_are_joined_by_id_in_any_spelling(cells):
    rows = cells.assign(prediction=cells.prediction + 1000.52)[::-1]
    for content, name in [
        (rows, "a.csv"),
        (rows.assign(id=rows.id.map(h3.str_to_int)), "a.parquet"),
        (rows.set_axis(["Cell", "y_pred"], axis=1).to_csv(sep=";", decimal=","), "a.csv"),
        (rows.assign(prediction=rows.prediction.map("${:,.2f}".format)), "a.csv"),
    ]:
        metrics = score(content, name)
        assert (metrics["mae"], metrics["rmse"]) == pytest.approx((1000.52, 1000.52))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rows: rows[1:], "each of the 4 test ids, and has 1 missing"),
        (lambda rows: pd.concat([rows, rows[:2]]), "2 repeated"),
        (lambda rows: pd.concat([rows, rows[:1].assign(id=h3.latlng_to_cell(1, 1, 9))]), "1 unknown"),
        (lambda rows: rows.assign(id="6.17711E+17"), "rounded"),
        (lambda rows: rows.assign(prediction=[1, None, np.inf, 1e200]), "3 predictions that are missing or not finite"),
        (lambda rows: rows.assign(prediction="12%"), "'%' beside its numbers"),
        (lambda rows: rows.assign(prediction=1.234).to_csv(sep=";"), "ambiguous"),
        (lambda rows: rows.rename(columns={"prediction": "guess"}), "needs the columns `id` and `prediction`"),
    ],
)
def test_a_refusal_names_the_cause(cells, change, cause):
    with pytest.raises(ObsrError, match=cause):
        score(change(cells))


@pytest.mark.parametrize("prefix", ["00", "=1+", "São "])
def test_trip_ids_stay_text_through_our_own_csv(prefix):
    load(tracks().assign(trip=lambda fixes: prefix + fixes.trip.str[1:]), id="trip")
    rows = perfect("tte")[::-1]
    written = spreadsheets.to_csv(rows.assign(prediction=rows.prediction + 7)).decode()
    assert score(written.replace("ã", "a\u0303"), task="tte")["mae"] == 7


def test_paths_may_be_lists_in_any_spelling(paths):
    spellings = [json.dumps, str, " ".join, ",\u00a0".join, lambda cells: str(np.array(cells))]
    files = [("a.csv", spell) for spell in spellings]
    files += [("a.parquet", list), ("a.parquet", lambda cells: list(map(h3.str_to_int, cells)))]
    for name, spell in files:
        metrics = score(paths.assign(prediction=paths.prediction.map(spell))[::-1], name)
        assert (metrics["accuracy@10"], metrics["dtw@10"]) == (1, 0)


def test_a_path_that_leaps_is_scored_by_its_distance(paths):
    far = h3.latlng_to_cell(41.15, -8.0, 9)
    metres = [h3.great_circle_distance(*map(h3.cell_to_latlng, (far, path[0])), "m") for path in paths.prediction]
    metrics = score(paths.assign(prediction=" ".join([far] * 10)))
    assert (metrics["accuracy@1"], metrics["haversine@1"]) == (0, pytest.approx(np.mean(metres), rel=1e-5))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda cells: cells[:-1], "Steps are missing from 4 predictions"),
        (lambda cells: [], "Steps are missing from 4 predictions"),
        (lambda cells: list(map(h3.cell_to_parent, cells)), "--resolution 8"),
        (lambda cells: ["north"], "not H3 cells"),
        (lambda cells: 421.5, "not H3 cells"),
        (lambda cells: {"next": cells[0]}, "not H3 cells"),
    ],
)
@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_wrong_paths_are_refused(paths, change, cause, name):
    with pytest.raises(ObsrError, match=cause):
        score(paths.assign(prediction=paths.prediction.map(change)), name)
