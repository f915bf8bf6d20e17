"""The structure contract: scores over parts go in, the best parts come out.

An output gives each variable a value, the index of a label. Its score is the sum of
`scores[t, value]` over the variables, plus `joint` weights for the parts that span several
variables, if the structure has such parts. Clamping a label, forbidding one and adding Hamming
cost are all edits of `scores`.

A `Structure` binds to a batch of instances and gives a *space*: one of this package's named tuples,
whose methods are compiled, or any other object, whose methods run in Python. A space must have
`decode`, and `joint_parts` if it has joint weights. `max_marginals` and `rivals` are derived from
`decode`, and a space may override them for speed. For speed too it may have `as_one`: a space whose
one instance is the whole batch, which is then asked to `decode` and for `rivals`.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from alcore._native.compiled import check_signals, helper, inlined, method, native
from alcore._native.lanes import larger
from alcore._utils.arrays import Flags, Floats, Ints

Space = Any
UNKNOWN = -1
_BARRED = np.array([0.0, -np.inf])  # to add in place of a branch that no processor foresees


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
    for t in range(len(allowed)):
        for k in range(scores.shape[1]):
            scores[t, k] = scores[t, k] if allowed[t, k] else -np.inf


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
    clock = 0
    for t in variables:
        for k in range(scores.shape[1]):
            clock = check_signals(clock)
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
    clock = 0
    for t in variables:
        clock = check_signals(clock)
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
            total = marginals[t, k] + _BARRED[np.intp(k == best[t])]
            other, top = k if total > top else other, larger(top, total)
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
            other, top = j if score > top else other, larger(top, score)
        if other < 0 or legal[other] > 0:
            return other
        legal[other] = 1 if clamped_score(space, i, scores, joint, t, other) > -np.inf else -1
