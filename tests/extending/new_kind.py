"""A task with a kind of item of its own: a cell together with the rings around it. It heeds a new option, `rings`."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from obsr_core.grid.cells import cells_to_xyz_m
from obsr_core.items.cells import Cells
from obsr_core.tasks.values import MeanValue


@dataclass(frozen=True, kw_only=True)
class Discs(Cells):
    noun = "discs"

    # For each disc, the cells whose labels and vectors it averages.
    cells: np.ndarray

    def pool(self, cells, vectors):
        order = np.argsort(self.keys)
        return self.keys[order], vectors[np.searchsorted(cells, self.cells[order])].mean(axis=1)


class DiscMeans(MeanValue):
    name = "discs"
    title = "Mean value of a disc of cells"
    options = ("rings",)

    def kind_for(self, dataset):
        return Discs

    def items(self, dataset, setting):
        centres = Cells.load(dataset, setting.resolution, setting.where)
        rings = setting.options["rings"]
        xyz = cells_to_xyz_m(centres.keys)
        _, rows = KDTree(xyz).query(xyz, 1 + 3 * rings * (rings + 1))
        return Discs(**vars(replace(centres, labels=centres.labels[rows].mean(axis=1))), cells=centres.keys[rows])
