"""Sparse matrices with a row for each cell."""

import numpy as np
from scipy import sparse


def rows_or_zeros(matrix: sparse.csr_array, rows: np.ndarray) -> sparse.csr_array:
    """Row -1 is a row of zeros."""
    padded = sparse.csr_array(
        (matrix.data, matrix.indices, np.append(matrix.indptr, matrix.indptr[-1])),
        shape=(matrix.shape[0] + 1, matrix.shape[1]),
    )
    return padded[rows]


def to_arrays(matrix: sparse.csr_array) -> dict[str, np.ndarray]:
    return {"data": matrix.data, "indices": matrix.indices, "indptr": matrix.indptr, "shape": np.array(matrix.shape)}


def from_arrays(arrays: dict[str, np.ndarray]) -> sparse.csr_array:
    return sparse.csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), shape=tuple(arrays["shape"]))
