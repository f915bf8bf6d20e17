"""Subsets, costs, budgets and the stopping rule."""

from itertools import combinations

import numpy as np
import pytest
from scipy import sparse
from test_querying import make_pool

import alcore as al
from alcore import querying
from alcore.selection import diversity
from alcore.selection.diversity import by_coverage, doubt
from alcore.selection.stopping import StoppingRule
from alcore.selection.units import Variables


@pytest.fixture(scope="module")
def data():
    return al.make_synthetic(60, kappa=0.3)


def run(data, **options):
    options = {"test": (data.X, data.y), "unit": "variable", "queries": "max_marginal"} | options
    return al.simulate(al.Perceptron(data.structure), data.X, data.y, progress=False, **options)


def linked_pool():
    """Variables 0 and 1 can only change together; 2 is less doubtful, and 3 least."""
    structure = al.Labeling(list("ab"), constraints=[al.Rule(lambda y: y[0] == y[1])])
    scores = np.array([[0.1, 0], [0.1, 0], [1, 0], [5, 0]])
    return make_pool(scores, [-1] * 4, "variable", structure)


def choose(count, k):
    pool = linked_pool()
    pool.offer(count, np.ones(4, dtype=bool))
    return Variables(k).choose(pool, querying.max_marginal, np.arange(4))


def test_a_subset_skips_a_variable_that_an_earlier_answer_would_settle():
    assert list(choose(2, k=1).variables) == [0, 1]
    together = choose(2, k=2)
    assert (list(together.variables), list(together.number)) == ([0, 2], [0, 0])


def test_a_subset_of_any_size_leaves_out_what_its_other_answers_settle():
    asked = choose(4, k=4)
    assert (list(asked.variables), list(asked.number)) == ([0, 2, 3, 1], [0, 0, 0, 1])


def test_only_one_of_two_linked_variables_keeps_its_worth():
    worth = doubt(linked_pool())
    assert min(worth[:2]) < max(worth[:2]) / 2
    assert max(worth[:2]) > worth[2] > worth[3] > 0


@pytest.mark.parametrize(("k", "instances"), [(2, 10), (4, 5), (5, 4), (99, 4)])
def test_a_question_has_k_variables_of_one_instance(data, k, instances):
    curves = run(data, k=k, schedule=[20, 299, 300], queries="local")
    assert list(curves["n_variables"]) == [20, 299, 300]
    assert curves["n_instances"][0] == instances


@pytest.mark.parametrize("read", [0, 0.3, 2, 50])
@pytest.mark.parametrize("seed", range(3))
def test_value_for_money_asks_first_for_the_best_subset_of_all(monkeypatch, read, seed):
    worth = np.random.default_rng(seed).random(12) ** 3
    monkeypatch.setattr(diversity, "doubt", lambda pool: worth)
    pool = make_pool(np.zeros((12, 3)), [-1] * 12, "variable")
    pool.cost = al.Cost(read=read, answer=0.5)
    subsets = [s for i in (0, 4, 8) for n in range(1, 5) for s in combinations(range(i, i + 4), n)]
    best = max(subsets, key=lambda s: worth[list(s)].sum() / (read + 0.5 * len(s)))
    priorities = querying.value_for_money(pool)
    assert tuple(np.flatnonzero(priorities == priorities.min())) == best


def test_an_instance_is_read_once_in_each_round_that_asks_about_it(data):
    def in_order(pool):
        return np.arange(len(pool))

    cost = al.Cost(read=10, read_per_variable=1, answer=2)
    curves = run(data, queries=in_order, schedule=[3, 11], cost=cost)
    assert list(curves["cost"]) == [15 + 3 * 2, (15 + 3 * 2) + (3 * 15 + 8 * 2)]


@pytest.mark.parametrize(
    "options",
    [{}, {"k": 3}, {"unit": "instance", "queries": "global"}, {"queries": "value_for_money"}],
)
@pytest.mark.parametrize("schedule", [None, [4, 8, "all"]])
def test_a_budget_is_spent_but_never_exceeded(data, options, schedule):
    curves = run(data, cost=al.Cost(read=3), budget=100, schedule=schedule, **options)
    assert 100 - 8 < curves["cost"].iloc[-1] <= 100
    assert curves["cost"].is_monotonic_increasing


def test_a_budget_for_just_one_question_buys_it(data):
    curves = run(data, cost=al.Cost(read=0.2, answer=0.1), budget=0.3)
    assert list(curves["n_variables"]) == [1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 0}, "k must be a whole number of at least 1"),
        ({"k": 2, "unit": "instance", "queries": "global"}, "needs unit='variable'"),
        ({"budget": -1}, "budget must be"),
        ({"budget": 5, "k": 3, "cost": al.Cost(read=3)}, "too small for one question.*costs 6"),
        ({"cost": 3}, "cost must be a Cost"),
    ],
)
def test_bad_arguments_are_named(data, options, message):
    with pytest.raises(ValueError, match=message):
        run(data, **options)


@pytest.mark.parametrize("price", ["read", "read_per_variable", "answer"])
@pytest.mark.parametrize("value", [-1, np.nan, "1"])
def test_a_bad_price_is_named(price, value):
    with pytest.raises(ValueError, match=f"price {price} must be"):
        al.Cost(**{price: value})


def advice(history):
    rule = StoppingRule()
    return [rule.update(n, prediction) or rule.stop for n, prediction in history]


def test_the_rule_stops_once_a_fifth_more_labels_changed_little():
    steady = np.arange(1000) % 2
    moved = np.where(np.arange(1000) < 50, 1 - steady, steady)
    history = [(100, moved), (110, steady), (130, steady), (140, steady)]
    assert advice(history) == [False, False, False, True]
    assert not advice([*history, (90, steady)])[-1]  # labels were taken back


def test_the_rule_does_not_stop_early_or_on_one_label():
    assert not any(advice((n, np.arange(1000) % 2) for n in (10, 20, 40, 80, 120)))
    assert not any(advice((n, np.zeros(1000, dtype=int)) for n in (100, 200, 400)))


def test_the_rule_sees_no_test_label_and_gives_up_little():
    data = al.make_synthetic(2500)
    X, y, model = data.X[:2000], data.y[:2000], al.Perceptron(data.structure)
    options = {"queries": "max_marginal", "unit": "variable", "progress": False}
    options["schedule"] = [*range(400, 6001, 400), "all"]
    curves = al.simulate(model, X, y, test=(data.X[2000:], data.y[2000:]), **options)
    other = al.simulate(model, X, y, test=(X[:1], [["w1"] * 5]), **options)
    stopped = curves[curves["stop"]].iloc[0]
    assert list(curves["stop"]) == list(other["stop"])
    assert stopped["n_variables"] <= 6000
    assert stopped["accuracy"] > curves["accuracy"].iloc[-1] - 0.01


def test_coverage_matches_a_plain_greedy_choice():
    rng = np.random.default_rng(0)
    x, certainty = (rng.random((30, 12)) < 0.3).astype(float), rng.random(30) + 0.5
    x[:, 0], certainty[:3] = 1, np.inf
    seen, expected = np.arange(30) < 3, []
    priorities = by_coverage(sparse.csr_array(x), seen, certainty, 30)
    for _ in range(27):
        novelty = x @ (np.log1p(x.sum(axis=0)) / (1 + x[seen].sum(axis=0)))
        expected.append(np.where(seen, np.inf, certainty / novelty).argmin())
        seen = seen | (np.arange(30) == expected[-1])
    assert list(np.argsort(priorities)[:27]) == expected


def test_coverage_takes_features_whose_mean_square_underflows_and_passes_nan_on():
    x, seen = sparse.csr_array([[2.3e-162, 1e-170], [1e-170, 1e-170]]), np.zeros(2, dtype=bool)
    assert np.isfinite(by_coverage(x, seen, np.ones(2), 2)).all()
    x = sparse.csr_array([[np.nan, 1], [np.nan, 1]])
    assert np.isnan(by_coverage(x, seen, np.ones(2), 2)).all()


def test_a_diverse_first_round_covers_every_word():
    X, y = (
        [[{"word": word}] for word in "a" * 40 + "b" * 9 + "c" * 4],
        list("a" * 40 + "b" * 9 + "c" * 4),
    )
    model = al.Perceptron(al.Labeling(list("abc")))
    options = {"unit": "variable", "schedule": [5], "test": (X, y), "progress": False}
    assert al.simulate(model, X, y, queries="diverse", **options)["accuracy"].item() == 1


def test_a_subset_with_a_priority_of_minus_infinity_comes_first():
    learner = al.ActiveLearner(
        al.Perceptron(al.Labeling(list("ab"))),
        np.ones((3, 2, 1)),
        query=lambda pool: [1, 1, 2, 2, -np.inf, -np.inf],
        k=2,
    )
    assert [question.instance for question in learner.ask(3)] == [2, 0, 1]
