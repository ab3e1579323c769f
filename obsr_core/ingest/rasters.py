"""A band of a raster to a table of points, one at the centre of each pixel."""

import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from obsr_core.datasets.catalogue import Entry
from obsr_core.errors import ObsrError, listing
from obsr_core.grid import sizes
from obsr_core.grid.areas import AREA_RESOLUTION
from obsr_core.grid.cells import latlon_to_cells
from obsr_core.grid.overlaps import areas_m2
from obsr_core.grid.sphere import usable
from obsr_core.ingest import cleaning
from obsr_core.jobs import progress
from obsr_core.options.declaring import options_of
from obsr_core.options.imports import IMPORT_OPTIONS, ImportOptions, RasterOptions
from obsr_core.readers import formats, rasters
from obsr_core.readers.classes import check_not_codes
from obsr_core.readers.files import File, gather
from obsr_core.readers.no_data import LARGEST_VALUE, NONE, find_no_data, is_among, named_numbers, spelled
from obsr_core.readers.positions import to_degrees, to_latlon
from obsr_core.readers.report import Report
from obsr_core.storage import limits

_PIXELS_A_STRIP = 1_000_000
# Holes that make up this share of a raster's inside are more than a few lakes.
_MANY_HOLES = 0.05


def are_rasters(paths: Sequence[Path]) -> bool:
    """Whether a GeoTIFF is named, or is all that a folder or archive has to read."""
    if any(path.suffix.lower() in rasters.SUFFIXES for path in paths):
        return True
    return hold_rasters(paths) and _suffixes_in(paths).isdisjoint(formats.SUFFIXES)


def hold_rasters(paths: Sequence[Path]) -> bool:
    return not _suffixes_in(paths).isdisjoint(rasters.SUFFIXES)


def _suffixes_in(paths: Sequence[Path]) -> set[str]:
    names: list[str] = []
    for path in paths:
        if path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                names += archive.namelist()
        else:
            names += map(str, path.rglob("*")) if path.is_dir() else [path.name]
    return {Path(name.lower().removesuffix(".gz")).suffix for name in names} - {".txt", ".json"}


@dataclass
class Pixels:
    """Reads tiles a strip at a time, and learns on the way what one measurement covers."""

    files: list[File]
    options: ImportOptions
    report: Report
    name: str = ""
    pixel_m2: float = 0
    # For each strip, across and down: over how many pixels a value typically repeats.
    repeats: list[tuple[float, float]] = field(default_factory=list)
    _counts: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, paths: Sequence[Path], options: ImportOptions, scratch: Path) -> "Pixels":
        for name, value in options.items():
            option = IMPORT_OPTIONS[name]
            if value != option.default and name not in options_of(RasterOptions):
                raise ObsrError(f"A raster has no columns, so {option.flag} does not apply. --band does.")
        report = Report()
        files, count = gather(paths, rasters.SUFFIXES, scratch, report), 0
        for file in files:
            with rasters.open_raster(file) as raster:
                if (count := count + raster.width * raster.height) > limits.PIXELS:
                    raise ObsrError(f"There are more than the limit of {limits.PIXELS:,} pixels. Crop the raster.")
        return cls(files, options, report)

    def _band(self, file: File, raster: Any) -> int:
        band = 1 if self.options["band"] is None and raster.count == 1 else self.options["band"]
        if band not in raster.indexes:
            names = [f"{place} ({name})" if name else place for place, name in enumerate(raster.descriptions, 1)]
            raise ObsrError(f"{file.name} has these bands: {listing(names)}. Choose the target with --band.")
        assert band
        if raster.dtypes[band - 1].startswith("complex"):
            raise ObsrError(f"{file.name} holds complex numbers. Export their amplitude, or another real number.")
        self.name = self.name or raster.descriptions[band - 1] or f"band {band}"
        return band

    def _strips(self, file: File, raster: Any) -> Iterator[tuple[int, np.ma.MaskedArray]]:
        """Yield each strip's first row and its stored values, with what is declared or named as no data masked."""
        band, named = self._band(file, raster), named_numbers(self.options["missing"] or ())
        height = _PIXELS_A_STRIP // raster.width + 1
        for top in range(0, raster.height, height):
            stored = raster.read(band, window=((top, min(top + height, raster.height)), (0, raster.width)), masked=True)
            unknown = ~(np.abs(stored.data.astype(float)) < LARGEST_VALUE) | is_among(stored.data, named)
            yield top, np.ma.masked_where(unknown, stored)

    def _screen(self) -> np.ndarray:
        """Return the fills that the files do not declare, and refuse what is ambiguous."""
        parts, tiles, bands, is_scaled = [], [], [], False
        for file in self.files:
            with rasters.open_raster(file) as raster:
                bands.append(self._band(file, raster))
                tiles.append((file, _crs_of(file, raster, self.options["crs"])))
                parts += [strip.compressed() for _, strip in self._strips(file, raster)]
                is_scaled |= raster.scales[bands[-1] - 1] != 1
        rasters.check_one_layer(tiles)
        stored, missing = np.concatenate(parts), self.options["missing"] or ()
        parts.clear()
        where = self.files[0].name if len(self.files) == 1 else "The raster"
        marked = find_no_data(where, stored, missing)
        fills = np.unique(stored[marked])
        if len(fills):
            self.report.note(f"{where} has pixels of {spelled(fills)}, which stands for no data.")
            stored = stored[~marked]
        if NONE not in missing and not stored.all():
            for file, band in zip(self.files, bands, strict=True):
                rasters.check_not_clipped(file, [band])
        if not is_scaled:
            check_not_codes(where, stored, self.options)
        return fills

    def __iter__(self) -> Iterator[pa.Table]:
        fills = self._screen()
        for file in self.files:
            with rasters.open_raster(file) as raster:
                band, crs = self._band(file, raster), _crs_of(file, raster, self.options["crs"])
                for top, stored in self._strips(file, raster):
                    values = (
                        np.ma.filled(stored.astype(float), np.nan) * raster.scales[band - 1] + raster.offsets[band - 1]
                    )
                    values[np.isin(stored.data, fills)] = np.nan
                    self._count(values)
                    if self.options["empty"] == "zero":
                        values = np.nan_to_num(values)
                    rows, columns = np.nonzero(~np.isnan(values))
                    lat, lon = _degrees(raster, crs, top + rows + 0.5, columns + 0.5)
                    keep = usable(lat, lon)
                    self.report.drop("pixels without data", values.size - len(keep))
                    self.report.drop("pixels that lie off the globe", (~keep).sum())
                    if keep.any():
                        middle = np.flatnonzero(keep)[keep.sum() // 2]
                        self.pixel_m2 = max(self.pixel_m2, _pixel_m2(raster, crs, top + rows[middle], columns[middle]))
                    yield _points(lat[keep], lon[keep], values[rows, columns][keep])

    def _count(self, values: np.ndarray) -> None:
        self.repeats.append((_typical_run(values), _typical_run(values.T)))
        unknown = np.isnan(values)
        self._counts["known"] += int((~unknown).sum())
        self._counts["unknown"] += int(unknown.sum())
        self._counts["holes"] += int((rasters.inside_rows(unknown) & rasters.inside_rows(unknown.T).T).sum())
        self._counts["zero"] += int((values == 0).sum())
        self._counts["negative"] += int((values < 0).sum())

    def note_empty_pixels(self) -> None:
        """Rasters of people often have no data where nobody lives: many holes, and hardly a zero."""
        counts = self._counts
        has_holes = counts["holes"] > max(_MANY_HOLES * counts["known"], 10 * counts["zero"])
        if self.options["empty"] == "zero":
            self.report.note(f"{counts['unknown']:,} pixels without data count as zero, also any beyond a border.")
        elif has_holes and not (counts["negative"] or self.options["classes"] or self.options["empty"]):
            self.report.note(
                f"{counts['holes']:,} pixels without data lie among those that have some, and a cell's mean leaves "
                "them out. If they are where nobody lives, or nothing was counted, that mean is too high: add "
                "--empty zero to count them as zero."
            )

    @property
    def measurement_m2(self) -> float:
        """A coarse product is often published on a finer grid. Neighbours share a class by nature."""
        runs = np.array(self.repeats)
        runs = runs[~np.isnan(runs).any(axis=1)]
        return self.pixel_m2 * (
            1 if self.options["classes"] or not len(runs) else float(np.median(runs, axis=0).prod())
        )


def _crs_of(file: File, raster: Any, given: str | None) -> str:
    if not (crs := given or (raster.crs and raster.crs.to_wkt())):
        raise ObsrError(f"{file.name} does not name its CRS. Give it, as in --crs EPSG:4326.")
    west, south, east, north = raster.bounds
    x, y = (west + east) / 2, (south + north) / 2
    transformer = to_degrees(crs)
    projected = transformer is not None and transformer.source_crs is not None and transformer.source_crs.is_projected
    if not projected and (abs(y) > 90 or abs(x) > 360):
        raise ObsrError(
            f"{file.name} has its centre at x {x:.10g}, y {y:.10g}, which are not degrees as its CRS says. Name the "
            "CRS that it is projected in, as in --crs EPSG:3857."
        )
    if projected and max(abs(west), abs(east)) <= 361 and max(abs(south), abs(north)) <= 91:
        raise ObsrError(f"{file.name} has coordinates in degrees, but its CRS is projected. Use --crs EPSG:4326.")
    return str(crs)


def _degrees(raster: Any, crs: str, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    a, b, c, d, e, f = raster.transform[:6]
    lat, lon = to_latlon(d * columns + e * rows + f, a * columns + b * rows + c, crs)
    return lat, np.where((lon > 180) & (lon <= 360), lon - 360, lon)


def _pixel_m2(raster: Any, crs: str, row: int, column: int) -> float:
    """Zero for a pixel that reaches over the edge of a map of the world."""
    lat, lon = _degrees(raster, crs, row + np.array([0, 0, 1, 1]), column + np.array([0, 1, 1, 0]))
    if not np.isfinite([lat, lon]).all():
        return 0
    return float(areas_m2(shapely.polygons([np.column_stack([np.unwrap(lon, period=360), lat])]))[0])


def _typical_run(values: np.ndarray) -> float:
    """The median length of the runs of one value along rows. The commonest value, often zero, says nothing."""
    flat = np.pad(values, ((0, 0), (0, 1)), constant_values=np.nan).ravel()
    starts = np.flatnonzero(np.append(True, flat[1:] != flat[:-1]))
    lengths, repeated = np.diff(starts, append=len(flat)), flat[starts]
    if not (known := ~np.isnan(repeated)).any():
        return np.nan
    distinct, codes = np.unique(repeated[known], return_inverse=True)
    telling = codes != np.bincount(codes, lengths[known]).argmax()
    return float(np.median(lengths[known][telling])) if len(distinct) > 2 else np.nan


def _points(lat: np.ndarray, lon: np.ndarray, values: np.ndarray) -> pa.Table:
    empty = {"time": pa.timestamp("us"), "category": pa.string(), "city": pa.string()}
    columns = {"lat": lat, "lon": lon, "value": values} | {
        name: pa.nulls(len(lat), kind) for name, kind in empty.items()
    }
    return pa.table(columns | {"area": latlon_to_cells(lat, lon, AREA_RESOLUTION)})


@dataclass(frozen=True)
class RasterSummary:
    """The fields of a dataset's record that its pixels settle."""

    resolution: int
    measurement_m: int
    classes: list[str]


def build_raster(pixels: Pixels, entry: Entry, target: Path) -> RasterSummary | None:
    """Write the table and return its summary, or None if no pixel has data."""
    options = pixels.options | {"keep_strays": True}
    staged = target.with_name("staged.parquet")
    if not cleaning.write_batches(staged, pixels):
        return None
    progress.stage("Cleaning")
    cleaning.finish(staged, target, pixels.report, options, entry, None)
    finest = sizes.finest_no_smaller_than(pixels.measurement_m2)
    resolution = max(min(finest, entry.resolution), limits.RESOLUTIONS[0])
    across_m, pixel_m = round(pixels.measurement_m2**0.5), round(pixels.pixel_m2**0.5)
    repeated = f", but one value repeats over about {across_m:,} m" if across_m > pixel_m else ""
    pixels.report.note(f"The pixels are {pixel_m:,} m across{repeated}. The default resolution is {resolution}.")
    pixels.note_empty_pixels()
    return RasterSummary(resolution, across_m, _coded(target) if options["classes"] else [])


def _coded(path: Path) -> list[str]:
    """Puts each pixel's place among the classes for its value."""
    table = pq.read_table(path)
    classes, codes = np.unique(table["value"].to_numpy(), return_inverse=True)
    if not 1 < len(classes) <= limits.CLASSES:
        raise ObsrError(f"The raster has {len(classes):,} different values, and --classes takes 2 to {limits.CLASSES}.")
    pq.write_table(table.set_column(2, "value", pa.array(codes, pa.float64())), path, 100_000, compression="zstd")
    return [f"{value:.10g}" for value in classes]
