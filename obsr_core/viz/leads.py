"""What a run found, in the one sentence that leads its page."""

from obsr_core.datasets.periods import period_title
from obsr_core.results import titles
from obsr_core.runs.store import Run
from obsr_core.scoring import names
from obsr_core.scoring.intervals import Comparison
from obsr_core.scoring.metrics import HOT_PERCENTS
from obsr_core.tasks.base import Predicts

_RELATIONS = {
    "better": "which beats",
    "worse": "which is worse than",
    "unclear": "about as good as",
    "same": "the same as",
    "unknown": "too few to compare with",
}
_CAUGHT = f"hit_rate@{HOT_PERCENTS[-1]}"


def name_of(run: Run) -> str:
    """Return the run's title as the subject of a sentence."""
    model = titles.model_title(run)
    if run.parts:
        return titles.short_title(run).replace(f"{model} on ", f"{model} on the embedding ", 1)
    return f"The model “{titles.short_title(run)}”"


def of_run(run: Run, things: str) -> str:
    """`things` is what its test items are called, such as cells or sales."""
    metric = {Predicts.CLASS: "accuracy", Predicts.PATH: "accuracy@1"}.get(run.task_spec.predicts, "mae")
    score = _in_real_units(run, metric, run.metrics[metric])
    if run.deviations:
        # Several splits are scored, so some are tested more than once.
        things = f"tests on {things}"
    tested = f"{run.counts.get('scored', run.counts['test']):,} {things} that were hidden from it"
    found = {
        Predicts.CLASS: f"picks the right class for {score} of {tested}",
        Predicts.PATH: f"picks the right next cell for {score} of {tested}",
    }.get(run.task_spec.predicts, f"is off by {score} on average in {tested}")
    return f"{name_of(run)} {found}{_against_baseline(run, metric)}."


def of_pair(run: Run, rival: Run, found: Comparison) -> str:
    relation = {
        "better": "beats",
        "worse": "loses to",
        "same": "scores exactly like",
    }.get(found.outcome, "cannot be told apart from")
    return f"{titles.short_title(run)} {relation} {titles.short_title(rival)}; the map shows where each does better."


def _in_real_units(run: Run, metric: str, value: float | None) -> str:
    """Counts are scored on a scale from 0 to 1, and spoken of as counts."""
    if run.scaling and value is not None:
        low, high = run.scaling
        return f"{names.number(value * (high - low))} {run.target.partition(',')[0].lower()}"
    return names.in_real_units(metric, value, run.unit)


def _against_baseline(run: Run, metric: str) -> str:
    if run.leaks:
        return ", but the answers seem to leak into its embedding, so that means nothing"
    sign = 1 if names.higher_is_better(metric) else -1
    name = max(run.floors, key=lambda name: sign * (run.floors[name].metrics.get(metric) or 0))
    if name == run.model:
        return "; it is the strongest baseline, the one for an embedding to beat"
    floor = run.floors[name]
    comparison = floor.by(metric)
    rival = (
        f"the strongest baseline ({titles.floor_title(run, name)}, "
        f"{_in_real_units(run, metric, floor.metrics.get(metric))})"
    )
    return f", {_RELATIONS[comparison.outcome] if comparison else 'beside'} {rival}"


def events_of(run: Run) -> str:
    """Return what a forecast counts, as in "robbery events"."""
    conditions = (run.options["where"] or "").split(" & ")
    kind = conditions[0].partition("=")[2] if len(conditions) == 1 else ""
    is_a_word = any(letter.isalpha() for letter in kind)
    return f"{kind if is_a_word else ''} {run.target}".strip().lower()


def of_period(run: Run, period: str) -> str:
    unit = run.options["period"]
    when = period_title(period, unit)
    caught = run.by_period[period][_CAUGHT]
    if caught is None:
        return f"No {events_of(run)} were recorded in {when}."
    last = run.floors["last_period"].by_period[period][_CAUGHT] or 0
    rival = "" if run.model == "last_period" else f"; last {unit}'s map caught {last:.0%}"
    return f"The top {HOT_PERCENTS[-1]}% of the area caught {caught:.0%} of the {events_of(run)} of {when}{rival}."


def of_backtest(run: Run) -> str:
    """Return how a forecast did over all of its periods. Where a baseline does as well, that is said."""
    caught = names.written(_CAUGHT, run.metrics[_CAUGHT])
    periods = f"{len(run.by_period)} {run.options['period']}s"
    return (
        f"Over {periods}, the hot spots of {titles.short_title(run)} caught {caught}{_against_baseline(run, _CAUGHT)}."
    )
