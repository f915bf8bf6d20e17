"""A corpus that remembers its characters, and from characters to tokens and sentences."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from functools import lru_cache, partial
from itertools import accumulate, islice, pairwise
from typing import Any
from unicodedata import normalize

import regex

from alcore._utils.checks import MOST_TOKENS, check_length, one_of
from alcore.data.corpus import Corpus
from alcore.data.spans import is_prefixed, split_label

Offsets = list[tuple[int, int]]
Tokenizer = str | Callable[[str], Iterable[str]]
SOURCES = ("given", "inferred", "predicted", "audit")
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


@dataclass(frozen=True, repr=False)
class Texts(Corpus):
    """A `Corpus` with the text of each instance.

    Attributes:
        text: the text as it was read, or else the tokens with a space between them.
        offsets: the start and the end of each token in it.
        sources: for each label "given", "inferred", "predicted" or "audit", and `None` where there
            is none. An audit's label is a person's, but training must not see it.
    """

    text: list[str] = field(default_factory=list)
    offsets: list[Offsets] = field(default_factory=list)
    sources: list[list[str | None]] = field(default_factory=list)

    @property
    def given(self) -> list[list[Any]]:
        """`y` with only the labels that people gave for training."""
        return [
            [label if source == "given" else None for label, source in zip(*row, strict=True)]
            for row in zip(self.y, self.sources, strict=True)
        ]

    def __add__(self, more: "Texts") -> "Texts":
        names = [f.name for f in fields(self) if f.name != "reading"]
        pairs = {name: (getattr(self, name), getattr(more, name)) for name in names}
        joined: dict[str, Any] = {
            k: None if None in ab else ab[0] + ab[1] for k, ab in pairs.items()
        }
        if self.documents is not None or more.documents is not None:
            ours, theirs = (part.documents or range(len(part)) for part in (self, more))
            shift = max(ours, default=-1) + 1 - min(theirs, default=0)
            joined["documents"] = [*ours, *(number + shift for number in theirs)]
        return Texts(**joined)


def as_texts(corpus: Corpus | Iterable[Sequence[str]]) -> Texts:
    """A corpus or lists of tokens, with all that `Texts` has."""
    if isinstance(corpus, Texts):
        return corpus
    if not isinstance(corpus, Corpus):
        rows = list(corpus)
        if any(isinstance(row, str) for row in rows):
            raise ValueError("text must be a corpus or lists of tokens; see alcore.read")
        tokens = [composed(row) for row in rows]
        corpus = Corpus(tokens, [[None] * len(row) for row in tokens])
    return Texts(
        **vars(corpus),
        text=[" ".join(tokens) for tokens in corpus.tokens],
        offsets=[spaced(tokens) for tokens in corpus.tokens],
        sources=[[None if label is None else "given" for label in row] for row in corpus.y],
    )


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


def by_sentence(corpus: Texts) -> Texts:
    """Each sentence as an instance. No span is cut, and `documents` says what belonged together."""
    are_spans = is_prefixed(corpus.labels)
    pieces = [
        (i, a, b)
        for i, (text, offsets, y) in enumerate(
            zip(corpus.text, corpus.offsets, corpus.y, strict=True)
        )
        if offsets
        for a, b in pairwise([0, *_starts(text, offsets, y if are_spans else None), len(offsets)])
    ]

    def cut(column: list[list[Any]]) -> list[list[Any]]:
        return [column[i][a:b] for i, a, b in pieces]

    places = cut(corpus.offsets)
    texts = (corpus.text[i] for i, _, _ in pieces)
    return Texts(
        cut(corpus.tokens),
        cut(corpus.y),
        corpus.tags and cut(corpus.tags),
        [corpus.documents[i] if corpus.documents else i for i, _, _ in pieces],
        text=[text[own[0][0] : own[-1][1]] for text, own in zip(texts, places, strict=True)],
        offsets=[[(a - own[0][0], b - own[0][0]) for a, b in own] for own in places],
        sources=cut(corpus.sources),
        reading=corpus.reading,
    )


def _starts(text: str, offsets: Offsets, y: list[Any] | None) -> Iterator[int]:
    """The first token of each sentence but the first."""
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
