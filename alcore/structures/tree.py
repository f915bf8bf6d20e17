"""Parse trees whose score decomposes over their nodes: CKY and inside-outside."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from alcore._native.compiled import check_signals, helper, inlined
from alcore._utils.arrays import Flags, Floats, Ints, Label
from alcore._utils.checks import MOST_SCORES
from alcore.base.instances import Batch
from alcore.base.spaces import UNKNOWN
from alcore.base.structure import Structure, listed
from alcore.data.brackets import ABSENT, all_spans, count_words
from alcore.data.metrics import bracket_f1

MOST_WORDS = 1_000  # in a sentence, which then has half a million spans


class Tree(Structure):
    """Gives each span of a sentence a label, or "-" if it is no phrase: f(x, y) = Σ f(x, span, y).

    The whole sentence is a phrase, and no two phrases cross. A phrase may have any number of
    children. An instance has a row for each span, in the order (0, 1), (0, 2), (1, 2), (0, 3), ...
    of (start, stop); see `span_features`. Inference is exact, in O(n³ + n²·labels) for n words,
    of which there may be 1,000.

    Args:
        labels: the types of phrase. "-" follows them, unless it is among them.
    """

    probabilistic = True

    def __init__(self, labels: Iterable[Label]) -> None:
        if isinstance(labels, str):
            raise ValueError(f"labels must be a list, not the one string {labels!r}")
        given = listed(labels)
        super().__init__(given if ABSENT in given else [*given, ABSENT])
        if len(self.labels) < 2:
            raise ValueError(f"a Tree needs a type of phrase besides {ABSENT!r}")

    def __repr__(self) -> str:
        return f"Tree({list(self.labels)})"

    def bind(self, batch: Batch, enforced: Flags) -> "TreeSpace":
        batch.refuse_groups("a Tree takes one sentence")
        words = [count_words(n, f"X[{i}]") for i, n in enumerate(batch.lengths.tolist())]
        return TreeSpace(np.array(words, dtype=np.int64), self.index[ABSENT])

    def check_sizes(self, lengths: Sequence[int]) -> None:
        for i, n_spans in enumerate(lengths):
            if 2 * n_spans > MOST_WORDS * (MOST_WORDS + 1):
                raise ValueError(
                    f"X[{i}] has {n_spans:,} spans, so more than {MOST_WORDS:,} words, the limit "
                    "for a Tree; split it"
                )
        if sum(lengths) * len(self.labels) > MOST_SCORES:
            raise ValueError(
                f"{sum(lengths):,} spans times {len(self.labels):,} labels is over the limit of "
                f"{MOST_SCORES:,}; take fewer sentences at a time"
            )

    @staticmethod
    def f1(y_true: list[list[Any]], y_pred: list[list[Any]]) -> float:
        """`bracket_f1` over the spans whose true label is known."""
        known = (
            [
                [ABSENT if true is None else label for true, label in zip(*pair, strict=True)]
                for pair in zip(y_true, y, strict=True)
            ]
            for y in (y_true, y_pred)
        )
        return float(bracket_f1(*known))

    def fault(self, known: Ints) -> str | None:
        n, absent = count_words(len(known), "the tree"), self.index[ABSENT]
        values = dict(zip(all_spans(n), known.tolist(), strict=True))
        if values.get((0, n)) == absent:
            return f"the whole sentence must be a phrase, but its label is {ABSENT!r}"
        phrases = sorted(span for span, k in values.items() if k not in (UNKNOWN, absent))
        for (a, b), (c, d) in combinations(phrases, 2):
            if a < c < b < d:
                return f"the phrases over words {a}:{b} and {c}:{d} cross"
        return None


class TreeSpace(NamedTuple):
    """The number of words of each instance, and the value of a span that is no phrase."""

    words: Ints
    absent: int

    def decode(self, i: int, scores: Floats, joint: Floats, out: Ints) -> float:
        n = self.words[i]
        chart, top = inside(scores, n, self.absent, np.bool_(False))
        if top > -np.inf:
            best_tree(chart, n, self.absent, out)
        return top

    def max_marginals(self, i: int, scores: Floats, joint: Floats, out: Floats) -> None:
        n = self.words[i]
        chart, _ = inside(scores, n, self.absent, np.bool_(False))
        nodes = outside(chart, scores, n, self.absent, np.bool_(False), out)
        add_crossed(nodes, n, self.absent, out)

    def sum_marginals(
        self, i: int, scores: Floats, joint: Floats, out: Floats, total: Floats
    ) -> float:
        n, absent = self.words[i], self.absent
        chart, log_z = inside(scores, n, absent, np.bool_(True))
        outside(chart, scores, n, absent, np.bool_(True), out)
        for t in range(len(scores)):
            rest = 1.0
            for k in range(scores.shape[1]):
                if k != absent:
                    out[t, k] = np.exp(out[t, k] - log_z) if log_z > -np.inf else 0.0
                    rest -= out[t, k]
            out[t, absent] = max(rest, 0.0) if scores[t, absent] > -np.inf else 0.0
        return log_z


class Chart(NamedTuple):
    """Inside scores by span, counted from `base`, the score of the output that has no phrase.

    A tree is built from binary nodes. A left child is a phrase or a word, and a right child may
    also be an unlabelled run of siblings. So each tree has one derivation, as sums require.

    Attributes:
        base: the sum of the finite scores of "absent".
        below: of all that lies strictly within the span.
        left, right: of the span as a left and as a right child, with its own label.
        bare: what leaving the span unlabelled adds: 0, or -inf if it must be a phrase.
        forced: how many spans within it, itself included, must be phrases.
        label, split: the best label, or "absent" if that does as well; the best place to split.
        kind: the best label besides "absent".
    """

    base: float
    below: Floats
    left: Floats
    right: Floats
    bare: Floats
    forced: Ints
    label: Ints
    split: Ints
    kind: Ints


@inlined
def at(start: int, stop: int) -> int:
    """The variable of a span."""
    return stop * (stop - 1) // 2 + start


@inlined
def plus(a: float, b: float, summing: np.bool_) -> float:
    """The larger of two scores, or when summing, log(exp(a) + exp(b))."""
    high, low = max(a, b), min(a, b)
    return high + np.log1p(np.exp(low - high)) if summing and low > -np.inf else high


@inlined
def finite(score: float) -> float:
    return score if score > -np.inf else 0.0


@helper
def inside(scores: Floats, n: int, absent: int, summing: np.bool_) -> tuple[Chart, float]:
    """The chart, and the best score or log Z."""
    m, base = len(scores), 0.0
    below, left, right, bare = np.empty(m), np.empty(m), np.empty(m), np.empty(m)
    forced, label = np.empty(m, np.int64), np.empty(m, np.int64)
    split, kind = np.empty(m, np.int64), np.empty(m, np.int64)
    top = 0.0
    clock = 0
    for stop in range(1, n + 1):
        clock = check_signals(clock)
        column = 0  # the forced spans that end at `stop` and start after `start`
        for start in range(stop - 1, -1, -1):
            t, word = at(start, stop), stop - start == 1
            phrase = -np.inf
            for k in range(scores.shape[1]):
                if k != absent and scores[t, k] > phrase:
                    phrase, kind[t] = scores[t, k], k
            if summing and phrase > -np.inf:
                mass = 0.0
                for k in range(scores.shape[1]):
                    if k != absent:
                        mass += np.exp(scores[t, k] - phrase)
                phrase += np.log(mass)
            zero = finite(scores[t, absent])
            base, phrase, bare[t] = base + zero, phrase - zero, scores[t, absent] - zero
            label[t] = kind[t] if phrase > bare[t] else absent

            within = 0 if word else column + forced[at(start, stop - 1)]
            own = 0 if bare[t] == 0 else 1
            forced[t], column = within + own, column + own
            total = 0.0 if word else -np.inf
            for middle in range(start + 1, stop):
                a, b = at(start, middle), at(middle, stop)
                if forced[a] + forced[b] == within:  # else the split cuts a forced span in two
                    if left[a] + right[b] > total:
                        split[t] = middle
                    total = plus(total, left[a] + right[b], summing)
            below[t], right[t] = total, total + plus(phrase, bare[t], summing)
            top = total + phrase  # the root comes last
            left[t] = right[t] if word else top
    return Chart(base, below, left, right, bare, forced, label, split, kind), base + top


@helper
def best_tree(chart: Chart, n: int, absent: int, out: Ints) -> None:
    """Follow the best splits down from the root."""
    role = np.zeros(len(out), np.int64)  # 1: a node; 2: a node that must be a phrase
    if n:
        role[at(0, n)] = 2
    for stop in range(n, 0, -1):
        for start in range(stop):
            t = at(start, stop)
            out[t] = absent if role[t] == 0 else chart.label[t] if role[t] == 1 else chart.kind[t]
            if role[t] and stop - start > 1:
                middle = chart.split[t]
                role[at(start, middle)], role[at(middle, stop)] = 1 + (middle - start > 1), 1


@helper
def outside(
    chart: Chart, scores: Floats, n: int, absent: int, summing: np.bool_, out: Floats
) -> Floats:
    """`out[t, k]`: the total of the trees in which span t is a node with value k.

    Returns that total for each span, whatever its value; it is of use only when not summing.
    """
    m, forced = len(scores), chart.forced
    as_left, as_right, nodes = np.full(m, -np.inf), np.full(m, -np.inf), np.empty(m)
    if n:
        as_left[at(0, n)] = chart.base
    clock = 0
    for stop in range(n, 0, -1):
        clock = check_signals(clock)
        for start in range(stop):
            t, zero = at(start, stop), finite(scores[at(start, stop), absent])
            either = plus(as_left[t], as_right[t], summing)
            for k in range(scores.shape[1]):
                out[t, k] = either + chart.below[t] + scores[t, k] - zero
            free = either if stop - start == 1 and n > 1 else as_right[t]
            out[t, absent] = free + chart.below[t] + chart.bare[t]
            nodes[t] = -np.inf
            if chart.below[t] == -np.inf:
                continue
            nodes[t] = plus(as_left[t] + chart.left[t], as_right[t] + chart.right[t], summing)
            above = nodes[t] - chart.below[t]
            within = forced[t] - (0 if chart.bare[t] == 0 else 1)
            for middle in range(start + 1, stop):
                a, b = at(start, middle), at(middle, stop)
                if forced[a] + forced[b] == within:
                    as_left[a] = plus(as_left[a], above + chart.right[b], summing)
                    as_right[b] = plus(as_right[b], above + chart.left[a], summing)
    return nodes


@helper
def add_crossed(nodes: Floats, n: int, absent: int, out: Floats) -> None:
    """A span is also absent from the trees in which it is no node, and so is crossed by one."""
    ending = np.full(n + 1, -np.inf)  # by stop: the best node that starts before `start`
    for start in range(n):
        best = -np.inf
        for stop in range(start + 1, n + 1):
            t = at(start, stop)
            out[t, absent] = max(out[t, absent], best)
            best, ending[stop] = max(best, ending[stop]), max(ending[stop], nodes[t])
    starting = np.full(n + 1, -np.inf)  # by start: the best node that ends after `stop`
    for stop in range(n, 0, -1):
        best = -np.inf
        for start in range(stop - 1, -1, -1):
            t = at(start, stop)
            out[t, absent] = max(out[t, absent], best)
            best, starting[start] = max(best, starting[start]), max(starting[start], nodes[t])
