"""The vector loops round as plain ones do, and stay inside their rows, for any number of labels."""

import numpy as np
import pytest
from scipy import sparse

from alcore import lanes
from alcore.data.rows import add_transposed, all_scores, rows_of

SIZES = [1, 3, 7, 8, 9, 16, 22]


def example(n_labels, n_features=30):
    rng = np.random.default_rng(n_labels)
    matrix = sparse.random_array((20, n_features), density=9 / n_features, format="csr", rng=rng)
    return matrix, rng.normal(size=(n_features, n_labels)), rng.normal(size=(20, n_labels))


def entries(matrix):
    listed = matrix.tocoo()
    return zip(listed.row, listed.col, listed.data, strict=True)


@pytest.mark.parametrize(("n_labels", "n_features"), [*((k, 30) for k in SIZES), (9, 20_000)])
def test_scores_equal_a_plain_loop_to_the_last_bit(n_labels, n_features):
    matrix, weights, _ = example(n_labels, n_features)
    expected, found = np.zeros((21, n_labels)), np.zeros((21, n_labels))
    for t, column, value in entries(matrix):
        expected[t] += value * weights[column]
    expected[-1] = found[-1] = 7
    all_scores(rows_of(matrix), weights, found[:-1])
    assert np.array_equal(found, expected)


@pytest.mark.parametrize("n_labels", SIZES)
def test_gradients_equal_a_plain_loop_to_the_last_bit(n_labels):
    matrix, expected, amounts = example(n_labels)
    found = expected.copy()
    for t, column, value in entries(matrix):
        expected[column] += value * amounts[t]
    add_transposed(rows_of(matrix), amounts, found)
    assert np.array_equal(found, expected)


def test_in_python_the_lanes_past_a_rows_end_are_dropped():
    table = np.arange(20.0).reshape(2, 10)
    lanes.store(table, 0, 8, lanes.maximum(lanes.load(table, 1, 8), lanes.full(18.5)))
    assert table.ravel().tolist() == [*range(8), 18.5, 19, *range(10, 20)]


@pytest.mark.parametrize("form", [np.asfortranarray, np.float32])
def test_weights_may_be_in_any_layout(form):
    matrix, weights, _ = example(3)
    assert all_scores(rows_of(matrix), form(weights)) == pytest.approx(matrix @ form(weights))
