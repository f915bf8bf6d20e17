"""Constraints as tables that kernels can read, and the bookkeeping of a search through them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from alcore._native.compiled import check_signals, helper, method
from alcore._utils.arrays import Flags, Floats, Ints, Label
from alcore.constraints import Constraint, Rule

DEAD, START = 0, 1
MOST_STATES = 100_000

#: A node of the search tree: its parent, its label, and the state of each active rule.
Node = tuple[int, int, Ints]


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
        state = START
        for value in values:
            state = moves[r, state, value]
        if enforced[r] and not accepts[r, state]:
            return r
    return -1


@method
def admits(rules: Any, active: Ints, nodes: list[Node], whole: bool) -> bool:
    """Whether the newest node passes the checks that are not automata."""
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

    def admits(self, active: Ints, nodes: list[Node], whole: bool) -> bool:
        checks = [rule.check if whole else rule.prefix for rule in self._opaque(active)]
        if not any(checks):
            return True
        labels = [self.labels[k] for k in newest_path(nodes)]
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
def extend(
    rules: Any, active: Ints, viable: Flags, nodes: list[Node], parent: int, k: int, whole: bool
) -> bool:
    """Add the node for `parent` followed by label k, unless that dooms a rule."""
    before, after = nodes[parent][2], np.empty(len(active), np.int64)
    for a, r in enumerate(active):
        after[a] = rules.moves[r, before[a], k]
        if not viable[a, after[a]]:
            return False
    nodes.append((parent, k, after))
    if admits(rules, active, nodes, whole):
        return True
    nodes.pop()
    return False


@helper
def next_best(scores: Floats, k: int) -> int:
    """The label that ranks directly below k, or -1. Ties rank by index; -inf does not rank."""
    best, best_score = -1, -np.inf
    for j, score in enumerate(scores):
        if score > best_score and (score < scores[k] or (score == scores[k] and j > k)):
            best, best_score = j, score
    return best


@helper
def newest_path(nodes: list[Node]) -> Ints:
    """The labels from the root to the newest node."""
    parent, k, _ = nodes[-1]
    labels = [k]
    while parent > 0:
        parent, k, _ = nodes[parent]
        labels.append(k)
    labels.reverse()
    return np.array(labels)
