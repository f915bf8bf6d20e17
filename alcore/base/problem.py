"""A batch of instances bound to a structure, with the labels revealed so far."""

import warnings
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from alcore._native.compiled import check_signals, loop
from alcore._utils.arrays import Flags, Floats, Ints
from alcore.base import spaces
from alcore.base.instances import Batch
from alcore.base.spaces import UNKNOWN, Space

if TYPE_CHECKING:
    from alcore.base.structure import Structure


class Problem:
    """What learners and queries may know. A hidden label never enters it.

    Attributes:
        known: the revealed value of each variable, or `UNKNOWN`.
        allowed: `[variable, value]`, false where the instance itself rules the value out.
        enforced: `[instance, constraint]`, false where revealed labels break the constraint.
        relaxed: for each instance whose revealed labels break rules, the names of those rules.
        space: the structure bound to the batch.
        n_joint: the number of joint weights, which can depend on the features of the parts.
        legal: `[variable, value]`, what `best_other` has found out about this space so far.
        turn: for each instance, how many labels had been revealed before its first; else inf.

    A method that takes `instances` can work on those alone; its other rows then mean nothing.
    """

    def __init__(self, structure: "Structure", batch: Batch) -> None:
        if batch.parts is not None and not structure.per_part_feature:
            raise ValueError(f"X has part_features, which a {type(structure).__name__} cannot use")
        self.structure, self.batch = structure, batch
        self.n_joint = structure.n_joint + structure.per_part_feature * batch.n_part_features
        self.known = np.full(batch.n_variables, UNKNOWN)
        self.allowed = np.ones((batch.n_variables, len(structure.labels)), dtype=bool)
        self.enforced = np.ones((len(batch), len(structure.constraints)), dtype=bool)
        self.relaxed: dict[int, list[str]] = {}
        self.legal = np.zeros(self.allowed.shape, np.int8)
        self.turn = np.full(len(batch), np.inf)
        self._n_revealed = 0
        self._has_label = np.zeros(len(batch), dtype=bool)
        self._rows: dict[frozenset[object], Flags] = {}
        for i in batch.shapes:
            self._restrict(i)
        self._bind()

    def labelled(self) -> Ints:
        """The instances with a revealed label, in the order of the batch."""
        return np.flatnonzero(self._has_label)

    def reveal(self, variables: Ints, values: Ints) -> None:
        """Record labels, or with `UNKNOWN` take them back.

        A given label wins over a rule: an instance is excused from the rules that it breaks.
        """
        variables = _indices("variables", variables, 0, len(self.known))
        self.known[variables] = _indices("values", values, UNKNOWN, self.allowed.shape[1])
        owners = self.batch.owner[variables]
        np.minimum.at(self.turn, owners, np.arange(len(owners), dtype=float) + self._n_revealed)
        self._n_revealed += len(owners)
        touched = np.flatnonzero(np.bincount(owners) > 0)
        theirs = self.batch.variables(touched)
        self._has_label[touched] = False
        self._has_label[self.batch.owner[theirs[self.known[theirs] != UNKNOWN]]] = True
        excused = self.relaxed.keys() & set(touched.tolist()) if self.relaxed else set()
        for i in excused:
            del self.relaxed[i]
            self.enforced[i], self.legal[self.batch.span(i)] = True, 0
            self._restrict(i)
        if excused:
            self._bind()
        if self.structure.unrestricted and not self.batch.shapes:
            return
        lengths = self.batch.lengths[touched]
        legal = self._feasible(self.space, touched, lengths, theirs, self.known[theirs])
        for i in touched[~legal].tolist():
            self._relax(i)
        if not legal.all():
            self._bind()

    def masked(self, scores: Floats, known: Ints | None = None) -> Floats:
        """A copy of `scores` with -inf for what is not allowed or contradicts `known`."""
        masked = np.array(scores, np.float64, order="C")
        self._check_shape(masked)
        if not self.allowed.all():
            spaces.restrict(masked, self.allowed)
        if known is not None:
            spaces.clamp(masked, self._values(known))
        return masked

    def decode(self, scores: Floats, joint: Floats, instances: Ints | None = None) -> Ints:
        """The best legal value of every variable, under masked scores."""
        scores, joint = self.checked(scores, joint)
        best = np.zeros(len(scores), np.int64)
        if not _decode(*self._pieces(instances), scores, joint, best).all():
            some = self._some(instances)  # one at a time, to learn which
            legal = _decode(*self._pieces(some), scores, joint, best)
            raise self.failure(int(some[legal.argmin()]))
        return best

    def max_marginals(self, scores: Floats, joint: Floats) -> Floats:
        """The max-marginals of every variable, under masked scores."""
        scores, joint = self.checked(scores, joint)
        out = np.empty_like(scores)
        _max_marginals(self.space, self.batch.offsets, scores, joint, out)
        return out

    def rivals(
        self, scores: Floats, joint: Floats, best: Ints, instances: Ints | None = None
    ) -> tuple[Ints, Floats]:
        """Every variable's rival value and margin, under masked scores."""
        scores, joint = self.checked(scores, joint)
        best = self._values(best, least=0)
        rival, margin = np.zeros_like(best), np.zeros(len(best))
        _rivals(*self._pieces(instances), scores, joint, best, rival, margin)
        return rival, margin

    def joint_parts(self, values: Ints, instances: Ints | None = None) -> sparse.csr_array:
        """`[instance, joint weight]`: how much of it the outputs `values` use."""
        some = self._some(instances)
        if not self.n_joint:
            return sparse.csr_array((len(some), 0))
        values = self._values(values)
        _indices("values", values[self.batch.variables(some)], 0, self.allowed.shape[1])
        arrays = _joint_parts(self.space, self.batch.offsets, some, values)
        _indices("joint parts", arrays[1], 0, self.n_joint)
        return sparse.csr_array(arrays, shape=(len(some), self.n_joint))

    def alternatives(self, scores: Floats, joint: Floats, best: Ints, *, hold: bool) -> Ints:
        """Every variable's top value besides `best` that is legal at all; -1 if it has none.

        With `hold`, it must be legal while all the other variables stay at `best`.
        """
        scores, joint = self.checked(scores, joint)
        best = self._values(best, least=0)
        return _alternatives(self.space, self.batch.offsets, scores, joint, best, hold)

    def checked(self, scores: Floats, joint: Floats) -> tuple[Floats, Floats]:
        """Scores and joint weights as kernels take them. Those trust shapes, and expect no NaN."""
        scores = np.require(scores, np.float64, ["C", "W"])
        joint = np.require(joint if self.n_joint else (), np.float64, ["C", "W"])
        self._check_shape(scores)
        if joint.shape != (self.n_joint,):
            raise ValueError(
                f"the joint weights have shape {joint.shape}, but this "
                f"{type(self.structure).__name__} needs {(self.n_joint,)}"
            )
        for name, array in ("scores", scores), ("joint weights", joint):
            if not array.max(initial=0) < np.inf:
                raise ValueError(f"the {name} must be finite or -inf, but hold NaN or +inf")
        return scores, joint

    def failure(self, i: int) -> ValueError:
        """The error for an instance that inference could not label, with the cause."""
        span = self.batch.span(i)
        where = f"instance {self.batch.number(i)} ({span.stop - span.start} variables)"
        if not self.allowed[span].any(axis=1).all():
            return ValueError(f"{where} has a variable with no allowed label")
        if getattr(self.structure, "beam", None):  # it proves nothing by finding nothing
            return ValueError(
                f"the beam found no feasible labelling of {where}; try a wider one, or none to "
                "learn whether the constraints are unsatisfiable"
            )
        kept = self._satisfiable(i, np.full_like(self.known[span], UNKNOWN))
        if not kept.all():
            others = " together with those before it" if kept.argmin() else ""
            rule = self.structure.constraints[kept.argmin()]
            return ValueError(
                f"the constraints are unsatisfiable: no labelling of {where} meets {rule}{others}"
            )
        return ValueError(f"no feasible labelling of {where}: the constraints need a -inf score")

    def _bind(self) -> None:
        self.space = self.structure.bind(self.batch, self.enforced)
        self._as_one = getattr(self.space, "as_one", None)

    def _some(self, instances: Ints | None) -> Ints:
        n = len(self.batch)
        return np.arange(n) if instances is None else _indices("instances", instances, 0, n)

    def _pieces(self, instances: Ints | None) -> tuple[Space, Ints, Ints, Ints]:
        """A space, its instances to work on, and their starts and ends: if possible, all as one."""
        if instances is None and self._as_one is not None:
            return self._as_one, np.array([0]), np.array([0]), self.batch.offsets[-1:].copy()
        some = self._some(instances)
        return self.space, some, self.batch.offsets[some], self.batch.offsets[some + 1]

    def _values(self, values: Ints, least: int = UNKNOWN) -> Ints:
        if np.shape(values) != self.known.shape:
            raise ValueError(f"values must have shape {self.known.shape}, not {np.shape(values)}")
        return _indices("values", values, least, self.allowed.shape[1])

    def _check_shape(self, scores: Floats) -> None:
        if scores.shape != self.allowed.shape:
            raise ValueError(f"scores must have shape {self.allowed.shape}, not {scores.shape}")

    def _restrict(self, i: int) -> None:
        allowed = self.batch.shapes[i].allowed if i in self.batch.shapes else None
        for t, labels in enumerate(() if allowed is None else allowed, self.batch.offsets[i]):
            if labels is not None:
                key = frozenset(labels)
                if key not in self._rows:
                    values = [self.structure.value(k, f"X[{i}].allowed") for k in labels]
                    self._rows[key] = np.isin(np.arange(self.allowed.shape[1]), values)
                self.allowed[t] = self._rows[key]

    def _relax(self, i: int) -> None:
        span = self.batch.span(i)
        known = self.known[span]
        nothing = np.full_like(known, UNKNOWN)
        if not self._solves(self.batch.take(np.array([i])), i, self.enforced[i], nothing):
            raise self.failure(i)
        given = np.flatnonzero(known != UNKNOWN)
        names = [] if self.allowed[span][given, known[given]].all() else ["the allowed labels"]
        self.allowed[span][given, known[given]] = True
        self.enforced[i], self.legal[span] = self._satisfiable(i, known), 0
        rules = zip(self.structure.constraints, self.enforced[i], strict=True)
        self.relaxed[i] = names + [repr(rule) for rule, kept in rules if not kept]
        if not self.relaxed[i]:
            if fault := self.structure.fault(known):
                raise ValueError(f"the labels of instance {self.batch.number(i)}: {fault}")
            raise self.failure(i)

    def _satisfiable(self, i: int, known: Ints) -> Flags:
        """Take the constraints in order, and keep each that can hold with the ones kept so far."""
        single = self.batch.take(np.array([i]))
        kept = np.zeros(self.enforced.shape[1], dtype=bool)
        runs = [np.arange(len(kept))]  # most can, so they are tried many at a time
        while runs:
            run = runs.pop()
            kept[run] = True
            kept[run] = holds = self._solves(single, i, kept, known)
            if not holds and len(run) > 1:
                runs += np.array_split(run, 2)[::-1]
        return kept

    def _solves(self, single: Batch, i: int, enforced: Flags, known: Ints) -> bool:
        space = self.structure.bind(single, enforced[None].copy())
        return self._feasible(space, np.array([0]), single.lengths, self.batch.span(i), known)[0]

    def _feasible(
        self, space: Space, instances: Ints, lengths: Ints, rows: Ints | slice, known: Ints
    ) -> Flags:
        """Whether each instance has an output that is allowed in its `rows`, and is as `known`."""
        scores, ends = np.where(self.allowed[rows], 0.0, -np.inf), np.cumsum(lengths)
        spaces.clamp(scores, known)
        joint, out = np.zeros(self.n_joint), np.empty_like(known)
        return _decode(space, instances, ends - lengths, ends, scores, joint, out)


def _indices(name: str, given: Ints, least: int, stop: int) -> Ints:
    found = np.ascontiguousarray(given)
    whole = found.ndim == 1 and found.dtype.kind in "iu"
    if found.size and not (whole and least <= found.min() and found.max() < stop):
        raise ValueError(f"{name} must be whole numbers from {least} to {stop - 1}: {given!r:.60}")
    return found.astype(np.int64, copy=False)


def warn_relaxed(count: int, example: str = "") -> None:
    """Tell the user, once, that given labels broke the rules."""
    if count:
        warnings.warn(
            f"the given labels break the constraints in {count} instance(s){example}; "
            "the broken rules are relaxed for those instances only",
            stacklevel=3,
        )


@loop
def _decode(
    space: Space,
    instances: Ints,
    starts: Ints,
    ends: Ints,
    scores: Floats,
    joint: Floats,
    out: Ints,
) -> Flags:
    """Whether each instance has any legal output. Its rows are from `starts` up to `ends`."""
    legal = np.empty(len(instances), np.bool_)
    clock = 0
    for j, i in enumerate(instances):
        clock = check_signals(clock)
        span = slice(starts[j], ends[j])
        legal[j] = spaces.decode(space, i, scores[span], joint, out[span]) > -np.inf
    return legal


@loop
def _joint_parts(
    space: Space, offsets: Ints, instances: Ints, values: Ints
) -> tuple[Floats, Ints, Ints]:
    found = [spaces.joint_parts(space, i, values[offsets[i] : offsets[i + 1]]) for i in instances]
    starts = np.zeros(len(found) + 1, np.int64)
    for j, (own, _) in enumerate(found):
        starts[j + 1] = starts[j] + len(own)
    amounts, indices = np.empty(starts[-1]), np.empty(starts[-1], np.int64)
    for j, (own, used) in enumerate(found):
        for p in range(len(own)):
            amounts[starts[j] + p], indices[starts[j] + p] = used[p], own[p]
    return amounts, indices, starts


@loop
def _max_marginals(space: Space, offsets: Ints, scores: Floats, joint: Floats, out: Floats) -> None:
    clock = 0
    for i in range(len(offsets) - 1):
        clock = check_signals(clock)
        span = slice(offsets[i], offsets[i + 1])
        spaces.max_marginals(space, i, scores[span], joint, out[span])


@loop
def _rivals(
    space: Space,
    instances: Ints,
    starts: Ints,
    ends: Ints,
    scores: Floats,
    joint: Floats,
    best: Ints,
    rival: Ints,
    margin: Floats,
) -> None:
    clock = 0
    for j, i in enumerate(instances):
        clock = check_signals(clock)
        span = slice(starts[j], ends[j])
        spaces.rivals(space, i, scores[span], joint, best[span], rival[span], margin[span])


@loop
def _alternatives(
    space: Space, offsets: Ints, scores: Floats, joint: Floats, best: Ints, hold: bool
) -> Ints:
    other = np.empty_like(best)
    clock = 0
    for i in range(len(offsets) - 1):
        span = slice(offsets[i], offsets[i + 1])
        for t, k in enumerate(best[span]):
            clock = check_signals(clock)
            own, legal = scores[span], np.zeros(scores.shape[1], np.int8)
            if hold:
                own, held = own.copy(), best[span].copy()
                held[t] = UNKNOWN
                spaces.clamp(own, held)
            other[offsets[i] + t] = spaces.best_other(space, i, own, joint, t, k, -np.inf, legal)
    return other
