"""α-pass, for cliques whose potential depends on the counts of their labels (Sarawagi).

A clique has n nodes and m labels. A labelling scores Σ_u `phi[u, y_u]` plus a potential of the
counts n_y, which is given by a table `f` of n + 1 values: Σ_y f[n_y] if it is `additive`, and
max_y f[n_y] otherwise. `phi` may hold -inf, as long as each node has some label left.
"""

import numpy as np

from alcore._native.compiled import check_signals, helper, inlined, kernel
from alcore._utils.arrays import Floats, Ints

POTENTIALS = ("potts", "entropy", "max", "maj")
ENTROPY, MAX, MAJ = map(POTENTIALS.index, ("entropy", "max", "maj"))


@helper
def count_table(potential: int, n: int, weight: float) -> Floats:
    """f(c) = c log c for entropy, and c²/n for Potts and MAX, times `weight`.

    Without the 1/n, a frequent word would pull on each mention harder than any evidence could.
    """
    f = np.zeros(n + 1)
    for c in range(1, n + 1):
        f[c] = weight * c * (np.log(c) if potential == ENTROPY else c / n)
    return f


@helper
def count_score(counts: Ints, f: Floats, additive: bool) -> float:
    """The potential of a labelling with these counts."""
    total = f[counts[0]]
    for y in range(1, len(counts)):
        total = total + f[counts[y]] if additive else max(total, f[counts[y]])
    return total


@kernel
def alpha_pass(phi: Floats, f: Floats, additive: bool) -> tuple[Ints, float]:
    """The best labelling in which k nodes take one label α and the rest their best other label.

    It returns the labels and their score, in O(mn log n). It is exact for MAX, and for two labels.
    With `phi` ≥ 0 it reaches at least 13/15 of the optimum for Potts, and 1/2 for entropy.
    """
    best, top = np.zeros(len(phi), np.int64), -np.inf
    favourites = _top_two(phi)
    for alpha in range(phi.shape[1]):
        order, other, _, totals = _sweep(phi, favourites, f, additive, alpha)
        k = totals.argmax()
        if totals[k] > top:
            best, top = other, totals[k]
            for u in order[:k]:
                best[u] = alpha
    return best, top


@kernel
def alpha_marginals(phi: Floats, f: Floats, additive: bool) -> Floats:
    """`[u, y]`: the score that α-pass finds when node u is fixed to label y.

    Each of its candidates is one of the sweep's labellings with u moved to y. What a move adds to
    the potential depends on the two labels and not on the node, so a running maximum for each pair
    of labels serves all nodes, and the time stays linear in n but for the sorts.
    """
    n, m = phi.shape
    out, favourites = np.full((n, m), -np.inf), _top_two(phi)
    clock = 0
    for alpha in range(m):
        clock = check_signals(clock)
        order, other, counts, totals = _sweep(phi, favourites, f, additive, alpha)
        forced, moved = counts[alpha], np.full((m, m), -np.inf)
        for k in range(forced, n):  # node order[k] has its other label in the labellings up to k
            for old in range(m):
                if old != alpha and counts[old]:
                    _try_moves(f, additive, alpha, counts, totals[k], old, moved)
            u = order[k]
            _read_moves(phi, u, other[u], moved, out)
            counts[other[u]] -= 1
            counts[alpha] += 1
        for k in range(n, 0, -1):  # node order[k - 1] has α in the labellings from k on
            u = order[k - 1]
            if k >= forced:
                _try_moves(f, additive, alpha, counts, totals[k], alpha, moved)
            if phi[u, alpha] > -np.inf:
                _read_moves(phi, u, alpha, moved, out)
            counts[alpha] -= 1
            counts[other[u]] += 1
    return out


@helper
def _top_two(phi: Floats) -> Ints:
    """Each node's best label and its second best; -1 where it has no such label."""
    found = np.full((len(phi), 2), -1)
    for u in range(len(phi)):
        for place in range(2):
            top = -np.inf
            for y in range(phi.shape[1]):
                if phi[u, y] > top and (place == 0 or y != found[u, 0]):
                    found[u, place], top = y, phi[u, y]
    return found


@helper
def _sweep(
    phi: Floats, favourites: Ints, f: Floats, additive: bool, alpha: int
) -> tuple[Ints, Ints, Ints, Floats]:
    """The nodes by how much they prefer α, their best other labels, the counts of those labels,
    and for each k the score if the first k nodes take α.

    A node that can take only α has it as its other label too. For MAX the score counts f(n_α)
    alone, since the label with the largest f has a sweep of its own.
    """
    n, m = phi.shape
    other, loss, counts, total = np.full(n, alpha), np.empty(n), np.zeros(m, np.int64), 0.0
    for u in range(n):
        y, top = favourites[u, 1 if favourites[u, 0] == alpha else 0], -np.inf
        if y >= 0:
            other[u], top = y, phi[u, y]
        loss[u] = top - phi[u, alpha]
        counts[other[u]] += 1
        total += phi[u, other[u]]
    order, totals, now = np.argsort(loss, kind="mergesort"), np.full(n + 1, -np.inf), counts.copy()
    totals[now[alpha]] = total + (count_score(now, f, True) if additive else f[now[alpha]])
    for k in range(now[alpha], n):
        u = order[k]
        totals[k + 1] = totals[k] - loss[u] + _gain(f, additive, alpha, now, other[u], alpha)
        now[other[u]] -= 1
        now[alpha] += 1
    return order, other, counts, totals


@inlined
def _gain(f: Floats, additive: bool, alpha: int, counts: Ints, old: int, new: int) -> float:
    """What the potential gains when one node goes from the label `old` to `new`."""
    gain = 0.0
    if old != new and (additive or old == alpha):
        gain += f[counts[old] - 1] - f[counts[old]]
    if old != new and (additive or new == alpha):
        gain += f[counts[new] + 1] - f[counts[new]]
    return gain


@inlined
def _try_moves(
    f: Floats, additive: bool, alpha: int, counts: Ints, total: float, old: int, moved: Floats
) -> None:
    for new in range(len(counts)):
        moved[old, new] = max(moved[old, new], total + _gain(f, additive, alpha, counts, old, new))


@inlined
def _read_moves(phi: Floats, u: int, old: int, moved: Floats, out: Floats) -> None:
    for new in range(phi.shape[1]):
        out[u, new] = max(out[u, new], moved[old, new] - phi[u, old] + phi[u, new])
