"""CSV, TSV and data frames as tables: their header, separator and quoting."""

import csv
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from sys import intern
from typing import Any

import pandas as pd

from alcore._utils.text import MOST_LINE_BYTES, malformed
from alcore.data.readers.exports import EXPORTED, unguard
from alcore.data.readers.fields import roles

_MOST_TITLE_ROWS = 30


@dataclass(frozen=True)
class Table:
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


def from_frame(frame: pd.DataFrame, chosen: Mapping[str, Any]) -> Table:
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
    return Table(header, columns, "row ", list(frame.index))


def from_lines(path: Any, lines: list[str], chosen: Mapping[str, Any]) -> Table:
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
    found = roles(table.header, tuple(chosen.items()))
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


def _named(chosen: Mapping[str, Any]) -> dict[str, Any]:
    return {role: name for role, name in chosen.items() if name is not None}


def _is_header(cells: tuple[Any, ...], chosen: Mapping[str, Any]) -> bool:
    found = roles(cells, tuple(chosen.items())).keys()
    return bool(found & {"text", "tokens", "token"}) and _named(chosen).keys() <= found


def _cells(line: str, separator: str) -> tuple[str, ...]:
    return tuple(next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), ()))


def _no_header(cells: Sequence[Any], chosen: Mapping[str, Any]) -> str:
    absent = [name for role, name in _named(chosen).items() if role not in _found(cells, chosen)]
    wanted = " or ".join(map(repr, absent)) or "'text', 'tokens' or 'token'"
    example = max(cells, key=lambda cell: len(str(cell)), default="Title")
    return (
        f"has no column named {wanted}; its first row is {list(cells)!r:.200}. Name the columns, "
        f"as in columns={{'text': {example!r:.60}}}, or without a header count them from 0, as in "
        "columns={'token': 0, 'labels': 1}; format='text' reads each line as a text"
    )


def _found(cells: Sequence[Any], chosen: Mapping[str, Any]) -> dict[str, int]:
    return roles(tuple(cells), tuple(chosen.items()))


def _find_header(
    path: Any, lines: list[str], chosen: Mapping[str, Any]
) -> tuple[int, str, tuple[int, ...]]:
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
                known = len(set(_found(cells, chosen).values()))
                if known > most:
                    best, most = (number, separator, ()), known
        if most > 1:
            break
    if best is None:
        raise ValueError(f"{path} {_no_header(_cells(top[0], commonest), chosen)}")
    return best


def _table(
    path: Any, lines: list[str], first: int, separator: str, header: tuple[Any, ...], quoting: Any
) -> Table:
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
        table = Table(header, [], f"{path}, line ", places)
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
