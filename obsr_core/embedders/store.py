"""Users' vectors in the workspace, so that their runs can be repeated and they can be browsed."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from obsr_core.embedders.base import Embedding
from obsr_core.embedders.identity import Identity
from obsr_core.embedders.means import at_resolution_of, between_resolutions
from obsr_core.embedders.own import Own
from obsr_core.errors import ObsrError
from obsr_core.grid.cells import cells_to_hex, cells_to_latlon, hex_to_cells, resolutions_of
from obsr_core.grid.sphere import bounds
from obsr_core.grid.spots import Spots
from obsr_core.storage import workspace

RECORD = "embedding.json"
_VALUES_A_GROUP = 1_000_000


def identify(embedding: Embedding) -> str:
    return workspace.fingerprint(embedding.cells, embedding.vectors)


def _root() -> Path:
    return workspace.home() / "embeddings"


def keep(embedding: Embedding, identity: Identity, dataset: str, method: str = "") -> str:
    """Returns the hash of the values, under which they are stored."""
    key = identify(embedding)
    with workspace.scratch() as scratch, workspace.lock(f"embedding-{key}"):
        known = next((record for record in _readable(key)), {})
        record = {
            "fingerprint": key,
            "label": identity.name,
            "identity": identity.model_dump(include={"label", "parameters", "labelled", "own_seed"}),
            "datasets": sorted({dataset, *known.get("datasets", [])}),
            "resolution": embedding.resolution,
            "columns": embedding.columns,
            "method": method,
            "created": workspace.now(),
        }
        vectors = pa.FixedSizeListArray.from_arrays(np.ravel(embedding.vectors), len(embedding.columns))
        pq.write_table(
            pa.table({"cell": cells_to_hex(embedding.cells), "vector": vectors}),
            scratch / "vectors.parquet",
            row_group_size=_VALUES_A_GROUP // len(embedding.columns) + 1,
            use_dictionary=False,
        )
        workspace.commit_table(_root() / key, RECORD, record, scratch / "vectors.parquet")
    return key


def find_stored(key: str) -> dict[str, Any] | None:
    known = workspace.is_name(key) and (_root() / key / RECORD).exists()
    return workspace.read_record(_root() / key / RECORD) if known else None


def _readable(keys: str) -> list[dict[str, Any]]:
    records = []
    for path in sorted(_root().glob(f"{keys}/{RECORD}")):
        try:
            records.append(workspace.read_record(path))
        except ObsrError:  # A damaged one is named when a run asks for it, and is mended by uploading it again.
            continue
    return records


def stored_for(dataset: str) -> list[dict[str, Any]]:
    return [record for record in _readable("*") if dataset in record["datasets"]]


def load_stored(key: str) -> Embedding:
    try:
        columns = (find_stored(key) or {})["columns"]
        with pq.ParquetFile(workspace.table_path(_root() / key, key), pre_buffer=False) as file:
            cells = hex_to_cells(file.read(["cell"])["cell"])
            vectors, start = np.empty((len(cells), len(columns)), np.float32), 0
            for batch in file.iter_batches(_VALUES_A_GROUP // len(columns) + 1, columns=["vector"]):
                vectors[start : start + len(batch)] = batch[0].flatten().to_numpy().reshape(len(batch), -1)
                start += len(batch)
    except (KeyError, OSError, ValueError, pa.ArrowException) as error:
        raise ObsrError(f"The stored embedding {key} is missing or damaged. Give its file again.") from error
    return Embedding(cells, vectors, columns)


class Stored(Own):
    is_screened = True

    def __init__(self, record: dict[str, Any]) -> None:
        self.key = record["fingerprint"]
        self.identity = Identity(**record.get("identity", {"label": record["label"]}))
        self.resolution = record["resolution"]
        self.method = self._first_method = record.get("method", "")

    @property
    def origin(self) -> str:
        return self.key

    def extent(self) -> list[float]:
        return bounds(*cells_to_latlon(load_stored(self.key).cells))

    def transform(self, cells: np.ndarray) -> Embedding:
        self.method = self.method_at(int(resolutions_of(cells[:1])[0]))
        return at_resolution_of(cells, load_stored(self.key))

    def at(self, spots: Spots, cells: np.ndarray) -> Embedding:
        return load_stored(self.key).looked_up(spots)

    def method_at(self, resolution: int) -> str:
        return (self._first_method + between_resolutions(self.resolution or resolution, resolution)).strip()
