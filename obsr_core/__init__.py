"""OBSR Explorer. The names in `__all__` are the public API; every submodule is internal and may change."""

from typing import TYPE_CHECKING, Any

from obsr_core.errors import ObsrError

if TYPE_CHECKING:
    from obsr_core.api import (
        attach_features,
        benchmark,
        compare,
        delete_run,
        describe,
        download,
        embed,
        explain,
        get_cells,
        get_features,
        get_predictions,
        get_split,
        import_dataset,
        leaderboard,
        list_datasets,
        list_runs,
        load_model,
        predict,
        replicates,
        run,
        score,
        sweep,
    )
    from obsr_core.api.transformer import LocationFeatures

__all__ = [
    "LocationFeatures",
    "ObsrError",
    "attach_features",
    "benchmark",
    "compare",
    "delete_run",
    "describe",
    "download",
    "embed",
    "explain",
    "get_cells",
    "get_features",
    "get_predictions",
    "get_split",
    "import_dataset",
    "leaderboard",
    "list_datasets",
    "list_runs",
    "load_model",
    "predict",
    "replicates",
    "run",
    "score",
    "sweep",
]


def __getattr__(name: str) -> Any:
    """The API loads on first use, so that `obsr --help` does not wait for pandas."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name == "LocationFeatures":
        from obsr_core.api.transformer import LocationFeatures

        return LocationFeatures
    from obsr_core import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return __all__
