"""Large dense features stay dense, and give what their sparse form gives."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import alcore as al
from alcore.base.encoding import Encoder
from alcore.base.rows import Dense

CHAIN = al.Chain(range(5))
MODELS = [
    al.Perceptron(CHAIN, max_iter=2),
    al.CRF(CHAIN, tol=0.1),
    al.MEMM(CHAIN, tol=0.1),
    al.HMM(CHAIN, max_iter=2),
    al.MaxMargin(CHAIN, tol=0.9),
]


def data(n, width):
    """Instances with all, some and none of their labels."""
    rng = np.random.default_rng(0)
    y = rng.integers(5, size=(n, 16))
    X = np.maximum(rng.normal(size=(5, width))[y] + rng.normal(size=(n, 16, width)), 0)
    y = y.tolist()
    y[0], y[1][::2] = [None] * 16, [None] * 8
    return list(X), y


@pytest.mark.parametrize("model", [*MODELS, al.Perceptron(CHAIN, normalize=True)], ids=repr)
def test_dense_and_sparse_features_give_the_same_model(model, monkeypatch):
    monkeypatch.setattr("alcore.base.encoding.LEAST_DENSE", 0)
    X, y = data(12, 7)
    as_sparse = list(map(sparse.csr_array, X))
    weights, labels = model.fit(as_sparse, y).weights_, model.predict(as_sparse)
    assert isinstance(model.encoder_.encode(X).matrix, Dense)
    assert_allclose(model.fit(X, y).weights_, weights, atol=1e-6)
    assert model.predict(X) == labels


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_dense_features_take_less_than_twice_their_size(model):
    X, y = data(128, 512)
    model.fit(X, y)  # compiling is slow while memory is traced
    tracemalloc.start()
    model.fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * sum(x.nbytes for x in X)


def test_single_precision_is_kept_and_taking_instances_copies_nothing():
    X = [x.astype(np.float32) for x in data(128, 512)[0]]
    batch = Encoder(False).encode(X)
    taken = batch.take(np.array([5, 2]))
    assert batch.matrix.table.dtype == np.float32
    assert taken.matrix.table is batch.matrix.table
    assert np.array_equal(taken.features.toarray(), np.vstack([X[5], X[2]]))
    X[3][4, 9] = np.nan
    with pytest.raises(ValueError, match=r"X\[3\], variable 4: a feature is NaN"):
        Encoder(False).encode(X)


def test_an_array_of_mostly_zeros_becomes_sparse():
    assert Encoder(False).encode([np.eye(1024)]).matrix.nnz == 1024
