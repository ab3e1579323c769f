"""From a run to its predictor, which is fitted once and then kept in the cache."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from obsr_core.datasets.trips import occupied
from obsr_core.errors import ObsrError
from obsr_core.features.coverage import coverage, poor_coverage_warning
from obsr_core.grid.cells import find
from obsr_core.grid.hashing import references
from obsr_core.grid.rings import with_margin
from obsr_core.items.cells import Cells
from obsr_core.items.places import Places, nearest_m
from obsr_core.items.points import Points
from obsr_core.jobs import progress
from obsr_core.mapping import areas, saving
from obsr_core.mapping.checks import check
from obsr_core.mapping.novelty import Novelty
from obsr_core.mapping.place_model import PlaceModel
from obsr_core.mapping.predictor import Observed, Predictor
from obsr_core.mapping.reasons import input_names
from obsr_core.mapping.records import Measure, Subject
from obsr_core.mapping.refitting import OwnWork, Refit, recipe_of
from obsr_core.mapping.skill import skill_of
from obsr_core.runs.choices import Region
from obsr_core.runs.request import Request
from obsr_core.runs.store import Run
from obsr_core.storage import objects, workspace
from obsr_core.storage.cache import cached, is_cached

# Raise it when the same run gives another predictor. That outdates the cache, and no saved file.
METHOD = 1
_KIND = "predictor"
_FEWEST_LABELS = 100
# New addresses can lie a little outside the area of the old ones.
_RINGS_FOR_ADDRESSES = 2
# A model whose counts are further off their total than this has failed, and no factor mends it.
_MOST_FACTOR = 1.5
_TOO_FAR_M = 100_000


@dataclass(frozen=True, kw_only=True)
class Preparation:
    """A run's recipe with the area that it is to serve. Nothing is trained yet."""

    run: Run
    refit: Refit
    area: areas.AreaChoice
    region: Region
    observed: Observed
    notes: list[str]
    warnings: list[str]

    @classmethod
    def of(cls, run: Run, area: areas.AreaChoice | None = None, own: OwnWork | None = None) -> Preparation:
        area = area or areas.AreaChoice()
        choices, warnings = recipe_of(run, own or OwnWork(), empty="zero" if run.task_spec.counts else None)
        region, left_out = areas.region_of(choices, area)
        if run.is_of_points:
            region = replace(region, cells=with_margin(region.cells, _RINGS_FOR_ADDRESSES))
        refit = Refit.of(replace(choices, beyond=region))
        _check_reach(refit, region)
        notes: list[str] = []
        if run.task_spec.counts and area.file:
            refit, notes = _with_zeros_of(refit, region)
        return cls(
            run=run,
            refit=refit,
            area=area,
            region=region,
            observed=_observed(refit),
            notes=notes,
            warnings=[*warnings, *left_out, *refit.plan.warnings],
        )

    def predictor(self) -> Predictor:
        """Return the fitted model. A user's estimator cannot be kept, and is fitted each time."""
        fitted = cache(self._fitted)
        try:
            return objects.from_arrays(cached(_KIND, self.key, lambda: objects.to_arrays(fitted())))
        except objects.NotSavable:
            return fitted()

    @property
    def is_fitted(self) -> bool:
        return is_cached(_KIND, self.key)

    @property
    def key(self) -> str:
        """A hash of all that the predictor depends on."""
        region = self.region
        of_area = [region.name, region.cells, self.area.on, bool(self.area.file), areas.water_key(self._town)]
        return workspace.fingerprint(METHOD, saving.FORMAT_VERSION, self.run.id, self.refit.plan.id, *of_area)

    @property
    def _town(self) -> str:
        return self.area.on or self.run.dataset

    def _fitted(self) -> Predictor:
        refit = self.refit
        places = refit.places
        of_points = isinstance(places, Points)
        cells, water_notes = self._land()
        mapped_m = None if of_points else nearest_m(self.observed.cells, cells)
        checked = check(refit, mapped_m)
        progress.stage("Training on all labels")
        model = refit.trained_on(places.usable)
        notes = [*water_notes, *self.notes, *self._caveats()]
        warnings = [*self.warnings, *self._doubts(model, cells)]
        if self.run.task_spec.counts:
            model, scaled, failed = _adding_up(model, places)
            notes += scaled
            warnings += failed

        entry = refit.choices.dataset.entry
        target, unit = (self.run.target, self.run.unit) if of_points else (entry.target, entry.unit)
        subject = Subject(
            run=self.run.id,
            area=self.region.name,
            target=target,
            unit=unit,
            classes=self.run.classes,
            counts=self.run.task_spec.counts,
            kriging_command=kriging_request(self.run).command(),
            notes=notes,
            warnings=list(dict.fromkeys(warnings)),
        )
        measure: Measure = "share wrong" if places.classes else "mae" if of_points else "rmse"
        # A polygon's vector is a mean, so a cell is compared with the cells under the polygons.
        alike: Places = Cells.of(self.observed.cells) if places.pools_vectors else places
        return Predictor(
            subject=subject,
            skill=skill_of(checked, mapped_m, measure),
            model=model,
            trust=checked.trust,
            novelty=Novelty(model.inputs(alike.take(references(alike.keys)))),
            input_names=input_names(refit, model)[0].tolist(),
            goes_by_position=refit.goes_by_position,
            resolution=refit.choices.setting.resolution,
            observed=self.observed,
            cells=None if of_points else cells,
            columns=places.columns if isinstance(places, Points) else (),
        )

    def _land(self) -> tuple[np.ndarray, list[str]]:
        cells = self.region.cells
        if self.area.file or self.run.is_of_points:
            return cells, []
        without_data = np.flatnonzero(self.observed.at(cells)[1] == 0)
        wet = without_data[areas.in_water(self._town, cells[without_data])]
        return np.delete(cells, wet), [f"{len(wet):,} cells that are mostly water were left out."] * bool(len(wet))

    def _caveats(self) -> list[str]:
        notes = []
        if self.refit.places.pools_vectors:
            notes.append(
                "The model learned from polygons. An interval is for a polygon like this cell, not for the cell."
            )
        if self.area.on:
            notes.append(f"The intervals were calibrated on {self.run.dataset}, and may not hold on {self.area.on}.")
        if self.run.split == "time":
            notes.append("It learned from all dates alike, so it does not follow a trend in time.")
        return notes

    def _doubts(self, model: PlaceModel, cells: np.ndarray) -> list[str]:
        warnings = []
        labels = len(self.refit.places)
        if labels < _FEWEST_LABELS:
            warnings.append(f"How sure the model is was worked out from only {labels} labels, so it is rough.")
        if self.region.features and (self.area.on or self.area.file):
            warnings += filter(None, [poor_coverage_warning(coverage(self.region.features, cells))])
        uncovered = int((~model.covers(Cells.of(cells))).sum())
        if uncovered and not self.run.is_of_points:
            warnings.append(
                f"{uncovered:,} cells have no vector, and are marked unusual. --embedding FILE may have them."
            )
        return warnings


def kriging_request(run: Run) -> Request:
    same = {name: run.request().given.get(name) for name in ("target", "task", "resolution", "city", "where")}
    return Request(run.dataset).but(model="kriging", **same)


def _check_reach(refit: Refit, region: Region) -> None:
    """Refuse an area far from all labels, unless the model sees something there."""
    away_m = nearest_m(refit.places.grid_cells(), region.cells[references(region.cells, 50_000)]).min()
    if away_m < _TOO_FAR_M:
        return
    away = f"{region.name} lies {away_m / 1000:,.0f} km from the nearest label"
    if all(part.embedder.positional for part in refit.choices.parts):
        raise ObsrError(
            f"{away}, and this model knows places by their position alone. Use a run with an embedding that covers "
            "both places, such as map features with --on, or check the area's CRS."
        )
    if region.features and not coverage(region.features, region.cells):
        raise ObsrError(
            f"{away}, where the dataset has no map features. Import that town with its own, and name it with --on."
        )


def _with_zeros_of(refit: Refit, region: Region) -> tuple[Refit, list[str]]:
    """Return the recipe on counts with a zero in each further cell of an area in which the points were counted."""
    places = refit.places
    added = np.setdiff1d(region.cells, places.keys)
    if not len(added) or not places.labels[find(region.cells, places.keys) >= 0].any():
        return refit, []
    cells = np.union1d(places.keys, added)
    counts = np.append(places.labels, 0)[find(places.keys, cells)]
    note = f"{len(added):,} cells of {region.name} lie beyond the points, and count as cells where none occurred."
    return replace(refit, places=Cells.of(cells, counts)), [note]


def _observed(refit: Refit) -> Observed:
    choices = refit.choices
    places = refit.places
    if choices.task.counts:
        return Observed(places.keys, places.labels, places.labels)
    found = occupied(choices.dataset, choices.setting.resolution, choices.setting.where)
    return Observed(found.cells, found.values, np.ones(len(found.cells)) if places.pools_vectors else found.counts)


def _adding_up(model: PlaceModel, places: Places) -> tuple[PlaceModel, list[str], list[str]]:
    """Return the model with counts that add up to those of the data, with notes and warnings."""
    total = places.labels.sum()
    predicted = model.predict(places).sum()
    if not total / _MOST_FACTOR <= predicted <= total * _MOST_FACTOR:
        failed = (
            f"The model has failed to learn these counts: they add up to {predicted:,.0f} where the data has "
            f"{total:,.0f}. They are shown as they are. Use the model best or kriging."
        )
        return model, [], [failed]
    factor = float(total / predicted)
    note = f"The model learned from empty cells too. Its counts add up to the data's {total:,.0f}"
    note += "." if round(factor, 2) == 1 else f", after they were multiplied by {factor:.2f}."
    return replace(model, factor=factor), [note], []
