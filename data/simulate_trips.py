"""Simulated car trips: quickest routes over real streets, with a GPS fix every 15 seconds."""

import geopandas
import numpy as np
import pandas as pd
import shapely
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree

TRIPS = 4000
_KM_H = {
    "motorway": 80, "motorway_link": 45, "trunk": 55, "link": 35,
    "primary": 40, "secondary": 34, "tertiary": 28, "street": 18,
}  # fmt: skip
_CRS = "EPSG:32616"
_DOWNTOWN = (-87.63, 41.882)
_FIX_EVERY_S = 15
_TRIPS_AN_ORIGIN = 4


def _street_graph(roads: geopandas.GeoDataFrame) -> tuple[np.ndarray, sparse.csr_array]:
    """Nodes in metres, and seconds between them. Tiles keep no junctions, so points within 25 m are joined."""
    lines = roads[roads["class"].isin(list(_KM_H))].explode().to_crs(_CRS)
    lines = lines[lines.geom_type == "LineString"]
    nodes, line = shapely.get_coordinates(shapely.segmentize(lines.geometry.to_numpy(), 35), return_index=True)
    along = np.flatnonzero(line[1:] == line[:-1])
    across = KDTree(nodes).query_pairs(25, output_type="ndarray")
    across = across[line[across[:, 0]] != line[across[:, 1]]]
    starts, ends = np.append(along, across[:, 0]), np.append(along + 1, across[:, 1])
    speed_m_s = lines["class"].map(_KM_H).to_numpy()[line[starts]] / 3.6
    seconds = np.hypot(*(nodes[starts] - nodes[ends]).T) / speed_m_s + np.append(
        np.full(len(along), 0.01), np.full(len(across), 6)
    )
    return nodes, sparse.csr_array((seconds, (starts, ends)), shape=(len(nodes),) * 2)


def simulate(roads: geopandas.GeoDataFrame, box: tuple[float, float, float, float], seed: int = 0) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    nodes, graph = _street_graph(roads.clip(box))
    downtown = shapely.get_coordinates(geopandas.GeoSeries([shapely.Point(_DOWNTOWN)], crs=4326).to_crs(_CRS))
    from_downtown_m = np.hypot(*(nodes - downtown).T)
    parts = csgraph.connected_components(graph, directed=False)[1]
    appeal = (np.exp(-from_downtown_m / 3000) + 0.02) * (parts == np.bincount(parts).argmax())
    hubs = random.choice(len(nodes), 40, p=appeal / appeal.sum())
    # Half of all trips start or end at one of a few busy places, as taxis' do.
    appeal[hubs] += appeal.sum() / len(hubs)
    trips: list[pd.DataFrame] = []
    for origin in random.choice(len(nodes), TRIPS // _TRIPS_AN_ORIGIN, p=appeal / appeal.sum()):
        seconds, previous = csgraph.dijkstra(
            graph, directed=False, indices=origin, return_predecessors=True, limit=1100
        )
        chances = appeal * ((seconds > 240) & np.isfinite(seconds))
        for destination in random.choice(len(nodes), _TRIPS_AN_ORIGIN, p=chances / chances.sum()):
            route = [destination]
            while route[-1] != origin:
                route.append(previous[route[-1]])
            route.reverse()
            trips.append(
                _drive(nodes[route], seconds[route], from_downtown_m[route], random).assign(
                    trip=f"sim-{len(trips) + 1:04}"
                )
            )
    fixes = pd.concat(trips, ignore_index=True)
    places = geopandas.points_from_xy(fixes.pop("x"), fixes.pop("y"), crs=_CRS).to_crs(4326)
    return fixes.assign(latitude=places.y.round(5), longitude=places.x.round(5))


def _drive(
    places: np.ndarray, free_s: np.ndarray, from_downtown_m: np.ndarray, random: np.random.Generator
) -> pd.DataFrame:
    """Slower downtown and in the rush hours, with waits at lights and 8 m of GPS noise."""
    hour = random.choice([8.3, 13, 17.5, 21]) + random.normal(0, 1.6)
    rush = 1 + 0.5 * np.exp(-(((hour - 8.3) / 1.2) ** 2)) + 0.6 * np.exp(-(((hour - 17.5) / 1.5) ** 2))
    slowness = rush * random.lognormal(0, 0.1) * (1 + 0.6 * np.exp(-from_downtown_m[1:] / 2000))
    waits = random.exponential(20, len(slowness)) * (random.random(len(slowness)) < 0.02)
    clock = np.append(0, np.cumsum(np.diff(free_s) * slowness + waits))
    fixes = np.append(np.arange(0, clock[-1] - 1, _FIX_EVERY_S), np.ceil(clock[-1]))
    x, y = (np.interp(fixes, clock, axis) + random.normal(0, 8, len(fixes)) for axis in places.T)
    start = pd.Timestamp(2024, 5, 6) + pd.Timedelta(days=int(random.integers(14)), seconds=round(hour * 3600))
    return pd.DataFrame({"x": x, "y": y, "time": start + pd.to_timedelta(fixes, "s")})
