"""Inference: the best labelling that obeys the constraints (Roth & Small, equation 1).

    ŷ_C = argmax over y in C(Y) of Σ_t f_{y_t}(x, t)

`scores[t, k]` is f_k(x, t), and -inf forbids a label. There are three ways to the maximum:

- `scan`, where the legal labellings are few. `cells` lists them end to end, and `members` are the
  variables that they label. The same list gives max-marginals and probabilities. On a large pool
  this code runs on eight instances at once, which is why it writes `if_above(a, b, x, y)` for
  `x if a > b else y`.
- `search`, which is exact for any number of them.
- `beam_search`, the paper's own, which is approximate.

A search reads a constraint as an automaton, and keeps the prefixes that it has tried in `nodes`.
"""

import heapq
from typing import Any

import numpy as np
from numpy.typing import NDArray

from alcore._native.compiled import check_signals, helper, inlined
from alcore._native.lanes import if_above, larger
from alcore._utils.arrays import Flags, Floats, Ints
from alcore.base.automata import (
    STATES,
    doubled,
    empty_prefix,
    extend,
    first_broken,
    lookahead,
    merges,
    next_best,
    path_to,
)

PRIME = 1125899906842597  # near 2**50


@inlined
def scan(cells: NDArray[np.uint32], members: Ints, scores: Floats) -> tuple[int, float]:
    """ŷ_C by scoring every legal labelling: where it starts in `cells`, and its score or -inf."""
    best, top = 0, -np.inf
    for row in range(0, len(cells), len(members)):
        total = row_total(cells, row, members, scores)
        best = if_above(total, top, row, best)
        top = larger(top, total)
    return best, top


@inlined
def row_total(cells: NDArray[np.uint32], row: int, members: Ints, scores: Floats) -> float:
    """f(x, y) of the labelling y that starts at `cells[row]`."""
    total = 0.0
    for j in range(len(members)):
        total += scores[np.uint64(members[j]), cells[np.uint64(row + j)]]
    return total


@inlined
def scan_marginals(cells: NDArray[np.uint32], members: Ints, scores: Floats, out: Floats) -> None:
    """`out[t, k]`: the best score of a legal labelling with label k at t, in one pass."""
    for t in members:
        for k in range(out.shape[1]):
            out[t, k] = -np.inf
    for row in range(0, len(cells), len(members)):
        total = row_total(cells, row, members, scores)
        for j in range(len(members)):
            cell = np.uint64(members[j]), cells[np.uint64(row + j)]
            out[cell] = larger(out[cell], total)


@inlined
def scan_sums(cells: NDArray[np.uint32], members: Ints, scores: Floats, out: Floats) -> float:
    """Marginal probabilities over the listed labellings. Returns log Z."""
    n, top, z = len(members), -np.inf, 0.0
    for row in range(0, len(cells), n):
        top = max(top, row_total(cells, row, members, scores))
    for t in members:
        for k in range(out.shape[1]):
            out[t, k] = 0.0
    if top == -np.inf:
        return top
    for row in range(0, len(cells), n):
        mass = np.exp(row_total(cells, row, members, scores) - top)
        z += mass
        for j in range(n):
            out[members[j], cells[row + j]] += mass
    for t in members:
        for k in range(out.shape[1]):
            out[t, k] /= z
    return top + np.log(z)


@inlined
def sum_alone(labels: NDArray[np.uint32], members: Ints, scores: Floats, out: Floats) -> float:
    """Each variable's softmax over the labels. Returns log Z."""
    log_z = 0.0
    for j in range(len(members)):
        log_z += scan_sums(labels, members[j : j + 1], scores, out)
    return log_z


@inlined
def top_label(scores: Floats) -> int:
    """The first label of the highest score."""
    best, top = 0, -np.inf
    for k in range(len(scores)):
        top = larger(top, scores[k])
    while scores[np.uint64(best)] < top:
        best += 1
    return best


@helper
def search(rules: Any, enforced: Flags, width: int, scores: Floats) -> Ints:
    """argmax over C(Y) of the summed scores (Roth & Small, eq. 1); empty if none is found.

    A `width` of 0 is exact. It starts from the unconstrained best and takes a rule into account
    only once it is broken, so few rules are ever active together.
    """
    best = np.empty(len(scores), np.int64)
    for t in range(len(scores)):
        best[t] = top_label(scores[t])
        if scores[t, best[t]] == -np.inf:
            return best[:0]
    broken = first_broken(rules, enforced, best)
    if broken < 0:
        return best
    if width > 0:
        return beam_search(rules, np.flatnonzero(enforced), scores, best, width)
    greedy, active, n_active = best, np.empty(len(enforced), np.int64), 0
    while broken >= 0:
        active[n_active] = broken
        n_active += 1
        best = best_first(rules, active[:n_active], scores, greedy)
        broken = first_broken(rules, enforced, best) if len(best) else -1
    return best


@helper
def beam_search(rules: Any, active: Ints, scores: Floats, greedy: Ints, width: int) -> Ints:
    """The index-ordered beam (§4.1): keep the `width` best prefixes that break no rule yet."""
    viable = lookahead(rules, active, scores)
    nodes, new = empty_prefix(active), 1
    queue = [(0.0, 0, greedy[0])]
    clock = 0
    for t in range(len(scores)):
        whole, beam = t == len(scores) - 1, queue[:0]
        while len(queue) and len(beam) < width:
            clock = check_signals(clock)
            loss, parent, k = heapq.heappop(queue)
            other = next_best(scores[t], k)
            if other >= 0:
                heapq.heappush(queue, (loss + (scores[t, k] - scores[t, other]), parent, other))
            if extend(rules, active, viable[t], nodes, new, parent, k, whole):
                if whole:
                    return path_to(nodes, new)
                beam.append((loss, new, greedy[t + 1]))
                new += 1
                if new == len(nodes):
                    nodes = doubled(nodes)
        queue = beam  # in order of loss, so a heap already
    return greedy[:0]


@helper
def best_first(rules: Any, active: Ints, scores: Floats, greedy: Ints) -> Ints:
    """A*: grow the prefix that has lost least against `greedy`, so the first whole one is best.

    Among equal losses the longest prefix goes first. Under a `Rule`, which may notice an early
    mistake only at the end, it is the one that strays from `greedy` least often.
    """
    viable, merging = lookahead(rules, active, scores), merges(rules, active)
    nodes, new = empty_prefix(active), 1
    queue = [(0.0, 0, 0, 0, greedy[0])]
    seen = {-1}
    clock = 0
    for _ in range(rules.patience):
        clock = check_signals(clock)
        if not len(queue):
            return greedy[:0]
        loss, strays, depth, parent, k = heapq.heappop(queue)
        t, whole = -depth, -depth == len(scores) - 1
        other = next_best(scores[t], k)
        if other >= 0:
            more = loss + (scores[t, k] - scores[t, other])
            stray = 1 if k == greedy[t] and not merging else 0
            heapq.heappush(queue, (more, strays + stray, depth, parent, other))
        if not extend(rules, active, viable[t], nodes, new, parent, k, whole):
            continue
        if whole:
            return path_to(nodes, new)
        # Prefixes that end in the same states have the same endings, so only the first is grown.
        # The key spells out t and the states, and is a hash only once they pass 50 bits.
        key = t
        for a in range(len(active)):
            key = (key * viable.shape[2] + nodes[new, STATES + a]) % PRIME
        key = key * 4096 + t % 4096
        if merging and key in seen:
            continue
        seen.add(key)
        heapq.heappush(queue, (loss, strays, depth - 1, new, greedy[t + 1]))
        new += 1
        if new == len(nodes):
            nodes = doubled(nodes)
    raise ValueError(
        "exact search gave up: these constraints leave too many labellings to try. "
        "Give each Rule a prefix check, or search approximately with Labeling(..., beam=100)"
    )
