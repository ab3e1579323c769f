"""What the adapters for users' embedders have in common."""

from collections.abc import Hashable, Sequence

from obsr_core.embedders.base import Embedder
from obsr_core.embedders.identity import Identity
from obsr_core.errors import ObsrError


class NotCovered(ObsrError):
    """An embedding has no vector for any cell of a dataset."""


class Own(Embedder):
    """We cannot know when a user's code or file has changed, so its vectors are kept and their hash names the run."""

    identity: Identity
    # The resolution that its vectors come at, where they have one.
    resolution: int | None = None
    # What the user should hear of how the vectors were read.
    notes: tuple[str, ...] = ()
    # How the last `transform` brought its vectors to the cells, in a sentence or two.
    method = ""
    # What the user has said about numbers that stand for no data.
    missing: Sequence[str] = ()
    # A file's values are screened for those as it is read, before a mean can hide them. What code returns is not.
    is_screened = False

    def extent(self) -> list[float] | None:
        """West, south, east and north of all that it could give vectors for, where that is known."""
        return None

    @property
    def origin(self) -> Hashable:
        """Equal for adapters of the same thing, which a sweep then fits once."""
        return id(self)
