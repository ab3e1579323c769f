"""A map as a file that a GIS opens."""

from collections.abc import Iterable
from pathlib import Path

import geopandas
import pandas as pd

from obsr_core.errors import ObsrError
from obsr_core.grid.cells import cells_to_latlon, cells_to_polygons
from obsr_core.mapping.city_map import CityMap
from obsr_core.storage import geopackages, workspace
from obsr_core.storage.spreadsheets import to_csv
from obsr_core.storage.user_files import check_output

_LAYER = "prediction"
_OUR_COLUMNS = ("cell", "prediction", "unusual")
_DRIVERS = {".gpkg": "GPKG", ".geojson": "GeoJSON"}
_ENDINGS = (*_DRIVERS, ".parquet", ".geoparquet", ".csv")


def check_map_file(path: Path, inputs: Iterable[object] = ()) -> None:
    """Called before the work, so that a slip in the name costs nothing."""
    if path.suffix.lower() not in _ENDINGS or path.is_dir():
        raise ObsrError(f"{path.name or path} should be a file whose name ends in .gpkg, .parquet, .geojson or .csv.")
    check_output(path, inputs)
    if path.suffix.lower() == ".gpkg":
        geopackages.check_layer_is_ours(path, _LAYER, _OUR_COLUMNS)


def with_outlines(city_map: CityMap) -> geopandas.GeoDataFrame:
    return geopandas.GeoDataFrame(city_map.table, geometry=cells_to_polygons(city_map.cells), crs="EPSG:4326")


def write_map(city_map: CityMap, path: Path) -> None:
    from pyogrio.errors import DataLayerError, DataSourceError

    check_map_file(path)
    ending = path.suffix.lower()
    with geopackages.editing(path) if ending == ".gpkg" else workspace.replacing(path) as draft:
        if ending == ".csv":
            lat, lon = cells_to_latlon(city_map.cells)
            draft.write_bytes(to_csv(city_map.table.assign(lat=lat, lon=lon)))
        elif ending in _DRIVERS:
            try:
                _named_apart(with_outlines(city_map)).to_file(draft, driver=_DRIVERS[ending], layer=_LAYER)
            except (DataLayerError, DataSourceError) as error:
                raise ObsrError(f"{path} could not be written. Check its folder and the free disk space.") from error
        else:
            with_outlines(city_map).to_parquet(draft, index=False)


def _named_apart(frame: geopandas.GeoDataFrame) -> geopandas.GeoDataFrame:
    """GDAL takes columns that differ only in case, as classes can, for one."""
    names = pd.Series(frame.columns)
    repeat = names.groupby(names.str.lower()).cumcount()
    return frame.set_axis(list(names.where(repeat == 0, names + "_" + repeat.astype(str))), axis=1)


def geopackage(city_map: CityMap) -> bytes:
    with workspace.scratch() as scratch:
        write_map(city_map, scratch / "map.gpkg")
        return (scratch / "map.gpkg").read_bytes()
