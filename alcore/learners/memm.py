"""The maximum-entropy Markov model (McCallum, Freitag & Pereira, 2000)."""

import numpy as np

from alcore._utils.arrays import Floats, Ints
from alcore.base.instances import Batch
from alcore.learners.crf import LogLinear
from alcore.learners.likelihood import Evidence
from alcore.structures.chain import require_chain


class MEMM(LogLinear):
    """P(y | x) = Π_t P(y_t | y_{t−1}, x), each factor a softmax of local score plus transition.

    It has the arguments and the weights of a `CRF` on a `Chain`, but normalises at each variable.
    The normaliser at t depends only on the label at t − 1, so it is folded into that label's score,
    and the model decodes as a chain. The softmax is over all the labels: rules act afterwards.
    """

    def check_params(self) -> None:
        require_chain(self)
        super().check_params()

    def local_scores(self, batch: Batch) -> Floats:
        return _Softmaxes(super().local_scores(batch), self.joint_, batch.offsets).folded

    def _loss(
        self, evidence: Evidence, scores: Floats, joint: Floats
    ) -> tuple[float, Floats, Floats]:
        """The gradient is what each softmax expects, given the label before, less what occurs."""
        local, K = _Softmaxes(scores, joint, evidence.offsets), scores.shape[1]
        by_score = np.zeros_like(scores)
        log_p, parts = evidence.clamped(local.folded, joint, by_score)
        before = np.zeros((len(scores), K + 1))
        before[1:, :K] = -by_score[:-1]
        before[local.first] = np.eye(K + 1)[K]
        before /= local.sums
        by_joint = -parts.reshape(K + 1, K + 1)
        by_joint[:, :K] += local.steps * (before.T @ local.factors)
        by_joint[:, K] = 0.0  # the length is given, so the last label has no weight
        return -log_p, local.factors * (before @ local.steps) + by_score, by_joint.ravel()


class _Softmaxes:
    """P(label k at t | label j before) = factors[t, k] · steps[j, k] / sums[t, j]."""

    def __init__(self, scores: Floats, joint: Floats, offsets: Ints) -> None:
        K = scores.shape[1]
        scores, table = scores - scores.max(axis=1, keepdims=True), joint.reshape(K + 1, K + 1)
        self.first = np.isin(np.arange(len(scores)), offsets)
        self.factors, self.steps = np.exp(scores), np.exp(table[:, :K])
        self.sums = self.factors @ self.steps.T
        logs = np.log(self.sums)
        scores[self.first] -= logs[self.first, K:]
        scores[:-1] -= np.where(self.first[1:, None], 0.0, logs[1:, :K])
        self.folded = scores
