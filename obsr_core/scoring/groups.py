"""The units that intervals resample."""

from dataclasses import dataclass
from math import sqrt

import numpy as np

# With fewer, there is no interval and no verdict.
FEWEST_GROUPS = 10


@dataclass(frozen=True)
class Groups:
    """The test items in groups that are independent of each other: spatial blocks, or trips."""

    # A number for each test item, equal for items that err alike.
    keys: np.ndarray
    # Whether each item also trained the models that predicted the others, as with folds.
    folded: bool = False
    # What a reader should know where the groups are smaller than they ought to be.
    caveat: str | None = None
    # Where items of one period err alike too, the period of each.
    periods: np.ndarray | None = None

    @property
    def widening(self) -> float:
        """The factor by which a difference between two models varies more than its groups show, in deviations."""
        if self.caveat:
            # Parts of one block err alike.
            return sqrt(3)
        if self.folded:
            # Two items meet twice, as each trains the other's model.
            return sqrt(2)
        # One split has the luck of training, which Nadeau and Bengio put at the ratio of test to training items.
        return sqrt(1.25)
