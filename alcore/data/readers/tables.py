"""CSV, TSV and data frames: the header, and a row for each instance, each token or each span."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress, groupby, islice, pairwise
from sys import intern
from typing import Any
from unicodedata import normalize

import pandas as pd

from alcore._utils.text import MOST_LINE_BYTES, malformed
from alcore.data.corpus import SOURCES, Reading
from alcore.data.readers.exports import EXPORTED, unguard
from alcore.data.readers.fields import Chosen, Item, Status, is_blank, position, roles
from alcore.data.readers.json_files import flat_items
from alcore.data.spellings import writes_spans

_MOST_TITLE_ROWS = 30

_DOCUMENTS = ("doc", "document", "docid", "documentid", "file", "filename")


@dataclass(frozen=True)
class Spreadsheet:
    """Columns under a header. `prefix` and one of the `places` say where a row is."""

    header: tuple[Any, ...]
    columns: list[list[Any]]
    prefix: str
    places: list[Any]

    def where(self, row: int) -> str:
        """The place of a row, for an error."""
        return f"{self.prefix}{self.places[row]}"

    @property
    def is_export(self) -> bool:
        """Whether alcore wrote it, though its header may be retyped or its labels removed."""
        return set(EXPORTED[:5]) <= {str(name).strip().casefold() for name in self.header}


def from_frame(frame: pd.DataFrame, chosen: Chosen) -> Spreadsheet:
    """The table of a data frame."""
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    header = tuple(frame.columns)
    is_nested = "data" in header or "fields" in header
    if not _is_header(header, chosen) and not is_nested:
        if len(header) != 1 or _named(chosen):
            raise ValueError(f"the table {_no_header(header, chosen)}")
        header = ("text",)
    cells = frame.astype(object).where(frame.notna(), None)
    columns = [cells.iloc[:, j].tolist() for j in range(len(header))]
    return Spreadsheet(header, columns, "row ", list(frame.index))


def from_lines(path: Any, lines: list[str], chosen: Chosen) -> Spreadsheet:
    """The table in a file whose separator, quoting and first row are still to be found."""
    first, separator, header = _find_header(path, lines, chosen)
    try:
        table = _table(path, lines, first, separator, header, csv.QUOTE_MINIMAL)
    except ValueError:
        if separator != "\t":
            raise
        # Many programs write tabs with no quoting at all, so that " is a token like any other.
        table = _table(path, lines, first, separator, header, csv.QUOTE_NONE)
    # Offsets count from the first character of the text, even if that is a space.
    found = roles(table.header, chosen)
    kept = found.get("text") if "token" not in found else None
    for j, column in enumerate(table.columns):
        if table.is_export:
            column[:] = [unguard(cell) or None for cell in column]
        elif j != kept:
            column[:] = map(str.strip, column)
    return table


def has_header(lines: Sequence[str]) -> bool:
    """Whether one of the first lines names two or more known columns, among them the text.

    A sentence may hold such words between its commas. Names have no full stop, and the rows
    below a title and a header are as wide as the header.
    """
    for number, line in enumerate(lines[:10]):
        for separator in ",\t;|":
            cells = tuple(line[:10_000].split(separator))
            known = len(set(roles(cells).values()))
            if known < 2 or not _is_header(cells, {}):
                continue
            below = [_cells(row, separator) for row in lines[number + 1 : number + 20]]
            fits = not number or 2 * sum(len(row) == len(cells) for row in below) > len(below)
            are_names = not any(re.search(r"[^\W\d]\.\s|\w{4}\.$", cell) for cell in cells)
            if known == sum(map(bool, cells)) or (are_names and fits):
                return True
    return False


def _named(chosen: Chosen) -> dict[str, Any]:
    return {role: name for role, name in chosen.items() if name is not None}


def _is_header(cells: tuple[Any, ...], chosen: Chosen) -> bool:
    found = roles(cells, chosen).keys()
    return bool(found & {"text", "tokens", "token"}) and _named(chosen).keys() <= found


def _cells(line: str, separator: str) -> tuple[str, ...]:
    return tuple(next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), ()))


def _no_header(cells: Sequence[Any], chosen: Chosen) -> str:
    absent = [name for role, name in _named(chosen).items() if role not in roles(cells, chosen)]
    wanted = " or ".join(map(repr, absent)) or "'text', 'tokens' or 'token'"
    example = max(cells, key=lambda cell: len(str(cell)), default="Title")
    return (
        f"has no column named {wanted}; its first row is {list(cells)!r:.200}. Name the columns, "
        f"as in columns={{'text': {example!r:.60}}}, or without a header count them from 0, as in "
        "columns={'token': 0, 'labels': 1}; format='text' reads each line as a text"
    )


def _find_header(path: Any, lines: list[str], chosen: Chosen) -> tuple[int, str, tuple[int, ...]]:
    """The line and the separator that give the most known columns, below any title rows.

    If the user counts the columns, there is no header, and their numbers come third.
    """
    best, most = None, 0
    usual = "\t,;|" if ".tsv" in str(path).lower() else ",\t;|"
    top = list(islice(filter(str.strip, lines), 20))
    commonest = max("\t,;|", key=lambda mark: sum(mark in line for line in top))
    numbers = tuple(range(max(len(_cells(line, commonest)) for line in top)))
    counted = _named(chosen).values()
    is_counted = counted and all(type(j) is int for j in counted) and _is_header(numbers, chosen)
    if is_counted and _cells(top[0], commonest) != tuple(map(str, numbers)):  # as pandas writes
        return 0, commonest, numbers
    for number, line in enumerate(lines[:_MOST_TITLE_ROWS]):
        for separator in usual if len(line) < 10_000 else "":
            cells = _cells(line, separator)
            if _is_header(cells, chosen):
                known = len(set(roles(cells, chosen).values()))
                if known > most:
                    best, most = (number, separator, ()), known
        if most > 1:
            break
    if best is None:
        raise ValueError(f"{path} {_no_header(_cells(top[0], commonest), chosen)}")
    return best


def _table(
    path: Any, lines: list[str], first: int, separator: str, header: tuple[Any, ...], quoting: Any
) -> Spreadsheet:
    reader = csv.reader(
        (f"{line}\n" for line in islice(lines, first, None)),
        delimiter=separator,
        quoting=quoting,
        skipinitialspace=f"{separator} " in lines[first],
        strict=True,
    )
    flat: list[str] = []
    places: list[int] = []
    usual_limit, number = csv.field_size_limit(MOST_LINE_BYTES), first + 1
    try:
        if not header:
            header = tuple(next(reader))
            number = first + reader.line_num + 1
        width, names = len(header), list(header)
        table = Spreadsheet(header, [], f"{path}, line ", places)
        may_break = table.is_export
        for cells in reader:
            while len(cells) > width and not cells[-1].strip():
                cells.pop()
            if len(cells) > width == 1:  # a list of texts, not quoted
                cells = [lines[number - 1]]
            elif len(cells) > width:
                problem = f"expected {width} columns, found {len(cells)}"
                raise malformed(path, number, f"{problem}; quote a cell that has a {separator!r}")
            following = first + reader.line_num + 1
            is_broken = following > number + 1 and any("\n" in c and "\t" in c for c in cells)
            if is_broken and not may_break:
                raise malformed(path, number, "a quotation mark is not closed on its line")
            if cells != names:  # files that were joined repeat it
                flat += map(intern, cells + [""] * (width - len(cells)))
                places.append(number)
            number = following
    except csv.Error as error:
        raise malformed(path, number, f"a quotation mark is out of place ({error})") from None
    finally:
        csv.field_size_limit(usual_limit)
    table.columns.extend(flat[j::width] for j in range(width))
    return table


def table_items(table: Spreadsheet, chosen: Chosen, reading: Reading) -> tuple[list[Item], Chosen]:
    """The records of a table, and the user's choices that still apply to them."""
    header, found = table.header, dict(roles(table.header, chosen))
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


def as_table(values: list[tuple[str, Any]], chosen: Chosen) -> Spreadsheet | None:
    """The table that some records are, if each is a row about one token or one span."""
    if not values or not isinstance(values[0][1], Mapping):
        return None
    header = tuple(values[0][1])
    found = roles(header, chosen)
    if "token" not in found and not {"text", "start", "end", "labels"} <= found.keys():
        return None
    rows = [row for _, row in values]
    if not all(isinstance(row, Mapping) and row.keys() <= set(header) for row in rows):
        return None
    columns = [[row.get(key) for row in rows] for key in header]
    if not all(isinstance(cell, str | int | float | None) for cells in columns for cell in cells):
        return None
    table = Spreadsheet(header, columns, "", [where for where, _ in values])
    return table if "token" not in found or _one_token_each(table, found["token"]) else None


def _one_token_each(table: Spreadsheet, j: int) -> bool:
    """Whether a column has one word in each row."""
    cells = (cell for cell in table.columns[j] if not is_blank(cell))
    return all(isinstance(c, str) and not re.search(r"\s|^\[.+\]$", c) for c in cells)


def _by_token(
    table: Spreadsheet, found: dict[str, int], filled: list[bool], is_chosen: bool, reading: Reading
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


def _check_one_instance(table: Spreadsheet, read: set[int | None], reading: Reading) -> None:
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


def _numbers(cells: list[Any], table: Spreadsheet, rows: list[int]) -> list[str | None]:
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


def _by_span(table: Spreadsheet, found: dict[str, int], reading: Reading) -> Iterator[Item]:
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
