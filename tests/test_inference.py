"""Scanning many instances together gives what enumeration does, ties and all."""

import numpy as np
import pytest
from oracles import PAPER_TABLE

import alcore as al
from alcore.base.encoding import Encoder
from alcore.base.problem import Problem
from alcore.labeling import LEAST_ALIKE


@pytest.fixture(params=[LEAST_ALIKE, 2 * LEAST_ALIKE + 7])
def problem(request):
    data = al.make_synthetic(request.param)
    return Problem(data.structure, Encoder(False).encode(data.X))


def test_decoding_and_rivals_match_enumeration_and_one_instance_at_a_time(problem):
    rng, n, joint = np.random.default_rng(0), len(problem.batch), np.zeros(0)
    scores = rng.integers(3, size=(5 * n, 4)).astype(float)  # many ties
    scores[::7, 1] = -np.inf
    totals = scores.reshape(n, 5, 4)[:, np.arange(5), PAPER_TABLE].sum(axis=2)
    best = problem.decode(scores, joint)
    assert np.array_equal(best, PAPER_TABLE[totals.argmax(axis=1)].ravel())
    assert np.array_equal(best, problem.decode(scores, joint, np.arange(n)))
    differs = best.reshape(n, 1, 5) != PAPER_TABLE
    expected = totals.max(axis=1)[:, None] - np.where(differs, totals[..., None], -np.inf).max(
        axis=1
    )
    rival, margin = problem.rivals(scores, joint, best)
    assert np.array_equal(margin, expected.ravel())
    assert np.array_equal(rival, problem.rivals(scores, joint, best, np.arange(n))[0])


def test_an_instance_without_a_labelling_is_named(problem):
    scores = np.zeros((5 * len(problem.batch), 4))
    scores[-3] = -np.inf
    with pytest.raises(ValueError, match=f"instance {len(problem.batch) - 1} "):
        problem.decode(scores, np.zeros(0))


def test_an_instance_that_is_excused_from_a_rule_keeps_its_labels(problem):
    al.Perceptron.paper(problem.structure)._train(problem)
    problem.reveal(np.arange(5), np.full(5, 1))
    scores = problem.masked(np.zeros((5 * len(problem.batch), 4)), problem.known)
    assert problem.decode(scores, np.zeros(0))[:5].tolist() == [1] * 5
