"""What a model makes of the variables that have no label, given those that have one."""

from collections.abc import Iterator

import numpy as np

from alcore._utils.arrays import Ints
from alcore.annotation.state.sheet import Question, Sheet, chunks, revealed, span_around
from alcore.annotation.state.trainer import Round
from alcore.base.instances import Batch
from alcore.base.learner import Learner
from alcore.base.problem import Problem
from alcore.base.spaces import UNKNOWN
from alcore.data.spans import OUTSIDE, spans
from alcore.selection.pool import Pool
from alcore.selection.spans import reveal_spans
from alcore.text.on_demand import TextOnDemand


def view(sheet: Sheet, model: Learner, instances: Ints) -> Pool:
    """What a trainer's model makes of some instances alone."""
    return seen_by(model, _clamped(sheet, model, sheet.batch, sheet.given, instances))


def seen_by(model: Learner, problem: Problem) -> Pool:
    return Pool(model, problem, "variable", np.random.default_rng(0))


def problems(sheet: Sheet, model: Learner, *, foreign: bool) -> Iterator[Problem]:
    """The whole pool in parts. A `foreign` model has its own features, labels and rules."""
    batch, given = sheet.batch, sheet.given
    if foreign:
        model.check_fitted()
        if unknown := [x for x in model.structure.labels if x not in sheet.structure.labels]:
            raise ValueError(f"the model has the label {unknown[0]!r}; pass it to add_label first")
        labels = sheet.structure.name(sheet.known(), batch.offsets)
        given = model.structure.values(labels, batch.lengths)
        batch = model.encoder_.encode(sheet.data.inputs(model))
    elif isinstance(batch, TextOnDemand):
        batch.encode(np.arange(len(batch)))
    return (_clamped(sheet, model, batch, given, some) for some in chunks(np.arange(len(batch))))


def best_values(sheet: Sheet, model: Learner, problem: Problem) -> Ints:
    """The model's prediction for one of those parts, in the values of the sheet's labels."""
    labels = model.structure.name(seen_by(model, problem).prediction, problem.batch.offsets)
    return sheet.structure.values(labels, problem.batch.lengths)


def questions(sheet: Sheet, done: Round) -> list[Question]:
    """The questions that a round ranks first, with what its model makes of them."""
    if not (done.ranked and done.has_basis):
        return [sheet.question(i, asked) for i, asked in done.ranked]
    instances = np.unique([i for i, _ in done.ranked])
    pool = view(sheet, done.model, instances)
    first = dict(zip(instances.tolist(), np.cumsum(pool.lengths) - pool.lengths, strict=True))
    variables = np.array([first[i] + t for i, asked in done.ranked for t in asked])
    sureness, found = iter(done.confidence(pool, variables)), []
    for i, asked in done.ranked:
        labels = sheet.named(pool.prediction[first[i] : first[i] + sheet.batch.lengths[i]])
        sure = [next(sureness) for _ in asked]
        span = span_around(labels, asked[np.argmin(sure)]) if sheet.in_spans else None
        own = spans(labels) if sheet.has_spans else []
        found.append(Question(i, asked, [labels[t] for t in asked], sure, span=span, spans=own))
    return found


def _clamped(sheet: Sheet, model: Learner, batch: Batch, given: Ints, instances: Ints) -> Problem:
    """Some instances with their labels fixed, but for what a stale "O" may hide.

    No hidden neighbour makes the span of a `whole` variable longer.
    """
    variables, labels = batch.variables(sheet.follows[instances]), sheet.structure.labels
    is_stale = sheet.stale[variables] & (model.structure.labels == labels)
    values = np.where(is_stale, UNKNOWN, given[variables])
    problem = revealed(model.structure, batch.take(instances), values)
    if (whole := sheet.whole[variables]).any():
        before, known = problem.allowed.copy(), np.flatnonzero(values != UNKNOWN)
        reveal_spans(problem, known, values[known])
        apart = ~np.append(whole[1:], False) & ~np.append(False, whole[:-1])
        problem.allowed[apart] = before[apart]
    if is_stale.any():
        is_outside = np.array(labels) == OUTSIDE
        problem.allowed[is_stale] &= sheet.unoffered(variables[is_stale]) | is_outside
        problem.legal[:] = 0
    return problem
