"""How much a span of text resembles the entries of dictionaries (Cohen & Sarawagi, 2004)."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from alcore._native.compiled import kernel
from alcore._utils.arrays import Flags, Floats, Ints
from alcore.data.features.tokens import fold
from alcore.data.spans import spans, split_label

SHARED, UNSEEN = -1, -2


class Lexicon:
    """Dictionaries for `segment_features`: external ones, and internal ones made from labels.

    Similarity is Jaccard's, between sets of words without case or punctuation. It needs no
    statistic of the whole dictionary, through which an entry that is left out could still act.

    A sequence never sees the entries that come from its own labels, or from those of a sequence
    with the same tokens. It does see those of all the others, so `labelled` must hold no test
    data. `simulate` refuses a sequence from it.

    Args:
        dictionaries: lists of entries by name, such as `{"city": ["Pune", "New York"]}`.
        labelled: `(tokens, y)`, training sequences and their labels. The segments of each field
            become a dictionary. A segment that unknown labels leave open is not used.

    Attributes:
        names: of the dictionaries; an internal one is called "known" and its field.
    """

    def __init__(
        self,
        dictionaries: Mapping[str, Collection[str]] | None = None,
        *,
        labelled: tuple[Iterable[Sequence[str]], Iterable[Sequence[Any]]] | None = None,
    ) -> None:
        self._sources: dict[tuple[str, ...], int] = {}
        entries: dict[tuple[str, frozenset[str]], int] = {}
        for name, tokens, source in [*_external(dictionaries), *self._internal(labelled)]:
            if words := frozenset(map(_word, tokens)) - {""}:
                first = entries.setdefault((name, words), source)
                entries[name, words] = source if source == first else SHARED
        self.names = sorted({name for name, _ in entries})
        rows = [(self.names.index(name), len(words), j) for (name, words), j in entries.items()]
        self._entries = np.array(rows, np.int64).reshape(-1, 3)
        holders: dict[str, list[int]] = {}
        for e, (_, words) in enumerate(entries):
            for word in words:
                holders.setdefault(word, []).append(e)
        self._words = {word: w for w, word in enumerate(holders)}
        self._starts = np.cumsum([0, *map(len, holders.values())])
        self._holders = np.array([e for listed in holders.values() for e in listed], np.int64)

    def __repr__(self) -> str:
        return f"Lexicon({len(self._entries)} entries in {self.names})"

    def similarity(self, tokens: Sequence[str], max_length: int) -> Floats:
        """`[start, length - 1, dictionary]`: the span's similarity to the closest entry."""
        words = list(map(_word, tokens))
        local = {word: j for j, word in enumerate(dict.fromkeys(["", *words]))}
        known = np.array([self._words.get(word, -1) for word in local])
        text = np.array([local[word] for word in words], np.int64)
        visible = self._entries[:, 2] != self._sources.get(tuple(tokens), UNSEEN)
        out = np.zeros((len(tokens), min(max_length, len(tokens)), len(self.names)))
        _jaccard(text, known, self._starts, self._holders, self._entries, visible, out)
        return out

    def _internal(self, labelled: Any) -> Iterator[tuple[str, Sequence[str], int]]:
        if labelled is None:
            return
        if not isinstance(labelled, tuple | list) or len(labelled) != 2:
            raise ValueError(f"labelled must be a pair (tokens, y), not {labelled!r:.60}")
        sequences, y = map(list, labelled)
        if len(sequences) != len(y):
            raise ValueError(f"labelled has {len(sequences)} sequences but {len(y)} label lists")
        for i, (tokens, labels) in enumerate(zip(sequences, map(list, y), strict=True)):
            if not _are_strings(tokens) or len(tokens) != len(labels):
                raise ValueError(f"labelled: sequence {i} must be a list of {len(labels)} strings")
            tokens = tuple(tokens)
            source = self._sources.setdefault(tokens, len(self._sources))
            for start, stop, field in spans(labels):
                if _is_whole(labels, start, stop):
                    yield f"known {field}", tokens[start:stop], source


def _external(dictionaries: Any) -> Iterator[tuple[str, Sequence[str], int]]:
    if dictionaries is not None and not isinstance(dictionaries, Mapping):
        raise ValueError("dictionaries must map names to entries, such as {'city': ['Pune']}")
    for name, entries in (dictionaries or {}).items():
        if not _are_strings(entries):
            raise ValueError(f"dictionaries[{name!r}] must be a list of strings")
        yield from ((str(name), entry.split(), SHARED) for entry in entries)


def _are_strings(items: Any) -> bool:
    listed = isinstance(items, Collection) and not isinstance(items, str)
    return listed and all(isinstance(item, str) for item in items)


def _is_whole(labels: Sequence[Any], start: int, stop: int) -> bool:
    """Whether no unknown neighbour could belong to the segment."""
    opens = start == 0 or labels[start - 1] is not None or split_label(labels[start])[0] == "B"
    return opens and (stop == len(labels) or labels[stop] is not None)


@lru_cache(maxsize=1 << 16)
def _word(token: str) -> str:
    """What is compared of a token: nothing, if it is only punctuation."""
    return fold(token) if any(map(str.isalnum, token)) else ""


@kernel
def _jaccard(
    text: Ints, known: Ints, starts: Ints, holders: Ints, entries: Ints, visible: Flags, out: Floats
) -> None:
    """Grow each span by a token at a time, counting the words that it shares with each entry.

    `text` numbers the tokens' words, with 0 for punctuation. Word j is `w = known[j]` of the
    lexicon, or -1, and occurs in the entries `holders[starts[w]:starts[w + 1]]`.
    """
    common, touched = np.zeros(len(entries), np.int64), np.zeros(len(entries), np.int64)
    seen_from = np.zeros(len(known), np.int64)
    for start in range(len(text)):
        n_touched = size = 0
        for d in range(min(out.shape[1], len(text) - start)):
            j = text[start + d]
            if j > 0 and seen_from[j] <= start:
                seen_from[j], size, w = start + 1, size + 1, known[j]
                for e in holders[starts[w] : starts[w + 1]] if w >= 0 else holders[:0]:
                    if visible[e]:
                        if common[e] == 0:
                            touched[n_touched] = e
                            n_touched += 1
                        common[e] += 1
            for e in touched[:n_touched]:
                similarity = common[e] / (size + entries[e, 1] - common[e])
                out[start, d, entries[e, 0]] = max(out[start, d, entries[e, 0]], similarity)
        for e in touched[:n_touched]:
            common[e] = 0
