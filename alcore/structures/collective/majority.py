"""Cliques with the potential MAJ: Σ_y W[α, y] n_y, where α is the most frequent label (Sarawagi).

Among labels that tie for the majority, the one that scores most counts. So for a fixed α the
problem is to maximise Σ_u `phi[u, y_u]` + W[α, y_u] subject to n_y ≤ n_α for every y.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment, linprog

from alcore._native.compiled import check_signals, helper, kernel
from alcore._utils.arrays import Floats, Ints


@helper
def majority_score(counts: Ints, W: Floats) -> float:
    """The potential of a labelling with these counts."""
    top, most = -np.inf, counts.max()
    for alpha in range(len(counts)):
        if counts[alpha] == most:
            total = 0.0
            for y in range(len(counts)):
                total += W[alpha, y] * counts[y]
            top = max(top, total)
    return top


def exact_majority(phi: Floats, W: Floats) -> tuple[Ints, float]:
    """The best labelling and its score, by one assignment problem for each α and n_α = k.

    Each label has k places. Dummy nodes fill the spare ones, but may not take α's.
    """
    n, m = phi.shape
    best, top = np.zeros(n, np.int64), -np.inf
    for alpha, k in np.ndindex(m, n + 1):
        if k * m < n:
            continue
        label_of = np.repeat(np.arange(m), np.where(np.arange(m) == alpha, k, min(k, n - k)))
        dummies = np.tile(np.where(label_of == alpha, -np.inf, 0), (len(label_of) - n, 1))
        gains = np.vstack([(phi + W[alpha])[:, label_of], dummies])
        try:
            nodes, places = linear_sum_assignment(gains, maximize=True)
        except ValueError:  # the -inf scores leave no labelling with this majority
            continue
        if (total := gains[nodes, places].sum()) > top:
            best, top = label_of[places[:n]], float(total)
    return best, top


@kernel
def lagrangian_majority(phi: Floats, W: Floats, max_iter: int) -> tuple[Ints, float, float, Floats]:
    """The best labelling met, its score, and upper bounds on the optimum and each max-marginal.

    With a multiplier γ_y ≥ 0 for each n_y ≤ n_α, the nodes come apart, and
    L(α, γ) = Σ_u max_y (phi[u, y] + W[α, y] − γ_y + [y = α] Σγ) bounds the best score under α.
    Projected subgradient steps of Polyak's length lower each L until it meets the best score so
    far. The bound is the largest L, and need not come down to the optimum.
    """
    n, m = phi.shape
    best, top = np.zeros(n, np.int64), -np.inf
    gamma, bounds = np.zeros((m, m)), np.full((m, n, m), np.inf)
    lowest, rate, stalled = np.full(m, np.inf), np.full(m, 2.0), np.zeros(m, np.int64)
    labels, counts, price = np.empty(n, np.int64), np.empty(m, np.int64), np.empty(m)
    clock = 0
    for _ in range(max_iter):
        for alpha in range(m):
            clock = check_signals(clock)
            if lowest[alpha] <= top + 1e-9:
                continue
            for y in range(m):
                counts[y] = 0
                price[y] = W[alpha, y] + (gamma[alpha].sum() if y == alpha else -gamma[alpha, y])
            dual, nodes = _relaxed(phi, price, alpha, labels, counts, bounds[alpha])
            total = nodes + majority_score(counts, W)
            if total > top:
                best, top = labels.copy(), total
            stalled[alpha] = 0 if dual < lowest[alpha] - 1e-9 else stalled[alpha] + 1
            lowest[alpha] = min(lowest[alpha], dual)
            if stalled[alpha] == 5:  # the best score so far is too low a target
                rate[alpha], stalled[alpha] = rate[alpha] / 2, 0
            _step(gamma[alpha], counts, alpha, rate[alpha] * max(dual - top, 0.0))
    marginals = np.full((n, m), -np.inf)
    for alpha, u, y in np.ndindex(m, n, m):
        marginals[u, y] = max(marginals[u, y], bounds[alpha, u, y])
    return best, top, lowest.max(), marginals


@helper
def _relaxed(
    phi: Floats, price: Floats, alpha: int, labels: Ints, counts: Ints, bounds: Floats
) -> tuple[float, float]:
    """Give each node its best label at these prices, and lower `bounds`. Returns L and Σ phi."""
    n, m = phi.shape
    dual = nodes = 0.0
    for u in range(n):
        label = alpha
        for y in range(m):
            if phi[u, y] + price[y] > phi[u, label] + price[label]:
                label = y
        labels[u] = label
        counts[label] += 1
        nodes += phi[u, label]
        dual += phi[u, label] + price[label]
    for u in range(n):
        rest = dual - phi[u, labels[u]] - price[labels[u]]
        for y in range(m):
            bounds[u, y] = min(bounds[u, y], rest + phi[u, y] + price[y])
    return dual, nodes


@helper
def _step(gamma: Floats, counts: Ints, alpha: int, drop: float) -> None:
    """Move along n_y − n_α, so far that L would fall by `drop` if it were linear."""
    squares = 0
    for y in range(len(gamma)):
        if gamma[y] > 0 or counts[y] > counts[alpha]:
            squares += (counts[y] - counts[alpha]) ** 2
    for y in range(len(gamma) if squares else 0):
        gamma[y] = max(0.0, gamma[y] + drop * (counts[y] - counts[alpha]) / squares)


def lagrangian_bound(phi: Floats, W: Floats) -> float:
    """max_α min_γ L(α, γ): the least bound that any multipliers give.

    By duality it is the optimum when a node may be shared among labels, a linear program.
    """
    n, m = phi.shape
    one_each, counts = np.kron(np.eye(n), np.ones(m)), np.tile(np.eye(m), n)
    shares = [(0, int(finite)) for finite in np.isfinite(phi).ravel()]
    top = -np.inf
    for alpha in range(m):
        gains = np.nan_to_num(phi + W[alpha], neginf=0).ravel()
        found = linprog(-gains, counts - counts[alpha], np.zeros(m), one_each, np.ones(n), shares)
        top = max(top, -found.fun) if found.success else top
    return top
