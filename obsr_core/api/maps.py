"""Maps of whole areas, and their reasons."""

from pathlib import Path
from typing import Any

import geopandas
import pandas as pd

from obsr_core.api.common import File, as_list, warn
from obsr_core.options.keywords import takes_options
from obsr_core.runs import store


@takes_options
def predict(
    run_id: str,
    *,
    area: File | None = None,
    crs: str | None = None,
    layer: str | None = None,
    on: str | None = None,
    embedding: Any = None,
    missing: Any = None,
    model: Any = None,
    out: File | None = None,
) -> geopandas.GeoDataFrame:
    """Return `prediction`, `low`, `high` and `unusual` for every cell, from a run's recipe fitted on all labels.

    The frame's `attrs` say how often the intervals held.

    Parameters
    ----------
    run_id
        A run on places, by its id or the start of it.
    area
        A file of polygons to map. Default: the area that the data covers.
    crs
        The CRS of that file, where it does not say, such as EPSG:3857.
    layer
        The layer or sheet of that file.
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

    Examples
    --------
    >>> result = obsr.run("chicago_shootings", embedder="count", model="ridge")
    >>> cells = obsr.predict(result["id"])
    >>> bool((cells["low"] <= cells["high"]).all())
    True
    """
    from obsr_core.mapping import city_map, files
    from obsr_core.mapping.areas import AreaChoice
    from obsr_core.mapping.refitting import OwnWork

    sources = [Path(each) if isinstance(each, str) else each for each in as_list(embedding)]
    if out:
        files.check_map_file(Path(out), [area, *sources])
    where = AreaChoice(Path(area) if area else None, crs, layer, on)
    made = city_map.make_map(store.open_run(run_id), where, OwnWork(sources, missing, model)).city_map
    if out:
        files.write_map(made, Path(out))
    warn(made.summary.warnings)
    frame = files.with_outlines(made)
    frame.attrs = made.summary.model_dump()
    return frame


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
