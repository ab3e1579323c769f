"""Flags that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer


def option(text: str, metavar: str | None = None, *names: str) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, show_default=False)


Name = Annotated[str, typer.Argument(help="A dataset; `obsr datasets` lists them.", metavar="NAME")]
RunId = Annotated[str, typer.Argument(help="A run's id, or its start; `obsr runs` lists them.", metavar="RUN_ID")]
Json = Annotated[bool, option("Print one JSON value.", None, "--json")]
Out = Annotated[Path, option("The .csv or .parquet file to write.", "FILE")]
Replace = Annotated[bool, option("Replace a dataset of the same name.", None, "--replace")]
Task = Annotated[str | None, option("For trajectories: hmp (next cells, the default) or tte (travel time).", "TASK")]
Resolution = Annotated[int | None, option("H3 resolution, 5 to 11. Default: the dataset's, mostly 9.", "R")]
Split = Annotated[
    str | None, option("Regions: cells, blocks, rows, official. Trajectories: trips, time, official.", "S")
]
Seed = Annotated[int, option("Seed of all randomness. Default: 0.", "N")]
SplitSeed = Annotated[int | None, option("Seed of the split alone. Default: --seed.", "N")]
City = Annotated[str | None, option("Use one city of a dataset that has several.", "C")]
BlockLevels = Annotated[
    int | None, option("For --split blocks: how many resolutions coarser a block is. Default: 2.", "N")
]
Embedder = Annotated[
    str | None, option("count, contextual, contextual_sum, hex2vec, geovex, location, or a plug-in.", "E")
]
Tags = Annotated[str | None, option("Tag set: hex2vec (the paper's) or wide.", "T")]
Epochs = Annotated[int | None, option("Most epochs of a neural model. Default: the paper's.", "N")]
MaxTrips = Annotated[int | None, option("Train on at most this many trips; the run is labelled as capped.", "N")]
Label = Annotated[str | None, option("Its name on the leaderboard. Default: the file's name.", "TEXT")]
