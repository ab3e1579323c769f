"""The suites by name, and the cases that a recipe comes to."""

from contextlib import suppress

from obsr_core.benchmarks.recipes import Case, Recipe
from obsr_core.datasets.catalogue import CATALOGUE, CITYREP_CITIES, TRAJECTORIES
from obsr_core.datasets.store import open_dataset
from obsr_core.errors import ObsrError, listing
from obsr_core.tasks.registry import tasks_of

# Five folds of a network on all of Porto would take days.
_MOST_TRIPS = 20_000

SUITES: dict[str, list[Case]] = {
    "builtin": [Case(name=name) for name in ("king_county", "chicago_shootings", "brussels_airbnb", "us_counties")],
    "obsr": [
        Case.model_validate({"name": name, "max_trips": _MOST_TRIPS if entry.kind == TRAJECTORIES else None})
        for name, entry in CATALOGUE.items()
        if entry.paper_counts
    ],
    "cityrep": [Case(name=f"cityrep_{city}") for city in CITYREP_CITIES],
}


def cases_of(recipe: Recipe) -> list[Case]:
    """Return what the recipe is about: with neither a suite nor a dataset, its protocol's or the built-in suite."""
    suite = recipe.suite or (None if recipe.datasets else recipe.protocol or "builtin")
    if suite and suite not in SUITES:
        raise ObsrError(f"There is no suite {suite[:40]!r}. Choose from {listing(SUITES)}.")
    for case in recipe.datasets:
        if case.name not in CATALOGUE:
            open_dataset(case.name)
    # The recipe's options take the place of a suite's own.
    of_suite = [Case(**case.model_dump(exclude=set(recipe.options))) for case in SUITES.get(suite or "", ())]
    listed = [*of_suite, *recipe.datasets]
    return list(dict.fromkeys(each for case in listed for each in _spelled_out(case)))


def _spelled_out(case: Case) -> list[Case]:
    """Trips have two tasks, and a city of CityRep has several targets. A dataset that is not here fails later."""
    with suppress(ObsrError):
        dataset = open_dataset(case.name)
        tasks = [name for name, task in tasks_of(dataset).items() if task.is_standard]
        if len(tasks) > 1 and not case.task:
            return [case.model_copy(update={"task": task}) for task in tasks]
        if not case.target:
            return [case, *(case.model_copy(update={"target": name}) for name in dataset.record.layers)]
    return [case]
