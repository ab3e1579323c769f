"""A user's function of position as an embedder."""

import inspect
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import numpy as np

from obsr_core.embedders.base import Embedding
from obsr_core.embedders.identity import Identity, own_label
from obsr_core.embedders.objects import identity_of, plain_parameters, read_output
from obsr_core.embedders.own import Own
from obsr_core.errors import ObsrError
from obsr_core.grid.cells import cells_to_latlon


class FromFunction(Own):
    """It is called with keywords, since encoders disagree on the order and a swap gives no error."""

    method = "It is a function of position, taken at each cell's centre."
    pointwise = True

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self.identity = _identity(function)
        self.name = self.identity.label
        try:
            # A torch module takes any arguments, and hands them to `forward`.
            inspect.signature(getattr(function, "forward", function)).bind(lat=0, lon=0)
        except (TypeError, ValueError):
            raise ObsrError(
                f"The embedder {self.name} is called with the keywords lat and lon, and does not take them. Wrap it, "
                "as in lambda lat, lon: encoder(np.column_stack([lat, lon])), in the order that it expects."
            ) from None

    @property
    def origin(self) -> Hashable:
        return id(self._function)

    def transform(self, cells: np.ndarray) -> Embedding:
        lat, lon = cells_to_latlon(cells)
        result = self._function(lat=lat, lon=lon)
        if isinstance(result, np.ndarray) and result.ndim == 1:
            result = result[:, None]
        embedding, self.notes = read_output(result, cells, self.name)
        return embedding


def _identity(function: Any) -> Identity:
    if isinstance(function, partial):
        inner = _identity(function.func)
        return inner.model_copy(update={"parameters": inner.parameters | plain_parameters(function.keywords)})
    if not inspect.isroutine(function):
        return identity_of(function)
    return Identity(label=own_label(function.__name__.replace("<lambda>", "function")))
