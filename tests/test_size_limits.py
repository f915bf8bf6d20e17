"""What is over a limit is refused at every door, before a feature is read."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import alcore as al

CHAIN = al.Chain(["O", "B-X", "I-X"])
LEARNERS = [kind(CHAIN) for kind in (al.Perceptron, al.CRF, al.HMM, al.MEMM, al.MaxMargin)]
LEARNERS += [al.LocalClassifier(CHAIN, LogisticRegression()), al.Tagger(["X"])]


@pytest.mark.parametrize("model", LEARNERS, ids=lambda model: type(model).__name__)
def test_too_long_an_instance_and_no_label_are_refused(model):
    X, y = [["a", "b"] if isinstance(model, al.Tagger) else np.eye(2)], [["O", "B-X"]]
    long, labels = [[NotImplemented] * 100_001], [["O"] * 100_001]  # which no encoder could read
    with pytest.raises(ValueError, match="no label is given"):
        model.fit(X, [[None, None]])
    model.fit(X, y)
    for door in (
        lambda: model.fit(iter(long), labels),
        lambda: model.predict(long),
        lambda: model.score(long, labels),
        lambda: getattr(model, "predict_marginals", model.predict)(long),
        lambda: al.simulate(model, long, labels),
        lambda: al.simulate(model, X, y, test=(long, labels)),
        lambda: model.structure.decode(long[0]),
        lambda: model.structure.max_marginals(long[0]),
    ):
        with pytest.raises(ValueError, match=r"X\[0\] has more than 100,000 tokens"):
            door()


@pytest.mark.parametrize(
    "make",
    [
        *(al.Labeling, al.Chain, al.Segments, al.Tree, al.Graph),
        lambda names: al.Matching(range(len(names))),
        lambda names: al.Tagger(names).fit([["a"]], [["O"]]),
    ],
)
def test_too_many_labels_are_refused(make):
    with pytest.raises(ValueError, match="the limit is 1,000"):
        make([f"T{k}" for k in range(5000)])


def test_a_tree_is_limited_by_its_words_and_not_by_its_spans():
    tree = al.Tree(["S"])
    tree.check_sizes([1000 * 1001 // 2])
    with pytest.raises(ValueError, match="more than 1,000 words"):
        al.Perceptron(tree).fit([sparse.coo_array((1001 * 1002 // 2, 1))], [[]])
