"""Classifiers and learners from outside, and the check of their contracts."""

import pickle
from itertools import product

import numpy as np
import pytest
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.svm import LinearSVC

import alcore as al
from alcore.base.learner import Learner
from alcore.querying import QUERIES

LABELS = ["O", "B-X", "I-X"]
CHAIN = al.Chain(LABELS, constraints=[al.BIO()])
RNG = np.random.default_rng(0)
Y = [CHAIN.decode(scores) for scores in RNG.normal(size=(24, 4, 3))]
X = [np.eye(3)[[LABELS.index(k) for k in row]] + RNG.normal(0, 0.3, (4, 3)) for row in Y]
ESTIMATORS = {
    "logistic": LogisticRegression(),
    "forest": RandomForestClassifier(3),
    "pipeline": make_pipeline(MaxAbsScaler(), LinearSVC()),
}


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("unit", QUERIES)
def test_a_classifier_works_with_every_query_from_no_labels(name, form, unit):
    model, data = al.LocalClassifier(CHAIN, ESTIMATORS[name]), list(map(form, X))
    queries = [query for query in QUERIES[unit] if query != "binary"]
    plan = {"unit": unit, "schedule": [1, 6, "all"], "test": (data, Y), "progress": False}
    curves = al.simulate(model, data, Y, queries=queries, **plan)
    assert (curves.groupby("query")["accuracy"].last() > 0.85).all()


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_classifier_works_for_a_person_and_meets_the_contract(name):
    model = al.LocalClassifier(CHAIN, ESTIMATORS[name])
    al.check(model)
    learner = al.ActiveLearner(model, X, query="badge")
    for n in (1, 1, 40):
        for question in learner.ask(n):
            learner.tell(question, [Y[question.instance][t] for t in question.variables])
    assert pickle.loads(pickle.dumps(learner.model)).score(X, Y) > 0.7


@pytest.mark.parametrize("structure", [CHAIN, al.Labeling(LABELS, constraints=[al.AtMostOne("O")])])
@pytest.mark.filterwarnings("ignore:the given labels break")
def test_the_prediction_is_the_likeliest_legal_labelling(structure):
    model = al.LocalClassifier(structure, LogisticRegression()).fit(X, Y)
    plain = LogisticRegression().fit(np.vstack(X), [LABELS.index(k) for row in Y for k in row])
    (rule,) = structure.declared
    legal = [v for v in product(range(3), repeat=4) if rule([LABELS[k] for k in v])]
    for x in RNG.normal(size=(10, 4, 3)):
        p = plain.predict_proba(x)
        chances = np.array([p[range(4), values].prod() for values in legal])
        assert model.predict([x]) == [[LABELS[k] for k in legal[chances.argmax()]]]
        marginals = np.einsum("v,vtk->tk", chances / chances.sum(), np.eye(3)[legal])
        np.testing.assert_allclose(model.predict_marginals([x])[0], marginals, atol=1e-6)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_unseen_labels_come_last_and_seen_ones_keep_their_columns(name):
    y = [[None if k == "O" else k for k in row] for row in Y]
    model = al.LocalClassifier(al.Labeling(LABELS), ESTIMATORS[name]).fit(X, y)
    assert model.predict([np.eye(3)[[1, 2, 1]]]) == [["B-X", "I-X", "B-X"]]
    assert "O" not in np.ravel(model.predict(X))
    y = [[k if k == "I-X" else None for k in row] for row in Y]
    assert set(np.ravel(model.fit(X, y).predict(X))) == {"I-X"}


def test_too_few_labels_for_a_classifier_are_refused_but_in_a_loop():
    few = [["O", "B-X", "O", None]]
    model = al.LocalClassifier(CHAIN, KNeighborsClassifier())
    with pytest.raises(ValueError, match="KNeighborsClassifier cannot learn from 3 labels"):
        model.fit(X[:1], few)
    assert not hasattr(model, "estimator_")
    curves = al.simulate(model, X[:1], few, schedule=[1], test=(X[:1], few), progress=False)
    assert curves["accuracy"].item() == pytest.approx(2 / 3)
    for estimator, message in [
        (LogisticRegression(C=-1), "'C' parameter"),
        (LogisticRegression(solver="lbfgs", dual=True), "dual"),
        (LinearRegression(), "predict_proba or decision_function"),
        (LogisticRegression, r"such as LogisticRegression\(\)"),
    ]:
        with pytest.raises(ValueError, match=message):
            al.LocalClassifier(CHAIN, estimator).fit(X[:1], few)


def test_the_classifier_sees_the_labels_and_says_if_it_needs_dense_features():
    model = al.LocalClassifier(CHAIN, LogisticRegression(class_weight={"O": 1000})).fit(X, Y)
    assert np.mean(np.ravel(model.predict(X)) == "O") > np.mean(np.ravel(Y) == "O")
    with pytest.raises(ValueError, match="GaussianNB needs dense features"):
        al.LocalClassifier(CHAIN, GaussianNB()).fit([[{"a": 1}, {"b": 1}]], [["O", "B-X"]])


class Means(al.CustomLearner):
    def learn(self, features, known, lengths):
        self.means_ = features.T @ (known[:, None] == np.arange(len(self.structure.labels)))

    def scores(self, features, lengths):
        return features @ (self.means_ / (np.abs(self.means_).sum(axis=0) + 1))


def test_a_model_file_refuses_what_needs_pickle(tmp_path):
    for model in Means(CHAIN), al.LocalClassifier(CHAIN, LogisticRegression()):
        with pytest.raises(ValueError, match="pickle"):
            al.save_model(model.fit(X, Y), tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_a_learner_may_score_the_joint_parts():
    class Sticky(Means):
        def learn(self, features, known, lengths):
            super().learn(features, known, lengths)
            self.joint_ = 100 * np.eye(4)

    predicted = Sticky(al.Chain(LABELS)).fit(X, Y).predict(X)
    assert {len(set(row)) for row in predicted} == {1}


def test_probabilities_come_from_max_marginals_where_a_structure_has_no_sum():
    model = Means(Rising(LABELS)).fit([np.eye(3)], [LABELS])
    (marginals,) = model.predict_marginals([np.eye(3)])
    np.testing.assert_allclose(marginals.sum(axis=1), 1)
    assert marginals.argmax(axis=1).tolist() == [0, 1, 2]


def faulty(base=Means, **methods):
    made = type("Faulty", (base,), methods | {"__module__": __name__})
    globals()["Faulty"] = made  # so that it can be pickled
    return made(al.Chain(LABELS) if base is Means else LABELS)


class Rising(al.CustomStructure):
    def best(self, scores, joint):
        outputs = product(range(scores.shape[1]), repeat=len(scores))
        rising = (list(v) for v in outputs if list(v) == sorted(v))
        return max(rising, key=lambda v: scores[range(len(v)), v].sum())


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ({"scores": lambda s, f, n: f[:, :2]}, r"with one class.*must have the shape"),
        ({"scores": lambda s, f, n: f * np.nan}, "must be finite"),
        ({"scores": lambda s, f, n: -f}, "does not learn"),
        ({"scores": lambda s, f, n: f + np.random.default_rng().random(f.shape)}, "seed it"),
        ({"scores": lambda s, f, n: f - 3 * f.mean(axis=0)}, "alone otherwise"),
        ({"learn": al.CustomLearner.learn}, "needs a method learn"),
        ({"learn": lambda s, f, k, n: LogisticRegression().fit(f[k >= 0], k[k >= 0])}, "one class"),
        ({"__init__": lambda s, structure, a=1: setattr(s, "structure", structure)}, "copied"),
    ],
)
def test_check_says_what_is_wrong_with_a_learner(methods, message):
    with pytest.raises(ValueError, match=message):
        al.check(faulty(**methods))


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        (
            {"best": lambda s, x, j: np.maximum.accumulate(x.argmax(axis=1))},
            "the best legal output",
        ),
        ({"best": lambda s, x, j: [0]}, "must return 2 indices"),
        ({"best": lambda s, x, j: None}, "no legal output"),
        ({"n_joint": 3, "parts": lambda s, values: values}, "joint weights of its parts"),
    ],
)
def test_check_says_what_is_wrong_with_a_structure(methods, message):
    with pytest.raises(ValueError, match=message):
        al.check(faulty(Rising, **methods))


@pytest.mark.parametrize(
    ("query", "message"),
    [
        (lambda pool: pool.scores, "one priority for each"),
        (lambda pool: np.full(len(pool), np.nan), "NaN"),
        (lambda pool: np.random.default_rng().random(len(pool)), "pool.rng"),
        (lambda pool: pool.margin + pool.known[pool.revealed].max(), "with no labels"),
        (LogisticRegression(), "check takes a learner"),
    ],
)
def test_check_says_what_is_wrong_with_a_query(query, message):
    with pytest.raises(ValueError, match=message):
        al.check(query)


@pytest.mark.parametrize("thing", [Means(CHAIN), al.Perceptron(CHAIN), CHAIN, Rising(list("ab"))])
def test_check_passes_what_is_sound(thing):
    assert al.check(thing) is None


class Centroids(Learner):
    def __init__(self, structure):
        self.structure = structure

    def _train(self, problem):
        seen = problem.known[:, None] == np.arange(len(self.structure.labels))
        self.weights_ = problem.batch.features.T @ (seen / np.maximum(seen.sum(axis=0), 1))
        self.joint_ = np.zeros(problem.n_joint)


def test_a_linear_learner_needs_only_its_weights():
    curves = al.simulate(Centroids(CHAIN), X, Y, queries="global", schedule=[2, "all"], cv=2)
    assert curves["accuracy"].iloc[-1] > 0.85
