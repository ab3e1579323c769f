"""The models, by what they predict and by name."""

from typing import Any

from obsr_core.items.points import Points
from obsr_core.items.samples import Samples
from obsr_core.models.base import Model
from obsr_core.tasks.base import Predicts, Task


def _model(predicts: Predicts, name: str, title: str, summary: str, fit: str, **facts: Any) -> Model:
    return Model(name=name, title=title, summary=summary, predicts=predicts, fit=f"obsr_core.models.{fit}", **facts)


def _of_numbers(*description: str, **facts: Any) -> Model:
    return _model(Predicts.NUMBER, *description, **facts)


def _of_classes(*description: str, **facts: Any) -> Model:
    return _model(Predicts.CLASS, *description, **facts)


def _of_durations(*description: str, **facts: Any) -> Model:
    return _model(Predicts.DURATION, *description, **facts)


def _of_events(*description: str, **facts: Any) -> Model:
    return _model(Predicts.EVENTS, *description, **facts)


def _of_paths(*description: str, options: tuple[str, ...] = (), **facts: Any) -> Model:
    return _model(Predicts.PATH, *description, options=(*options, "futures"), **facts)


def _epochs(count: int) -> dict[str, Any]:
    return {"options": ("epochs",), "defaults": {"epochs": count}}


_KRIGING = "A mean of the known values around, weighted by how alike values are at each distance."
_KRIGED = "Kriging, and a ridge on what the embedding adds. Sees the embedding, and known values nearby."
_BEST = "Trees on kriging with a trend. Sees the embedding, position, and known values nearby."
_COLUMNS = "Boosted trees on a row's own columns and its position."
_CITYREP = (
    "cityrep",
    "CityRep's MLP",
    "One hidden layer of 1,024 units, on vectors of length one.",
    "wide_mlp:wide_mlp",
)
_ON_SAMPLES: dict[str, Any] = {"kind": Samples, "standardised": False}
_ON_COLUMNS: dict[str, Any] = {"kind": Points, "needs_embedding": False}

MODELS: list[Model] = [
    _of_numbers(
        "mlp", "MLP", "The OBSR paper's network. Sees the embedding only.", "mlp:mlp", version=2, **_epochs(50)
    ),
    _of_numbers("ridge", "Ridge", "A linear model. Sees the embedding only.", "probes:ridge", version=2),
    _of_numbers("boosted", "Boosted trees", "LightGBM's trees. Sees the embedding only.", "probes:boosted", version=2),
    _of_numbers(
        "best",
        "Combined model",
        _BEST,
        "best_places:best",
        version=2,
        probe=False,
    ),
    _of_numbers(
        "mean", "Training mean", "Predicts the training mean everywhere.", "floors:mean", needs_embedding=False
    ),
    _of_numbers(
        "neighbours",
        "Nearest places",
        "The inverse-distance mean of the 10 nearest training places.",
        "floors:neighbours",
        needs_embedding=False,
    ),
    _of_numbers("kriging", "Kriging", _KRIGING, "kriging:kriging", needs_embedding=False),
    _of_numbers("kriged", "Kriging with a trend", _KRIGED, "kriged_trend:kriged_trend", probe=False),
    _of_numbers("columns", "Columns and position", _COLUMNS, "columns_floor:columns", **_ON_COLUMNS),
    _of_numbers(*_CITYREP, **_ON_SAMPLES),
    _of_classes(*_CITYREP, **_ON_SAMPLES),
    _of_classes(
        "mlp", "MLP", "The OBSR paper's network with a softmax. Sees the embedding only.", "mlp:mlp", **_epochs(50)
    ),
    _of_classes("ridge", "Ridge", "A linear probe for each class. Sees the embedding only.", "probes:ridge"),
    _of_classes("boosted", "Boosted trees", "LightGBM's trees. Sees the embedding only.", "probes:boosted"),
    _of_classes(
        "best",
        "Combined model",
        _BEST,
        "best_places:best",
        version=2,
        probe=False,
    ),
    _of_classes(
        "majority",
        "Commonest class",
        "Predicts the commonest class everywhere.",
        "floors:mean",
        needs_embedding=False,
    ),
    _of_classes(
        "neighbours",
        "Nearest places",
        "The inverse-distance vote of the 10 nearest training places.",
        "floors:neighbours",
        needs_embedding=False,
    ),
    _of_classes("kriging", "Kriging", _KRIGING, "kriging:kriging", needs_embedding=False),
    _of_classes("kriged", "Kriging with a trend", _KRIGED, "kriged_trend:kriged_trend", probe=False),
    _of_classes("columns", "Columns and position", _COLUMNS, "columns_floor:columns", **_ON_COLUMNS),
    _of_events(
        "best",
        "Combined model",
        "Each cell's history, drawn towards what its neighbours and its embedding make likely, with the seasons.",
        "best_events:best",
        probe=False,
    ),
    _of_events(
        "last_period", "Last period", "The last period's counts.", "event_floors:last_period", needs_embedding=False
    ),
    _of_events(
        "average", "Long-run average", "Each cell's mean so far.", "event_floors:average", needs_embedding=False
    ),
    _of_events(
        "kernel",
        "Kernel density",
        "Earlier events, spread over a tuned radius and faded with age.",
        "event_floors:kernel",
        needs_embedding=False,
    ),
    _of_durations(
        "lstm",
        "LSTM",
        "The OBSR paper's network. Sees the path's embeddings only.",
        "duration_networks:lstm",
        **_epochs(50),
    ),
    _of_durations(
        "transformer",
        "Transformer",
        "A small Transformer. Sees the path's embeddings and moves.",
        "duration_networks:transformer",
        **_epochs(10),
        probe=False,
    ),
    _of_durations(
        "boosted",
        "Boosted trees",
        "LightGBM. Sees the path's length and embeddings, and the departure time.",
        "duration_trees:boosted",
        probe=False,
        version=3,
    ),
    _of_durations(
        "best",
        "Combined model",
        "Trees on a route model. Sees the embedding, position, departure time, and training trips' durations.",
        "duration_trees:best",
        version=3,
        probe=False,
    ),
    _of_durations(
        "speed",
        "Constant speed",
        "Cells in the path times the median seconds a cell.",
        "trip_floors:speed",
        needs_embedding=False,
    ),
    _of_durations(
        "routes",
        "Routes",
        "The times that training trips took for the same cells and turns, at the same hours.",
        "routes:routes",
        needs_embedding=False,
    ),
    _of_paths(
        "lstm",
        "LSTM with attention",
        "The OBSR paper's network. Sees the history's embeddings only.",
        "move_networks:lstm",
        **_epochs(10),
    ),
    _of_paths(
        "transformer",
        "Transformer",
        "A small causal Transformer. Sees the history's embeddings and moves.",
        "move_networks:transformer",
        **_epochs(15),
        probe=False,
    ),
    _of_paths(
        "markov",
        "Markov",
        "Counts what training trips did after the same last cells.",
        "markov:markov",
        needs_embedding=False,
    ),
    _of_paths(
        "best",
        "Combined model",
        "Trees on route counts. Sees the embedding, position, departure time, and training trips' routes.",
        "best_moves:best",
        version=3,
        probe=False,
    ),
    _of_paths("random", "Random", "Steps to any neighbour.", "trip_floors:random", needs_embedding=False),
    _model(
        Predicts.PATH,
        "straight",
        "Straight on",
        "Keeps the heading of the last three moves.",
        "trip_floors:straight",
        needs_embedding=False,
    ),
]


def models_for(task: Task) -> dict[str, Model]:
    return {
        model.name: model for model in MODELS if model.predicts == task.predicts and issubclass(task.kind, model.kind)
    }


def floors_of(task: Task) -> list[Model]:
    models = models_for(task)
    return [models[name] for name in task.floors]
