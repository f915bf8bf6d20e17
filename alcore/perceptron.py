"""The structured perceptron. It opens with Table 1 of Roth & Small (2006), in our words:

    1  Start with the weights α = 0.
    2  Make T passes over the labelled instances. For each instance (x, y):
    3      Predict ŷ, the best labelling that obeys the constraints.
    4      For each variable t whose label y_t is known:
    5          If f_{y_t}(x, t) − γ < f_{ŷ_t}(x, t):
    6              Add Φ(x, t) to the weights of y_t, and take it from those of ŷ_t.

Here f_k(x, t) = α^k · Φ(x, t) is the local score of label k. That is `update="literal"`. If ŷ_t is
right, its line 6 cancels, so `Perceptron.paper` then takes the best other legal label ("thick").
The default `Perceptron` trains by `cost_augmented` instead.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from alcore._native.compiled import check_signals, inlined, loop, native
from alcore._utils.arrays import Flags, Floats, Ints
from alcore._utils.checks import number, one_of, whole_number
from alcore.base import spaces
from alcore.base.learner import Learner
from alcore.base.problem import Problem
from alcore.base.rows import Rows, entries, move, score_rows, sum_of_squares
from alcore.base.spaces import UNKNOWN, Space
from alcore.base.structure import Structure

LARGE_PAGES = 2**22  # NumPy asks for them from so many bytes on. They are far quicker to fill


class Data(NamedTuple):
    """The training set; `order` lists the instance of every step of every pass.

    `allowed` has no rows if every label is allowed everywhere.
    """

    rows: Any  # from `Batch.fastest_rows`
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


@loop
def table_1(
    space: Space,
    data: Data,
    weights: Weights,
    scratch: Scratch,
    legal: NDArray[np.int8],
    gamma: float,
    thick: bool,
    clamp: bool,
) -> int:
    """Lines 2 to 6, on `weights` that start at 0. Returns an instance without any ŷ, or -1.

    `thick` and `clamp` are readings that the printed table lacks; see `Perceptron`. `space` does
    the inference, and `scratch` and `legal` only save time.
    """
    joint = weights.joint
    clock = 0
    for step, i in enumerate(data.order):  # line 2
        clock = check_signals(clock)
        first, f, y = visit(data, i, weights, scratch)  # f[t, k] is f_k(x, t)
        if is_settled(f, y, gamma):  # no ŷ could pass line 5
            continue
        y_hat = scratch.y_hat[: len(y)]
        if spaces.decode(space, i, f, joint, y_hat) == -np.inf:  # line 3
            return i
        done = step / len(data.order)  # for averaging
        for t in range(len(y)):
            if y[t] == UNKNOWN:  # line 4
                continue
            if clamp:
                decode_one(space, i, f, joint, y, t, y_hat)
            rival = y_hat[t]
            floor = f[t, y[t]] - gamma
            if thick and rival == y[t]:  # line 6 would cancel, so take the best other legal label
                rival = spaces.best_other(space, i, f, joint, t, y[t], floor, legal[first + t])
            if rival >= 0 and rival != y[t] and floor < f[t, rival]:  # line 5
                promote(data.rows, first + t, y[t], rival, weights, done)  # line 6
    return -1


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


class Perceptron(Learner):
    """The structured perceptron, for complete or partial labels.

    Args:
        structure: the legal outputs.
        update: "literal" is Table 1 as printed, where a right prediction changes nothing. "thick"
            then also updates against the best other feasible label within `gamma`. "cost" decodes
            with `gamma` added to every wrong label, and updates against that whole output.
            A structure with a loss of its own, such as `Ranking`, adds `gamma` times that loss.
        gamma: the margin to train for, in units of the mean squared length of a variable's
            features. So their scale does not matter, and with `normalize` this is the paper's γ.
        max_iter: passes over the labelled instances; the paper's T.
        average: use the mean of the weights over all steps.
        normalize: scale each variable's features to length 1.
        clamp: under "literal" or "thick", decode with the other revealed labels fixed.
        shuffle: take the instances in a new random order in each pass.
        random_state: the seed of that order.
    """

    def __init__(
        self,
        structure: Structure,
        *,
        update: str = "cost",
        gamma: float = 1.0,
        max_iter: int = 20,
        average: bool = True,
        normalize: bool = False,
        clamp: bool = False,
        shuffle: bool = True,
        random_state: int | None = 0,
    ) -> None:
        self.structure = structure
        self.update = update
        self.gamma = gamma
        self.max_iter = max_iter
        self.average = average
        self.normalize = normalize
        self.clamp = clamp
        self.shuffle = shuffle
        self.random_state = random_state

    @classmethod
    def paper(
        cls,
        structure: Structure,
        *,
        max_iter: int = 7,
        average: bool = False,
        update: str = "thick",
        gamma: float = 1.0,
        clamp: bool = False,
        shuffle: bool = False,
        random_state: int | None = 0,
    ) -> Self:
        """The learner of Roth & Small, §4.1. Its defaults never change."""
        return cls(
            structure,
            update=update,
            gamma=gamma,
            max_iter=max_iter,
            average=average,
            normalize=True,
            clamp=clamp,
            shuffle=shuffle,
            random_state=random_state,
        )

    def check_params(self) -> None:
        super().check_params()
        one_of("update", self.update, ("cost", "thick", "literal"))
        number("gamma", self.gamma, 0)
        whole_number("max_iter", self.max_iter, 1)
        if self.update != "cost" and (self.structure.n_joint or self.structure.per_part_feature):
            raise ValueError(
                f"update={self.update!r} learns one variable at a time, so it cannot learn the "
                f"larger parts of a {type(self.structure).__name__}; use update='cost'"
            )

    def _examples(self, problem: Problem) -> Ints:
        """The labelled instances, in the order in which a pass takes them unless it shuffles."""
        return problem.labelled()

    def _train(self, problem: Problem) -> None:
        batch, labelled = problem.batch, self._examples(problem)
        arrange = check_random_state(self.random_state).permutation if self.shuffle else np.array
        order = np.concatenate([arrange(labelled) for _ in range(self.max_iter)])
        space, (data, weights, scratch) = problem.space, set_up(problem, order, self.average)
        gamma = float(self.gamma) * (1.0 if self.normalize else _mean_square(problem))
        if self.structure.own_loss:
            failed = loss_augmented(self.structure, data, weights, scratch, gamma)
        elif self.update == "cost":
            failed = cost_augmented(space, data, weights, scratch, gamma)
        else:
            # What an approximate search finds legal depends on the weights, so it cannot be kept.
            legal = problem.legal if self.structure.exact else np.zeros_like(problem.legal)
            reading = gamma, self.update == "thick", bool(self.clamp)
            failed = table_1(space, data, weights, scratch, legal, *reading)
        if failed >= 0:
            raise problem.failure(failed)
        self.weights_, self.joint_ = learned(problem, weights, self.average)
        if self.structure.own_loss:
            self.joint_ = self.structure.calibrate(self.local_scores(batch), problem.known)


def set_up(problem: Problem, order: Ints, average: bool) -> tuple[Data, Weights, Scratch]:
    """What a loop starts with. The weights are 0."""
    batch, n_labels = problem.batch, problem.allowed.shape[1]
    rows: Any
    if isinstance(problem.space, tuple) and not problem.structure.own_loss:
        rows, shape = batch.fastest_rows(n_labels)
    else:  # Python runs the loop, and needs the general form
        rows, shape = batch.rows, (batch.matrix.shape[1], n_labels)
    if average and 8 * shape[0] * shape[1] < LARGE_PAGES:  # the two together may get them
        local, lag = np.zeros((2, *shape))
    else:
        local, lag = np.zeros(shape), np.zeros(shape if average else (0, 0))
    weights = Weights(local, np.zeros(problem.n_joint), lag, np.zeros(problem.n_joint))
    allowed = problem.allowed[:0] if problem.allowed.all() else problem.allowed
    n = batch.lengths.max()
    scratch = Scratch(np.empty((n, n_labels)), np.empty(n, np.int64), np.empty(n, np.int64))
    return Data(rows, batch.offsets, allowed, problem.known, order), weights, scratch


def learned(problem: Problem, weights: Weights, average: bool) -> tuple[Floats, Floats]:
    """The local and the joint weights at the end, or with `average` their mean."""
    local, joint, local_lag, joint_lag = weights
    if average:
        local -= local_lag
        joint -= joint_lag
    used = local[: problem.batch.matrix.shape[1], : problem.allowed.shape[1]]
    return np.ascontiguousarray(used), joint


def _mean_square(problem: Problem) -> float:
    """The mean squared length of a labelled variable's features: what an update adds to a score."""
    labelled = np.flatnonzero(problem.known != UNKNOWN)
    matrix = problem.batch.matrix
    total = sum_of_squares(matrix if len(labelled) == len(problem.known) else matrix[labelled])
    return total / len(labelled) if total else 1.0


@loop
def cost_augmented(
    space: Space, data: Data, weights: Weights, scratch: Scratch, gamma: float
) -> int:
    """Move from the output that is both good and wrong to the best that agrees with the labels."""
    joint = weights.joint
    n_updates = 0
    checked = np.full(len(data.offsets), -1)
    clock = 0
    for step, i in enumerate(data.order):
        clock = check_signals(clock)
        if checked[i] == n_updates:  # it was right under these very weights
            continue
        checked[i] = n_updates
        first, f, y = visit(data, i, weights, scratch)
        y_hat, target = scratch.y_hat[: len(y)], scratch.target[: len(y)]
        done = step / len(data.order)
        for t in range(len(y)):
            if y[t] != UNKNOWN:
                f[t, y[t]] -= gamma  # the same as adding it to all the wrong labels
        if spaces.decode(space, i, f, joint, y_hat) == -np.inf:
            return i
        wrong = hidden = False
        for t in range(len(y)):
            target[t] = y[t]
            hidden |= y[t] == UNKNOWN
            wrong |= y[t] != UNKNOWN and y[t] != y_hat[t]
        if not wrong:
            continue
        n_updates += 1
        if hidden:
            spaces.clamp(f, y)
            if spaces.decode(space, i, f, joint, target) == -np.inf:
                return i
        for t in range(len(y)):
            if target[t] != y_hat[t]:
                promote(data.rows, first + t, target[t], y_hat[t], weights, done)
        if len(joint):
            add_joint(spaces.joint_parts(space, i, target), 1.0, weights, done)
            add_joint(spaces.joint_parts(space, i, y_hat), -1.0, weights, done)
    return -1


def loss_augmented(
    structure: Structure, data: Data, weights: Weights, scratch: Scratch, gamma: float
) -> int:
    """The same move for a loss that is no sum over variables, which the structure works out."""
    for step, i in enumerate(data.order):
        first, f, y = visit(data, i, weights, scratch)
        delta, loss = structure.loss_augmented(f, y, gamma)
        if delta.shape != f.shape:
            raise ValueError(f"loss_augmented gave the shape {delta.shape}, not {f.shape}")
        if loss:
            add_local(data.rows, first, delta, weights, step / len(data.order))
    return -1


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
