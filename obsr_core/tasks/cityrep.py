"""CityRep's protocol, which gives scores that stand beside its published ones. docs/cityrep.md has the steps."""

from typing import Any

import numpy as np
import pyarrow as pa

from obsr_core.datasets.store import Dataset
from obsr_core.errors import ObsrError
from obsr_core.grid.spots import Spots
from obsr_core.items.base import Items
from obsr_core.items.places import Places
from obsr_core.items.samples import Samples, spots_of
from obsr_core.items.setting import Setting
from obsr_core.options.declaring import flag
from obsr_core.scoring.metrics import Terms, class_terms, regression_terms
from obsr_core.splits.base import Split
from obsr_core.splits.cityrep import CityRepSquares
from obsr_core.tasks.base import Predicts, Task
from obsr_core.tasks.classes import Classes
from obsr_core.tasks.numbers import Regression

PROTOCOL = "cityrep"


class OfSamples(Task):
    """A score is the mean of those on the five seeds' test sides."""

    title = "CityRep's protocol"
    asked_as = PROTOCOL
    is_standard = False
    short_title = "CityRep's protocol"
    kind: type[Items] = Samples
    default_model = "cityrep"
    probe = "cityrep"
    gain_model: str | None = None
    without_vector = "They get zeros, as CityRep's protocol has it."
    no_map = "CityRep's protocol only scores. For a map, make a run without it."
    has_slow_folds = True

    def suits(self, dataset: Dataset) -> bool:
        return dataset.record.layer is not None and bool(dataset.classes) == (self.predicts == Predicts.CLASS)

    def kind_for(self, dataset: Dataset) -> type[Places]:
        return Samples

    def splits(self, dataset: Dataset) -> dict[str, Split[Any]]:
        return {CityRepSquares.name: CityRepSquares()}

    def checked(self, dataset: Dataset, setting: Setting) -> Setting:
        for name in ("train_on", "where"):
            if name in setting.variants:
                raise ObsrError(f"CityRep's protocol uses all of a city's own samples. Leave out {flag(name)}.")
        return setting

    def items(self, dataset: Dataset, setting: Setting) -> Samples:
        return Samples.load(dataset, setting.resolution)

    def spots(self, dataset: Dataset, setting: Setting) -> Spots:
        return spots_of(dataset)

    def cautions(self, dataset: Dataset, setting: Setting) -> list[str]:
        return []

    def terms_of_seed(self, table: pa.Table) -> Terms:
        raise NotImplementedError

    def _by_seed(self, table: pa.Table) -> list[tuple[np.ndarray, Terms]]:
        folds = table["fold"].to_numpy()
        return [(folds == fold, self.terms_of_seed(table.filter(folds == fold))) for fold in np.unique(folds)]

    def terms(self, table: pa.Table) -> Terms:
        return Terms.of_splits(self._by_seed(table))

    def deviations(self, table: pa.Table) -> dict[str, float]:
        scores = [terms.metrics() for _, terms in self._by_seed(table)]
        defined = [metric for metric in scores[0] if all(each[metric] is not None for each in scores)]
        return {metric: float(np.array([each[metric] for each in scores], float).std()) for metric in defined}


class SampleValue(OfSamples, Regression):
    name = "cityrep"
    predicts = Predicts.NUMBER
    main_metrics = ("r2", "mae", "rmse")
    floors = ("mean", "kriging")

    def target(self, dataset: Dataset) -> tuple[str, str]:
        return f"{dataset.entry.target}, in standard deviations", ""

    def terms_of_seed(self, table: pa.Table) -> Terms:
        return regression_terms(table["truth"].to_numpy(), table["prediction"].to_numpy(), percentages=False)


class SampleClass(OfSamples, Classes):
    name = "cityrep_class"
    floors = ("majority", "kriging")

    def terms_of_seed(self, table: pa.Table) -> Terms:
        return class_terms(table["truth"].to_numpy(), table["prediction"].to_numpy())
