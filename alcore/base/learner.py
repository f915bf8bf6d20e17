"""What all learners share: encoding, prediction and scikit-learn's conventions."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from operator import length_hint
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from alcore._utils.arrays import Floats, Ints
from alcore.base.encoding import Encoder
from alcore.base.instances import Batch
from alcore.base.problem import Problem, warn_relaxed
from alcore.base.spaces import UNKNOWN
from alcore.base.structure import Structure


class Learner(BaseEstimator):
    """A linear model over the parts of a structure. A subclass writes `_train`.

    The loop and the queries use a learner only through these, on data that is encoded once:

        check_params, new_encoder, batch_of     from the user's arguments to a `Batch`
        train_on                                from a `Problem` to a fitted model
        local_scores, joint_, posterior_of      what inference and the queries need of it
        best_values, labels_of                  from a `Problem` to the labels that a user sees

    Attributes:
        probabilistic: whether it has `posterior_of`.
        reads_text: whether it takes tokens in place of features.
        weights_: `[feature, label]`; column y is the paper's α^y.
        joint_: the weights of the parts that span several variables.
        n_relaxed_: the number of training instances whose labels break a rule.
    """

    structure: Structure
    normalize = False
    probabilistic = False
    reads_text = False
    weights_: Floats
    joint_: Floats

    def __setattr__(self, name: str, value: Any) -> None:
        """Weights go by a label's place, so those of a fitted model remember their labels."""
        if name == "structure" and "weights_" in vars(self):
            self.__dict__.setdefault("_fitted_labels", getattr(self.structure, "labels", ()))
        super().__setattr__(name, value)

    def fit(self, X: Iterable[Any], y: Iterable[Sequence[Any]]) -> Self:
        """Learn from instances and their labels, in which `None` means unknown.

        If it fails or is interrupted, the model stays as it was.
        """
        encoder = self.new_encoder()
        batch = self.batch_of(X, encoder)
        known = self.structure.values(y, batch.lengths)
        if not batch.n_variables:
            raise ValueError("there is nothing to learn from: X has no variables")
        if (known == UNKNOWN).all() and not batch.has_suggestions:
            raise ValueError(
                "there is nothing to learn from: no label is given. To label the data, pass it to "
                "ActiveLearner"
            )
        problem = Problem(self.structure, batch)
        problem.reveal(np.arange(len(known)), known)
        first = (f" (first in y[{i}]: {', '.join(rules)})" for i, rules in problem.relaxed.items())
        warn_relaxed(len(problem.relaxed), next(first, ""))
        with self._all_or_nothing():
            if self._labels_moved():  # the old weights are no start
                del self.weights_
                self.__dict__.pop("encoder_", None)
            self.__dict__.pop("_fitted_labels", None)
            self._carry_over(encoder)
            self.train_on(problem, encoder)
        return self

    def predict(self, X: Iterable[Any]) -> list[list[Any]]:
        """The best legal labels of each instance."""
        batch = self.batch_of(X)
        return self.labels_of(batch, self.best_values(Problem(self.structure, batch)))

    def score(self, X: Iterable[Any], y: Iterable[Sequence[Any]]) -> float:
        """Accuracy over the variables with a label. A label new to the model counts as an error."""
        batch = self.batch_of(X)
        gold = self.structure.values(y, batch.lengths, foreign=True)
        if (gold == UNKNOWN).all():
            raise ValueError("y has no labels to score against")
        return float((self.best_values(Problem(self.structure, batch)) == gold)[gold >= 0].mean())

    def check_params(self) -> None:
        """Refuse parameters that make no sense, or no sense for this structure."""
        if not isinstance(self.structure, Structure):
            raise ValueError(f"structure must be one such as Labeling, not {self.structure!r}")

    def check_fitted(self) -> None:
        """Refuse to predict without weights, or with those of other labels."""
        check_is_fitted(self, "encoder_")
        if self._labels_moved():
            then, now = list(vars(self)["_fitted_labels"]), list(self.structure.labels)
            raise ValueError(
                f"the model was fitted for the labels {then}, but its structure now has {now}; "
                "fit it again, or put those back"
            )

    def _labels_moved(self) -> bool:
        """Whether a structure set since the fit has more labels, fewer, or one in another place."""
        now, index = self.structure.labels, self.structure.index
        then = vars(self).get("_fitted_labels", now)
        return len(then) != len(now) or any(index.get(x, k) != k for k, x in enumerate(then))

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """Put the attributes back if the block raises. It works on copies of the fitted arrays."""
        before = dict(vars(self))
        try:
            for name, value in before.items():
                if name.endswith("_") and isinstance(value, np.ndarray):
                    setattr(self, name, value.copy())
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def new_encoder(self) -> Encoder:
        """The encoder that the features go through, if the parameters pass their check."""
        self.check_params()
        return Encoder(self.normalize)

    def batch_of(self, X: Any, encoder: Encoder | None = None) -> Batch:
        """By default with the fitted encoder. What is over a limit is refused first."""
        if encoder is None:
            self.check_fitted()
            encoder = self.encoder_
        if isinstance(X, Iterable) and not isinstance(X, Collection) and not sparse.issparse(X):
            X = list(X)
        if isinstance(instances := getattr(X, "tokens", X), Collection):
            self.structure.check_sizes(list(map(_n_variables, instances)))
        return encoder.encode(X)

    def _carry_over(self, encoder: Encoder) -> None:
        """Move fitted weights to the columns of a new encoder, for a learner that starts warm."""

    def train_on(self, problem: Problem, encoder: Encoder) -> None:
        """Fit to the revealed labels of a problem whose batch came from `encoder`."""
        self._train(problem)
        self.encoder_, self.n_relaxed_ = encoder, len(problem.relaxed)

    def _train(self, problem: Problem) -> None:
        """Set `weights_` and `joint_` from the revealed labels, of which there may be none."""
        raise NotImplementedError

    def local_scores(self, batch: Batch) -> Floats:
        """The local score of each label of each variable."""
        shape = batch.matrix.shape[1], len(self.structure.labels)
        if np.shape(self.weights_) != shape:
            raise ValueError(
                f"weights_ has shape {np.shape(self.weights_)}, but the features and the labels "
                f"need {shape}"
            )
        return batch.scores(np.asarray(self.weights_))

    def posterior_of(self, problem: Problem, scores: Floats, best: Ints) -> tuple[Floats, Floats]:
        """Under masked scores, P(value) for each variable and P(`best`) for each instance."""
        raise NotImplementedError

    def need_probabilities(self, query: str) -> None:
        """Refuse a query that this learner cannot serve."""
        if not self.probabilistic:
            raise ValueError(f"{query} needs probabilities, which {type(self).__name__} lacks")

    def labels_of(self, batch: Batch, values: Ints) -> list[list[Any]]:
        """Predicted values as `predict` returns them."""
        return self.structure.output(values, batch.offsets, lambda: self.local_scores(batch))

    def best_values(self, problem: Problem) -> Ints:
        """The best legal value of every variable, with no regard to the revealed ones."""
        return problem.decode(problem.masked(self.local_scores(problem.batch)), self.joint_)


def _n_variables(x: Any) -> int:
    """0 for what is no instance, which the encoder refuses in its own words."""
    if sparse.issparse(x):
        return x.shape[0]
    return 0 if isinstance(x, str) else length_hint(x)
