"""Max-margin training by cutting planes (Tsochantaridis et al., 2005; Sarawagi & Gupta, 2008).

`MaxMargin` is here, the four `losses` beside it, and their dual solver in `working_set`. It imports
`structures` and what lies beneath it.
"""

import time
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from alcore._utils.checks import number, one_of, positive, whole_number
from alcore._utils.process import progress_bar
from alcore.base.learner import Learner
from alcore.base.problem import Problem
from alcore.base.structure import Structure
from alcore.learners.lbfgs import dot
from alcore.learners.max_margin.examples import Examples, Outputs, OwnLossExamples
from alcore.learners.max_margin.losses import LOSSES, TINY, counter
from alcore.learners.max_margin.warm_start import Layout
from alcore.learners.max_margin.working_set import WorkingSet

HISTORY = ["primal", "dual", "gap", "constraints", "seconds"]


class MaxMargin(Learner):
    """A structured SVM: it minimises ½‖w‖² + C Σ ξ, where the slacks ξ bound the errors.

    Each iteration finds violated constraints, and then solves the dual over those found so far.

    Args:
        structure: the legal outputs.
        loss: with E an output's errors and d how far it trails the true one, ξ is the largest
            E − d under "margin", and the largest E·(1 − d) under "slack". "approx_slack" looks for
            the latter with ordinary decoding alone. "poslearn" gives each variable a slack, 1 − d
            for the best output that is wrong there. "slack" takes memory that grows with the square
            of an instance's length, so prefer "approx_slack" beyond some hundred variables.
        C: the price of slack. Lower is more regular, and quicker to train.
        tol: stop once the duality gap is below this share of the objective.
        max_iter: the most iterations; a `ConvergenceWarning` says if they did not suffice.
        warm_start: start from the last fit's solution, for the instances that have kept their
            position and their labels.
        progress: show a progress bar with the gap.
        random_state: the seed of the order in which the solver visits the slacks.

    Attributes:
        n_iter_: the iterations that the last fit took.
        history_: a row for each: the `primal` and `dual` objectives, their relative `gap`, the
            number of `constraints` in use and the `seconds` so far.
    """

    def __init__(
        self,
        structure: Structure,
        *,
        loss: str = "margin",
        C: float = 0.1,
        tol: float = 0.05,
        max_iter: int = 300,
        warm_start: bool = False,
        progress: bool = False,
        random_state: int | None = 0,
    ) -> None:
        self.structure = structure
        self.loss = loss
        self.C = C
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.progress = progress
        self.random_state = random_state

    def check_params(self) -> None:
        super().check_params()
        one_of("loss", self.loss, LOSSES)
        positive("C", self.C)
        number("tol", self.tol, 0)
        whole_number("max_iter", self.max_iter, 1)
        if self.loss == "poslearn" and self.structure.own_loss:
            raise ValueError(
                f"loss='poslearn' needs errors that belong to single variables, which those of a "
                f"{type(self.structure).__name__} do not; use 'margin' or 'approx_slack'"
            )

    def _train(self, problem: Problem) -> None:
        if self.loss == "slack":
            counter(problem)  # refused at once, before anyone gives a label
        if not len(problem.labelled()):
            self.weights_ = np.zeros((problem.batch.matrix.shape[1], len(self.structure.labels)))
            self.joint_ = np.zeros(problem.n_joint)
            self.n_iter_, self.history_ = 0, pd.DataFrame(columns=HISTORY)
            return
        start, history = time.perf_counter(), []
        examples = (OwnLossExamples if self.structure.own_loss else Examples)(problem)
        layout = Layout.of(examples) if self.warm_start else None
        planes, rng = self._first_planes(examples, layout), np.random.default_rng(self.random_state)
        w = planes.weights(examples)
        with progress_bar(show=self.progress, unit="iteration") as bar:
            for iteration in range(1, self.max_iter + 1):
                examples.weigh(w)
                violation, slack = planes.violations(w, examples), np.zeros(len(examples.known))
                np.maximum.at(slack, planes.outputs.block, violation)
                loss, found = LOSSES[self.loss](examples, slack)
                half_norm = dot(w, w) / 2
                primal = half_norm + self.C * np.maximum(loss, slack).sum()
                dual = dot(planes.alpha, planes.outputs.errors) - half_norm
                gap = (primal - dual) / primal if primal else 0.0
                history.append((primal, dual, gap, len(planes), time.perf_counter() - start))
                bar.set_postfix(gap=f"{gap:.1e}", refresh=False)
                bar.update()
                if gap <= self.tol or iteration == self.max_iter:
                    break
                # Hidden labels are filled in anew as the model improves, which outdates some
                # constraints. Dropping those ever more rarely lets the method converge.
                if len(examples.partial) and iteration.bit_count() == 1:
                    block = planes.outputs.block
                    stale = (violation > loss[block] + 1e-6) & np.isin(
                        examples.batch.owner[block], examples.partial
                    )
                    planes = planes[np.flatnonzero(~stale)]
                    w = planes.weights(examples)
                planes = WorkingSet.of(self._violating(found, slack), examples, planes)
                goal = 0.3 * gap * primal  # solving further is wasted while constraints are missing
                planes = planes.ascend(w, examples, self.C, goal, rng)
        if gap > self.tol:
            message = (
                f"training stopped at max_iter={self.max_iter} with a duality gap of {gap:.2g}"
            )
            warnings.warn(f"{message}; raise max_iter or tol, or lower C", ConvergenceWarning, 3)
        local, joint = examples.split(w)
        self.weights_, self.joint_ = examples.basis @ local, joint.copy()
        if self.structure.own_loss:
            self.joint_ = self.structure.calibrate(self.local_scores(problem.batch), problem.known)
        self.n_iter_ = len(history)
        self.history_ = pd.DataFrame(history, np.arange(1, len(history) + 1), HISTORY)
        self._solution = layout and (self._task(), layout, planes.outputs, planes.alpha / self.C)

    def _violating(self, found: Outputs, slack: np.ndarray) -> Outputs:
        """The outputs that violate their constraints. Slack scaling multiplies δf by E."""
        scale = found.errors if "slack" in self.loss else np.ones(len(found))
        violated = np.flatnonzero(found.errors + scale * found.lead > slack[found.block] + TINY)
        found = found[violated]
        found.delta.data *= np.repeat(scale[violated], np.diff(found.delta.indptr))
        return found

    def _first_planes(self, examples: Examples, layout: Layout | None) -> WorkingSet:
        """What still holds of the last solution, for a warm start; else no constraints."""
        solution = getattr(self, "_solution", None)
        if layout and solution and solution[0] == self._task():
            _, old, outputs, shares = solution
            kept, outputs = old.move(outputs, layout, examples.K)
            return replace(WorkingSet.of(outputs, examples), alpha=self.C * shares[kept])
        examples.weigh(np.zeros(examples.size))
        return WorkingSet.of(examples.outputs(examples.all[:0], examples.true), examples)

    def _task(self) -> tuple[object, ...]:
        """A `Rule` prints only its name, so the rules themselves are compared too."""
        return self.loss, repr(self.structure), self.structure.constraints
