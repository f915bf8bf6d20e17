"""Exact inference on a chain under rules that reach beyond adjacent labels.

While the best path of a lattice breaks a rule, the lattice is intersected with that rule's
automaton, so only rules that matter cost anything. Each lattice bounds the scores in the next from
above, and nodes that cannot beat a known legal labelling are left out. Prices tighten the bounds.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from alcore._native.compiled import check_signals, helper, inlined
from alcore._utils.arrays import Flags, Floats, Ints
from alcore.base.automata import DEAD, START, Automata, first_broken
from alcore.structures.chain.trellis import path_score, viterbi

# Sets of labellings of a chain, as the paths of a lattice. `steps` is as in `trellis`.


ROOT = 0


class Lattice(NamedTuple):
    """After the `ROOT`, the nodes `first[t + 1]:first[t + 2]` label variable t.

    `child[node, k]` is the node reached by label k, or -1. `ahead[node]` is the best score of the
    rest of a path.
    """

    first: Ints
    label: Ints
    child: NDArray[np.int32]
    ahead: Floats


@helper
def all_paths(scores: Floats, steps: Floats) -> Lattice:
    """The lattice of all labellings."""
    n, K = scores.shape
    first, label = np.zeros(n + 2, np.int64), np.full(1 + n * K, K)
    child = np.empty((1 + n * K, K), np.int32)
    first[1] = 1
    for t in range(n):
        first[t + 2] = first[t + 1] + K
        for k in range(K):
            label[first[t + 1] + k] = k
        for u in range(first[t], first[t + 1]):
            for k in range(K):
                child[u, k] = first[t + 1] + k
    ahead = np.empty(len(label))
    for k in range(K):
        ahead[first[n] + k] = steps[k, K]
    return looking_ahead(Lattice(first, label, child, ahead), scores, steps)


@helper
def looking_ahead(lattice: Lattice, scores: Floats, steps: Floats) -> Lattice:
    """Fill in `ahead` from that of the last variable's nodes, by Viterbi's recursion."""
    (n, K), (first, label, child, ahead) = scores.shape, lattice
    clock = 0
    for t in range(n - 1, -1, -1):
        clock = check_signals(clock)
        for u in range(first[t], first[t + 1]):
            top, j = -np.inf, label[u]
            for k in range(K):
                if child[u, k] >= 0:
                    top = max(top, steps[j, k] + scores[t, k] + ahead[child[u, k]])
            ahead[u] = top
    return lattice


@helper
def intersect(
    old: Lattice,
    rules: Automata,
    r: int,
    price: float,
    scores: Floats,
    steps: Floats,
    floor: float,
    width: int,
) -> tuple[Lattice, float]:
    """The paths that obey rule r and may beat `floor`, and the top bound that `width` cut off.

    A new node is an old one together with a state of the rule: a *slot*, until it is kept. A path
    that never leaves the rule's start loses the refund of its `price`.
    """
    (n, K), moves, n_states = scores.shape, rules.moves[r], rules.moves.shape[1]
    size, n_slots = min(len(old.label) * n_states, 1 + n * width), 0
    for t in range(n):
        n_slots = max(n_slots, (old.first[t + 2] - old.first[t + 1]) * n_states)
    first, label = np.zeros(n + 2, np.int64), np.empty(size, np.int64)
    origin, state = np.empty(size, np.int64), np.empty(size, np.int64)
    child, behind = np.empty((size, K), np.int32), np.empty(size)
    reach, bounds = np.full(n_slots, -np.inf), np.empty(n_slots)
    used, kept = np.empty(n_slots, np.int64), np.empty(n_slots, np.int64)
    first[1], label[0], origin[0], state[0], behind[0], lost = 1, K, 0, START, 0.0, -np.inf
    clock = 0
    for t in range(n):
        clock = check_signals(clock)
        base, count = old.first[t + 1], 0
        for u in range(first[t], first[t + 1]):
            source, before, j, so_far = origin[u], state[u], label[u], behind[u]
            for k in range(K):
                v, after, slot = old.child[source, k], moves[before, k], -1
                if v >= 0 and after != DEAD and (t < n - 1 or rules.accepts[r, after]):
                    score = so_far + steps[j, k] + scores[t, k]
                    if score + old.ahead[v] > floor:
                        slot = (v - base) * n_states + after
                        if reach[slot] == -np.inf:
                            used[count], count = slot, count + 1
                        reach[slot] = max(reach[slot], score)
                child[u, k] = slot
        cut, ties = -np.inf, width
        for c in range(count):
            bounds[c] = reach[used[c]] + old.ahead[base + used[c] // n_states]
        if count > width:
            cut = np.partition(bounds[:count], count - width - 1)[count - width - 1]
            lost = max(lost, cut)
            for c in range(count):
                ties -= bounds[c] > cut
        new = first[t + 1]
        for c in range(count):
            slot = used[c]
            kept[slot] = -1
            if bounds[c] > cut or (bounds[c] == cut and ties > 0):
                ties -= bounds[c] == cut
                origin[new], state[new] = base + slot // n_states, slot % n_states
                label[new], behind[new], kept[slot] = old.label[origin[new]], reach[slot], new
                new += 1
            reach[slot] = -np.inf
        first[t + 2] = new
        for u in range(first[t], first[t + 1]):
            for k in range(K):
                if child[u, k] >= 0:
                    child[u, k] = kept[child[u, k]]
    ahead = np.empty(first[n + 1])
    for u in range(first[n], first[n + 1]):
        ahead[u] = old.ahead[origin[u]] - (price if state[u] == START else 0.0)
    end = len(ahead)
    return looking_ahead(Lattice(first, label[:end], child[:end], ahead), scores, steps), lost


@helper
def through(lattice: Lattice, scores: Floats, steps: Floats) -> tuple[Floats, Ints, Ints]:
    """The lattice's max-marginals, the node that attains each, and each node's best parent."""
    (n, K), (first, label, child, ahead) = scores.shape, lattice
    bound, node = np.full((n, K), -np.inf), np.empty((n, K), np.int64)
    behind, parent = np.full(len(label), -np.inf), np.zeros(len(label), np.int64)
    behind[0] = 0.0
    for t in range(n):
        for u in range(first[t], first[t + 1]):
            for k in range(K):
                v, score = child[u, k], behind[u] + steps[label[u], k] + scores[t, k]
                if v >= 0 and (score > behind[v] or (score == behind[v] and k == label[u])):
                    behind[v], parent[v] = score, u
        for v in range(first[t + 1], first[t + 2]):
            if behind[v] + ahead[v] > bound[t, label[v]]:
                bound[t, label[v]], node[t, label[v]] = behind[v] + ahead[v], v
    return bound, node, parent


@helper
def follow(lattice: Lattice, scores: Floats, steps: Floats, u: int, start: int, out: Ints) -> None:
    """Write the best way on from node u to `out[start:]`. In a tie, a label is repeated."""
    for t in range(start, len(scores)):
        j, top = lattice.label[u], -np.inf
        for k in range(scores.shape[1]):
            if lattice.child[u, k] >= 0:
                score = steps[j, k] + scores[t, k] + lattice.ahead[lattice.child[u, k]]
                if score > top or (score == top and k == j):
                    out[t], top = k, score
        u = lattice.child[u, out[t]]


# Lagrangian bounds for rules that allow something once, such as entering a field.
#
# If a legal labelling takes one of certain steps at most once, then charging a price for each such
# step, and refunding it once, lowers no legal labelling's score. So Viterbi under any prices bounds
# the best legal score from above, and under good ones it does so closely.


@helper
def single_steps(rules: Automata, enforced: Flags) -> Flags:
    """`[r, j, k]`: the steps by which rule r leaves its start for good, and that it allows once.

    A rule has none unless all the ways out of its start are such steps.
    """
    n_rules, n_states, K = rules.moves.shape
    once = np.zeros((n_rules, K + 1, K + 1), np.bool_)
    for r in range(n_rules):
        moves, fits = rules.moves[r], enforced[r]
        for k in range(K):
            for state in range(START + 1, n_states):
                fits &= moves[state, k] != START
            if moves[START, k] > START:
                once[r, K, k] = True
                for j in range(K):
                    # The step counts if it breaks the rule whenever the start has been left before.
                    once[r, j, k] = True
                    for state in range(START, n_states):
                        if moves[state, j] != START:
                            once[r, j, k] &= moves[moves[state, j], k] == DEAD
                    fits &= once[r, j, k] or moves[START, j] != START
        if not fits:
            once[r] = False
    return once


@helper
def priced(steps: Floats, once: Flags, prices: Floats) -> Floats:
    """The steps less their prices. The refunds come with the last step."""
    out, K = steps.copy(), len(steps) - 1
    for r in range(len(prices)):
        if prices[r] > 0:
            for j in range(K + 1):
                out[j, K] += prices[r]
                for k in range(K):
                    out[j, k] -= prices[r] * once[r, j, k]
    return out


@helper
def uses(once: Flags, path: Ints) -> Floats:
    """How often a labelling takes each rule's single steps."""
    counts, j = np.zeros(len(once)), once.shape[1] - 1
    for k in path:
        for r in range(len(once)):
            counts[r] += once[r, j, k]
        j = k
    return counts


@helper
def tune(
    rules: Automata,
    enforced: Flags,
    once: Flags,
    scores: Floats,
    steps: Floats,
    floor: float,
    rounds: int,
    prices: Floats,
    out: Ints,
) -> tuple[float, float]:
    """Improve `prices` in place by subgradient steps of Polyak's length, with momentum.

    Returns the least bound, and the score of the best legal labelling met on the way that beats
    `floor`, which is written to `out`; -inf if there was none.
    """
    trial, heading, path = prices.copy(), np.zeros(len(prices)), out.copy()
    least, found, hope, stalls = np.inf, -np.inf, 0.0, 0
    clock = 0
    for _ in range(rounds):
        clock = check_signals(clock)
        bound = viterbi(scores, priced(steps, once, trial), path)
        if first_broken(rules, enforced, path) < 0 and path_score(scores, steps, path) > floor:
            found = floor = path_score(scores, steps, path)
            for t in range(len(path)):
                out[t] = path[t]
        if bound < least:
            hope = hope if least < np.inf else spread(scores) + spread(steps)
            least, stalls = bound, 0
            for r in range(len(prices)):
                prices[r] = trial[r]
        else:
            stalls += 1
            hope /= 1 if stalls % 2 else 2
        counts, norm, off = uses(once, path), 0.0, False
        for r in range(len(prices)):
            excess = counts[r] - 1 if counts[r] or trial[r] > 0 else 0.0
            heading[r] = excess + heading[r] / 2 if excess or trial[r] > 0 else 0.0
            norm, off = norm + heading[r] ** 2, off or excess != 0
        if least <= floor or not off or hope == 0 or norm < 0.01:
            break
        length = (bound - max(floor, least - hope)) / max(norm, 1.0)
        for r in range(len(prices)):
            trial[r] = max(0.0, trial[r] + length * heading[r])
    return least, found


@helper
def spread(table: Floats) -> float:
    """The range of the finite entries."""
    low, high = np.inf, -np.inf
    for t in range(table.shape[0]):
        for k in range(table.shape[1]):
            if table[t, k] > -np.inf:
                low, high = min(low, table[t, k]), max(high, table[t, k])
    return high - low


MOST_EDGES = 2**27  # of one lattice: half a gigabyte
SHARED_WIDTH = 64  # nodes per variable, up to which one lattice serves all the max-marginals


@helper
def best_legal(rules: Automata, enforced: Flags, scores: Floats, steps: Floats, out: Ints) -> float:
    """Write the best legal labelling to `out`; return its score, or -inf if there is none."""
    top = viterbi(scores, steps, out)
    if top == -np.inf or first_broken(rules, enforced, out) < 0:
        return top
    once, prices = single_steps(rules, enforced), np.zeros(len(enforced))
    return best_above(rules, enforced, once, scores, steps, -np.inf, prices, out)


@helper
def best_above(
    rules: Automata,
    enforced: Flags,
    once: Flags,
    scores: Floats,
    steps: Floats,
    floor: float,
    prices: Floats,
    out: Ints,
) -> float:
    """`best_legal` among the labellings that beat `floor`, starting from some `prices`.

    A pass keeps only the `width` most promising nodes of each variable. Its result is proved best
    if no dropped node promised more. Otherwise the result is the floor of a wider pass.
    """
    found, width, path = -np.inf, 2 * scores.shape[1], out.copy()
    clock = 0
    while True:
        bound, met = tune(rules, enforced, once, scores, steps, floor, width, prices, out)
        if met > -np.inf:
            found, floor = met, just_above(met)
        if bound <= floor:
            return found
        charged, owed, lost = priced(steps, once, prices), prices.copy(), -np.inf
        lattice = all_paths(scores, charged)
        while lattice.ahead[ROOT] > floor:
            clock = check_signals(clock)
            follow(lattice, scores, charged, ROOT, 0, path)
            r = first_broken(rules, enforced, path)
            if r < 0:
                met = path_score(scores, steps, path)
                if met > floor:
                    found, floor = met, just_above(met)
                    for t in range(len(out)):
                        out[t] = path[t]
                # A legal path may still lead only by the refund of a price that it never paid.
                counts, largest = uses(once, path), 0.0
                for unpaid in range(len(owed)):
                    if counts[unpaid] == 0 and owed[unpaid] > largest:
                        r, largest = unpaid, owed[unpaid]
                if r < 0:
                    break
            lattice, dropped = intersect(lattice, rules, r, owed[r], scores, charged, floor, width)
            lost, owed[r] = max(lost, dropped), 0.0
        if lost <= floor:
            return found
        width *= 4
        if width * scores.size > MOST_EDGES:
            raise ValueError(
                "exact search gave up: the scores of a long instance break too many rules at once. "
                "Train on more labels, use fewer rules, or split the instance"
            )


@helper
def legal_marginals(
    rules: Automata, enforced: Flags, scores: Floats, steps: Floats, best: Ints, out: Floats
) -> None:
    """Max-marginals. If `best` is not empty, only each variable's largest outside it is exact.

    `out` holds the best legal paths seen so far. An entry is settled once it meets its upper bound,
    the max-marginal of a lattice. Entries that a small lattice leaves open are searched one by one.
    """
    (n, K), rivals = scores.shape, len(best) > 0
    if not n:
        return
    out[:] = -np.inf
    lattice, path = all_paths(scores, steps), np.empty(n, np.int64)
    once, prices = single_steps(rules, enforced), np.zeros(len(enforced))
    clock = 0
    while True:
        bound, node, parent = through(lattice, scores, steps)
        small, broken = len(lattice.label) <= SHARED_WIDTH * n, -1
        for question in range(n if rivals else n * K):
            clock = check_signals(clock)
            t, k = (question, best[question]) if rivals else divmod(question, K)
            top = leader(bound[t], k, rivals)
            if top < 0 or bound[t, top] <= to_beat(out[t], k, rivals):
                continue
            u = node[t, top]
            follow(lattice, scores, steps, u, t + 1, path)
            for s in range(t, -1, -1):
                path[s], u = lattice.label[u], parent[u]
            broken = first_broken(rules, enforced, path)
            if broken < 0:
                record(path, bound[t, top], out)
            elif small:
                break
            else:
                edited = scores.copy()
                for j in range(K):
                    if (j == k) == rivals:
                        edited[t, j] = -np.inf
                floor = to_beat(out[t], k, rivals)
                score = best_above(rules, enforced, once, edited, steps, floor, prices, path)
                record(path, score, out)
        if broken < 0 or not small:
            return
        unlimited = len(lattice.label) * rules.moves.shape[1]
        lattice = intersect(lattice, rules, broken, 0.0, scores, steps, -np.inf, unlimited)[0]


@inlined
def leader(row: Floats, k: int, others: bool) -> int:
    """The top finite entry among the `others` than k, or else among k alone; -1 if none."""
    best, top = -1, -np.inf
    for j in range(len(row)):
        if (j != k) == others and row[j] > top:
            best, top = j, row[j]
    return best


@inlined
def to_beat(row: Floats, k: int, others: bool) -> float:
    top = leader(row, k, others)
    return -np.inf if top < 0 else just_above(row[top])


@inlined
def just_above(score: float) -> float:
    """Sums of the same terms in another order differ by rounding, which is no improvement."""
    return score + 1e-13 * abs(score) + 1e-12


@inlined
def record(path: Ints, score: float, out: Floats) -> None:
    for t in range(len(path)):
        out[t, path[t]] = max(out[t, path[t]], score)
