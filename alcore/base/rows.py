"""The feature matrix, sparse or dense, as kernels take it, and its products with the weights."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from alcore._native.compiled import TUNED, check_signals, inlined, inlined_method, kernel, prefetch
from alcore._native.lanes import (
    WIDTH,
    add,
    add_to,
    full,
    load,
    load_four,
    multiply,
    store,
    store_four,
)
from alcore._utils.arrays import Floats, Ints

BLOCK_CELLS = 2**16
CACHED = 2**17  # weights that stay in a processor's cache


@dataclass(frozen=True, eq=False)
class Dense:
    """The rows `index` of a C-ordered `table` of float32 or float64. Taking rows copies none."""

    table: np.ndarray
    index: Ints

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.index), self.table.shape[1]

    @property
    def size(self) -> int:
        return len(self.index) * self.table.shape[1]

    def __getitem__(self, rows: Ints | slice) -> "Dense":
        return Dense(self.table, self.index[rows])

    def toarray(self) -> Floats:
        return self.table[self.index].astype(np.float64, copy=False)

    def tocsr(self) -> sparse.csr_array:
        return sparse.csr_array(self.toarray())

    def blocks(self) -> Iterator[Floats]:
        """The rows, a few at a time."""
        step = max(BLOCK_CELLS // self.shape[1], 1)
        return (self[first : first + step].toarray() for first in range(0, len(self.index), step))


Matrix: TypeAlias = sparse.csr_array | Dense


class Rows(NamedTuple):
    """A CSR matrix. Unsigned indices spare a test for negative ones.

    The rows of a dense matrix all share one row of `columns`; `entries` reads either kind.
    """

    starts: NDArray[np.int64]
    columns: NDArray[np.uint32]
    values: Floats


def rows_of(matrix: Matrix) -> Rows:
    if isinstance(matrix, Dense):
        width, values = matrix.shape[1], matrix.table.reshape(-1)
        starts = np.append(matrix.index * width, len(values))
        return Rows(starts, np.arange(width, dtype=np.uint32), values)
    columns = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
    return Rows(matrix.indptr.astype(np.int64), columns, matrix.data)


def normalize(matrix: Matrix) -> None:
    """Scale each row of a newly stacked matrix to length 1, in place."""
    rows = rows_of(matrix)
    _normalize(rows.starts, rows.values)


def sum_of_squares(matrix: Matrix) -> float:
    blocks = matrix.blocks() if isinstance(matrix, Dense) else [matrix.data]
    return float(sum(np.square(block).sum() for block in blocks))


@inlined
def entries(rows: Rows, t: int) -> tuple[Any, Any, Any]:
    """Row t has `values[j]` in the column `columns[j - shift]`, for j from `start` up to `end`."""
    start = np.uint64(rows.starts[t])
    if len(rows.columns) < len(rows.values):
        return start, start + np.uint64(len(rows.columns)), start
    return start, np.uint64(rows.starts[t + 1]), np.uint64(0)


@inlined_method
def score_rows(rows: Rows, first: int, weights: Floats, out: Floats) -> None:
    """f_y(x, t) = α^y · Φ(x, t) for the `len(out)` variables from `first` on (Roth & Small, §4)."""
    if not TUNED and weights.shape[1] <= 4:
        _score_few(rows, first, weights, out)
        return
    _, columns, values = rows
    for t in range(len(out)):
        start, end, shift = entries(rows, first + t)
        for k in range(0, weights.shape[1], WIDTH):
            total = full(0.0)
            for j in range(start, end):
                _look_ahead(columns, j - shift, weights, k)
                total = add(total, multiply(full(values[j]), load(weights, columns[j - shift], k)))
            store(out, t, k, total)


@inlined
def _score_few(rows: Rows, first: int, weights: Floats, out: Floats) -> None:
    """Up to four labels, for which plain lanes would work in vain. Spare sums repeat the last."""
    _, columns, values = rows
    last = weights.shape[1] - 1
    k1, k2, k3 = np.uint64(min(1, last)), np.uint64(min(2, last)), np.uint64(min(3, last))
    for t in range(len(out)):
        f0 = f1 = f2 = f3 = 0.0
        start, end, shift = entries(rows, first + t)
        for j in range(start, end):
            column, value = columns[j - shift], values[j]
            f0 += value * weights[column, 0]
            f1 += value * weights[column, k1]
            f2 += value * weights[column, k2]
            f3 += value * weights[column, k3]
        out[t, 0], out[t, k1], out[t, k2], out[t, k3] = f0, f1, f2, f3


@inlined_method
def move(rows: Rows, t: int, label: int, rival: int, amount: float, weights: Floats) -> None:
    """Add `amount` times row t to the weights of `label`, and take it from those of `rival`."""
    start, end, shift = entries(rows, t)
    for j in range(start, end):
        column, value = rows.columns[j - shift], amount * rows.values[j]
        weights[column, label] += value
        weights[column, rival] -= value


def all_scores(rows: Any, weights: Floats, out: Floats | None = None) -> Floats:
    """The local score of each label of each variable."""
    out = np.empty((len(rows.starts) - 1, weights.shape[1])) if out is None else out
    _score_all(rows, np.ascontiguousarray(weights, np.float64), out)
    return out


@kernel
def _score_all(rows: Rows, weights: Floats, out: Floats) -> None:
    clock = 0
    for first in range(0, len(out), 1024):
        clock = check_signals(clock)
        score_rows(rows, first, weights, out[first : first + 1024])


@kernel
def add_transposed(rows: Rows, amounts: Floats, out: Floats) -> None:
    """out[:, k] += Σ_t amounts[t, k] · Φ(x, t): the chain rule through `all_scores`."""
    _, columns, values = rows
    clock = 0
    for t in range(len(amounts)):
        if t % 1024 == 0:
            clock = check_signals(clock)
        start, end, shift = entries(rows, t)
        for k in range(0, amounts.shape[1], WIDTH):
            own = load(amounts, t, k)
            for j in range(start, end):
                _look_ahead(columns, j - shift, out, k)
                add_to(out, columns[j - shift], k, multiply(full(values[j]), own))


@kernel
def _normalize(starts: np.ndarray, values: Floats) -> None:
    for t in range(len(starts) - 1):
        row, squares = values[starts[t] : starts[t + 1]], 0.0
        for value in row:
            squares += value * value
        if squares > 0:
            for j in range(len(row)):
                row[j] /= np.sqrt(squares)


@inlined
def _look_ahead(columns: NDArray[np.uint32], j: int, weights: Floats, k: int) -> None:
    """Order the weights of a feature that comes soon, if there are too many for the cache."""
    if weights.size > CACHED:
        soon = columns[min(np.uint64(j) + np.uint64(40), np.uint64(len(columns) - 1))]
        for cell in k, min(k + WIDTH, weights.shape[1]) - 1:  # they may lie in two lines of it
            prefetch(weights.ctypes.data + np.uint64(8) * np.uint64(soon * weights.shape[1] + cell))


# A faster form of binary features, for tasks with up to four labels.
#
# Every sum is rounded as in the general form. It takes a third off the time of the paper's curves.


MOST_LABELS = 4
#: Fewer entries than this are not worth kernels of their own.
LEAST_PACKED = 2**17
_SIGNS = np.eye(MOST_LABELS)


class Packed(NamedTuple):
    """Rows whose entries share one value, as binary features do, scaled or not.

    Row t has `value[t]` in the first `size[t]` of `columns[starts[t]:starts[t + 1]]`. The others
    name a spare row of zeros below the weights. They give most rows one length, so that the
    processor foresees where a row ends.

    `labels` has an entry for each label. A tuple's length is part of its type, so the compiler
    can unroll the loops over labels in all that follows a check against it.
    """

    starts: Ints
    columns: NDArray[np.uint16]
    size: NDArray[np.uint16]
    value: Floats
    labels: tuple[int, ...] = ()

    def score_rows(self, first: int, weights: Floats, out: Floats) -> None:
        if out.shape[1] != len(self.labels):
            raise ValueError("the scores need a column for each label")
        columns, one = self.columns, np.uint64(1)
        for t in range(len(out)):
            row = np.uint64(first + t)
            value, total = full(self.value[row]), full(0.0)
            j, end = np.uint64(self.starts[row]), np.uint64(self.starts[row + one])
            while j < end:
                for _ in range(4):
                    total = add(total, multiply(value, load_four(weights, columns[j])))
                    j += one
            store_four(out, t, total)

    def move(self, t: int, label: int, rival: int, amount: float, weights: Floats) -> None:
        signs = add(load_four(_SIGNS, label), multiply(full(-1.0), load_four(_SIGNS, rival)))
        step, start = multiply(full(amount * self.value[t]), signs), np.uint64(self.starts[t])
        for j in range(start, start + self.size[t]):
            store_four(weights, self.columns[j], add(load_four(weights, self.columns[j]), step))


def pack(matrix: Matrix) -> Packed | None:
    """The matrix as `Packed`, if it has that form and is large enough to gain by it."""
    if not TUNED or matrix.size < LEAST_PACKED or matrix.shape[1] >= 2**16:
        return None
    rows, n = rows_of(matrix), matrix.shape[0]
    size, value = np.zeros(n, np.uint16), np.zeros(n)
    if not _measure(rows, size, value):
        return None
    usual = min(np.quantile(size[:: len(size) // 1000 + 1], 0.9), 1.5 * size.mean())
    starts = np.append(0, np.cumsum((np.maximum(size, np.int64(usual)) + 3) // 4 * 4))
    columns = np.full(starts[-1] + 1, matrix.shape[1], np.uint16)
    _fill(rows, starts, matrix.shape[1], columns)
    return Packed(starts, columns, size, value)


@kernel
def _measure(rows: Rows, size: NDArray[np.uint16], value: Floats) -> bool:
    """Find each row's number of entries other than 0, and whether those are all one value."""
    for t in range(len(size)):
        start, end, _ = entries(rows, t)
        count, equal, own = 0, 0, 0.0
        for j in range(start, end):
            own = rows.values[j] if rows.values[j] != 0 else own
        for j in range(start, end):
            count += rows.values[j] != 0
            equal += rows.values[j] == own
        if equal < count:
            return False
        size[t], value[t] = count, own
    return True


@kernel
def _fill(rows: Rows, starts: Ints, spare: int, columns: NDArray[np.uint16]) -> None:
    for t in range(len(starts) - 1):
        start, end, shift = entries(rows, t)
        place = starts[t]
        for j in range(start, end):
            columns[place] = rows.columns[j - shift]
            place += rows.values[j] != 0
        columns[place] = spare
