"""From the names that a user gives a `Tagger` to the labels of words."""

from collections.abc import Iterable
from typing import Any

from alcore._utils.checks import check_pool
from alcore.data.spans import OUTSIDE, split_label

_PREFIXES = "B-", "I-"


def word_labels(names: Any, fields: bool) -> list[str]:
    """The labels for types of entity, for their IOB2 labels, or for fields."""
    if isinstance(names, str) or not all(isinstance(x, str) and x for x in names):
        raise ValueError(f"labels must be a list of names such as 'PER', not {names!r:.60}")
    labels = list(names) if fields else _iob2(_types(names))
    check_pool((), len(labels))
    return labels


def check_fields(names: list[str]) -> None:
    """Refuse a field whose name would be read as a place in a span, and lose its beginning."""
    is_scheme = _are_iob2(names) and all(x == OUTSIDE or x.startswith(_PREFIXES) for x in names)
    for name in [] if is_scheme else names:
        if split_label(name)[0]:
            raise ValueError(
                f"the field {name!r} would be read as a label of a scheme such as IOB2; "
                f"rename it, say to {name.lower()!r}"
            )


def check_pairs(labels: list[Any]) -> None:
    """Refuse to add a name such as B-cell, which `extended` takes for a label of the type cell."""
    for name in labels:
        is_prefixed = isinstance(name, str) and name.startswith(_PREFIXES)
        if is_prefixed and not {f"B-{name[2:]}", f"I-{name[2:]}"} <= set(labels):
            raise ValueError(
                f"{name!r} may be a type, or a label of the type {name[2:]!r}; "
                f"add {name[2:]!r}, or both 'B-{name}' and 'I-{name}'"
            )


def extended(names: list[str], new: list[Any]) -> list[str]:
    """What a tagger of entities takes for more types, or for more IOB2 labels."""
    word_labels(new, fields=True)
    kinds = [*_types(names), *(x[2:] if x.startswith(_PREFIXES) else x for x in new)]
    are_plain = all(kind not in (OUTSIDE, "") and not kind.startswith(_PREFIXES) for kind in kinds)
    return list(dict.fromkeys(kinds)) if are_plain else _iob2(kinds)


def _are_iob2(names: list[str]) -> bool:
    """Names stand for themselves, unless "O" or a pair such as B-X and I-X is among them."""
    listed = set(names)
    return OUTSIDE in listed or any(x.startswith("B-") and f"I-{x[2:]}" in listed for x in listed)


def _types(names: list[str]) -> list[str]:
    if not _are_iob2(names):
        if names and all(name.startswith(_PREFIXES) for name in names):
            raise ValueError(
                f"labels such as {names[0]!r} may be types, or IOB2 labels. For the type "
                f"{names[0][2:]!r} list that; for this name, 'B-{names[0]}' and 'I-{names[0]}'"
            )
        return list(names)
    rest = [name for name in names if name != OUTSIDE]
    for name in rest:
        if not name.startswith(_PREFIXES) and name not in ("B", "I"):
            raise ValueError(
                f"labels mixes IOB2 labels, such as 'O' for the words outside all entities, with "
                f"{name!r}. List only the types of entity, and give a type 'O' a longer name"
            )
    return [name[2:] for name in rest]


def _iob2(kinds: Iterable[str]) -> list[str]:
    labels = [f"{p}-{kind}" if kind else p for kind in dict.fromkeys(kinds) for p in "BI"]
    if not labels:
        raise ValueError("labels must name at least one type of entity, such as 'PER'")
    return [OUTSIDE, *labels]
