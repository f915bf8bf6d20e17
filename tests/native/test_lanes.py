"""The vector loops round as plain ones do, and stay inside their rows, for any number of labels."""

from itertools import product

import numba
import numpy as np
import pytest
from scipy import sparse

from alcore._native import lanes
from alcore.base.rows import add_transposed, all_scores, rows_of

SIZES = [1, 3, 7, 8, 9, 16, 22, 24, 25, 41]


def example(n_labels, n_features=30):
    rng = np.random.default_rng(n_labels)
    matrix = sparse.random_array((20, n_features), density=9 / n_features, format="csr", rng=rng)
    return matrix, rng.normal(size=(n_features, n_labels)), rng.normal(size=(20, n_labels))


def entries(matrix):
    listed = matrix.tocoo()
    return zip(listed.row, listed.col, listed.data, strict=True)


@pytest.mark.parametrize(
    ("n_labels", "n_features"), [*((k, 30) for k in SIZES), (9, 20_000), (22, 7000)]
)
def test_scores_equal_a_plain_loop_to_the_last_bit(n_labels, n_features):
    matrix, weights, _ = example(n_labels, n_features)
    expected, found = np.zeros((21, n_labels)), np.zeros((21, n_labels))
    for t, column, value in entries(matrix):
        expected[t] += value * weights[column]
    expected[-1] = found[-1] = 7
    all_scores(rows_of(matrix), weights, found[:-1])
    assert np.array_equal(found, expected)


@pytest.mark.parametrize(
    ("n_labels", "n_features"), [*((k, 30) for k in SIZES), (9, 20_000), (22, 7000)]
)
def test_gradients_equal_a_plain_loop_to_the_last_bit(n_labels, n_features):
    matrix, expected, amounts = example(n_labels, n_features)
    found = expected.copy()
    for t, column, value in entries(matrix):
        expected[column] += value * amounts[t]
    add_transposed(rows_of(matrix), amounts, found)
    assert np.array_equal(found, expected)


def mixed(table, row, first):
    """Every operation once."""
    cells = lanes.load(table, row, first)
    larger = lanes.maximum(lanes.multiply(cells, cells), lanes.full(0.5))
    lanes.store(table, 1 - row, first, lanes.add(larger, cells))
    return lanes.lane_sum(cells)


compiled_mixed = numba.njit(mixed)


@pytest.mark.parametrize("n_labels", SIZES)
def test_the_tuned_lanes_equal_the_plain_ones(n_labels):
    start = np.random.default_rng(n_labels).normal(size=(2, n_labels))
    for row, first in product((0, 1), range(0, n_labels, lanes.WIDTH)):
        plain, tuned, expected = start.copy(), start.copy(), start.copy()
        cells = start[row, first : first + lanes.WIDTH]
        total = mixed(plain, row, first)
        assert compiled_mixed(tuned, row, first) == total == pytest.approx(cells.sum())
        expected[1 - row, first : first + lanes.WIDTH] = np.maximum(cells * cells, 0.5) + cells
        assert plain.tolist() == tuned.tolist() == expected.tolist()


@pytest.mark.parametrize("form", [np.asfortranarray, np.float32])
def test_weights_may_be_in_any_layout(form):
    matrix, weights, _ = example(3)
    assert all_scores(rows_of(matrix), form(weights)) == pytest.approx(matrix @ form(weights))
