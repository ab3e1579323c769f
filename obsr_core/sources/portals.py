"""City data portals. Rows are counted first and again as they come, so a reply that was cut short shows."""

import json
import os
import re
from collections.abc import Callable
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from pyarrow import csv

from obsr_core.jobs import progress
from obsr_core.sources import web

PAGE_ROWS = 50_000
APP_TOKEN = "SOCRATA_APP_TOKEN"
CARTO = "https://phl.carto.com/api/v2/sql"
_CARTO_TABLE = "incidents_part1_part2"


def _ask_socrata(url: str, target: Path, parameters: dict[str, Any], check: Callable[[Path], object]) -> None:
    token = os.environ.get(APP_TOKEN, "").strip()
    if not re.fullmatch(r"[!-~]*", token):
        raise web.SourceError(f"{APP_TOKEN} holds characters that no app token has. Copy it again.")
    try:
        web.fetch(url, target, parameters, check, credentials={"X-App-Token": token} if token else None)
    except web.SourceError as error:
        if error.status not in (403, 429) or web.is_mirrored():
            raise
        cure = f"Check the app token in {APP_TOKEN}." if token else f"An app token in {APP_TOKEN} lifts its limit."
        raise web.SourceError(f"{error} {cure}", error.status) from error


def _count(ask: Callable[..., object], url: str, parameters: dict[str, Any], folder: Path) -> int:
    def read(path: Path) -> int:
        reply = json.loads(path.read_bytes())
        try:
            return int((reply["rows"] if isinstance(reply, dict) else reply)[0]["n"])
        except (KeyError, IndexError, TypeError) as error:
            raise ValueError(json.dumps(reply)) from error

    ask(url, folder / "count.reply", parameters, read)
    if not (count := read(folder / "count.reply")):
        raise web.SourceError(f"{web.host(url)} has no rows for the OBSR paper's period.")
    progress.notice(f"{count:,} rows to download from {web.host(url)}.")
    return count


def _rows(path: Path, column: str) -> int:
    """Raises ValueError for anything but whole CSV rows with this column."""
    with path.open("rb") as file:
        header = file.readline(100_000)
        if column.encode() not in header or header.lstrip().startswith((b"{", b"<")):
            raise ValueError(header[:100].decode(errors="replace").strip() or "an empty reply")
        file.seek(-1, os.SEEK_END)
        if file.read() != b"\n":
            raise ValueError("its last row is cut short")
    options = csv.ConvertOptions(
        include_columns=[column], column_types={column: "string"}, include_missing_columns=True
    )
    return len(csv.read_csv(path, parse_options=csv.ParseOptions(newlines_in_values=True), convert_options=options))


def socrata(resource: str, time_column: str, start: date, stop: date, folder: Path) -> list[Path]:
    where = f"{time_column} >= '{start}T00:00:00' AND {time_column} < '{stop}T00:00:00'"
    total = _count(_ask_socrata, f"{resource}.json", {"$select": "count(*) AS n", "$where": where}, folder)
    pages: list[Path] = []
    progress.stage("Downloading")
    for offset in range(0, total, PAGE_ROWS):
        expected = min(PAGE_ROWS, total - offset)

        def check(path: Path, expected: int = expected) -> None:
            if (found := _rows(path, time_column)) != expected:
                raise ValueError(f"{found:,} rows in place of {expected:,}")

        pages.append(folder / f"page-{len(pages):04}.csv")
        # Without an order, pages may overlap.
        _ask_socrata(
            f"{resource}.csv",
            pages[-1],
            {"$where": where, "$order": ":id", "$limit": expected, "$offset": offset},
            check,
        )
        progress.advance(offset + expected, total)
    return pages


def carto(start: date, stop: date, folder: Path) -> list[Path]:
    def query(columns: str, first: date, last: date) -> str:
        period = f"dispatch_date_time >= '{first}' AND dispatch_date_time < '{last}'"
        return f"SELECT {columns} FROM {_CARTO_TABLE} WHERE {period}"

    total = _count(web.fetch, CARTO, {"q": query("count(*) AS n", start, stop)}, folder)
    progress.stage("Downloading")
    pages, done, days = [], 0, 32
    while start < stop:
        end, page = min(start + timedelta(days), stop), folder / f"from-{start}.csv"
        parameters = {"q": query("*", start, end) + " ORDER BY objectid", "format": "csv"}
        try:
            web.fetch(
                CARTO,
                page,
                parameters,
                lambda path: _rows(path, "dispatch_date_time"),
                give_up_on=429 if days > 1 else None,
            )
        except web.SourceError as error:
            # Here 429 also stands for a query that took too long.
            if error.status != 429 or days == 1:
                raise
            days //= 2
            continue
        pages.append(page)
        progress.advance(done := done + _rows(page, "dispatch_date_time"), total)
        start = end
    if done != total:
        raise web.SourceError(
            f"{web.host(CARTO)} sent {done:,} of {total:,} rows. It reloads its table daily; try again."
        )
    return pages
