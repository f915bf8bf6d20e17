"""What a fit leaves behind when it fails, stalls, or is followed by other labels."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import alcore as al

CHAIN = al.Chain(["a", "b"])
X, Y = [[{"w": "x"}, {"w": "y"}]] * 3, [["a", "b"]] * 3
MODELS = [
    al.Perceptron(CHAIN),
    al.HMM(CHAIN),
    al.CRF(CHAIN, warm_start=True),
    al.MEMM(CHAIN, warm_start=True),
    al.MaxMargin(CHAIN, warm_start=True),
]


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError])
def test_a_failed_fit_leaves_the_model_as_it_was(model, error, monkeypatch):
    fitted, unfitted, train = clone(model).fit(X, Y), clone(model), type(model)._train
    before = pickle.dumps({k: v for k, v in vars(fitted).items() if k != "structure"})

    def failing(self, problem):
        getattr(self, "joint_", np.zeros(1)).fill(7)
        train(self, problem)
        raise error

    monkeypatch.setattr(type(model), "_train", failing)
    for each in fitted, unfitted:
        with pytest.raises(error):
            each.fit([[{"new": 1}, {"w": "y"}, {"w": "x"}]], [["a", "a", "b"]])
    assert pickle.dumps({k: v for k, v in vars(fitted).items() if k != "structure"}) == before
    assert fitted.predict(X) == Y
    with pytest.raises(NotFittedError):
        unfitted.predict(X)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_reordered_labels_never_swap_the_predictions(model, tmp_path):
    model, swapped = clone(model).fit(X, Y), al.Chain(["b", "a"])
    model.set_params(structure=swapped)
    for call in model.predict, lambda _: al.save_model(model, tmp_path / "m"):
        with pytest.raises(ValueError, match=r"fitted for the labels \['a', 'b'\]"):
            call(X)
    assert model.set_params(structure=al.Chain(["a", "b"])).predict(X) == Y
    model.set_params(structure=swapped).fit(X, Y)
    assert np.array_equal(model.weights_, clone(model).fit(X, Y).weights_)
    assert model.predict(X) == Y


RNG = np.random.default_rng(0)
LABELS = RNG.integers(3, size=(60, 8))
ONE_HOT, YEARS = np.eye(3)[LABELS], RNG.integers(1950, 2020, size=(60, 8, 1))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("learner", [al.CRF, al.MEMM])
@pytest.mark.parametrize(
    "columns",
    [
        (ONE_HOT, YEARS),
        (ONE_HOT, YEARS * 1e9),
        (ONE_HOT + 2000,),
        (YEARS, YEARS + 10 * LABELS[..., None], np.ones_like(YEARS)),
    ],
)
def test_training_converges_on_large_features(learner, columns):
    features, y = np.dstack(columns), LABELS.tolist()
    assert learner(al.Chain(range(3))).fit(features, y).score(features, y) == 1


def test_a_variation_too_faint_to_find_is_refused():
    with pytest.raises(ValueError, match=r"near 1e\+06 and varies by only 1"):
        al.CRF(al.Chain(range(3))).fit(ONE_HOT + 1e6, LABELS.tolist())
