"""From characters to tokens, each with its offsets."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from itertools import accumulate, islice, pairwise
from typing import Any
from unicodedata import normalize

import regex

from alcore._utils.checks import MOST_TOKENS, check_length, one_of

Offsets = list[tuple[int, int]]
Tokenizer = str | Callable[[str], Iterable[str]]
ADVICE_TO_SPLIT = "split it, as alcore.read(..., sentences=True) does"

#: The scripts that have no spaces between words: those of Chinese and Japanese, Thai and its kin.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\u30fc\uff70\p{Line_Break=SA}"
#: "words" as the taggers of model files up to version 3 have learnt it.
OLD_WORDS = "words-v1"

# A word may hold any combining mark and the joiners, and start with those of the listed ranges.
_FIRST = r"\p{L}\p{N}_\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_REST = rf"{_FIRST}\p{{M}}\u180e\u200c\u200d\u2060"
_START, _INSIDE = (f"[a-z[[{letters}]--[{UNSPACED}]]]" for letters in (_FIRST, _REST))
# Soft hyphens and marks of direction may be inside a word, but no invisible character is a token.
_WORD = rf"{_START}{_INSIDE}*+(?:[\p{{Cf}}--\u200b]++{_INSIDE}++)*+"
_PATTERNS: dict[str, Any] = {
    "whitespace": re.compile(r"\S+"),
    "words": regex.compile(rf"{_WORD}|(?![\s\x1c-\x1f\p{{Cf}}])\X\p{{M}}*", regex.VERSION1),
    "characters": re.compile(r"\S"),
    OLD_WORDS: regex.compile(rf"[{_FIRST}][{_REST}]*|[^\s\x1c-\x1f]"),
}

# Most words and most offsets recur, and one object for each takes a fraction of the memory.
_composed = lru_cache(maxsize=1 << 16)(partial(normalize, "NFC"))
_shared = lru_cache(maxsize=1 << 14)(lambda span: span)


def composed(tokens: Iterable[Any]) -> list[str]:
    """Tokens with their accents composed (NFC), so that a word is the same from any file."""
    return list(map(_composed, map(str, tokens)))


def spaced(tokens: Sequence[str]) -> Offsets:
    """The offsets of tokens that are joined by spaces."""
    starts = accumulate([len(token) + 1 for token in tokens], initial=0)
    return [_shared((a, b - 1)) for a, b in pairwise(starts)]


def locate(text: str, tokens: Iterable[str]) -> Offsets | None:
    """The offsets of tokens in their text, or `None` if they are not all there in order."""
    offsets, end = [], 0
    for token in tokens:
        if (start := text.find(token, end)) < 0:
            return None
        end = start + len(token)
        offsets.append(_shared((start, end)))
    return offsets


def tokenize(text: str, tokenizer: Tokenizer, *, limited: bool = True) -> Offsets:
    """The offsets of the tokens of a text. Too many for an instance are refused if `limited`."""
    if isinstance(tokenizer, str):
        one_of("tokenizer", tokenizer, _PATTERNS)
        matches = _PATTERNS[tokenizer].finditer(text)
        offsets = [_shared(m.span()) for m in islice(matches, MOST_TOKENS + 1 if limited else None)]
    elif (found := locate(text, filter(str.strip, map(str, tokenizer(text))))) is None:
        raise ValueError("the tokenizer must return pieces of the text, unchanged and in order")
    else:
        offsets = found
    if limited:
        check_length(len(offsets), "the instance", ADVICE_TO_SPLIT)
    return offsets


def excerpt(text: str, offsets: Offsets) -> tuple[str, Offsets]:
    """The stretch of a text that some of its tokens cover, and their offsets in that."""
    first, last = offsets[0][0], offsets[-1][1]
    return text[first:last], [_shared((start - first, end - first)) for start, end in offsets]
