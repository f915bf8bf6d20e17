"""What a writer is given: a corpus whose labels may be known only in part, and its whole spans."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from alcore.data.spans import OUTSIDE, span_labels, spans, split_label
from alcore.data.texts import Texts

_FIRMEST_FIRST = ("given", "audit", "inferred", "predicted")
_TYPELESS = "span"  # the type of the spans that bare B and I write
KEEP_ALL = "alcore's own .jsonl keeps them"


@dataclass(frozen=True, repr=False)
class Export(Texts):
    """A pool with its labels, or a part of it.

    Attributes:
        whole: flags the tokens that were given as part of a whole span.
        numbers: the place of each instance in the pool.
        replaced: the labels from `y` that the user has answered again since opening the log.
    """

    whole: list[list[bool]] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)
    replaced: list[list[Any]] = field(default_factory=list)


def whole_spans(corpus: Export, i: int) -> Iterator[tuple[int, int, Any, str]]:
    """The start, end, type and source of each span that cannot go on into an unknown token.

    Unless it was given whole, or a prefix such as `B-` or `E-` marks an end, the label beyond that
    end decides it. So a span is "predicted" if that label is, and otherwise has the weakest source
    of its own labels.
    """
    labels, whole = corpus.y[i], corpus.whole[i]
    sources: list[Any] = corpus.sources[i]
    for start, end, kind in spans(labels):
        first, last = split_label(labels[start])[0], split_label(labels[end - 1])[0]
        beyond = []
        if start > 0 and first not in ("B", "S") and (first or not whole[start]):
            beyond.append(sources[start - 1])
        if end < len(labels) and last not in ("E", "S") and not whole[end - 1]:
            beyond.append(sources[end])
        if None not in beyond:
            own = max(sources[start:end], key=_FIRMEST_FIRST.index)
            yield start, end, kind, "predicted" if "predicted" in beyond else own


def in_iob2(corpus: Export) -> Iterator[list[Any]]:
    """The labels in IOB2, with `None` also for the tokens of a span that has an unknown end."""
    for i, labels in enumerate(corpus.y):
        found = [(a, b, kind or _TYPELESS) for a, b, kind, _ in whole_spans(corpus, i)]
        written = zip(labels, span_labels(found, len(labels)), strict=True)
        yield [None if new == OUTSIDE and old != OUTSIDE else new for old, new in written]


def complete_instances(corpus: Export, format: str) -> tuple[dict[int, list[Any]], list[str]]:
    """The instances with all their labels, for a format that would show an unknown one as "O"."""
    rows = enumerate(in_iob2(corpus))
    kept = {i: labels for i, labels in rows if None not in labels and corpus.text[i].strip()}
    if not kept:
        advice = "export to .jsonl or .spacy, or pass predict=True to have the model fill them in"
        raise refused("every instance has an unknown label", format, advice)
    if lost := sum(any(labels) for i, labels in enumerate(corpus.y) if i not in kept):
        return kept, [
            f"{lost} partly labelled instance(s) are left out, because this format cannot hold an "
            f"unknown label; {KEEP_ALL}"
        ]
    return kept, []


def refused(problem: str, format: str, advice: str = "export to alcore's own .jsonl") -> ValueError:
    """The error for something that a format cannot hold."""
    return ValueError(
        f"{problem}, which the format {format!r} cannot hold, so nothing was written; {advice}"
    )
