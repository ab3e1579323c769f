"""What tasks about cells and polygons have in common."""

from obsr_core.datasets.store import Dataset
from obsr_core.items.base import Items
from obsr_core.items.cells import Cells
from obsr_core.items.places import Places
from obsr_core.items.polygons import Polygons
from obsr_core.items.setting import Setting
from obsr_core.tasks.base import Task


class OfPlaces(Task):
    kind: type[Items] = Places
    gain_model = "kriged"

    def kind_for(self, dataset: Dataset) -> type[Places]:
        return Polygons if dataset.has_polygons else Cells

    def items(self, dataset: Dataset, setting: Setting) -> Places:
        kind = Polygons if dataset.has_polygons else Cells
        return kind.load(dataset, setting.resolution, setting.where)
