"""The two sets of OpenStreetMap tags that embedders can count."""

import json
from functools import cache
from importlib.resources import files

from obsr_core.errors import ObsrError

TAG_SETS = ("hex2vec", "wide")
_WIDE_ONLY_KEYS = ("highway", "railway", "public_transport")


@cache
def _paper_values() -> dict[str, list[str]]:
    return json.loads(files(__package__).joinpath("hex2vec_tags.json").read_text(encoding="utf-8"))


def stored_keys() -> frozenset[str]:
    """The keys of the wide set, which holds the other."""
    return frozenset([*_paper_values(), *_WIDE_ONLY_KEYS])


def checked_tag_set(name: str) -> str:
    if name not in TAG_SETS:
        raise ObsrError(f"There is no tag set {name[:40]!r}. Choose hex2vec (the OBSR paper's) or wide.")
    return name


def in_set(tag: str, tag_set: str) -> bool:
    key, _, value = tag.partition("=")
    return tag_set == "wide" or value in _paper_values().get(key, ())


def in_words(tag: str) -> str:
    """Return a tag as a thing on the map.

    >>> in_words("highway=residential"), in_words("amenity=fast_food"), in_words("building=yes")
    ('residential road', 'fast food', 'building')
    """
    key, _, value = tag.replace("_", " ").partition("=")
    if value in ("", "yes", "*"):
        return key
    noun = {"highway": "road", "landuse": "land", "amenity": "", "leisure": "", "natural": "", "tourism": ""}
    return f"{value} {noun.get(key, key)}".strip()
