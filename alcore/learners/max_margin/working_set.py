"""The constraints found so far, and the dual problem over them, which is the same for every loss.

Maximise Σ α·b − ½‖w‖² with w = Σ α·a, α ≥ 0 and Σ α ≤ C in each block. A block is one slack ξ,
and its constraints read w·a ≥ b − ξ.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from alcore._native.compiled import check_signals, inlined, kernel, method
from alcore._utils.arrays import Floats, Ints
from alcore.base.rows import Rows, add_transposed, entries, rows_of
from alcore.learners.max_margin.examples import Examples, Outputs, Table

AT_ONCE = 512  # outputs whose features are multiplied out together
PATIENCE = 1  # iterations for which a constraint is kept while its α is 0
MOST_PASSES = 5  # over the blocks, before new constraints are sought


@dataclass(frozen=True)
class WorkingSet(Table):
    """Constraint j has the row `a[j]`; its b and its block are those of `outputs`.

    Over dense features, `a` holds only the first of the two factors of a `Factored`.
    """

    outputs: Outputs
    a: sparse.csr_array
    alpha: Floats
    idle: Ints

    @classmethod
    def of(cls, outputs: Outputs, examples: Examples, *old: "WorkingSet") -> "WorkingSet":
        """The `old` constraints, and then those of the outputs, which have no say yet."""
        parts = list(old)
        # All at once, each step would wait for fresh memory of several times the data's size.
        for first in range(0, max(len(outputs), 1), AT_ONCE):
            some = outputs[first : first + AT_ONCE]
            zeros = np.zeros(len(some)), np.zeros(len(some), np.int64)
            parts.append(cls(some, examples.features(some.delta), *zeros))
        return cls.stack(parts)

    def weights(self, examples: Examples) -> Floats:
        total, J = self.a.T @ self.alpha, examples.problem.n_joint
        if not examples.dense:
            return total
        w = np.append(total[:J], np.zeros(examples.size - J))
        add_transposed(examples.rows, total[J:].reshape(-1, examples.K), examples.split(w)[0])
        return w

    def violations(self, w: Floats, examples: Examples) -> Floats:
        """b − w·a, where the `examples` have been weighed by `w`."""
        return self.outputs.errors - self.a @ (examples.all_scores if examples.dense else w)

    def ascend(
        self, w: Floats, examples: Examples, C: float, goal: float, rng: np.random.Generator
    ) -> "WorkingSet":
        """Raise the dual until its gap is below `goal`, changing `w` to match in place.

        Returns the constraints that are still of use.
        """
        if not len(self):
            return self
        block, b = self.outputs.block, self.outputs.errors
        members = np.argsort(block, kind="stable")
        first = np.append(np.unique(block[members], return_index=True)[1], len(members))
        rows: Any = rows_of(self.a)
        if examples.dense:
            rows = Factored(rows, examples.rows, examples.problem.n_joint, examples.K, w.copy())
        gaps = np.full(len(first) - 1, np.inf)
        for _ in range(MOST_PASSES):
            # Most blocks are soon settled, so each pass is followed by a few over the others.
            for repeat in range(4):
                unsettled = np.flatnonzero(gaps >= (gaps.mean() / 2 if repeat else -np.inf))
                order = rng.permutation(unsettled)
                _pairwise(rows, b, first, members, order, C, self.alpha, w, gaps)
                if not repeat and gaps.sum() <= goal:
                    return self._pruned()
        return self._pruned()

    def _pruned(self) -> "WorkingSet":
        self.idle[:] = np.where(self.alpha > 0, 0, self.idle + 1)
        kept = np.flatnonzero(self.idle <= PATIENCE)
        return self if len(kept) == len(self) else self[kept]


class Factored(NamedTuple):
    """Rows a that are never multiplied out: the `Outputs.delta` in `uses`, times the `features`."""

    uses: Rows
    features: Rows
    n_joint: int
    K: int
    scratch: Floats

    def dot(self, j: int, w: Floats) -> float:
        total = 0.0
        for p in range(self.uses.starts[j], self.uses.starts[j + 1]):
            weights, values = _cell(self, p, w)
            score = 0.0 if len(values) else weights[0]
            for c in range(len(values)):
                score += values[c] * weights[c]
            total += self.uses.values[p] * score
        return total

    def add_row(self, j: int, step: float, w: Floats) -> None:
        for p in range(self.uses.starts[j], self.uses.starts[j + 1]):
            weights, values = _cell(self, p, w)
            amount = step * self.uses.values[p]
            if not len(values):
                weights[0] += amount
            for c in range(len(values)):
                weights[c] += amount * values[c]

    def squared_distance(self, j: int, k: int) -> float:
        self.scratch[:] = 0.0
        for row, sign in (j, 1.0), (k, -1.0):
            if row >= 0:
                add_row(self, row, sign, self.scratch)
        total = 0.0
        for value in self.scratch:
            total += value * value
        return total


@inlined
def _cell(rows: Factored, p: int, w: Floats) -> tuple[Floats, Floats]:
    """The weights and features behind entry p of `uses`. A joint weight is one, with none."""
    column = np.int64(rows.uses.columns[p])
    if column < rows.n_joint:
        return w[column :: rows.K], rows.features.values[:0]
    t, k = divmod(int(column) - rows.n_joint, rows.K)
    start, end, _ = entries(rows.features, t)
    return w[rows.n_joint + k :: rows.K], rows.features.values[start:end]


@kernel
def _pairwise(
    rows: Any,
    b: Floats,
    first: Ints,
    members: Ints,
    order: Ints,
    C: float,
    alpha: Floats,
    w: Floats,
    gaps: Floats,
) -> None:
    """In each block, move α from the least violated constraint that has any to the most violated.

    The α that a block does not use belongs to a dummy constraint 0 ≥ −ξ, written -1. Steps on one
    α at a time would stall once a block has used all of C. `gaps` gets each block's duality gap.
    """
    clock = 0
    for block in order:
        clock = check_signals(clock)
        up, most, down, least, used, paid = -1, 0.0, -1, np.inf, 0.0, 0.0
        for m in range(first[block], first[block + 1]):
            j = members[m]
            violation = b[j] - dot(rows, j, w)
            if violation > most:
                up, most = j, violation
            if alpha[j] > 0 and violation < least:
                down, least = j, violation
            used, paid = used + alpha[j], paid + alpha[j] * violation
        gaps[block], room = C * most - paid, alpha[down]
        if C - used > 1e-12 * C and least > 0:
            down, least, room = -1, 0.0, C - used
        if most - least > 1e-12:
            step = min(room, (most - least) / squared_distance(rows, up, down))
            for j, signed in (up, step), (down, -step):
                if j >= 0:
                    alpha[j] += signed
                    add_row(rows, j, signed, w)


@inlined
def extent(rows: Rows, j: int) -> tuple[int, int]:
    return (rows.starts[j], rows.starts[j + 1]) if j >= 0 else (0, 0)


@method
def dot(rows: Rows, j: int, w: Floats) -> float:
    total = 0.0
    for p in range(np.uint64(rows.starts[j]), np.uint64(rows.starts[j + 1])):
        total += rows.values[p] * w[rows.columns[p]]
    return total


@method
def add_row(rows: Any, j: int, step: float, w: Floats) -> None:
    for p in range(np.uint64(rows.starts[j]), np.uint64(rows.starts[j + 1])):
        w[rows.columns[p]] += step * rows.values[p]


@method
def squared_distance(rows: Rows, j: int, k: int) -> float:
    """‖a_j − a_k‖², by merging their sorted columns."""
    (p, p_end), (q, q_end), total = extent(rows, j), extent(rows, k), 0.0
    while p < p_end and q < q_end:
        left, right = rows.columns[p] <= rows.columns[q], rows.columns[q] <= rows.columns[p]
        total += (left * rows.values[p] - right * rows.values[q]) ** 2
        p, q = p + left, q + right
    for r in range(p, p_end):
        total += rows.values[r] ** 2
    for r in range(q, q_end):
        total += rows.values[r] ** 2
    return total
