"""A dataset seen with another of its targets: one of its other columns, or another layer of a download."""

import re
from dataclasses import replace

import numpy as np

from obsr_core.datasets.records import DatasetRecord
from obsr_core.datasets.store import ALL_ROWS, RECORD, Dataset, open_dataset
from obsr_core.errors import ObsrError, listing
from obsr_core.readers.classes import class_codes, find_classes
from obsr_core.readers.missing import without_missing
from obsr_core.readers.no_data import NONE, usable_targets
from obsr_core.readers.numbers import NumberReader
from obsr_core.readers.options import read_options
from obsr_core.readers.report import Report
from obsr_core.readers.table import plain_name
from obsr_core.storage import limits, workspace
from obsr_core.storage.cache import cached

_ROWS_TO_JUDGE_BY = 50_000
# With a currency or a unit around it, if any.
_A_NUMBER = r"\D{0,4}[\d.,' ]+([eE][+-]?\d+)?\D{0,4}"


def stored_columns(dataset: Dataset) -> dict[str, str]:
    """Each name of the user's, and the column of the table that holds it."""
    named = dataset.record.columns
    columns = {named["category"]: "category"} if "category" in named else {}
    return columns | {name: f"a{place}" for place, name in enumerate(dataset.record.attributes)}


def other_targets(dataset: Dataset) -> list[str]:
    """What --target can name. Some of the columns may turn out to hold neither numbers nor classes."""
    if dataset.has_trips:
        return []
    return list(dataset.record.layers or stored_columns(dataset))


def likely_targets(dataset: Dataset) -> list[str]:
    """Return those that a page offers. Ids, dates, free text and constants are nothing to predict."""
    if dataset.record.layers:
        return other_targets(dataset)
    columns = stored_columns(dataset)
    return [name for name in other_targets(dataset) if not _is_id(name) and _varies_usefully(dataset, columns[name])]


def _is_id(name: str) -> bool:
    return bool(re.search(r"(?i:(^|[\W_])(id|uuid|guid)$)|[a-z]I[Dd]$|^(?i:objectid|geoid|fid)$", name))


def _varies_usefully(dataset: Dataset, column: str) -> bool:
    sql = f"""
        SELECT count(DISTINCT {column}), avg(regexp_full_match({column}, ?)::INT)
        FROM (SELECT {column} FROM stored WHERE {column} IS NOT NULL LIMIT {_ROWS_TO_JUDGE_BY})
    """
    distinct, share_of_numbers = (values[0].as_py() for values in dataset.query(sql, [_A_NUMBER]).columns)
    return distinct > 1 and (distinct <= limits.CLASSES or share_of_numbers > 0.5)


def open_target(name: str, target: str | None) -> Dataset:
    dataset = open_dataset(name)
    if target is None:
        return dataset
    known = [*dataset.target_columns, *other_targets(dataset)]
    matches = [target] if target in known else [each for each in known if plain_name(each) == plain_name(target)]
    if len(matches) != 1:
        has = f"It has: {listing(known, 40)}." if known else "It has no column to predict."
        raise ObsrError(f"{name} has no target {target[:60]!r}. {has}")
    if matches[0] in dataset.target_columns:
        return dataset
    return _with_target(dataset, matches[0])


def with_all_rows(dataset: Dataset) -> Dataset:
    """Return the dataset with the rows that the paper trims. Trimming belongs to its tasks, and not to maps."""
    if not dataset.record.all_rows:
        return dataset
    folder = dataset.folder / ALL_ROWS
    whole = Dataset(dataset.name, folder, DatasetRecord(**workspace.read_record(folder / RECORD)))
    if whole.fingerprint != dataset.record.all_rows:
        raise ObsrError(f"The import of {dataset.name} was cut short. Import it again with --replace.")
    return _with_target(whole, dataset.target) if dataset.target else whole


def _with_target(dataset: Dataset, name: str) -> Dataset:
    record = dataset.record.model_copy(update={"columns": dataset.record.columns | {"target": name}})
    dataset = replace(dataset, record=record, target=name, table_key=dataset.fingerprint)
    if record.layers:
        return replace(dataset, record=record.model_copy(update=dict(record.layers[name])))
    return _with_column(dataset, name)


def _with_column(dataset: Dataset, name: str) -> Dataset:
    stored = stored_columns(dataset)[name]
    where = f"Column {name!r} of {dataset.name}"
    given = dataset.record.options
    # A built-in dataset cannot be imported again to answer a doubt.
    options = read_options(
        {"decimal": given.get("decimal"), "missing": NONE if dataset.built_in else given.get("missing")}
    )

    def compute() -> dict[str, np.ndarray]:
        column, report = dataset.query(f"SELECT {stored} FROM stored")[0].combine_chunks(), Report()
        if classes := find_classes(where, [column], options):
            values = class_codes(column, classes, options)
        else:
            reader = NumberReader(where, mark=options["decimal"], cure="Import it as the --target, with --decimal.")
            values = reader.read(without_missing(column, "target", options["missing"] or ())[0])
            reader.check_readable()
            known = np.flatnonzero(np.isfinite(values))
            usable = usable_targets(where, values[known], options["missing"], report, "Import the file again with")
            values[known[~usable]] = np.nan
        return {"values": values, "classes": np.array(classes or [], str), "notes": np.array(report.notes, str)}

    # Other columns are not part of the dataset's fingerprint, so the time of the import stands for them.
    found = cached("screened column", [dataset.fingerprint, dataset.record.created, stored, name], compute)
    values, classes, notes = found["values"], found["classes"].tolist(), found["notes"].tolist()
    if not (rows := int(np.isfinite(values).sum())):
        raise ObsrError(f"{where} is empty. Choose another --target.")
    if rows < len(values):
        notes.append(f"{len(values) - rows:,} of {len(values):,} rows have no usable {name}, and are left out.")
    fingerprint = workspace.fingerprint(dataset.fingerprint, np.nan_to_num(values, nan=np.inf), classes)
    record = dataset.record.model_copy(update={"fingerprint": fingerprint, "classes": classes, "rows": rows})
    return replace(dataset, record=record, values=values, target_notes=tuple(notes))
