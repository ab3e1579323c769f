"""What the checks say of the places that are predicted: those at each distance count as much as there are of them."""

import numpy as np

from obsr_core.mapping.checks import RING_SLACK, Checked
from obsr_core.mapping.records import Band, Measure, Skill

_FEWEST_IN_A_BAND = 20
_NARROWEST_BAND_M = 100


def skill_of(checked: Checked, mapped_m: np.ndarray | None, measure: Measure) -> Skill:
    tested_m = checked.distance_m
    mapped_m = tested_m if mapped_m is None else mapped_m
    # A stray test or two check nothing.
    checked_m = RING_SLACK * np.sort(tested_m)[-int(np.clip(len(tested_m) // 100, 1, 10))]
    within_m = mapped_m[mapped_m <= checked_m]
    edges = _edges_m(tested_m)
    band_of = np.searchsorted(edges, tested_m)
    items = np.bincount(band_of)
    places = np.bincount(np.searchsorted(edges, within_m), minlength=len(items))
    # A map that lies wholly beyond the checks is most like the furthest of them.
    weights = (places / items)[band_of] if places.any() else band_of == band_of.max()
    power = 2 if measure == "rmse" else 1

    def mean_error(errors: np.ndarray, weights: np.ndarray) -> float:
        return float(np.average(errors.astype(float) ** power, weights=weights) ** (1 / power))

    bands = []
    for band in range(len(items)):
        own = band_of == band
        bands.append(
            Band(
                from_m=round(tested_m[own].min()),
                to_m=round(tested_m[own].max()),
                items=items[band],
                share=places[band] / len(mapped_m),
                error=mean_error(checked.errors, own),
                kriging_error=mean_error(checked.errors_of_kriging, own),
                coverage=checked.hits[own].mean(),
                width=None if checked.widths is None else np.median(checked.widths[own]),
            )
        )
    return Skill(
        checked_m=round(checked_m),
        unchecked=1 - len(within_m) / len(mapped_m),
        measure=measure,
        error=mean_error(checked.errors, weights),
        kriging_error=mean_error(checked.errors_of_kriging, weights),
        coverage=np.average(checked.hits, weights=weights),
        by_distance=bands,
    )


def _edges_m(tested_m: np.ndarray) -> np.ndarray:
    """Return distances that double, less those that would leave a band with too few tests."""
    first_m = max(RING_SLACK * np.quantile(tested_m, 0.25), _NARROWEST_BAND_M)
    edges = [-1.0]
    for edge in first_m * 2.0 ** np.arange(20):
        inside = ((tested_m > edges[-1]) & (tested_m <= edge)).sum()
        if min(inside, (tested_m > edge).sum()) >= _FEWEST_IN_A_BAND:
            edges.append(edge)
    return np.array(edges[1:])
