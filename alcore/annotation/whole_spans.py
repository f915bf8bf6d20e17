"""The spans whose type and both ends are known, among labels that may be known only in part."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from alcore.data.spans import spans, split_label
from alcore.data.texts import Texts

_FIRMEST_FIRST = ("given", "audit", "inferred", "predicted")


@dataclass(frozen=True, repr=False)
class Labelled(Texts):
    """A pool with its labels, or a part of it.

    Attributes:
        whole: flags the tokens that were given as part of a whole span.
        numbers: the place of each instance in the pool.
        replaced: the labels from `y` that the user has answered again since opening the log.
    """

    whole: list[list[bool]] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)
    replaced: list[list[Any]] = field(default_factory=list)


def whole_spans(corpus: Labelled, i: int) -> Iterator[tuple[int, int, Any, str]]:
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
