"""The given labels that are likeliest to be mistakes: those that the other labels speak against.

A model agrees with whatever it was trained on, so each label is judged by one that was trained
without its instance.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice, zip_longest

import numpy as np

from alcore._utils.arrays import Floats, Ints
from alcore.annotation.state.predicting import seen_by
from alcore.annotation.state.sheet import Question, Sheet, revealed
from alcore.base.learner import Learner
from alcore.base.spaces import UNKNOWN
from alcore.data.spans import OUTSIDE, is_prefixed, spans
from alcore.selection.pool import Pool
from alcore.structures.chain import Chain

FOLDS = 5
_PASSES = 3  # each hides every third span of an instance, and shows the model the others


def suspects(sheet: Sheet, train: Callable[[Ints], Learner], n: int) -> list[Question]:
    """The n most doubtful spans or labels, without those that the user has reviewed.

    A model of few labels doubts most entities and few "O"s, so the two kinds take turns.
    """
    given, owner = sheet.trainable(), sheet.batch.owner
    labelled = np.unique(owner[given != UNKNOWN])
    fold = np.unique(sheet.originals[labelled], return_inverse=True)[1] % FOLDS
    found: list[tuple[float, Question]] = []
    for f in np.unique(fold) if fold.any() else ():
        instances = labelled[fold == f]
        model = train(np.where(np.isin(owner, instances), UNKNOWN, given))
        found += _judged(sheet, model, instances)
    kinds: dict[bool, list[Question]] = defaultdict(list)
    for _, question in sorted(found, key=lambda pair: pair[0]):
        value = given[sheet.batch.offsets[question.instance] + question.variables[0]]
        kinds[sheet.structure.labels[value] == OUTSIDE].append(question)
    ranked = filter(None, chain.from_iterable(zip_longest(*kinds.values())))
    return list(islice(_apart(sheet, ranked), n))


def _apart(sheet: Sheet, ranked: Iterable[Question]) -> Iterator[Question]:
    """The questions that no earlier one's mend would settle, each with its instance's spans."""
    taken: set[tuple[int, int]] = set()
    for question in ranked:
        i, span = question.instance, question.span
        reach = {(i, t) for t in [*question.variables, *(range(*span[:2]) if span else ())]}
        if taken.isdisjoint(reach) and sheet.waiting(question)[question.variables].any():
            taken |= reach
            own = sheet.question(i, question.variables).spans
            if span:
                own = [x for x in own if reach.isdisjoint((i, t) for t in range(*x[:2]))]
                own += [span] if span[2] != OUTSIDE else []
            yield replace(question, spans=sorted(own))


def _judged(sheet: Sheet, model: Learner, instances: Ints) -> Iterator[tuple[float, Question]]:
    """Each span of some instances, with how far its labels lead their best rivals."""
    variables, batch = sheet.batch.variables(instances), sheet.batch.take(instances)
    given, firsts = sheet.given[variables], batch.offsets[:-1].tolist()
    units = [
        (i, first, a, b)
        for i, first in zip(instances.tolist(), firsts, strict=True)
        for a, b in _units(sheet, i)
    ]
    for some in filter(None, (units[k::_PASSES] for k in range(_PASSES))):
        shown = given.copy()
        for _, first, a, b in some:
            shown[first + a : first + b] = UNKNOWN
        pool = seen_by(model, revealed(sheet.structure, batch, shown))
        lead, best = _leads(pool, given), pool.prediction
        rows = dict(
            zip(firsts, sheet.structure.name(best, np.append(firsts, len(best))), strict=True)
        )
        around = {(f, t): own for f in rows for own in spans(rows[f]) for t in range(*own[:2])}
        for i, first, a, b in some:
            own, labels, span = slice(first + a, first + b), rows[first], None
            least = lead[own].min()
            if sheet.whole[variables[own]].all():
                span = around.get((first, a), (a, a + 1, OUTSIDE))
                if span[1] > b and (best[own] == given[own]).all():  # the model sees it go on
                    least = min(least, -_leads(pool, best, first + b)[0])
            sure = [0.0] * (b - a)
            if model.probabilistic:
                sure = np.minimum(pool.probabilities[own].max(axis=1), 1).tolist()
            least /= np.sqrt(b - a) if least < 0 else 1  # each word is a chance of a low lead
            yield least, Question(i, [*range(a, b)], labels[a:b], sure, kind="review", span=span)


def _leads(pool: Pool, values: Ints, only: int | None = None) -> Floats:
    """How far each value is ahead of the best other one: in log odds, or else in the score."""
    rows = slice(None) if only is None else slice(only, only + 1)
    values = values[rows]
    every = np.arange(len(values))
    if pool.probabilistic:
        p = np.clip(pool.probabilities[rows][every, values], 1e-300, 1 - 1e-16)
        return np.log(p / (1 - p))
    totals = pool.max_marginals[rows].copy()
    own = np.maximum(totals[every, values], np.finfo(float).min)
    totals[every, values] = -np.inf
    return own - totals.max(axis=1)


def _units(sheet: Sheet, i: int) -> list[tuple[int, int]]:
    """What was decided as one: an entity, a field that one answer gave, or else a label."""
    span = sheet.batch.span(i)
    labels = sheet.named(sheet.given[span])
    found = []
    if is_prefixed(sheet.structure.labels):
        found = [(a, b) for a, b, _ in spans(labels)]
    elif isinstance(sheet.structure, Chain):
        turns = zip(labels, sheet.turn[span].tolist(), strict=True)
        found = [
            (a, b) for a, b, _ in spans([None if x[0] in (None, OUTSIDE) else x for x in turns])
        ]
    inside = {t for a, b in found for t in range(a, b)}
    alone = [(t, t + 1) for t, x in enumerate(labels) if x is not None and t not in inside]
    return sorted(found + alone)
