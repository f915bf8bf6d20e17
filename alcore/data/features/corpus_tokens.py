"""`token_features` of a whole corpus, a column at a time, which spares a dict for each token."""

from collections.abc import Sequence
from itertools import chain, islice, repeat
from typing import Any, Self

import numpy as np
import pandas as pd

from alcore.base.feature_dicts import Entries, Lists, OnDemand, read_dicts
from alcore.base.shared_rows import NONE, Coded, SharedRows, coded
from alcore.data.features import tokens as definition
from alcore.data.features.tokens import OUTSIDE, WINDOW, spelling, token_features

Words = Sequence[str]


class TokenFeatures(OnDemand):
    """The `token_features` of a sequence, with the default options."""

    def __init__(self, tokens: Words, tags: Words | None) -> None:
        super().__init__(len(tokens), token_features, tokens, tags)

    @classmethod
    def read_together(cls, tables: list[Self]) -> Entries | None:
        sentences, tags = zip(*(table.arguments for table in tables), strict=True)
        n_tags = [None if own is None else len(own) for own in tags]
        tags_fit = set(n_tags) == {None} or n_tags == list(map(len, sentences))
        if not tags_fit or not all(map(isinstance, chain.from_iterable(sentences), repeat(str))):
            return None  # and `token_features` says what is wrong
        return _Columns(sentences, tags).rows().entries()


class _Columns:
    """A corpus as arrays with an entry for each token."""

    def __init__(self, sentences: Sequence[Words], tags: Sequence[Words | None]) -> None:
        self.sentences, self.tags = sentences, tags
        self.lengths = np.array(list(map(len, sentences)))
        self.owner = np.repeat(np.arange(len(sentences)), self.lengths)
        self.word, distinct = coded(chain.from_iterable(sentences))
        self.spellings = list(map(spelling, distinct))
        self.tag = np.array([str(tag) for own in tags if own is not None for tag in own], object)

    def rows(self) -> SharedRows:
        """The features, in the order in which `token_features` adds them."""
        rows, owner, lengths = SharedRows(), self.owner, self.lengths
        rows.add(_read([self.spellings]), self.word)
        for name in "stem", "shape":
            self._add_window(rows, name, self._column(name))
        if len(self.tag):
            self._add_window(rows, "tag", self.tag)
        t = np.arange(len(owner)) - (np.cumsum(lengths) - lengths)[owner]
        rows.add_values("position", 10 * t // lengths[owner], list("0123456789"))
        rows.add_values("last[-1]", *coded(np.where(t, np.roll(self._column("last"), 1), OUTSIDE)))
        if len(self.tag):
            rows.add_values("word tag", *_joined(coded(self._column("word")), coded(self.tag)))
        self._add_phrases(rows)
        return rows

    def _column(self, key: str) -> np.ndarray:
        return np.array([row[key] for row in self.spellings], object)[self.word]

    def _add_window(self, rows: SharedRows, name: str, values: np.ndarray) -> None:
        places = np.arange(len(values)) + WINDOW * (self.owner + 1)
        padded = np.full(places[-1] + WINDOW + 1, OUTSIDE, object)
        padded[places] = values
        words = grams = coded(padded)
        for size, keys in definition.ngram_keys(name, WINDOW):
            if size > 1:
                grams = _joined(grams, (words[0][size - 1 :], words[1]))
            codes, distinct = grams
            if size == 1 and "" in distinct:
                codes = np.where(codes == distinct.index(""), NONE, codes)
            for first, key in keys:
                if key not in self.spellings[0]:
                    rows.add_values(key, codes[places + first], distinct)

    def _add_phrases(self, rows: SharedRows) -> None:
        """They take a dict for each token, in the sequences that have them."""
        marked, bare = (
            np.bincount(self.owner, np.array(list(map(holds, self.spellings)))[self.word])
            for holds in (definition.is_marked, definition.is_bare)
        )
        has_phrases = definition.is_attached(marked, bare)
        has_phrases |= [bool(definition.line_ends(own)) for own in self.tags]
        tables = [
            OnDemand(self.lengths[i], _phrase_features, self.sentences[i], self.tags[i])
            for i in np.flatnonzero(has_phrases).tolist()
        ]
        inside = has_phrases[self.owner]
        rows.add(_read(tables), np.where(inside, np.cumsum(inside) - 1, NONE))


def _joined(left: Coded, right: Coded) -> Coded:
    """The values of two columns with a space between them, as far as the right one reaches."""
    (first, heads), (second, tails) = left, right
    codes, pairs = pd.factorize(first[: len(second)].astype(np.int64) * len(tails) + second)
    j, k = np.divmod(pairs, len(tails))
    joined = list(
        map(" ".join, zip(np.array(heads, object)[j], np.array(tails, object)[k], strict=True))
    )
    if any(" " in tail for tail in tails):  # then two pairs can read alike
        merged, joined = coded(joined)
        codes = merged[codes]
    return codes, joined


def _phrase_features(tokens: Words, tags: Words | None) -> list[dict[str, Any]]:
    rows = [spelling(token).copy() for token in tokens]
    sizes = list(map(len, rows))
    definition.add_phrases(rows, tags)
    return [dict(islice(row.items(), size, None)) for row, size in zip(rows, sizes, strict=True)]


def _read(tables: list[Any]) -> Entries:
    return read_dicts(list(enumerate(tables)), "token", Lists({}))
