"""Features of whole segments, which no model of single tokens can express."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from alcore._utils.arrays import Floats
from alcore._utils.checks import whole_number
from alcore.base.instances import Instance, LabelledRows
from alcore.data.features.lexicon import Lexicon
from alcore.data.features.tokens import Row, fold, shape, token_features

LEAST_SIMILARITY = 0.2  # below it, most long spans would resemble most dictionaries
LONGEST_PATTERN = 4  # longer ones seldom recur


def segment_features(
    tokens: Sequence[str],
    tags: Sequence[str] | None = None,
    *,
    lexicon: Lexicon | None = None,
    max_length: int = 10,
) -> Instance:
    """A sequence for `Segments`: its `token_features`, and features for each of its short spans.

    A span has its length, the words, shapes and tags at its end, the punctuation around and inside
    it, its pattern of shapes, and its similarity to each dictionary. How it starts is left to the
    features of its first token, which has a label of its own.

    The tokens learn of the dictionaries too, so the result's `features` give a `Chain` as much of
    them as single tokens can hold.

    Args:
        tokens: the words.
        tags: one for each token, such as its part of speech.
        lexicon: the dictionaries.
        max_length: the longest span that has features. Longer segments are still found.
    """
    whole_number("max_length", max_length, 1)
    if lexicon is not None and not isinstance(lexicon, Lexicon):
        raise ValueError(f"lexicon must be a Lexicon(dictionaries), not {lexicon!r:.60}")
    rows = token_features(tokens, tags)
    spans = dict(_spans(list(tokens), None if tags is None else list(tags), max_length))
    if lexicon is not None:
        _add_similarity(lexicon.similarity(tokens, max_length), lexicon.names, rows, spans)
        if tuple(tokens) in lexicon._sources:
            rows = LabelledRows(rows)
    return Instance(rows, parts=list(spans), part_features=list(spans.values()))


def _spans(
    tokens: list[str], tags: list[str] | None, max_length: int
) -> Iterator[tuple[tuple[int, int], Row]]:
    # The extra entry stands beyond either end: it is at index -1 too.
    words, shapes, marks = zip(*map(_spelling, tokens), ("\n", "\n", "\n"), strict=True)
    endings = [
        {"last": words[t], "last shape": shapes[t], "next shape": shapes[t + 1]}
        | ({} if tags is None else {"last tag": str(tags[t])})
        for t in range(len(tokens))
    ]
    for start in range(len(tokens)):
        inner = ""
        for stop in range(start + 1, min(start + max_length, len(tokens)) + 1):
            row: Row = {
                **endings[stop - 1],
                "length": str(stop - start),
                "around": f"{marks[start - 1]} {marks[stop - 1]}",
                "inner": inner,
            }
            if stop - start <= LONGEST_PATTERN:
                row["pattern"] = " ".join(shapes[start:stop])
            yield (start, stop), row
            if marks[stop - 1] not in inner:
                inner = "".join(sorted(inner + marks[stop - 1]))


@lru_cache(maxsize=1 << 16)
def _spelling(token: str) -> tuple[str, str, str]:
    """The word, its shape, and the punctuation mark that it ends in, if any."""
    last = shape(token)[-1:]
    return fold(token), shape(token), "" if last.isalnum() else last


def _add_similarity(
    similarity: Floats, names: list[str], rows: list[Row], spans: dict[tuple[int, int], Row]
) -> None:
    """A span gets its own similarity. A token gets its own, and the best of any span around it."""
    around = np.zeros((len(rows), len(names)))
    for d in range(similarity.shape[1]):
        longer = similarity[: len(rows) - d, d:].max(axis=1)
        np.maximum(around[d:], longer, out=around[d:])
        if d == 0:
            for t, k, value in _cells(similarity[:, 0], 1e-9):
                rows[t][f"word in {names[k]}"], rows[t][f"word like {names[k]}"] = True, value
    for t, k, value in _cells(around, LEAST_SIMILARITY):
        rows[t][f"span like {names[k]}"] = value
    like = [f"like {name}" for name in names]
    for start, d, k, value in _cells(similarity, LEAST_SIMILARITY):
        span = spans[start, start + d + 1]
        span[like[k]] = value
        if value == 1:
            span[f"is {names[k]}"] = rows[start][f"starts {names[k]}"] = True
            rows[start + d][f"ends {names[k]}"] = True
            for row in rows[start + 1 : start + d + 1]:
                row[f"continues {names[k]}"] = True


def _cells(table: Floats, least: float) -> Iterator[tuple[Any, ...]]:
    """The indices and the value of each cell that holds at least `least`."""
    where = np.nonzero(table >= least)
    return zip(*(axis.tolist() for axis in where), table[where].tolist(), strict=True)
