"""What tasks about cells and polygons have in common."""

from obsr_core.datasets.store import Dataset
from obsr_core.grid.sizes import cell_area_m2, finest_no_smaller_than
from obsr_core.items.base import Items
from obsr_core.items.cells import Cells
from obsr_core.items.places import Places
from obsr_core.items.polygons import Polygons
from obsr_core.items.setting import Setting
from obsr_core.tasks.base import Task


class OfPlaces(Task):
    kind: type[Items] = Places
    gain_model: str | None = "kriged"

    def kind_for(self, dataset: Dataset) -> type[Places]:
        return Polygons if dataset.has_polygons else Cells

    def cautions(self, dataset: Dataset, setting: Setting) -> list[str]:
        across_m = dataset.record.measurement_m or 0
        if cell_area_m2(setting.resolution) >= across_m**2:
            return []
        return [
            f"One measurement of {dataset.name} is about {across_m:,} m across, and cells of resolution "
            f"{setting.resolution} are smaller. Test cells can share theirs with training cells, which flatters "
            f"scores. Resolution {finest_no_smaller_than(across_m**2)} is the finest that fits."
        ]

    def items(self, dataset: Dataset, setting: Setting) -> Places:
        kind = Polygons if dataset.has_polygons else Cells
        return kind.load(dataset, setting.resolution, setting.where)
