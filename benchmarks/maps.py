"""Maps and addresses: python benchmarks/maps.py FOLDER DATA_FOLDER [SECTION...]

Time and memory of `obsr predict`, and its errors and intervals on labels that were hidden before the import.
"""

import os
import shutil
import sys
import time
import warnings
from pathlib import Path
from typing import Any

import generated
import geopandas
import numpy as np
import pandas as pd
import shapely
from at_size import generate, measure

import obsr_core as obsr
from obsr_core.datasets.other_targets import stored_columns, with_all_rows
from obsr_core.datasets.store import open_dataset
from obsr_core.grid.cells import cells_to_hex, latlon_to_cells
from obsr_core.grid.sphere import haversine_m
from obsr_core.mapping.cached_maps import first_map_job

HOUSE = [
    *("bedrooms", "bathrooms", "sqft_living", "sqft_lot", "floors", "waterfront", "view", "condition", "grade"),
    *("sqft_above", "sqft_basement", "yr_built", "yr_renovated"),
]
CELLS = 200_000
ADDRESSES = 100_000
DISCS = 8
DISC_RADIUS_M = 2000


def with_cells(points: pd.DataFrame) -> pd.DataFrame:
    return points.assign(cell=cells_to_hex(latlon_to_cells(points["lat"], points["lon"], 9)).to_pylist())


def sales() -> pd.DataFrame:
    """Return all of King County's sales, with the columns of the house."""
    dataset = with_all_rows(open_dataset("king_county"))
    columns = ", ".join(f"{stored_columns(dataset)[name]} AS {name}" for name in HOUSE)
    rows = dataset.query(f"SELECT lat, lon, value, {columns} FROM data").to_pandas()
    return with_cells(rows.replace({"true": "1", "false": "0"}).astype(float))


def run_on(points: pd.DataFrame, **options: Any) -> str:
    obsr.import_dataset("seen", points.drop(columns="cell"), target="value", replace=True)
    return obsr.run("seen", **options)["id"]


def held(found: pd.DataFrame, truth: str = "value") -> pd.Series:
    return found[truth].between(found["low"], found["high"])


def speed(folder: Path, _: Path) -> None:
    start = time.process_time()
    first_map_job("king_county")
    print(f"King County's map with `best`, from the click: {time.process_time() - start:.1f} CPU s\n")
    print("| Command | Wall s | CPU s | Peak GB |\n|---|---|---|---|")
    run_id = obsr.run("king_county", task="point", columns=HOUSE)["id"]
    measure("Fit and save the model of houses", "predict", run_id, "--save", folder / "houses.obsr")
    new = sales().sample(ADDRESSES, replace=True, random_state=0)
    new[["lat", "lon"]] += np.random.default_rng(0).normal(0, 0.001, (ADDRESSES, 2))
    new.to_csv(folder / "new.csv")
    valuing = [folder / "houses.obsr", "--at", folder / "new.csv", "--out", folder / "valued.csv"]
    measure(f"Value {ADDRESSES:,} addresses", "predict", *valuing)


def large(folder: Path, _: Path) -> None:
    print("| Command | Wall s | CPU s | Peak GB |\n|---|---|---|---|")
    measure("Import", "import", "city", generate(generated.points, folder / "map.csv", 5 * CELLS, CELLS))
    run_id = obsr.run("city", resolution=10, model="boosted")["id"]
    measure(f"{CELLS:,} cells, `boosted`", "predict", run_id, "--out", folder / "map.gpkg")


def addresses(*_: Path) -> None:
    from lightgbm import LGBMRegressor

    rows = sales()
    hidden = rows.sample(frac=0.2, random_state=1)
    known = rows.drop(hidden.index)
    found = obsr.predict(run_on(known, task="point", columns=HOUSE), at=hidden)
    inputs = [*HOUSE, "lat", "lon"]
    rival = LGBMRegressor(n_estimators=600, learning_rate=0.04, colsample_bytree=0.7, n_jobs=1, verbose=-1)
    of_rival = np.exp(rival.fit(known[inputs], np.log(known["value"])).predict(hidden[inputs]))
    ours, theirs = ((predicted - hidden["value"]).abs().mean() for predicted in (found["prediction"], of_rival))
    print(f"MAE {ours:,.0f}, LightGBM's {theirs:,.0f}, ratio {ours / theirs:.3f}, coverage {held(found).mean():.1%}\n")


def clusters(folder: Path, _: Path) -> None:
    rows = sales()
    county = shapely.concave_hull(shapely.multipoints(rows[["lon", "lat"]]), 0.15).buffer(0.003)
    geopandas.GeoSeries([county], crs=4326).to_file(folder / "county.geojson")
    print("| Seed | MAE over a constant's | Coverage | RMSE | Stated RMSE |\n|---|---|---|---|---|")
    for seed in range(5):
        centres = rows.sample(DISCS, random_state=seed)[["lat", "lon"]].to_numpy()
        kept = rows[np.min([haversine_m(rows["lat"], rows["lon"], *at) for at in centres], axis=0) < DISC_RADIUS_M]
        mapped = obsr.predict(
            run_on(kept[["lat", "lon", "value", "cell"]], model="best"), area=folder / "county.geojson"
        )
        truth = rows[~rows["cell"].isin(kept["cell"])].groupby("cell")["value"].mean()
        found = mapped.join(truth, on="cell", how="inner")
        errors = found["value"] - found["prediction"]
        of_constant = found["value"] - kept.groupby("cell")["value"].mean().mean()
        figures = [f"{errors.abs().mean() / of_constant.abs().mean():.2f}", f"{held(found).mean():.1%}"]
        figures += [f"{(errors**2).mean() ** 0.5:,.0f}", f"{mapped.attrs['error']:,.0f}"]
        print(f"| {seed} | {' | '.join(figures)} |", flush=True)


def coverage(_: Path, data: Path) -> None:
    obsr.import_dataset("airbnb", data / "airbnb")
    listings = with_cells(open_dataset("airbnb").query("SELECT lat, lon, value, city FROM data").to_pandas())
    cities = {"King County": sales()[["lat", "lon", "value", "cell"]]}
    cities |= {city: listings[listings["city"] == city].drop(columns="city") for city in ("Amsterdam", "London")}
    print("| Data | Hidden cells | 1 point | 2 to 9 | 10 or more |\n|---|---|---|---|---|")
    for city, points in cities.items():
        means = points.groupby("cell")["value"].mean()
        # A small city's fifth is too few cells to tell 86% from 90%, so each of its fifths is hidden in turn.
        fifths = np.random.default_rng(1).permutation(len(means)) % 5
        maps = []
        for fifth in range(5 if len(means) < 2000 else 1):
            hidden = means[fifths == fifth]
            run_id = run_on(points[~points["cell"].isin(hidden.index)], model="best")
            maps.append(obsr.predict(run_id).join(hidden, on="cell"))
        found = pd.concat(maps, ignore_index=True)
        by_points = held(found, "label").groupby(pd.cut(found["points"], [0, 1, 9, np.inf]), observed=False).mean()
        shares = [held(found.dropna(subset="value")).mean(), *by_points]
        print(f"| {city} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)


def main(folder: Path, data: Path, wanted: list[str]) -> None:
    shutil.rmtree(folder / "home", ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    os.environ["OBSR_HOME"] = str(folder / "home")
    warnings.simplefilter("ignore", UserWarning)
    sections = {section.__name__: section for section in (speed, addresses, clusters, coverage, large)}
    for name in wanted or sections:
        sections[name](folder, data)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
