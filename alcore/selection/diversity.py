"""Queries beyond the paper's, which choose a batch without repeats and mind what it costs."""

import numpy as np
import pandas as pd

from alcore._native.compiled import inlined, kernel
from alcore._utils.arrays import Flags, Floats, Ints
from alcore.base.rows import Dense, Matrix, Rows, entries, rows_of, sum_of_squares
from alcore.selection.pool import Pool


def max_marginal(pool: Pool) -> Floats:
    """The best feasible total, less the best feasible total with this variable changed."""
    return pool.margin


def diverse(pool: Pool) -> Floats:
    """`max_marginal` for batches: it passes over variables that repeat what is asked already.

    A variable repeats another if one answer would settle both, or if they share their features.
    """
    margin, repeats = _scaled_margin(pool)
    # Coverage matters while the model is poor, so the margin gains weight as labels come in.
    weight = min(1 + 20 * pool.revealed.mean(), 8)
    certainty = ((margin + 0.5) * np.where(repeats, 4, 1)) ** weight
    # A round seldom asks for more than this, and the rest need no ranking among themselves.
    count = max(500, int(pool.revealed.sum()) // 2)
    return by_coverage(pool.matrix, pool.revealed, certainty, count)


def doubt(pool: Pool) -> Floats:
    """What an answer is worth: exp(−margin / 2τ), and a quarter of that if it repeats another."""
    margin, repeats = _scaled_margin(pool)
    return np.exp(-margin / 2) * np.where(repeats, 0.25, 1)


def _scaled_margin(pool: Pool) -> tuple[Floats, Flags]:
    """Margins in units of τ, below which a tenth of them lie, and which variables are repeats.

    Variables of one instance that share a margin share their rival labelling, so one answer
    settles them all. All but one of them, chosen at random, are repeats.
    """
    margin = np.where(pool.revealed, np.inf, np.maximum(pool.margin, 0))
    free = pool.rng.permutation(np.flatnonzero(margin < np.inf))
    untied = margin[free][margin[free] > 1e-9 * margin[free].max(initial=0)]
    margin = (margin / (np.quantile(untied, 0.1) if len(untied) else 1.0)).round(7)
    repeats = np.zeros(len(margin), dtype=bool)
    repeats[free] = pd.Index(margin[free] + 1j * pool.instance[free]).duplicated()
    return margin, repeats


def value_for_money(pool: Pool) -> Floats:
    """The most `doubt` for each unit of `pool.cost`.

    A whole instance costs its reading and all its answers. Asked of variables, this picks in each
    instance the subset with the best ratio, which is some number of its most doubtful variables,
    and gives them all that ratio. The others cost only their answers once the instance is read.
    """
    worth, reading = doubt(pool), pool.cost.reading(pool.lengths)
    answer = max(pool.cost.answer, 1e-9 * max(reading.max(), 1))
    if pool.unit == "instance":
        hidden = np.bincount(pool.instance, ~pool.revealed, len(pool))
        total = np.bincount(pool.instance, worth, len(pool))
        return -total / (reading + answer * np.maximum(hidden, 1))
    ranked = np.lexsort((-worth, pool.instance))
    first = (np.cumsum(pool.lengths) - pool.lengths)[pool.instance]
    running = np.cumsum(worth[ranked])
    size = np.arange(len(pool)) - first + 1
    ratio = np.empty(len(pool))
    ratio[ranked] = (running - (running - worth[ranked])[first]) / (
        reading[pool.instance] + answer * size
    )
    # A trace of noise for each instance keeps its subset together when instances tie.
    best = pool.min(-ratio) * (1 - 1e-9 * pool.rng.random(len(pool.lengths)))
    return np.maximum(best[pool.instance], -worth / answer)


# A greedy choice of variables whose features no label covers yet.


def by_coverage(features: Matrix, seen: Flags, certainty: Floats, count: int) -> Floats:
    """Priorities `certainty / novelty`, for which each of the first `count` sees those before it.

    A variable's novelty is Σ_j x_j² log(1 + N_j) / (1 + n_j), where N_j sums x_j² over the pool
    and n_j over the variables that are labelled or chosen. So a feature is worth most when it is
    common but has no label yet, which also makes for a good first round.
    """
    size = (
        sum(map(np.count_nonzero, features.blocks()))
        if isinstance(features, Dense)
        else features.nnz
    )
    rows, total = rows_of(features), sum_of_squares(features)
    unit = total / max(size, 1) or 1.0  # of the squares
    everywhere, covered = np.zeros((2, features.shape[1]))
    _cover(rows, np.arange(len(seen)), unit, everywhere)
    _cover(rows, np.flatnonzero(seen), unit, covered)
    state = rows, unit, np.log1p(everywhere), covered, certainty
    priorities, heap = np.full(len(certainty), np.inf), np.flatnonzero(certainty < np.inf)
    _update(*state, heap, priorities)
    left = _greedy(*state, count, heap, priorities)
    _update(*state, np.sort(heap[:left]), priorities)
    return priorities


@kernel
def _cover(rows: Rows, variables: Ints, unit: float, sums: Floats) -> None:
    for t in variables:
        start, end, shift = entries(rows, t)
        for j in range(start, end):
            sums[rows.columns[j - shift]] += np.float64(rows.values[j]) ** 2 / unit


@kernel
def _update(
    rows: Rows,
    unit: float,
    common: Floats,
    covered: Floats,
    certainty: Floats,
    variables: Ints,
    priorities: Floats,
) -> None:
    _, columns, values = rows
    for t in variables:
        novelty = 1e-12
        start, end, shift = entries(rows, t)
        for j in range(start, end):
            column = columns[j - shift]
            novelty += np.float64(values[j]) ** 2 / unit * common[column] / (1 + covered[column])
        priorities[t] = certainty[t] / novelty


@kernel
def _greedy(
    rows: Rows,
    unit: float,
    common: Floats,
    covered: Floats,
    certainty: Floats,
    count: int,
    heap: Ints,
    priorities: Floats,
) -> int:
    """Choose among the variables in `heap`. Returns how many are left at its start."""
    size = len(heap)
    for place in range(size // 2 - 1, -1, -1):
        _sink(heap, size, place, priorities)
    # Priorities only rise, so one that is still lowest when brought up to date is the true lowest.
    while size and count > 0:
        _update(rows, unit, common, covered, certainty, heap[:1], priorities)
        rival = heap[_child(heap, size, 0, priorities) if size > 1 else 0]
        if not priorities[heap[0]] > priorities[rival]:  # so that NaN, too, leaves the heap
            _cover(rows, heap[:1], unit, covered)
            size, count = size - 1, count - 1
            heap[0] = heap[size]
        _sink(heap, size, 0, priorities)
    return size


@inlined
def _sink(heap: Ints, size: int, place: int, keys: Floats) -> None:
    """Numba's `heapq` takes a second to compile, and twice the memory."""
    while 2 * place + 1 < size:
        child = _child(heap, size, place, keys)
        if not _is_before(heap[child], heap[place], keys):
            return
        heap[place], heap[child], place = heap[child], heap[place], child


@inlined
def _child(heap: Ints, size: int, place: int, keys: Floats) -> int:
    left = 2 * place + 1
    return left + (left + 1 < size and _is_before(heap[left + 1], heap[left], keys))


@inlined
def _is_before(a: int, b: int, keys: Floats) -> bool:
    return bool(keys[a] < keys[b] or (keys[a] == keys[b] and a < b))
