"""What `obsr predict` does, for the command and for Python alike."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from obsr_core.errors import ObsrError, listing
from obsr_core.mapping import files, saving
from obsr_core.mapping.areas import AreaChoice
from obsr_core.mapping.city_map import NEEDS_ADDRESSES, CityMap
from obsr_core.mapping.forecasting import NextPeriod
from obsr_core.mapping.predictor import Predictor
from obsr_core.mapping.preparing import Preparation
from obsr_core.mapping.refitting import OwnWork
from obsr_core.mapping.valuing import Valued, value
from obsr_core.options.declaring import flag
from obsr_core.options.imports import AddressOptions
from obsr_core.readers.addresses import read_addresses
from obsr_core.readers.options import read_options
from obsr_core.runs.store import open_run
from obsr_core.tasks.base import Predicts


@dataclass(frozen=True, kw_only=True)
class Order:
    """What a user asks to have predicted, and where it is to go."""

    # A run's id, or a saved model.
    model: str
    at: Path | pd.DataFrame | None = None
    area: Path | None = None
    on: str | None = None
    # How to read the file of `at` or of `area`.
    reading: AddressOptions = field(default_factory=lambda: AddressOptions())
    own: OwnWork = field(default_factory=OwnWork)
    out: Path | None = None
    save: Path | None = None


def carry_out(order: Order) -> tuple[Predictor, CityMap | Valued | None]:
    """Return the model and its predictions, after writing the files. A model of rows that is only saved has none."""
    _check(order)
    options = read_options(order.reading)
    predictor = predictor_for(order)
    result: CityMap | Valued | None = None
    if order.at is not None:
        result = value(predictor, order.at, options)
    elif predictor.cells is not None or order.out or not order.save:
        result = CityMap.of(predictor)
    if order.save:
        saving.save(predictor, order.save)
    if order.out and result:
        files.write(result, order.out)
    return predictor, result


def forecast_for(order: Order) -> NextPeriod | None:
    """Return the coming period's forecast after writing its file, or None unless the run is of hot spots."""
    run = None if saving.is_model_file(order.model) else open_run(order.model)
    if run is None or run.task_spec.predicts != Predicts.EVENTS:
        return None
    others = {"at": order.at is not None, "area": order.area, "on": order.on, "save": order.save, **order.reading}
    unfit = [flag(name) for name, given in others.items() if given]
    if unfit:
        raise ObsrError(
            f"A forecast of hot spots covers its own area, and is made anew each time. Leave out {listing(unfit)}."
        )
    if order.out:
        files.check_file(order.out, order.own.embeddings, NextPeriod)
    forecast = NextPeriod.of(run, order.own)
    if order.out:
        files.write(forecast, order.out)
    return forecast


def predictor_for(order: Order) -> Predictor:
    if saving.is_model_file(order.model):
        if order.area or order.on or order.own.embeddings or order.own.estimator is not None:
            raise ObsrError("A saved model is fitted already. --area, --on and --embedding go with a run's id.")
        return saving.load(Path(order.model))
    run = open_run(order.model)
    if order.out and order.at is None and run.is_of_points:
        raise ObsrError(NEEDS_ADDRESSES)
    area = AreaChoice(on=order.on)
    if order.area:
        area = AreaChoice(order.area, order.reading.get("crs"), order.reading.get("layer"), order.on)
    preparation = Preparation.of(run, area, order.own)
    if order.at is not None and not preparation.is_fitted:
        # A fault in the file shows before the training, and not after.
        read_addresses(order.at, list(dict.fromkeys(preparation.refit.places.own_names)), read_options(order.reading))
    return preparation.predictor()


def _check(order: Order) -> None:
    has_addresses = order.at is not None
    if has_addresses and order.area:
        raise ObsrError("--at predicts some positions, and --area maps polygons. Keep one.")
    heeded = ("crs", "layer") if order.area else ()
    unread = [flag(name) for name, given in order.reading.items() if given and name not in heeded]
    if unread and not has_addresses:
        raise ObsrError(f"{listing(unread)}: these say how to read the file of --at, or of --area. Name that too.")
    inputs = [order.at, order.area, Path(order.model), *order.own.embeddings]
    if order.out:
        files.check_file(order.out, inputs, Valued if has_addresses else CityMap)
    if order.save:
        saving.check_model_file(order.save, inputs)
