"""The structure contract: scores over parts go in, the best parts come out.

An output gives each variable a value, the index of a label. Its score is the sum of
`scores[t, value]` over the variables, plus `joint` weights for the parts that span several
variables, if the structure has such parts. Clamping a label, forbidding one and adding Hamming
cost are all edits of `scores`.

A `Structure` binds to a batch of instances and gives a *space*: one of this package's named tuples,
whose methods are compiled, or any other object, whose methods run in Python. A space must have
`decode`, and `joint_parts` if it has joint weights. `max_marginals` and `rivals` are derived from
`decode`, and a space may override them for speed.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from alcore.compiled import helper, inlined, method, native
from alcore.constraints import Constraint
from alcore.data.instances import Batch, Flags, Floats, Ints, Label

Space = Any
UNKNOWN = -1


@method
def decode(space: Space, i: int, scores: Floats, joint: Floats, out: Ints) -> float:
    """Write the best legal output of instance i to `out`; return its score, or -inf if none."""
    raise NotImplementedError("a space needs a decode method")


@method
def joint_parts(space: Space, i: int, values: Ints) -> tuple[Ints, Floats]:
    """The indices into `joint` that an output uses, and how much of each."""
    return np.empty(0, np.int64), np.empty(0)


@method
def max_marginals(space: Space, i: int, scores: Floats, joint: Floats, out: Floats) -> None:
    """`out[t, k]`: the best score of a legal output in which variable t has value k."""
    clamp_and_decode(space, i, np.arange(len(scores)), scores, joint, out)


@method
def rivals(
    space: Space, i: int, scores: Floats, joint: Floats, best: Ints, rival: Ints, margin: Floats
) -> None:
    """For each t, the best legal output that differs from `best` at t.

    `rival[t]` is its value there, and `margin[t]` how far it trails. If there is none, they are
    -1 and inf. The second-best output is the rival with the smallest margin.
    """
    marginals = np.empty(scores.shape)
    max_marginals(space, i, scores, joint, marginals)
    read_rivals(range(len(best)), marginals, best, rival, margin)


@method
def sum_marginals(
    space: Space, i: int, scores: Floats, joint: Floats, out: Floats, total: Floats
) -> float:
    """Return log Z, for a `probabilistic` structure, where P(output) = exp(score) / Z.

    `out[t, k]` becomes P(variable t has value k), and `total` grows by the expected `joint_parts`.
    """
    raise NotImplementedError("this structure has no sum-marginals")


@native
def restrict(scores: Floats, allowed: Flags) -> None:
    """Forbid, in place, the values that are not allowed."""
    for t in range(scores.shape[0]):
        for k in range(scores.shape[1]):
            if not allowed[t, k]:
                scores[t, k] = -np.inf


@native
def clamp(scores: Floats, values: Ints) -> None:
    """Forbid, in place, every value but the given one of each variable that has one."""
    for t, value in enumerate(values):
        if value != UNKNOWN:
            for k in range(scores.shape[1]):
                if k != value:
                    scores[t, k] = -np.inf


@helper
def clamped_score(space: Space, i: int, scores: Floats, joint: Floats, t: int, k: int) -> float:
    """One max-marginal, by its definition."""
    if scores[t, k] == -np.inf:
        return -np.inf
    edited = scores.copy()
    for j in range(scores.shape[1]):
        if j != k:
            edited[t, j] = -np.inf
    return decode(space, i, edited, joint, np.empty(len(scores), np.int64))


@helper
def clamp_and_decode(
    space: Space, i: int, variables: Ints, scores: Floats, joint: Floats, out: Floats
) -> None:
    for t in variables:
        for k in range(scores.shape[1]):
            out[t, k] = clamped_score(space, i, scores, joint, t, k)


@helper
def forbid_and_decode(
    space: Space,
    i: int,
    variables: Ints,
    scores: Floats,
    joint: Floats,
    best: Ints,
    rival: Ints,
    margin: Floats,
) -> None:
    """`rivals` for a space whose max-marginals are dear: one decode for each variable."""
    other = best.copy()
    top = decode(space, i, scores, joint, other)
    for t in variables:
        kept, scores[t, best[t]] = scores[t, best[t]], -np.inf
        total = decode(space, i, scores, joint, other)
        scores[t, best[t]] = kept
        rival[t], margin[t] = (other[t], top - total) if total > -np.inf else (-1, np.inf)


@inlined
def read_rivals(
    variables: Iterable[Any], marginals: Floats, best: Ints, rival: Ints, margin: Floats
) -> None:
    """A variable's rival is its largest max-marginal outside `best`."""
    for t in variables:
        other, top = -1, -np.inf
        for k in range(marginals.shape[1]):
            total = -np.inf if k == best[t] else marginals[t, k]
            other, top = k if total > top else other, max(top, total)
        rival[t], margin[t] = other, marginals[t, best[t]] - top


@inlined
def best_other(
    space: Space, i: int, scores: Floats, joint: Floats, t: int, k: int, floor: float, legal: Any
) -> int:
    """The top value other than k, above `floor`, that t has in some legal output; else -1.

    `legal` remembers, for each value of this variable, 1 if it is known to be legal, -1 if it is
    known not to be, and 0 otherwise.
    """
    while True:
        other, top = -1, floor
        for j in range(scores.shape[1]):
            score = scores[t, j] if (j != k) & (legal[j] >= 0) else -np.inf
            other, top = j if score > top else other, max(top, score)
        if other < 0 or legal[other] > 0:
            return other
        legal[other] = 1 if clamped_score(space, i, scores, joint, t, other) > -np.inf else -1


def listed(labels: Iterable[Any]) -> list[Any]:
    """Labels as plain values, in an order that is the same in every process."""
    if isinstance(labels, set | frozenset):
        return sorted(labels, key=repr)
    return labels.tolist() if isinstance(labels, np.ndarray) else list(labels)


class Structure:
    """Knows which outputs are legal, and finds the best one.

    Attributes:
        labels: the values that a variable can take, in the order of the columns of scores.
        constraints: the rules that an instance may be excused from when given labels break them.
        declared: the constraints as they were given, where one may stand for several.
        exact: whether inference always finds the best output.
        probabilistic: whether its space has `sum_marginals`.
        unrestricted: whether every assignment of labels is legal, `Instance.allowed` aside.
        own_loss: whether it is trained by `loss_augmented` and `calibrate`, not for Hamming loss.
        n_joint: the number of joint weights that need no features, such as transitions.
        per_part_feature: the number of joint weights for each feature of an `Instance`'s `parts`.
            They follow the others in `joint`, feature after feature. A learner reads the total
            from `Problem.n_joint`.
    """

    exact = True
    probabilistic = False
    unrestricted = False
    own_loss = False
    n_joint = 0
    per_part_feature = 0

    def __init__(self, labels: Iterable[Label], *, constraints: Iterable[Constraint] = ()) -> None:
        self.labels = tuple(listed(labels))
        self.declared = tuple(constraints)
        if not self.labels or None in self.labels or len(self.index) < len(self.labels):
            raise ValueError(
                f"labels must be distinct, at least one, and not None (which means unknown); "
                f"got {list(self.labels)}"
            )
        for constraint in self.declared:
            if not isinstance(constraint, Constraint):
                raise ValueError(f"{constraint!r} is not a constraint; wrap a function in Rule")
            for label in constraint.mentions():
                self.value(label, repr(constraint))
        self.constraints = tuple(p for rule in self.declared for p in rule.expand(self.labels))

    def bind(self, batch: Batch, enforced: Flags) -> Space:
        """The space of a batch, in which `enforced[i, r]` says if instance i obeys constraint r."""
        raise NotImplementedError

    def fault(self, known: Ints) -> str | None:
        """Why no output at all, whatever the constraints, has these values of one instance."""
        return None

    def loss_augmented(self, scores: Floats, known: Ints, gamma: float) -> tuple[Floats, float]:
        """Loss-augmented inference on one instance, for a structure with its `own_loss`.

        It finds the output ŷ of the highest score plus `gamma` times its loss E, and returns δ and
        E(ŷ). `δ[t, k]` is how much more the true output uses `scores[t, k]` than ŷ does, so
        f(x, y) − f(x, ŷ) = Σ δ · scores. Joint weights play no part.
        """
        raise NotImplementedError

    def calibrate(self, scores: Floats, known: Ints) -> Floats:
        """The joint weights that an `own_loss` leaves open, from a batch's trained scores."""
        raise NotImplementedError

    def output(self, values: Ints, offsets: Ints, scores: Callable[[], Floats]) -> list[list[Any]]:
        """Predictions as users and metrics get them. `scores()` gives the local scores."""
        return self.name(values, offsets)

    def decode(self, scores: ArrayLike) -> list[Any]:
        """The best legal labels for `scores` of shape (variables, labels); -inf forbids."""
        return self._decode(scores, np.zeros(self.n_joint))

    def max_marginals(self, scores: ArrayLike) -> Floats:
        """`[t, k]`: the best legal total with variable t fixed to label k, else -inf."""
        return self._max_marginals(scores, np.zeros(self.n_joint))

    @cached_property
    def index(self) -> dict[Label, int]:
        return {label: k for k, label in enumerate(self.labels)}

    def value(self, label: Label, where: str) -> int:
        """The index of a label; `where` tells the user where an unknown one was found."""
        try:
            return self.index[label]
        except (KeyError, TypeError):
            known = list(self.labels)
            raise ValueError(f"{where}: unknown label {label!r}; the labels are {known}") from None

    def values(self, y: Iterable[Sequence[Any]], lengths: Ints, *, foreign: bool = False) -> Ints:
        """Label sequences as one array of indices, with `UNKNOWN` for `None`.

        With `foreign`, a label that the structure lacks gets an index that no prediction has.
        """
        y, index = list(y), {**self.index, None: UNKNOWN}
        if len(y) != len(lengths):
            raise ValueError(f"X has {len(lengths)} instances but y has {len(y)}")
        with suppress(KeyError, TypeError):  # the loop below finds what is wrong, and where
            if list(map(len, y)) == lengths.tolist():
                return np.fromiter(map(index.__getitem__, chain.from_iterable(y)), np.int64)
        values: list[int] = []
        absent = len(self.labels)
        for i, (labels, n) in enumerate(zip(y, lengths.tolist(), strict=True)):
            try:
                row = [index.get(label, absent) for label in labels]
            except TypeError:
                raise ValueError(f"y[{i}] must be a list of labels, not {labels!r:.60}") from None
            if len(row) != n:
                raise ValueError(f"X[{i}] has {n} variables but y[{i}] has {len(row)} labels")
            if absent in row and not foreign:
                t = row.index(absent)
                self.value(list(labels)[t], f"y[{i}][{t}]")
            values += row
        return np.array(values, dtype=np.int64)

    def name(self, values: Ints, offsets: Ints) -> list[list[Any]]:
        """The inverse of `values`: a list of labels for each instance."""
        labels = [None if k == UNKNOWN else self.labels[k] for k in values.tolist()]
        return [labels[a:b] for a, b in pairwise(offsets.tolist())]

    def _decode(self, scores: ArrayLike, joint: Floats) -> list[Any]:
        problem, table = self._single(scores)
        return [self.labels[k] for k in problem.decode(table, joint)]

    def _max_marginals(self, scores: ArrayLike, joint: Floats) -> Floats:
        problem, table = self._single(scores)
        marginals = problem.max_marginals(table, joint)
        if np.isfinite(marginals).any():
            return marginals
        self.decode(np.zeros_like(table))  # raises if the rules are unsatisfiable
        return np.full_like(table, -np.inf)

    def _single(self, scores: ArrayLike) -> tuple[Any, Floats]:
        from alcore.problem import Problem

        table = np.array(scores, dtype=np.float64, order="C")
        if table.shape == (0,):
            table = table.reshape(0, len(self.labels))
        if table.ndim != 2 or table.shape[1] != len(self.labels):
            wanted = f"(variables, {len(self.labels)})"
            raise ValueError(f"scores must have shape {wanted}, not {table.shape}")
        if not (table < np.inf).all():
            raise ValueError("scores must be finite or -inf, but hold NaN or +inf")
        batch = Batch(sparse.csr_array((len(table), 0)), np.array([0, len(table)]), {})
        return Problem(self, batch), table
