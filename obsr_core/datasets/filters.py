"""Conditions on a dataset's rows, which DuckDB applies."""

from dataclasses import dataclass
from datetime import date


@dataclass(frozen=True)
class Filter:
    city: str | None = None
    categories: tuple[str, ...] = ()
    days: tuple[date, date] | None = None
    # The first hour of the day, and the one after the last.
    hours: tuple[int, int] | None = None
    # Columns of the stored table, each with the values that it may have.
    values: tuple[tuple[str, tuple[str, ...]], ...] = ()
    # Caches go by a dataset's fingerprint, which does not cover its other columns. The time of its import does.
    imported: str | None = None

    def sql(self) -> tuple[str, list[object]]:
        clauses: list[tuple[str, list[object]]] = [("true", [])]
        if self.city is not None:
            clauses.append(("city = ?", [self.city]))
        if self.categories:
            clauses.append(("list_contains(?, category)", [list(self.categories)]))
        clauses += [(f"list_contains(?, {column})", [list(values)]) for column, values in self.values]
        if self.days:
            clauses.append(("time::DATE BETWEEN ? AND ?", [*self.days]))
        if self.hours:
            clauses.append(("hour(time) >= ? AND hour(time) < ?", [*self.hours]))
        return " AND ".join(text for text, _ in clauses), [value for _, values in clauses for value in values]


EVERYTHING = Filter()
