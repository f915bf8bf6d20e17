"""CSV, TSV and data frames: the header, and a row for each instance, each token or each span."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress, groupby, islice, pairwise, tee
from sys import intern
from typing import Any
from unicodedata import normalize

import pandas as pd

from alcore._utils.text import LINE_END, MOST_LINE_BYTES, malformed, split_lines
from alcore.data.corpus import SOURCES, Reading
from alcore.data.readers.documents import START, typed_ids
from alcore.data.readers.exports import EXPORTED, unguard
from alcore.data.readers.fields import Chosen, Item, Status, is_blank, position, roles
from alcore.data.readers.json_files import flat_items
from alcore.data.spellings import writes_spans

MOST_TITLE_ROWS = 30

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
        return _is_export(self.header)


def _is_export(header: Sequence[Any]) -> bool:
    return set(EXPORTED[:5]) <= {str(name).strip().casefold() for name in header}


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


def from_text(path: Any, text: str, chosen: Chosen, reading: Reading) -> Spreadsheet:
    """The table in a file whose separator, quoting and first row are still to be found."""
    lines = list(map(str.__add__, split_lines(text), [*LINE_END.findall(text), ""]))
    try:  # strictly at first, since a fault may only show that there is no quoting
        table = _table(path, rows_of(path, lines, chosen, Reading()))
    except ValueError:
        # Many programs write tabs with no quoting at all, so that " is a token like any other.
        is_quoted = _find_header(path, lines, chosen)[1] != "\t"
        table = _table(path, rows_of(path, lines, chosen, reading, is_quoted=is_quoted))
    # Offsets count from the first character of the text, even if that is a space.
    found = roles(table.header, chosen)
    kept = found.get("text") if "token" not in found else None
    ids = position(table.header, "document") if table.is_export else found.get("id")
    for j, column in enumerate(table.columns):
        if table.is_export:
            column[:] = [unguard(cell) or None for cell in column]
        elif j != kept:
            column[:] = map(str.strip, column)
        if j == ids:
            column[:] = typed_ids(column)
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
    lines = [line.rstrip("\r\n") for line in lines[: 2 * MOST_TITLE_ROWS]]
    usual = "\t,;|" if ".tsv" in str(path).lower() else ",\t;|"
    top = list(islice(filter(str.strip, lines), 20)) or [""]
    commonest = max("\t,;|", key=lambda mark: sum(mark in line for line in top))
    numbers = tuple(range(max(len(_cells(line, commonest)) for line in top)))
    counted = _named(chosen).values()
    is_counted = counted and all(type(j) is int for j in counted) and _is_header(numbers, chosen)
    if is_counted and _cells(top[0], commonest) != tuple(map(str, numbers)):  # as pandas writes
        return 0, commonest, numbers
    for number, line in enumerate(lines[:MOST_TITLE_ROWS]):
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


def rows_of(
    path: Any, lines: Iterable[str], chosen: Chosen, reading: Reading, *, is_quoted: bool = True
) -> Iterator[tuple[int, list[Any]]]:
    """The header and then each row, with the number of its line. `lines` have their ends."""
    lines = iter(lines)
    top = list(islice(lines, 2 * MOST_TITLE_ROWS))
    first, separator, numbers = _find_header(path, top, chosen)
    source, raw = tee(chain(top[first:], lines))
    reader = csv.reader(
        source,
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
        skipinitialspace=f"{separator} " in top[first],
        strict=True,
    )
    header: list[Any] = list(numbers)
    if header:
        yield 0, header
    while True:
        number = first + reader.line_num + 1
        cells, problem = _next_row(reader)
        if not (own := list(islice(raw, first + reader.line_num + 1 - number))):
            return
        while header and len(cells) > len(header) and not cells[-1].strip():
            cells.pop()
        if len(cells) > len(header) == 1:  # a list of texts, not quoted
            cells = [own[0].rstrip("\r\n")]
        elif header and len(cells) > len(header):
            problem = f"expected {len(header)} columns, found {len(cells)}; "
            problem += f"quote a cell that has a {separator!r}"
        elif len(own) > 1 and separator == "\t" and not _is_export(header):
            is_broken = any("\t" in cell and LINE_END.search(cell) for cell in cells)
            problem = problem or is_broken * "a quotation mark is not closed on its line"
        if problem:
            (reading if header else Reading()).skip(malformed(path, number, problem))
            cells = []
        if cells != header:  # files that were joined repeat it
            header = header or cells
            yield number, cells + [""] * (len(header) - len(cells))


def _next_row(reader: Iterator[list[str]]) -> tuple[list[str], str | None]:
    """Its cells, or its fault. The limit on a cell is the whole process's, so it is put back."""
    usual_limit = csv.field_size_limit(MOST_LINE_BYTES)
    try:
        return next(reader, []), None
    except csv.Error as error:
        return [], f"a quotation mark is out of place ({error})"
    finally:
        csv.field_size_limit(usual_limit)


def _table(path: Any, rows: Iterator[tuple[int, list[Any]]]) -> Spreadsheet:
    header, flat, places = tuple(next(rows)[1]), list[str](), []
    for number, cells in rows:
        flat += map(intern, cells)
        places.append(number)
    columns = [flat[j :: len(header)] for j in range(len(header))]
    return Spreadsheet(header, columns, f"{path}, line ", places)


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
        if "id" not in chosen:  # it numbers the tokens or the instances
            found.pop("id", None)
        reading.format += ", a row for each token"
        rest = {role: chosen[role] for role in chosen.keys() - {"instance", "text", "token"}}
        items = _by_token(table, found, filled, "instance" in chosen, reading)
        return items, rest | {
            "tokens": header[found["token"]],
            "text": None,
            "id": chosen.get("id"),
        }
    if {"text", "start", "end", "labels"} <= found.keys():
        columns = [list(compress(column, filled)) for column in table.columns]
        table = replace(table, columns=columns, places=list(compress(table.places, filled)))
        reading.format += ", a row for each span"
        rest = {role: chosen[role] for role in chosen.keys() - {"instance", "start", "end"}}
        return list(_by_span(table, found, "id" in chosen, reading)), rest
    rows = enumerate(zip(*table.columns, strict=True))
    records = (dict(zip(header, row, strict=True)) if filled[i] else None for i, row in rows)
    return flat_items(((table.where(i), x) for i, x in enumerate(records)), reading), chosen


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
    options = found.get("instance"), found.get("text"), *documents, found.get("id")
    numbers = next((j for j in options if j is not None), None)
    for i, token in enumerate(table.columns[found["token"]]):
        if filled[i] and (token is None or (isinstance(token, str) and not token)):
            advice = "delete the row, or pass errors='skip'"
            if reading.format.startswith("data frame"):
                advice = "if pandas took NA or null for none, read with keep_default_na=False"
            reading.skip(ValueError(f"{table.where(i)}: the token is missing; {advice}"))
            filled[i] = False
    rows = list(compress(range(len(filled)), filled))
    columns = [list(compress(column, filled)) for column in table.columns]
    if numbers is None:
        starts = [t for t, (a, b) in enumerate(pairwise(rows), 1) if b > a + 1]
    else:
        reading.taken["instances"] = header[numbers]
        starts = list(_changes(_numbers(columns[numbers], table, rows)))
        parting = {*(() if is_chosen else documents), found.get("id", numbers)}
        for j in parting - {numbers}:  # each document may count anew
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
        elif j != numbers or j == found.get("id"):
            kept.setdefault(header[j], [None if is_blank(cell) else cell for cell in column])
    if table.is_export:
        kept["offsets"] = list(
            zip(*(columns[position(header, x) or 0] for x in ("start", "end")), strict=True)
        )
    items = []
    for n, (a, b) in enumerate(pairwise([0, *starts, len(rows)] if rows else [])):
        fields: dict[Any, Any] = {key: cells[a:b] for key, cells in kept.items()}
        fields |= {START: 0} if table.is_export else {}
        items.append(Item(table.where(rows[a]), fields, status, n))
    return items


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


def _by_span(
    table: Spreadsheet, found: dict[str, int], has_ids: bool, reading: Reading
) -> Iterator[Item]:
    """Rows with the same text, whatever its kinds of space, are one instance."""
    column = {role: table.columns[j] for role, j in found.items()}
    names = {role: table.header[j] for role, j in found.items()}
    reading.taken |= {"starts": names["start"], "ends": names["end"]}
    reading.left += [name for name in table.header if name not in names.values()]

    def key(i: int) -> tuple[str, str]:
        number = column["instance"][i] if "instance" in column else None
        name = column["id"][i] if has_ids and "id" in column else None
        return re.sub(r"\s", " ", str(column["text"][i])).rstrip(), str((number, name))

    parts: list[str] = [role for role in ("start", "end", "labels", "scores") if role in column]
    earlier: dict[tuple[str, str], list[dict[str, Any]]] = {}
    groups = [(own, list(rows)) for own, rows in groupby(range(len(table.places)), key)]
    # A column of ids may also number the spans.
    has_ids = "id" in column and all(len({str(column["id"][i]) for i in x}) == 1 for _, x in groups)
    for own, rows in groups:
        spans = [{role: column[role][i] for role in parts} for i in rows]
        given = [span for span in spans if not all(map(is_blank, span.values()))]
        if earlier.setdefault(own, given) != given:  # else the text is new, or occurs twice
            earlier[own] += given
        else:
            fields = {names["text"]: column["text"][rows[0]], names["labels"]: given}
            fields |= {names["id"]: column["id"][rows[0]]} if has_ids else {}
            yield Item(table.where(rows[0]), fields, position=rows[0])
