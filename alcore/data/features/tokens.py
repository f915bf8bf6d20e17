"""The lecture's features of a token: words, orthography, tags and dictionaries, in a window."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise, repeat
from typing import Any

from alcore._utils.checks import whole_number

LONGEST_PHRASE = 12  # a longer one is cut, which bounds the features of a token
WINDOW = 2
OUTSIDE = "\n"  # the value beyond either end; a line break cannot be part of a token
LINE_ENDS = "end", "alone"  # tags of a token's place in its line
#: How far a column's single values, pairs and triples reach; 0 is the whole window.
_REACH = {"stem": (0, 1), "shape": (0, 1), "tag": (0, 0, 0)}

Row = dict[str, Any]


def token_features(
    tokens: Sequence[str],
    tags: Sequence[str] | None = None,
    *,
    dictionaries: Mapping[str, Collection[str]] | None = None,
    window: int = WINDOW,
) -> list[dict[str, Any]]:
    """One feature dict for each token of a sequence, in any script.

    A token is described by its word, affixes and shape, by the stems, shapes, tags and dictionary
    matches around it, and by its position. Where punctuation is attached to words, as in citations,
    it is also described by the phrase that it stands in.

    Args:
        tokens: the words.
        tags: one for each token, such as its part of speech or its place in a line.
        dictionaries: lists of entries by name, such as `{"city": ["Pune", "New York"]}`. An entry
            may have several words, and matches whatever their case and outer punctuation. Make a
            large one a `frozenset`, which is not copied for each sequence.
        window: how many tokens to the left and to the right a token sees.
    """
    whole_number("window", window, 0)
    if isinstance(tokens, str) or not all(map(isinstance, tokens, repeat(str))):
        raise ValueError(f"tokens must be a list of strings, one a word, not {tokens!r:.60}")
    if tags is not None and len(tags) != len(tokens):
        raise ValueError(f"there are {len(tags)} tags for {len(tokens)} tokens")
    rows = list(map(dict.copy, map(_spelling, tokens)))
    columns = {"stem": [row["stem"] for row in rows], "shape": [row["shape"] for row in rows]}
    if tags is not None:
        columns["tag"] = list(map(str, tags))
    for name, entries in (dictionaries or {}).items():
        if isinstance(entries, str):
            raise ValueError(f"dictionaries[{name!r}] must be a list of entries, not one string")
        columns[f"in {name}"] = _matches(list(map(fold, tokens)), frozenset(entries))

    for name, values in columns.items():
        _add_window(rows, name, values, window)
    before = OUTSIDE
    for row, position in zip(rows, _positions(len(rows)), strict=True):
        row["position"] = position
        if window:
            row["last[-1]"] = before
            before = row["last"]
    line_ends = []
    if tags is not None:
        line_ends = [t for t, tag in enumerate(tags, 1) if tag in LINE_ENDS]
        for row, tag in zip(rows, columns["tag"], strict=True):
            row["word tag"] = f"{row['word']} {tag}"
    if line_ends or sum(map(_attachment, tokens)) > 0:
        _add_phrases(rows, line_ends)
    return rows


def _add_window(rows: list[Row], name: str, values: list[str], window: int) -> None:
    """Give each token the values of a column around it, and their n-grams."""
    grams = padded = [OUTSIDE] * window + values + [OUTSIDE] * window
    for size, keys in enumerate(_ngram_keys(name, window), 1):
        if size > 1:
            grams = [f"{a} {b}" for a, b in zip(grams, padded[size - 1 :], strict=False)]
        for first, key in keys:
            for row, value in zip(rows, grams[first:]):  # noqa: B905  (a keyword slows `zip`)
                if value:
                    row[key] = value


@lru_cache(maxsize=256)
def _positions(n: int) -> str:
    """The tenth of a sequence of `n` tokens in which each one stands."""
    return "".join(str(10 * t // n) for t in range(n))


@lru_cache(maxsize=256)
def _ngram_keys(name: str, window: int) -> list[list[tuple[int, str]]]:
    """For each size of a column's n-grams: where each starts in the window, and its key."""
    sizes = []
    for size, reach in enumerate(_REACH.get(name, (1,)), 1):
        reach, keys = min(reach or window, window), []
        for first in range(-reach, reach - size + 2):
            key = f"{name}[{first}]" if size == 1 else f"{name}[{first}:{first + size}]"
            if (first, size) != (0, 1):
                keys.append((window + first, key))
            elif name not in ("stem", "shape"):  # which a word has of its own
                keys.append((window, name))
        sizes.append(keys)
    return sizes


def fold(token: str) -> str:
    """The token without case or the punctuation around it: what two mentions of a word share."""
    word = unicodedata.normalize("NFKC", token).casefold()
    if word.isalpha():
        return word
    inner = [j for j, c in enumerate(word) if unicodedata.category(c)[0] in "LMN"]
    return word[inner[0] : inner[-1] + 1] if inner else word


def shape(token: str) -> str:
    """`Xx-d.` for `Ariane-5.`: runs of capitals, small letters, caseless letters and digits."""
    return _runs("".join(map(_class, token)))


@lru_cache(maxsize=1 << 12)
def _runs(classes: str) -> str:
    return re.sub(r"(.)\1+", r"\1", classes)


@lru_cache(maxsize=1 << 12)
def _class(character: str) -> str:
    return _CLASSES.get(unicodedata.category(character), character)


_CLASSES = {"Lu": "X", "Lt": "X", "Ll": "x", "Lo": "o", "Nd": "d", "Lm": "", "Mn": "", "Mc": ""}
_ALPHANUMERIC = frozenset("Xxod")
_OPENING, _CLOSING = frozenset('"`“„«「'), re.compile(r"\W*[\"'”»」]")
_AFFIXES = [(size, f"prefix{size}", f"suffix{size}") for size in range(1, 5)]
_DIGIT, _YEAR, _RANGE = map(re.compile, (r"\d", r"(?<!\d)(1[89]|20)\d\d(?!\d)", r"\d[-–]+\d"))


@lru_cache(maxsize=1 << 16)
def _spelling(token: str) -> Row:
    """The features that a word has wherever it stands."""
    token = unicodedata.normalize("NFKC", token)
    word = token.casefold()
    stem = word if word.isalpha() else _DIGIT.sub("0", fold(token))
    features: Row = {
        "bias": 1.0,
        "word": word,
        "stem": stem,
        "shape": shape(token),
        "first": token and _class(token[0]),
        "last": token and _class(token[-1]),
        "length": str(min(len(stem), 8)),
    }
    for size, prefix, suffix in _AFFIXES[: max(len(stem) - 1, 0)]:
        features[prefix], features[suffix] = stem[:size], stem[-size:]
    if token.isupper():
        features["capitals"] = 1.0
    if word.isalpha():
        return features
    flags = {
        "year": _YEAR.search(token),
        "range": _RANGE.search(token),
        "hyphen": "-" in stem,
        "email": "@" in stem,
        "url": "://" in stem or stem.startswith("www."),
    }
    return features | {name: 1.0 for name, holds in flags.items() if holds}


@lru_cache(maxsize=1 << 16)
def _attachment(token: str) -> int:
    """The sum over a sequence is positive if most of its punctuation is attached to its words."""
    row = _spelling(token)
    is_bare = _ALPHANUMERIC.isdisjoint(row["shape"])
    return _is_marked(row) - 2 * is_bare


def _is_marked(row: Row) -> bool:
    """Whether a token ends in punctuation, an initial's full stop excepted."""
    is_initial = row["last"] == "." and row["length"] == "1"
    return row["last"] not in ("X", "x", "o", "d", "") and not is_initial


def _add_phrases(rows: list[Row], line_ends: list[int]) -> None:
    """Tell each token the words of its phrase, and what the punctuation before it has opened.

    A phrase ends with attached punctuation, or with its line.
    """
    ends = line_ends + [t for t, row in enumerate(rows, 1) if _is_marked(row)]
    for start, end in pairwise(sorted({0, *ends, len(rows)})):
        for first in range(start, end, LONGEST_PHRASE):
            phrase = rows[first : min(first + LONGEST_PHRASE, end)]
            words = {f"near:{row['stem']}": len(phrase) ** -0.5 for row in phrase}
            words |= {"phrase first": rows[start]["stem"], "phrase last": rows[end - 1]["stem"]}
            for row in phrase:
                row.update(words)
    state: dict[str, Any] = {"quoted": False, "bracketed": False, "after year": False}
    stops = 0
    for row in rows:
        state["quoted"] |= row["first"] in _OPENING
        state["bracketed"] |= row["first"] == "("
        row.update({name: 1.0 for name, holds in state.items() if holds}, stops=str(min(stops, 4)))
        state["quoted"] = state["quoted"] and not _CLOSING.match(row["word"][::-1])
        state["bracketed"] &= ")" not in row["word"]
        state["after year"] |= "year" in row
        stops += row["last"] in (".", '"') and len(row["stem"]) > 2


def _matches(stems: list[str], entries: frozenset[str]) -> list[str]:
    """B where the longest entry that matches begins, I inside it, and nothing elsewhere."""
    phrases, longest = _phrases(entries)
    marks, t = [""] * len(stems), 0
    while t < len(stems):
        sizes = range(min(longest.get(stems[t], 0), len(stems) - t), 0, -1)
        size = next((k for k in sizes if tuple(stems[t : t + k]) in phrases), 0)
        marks[t : t + size] = ["B", *"I" * (size - 1)][:size]
        t += max(size, 1)
    return marks


@lru_cache(maxsize=32)
def _phrases(entries: frozenset[str]) -> tuple[set[tuple[str, ...]], dict[str, int]]:
    """The entries as words, and for each first word the length of its longest entry."""
    phrases = {tuple(map(fold, entry.split())) for entry in entries} - {()}
    return phrases, {phrase[0]: len(phrase) for phrase in sorted(phrases, key=len)}
