"""The splits. The default for a kind of item is the first that suits it."""

from typing import Any

from obsr_core.datasets.store import Dataset
from obsr_core.errors import ObsrError, listing
from obsr_core.items.base import Items
from obsr_core.splits import at_random, blocks, by_group, latest, official, rows
from obsr_core.splits.base import Split

SPLITS: list[Split[Any]] = [
    at_random.RandomPlaces(),
    at_random.RandomTrips(),
    blocks.Blocks(),
    rows.RowsOfCells(),
    latest.LatestTrips(),
    by_group.ByGroup(),
    official.OfficialCells(),
    official.OfficialTrips(),
]


def split_names() -> list[str]:
    return list(dict.fromkeys(split.name for split in SPLITS))


def find_split(name: str, kind: type[Items]) -> Split[Any] | None:
    """Return the split that a stored run was made with. `kind` is its task's, which can be wider than the split's."""
    for split in SPLITS:
        if split.name == name and (issubclass(kind, split.kind) or issubclass(split.kind, kind)):
            return split
    return None


def splits_for(kind: type[Items], dataset: Dataset) -> dict[str, Split[Any]]:
    return {split.name: split for split in SPLITS if issubclass(kind, split.kind) and not split.objection(dataset)}


def choose_split(kind: type[Items], dataset: Dataset, name: str | None) -> Split[Any]:
    suited = splits_for(kind, dataset)
    name = name or next(iter(suited))
    if name in suited:
        return suited[name]
    objections = [split.objection(dataset) for split in SPLITS if split.name == name and issubclass(kind, split.kind)]
    sentences = [f"{dataset.name} has no split {name[:40]!r}.", *objections, f"Choose from {listing(suited)}."]
    raise ObsrError(" ".join(filter(None, sentences)))
