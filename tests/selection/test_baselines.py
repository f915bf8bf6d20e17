"""The published strategies, against scikit-activeml and against their definitions."""

import gc
import tracemalloc
from itertools import pairwise
from types import FunctionType, ModuleType

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.stats import entropy
from sklearn.linear_model import LogisticRegression

import alcore as al
from alcore import querying
from alcore.selection.baselines import gradient_products

RNG = np.random.default_rng(0)
CLASSES = RNG.integers(3, size=90)
POINTS = np.eye(3, 5)[CLASSES] * 1.5 + RNG.random((90, 5))


def pools(size=1, form=np.asarray, query=querying.random, schedule=(12, 17), **options):
    """What a query is given in each round, when instances have `size` variables."""
    X, y = [form(rows) for rows in POINTS.reshape(-1, size, 5)], CLASSES.reshape(-1, size).tolist()
    seen = []

    def watched(pool):
        seen.append(pool)
        assert pool.model is not None  # copied now, before the next round retrains it
        return query(pool)

    model = al.LocalClassifier(al.Labeling([0, 1, 2]), LogisticRegression(tol=1e-10))
    options = {"unit": "variable", "test": (X, y), "progress": False} | options
    al.simulate(model, X, y, queries=watched, schedule=schedule, **options)
    return seen


def batch(priorities, pool):
    return np.argsort(priorities, kind="stable")[: pool.batch_size].tolist()


@pytest.fixture(scope="module")
def peer():
    return pytest.importorskip("skactiveml.pool")


def as_peer(pool):
    from skactiveml.classifier import SklearnClassifier

    classifier = SklearnClassifier(LogisticRegression(tol=1e-10), classes=[0, 1, 2])
    return POINTS, np.where(pool.revealed, pool.known, np.nan), classifier


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_core_set_picks_what_the_peer_does_in_every_round(peer, form):
    seen = pools(form=form, query=querying.core_set, schedule=(5, 12, 20, 21))
    for pool, after in pairwise(seen[1:]):
        picked = peer.CoreSet().query(*as_peer(pool)[:2], batch_size=pool.batch_size)
        assert set(picked) == set(np.flatnonzero(after.revealed & ~pool.revealed))


def test_core_set_forgets_a_label_that_was_taken_back():
    first, second, third = pools(schedule=(5, 12, 15))
    first.state.clear()
    fresh = querying.core_set(second)
    querying.core_set(third)
    np.testing.assert_array_equal(querying.core_set(second), fresh)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_badge_starts_and_draws_as_the_peer_does(peer, form):
    pool = pools(form=form)[1]
    picks, chances = peer.Badge(random_state=0).query(
        *as_peer(pool), batch_size=2, return_utilities=True
    )
    assert batch(querying.badge(pool), pool)[0] == picks[0]
    norms, products = gradient_products(pool)
    squares = (norms + norms[picks[0]] - 2 * products(picks[0])) * pool.askable
    # The peer also counts the origin as a centre, which the paper's algorithm does not.
    capped = np.minimum(squares, norms)
    np.testing.assert_allclose(capped / capped.sum(), np.nan_to_num(chances[1]), atol=1e-5)
    pool.batch_size = 2
    seconds = [batch(querying.badge(pool), pool)[1] for _ in range(400)]
    shares = np.bincount(seconds, minlength=90) / 400
    assert np.abs(np.cumsum(shares - squares / squares.sum())).max() < 0.08


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_an_instances_gradient_is_the_sum_of_its_variables(form):
    pool = pools(3, form, schedule=(4, 6), unit="instance")[1]
    residuals = pool.probabilities - np.eye(3)[pool.prediction]
    written = (residuals[:, :, None] * POINTS[:, None]).reshape(30, 3, -1).sum(axis=1)
    norms, products = gradient_products(pool)
    np.testing.assert_allclose(norms, (written**2).sum(axis=1), atol=1e-12)
    np.testing.assert_allclose(products(7), written @ written[7], atol=1e-12)


def test_the_committee_has_the_peers_vote_entropy(peer, monkeypatch):
    pool, members, refit = pools(schedule=(5, 6))[1], [], al.Pool.refit
    monkeypatch.setattr(
        al.Pool, "refit", lambda *a, **k: members.append(refit(*a, **k)) or members[-1]
    )
    priorities = querying.committee(pool)
    votes = np.column_stack([member.prediction for member in members])
    expected = peer.vote_entropy(votes, classes=[0, 1, 2])
    assert expected.max() > 0
    np.testing.assert_allclose(priorities / priorities.min(), expected / expected.max(), atol=1e-9)


def test_density_is_the_peers_entropy_weighted_by_the_mean_cosine(peer):
    pool = pools()[1]
    weights = (1 - cdist(POINTS, POINTS[pool.askable], "cosine")).mean(axis=1)
    strategy = peer.UncertaintySampling(method="entropy")
    expected = strategy.query(*as_peer(pool), utility_weight=weights, return_utilities=True)[1][0]
    np.testing.assert_allclose(-querying.density(pool), np.nan_to_num(expected), atol=1e-5)
    mine = entropy(pool.probabilities, axis=1) * weights
    np.testing.assert_allclose(-querying.density(pool), mine, atol=1e-9)


def test_mnlp_is_the_mean_log_probability_of_the_best_labels():
    pool = pools(3, schedule=(4, 6), unit="instance")[1]
    expected = np.log(pool.model.estimator_.predict_proba(POINTS).max(axis=1)).reshape(30, 3)
    open_ = pool.askable
    np.testing.assert_allclose(querying.mnlp(pool)[open_], expected.mean(axis=1)[open_])


@pytest.mark.parametrize("name", ["core_set", "badge", "density", "committee"])
def test_no_baseline_compares_the_pool_with_itself(name):
    n, rng = 6000, np.random.default_rng(0)
    X, y = list(rng.random((n // 20, 20, 4))), rng.integers(2, size=(n // 20, 20)).tolist()
    model = al.LocalClassifier(al.Labeling([0, 1]), LogisticRegression())
    plan = {"unit": "variable", "test": (X[:2], y[:2]), "progress": False}
    al.simulate(model, X[:2], y[:2], queries=name, schedule=[5, 10], **plan)  # compiles
    tracemalloc.start()
    al.simulate(model, X, y, queries=name, schedule=[60, 70], **plan)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < n * n / 3


def test_a_query_keeps_its_state_through_one_run_only():
    rounds = []

    def counting(pool):
        pool.state["n"] = pool.state.get("n", 0) + 1
        rounds.append((pool.state["n"], pool.batch_size))
        return np.zeros(len(pool))

    pools(query=counting, schedule=(3, 7), test=None, cv=2)
    assert rounds == [(1, 3), (2, 4)] * 2


def test_the_pools_model_predicts():
    pool = pools()[1]
    hidden = ~pool.revealed
    assert np.ravel(pool.model.predict(POINTS[hidden, None])).tolist() == list(
        pool.prediction[hidden]
    )


def test_a_whole_batch_is_asked_in_its_order():
    model = al.LocalClassifier(al.Labeling([0, 1, 2]), LogisticRegression())
    learner = al.ActiveLearner(
        model, list(POINTS[:, None]), query=lambda p: p.in_order([7, 2, 7, 5])
    )
    assert [question.instance for question in learner.ask(3)] == [7, 2, 5]


def test_refit_trains_any_learner_on_the_revealed_labels_alone():
    pool = pools()[1]
    other = pool.refit(al.LocalClassifier(al.Labeling([0, 1, 2]), LogisticRegression(C=0.1)))
    expected = LogisticRegression(C=0.1).fit(POINTS[pool.revealed], CLASSES[pool.revealed])
    np.testing.assert_allclose(other.scores, expected.predict_log_proba(POINTS))
    assert not pool.refit(instances=np.flatnonzero(~pool.revealed)).scores.any()
    with pytest.raises(ValueError, match="a learner of the labels"):
        pool.refit(al.Perceptron(al.Labeling(list("ab"))))


def test_a_query_that_searches_all_it_can_reach_finds_no_hidden_label():
    def spying(pool):
        for name in dir(pool):
            getattr(pool, name)
        found, seen = [pool, pool.refit()], set()
        for thing in found:
            if id(thing) in seen or isinstance(thing, type | ModuleType | FunctionType):
                continue
            seen.add(id(thing))
            found += gc.get_referents(thing)
            if isinstance(thing, np.ndarray):
                found.append(thing.base)
                assert not np.array_equal(thing.ravel(), secret)
            elif isinstance(thing, list):
                assert len(thing) != len(y) or not isinstance(thing[0], list)
        reached.append(len(seen))
        return np.zeros(len(pool))

    secret, reached = np.random.default_rng(1).integers(3, size=90), []
    X, y = list(POINTS.reshape(-1, 3, 5)), secret.reshape(-1, 3).tolist()
    model = al.LocalClassifier(al.Labeling([0, 1, 2]), LogisticRegression())
    plan = {"queries": spying, "unit": "variable", "test": (X, y), "progress": False}
    al.simulate(model, X, y, schedule=[10, 20, 30], **plan)
    assert min(reached) > 50
