"""A stored trajectory run, trip by trip."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from obsr_core.grid.cells import parents, resolutions_of
from obsr_core.grid.directions import DIRECTIONS
from obsr_core.grid.ragged import Ragged
from obsr_core.items.cuts import HORIZON
from obsr_core.runs.store import Run
from obsr_core.scoring.metrics import sequence_terms
from obsr_core.tasks.base import Predicts
from obsr_core.tasks.next_cells import first_chances

LARGEST_ERROR = "Largest error"
CONFIDENT_AND_WRONG = "Confident and wrong"


@dataclass(frozen=True)
class Continuation:
    """One test trip under one run. `neighbours` and `probabilities` have a row for each predicted step."""

    history: np.ndarray
    truth: np.ndarray
    prediction: np.ndarray
    neighbours: np.ndarray
    probabilities: np.ndarray
    # Likeliest first, each with its probability. Empty where the run has one future.
    futures: list[tuple[np.ndarray, float]]

    @classmethod
    def of(cls, table: pa.Table, row: int) -> Continuation:
        found = table.slice(row, 1).to_pylist()[0]
        cells = {name: np.array(found[name], np.uint64) for name in ("history", "truth", "prediction", "neighbours")}
        paths = (np.array(path, np.uint64) for path in found.get("futures", ()))
        futures = list(zip(paths, found.get("future_probabilities", ()), strict=True))
        return cls(**cells, probabilities=np.array(found["probabilities"], float), futures=futures)

    @property
    def first_miss(self) -> int | None:
        """Counted from 1."""
        wrong = np.flatnonzero(self.prediction != self.truth[: len(self.prediction)])
        return int(wrong[0]) + 1 if len(wrong) else None

    def move_to(self, cell: np.uint64, step: int) -> int | None:
        """The direction that reaches a cell at a step, from where the model then stood."""
        found = np.flatnonzero(self.neighbours[step - 1] == cell)
        return int(found[0]) if len(found) else None


def _chance_of_predicted(table: pa.Table) -> np.ndarray:
    moves = table["predicted_move"].to_numpy().clip(max=DIRECTIONS - 1)
    return first_chances(table)[np.arange(len(table)), moves]


class Journeys:
    """`trips` has a row for each test trip, with its `error`: metres over ten steps, or seconds."""

    def __init__(self, run: Run) -> None:
        self._table = table = run.predictions()
        self.trips = pd.DataFrame({"id": table["id"].to_pandas()})
        if run.task_spec.predicts == Predicts.DURATION:
            self._paths = Ragged.from_arrow(table["path"])
            truth, prediction = table["truth"].to_numpy(), table["prediction"].to_numpy()
            columns = {"truth": truth, "prediction": prediction, "error": np.abs(prediction - truth)}
            self.trips = self.trips.assign(cells=self._paths.lengths, **columns)
            return
        self._paths, truth, prediction = (Ragged.from_arrow(table[name]) for name in ("history", "truth", "prediction"))
        terms = sequence_terms(truth, prediction, (HORIZON,)).columns
        self.trips = self.trips.assign(
            cells=self._paths.lengths + truth.lengths,
            steps=np.minimum(truth.lengths, HORIZON),
            error=terms[f"haversine@{HORIZON}"],
            accuracy=100 * terms[f"accuracy@{HORIZON}"],
            dtw=terms[f"dtw@{HORIZON}"],
            last_known=self._paths.last,
            # The probability in percent of the first move that was predicted, where that was a miss.
            confidence=np.where(prediction.first != truth.first, 100 * _chance_of_predicted(table), np.nan),
        )

    @property
    def orders(self) -> list[str]:
        confident = "confidence" in self.trips and self.trips["confidence"].notna().any()
        return [
            "Typical",
            LARGEST_ERROR,
            *([CONFIDENT_AND_WRONG] if confident else []),
            "Smallest error",
            "Longest",
            "Id",
        ]

    def row_of(self, trip: str | None) -> int | None:
        row = pc.index(self._table["id"], trip).as_py() if trip else -1
        return None if row < 0 else row

    def ordered(self, order: str, containing: str = "", start: np.uint64 | None = None) -> pd.DataFrame:
        """`start` keeps the trips whose history ends in that cell, which may be a coarser one."""
        trips = self.trips[self.trips["id"].str.contains(containing, regex=False)] if containing else self.trips
        if start is not None:
            resolution = int(resolutions_of(np.array([start]))[0])
            trips = trips[parents(trips["last_known"].to_numpy(), resolution) == start]
        if order == CONFIDENT_AND_WRONG:
            trips = trips[trips["confidence"].notna()]
        error = trips["error"]
        keys = {
            LARGEST_ERROR: lambda: -error,
            CONFIDENT_AND_WRONG: lambda: -trips["confidence"],
            # Among perfect predictions, the long ones say most.
            "Smallest error": lambda: error - 1e-9 * trips["cells"],
            # Those with the most steps to look at come first.
            "Typical": lambda: (error - self.trips["error"].median()).abs() - 1e6 * trips.get("steps", 0),
            "Longest": lambda: -trips["cells"],
            "Id": lambda: trips["id"],
        }
        return trips.loc[keys[order]().sort_values(kind="stable").index]

    def path(self, row: int) -> np.ndarray:
        """What the model was shown of a trip."""
        return self._paths[row]

    def continuation(self, row: int) -> Continuation:
        return Continuation.of(self._table, row)

    def confusion(self) -> np.ndarray:
        """First moves: true down, predicted across. The last column counts jumps to a cell that is no neighbour."""
        true, predicted = (self._table[name].to_numpy().astype(int) for name in ("true_move", "predicted_move"))
        size = DIRECTIONS + 1
        return np.bincount(true * size + predicted, minlength=size**2).reshape(size, size)[:DIRECTIONS]
