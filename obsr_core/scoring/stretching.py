"""Widening an interval where few groups stand behind it."""

import numpy as np
from scipy.special import ndtri as normal_quantile
from scipy.special import stdtrit as student_quantile

from obsr_core.scoring import names

# With fewer, one hot spot would stretch an interval beyond all use.
_FEWEST_DEGREES_OF_FREEDOM = 4
_GREATEST_SMAPE = 200
# The logarithm of RMSE over MAE, as it comes out of samples of normal errors.
_OF_NORMAL_ERRORS = 0.2
_ALLOWANCE = 3.75


def stretch_for(pulls: np.ndarray, tail: float) -> float:
    """Return the factor by which to widen an interval: Student's quantile over the normal one.

    Where a few groups decide a score, they are all that its spread is known from, so the degrees of freedom are few.

    Args:
        pulls: Each group's influence: the score with that group counted twice.
        tail: The probability beyond each end of the interval.
    """
    count = len(pulls)
    squares = (pulls - pulls.mean()) ** 2
    if not squares.any():
        return 1.0
    # Satterthwaite's approximation.
    relative_variance = max((squares / squares.mean()).var(), 1e-9)
    degrees_of_freedom = np.clip(2 * count / relative_variance, _FEWEST_DEGREES_OF_FREEDOM, count - 1)
    quantile_ratio = student_quantile(degrees_of_freedom, tail) / normal_quantile(tail)
    bessel_correction = np.sqrt(count / (count - 1))
    return float(quantile_ratio * bessel_correction)


def stretched(metric: str, score: float, edges: list[float], stretch: float) -> list[float]:
    """Return the ends of an interval, moved away from the score by a factor and kept within the metric's range.

    Errors, and the share of variance that R² leaves, are skewed and positive, so they stretch by their ratios.

    >>> stretched("mae", 10.0, [5.0, 20.0], 2)
    [2.5, 40.0]
    """
    if metric == "r2":
        unexplained = stretched("mse", 1 - score, [1 - edge for edge in edges], stretch)
        return [1 - edge for edge in unexplained]
    if names.higher_is_better(metric):
        distances = np.array(edges) - score
        return np.clip(score + distances * stretch, 0, 1).tolist()
    if score > 0:
        limit = _GREATEST_SMAPE if metric == "smape" else np.inf
        return [min(score * (edge / score) ** stretch, limit) for edge in edges]
    return edges


def allowing_for_heavy_tail(
    ends: dict[str, list[float]], scores: dict[str, float | None], blocks: float
) -> dict[str, list[float]]:
    """Return the intervals of errors, widened by how heavy the errors' tail is.

    A few hot spots then decide the true error, and a test set that lacks them gives no sign of that by resampling. The
    ratio of RMSE to MAE does. The allowance fades with the number of blocks, and its size was set by simulation.
    """
    if not (scores["rmse"] and scores["mae"]):
        return ends
    heaviness = max(np.log(scores["rmse"] / scores["mae"]) - _OF_NORMAL_ERRORS, 0)
    factor = float(np.exp(_ALLOWANCE * heaviness / blocks**0.5))
    widened = dict(ends)
    widened["rmse"] = [ends["rmse"][0], ends["rmse"][1] * factor]
    widened["mae"] = [ends["mae"][0], ends["mae"][1] * factor**0.6]
    if "r2" in ends:
        # A hot spot adds to the labels' variance too, so R² can err either way.
        widened["r2"] = [1 - (1 - ends["r2"][0]) * factor**0.5, 1 - (1 - ends["r2"][1]) / factor**0.5]
    return widened
