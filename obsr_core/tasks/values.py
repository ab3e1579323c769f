"""The mean of a column in each cell, such as a price."""

from obsr_core.datasets.store import Dataset
from obsr_core.tasks.base import Predicts
from obsr_core.tasks.numbers import Regression
from obsr_core.tasks.places import OfPlaces


class MeanValue(OfPlaces, Regression):
    name = "value"
    title = "A value by cell or polygon"
    predicts = Predicts.NUMBER
    main_metrics: tuple[str, ...] = ("rmse", "mae", "r2", "mape")
    default_model = "mlp"
    floors = ("mean", "neighbours", "kriging")

    def suits(self, dataset: Dataset) -> bool:
        return not (dataset.has_trips or dataset.counts_points or dataset.classes or dataset.entry.task)


class HousePrices(MeanValue):
    name = "hpp"
    title = "House prices by cell"

    def suits(self, dataset: Dataset) -> bool:
        return dataset.entry.task == self.name


class RentalPrices(HousePrices):
    name = "strpp"
    title = "Rental prices by cell"
