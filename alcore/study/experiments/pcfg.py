"""The baseline for parsing: a grammar read off a treebank (Charniak, 1996)."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from alcore.data.brackets import ABSENT, all_spans
from alcore.data.corpus import Corpus

#: A kind ("tag", "phrase", "rest" or "root"), a label, and whatever else it remembers.
Symbol = tuple[Any, ...]
ROOT: Symbol = ("root", ABSENT)


class PCFG:
    """Rules with their relative frequencies, over tags as terminals, and CKY to parse with them.

    A chain of phrases over the same words is one symbol, as it is one label of a `Tree`. A sentence
    that the grammar cannot derive gets the most frequent root, over as few phrases as cover it.

    Args:
        corpus: trees with their tags.
        siblings: how many of the children before it a child depends on. With `None`, each rule
            keeps its own probability. Fewer let the grammar derive rules that it never saw.
        parent: whether a phrase remembers its parent's label (Johnson, 1998).
    """

    def __init__(
        self, corpus: Corpus, *, siblings: int | None = None, parent: bool = False
    ) -> None:
        if not corpus.tags or not any(corpus.tags):
            raise ValueError("a PCFG needs trees with tags, as read_trees gives them")
        self.siblings, self.parent = siblings, parent
        trees = [(tags, y) for tags, y in zip(corpus.tags, corpus.y, strict=True) if tags]
        counts = Counter(rule for tags, y in trees for rule in self._rules(tags, y))
        totals = Counter[Symbol]()
        for rule, count in counts.items():
            totals[rule[0]] += count
        #: (head, child) or (head, left, right), and its log probability.
        self.rules = {rule: np.log(count / totals[rule[0]]) for rule, count in counts.items()}
        self._symbols = [*dict.fromkeys(symbol for rule in counts for symbol in rule)]
        self._index = {symbol: j for j, symbol in enumerate(self._symbols)}
        self._root = Counter(y[-len(tags)] for tags, y in trees).most_common(1)[0][0]
        binary = [rule for rule in self.rules if len(rule) == 3]
        self._binary = np.array([[self._index[s] for s in r] for r in binary], int).reshape(-1, 3).T
        self._weights = np.array([self.rules[rule] for rule in binary])
        self._unary: dict[Symbol, dict[int, float]] = {}
        self._start = np.full(len(self._symbols), -np.inf)
        for (head, child, *right), weight in self.rules.items():
            if head == ROOT:
                self._start[self._index[child]] = weight
            elif not right:
                self._unary.setdefault(child, {})[self._index[head]] = weight
        self._is_rest = np.array([symbol[0] == "rest" for symbol in self._symbols])

    def parse(self, tags: Sequence[str]) -> tuple[list[Any], float]:
        """The label of each span in the most probable tree, and its log probability or -inf."""
        n, chart, (heads, left, right) = len(tags), self._chart(tags), self._binary
        labels = dict.fromkeys(all_spans(n), ABSENT)
        if not n:
            return [], -np.inf
        best = chart[0, n] + self._start
        todo = [(0, n, int(best.argmax()))] if best.max() > -np.inf else self._pieces(chart)
        while todo:
            a, b, symbol = todo.pop()
            if self._symbols[symbol][0] == "phrase":
                labels[a, b] = self._symbols[symbol][1]
            if b - a > 1:
                own = np.flatnonzero(heads == symbol)
                ways = chart[a, a + 1 : b][:, left[own]] + chart[a + 1 : b, b][:, right[own]]
                cut, r = divmod(int((ways + self._weights[own]).round(9).argmax()), len(own))
                todo += [(a, a + 1 + cut, left[own[r]]), (a + 1 + cut, b, right[own[r]])]
        if labels[0, n] == ABSENT:
            labels[0, n] = self._root
        return list(labels.values()), float(best.max())

    def _chart(self, tags: Sequence[str]) -> np.ndarray:
        """`[start, stop, symbol]`: the log probability of its best derivation."""
        n, (heads, left, right) = len(tags), self._binary
        chart = np.full((n + 1, n + 1, len(self._symbols)), -np.inf)
        for t, tag in enumerate(tags):
            if (symbol := ("tag", tag)) in self._index:
                for j, weight in {self._index[symbol]: 0.0, **self._unary.get(symbol, {})}.items():
                    chart[t, t + 1, j] = weight
        for a, b in sorted(all_spans(n), key=lambda span: span[1] - span[0])[n:]:
            lefts, rights = chart[a, a + 1 : b], chart[a + 1 : b, b]
            live = np.flatnonzero(lefts.max(axis=0)[left] + rights.max(axis=0)[right] > -np.inf)
            ways = (lefts[:, left[live]] + rights[:, right[live]]).max(axis=0)
            np.maximum.at(chart[a, b], heads[live], ways + self._weights[live])
        return chart

    def _pieces(self, chart: np.ndarray) -> list[tuple[int, int, int]]:
        """The fewest phrases and words that cover a sentence, and of those the most probable."""
        whole = np.where(self._is_rest, -np.inf, chart)
        covers: list[tuple[float, list[tuple[int, int, int]]]] = [(0.0, [])]
        for b in range(1, len(chart)):
            ways = [(covers[b - 1][0] - 1e3, covers[b - 1][1])]
            for a in range(b - 1):
                piece = a, b, int(whole[a, b].argmax())
                ways.append((covers[a][0] + whole[piece] - 1e3, [*covers[a][1], piece]))
            covers.append(max(ways, key=lambda way: round(way[0], 6)))
        return covers[-1][1]

    def _rules(self, tags: Sequence[str], y: Sequence[Any]) -> Iterator[tuple[Symbol, ...]]:
        phrases = {span: k for span, k in zip(all_spans(len(tags)), y, strict=True) if k != ABSENT}

        def symbol(a: int, b: int, above: Any) -> Symbol:
            if (a, b) not in phrases:
                return "tag", tags[a]
            return "phrase", phrases[a, b], above if self.parent else None

        todo = [(0, len(tags), symbol(0, len(tags), None))]
        yield ROOT, todo[0][2]
        while todo:
            start, stop, head = todo.pop()
            if stop - start == 1:
                yield head, ("tag", tags[start])
                continue
            children, a = list[Symbol](), start
            while a < stop:
                ends = (b for b in range(stop - (a == start), a, -1) if (a, b) in phrases)
                b = next(ends, a + 1)
                children.append(symbol(a, b, head[1]))
                todo += [(a, b, children[-1])] if (a, b) in phrases else []
                a = b
            above = head
            for j in range(1, len(children)):
                since = 0 if self.siblings is None else max(j - self.siblings, 0)
                rest = ("rest", *head[1:], *(child[:2] for child in children[since:j]))
                yield above, children[j - 1], rest if j < len(children) - 1 else children[j]
                above = rest
