"""Inputs on which comparable tools have failed, through the public names alone."""

import ast
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import alcore as al

MODELS = {
    "labeling": lambda labels: al.Perceptron(al.Labeling(labels)),
    "chain": lambda labels: al.Perceptron(al.Chain(labels)),
    "crf": lambda labels: al.CRF(al.Chain(labels)),
}
each_model = pytest.mark.parametrize("make", MODELS.values(), ids=MODELS)


def words(text):
    return [{"word": letter} for letter in text]


@each_model
def test_only_none_means_unknown_and_it_is_never_a_class(make):
    model = make([-1, 0, ""]).fit([words("pqrs"), words("rqp")], [[-1, 0, "", None], ["", 0, -1]])
    [labels] = model.predict([words("pqrs")])
    assert labels[:3] == [-1, 0, ""]
    assert labels[3] is not None
    with pytest.raises(ValueError, match="not None"):
        make([-1, 0, None])


@each_model
def test_a_sequence_with_a_gap_trains_on_its_known_labels(make):
    [labels] = make(list("ba")).fit([words("pqr")], [["a", None, "b"]]).predict([words("pqr")])
    assert labels[::2] == ["a", "b"]


@pytest.mark.parametrize("structure", [al.Labeling, al.Chain])
def test_fixing_a_middle_label_decodes_the_rest_as_enumeration_does(structure):
    rng = np.random.default_rng(0)
    for fixed in range(3):
        scores, steps = rng.normal(size=(5, 3)), rng.normal(size=(3, 3)) * (structure is al.Chain)
        legal = [y for y in product(range(3), repeat=5) if y[2] == fixed and y.count(0) <= 1]
        totals = {y: scores[range(5), y].sum() + steps[y[:-1], y[1:]].sum() for y in legal}
        scores[2, np.arange(3) != fixed] = -np.inf
        options = {"transitions": steps} if structure is al.Chain else {}
        found = structure(range(3), constraints=[al.AtMostOne(0)]).decode(scores, **options)
        assert tuple(found) == max(totals, key=totals.get)


@each_model
def test_instances_of_any_length_are_labelled_the_same_alone_and_together(make):
    rng = np.random.default_rng(0)
    X = [rng.normal(size=(n, 3)) for n in (0, 1, 5, 11)]
    model = make(range(3)).fit(X, [x.argmax(axis=1).tolist() for x in X])
    together = model.predict(X)
    assert together == [model.predict([x])[0] for x in X]
    assert list(map(len, together)) == [0, 1, 5, 11]


def test_5000_tokens_with_scores_near_1000_have_marginals_that_sum_to_one():
    model = al.CRF(al.Chain(list("abc"))).fit([np.eye(3)], [["a", "b", "c"]])
    model.weights_ = np.eye(3)
    [marginals] = model.predict_marginals([np.random.default_rng(0).normal(1000, 3, (5000, 3))])
    assert marginals.shape == (5000, 3)
    assert_allclose(marginals.sum(axis=1), 1)


@each_model
def test_sparse_features_are_never_made_dense(make):
    # Dense, these would take 160 GB.
    n, width = 20_000, 1_000_000
    x = sparse.csr_array((np.ones(n), (np.arange(n), np.arange(n) % 2)), shape=(n, width))
    assert make(list("ab")).fit([x], [["a", "b"] * (n // 2)]).score([x[:6]], [["a", "b"] * 3]) == 1


@each_model
def test_a_label_that_only_the_test_data_has_is_an_error_and_no_crash(make):
    X, y, new = [words("pq")] * 2, [["a", "b"]] * 2, [["a", "new"]] * 2
    model = make(list("ab")).fit(X, y)
    assert model.score(X, new) == 0.5
    assert al.token_f1(new, model.predict(X), average=None) == {"a": 1, "b": 0, "new": 0}
    curves = al.simulate(model, X, y, schedule=[2], test=(X, new), progress=False)
    assert curves["accuracy"].tolist() == [0.5]


def test_no_private_helper_of_scikit_learn_is_imported():
    imported = []
    for path in Path(al.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                imported += [f"{getattr(node, 'module', '')}.{name.name}" for name in node.names]
    theirs = [name for name in imported if "sklearn" in name.split(".")]
    assert theirs
    assert [name for name in theirs if "._" in name] == []
