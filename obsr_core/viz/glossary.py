"""The words that need explaining. The pages and the manual's glossary are both made from these."""

import re

PAPER = "https://arxiv.org/abs/2510.05879"

TERMS = {
    "Baseline": "A prediction that uses no embedding, such as the average or kriging. A model has to beat the "
    "strongest one to be worth having. Files and Python call it `floor`.",
    "Benchmark": "Several embeddings put through the same tests, with a verdict on which is best.",
    "Cell": "One hexagon of H3, a grid that covers the Earth. Its resolution sets its size: 9 is 350 m across.",
    "Contest": "One thing to predict, with one test set. Embeddings are compared only within a contest.",
    "Embedding": "A list of numbers that describes a place, such as counts of what the map shows there. An embedder "
    "is what makes one.",
    "Fold": "One of several parts of the data. Each is hidden and predicted in turn, so every place gets tested.",
    "Future": "One path that a trip might take from here, with its probability.",
    "Gain": "What an embedding adds to a model that already knows where a place is, or what happened there before.",
    "Hot spot": "One of the cells with the highest forecast. Together they are 5% of the area.",
    "Interval": "A range that holds the truth as often as it says, such as 90% of the time.",
    "Known value": "What the data says of a place, such as its mean price. Files and Python call it a `label`.",
    "Kriging": "A prediction from the known values nearby, in which nearer ones count more.",
    "Map features": "Roads, buildings, shops and other shapes from OpenStreetMap. Most of our embeddings count them.",
    "Markov": "A forecast from what earlier trips did after passing the same cells.",
    "Model": "What learns to predict from an embedding. One that sees nothing else is also called a probe.",
    "OBSR paper": "Moska and others (2025), “OBSR: Open Benchmark for Spatial Representations”, whose tasks, datasets "
    f"and models are built in: {PAPER}",
    "RMSE": "The root of the mean squared error. It is above the average miss, since large misses count more.",
    "Run": "One model, trained and scored on one dataset. It is stored, and never computed twice.",
    "Seed": "A number that fixes all that is random. Another seed shows how much of a result is luck.",
    "Test set": "The part of the data that is hidden from a model, and then used to score it. A split chooses it.",
    "Unusual": "Unlike any place that the model learned from, so its prediction is a guess.",
    "Verdict": "Whether a difference is larger than luck would make it. “Unclear” does not mean equal.",
}
# Too common on the pages to be explained at each use.
_EVERYDAY = ("Cell", "Model", "Run")


def explanations(text: str) -> str:
    """Return, as Markdown, what each of the terms in a text means."""
    found = [term for term in TERMS if term not in _EVERYDAY and re.search(rf"\b{term}", text, re.IGNORECASE)]
    return as_markdown(*found)


def as_markdown(*terms: str) -> str:
    return "\n\n".join(f"**{term}:** {TERMS[term]}" for term in terms)
