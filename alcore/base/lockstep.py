"""The scan of the legal labellings, for many instances that all have the same ones.

A block of instances goes through the rows of `table` together, so the processor adds several at a
time. Every sum is rounded, and every tie is broken, as in `inference.scan`. With that scan alone,
the paper's curves take 1.8 times as long.
"""

import numpy as np
from numpy.typing import NDArray

from alcore._native.compiled import inlined, kernel
from alcore._utils.arrays import Floats, Ints
from alcore.base.spaces import larger

BLOCK = 64
Table = NDArray[np.uint32]


@kernel
def decode_in_step(table: Table, scores: Floats, out: Ints) -> int:
    """Write the best labelling of every instance; return one that has none, or -1."""
    n, n_labels = table.shape[1], scores.shape[1]
    f, sums = np.zeros((n * n_labels, BLOCK)), np.zeros((n + 1, BLOCK))
    top, best = np.empty(BLOCK), np.empty(BLOCK, np.int64)
    for first in range(0, len(scores), n * BLOCK):
        size = _transpose(scores[first : first + n * BLOCK], n, f)
        top[:] = -np.inf
        for row in range(len(table)):
            _add_row(table, row, f, n_labels, sums)
            for b in range(size):
                best[b] = row if sums[n, b] > top[b] else best[b]
                top[b] = larger(top[b], sums[n, b])
        for b in range(size):
            if top[b] == -np.inf:
                return first // n + b
            for j in range(n):
                out[np.uint64(first + b * n + j)] = table[np.uint64(best[b]), j]
    return -1


@kernel
def rivals_in_step(table: Table, scores: Floats, best: Ints, rival: Ints, margin: Floats) -> None:
    """`spaces.rivals` of every instance."""
    n, n_labels = table.shape[1], scores.shape[1]
    f, sums = np.zeros((n * n_labels, BLOCK)), np.zeros((n + 1, BLOCK))
    marginals = np.empty_like(f)
    for first in range(0, len(scores), n * BLOCK):
        size = _transpose(scores[first : first + n * BLOCK], n, f)
        marginals[:] = -np.inf
        for row in range(len(table)):
            _add_row(table, row, f, n_labels, sums)
            for j in range(n):
                cell = np.uint64(j * n_labels + table[row, j])
                for b in range(size):
                    marginals[cell, b] = larger(marginals[cell, b], sums[n, b])
        for j in range(n):
            own = marginals[j * n_labels : (j + 1) * n_labels]
            for b in range(size):
                t = np.uint64(first + b * n + j)
                lead = own[np.uint64(best[t]), b]
                own[np.uint64(best[t]), b] = -np.inf
                other, top = -1, -np.inf
                for k in range(n_labels):
                    other = k if own[k, b] > top else other
                    top = larger(top, own[k, b])
                rival[t], margin[t] = other, lead - top


@inlined
def _transpose(scores: Floats, n: int, f: Floats) -> int:
    """Give each instance of a block a column of `f`, and return their number."""
    size, n_labels = len(scores) // n, scores.shape[1]
    for j in range(n):
        for k in range(n_labels):
            for b in range(size):
                f[np.uint64(j * n_labels + k), b] = scores[np.uint64(b * n + j), k]
    return size


@inlined
def _add_row(table: Table, row: int, f: Floats, n_labels: int, sums: Floats) -> None:
    """`sums[j]` becomes the total of the row's first j labels. It holds the previous row's."""
    shared = 0
    while row and table[row, shared] == table[row - 1, shared]:
        shared += 1
    for j in range(shared, table.shape[1]):
        before, after, term = sums[j], sums[j + 1], f[np.uint64(j * n_labels + table[row, j])]
        for b in range(len(after)):
            after[b] = before[b] + term[b]
