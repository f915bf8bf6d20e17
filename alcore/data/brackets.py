"""Brackets around words: the phrases and arguments of a sentence, and a tree as labels of spans."""

import re
from collections.abc import Iterable, Sequence
from math import isqrt
from typing import Any, NamedTuple

#: The label of a span that is no phrase.
ABSENT = "-"
Bracket = tuple[int, int, Any]


class Span(NamedTuple):
    """Words `start` to `end - 1`, with a phrase type or a role."""

    start: int
    end: int
    label: str

    def covers(self, start: int, end: int) -> bool:
        return self.start <= start and end <= self.end


class Predicate(NamedTuple):
    """`frame` holds the core roles that the verb's frame file allows, if the corpus has those."""

    lemma: str
    position: int
    arguments: list[Span]
    frame: frozenset[str] | None = None


class Sentence(NamedTuple):
    """`phrases` has each phrase before those inside it, and no traces or function tags."""

    words: list[str]
    tags: list[str]
    phrases: list[Span]
    predicates: list[Predicate]


def phrase_type(label: str) -> str:
    """`NP` for `NP-TMP-1`: a function tag would give the role away."""
    return re.split(r"(?<=.)[-=|]", label)[0]


def role_name(label: str) -> str:
    """One spelling for all corpora: `A2` for `ARG2-with`, `R-AM-LOC` for `R-ARGM-LOC`."""
    return re.sub(r"^((?:[RC]-)?A[0-9A])-.*", r"\1", label.replace("ARG", "A"))


def all_spans(n_words: int) -> list[tuple[int, int]]:
    """The (start, stop) of each variable of a `Tree`: by stop, and then by start."""
    return [(start, stop) for stop in range(1, n_words + 1) for start in range(stop)]


def count_words(n_spans: int, where: str) -> int:
    """The length of the sentence that has this many spans."""
    n = isqrt(2 * n_spans)
    if n * (n + 1) != 2 * n_spans:
        raise ValueError(
            f"{where} has {n_spans} variables, but a tree has one for each span, so n(n + 1) / 2 "
            "for n words; see span_features"
        )
    return n


def tree_labels(phrases: Iterable[Bracket], n_words: int) -> list[str]:
    """The label of each span, from (start, stop, type) of the phrases, outer ones first.

    Phrases over the same words make one label, such as "S VP".
    """
    chains: dict[tuple[int, int], list[str]] = {span: [] for span in all_spans(n_words)}
    for start, stop, kind in phrases:
        if (start, stop) not in chains:
            raise ValueError(f"({start}, {stop}) is not a span of {n_words} words")
        chains[start, stop].append(kind)
    return [" ".join(chain) or ABSENT for chain in chains.values()]


def brackets(labels: Sequence[Any]) -> list[Bracket]:
    """The inverse of `tree_labels`: each phrase before those inside it and those to its right."""
    spans = all_spans(count_words(len(labels), "the tree"))
    found = [
        (start, stop, kind)
        for (start, stop), label in zip(spans, labels, strict=True)
        if label not in (ABSENT, None)
        for kind in (label.split(" ") if isinstance(label, str) else [label])
    ]
    return sorted(found, key=lambda bracket: (bracket[0], -bracket[1]))
