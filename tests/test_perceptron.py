import pickle
from itertools import product

import numpy as np
import pytest
from oracles import PAPER_TABLE, table_1
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

import alcore as al


@pytest.fixture(scope="module")
def data():
    return al.make_synthetic(150, kappa=0.3)


def noisy(data, hidden):
    """Real-valued features, so that no two labellings tie except by exact zeros."""
    rng = np.random.default_rng(0)
    X = [x.toarray() * rng.uniform(0.5, 1.5, x.shape) for x in data.X]
    y = [[None if rng.random() < hidden else label for label in row] for row in data.y]
    return X, y, [[data.structure.index.get(label) for label in row] for row in y]


@pytest.mark.parametrize(
    ("update", "average", "hidden"), list(product(["thick", "literal"], [False, True], [0, 0.6]))
)
def test_paper_learner_matches_table_1_in_numpy(data, update, average, hidden):
    X, y, indices = noisy(data, hidden)
    model = al.Perceptron.paper(
        data.structure, max_iter=3, update=update, average=average, gamma=0.7
    )
    expected = table_1(
        X, indices, PAPER_TABLE, 3, gamma=0.7, thick=update == "thick", average=average
    )
    assert np.abs(expected).max() > 0.1
    np.testing.assert_allclose(model.fit(X, y).weights_, expected, atol=1e-9)


def test_paper_learner_is_pinned(data):
    params = al.Perceptron.paper(data.structure).get_params()
    pinned = {"update": "thick", "gamma": 1.0, "max_iter": 7, "average": False}
    assert (
        params.items() >= (pinned | {"normalize": True, "clamp": False, "shuffle": False}).items()
    )


def test_clamped_training_needs_no_update_where_the_other_labels_decide():
    structure = al.Labeling(list("ab"), constraints=[al.AtMostOne("a"), al.AtMostOne("b")])
    models = [al.Perceptron.paper(structure, update="literal", clamp=c) for c in (False, True)]
    free, clamped = (model.fit([np.eye(2)], [["b", "a"]]).weights_ for model in models)
    assert free.any()
    assert not clamped.any()


def test_learners_follow_scikit_learn(data):
    search = GridSearchCV(al.Perceptron(data.structure), {"max_iter": [1, 5]}, cv=2)
    model = search.fit(data.X, data.y).best_estimator_
    assert model.score(data.X, data.y) > 0.85
    assert pickle.loads(pickle.dumps(model)).predict(data.X) == model.predict(data.X)
    with pytest.raises(NotFittedError):
        clone(model).predict(data.X)


def test_only_none_means_unknown():
    labels = [-1, 0, ""]
    X = [[{"word": word} for word in "abcd"]]
    model = al.Perceptron(al.Labeling(labels)).fit(X, [[-1, 0, "", None]])
    assert model.predict(X)[0][:3] == labels


def test_a_label_seen_only_in_testing_is_an_error_not_a_crash():
    X = [[{"word": "a"}, {"word": "b"}]]
    model = al.Perceptron(al.Labeling(list("ab"))).fit(X, [["a", "b"]])
    assert model.score(X, [["a", "new"]]) == 0.5


@pytest.mark.parametrize("rule", [al.AtMostOne("a"), al.Rule(lambda y: y.count("a") < 2)])
@pytest.mark.parametrize("update", ["thick", "cost"])
def test_given_labels_win_over_a_rule_with_one_warning(rule, update):
    X = [[{"word": word} for word in words] for words in ("xy", "xz", "yx")]
    model = al.Perceptron(al.Labeling(list("ab"), constraints=[rule]), update=update)
    with pytest.warns(UserWarning, match="in 2 instance") as caught:
        model.fit(X, [["a", "a"], ["a", "b"], ["a", "a"]])
    assert (len(caught), model.n_relaxed_) == (1, 2)
    assert np.isfinite(model.weights_).all()
    assert model.predict(X)[1] == ["a", "b"]
    assert model.predict(X)[0].count("a") == 1


def test_a_given_label_wins_over_the_allowed_ones():
    x = al.Instance([{"word": "x"}], allowed=[["a"]])
    with pytest.warns(UserWarning, match="allowed labels"):
        model = al.Perceptron(al.Labeling(list("ab"))).fit([x], [["b"]])
    assert model.predict([[{"word": "x"}]]) == [["b"]]


def test_unsatisfiable_constraints_fail_at_fit():
    structure = al.Labeling("a", constraints=[al.AtMostOne("a")])
    with pytest.raises(ValueError, match="unsatisfiable"):
        al.Perceptron(structure).fit([np.eye(2)], [["a", "a"]])


@pytest.mark.parametrize(
    ("options", "X", "y", "message"),
    [
        ({}, [np.eye(2)], [["a", "c"]], r"y\[0\]\[1\]: unknown label 'c'"),
        ({}, [np.eye(2)], [["a"]], r"X\[0\] has 2 variables but y\[0\] has 1"),
        ({}, [np.eye(2)], [], "X has 1 instances but y has 0"),
        ({}, [np.eye(2), [[0, 1], [np.nan, 1]]], ["ab", "ab"], r"X\[1\], variable 1.*NaN"),
        ({}, [], [], "nothing to learn"),
        ({"update": "thin"}, [np.eye(2)], ["ab"], "unknown update 'thin'"),
        ({"max_iter": 0}, [np.eye(2)], ["ab"], "max_iter must be"),
        ({"gamma": -1}, [np.eye(2)], ["ab"], "gamma must be"),
    ],
)
def test_bad_input_is_named(options, X, y, message):
    with pytest.raises(ValueError, match=message):
        al.Perceptron(al.Labeling(list("ab")), **options).fit(X, y)


@pytest.mark.parametrize("hidden", [0, 0.6])
def test_cost_augmented_training_matches_enumeration(data, hidden):
    X, y, indices = noisy(data, hidden)
    steps = [(x, row) for x, row in zip(X, indices, strict=True) if set(row) != {None}]
    squares = [x[t] @ x[t] for x, row in steps for t in range(5) if row[t] is not None]
    weights, history = np.zeros((500, 4)), []
    for x, row in steps * 2:
        errors = sum((PAPER_TABLE[:, t] != k) for t, k in enumerate(row) if k is not None)
        totals = (x @ weights)[np.arange(5), PAPER_TABLE].sum(axis=1)
        augmented = (totals + 0.7 * np.mean(squares) * errors).round(9)
        if errors[guess := augmented.argmax()]:
            target = np.where(errors == 0, totals.round(9), -np.inf).argmax()
            weights = weights + x.T @ (
                np.eye(4)[PAPER_TABLE[target]] - np.eye(4)[PAPER_TABLE[guess]]
            )
        history.append(weights)
    model = al.Perceptron(data.structure, gamma=0.7, max_iter=2, shuffle=False).fit(X, y)
    np.testing.assert_allclose(model.weights_, np.mean(history, axis=0), atol=1e-9)


def test_the_scale_of_the_features_does_not_matter(data):
    scaled = [1024 * x for x in data.X]
    models = [al.Perceptron(data.structure).fit(X, data.y) for X in (data.X, scaled)]
    np.testing.assert_allclose(1024 * models[0].weights_, models[1].weights_)


def test_the_default_learner_beats_the_papers():
    data = al.make_synthetic(2000, kappa=0.3)
    paper, default = (
        make(data.structure).fit(data.X[:1000], data.y[:1000]).score(data.X[1000:], data.y[1000:])
        for make in (al.Perceptron.paper, al.Perceptron)
    )
    assert default > paper + 0.02
