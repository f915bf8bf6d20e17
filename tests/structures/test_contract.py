"""What every structure promises, checked against enumeration. Cases are in tests/contract/."""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
import pytest
from contract import all_cases
from numpy.testing import assert_allclose
from scipy.special import logsumexp, softmax

import alcore as al
from alcore.base import spaces
from alcore.base.encoding import Encoder
from alcore.base.problem import Problem
from alcore.learners.likelihood import sum_marginals
from alcore.querying import QUERIES

CASES = {case.name: case for case in all_cases()}
EXACT = [name for name, case in CASES.items() if case.structure.exact]
PROBABILISTIC = [name for name, case in CASES.items() if case.structure.probabilistic]
NEED_PROBABILITIES = {query.__name__ for query in al.querying.NEED_PROBABILITIES}


@dataclass
class Trial:
    """One instance with random scores, and the total of each of its labellings."""

    problem: Problem
    scores: np.ndarray
    joint: np.ndarray
    outputs: np.ndarray
    joint_scores: np.ndarray
    legal: np.ndarray
    normalised: np.ndarray

    def totals(self, counted=None):
        local = self.scores[np.arange(len(self.scores)), self.outputs].sum(axis=1)
        counted = self.legal if counted is None else counted
        return np.where(counted, local + self.joint_scores, -np.inf)

    def row(self, values):
        return np.flatnonzero((self.outputs == values).all(axis=1)).item()

    def by_cell(self, values, reduce):
        n, K = self.scores.shape
        cells = [reduce(values[self.outputs[:, t] == k]) for t in range(n) for k in range(K)]
        return np.reshape(cells, (n, K))


def draw(case, sizes, rng):
    K = len(case.structure.labels)
    X = [case.instance(rng.normal(size=(n, K)), rng) for n in sizes]
    return X, Problem(case.structure, Encoder(False).encode(X))


@cache
def trials(name):
    """For each small size: real scores, ties, all zeros, -inf entries and a clamped label."""
    case, rng, found = CASES[name], np.random.default_rng(0), []
    labels, K = case.structure.labels, len(case.structure.labels)
    for n, kind in product(case.small, ["real", "whole", "zero"]):
        [x], problem = draw(case, [n], rng)
        outputs = np.array(list(product(range(K), repeat=n)), dtype=np.int64).reshape(K**n, n)
        named = [[labels[k] for k in row] for row in outputs]
        allowed = getattr(x, "allowed", None) or [None] * n
        permitted = [
            all(a is None or k in a for k, a in zip(y, allowed, strict=True)) for y in named
        ]
        legal = np.array([case.legal(x, y) for y in named]) & permitted
        normalised = np.array([(case.normalised or case.legal)(x, y) for y in named]) & permitted
        shape = {"real": np.array, "whole": np.round, "zero": np.zeros_like}[kind]
        joint = shape(rng.normal(size=problem.n_joint))
        pairs = zip(named, legal | normalised, strict=True)
        joint_scores = np.array([case.joint(x, y, joint) if used else 0.0 for y, used in pairs])
        for edit in ["none", "forbid", "clamp"] * 3:
            scores, known = shape(2 * rng.normal(size=(n, K))), np.full(n, spaces.UNKNOWN)
            if edit == "forbid":
                scores[rng.random((n, K)) < 0.35] = -np.inf
            if edit == "clamp" and n:
                known[n // 2] = rng.integers(K)
            scores = problem.masked(scores, known)
            found.append(Trial(problem, scores, joint, outputs, joint_scores, legal, normalised))
    return found


def feasible(name):
    found = [trial for trial in trials(name) if trial.totals().max() > -np.inf]
    assert len(found) > len(trials(name)) / 2
    return found


def decode(trial):
    """The score and the output, by the space's own method in plain Python."""
    out = np.zeros(len(trial.scores), np.int64)
    return spaces.decode(trial.problem.space, 0, trial.scores.copy(), trial.joint, out), out


@pytest.mark.parametrize("name", CASES)
def test_decode_returns_a_legal_output_and_its_score(name):
    for trial in feasible(name)[::4]:
        score, values = decode(trial)
        assert score > -np.inf
        assert score == pytest.approx(trial.totals()[trial.row(values)])


@pytest.mark.parametrize("name", EXACT)
def test_decode_matches_enumeration(name):
    for trial in feasible(name):
        best, totals = trial.problem.decode(trial.scores, trial.joint), trial.totals()
        assert totals[trial.row(best)] == pytest.approx(totals.max())


@pytest.mark.parametrize("name", CASES)
def test_decode_refuses_scores_that_forbid_everything(name):
    impossible = [trial for trial in trials(name) if trial.totals().max() == -np.inf]
    last = trials(name)[-1]
    blocked = last.scores.copy()
    blocked[-1] = -np.inf
    for trial, scores in [(last, blocked), *((trial, trial.scores) for trial in impossible)]:
        with pytest.raises(ValueError, match="no feasible labelling"):
            trial.problem.decode(scores, trial.joint)


@pytest.mark.parametrize("name", EXACT)
def test_max_marginals_match_enumeration(name):
    for trial in trials(name):
        found = trial.problem.max_marginals(trial.scores, trial.joint)
        assert_allclose(found, trial.by_cell(trial.totals(), np.max), atol=1e-9)


@pytest.mark.parametrize("name", EXACT)
def test_rivals_match_enumeration(name):
    for trial in feasible(name):
        best, totals = trial.problem.decode(trial.scores, trial.joint), trial.totals()
        rival, margin = trial.problem.rivals(trial.scores, trial.joint, best)
        others, t = trial.by_cell(totals, np.max), np.arange(len(best))
        others[t, best] = -np.inf
        assert_allclose(margin, totals.max() - others.max(axis=1), atol=1e-9)
        assert ((rival < 0) == np.isinf(margin)).all()
        assert_allclose(others[t, rival], others.max(axis=1), atol=1e-9)


def joint_vector(trial, values):
    indices, amounts = spaces.joint_parts(trial.problem.space, 0, values)
    return np.bincount(indices, amounts, minlength=len(trial.joint))


@pytest.mark.parametrize("name", EXACT)
def test_joint_parts_account_for_the_rest_of_the_score(name):
    rng = np.random.default_rng(0)
    for trial in feasible(name):
        for row in rng.choice(np.flatnonzero(trial.legal), 3):
            found = joint_vector(trial, trial.outputs[row]) @ trial.joint
            assert found == pytest.approx(trial.joint_scores[row])


@pytest.mark.parametrize("name", PROBABILISTIC)
def test_sum_marginals_match_enumeration(name):
    for trial in feasible(name):
        totals = trial.totals(trial.normalised)
        log_z, marginals, parts = sum_marginals(trial.problem, trial.scores, trial.joint)
        assert log_z[0] == pytest.approx(logsumexp(totals))
        assert_allclose(marginals, trial.by_cell(softmax(totals), np.sum), atol=1e-9)
        assert parts @ trial.joint == pytest.approx(softmax(totals) @ trial.joint_scores, abs=1e-9)
        if len(trial.outputs) < 200:
            rows = np.flatnonzero(totals > -np.inf)
            expected = sum(softmax(totals)[r] * joint_vector(trial, trial.outputs[r]) for r in rows)
            assert_allclose(parts, expected, atol=1e-9)


@pytest.mark.parametrize("name", CASES)
def test_instances_get_the_same_results_alone_and_in_a_batch(name):
    case, rng = CASES[name], np.random.default_rng(0)
    _, together = draw(case, case.sizes * 2, rng)
    scores = together.masked(rng.normal(size=together.allowed.shape))
    joint = rng.normal(size=together.n_joint)

    def results(problem, scores):
        best = problem.decode(scores, joint)
        found = [best, problem.max_marginals(scores, joint), *problem.rivals(scores, joint, best)]
        if case.structure.probabilistic:
            found.append(sum_marginals(problem, scores, joint)[1])
        return found

    batched = results(together, scores)
    for i in range(len(together.batch)):
        alone, span = (
            Problem(case.structure, together.batch.take(np.array([i]))),
            together.batch.span(i),
        )
        for one, whole in zip(results(alone, scores[span]), batched, strict=True):
            assert_allclose(one, whole[span], atol=1e-9)


@cache
def task(name):
    """Instances whose features are the scores from which their labels were decoded."""
    case = CASES[name]
    X, problem = draw(case, case.sizes * 30, np.random.default_rng(0))
    scores = problem.masked(3 * problem.batch.features.toarray())
    gold = problem.decode(scores, np.zeros(problem.n_joint))
    y, cut = case.structure.name(gold, problem.batch.offsets), len(X) * 2 // 3
    return X[:cut], y[:cut], (X[cut:], y[cut:])


def learners(name):
    structure = CASES[name].structure
    return [al.Perceptron(structure), *([al.CRF(structure)] if structure.probabilistic else [])]


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("hidden", [0.0, 0.3])
def test_learners_learn_legal_outputs_from_complete_and_partial_labels(name, hidden):
    X, y, (X_test, y_test) = task(name)
    rng = np.random.default_rng(0)
    partial = [[None if rng.random() < hidden else label for label in labels] for labels in y]
    for model in learners(name):
        errors = 1 - model.fit(X, partial).score(X_test, y_test)
        assert all(map(CASES[name].legal, X_test, model.predict(X_test)))
        model.weights_, model.joint_ = np.zeros_like(model.weights_), np.zeros_like(model.joint_)
        assert errors < 0.75 * (1 - model.score(X_test, y_test))


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("unit", ["instance", "variable"])
def test_every_query_that_makes_sense_runs_under_simulate(name, unit):
    X, y, test = task(name)
    model, left_out = learners(name)[-1], {"binary"}
    if not model.structure.probabilistic:
        left_out |= NEED_PROBABILITIES
    queries = [query for query in QUERIES[unit] if query not in left_out]
    curves = al.simulate(
        model,
        X[:24],
        y[:24],
        queries=queries,
        unit=unit,
        schedule=[3, 9],
        test=test,
        progress=False,
    )
    assert curves[f"n_{unit}s"].tolist() == [3, 9] * len(queries)
    assert curves["accuracy"].between(0, 1).all()
    assert (curves["n_relaxed"] == 0).all()


@pytest.mark.parametrize("name", [name for name in CASES if name not in PROBABILISTIC])
def test_a_crf_is_refused_where_sums_are_intractable(name):
    X, y, _ = task(name)
    with pytest.raises(ValueError, match="sum over"):
        al.CRF(CASES[name].structure).fit(X, y)
