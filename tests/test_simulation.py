import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import alcore as al
from alcore.querying import NEED_PROBABILITIES, QUERIES
from alcore.simulation import plan
from alcore.study import areas

PROBABILISTIC = [query.__name__ for query in NEED_PROBABILITIES]
NAMES = [(u, q) for u in QUERIES for q in QUERIES[u] if q not in ("binary", *PROBABILISTIC)]


@pytest.fixture(scope="module")
def data():
    return al.make_synthetic(100, kappa=0.3)


def run(data, y=None, **options):
    model = al.Perceptron.paper(data.structure)
    return al.simulate(model, data.X, data.y if y is None else y, progress=False, **options)


def spy(query, pools):
    def watched(pool):
        pools.append(pool)
        return query(pool)

    return watched


def test_the_table_has_a_row_for_each_query_fold_and_round(data):
    curves = run(data, queries=["random", "global"], schedule=[5, 10, "all"], cv=4)
    assert len(curves) == len(curves.drop_duplicates(["query", "fold", "round"])) == 2 * 4 * 3
    assert set(curves["n_instances"]) == {5, 10, 75}
    assert (curves["n_variables"] == 5 * curves["n_instances"]).all()
    assert curves.notna().all(axis=None)


@pytest.mark.parametrize(("unit", "name"), NAMES)
def test_a_query_never_sees_a_hidden_label(data, unit, name):
    options = {"unit": unit, "schedule": [10, 20, 30, 31], "test": (data.X, data.y)}
    first, second = [], []
    run(data, queries=spy(QUERIES[unit][name], first), **options)
    revealed = first[-1].revealed.reshape(-1, 5)
    other = {"w1": "w2", "w2": "w3", "w3": "w4", "w4": "w1"}
    told = revealed.copy()
    if unit == "span":  # its ends tell something of the neighbours
        told[:, 1:] |= revealed[:, :-1]
        told[:, :-1] |= revealed[:, 1:]
    changed = np.where(told, data.y, np.vectorize(other.get)(data.y)).tolist()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("alcore.simulation.warn_relaxed", lambda count: None)
        run(data, changed, queries=spy(QUERIES[unit][name], second), **options)
    assert 0 < revealed.mean() < 0.5
    for a, b in zip(first, second, strict=True):
        np.testing.assert_array_equal(a.revealed, b.revealed)
        np.testing.assert_array_equal(a.scores, b.scores)


@pytest.mark.parametrize("unit", ["instance", "variable"])
def test_accuracy_and_mistakes_match_a_refit_by_hand(data, unit):
    pools, test = [], (data.X[:30], data.y[:30])
    query = spy(lambda pool: pool.rng.random(len(pool)), pools)
    curves = run(data, queries=query, unit=unit, schedule=[8, 20, 21], test=test, clamp=False)
    gold, wrong = np.array(data.y), []
    for number in (0, 1):
        before, after = (pool.revealed.reshape(-1, 5) for pool in pools[number : number + 2])
        asker, trained = (
            al.Perceptron.paper(data.structure).fit(data.X, np.where(known, gold, None))
            for known in (before if number else after, after)
        )
        if not number:  # the first questions are asked before any label
            asker.weights_ = np.zeros_like(asker.weights_)
        errors, asked = np.array(asker.predict(data.X)) != gold, after & ~before
        wrong += list(errors[asked] if unit == "variable" else errors[asked[:, 0]].sum(axis=1))
        row = curves.iloc[number]
        assert row["accuracy"] == pytest.approx(trained.score(*test))
        assert (
            row["instance_accuracy"] == (trained.predict(test[0]) == gold[:30]).all(axis=1).mean()
        )
        assert row["m_hamming"] == pytest.approx(np.mean(wrong))
        assert row["m_global"] == pytest.approx(np.mean(np.array(wrong) > 0))


def test_all_queries_end_at_the_same_model(data):
    curves = run(data, queries=["random", "local", "local_c"], unit="variable", cv=2)
    assert (
        curves.groupby(["fold", "query"])["accuracy"].last().groupby("fold").nunique() == 1
    ).all()


def test_workers_change_nothing(data):
    queries = ["local_c", lambda pool: pool.rng.random(len(pool))]
    options = {"queries": queries, "unit": "variable", "schedule": [10, 40], "cv": 3}
    pd.testing.assert_frame_equal(
        run(data, **options), run(data, n_jobs=2, **options), check_exact=True
    )


def test_partial_queries_beat_random():
    data = al.make_synthetic(2000)
    schedule = range(200, 3001, 200)
    area = areas(run(data, queries=["random", "local_c"], unit="variable", schedule=schedule, cv=3))
    assert (area["local_c"] > area["random"]).all()


def test_unlabelled_variables_are_never_asked(data):
    y = [[None, *labels[1:]] for labels in data.y]
    curves = run(data, y, unit="variable", schedule=["all"], test=(data.X, y))
    assert curves["n_variables"].item() == 400


def test_broken_rules_are_counted_and_reported_once(data):
    y = [["w2"] * 5] * 3 + data.y[3:]
    with pytest.warns(UserWarning, match="in 3 instance") as caught:
        curves = run(data, y, queries="local_c", unit="variable", test=(data.X, data.y))
    assert (len(caught), curves["n_relaxed"].iloc[-1]) == (1, 3)


def test_metrics_get_the_test_labels_as_given(data):
    test = data.X[:2], [["new"] * 5] * 2
    curves = run(data, schedule=[5], test=test, metrics={"new": lambda y, _: y[0].count("new")})
    assert (curves["accuracy"].item(), curves["new"].item()) == (0, 5)


def test_progress_is_shown(data, capsys):
    al.simulate(al.Perceptron(data.structure), data.X, data.y, schedule=[2, 4], cv=2)
    assert "4/4" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"queries": ["globl"]}, "unknown instance query 'globl'"),
        ({"queries": "local"}, "unknown instance query 'local'"),
        ({"queries": []}, "empty"),
        ({"queries": [lambda p: 0, lambda p: 1]}, "share a name"),
        ({"queries": lambda pool: [1, 2]}, "one priority for each of the 80 instances"),
        ({"queries": lambda pool: np.full(len(pool), np.nan)}, "NaN"),
        ({"queries": "entropy"}, "needs probabilities"),
        ({"unit": "token"}, "unknown unit 'token'"),
        ({"schedule": [10, 81]}, "beyond the pool.*81 instances.*has 80"),
        ({"schedule": [10, 10]}, "rising"),
        ({"schedule": [0.5]}, "whole number"),
        ({"cv": 101}, "cv=101"),
        ({"cv": 2, "test": ([], [])}, "not both"),
        ({"test": ([], [])}, "at least one labelled"),
    ],
)
def test_bad_arguments_are_named(data, options, message):
    with pytest.raises(ValueError, match=message):
        run(data, **options)


def test_importing_alcore_is_light():
    code = "import sys; from alcore import *; print(*{m.split('.')[0] for m in sys.modules})"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert "numba" in loaded.stdout.split()
    assert not {"matplotlib", "nltk", "IPython", "papermill"} & set(loaded.stdout.split())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"queries": ["random", "entropy"]}, "'entropy' needs probabilities"),
        ({"queries": ["random", "binary"], "unit": "variable"}, "needs 2 labels"),
        ({"schedule": "all"}, "schedule must be a list"),
        ({"metrics": [al.span_f1]}, "metrics must map names"),
        ({"metrics": {"cost": al.span_f1}}, "'cost' has the name of"),
        ({"test": ([], [[0]])}, "in test: "),
    ],
)
def test_a_plan_that_cannot_work_is_refused_before_any_run(data, options, message):
    with pytest.raises(ValueError, match=message):
        plan(al.Perceptron(data.structure), data.X, data.y, **options)


def test_an_error_names_the_instance_by_its_place_in_x():
    X = [np.ones((1, 1))] * 17 + [al.Instance(np.ones((1, 1)), allowed=[["z"]])]
    with pytest.raises(ValueError, match=r"X\[17\]"):
        plan(al.Perceptron(al.Labeling(list("ab"))), X, [["a"]] * 18)


def test_a_query_cannot_change_the_features(data):
    def in_place(pool):
        pool.features.data[:] = 0

    with pytest.raises(ValueError, match="read-only"):
        run(data, queries=in_place)


def test_subsets_are_whole_and_leave_forced_variables_for_last(data):
    options = {"unit": "variable", "cost": al.Cost(read=5)}
    assert set(run(data, k=3, budget=8, **options)["n_variables"]) == {3}
    X, pools = [al.Instance(np.eye(3), allowed=[None, ["a"], ["a"]])] * 12, []
    model, y = al.Perceptron(al.Labeling(list("ab"))), [["b", "a", "a"]] * 12
    query = spy(lambda pool: pool.margin, pools)
    al.simulate(model, X, y, test=(X, y), queries=query, k=2, schedule=[10, 11], **options)
    assert pools[-2].revealed.reshape(12, 3).sum(axis=0).tolist() == [10, 0, 0]


def test_an_hmm_scores_the_same_in_the_loop_as_alone():
    X = [[{"word": "x"}], [{"word": "y", "long": 9}], [{"word": "y"}]]
    y, test = [["a"], ["b"], ["b"]], ([[{"word": "y", "new": 50}]], [["b"]])
    model = al.HMM(al.Chain(list("ab")))
    curves = al.simulate(model, X, y, test=test, schedule=["all"])
    assert curves["accuracy"].item() == model.fit(X, y).score(*test) == 1


def test_an_empty_sequence_has_no_max_marginals_under_any_rule():
    chain = al.Chain(list("ab"), constraints=[al.EachFieldOnce()])
    assert chain.max_marginals(np.empty((0, 2))).shape == (0, 2)
