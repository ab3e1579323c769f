"""How metrics are named, ranked and written."""

import re
from collections.abc import Iterable

# Each metric's title and meaning. A metric of paths has its horizon after its name, as in dtw@5.
_TITLES = {
    "mse": ("MSE", "Mean squared error"),
    "rmse": ("RMSE", "Root mean squared error: a typical error, in which large ones count more"),
    "mae": ("MAE", "Mean absolute error: how far off a prediction is on average"),
    "r2": ("R²", "Share of the variance explained; 0 is as good as the test mean"),
    "mape": ("MAPE", "Mean absolute percentage error"),
    "smape": ("sMAPE", "Symmetric mean absolute percentage error"),
    "accuracy": ("Accuracy", "Share of the classes, or of a trip's first k steps, that are exactly right"),
    "macro_f1": ("Macro-F1", "The mean over the classes of each one's F1, so that rare ones count as much"),
    "haversine": ("Distance off", "Mean great-circle (haversine) distance from the true cell over the first k steps"),
    "min_haversine": ("Nearest future", "The distance of whichever of a trip's futures came closest over k steps"),
    "top2": ("Top 2", "Share of the true first moves that are among the two likeliest"),
    "top3": ("Top 3", "Share of the true first moves that are among the three likeliest"),
    "log_loss": ("Log loss", "Mean surprise at the true first move, in nats; guessing has 1.79"),
    "dtw": ("Path mismatch", "Dynamic time warping (DTW): the distance between two paths' first k steps, summed"),
    "hit_rate": ("Caught", "Share of the events that fell in the hot spots, which are the top k% of the area"),
    "pai": ("PAI", "The share of the events that were caught, over the hot spots' share of the area"),
    "pei": ("PEI*", "The events that were caught, over the most that hindsight could have caught in as much area"),
    "deviance": ("Deviance", "Mean Poisson deviance: how far the expected counts are from the true ones"),
}
_OF_PATHS = {
    "accuracy": "Cells right",
    "haversine": "Distance off",
    "min_haversine": "Nearest future",
    "dtw": "Path mismatch",
}
_OF_HOT_SPOTS = ("hit_rate", "pai", "pei")


def title(metric: str) -> str:
    """Return a metric's name for people to read.

    >>> title("haversine@5")
    'Distance off, 5 steps'
    """
    name, at_sign, horizon = metric.partition("@")
    short, _ = _TITLES[name]
    if name in _OF_HOT_SPOTS:
        return f"{short} in the top {horizon}%"
    if metric == "accuracy@1":
        return "Next cell right"
    if at_sign:
        return f"{_OF_PATHS[name]}, {horizon} step{'' if horizon == '1' else 's'}"
    return short


def meaning(metric: str) -> str:
    """Return what a metric measures, in a phrase."""
    _, explanation = _TITLES[_without_horizon(metric)]
    return explanation


def glossary(metrics: Iterable[str]) -> dict[str, str]:
    """Return the meaning of each metric under its title, once for all horizons."""
    return dict(_TITLES[_without_horizon(metric)] for metric in metrics)


def higher_is_better(metric: str) -> bool:
    """Return whether a metric grows as predictions improve. Errors and distances do not."""
    return _without_horizon(metric) in ("r2", "macro_f1", "pai") or is_share(metric)


def number(value: float, like: float | None = None) -> str:
    """Return a number as text: whole from 100 up, and else with three significant digits.

    Args:
        value: The number.
        like: A number whose decimals to use, so that the two line up.

    >>> number(1234.5678), number(0.012345), number(0.012345, like=1.5)
    ('1,235', '0.0123', '0.01')
    """
    size = abs(like or value)
    for least, word in ((1e12, "trillion"), (1e9, "billion")):
        if least <= size < 1000 * least:
            return f"{value / least:.3g} {word}"
    if size >= 1e15:
        return f"{value:.3g}"
    if like and size >= 1e-4:
        # After rounding, so that 9.999 counts as 10.0.
        exponent = int(f"{size:.2e}".partition("e")[2])
        decimals = max(0, 2 - exponent)
        return f"{value:,.{decimals}f}"
    if size >= 99.95:
        return f"{value:,.0f}"
    return f"{value:.3g}"


def short_number(value: float) -> str:
    """Return a number in few letters, for a legend.

    >>> short_number(885_000), short_number(1_250_000), short_number(2500)
    ('885k', '1.25M', '2,500')
    """
    for least, unit, letter in ((9.995e8, 1e9, "B"), (9.995e5, 1e6, "M"), (1e4, 1e3, "k")):
        if abs(value) >= least:
            return f"{value / unit:.3g}{letter}"
    return number(value)


def number_for(title: str, value: float, short: bool = False) -> str:
    """Return a value of what the title names. A year has no mark between its thousands.

    >>> number_for("Mean yr_built", 1953.2), number_for("Mean price", 1953.2)
    ('1953', '1,953')
    """
    if 1000 <= value < 3000 and re.search(r"(?<![a-z])(year|yr)(?![a-z])", title.lower()):
        return f"{value:.0f}"
    return short_number(value) if short else number(value)


def duration(seconds: float) -> str:
    """Return a length of time in its two largest units.

    >>> duration(42), duration(133), duration(9000)
    ('42 s', '2 min 13 s', '2 h 30 min')
    """
    whole = round(abs(seconds))
    sign = "−" if seconds < 0 and whole else ""
    if whole < 60:
        return f"{sign}{whole} s"
    if whole < 3600:
        return f"{sign}{whole // 60} min {whole % 60} s".removesuffix(" 0 s")
    minutes = round(whole / 60)
    return f"{sign}{minutes // 60:,} h {minutes % 60} min".removesuffix(" 0 min")


def in_real_units(metric: str, value: float | None, unit: str = "") -> str:
    """Return a score as `written` does, but an error in seconds as hours and minutes."""
    if unit == "s" and metric in ("mae", "rmse") and value is not None:
        return duration(value)
    return written(metric, value, unit)


def written(metric: str, value: float | None, unit: str = "", like: float | None = None) -> str:
    """Return a score as text, with its unit.

    Args:
        metric: Decides the digits and the unit.
        value: The score, or None where it is undefined.
        unit: Of the target.
        like: As for `number`.

    >>> written("accuracy", 0.5), written("mae", 1234.5678, "USD"), written("dtw@5", 250)
    ('50.0%', '1,235 USD', '250 m')
    """
    if value is None:
        return "undefined"
    if is_share(metric):
        return f"{value:.1%}"
    if metric in ("mape", "smape"):
        return f"{value:.1f}%"
    if metric.startswith("pai"):
        return f"{value:z.2f}"
    if metric in ("r2", "macro_f1", "log_loss", "deviance"):
        return f"{value:z.3f}"
    if "@" in metric:
        unit = "m"
    elif metric == "mse":
        # Its unit would be the square of the target's.
        unit = ""
    return f"{number(value, like)} {unit}".strip()


def _without_horizon(metric: str) -> str:
    return metric.partition("@")[0]


def is_share(metric: str) -> bool:
    return metric.startswith(("accuracy", "top", "hit_rate", "pei"))
