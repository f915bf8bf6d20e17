"""A learner of the user's own, from two methods: one that learns and one that scores."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import softmax

from alcore._utils.arrays import Floats, Ints, read_only
from alcore.base.instances import Batch
from alcore.base.learner import Learner
from alcore.base.problem import Problem
from alcore.base.spaces import UNKNOWN
from alcore.base.structure import Structure
from alcore.learners.likelihood import Probabilistic


class CustomLearner(Probabilistic):
    """Subclass it and write `learn` and `scores`. Constrained inference and all queries follow.

    As in scikit-learn, a constructor only stores each argument under its name, and the first is
    `structure`. In both methods `features` has a row for each variable, instance after instance: an
    array if `X` was dense, and otherwise a sparse matrix. `lengths` gives each instance's size.

    A labelling's probability is taken to be proportional to exp(score), so the queries that need
    probabilities work best if the scores are logits or log-probabilities.

    Attributes:
        joint_: the scores of the parts that span several variables, such as a `Chain`'s
            transitions. They are 0 unless `learn` sets them.
    """

    def __init__(self, structure: Structure) -> None:
        self.structure = structure

    def learn(self, features: Any, known: Ints, lengths: Ints) -> None:
        """Fit to `known`: each variable's index into `structure.labels`, or -1 if it is hidden.

        At least one label is known. Keep what is learnt in attributes that end in `_`.
        """
        raise NotImplementedError(
            f"{type(self).__name__} needs a method learn(features, known, lengths)"
        )

    def scores(self, features: Any, lengths: Ints) -> Any:
        """`[variable, label]`: finite scores, the higher the likelier."""
        raise NotImplementedError(f"{type(self).__name__} needs a method scores(features, lengths)")

    def check_params(self) -> None:
        Learner.check_params(self)

    def _train(self, problem: Problem) -> None:
        batch = problem.batch
        if batch.parts is not None:
            raise ValueError(f"X has part_features, which a {type(self).__name__} cannot use")
        self.weights_ = np.empty((0, len(self.structure.labels)))  # it has none of alcore's kind
        self.joint_ = np.zeros(problem.n_joint)
        self.has_learnt_ = bool((problem.known != UNKNOWN).any())
        self.is_dense_ = batch.came_dense
        if self.has_learnt_:
            self.learn(
                batch.plain(dense=self.is_dense_), problem.known.copy(), read_only(batch.lengths)
            )
        self.joint_ = self._checked("joint_", np.ravel(self.joint_), (problem.n_joint,))

    def local_scores(self, batch: Batch) -> Floats:
        shape = batch.n_variables, len(self.structure.labels)
        if not self.has_learnt_ or not batch.n_variables:
            return np.zeros(shape)
        features = batch.plain(dense=self.is_dense_)
        return self._checked("scores", self.scores(features, read_only(batch.lengths)), shape)

    def _checked(self, name: str, given: Any, shape: tuple[int, ...]) -> Floats:
        name = f"{type(self).__name__}.{name}"
        values = np.asarray(given.toarray() if sparse.issparse(given) else given, np.float64, "C")
        if values.shape != shape:
            raise ValueError(f"{name} must have the shape {shape}, not {values.shape}")
        if not np.isfinite(values).all():
            raise ValueError(f"{name} must be finite, but holds NaN or infinity")
        return values

    def posterior_of(self, problem: Problem, scores: Floats, best: Ints) -> tuple[Floats, Floats]:
        """Where the structure cannot sum over its outputs, the best of them stands for the sum."""
        if self.structure.probabilistic:
            return super().posterior_of(problem, scores, best)
        marginals = softmax(problem.max_marginals(scores, self.joint_), axis=1)
        logs = np.log(marginals[np.arange(len(best)), best])
        return marginals, np.exp(np.bincount(problem.batch.owner, logs, len(problem.batch)))

    def predict_marginals(self, X: Any) -> list[Floats]:
        """For each instance, `[t, k]`: the probability that variable t has the k-th label."""
        batch = self.batch_of(X)
        problem = Problem(self.structure, batch)
        scores = problem.masked(self.local_scores(batch))
        marginals = self.posterior_of(problem, scores, problem.decode(scores, self.joint_))[0]
        return [marginals[batch.span(i)] for i in range(len(batch))]
