"""The awkward inputs of tests/inputs, through the command's own flags."""

import json
from functools import reduce

import pytest
from typer.testing import CliRunner

from obsr_core.cli import app
from obsr_core.errors import ObsrError
from tests.importing.helpers import INPUTS, describe, points, save, table

CASES = json.loads((INPUTS / "cases.json").read_text())


def cases(kind):
    return pytest.mark.parametrize("case", [case for case in CASES if kind in case], ids=lambda case: case["file"])


def obsr(*arguments, typed=None):
    return CliRunner().invoke(app, list(map(str, arguments)), input=typed, catch_exceptions=False)


@cases("same_as")
def test_awkward_file_reads_as_the_clean_one(case):
    obsr("import", "mine", INPUTS / case["file"], *case["flags"])
    clean = [list(map(float, line.split(","))) for line in (INPUTS / case["same_as"]).read_text().split()[1:]]
    assert table()[["lat", "lon", "value"]].to_numpy().tolist() == [pytest.approx(row, abs=1e-7) for row in clean]


@cases("error")
def test_wrong_file_is_refused_with_its_cause(case):
    with pytest.raises(ObsrError) as refusal:
        obsr("import", "mine", INPUTS / case["file"], *case["flags"])
    assert case["error"] in str(refusal.value).replace(case["file"], "").lower()


@cases("expect")
def test_awkward_trip_has_the_right_size(case):
    obsr("import", "mine", INPUTS / case["file"], *case["flags"])
    for key, (low, high) in case["expect"].items():
        assert low <= reduce(dict.get, key.split("."), describe()) <= high


def test_import_says_what_it_kept_and_dropped():
    assert obsr("import", "mine", INPUTS / "holes.csv", "--target", "price").stdout.splitlines() == [
        "Imported mine: 12 points.",
        "Columns: lat = 'lat', lon = 'lon', target = 'price'",
        "Dropped 3 rows without a usable position.",
    ]


def test_commands_print_one_json_value():
    assert json.loads(obsr("import", "mine", save("a.csv", points(20)), "--json").stdout)["rows"] == 20
    about = json.loads(obsr("describe", "mine", "--json").stdout)
    assert (about["cells"], about["split"]["train"], about["split"]["test"]) == (20, 16, 4)
    ready = {row["name"]: row["ready"] for row in json.loads(obsr("datasets", "--json").stdout)}
    assert (ready["mine"], ready["king_county"], ready["geolife"]) == (True, True, False)


def test_describe_sets_the_papers_counts_beside_ours():
    lines = [" ".join(line.split()) for line in obsr("describe", "king_county").stdout.splitlines()]
    assert "cells 6,962" in lines
    assert "published_split train 6,323, test 2,770" in lines


def test_delete_asks_first():
    obsr("import", "mine", INPUTS / "clean.csv")
    assert obsr("delete", "mine", typed="n\n").exit_code == 1
    assert "mine" in obsr("datasets").stdout
    assert obsr("delete", "mine", typed="y\n").exit_code == 0
    assert "mine" not in obsr("datasets").stdout
