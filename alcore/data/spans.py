"""Spans, the schemes that write them as labels (Tjong Kim Sang & Veenstra), and their F1."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from alcore._utils.checks import one_of

OUTSIDE = "O"
SCHEMES = ("IOB1", "IOB2", "BIOES")

_PREFIXED = re.compile(r"([BIESLUM])-(.+)|([BI])")
#: BILOU and BMES are BIOES in other letters.
_SYNONYMS = {"L": "E", "U": "S", "M": "I"}


@lru_cache(maxsize=1024, typed=True)
def split_label(label: Any) -> tuple[str, Any]:
    """`("B", "PER")` for `B-PER`. The prefix is one of B, I, E and S, or empty if there is none."""
    if isinstance(label, str) and (match := _PREFIXED.fullmatch(label)):
        prefix = match[1] or match[3]
        return _SYNONYMS.get(prefix, prefix), match[2] or ""
    return "", label


def is_prefixed(labels: Iterable[Any]) -> bool:
    """Whether a set of labels writes spans: each is `O` or like `B-PER`, and not all are `O`."""
    parts = [split_label(label) for label in set(labels) - {OUTSIDE, None}]
    prefixes = {prefix for prefix, _ in parts}
    return all(map(all, parts)) and (prefixes == {"S"} or bool(prefixes & {"B", "I"}))


def spans(labels: Sequence[Any]) -> list[tuple[int, int, Any]]:
    """The `(start, end, type)` of each span, `end` excluded, in whichever scheme.

    As in CoNLL's scorer, an `I-X` that continues nothing starts a span. Among labels without a
    prefix, a span is a run of equal ones. `O` and `None` are in no span.
    """
    found: list[tuple[int, int, Any]] = []
    is_open = False
    for t, label in enumerate(labels):
        if label is None or label == OUTSIDE:
            is_open = False
            continue
        prefix, kind = split_label(label)
        if is_open and prefix not in ("B", "S") and found[-1][2] == kind:
            found[-1] = (found[-1][0], t + 1, kind)
        else:
            found.append((t, t + 1, kind))
        is_open = prefix not in ("E", "S")
    return found


def span_labels(
    found: Iterable[tuple[int, int, Any]], length: int, *, scheme: str = "IOB2"
) -> list[str]:
    """The labels of `length` tokens that write the given spans: the inverse of `spans`."""
    one_of("scheme", scheme, SCHEMES)
    labels, last_end, last_kind = [OUTSIDE] * length, 0, None
    for start, end, kind in sorted(found, key=lambda span: span[:2]):
        if not last_end <= start < end <= length:
            raise ValueError(
                f"the span {(start, end, kind)} is empty, overlaps another "
                f"or lies outside the {length} tokens"
            )
        prefixes = ["B", *"I" * (end - start - 1)]
        if scheme == "BIOES":
            prefixes[-1] = "E" if end - start > 1 else "S"
        elif scheme == "IOB1" and (last_end, last_kind) != (start, kind):
            prefixes[0] = "I"
        labels[start:end] = [prefix if kind == "" else f"{prefix}-{kind}" for prefix in prefixes]
        last_end, last_kind = end, kind
    return labels


def convert(labels: Sequence[Any], *, scheme: str = "IOB2") -> list[str | None]:
    """The same spans in another scheme. `None` stays unknown.

    A label beside an unknown one may not say whether its span goes on there. Then `I-X` stays
    `I-X` and `B-X` stays `B-X`, and in BIOES, which must know, the label becomes unknown.
    """
    found = spans(labels)
    written: list[str | None] = list(span_labels(found, len(labels), scheme=scheme))
    for start, end, kind in found:
        if start and labels[start - 1] is None:
            begins = split_label(labels[start])[0] in ("B", "S")
            prefix = "B" if begins else "I"
            if scheme == "BIOES" and end - start == 1:
                prefix = "S" if begins else "E"
            written[start] = prefix if kind == "" else f"{prefix}-{kind}"
        may_go_on = end < len(labels) and labels[end] is None
        if scheme == "BIOES" and may_go_on and split_label(labels[end - 1])[0] not in ("E", "S"):
            written[end - 1] = None
    return [None if old is None else new for old, new in zip(labels, written, strict=True)]


def count_matches(true: set[Any], predicted: set[Any]) -> list[Counter[Any]]:
    """The right, the predicted and the true items of each class. An item ends in its class."""
    return [Counter(item[-1] for item in items) for items in (true & predicted, predicted, true)]


def f1(true: set[Any], predicted: set[Any], average: str | None = "micro") -> Any:
    """2·|right| / (|true| + |predicted|), or 0 if there are none. `average` is as in `span_f1`."""
    one_of("average", average, ("micro", "macro", None))
    right, found, wanted = count_matches(true, predicted)
    total = found + wanted
    if average == "micro":
        return 2 * right.total() / max(total.total(), 1)
    each = {kind: 2 * right[kind] / total[kind] for kind in sorted(total, key=str)}
    return each if average is None else sum(each.values()) / max(len(each), 1)
