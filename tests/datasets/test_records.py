"""Datasets' records and import options, as they are stored and shown."""

import inspect
import json
from pathlib import Path

import pytest
from typer.main import get_command

import obsr_core as obsr
from obsr_core.cli import app
from obsr_core.datasets import store
from obsr_core.datasets.records import DatasetRecord
from obsr_core.options.imports import IMPORT_OPTIONS
from tests.towns import sales

ROOT = Path(__file__).parents[2]


def test_every_stored_record_is_read_whole():
    paths = [*ROOT.glob("data/datasets/*/dataset.json"), *ROOT.glob("tests/workspace/*/datasets/*/dataset.json")]
    assert len(paths) > 10
    for path in paths:
        stored = json.loads(path.read_text(encoding="utf-8"))
        del stored["format_version"]
        assert DatasetRecord(**stored).as_json() == stored


def test_a_record_that_lacks_a_key_is_named_and_hides_no_other():
    obsr.import_dataset("mine", sales(50))
    path = store.folder_of("mine") / store.RECORD
    path.write_text(path.read_text().replace('"rows"', '"lines"'))
    problems = obsr.list_datasets().set_index("name")["problem"].dropna()
    assert problems.to_dict() == {"mine": f"{path} is damaged. Restore it from a backup, or delete its folder."}


def test_each_import_option_is_a_flag_and_a_documented_keyword():
    flags = {flag for parameter in get_command(app).commands["import"].params for flag in parameter.opts}
    keywords = inspect.signature(obsr.import_dataset).parameters
    for name, option in IMPORT_OPTIONS.items():
        assert option.flag in flags
        assert name in keywords
        assert option.help in " ".join(obsr.import_dataset.__doc__.split())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"trim": 50}, "--trim is a number of at least 0 and below 50"),
        ({"max_speed": float("inf")}, "--max-speed must be a finite number"),
        ({"date_order": "ymd"}, "--date-order is dmy or mdy"),
        ({"classes": True, "no_classes": True}, "contradict"),
    ],
)
def test_an_import_option_that_breaks_its_rule_is_refused(options, cause):
    with pytest.raises(obsr.ObsrError, match=cause):
        obsr.import_dataset("mine", sales(50), **options)
