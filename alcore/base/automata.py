"""Constraints as tables that kernels can read, and the bookkeeping of a search through them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from alcore._native.compiled import check_signals, helper, inlined, inlined_method, method
from alcore._native.lanes import larger
from alcore._utils.arrays import Flags, Floats, Ints, Label
from alcore.constraints import Constraint, Rule

DEAD, START = 0, 1
MOST_STATES = 100_000

#: A search keeps a row of `nodes` for each prefix: its parent's row, its last label, and from
#: `STATES` on the state of each active rule. Row 0 is the empty prefix.
PARENT, LABEL, STATES = range(3)


class Automata(NamedTuple):
    """Constraints as tables: `moves[rule, state, label]` and `accepts[rule, state]`.

    `patience` is the number of prefixes that one exact search may try.
    """

    moves: Ints
    accepts: Flags
    patience: int


def automata(constraints: Sequence[Constraint], labels: Sequence[Label]) -> Automata:
    """Tabulate every state that each constraint can reach. A `Rule` gets one that accepts all."""
    tables = []
    for constraint in constraints:
        states, rows = [constraint.start], [[DEAD] * len(labels)]
        number = {constraint.start: START} | {None: DEAD}  # no step leads back to a start of None
        for state in states:
            reached = [constraint.step(state, k) for k in labels]
            for new in reached:
                if new not in number:
                    number[new] = START + len(states)
                    states.append(new)
            rows.append([number[new] for new in reached])
            if len(states) > MOST_STATES:
                raise ValueError(
                    f"{constraint!r} has more than {MOST_STATES:,} states; cap what it counts"
                )
        tables.append((rows, [False, *map(constraint.accepts, states)]))
    n_states = max((len(rows) for rows, _ in tables), default=2)
    moves = np.full((len(tables), n_states, len(labels)), DEAD)
    accepts = np.zeros((len(tables), n_states), dtype=bool)
    for r, (rows, final) in enumerate(tables):
        moves[r, : len(rows)], accepts[r, : len(rows)] = rows, final
    return Automata(moves, accepts, 2_000_000)


@method
def first_broken(rules: Any, enforced: Flags, values: Ints) -> int:
    """The first enforced rule that a labelling breaks, or -1."""
    moves, accepts = rules.moves, rules.accepts
    for r in range(len(enforced)):
        state = np.uint64(START)  # an unsigned index spares a test for negative ones
        for t in range(len(values)):
            state = np.uint64(moves[r, state, np.uint64(values[t])])
        if enforced[r] & ~accepts[r, state]:
            return r
    return -1


@inlined_method
def admits(rules: Any, active: Ints, nodes: Ints, node: int, whole: bool) -> bool:
    """Whether a prefix passes the checks that are not automata."""
    return True


@method
def merges(rules: Any, active: Ints) -> bool:
    """Whether two prefixes in the same states have the same legal endings."""
    return True


class PythonRules:
    """`Automata` together with the `Rule`s that only Python can check."""

    patience = 300_000

    def __init__(self, constraints: Sequence[Constraint], labels: Sequence[Label]) -> None:
        self.moves, self.accepts, _ = automata(constraints, labels)
        self.constraints, self.labels = constraints, labels

    def first_broken(self, enforced: Flags, values: Ints) -> int:
        labels = [self.labels[k] for k in values]
        broken = (r for r, rule in enumerate(self.constraints) if enforced[r] and not rule(labels))
        return next(broken, -1)

    def admits(self, active: Ints, nodes: Ints, node: int, whole: bool) -> bool:
        checks = [rule.check if whole else rule.prefix for rule in self._opaque(active)]
        if not any(checks):
            return True
        labels = [self.labels[k] for k in path_to(nodes, node)]
        return all(check(labels) for check in checks if check)

    def merges(self, active: Ints) -> bool:
        return not self._opaque(active)

    def _opaque(self, active: Ints) -> list[Rule]:
        return [rule for r in active if isinstance(rule := self.constraints[r], Rule)]


@helper
def lookahead(rules: Any, active: Ints, scores: Floats) -> Flags:
    """`[t, rule, state]`: whether the rule, in that state after variable t, can still be met."""
    moves, n = rules.moves, len(scores)
    viable = np.zeros((n, len(active), moves.shape[1]), np.bool_)
    clock = 0
    for a, r in enumerate(active):
        for state in range(START, moves.shape[1]):
            viable[n - 1, a, state] = rules.accepts[r, state]
        for t in range(n - 1, 0, -1):
            clock = check_signals(clock)
            for state in range(START, moves.shape[1]):
                for k in range(scores.shape[1]):
                    if scores[t, k] > -np.inf and viable[t, a, moves[r, state, k]]:
                        viable[t - 1, a, state] = True
                        break
    return viable


@helper
def empty_prefix(active: Ints) -> Ints:
    """The `nodes` that a search starts with."""
    nodes = np.empty((16, STATES + len(active)), np.int64)
    for a in range(len(active)):
        nodes[0, STATES + a] = START
    return nodes


@helper
def doubled(nodes: Ints) -> Ints:
    """The same nodes, with room for as many more."""
    more = np.empty((2 * len(nodes), nodes.shape[1]), np.int64)
    for node in range(len(nodes)):
        for j in range(nodes.shape[1]):
            more[node, j] = nodes[node, j]
    return more


@inlined
def extend(
    rules: Any, active: Ints, viable: Flags, nodes: Ints, new: int, parent: int, k: int, whole: bool
) -> bool:
    """Write `parent` followed by label k to the row `new`. False if that dooms a rule."""
    nodes[new, PARENT], nodes[new, LABEL] = parent, k
    for a in range(len(active)):
        nodes[new, STATES + a] = state = rules.moves[active[a], nodes[parent, STATES + a], k]
        if not viable[a, state]:
            return False
    return admits(rules, active, nodes, new, whole)


@inlined
def next_best(scores: Floats, k: int) -> int:
    """The label that ranks directly below k, or -1. Ties rank by index; -inf does not rank."""
    own, best, top = scores[k], -1, -np.inf
    for j in range(len(scores)):
        score = scores[j] if (scores[j] < own) | ((scores[j] == own) & (j > k)) else -np.inf
        best, top = j if score > top else best, larger(top, score)
    return best


@helper
def path_to(nodes: Ints, node: int) -> Ints:
    """The labels of a prefix."""
    length, above = 0, node
    while above:
        length, above = length + 1, nodes[above, PARENT]
    labels = np.empty(length, np.int64)
    for t in range(length - 1, -1, -1):
        labels[t], node = nodes[node, LABEL], nodes[node, PARENT]
    return labels
