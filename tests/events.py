"""Made-up dated events, with hot spots that are known."""

import numpy as np
import pandas as pd

from tests.towns import CENTRE

# North and east of the centre, in degrees.
HOT = np.array([[0.01, 0.01], [-0.012, 0.004], [0.002, -0.015]])


def events(count=6000, months=10, hot_share=0.3, seed=0):
    """Thefts, of which a share lies at three corners, and fires, which lie anywhere. They start in January 2023."""
    random = np.random.default_rng(seed)
    places = random.uniform(-0.02, 0.02, (count, 2))
    kinds = np.where(random.random(count) < 0.7, "THEFT", "Fire")
    is_hot = (kinds == "THEFT") & (random.random(count) < hot_share)
    places[is_hot] = HOT[random.integers(len(HOT), size=is_hot.sum())]
    start = pd.Timestamp("2023-01-01")
    times = start + (start + pd.DateOffset(months=months) - start) * random.random(count)
    lat, lon = (CENTRE + places).T
    return pd.DataFrame({"lat": lat, "lon": lon, "time": pd.DatetimeIndex(times).floor("s"), "kind": kinds})
