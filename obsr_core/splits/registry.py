"""The splits. The default for a kind of item is the first that suits it, and so is the one of a shared name."""

from typing import Any

from obsr_core.datasets.store import Dataset
from obsr_core.errors import ObsrError, listing
from obsr_core.items.base import Items
from obsr_core.items.points import Points
from obsr_core.splits import at_random, blocks, by_group, cityrep, latest, of_points, official, rolling, rows
from obsr_core.splits.base import Split

SPLITS: list[Split[Any]] = [
    cityrep.CityRepSquares(),
    of_points.RandomPoints(),
    of_points.CellsOfPoints(),
    at_random.RandomPlaces(),
    at_random.RandomTrips(),
    blocks.Blocks(),
    rows.RowsOfCells(),
    of_points.LatestPoints(),
    latest.LatestTrips(),
    by_group.ByGroup(),
    rolling.Rolling(),
    official.OfficialCells(),
    official.OfficialTrips(),
]


def split_names() -> list[str]:
    return list(dict.fromkeys(split.name for split in SPLITS))


def find_split(name: str, kind: type[Items]) -> Split[Any] | None:
    """Return the split that a stored run was made with. `kind` is its task's, which can be wider than the split's."""
    named = [split for split in SPLITS if split.name == name]
    exact = [split for split in named if issubclass(kind, split.kind)]
    narrower = [split for split in named if issubclass(split.kind, kind) and split.kind is not Points]
    return next(iter([*exact, *narrower]), None)


def split_title(name: str, kind: type[Items]) -> str:
    """Return what a stored run's split holds out, in plain words."""
    split = find_split(name, kind)
    return (split and split.title) or name


def splits_for(kind: type[Items], dataset: Dataset) -> dict[str, Split[Any]]:
    suited: dict[str, Split[Any]] = {}
    for split in SPLITS:
        if issubclass(kind, split.kind) and not split.objection(dataset):
            suited.setdefault(split.name, split)
    return suited


def choose_split(kind: type[Items], dataset: Dataset, name: str | None) -> Split[Any]:
    suited = splits_for(kind, dataset)
    name = name or next(iter(suited))
    if name in suited:
        return suited[name]
    objections = [split.objection(dataset) for split in SPLITS if split.name == name and issubclass(kind, split.kind)]
    sentences = [f"{dataset.name} has no split {name[:40]!r}.", *objections, f"Choose from {listing(suited)}."]
    raise ObsrError(" ".join(filter(None, sentences)))
