"""Maps of whole areas, values at addresses, and their reasons."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import pandas as pd

from obsr_core.api.common import File, as_list, warn
from obsr_core.options.imports import AddressOptions
from obsr_core.options.keywords import takes_options
from obsr_core.runs import store

if TYPE_CHECKING:
    from obsr_core.mapping.files import Result
    from obsr_core.mapping.predictor import Predictor


@takes_options
def predict(
    run_id: File,
    *,
    at: File | pd.DataFrame | None = None,
    area: File | None = None,
    on: str | None = None,
    embedding: Any = None,
    missing: Any = None,
    model: Any = None,
    out: File | None = None,
    save: File | None = None,
    **options: Unpack[AddressOptions],
) -> pd.DataFrame:
    """Return `prediction`, `low`, `high` and `unusual` for every cell or address, from a run fitted on all labels.

    A map is a GeoDataFrame. The frame's `attrs` say how the model did beside kriging, and how often its intervals held.
    A run of hot spots gives the coming period's expected counts, with `low`, `high`, `rank` and `hot_spot`.

    Parameters
    ----------
    run_id
        A run on places, by its id or the start of it, or the file of a saved model.
    at
        A file or frame of positions. Its rows come back in order, with their own columns.
    area
        A file of polygons to map. Default: the area that the data covers.
    on
        Another dataset, whose town is mapped with its own map features.
    embedding
        The run's own file, frame, function or object again, for cells that the run did not need.
    missing
        What means no data in that embedding. Default: what did in the run.
    model
        The run's scikit-learn estimator again, where it was made with one.
    out
        A .gpkg, .parquet, .geojson or .csv file to write as well.
    save
        A .obsr file to save the fitted model in. It holds the training positions and labels.
    **options

    Examples
    --------
    >>> result = obsr.run("chicago_shootings", embedder="count", model="ridge")
    >>> cells = obsr.predict(result["id"])
    >>> bool((cells["low"] <= cells["high"]).all())
    True
    """
    from obsr_core.mapping.predicting import Order, carry_out, forecast_for

    order = Order(
        model=str(run_id),
        at=at if at is None or isinstance(at, pd.DataFrame) else Path(at),
        area=Path(area) if area else None,
        on=on,
        reading=options,
        own=_own_work(embedding, missing, model),
        out=Path(out) if out else None,
        save=Path(save) if save else None,
    )
    result = forecast_for(order) or carry_out(order)[1]
    return pd.DataFrame() if result is None else _as_frame(result)


def _own_work(embedding: Any, missing: Any, model: Any) -> Any:
    from obsr_core.mapping.refitting import OwnWork

    return OwnWork([Path(each) if isinstance(each, str) else each for each in as_list(embedding)], missing, model)


def _as_frame(result: Result) -> pd.DataFrame:
    from obsr_core.mapping.files import with_outlines
    from obsr_core.mapping.valuing import Valued

    warn(result.summary.warnings)
    frame = result.table if isinstance(result, Valued) else with_outlines(result)
    frame.attrs = result.summary.model_dump()
    return frame


class FittedModel:
    """A model that is fitted on all labels, as `load_model` returns it."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor

    @property
    def columns(self) -> list[str]:
        """What a frame needs beside its positions."""
        return [column.name for column in self._predictor.columns]

    def predict(self, frame: pd.DataFrame | File, **options: Unpack[AddressOptions]) -> pd.DataFrame:
        """Return the rows in order, with their own columns, and `prediction`, `low`, `high` and `unusual`."""
        from obsr_core.mapping.valuing import value
        from obsr_core.readers.options import read_options

        source = frame if isinstance(frame, pd.DataFrame) else Path(frame)
        return _as_frame(value(self._predictor, source, read_options(options)))

    def save(self, file: File) -> None:
        """Write the model to one .obsr file. It holds the positions and labels of the training data."""
        from obsr_core.mapping import saving

        saving.save(self._predictor, Path(file))

    def __repr__(self) -> str:
        subject = self._predictor.subject
        return f"<Model of {subject.target}, from the run {subject.run}>"


@takes_options
def load_model(run_id: File, *, embedding: Any = None, missing: Any = None, model: Any = None) -> FittedModel:
    """Return a fitted model, with `.predict(frame)`, `.save(file)` and `.columns`. A run's is fitted once, and kept.

    Parameters
    ----------
    run_id
        A run on places, by its id or the start of it, or the file of a saved model.
    embedding
        The run's own file, frame, function or object again, for cells that the run did not need.
    missing
        What means no data in that embedding. Default: what did in the run.
    model
        The run's scikit-learn estimator again, where it was made with one. Such a model cannot be saved.

    Examples
    --------
    >>> import pandas as pd
    >>> result = obsr.run("brussels_airbnb", model="neighbours")
    >>> valued = obsr.load_model(result["id"]).predict(pd.DataFrame({"lat": [50.85], "lon": [4.35]}))
    >>> bool(valued["low"][0] < valued["prediction"][0] < valued["high"][0])
    True
    """
    from obsr_core.mapping.predicting import Order, predictor_for

    return FittedModel(predictor_for(Order(model=str(run_id), own=_own_work(embedding, missing, model))))


@takes_options
def explain(run_id: str, *, cell: str | None = None, model: Any = None) -> pd.DataFrame:
    """Return what a run's model relies on, by `name` and `importance`.

    Parameters
    ----------
    run_id
        A run on places, by its id or the start of it.
    cell
        An H3 cell of the run's map. The result is then each name's `push` on that cell's prediction.
    model
        The run's scikit-learn estimator again, where it was made with one.

    Examples
    --------
    >>> result = obsr.run("brussels_airbnb", model="neighbours")
    >>> obsr.explain(result["id"])["name"].tolist()
    ['nearby labels']
    """
    from obsr_core.mapping import cached_maps, reasons
    from obsr_core.mapping.records import Contribution, Reason
    from obsr_core.mapping.refitting import OwnWork

    run = store.open_run(run_id)
    own = OwnWork(estimator=model)
    if cell:
        contributions = cached_maps.explained_map(run, own).contributions_at(cell)
        return pd.DataFrame([each.model_dump() for each in contributions], columns=list(Contribution.model_fields))
    found, messages = reasons.explain(run, own)
    warn(messages)
    return pd.DataFrame([reason.model_dump() for reason in found], columns=list(Reason.model_fields))
