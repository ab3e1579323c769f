"""The sign-flip test: were two models equally good, each group's gain could as well have been a loss."""

import numpy as np
from scipy import optimize, special

# With up to this many groups, every choice of flips is tried.
_MOST_ENUMERATED = 12
# At this tilt, every flip is as good as certain.
_GREATEST_TILT = 1e9


def halves(groups: int, random: np.random.Generator) -> np.ndarray:
    """Return a row of ones and zeros for each choice of groups to flip.

    These are all choices but the empty one or, where there are more, about 4,000 random ones.

    >>> halves(2, np.random.default_rng(0)).tolist()
    [[1.0, 0.0], [0.0, 1.0], [1.0, 1.0]]
    """
    if groups <= _MOST_ENUMERATED:
        # The binary digits of each number.
        choices = (np.arange(2**groups)[:, None] >> np.arange(groups)) & 1
    else:
        drawn = random.integers(2, size=(2 ** (_MOST_ENUMERATED - 1), groups), dtype=bool)
        choices = np.vstack([drawn, ~drawn])
    return choices[choices.any(axis=1)].astype(float)


def far_tail(gains: np.ndarray) -> float:
    """Return a two-sided p-value that is too small to count by flipping, from each group's gain.

    Flips alone cannot go below 2 / 2^groups, however steady the gain, so Student's t stands in where it is smaller.
    """
    with np.errstate(divide="ignore"):
        t = abs(gains.mean()) / gains.std(ddof=1) * np.sqrt(len(gains))
    students_tail = special.stdtr(len(gains) - 1, -t)
    flips_tail = _saddlepoint_tail(gains[gains != 0])
    return float(2 * min(students_tail, flips_tail))


def _saddlepoint_tail(gains: np.ndarray) -> float:
    """Return the share of all flips whose sum is as large as that of the gains, by the saddlepoint approximation."""
    norm = np.linalg.norm(gains)
    sizes = np.abs(gains) / norm
    total = abs(gains.sum()) / norm
    one_flip = 0.5 ** len(gains)

    def tilted_mean(tilt: float) -> float:
        return sizes @ np.tanh(tilt * sizes)

    if total < 1:
        # Within one standard deviation of zero, which is no far tail.
        return 0.5
    if tilted_mean(_GREATEST_TILT) <= total * (1 + 1e-9):
        # All gains have one sign.
        return one_flip
    saddlepoint = optimize.brentq(lambda tilt: tilted_mean(tilt) - total, 0, _GREATEST_TILT, maxiter=500)
    tilted = saddlepoint * sizes
    cumulant = (np.logaddexp(tilted, -tilted) - np.log(2)).sum()
    exponent = saddlepoint * total - cumulant
    tilted_variance = sizes**2 @ (1 - np.tanh(tilted) ** 2)
    # Barndorff-Nielsen's r* formula, in its usual letters.
    r = np.sqrt(2 * exponent)
    u = max(saddlepoint * np.sqrt(tilted_variance), 1e-9)
    approximation = special.ndtr(-r - np.log(u / r) / r)
    # Chernoff's bound holds where the approximation gives out.
    chernoff_bound = np.exp(-exponent)
    return max(one_flip, min(approximation, chernoff_bound))
