"""The tasks by name. A dataset's default is the first that suits it."""

from obsr_core.datasets.store import Dataset
from obsr_core.errors import ObsrError, listing
from obsr_core.tasks import addresses, cityrep, classes, hotspots, intensity, next_cells, travel_time, values
from obsr_core.tasks.base import Task

TASKS: dict[str, Task] = {
    task.name: task
    for task in (
        values.RentalPrices(),
        values.HousePrices(),
        intensity.CrimeActivity(),
        values.MeanValue(),
        intensity.Intensity(),
        classes.Classes(),
        addresses.PointValue(),
        addresses.PointClass(),
        hotspots.HotSpots(),
        cityrep.SampleValue(),
        cityrep.SampleClass(),
        next_cells.NextCells(),
        travel_time.TravelTime(),
    )
}


def tasks_of(dataset: Dataset) -> dict[str, Task]:
    return {name: task for name, task in TASKS.items() if task.suits(dataset)}


def choose_task(dataset: Dataset, name: str | None = None) -> Task:
    suited = tasks_of(dataset)
    name = (name or next(iter(suited))).lower()
    name = next((task.name for task in suited.values() if task.asked_as == name), name)
    if name not in suited:
        needs = TASKS[name].objection(dataset) if name in TASKS else ""
        has = f"It holds {dataset.kind}, for: {listing(suited)}."
        raise ObsrError(f"{dataset.name} has no task {name[:40]!r}. {needs or has}")
    return suited[name]
