"""The query for spans, which minds the answers and the words that a person reads for them."""

import numpy as np
from scipy import sparse

from alcore._utils.arrays import Floats, Ints
from alcore.selection.cost import Cost
from alcore.selection.diversity import doubt
from alcore.selection.pool import Pool
from alcore.selection.spans import span_numbers

READING = Cost(read_per_variable=0.05)  # unless prices are given, twenty words weigh as one answer
CANDIDATES, RANKED = 1200, 400  # spans that are compared with each other, and put in order


def worth_reading(pool: Pool) -> Floats:
    """`diverse` for spans: the sentences with the most doubt for their price, several spans each.

    A sentence costs its reading and its answers, and brings the number of its doubtful spans that
    is the best value. A span is worth more if other doubtful ones resemble it, and once it is
    chosen, they are worth less.
    """
    cost = READING if pool.cost == Cost() else pool.cost
    worth = _worth(pool)
    reading = cost.reading(pool.lengths)
    answer = max(cost.answer, 1e-9)
    alone = worth / (reading[pool.instance] + answer)
    words = np.sort(np.argsort(-worth * alone, kind="stable")[:CANDIDATES])
    words = words[worth[words] > 0]
    priorities = -alone / (1 + alone.max())  # from -1 to 0, and so after the ranked words
    likeness = _cosines(pool, words) ** 2
    typical = worth[words] * np.sqrt(likeness @ worth[words])
    ranked = _greedy(typical, likeness, pool.instance[words], reading, answer)
    priorities[words[ranked]] = np.arange(-len(ranked), 0) - 1
    return priorities


def _worth(pool: Pool) -> Floats:
    """The doubt about each predicted span, given to its most doubtful word."""
    if pool.probabilistic:
        worth = 1 - pool.probabilities[np.arange(len(pool)), pool.prediction]
    else:
        worth = doubt(pool)
    worth = np.where(
        pool.revealed | pool.repeated, 0, worth * (1 + 1e-6 * pool.rng.random(len(pool)))
    )
    numbers = span_numbers(pool.labels, pool.prediction, pool.instance)
    most = np.maximum.reduceat(worth, np.flatnonzero(np.diff(numbers, prepend=-1)))
    return np.where(worth == most[numbers], worth, 0)


def _cosines(pool: Pool, words: Ints) -> np.ndarray:
    """The cosines between words: of their vectors, or without any, of their features."""
    rows = pool.vectors(words)
    if not rows.shape[1]:
        rows = sparse.csr_array(pool.features[words], dtype=np.float32)
    products = rows @ rows.T
    products = products.toarray() if sparse.issparse(products) else products
    lengths = np.sqrt(products.diagonal()) + 1e-9
    return np.clip(products / lengths / lengths[:, None], 0, 1)


def _greedy(
    worth: Floats, likeness: np.ndarray, owner: Ints, reading: Floats, answer: float
) -> Ints:
    """Candidates in the order of asking. `owner` is sorted."""
    worth, first = worth.copy(), owner.searchsorted(owner)
    price = reading[owner] + answer * (np.arange(len(owner)) - first + 1)
    ranked: list[int] = []
    while len(ranked) < RANKED and worth.any():
        order = np.argsort(2 * owner - worth / worth.max(), kind="stable")
        totals = np.cumsum(worth[order])
        last = ((totals - (totals - worth[order])[first]) / price).argmax()
        for j in order[first[last] : last + 1].tolist():
            if worth[j] > 0:
                ranked.append(j)
                worth *= 1 - likeness[j]
                worth[j] = 0
    return np.array(ranked, dtype=np.int64)
