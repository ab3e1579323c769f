"""The embedders by name: ours, and those that installed packages declare."""

from functools import cache
from importlib.metadata import entry_points

from obsr_core.embedders import counting, location, multiscale, neural, sphere, tag_text
from obsr_core.embedders.base import Embedder

ENTRY_POINT_GROUP = "obsr.embedders"

BUILT_IN: dict[str, type[Embedder]] = {
    kind.name: kind
    for kind in (
        counting.Count,
        counting.Contextual,
        neural.Hex2Vec,
        neural.GeoVex,
        location.Location,
        sphere.Sphere,
        counting.ContextualSum,
        multiscale.Multiscale,
        tag_text.TagText,
    )
}


@cache
def plug_ins() -> dict[str, str]:
    """Each name's "module:Class". None of their code is loaded here."""
    return {point.name: point.value for point in entry_points(group=ENTRY_POINT_GROUP) if point.name not in BUILT_IN}


def summaries() -> dict[str, str]:
    ours = {name: kind.summary for name, kind in BUILT_IN.items()}
    return ours | dict.fromkeys(plug_ins(), "From an installed package.")
