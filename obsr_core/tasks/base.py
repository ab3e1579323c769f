"""What every task is. Code outside this folder asks a task, and never tests its name."""

from __future__ import annotations

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from obsr_core.datasets.store import Dataset
from obsr_core.datasets.trips import occupied
from obsr_core.grid.spots import Spots
from obsr_core.items.base import Columns, Items
from obsr_core.items.setting import Setting
from obsr_core.scoring.forecasts import Predicted
from obsr_core.scoring.groups import Groups
from obsr_core.scoring.metrics import Terms
from obsr_core.splits.base import Split
from obsr_core.splits.registry import splits_for
from obsr_core.tasks.folds import Fold
from obsr_core.tasks.scales import Scale


class Predicts(StrEnum):
    """What a task asks for. A model serves every task that asks for what it gives."""

    NUMBER = "a number for each place"
    CLASS = "a class for each place"
    DURATION = "a trip's duration"
    PATH = "a trip's next cells"
    EVENTS = "the events of the next period in each cell"


class Task:
    name: str
    title: str
    # Another name that a user may ask for it by, which it shares with its counterpart for other labels.
    asked_as = ""
    # Where a dataset has several tasks, what tells their runs apart in a list.
    short_title = ""
    # The class that all of its items belong to, whatever the dataset.
    kind: type[Items]
    predicts: Predicts
    # The first is the headline, which verdicts and ranks go by.
    main_metrics: tuple[str, ...]
    default_model: str
    # The model that a benchmark judges embeddings by.
    probe = "ridge"
    # The model that tests what an embedding adds to position. It must do well on position alone.
    gain_model: str | None = "best"
    # What that model knows without the embedding, in a sentence.
    gain_base = "position"
    # The models without an embedding that every run is scored beside.
    floors: tuple[str, ...]
    # The options that it heeds, and its own defaults for them.
    options: tuple[str, ...] = ()
    defaults: ClassVar[Mapping[str, Any]] = {}
    # Whether a benchmark runs it unasked, on each dataset that it suits.
    is_standard = True
    # The options that a page offers first, and those of the quickest run that is worth looking at.
    essentials: tuple[str, ...] = ()
    quickest: ClassVar[Mapping[str, Any]] = {"model": "kriging"}
    # The page that shows its runs.
    page = "Predictions"
    # Whether the labels are counts.
    counts = False
    # How many rings from the items' cells a model may ask for vectors.
    reach = 0
    # Where it scores items that a user's embedding has no vector for, the sentence that says how.
    without_vector = ""
    # Where its runs cannot be fitted on all labels for a map, the reason.
    no_map = ""
    # Whether each fold is worth a process of its own, where there are several.
    has_slow_folds = False

    @property
    def headline(self) -> str:
        return self.main_metrics[0]

    def suits(self, dataset: Dataset) -> bool:
        raise NotImplementedError

    def objection(self, dataset: Dataset) -> str:
        """Return what a dataset that it does not suit would need, where a user can see to that."""
        return ""

    def kind_for(self, dataset: Dataset) -> type[Items]:
        """Return the class of its items on one dataset."""
        return self.kind

    def splits(self, dataset: Dataset) -> dict[str, Split[Any]]:
        return splits_for(self.kind_for(dataset), dataset)

    def checked(self, dataset: Dataset, setting: Setting) -> Setting:
        """Return the setting as the dataset spells it, or refuse it. No table is read."""
        return setting

    def target(self, dataset: Dataset) -> tuple[str, str]:
        """Return what the labels measure, and their unit."""
        return dataset.entry.target, dataset.entry.unit

    def items(self, dataset: Dataset, setting: Setting) -> Items:
        raise NotImplementedError

    def cells(self, dataset: Dataset, setting: Setting) -> np.ndarray:
        """Return the sorted cells of the grid that its items lie on, which an embedding should cover."""
        return occupied(dataset, setting.resolution, setting.where).cells

    def cells_to_learn_from(self, dataset: Dataset, setting: Setting) -> np.ndarray | None:
        """Return the part of those cells that an embedder is fitted on, where the others must not shape it."""
        return None

    def spots(self, dataset: Dataset, setting: Setting) -> Spots | None:
        """Return the positions or pixels that want vectors of their own, in place of their cells'."""
        return None

    def cautions(self, dataset: Dataset, setting: Setting) -> list[str]:
        """Return what anyone who works on this task of the dataset should hear."""
        return []

    def scale(self, known_labels: np.ndarray) -> Scale:
        """Return the scale on which a model learns these labels."""
        return Scale()

    def finished(self, predicted: Predicted) -> Predicted:
        """Return what counts of a prediction, whether ours or submitted."""
        return predicted

    def truth_columns(self, fold: Fold[Any]) -> Columns:
        """Return the columns of a run's table that hold what is right for each test item."""
        return {"truth": fold.labels[fold.test]}

    def prediction_columns(self, fold: Fold[Any], predicted: Predicted) -> Columns:
        return {"prediction": np.asarray(predicted, float)}

    def terms(self, table: pa.Table) -> Terms:
        """Return what each row of a run's table adds to each metric."""
        raise NotImplementedError

    def deviations(self, table: pa.Table) -> dict[str, float]:
        """Return each metric's standard deviation over the splits, where a score is a mean over several."""
        return {}

    def groups(self, table: pa.Table) -> Groups:
        """Return which rows of a run's table an interval resamples together."""
        return self.kind.resampling_groups(table)

    def size(self, fold: Fold[Any], table: pa.Table) -> int:
        """Return how many items the dataset has."""
        return int(fold.items.usable.sum())

    def facts(self, fold: Fold[Any], table: pa.Table) -> dict[str, Any]:
        """Return the fields of a run's record that only this task has. With folds, `table` has the rows of all."""
        return {}

    def split_columns(self, fold: Fold[Any]) -> Columns:
        """Return what `obsr split` writes after `id` and `side`."""
        return {"label": fold.labels}

    def read_predictions(self, where: str, column: pa.Array, mark: str | None, fold: Fold[Any]) -> Predicted:
        """Return the predictions in a user's column. `where` names the file, and `mark` is its decimal mark."""
        raise NotImplementedError

    def with_futures(self, predicted: Predicted, trips: np.ndarray, probabilities: np.ndarray) -> Predicted:
        """Return one forecast from several predictions for each item, likeliest first. `trips` says whose each is."""
        raise NotImplementedError

    def doubts(self, predicted: Predicted, fold: Fold[Any]) -> list[str]:
        """Return warnings about predictions that were made elsewhere."""
        return []
