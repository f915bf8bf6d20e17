"""A file with a token a line as a grid of cells: its comments, documents and sequences."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import compress, pairwise
from sys import intern
from typing import Any

from alcore._utils.text import Source, malformed, trimmed
from alcore.data.spans import OUTSIDE
from alcore.data.spellings import usual_spelling, writes_spans

_DOCUMENT = re.compile(r"\"?-DOCSTART-|#\s*(newdoc|begin document)\b")
_COMMENT = re.compile(r"#\s*(newpar|end document)\b|# ?[\w.-]+( [\w.-]+)? ?=( |$)|# [\w.-]+=")
_NAMES = re.compile(r"#\s*global\.columns\s*=(.*)")
_ID = re.compile(r"\d+([.-]\d+)?")
_SAMPLE = 2000
Split = Callable[[str], list[str]]
_SPACES, _TABS = re.compile(r"[ \t]+"), re.compile(r"(?:(?<! ) +)?\t *")
_QUOTED = re.compile(r'"((?:[^"]|"")+)"')


@dataclass
class Grid:
    """The columns of a file, each with a cell for every token."""

    columns: list[list[str]] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)  # of each token
    sequences: list[int] = field(default_factory=list)  # of each token
    documents: list[int] | None = None  # of each sequence
    names: list[str] = field(default_factory=list)  # of the columns, if the file gives them
    is_conllu: bool = False

    def rows(self, cells: list[Any]) -> list[list[Any]]:
        """A column, cut into its sequences."""
        rows, start = [], 0
        for length in Counter(self.sequences).values():
            rows.append(cells[start : start + length])
            start += length
        return rows

    def steps(self, column: int) -> set[int] | None:
        """By how much a column of numbers changes from one token of a sequence to the next."""
        # WebAnno numbers its tokens 3-1, 3-2 in sentence 3.
        cells = self.columns[column][:_SAMPLE]
        if not all(re.fullmatch(r"(\d+-)?\d{1,12}", cell) for cell in cells):
            return None
        numbered = zip(self.sequences, (int(cell.split("-")[-1]) for cell in cells), strict=False)
        return {b - a for (i, a), (j, b) in pairwise(numbered) if i == j}


def read_grid(path: Source, raw: list[str]) -> Grid:
    """The grid of a file with a token a line, and a blank line after each sequence."""
    lines = trimmed(raw)
    content = [x for x in lines if x and (x[0] not in '#-"' or not _is_remark(x))]
    if not content:
        raise ValueError(f"{path} has no tokens")
    plain = [line for line in content if line[0] != "#"] or content
    split, width = layout(plain)
    for mark in ",;":
        if width == 1 and all(mark in line[1:-1] for line in plain):
            raise ValueError(f"{path} has {mark!r} between its columns; save it with tabs instead")
    comment = _Comments(plain[:_SAMPLE], split, width)
    is_indented = 2 * sum(line[:1].isspace() for line in raw if line.strip()) > len(content)
    grid, cells, documents = Grid(), list[str](), list[int]()
    document, inside = 0, False
    for number, line in enumerate(lines, 1):
        if not line:
            inside = False
        elif line[0] in '#-"' and _is_remark(line):
            if _DOCUMENT.match(line):
                document, inside = documents[-1] + 1 if documents else 0, False
                grid.documents = documents
            elif (named := _NAMES.match(line)) and len(named[1].split()) == width:
                grid.names = named[1].split()
        elif inside or not comment.fits(line):
            row = split(line)
            if len(row) == width - 1 and raw[number - 1][0].isspace() and not is_indented:
                row.insert(0, "")  # the token is white space
            if not inside:
                documents.append(document)
                sequence, inside = len(documents), True
            cells += map(intern, checked(path, number, row, width))
            grid.lines.append(number)
            grid.sequences.append(sequence)
    unquote([cells])
    grid.columns = [cells[c::width] for c in range(width)]
    _drop_header(grid)
    _drop_ranges(grid)
    if not grid.lines:
        raise ValueError(f"{path} has no tokens")
    if grid.documents:
        grid.documents = [documents[i - 1] for i in dict.fromkeys(grid.sequences)]
    return grid


def joiner(lines: list[str]) -> str | None:
    """The mark in lines such as `Oslo|NNP|B-LOC sleeps|VBZ|O`, if they are of that kind."""
    sample = [line for line in lines[:_SAMPLE] if not _is_remark(line)]
    items = [item for line in sample for item in line.split()]
    for mark in "|/":
        labels = Counter(item.rpartition(mark)[2] for item in items if mark in item[1:])
        if labels.total() > 0.8 * len(items) and writes_spans(labels):
            return mark
    return None


def read_joined(path: Source, lines: list[str], mark: str) -> Grid:
    """The grid of a file with a sequence a line, as `joiner` finds them."""
    rows = {n: line.split() for n, line in enumerate(trimmed(lines), 1) if not _is_remark(line)}
    marks = Counter(item.count(mark) for row in rows.values() for item in row).most_common(1)[0][0]
    grid, cells = Grid(), list[str]()
    for number, row in rows.items():
        for item in row:
            if item[1:].count(mark) < marks:
                raise malformed(path, number, f"expected {marks + 1} parts in {item!r:.40}")
            cells += map(intern, item.rsplit(mark, marks))
        grid.lines += [number] * len(row)
    if all(len(row) < 2 for row in rows.values()):  # a token a line, and blank lines between
        grid.sequences = [number - t for t, number in enumerate(grid.lines)]
    else:
        grid.sequences = grid.lines
    grid.columns = [cells[c :: marks + 1] for c in range(marks + 1)]
    return grid


def _is_remark(line: str) -> bool:
    return bool(_DOCUMENT.match(line) or _COMMENT.match(line))


class _Comments:
    """`#` and `#tag` are also words, and then their rows look like the others."""

    def __init__(self, sample: list[str], split: Split, width: int) -> None:
        self.split, self.width = split, width
        rows = [row for row in map(split, sample) if len(row) == width]
        self.is_numbered = width > 2 and all(_ID.fullmatch(row[0]) for row in rows)
        counts = [Counter(row[c] for row in rows if row[c] != "_") for c in range(width)]
        self.layers = [c for c in range(width) if usual_spelling(counts[c])]

    def fits(self, line: str) -> bool:
        if line[0] != "#":
            return False
        cells = self.split(line)
        if len(cells) != self.width:
            return cells != ["#", "#"] or self.is_numbered
        return self.is_numbered or not all(_is_label(cells[c]) for c in self.layers)


def _is_label(cell: str) -> bool:
    return cell in (OUTSIDE, "o", "_", "B", "I") or bool(re.search(r"^.[-_:].|.[-_][A-Z]$", cell))


def _drop_header(grid: Grid) -> None:
    """A first row that names the words' column, and has no label where the others do."""
    top = [cells[0] for cells in grid.columns if cells]
    if any(cell.upper() in ("TOKEN", "WORD", "FORM") for cell in top) and any(
        not _is_label(cells[0]) and usual_spelling(Counter(cells[1:_SAMPLE]))
        for cells in grid.columns
    ):
        grid.names, grid.columns = top, [cells[1:] for cells in grid.columns]
        del grid.lines[0], grid.sequences[0]


def _drop_ranges(grid: Grid) -> None:
    """Among numbered tokens, 3-4 is a contraction whose words follow, and 3.1 is an elided word."""
    ids = grid.columns[0]
    if len(grid.columns) < 3 or not all(map(_ID.fullmatch, ids)):
        return
    kept = [cell.isdigit() for cell in ids]
    words = Grid([list(compress(ids, kept))], sequences=list(compress(grid.sequences, kept)))
    grid.is_conllu = len(grid.columns) == 10 and any(kept)
    if not all(kept) and (grid.is_conllu or words.steps(0) == {1}):
        grid.columns = [list(compress(column, kept)) for column in grid.columns]
        grid.lines, grid.sequences = list(compress(grid.lines, kept)), words.sequences


def layout(lines: Sequence[str]) -> tuple[Split, int]:
    """How to split these lines into cells, and how many cells most of them then have."""
    width, count = Counter(len(_at_spaces(line)) for line in lines).most_common(1)[0]
    if count < len(lines):  # between tabs, a space may be part of a word
        tabbed, more = Counter(len(_TABS.split(line)) for line in lines).most_common(1)[0]
        if tabbed > 1 and more > count:
            return _TABS.split, tabbed
    return _at_spaces, width


def _at_spaces(line: str) -> list[str]:
    # A no-break space can be inside a word, so it separates only where nothing else does.
    return _SPACES.split(line) if " " in line or "\t" in line else line.split()


def checked(path: Source, number: int, cells: list[str], width: int) -> list[str]:
    """The cells of a line, which must be `width` in number."""
    if len(cells) != width:
        raise malformed(path, number, f"expected {width} columns, found {len(cells)}")
    return cells


def unquote(rows: Sequence[list[str]]) -> None:
    """Take off, in place, the quotes that a spreadsheet puts around cells.

    It quotes either every cell, or those that hold a quote or a comma. Any other quote in the
    rows shows that no spreadsheet wrote them, and then all quotes are text.
    """
    marked = [(row, c) for row in rows for c, cell in enumerate(row) if '"' in cell]
    inner = [match[1] for row, c in marked if (match := _QUOTED.fullmatch(row[c]))]
    needed = all(re.search('[",;]', text) for text in inner)
    if len(inner) == len(marked) and (needed or len(marked) == sum(map(len, rows))):
        for (row, c), text in zip(marked, inner, strict=True):
            row[c] = text.replace('""', '"')
