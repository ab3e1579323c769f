"""The option --where, in any task."""

import pytest

import obsr_core as obsr
from obsr_core.runs.store import open_run
from tests import towns
from tests.ui.made_up import districts

CASES = {
    "cells": (towns.houses(), "style", "villa", {"target": "price"}, {"model": "mean"}),
    "rows": (towns.houses(), "style", "villa", {"target": "price"}, {"task": "point", "model": "kriging"}),
    "polygons": (districts(), "use", "homes <b>", {"target": "rent", "id": "code"}, {"model": "mean"}),
    "trips": (
        towns.rides().assign(
            mode=lambda rides: rides["trip"].str[-1].isin(list("02468")).map({True: "bus", False: "car"})
        ),
        "mode",
        "bus",
        {"id": "trip", "timezone": "UTC"},
        {"task": "tte", "model": "speed"},
    ),
}


@pytest.mark.parametrize(("frame", "column", "value", "reading", "options"), CASES.values(), ids=CASES)
def test_it_gives_the_score_of_a_dataset_of_those_rows_alone(frame, column, value, reading, options):
    obsr.import_dataset("all", frame, **reading)
    obsr.import_dataset("some", frame[frame[column] == value], **reading)
    filtered = open_run(obsr.run("all", where=f"{column}={value}", **options)["id"])
    assert filtered.metrics == pytest.approx(open_run(obsr.run("some", **options)["id"]).metrics)
    assert filtered.contest != open_run(obsr.run("all", **options)["id"]).contest
    assert obsr.run("all", **filtered.request().given)["id"] == filtered.id


def test_each_spelling_of_a_condition_is_one_run_and_a_map_keeps_it():
    houses = towns.houses().assign(floors=[1.0, 2.0, 3.0] * 200, note=["a & b=c", "'; DROP"] * 300)
    obsr.import_dataset("houses", houses, target="price")
    spellings = [
        ["floors=1", "Floors=2.0", "note=a & b=c"],
        {"note": "A & B=C", "floors": [2, 1]},
    ]
    first, second = (obsr.run("houses", model="mean", where=each) for each in spellings)
    assert first["id"] == second["id"] == obsr.run("houses", model="mean", where=first["where"])["id"]
    assert obsr.predict(first["id"])["points"].sum() == 200
    assert obsr.describe("houses", where="note='; DROP")["rows"] == 300
    with pytest.raises(obsr.ObsrError, match="has no equals sign"):
        obsr.run("houses", where="floors")


def test_a_new_import_with_other_values_in_the_column_is_not_served_from_the_cache():
    houses = towns.houses()
    rows = []
    for villas in (100, 300):
        obsr.import_dataset("houses", houses.assign(wing=["east"] * villas + ["west"] * (600 - villas)), replace=True)
        rows.append(obsr.get_split("houses", where="wing=east", resolution=11).shape[0])
    assert rows[0] <= 100 < rows[1]
