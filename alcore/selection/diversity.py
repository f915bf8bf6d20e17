"""Queries beyond the paper's, which choose a batch without repeats and mind what it costs."""

import numpy as np
import pandas as pd

from alcore._utils.arrays import Flags, Floats
from alcore.selection.coverage import by_coverage
from alcore.selection.pool import Pool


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
