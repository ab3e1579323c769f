"""What tasks about trips have in common."""

from obsr_core.datasets.store import Dataset
from obsr_core.items.base import Items
from obsr_core.items.setting import Setting
from obsr_core.items.trips import Trips
from obsr_core.tasks.base import Task


class OfTrips(Task):
    kind: type[Items] = Trips
    options: tuple[str, ...] = ("max_trips",)
    page = "Trajectories"

    def suits(self, dataset: Dataset) -> bool:
        return dataset.has_trips

    def items(self, dataset: Dataset, setting: Setting) -> Trips:
        return Trips.load(dataset, setting.resolution, setting.where, setting.options["group"])
