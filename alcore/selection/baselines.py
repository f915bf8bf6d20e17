"""The strategies of other papers than Roth & Small's. None compares the pool with itself."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import entr

from alcore._utils.arrays import Floats
from alcore.selection.pool import Pool

_BLOCK = 32  # labelled candidates that are compared with the pool at once


def entropy(pool: Pool) -> Floats:
    """Highest entropy first: of a variable's marginal, or the mean of that over an instance."""
    return _by_candidate(pool, -entr(pool.probabilities).sum(axis=1))


def least_confidence(pool: Pool) -> Floats:
    """The probability of the prediction, for a variable or for a whole instance."""
    if pool.unit == "instance":
        return pool.confidence
    return pool.probabilities[np.arange(len(pool)), pool.prediction]


def mnlp(pool: Pool) -> Floats:
    """The prediction's log-probability over the instance's length (Shen et al., 2018, §4)."""
    hidden = np.bincount(pool.instance, ~pool.revealed, len(pool))
    return np.log(np.maximum(pool.confidence, np.finfo(float).tiny)) / np.maximum(hidden, 1)


def committee(pool: Pool, size: int = 3) -> Floats:
    """Query by committee: the highest vote entropy first (Settles & Craven, 2008, §3.2).

    Each member is trained on the labelled instances, sampled with replacement.
    """
    labelled = np.unique(pool.instance[pool.revealed])
    votes = np.zeros(pool.scores.shape)
    for _ in range(size if len(labelled) else 0):
        member = pool.refit(instances=pool.rng.choice(labelled, len(labelled)))
        votes[np.arange(len(votes)), member.prediction] += 1 / size
    return _by_candidate(pool, -entr(votes).sum(axis=1))


def density(pool: Pool, beta: float = 1.0) -> Floats:
    """Information density: entropy × (mean cosine with the pool)^β (Settles & Craven, 2008, §3.4).

    The mean of the cosines is one product, with the mean direction. If features can be negative,
    so can cosines, and they are mapped from [-1, 1] to [0, 1].
    """
    X = pool.embedding
    scale = 1 / np.sqrt(np.maximum(_squared_norms(X), 1e-300))
    cosines = scale * (X @ (X.T @ (scale * pool.askable))) / max(pool.askable.sum(), 1)
    likeness = (1 + cosines) / 2 if X.shape[1] and X.min() < 0 else cosines
    return np.where(pool.askable, entropy(pool), 0) * np.maximum(likeness, 0) ** beta


def core_set(pool: Pool) -> Floats:
    """k-center greedy: the farthest from all labelled or chosen ones (Sener & Savarese, 2018)."""
    X = pool.embedding
    norms = _squared_norms(X)

    def distances(centres: Any) -> Floats:
        products = X @ _dense(X[centres]).T
        return (norms[centres] - 2 * products).min(axis=1) + norms

    is_labelled = pool.revealed if pool.unit != "instance" else pool.min(pool.instance) == np.inf
    nearest, covered = pool.state.get("core_set", (None, is_labelled))
    if nearest is None or len(covered) != len(pool) or (covered & ~is_labelled).any():
        nearest, covered = np.full(len(pool), np.inf), np.zeros(len(pool), dtype=bool)
    new = np.flatnonzero(is_labelled & ~covered)
    for first in range(0, len(new), _BLOCK):
        nearest = np.minimum(nearest, distances(new[first : first + _BLOCK]))
    pool.state["core_set"] = nearest, is_labelled
    start = np.argmax(nearest if is_labelled.any() else pool.rng.random(len(pool)))
    return _spread(pool, nearest, lambda j: distances([j]), int(start), np.argmax)


def badge(pool: Pool) -> Floats:
    """BADGE: k-means++ seeding on the gradients of the last layer (Ash et al., 2020).

    A variable's gradient is (p − e_ŷ) ⊗ x, and an instance's is the sum over its variables. None
    is written out, since ⟨r ⊗ x, r' ⊗ x'⟩ = ⟨r, r'⟩ ⟨x, x'⟩.
    """
    norms, products = gradient_products(pool)

    def draw(squares: Floats) -> int:
        totals = np.cumsum(np.maximum(squares, 0))
        at = totals.searchsorted(pool.rng.random() * totals[-1], side="right")
        return int(at if totals[-1] > 0 else pool.rng.choice(np.flatnonzero(squares > -np.inf)))

    start = np.argmax(np.where(pool.askable, norms, -np.inf))
    far = np.full(len(pool), np.inf)
    return _spread(pool, far, lambda j: norms + norms[j] - 2 * products(j), int(start), draw)


def gradient_products(pool: Pool) -> tuple[Floats, Callable[[int], Floats]]:
    """Each candidate's squared gradient, and a function for the products of all with one."""
    X, residuals = pool.representation, pool.probabilities.copy()
    residuals[np.arange(len(residuals)), pool.prediction] -= 1
    if pool.unit != "instance":
        norms = _squared_norms(X) * _squared_norms(residuals)
        return norms, lambda j: (X @ _dense(X[[j]])[0]) * (residuals @ residuals[j])

    def products(i: int) -> Floats:
        own = np.flatnonzero(pool.instance == i)
        gradient = X[own].T @ residuals[own].astype(X.dtype)
        each = ((X @ gradient) * residuals).sum(axis=1)
        return np.bincount(pool.instance, each, len(pool)).astype(float)

    return np.sum([_squared_norms(pool.sums(X, r)) for r in residuals.T], axis=0), products


def _spread(
    pool: Pool,
    nearest: Floats,
    distances: Callable[[int], Floats],
    start: int,
    pick: Callable[[Floats], Any],
) -> Floats:
    """A batch in which each next candidate is picked by its squared distance from the nearest."""
    if pool.batch_size >= pool.askable.sum():
        return np.zeros(len(pool))
    nearest = np.where(pool.askable, nearest, -np.inf)
    chosen = [start if pool.askable[start] else int(np.argmax(nearest))]
    while len(chosen) < pool.batch_size:
        nearest = np.minimum(nearest, distances(chosen[-1]))
        nearest[chosen[-1]] = -np.inf
        chosen.append(int(pick(nearest)))
    return pool.in_order(chosen)


def _by_candidate(pool: Pool, values: Floats) -> Floats:
    return pool.mean(values) if pool.unit == "instance" else values


def _squared_norms(X: Any) -> Floats:
    squares = X.multiply(X).sum(axis=1) if sparse.issparse(X) else np.einsum("ij,ij->i", X, X)
    return np.asarray(squares, dtype=float)


def _dense(X: Any) -> np.ndarray:
    return X.toarray() if sparse.issparse(X) else X
