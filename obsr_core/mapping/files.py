"""A map, a forecast or valued addresses as a file that a GIS opens."""

from collections.abc import Iterable
from pathlib import Path

import geopandas
import pandas as pd
import shapely

from obsr_core.errors import ObsrError
from obsr_core.grid.cells import cells_to_latlon, cells_to_polygons
from obsr_core.mapping.city_map import CityMap
from obsr_core.mapping.forecasting import NextPeriod
from obsr_core.mapping.styles import style_of
from obsr_core.mapping.valuing import Valued
from obsr_core.storage import geopackages, workspace
from obsr_core.storage.spreadsheets import to_csv
from obsr_core.storage.user_files import check_output

Result = CityMap | Valued | NextPeriod

# The layer that each kind of result is written as, and the columns that tell it from a user's own of that name.
_OF_A_MAP = ("prediction", "unusual", "nearest_label_m")
_LAYERS: dict[type[Result], tuple[str, tuple[str, ...]]] = {
    CityMap: ("prediction", _OF_A_MAP),
    Valued: ("addresses", _OF_A_MAP),
    NextPeriod: ("forecast", ("prediction", "period", "hot_spot")),
}
_ENDINGS = (".gpkg", ".geojson", ".parquet", ".geoparquet", ".csv")


def check_file(path: Path, inputs: Iterable[object], kind: type[Result]) -> None:
    """Called before the work, so that a slip in the name costs nothing."""
    if path.suffix.lower() not in _ENDINGS or path.is_dir():
        raise ObsrError(f"{path.name or path} should be a file whose name ends in .gpkg, .parquet, .geojson or .csv.")
    check_output(path, inputs)
    if path.suffix.lower() == ".gpkg":
        geopackages.check_layer_is_ours(path, *_LAYERS[kind])


def with_outlines(city_map: CityMap | NextPeriod) -> geopandas.GeoDataFrame:
    return geopandas.GeoDataFrame(city_map.table, geometry=cells_to_polygons(city_map.cells), crs="EPSG:4326")


def write(result: Result, path: Path) -> None:
    check_file(path, (), type(result))
    ending = path.suffix.lower()
    with geopackages.editing(path) if ending == ".gpkg" else workspace.replacing(path) as draft:
        if ending == ".csv":
            draft.write_bytes(to_csv(_plain_table(result)))
            return
        frame = _named_apart(_with_points(result) if isinstance(result, Valued) else with_outlines(result))
        if ending in (".gpkg", ".geojson"):
            _write_layer(frame, result, draft, path)
        else:
            frame.to_parquet(draft, index=False)


def as_bytes(result: Result, ending: str) -> bytes:
    with workspace.scratch() as scratch:
        write(result, scratch / f"result{ending}")
        return (scratch / f"result{ending}").read_bytes()


def _plain_table(result: Result) -> pd.DataFrame:
    if isinstance(result, Valued):
        return result.table
    lat, lon = cells_to_latlon(result.cells)
    return result.table.assign(lat=lat, lon=lon)


def _with_points(valued: Valued) -> geopandas.GeoDataFrame:
    points = shapely.points(valued.addresses.lon, valued.addresses.lat)
    points[~valued.placed] = None
    # GDAL keeps these names for itself.
    own = pd.DataFrame(valued.table).rename(columns=str)
    own = own.rename(columns={name: f"your_{name}" for name in own if name.lower() in ("fid", "geom", "geometry")})
    shapes = own.select_dtypes("geometry")
    own[list(shapes)] = shapes.astype(str)
    return geopandas.GeoDataFrame(own, geometry=points, crs="EPSG:4326")


def _named_apart(frame: geopandas.GeoDataFrame) -> geopandas.GeoDataFrame:
    """GDAL takes columns that differ only in case, as classes can, for one. Ours come last, and keep their names."""
    names = pd.Series(frame.columns)
    repeat = names.groupby(names.str.lower()).cumcount(ascending=False)
    return frame.set_axis(list(names.where(repeat == 0, names + "_" + repeat.astype(str))), axis=1)


def _write_layer(frame: geopandas.GeoDataFrame, result: Result, draft: Path, path: Path) -> None:
    from pyogrio.errors import DataLayerError, DataSourceError

    layer, _ = _LAYERS[type(result)]
    about = result.summary
    unit = f" ({about.unit})" if about.unit else ""
    description = f"{about.target}{unit}, as predicted by OBSR Explorer's run {about.run}"
    try:
        if path.suffix.lower() == ".geojson":
            frame.to_file(draft, driver="GeoJSON", layer=layer)
            return
        facts = {"DESCRIPTION": description, "target": about.target, "unit": about.unit, "run": about.run}
        frame.to_file(draft, driver="GPKG", layer=layer, layer_metadata=facts)
    except (DataLayerError, DataSourceError) as error:
        raise ObsrError(f"{path} could not be written. Check its folder and the free disk space.") from error
    geopackages.set_style(draft, layer, style_of(frame["prediction"], about.classes, isinstance(result, Valued)))
