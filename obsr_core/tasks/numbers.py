"""What tasks whose labels are numbers have in common."""

from typing import Any

import numpy as np
import pyarrow as pa

from obsr_core.errors import ObsrError
from obsr_core.readers.whole import read_numbers
from obsr_core.scoring.metrics import Terms, regression_terms
from obsr_core.tasks.base import Task
from obsr_core.tasks.folds import Fold


class Regression(Task):
    def terms(self, table: pa.Table) -> Terms:
        # A count on the paper's scale is often zero, which leaves percentages undefined.
        return regression_terms(table["truth"].to_numpy(), table["prediction"].to_numpy(), not self.counts)

    def read_predictions(self, where: str, column: pa.Array, mark: str | None, fold: Fold[Any]) -> np.ndarray:
        predicted = read_numbers(f"The prediction column of {where}", column, mark)
        # The squares of larger numbers could overflow.
        unusable = int((~(np.abs(predicted) < np.finfo(np.float32).max)).sum())
        if unusable:
            raise ObsrError(
                f"{where} has {unusable:,} predictions that are missing or not finite numbers. Give one for each id."
            )
        return predicted
