"""Which column plays which role."""

import re
from typing import Final

from obsr_core.errors import ObsrError, listing
from obsr_core.options.imports import ImportOptions
from obsr_core.readers.files import NoData
from obsr_core.readers.options import Layout
from obsr_core.readers.report import Report
from obsr_core.readers.table import Table, as_text, plain_name

Roles = dict[str, int]

ROLES: Final = ("lat", "lon", "geometry", "target", "id", "time", "category", "city")
USUAL_NAMES = {
    "lat": ("latitude", "lat", "y", "point_y", "northing", "y_coordinate"),
    "lon": ("longitude", "lon", "lng", "long", "x", "point_x", "easting", "x_coordinate"),
    "geometry": ("geometry", "geom", "wkt", "the_geom", "wkb_geometry", "point"),
    "polyline": ("polyline",),
    "time": ("timestamp", "datetime", "date_time", "time", "date", "t"),
    "category": ("category", "type", "kind", "class"),
    "city": ("city",),
    "target": ("price", "value", "target", "rent", "cost", "amount"),
    "id": ("trip_id", "trip", "trajectory_id", "traj_id", "track_id", "track", "vehicle_id", "mmsi", "device_id"),
}
# Also found as a word in a longer name, such as "Latitude (deg)" or "pickup_lat".
_WORDS = {"lat": {"lat", "latitude"}, "lon": {"lon", "lng", "longitude"}, "time": {"time", "timestamp", "datetime"}}
# Tried only in a file that has no other position, since they may as well hold an address.
_ONE_COLUMN_POSITIONS = (
    *("geo", "geojson", "st_asgeojson", "lat_lon", "lat_lng", "lat_long", "latlon", "latlng", "latlong", "lon_lat"),
    *("lonlat", "lng_lat", "geo_point_2d", "geopoint", "geolocation", "coordinates", "coords", "position", "location"),
)
# These change what the dataset is, so they are suggested to the user but never assumed.
_ONLY_WHEN_NAMED = ("target", "id")


def header_hints(options: ImportOptions, layout: Layout) -> set[str]:
    named = [plain_name(name) for role in ROLES if (name := options[role])]
    return {*named, *(name for names in (*USUAL_NAMES.values(), *layout.columns.values()) for name in names)}


def column_named(table: Table, *names: str) -> int | None:
    plain = [plain_name(column) for column in table.columns]
    for name in names:
        matches = [place for place, column in enumerate(table.columns) if column == name]
        matches = matches or [place for place, column in enumerate(plain) if column == plain_name(name)]
        if len(matches) > 1:
            raise ObsrError(f"{table.name} has {len(matches)} columns named {name!r}. Rename all but one.")
        if matches:
            return matches[0]
    return None


def date_and_clock(table: Table, name: str | None) -> tuple[int, int] | None:
    """The two columns of --time DATE+TIME."""
    if not name or "+" not in name or name in table.columns:
        return None
    date, clock = (column_named(table, part.strip()) for part in name.split("+", 1))
    return None if date is None or clock is None else (date, clock)


def guess(table: Table, role: str) -> int | None:
    # "Lat (deg)" and "Lon (deg)" say more than an x and a y beside them.
    if role in ("lat", "lon") and None not in (_by_word(table, "lat"), _by_word(table, "lon")):
        return _by_word(table, role)
    found = column_named(table, *USUAL_NAMES[role])
    if found is None and role == "geometry" and None in (guess(table, "lat"), guess(table, "lon")):
        return None if guess(table, "polyline") is not None else column_named(table, *_ONE_COLUMN_POSITIONS)
    return _by_word(table, role) if found is None and role in _WORDS else found


def trip_id_column(table: Table) -> int | None:
    """Return the column that seems to name trips. One that hardly repeats, as a listing's device_id, does not."""
    place = guess(table, "id")
    if place is None or guess(table, "polyline") is not None:
        return place
    first = next(table.batches(Report()), None)
    if first is None:
        return place
    ids = as_text(first[place]).drop_null()
    return place if len(ids) >= 2 * len(ids.unique()) else None


def _by_word(table: Table, role: str) -> int | None:
    words = [set(plain_name(name).split("_")) for name in table.columns]
    # A column such as lon_lat holds a pair, and is neither coordinate.
    other = {"lat": _WORDS["lon"] | {"long"}, "lon": _WORDS["lat"]}.get(role, set())
    matches = [place for place, own in enumerate(words) if own & _WORDS[role] and not own & other]
    return matches[0] if len(matches) == 1 else None


def assign_roles(table: Table, options: ImportOptions, layout: Layout) -> Roles:
    roles: Roles = {}
    for role in ROLES:
        if (name := options[role]) is not None:
            pair = date_and_clock(table, name) if role == "time" else None
            if (place := pair[1] if pair else column_named(table, name)) is None:
                _check_header(table, options)
                found = {*roles, *(r for r in ("lat", "lon", "geometry") if guess(table, r) is not None)}
                placed = table.geometry is not None or "geometry" in found or {"lat", "lon"} <= found
                raise (ObsrError if placed else NoData)(
                    f"{table.name} has no column {name!r} for --{role}. It has: {listing(table.columns, 40)}."
                )
            roles[role] = place
    if bool(options["lat"]) != bool(options["lon"]) and guess(table, "lon" if options["lat"] else "lat") is None:
        raise ObsrError("Name both coordinate columns, with --lat and --lon.")
    if table.geometry is not None and not {"lat", "lon"} & roles.keys():
        roles.setdefault("geometry", table.geometry)
    for role, names in layout.columns.items():
        if role not in roles and (place := column_named(table, *names)) is not None:
            roles[role] = place
    by_geometry = "geometry" in roles
    for role in USUAL_NAMES:
        unasked = role in _ONLY_WHEN_NAMED or (layout.columns and role in ("time", "category", "city"))
        if role not in roles and not unasked and (place := guess(table, role)) not in (None, *roles.values()):
            roles[role] = place or 0
    roles = _one_position(roles, by_geometry)
    if table.geometry is None and not {"lat", "geometry", "polyline"} & roles.keys():
        _check_header(table, options)
    return _checked(table, roles, layout)


def _check_header(table: Table, options: ImportOptions) -> None:
    numbers = [name for name in table.columns if re.fullmatch(r"-?\d+[.,]\d+", name)]
    spaced = len(table.columns) == 1 and re.search(r"\d\.\d+ -?\d+\.\d", table.columns[0])
    if (len(numbers) > 1 or spaced) and not options["no_header"]:
        raise ObsrError(
            f"{table.name} seems to have no header: its first row is {listing(table.columns)}. Add --no-header, and "
            "name the columns by number, as in --lat 2 --lon 3."
        )


def _one_position(roles: Roles, by_geometry: bool) -> Roles:
    if {"lat", "lon"} <= roles.keys() and not by_geometry:
        unused = {"geometry", "polyline"}
    else:
        unused = {"lat", "lon", "polyline"} if "geometry" in roles else {"lat", "lon"}
    return {role: place for role, place in roles.items() if role not in unused}


def _checked(table: Table, roles: Roles, layout: Layout) -> Roles:
    columns = listing(table.columns, 40)
    if not {"lat", "geometry", "polyline"} & roles.keys():
        raise NoData(
            f"{table.name} has no coordinate columns that could be recognised. It has: {columns}. "
            "Name them with --lat and --lon, or one column of points with --geometry."
        )
    if "lat" in roles and roles["lat"] == roles["lon"]:
        raise ObsrError("--lat and --lon name the same column. For a column of pairs, use --geometry.")
    for role in layout.required:
        if role not in roles:
            raise ObsrError(
                f"{table.name} is not in the publisher's layout: it lacks a column {layout.columns[role][0]!r}. "
                f"It has: {columns}. To read it as data of your own, import it under another name."
            )
    return roles
