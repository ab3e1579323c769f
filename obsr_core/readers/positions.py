"""Latitude and longitude from coordinate columns or geometries, in any CRS, with the usual mix-ups explained."""

from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from obsr_core.errors import ObsrError
from obsr_core.grid.sphere import haversine_m, usable
from obsr_core.readers.options import Layout
from obsr_core.readers.report import Report
from obsr_core.readers.table import as_text

if TYPE_CHECKING:
    from pyproj import Transformer

_NEAR_PLACE_M = 300_000
_SWAP = (
    "Swap the columns, or name them the other way round with --lat and --lon. In WKT and GeoJSON, longitude comes "
    "first."
)


def read_geometries(column: pa.Array) -> np.ndarray:
    """Shapes from WKB, hex WKB, WKT, GeoJSON or GeoArrow points; None where unreadable."""
    if isinstance(column.type, pa.BaseExtensionType):
        column = column.storage
    if pa.types.is_struct(column.type) and {"x", "y"} <= {field.name for field in column.type}:
        return shapely.points(*(pc.struct_field(column, axis).to_numpy(zero_copy_only=False) for axis in "xy"))
    if pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type):
        return shapely.from_wkb(column.to_numpy(zero_copy_only=False), on_invalid="ignore")
    text = pc.replace_substring_regex(as_text(column), r"(?i)^SRID=\d+; *|^\\x", "")
    sample = text.drop_null()[:100]
    parse: Callable[..., np.ndarray] = shapely.from_wkt
    if pc.match_substring_regex(sample, r"^0[01][0-9A-Fa-f]{40,}$").true_count:
        parse = shapely.from_wkb
    elif pc.match_substring_regex(sample, r"""^\{(?s:.*)["']coordinates["']""").true_count:
        # Python prints a dict with single quotes.
        text, parse = pc.replace_substring(text, "'", '"'), shapely.from_geojson
    return parse(text.to_numpy(zero_copy_only=False), on_invalid="ignore")


def point_coordinates(where: str, shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """y and x; NaN for anything but a single point."""
    single = shapely.get_num_coordinates(shapes) == 1
    others = shapes[shapely.get_num_coordinates(shapes) > 1]
    if len(others) > len(shapes) / 2:
        raise ObsrError(
            f"{where} holds {others[0].geom_type} shapes, and a dataset needs points or polygons. Convert them, "
            "or, if they are map features, attach them with `obsr features`."
        )
    xy = np.full((len(shapes), 2), np.nan)
    xy[single] = shapely.get_coordinates(shapes[single])
    return xy[:, 1], xy[:, 0]


@cache
def to_degrees(crs: str | None) -> "Transformer | None":
    """None where coordinates are longitude and latitude already."""
    if not crs:
        return None
    from pyproj import CRS, Transformer
    from pyproj.exceptions import ProjError

    try:
        source = CRS.from_user_input(int(crs) if crs.isdigit() else crs)
        if source.equals("OGC:CRS84", ignore_axis_order=True):
            return None
        if not (source.is_geographic or source.is_projected):
            raise ObsrError(f"{source.name} is not a CRS of map positions. Give a code such as --crs EPSG:3857.")
        return Transformer.from_crs(source, "OGC:CRS84", always_xy=True)
    except ProjError as error:
        raise ObsrError(f"{crs[:60]!r} is not a known CRS. Give a code such as --crs EPSG:3857.") from error


def to_latlon(y: np.ndarray, x: np.ndarray, crs: str | None) -> tuple[np.ndarray, np.ndarray]:
    if (transformer := to_degrees(crs)) is None:
        return y, x
    unknown = (x == 0) & (y == 0)
    lon, lat = transformer.transform(np.where(unknown, np.nan, x), np.where(unknown, np.nan, y))
    return np.asarray(lat), np.asarray(lon)


def check_positions(
    name: str, y: np.ndarray, x: np.ndarray, crs: str | None, layout: Layout, report: Report, swap: str = _SWAP
) -> None:
    """Judge a file by its first rows, before any is dropped as unusable. `swap` is the cure for swapped axes."""
    given = np.isfinite(x) & np.isfinite(y) & ((x != 0) | (y != 0))
    y, x = y[given][:5000], x[given][:5000]
    if not len(x):
        return
    example = f"(latitude {y[len(y) // 2]:.10g}, longitude {x[len(x) // 2]:.10g})"
    if to_degrees(crs):
        check_crs(name, y, x, crs, swap)
    elif _mostly(~usable(y, x) & usable(x, y)):
        raise _swapped(name, f"latitudes lie beyond 90° {example}", swap)
    elif np.mean((x > 180) & (x <= 360) & (np.abs(y) <= 90)) > 0.2:
        raise ObsrError(f"{name} has longitudes from 0 to 360 {example}. Subtract 360 from those above 180.")
    elif _mostly(~usable(y, x)):
        raise ObsrError(
            f"{name} has coordinates that are not degrees {example}. If they are projected, name their CRS, "
            "as in --crs EPSG:3857. If a spreadsheet dropped their decimal marks, export them again. "
            "Degrees and minutes, such as 4736.60 from a GPS logger, must be converted first."
        )
    lat, lon = to_latlon(y, x, crs)
    valid = usable(lat, lon)
    _check_place(name, lat[valid], lon[valid], layout, report, swap)


def _mostly(flags: np.ndarray) -> bool:
    return bool(flags.sum() > len(flags) / 2)


def _swapped(name: str, sign: str, cure: str) -> ObsrError:
    return ObsrError(f"{name} seems to have latitude and longitude swapped: {sign}. {cure}")


def check_crs(name: str, y: np.ndarray, x: np.ndarray, crs: str | None, swap: str = _SWAP) -> None:
    transformer = to_degrees(crs)
    assert transformer is not None and crs is not None
    from pyproj import CRS

    source = CRS.from_user_input(int(crs) if crs.isdigit() else crs)
    if source.is_projected and usable(y, x).all():
        raise ObsrError(
            f"{name} has coordinates in degrees, but its CRS ({source.name}) is projected. Use --crs EPSG:4326."
        )
    if (area := source.area_of_use) is None:
        return

    def inside(lat: np.ndarray, lon: np.ndarray) -> bool:
        # Users stretch a zone over its neighbours, hence the margin.
        width = (area.east - area.west) % 360 or 360
        with np.errstate(invalid="ignore"):
            return _mostly(
                (lat > area.south - 5) & (lat < area.north + 5) & ((lon - area.west + 10) % 360 < width + 20)
            )

    if not inside(*to_latlon(y, x, crs)):
        if inside(*to_latlon(x, y, crs)):
            raise _swapped(name, f"only then do they fall within {source.name}", swap)
        raise ObsrError(f"{name} has coordinates that fall outside the area of {source.name}. Check --crs.")


def _check_place(name: str, lat: np.ndarray, lon: np.ndarray, layout: Layout, report: Report, swap: str) -> None:
    if not len(lat):
        return
    if layout.centre:
        if _mostly(haversine_m(lon, lat, *layout.centre) < _NEAR_PLACE_M):
            raise _swapped(name, f"only then do they fall in {layout.place}", swap)
        if _mostly(haversine_m(lat, lon, *layout.centre) > _NEAR_PLACE_M):
            raise ObsrError(
                f"{name} does not lie in {layout.place}. Import it under another name, as data of your own."
            )
    elif not _mostly(_near_land(lat, lon)) and _mostly(_near_land(lon, lat)):
        report.note(
            f"The positions lie in open sea or Antarctica (latitude {lat[0]:.3f}, longitude {lon[0]:.3f}), and would "
            f"lie on land with latitude and longitude swapped. Check the map. If they are swapped: {swap}"
        )


@cache
def _land() -> shapely.Geometry:
    land = shapely.from_wkb(files(__package__).joinpath("land.wkb").read_bytes())
    shapely.prepare(land)
    return land


def _near_land(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    return shapely.contains_xy(_land(), lon[:200], lat[:200])
