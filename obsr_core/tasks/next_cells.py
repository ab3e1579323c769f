"""The rest of a trip, from its start."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from obsr_core.datasets.store import Dataset
from obsr_core.datasets.trips import observed_cells
from obsr_core.errors import ObsrError
from obsr_core.grid.cells import paths_to_hex, resolutions_of
from obsr_core.grid.directions import DIRECTIONS, Compass
from obsr_core.grid.ragged import Ragged
from obsr_core.items import cuts
from obsr_core.items.base import Columns
from obsr_core.items.cuts import HORIZON
from obsr_core.items.setting import Setting
from obsr_core.items.trips import CutTrips
from obsr_core.readers.cell_ids import read_cells
from obsr_core.readers.table import as_text
from obsr_core.scoring.forecasts import Forecast, Futures, Predicted
from obsr_core.scoring.metrics import HORIZONS, Terms, check_whole, forecast_terms
from obsr_core.tasks.base import Predicts
from obsr_core.tasks.folds import Fold
from obsr_core.tasks.trips import OfTrips


def compass_of(fold: Fold[CutTrips]) -> Compass:
    """Return the numbering of directions that the fold's table uses."""
    return Compass.around(fold.items.paths.take(fold.train).values)


def forecast_columns(history: Ragged, truth: Ragged, predicted: Forecast, compass: Compass) -> Columns:
    """Return the columns of a run's table that hold a forecast, cut to the steps that can be scored."""
    check_whole(truth, predicted.paths)
    steps = np.minimum(truth.lengths, HORIZON)
    paths = predicted.paths.between(0, steps)
    probabilities = predicted.paths.with_values(predicted.probabilities).between(0, steps).values
    cell_before = np.roll(paths.values, 1)
    cell_before[paths.offsets[:-1]] = history.last

    def by_step(values: np.ndarray) -> pa.Array:
        return paths.to_arrow(pa.FixedSizeListArray.from_arrays(values.ravel(), DIRECTIONS))

    columns = {
        "prediction": paths.to_arrow(),
        "neighbours": by_step(compass.neighbours(cell_before)),
        "probabilities": by_step(probabilities),
        "predicted_move": compass.moves_between(history.last, paths.first),
    }
    futures = predicted.futures
    if futures:
        check_whole(truth.between(0, HORIZON).take(futures.chances.owners), futures.paths)
        columns["futures"] = futures.chances.to_arrow(futures.paths.between(0, HORIZON).to_arrow())
        columns["future_probabilities"] = futures.chances.to_arrow()
    return columns


def futures_of(table: pa.Table) -> Futures | None:
    if "futures" not in table.column_names:
        return None
    paths = Ragged.from_arrow(table["futures"].combine_chunks().flatten())
    return Futures(paths, Ragged.from_arrow(table["future_probabilities"]))


def first_chances(table: pa.Table) -> np.ndarray:
    """Of each trip's six first moves. NaN where the predictions were made elsewhere."""
    first = pc.list_element(table["probabilities"].combine_chunks(), 0)
    return first.flatten().to_numpy(zero_copy_only=False).reshape(-1, DIRECTIONS)


class NextCells(OfTrips):
    name = "hmp"
    title = "Where a trip goes next"
    short_title = "Next cells"
    predicts = Predicts.PATH
    main_metrics = ("accuracy@1", "accuracy@10", "haversine@10", "dtw@10")
    default_model = "lstm"
    probe = "lstm"
    floors = ("random", "straight", "markov")
    kind = CutTrips
    options = (*OfTrips.options, "history", "cut")
    quickest: ClassVar[Mapping[str, Any]] = {"model": "markov", "history": 0.5, "futures": 3}
    reach = HORIZON

    def target(self, dataset: Dataset) -> tuple[str, str]:
        return "Path length in cells", ""

    def items(self, dataset: Dataset, setting: Setting) -> CutTrips:
        trips = super().items(dataset, setting)
        options = setting.options
        seen = cuts.history_lengths(trips.paths.lengths, options["history"])
        if options["cut"] == "observed":
            seen = cuts.at_last_fix(seen, observed_cells(dataset, setting.resolution, setting.where))
        if options["cut"] == "observed" or options["futures"] > 1:
            # Which futures are likeliest depends on their length, so that must not follow from the share.
            steps = np.full(len(trips), HORIZON)
        else:
            steps = cuts.steps_to_predict(seen, options["history"])
        return CutTrips(
            **vars(replace(trips, labels=trips.paths.lengths.astype(float))),
            seen=seen,
            steps=steps,
            is_papers_cut=not {"history", "cut"} & setting.variants.keys(),
        )

    def truth_columns(self, fold: Fold[CutTrips]) -> Columns:
        tested = fold.tested()
        history = tested.histories()
        truth = tested.futures()
        true_move = compass_of(fold).moves_between(history.last, truth.first)
        return {"history": history.to_arrow(), "truth": truth.to_arrow(), "true_move": true_move}

    def prediction_columns(self, fold: Fold[CutTrips], predicted: Predicted) -> Columns:
        assert isinstance(predicted, Forecast)
        tested = fold.tested()
        return forecast_columns(tested.histories(), tested.futures(), predicted, compass_of(fold))

    def terms(self, table: pa.Table) -> Terms:
        truth = Ragged.from_arrow(table["truth"])
        prediction = Ragged.from_arrow(table["prediction"])
        return forecast_terms(truth, prediction, futures_of(table), first_chances(table), table["true_move"].to_numpy())

    def facts(self, fold: Fold[CutTrips], table: pa.Table) -> dict[str, Any]:
        steps_left = pc.list_value_length(table["truth"]).to_numpy()
        reaching = {str(horizon): int((steps_left >= horizon).sum()) for horizon in HORIZONS}
        return {"directions": compass_of(fold).names, "trips_at_horizon": reaching}

    def with_futures(self, predicted: Predicted, trips: np.ndarray, probabilities: np.ndarray) -> Forecast:
        assert isinstance(predicted, Forecast)
        futures = Futures(predicted.paths, Ragged.from_lengths(probabilities.astype(np.float32), np.bincount(trips)))
        likeliest = predicted.paths.take(futures.chances.offsets[:-1])
        return Forecast(likeliest, predicted.probabilities[: len(likeliest.values)], futures)

    def split_columns(self, fold: Fold[CutTrips]) -> Columns:
        trips = fold.items
        return {
            "label": paths_to_hex(trips.futures()),
            "history": paths_to_hex(trips.histories()),
            "departure": trips.departure,
        }

    def read_predictions(self, where: str, column: pa.Array, mark: str | None, fold: Fold[CutTrips]) -> Forecast:
        if not isinstance(column, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):
            # JSON, Python's and NumPy's spellings of a list, or cells with spaces between them.
            words = pc.replace_substring_regex(as_text(column).fill_null(""), r"""[\[\]()"',;\s\pZ]+""", " ")
            column = pc.split_pattern(as_text(words), " ")
        cells = read_cells(where, column.flatten())
        if len(cells) and (found := resolutions_of(cells[:1])[0]) != fold.setting.resolution:
            raise ObsrError(f"{where} predicts cells of resolution {found}. Score it with --resolution {found}.")
        paths = Ragged.from_lengths(cells, column.value_lengths().fill_null(0).to_numpy())
        return Forecast(paths, np.full((len(cells), DIRECTIONS), np.nan, np.float32))
