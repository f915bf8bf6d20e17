"""Questions that are answered by a whole span: where spans lie, and what an answer reveals.

Labels are IOB2, or plain, and then a span is a run of one label. A word labelled "O" is a span of
its own.
"""

from collections.abc import Sequence

import numpy as np

from alcore._utils.arrays import Flags, Ints, Label
from alcore.base.problem import Problem
from alcore.base.spaces import UNKNOWN
from alcore.data.spans import OUTSIDE, split_label


def continuations(labels: Sequence[Label]) -> Flags:
    """`[j, k]`: whether label k, directly after label j, is in the same span."""
    parts = [split_label(label) for label in labels]
    for label, (prefix, _) in zip(labels, parts, strict=True):
        if prefix not in ("B", "I", ""):
            raise ValueError(f"unit='span' takes IOB2 or plain labels, but not {label!r}")
    table = [[kind == own != OUTSIDE and p != "B" for p, kind in parts] for _, own in parts]
    return np.array(table)


def span_numbers(labels: Sequence[Label], values: Ints, owner: Ints) -> Ints:
    """For each variable, the number of its span, counted through all the instances."""
    joined = continuations(labels)[values[:-1], values[1:]] & (owner[:-1] == owner[1:])
    joined &= (values[:-1] != UNKNOWN) & (values[1:] != UNKNOWN)
    return np.append(0, np.cumsum(~joined))[: len(values)]


def reveal_spans(problem: Problem, variables: Ints, values: Ints) -> None:
    """`Problem.reveal` for a problem in which every revealed span is whole.

    So its hidden neighbours may not have a label that would make it longer.
    """
    batch, known, joins = problem.batch, problem.known, continuations(problem.structure.labels)
    is_own = np.ones(len(batch), dtype=bool)  # an instance that lists its labels keeps its list
    is_own[[i for i, shape in batch.shapes.items() if shape.allowed is not None]] = False
    problem.allowed[is_own[batch.owner]] = True
    problem.reveal(variables, values)
    is_known = known != UNKNOWN
    adjacent = (batch.owner[:-1] == batch.owner[1:]) & is_own[batch.owner[1:]]
    last = np.flatnonzero(adjacent & is_known[:-1] & ~is_known[1:])
    before = np.flatnonzero(adjacent & ~is_known[:-1] & is_known[1:])
    problem.allowed[last + 1] &= ~joins[known[last]]
    # An I- after a hidden word is no whole span, and needs that word to begin it.
    inside = np.array([split_label(label)[0] == "I" for label in problem.structure.labels])
    problem.allowed[before] &= ~(joins & ~inside).T[known[before + 1]]
    problem.legal[:] = 0
    _relax_infeasible(problem, np.unique(batch.owner[np.append(last, before)]))


def _relax_infeasible(problem: Problem, instances: Ints) -> None:
    """Where the ends of spans leave no legal labelling, the labels alone stand."""
    scores = problem.masked(np.zeros(problem.allowed.shape), problem.known)
    joint = np.zeros(problem.n_joint)
    try:
        problem.decode(scores, joint, instances)
    except ValueError:
        for i in instances.tolist():
            try:
                problem.decode(scores, joint, np.array([i]))
            except ValueError:
                problem.allowed[problem.batch.span(i)] = True
