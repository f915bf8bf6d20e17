"""What a user of the other libraries would write, as fast as we know how to make it."""

import heapq
import tempfile
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pycrfsuite
from skactiveml.classifier import SklearnClassifier
from skactiveml.pool import UncertaintySampling

#: python-crfsuite's averaged perceptron, with a weight for every transition as alcore has.
PERCEPTRON = {"max_iterations": 10, "feature.possible_transitions": True}


class Tagger(pycrfsuite.Tagger):
    """With the objective that its training ended at."""

    objective: float


def lbfgs(C: float, tol: float) -> dict[str, Any]:
    """Its L-BFGS with the prior and the stopping rule of `alcore.CRF(C=, tol=)`."""
    return {"c2": 1 / (2 * C), "feature.possible_transitions": True, "delta": tol, "period": 5}


def train(algorithm: str, options: dict[str, Any], X: Any, y: Any) -> Tagger:
    trainer, tagger = pycrfsuite.Trainer(algorithm, options, verbose=False), Tagger()
    for features, labels in zip(X, y, strict=True):
        trainer.append(features, labels)
    with tempfile.TemporaryDirectory() as folder:
        trainer.train(path := str(Path(folder, "model")))
        tagger.open(path)
    tagger.objective = (trainer.logparser.last_iteration or {}).get("loss", np.nan)
    return tagger


def tag(tagger: pycrfsuite.Tagger, X: Any) -> list[list[str]]:
    return [tagger.tag(features) for features in X]


class TokenLoop:
    """Asks for the tokens whose two best marginals are closest.

    CRFsuite takes no partial labels, so it is trained on the runs of labelled tokens. The pool's
    features are converted once, beforehand.
    """

    def __init__(self, X: Any, gold: Any, y: Any, options: dict[str, Any]) -> None:
        self.X, self.gold, self.y, self.options = X, gold, [list(row) for row in y], options
        self.items = [pycrfsuite.ItemSequence(x) for x in X]

    def fit(self) -> pycrfsuite.Tagger:
        runs = [
            zip(*run, strict=True)
            for x, labels in zip(self.X, self.y, strict=True)
            for known, run in groupby(zip(x, labels, strict=True), lambda pair: bool(pair[1]))
            if known
        ]
        return train("lbfgs", self.options, *zip(*runs, strict=True))

    def round(self, n: int) -> None:
        tagger, margins = self.fit(), []
        labels, marginal = tagger.labels(), tagger.marginal
        for i, items in enumerate(self.items):
            tagger.set(items)
            for t, known in enumerate(self.y[i]):
                if known is None:
                    *_, second, top = sorted([marginal(label, t) for label in labels])
                    margins.append((top - second, i, t))
        for _, i, t in heapq.nsmallest(n, margins):
            self.y[i][t] = self.gold[i][t]


class MarginLoop:
    """scikit-activeml's margin sampling around a scikit-learn classifier."""

    def __init__(self, estimator: Any, X: np.ndarray, gold: np.ndarray, n_labelled: int) -> None:
        self.X, self.gold = X, gold
        self.y = np.where(np.arange(len(gold)) < n_labelled, gold, np.nan)
        self.classifier = SklearnClassifier(estimator, classes=np.unique(gold), random_state=0)
        self.strategy = UncertaintySampling(method="margin_sampling", random_state=0)

    def round(self, n: int) -> None:
        asked = self.strategy.query(self.X, self.y, self.classifier, batch_size=n)
        self.y[asked] = self.gold[asked]

    def score(self, X: np.ndarray, y: np.ndarray) -> float:
        return float(np.mean(self.classifier.fit(self.X, self.y).predict(X) == y))
