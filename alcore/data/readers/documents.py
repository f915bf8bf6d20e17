"""The documents of a file's records: their ids, and how the parts of an export fit together."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any
from unicodedata import normalize

from alcore._utils.text import MOST_LINE_BYTES, check_size
from alcore.data.corpus import Corpus, Document, Origin, Reading, joined
from alcore.data.readers.fields import Chosen, Item, Status, builtin, by_role, is_blank, position
from alcore.data.tokenizing import Offsets

START = "document_start"  # the field that says where a record's text lies in its document


def places(corpus: Corpus) -> list[dict[str, Any]]:
    """The fields that put each instance back in its document. A column's ids have one type."""
    ids = [origin.document.id for origin in corpus.origins]
    if not all(isinstance(name, int) for name in ids):
        ids = list(map(str, ids))
    return [{"document": x, START: o.start} for x, o in zip(ids, corpus.origins, strict=True)]


def typed_ids(cells: list[Any]) -> list[Any]:
    """Ids from a file without types: whole numbers if all are, which 007 is not."""
    bare = [None if is_blank(cell) else str(cell).removesuffix(".0") for cell in cells]
    if all(cell is None or re.fullmatch(r"0|-?[1-9][0-9]{0,17}", cell) for cell in bare):
        return [None if cell is None else int(cell) for cell in bare]
    return cells


def is_part(item: Item) -> bool:
    """Whether alcore wrote a record, as a part of a document."""
    return item.status is Status.EXPORTED or START in item.fields


def origins_of(
    items: Sequence[Item], texts: Sequence[str], chosen: Chosen, read: Collection[Any]
) -> list[Origin]:
    """Each record as a document, which keeps the fields that were not `read`."""
    ids = [_id(by_role(item.fields, chosen).get("id")) for item in items]
    origins = []
    for item, text, name in zip(items, texts, _or_positions(ids, items), strict=True):
        rest = {key: value for key, value in item.fields.items() if key not in read}
        origins.append(item.origin or Origin(Document(name, text, rest)))
    return origins


def assembled(
    items: list[Item], texts: list[str], starts: list[int | None], chosen: Chosen, reading: Reading
) -> tuple[list[Origin], list[int] | None]:
    """The origins and `documents` of records that are parts, with spaces for what lay between.

    Parts that have no start, or were edited so that they overlap, get a line each.
    """
    ids = [_id(_document(item, chosen)) for item in items]
    names = _or_positions(ids, items)
    origins, parts = joined(texts, names), defaultdict(list)
    for i, name in enumerate(names):
        if (start := starts[i]) is not None and start >= 0:
            parts[name].append((start, i))
    check_size("the text of the documents", sum(max(own)[0] for own in parts.values()))
    sizes = Counter(names)
    for name, own in parts.items():
        text = _laid_out((start, texts[i]) for start, i in sorted(own))
        if len(own) == sizes[name] and all(text.startswith(texts[i], start) for start, i in own):
            document = Document(name, text)
            for start, i in own:
                origins[i] = Origin(document, start)
        else:
            reading.note("some instances overlap in their document, so it has a line for each")
    if ids.count(None) == len(ids):
        return origins, None
    return origins, ids if all(isinstance(x, int) for x in ids) else numbered(names)


def spelt_out(tokens: list[str], offsets: Offsets) -> str | None:
    """The text that has these tokens at these offsets, if there is one."""
    if len(offsets) != len(tokens) or not all(0 <= a <= b < MOST_LINE_BYTES for a, b in offsets):
        return None
    pieces = [
        (a, token if len(token) == b - a else normalize("NFD", token))
        for token, (a, b) in zip(tokens, offsets, strict=True)
    ]
    if any(len(piece) > b - a for (_, piece), (a, b) in zip(pieces, offsets, strict=True)):
        pieces = [(a, token) for token, (a, _) in zip(tokens, offsets, strict=True)]
    text = _laid_out(pieces)
    return text if all(text.startswith(piece, a) for a, piece in pieces) else None


def _laid_out(pieces: Iterable[tuple[int, str]]) -> str:
    """Pieces in the order of their starts, with spaces between. Of an overlap, the first stays."""
    parts, end = [], 0
    for start, piece in pieces:
        parts.append(" " * (start - end) + piece[max(end - start, 0) :])
        end += len(parts[-1])
    return "".join(parts)


def numbered(keys: Iterable[Hashable]) -> list[int]:
    """For each key, how many others came before its first occurrence."""
    numbers: dict[Hashable, int] = {}
    return [numbers.setdefault(key, len(numbers)) for key in keys]


def _document(item: Item, chosen: Chosen) -> Any:
    j = position(tuple(item.fields), "document") if chosen.get("id") is None else None
    return by_role(item.fields, chosen).get("id") if j is None else list(item.fields.values())[j]


def _id(cell: Any) -> Any:
    """A string, a whole number or `None`. With a row for each token, the first row has it."""
    cell = builtin(cell[0] if isinstance(cell, list) and cell else cell)
    if is_blank(cell) or (isinstance(cell, float) and cell != cell):
        return None
    if isinstance(cell, float) and cell.is_integer():  # as in a column of pandas with a gap
        return int(cell)
    return cell if type(cell) in (str, int) else str(cell)


def _or_positions(ids: list[Any], items: Sequence[Item]) -> list[Hashable]:
    """Among records with ids, a position is written `#3`, so that it is not taken for one."""
    if ids.count(None) == len(ids):
        return [item.position for item in items]
    return [f"#{item.position}" if x is None else x for x, item in zip(ids, items, strict=True)]
