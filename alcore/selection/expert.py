"""A simulated expert: the wrong labels of `simulate(noise=)`, and the work of correcting text."""

from dataclasses import replace

import numpy as np

from alcore._utils.arrays import Flags, Ints
from alcore.base.problem import Problem
from alcore.base.spaces import UNKNOWN
from alcore.base.splits import GoldBatch
from alcore.base.structure import Structure
from alcore.data.spans import OUTSIDE, is_prefixed, split_label
from alcore.selection.pool import Pool
from alcore.selection.spans import continuations, span_numbers


def with_mistakes(
    data: GoldBatch, structure: Structure, unit: str, share: float, rng: np.random.Generator
) -> GoldBatch:
    """The data with a wrong answer in place of that share of those that could be wrong.

    An answer is a variable's label, or a whole span if spans are asked for or labels mark them.
    A wrong one is drawn evenly from the others that some legal output has in that place.
    """
    answer, offers = _answers(data, structure, unit)
    problem = Problem(structure, data.batch)
    scores = problem.masked(np.zeros(problem.allowed.shape))
    legal = np.isfinite(problem.max_marginals(scores, np.zeros(problem.n_joint)))
    fits = np.take_along_axis(legal, offers, axis=1) & (offers != UNKNOWN)
    fits &= (offers != data.gold[:, None]) & (data.gold != UNKNOWN)[:, None]
    fits = np.logical_and.reduceat(fits, np.unique(answer, return_index=True)[1])

    fallible = rng.permutation(np.flatnonzero(fits.any(axis=1)))
    choice = np.where(fits, rng.random(fits.shape), -1).argmax(axis=1)
    wrong = np.flatnonzero(np.isin(answer, fallible[: round(share * len(fallible))]))
    given = data.gold.copy()
    given[wrong] = offers[wrong, choice[answer[wrong]]]
    try:
        problem.reveal(np.arange(len(given)), given)
    except ValueError as error:
        raise ValueError(
            f"noise does not suit a {type(structure).__name__}: its labels depend on each other, "
            f"so wrong answers add up to no output at all ({error})"
        ) from None
    return replace(data, gold=given)


def _answers(data: GoldBatch, structure: Structure, unit: str) -> tuple[Ints, Ints]:
    """For each variable the number of its answer, and its value if that answer begins with k."""
    labels, n = structure.labels, len(data.gold)
    values = np.arange(len(labels))
    prefixes, kinds = np.array([split_label(label) for label in labels], dtype=object).T
    if unit != "span" and not (is_prefixed(labels) and set(prefixes) <= {"B", "I", ""}):
        return np.arange(n), np.tile(values, (n, 1))
    answer, joins = span_numbers(labels, data.gold, data.batch.owner), continuations(labels)
    only_continues = (prefixes == "I") & np.isin(kinds, kinds[prefixes == "B"])
    first = np.where(only_continues, UNKNOWN, values)
    rest = np.where(joins.any(axis=1), joins.argmax(axis=1), values)
    begins = np.diff(answer, prepend=-1) > 0
    offers = np.where(begins[:, None], first, rest)
    return answer, np.where(kinds[data.gold, None] == kinds, UNKNOWN, offers)  # no other answer


def corrected(pool: Pool, gold: Ints, overlooks: Flags) -> tuple[Ints, Ints]:
    """The labels that a person leaves in whole passages, and the spans marked at each word.

    A mistake is a stretch between two places at which spans end both in `gold` and in the model's
    suggestion. It takes a mark for each of its true spans, or one to remove it if it has none. It
    stands if the person `overlooks` its first word.
    """
    labels, owner = pool.labels, pool.instance
    is_inside = np.array([label != OUTSIDE for label in labels] + [False])
    if not pool.is_blank:
        shown = np.where(gold == UNKNOWN, UNKNOWN, pool.prediction)
    else:
        shown, overlooks = np.where(is_inside[gold], UNKNOWN, gold), np.zeros_like(overlooks)
    begins, begins_shown = (
        np.diff(span_numbers(labels, values, owner), prepend=-1) > 0 for values in (gold, shown)
    )
    first, stretch = np.flatnonzero(begins & begins_shown), np.cumsum(begins & begins_shown) - 1
    is_mended = np.logical_or.reduceat(shown != gold, first) & ~overlooks[first]
    marks = np.zeros(len(gold), np.int64)
    marks[first] = is_mended * np.maximum(np.bincount(stretch, begins & is_inside[gold]), 1)
    return np.where(is_mended[stretch], gold, shown), marks
