"""Any classifier for the variables, and then inference: Roth & Small's local learning (§4)."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.dummy import DummyClassifier

from alcore._utils.arrays import Floats, Ints
from alcore.base.spaces import UNKNOWN
from alcore.base.structure import Structure
from alcore.learners.custom import CustomLearner

_LEAST_PROBABILITY = 1e-9  # so that a rule can still ask for a label that the classifier rules out
_FEW = 100


class LocalClassifier(CustomLearner):
    """Trains a scikit-learn classifier on the revealed variables, and predicts under the rules.

    A label's score is the logarithm of `predict_proba`, or else `decision_function`. A label that
    has not been seen scores lowest.

    Args:
        structure: the labels and their constraints.
        estimator: a classifier or a `Pipeline`. A copy is fitted, in which any `random_state` that
            is `None` becomes 0.

    Attributes:
        estimator_: that copy. Its classes are the labels, if all are strings or all whole numbers,
            and otherwise their indices. Until two have been seen it is a `DummyClassifier`, as it
            is in those first rounds of a loop whose labels are too few for the classifier.
    """

    def __init__(self, structure: Structure, estimator: Any) -> None:
        self.structure = structure
        self.estimator = estimator

    def fit(self, X: Iterable[Any], y: Iterable[Sequence[Any]]) -> Self:
        """As for any learner. Labels that are too few for the classifier are refused."""
        with self._all_or_nothing():
            super().fit(X, y)
            if self._shortage:
                raise ValueError(self._shortage)
        return self

    def check_params(self) -> None:
        super().check_params()
        if isinstance(self.estimator, type):
            raise ValueError(f"estimator must be an object, such as {self.estimator.__name__}()")
        if not any(hasattr(self.estimator, x) for x in ("predict_proba", "decision_function")):
            raise ValueError(
                f"estimator must be a classifier with predict_proba or decision_function, "
                f"which {self.estimator!r:.60} lacks"
            )

    def learn(self, features: Any, known: Ints, lengths: Ints) -> None:
        rows = np.flatnonzero(known != UNKNOWN)
        X, y = features[rows], self._classes()[known[rows]]
        estimator = _seeded(self.estimator) if len(np.unique(y)) > 1 else DummyClassifier()
        name, self._shortage = type(estimator).__name__, ""
        try:
            self.estimator_ = _fitted(estimator, X, y)
        except (TypeError, ValueError) as error:
            if sparse.issparse(X) and "dense data is required" in str(error):
                raise ValueError(
                    f"{name} needs dense features, but these are sparse, as those of dicts are; "
                    "put a step such as TruncatedSVD before it, in a Pipeline"
                ) from error
            if len(y) >= _FEW or not _learns_from_more(estimator, X, y):
                raise
            self._shortage = f"{name} cannot learn from {len(y)} labels; give it more: {error}"
            self.estimator_ = DummyClassifier().fit(X, y)

    def scores(self, features: Any, lengths: Ints) -> Floats:
        own = _own_scores(self.estimator_, features)
        if hasattr(self.estimator_, "predict_proba"):
            unseen = np.full(len(own), np.log(_LEAST_PROBABILITY))
        else:
            unseen = own.min(axis=1) - 1
        scores = np.repeat(unseen[:, None], len(self.structure.labels), axis=1)
        scores[:, list(map(self._classes().tolist().index, self.estimator_.classes_))] = own
        return scores

    def _classes(self) -> np.ndarray:
        """The labels themselves if scikit-learn can sort them, and otherwise their indices."""
        labels = self.structure.labels
        kinds = set(map(type, labels))
        return np.array(labels) if kinds in ({str}, {int}) else np.arange(len(labels))


def _fitted(estimator: Any, X: Any, y: np.ndarray) -> Any:
    estimator.fit(X, y)
    if len(y) < _FEW:  # nearest neighbours only miss their neighbours when they are asked
        _own_scores(estimator, X[:1])
    return estimator


def _learns_from_more(estimator: Any, X: Any, y: np.ndarray) -> bool:
    """Whether it was for want of labels that a fit failed."""
    repeats = np.tile(np.arange(len(y)), _FEW // len(y) + 10)
    try:
        with warnings.catch_warnings(action="ignore"):
            _fitted(clone(estimator), X[repeats], y[repeats])
    except (TypeError, ValueError):
        return False
    return True


def _seeded(estimator: Any) -> Any:
    """A copy that gives the same model for the same labels."""
    copy = clone(estimator)
    free = [key for key, value in copy.get_params().items() if value is None]
    return copy.set_params(**{key: 0 for key in free if key.split("__")[-1] == "random_state"})


def _own_scores(estimator: Any, features: Any) -> Floats:
    """A column for each of the estimator's classes."""
    if hasattr(estimator, "predict_proba"):
        return np.log(np.maximum(estimator.predict_proba(features), _LEAST_PROBABILITY))
    if any(v == "ovo" for k, v in estimator.get_params().items() if k.endswith("function_shape")):
        raise TypeError("the estimator scores pairs of labels; pass decision_function_shape='ovr'")
    scores = np.asarray(estimator.decision_function(features), dtype=float)
    return np.column_stack([-scores / 2, scores / 2]) if scores.ndim == 1 else scores
