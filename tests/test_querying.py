import numpy as np
import pytest
from oracles import enumerate_totals

import alcore as al
from alcore import querying
from alcore.base.problem import Problem
from alcore.selection.units import Variables

RULES = [al.AtMostOne(0), al.Requires(2, 1), al.Forbid(1, at=0)]


def legal(y):
    return y.count(0) <= 1 and (2 not in y or 1 in y) and y[0] != 1


def make_pool(scores, known, unit, structure=None):
    """A pool of instances of 4 variables, whose local scores are the given ones."""
    structure = structure or al.Labeling(range(3), constraints=RULES)
    X = np.split(np.eye(len(scores)), len(scores) // 4)
    model = al.Perceptron(structure).fit(X, [[structure.labels[0], None, None, None]] * len(X))
    model.weights_ = scores
    problem = Problem(structure, model.encoder_.encode(X))
    problem.reveal(np.arange(len(known)), np.array(known))
    return al.Pool(model, problem, unit, np.random.default_rng(0))


def by_enumeration(scores, known):
    """Each query's definition, for one instance."""

    def agrees(y):
        return legal(y) and all(k in (-1, y[t]) for t, k in enumerate(known))

    totals = enumerate_totals(scores, agrees)
    ranked = sorted(totals, key=totals.get, reverse=True)
    best, values = ranked[0], {name: [] for name in ("rival", "signed", "swap", "max_marginal")}
    for t, f in enumerate(scores):
        others = [y for y in ranked if y[t] != best[t]]
        swaps = [y for y in others if sum(a != b for a, b in zip(y, best, strict=True)) == 1]
        values["rival"].append(abs(f[best[t]] - f[others[0][t]]) if others else np.inf)
        values["signed"].append(min((f[best[t]] - f[y[t]] for y in others), default=np.inf))
        values["swap"].append(min((f[best[t]] - f[y[t]] for y in swaps), default=np.inf))
        values["max_marginal"].append(totals[best] - totals[others[0]] if others else np.inf)
    finite = [value for value in values["rival"] if value < np.inf]
    values["global"] = [totals[best] - totals[ranked[1]] if ranked[1:] else np.inf]
    values["mean_local_c"] = [np.mean(finite) if finite else np.inf]
    values["min_local_c"] = [min(values["rival"])]
    return values


@pytest.mark.parametrize("seed", range(10))
def test_queries_match_their_definitions(seed):
    scores = np.random.default_rng(seed).normal(size=(16, 3))
    known = [-1, -1, -1, -1, -1, 0, -1, -1, 2, -1, 0, 2, 0, 1, 1, 1]
    parts = [by_enumeration(scores[i : i + 4], known[i : i + 4]) for i in range(0, 16, 4)]
    expected = {name: [value for part in parts for value in part[name]] for name in parts[0]}
    pool = make_pool(scores, known, "variable")
    for reading in ("rival", "signed", "swap"):
        assert querying.local_c(pool, reading) == pytest.approx(expected[reading])
    assert querying.max_marginal(pool) == pytest.approx(expected["max_marginal"])
    ordered = np.sort(scores)
    assert querying.resolve("local", "variable")(pool) == pytest.approx(
        ordered[:, 2] - ordered[:, 1]
    )
    for name in ("global", "mean_local_c", "min_local_c"):
        query = querying.resolve(name, "instance")
        assert query(make_pool(scores, known, "instance")) == pytest.approx(expected[name])


def test_binary_is_the_distance_from_the_boundary():
    scores = np.array([[0, 2.0], [1, -2], [0, 0], [3, 2.5]])
    pool = make_pool(scores, [-1] * 4, "variable", al.Labeling(list("ab")))
    assert list(querying.binary(pool)) == list(querying.multiclass(pool)) == [2, 3, 0, 0.5]
    with pytest.raises(ValueError, match="needs 2 labels"):
        querying.binary(make_pool(np.zeros((4, 3)), [-1] * 4, "variable"))


@pytest.mark.parametrize("name", ["local_c", "max_marginal"])
def test_a_forced_variable_is_asked_last(name):
    scores = np.random.default_rng(0).normal(size=(8, 3))
    pool = make_pool(scores, [2, -1, 0, 2, -1, -1, -1, -1], "variable")  # variable 1 must be 1
    query = querying.resolve(name, "variable")
    pool.offer(8, np.ones(8, dtype=bool))
    asked = Variables().choose(pool, query, np.arange(8)).variables
    assert (sorted(asked), asked[-1]) == ([1, 4, 5, 6, 7], 1)


def test_a_query_cannot_write_to_the_pool():
    pool = make_pool(np.zeros((4, 3)), [-1] * 4, "variable")
    with pytest.raises(ValueError, match="read-only"):
        pool.prediction[0] = 1
