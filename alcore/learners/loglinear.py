"""Training by penalised likelihood, which the CRF and the MEMM share."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from alcore._utils.arrays import Floats
from alcore._utils.checks import number, positive, whole_number
from alcore.base.encoding import Encoder
from alcore.base.problem import Problem
from alcore.base.rows import add_transposed, all_scores
from alcore.base.structure import Structure
from alcore.learners.lbfgs import minimize
from alcore.learners.likelihood import Evidence, Probabilistic
from alcore.learners.linear import dot
from alcore.learners.scaling import Scales
from alcore.learners.training_set import TrainingSet

HISTORY_BYTES = 2**26  # for L-BFGS. With more weights than fit, it makes do with two steps


class LogLinear(Probabilistic):
    """Minimises ‖w‖² / 2C − Σ log P(revealed labels | x). A subclass writes `_loss`."""

    def __init__(
        self,
        structure: Structure,
        *,
        C: float = 1.0,
        max_iter: int = 500,
        tol: float = 1e-3,
        warm_start: bool = False,
    ) -> None:
        self.structure = structure
        self.C = C
        self.max_iter = max_iter
        self.tol = tol
        self.warm_start = warm_start

    def check_params(self) -> None:
        super().check_params()
        positive("C", self.C)
        number("tol", self.tol, 0)
        whole_number("max_iter", self.max_iter, 1)

    def _carry_over(self, encoder: Encoder) -> None:
        if self.warm_start and hasattr(self, "encoder_"):
            self.weights_ = _renumbered(self.weights_, self.encoder_, encoder)
            cut = self.structure.n_joint
            if encoder.parts and self.encoder_.parts:
                rows = self.joint_[cut:].reshape(self.encoder_.parts.n_features or 0, -1)
                rows = _renumbered(rows, self.encoder_.parts, encoder.parts)
                self.joint_ = np.append(self.joint_[:cut], rows)

    def _train(self, problem: Problem) -> None:
        data, K = TrainingSet(problem), len(self.structure.labels)
        found, self.n_iter_ = self._minimize(data, problem)
        group, cut = data.group, len(data.sizes) * K
        self.weights_, self.joint_ = found[:cut].reshape(-1, K)[group], found[cut:].copy()

    def _start(self, data: TrainingSet, problem: Problem) -> Floats:
        K = len(self.structure.labels)
        if not (self.warm_start and hasattr(self, "weights_") and self.weights_.shape[1] == K):
            return np.zeros(len(data.sizes) * K + problem.n_joint)
        weights, joint = np.zeros((len(data.group), K)), np.zeros(problem.n_joint)
        # A pool that has grown keeps its columns, and gains new ones at the end.
        for new, old in (weights, self.weights_), (joint, self.joint_):
            new[: len(old)] = old[: len(new)]
        weights[~data.occurs] = 0.0
        return np.append(data.means(weights), joint)

    def _minimize(self, data: TrainingSet, problem: Problem) -> tuple[Floats, int]:
        """The best weights, and the steps taken."""
        scales, start = Scales(data, problem), self._start(data, problem)
        out, units = np.empty_like(start), scales.units

        def objective(x: Floats) -> tuple[float, Floats]:
            value, gradient = self._objective(data, x if units is None else x / units, out)
            return value, gradient if units is None else gradient / units

        start = start if units is None else start * units
        # What large features tell by their differences comes to light only after many small gains.
        tol = self.tol * (1e-4 if len(scales.large) > 1 else 1)
        memory = min(max(HISTORY_BYTES // max(start.nbytes, 1), 2), 6)
        found, n_iter = minimize(
            objective, start, max_iter=self.max_iter, tol=tol, memory=memory, scale=scales.apply
        )
        if n_iter == self.max_iter:
            message = f"training stopped at max_iter={self.max_iter}, before it converged"
            if len(scales.large):
                message += f"; some features are near {scales.large.max():.0e}, so scale them"
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
        return found if units is None else found / units, n_iter

    def _objective(self, data: TrainingSet, w: Floats, out: Floats) -> tuple[float, Floats]:
        """The objective and its gradient. `w` is each group's row of weights, then the joint."""
        shape = len(data.sizes), len(self.structure.labels)
        cut = shape[0] * shape[1]
        local, by_local = w[:cut].reshape(shape), out[:cut].reshape(shape)
        np.multiply(local, data.sizes[:, None] / self.C, out=by_local)
        out[cut:] = w[cut:] / self.C
        value = dot(w, out) / 2
        for rows, evidence in data.blocks:
            loss, by_score, by_joint = self._loss(evidence, all_scores(rows, local), w[cut:])
            add_transposed(rows, by_score, by_local)
            out[cut:] += by_joint
            value += loss
        return value, out

    def _loss(
        self, evidence: Evidence, scores: Floats, joint: Floats
    ) -> tuple[float, Floats, Floats]:
        """−Σ log P(revealed labels | x), and its gradients by the scores and the joint weights."""
        raise NotImplementedError


def _renumbered(rows: Floats, old: Encoder, new: Encoder) -> Floats:
    """A row for each feature of the `new` encoder: the old row of that name, or zeros."""
    if old.names is None or new.names is None:
        return rows
    sources = [old.names.get(name, -1) for name in new.names]
    return np.vstack([rows, np.zeros(rows.shape[1])])[sources]
