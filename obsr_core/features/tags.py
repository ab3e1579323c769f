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
        raise ObsrError(f"There is no tag set {name[:40]!r}. Choose hex2vec (the paper's) or wide.")
    return name


def in_set(tag: str, tag_set: str) -> bool:
    key, _, value = tag.partition("=")
    return tag_set == "wide" or value in _paper_values().get(key, ())
