"""From characters to tokens and sentences, each with its offsets."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import accumulate, islice, pairwise
from typing import Any
from unicodedata import normalize

import regex

from alcore._utils.checks import MOST_TOKENS, check_length, one_of
from alcore.data.spans import split_label

Offsets = list[tuple[int, int]]
Tokenizer = str | Callable[[str], Iterable[str]]
ADVICE_TO_SPLIT = "split it, as alcore.read(..., sentences=True) does"

# A word may hold any combining mark and the joiners, and start with those of the listed ranges.
# Emoji's marks and joiners follow no letter, so they stay apart.
_LETTERS = r"\p{L}\p{N}_\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_PATTERNS: dict[str, Any] = {
    "whitespace": re.compile(r"\S+"),
    "words": regex.compile(
        rf"[{_LETTERS}][{_LETTERS}\p{{M}}\u180e\u200c\u200d\u2060]*|[^\s\x1c-\x1f]"
    ),
    "characters": re.compile(r"\S"),
}

# Most words and most offsets recur, and one object for each takes a fraction of the memory.
_composed = lru_cache(maxsize=1 << 16)(partial(normalize, "NFC"))
_shared = lru_cache(maxsize=1 << 14)(lambda span: span)

_CLOSERS = "\"'”’»)]」』）"
_END = re.compile(rf"([.!?…؟۔।॥。！？])[{re.escape(_CLOSERS)}]*$")
_ABBREVIATION = re.compile(
    r"(?<!\w)([^\W\d_]|Mrs?|Ms|Dr|Prof|Sra?|St|Mt|Jr|Gen|Gov|Sen|Fig|No|vs|cf|al)\.$"
)
_PARAGRAPH = re.compile(r"\n[^\S\n]*\n")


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
    return text[first:last], [(start - first, end - first) for start, end in offsets]


def sentence_starts(text: str, offsets: Offsets, y: list[Any] | None) -> Iterator[int]:
    """The first token of each sentence but the first. None is inside a span of `y`."""
    for t, ((_, end), (start, stop)) in enumerate(pairwise(offsets), 1):
        if y is not None and split_label(y[t])[0] in ("I", "E"):
            continue
        before, gap, after = text[max(0, end - 12) : end], text[end:start], text[start:stop]
        if _PARAGRAPH.search(gap) or _ends_sentence(before, gap, after):
            yield t


def _ends_sentence(before: str, gap: str, after: str) -> bool:
    mark = _END.search(before)
    if not mark or not after.strip(".!?,;:。！？”’»)]」』）"):
        return False
    if mark[1] in "。！？":
        return True
    stands_alone = before[: mark.start()][-1:].isspace()
    goes_on = after[0].islower() or _ABBREVIATION.search(before)
    return bool(gap) and (stands_alone or not goes_on)
