"""Predictions for a pool by a model from outside."""

from copy import deepcopy

import numpy as np

from alcore._utils.arrays import Ints
from alcore.annotation.pool.data import Data
from alcore.annotation.state.sheet import Sheet, close_spans
from alcore.base.learner import Learner
from alcore.base.problem import Problem
from alcore.base.spaces import UNKNOWN
from alcore.selection.pool import Pool


def detached(model: Learner) -> Learner:
    """A copy of a fitted model that shares nothing that can change."""
    names = model.encoder_.names  # a million strings, which deepcopy would visit one by one
    return deepcopy(model, {} if names is None else {id(names): dict(names)})


def predict_with(model: Learner, data: Data, sheet: Sheet) -> Ints:
    """The model's best value for every variable that agrees with the sheet's labels."""
    model.check_fitted()
    if foreign := [x for x in model.structure.labels if x not in sheet.structure.labels]:
        raise ValueError(f"the model has the label {foreign[0]!r}; pass it to add_label first")
    offsets, lengths = sheet.batch.offsets, sheet.batch.lengths
    known = model.structure.values(sheet.structure.name(sheet.known(), offsets), lengths)
    problem = Problem(model.structure, model.encoder_.encode(data.inputs(model)))
    variables = np.flatnonzero(known != UNKNOWN)
    problem.reveal(variables, known[variables])
    close_spans(problem, sheet.whole[sheet.batch.variables(sheet.follows)])
    best = Pool(model, problem, "variable", np.random.default_rng(0)).prediction
    return sheet.structure.values(model.structure.name(best, offsets), lengths)
