"""alcore's own exports: the source of each label, the edits of a person, and the documents."""

import re
from typing import Any

from alcore._utils.json_lines import as_label
from alcore._utils.text import Source, malformed
from alcore.data.readers.cells import is_blank, listed, literal
from alcore.data.readers.names import folded
from alcore.data.readers.tools import Item, Status
from alcore.data.spans import spans, split_label
from alcore.data.texts import SOURCES

CONLL_HEADER = "# global.columns = TOKEN SOURCE LABEL"
_NEW_DOCUMENT = re.compile(r"# newdoc\b(?: id =)?([^\t]*)\t*")
_GUESSES = re.compile(r"# guesses =([^\t]*)\t*")


def is_export(line: str) -> bool:
    """Whether this is the first line of CoNLL that alcore wrote."""
    return line.lstrip().startswith("#") and line.split() == CONLL_HEADER.split()


def conll_items(path: Source, lines: list[str]) -> list[Item]:
    """An export says what its columns are, so none of `read_conll`'s guesses is needed."""
    items: list[Item] = []
    is_inside, document, guesses = False, None, None
    for number, line in enumerate(lines, 1):
        cells = line.split("\t") if "\t" in line else line.split()
        if comment := _NEW_DOCUMENT.fullmatch(line):
            document = comment[1].strip() or f"line {number}"
        elif comment := _GUESSES.fullmatch(line):
            if not isinstance(guesses := literal(comment[1]), list):
                raise malformed(path, number, "the guesses are not a list in JSON")
        elif line.strip() and not is_export(line) and (line[0] != "#" or len(cells) == 3):
            cells = cells[:3] + [cell for cell in cells[3:] if cell.strip()]
            if len(cells) != 3 or not cells[0]:
                raise malformed(path, number, f"expected 3 columns, found {sum(map(bool, cells))}")
            if not is_inside:
                fields: dict[str, Any] = {"tokens": [], "sources": [], "labels": []}
                fields |= {"guesses": guesses, "document": document}
                items.append(Item(f"{path}, line {number}", fields, Status.EXPORTED))
                is_inside, guesses = True, None
            source, label = ("" if cell.strip() == "_" else cell.strip() for cell in cells[1:])
            fields["tokens"].append(cells[0])
            fields["sources"].append(source)
            fields["labels"].append(label or None)
            continue
        is_inside = False
    return items


def with_sources(y: list[Any], marks: Any, guesses: Any) -> tuple[list[Any], list[str | None]]:
    """The labels and their sources. Without `marks`, or if those mean something else, all given.

    An export writes each of its model's labels again as a guess, so that an edit shows.
    """
    if not isinstance(marks, list) or len(marks) != len(y):
        return y, [None if label is None else "given" for label in y]
    names = ["" if mark is None else folded(str(mark)) for mark in marks]
    if set(names) & set(SOURCES):
        if odd := set(names) - {"", *SOURCES}:
            raise ValueError(f"the source {min(odd)!r} is not one of {', '.join(SOURCES)}")
        if (guesses := listed(guesses, "guesses")) is not None:
            y, names = _with_edits(y, names, guesses)
    marked = zip(y, names, strict=True)
    return y, [None if k is None else mark if mark in SOURCES else "given" for k, mark in marked]


def _with_edits(y: list[Any], names: list[str], guesses: list[Any]) -> tuple[list[Any], list[str]]:
    """An edited label is given, and so is the rest of its span, which the person has checked."""
    if len(guesses) != len(y):
        raise ValueError(
            f"found {len(guesses)} guesses for {len(y)} tokens; keep one for each token, "
            "with null for a new one"
        )
    edited = {t for t, guess in enumerate(guesses) if _differs(y[t], guess)}
    y = [None if t in edited and is_blank(label) else label for t, label in enumerate(y)]
    edited |= {t for t, name in enumerate(names) if not name}
    for start, end, _ in spans(y):
        # Plain labels may be classes, whose neighbours say nothing of each other.
        if split_label(y[start])[0] and not edited.isdisjoint(range(start, end)):
            edited.update(range(start, end))
    return y, ["given" if t in edited and x != "audit" else x for t, x in enumerate(names)]


def _differs(label: Any, guess: Any) -> bool:
    if is_blank(guess) or label == as_label(guess):
        return False
    # pandas may read the same cells as text in one column, and as numbers in the other.
    return str(label).removesuffix(".0") != str(guess).removesuffix(".0")


def document_numbers(cells: list[Any]) -> list[int] | None:
    """The document of each instance, if any has one. An instance without is a document itself."""
    firsts = [cell[0] if isinstance(cell, list) and cell else cell for cell in cells]
    names = [None if is_blank(x) else str(x).strip().removesuffix(".0") for x in firsts]
    if not any(names):
        return None
    if all(name and re.fullmatch(r"-?[0-9]{1,18}", name) for name in names):
        return [int(str(name)) for name in names]
    numbers: dict[str | int, int] = {}
    return [numbers.setdefault(name or i, len(numbers)) for i, name in enumerate(names)]
