"""Dynamic programs on a chain: Viterbi, max-marginals and forward–backward.

With K labels, `steps` has shape (K + 1, K + 1). `steps[j, k]` scores label k directly after label
j, row K scores the first label and column K the last. Any score may be -inf. A chain here has at
least one variable.
"""

import numpy as np

from alcore._native.compiled import helper, inlined
from alcore._native.lanes import (
    WIDTH,
    Lanes,
    add,
    exp,
    full,
    if_greater,
    lane_sum,
    larger,
    largest,
    load,
    maximum,
    multiply,
    store,
)
from alcore._utils.arrays import Floats, Ints

# A product of two factors above exp(-SPREAD) and one above TINY cannot underflow.
SPREAD, TINY = 200.0, 1e-100


@helper
def path_score(scores: Floats, steps: Floats, path: Ints) -> float:
    """The score of a labelling."""
    score, j = 0.0, len(steps) - 1
    for t in range(len(path)):
        score += steps[j, path[t]] + scores[t, path[t]]
        j = path[t]
    return score + steps[j, len(steps) - 1]


@helper
def best_prefixes(scores: Floats, steps: Floats, out: Floats) -> None:
    """`out[t, k]`: the best score of the variables up to t, if t has label k."""
    n, K = scores.shape
    for k in range(K):
        out[0, k] = steps[K, k] + scores[0, k]
    for t in range(1, n):
        for k in range(0, K, WIDTH):
            top = full(-np.inf)
            for j in range(K):
                top = maximum(top, add(full(out[t - 1, j]), load(steps, j, k)))
            store(out, t, k, add(top, load(scores, t, k)))


@helper
def viterbi(scores: Floats, steps: Floats, out: Ints) -> float:
    """Write the best labelling to `out` and return its score. In a tie, a label is repeated."""
    n, K = scores.shape
    prefixes = np.empty((n, K))
    best_prefixes(scores, steps, prefixes)
    after = K
    for t in range(n - 1, -1, -1):
        best = after % K
        top = prefixes[t, best] + steps[best, after]
        for j in range(K):
            if prefixes[t, j] + steps[j, after] > top:
                best, top = j, prefixes[t, j] + steps[j, after]
        out[t] = after = best
    return prefixes[n - 1, out[n - 1]] + steps[out[n - 1], K]


@helper
def two_passes(scores: Floats, steps: Floats, out: Floats) -> None:
    """Max-marginals: the best prefix plus the best suffix, which is a prefix of the reverse."""
    n, K = scores.shape
    suffixes = np.empty((n, K))
    best_prefixes(scores, steps, out)
    best_prefixes(scores[::-1].copy(), steps.T.copy(), suffixes)
    for t in range(n):
        for k in range(K):
            if out[t, k] > -np.inf:
                out[t, k] += suffixes[n - 1 - t, k] - scores[t, k]


@helper
def forward_backward(scores: Floats, steps: Floats, out: Floats, pairs: Floats) -> float:
    """Return log Z. `out` becomes the marginals, and `pairs` the expected use of each step.

    It multiplies probabilities that are scaled to sum to one at each variable (Rabiner's method).
    Where one of them could underflow, it starts again with logarithms. The products are written
    out, because the rounding of BLAS depends on the processor.
    """
    n, K = scores.shape
    # Rows of whole lanes do not overlap, so reading one never waits for the writing of another.
    wide = (K + WIDTH) // WIDTH * WIDTH
    factors, reverse, beta = np.empty((K + 1, wide)), np.zeros((K + 1, wide)), np.empty((1, wide))
    local, alphas, mass = np.empty((n, wide)), np.empty((n, wide)), 1.0
    log_z = (n + 1) * exponentiate(steps, factors, False)
    log_z += exponentiate(scores, local, True)
    for j in range(K):
        for k in range(K + 1):
            reverse[k, j] = factors[j, k]
    lanes = range(0, K, WIDTH)
    for t in range(n):
        sums = faint = full(0.0)
        for k in lanes:
            inflow = product(alphas, t - 1, K, factors, k) if t else load(factors, K, k)
            alpha = multiply(inflow, load(local, t, k))
            store(alphas, t, k, alpha)
            sums = add(sums, alpha)
        total = lane_sum(sums)
        for k in lanes:
            alpha = multiply(load(alphas, t, k), full(1 / total))
            store(alphas, t, k, alpha)
            store(local, t, k, multiply(load(local, t, k), full(1 / total)))
            faint = if_greater(alpha, full(TINY), faint, maximum(faint, alpha))
        if largest(faint) > 0 or not (total > 0 and log_z > -np.inf):
            return in_logarithms(scores, steps, out, pairs)
        if not 1e-30 < mass < 1e30:  # a logarithm at each variable would cost more than its sums
            log_z, mass = log_z + np.log(mass), 1.0
        mass *= total
    total = 0.0
    for k in range(K):
        total += alphas[n - 1, k] * reverse[K, k]
    if total == 0:
        return in_logarithms(scores, steps, out, pairs)
    for k in lanes:
        store(beta, 0, k, multiply(load(reverse, K, k), full(1 / total)))
    for t in range(n - 1, -1, -1):
        for k in lanes:
            # The β of a label that no prefix reaches is unbounded, and of no use.
            own = if_greater(load(alphas, t, k), full(0.0), load(beta, 0, k), full(0.0))
            store(local, t, k, multiply(load(local, t, k), own))
            store(out, t, k, multiply(load(alphas, t, k), own))
        for k in lanes:
            store(beta, 0, k, product(local, t, K, reverse, k))
    for j in range(K):
        for k in lanes:
            used = full(0.0)
            for t in range(n - 1):
                used = add(used, multiply(full(alphas[t, j]), load(local, t + 1, k)))
            store(pairs, j, k, multiply(used, load(factors, j, k)))
        pairs[K, j], pairs[j, K] = out[0, j], out[n - 1, j]
    pairs[K, K] = 0.0
    return log_z + np.log(mass) + np.log(total)


@inlined
def product(left: Floats, t: int, size: int, right: Floats, k: int) -> Lanes:
    """Σ_j left[t, j] · right[j, k:] over `size` terms, in fours that do not wait for each other."""
    total, whole = full(0.0), size // 4 * 4
    for j in range(0, whole, 4):
        a, b = term(left, t, j, right, k), term(left, t, j + 1, right, k)
        c, d = term(left, t, j + 2, right, k), term(left, t, j + 3, right, k)
        total = add(total, add(add(a, b), add(c, d)))
    for j in range(whole, size):
        total = add(total, term(left, t, j, right, k))
    return total


@inlined
def term(left: Floats, t: int, j: int, right: Floats, k: int) -> Lanes:
    return multiply(full(left[t, np.uint64(j)]), load(right, j, k))


@helper
def exponentiate(values: Floats, out: Floats, by_row: bool) -> float:
    """`out = exp(values - top)`, and 0 in its further columns; `by_row`, each row has its own top.

    Returns the sum of the tops, or NaN if a value trails its top too far.
    """
    (n, K), total, n_far = values.shape, 0.0, 0
    top = -np.inf if by_row else values.max()
    for t in range(n):
        if by_row:
            top = values[t, 0]
            for k in range(1, K):
                top = larger(top, values[t, k])
            total += top
        for k in range(0, out.shape[1], WIDTH):
            store(out, t, k, add(load(values, t, k), full(-top)))
        for k in range(K, out.shape[1]):
            out[t, k] = -np.inf
    cells = out.reshape(-1)
    for j in range(len(cells)):
        x = cells[j]
        n_far += (x > -np.inf) & (x <= -SPREAD)
        cells[j] = exp(larger(-SPREAD, x)) if x > -SPREAD else 0.0
    return np.nan if n_far else total if by_row else top


@helper
def in_logarithms(scores: Floats, steps: Floats, out: Floats, pairs: Floats) -> float:
    """`forward_backward` for scores of any range, at the price of an exp for each step."""
    n, K = scores.shape
    alphas, log_z = np.full((n + 2, K + 1), -np.inf), 0.0
    alphas[0, K] = 0.0
    for t in range(1, n + 2):
        top = -np.inf
        for k in range(K + 1):
            if (k == K) == (t == n + 1):
                own = scores[t - 1, k] if k < K else 0.0
                alphas[t, k] = log_inflow(alphas[t - 1], steps, k) + own
                top = max(top, alphas[t, k])
        if top == -np.inf:
            out[:], pairs[:] = 0.0, 0.0
            return top
        log_z += top
        for k in range(K + 1):
            alphas[t, k] -= top
    # Each label's marginal is shared out among the labels before it, so no β is needed.
    pairs[:] = 0.0
    marginals = np.zeros((n + 2, K + 1))
    marginals[n + 1, K] = 1.0
    for t in range(n, -1, -1):
        for k in range(K + 1):
            if marginals[t + 1, k] > 0:
                inflow = log_inflow(alphas[t], steps, k)
                for j in range(K + 1):
                    share = marginals[t + 1, k] * np.exp(alphas[t, j] + steps[j, k] - inflow)
                    pairs[j, k] += share
                    marginals[t, j] += share
    for t in range(n):
        for k in range(K):
            out[t, k] = marginals[t + 1, k]
    return log_z


@helper
def log_inflow(alpha: Floats, steps: Floats, k: int) -> float:
    """log Σ_j exp(alpha[j] + steps[j, k])."""
    top, total = -np.inf, 0.0
    for j in range(len(alpha)):
        top = max(top, alpha[j] + steps[j, k])
    if top == -np.inf:
        return top
    for j in range(len(alpha)):
        total += np.exp(alpha[j] + steps[j, k] - top)
    return top + np.log(total)
