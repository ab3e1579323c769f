"""A predictor as one file: a zip archive of plain arrays and one JSON text, without pickle."""

import zipfile
import zlib
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

import numpy as np

from obsr_core.errors import ObsrError
from obsr_core.mapping.predictor import Predictor
from obsr_core.storage import objects, workspace
from obsr_core.storage.user_files import check_output

FORMAT_VERSION = 1
SUFFIX = ".obsr"
HOLDS_DATA = "It holds the positions and labels of its training data, so share it only as you would share those."

# Importing a model's module is what makes its kind known to `objects`.
_MODEL_MODULES = ("best_places", "columns_floor", "floors", "kriged_trend", "layers", "probes")
for _module in _MODEL_MODULES:
    import_module(f"obsr_core.models.{_module}")


def is_model_file(name: str) -> bool:
    """Return whether a name is that of a file, and not a run's id."""
    return bool(Path(name).suffix) or Path(name).is_file()


def check_model_file(path: Path, inputs: Iterable[object] = ()) -> None:
    """Called before the work, so that a slip in the name costs nothing."""
    if path.suffix.lower() != SUFFIX or path.is_dir():
        raise ObsrError(f"{path.name or path} should be a file whose name ends in {SUFFIX}.")
    check_output(path, inputs)


def save(predictor: Predictor, path: Path) -> None:
    check_model_file(path)
    arrays = objects.to_arrays(predictor, format_version=FORMAT_VERSION, notice=HOLDS_DATA)
    with workspace.replacing(path) as draft, draft.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)


def as_bytes(predictor: Predictor) -> bytes:
    with workspace.scratch() as scratch:
        save(predictor, scratch / f"model{SUFFIX}")
        return (scratch / f"model{SUFFIX}").read_bytes()


def load(path: Path) -> Predictor:
    if not path.is_file():
        raise ObsrError(f"There is no file {path}. Name a run by its id, or a file that `obsr predict --save` wrote.")
    damaged = ObsrError(f"{path.name} is not a saved model, or it is damaged. `obsr predict --save` writes one.")
    try:
        with path.open("rb") as file:
            arrays = dict(np.load(file, allow_pickle=False))
        if objects.manifest_of(arrays)["format_version"] > FORMAT_VERSION:
            raise ObsrError(f"{path.name} was saved by a newer version of OBSR Explorer. Upgrade to open it.")
        predictor = objects.from_arrays(arrays)
    except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        if isinstance(error, ObsrError):
            raise
        raise damaged from error
    if not isinstance(predictor, Predictor):
        raise damaged
    return predictor
