"""A `Tagger`'s query: the passages that cover the most uncertainty in the pool for their time."""

import numpy as np
from scipy import sparse

from alcore._utils.arrays import Floats, Ints
from alcore.data.spans import OUTSIDE, split_label
from alcore.selection.cost import Cost, Seconds
from alcore.selection.pool import Pool

CANDIDATES = 1200  # the most uncertain words, which are compared with each other
MOST_WEIGHT = 10  # of a rare type


def coverage(pool: Pool) -> Floats:
    """Whole instances, chosen greedily for the uncertainty that they newly cover in a second.

    A word's uncertainty is 1 − P(its prediction), and more if it may be of a rare type. An instance
    covers each of the most uncertain words by the squared cosine to its own nearest such word. It
    takes the time to read it, and to mend its expected mistakes.
    """
    cost = Seconds() if pool.cost == Cost() else pool.cost
    n_words = len(pool.instance)
    wrong = np.maximum(1 - pool.probabilities[np.arange(n_words), pool.prediction], 1e-9)
    worth = wrong + pool.probabilities @ _rarity(pool)
    worth *= pool.offered * (1 + 1e-6 * pool.rng.random(n_words))
    seconds = cost.reading(pool.lengths) + 1e-9
    answers = wrong if isinstance(cost, Seconds) else pool.offered
    seconds += cost.answer * np.bincount(pool.instance, answers, len(pool))
    alone = np.bincount(pool.instance, worth, len(pool)) / seconds
    priorities = -alone / (1 + alone.max())  # from -1 to 0, and so after the chosen ones
    words = np.sort(np.argsort(-worth, kind="stable")[:CANDIDATES])
    if len(words := words[worth[words] > 0]):
        instances, first = np.unique(pool.instance[words], return_index=True)
        covers = np.maximum.reduceat(likeness(pool, words), first)
        chosen = _greedy(covers, worth[words], seconds[instances], pool.batch_size)
        priorities[instances[chosen]] = np.arange(-len(chosen), 0) - 1
    return priorities


def _rarity(pool: Pool) -> Floats:
    """For each label, a weight that grows once its type has under half the mean type's spans."""
    names, kinds = np.unique([str(split_label(x)[1]) for x in pool.labels], return_inverse=True)
    given = np.where(pool.revealed, kinds[pool.known], -1)
    begins = (np.diff(given, prepend=-1) != 0) | (np.diff(pool.instance, prepend=-1) != 0)
    counts = np.bincount(given[begins & pool.revealed], minlength=len(names))
    is_type = names != OUTSIDE
    mean = counts[is_type].sum() / max(is_type.sum(), 1)
    return (is_type * np.clip(mean / (counts + 1) - 2, 0, MOST_WEIGHT))[kinds]


def _greedy(covers: np.ndarray, worth: Floats, seconds: Floats, count: int) -> list[int]:
    """Rows of `covers[instance, word]` in the order of asking. It is left with what they add."""
    chosen: list[int] = []
    while len(chosen) < count and (gains := covers @ worth.astype(covers.dtype) / seconds).any():
        chosen.append(int(gains.argmax()))
        np.maximum(covers - covers[chosen[-1]], 0, out=covers)
    return chosen


def likeness(pool: Pool, words: Ints) -> np.ndarray:
    """The squared cosines between words: of their vectors, or without any, of their features."""
    rows = pool.vectors(words)
    if not rows.shape[1]:
        rows = sparse.csr_array(pool.features[words], dtype=np.float32)
    products = rows @ rows.T
    products = products.toarray() if sparse.issparse(products) else products
    lengths = np.sqrt(products.diagonal()) + 1e-9
    return np.clip(products / lengths / lengths[:, None], 0, 1) ** 2
