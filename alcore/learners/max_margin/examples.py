"""The training set as the cutting-plane method sees it: wrong outputs, against the true ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from alcore._utils.arrays import Floats, Ints
from alcore.base.encoding import csr
from alcore.base.problem import Problem
from alcore.base.rows import Dense, all_scores, rows_of
from alcore.base.spaces import UNKNOWN
from alcore.learners.lbfgs import reduced


class Table:
    """A dataclass whose fields are columns of one length: arrays, sparse matrices or tables."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    @classmethod
    def stack(cls, tables: Sequence[Self]) -> Self:
        def joined(parts: tuple[Any, ...]) -> Any:
            if isinstance(parts[0], Table):
                return parts[0].stack(parts)
            return sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.hstack(parts)

        return cls(*map(joined, zip(*(vars(table).values() for table in tables), strict=True)))


@dataclass(frozen=True)
class Outputs(Table):
    """A row for each output y.

    Attributes:
        block: the variable whose slack pays for it; an instance's shared slack goes by its first.
        errors: E(y).
        lead: s(y) − s(y_true).
        delta: how much more y_true uses each joint weight, and then each `scores[t, k]`.
    """

    block: Ints
    errors: Floats
    lead: Floats
    delta: sparse.csr_array


class Examples:
    """The labelled instances of a problem, under the weights last given to `weigh`.

    Only revealed labels count as errors. Where some are hidden, y_true is the best output that
    agrees with the revealed ones. A weight vector `w` holds the joint weights, then the local ones.
    """

    fewest_errors = 1.0  # of a wrong output

    def __init__(self, whole: Problem) -> None:
        self.ids = whole.labelled()
        self.problem = problem = Problem(whole.structure, whole.batch.take(self.ids))
        self.batch, self.all = problem.batch, np.arange(len(self.ids))
        self.known = whole.known[whole.batch.variables(self.ids)]
        problem.reveal(np.arange(len(self.known)), self.known)
        self.revealed, self.K = self.known != UNKNOWN, len(whole.structure.labels)
        self.wrong = self.revealed[:, None] & (self.known[:, None] != np.arange(self.K))
        self.partial = np.unique(self.batch.owner[~self.revealed])
        self.basis, self._features = reduced(self.batch.matrix)
        self.rows, self.dense = rows_of(self._features), isinstance(self._features, Dense)
        self.size = problem.n_joint + self.basis.shape[1] * self.K
        self.true = np.maximum(self.known, 0)
        self._true_parts: sparse.csr_array | None = None

    def split(self, w: Floats) -> tuple[Floats, Floats]:
        """The local weights, in the directions of `basis`, and the joint ones."""
        return w[self.problem.n_joint :].reshape(-1, self.K), w[: self.problem.n_joint]

    def weigh(self, w: Floats) -> None:
        local, self.joint = self.split(w)
        scores = all_scores(self.rows, local)
        self.scores, self.all_scores = self.problem.masked(scores), np.append(self.joint, scores)
        if len(self.partial):
            clamped = self.problem.masked(scores, self.known)
            completed = self.problem.decode(clamped, self.joint, self.partial)
            self.true = np.where(self.revealed, self.known, completed)
        if len(self.partial) or self._true_parts is None:
            self._true_parts = self.problem.joint_parts(self.true)

    def true_scores(self) -> Floats:
        """s(y_true) for each instance."""
        assert self._true_parts is not None
        local = self.scores[np.arange(len(self.true)), self.true]
        return np.bincount(self.batch.owner, local) + self._true_parts @ self.joint

    def errors(self, values: Ints) -> Floats:
        """E(y) for each instance: the Hamming distance from its revealed labels."""
        wrong = self.revealed & (values != self.known)
        return np.bincount(self.batch.owner, wrong).astype(np.float64)

    def augmented(self, instances: Ints, scale: Floats, *, exclude: bool = False) -> Outputs:
        """The maximiser of s(y) + `scale`·E(y); with `exclude`, of those that have an error."""
        scales = np.zeros(len(self.all))
        scales[instances] = scale
        scores = self.scores + scales[self.batch.owner, None] * self.wrong
        values = self.problem.decode(scores, self.joint, instances)
        right = instances[self.errors(values)[instances] == 0]
        if exclude and len(right):
            # The best wrong output is the closest of the revealed variables' rivals.
            margin = self.problem.rivals(scores, self.joint, values, right)[1]
            variables = self.batch.variables(right)
            variables = variables[self.revealed[variables] & (margin[variables] < np.inf)]
            closest = self.first_of_each(variables[np.argsort(margin[variables], kind="stable")])
            changed = self.batch.variables(self.batch.owner[closest])
            values[changed] = self.wrong_at(closest, scores)[changed]
        return self.outputs(instances, values)

    def wrong_at(self, variables: Ints, scores: Floats) -> Ints:
        """For each of `variables`, one an instance, the best output that is wrong there."""
        edited = scores.copy()
        edited[variables, self.known[variables]] = -np.inf
        return self.problem.decode(edited, self.joint, self.batch.owner[variables])

    def first_of_each(self, variables: Ints) -> Ints:
        """Of each instance, the variable that comes first in `variables`."""
        return variables[np.unique(self.batch.owner[variables], return_index=True)[1]]

    def outputs(self, instances: Ints, values: Ints) -> Outputs:
        """The outputs that `values` holds for `instances`."""
        assert self._true_parts is not None
        t = self.batch.variables(instances)
        row = np.repeat(np.arange(len(instances)), self.batch.lengths[instances])
        row, t = row[values[t] != self.true[t]], t[values[t] != self.true[t]]
        cells = np.append(t * self.K + self.true[t], t * self.K + values[t])
        entries = np.repeat([1.0, -1.0], len(t)), (np.tile(row, 2), cells)
        local = sparse.csr_array(entries, shape=(len(instances), self.scores.size))
        joint = self._true_parts[instances] - self.problem.joint_parts(values, instances)
        return self._outputs(instances, self.errors(values)[instances], joint, local)

    def _outputs(
        self, instances: Ints, errors: Floats, joint: sparse.csr_array, local: sparse.csr_array
    ) -> Outputs:
        delta = sparse.hstack([joint, local], "csr")
        return Outputs(self.batch.offsets[instances], errors, -(delta @ self.all_scores), delta)

    def features(self, delta: sparse.csr_array) -> sparse.csr_array:
        """δf = f(y_true) − f(y), in the order of `w`.

        Over dense features that would outgrow the data, so `delta` stands for it; see `Factored`.
        """
        if isinstance(self._features, Dense):
            return delta
        J, K, n = self.problem.n_joint, self.K, delta.shape[0]
        uses = delta[:, J:].tocoo()
        t, k = np.divmod(uses.col, K)
        places = (uses.row * K + k).astype(np.int32), t.astype(np.int32)  # or SciPy widens all
        by_label = sparse.csr_array((uses.data, places), (n * K, len(self.true)))
        sums = by_label @ self._features
        columns = sums.indices * np.int64(K) + np.repeat(np.arange(n * K) % K, np.diff(sums.indptr))
        local = sparse.csr_array((sums.data, columns, sums.indptr[::K]), (n, self.size - J))
        found = sparse.hstack([delta[:, :J], local], "csr")
        found.sort_indices()
        if self.size < 2**31:
            return csr(found.data, found.indices.astype(np.int32), found.indptr, found.shape)
        return found


class OwnLossExamples(Examples):
    """For a structure with its `own_loss`, which lies between 0 and 1 and skips hidden labels."""

    fewest_errors = 1e-3

    def __init__(self, whole: Problem) -> None:
        super().__init__(whole)
        self.partial = self.all[:0]

    def augmented(self, instances: Ints, scale: Floats, *, exclude: bool = False) -> Outputs:
        amounts, errors = np.zeros(self.scores.shape), np.zeros(len(instances))
        for j, span in enumerate(map(self.batch.span, instances)):
            amounts[span], errors[j] = self.problem.structure.loss_augmented(
                self.scores[span], self.known[span], scale[j]
            )
        t, k = amounts.nonzero()
        entries = amounts[t, k], (np.searchsorted(instances, self.batch.owner[t]), t * self.K + k)
        local = sparse.csr_array(entries, shape=(len(instances), amounts.size))
        joint = sparse.csr_array((len(instances), len(self.joint)))
        return self._outputs(instances, errors, joint, local)
