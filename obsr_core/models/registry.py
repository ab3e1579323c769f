"""The models, by what they predict and by name."""

from functools import partial
from typing import Any

from obsr_core.models.base import Model
from obsr_core.tasks.base import Predicts, Task


def _model(predicts: Predicts, name: str, title: str, summary: str, function: str, **facts: Any) -> Model:
    return Model(
        name=name, title=title, summary=summary, predicts=predicts, function=f"obsr_core.models.{function}", **facts
    )


_of_places = partial(_model, Predicts.NUMBER)
_of_classes = partial(_model, Predicts.CLASS)
_of_durations = partial(_model, Predicts.DURATION)
_of_paths = partial(_model, Predicts.PATH)

MODELS: list[Model] = [
    _of_places("mlp", "MLP", "The paper's network. Sees the embedding only.", "mlp:mlp", epochs=50),
    _of_places("ridge", "Ridge", "A linear probe. Sees the embedding only.", "probes:ridge", version=2),
    _of_places("boosted", "Boosted trees", "A LightGBM probe. Sees the embedding only.", "probes:boosted", version=2),
    _of_places(
        "best",
        "Best",
        "Trees and a ridge on kriged labels. Sees the embedding, position, and training labels nearby.",
        "best_places:best",
        probe=False,
    ),
    _of_places("mean", "Training mean", "Predicts the training mean everywhere.", "floors:mean", needs_embedding=False),
    _of_places(
        "neighbours",
        "Nearest cells",
        "The inverse-distance mean of the 10 nearest training cells.",
        "floors:neighbours",
        needs_embedding=False,
    ),
    _of_classes("mlp", "MLP", "The paper's network with a softmax. Sees the embedding only.", "mlp:mlp", epochs=50),
    _of_classes("ridge", "Ridge", "A linear probe for each class. Sees the embedding only.", "probes:ridge"),
    _of_classes("boosted", "Boosted trees", "A LightGBM probe. Sees the embedding only.", "probes:boosted"),
    _of_classes(
        "best",
        "Best",
        "Trees on the classes around. Sees the embedding, position, and training labels nearby.",
        "best_places:best_class",
        probe=False,
    ),
    _of_classes(
        "majority",
        "Commonest class",
        "Predicts the commonest class everywhere.",
        "floors:majority",
        needs_embedding=False,
    ),
    _of_classes(
        "neighbours",
        "Nearest cells",
        "The inverse-distance vote of the 10 nearest training cells.",
        "floors:neighbours",
        needs_embedding=False,
    ),
    _of_durations(
        "lstm", "LSTM", "The paper's network. Sees the path's embeddings only.", "duration_networks:lstm", epochs=50
    ),
    _of_durations(
        "transformer",
        "Transformer",
        "A small Transformer. Sees the path's embeddings and moves.",
        "duration_networks:transformer",
        epochs=10,
        probe=False,
    ),
    _of_durations(
        "boosted",
        "Boosted trees",
        "LightGBM. Sees the path's length and embeddings, and the departure time.",
        "duration_trees:boosted",
        probe=False,
        version=2,
    ),
    _of_durations(
        "best",
        "Best",
        "Trees on a route model. Sees the embedding, position, departure time, and training trips' durations.",
        "duration_trees:best",
        version=2,
        probe=False,
    ),
    _of_durations(
        "speed",
        "Constant speed",
        "Cells in the path times the median seconds a cell.",
        "floors:speed",
        needs_embedding=False,
    ),
    _of_paths(
        "lstm",
        "LSTM with attention",
        "The paper's network. Sees the history's embeddings only.",
        "move_networks:lstm",
        epochs=10,
    ),
    _of_paths(
        "transformer",
        "Transformer",
        "A small causal Transformer. Sees the history's embeddings and moves.",
        "move_networks:transformer",
        epochs=15,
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
        "Best",
        "Trees on route counts. Sees the embedding, position, departure time, and training trips' routes.",
        "best_moves:best",
        version=2,
        probe=False,
    ),
    _of_paths("random", "Random", "Steps to any neighbour.", "floors:random", needs_embedding=False),
    _of_paths(
        "straight",
        "Straight on",
        "Keeps the heading of the last three moves.",
        "floors:straight",
        has_chances=False,
        needs_embedding=False,
    ),
]


def models_for(task: Task) -> dict[str, Model]:
    return {model.name: model for model in MODELS if model.predicts == task.predicts}
