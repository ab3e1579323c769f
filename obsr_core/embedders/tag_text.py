"""What a cell's tags mean, according to a sentence model. It needs the text extra."""

from dataclasses import dataclass

import numpy as np

from obsr_core.embedders.base import Area, Embedder, Embedding, Needs, numbered
from obsr_core.errors import ObsrError
from obsr_core.jobs import progress

_TAGS_A_BATCH = 128
_MOST_TOKENS = 32


def phrase(tag: str) -> str:
    """amenity=fast_food is "amenity: fast food", and building=yes is "building"."""
    return tag.removesuffix("=yes").replace("=", ": ", 1).replace("_", " ")


def sentence_vectors(texts: list[str], model: str) -> np.ndarray:
    """The mean of each text's tokens, at unit length. A model's own code is never run."""
    try:
        import transformers
    except ImportError as error:
        raise ObsrError('The embedder tag_text needs an extra. In the checkout, run: pip install ".[text]"') from error
    import torch

    progress.stage(f"Loading {model}")
    transformers.logging.disable_progress_bar()
    parts = []
    try:
        tokenise = transformers.AutoTokenizer.from_pretrained(model, trust_remote_code=False)
        network = transformers.AutoModel.from_pretrained(model, trust_remote_code=False, dtype=torch.float32)
        for start in range(0, len(texts), _TAGS_A_BATCH):
            batch = texts[start : start + _TAGS_A_BATCH]
            tokens = tokenise(batch, padding=True, truncation=True, max_length=_MOST_TOKENS, return_tensors="pt")
            with torch.no_grad():
                parts.append((network(**tokens).last_hidden_state * tokens["attention_mask"][..., None]).sum(dim=1))
    except (OSError, ValueError, ImportError) as error:
        raise ObsrError(
            f"The sentence model {model[:200]} could not be used: {' '.join(str(error).split())[:300]} "
            "Its first use downloads it. Without a network, give a folder: --param tag_text.model=FOLDER."
        ) from error
    return torch.nn.functional.normalize(torch.cat(parts)).numpy()


@dataclass
class TagText(Embedder):
    name = "tag_text"
    title = "Tag text"
    summary = "The mean of a sentence model's vectors of the cell's tags. Needs the text extra."
    needs = Needs.COUNTS

    # A name on the hub, or a folder.
    model: str = "sentence-transformers/all-MiniLM-L6-v2"

    def fit(self, area: Area, seed: int) -> None:
        assert area.counts
        self.counts = area.counts
        self._meanings = sentence_vectors([phrase(tag) for tag in area.counts.tags], self.model)

    def transform(self, cells: np.ndarray) -> Embedding:
        counts = self.counts.of(cells)
        vectors = counts @ self._meanings
        vectors /= counts.sum(axis=1).clip(1)[:, None]
        return Embedding(cells, vectors, numbered(self.name, vectors.shape[1]))
