"""A structure: the labels and rules of an output, and the way to the `spaces` that infer it."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain, pairwise
from operator import length_hint
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from alcore._utils.arrays import Flags, Floats, Ints, Label
from alcore._utils.checks import check_pool
from alcore.base.instances import Batch
from alcore.base.problem import Problem
from alcore.base.spaces import UNKNOWN, Space
from alcore.constraints import Constraint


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
        if isinstance(labels, str | bytes) and len(labels) > 1:
            raise ValueError(
                f"labels must be a list, not the one string {labels!r}; pass [{labels!r}, ...], "
                f"or list({labels!r}) for its characters"
            )
        if not isinstance(constraints, Iterable):
            raise ValueError(f"constraints must be a list, such as [{constraints!r}]")
        self.labels = tuple(listed(labels))
        check_pool((), len(self.labels))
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

    def __setattr__(self, name: str, value: Any) -> None:
        """The tables of this package's structures are built once, for what they were given."""
        fixed = name in ("labels", "constraints", "n_joint", "per_part_feature")
        if fixed and name in vars(self) and type(self).__module__.startswith("alcore."):
            kind = type(self).__name__
            raise AttributeError(f"the {name} of a {kind} cannot change; make a new {kind}")
        super().__setattr__(name, value)

    def bind(self, batch: Batch, enforced: Flags) -> Space:
        """The space of a batch, in which `enforced[i, r]` says if instance i obeys constraint r."""
        raise NotImplementedError

    def check_sizes(self, lengths: Sequence[int]) -> None:
        """Refuse instances of so many variables if they are over a limit."""
        check_pool(lengths, len(self.labels))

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

    def _single(self, scores: ArrayLike) -> tuple[Problem, Floats]:
        self.check_sizes([length_hint(scores)])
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
