"""The embedders by name. Their modules load only when they are used."""

from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points

ENTRY_POINT_GROUP = "obsr.embedders"


@dataclass(frozen=True)
class EmbedderEntry:
    title: str
    summary: str
    # "module:Class"
    target: str
    needs_map: bool = True
    seeded: bool = False
    plug_in: bool = False


_HERE = "obsr_core.embedders"
BUILT_IN = {
    "count": EmbedderEntry("Count", "How many map features of each tag touch the cell.", f"{_HERE}.counting:Count"),
    "contextual": EmbedderEntry(
        "Contextual count", "The cell's counts, then the means of its two rings.", f"{_HERE}.counting:Contextual"
    ),
    "hex2vec": EmbedderEntry(
        "Hex2Vec",
        "Learns to give adjacent cells similar vectors from their counts.",
        f"{_HERE}.hex2vec:Hex2Vec",
        seeded=True,
    ),
    "geovex": EmbedderEntry(
        "GeoVex", "A convolutional autoencoder of the counts around the cell.", f"{_HERE}.geovex:GeoVex", seeded=True
    ),
    "location": EmbedderEntry(
        "Location",
        "Sines and cosines of position. Needs no map features.",
        f"{_HERE}.location:Location",
        needs_map=False,
    ),
    "contextual_sum": EmbedderEntry(
        "Contextual sum",
        "The counts and two ring means, added with weights 1, 1/4, 1/9.",
        f"{_HERE}.counting:ContextualSum",
    ),
}


@cache
def embedders() -> dict[str, EmbedderEntry]:
    plug_ins = {
        point.name: EmbedderEntry(point.name, "From an installed package.", point.value, needs_map=False, plug_in=True)
        for point in entry_points(group=ENTRY_POINT_GROUP)
        if point.name not in BUILT_IN
    }
    return BUILT_IN | plug_ins
