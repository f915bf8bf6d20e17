"""What the probabilistic learners share: sums over outputs, with and without the given labels."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from alcore._native.compiled import check_signals, loop
from alcore._utils.arrays import Floats, Ints
from alcore.base import spaces
from alcore.base.learner import Learner
from alcore.base.problem import Problem
from alcore.base.spaces import UNKNOWN, Space


class Probabilistic(Learner):
    """A learner for which P(output) = exp(score) / Z, under `local_scores` and `joint_`."""

    probabilistic = True

    def predict_marginals(self, X: Iterable[Any]) -> list[Floats]:
        """For each instance, `[t, k]`: the probability that variable t has the k-th label."""
        batch = self.batch_of(X)
        problem = Problem(self.structure, batch)
        marginals = sum_marginals(problem, problem.masked(self.local_scores(batch)), self.joint_)[1]
        return [marginals[batch.span(i)] for i in range(len(batch))]

    def check_params(self) -> None:
        super().check_params()
        if not self.structure.probabilistic:
            raise ValueError(
                f"{type(self).__name__} needs a sum over all legal outputs, which "
                f"{type(self.structure).__name__} does not offer; use Perceptron or MaxMargin"
            )

    def posterior_of(self, problem: Problem, scores: Floats, best: Ints) -> tuple[Floats, Floats]:
        log_z, marginals, _ = sum_marginals(problem, scores, self.joint_)
        batch = problem.batch
        local = np.bincount(batch.owner, scores[np.arange(len(best)), best], minlength=len(batch))
        joint = problem.joint_parts(best) @ self.joint_
        return marginals, np.minimum(np.exp(local + joint - log_z), 1.0)


def sum_marginals(problem: Problem, scores: Floats, joint: Floats) -> tuple[Floats, Floats, Floats]:
    """Under masked scores: each instance's log Z, the marginals and the expected joint parts."""
    offsets, everything = problem.batch.offsets, np.arange(len(problem.batch))
    scores, joint = problem.checked(scores, joint)
    marginals, parts = np.empty_like(scores), np.zeros_like(joint)
    log_z = _sum(
        problem.space, everything, offsets[:-1], offsets[1:], scores, joint, marginals, parts
    )
    if (log_z == -np.inf).any():
        raise problem.failure(int(log_z.argmin()))
    return log_z, marginals, parts


class Evidence:
    """Some of the instances that have a label.

    Attributes:
        offsets: where each instance's rows start.
        known: each row's revealed value, or `UNKNOWN`.
    """

    def __init__(self, problem: Problem, instances: Ints) -> None:
        batch, self.instances, self.space = problem.batch, instances, problem.space
        variables, lengths = batch.variables(instances), batch.lengths[instances]
        self.offsets, self.known = np.append(0, np.cumsum(lengths)), problem.known[variables]
        self._forbidden = np.nonzero(~problem.allowed[variables])

        owner = np.repeat(np.arange(len(lengths)), lengths)
        partial = np.bincount(owner, self.known == UNKNOWN, minlength=len(lengths)) > 0
        self._partial = np.flatnonzero(partial)
        self._hidden = slice(None) if partial.all() else np.flatnonzero(partial[owner])
        self._ends = np.cumsum(lengths[partial])
        self._starts = self._ends - lengths[partial]
        self._clamps = np.where(problem.allowed[variables[self._hidden]], 0.0, -np.inf)
        spaces.clamp(self._clamps, self.known[self._hidden])
        # An instance with all its labels has one output, whose parts are counted once.
        rows = np.flatnonzero(~partial[owner])
        self._given = rows * problem.allowed.shape[1] + self.known[rows]
        self._parts = problem.joint_parts(problem.known, self.instances[~partial]).sum(axis=0)

    def free(self, scores: Floats, joint: Floats) -> tuple[float, Floats, Floats]:
        """log Z, the marginals and the expected joint parts, over all outputs."""
        if len(self._forbidden[0]):
            scores = scores.copy()
            scores[self._forbidden] = -np.inf
        marginals, parts = np.empty_like(scores), np.zeros_like(joint)
        spans = self.offsets[:-1], self.offsets[1:]
        log_z = _sum(self.space, self.instances, *spans, scores, joint, marginals, parts)
        return log_z.sum(), marginals, parts

    def clamped(self, scores: Floats, joint: Floats, marginals: Floats) -> tuple[float, Floats]:
        """The same, over the outputs that agree with the labels. Theirs come off `marginals`."""
        parts = self._parts.copy()
        marginals.put(self._given, marginals.take(self._given) - 1.0)
        total = scores.take(self._given).sum() + (parts * joint).sum()
        if len(self._partial):
            own, found = scores[self._hidden] + self._clamps, np.empty_like(self._clamps)
            instances, spans = self.instances[self._partial], (self._starts, self._ends)
            total += _sum(self.space, instances, *spans, own, joint, found, parts).sum()
            marginals[self._hidden] -= found
        return total, parts


@loop
def _sum(
    space: Space,
    instances: Ints,
    starts: Ints,
    ends: Ints,
    scores: Floats,
    joint: Floats,
    out: Floats,
    parts: Floats,
) -> Floats:
    log_z = np.empty(len(instances))
    clock = 0
    for j, i in enumerate(instances):
        clock = check_signals(clock)
        span = slice(starts[j], ends[j])
        log_z[j] = spaces.sum_marginals(space, i, scores[span], joint, out[span], parts)
    return log_z
