"""Semi-Markov segmentation (Sarawagi & Cohen, 2004): scores for whole segments."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from alcore._native.compiled import helper, inlined
from alcore._utils.arrays import Flags, Floats, Ints, Label
from alcore._utils.checks import check_pool
from alcore.base.instances import Batch
from alcore.base.rows import Rows, score_rows
from alcore.base.spaces import UNKNOWN
from alcore.base.structure import Structure, listed
from alcore.constraints import Constraint
from alcore.data.spans import OUTSIDE, span_labels, split_label
from alcore.structures.sequence_rules import BIO

# The dynamic program of `Segments`. One pair of passes serves both max and sum.
#
# The forward pass leaves on each edge its *share* of the node that it enters: a probability when
# summing, and otherwise how far it trails the best edge. The backward pass multiplies shares into
# marginals, so it takes no exponential, and nothing overflows however large the scores are.
#
# Segments of up to L tokens have an edge each. Longer ones have no features of their own, so they
# can share one node for each stop and field, which grows a token at a time.


class SegmentLattice(NamedTuple):
    """The edges, for n tokens and m fields; field m is the edge of the sequence.

    Attributes:
        steps: `[t, k, j]`: field k starts at token t, where field j has stopped.
        segments: `[stop, k, d]`: field k stops, after d + 1 tokens, or for d = L after more than L.
        long: `[stop, k, c]`: that long segment has just L + 1 tokens (c = 0), or more (c = 1).
    """

    steps: Floats
    segments: Floats
    long: Floats


@helper
def forward(
    scores: Floats,
    begin: Ints,
    inside: Ints,
    transitions: Floats,
    segments: Floats,
    summing: np.bool_,
) -> tuple[SegmentLattice, float]:
    """The shares, and the best score or log Z. `segments` comes holding the spans' own scores."""
    n, m, width = len(scores), len(begin), segments.shape[2] - 1
    steps, long = np.full((n + 1, m + 1, m + 1), -np.inf), np.zeros((n + 1, m, 2))
    # `stopped[j]` covers the tokens so far; `running[k, d]` too, with d + 1 of them in an open k.
    stopped, running = np.full(m + 1, -np.inf), np.full((m, width + 1), -np.inf)
    stopped[m] = 0.0
    for t in range(n):
        for k in range(m):
            for j in range(m + 1):
                steps[t, k, j] = stopped[j] + transitions[j, k]
            more = scores[t, inside[k]] if inside[k] >= 0 else -np.inf
            long[t + 1, k, 0], long[t + 1, k, 1] = running[k, width - 1], running[k, width]
            running[k, width] = share(long, t + 1, k, summing) + more
            for d in range(width - 1, 0, -1):
                running[k, d] = running[k, d - 1] + more
            running[k, 0] = share(steps, t, k, summing) + scores[t, begin[k]]
        for k in range(m):
            for d in range(width + 1):
                segments[t + 1, k, d] += running[k, d]
            stopped[k] = share(segments, t + 1, k, summing)
        stopped[m] = -np.inf
        share(steps, t, m, summing)
    for j in range(m + 1):
        steps[n, m, j] = stopped[j] + (transitions[j, m] if n else 0.0)
    for k in range(m):
        share(steps, n, k, summing)
    total = share(steps, n, m, summing)
    return SegmentLattice(steps, segments, long), total


@helper
def backward(
    lattice: SegmentLattice, whole: float, begin: Ints, inside: Ints, out: Floats, summing: np.bool_
) -> None:
    """Fill `out` with marginals, and turn the shares of steps and segments into marginals too.

    `whole` is the marginal of a certainty: 1 when summing, and otherwise the best score.
    """
    steps, segments, long = lattice
    n, m, width = len(out), len(begin), segments.shape[2] - 1
    nothing = 0.0 if summing else -np.inf
    stopped, running = np.full(m + 1, nothing), np.full((m, width + 1), nothing)
    for j in range(m + 1):
        stopped[j] = steps[n, m, j] = times(whole, steps[n, m, j], summing)
    for t in range(n - 1, -1, -1):
        for k in range(m):
            for d in range(width + 1):
                segments[t + 1, k, d] = times(stopped[k], segments[t + 1, k, d], summing)
                running[k, d] = plus(running[k, d], segments[t + 1, k, d], summing)
        stopped[:] = nothing
        for k in range(m):
            started, continued, grown = running[k, 0], running[k, width], running[k, width]
            for d in range(1, width):
                continued = plus(continued, running[k, d], summing)
                running[k, d - 1] = running[k, d]
            running[k, width - 1] = times(grown, long[t + 1, k, 0], summing)
            running[k, width] = times(grown, long[t + 1, k, 1], summing)
            out[t, begin[k]] = started
            if inside[k] >= 0:
                out[t, inside[k]] = continued
            for j in range(m + 1):
                steps[t, k, j] = times(started, steps[t, k, j], summing)
                stopped[j] = plus(stopped[j], steps[t, k, j], summing)


@helper
def best_path(lattice: SegmentLattice, begin: Ints, inside: Ints, out: Ints) -> None:
    """Follow the best edges back from the end."""
    steps, segments, long = lattice
    t, k, width = len(out), len(begin), segments.shape[2] - 1
    while t > 0:
        k = steps[t, k].argmax()
        stop, d = t, segments[t, k].argmax()
        while d == width and long[t, k, 1] > long[t, k, 0]:
            t -= 1
        t -= d + 1
        for u in range(t, stop):
            out[u] = begin[k] if u == t else inside[k]


@inlined
def share(edges: Floats, t: int, k: int, summing: np.bool_) -> float:
    """Turn the scores `edges[t, k]` into shares, and return their max or their log-sum-exp."""
    top = -np.inf
    for j in range(edges.shape[2]):
        top = max(top, edges[t, k, j])
    if not summing:
        if top > -np.inf:
            for j in range(edges.shape[2]):
                edges[t, k, j] -= top
        return top
    total = 0.0
    for j in range(edges.shape[2]):
        # A share below e^-40 cannot change a sum of at least 1.
        possible = top > -np.inf and edges[t, k, j] - top > -40
        edges[t, k, j] = np.exp(edges[t, k, j] - top) if possible else 0.0
        total += edges[t, k, j]
    if top == -np.inf:
        return top
    scale = 1 / total
    for j in range(edges.shape[2]):
        edges[t, k, j] *= scale
    return top + np.log(total)


@inlined
def times(a: float, b: float, summing: np.bool_) -> float:
    return a * b if summing else a + b


@inlined
def plus(a: float, b: float, summing: np.bool_) -> float:
    return a + b if summing else max(a, b)


class Segments(Structure):
    """Cuts a sequence into labelled segments: f(x, y) = Σ_j f(x, s_j, y_{j-1}).

    Each token's label is "B-name" if it starts a segment, "I-name" if it continues one, or "O",
    a segment of one token that lies outside every field. A segment scores the sum of its tokens'
    scores, a weight for the field before it, and the features of its span, if the `Instance` lists
    that among its `parts` as (start, stop); see `segment_features`.

    No segment is too long: one whose span is not listed just has no features of its own. Inference
    is exact, in O(n·m·(m + L)) for n tokens, m fields and listed spans of up to L tokens.

    Args:
        labels: tags, or names of fields, each of which stands for its two tags. A tag that comes
            without its partner gets it, after the given labels.
        constraints: only `BIO()`, which always holds. Restrict tokens with `Instance.allowed`.
    """

    probabilistic = True

    def __init__(self, labels: Iterable[str], *, constraints: Iterable[Constraint] = ()) -> None:
        if isinstance(labels, str):
            raise ValueError(f"labels must be a list, not the one string {labels!r}")
        check_pool((), len(labels := listed(labels)))
        tags: list[str] = []
        fields: dict[tuple[str, ...], None] = {}
        for label in labels:
            own = _tags(label)
            fields[own] = None
            tags += [str(label)] if label in own else own
        super().__init__(tags + [tag for own in fields for tag in own if tag not in tags])
        for constraint in constraints:
            if not isinstance(constraint, BIO):
                raise ValueError(
                    f"Segments cannot enforce {constraint!r}, since its inference remembers only "
                    "the previous field; restrict tokens with Instance(allowed=...), or use Chain"
                )
        self._begin = np.array([self.index[own[0]] for own in fields])
        self._inside = np.array([self.index[own[1]] if own[1:] else -1 for own in fields])
        self._field = np.array([list(fields).index(_tags(tag)) for tag in self.labels])
        # One weight for each pair of neighbouring fields, where the sequence's edge is a field too.
        self.n_joint, self.per_part_feature = (len(fields) + 1) ** 2, len(fields)

    def __repr__(self) -> str:
        return f"Segments({list(self.labels)})"

    def bind(self, batch: Batch, enforced: Flags) -> "SegmentsSpace":
        first_span, spans = batch.pairs
        owner = np.repeat(np.arange(len(batch)), np.diff(first_span))
        start, stop = spans.T
        for p in np.flatnonzero((start < 0) | (stop <= start) | (stop > batch.lengths[owner])):
            raise ValueError(
                f"X[{owner[p]}].parts: ({start[p]}, {stop[p]}) is not the start and stop of a span "
                f"of its {batch.lengths[owner[p]]} tokens"
            )
        batch.refuse_groups("Segments takes one sequence")
        parts = batch.parts
        if parts is None:
            parts = Batch(sparse.csr_array((0, 0)), np.zeros_like(first_span), {})
        fields = self._begin, self._inside, self._field
        return SegmentsSpace(*fields, parts.offsets, spans, parts.rows)

    def fault(self, known: Ints) -> str | None:
        # An unknown token can start a segment, so only the known neighbours matter.
        for t, value in enumerate(known):
            if value == UNKNOWN or value in self._begin:
                continue
            k, before = self._field[value], known[t - 1]
            if t == 0 or (before != UNKNOWN and self._field[before] != k):
                tag, begin = self.labels[value], self.labels[self._begin[k]]
                return f"{tag!r} at token {t} continues no segment; in IOB2 it is {begin!r}"
        return None


def _tags(label: Label) -> tuple[str, ...]:
    """The tags of the field that a label names or belongs to."""
    if not isinstance(label, str):
        raise ValueError(f"labels must be strings such as 'B-title', 'title' or 'O', not {label!r}")
    prefix, field = split_label(label)
    if prefix in ("E", "S"):
        raise ValueError(f"Segments takes IOB2 tags, but {label!r} is BIOES; convert the labels")
    return (OUTSIDE,) if label == OUTSIDE else tuple(span_labels([(0, 2, field)], 2))


class SegmentsSpace(NamedTuple):
    """Field k has the values `begin[k]` and `inside[k]` (-1 for none); `field` is the inverse.

    Instance i owns `spans[first_span[i]:first_span[i + 1]]`, and those `rows` of features.
    """

    begin: Ints
    inside: Ints
    field: Ints
    first_span: Ints
    spans: Ints
    rows: Rows

    def decode(self, i: int, scores: Floats, joint: Floats, out: Ints) -> float:
        lattice, top = weigh(self, i, scores, joint, np.bool_(False))
        if top > -np.inf:
            best_path(lattice, self.begin, self.inside, out)
        return top

    def joint_parts(self, i: int, values: Ints) -> tuple[Ints, Floats]:
        m, (starts, columns, amounts) = len(self.begin), self.rows
        indices, used = [0 for _ in range(0)], [0.0 for _ in range(0)]
        stop_of, start, before = np.zeros(len(values), np.int64), 0, m
        for t in range(len(values)):
            k = self.field[values[t]]
            if values[t] == self.begin[k]:
                indices.append(before * (m + 1) + k)
                used.append(1.0)
                start, before = t, k
            stop_of[start] = t + 1
        if len(values):
            indices.append(before * (m + 1) + m)
            used.append(1.0)
        for p in range(self.first_span[i], self.first_span[i + 1]):
            if stop_of[self.spans[p, 0]] == self.spans[p, 1]:
                first = (m + 1) ** 2 + self.field[values[self.spans[p, 0]]]
                for j in range(starts[p], starts[p + 1]):
                    indices.append(first + m * int(columns[j]))
                    used.append(amounts[j])
        return np.array(indices, np.int64), np.array(used, np.float64)

    def max_marginals(self, i: int, scores: Floats, joint: Floats, out: Floats) -> None:
        lattice, top = weigh(self, i, scores, joint, np.bool_(False))
        backward(lattice, top, self.begin, self.inside, out, np.bool_(False))

    def sum_marginals(
        self, i: int, scores: Floats, joint: Floats, out: Floats, total: Floats
    ) -> float:
        lattice, log_z = weigh(self, i, scores, joint, np.bool_(True))
        backward(lattice, 1.0, self.begin, self.inside, out, np.bool_(True))
        if log_z > -np.inf and len(scores):
            add_expected(self, i, lattice, total)
        return log_z


@helper
def weigh(
    space: SegmentsSpace, i: int, scores: Floats, joint: Floats, summing: np.bool_
) -> tuple[SegmentLattice, float]:
    """Score the spans of instance i, and make the forward pass."""
    transitions, weights = split(joint, len(space.begin))
    segments = span_scores(space, i, len(scores), weights)
    return forward(scores, space.begin, space.inside, transitions, segments, summing)


@inlined
def span_scores(space: SegmentsSpace, i: int, n: int, weights: Floats) -> Floats:
    """`[stop, field, length - 1]`, where the last length stands for all longer ones too."""
    m, spans = len(space.begin), space.spans[space.first_span[i] : space.first_span[i + 1]]
    own, width = np.empty((len(spans), m)), 1
    score_rows(space.rows, space.first_span[i], weights, own)
    for p in range(len(spans)):
        width = max(width, spans[p, 1] - spans[p, 0])
    segments = np.zeros((n + 1, m, width + 1))
    for p in range(len(spans)):
        for k in range(m):
            segments[spans[p, 1], k, spans[p, 1] - spans[p, 0] - 1] += own[p, k]
    return segments


@helper
def add_expected(space: SegmentsSpace, i: int, lattice: SegmentLattice, total: Floats) -> None:
    """Add the expected joint parts, from a lattice of probabilities."""
    m, (starts, columns, values) = len(space.begin), space.rows
    transitions, weights = split(total, m)
    for t in range(len(lattice.steps)):
        for k in range(m + 1):
            for j in range(m + 1):
                transitions[j, k] += lattice.steps[t, k, j]
    mass = np.empty(m)
    for p in range(space.first_span[i], space.first_span[i + 1]):
        start, stop = space.spans[p, 0], space.spans[p, 1]
        for k in range(m):
            mass[k] = lattice.segments[stop, k, stop - start - 1]
        for j in range(np.uint64(starts[p]), np.uint64(starts[p + 1])):
            value, column = values[j], columns[j]
            for k in range(m):
                weights[column, k] += value * mass[k]


@inlined
def split(joint: Floats, m: int) -> tuple[Floats, Floats]:
    """Views of `joint` as `[field before, field]`, with m for the edge, and `[feature, field]`."""
    n = (m + 1) ** 2
    return joint[:n].reshape((m + 1, m + 1)), joint[n:].reshape(((len(joint) - n) // m, m))
