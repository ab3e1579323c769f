"""Seconds from a trip's first fix to its last."""

from collections.abc import Mapping
from typing import Any, ClassVar

from obsr_core.datasets.store import Dataset
from obsr_core.grid.cells import paths_to_hex
from obsr_core.items.base import Columns
from obsr_core.items.trips import Trips
from obsr_core.tasks.base import Predicts
from obsr_core.tasks.folds import Fold
from obsr_core.tasks.numbers import Regression
from obsr_core.tasks.trips import OfTrips


class TravelTime(OfTrips, Regression):
    name = "tte"
    title = "How long a trip takes"
    short_title = "Travel time"
    predicts = Predicts.DURATION
    main_metrics = ("mae", "rmse", "r2", "mape")
    default_model = "lstm"
    probe = "boosted"
    floors = ("speed", "routes")
    quickest: ClassVar[Mapping[str, Any]] = {"model": "routes"}

    def target(self, dataset: Dataset) -> tuple[str, str]:
        return "Trip duration", "s"

    def truth_columns(self, fold: Fold[Trips]) -> Columns:
        return super().truth_columns(fold) | {"path": fold.items.paths.take(fold.test).to_arrow()}

    def split_columns(self, fold: Fold[Trips]) -> Columns:
        trips = fold.items
        return {"label": trips.labels, "path": paths_to_hex(trips.paths), "departure": trips.departure}
