"""The choices that fix a dataset's items, their labels and their sides."""

from dataclasses import dataclass, field

from obsr_core.datasets.filters import EVERYTHING, Filter
from obsr_core.options.checking import with_defaults
from obsr_core.options.runs import RunOptions


@dataclass(frozen=True, kw_only=True)
class Setting:
    task: str
    resolution: int
    split: str
    split_seed: int
    city: str | None = None
    # The dataset's rows that count: those of the city, and of the option --where.
    where: Filter = EVERYTHING
    # Those options that vary the contest, apply here, and are not at their defaults.
    variants: dict[str, object] = field(default_factory=dict)
    # With folds, whose turn it is to be tested.
    fold: int = 0

    @property
    def options(self) -> RunOptions:
        """The variants, with the defaults filled in."""
        return with_defaults(RunOptions, self.variants)
