"""The models of each kind of task. The first is the default, and modules load only when they are used."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ModelEntry:
    title: str
    # What it is, and what it sees.
    summary: str
    # "module:function", from a Lesson to a Prediction.
    target: str
    needs_embedding: bool = True
    floor: bool = False
    epochs: int | None = None


def _floor(title: str, summary: str, function: str) -> ModelEntry:
    return ModelEntry(title, summary, f"{_HERE}.floors:{function}", needs_embedding=False, floor=True)


_HERE = "obsr_core.models"
_REGIONS = {
    "mlp": ModelEntry("MLP", "The paper's network. Sees the embedding only.", f"{_HERE}.mlp:mlp", epochs=50),
    "ridge": ModelEntry("Ridge", "A linear probe. Sees the embedding only.", f"{_HERE}.probes:ridge"),
    "boosted": ModelEntry("Boosted trees", "A LightGBM probe. Sees the embedding only.", f"{_HERE}.probes:boosted"),
    "best": ModelEntry(
        "Best",
        "Trees and a ridge on kriged labels. Sees the embedding, position, and training labels nearby.",
        f"{_HERE}.best_regions:best",
    ),
    "mean": _floor("Training mean", "Predicts the training mean everywhere.", "mean"),
    "neighbours": _floor("Nearest cells", "The inverse-distance mean of the 10 nearest training cells.", "neighbours"),
}
_TTE = {
    "lstm": ModelEntry(
        "LSTM", "The paper's network. Sees the path's embeddings only.", f"{_HERE}.lstm_tte:lstm", epochs=50
    ),
    "boosted": ModelEntry(
        "Boosted trees",
        "LightGBM. Sees the path's length and embeddings, and the departure time.",
        f"{_HERE}.trees_tte:boosted",
    ),
    "best": ModelEntry(
        "Best",
        "Trees on a route model. Sees the embedding, position, departure time, and training trips' durations.",
        f"{_HERE}.trees_tte:best",
    ),
    "speed": _floor("Constant speed", "Cells in the path times the median seconds a cell.", "speed"),
}
_HMP = {
    "lstm": ModelEntry(
        "LSTM with attention",
        "The paper's network. Sees the history's embeddings only.",
        f"{_HERE}.lstm_hmp:lstm",
        epochs=10,
    ),
    "markov": ModelEntry(
        "Markov",
        "Counts what training trips did after the same last cells.",
        f"{_HERE}.markov:markov",
        needs_embedding=False,
    ),
    "best": ModelEntry(
        "Best",
        "Trees on route counts. Sees the embedding, position, departure time, and training trips' routes.",
        f"{_HERE}.best_hmp:best",
    ),
    "random": _floor("Random", "Steps to any neighbour.", "random"),
    "straight": _floor("Straight on", "Keeps the heading of the last three moves.", "straight"),
}


def models_for(task: str) -> dict[str, ModelEntry]:
    return {"tte": _TTE, "hmp": _HMP}.get(task, _REGIONS)


def floors_for(task: str) -> list[str]:
    return [name for name, entry in models_for(task).items() if entry.floor]
