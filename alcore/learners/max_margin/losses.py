"""The four losses of Sarawagi's lecture. They differ only in how they find violated constraints.

Each is given the slack that every block has so far. It returns the loss of every block, and outputs
y whose constraints read s(y_true) − s(y) ≥ E(y) − ξ, or with slack scaling, ≥ 1 − ξ / E(y).
"""

from dataclasses import replace
from typing import Any

import numpy as np

from alcore._native.compiled import check_signals, helper, kernel
from alcore._utils.arrays import Flags, Floats, Ints
from alcore.base.problem import Problem
from alcore.inference import row_total
from alcore.labeling import FreeSpace, LabelingSpace, group
from alcore.learners.max_margin.examples import Examples, Outputs
from alcore.structures.chain import ChainSpace, steps_of
from alcore.structures.segments import SegmentsSpace, span_scores, split
from alcore.structures.tree import TreeSpace, at, finite
from alcore.structures.tree import inside as tree_chart

TINY = 1e-9


def margin(examples: Examples, slack: Floats) -> tuple[Floats, Outputs]:
    """max_y [E(y) + s(y) − s(y_true)]₊, by loss-augmented decoding."""
    found = examples.augmented(examples.all, np.ones(len(examples.all)))
    return _by_block(found.errors + found.lead, found, slack), found


def exact_slack(examples: Examples, slack: Floats) -> tuple[Floats, Outputs]:
    """max_y E(y) [1 + s(y) − s(y_true)]₊, from the best output with each number of errors.

    If the margin loss is M, no output with more than M + 1 errors has a loss, so few are counted.
    """
    batch, kernel = examples.batch, counter(examples.problem)
    most = margin(examples, slack)[0][batch.offsets[:-1]]
    instances, values = np.flatnonzero(most > TINY), examples.true.copy()
    cap = np.minimum(np.ceil(most), batch.lengths).astype(np.int64)
    scores = examples.scores, examples.joint, examples.wrong, examples.true_scores() - 1
    kernel(examples.problem.space, (batch.offsets, instances, *scores, cap, values))
    found = examples.outputs(instances, values)
    return _by_block(found.errors * (1 + found.lead), found, slack), found


def approx_slack(examples: Examples, slack: Floats) -> tuple[Floats, Outputs]:
    """The slack loss of the outputs met while minimising max_y [s(y) + λE(y)] − 2√(ξλ) over λ.

    That bound on max_y [s(y) − ξ/E(y)] is convex in λ, with slope E − √(ξ/λ). Each decoding adds a
    line to a model of it. The next λ is the model's minimum, and the search ends when no new line
    appears. With ξ = 0 it is one decoding, of the best wrong output.
    """
    losses, found = margin(examples, slack)
    fewest, instances, met = examples.fewest_errors, examples.all, [found]
    if fewest >= 1:  # then an instance without a margin loss has no slack loss
        instances = np.flatnonzero(losses[found.block] > TINY)
    # A loss in fractions cannot exclude the true output, but any ξ > 0 steers clear of it.
    xi = np.maximum(slack[found.block[instances]], 0 if fewest >= 1 else fewest)
    # The errors and the lead of the last outputs that had too few and too many errors for their λ.
    few, many = np.full((2, len(xi)), -np.inf), np.full((2, len(xi)), np.inf)
    scale = xi / fewest**2
    while len(instances):
        met.append(found := examples.augmented(instances, scale, exclude=True))
        line = np.array([found.errors, found.lead])
        new, too_many = (few[0] < line[0]) & (line[0] < many[0]), line[0] ** 2 * scale >= xi
        few, many = np.where(too_many, few, line), np.where(too_many, line, many)
        with np.errstate(divide="ignore", invalid="ignore"):
            crossing = np.nan_to_num((few[1] - many[1]) / (many[0] - few[0]))
            best = np.clip(crossing, xi / many[0] ** 2, xi / np.maximum(few[0], 0) ** 2)
        go = new & (xi > 0) & (many[0] < np.inf) & (np.abs(best - scale) > TINY * scale)
        instances, xi, scale, few, many = instances[go], xi[go], best[go], few[:, go], many[:, go]
    found = Outputs.stack(met)
    loss = found.errors * (1 + found.lead)
    order = np.argsort(-loss, kind="stable")
    worst = order[np.unique(found.block[order], return_index=True)[1]]
    return _by_block(loss[worst], found[worst], slack), found[worst]


def poslearn(examples: Examples, slack: Floats) -> tuple[Floats, Outputs]:
    """For each variable t, [1 + s(y) − s(y_true)]₊ for the best y that is wrong at t.

    Max-marginals give all these losses at once. Outputs are then decoded only for the variables
    whose loss exceeds their slack, worst first, and one serves every variable that it is best for.
    """
    batch, problem, known = examples.batch, examples.problem, examples.known
    best = problem.decode(examples.scores, examples.joint)
    top = examples.outputs(examples.all, best)
    trailing = problem.rivals(examples.scores, examples.joint, best)[1]
    lead = top.lead[batch.owner] - np.where(best == known, trailing, 0)
    loss = np.where(examples.revealed, np.maximum(1 + lead, 0), 0)
    excess = loss - slack
    # While outputs are wrong all over, one for each variable would take memory quadratic in length.
    room, met = 4.0 * batch.lengths, [top[np.arange(0)]]
    waiting: Ints = np.flatnonzero(excess > max(TINY, excess.max() / 100))
    waiting = waiting[np.argsort(-excess[waiting], kind="stable")]
    while len(waiting):
        asked = examples.first_of_each(waiting)
        values = examples.wrong_at(asked, examples.scores)
        found = examples.outputs(batch.owner[asked], values)
        row = np.searchsorted(batch.owner[asked], batch.owner[waiting])
        size = np.diff(found.delta.indptr) / 4 + 1
        serves = (values[waiting] != known[waiting]) & (found.lead[row] > lead[waiting] - TINY)
        served = np.flatnonzero(serves | np.isin(waiting, asked))
        served = served[np.argsort(row[served], kind="stable")]
        rank = np.arange(len(served)) - np.searchsorted(row[served], row[served])
        served = served[rank * size[row[served]] < room[batch.owner[waiting[served]]]]
        met.append(replace(found[row[served]], block=waiting[served], errors=np.ones(len(served))))
        np.subtract.at(room, batch.owner[waiting[served]], size[row[served]])
        waiting = np.delete(waiting, served)
        waiting = waiting[room[batch.owner[waiting]] > 0]
    return loss, Outputs.stack(met)


def _by_block(loss: Floats, found: Outputs, slack: Floats) -> Floats:
    losses = np.zeros(len(slack))
    losses[found.block] = np.maximum(loss, 0)
    return losses


LOSSES = {
    "margin": margin,
    "slack": exact_slack,
    "approx_slack": approx_slack,
    "poslearn": poslearn,
}


# Exact slack inference: the dynamic programs, with the number of errors added to their state.


def counter(problem: Problem) -> Any:
    """The kernel for a problem's structure. It is refused if there is none.

    The kernel writes, for each of `instances`, the output that maximises E·(s − `floor`) among
    those with at most `cap` errors. `wrong[t, k]` says if value k of variable t is an error.
    """
    space = problem.space
    if isinstance(space, LabelingSpace) and (space.table >= 0).all():
        return _labelings
    if isinstance(space, ChainSpace | SegmentsSpace):
        return _chains if isinstance(space, ChainSpace) else _segments
    if isinstance(space, FreeSpace):
        return _free
    if isinstance(space, TreeSpace):
        return _trees
    raise ValueError(
        "loss='slack' needs a dynamic program that can count errors. There is one for Segments, a "
        "Tree, a Chain whose rules concern only adjacent labels, and a Labeling with no rules "
        f"or few legal labellings, but none for this {type(problem.structure).__name__}; use "
        "'approx_slack'"
    )


Task = tuple[Ints, Ints, Floats, Floats, Flags, Floats, Ints, Ints]


@kernel
def _chains(space: ChainSpace, task: Task) -> None:
    """A chain is a segmentation in which every segment has one token."""
    offsets, instances, scores, joint, wrong, floor, cap, out = task
    begin, inside = np.arange(scores.shape[1]), np.full(scores.shape[1], -1)
    clock = 0
    for i in instances:
        clock = check_signals(clock)
        span = slice(offsets[i], offsets[i + 1])
        model = (
            begin,
            inside,
            steps_of(space, i, joint),
            np.zeros((len(out[span]) + 1, len(begin), 1)),
        )
        count_errors(model, scores[span], wrong[span], floor[i], cap[i], out[span])


def _free(space: FreeSpace, task: Task) -> None:
    """Variables without constraints are a chain whose transitions score nothing."""
    side, n = len(space.every_label) + 1, len(task[0]) - 1
    chain = ChainSpace(np.zeros((0, side, side), bool), np.zeros((n, 0), bool))
    _chains(chain, (*task[:3], np.zeros(side * side), *task[4:]))


@kernel
def _segments(space: SegmentsSpace, task: Task) -> None:
    offsets, instances, scores, joint, wrong, floor, cap, out = task
    steps, weights = split(joint, len(space.begin))
    clock = 0
    for i in instances:
        clock = check_signals(clock)
        span = slice(offsets[i], offsets[i + 1])
        model = space.begin, space.inside, steps, span_scores(space, i, len(out[span]), weights)
        count_errors(model, scores[span], wrong[span], floor[i], cap[i], out[span])


@helper
def count_errors(
    model: tuple[Ints, Ints, Floats, Floats],
    scores: Floats,
    wrong: Flags,
    floor: float,
    cap: int,
    out: Ints,
) -> None:
    """Semi-Markov Viterbi over (position, errors so far, field); field m is the sequence's edge."""
    begin, inside, steps, spans = model
    n, m, longest = len(scores), len(begin), spans.shape[2] - 1
    stopped, started = np.full((n + 1, cap + 1, m + 1), -np.inf), np.empty((n + 1, cap + 1, m + 1))
    origin = np.empty((n + 1, cap + 1, m, 2), np.int64)
    stopped[0, 0, m] = 0.0
    clock = 0
    for t in range(n + 1):
        clock = check_signals(clock)
        for k in range(m if t else 0):
            total, errors = 0.0, 0  # of the segment's tokens after its first
            for start in range(t - 1, -1, -1):
                own = total + scores[start, begin[k]] + spans[t, k, min(t - start - 1, longest)]
                made = errors + wrong[start, begin[k]]
                for e in range(made, cap + 1):
                    if started[start, e - made, k] + own > stopped[t, e, k]:
                        stopped[t, e, k] = started[start, e - made, k] + own
                        origin[t, e, k, 0], origin[t, e, k, 1] = start, e - made
                if inside[k] < 0 or errors + wrong[start, inside[k]] > cap:
                    break
                total, errors = total + scores[start, inside[k]], errors + wrong[start, inside[k]]
        for e in range(cap + 1):
            for k in range(m + 1):
                started[t, e, k] = -np.inf
            for j in range(m + 1):
                before = stopped[t, e, j]
                if before > -np.inf:
                    for k in range(m + 1):
                        started[t, e, k] = max(started[t, e, k], before + steps[j, k])
    t, e, k = n, worst_count(started[n, :, m].copy(), floor), m
    while t > 0:
        after, k = k, 0
        for j in range(m):
            if stopped[t, e, j] + steps[j, after] > stopped[t, e, k] + steps[k, after]:
                k = j
        start, e = origin[t, e, k, 0], origin[t, e, k, 1]
        for u in range(start, t):
            out[u] = begin[k] if u == start else inside[k]
        t = start


@kernel
def _labelings(space: LabelingSpace, task: Task) -> None:
    """Group after group, each with any of its listed labellings."""
    offsets, instances, scores, _, wrong, floor, cap, out = task
    clock = 0
    for i in instances:
        clock = check_signals(clock)
        first, n = space.first_group[i], space.first_group[i + 1] - space.first_group[i]
        best, origin = np.full((n + 1, cap[i] + 1), -np.inf), np.empty((n, cap[i] + 1, 2), np.int64)
        best[0, 0] = 0.0
        for g in range(n):
            members, cells = group(space, first + g)
            for row in range(0, len(cells), len(members)):
                total, made = row_total(cells, row, members, scores[offsets[i] :]), 0
                for j, t in enumerate(members):
                    made += wrong[offsets[i] + t, cells[row + j]]
                for e in range(made, cap[i] + 1):
                    if best[g, e - made] + total > best[g + 1, e]:
                        best[g + 1, e] = best[g, e - made] + total
                        origin[g, e, 0], origin[g, e, 1] = row, e - made
        e = worst_count(best[n], floor[i])
        for g in range(n - 1, -1, -1):
            members, cells = group(space, first + g)
            row, e = origin[g, e, 0], origin[g, e, 1]
            for j, t in enumerate(members):
                out[offsets[i] + t] = cells[row + j]


@kernel
def _trees(space: TreeSpace, task: Task) -> None:
    offsets, instances, scores, _, wrong, floor, cap, out = task
    clock = 0
    for i in instances:
        clock = check_signals(clock)
        span, n = slice(offsets[i], offsets[i + 1]), space.words[i]
        count_in_tree(n, space.absent, scores[span], wrong[span], floor[i], cap[i], out[span])


@helper
def count_in_tree(
    n: int, absent: int, scores: Floats, wrong: Flags, floor: float, cap: int, out: Ints
) -> None:
    """CKY over (span, whether it must be a phrase, errors within it), with the nodes of `Chart`."""
    chart, m = tree_chart(scores, n, absent, np.bool_(False))[0], len(scores)
    best, label = np.full((m, 2, cap + 1), -np.inf), np.empty((m, 2, cap + 1), np.int64)
    origin = np.empty((m, cap + 1, 3), np.int64)  # the split, and the errors on each side of it
    true_phrases = np.zeros((n + 2, n + 1), np.int64)  # within (start, stop)
    clock = 0
    for stop in range(1, n + 1):
        for start in range(stop - 1, -1, -1):
            clock = check_signals(clock)
            t, below = at(start, stop), np.full(cap + 1, -np.inf)
            inner = true_phrases[start, stop - 1] + true_phrases[start + 1, stop]
            inner -= true_phrases[start + 1, stop - 1]
            true_phrases[start, stop] = inner + wrong[t, absent]
            forced = chart.forced[t] - (0 if chart.bare[t] == 0 else 1)
            below[0] = 0.0 if stop - start == 1 else -np.inf
            for middle in range(start + 1, stop):
                a, b, role = at(start, middle), at(middle, stop), int(middle - start > 1)
                cut = inner - true_phrases[start, middle] - true_phrases[middle, stop]
                if chart.forced[a] + chart.forced[b] == forced:
                    for left in range(cap + 1 - cut):
                        for right in range(cap + 1 - cut - left):
                            e, total = cut + left + right, best[a, role, left] + best[b, 0, right]
                            if total > below[e]:
                                below[e], origin[t, e, 0] = total, middle
                                origin[t, e, 1], origin[t, e, 2] = left, right
            for k in range(scores.shape[1]):
                own, made = scores[t, k] - finite(scores[t, absent]), int(wrong[t, k])
                for role in range(1 if k == absent else 2):
                    for e in range(made, cap + 1):
                        if below[e - made] + own > best[t, role, e]:
                            best[t, role, e], label[t, role, e] = below[e - made] + own, k
    out[:] = absent
    todo = [(0, n, 1, worst_count(best[at(0, n), 1] + chart.base, floor))]
    while todo:
        start, stop, role, e = todo.pop()
        t = at(start, stop)
        out[t] = label[t, role, e]
        if stop - start > 1:
            middle, left, right = origin[t, e - wrong[t, out[t]]]
            todo.append((start, middle, int(middle - start > 1), left))
            todo.append((middle, stop, 0, right))


@helper
def worst_count(best: Floats, floor: float) -> int:
    """The number of errors E that maximises E·(best[E] − floor)."""
    worst, top = 0, 0.0
    for e in range(1, len(best)):
        if e * (best[e] - floor) > top:
            worst, top = e, e * (best[e] - floor)
    return worst
