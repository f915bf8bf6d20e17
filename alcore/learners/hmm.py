"""The hidden Markov model, estimated by smoothed counts."""

import numpy as np
from numpy.typing import ArrayLike

from alcore._utils.arrays import Floats
from alcore._utils.checks import positive, whole_number
from alcore.base.instances import Batch
from alcore.base.problem import Problem
from alcore.base.rows import add_transposed, all_scores, rows_of
from alcore.base.spaces import UNKNOWN
from alcore.base.structure import Structure
from alcore.learners.likelihood import Evidence, Probabilistic
from alcore.structures.chain import require_chain


class HMM(Probabilistic):
    """P(x, y) = Π_t P(y_t | y_{t−1}) Π_f P(f | y_t), where f ranges over a variable's features.

    `{"word": word}` gives the textbook model, and with a `"shape"` too, an unknown word is still
    told by its shape. Smoothing is Witten and Bell's: a label that has emitted many distinct
    features is the likelier source of a new one. A variable with fewer known features than every
    training variable is taken to have emitted new ones in their place.

    Emissions are counted where the label is revealed. Transitions that touch a hidden label are
    estimated by expectation–maximisation.

    Args:
        structure: a `Chain`.
        smoothing: the weight of the background distribution, per distinct outcome seen.
        max_iter: rounds of expectation–maximisation, if labels are partial.

    Attributes:
        novelty_: for each label, the log of the background's share in its emissions.
        n_emitted_: the fewest features that a training variable has.
    """

    def __init__(self, structure: Structure, *, smoothing: float = 1.0, max_iter: int = 10) -> None:
        self.structure = structure
        self.smoothing = smoothing
        self.max_iter = max_iter

    def check_params(self) -> None:
        require_chain(self)
        positive("smoothing", self.smoothing)
        whole_number("max_iter", self.max_iter, 1)
        super().check_params()

    def _train(self, problem: Problem) -> None:
        batch, K = problem.batch, len(self.structure.labels)
        given = np.flatnonzero(problem.known != UNKNOWN)
        self.n_emitted_ = float(_emitted(batch)[given].min()) if len(given) else 0.0
        counts = np.zeros((batch.matrix.shape[1], K))
        add_transposed(rows_of(batch.matrix[given]), np.eye(K)[problem.known[given]], counts)
        # Scores are log P(f | label) / P(f), as the divisor is the same for all labels.
        self.weights_, self.novelty_ = self._smoothed(counts, counts.sum(axis=1))

        evidence, self.joint_ = Evidence(problem, problem.labelled()), np.zeros(problem.n_joint)
        scores = self.local_scores(batch)[batch.variables(evidence.instances)]
        for _ in range(self.max_iter if (evidence.known == UNKNOWN).any() else 1):
            steps = evidence.clamped(scores, self.joint_, np.zeros_like(scores))[1]
            steps = steps.reshape(K + 1, K + 1)
            background = steps.sum(axis=0) + 1
            ratios, novelty = self._smoothed(steps.T, background)
            self.joint_ = ((ratios + novelty).T + np.log(background / background.sum())).ravel()

    def _smoothed(self, counts: Floats, background: Floats) -> tuple[Floats, Floats]:
        """Two terms whose sum is log P(outcome | label) / P(outcome); the first is 0 if unseen.

        With c = `counts[outcome, label]` and T distinct outcomes of the label,
        P(outcome | label) = (c + smoothing · T · P(outcome)) / (Σ c + smoothing · T).
        """
        weight = self.smoothing * np.maximum(np.minimum(counts, 1).sum(axis=0), 1)
        rarity = background.sum() / np.where(background > 0, background, 1)
        return np.log1p(counts * rarity[:, None] / weight), -np.log1p(counts.sum(axis=0) / weight)

    def local_scores(self, batch: Batch) -> Floats:
        scores = super().local_scores(batch)
        emitted = np.maximum(_emitted(batch, self.weights_.any(axis=1)), self.n_emitted_)
        return scores + emitted[:, None] * self.novelty_


def _emitted(batch: Batch, seen: ArrayLike = True) -> Floats:
    """How many features each variable has."""
    if batch.rows.values.min(initial=0) < 0:
        raise ValueError("an HMM reads features as counts, but one is negative; use a CRF")
    return all_scores(batch.rows, np.full(batch.matrix.shape[1], seen)[:, None])[:, 0]
