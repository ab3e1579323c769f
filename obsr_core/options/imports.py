"""The options of an import. Columns that are left out are guessed."""

from typing import Annotated, Any, Literal, TypedDict

from obsr_core.options.declaring import Option, options_of


class PositionOptions(TypedDict, total=False):
    """Which columns of a table hold its positions."""

    lat: Annotated[str | None, Option("Column of latitudes, or of y in --crs.", "C")]
    lon: Annotated[str | None, Option("Column of longitudes, or of x in --crs.", "C")]
    geometry: Annotated[str | None, Option("Column of points or polygons: WKT, WKB, GeoJSON or pairs.", "C")]


class ColumnOptions(PositionOptions, total=False):
    """Which column of a table has which role."""

    target: Annotated[str | None, Option("Column of numbers or classes. Without it, points are counted.", "C")]
    id: Annotated[str | None, Option("Column of polygon ids, or of trip ids for GPS fixes.", "C")]
    time: Annotated[str | None, Option("Column of times, or two as DATE+TIME.", "C")]
    category: Annotated[str | None, Option("Column to filter by.", "C")]
    city: Annotated[str | None, Option("Column of city names.", "C")]


class TimeOptions(TypedDict, total=False):
    """How a table's times are written, where the file does not show it."""

    timezone: Annotated[str | None, Option("The local time zone, such as Europe/Lisbon.", "ZONE")]
    date_order: Annotated[
        Literal["dmy", "mdy"] | None,
        Option("For dates such as 01/02/2024: dmy (day first) or mdy (month first).", "ORDER"),
    ]
    time_format: Annotated[str | None, Option("How times are written, such as '%d%m%Y %H%M'.", "FORMAT")]


class TextOptions(TypedDict, total=False):
    """How the rest of it is written."""

    decimal: Annotated[str | None, Option("For numbers such as 1.234: the decimal mark.", "MARK")]
    encoding: Annotated[str | None, Option("The text encoding, such as cp1250.", "NAME")]
    layer: Annotated[str | None, Option("A GeoPackage's layer or a workbook's sheet.", "NAME")]
    no_header: Annotated[bool, Option("The first row is data. Columns are then 1, 2, ...", default=False)]


class SpellingOptions(TimeOptions, TextOptions, total=False):
    """How a table is written, where the file does not show it."""


class CrsOptions(TypedDict, total=False):
    """What the coordinates mean."""

    crs: Annotated[str | None, Option("The coordinates' CRS, such as EPSG:3857.", "CRS")]


class AddressOptions(PositionOptions, TextOptions, CrsOptions, total=False):
    """How to read a file of positions to predict at."""


class TripOptions(TypedDict, total=False):
    """How recordings are cleaned and cut."""

    max_speed: Annotated[float, Option("Remove fixes that imply more km/h.", "KMH", default=200, above=0)]
    max_leap: Annotated[float, Option("Never join fixes more km apart.", "KM", default=20, above=0)]
    cut_gaps: Annotated[float | None, Option("Cut recordings at gaps of this many minutes.", "MIN", above=0)]
    cut_stops: Annotated[float | None, Option("Cut recordings at stops of this many minutes.", "MIN", above=0)]


class RasterOptions(CrsOptions, total=False):
    """All that a raster takes. A table takes these too, but for `band` and `empty`."""

    missing: Annotated[
        Any,
        Option(
            "A value that means missing, or none where the numbers in doubt are real. It may be repeated.",
            "VALUE",
            repeated=True,
            in_python="Several go in a list.",
        ),
    ]
    classes: Annotated[bool, Option("The target's numbers are codes of classes.", default=False)]
    no_classes: Annotated[bool, Option("The target's numbers are amounts, though they look like codes.", default=False)]
    trim: Annotated[
        float | None,
        Option("Drop this percentage of values or trip lengths at each end.", "P", least=0, below=50),
    ]
    keep_strays: Annotated[bool, Option("Keep the few rows that lie far from all others.", default=False)]
    band: Annotated[int | None, Option("The band of a GeoTIFF that is the target, from 1.")]
    empty: Annotated[
        Literal["skip", "zero"] | None,
        Option("A raster's pixels without data: zero counts them as 0, and skip leaves them out.", "HOW"),
    ]


class ImportOptions(ColumnOptions, SpellingOptions, TripOptions, RasterOptions, total=False):
    """Every option of `obsr import`."""


IMPORT_OPTIONS = options_of(ImportOptions)
