from itertools import groupby, pairwise, product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp, softmax

import alcore as al
from alcore.learners.likelihood import sum_marginals
from alcore.structures.chain import lazy


def one_run_each(scores, transitions):
    """The best total under EachFieldOnce, by a dynamic program over sets of used labels."""
    K = scores.shape[1]
    best = np.full((2**K, K), -np.inf)
    best[1 << np.arange(K), np.arange(K)] = scores[0]
    for row in scores[1:]:
        new = best + np.diag(transitions)
        for k in range(K):
            sets = np.flatnonzero(np.arange(2**K) >> k & 1 == 0)
            entering = (best[sets] + transitions[:, k]).max(axis=1)
            new[sets | 1 << k, k] = np.maximum(new[sets | 1 << k, k], entering)
        best = new + row
    return best.max()


def restless(seed, n=14, K=8):
    """Scores that favour changing label at every step, the worst case for EachFieldOnce."""
    rng = np.random.default_rng(seed)
    scores, transitions = rng.normal(size=(n, K)), rng.normal(size=(K, K)) - np.eye(K)
    scores[rng.random((n, K)) < 0.1] = -np.inf
    return (scores, transitions) if seed % 2 else (scores.round(), transitions.round())


@pytest.mark.parametrize("seed", range(30))
def test_decode_is_exact_when_many_rules_are_broken(seed):
    scores, transitions = restless(seed, n=20, K=10)
    y = al.Chain(range(10), constraints=[al.EachFieldOnce()]).decode(
        scores, transitions=transitions
    )
    assert len(list(groupby(y))) == len(set(y))
    total = scores[np.arange(len(y)), y].sum() + transitions[y[:-1], y[1:]].sum()
    assert total == pytest.approx(one_run_each(scores, transitions))


@pytest.mark.parametrize("seed", range(4))
def test_max_marginals_and_rivals_are_exact_when_many_rules_are_broken(seed):
    scores, transitions = restless(seed)
    expected = np.empty_like(scores)
    for t, k in np.ndindex(scores.shape):
        clamped = scores.copy()
        clamped[t, np.arange(8) != k] = -np.inf
        expected[t, k] = one_run_each(clamped, transitions)
    chain = al.Chain(range(8), constraints=[al.EachFieldOnce()])
    assert_allclose(chain.max_marginals(scores, transitions=transitions), expected, atol=1e-9)
    problem, joint = chain._single(scores)[0], np.pad(transitions, (0, 1)).ravel()
    margin = problem.rivals(scores, joint, problem.decode(scores, joint))[1]
    assert_allclose(margin, expected.max() - np.sort(expected)[:, -2], atol=1e-9)


@pytest.mark.parametrize("seed", range(40))
def test_any_mix_of_declarative_rules_matches_enumeration(seed):
    rng = np.random.default_rng(seed)
    stock = [
        *(al.AtMostOne(k) for k in range(3)),
        al.Requires(0, 1),
        al.Requires(2, 3, earlier=True),
        al.Forbid(1, at=2),
        al.Follows(3, 0),
        al.Follows(1, [2, 2], always=True),
        al.EachFieldOnce(free=[3]),
    ]
    rules = [rule for rule in stock if rng.random() < 0.4]
    scores, transitions = 2 * rng.normal(size=(5, 4)), rng.normal(size=(5, 5))
    expected = np.full((5, 4), -np.inf)
    for y in product(range(4), repeat=5):
        if all(rule(y) for rule in rules):
            total = scores[range(5), y].sum() + transitions[(4, *y), (*y, 4)].sum()
            expected[range(5), y] = np.maximum(expected[range(5), y], total)
    if np.isinf(expected).all():
        with pytest.raises(ValueError, match="unsatisfiable"):
            al.Chain(range(4), constraints=rules).max_marginals(scores)
        return
    chain = al.Chain(range(4), constraints=rules)
    assert_allclose(chain.max_marginals(scores, transitions=transitions), expected)
    assert chain.decode(scores, transitions=transitions) == expected.argmax(axis=1).tolist()


def test_a_search_that_outgrows_memory_says_so(monkeypatch):
    monkeypatch.setattr(lazy, "MOST_EDGES", 0)
    rules = al.Chain(range(10), constraints=[al.EachFieldOnce()])._automata
    scores, transitions = restless(1, n=30, K=10)
    steps, out = np.pad(transitions, (0, 1)), np.empty(30, np.int64)
    monkeypatch.setattr(lazy, "tune", lambda *_: (np.inf, -np.inf))
    with pytest.raises(ValueError, match="gave up"):
        lazy.best_legal(rules, np.ones(10, bool), scores, steps, out)


def test_transitions_change_the_best_labels():
    chain, scores = al.Chain(list("ab")), [[2, 0], [0, 1], [2, 0]]
    assert chain.decode(scores) == ["a", "b", "a"]
    assert chain.decode(scores, transitions=[[0, -np.inf], [0, 0]]) == ["a", "a", "a"]
    assert chain.max_marginals(scores, transitions=np.eye(2))[1].tolist() == [6, 5]


@pytest.mark.parametrize("transitions", [np.zeros((2, 3)), [[0, np.nan], [0, 0]]])
def test_bad_transitions_are_refused(transitions):
    with pytest.raises(ValueError, match="transitions must"):
        al.Chain(list("ab")).decode(np.zeros((3, 2)), transitions=transitions)


def test_opaque_rules_and_groups_are_refused():
    with pytest.raises(ValueError, match="opaque"):
        al.Chain(list("ab"), constraints=[al.Rule(all)])
    with pytest.raises(ValueError, match=r"X\[0\] has groups"):
        al.CRF(al.Chain(list("ab"))).fit([al.Instance(np.eye(2), groups=[0, 1])], [["a", "b"]])


def marginals_of(scores, steps):
    problem, scores = al.Chain(range(scores.shape[1]))._single(scores)
    return sum_marginals(problem, scores, steps.ravel())


@pytest.mark.parametrize("spread", [1, 1000])
def test_5000_tokens_with_scores_near_1000_have_marginals_that_sum_to_one(spread):
    rng = np.random.default_rng(0)
    scores = 1000 + spread * rng.normal(size=(5000, 4))
    log_z, marginals, parts = marginals_of(scores, rng.normal(size=(5, 5)))
    assert np.isfinite(log_z).all()
    assert_allclose(marginals.sum(axis=1), 1)
    assert parts.sum() == pytest.approx(5001)
    assert_allclose(marginals_of(scores, np.zeros((5, 5)))[1], softmax(scores, axis=1), atol=1e-9)


@pytest.mark.parametrize(("seed", "scale"), list(product(range(10), [50, 1000])))
def test_marginals_are_exact_where_scaled_probabilities_would_underflow(seed, scale):
    rng = np.random.default_rng(seed)
    scores, steps = scale * rng.normal(size=(6, 3)), scale * rng.normal(size=(4, 4))
    steps[0, 1] = steps[2, 1] = -np.inf
    outputs = np.array(list(product(range(3), repeat=6)))
    totals = [scores[range(6), y].sum() + steps[(3, *y), (*y, 3)].sum() for y in outputs]
    log_z, marginals, parts = marginals_of(scores, steps)
    expected = np.zeros((4, 4))
    for p, y in zip(softmax(totals), outputs, strict=True):
        for step in pairwise([3, *y, 3]):
            expected[step] += p
    assert log_z[0] == pytest.approx(logsumexp(totals))
    assert_allclose(marginals, np.tensordot(softmax(totals), np.eye(3)[outputs], 1), atol=1e-9)
    assert_allclose(parts, expected.ravel(), atol=1e-9)


def test_a_path_that_trails_beyond_underflow_can_still_win():
    scores = np.array([[0.0, -100.0]] * 10 + [[0.0, 100.0]] * 11)
    steps = np.array([[0, -np.inf, 0], [-np.inf, 0, 0], [0, 0, 0]])
    assert_allclose(marginals_of(scores, steps)[1][:, 1], 1)


class NoRepeats(al.constraints.Constraint):
    start = None  # the state is the latest label

    def step(self, state, label):
        return None if label == state else label


@pytest.mark.parametrize("structure", [al.Chain, al.Labeling])
def test_a_constraint_may_start_from_none(structure):
    found = structure(["a", "b"], constraints=[NoRepeats()]).decode([[1, 0]] * 15)
    assert found == [*"ab" * 7, "a"]


@pytest.mark.parametrize("structure", [al.Chain, al.Labeling, al.Graph, al.Ranking])
def test_one_string_for_the_labels_is_refused(structure):
    with pytest.raises(ValueError, match="the one string 'no'"):
        structure("no")
