"""Questions that are answered by a whole span: where spans lie, what an answer reveals, and which
are worth the words that a person reads for them.

Labels are IOB2, or plain, and then a span is a run of one label. A word labelled "O" is a span of
its own.
"""

from collections.abc import Sequence

import numpy as np

from alcore._utils.arrays import Flags, Floats, Ints, Label
from alcore.base.problem import Problem
from alcore.base.spaces import UNKNOWN
from alcore.data.spans import OUTSIDE, split_label
from alcore.selection.cost import Cost
from alcore.selection.coverage import CANDIDATES, likeness
from alcore.selection.diversity import doubt
from alcore.selection.pool import Pool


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


READING = Cost(read_per_variable=0.05)  # unless prices are given, twenty words weigh as one answer
RANKED = 400  # spans that are put in order


def worth_reading(pool: Pool) -> Floats:
    """`diverse` for spans: the sentences with the most doubt for their price, several spans each.

    A sentence costs its reading and its answers, and brings the number of its doubtful spans that
    is the best value. A span is worth more if other doubtful ones resemble it, and once it is
    chosen, they are worth less.
    """
    cost = READING if pool.cost == Cost() else pool.cost
    worth = _worth(pool)
    reading = cost.reading(pool.lengths)
    answer = max(cost.answer, 1e-9)
    alone = worth / (reading[pool.instance] + answer)
    words = np.sort(np.argsort(-worth * alone, kind="stable")[:CANDIDATES])
    words = words[worth[words] > 0]
    priorities = -alone / (1 + alone.max())  # from -1 to 0, and so after the ranked words
    alike = likeness(pool, words)
    typical = worth[words] * np.sqrt(alike @ worth[words])
    ranked = _greedy(typical, alike, pool.instance[words], reading, answer)
    priorities[words[ranked]] = np.arange(-len(ranked), 0) - 1
    return priorities


def _worth(pool: Pool) -> Floats:
    """The doubt about each predicted span, given to its most doubtful word."""
    if pool.probabilistic:
        worth = 1 - pool.probabilities[np.arange(len(pool)), pool.prediction]
    else:
        worth = doubt(pool)
    worth = np.where(
        pool.revealed | pool.repeated, 0, worth * (1 + 1e-6 * pool.rng.random(len(pool)))
    )
    numbers = span_numbers(pool.labels, pool.prediction, pool.instance)
    most = np.maximum.reduceat(worth, np.flatnonzero(np.diff(numbers, prepend=-1)))
    return np.where(worth == most[numbers], worth, 0)


def _greedy(worth: Floats, alike: np.ndarray, owner: Ints, reading: Floats, answer: float) -> Ints:
    """Candidates in the order of asking. `owner` is sorted."""
    worth, first = worth.copy(), owner.searchsorted(owner)
    price = reading[owner] + answer * (np.arange(len(owner)) - first + 1)
    ranked: list[int] = []
    while len(ranked) < RANKED and worth.any():
        order = np.argsort(2 * owner - worth / worth.max(), kind="stable")
        totals = np.cumsum(worth[order])
        last = ((totals - (totals - worth[order])[first]) / price).argmax()
        for j in order[first[last] : last + 1].tolist():
            if worth[j] > 0:
                ranked.append(j)
                worth *= 1 - alike[j]
                worth[j] = 0
    return np.array(ranked, dtype=np.int64)
