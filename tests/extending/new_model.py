from dataclasses import dataclass

import numpy as np

from obsr_core.models.base import Model
from obsr_core.models.places import FittedOnPlaces
from obsr_core.tasks.base import Predicts


@dataclass(frozen=True, kw_only=True)
class FittedLine(FittedOnPlaces):
    slope: float
    offset: float

    def output(self, inputs):
        return self.slope * inputs[:, 0] + self.offset


def fit_line(data):
    slope, offset = np.polyfit(data.known.vectors()[:, 0], data.known.labels, 1)
    return FittedLine(slope=slope, offset=offset)


LINE = Model(
    name="line", title="Line", summary="A line through the first dimension.", predicts=Predicts.NUMBER, fit=fit_line
)
