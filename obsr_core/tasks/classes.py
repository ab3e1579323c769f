"""The commonest class in each cell, or a polygon's class, such as land use."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from obsr_core.datasets.store import Dataset
from obsr_core.errors import ObsrError, listing
from obsr_core.items.base import Columns
from obsr_core.items.places import Places
from obsr_core.readers.table import as_text
from obsr_core.scoring.forecasts import Predicted
from obsr_core.scoring.metrics import Terms, class_terms
from obsr_core.tasks.base import Predicts
from obsr_core.tasks.folds import Fold
from obsr_core.tasks.places import OfPlaces


def _names(fold: Fold[Places], codes: np.ndarray) -> pa.Array:
    return pa.array(fold.items.classes, pa.string()).take(codes.astype(int))


class Classes(OfPlaces):
    """A prediction is a probability for each class."""

    name = "class"
    title = "Class per cell or polygon"
    predicts = Predicts.CLASS
    main_metrics = ("macro_f1", "accuracy")
    default_model = "mlp"
    floors: tuple[str, ...] = ("majority", "neighbours", "kriging")

    def suits(self, dataset: Dataset) -> bool:
        return bool(dataset.classes)

    def truth_columns(self, fold: Fold[Places]) -> Columns:
        return {"truth": _names(fold, fold.items.labels[fold.test])}

    def prediction_columns(self, fold: Fold[Places], predicted: Predicted) -> Columns:
        probabilities = np.asarray(predicted, np.float32)
        return {
            "prediction": _names(fold, np.asarray(predicted).argmax(axis=1)),
            "probabilities": pa.FixedSizeListArray.from_arrays(probabilities.ravel(), probabilities.shape[1]),
        }

    def terms(self, table: pa.Table) -> Terms:
        return class_terms(table["truth"].to_numpy(), table["prediction"].to_numpy())

    def facts(self, fold: Fold[Places], table: pa.Table) -> dict[str, Any]:
        return {"classes": list(fold.items.classes)}

    def split_columns(self, fold: Fold[Places]) -> Columns:
        return {"label": _names(fold, fold.items.labels)}

    def read_predictions(self, where: str, column: pa.Array, mark: str | None, fold: Fold[Places]) -> np.ndarray:
        classes = fold.items.classes
        given = pc.utf8_normalize(as_text(column), "NFC")
        codes = pc.index_in(given, pa.array(classes, pa.string()))
        if codes.null_count:
            unknown = pc.unique(given.filter(codes.is_null()).fill_null("an empty one")).to_pylist()
            raise ObsrError(
                f"{where} has {codes.null_count:,} predictions that are no class, such as {listing(unknown, 3)}. "
                f"The classes are {listing(classes, 20)}."
            )
        return np.eye(len(classes))[codes.to_numpy()]
