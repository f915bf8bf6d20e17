"""A faster form of binary features, for tasks with up to four labels.

Every sum is rounded as in the general form. It takes a third off the time of the paper's curves.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from alcore._native.compiled import TUNED, kernel
from alcore._native.lanes import (
    add,
    full,
    load_four,
    multiply,
    store_four,
)
from alcore._utils.arrays import Floats, Ints
from alcore.base.rows import Matrix, Rows, entries, rows_of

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

    def with_labels(self, n_labels: int) -> "Packed":
        return self._replace(labels=tuple(range(n_labels)))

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


def with_spare_row(weights: Floats) -> Floats:
    """The weights as `Packed` takes them: in four columns, above a row of zeros."""
    padded = np.zeros((len(weights) + 1, MOST_LABELS))
    padded[:-1, : weights.shape[1]] = weights
    return padded
