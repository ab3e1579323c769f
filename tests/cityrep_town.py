"""A made-up city in the layout of CityRep's files."""

import numpy as np
import pandas as pd
import rasterio
from rasterio.transform import from_origin

NAME = "cityrep_singapore"
WEST, NORTH, STEP, SHAPE = 103.6, 1.48, 0.005, (21, 31)
GRID = from_origin(WEST, NORTH, STEP, STEP)


def write_raster(path, values, transform=GRID, crs="EPSG:4326"):
    path.parent.mkdir(parents=True, exist_ok=True)
    bands, height, width = values.shape
    with rasterio.open(path, "w", "GTiff", width, height, bands, crs, transform, "float32", np.nan) as raster:
        raster.write(values.astype("float32"))
    return path


def cause():
    """What decides the labels, pixel by pixel. Neighbours tell nothing of it."""
    return np.random.default_rng(0).normal(size=SHAPE)


def write_city(folder):
    """Its GDP is the cause with noise, and has a hole. Its land use is the cause's sign."""
    random = np.random.default_rng(1)
    gdp = 50 + 10 * cause() + random.normal(0, 4, SHAPE)
    gdp[3:6, 4:9] = np.nan
    write_raster(folder / "data/tasks/singapore.gdp.2024/labels.tif", gdp[None])
    rows, columns = (random.uniform(0, size, 700) for size in SHAPE)
    is_high = cause()[rows.astype(int), columns.astype(int)] > 0
    points = pd.DataFrame({"x": WEST + STEP * columns, "y": NORTH - STEP * rows})
    (folder / "data/tasks/singapore.landuse.2026").mkdir()
    points.assign(label=np.where(is_high, "Homes", "Water"), label_id=is_high.astype(int)).to_parquet(
        folder / "data/tasks/singapore.landuse.2026/samples.parquet"
    )
    return gdp
