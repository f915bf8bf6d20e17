"""Packed rows give the results of the general form, to the last bit."""

import numpy as np
import pytest
from scipy import sparse

import alcore as al
from alcore._native.compiled import TUNED
from alcore.base.instances import Batch
from alcore.base.problem import Problem
from alcore.base.rows import Dense, Packed, all_scores, pack

tuned_only = pytest.mark.skipif(not TUNED, reason="plain kernels never pack")


def binary(n_rows):
    """Rows of very different lengths, the first of them empty, each with a value of its own."""
    rng = np.random.default_rng(0)
    on = rng.random((n_rows, 30)) < np.linspace(0, 1, n_rows)[:, None] ** 3
    return on * rng.normal(size=(n_rows, 1))


@tuned_only
@pytest.mark.parametrize("n_labels", [3, 4])
@pytest.mark.parametrize("form", [sparse.csr_array, lambda x: Dense(x, np.arange(len(x))[::-1])])
def test_packed_scores_equal_the_general_ones(monkeypatch, form, n_labels):
    monkeypatch.setattr("alcore.base.rows.LEAST_PACKED", 0)
    matrix, weights = form(binary(50)), np.random.default_rng(0).normal(size=(30, n_labels))
    batch = Batch(matrix, np.array([0, 50]), {})
    assert np.array_equal(batch.scores(weights), all_scores(batch.rows, weights))
    rows, shape = batch.fastest_rows(n_labels)
    assert isinstance(rows, Packed)
    found = np.full((51, n_labels), 7.0)
    all_scores(rows, np.zeros(shape), found[:-1])
    assert (found[-1] == 7).all()


@tuned_only
def test_a_row_of_two_values_is_not_packed(monkeypatch):
    monkeypatch.setattr("alcore.base.rows.LEAST_PACKED", 0)
    table = binary(50)
    table[-1, 0] *= 2
    assert pack(sparse.csr_array(table)) is None


@tuned_only
@pytest.mark.parametrize("options", [{}, {"average": True, "clamp": True}, {"update": "literal"}])
def test_training_on_the_packed_forms_gives_the_same_weights(monkeypatch, options):
    data = al.make_synthetic(100, kappa=0.3)
    given, found = np.flatnonzero(np.random.default_rng(0).random(500) < 0.6), []
    for least in 0, np.inf:
        monkeypatch.setattr("alcore.base.rows.LEAST_PACKED", least)
        model = al.Perceptron.paper(data.structure, **options)
        problem = Problem(data.structure, batch := model.new_encoder().encode(data.X))
        problem.reveal(given, data.structure.values(data.y, batch.lengths)[given])
        model._train(problem)
        assert isinstance(batch.fastest_rows(4)[0], Packed) != bool(least)
        found.append(model.weights_)
    assert found[0].any()
    assert np.array_equal(*found)
