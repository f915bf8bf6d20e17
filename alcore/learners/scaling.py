"""How far each weight should move. Without that L-BFGS is slow, and may seem to have converged."""

import numpy as np

from alcore._utils.arrays import Flags, Floats, Ints
from alcore.base.problem import Problem
from alcore.base.rows import BLOCK_CELLS, Dense, Matrix
from alcore.learners.training_set import TrainingSet

LARGE = 30
FAINT = 2e-4  # of a feature's size: the search may not notice a variation below this
COMMON = 30  # occurrences, from which the labels hold a weight more firmly than the prior does


class Scales:
    """A guess at the diagonal of the inverse Hessian.

    A feature that is `LARGE`, such as a year, is measured in units of its size. The objective bends
    more sharply along the weight of a common feature, but by less than its count, since the model
    is soon sure of most of its variables. The count's square root serves well.

    Attributes:
        large: the sizes of the large features.
        units: the size of each weight's feature, or 1; `None` if no feature is large.
    """

    def __init__(self, data: TrainingSet, problem: Problem) -> None:
        structure, parts, K = problem.structure, problem.batch.parts, problem.allowed.shape[1]
        self.large, self._n_labels = np.empty(0), K
        measured = self._measure(data.features, data.revealed, problem.batch.matrix)
        local_units, counts = map(data.means, measured)
        self._local = (_scale(counts * data.sizes) / data.sizes)[:, None].astype(np.float32)
        units, self._joint = np.ones(structure.n_joint), np.ones(problem.n_joint, np.float32)
        self._joint[: structure.n_joint] = _scale(data.revealed.sum() / K)
        if parts is not None:  # few parts are in any likely output, so their counts say little
            labelled = parts.matrix[parts.variables(data.instances)]
            own, _ = self._measure(labelled, np.zeros(labelled.shape[0], dtype=bool), parts.matrix)
            units = np.append(units, own.repeat(structure.per_part_feature))
        self.units = np.append(local_units.repeat(K), units) if len(self.large) else None

    def apply(self, vector: np.ndarray) -> None:
        """Multiply each group's row of weights, and then each joint weight, by its scale."""
        cut = len(vector) - len(self._joint)
        local = vector[:cut].reshape(-1, self._n_labels)
        local *= self._local
        vector[cut:] *= self._joint

    def _measure(self, features: Matrix, counted: Flags, pool: Matrix) -> tuple[Floats, Floats]:
        """Each column's unit, and the sum of its squares in that unit over the counted rows."""
        squares, entries, counts = _column_sums(features, counted)
        sizes = np.sqrt(squares / np.maximum(entries, 1))
        if len(large := np.flatnonzero(sizes > LARGE)):
            self.large = np.append(self.large, sizes[large])
            _refuse_faint(sizes[large], _spreads(pool, large))
        units = np.where(sizes > LARGE, sizes, 1)
        return units, counts / units**2


def _column_sums(features: Matrix, counted: Flags) -> Floats:
    """Of the squares, of the entries other than 0, and of the squares in the counted rows."""
    (n, width), sums = features.shape, np.zeros((3, features.shape[1]))
    step = max(max(BLOCK_CELLS, width) * n // max(features.size, 1), 1)
    for first in range(0, n, step):
        block, wanted = features[first : first + step], counted[first : first + step]
        if isinstance(block, Dense):
            own = block.toarray() ** 2
            sums += own.sum(axis=0), np.count_nonzero(own, axis=0), own[wanted].sum(axis=0)
        else:
            own, wanted = block.data**2, wanted.repeat(np.diff(block.indptr))
            sums += [np.bincount(block.indices, x, width) for x in (own, own > 0, own * wanted)]
    return sums


def _scale(counts: Floats) -> Floats:
    return 1 / np.sqrt(1 + counts / COMMON)


def _refuse_faint(sizes: Floats, spreads: Floats) -> None:
    for j in np.flatnonzero((spreads > 0) & (spreads < FAINT * sizes))[:1]:
        raise ValueError(
            f"a feature lies near {sizes[j]:.3g} and varies by only {spreads[j]:.3g}, which "
            "training would not notice; subtract the feature's mean"
        )


def _spreads(features: Matrix, columns: Ints) -> Floats:
    """The largest entry less the least, for some columns."""
    if isinstance(features, Dense):
        ends = [
            end(block[:, columns], 0) for block in features.blocks() for end in (np.min, np.max)
        ]
        return np.ptp(ends, axis=0)
    chosen = features[:, columns]
    return (chosen.max(axis=0) - chosen.min(axis=0)).toarray().ravel()
