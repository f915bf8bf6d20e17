"""Labelled data out: CoNLL, JSON Lines, CSV and data frames, each label marked with its source."""

import csv
import json
from collections.abc import Iterator
from dataclasses import fields
from itertools import pairwise, zip_longest
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from alcore._utils.arrays import Flags, Ints
from alcore._utils.checks import one_of
from alcore._utils.files import atomic_write
from alcore._utils.inputs import keep_private, spare_logs
from alcore._utils.json_lines import json_line
from alcore.annotation import other_tools, overwriting
from alcore.annotation.state.sheet import Sheet
from alcore.annotation.whole_spans import Labelled, whole_spans
from alcore.base.spaces import UNKNOWN
from alcore.data.readers.reading import CONLL_HEADER
from alcore.data.readers.records import VERSION, VERSION_KEY
from alcore.data.readers.tables import EXPORTED, guard
from alcore.data.spans import OUTSIDE
from alcore.data.texts import Texts, as_texts


def sources(sheet: Sheet, values: Ints, *, with_audit: bool = False) -> list[list[str | None]]:
    """Where each of the `values` of a sheet's variables comes from."""
    has_label = [v != UNKNOWN for v in (sheet.given, sheet.inferred, values)]
    is_audit = has_label[0] & sheet.held[sheet.batch.owner] & with_audit
    kinds = np.select([~has_label[2], is_audit, *has_label], [4, *range(4)])
    marks = np.array(["audit", "given", "inferred", "predicted", None], object)[kinds].tolist()
    return [marks[a:b] for a, b in pairwise(sheet.batch.offsets.tolist())]


def labelled(text: Texts | None, sheet: Sheet, values: Ints) -> Labelled:
    """The pool with these values as labels. Without text, a variable's position stands for it."""
    text = text or as_texts([list(map(str, range(n))) for n in sheet.batch.lengths])
    values = np.where(_outdated(sheet), UNKNOWN, values)
    y = sheet.structure.name(values, sheet.batch.offsets)
    flags = sheet.whole[sheet.batch.variables(sheet.follows)].tolist()
    whole = [flags[a:b] for a, b in pairwise(sheet.batch.offsets.tolist())]
    kept: dict[str, Any] = {field.name: getattr(text, field.name) for field in fields(Texts)}
    kept.update(y=y, sources=sources(sheet, values, with_audit=True), whole=whole)
    kept["documents"] = text.documents and sheet.reserve.documents.tolist()
    start = sheet.structure.name(sheet.replaced(), sheet.batch.offsets)
    return Labelled(**kept, numbers=list(range(len(y))), replaced=start)


def _outdated(sheet: Sheet) -> Flags:
    """The audit's labels that a new type may change. As gold they would count it as an error."""
    flags, labels = np.zeros(len(sheet.given), dtype=bool), sheet.structure.labels
    for i in sheet.audited.tolist():
        flags[sheet.batch.span(i)] = sheet.outdated(sheet.follows[i])
    return flags & (sheet.known() == labels.index(OUTSIDE)) if OUTSIDE in labels else flags


def part(corpus: Labelled, sheet: Sheet, format: str, *, audit: bool) -> Labelled:
    """The instances that an export holds. Other tools would train on the audit."""
    if audit and not len(sheet.audited):
        raise ValueError("there is no audit to export; answer the questions of audit(100)")
    if audit:
        is_labelled = sheet.held & sheet.any(sheet.given != UNKNOWN)
        return corpus[np.union1d(sheet.audited, np.flatnonzero(is_labelled))]
    if format in _WRITERS or not sheet.held.any():
        return corpus
    if not any(map(any, (rest := corpus[~sheet.held]).sources)):
        raise ValueError("only the audit has labels; to export it as a test set, pass audit=True")
    return rest


def frame(corpus: Texts) -> pd.DataFrame:
    """A row for each token. Labels stay the user's own values."""
    table = pd.DataFrame(list(_rows(corpus)), columns=_columns(corpus), dtype=object)
    return table.astype(dict.fromkeys(("instance", "variable", "start", "end"), int))


def target(path: str | PathLike[str], format: str | None) -> tuple[Path, str]:
    """The file to write and its format, if both make sense."""
    path = spare_logs(path)
    suffix = path.suffix.lower()
    if format is not None:
        one_of("export format", format, other_tools.WRITERS)
        return path, format
    one_of("export suffix", suffix, [*_WRITERS, ".spacy", ".iob"])
    return path, suffix if suffix in _WRITERS else suffix[1:]


def write(path: Path, format: str, corpus: Labelled, origin: overwriting.Origin) -> list[str]:
    """Write a corpus whole or not at all, and return what the format could not hold."""
    losses: list[str] = []
    with atomic_write(path) as scratch:
        if format in _WRITERS:
            _WRITERS[format](corpus, scratch)
            if format != ".jsonl":
                _verify(corpus, scratch)
        else:
            losses = other_tools.write(format, corpus, scratch)
        overwriting.check(path, scratch, corpus, origin)
        keep_private(scratch)
    overwriting.note_export(path, origin)
    return losses


def _columns(corpus: Texts) -> list[str]:
    return [name for name in EXPORTED if name != "document" or corpus.documents]


def _rows(corpus: Texts) -> Iterator[tuple[Any, ...]]:
    """Each label is written twice, so that an edit of it shows."""
    instances = zip(corpus.tokens, corpus.offsets, corpus.y, corpus.sources, strict=True)
    for i, instance in enumerate(instances):
        document = corpus.documents[i : i + 1] if corpus.documents else []
        for t, (token, (start, end), label, source) in enumerate(zip(*instance, strict=True)):
            yield i, t, token, start, end, label, source, label, *document


def _conll(corpus: Texts, path: Path) -> None:
    with path.open("w", encoding="utf-8", errors="replace", newline="\n") as file:
        file.write(f"{CONLL_HEADER}\n")
        for i, instance in enumerate(zip(corpus.tokens, corpus.sources, corpus.y, strict=True)):
            if corpus.documents and (not i or corpus.documents[i] != corpus.documents[i - 1]):
                file.write(f"# newdoc id = {corpus.documents[i]}\n")
            if {"inferred", "predicted"} & set(corpus.sources[i]):
                guesses = [None if label is None else str(label) for label in corpus.y[i]]
                file.write(f"# guesses = {json.dumps(guesses)}\n")
            for row in zip(*instance, strict=True):
                file.write("\t".join("_" if cell is None else str(cell) for cell in row) + "\n")
            file.write("\n")


def _table(corpus: Texts, path: Path) -> None:
    # Without a byte-order mark, Excel reads UTF-8 as the local code page.
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        separator = "\t" if path.suffix.lower() == ".tsv" else ","
        # Quotes keep a cell whole in a spreadsheet that also splits at semicolons.
        writer = csv.writer(file, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(_columns(corpus))
        for i, t, token, start, end, label, source, _, *document in _rows(corpus):
            name = "" if label is None else guard(str(label))
            writer.writerow((i, t, guard(token), start, end, name, source or "", name, *document))


def _json_lines(corpus: Labelled, path: Path) -> None:
    has_spans = all(isinstance(x, str) for x in corpus.labels)
    instances = zip(
        corpus.text, corpus.tokens, corpus.offsets, corpus.y, corpus.sources, strict=True
    )
    with path.open("wb") as file:
        for i, (text, tokens, offsets, labels, marks) in enumerate(instances):
            record: dict[str, Any] = {
                "text": text,
                "tokens": tokens,
                "offsets": offsets,
                "labels": labels,
            }
            record |= {"sources": marks, "guesses": labels, "spans": []}
            record |= {"document": corpus.documents[i]} if corpus.documents else {}
            for a, b, label, source in whole_spans(corpus, i) if has_spans else ():
                span = {"start": offsets[a][0], "end": offsets[b - 1][1], "label": label}
                record["spans"].append(span | {"source": source})
            file.write(json_line(record | {VERSION_KEY: VERSION}))


def _verify(corpus: Texts, path: Path) -> None:
    """Columns of text cannot hold everything, such as an empty instance or a tab in CoNLL."""
    advice = "would not read back the same, so nothing was written; export to .jsonl"
    try:
        back = overwriting.look_at(path)
    except ValueError as error:
        raise ValueError(f"{path.name} {advice} ({error})") from None
    y = ([None if label is None else str(label) for label in row] for row in corpus.y)
    ours = zip(corpus.tokens, y, corpus.sources, strict=True)
    theirs = zip(back.tokens, back.y, back.sources, strict=True)
    for i, (a, b) in enumerate(zip_longest(ours, theirs)):
        if a != b:
            raise ValueError(f"instance {i} of {path.name} {advice}")


_WRITERS = {".conll": _conll, ".jsonl": _json_lines, ".csv": _table, ".tsv": _table}
WITH_SOURCES = (*_WRITERS, "huggingface")  # the formats that mark a prediction as one
