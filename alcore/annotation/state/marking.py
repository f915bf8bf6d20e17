"""From a marked span to the labels that write it."""

from collections.abc import Iterable, Sequence
from typing import Any

from alcore.data.spans import OUTSIDE, is_prefixed, spans, split_label


def kinds(labels: Sequence[Any]) -> list[Any]:
    """What a span can be marked as: the labels without their `B-` and `I-`."""
    return list(dict.fromkeys(split_label(x)[1] for x in labels) if is_prefixed(labels) else labels)


def span_around(labels: Sequence[Any], t: int) -> tuple[int, int, Any]:
    """The start, end and type of the span that holds position t. An "O" is one of its own."""
    return next((span for span in spans(labels) if span[0] <= t < span[1]), (t, t + 1, OUTSIDE))


def marked(
    labels: Sequence[Any], opinions: Iterable[Sequence[Any]], start: int, end: int, kind: Any
) -> dict[int, Any]:
    """The label of each position that a mark sets, and `None` for each that it clears.

    What is left of a span that it overlaps, in any of the `opinions`, is cleared. Only a field that
    gives up one of its ends to another keeps the rest.
    """
    if kind is not None and kind not in kinds(labels):
        raise ValueError(f"unknown type {kind!r}; mark takes one of {kinds(labels)!r:.200}")
    prefixed = is_prefixed(labels)
    if prefixed and any(split_label(label)[0] in ("E", "S") for label in labels):
        raise ValueError("mark takes IOB2 or plain labels, and these are BIOES; convert them")
    new = dict.fromkeys(range(start, end), kind)
    if prefixed and kind not in (None, OUTSIDE):
        new = {t: ("B" if t == start else "I") + (f"-{kind}" if kind else "") for t in new}
    found = [(a, b, own, given[a]) for given in opinions for a, b, own in spans(given)]
    for a, b, own, first in found:
        is_trimmed = not prefixed and own != kind and not (a < start and end < b)
        is_headless = a == end and split_label(first)[0] == "I"
        if (a < end and start < b and not is_trimmed) or is_headless:
            new = dict.fromkeys(range(a, b)) | new
    # Clearing one person's entity can cut into another's.
    entities = [set(range(a, b)) for a, b, _, _ in found] if prefixed else []
    while cut := [own for own in entities if own & new.keys() and own - new.keys()]:
        new = dict.fromkeys(set().union(*cut)) | new
    return dict(sorted(new.items()))
