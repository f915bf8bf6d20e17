"""Exports: what every writer is given, and alcore's own CoNLL, CSV and JSON Lines.

Those mark each label with its source, and show what a person has edited since.
"""

import csv
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from alcore._utils.arrays import Ints
from alcore._utils.files import unremembered
from alcore._utils.json_lines import as_label, json_line
from alcore._utils.text import Source, check_file, malformed, read_lines
from alcore.data.corpus import SOURCES, Corpus, Reading
from alcore.data.readers.documents import START, places, typed_ids
from alcore.data.readers.fields import Item, Status, folded, is_blank, listed, literal
from alcore.data.spans import OUTSIDE, span_labels, spans, split_label

_FIRMEST_FIRST = ("given", "audit", "inferred", "predicted")
_TYPELESS = "span"  # the type of the spans that bare B and I write
KEEP_ALL = "alcore's own .jsonl keeps them"

VERSION_KEY, VERSION = "alcore_export", 3
_FIELDS = {"text", "tokens", "offsets", "labels", "sources", "guesses", "spans", "document", START}
_OF_TEXT = ("text", "offsets", "spans", START)
EXPORTED = ("instance", "variable", "token", "start", "end", "label", "source", "guess", "document")
_FORMULA = re.compile(r"['\s]*[=+\-@＝＋－＠]|'*[\t\r\n]")
CONLL_HEADER = "# global.columns = TOKEN SOURCE LABEL"
_NEW_DOCUMENT = re.compile(r"# newdoc\b(?: id =)?([^\t]*)\t*")
_OFFSETS = re.compile(r"# offsets =([^\t]*)\t*")
_GUESSES = re.compile(r"# guesses =([^\t]*)\t*")

Scenes = list[dict[str, Any]] | None


@dataclass(frozen=True)
class Export:
    """A pool or a part of it, and what only the one who labelled it knows of each instance.

    Attributes:
        whole: flags the tokens that were given as part of a whole span.
        numbers: the place of each instance in the pool.
        replaced: the labels from `y` that the user has answered again since opening the log.
        scenes: for variables that are no words of a text, what they are about. Each field is a
            value for the whole instance, or a list with one for each variable.
    """

    corpus: Corpus
    whole: list[list[bool]]
    numbers: list[int]
    replaced: list[list[Any]]
    scenes: Scenes = None

    def part(self, chosen: Ints) -> "Export":
        """The instances at these positions."""
        whole, replaced = ([rows[i] for i in chosen] for rows in (self.whole, self.replaced))
        numbers = [self.numbers[i] for i in chosen]
        scenes = self.scenes and [self.scenes[i] for i in chosen]
        return Export(self.corpus[chosen], whole, numbers, replaced, scenes)


def whole_spans(corpus: Corpus, i: int, whole: list[bool]) -> Iterator[tuple[int, int, Any, str]]:
    """The start, end, type and source of each span that cannot go on into an unknown token.

    Unless it was given `whole`, or a prefix such as `B-` or `E-` marks an end, the label beyond
    that end decides it. So a span is "predicted" if that label is, and otherwise has the weakest
    source of its own labels.
    """
    labels = corpus.y[i]
    sources: list[Any] = corpus.sources[i]
    for start, end, kind in spans(labels):
        first, last = split_label(labels[start])[0], split_label(labels[end - 1])[0]
        beyond = []
        if start > 0 and first not in ("B", "S") and (first or not whole[start]):
            beyond.append(sources[start - 1])
        if end < len(labels) and last not in ("E", "S") and not whole[end - 1]:
            beyond.append(sources[end])
        if None not in beyond:
            own = max(sources[start:end], key=_FIRMEST_FIRST.index)
            yield start, end, kind, "predicted" if "predicted" in beyond else own


def span_table(corpus: Corpus, whole: list[list[bool]] | None = None) -> pd.DataFrame:
    """A row for each of the `whole_spans`, whose `start` and `end` cut it out of its document.

    The index is the instance, the span's first token, and the token after its last.
    """
    rows = []
    for i, (origin, offsets) in enumerate(zip(corpus.origins, corpus.offsets, strict=True)):
        document = origin.document
        flags = whole[i] if whole else [False] * len(offsets)
        for a, b, label, source in whole_spans(corpus, i, flags):
            start, end = origin.start + offsets[a][0], origin.start + offsets[b - 1][1]
            rows.append((i, a, b, document.id, start, end, label, document.text[start:end], source))
    index = ["instance", "first", "stop"]
    names = [*index, "document", "start", "end", "label", "text", "source"]
    table = pd.DataFrame(rows, columns=names)
    return table.astype(dict.fromkeys([*index, "start", "end"], int)).set_index(index)


def in_iob2(export: Export) -> Iterator[list[Any]]:
    """The labels in IOB2, with `None` also for the tokens of a span that has an unknown end."""
    for i, labels in enumerate(export.corpus.y):
        own = whole_spans(export.corpus, i, export.whole[i])
        found = [(a, b, kind or _TYPELESS) for a, b, kind, _ in own]
        written = zip(labels, span_labels(found, len(labels)), strict=True)
        yield [None if new == OUTSIDE and old != OUTSIDE else new for old, new in written]


def complete_instances(export: Export, format: str) -> tuple[dict[int, list[Any]], list[str]]:
    """The instances with all their labels, for a format that would show an unknown one as "O"."""
    rows, text = enumerate(in_iob2(export)), export.corpus.text
    kept = {i: labels for i, labels in rows if None not in labels and text[i].strip()}
    if not kept:
        advice = "export to .jsonl or .spacy, or pass predict=True to have the model fill them in"
        raise refused("every instance has an unknown label", format, advice)
    if lost := sum(any(labels) for i, labels in enumerate(export.corpus.y) if i not in kept):
        return kept, [
            f"{lost} partly labelled instance(s) are left out, because this format cannot hold an "
            f"unknown label; {KEEP_ALL}"
        ]
    return kept, []


def refused(problem: str, format: str, advice: str = "export to alcore's own .jsonl") -> ValueError:
    """The error for something that a format cannot hold."""
    return ValueError(
        f"{problem}, which the format {format!r} cannot hold, so nothing was written; {advice}"
    )


def write_conll(export: Export, path: Path) -> None:
    """A token, its source and its label on each line."""
    corpus = export.corpus
    with path.open("w", encoding="utf-8", errors="replace", newline="\n") as file:
        file.write(f"{CONLL_HEADER}\n")
        for i, instance in enumerate(zip(corpus.tokens, corpus.sources, corpus.y, strict=True)):
            origin = corpus.origins[i]
            if not i or origin.document != corpus.origins[i - 1].document:
                name = str(origin.document.id)
                is_plain = name.isprintable() and name == name.strip(' "')
                file.write(f"# newdoc id = {name if is_plain else json.dumps(name)}\n")
            edges = (f"{origin.start + a}-{origin.start + b}" for a, b in corpus.offsets[i])
            file.write(f"# offsets = {' '.join(edges)}\n")
            if {"inferred", "predicted"} & set(corpus.sources[i]):
                guesses = [None if label is None else str(label) for label in corpus.y[i]]
                file.write(f"# guesses = {json.dumps(guesses)}\n")
            for row in zip(*instance, strict=True):
                file.write("\t".join("_" if cell is None else str(cell) for cell in row) + "\n")
            file.write("\n")


def is_export(line: str) -> bool:
    """Whether this is the first line of CoNLL that alcore wrote."""
    return line.lstrip().startswith("#") and line.split() == CONLL_HEADER.split()


def conll_items(path: Source, lines: list[str], reading: Reading) -> list[Item]:
    """An export says what its columns are, so none of `read_conll`'s guesses is needed."""
    items: list[Item] = []
    is_inside, document, guesses, offsets = False, None, None, None
    faulty = set()
    for number, line in enumerate(lines, 1):
        cells = line.split("\t") if "\t" in line else line.split()
        if comment := _NEW_DOCUMENT.fullmatch(line):
            document = comment[1].strip() or f"line {number}"
            with suppress(ValueError):
                document = json.loads(document) if document[0] == '"' else document
        elif comment := _OFFSETS.fullmatch(line):
            offsets = [pair.split("-") for pair in comment[1].split()]
        elif comment := _GUESSES.fullmatch(line):
            if not isinstance(guesses := literal(comment[1]), list):
                raise malformed(path, number, "the guesses are not a list in JSON")
        elif line.strip() and not is_export(line) and (line[0] != "#" or len(cells) == 3):
            cells = cells[:3] + [cell for cell in cells[3:] if cell.strip()]
            if not is_inside:
                fields: dict[str, Any] = {"tokens": [], "sources": [], "labels": []}
                fields |= {"guesses": guesses, "document": document}
                fields |= {"offsets": offsets, START: 0} if offsets else {}
                items.append(Item(f"{path}, line {number}", fields, Status.EXPORTED, len(items)))
                is_inside, guesses, offsets = True, None, None
            if len(cells) != 3 or not cells[0]:
                problem = f"expected 3 columns, found {sum(map(bool, cells))}"
                reading.skip(malformed(path, number, problem))
                faulty.add(len(items) - 1)
                continue
            source, label = ("" if cell.strip() == "_" else cell.strip() for cell in cells[1:])
            fields["tokens"].append(cells[0])
            fields["sources"].append(source)
            fields["labels"].append(label or None)
            continue
        is_inside = False
    for item, name in zip(items, typed_ids([x.fields["document"] for x in items]), strict=True):
        item.fields["document"] = name
    return [item for item in items if item.position not in faulty]


def write_table(export: Export, path: Path) -> None:
    """The rows of `frame`, as CSV or TSV."""
    # Without a byte-order mark, Excel reads UTF-8 as the local code page.
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        separator = "\t" if path.suffix.lower() == ".tsv" else ","
        # Quotes keep a cell whole in a spreadsheet that also splits at semicolons.
        writer = csv.writer(file, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(_columns(export.scenes))
        for i, t, token, start, end, label, source, _, *rest in _rows(export.corpus, export.scenes):
            name = "" if label is None else guard(str(label))
            rest = [guard(cell) if isinstance(cell, str) else cell for cell in rest]
            writer.writerow((i, t, guard(token), start, end, name, source or "", name, *rest))


def frame(corpus: Corpus, scenes: Scenes = None) -> pd.DataFrame:
    """A row for each token. Labels stay the user's own values."""
    table = pd.DataFrame(list(_rows(corpus, scenes)), columns=_columns(scenes), dtype=object)
    return table.astype(dict.fromkeys(("instance", "variable", "start", "end"), int))


def _columns(scenes: Scenes) -> list[str]:
    return [*EXPORTED, *(scenes[0] if scenes else ())]


def _rows(corpus: Corpus, scenes: Scenes) -> Iterator[tuple[Any, ...]]:
    """Each label is written twice, so that an edit of it shows. Offsets count in the document."""
    instances = zip(corpus.tokens, corpus.offsets, corpus.y, corpus.sources, strict=True)
    for i, instance in enumerate(instances):
        name, first = corpus.origins[i].document.id, corpus.origins[i].start
        scene = scenes[i].values() if scenes else ()
        for t, (token, (start, end), label, source) in enumerate(zip(*instance, strict=True)):
            more = (value[t] if isinstance(value, list) else value for value in scene)
            yield i, t, token, first + start, first + end, label, source, label, name, *more


def guard(cell: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unguard(cell: str) -> str:
    """The inverse of `guard`."""
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell[1:]) else cell


def write_json_lines(export: Export, path: Path) -> None:
    """A record for each instance, with its labels and its whole spans."""
    corpus = export.corpus
    has_spans = all(isinstance(x, str) for x in corpus.labels)
    with path.open("wb") as file:
        for i, place in enumerate(places(corpus)):
            offsets, labels = corpus.offsets[i], corpus.y[i]
            record: dict[str, Any] = {"text": corpus.text[i], "tokens": corpus.tokens[i]}
            record |= {"offsets": offsets, "labels": labels, "sources": corpus.sources[i]}
            record |= {"guesses": labels, "spans": [], **place}
            for a, b, label, source in whole_spans(corpus, i, export.whole[i]) if has_spans else ():
                span = {"start": offsets[a][0], "end": offsets[b - 1][1], "label": label}
                record["spans"].append(span | {"source": source})
            if export.scenes:
                record = {key: record[key] for key in record if key not in _OF_TEXT}
                record |= export.scenes[i]
            file.write(json_line(record | {VERSION_KEY: VERSION}))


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


def has_only_export_fields(path: Path) -> bool:
    """Whether alcore wrote a file, and no column, field, span or comment was added to it since."""
    try:
        check_file(path)
        with unremembered(path):
            lines = read_lines(path)
        first = next(filter(str.strip, lines), "")
        if is_export(first):
            ours = first, "# newdoc", "# offsets = ", "# guesses = "
            rows = (x.rstrip("\t") for x in lines if x.strip() and not x.startswith(ours))
            return all(len(row.split("\t" if "\t" in row else None)) == 3 for row in rows)
        if first.lstrip().startswith("{"):
            return all(map(_is_plain_record, map(json.loads, filter(str.strip, lines))))
        table = csv.reader(lines[lines.index(first) :], delimiter=max(",\t;", key=first.count))
        header = [name.strip().casefold() for name in next(table, ())]
        width = sum(name in header for name in EXPORTED)
        added = (cell for row in chain([header], table) for cell in row[width:])
        return "source" in header and tuple(header[:width]) == EXPORTED[:width] and not any(added)
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError, csv.Error):
        return False


def _is_plain_record(record: dict[str, Any]) -> bool:
    offsets, marked = record["offsets"], record["spans"]
    found = spans(record["labels"]) if marked else []
    written = {(offsets[a][0], offsets[b - 1][1], kind) for a, b, kind in found}
    is_plain = record.keys() - _FIELDS == {VERSION_KEY}
    return is_plain and {(span["start"], span["end"], span["label"]) for span in marked} <= written
