"""The layouts of a table: a row for each instance, for each token or for each span."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import compress, groupby, pairwise
from typing import Any
from unicodedata import normalize

from alcore.data.readers.fields import Item, Status, is_blank, position, roles
from alcore.data.readers.tables import Table
from alcore.data.readers.tools import flat_items
from alcore.data.reading import Reading
from alcore.data.spellings import writes_spans
from alcore.data.texts import SOURCES

Chosen = Mapping[str, Any]
_DOCUMENTS = ("doc", "document", "docid", "documentid", "file", "filename")


def table_items(table: Table, chosen: Chosen, reading: Reading) -> tuple[list[Item], Chosen]:
    """The records of a table, and the user's choices that still apply to them."""
    header, found = table.header, dict(roles(table.header, tuple(chosen.items())))
    for role in found.keys() & {"text", "token", "tokens", "labels"}:
        if header.count(header[found[role]]) > 1:
            where = table.where(0) if table.places else f"{table.prefix}1"
            raise ValueError(f"{where}: two columns are named {header[found[role]]!r}")
    if "tokens" in found and "token" not in found and _one_token_each(table, found["tokens"]):
        found["token"] = found["tokens"]
    filled = [not all(map(is_blank, row)) for row in zip(*table.columns, strict=True)]
    if "token" in found:
        reading.format += ", a row for each token"
        rest = {role: chosen[role] for role in chosen.keys() - {"instance", "text", "token"}}
        items = _by_token(table, found, filled, "instance" in chosen, reading)
        return items, rest | {"tokens": header[found["token"]], "text": None}
    table = replace(
        table,
        columns=[list(compress(column, filled)) for column in table.columns],
        places=list(compress(table.places, filled)),
    )
    if {"text", "start", "end", "labels"} <= found.keys():
        reading.format += ", a row for each span"
        rest = {role: chosen[role] for role in chosen.keys() - {"instance", "start", "end"}}
        return list(_by_span(table, found, reading)), rest
    rows = enumerate(zip(*table.columns, strict=True))
    records = ((table.where(i), dict(zip(header, row, strict=True))) for i, row in rows)
    return flat_items(records, reading), chosen


def as_table(values: list[tuple[str, Any]], chosen: Chosen) -> Table | None:
    """The table that some records are, if each is a row about one token or one span."""
    if not values or not isinstance(values[0][1], Mapping):
        return None
    header = tuple(values[0][1])
    found = roles(header, tuple(chosen.items()))
    if "token" not in found and not {"text", "start", "end", "labels"} <= found.keys():
        return None
    rows = [row for _, row in values]
    if not all(isinstance(row, Mapping) and row.keys() <= set(header) for row in rows):
        return None
    columns = [[row.get(key) for row in rows] for key in header]
    if not all(isinstance(cell, str | int | float | None) for cells in columns for cell in cells):
        return None
    table = Table(header, columns, "", [where for where, _ in values])
    return table if "token" not in found or _one_token_each(table, found["token"]) else None


def _one_token_each(table: Table, j: int) -> bool:
    """Whether a column has one word in each row."""
    cells = (cell for cell in table.columns[j] if not is_blank(cell))
    return all(isinstance(c, str) and not re.search(r"\s|^\[.+\]$", c) for c in cells)


def _by_token(
    table: Table, found: dict[str, int], filled: list[bool], is_chosen: bool, reading: Reading
) -> list[Item]:
    """An instance ends where its number changes, or without such a column at an empty row."""
    header = table.header
    documents = [j for name in _DOCUMENTS if (j := position(header, name)) is not None]
    options = found.get("instance"), found.get("text"), *documents
    numbers = next((j for j in options if j is not None), None)
    rows = list(compress(range(len(filled)), filled))
    columns = [list(compress(column, filled)) for column in table.columns]
    for i, token in zip(rows, columns[found["token"]], strict=True):
        if token is None or (isinstance(token, str) and not token):
            raise ValueError(
                f"{table.where(i)}: the token is missing; if pandas took NA or null for a missing "
                "value, read the table with keep_default_na=False"
            )
    if numbers is None:
        starts = [t for t, (a, b) in enumerate(pairwise(rows), 1) if b > a + 1]
    else:
        reading.taken["instances"] = header[numbers]
        starts = list(_changes(_numbers(columns[numbers], table, rows)))
        for j in () if is_chosen else set(documents) - {numbers}:  # each may count anew
            cells = [None if is_blank(cell) else str(cell) for cell in columns[j]]
            starts = sorted({*starts, *_changes(cells)})
    if not starts and not is_chosen and "instance" not in found and not table.is_export:
        _check_one_instance(table, {*found.values(), numbers}, reading)
    status = Status.EXPORTED if table.is_export else Status.UNSTATED
    sources = columns[found["sources"]] if "sources" in found else [None] * len(rows)
    kept = {}
    for j, column in enumerate(columns):
        if j == found.get("labels") and table.is_export:  # there "" is a label, if it has a source
            pairs = zip(column, sources, strict=True)
            kept[header[j]] = [None if k == "" and s not in SOURCES else k for k, s in pairs]
        elif j == found["token"]:
            kept[header[j]] = column
        elif j != numbers:
            kept.setdefault(header[j], [None if is_blank(cell) else cell for cell in column])
    return [
        Item(table.where(rows[a]), {key: cells[a:b] for key, cells in kept.items()}, status)
        for a, b in pairwise([0, *starts, len(rows)])
        if a < b
    ]


def _check_one_instance(table: Table, read: set[int | None], reading: Reading) -> None:
    """The column with the fewest runs of one value is the likeliest to number the instances."""
    runs = {
        table.header[j]: sum(1 for _ in groupby(map(str, cells)))
        for j, cells in enumerate(table.columns)
        if j not in read and not writes_spans(Counter(map(str, filter(None, cells))))
    }
    if changing := [name for name in runs if runs[name] > 1]:
        likeliest = min(changing, key=runs.__getitem__)
        raise reading.undecided(
            f"no known column parts the instances; if one of {changing!r:.100} does, name it, as "
            f"in columns={{'instance': {likeliest!r}}}; for one instance, "
            "columns={'instance': None}"
        )


def _numbers(cells: list[Any], table: Table, rows: list[int]) -> list[str | None]:
    """A missing or mistyped number would split an instance or join two, unseen."""
    typed = [None if is_blank(cell) else str(cell) for cell in cells]
    clean = {x: x and re.sub(r"^(\d+)\.0+$", r"\1", normalize("NFKC", x)) for x in set(typed)}
    ids = [clean[x] for x in typed]
    numeric = {x for x in clean.values() if x and re.fullmatch(r"[\d.,eE+-]+", x)}
    missing = ids.count(None)
    numbered = sum(x in numeric for x in ids) > 0.8 * (len(ids) - missing)
    repeats = any(a is not None and a == b for a, b in pairwise(ids))
    in_every_row = repeats and missing < len(ids) / 5
    for i, x in zip(rows, ids, strict=True):
        if in_every_row if x is None else numbered and x not in numeric:
            problem = f"expected the number of the instance, found {x or ''!r}"
            raise ValueError(f"{table.where(i)}: {problem}")
    return ids


def _changes(ids: list[str | None]) -> Iterator[int]:
    """Where a new instance starts. A number may stand in the first row of its instance only."""
    current = ids[0] if ids else None
    for t, x in enumerate(ids):
        if x is not None and x != current:
            yield t
            current = x


def _by_span(table: Table, found: dict[str, int], reading: Reading) -> Iterator[Item]:
    """Rows with the same text, whatever its kinds of space, are one instance."""
    column = {role: table.columns[j] for role, j in found.items()}
    names = {role: table.header[j] for role, j in found.items()}
    reading.taken |= {"starts": names["start"], "ends": names["end"]}
    reading.left += [name for name in table.header if name not in names.values()]

    def key(i: int) -> tuple[str, str]:
        number = column["instance"][i] if "instance" in column else None
        return re.sub(r"\s", " ", str(column["text"][i])).rstrip(), str(number)

    parts: list[str] = [role for role in ("start", "end", "labels", "scores") if role in column]
    earlier: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for own, group in groupby(range(len(table.places)), key):
        rows = list(group)
        spans = [{role: column[role][i] for role in parts} for i in rows]
        given = [span for span in spans if not all(map(is_blank, span.values()))]
        if earlier.setdefault(own, given) != given:  # else the text is new, or occurs twice
            earlier[own] += given
        else:
            fields = {names["text"]: column["text"][rows[0]], names["labels"]: given}
            yield Item(table.where(rows[0]), fields)
