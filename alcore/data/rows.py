"""The feature matrix as kernels take it, and its products with the weights."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from alcore.compiled import inlined, kernel, prefetch

Floats = NDArray[np.float64]


class Rows(NamedTuple):
    """A CSR matrix. Unsigned indices spare a test for negative ones."""

    starts: NDArray[np.int64]
    columns: NDArray[np.uint32]
    values: Floats


def rows_of(matrix: sparse.csr_array) -> Rows:
    columns = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
    return Rows(matrix.indptr.astype(np.int64), columns, matrix.data)


@inlined
def score_rows(rows: Rows, first: int, weights: Floats, out: Floats) -> None:
    """f_y(x, t) = α^y · Φ(x, t) for the `len(out)` variables from `first` on (Roth & Small, §4)."""
    starts, columns, values = rows
    n_labels = weights.shape[1]
    for t in range(len(out)):
        begin, end = np.uint64(starts[first + t]), np.uint64(starts[first + t + 1])
        if n_labels == 4:  # too few for vector instructions, but the sums fit in registers
            a = b = c = d = 0.0
            for j in range(begin, end):
                a += values[j] * weights[columns[j], 0]
                b += values[j] * weights[columns[j], 1]
                c += values[j] * weights[columns[j], 2]
                d += values[j] * weights[columns[j], 3]
            out[t, 0], out[t, 1], out[t, 2], out[t, 3] = a, b, c, d
            continue
        for k in range(n_labels):
            out[t, k] = 0.0
        for j in range(begin, end):
            value, column = values[j], columns[j]
            _look_ahead(columns, j, weights)
            for k in range(n_labels):
                out[t, k] += value * weights[column, k]


def all_scores(rows: Rows, weights: Floats, out: Floats | None = None) -> Floats:
    """The local score of each label of each variable."""
    out = np.empty((len(rows.starts) - 1, weights.shape[1])) if out is None else out
    _score_all(rows, weights, out)
    return out


@kernel
def _score_all(rows: Rows, weights: Floats, out: Floats) -> None:
    score_rows(rows, 0, weights, out)


@kernel
def add_transposed(rows: Rows, amounts: Floats, out: Floats) -> None:
    """out[:, k] += Σ_t amounts[t, k] · Φ(x, t): the chain rule through `all_scores`."""
    starts, columns, values = rows
    for t in range(len(amounts)):
        for j in range(np.uint64(starts[t]), np.uint64(starts[t + 1])):
            value, column = values[j], columns[j]
            _look_ahead(columns, j, out)
            for k in range(amounts.shape[1]):
                out[column, k] += value * amounts[t, k]


@inlined
def _look_ahead(columns: NDArray[np.uint32], j: int, weights: Floats) -> None:
    """Order the weights of a feature that comes soon: most are too rare to be in the cache."""
    size = np.uint64(weights.strides[0])
    soon = columns[min(np.uint64(j) + np.uint64(24), np.uint64(len(columns) - 1))]
    first = weights.ctypes.data + soon * size
    prefetch(first)
    prefetch(first + size // np.uint64(2))
    prefetch(first + size - np.uint64(1))
