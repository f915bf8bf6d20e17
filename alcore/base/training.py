"""What the perceptron's compiled loops carry around, and their small steps."""

from typing import Any, NamedTuple

import numpy as np

from alcore._native.compiled import inlined, native
from alcore._utils.arrays import Flags, Floats, Ints
from alcore.base import spaces
from alcore.base.packed import MOST_LABELS, Packed, table_space
from alcore.base.problem import Problem
from alcore.base.rows import Rows, entries, move, score_rows
from alcore.base.spaces import UNKNOWN, Space

LARGE_PAGES = 2**22  # NumPy asks for them from so many bytes on. They are far quicker to fill


class Data(NamedTuple):
    """The training set; `order` lists the instance of every step of every pass.

    `allowed` has no rows if every label is allowed everywhere.
    """

    rows: Any  # `Rows` or `Packed`
    offsets: Ints
    allowed: Flags
    known: Ints
    order: Ints


class Weights(NamedTuple):
    """The weights, and by how much their mean over all steps lags behind them.

    An update made when a share `done` of the steps is over is missing from that share of the mean.
    """

    local: Floats
    joint: Floats
    local_lag: Floats
    joint_lag: Floats


class Scratch(NamedTuple):
    """Room for the longest instance's local scores, prediction and completed labels."""

    f: Floats
    y_hat: Ints
    target: Ints


def set_up(problem: Problem, order: Ints, average: bool) -> tuple[Space, Data, Weights, Scratch]:
    """What a loop starts with, in the fastest forms that suit the problem. The weights are 0."""
    batch, space, n_labels = problem.batch, problem.space, problem.allowed.shape[1]
    rows: Rows | Packed = batch.rows
    shape = batch.matrix.shape[1], n_labels
    ours = isinstance(space, tuple) and not problem.structure.own_loss
    if ours and n_labels <= MOST_LABELS and batch.packed is not None:
        rows, shape = batch.packed.with_labels(n_labels), (shape[0] + 1, MOST_LABELS)
        space = space if problem.table is None else table_space(problem.table)
    if average and 8 * shape[0] * shape[1] < LARGE_PAGES:  # the two together may get them
        local, lag = np.zeros((2, *shape))
    else:
        local, lag = np.zeros(shape), np.zeros(shape if average else (0, 0))
    weights = Weights(local, np.zeros(problem.n_joint), lag, np.zeros(problem.n_joint))
    allowed = problem.allowed[:0] if problem.allowed.all() else problem.allowed
    n = batch.lengths.max()
    scratch = Scratch(np.empty((n, n_labels)), np.empty(n, np.int64), np.empty(n, np.int64))
    return space, Data(rows, batch.offsets, allowed, problem.known, order), weights, scratch


def learned(problem: Problem, weights: Weights, average: bool) -> tuple[Floats, Floats]:
    """The local and the joint weights at the end, or with `average` their mean."""
    local, joint, local_lag, joint_lag = weights
    if average:
        local -= local_lag
        joint -= joint_lag
    used = local[: problem.batch.matrix.shape[1], : problem.allowed.shape[1]]
    return np.ascontiguousarray(used), joint


@native
def visit(data: Data, i: int, weights: Weights, scratch: Scratch) -> tuple[int, Floats, Ints]:
    """The first variable of instance i, its local scores and its revealed labels."""
    first, end = data.offsets[i], data.offsets[i + 1]
    scores = scratch.f[: end - first]
    score_rows(data.rows, first, weights.local, scores)
    spaces.restrict(scores, data.allowed[first:end])
    return first, scores, data.known[first:end]


@native
def is_settled(f: Floats, y: Ints, gamma: float) -> bool:
    """Whether every revealed label leads all others by γ, so that no ŷ could cause an update."""
    n_close = 0
    for t in range(len(y)):
        # Without a branch, since no processor foresees which labels are known.
        own = f[t, np.uint64(max(y[t], 0))]
        floor = np.inf if y[t] == UNKNOWN else own - gamma
        for k in range(f.shape[1]):
            n_close += floor < f[t, k]
        n_close -= floor < own
    return n_close == 0


@inlined
def decode_one(space: Space, i: int, f: Floats, joint: Floats, y: Ints, t: int, out: Ints) -> None:
    """Decode with every revealed label clamped except variable t's, which is to be predicted."""
    others, clamped = y.copy(), f.copy()
    others[t] = UNKNOWN
    spaces.clamp(clamped, others)
    spaces.decode(space, i, clamped, joint, out)


@native
def promote(rows: Rows, t: int, label: int, rival: int, weights: Weights, done: float) -> None:
    """α^label += Φ(x, t) and α^rival -= Φ(x, t)."""
    if min(label, rival) < 0 or max(label, rival) >= weights.local.shape[1]:
        raise ValueError("the structure gave a value that is no index into its labels")
    move(rows, t, label, rival, 1.0, weights.local)
    if len(weights.local_lag):
        move(rows, t, label, rival, done, weights.local_lag)


@native
def add_local(rows: Rows, first: int, amounts: Floats, weights: Weights, done: float) -> None:
    """α^k += amounts[t, k] · Φ(x, t), for the variables from `first` on."""
    for t, k in np.ndindex(amounts.shape):
        if not amounts[t, k]:
            continue
        start, end, shift = entries(rows, first + t)
        for j in range(start, end):
            column, value = rows.columns[j - shift], rows.values[j]
            weights.local[column, k] += amounts[t, k] * value
            if len(weights.local_lag):
                weights.local_lag[column, k] += done * amounts[t, k] * value


@native
def add_joint(parts: tuple[Ints, Floats], sign: float, weights: Weights, done: float) -> None:
    indices, amounts = parts
    for j in range(len(indices)):
        if not 0 <= indices[j] < len(weights.joint) or j >= len(amounts):
            raise ValueError("the structure gave a part that has no joint weight, or no amount")
        weights.joint[indices[j]] += sign * amounts[j]
        weights.joint_lag[indices[j]] += done * sign * amounts[j]
