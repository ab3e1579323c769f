"""A small made-up town, with prices, trips and a map, in which every model runs in moments."""

import json

import h3
import numpy as np
import pandas as pd

import obsr_core as obsr

CENTRE = (41.16, -8.62)


def as_cells(texts):
    return np.array([int(text, 16) for text in texts], np.uint64)


def as_texts(cells):
    return [f"{cell:x}" for cell in np.asarray(cells).tolist()]


def disk(radius, centre=CENTRE, resolution=9):
    return np.sort(as_cells(h3.grid_disk(h3.latlng_to_cell(*centre, resolution), radius)))


def sales(count=1500, seed=0):
    """Prices rise to the east."""
    random = np.random.default_rng(seed)
    north, east = random.uniform(-1, 1, (2, count))
    return pd.DataFrame(
        {
            "lat": CENTRE[0] + 0.03 * north,
            "lon": CENTRE[1] + 0.04 * east,
            "price": 300 + 100 * east + random.normal(0, 10, count),
            "category": np.where(north > 0, "flat", "house"),
            "time": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(count) * 3, "h"),
        }
    )


def rides(count=150, seed=0):
    """Straight rides in any direction, at 20 s a fix."""
    random, frames = np.random.default_rng(seed), []
    for trip in range(count):
        steps, angle = np.arange(random.integers(12, 40)), random.uniform(0, 2 * np.pi)
        lat, lon = CENTRE + random.uniform(-0.01, 0.01, 2)
        times = pd.Timestamp("2024-01-01") + pd.to_timedelta(3600 * trip + 20 * steps, "s")
        place = {"lat": lat + 0.0013 * steps * np.cos(angle), "lon": lon + 0.0017 * steps * np.sin(angle)}
        frames.append(pd.DataFrame({"trip": f"t{trip}", "time": times, **place}))
    return pd.concat(frames, ignore_index=True)


def write_map(path, seed=0):
    """Cafes in the east, schools in the west, and banks anywhere."""
    random, features = np.random.default_rng(seed), []
    for north, east in random.uniform(-1, 1, (2500, 2)):
        amenity = "bank" if random.random() < 0.2 else "cafe" if random.uniform(-1, 1) < east else "school"
        point = {"type": "Point", "coordinates": [CENTRE[1] + 0.045 * east, CENTRE[0] + 0.035 * north]}
        features.append({"type": "Feature", "properties": {"amenity": amenity}, "geometry": point})
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


class Noise:
    def __init__(self, seed, width=4):
        self.seed, self.width = seed, width

    def transform(self, cells):
        return np.random.default_rng(self.seed).normal(size=(len(cells), self.width))


class Position:
    def __init__(self, step=1):
        self.step = step

    def transform(self, cells):
        return pd.DataFrame(map(h3.cell_to_latlng, cells), cells, ["north", "east"])[:: self.step]


def build(folder):
    """The datasets `town` (prices), `crowd` (intensity) and `rides`, with map features."""
    obsr.import_dataset("town", sales(), target="price")
    obsr.import_dataset("crowd", sales(3000).query("lon > -8.62 or index % 3 == 0"))
    obsr.import_dataset("rides", rides(), id="trip", timezone="UTC")
    for name in ("town", "crowd", "rides"):
        obsr.attach_features(name, write_map(folder / "map.geojson"))


def houses(count=600, seed=0):
    """A price is 2,000 for each m², half as much again for a villa, and rises to the east. Its noise is 5%."""
    random = np.random.default_rng(seed)
    lat, lon = (CENTRE + random.uniform(-0.03, 0.03, (count, 2))).T
    area, is_villa = random.uniform(40, 160, count).round(1), random.random(count) < 0.3
    price = 2000 * area * (1 + 0.5 * is_villa) * (1 + 8 * (lon - CENTRE[1])) * random.lognormal(0, 0.05, count)
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 700, count), "D")
    style = np.where(is_villa, "villa", "flat")
    return pd.DataFrame({"lat": lat, "lon": lon, "date": dates, "area": area, "style": style, "price": price})
