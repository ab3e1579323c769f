"""Internal: a frame as a CSV or Parquet file of the user's."""

from pathlib import Path

import pandas as pd

from obsr_core.errors import ObsrError
from obsr_core.storage import workspace
from obsr_core.storage.spreadsheets import to_csv


def check_name(path: Path) -> None:
    """Refuse a name of another format. It is called before the work, so that a slip costs nothing."""
    if path.suffix.lower() not in (".csv", ".parquet") or path.is_dir():
        raise ObsrError(f"{path.name or path} should be a file whose name ends in .csv or .parquet.")


def write_table(frame: pd.DataFrame, path: Path) -> None:
    with workspace.replacing(path) as draft:
        if path.suffix.lower() == ".csv":
            draft.write_bytes(to_csv(frame))
        else:
            frame.to_parquet(draft, index=False)
