"""The conditional random field (Lafferty, McCallum & Pereira, 2001), and its training.

`LogLinear` trains by penalised likelihood, for the `CRF` and the MEMM alike.
"""

import warnings
from itertools import pairwise

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from alcore._utils.arrays import Flags, Floats, Ints
from alcore._utils.checks import number, positive, whole_number
from alcore.base.encoding import Encoder
from alcore.base.problem import Problem
from alcore.base.rows import BLOCK_CELLS, Dense, Matrix, Rows, add_transposed, all_scores, rows_of
from alcore.base.spaces import UNKNOWN
from alcore.base.structure import Structure
from alcore.learners.lbfgs import dot, minimize
from alcore.learners.likelihood import Evidence, Probabilistic

# The labelled instances as a log-linear model trains on them: few weights, a block at a time.


BLOCK_SCORES = 2**17  # so that a block's scores and marginals stay in a processor's cache


class TrainingSet:
    """Features that have the same value in every row form a *group*, with one row of weights.

    They get equal gradients, so under a Gaussian prior their best weights are equal. Most features
    of text are rare, and come together with others.

    Attributes:
        instances: those that have a label.
        features: `[row, feature]`, for their variables.
        revealed: whether each row has a label.
        occurs: whether each feature is in any row.
        group: the group of each feature.
        sizes: the number of features in each group.
        blocks: the rows, with a column for each group, and the labels of some instances each.
    """

    def __init__(self, problem: Problem) -> None:
        batch, self.instances = problem.batch, problem.labelled()
        variables = batch.variables(self.instances)
        is_all = len(variables) == batch.n_variables
        self.features = batch.matrix if is_all else batch.matrix[variables]
        self.revealed = problem.known[variables] != UNKNOWN
        self.group = equal_columns(self.features)
        self.sizes = np.bincount(self.group).astype(float)

        starts, columns, values = rows_of(self.features)
        self.occurs = np.zeros(len(self.group), dtype=bool)
        self.occurs[columns] = True
        columns = self.group.astype(np.uint32)[columns]
        offsets = np.append(0, np.cumsum(batch.lengths[self.instances]))
        block = offsets[:-1] * problem.allowed.shape[1] // BLOCK_SCORES
        ends = [*np.flatnonzero(np.diff(block, prepend=-1)), len(block)]
        self.blocks = [
            (
                Rows(starts[offsets[first] : offsets[end] + 1], columns, values),
                Evidence(problem, self.instances[first:end]),
            )
            for first, end in pairwise(ends)
        ]

    def means(self, rows: Floats) -> Floats:
        """From a row for each feature, the mean row of each group."""
        n = len(self.group)
        shares = 1 / self.sizes[self.group], self.group, np.arange(n + 1)
        return sparse.csr_array(shares, shape=(n, len(self.sizes))).T @ rows


def equal_columns(features: Matrix) -> Ints:
    """A number for each column, which equal ones share. The numbers rise as the columns do."""
    if isinstance(features, Dense):
        return np.arange(features.shape[1])
    # Two columns that differ by more than rounding differ in a random sum of their entries.
    sums = features.T @ np.random.default_rng(0).normal(size=(features.shape[0], 2))
    keys = np.ascontiguousarray(sums).view(complex)[:, 0]
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[group]


# How far each weight should move. Without that L-BFGS is slow, and may seem to have converged.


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


class CRF(LogLinear):
    """P(y | x) = exp(score) / Z(x), trained on the likelihood of the labels that are revealed.

    It minimises ‖w‖² / 2C − Σ log P(revealed labels | x), in which hidden labels are summed out.
    The structure says which of its rules Z includes.

    Args:
        structure: a `Chain`, `Segments` or any other structure that is `probabilistic`.
        C: the variance of the weights' Gaussian prior. CRFsuite's `c2` is 1 / 2C.
        max_iter: the most steps of L-BFGS.
        tol: stop once five steps lower the objective by less than this share of it.
        warm_start: start from the weights of the last fit, matching features by name.

    Attributes:
        n_iter_: the steps that the last fit took.
    """

    def _loss(
        self, evidence: Evidence, scores: Floats, joint: Floats
    ) -> tuple[float, Floats, Floats]:
        """log Z − log Z(revealed labels). Its gradient is the difference of their expectations."""
        log_z, marginals, parts = evidence.free(scores, joint)
        given, given_parts = evidence.clamped(scores, joint, marginals)
        return log_z - given, marginals, parts - given_parts
