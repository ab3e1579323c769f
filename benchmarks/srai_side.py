"""SRAI's half of beside_srai.py. It runs in SRAI's own environment, on the inputs in the folder that it is given."""

import gc
import json
import sys
from collections.abc import Callable
from pathlib import Path
from time import process_time
from typing import Any

import geopandas as gpd
import pandas as pd
import pytorch_lightning as lightning
import shapely
import torch
from srai.benchmark import MobilityPredictionEvaluator
from srai.datasets import ChicagoCrimeDataset, PortoTaxiDataset
from srai.embedders import ContextualCountEmbedder, CountEmbedder, GeoVexEmbedder, Hex2VecEmbedder
from srai.h3 import h3_to_geoseries
from srai.joiners import IntersectionJoiner
from srai.neighbourhoods import H3Neighbourhood
from srai.spatial_split import train_test_spatial_split

FOLDER = Path(sys.argv[1])
seconds: dict[str, float] = {}


def timed(stage: str, work: Callable[[], Any]) -> Any:
    # Collecting what earlier stages left behind can take as long as a whole stage.
    gc.collect()
    start = process_time()
    result = work()
    seconds[stage] = process_time() - start
    return result


def read(name: str) -> pd.DataFrame:
    return pd.read_parquet(FOLDER / f"{name}.parquet")


def write(name: str, frame: pd.DataFrame) -> None:
    frame.to_parquet(FOLDER / f"srai_{name}.parquet")


def as_points(frame: pd.DataFrame) -> gpd.GeoDataFrame:
    return gpd.GeoDataFrame(frame, geometry=gpd.points_from_xy(frame["lon"], frame["lat"]), crs=4326)


def points_and_trips() -> None:
    points, cells, trips = as_points(read("points")), as_points(read("cells")), read("trips")
    write("targets", timed("targets", lambda: ChicagoCrimeDataset()._aggregate_hexes(points, 9, "count"))[["count"]])
    # The slowest stage, and far from its target, so only the first round times it.
    if not (FOLDER / "srai_split.parquet").exists():
        sides = timed("split", lambda: train_test_spatial_split(cells, 10, target_column="reports", verbose=False))
        write("split", sides[1][["reports"]])
    moment = pd.Timestamp(0)
    lines = gpd.GeoDataFrame(
        {"trip_id": trips.index, "day_type": "A", "call_type": "A", "taxi_id": 1}
        | {
            "speed": [[0.0] * len(lat) for lat in trips["lat"]],
            "timestamp": [[moment] * len(lat) for lat in trips["lat"]],
        },
        geometry=[shapely.linestrings(lon, lat) for lon, lat in zip(trips["lon"], trips["lat"], strict=True)],
    )
    write(
        "paths",
        timed("paths", lambda: PortoTaxiDataset()._aggregate_trajectories_to_hexes(lines, 9, "all"))[["h3_sequence"]],
    )
    truth, prediction = (read("forecasts")[name].map(list).tolist() for name in ("truth", "prediction"))
    score = MobilityPredictionEvaluator()._compute_metrics
    write("metrics", pd.DataFrame(timed("metrics", lambda: [score(truth, prediction, k) for k in (1, 3, 5, 7, 10)])))


def map_of(city: str) -> tuple[gpd.GeoDataFrame, gpd.GeoDataFrame]:
    cells, rows = read(f"{city}_cells")["cell"], read(f"{city}_features")
    regions = gpd.GeoDataFrame(
        geometry=h3_to_geoseries(cells.tolist()).to_numpy(), index=pd.Index(cells, name="region_id"), crs=4326
    )
    tags = pd.DataFrame([dict(tag.split("=", 1) for tag in tags) for tags in rows["tags"]])
    return regions, gpd.GeoDataFrame(tags, geometry=shapely.from_wkb(rows["geometry"]), crs=4326).rename_axis(
        "feature_id"
    )


class EpochTimer(lightning.Callback):
    """Seconds for a thousand examples, without the time that SRAI takes to prepare them."""

    def __init__(self, stage: str) -> None:
        self._stage, self._start = stage, 0.0

    def on_train_epoch_start(self, *_: Any) -> None:
        gc.collect()
        self._start = process_time()

    def on_train_epoch_end(self, trainer: Any, *_: Any) -> None:
        seconds[self._stage] = (process_time() - self._start) * 1000 / len(trainer.train_dataloader.dataset)


def one_epoch(stage: str) -> dict[str, Any]:
    quiet = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False)
    return {"max_epochs": 1, "accelerator": "cpu", "callbacks": [EpochTimer(stage)], **quiet}


def embedders() -> None:
    regions, features = map_of("amsterdam")
    joined = timed("join", lambda: IntersectionJoiner().transform(regions, features))
    write("counts", timed("counts", lambda: CountEmbedder().transform(regions, features, joined)))
    rings = H3Neighbourhood(regions)
    contextual = ContextualCountEmbedder(rings, 2, True, count_subcategories=True, num_of_multiprocessing_workers=1)
    write("contextual", timed("contextual", lambda: contextual.transform(regions, features, joined)))
    # Its contextual embedder counts again, which ours is not timed for.
    seconds["contextual"] -= seconds["counts"]
    seconds["counts"] += seconds.pop("join")
    tags = [tag.replace("=", "_", 1) for tag in json.loads((FOLDER / "tags.json").read_text())]
    Hex2VecEmbedder([150, 75, 50], tags).fit(regions, features, joined, rings, trainer_kwargs=one_epoch("hex2vec"))
    GeoVexEmbedder(tags, neighbourhood_radius=2).fit(
        regions, features, joined, rings, trainer_kwargs=one_epoch("geovex")
    )


if __name__ == "__main__":
    torch.set_num_threads(1)
    points_and_trips()
    embedders()
    (FOLDER / "srai_seconds.json").write_text(json.dumps(seconds))
