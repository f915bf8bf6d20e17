"""The open words that a user looks for: by their spelling, or by their likeness to some others."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any
from unicodedata import normalize

import numpy as np
import regex

from alcore._utils.arrays import Flags, Floats, Ints
from alcore.annotation.state.answers import checked_span
from alcore.annotation.state.sheet import Sheet
from alcore.base.instances import Batch
from alcore.data.tokenizing import UNSPACED

_LETTER = rf"[^\W{UNSPACED}\p{{Hangul}}]"  # Korean joins its particles to a name
_EDGE = rf"(?!(?<={_LETTER}){_LETTER})"  # anywhere but inside a word of a script with spaces
_AT_ONCE = 4096  # words whose vectors are widened together


def found(sheet: Sheet, what: Any, seed: int) -> Iterator[int]:
    """The variables that fit, best first. None is settled, or set aside for the audit."""
    is_free = sheet.mine & ~(sheet.reserve.is_reserved | sheet.held)
    wanted = (sheet.askable() | sheet.stale) & is_free[sheet.batch.owner]
    if isinstance(what, str | re.Pattern | regex.Pattern):
        return _matches(sheet, _pattern_for(what) if isinstance(what, str) else what, wanted, seed)
    if not isinstance(what, tuple) or len(what) != 3:
        raise ValueError(
            f"search takes a word, a compiled pattern or (instance, start, end), not {what!r:.60}"
        )
    i, start, end = checked_span(sheet, *what)
    if sheet.held[i]:
        raise ValueError(f"instance {i} is the audit's, and its like would flatter the scores")
    batch, instances = sheet.batch, np.union1d(sheet.working(sheet.trainable()), [i])
    words = batch.variables(instances)
    example = words.searchsorted(batch.offsets[i] + np.arange(start, end))
    likeness = _likeness(batch.take(instances), example)
    words = words[np.argsort(-likeness, kind="stable")]
    return map(int, words[wanted[words]])


def _pattern_for(phrase: str) -> Any:
    """A pattern for whole words, whatever their case, spacing, apostrophes and form of accents."""
    if not (pieces := regex.findall(rf"{_LETTER}+|\S", normalize("NFC", phrase))):
        raise ValueError("search needs a word to look for")
    spellings = (
        "['’]" if piece in "'’" else "|".join(map(regex.escape, {piece, normalize("NFD", piece)}))
        for piece in pieces
    )
    return regex.compile(r"\s*".join(f"{_EDGE}(?:{x})" for x in spellings) + _EDGE, regex.I)


def _matches(sheet: Sheet, pattern: Any, wanted: Flags, seed: int) -> Iterator[int]:
    """The instances come in a random order, so that the first few are not all of one document."""
    if (corpus := sheet.data.text) is None:
        raise ValueError("the pool has no text to search; pass its tokens as text=")
    for i in np.random.default_rng(seed).permutation(np.flatnonzero(sheet.any(wanted))).tolist():
        for match in pattern.finditer(corpus.text[i]):
            offsets, first = corpus.offsets[i], int(sheet.batch.offsets[i])
            t = bisect_right(offsets, match.start(), key=lambda token: token[1])
            while t < len(offsets) and offsets[t][0] < match.end():
                if wanted[first + t]:
                    yield first + t
                t += 1


def _likeness(batch: Batch, example: Ints) -> Floats:
    """Each word's cosine with the example: of vectors, or else of features weighted by rarity."""
    if (vector := batch.vectors(example).mean(axis=0)).size:
        parts = np.array_split(np.arange(batch.n_variables), batch.n_variables // _AT_ONCE + 1)
        return np.concatenate([batch.vectors(words) @ vector for words in parts])
    rows = batch.features.astype(float)
    rows.data *= np.log((1 + rows.shape[0]) / np.bincount(rows.indices)[rows.indices])
    return rows @ rows[example].sum(axis=0) / np.sqrt(rows.power(2).sum(axis=1) + 1e-12)
