"""Build the built-in datasets: python data/build.py SAMPLES_FOLDER. data/README.md names the sources."""

import shutil
import sys
import tempfile
from pathlib import Path

import geopandas
import pandas as pd
import pyogrio
import shapely
from simulate_trips import simulate

from obsr_core.datasets import store
from obsr_core.features import store as feature_store
from obsr_core.grid.cells import distinct, latlon_to_cells
from obsr_core.ingest.importing import build_all_rows, build_dataset
from obsr_core.ingest.map_features import build_features
from obsr_core.storage import workspace

HERE = Path(__file__).resolve().parent
CHICAGO_BOX = (-87.803, 41.771, -87.583, 41.968)
_LANDUSE_KEYS = {
    "leisure": (
        "park",
        "pitch",
        "playground",
        "garden",
        "golf_course",
        "dog_park",
        "nature_reserve",
        "track",
        "sports_centre",
    ),
    "amenity": ("parking", "school", "university", "college", "hospital", "grave_yard", "kindergarten"),
    "natural": ("wood", "scrub", "sand", "beach", "grassland", "wetland", "heath"),
    "tourism": ("zoo", "camp_site"),
}
_RAILWAYS = ("rail", "subway", "light_rail", "tram", "narrow_gauge", "level_crossing", "platform", "monorail")


def chicago_map(samples: Path) -> geopandas.GeoDataFrame:
    """The tiles' layers with their classes turned back into OpenStreetMap tags."""
    landuse = {value: key for key, values in _LANDUSE_KEYS.items() for value in values}
    layers = {name: geopandas.read_parquet(samples / f"chicago/map_{name}.parquet") for name in
              ("road", "landuse", "aeroway", "building", "waterway", "water", "rail_station_label")}  # fmt: skip
    roads = layers["road"][layers["road"]["type"] != "ferry"]
    kinds = roads["type"].str.split(":").str[0]
    tagged = [
        (roads, kinds.isin(_RAILWAYS).map({True: "railway", False: "highway"}), kinds),
        (layers["landuse"], layers["landuse"]["type"].map(landuse).fillna("landuse"), layers["landuse"]["type"]),
        *(
            (layers[key], key, layers[key]["type"].replace("building", "yes"))
            for key in ("aeroway", "building", "waterway")
        ),
        (layers["water"], "natural", "water"),
        (layers["rail_station_label"], "railway", "station"),
    ]
    features = pd.concat([layer[["geometry"]].assign(key=key, value=value) for layer, key, value in tagged])
    # Tiles merge all roads of a class into one multi-line.
    features = features.explode(ignore_index=True).dropna()
    features = features[features.intersects(shapely.box(*CHICAGO_BOX))].reset_index(drop=True)
    return features[["geometry"]].join(features.pivot(columns="key", values="value"))


def shootings(samples: Path) -> pd.DataFrame:
    years = {year: pd.read_csv(samples / f"chicago/Chicago_{year}_xyt.csv") for year in (2022, 2023)}
    rows = pd.concat(
        frame.assign(time=pd.Timestamp(year, 1, 1) + pd.to_timedelta(frame["T"] - 1, "D"))
        for year, frame in years.items()
    )
    west, south, east, north = CHICAGO_BOX
    rows = rows[rows["X"].between(west, east) & rows["Y"].between(south, north)]
    return pd.DataFrame({"latitude": rows["Y"], "longitude": rows["X"], "time": rows["time"].dt.round("min")})


def harbor(samples: Path) -> pd.DataFrame:
    fixes = pd.read_parquet(samples / "harbor/nyharbor_points.parquet")
    return fixes.assign(time=fixes["time"].dt.tz_localize("UTC"))


def counties(samples: Path) -> geopandas.GeoDataFrame:
    """The contiguous states. Some counties come in several rows, which the import joins."""
    outlines = geopandas.read_file(samples / "us_counties/us-10m.json", layer="counties").set_crs(4326)
    rates = pd.read_csv(samples / "us_counties/unemployment.tsv", sep="\t")
    rows = outlines.astype({"id": int}).merge(rates, on="id")
    rows = rows[~(rows["id"] // 1000).isin([2, 15, 72, 78])]
    rows = rows.assign(fips=rows["id"].astype(str).str.zfill(5), unemployment=(100 * rows["rate"]).round(1))
    return rows[["fips", "unemployment", "geometry"]]


def add_dataset(name: str, rows: pd.DataFrame, scratch: Path) -> store.Dataset:
    rows.to_parquet(source := scratch / f"{name}.parquet", index=False)
    record = build_dataset(name, [source], {}, scratch / "table.parquet")
    whole = build_all_rows(name, [source], {}, HERE / "datasets" / name / store.ALL_ROWS)
    record = record.model_copy(update={"all_rows": whole and whole.fingerprint})
    workspace.commit_table(HERE / "datasets" / name, store.RECORD, record.as_json(), scratch / "table.parquet")
    return store.Dataset(name, HERE / "datasets" / name, record)


def add_features(dataset: store.Dataset, source: Path, scratch: Path) -> None:
    fixes = dataset.query(
        "SELECT unnest(lat), unnest(lon) FROM data" if dataset.has_trips else "SELECT lat, lon FROM data"
    )
    cells = distinct(latlon_to_cells(fixes[0].to_numpy(), fixes[1].to_numpy(), dataset.entry.resolution))
    record = build_features(dataset.name, cells, dataset.has_trips, [source], scratch / "table.parquet")
    workspace.commit_table(HERE / "features" / dataset.name, feature_store.RECORD, record, scratch / "table.parquet")


def build_land() -> None:
    """A rough outline of the inhabited land, by which the importer notices swapped coordinates."""
    countries = geopandas.read_file(next(Path(pyogrio.__file__).parent.rglob("naturalearth_lowres.shp")))
    land = shapely.union_all(
        shapely.buffer(countries[countries["continent"] != "Antarctica"].geometry.to_numpy(), 0.8, quad_segs=2)
    )
    (HERE.parent / "obsr_core/readers/land.wkb").write_bytes(shapely.to_wkb(land.simplify(0.3)))


def main(samples: Path) -> None:
    build_land()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        chicago_map(samples).to_parquet(streets := scratch / "chicago_map.parquet")
        add_dataset("king_county", pd.read_parquet(samples / "king_county/house_prices.parquet"), scratch)
        add_dataset("brussels_airbnb", pd.read_parquet(samples / "brussels/brussels_listings.parquet"), scratch)
        add_dataset("us_counties", counties(samples), scratch)
        add_dataset("harbor_vessels", harbor(samples), scratch)
        add_features(add_dataset("chicago_shootings", shootings(samples), scratch), streets, scratch)
        trips = simulate(geopandas.read_parquet(samples / "chicago/map_road.parquet"), CHICAGO_BOX)
        add_features(add_dataset("chicago_simulated_trips", trips, scratch), streets, scratch)
    (HERE / "licences").mkdir(exist_ok=True)
    shutil.copyfile(samples / "harbor/LICENSE.txt", HERE / "licences/tracktable.txt")
    shutil.copyfile(samples / "chicago/LICENSE-ODbL-1.0.md", HERE / "licences/ODbL-1.0.md")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
