"""Compute the tables of docs/results.md, or some: python benchmarks/results.py DATA_FOLDER [SECTION...]

Runs that the workspace already holds are skipped, so it can be stopped and started again. Each benchmark also writes
its report, into the workspace's folder `reports`.
"""

import sys
from pathlib import Path
from typing import Any

import geopandas
import pandas as pd
import shapely

import obsr_core as obsr
from obsr_core.reports.formats.markdown import to_markdown
from obsr_core.reports.formats.table import Table
from obsr_core.results.paper_tables import spread_text
from obsr_core.runs.store import open_run
from obsr_core.scoring import names, published
from obsr_core.storage import workspace

FILES = {
    "sf_incidents": ("sf_incidents/incidents_2026.csv.gz", "san_francisco.parquet"),
    "chicago_crime": ("chicago_crime", "chicago.parquet"),
    "airbnb": ("airbnb", "amsterdam.parquet"),
    "king_county": (None, "seattle.parquet"),
    "porto_taxi": ("porto_taxi", "porto.osm.pbf"),
}
TRACT_TARGETS = ["log_density", "tcc_mean", "elderly_ratio"]
FAIR = {"history": 0.5, "cut": "observed", "futures": 5}
GROUPINGS: dict[str, dict[str, Any]] = {
    "Legs": {},
    "Recordings": {"split": "groups"},
    "Vessels": {"split": "groups", "group": "mmsi"},
}
# A title, the options, the models and the metrics of each table.
TRIP_TABLES: list[tuple[str, dict[str, Any], list[str], list[str]]] = [
    (
        "Travel time",
        {"task": "tte"},
        ["speed", "routes", "lstm", "transformer", "boosted", "best"],
        ["mae", "rmse", "mape"],
    ),
    (
        "Under the time split",
        {"task": "tte", "split": "time"},
        ["speed", "routes", "boosted", "best"],
        ["mae", "rmse", "mape"],
    ),
    (
        "Next cells",
        {},
        ["straight", "markov", "lstm", "transformer", "best"],
        ["accuracy@1", "top2", "log_loss", "accuracy@10", "haversine@10"],
    ),
    (
        "The fair protocol",
        FAIR,
        ["random", "straight", "markov", "lstm", "transformer", "best"],
        ["accuracy@1", "top2", "log_loss", "accuracy@10", "haversine@10", "min_haversine@10"],
    ),
]


def import_data(folder: Path) -> None:
    present = obsr.list_datasets().set_index("name")
    for name, (rows, features) in FILES.items():
        if rows and not present["ready"][name]:
            obsr.import_dataset(name, folder / rows)
        if pd.isna(present["features"][name]):
            obsr.attach_features(name, folder / "osm" / features)


def show(table: pd.DataFrame) -> None:
    print(to_markdown(Table.from_frame(table)).replace("\\`", "`").replace("\\*", "*"), flush=True)


def score_table(found: pd.Series) -> pd.DataFrame:
    """The best is bold, and those that it does not beat have a dagger."""
    forms = {"best": "**{}**", "tied": "{}†", "": "{}"}
    rows = []
    for contest in found["contests"].itertuples():
        scores = found["scores"][found["scores"]["contest"] == contest.contest]
        row = {"Data": contest.title, "Split": contest.split, "Metric": names.title(contest.metric)}
        row["Floor"] = names.written(contest.metric, contest.floor)
        rows.append(
            row
            | {f"`{s.embedder}`": forms[s.mark].format(names.written(s.metric, s.value)) for s in scores.itertuples()}
        )
    return pd.DataFrame(rows)


def judge(report: str, *datasets: str, **options: Any) -> None:
    found = obsr.benchmark(datasets, tags="wide", out=workspace.home() / "reports" / report, **options)
    show(score_table(found))
    show(found["ranking"].astype(str))
    show(pd.crosstab(found["gains"]["embedder"], [found["gains"]["split"], found["gains"]["outcome"]]).pipe(_flat))
    print(found["answer"], end="\n\n", flush=True)


def _flat(counts: pd.DataFrame) -> pd.DataFrame:
    return counts.set_axis([" ".join(column) for column in counts.columns], axis=1).reset_index().astype(str)


def embedders(_: Path) -> None:
    (config := workspace.home() / "cities.toml").write_text(
        'datasets = ["sf_incidents", "chicago_crime", {name = "airbnb", city = "Amsterdam"}, "king_county"]'
    )
    judge("embedders", config=config, embedders=[*published.EMBEDDERS, "location", "multiscale", "tag_text"])


def tracts(folder: Path) -> None:
    """Those within the map extract, so that embedders of the map can compete."""
    shapes = folder / "alphaearth/chicago_tracts.parquet"
    if "chicago_tracts" not in set(obsr.list_datasets()["name"]):
        rows = geopandas.read_parquet(shapes)
        mapped = shapely.union_all(obsr.get_cells("chicago_crime", resolution=8).geometry.to_numpy())
        obsr.import_dataset("chicago_tracts", rows[rows.to_crs(4326).within(mapped)], target=TRACT_TARGETS[0])
        obsr.attach_features("chicago_tracts", folder / "osm/chicago.parquet")
    alphaearth = {"embedding": folder / "alphaearth/chicago_tracts_2020.csv.gz", "shapes": shapes, "on": "TRACT_ID"}
    ours = ["location", "contextual", "hex2vec", "multiscale"]
    judge("tracts", "chicago_tracts", target=TRACT_TARGETS, embedders=ours, **alphaearth)


def models(_: Path) -> None:
    rows = []
    # Most of King County lies outside the map extract at hand.
    for dataset, embedder, metric in (("chicago_crime", "multiscale", "r2"), ("king_county", "location", "rmse")):
        for split in ("cells", "blocks"):
            listed = ["mean", "neighbours", "kriging", "mlp", "ridge", "boosted", "best"]
            runs = obsr.sweep([dataset], embedders=[embedder], models=listed, split=split, folds=5, tags="wide")
            scores = runs.set_index("model")[metric]
            row = {"Data": dataset, "Embedder": f"`{embedder}`", "Split": split, "Metric": names.title(metric)}
            rows.append(row | {f"`{model}`": names.written(metric, scores[model]) for model in listed})
    show(pd.DataFrame(rows))


def _spreads(runs: pd.DataFrame, listed: list[str], metric: str) -> dict[str, str]:
    return {f"`{model}`": spread_text(metric, runs[metric][runs["model"] == model]) for model in listed}


def trips(_: Path) -> None:
    """The networks take minutes a run, so they get three seeds under the paper's protocol and one under the others."""
    for title, options, listed, metrics in TRIP_TABLES:
        found = []
        for model in listed:
            seeds = 1 if "split" in options or options == FAIR else 3 if model in ("lstm", "transformer") else 5
            found.append(
                obsr.sweep(["porto_taxi"], embedders=["location"], models=[model], seeds=range(seeds), **options)
            )
        runs = pd.concat(found)
        print(title, open_run(runs["id"].iloc[0]).trips_at_horizon, runs.groupby("model")["seconds"].median().to_dict())
        show(pd.DataFrame({"Metric": names.title(metric)} | _spreads(runs, listed, metric) for metric in metrics))


def groups(_: Path) -> None:
    rows = []
    for title, options in GROUPINGS.items():
        row = {"Split by": title}
        for task, listed, metric in (
            ("tte", ["speed", "boosted"], "mae"),
            ("hmp", ["straight", "markov"], "accuracy@1"),
        ):
            row |= _spreads(
                obsr.sweep(["harbor_vessels"], models=listed, seeds=range(5), task=task, **options), listed, metric
            )
        rows.append(row)
    show(pd.DataFrame(rows))


def main(folder: str, *parts: str) -> None:
    import_data(Path(folder))
    tables = {table.__name__: table for table in (embedders, tracts, models, trips, groups)}
    for part in parts or tables:
        tables[part](Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
