"""Precision, recall and F1 from a random sample of instances, with 95 % intervals."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from alcore._utils.arrays import Ints
from alcore.base.structure import Structure
from alcore.data.brackets import ABSENT
from alcore.data.spans import OUTSIDE, count_matches, is_prefixed, spans, split_label
from alcore.structures.matching import UNALIGNED, Matching
from alcore.structures.ranking import Ranking
from alcore.structures.tree import Tree

Labellings = Sequence[Sequence[Any]]
Item = tuple[int, int, Any]  # a start, an end and a class
_TAIL = 0.025


class Estimate(NamedTuple):
    """A score from 0 to 1 and its 95 % interval. With nothing to count, the score is NaN."""

    estimate: float
    low: float
    high: float

    def __str__(self) -> str:
        if np.isnan(self.estimate):
            return "unknown"
        return f"{100 * self.estimate:.1f} ({100 * self.low:.1f} to {100 * self.high:.1f})"


def tally(structure: Structure, truth: Labellings, guess: Labellings) -> tuple[list[Any], Ints]:
    """The classes, and `[right / predicted / true, instance, class]`: counts of spans or labels."""
    prefixed, nothing = is_prefixed(structure.labels), nothing_in(structure)
    names = (split_label(x)[1] if prefixed else x for x in structure.labels if x != nothing)
    index = {name: k for k, name in enumerate(dict.fromkeys(names))}
    counts = np.zeros((3, len(truth), len(index)), np.int64)
    for i, pair in enumerate(zip(truth, guess, strict=True)):
        true, predicted = (set(items(y, prefixed, nothing)) for y in pair)
        for row, found in enumerate(count_matches(true, predicted)):
            for name, n in found.items():
                counts[row, i, index[name]] = n
    return list(index), counts


def items(labels: Sequence[Any], prefixed: bool, nothing: Any) -> list[Item]:
    """What is counted in one instance: its spans, or else each label that is not `nothing`."""
    if prefixed:
        return spans(labels)
    return [(t, t + 1, label) for t, label in enumerate(labels) if label != nothing]


def mistakes(true: list[Item], found: list[Item]) -> Iterator[tuple[str, Item | None, Item | None]]:
    """The kind of each mistake, the true item, and the found one that overlaps it."""
    missed, false = [x for x in true if x not in found], [x for x in found if x not in true]
    pairs = [(x, y) for x in missed for y in false if x[0] < y[1] and y[0] < x[1]]
    for x, y in pairs:
        faults = ["ends"] * (x[:2] != y[:2]) + ["type"] * (x[2] != y[2])
        yield f"wrong {' and '.join(faults)}", x, y
    paired = {item for pair in pairs for item in pair}
    yield from (("missed", x, None) for x in missed if x not in paired)
    yield from (("false find", None, y) for y in false if y not in paired)


def scores(counts: Ints) -> tuple[Estimate, Estimate, Estimate]:
    """Precision, recall and F1, from `[right / predicted / true, instance]`.

    F1 is no proportion, but it is 2J / (1 + J) for one: the share J of right items among those
    that are predicted or true.
    """
    right, predicted, true = counts
    f1 = Estimate(*(2 * j / (1 + j) for j in proportion(right, predicted + true - right)))
    return proportion(right, predicted), proportion(right, true), f1


def proportion(hits: Ints, trials: Ints) -> Estimate:
    """Σ hits / Σ trials over groups, with Korn & Graubard's (1998) interval.

    The trials of one group succeed or fail together more often than chance has it. So Clopper
    and Pearson's interval is taken for the number of independent trials that would vary as much.
    A few long documents can decide that variance, and the usual estimate is then too low. So it is
    the jackknife's, and its degrees of freedom are Kish's effective number of groups.
    """
    hits, trials = hits[trials > 0], trials[trials > 0]
    m, n = len(trials), trials.sum()
    if not m:
        return Estimate(np.nan, 0.0, 1.0)
    p = hits.sum() / n
    least = n**2 / np.sum(trials**2)  # if the trials of each group were as one
    size = least
    if np.sum((hits - p * trials) ** 2) > 1e-9:
        variance = np.sum(((hits - p * trials) / (n - trials)) ** 2) * (m - 1) / m
        few = special.stdtrit(n - 1, _TAIL) / special.stdtrit(max(least - 1, 1), _TAIL)
        size = np.clip(p * (1 - p) / variance * few**2, least, n)
    k = p * size
    low = special.betaincinv(k, size - k + 1, _TAIL) if p > 0 else 0
    high = special.betaincinv(k + 1, size - k, 1 - _TAIL) if p < 1 else 1
    return Estimate(float(p), float(low), float(high))


def nothing_in(structure: Structure) -> Any:
    """The label that says there is nothing to find, which is no class."""
    if isinstance(structure, Ranking):
        return structure.labels[0]
    if isinstance(structure, Tree):
        return ABSENT
    return UNALIGNED if isinstance(structure, Matching) else OUTSIDE
