"""Wide, disconnected and malformed graphs. tests/contract checks inference on small ones."""

import tracemalloc
from itertools import combinations, product

import numpy as np
import pytest
from numpy.testing import assert_allclose

import alcore as al
from alcore.base.encoding import Encoder
from alcore.base.problem import Problem
from alcore.structures.graph import grid_edges, triangulate


def problem(n, edges, **options):
    batch = Encoder(False).encode([al.Instance(np.zeros((n, 1)), parts=edges)])
    return Problem(al.Graph([0, 1], directed=True, **options), batch)


@pytest.mark.parametrize("edges", [grid_edges(3, 4), [*grid_edges(2, 3), *grid_edges(2, 2) + 7]])
def test_grids_and_disconnected_graphs_match_enumeration(edges):
    rng, outputs = np.random.default_rng(0), np.array([*product((0, 1), repeat=12)])
    scores, joint = rng.normal(size=(12, 2)), 2 * rng.normal(size=4)
    totals = scores[np.arange(12), outputs].sum(axis=1)
    totals += sum(joint[2 * outputs[:, s] + outputs[:, t]] for s, t in edges)
    expected = [[totals[outputs[:, t] == k].max() for k in (0, 1)] for t in range(12)]
    assert_allclose(problem(12, edges).max_marginals(scores, joint), expected)
    assert (problem(12, edges).decode(scores, joint) == outputs[totals.argmax()]).all()


def test_max_product_is_exact_on_a_forest_but_never_says_so():
    rng = np.random.default_rng(0)
    edges = [rng.permutation([t, rng.integers(t)]) for t in range(1, 40) if t % 9]
    scores, joint = rng.normal(size=(40, 2)), 2 * rng.normal(size=4)
    scores[5, 0] = -np.inf
    exact, loopy = problem(40, edges), problem(40, edges, inference="max_product")
    assert (exact.structure.exact, loopy.structure.exact) == (True, False)
    assert_allclose(loopy.max_marginals(scores, joint), exact.max_marginals(scores, joint))


def test_widths_of_known_graphs():
    graphs = {
        1: [(0, t) for t in range(1, 64)],
        5: [*combinations(range(6), 2)],
        16: grid_edges(16, 16),
    }
    assert [triangulate(256, np.array(e), 2, 1e9).width for e in graphs.values()] == [*graphs]


def test_a_wide_graph_is_refused_before_allocating_and_max_product_takes_it():
    edges = grid_edges(30, 30)
    tracemalloc.start()
    with pytest.raises(ValueError, match=r"X\[0\] is too wide.* width 30,.*max_product"):
        problem(900, edges)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e7
    scores = np.tile([0.0, 1.0], (900, 1))
    scores[465] = 2, 0  # one pixel that its four neighbours outvote
    assert problem(900, edges, inference="max_product").decode(scores, np.eye(2).ravel()).all()


@pytest.mark.parametrize("edge", [(0, 3), (-1, 0), (1, 1)])
def test_an_edge_must_join_two_variables(edge):
    with pytest.raises(ValueError, match="does not join two of its 3 variables"):
        problem(3, [edge])
