import pickle
from itertools import product

import numpy as np
import pycrfsuite
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, sparse
from scipy.special import log_softmax, logsumexp
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

import alcore as al
from alcore.base.problem import Problem
from alcore.learners.crf import TrainingSet
from alcore.learners.lbfgs import minimize

LEARNERS = [al.CRF, al.MEMM, al.HMM]
TAGS = ["O", "B-x", "I-x"]
Y = [["B-x", "I-x", "O"], [], [None, "I-x", None, "O"], ["O"], [None, None]]


def random_features(rng):
    """Two features that recur, and two of its own for each variable."""
    n = sum(map(len, Y))
    own = sparse.block_diag(list(rng.normal(size=(n, 1, 2)))).toarray()
    return np.split(np.hstack([rng.normal(size=(n, 2)), own]), np.cumsum([len(y) for y in Y])[:-1])


def bound(model, X, y):
    batch = model.new_encoder().encode(X)
    problem = Problem(model.structure, batch)
    problem.reveal(np.arange(batch.n_variables), model.structure.values(y, batch.lengths))
    return problem


def log_probabilities(learner, x, weights, joint):
    """Of every labelling of x under TAGS, from the model's definition."""
    scores, steps = x @ weights, joint.reshape(4, 4)
    outputs = list(product(range(3), repeat=len(x)))
    if learner is al.MEMM:
        local = log_softmax(scores[:, None] + steps[:, :3], axis=2)
        return outputs, np.array([local[range(len(x)), (3, *y[:-1]), y].sum() for y in outputs])
    totals = [scores[range(len(x)), y].sum() + steps[(3, *y), (*y, 3)].sum() for y in outputs]
    return outputs, log_softmax(totals)


def penalised_loss(learner, X, w, C):
    loss = w @ w / (2 * C)
    for x, known in zip(X, Y, strict=True):
        if known:
            outputs, logs = log_probabilities(learner, x, w[:-16].reshape(-1, 3), w[-16:])
            agrees = [
                all(g in (None, TAGS[k]) for g, k in zip(known, y, strict=True)) for y in outputs
            ]
            loss -= logsumexp(logs[agrees])
    return loss


@pytest.mark.parametrize("learner", [al.CRF, al.MEMM])
@pytest.mark.parametrize("rules", [[], [al.BIO()]])
def test_gradient_matches_finite_differences(learner, rules):
    rng, model = np.random.default_rng(0), learner(al.Chain(TAGS, constraints=rules), C=2.0)
    X = random_features(rng)
    X[0] = al.Instance(X[0], allowed=[["B-x", "O"], None, None])
    data = TrainingSet(bound(model, X, Y))
    w = rng.normal(size=3 * len(data.sizes) + 16)
    moved = np.ones(len(w), bool)
    if learner is al.MEMM:
        w[-13::4], moved[-13::4] = 0, False

    def objective(w):
        return model._objective(data, w, np.empty_like(w))

    values = [[objective(w + s * e)[0] for s in (1, -1)] for e in 1e-5 * np.eye(len(w))]
    assert_allclose(objective(w)[1], np.array(values) @ [1, -1] / 2e-5 * moved, atol=1e-7)


@pytest.mark.parametrize("learner", [al.CRF, al.MEMM])
@pytest.mark.parametrize("block", [1, 1000])
def test_fit_minimises_the_marginal_likelihood_found_by_enumeration(learner, block, monkeypatch):
    monkeypatch.setattr("alcore.learners.crf.BLOCK_SCORES", block)
    X = [np.hstack([x, x[:, :2], 0 * x[:, :1]]) for x in random_features(np.random.default_rng(0))]
    assert TrainingSet(bound(learner(al.Chain(TAGS)), X, Y)).sizes[:2].tolist() == [2, 2]
    model = learner(al.Chain(TAGS), C=2.0, tol=1e-12).fit(X, Y)
    w = np.append(model.weights_, model.joint_)
    slope = optimize.approx_fprime(w, lambda w: penalised_loss(learner, X, w, 2.0), 1e-7)
    assert np.abs(slope).max() < 1e-4
    assert penalised_loss(learner, X, w, 2.0) < penalised_loss(learner, X, 0 * w, 2.0)


@pytest.mark.parametrize("learner", [al.CRF, al.MEMM])
def test_marginals_and_confidence_match_enumeration(learner):
    X = random_features(np.random.default_rng(1))
    model = learner(al.Chain(TAGS)).fit(X, Y)
    pool = al.Pool(model, bound(model, X, [[None] * len(y) for y in Y]), "instance", None)
    assert pool.confidence[1] == 1
    for i in (0, 2, 3):
        outputs, logs = log_probabilities(learner, X[i], model.weights_, model.joint_)
        expected = np.tensordot(np.exp(logs), np.eye(3)[outputs], 1)
        assert_allclose(model.predict_marginals(X)[i], expected)
        assert pool.confidence[i] == pytest.approx(np.exp(logs.max()))
        assert model.predict(X)[i] == [TAGS[k] for k in outputs[logs.argmax()]]


def sentences(n, seed=0):
    """Words that hint at labels that tend to repeat."""
    rng = np.random.default_rng(seed)
    y = [(np.cumsum(rng.random(8) < 0.3) % 3).tolist() for _ in range(n)]
    X = [[{"word": str(2 * k + rng.integers(4))} for k in labels] for labels in y]
    return X, y


def test_crf_agrees_with_crfsuite(tmp_path):
    X, y = sentences(40)
    # CRFsuite has no weights for the first and last label, so features stand in for them.
    marked = [[x[0] | {"first": 1}, *x[1:-1], x[-1] | {"last": 1}] for x in X]
    options = {"c2": 0.25, "feature.possible_states": 1, "feature.possible_transitions": 1}
    trainer = pycrfsuite.Trainer(params=options | {"delta": 1e-10}, verbose=False)
    for x, labels in zip(marked, y, strict=True):
        trainer.append(x, list(map(str, labels)))
    trainer.train(str(tmp_path / "model"))
    tagger = pycrfsuite.Tagger()
    tagger.open(str(tmp_path / "model"))
    tagger.set(marked[0])
    expected = [[tagger.marginal(str(k), t) for k in range(3)] for t in range(8)]
    model = al.CRF(al.Chain(range(3)), C=2.0, tol=1e-10).fit(X, y)
    assert_allclose(model.predict_marginals(X[:1])[0], expected, atol=1e-3)


def test_a_warm_start_matches_features_by_name():
    X, y = sentences(40)
    model = al.CRF(al.Chain(range(3)), tol=1e-9, warm_start=True).fit(X, y)
    before, names, cold = model.predict_marginals(X[:3]), list(model.encoder_.names), model.n_iter_
    model.set_params(tol=1e-3).fit(X[::-1], y[::-1])
    assert list(model.encoder_.names) != names
    assert model.n_iter_ <= 5 < clone(model).fit(X, y).n_iter_ < cold
    assert_allclose(model.predict_marginals(X[:3]), before, atol=1e-3)


def test_stopping_early_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        al.CRF(al.Chain(range(3)), max_iter=2).fit(*sentences(10))


def test_lbfgs_finds_the_minimum_of_a_function_that_is_not_convex():
    def objective(x):
        return 1 + optimize.rosen(x), optimize.rosen_der(x)

    found, _ = minimize(objective, np.array([-1.2, 1.0]), max_iter=500, tol=1e-12)
    assert_allclose(found, 1, atol=1e-4)


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("hidden", [0.0, 0.5])
def test_transitions_are_learnt_from_complete_and_partial_labels(learner, hidden):
    (X, y), rng = sentences(200), np.random.default_rng(0)
    partial = [[None if rng.random() < hidden else k for k in labels] for labels in y]
    model, test = learner(al.Chain(range(3))).fit(X, partial), sentences(200, seed=1)
    alone = [[row] for x in X for row in x], [[k] for labels in y for k in labels]
    assert model.score(*test) > al.CRF(al.Chain(range(3))).fit(*alone).score(*test) + 0.03
    assert pickle.loads(pickle.dumps(model)).predict(X) == model.predict(X)


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("unit", ["instance", "variable"])
def test_probabilistic_queries_run_from_no_labels_on(learner, unit):
    model, queries = learner(al.Chain(range(3))), ["entropy", "least_confidence"]
    curves = al.simulate(
        model, *sentences(60), queries=queries, unit=unit, schedule=[1, "all"], cv=2, progress=False
    )
    assert (curves["accuracy"][1::2] > 0.65).all()


@pytest.mark.parametrize("learner", LEARNERS)
def test_instances_without_features_or_variables_are_fine(learner):
    model = learner(al.Chain(list("ab"))).fit([[{}, {}], []], [["b", "a"], []])
    assert model.predict([[], [{}, {"new": 1}]]) == [[], ["b", "a"]]
    assert [m.shape for m in model.predict_marginals([[], [{}]])] == [(0, 2), (1, 2)]
    assert model.predict([]) == []


def test_hmm_with_little_smoothing_gives_the_posterior_of_relative_frequencies():
    X, y = sentences(100)
    emit, move = np.zeros((3, 8)), np.zeros((4, 4))
    for x, labels in zip(X, y, strict=True):
        np.add.at(emit, (labels, [int(row["word"]) for row in x]), 1)
        np.add.at(move, ([3, *labels], [*labels, 3]), 1)
    emit, move = emit / emit.sum(axis=1)[:, None], move / move.sum(axis=1)[:, None]
    words, outputs = [2, 3, 4], list(product(range(3), repeat=3))
    p = np.array([emit[y, words].prod() * move[(3, *y), (*y, 3)].prod() for y in outputs])
    model = al.HMM(al.Chain(range(3)), smoothing=1e-9).fit(X, y)
    [found] = model.predict_marginals([[{"word": str(word)} for word in words]])
    assert_allclose(found, np.tensordot(p / p.sum(), np.eye(3)[outputs], 1), atol=1e-6)


def test_hmm_gives_an_unknown_word_to_the_label_with_the_open_vocabulary():
    X = [[{"word": "the"}]] * 30 + [[{"word": f"noun{j}"}] for j in range(20)]
    model = al.HMM(al.Chain(["closed", "open"])).fit(X, [["closed"]] * 30 + [["open"]] * 20)
    assert model.predict([[{"word": "the"}], [{"word": "new"}]]) == [["closed"], ["open"]]
    assert_allclose(np.exp(model.joint_).reshape(3, 3).sum(axis=1), 1)


def test_a_memm_cannot_revise_an_early_choice_but_a_crf_can():
    paths = {"rib": ["r1", "i", "b"], "rob": ["r2", "o", "b"]}
    words = ["rib"] * 60 + ["rob"] * 30
    X, y = [[{"letter": c} for c in word] for word in words], [paths[word] for word in words]
    chain = al.Chain(["r1", "r2", "i", "o", "b"])
    first = [
        learner(chain, C=100).fit(X, y).predict_marginals(X[-1:])[0][0] for learner in LEARNERS[:2]
    ]
    assert first[0][1] > 0.95
    assert first[1][1] == pytest.approx(1 / 3, abs=0.02)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (al.CRF(al.Chain(list("ab")), C=0), "C must"),
        (al.CRF(al.Chain(list("ab")), tol=-1), "tol must"),
        (al.MEMM(al.Chain(list("ab")), max_iter=0), "max_iter must"),
        (al.HMM(al.Chain(list("ab")), smoothing=0), "smoothing must"),
        (al.HMM(al.Chain(list("ab"))), "negative"),
        (al.HMM(al.Labeling(list("ab"))), "must be a Chain"),
        (al.MEMM(al.Labeling(list("ab"))), "must be a Chain"),
    ],
)
def test_bad_arguments_are_refused_at_fit(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit([-np.eye(2)], [["a", "b"]])
