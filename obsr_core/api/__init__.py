"""Internal home of the public functions, a file for each subject. Import them from `obsr_core`.

Keywords are the command's flags with underscores. A request that cannot be met raises `ObsrError`.
"""

from obsr_core.api.benchmarks import benchmark, replicates
from obsr_core.api.data import attach_features, download, import_dataset, list_datasets
from obsr_core.api.items import describe, embed, get_cells, get_features, get_split
from obsr_core.api.maps import explain, load_model, predict
from obsr_core.api.results import compare, delete_run, get_predictions, leaderboard, list_runs
from obsr_core.api.runs import run, score, sweep

__all__ = [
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
