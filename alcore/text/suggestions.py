"""What the user knows already: lists of names, patterns, and another model's labels."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from alcore._utils.arrays import Label
from alcore.base.spaces import UNKNOWN
from alcore.base.words import Digested, sentence_digest
from alcore.data.corpus import Corpus
from alcore.data.features.tokens import fold
from alcore.data.tokenizing import Offsets, Tokenizer, tokenize

Source = Mapping[str, Any] | Digested
Found = tuple[int, int, str]  # the first token, the end and the type


def as_sources(suggestions: Any) -> list[Source]:
    """One source or several, as a list of plain values that a model file can hold."""
    if isinstance(suggestions, list) and all(map(_is_plain, suggestions)):
        return suggestions
    given = suggestions if isinstance(suggestions, list | tuple) else [suggestions]
    return [_plain(source) for source in given]


def _is_plain(source: Any) -> bool:
    is_lists = type(source) is dict and all(type(x) is list for x in source.values())
    return is_lists or type(source) is Digested


def _plain(source: Any) -> Source:
    if isinstance(source, Corpus):
        return Digested.of(source.tokens, source.y)
    if isinstance(source, Digested):
        return source
    if not isinstance(source, Mapping):
        raise ValueError(
            "suggestions must be a dict such as {'PER': names_or_patterns}, a corpus with another "
            f"model's labels, or a list of those; not {source!r:.60}"
        )
    lists = {}
    for kind, entries in source.items():
        if hasattr(entries, "columns"):
            raise ValueError(f"the suggestions for {kind!r} are a table; pass one of its columns")
        if isinstance(entries, str) or not isinstance(entries, Iterable | re.Pattern):
            raise ValueError(
                f"the suggestions for {kind!r} must be a list of names, or a pattern from "
                f"re.compile; not {entries!r:.60}"
            )
        lists[kind] = [entries] if isinstance(entries, re.Pattern) else list(entries)
    return lists


class Lists:
    """Names and patterns by type. Of matches that overlap, the earliest and longest wins.

    A name matches whole tokens. One with a capital needs a capital in the text, so that "Will"
    passes over "will"; otherwise case does not count. A pattern is searched in the text, and
    counts where it starts and ends with a token.
    """

    def __init__(
        self, lists: Mapping[str, Any], labels: Sequence[Label], tokenizer: Tokenizer
    ) -> None:
        self._first: dict[str, int] = {}
        self._rest: dict[str, int] = {}
        self._names: dict[tuple[str, ...], tuple[str, bool]] = {}
        self._sizes: dict[str, set[int]] = {}
        self._patterns: list[tuple[re.Pattern[str], str]] = []
        for kind, entries in lists.items():
            own = (f"B-{kind}", f"I-{kind}") if f"B-{kind}" in labels else (kind, kind)
            if own[0] not in labels:
                raise ValueError(f"there are suggestions for {kind!r}, but the labels are {labels}")
            self._first[kind], self._rest[kind] = map(labels.index, own)
            for entry in entries:
                if isinstance(entry, re.Pattern) and isinstance(entry.pattern, str):
                    self._patterns.append((entry, kind))
                elif isinstance(entry, str):
                    self._add(entry, kind, tokenizer)
                else:
                    raise ValueError(f"the suggestion {entry!r:.60} is no name and no pattern")

    def values(self, tokens: list[str], text: str, offsets: Offsets) -> list[int]:
        values, free = [UNKNOWN] * len(tokens), 0
        found = [*self._named(tokens), *self._matched(text, offsets)]
        for start, end, kind in sorted(found, key=lambda span: (span[0], -span[1])):
            if start >= free:
                values[start:end] = [self._first[kind], *[self._rest[kind]] * (end - start - 1)]
                free = end
        return values

    def _add(self, name: str, kind: str, tokenizer: Tokenizer) -> None:
        # A corpus may have been cut by another tokenizer, which leaves "U.S." whole.
        for words in ([name[a:b] for a, b in tokenize(name, tokenizer)], name.split()):
            if key := tuple(map(fold, words)):
                self._names.setdefault(key, (kind, not name.islower() and name.lower() != name))
                self._sizes.setdefault(key[0], set()).add(len(key))

    def _named(self, tokens: list[str]) -> Iterator[Found]:
        stems = list(map(fold, tokens)) if self._names else []
        for start, stem in enumerate(stems):
            for end in (start + size for size in self._sizes.get(stem, ())):
                if end <= len(stems) and (entry := self._names.get(tuple(stems[start:end]))):
                    kind, has_capital = entry
                    if not (has_capital and "".join(tokens[start:end]).islower()):
                        yield start, end, kind

    def _matched(self, text: str, offsets: Offsets) -> Iterator[Found]:
        starts, ends = [a for a, _ in offsets], [b for _, b in offsets]
        for pattern, kind in self._patterns:
            for match in pattern.finditer(text):
                first, last = bisect_left(starts, match.start()), bisect_left(ends, match.end())
                if first <= last < len(ends) and (starts[first], ends[last]) == match.span():
                    yield first, last + 1, kind


class Labelled:
    """Another model's labels, for the sentences that it has labelled."""

    def __init__(self, corpus: Digested, labels: Sequence[Label]) -> None:
        index = {label: k for k, label in enumerate(labels)}
        given = sorted({label for row in corpus.rows.values() for label in row} - {None}, key=str)
        if not index.keys() & set(given) - {"O"}:
            raise ValueError(f"the suggested labels {given} are not among {list(labels)}")
        self._rows = {key: [index.get(x, UNKNOWN) for x in row] for key, row in corpus.rows.items()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        rows = state["_rows"].items()  # an older pickle has the sentences themselves
        self._rows = {k if isinstance(k, str) else sentence_digest(k): row for k, row in rows}

    def values(self, tokens: list[str], text: str, offsets: Offsets) -> list[int]:
        return self._rows.get(sentence_digest(tokens)) or [UNKNOWN] * len(tokens)


def suggested_values(sources: Sequence[Lists | Labelled], texts: Corpus) -> np.ndarray:
    """`[word, source]`: the index of the label that the source gives, or `UNKNOWN`."""
    table = np.empty((sum(map(len, texts.tokens)), len(sources)), np.int16)
    for j, source in enumerate(sources):
        rows = map(source.values, texts.tokens, texts.text, texts.offsets)
        table[:, j] = [value for row in rows for value in row]
    return table
