"""The labelled instances as a log-linear model trains on them: few weights, a block at a time."""

from itertools import pairwise

import numpy as np
from scipy import sparse

from alcore._utils.arrays import Floats, Ints
from alcore.base.problem import Problem
from alcore.base.rows import Dense, Matrix, Rows, rows_of
from alcore.base.spaces import UNKNOWN
from alcore.learners.likelihood import Evidence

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
