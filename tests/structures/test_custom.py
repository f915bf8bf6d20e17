"""Slips in a user's own structure. tests/contract checks the one in the docs."""

import numpy as np
import pytest
from contract.case_custom import EXAMPLE

import alcore as al


def fit(**members):
    structure = type("Mine", (al.CustomStructure,), members)(list("ab"))
    return al.Perceptron(structure).fit([np.eye(2)], [["a", "b"]])


def top(self, scores, joint):
    return scores.argmax(axis=1)


def test_the_example_in_the_docs_learns_stages_that_never_go_back():
    exec(EXAMPLE, page := {})
    rng = np.random.default_rng(0)
    y = [sorted(rng.choice(3, 8).tolist()) for _ in range(60)]
    X = [np.eye(3)[labels] + rng.normal(0, 0.6, (8, 3)) for labels in y]
    model = al.Perceptron(page["Stages"]([0, 1, 2]), max_iter=5)
    plan = {"queries": "max_marginal", "unit": "variable", "schedule": [20, 80], "cv": 2}
    assert al.simulate(model, X, y, **plan)["accuracy"].iloc[-1] > 0.8
    found = model.fit(X[:5], y[:5]).predict([np.eye(3)[::-1]])[0]
    assert found == sorted(found)


def test_a_decoder_is_enough():
    assert fit(best=top).predict([np.eye(2)[::-1], []]) == [["b", "a"], []]


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({}, "Mine needs a method best"),
        ({"best": lambda *_: ["a", "b"]}, "Mine.best must return 2 indices"),
        ({"best": lambda *_: [0]}, "Mine.best must return 2 indices"),
        ({"best": lambda *_: None}, "no feasible labelling of instance 0"),
        ({"best": lambda *_: [0, 0]}, "labels of instance 0: Mine.best finds no legal output"),
        ({"best": top, "n_joint": 1}, "needs parts"),
        ({"best": top, "parts": lambda *_: [0]}, "up to n_joint, which is 0"),
    ],
)
def test_slips_are_named(members, message):
    with pytest.raises((ValueError, NotImplementedError), match=message):
        fit(**members)
