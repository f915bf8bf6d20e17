"""`alcore tag`: from files of any size to JSON Lines, a few thousand words at a time."""

import codecs
import gzip
import io
import json
import os
import sys
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from alcore._utils.checks import one_of
from alcore._utils.json_lines import Record, json_line
from alcore._utils.text import MOST_LINE_BYTES, malformed
from alcore.data.corpus import Reading
from alcore.data.readers.documents import START, typed_ids
from alcore.data.readers.fields import Chosen, by_role, roles
from alcore.data.readers.folders import files_of
from alcore.data.readers.formats import documents_in
from alcore.data.readers.sniffing import SUFFIXES, by_name, format_among_others, suffix_of
from alcore.data.readers.tables import rows_of
from alcore.data.sentences import wrap_width
from alcore.learners.model_files import load_model
from alcore.text.tagger import Tagger

CHARACTERS = 50_000  # that are tagged together
WAITING = 2**22  # characters of the records, other fields and all, that wait for it

# A decoder that raised would take with it the good lines that it had read ahead.
codecs.register_error("alcore-nul", lambda error: ("\0", error.end))  # type: ignore[attr-defined]


def tag_files(
    model: str,
    sources: Sequence[str],
    out: BinaryIO,
    *,
    format: str | None = None,
    columns: Chosen | None = None,
    encoding: str | None = None,
) -> None:
    """Write a record with its `spans` for each document. Those before a fault are all written.

    `sources` are files, or one folder or glob, and "-" is the standard input. Text, JSON Lines and
    CSV are streamed; a file of another format is read whole. The options are those of `read`.
    """
    one_of("format", format, (None, *SUFFIXES))
    for role in columns or ():
        one_of("key of columns", role, ("text", "id", "token", "tokens", "instance"))
    reading = Reading(name=sources[0])
    many = files_of(list(map(Path, sources)) if sources[1:] else sources[0], format, reading)
    reading.warn()
    files: dict[Any, Path] = many or {None: Path(sources[0]).expanduser()}
    for path in files.values():
        with suppress(io.UnsupportedOperation):  # a stream in memory is no file
            source = sys.stdin.fileno() if str(path) == "-" else path
            if os.path.isfile(source) and os.path.samefile(source, out.fileno()):
                raise ValueError(f"{path} is also the output; send that to another file")
    tagger = load_model(model)
    if not isinstance(tagger, Tagger):
        raise ValueError(f"{model} holds a {type(tagger).__name__}; only a Tagger reads raw text")
    options = format, columns or {}, encoding, bool(tagger.language)
    records = (_Source(path, name, *options).records() for name, path in files.items())
    for group in _groups(chain.from_iterable(records)):
        for record, spans in zip(group, tagger.extract(r["text"] for r in group), strict=True):
            found = [span._asdict() | {"confidence": round(span.confidence, 4)} for span in spans]
            out.write(json_line(record | {"spans": found}))
        out.flush()


def _groups(records: Iterator[Record]) -> Iterator[list[Record]]:
    group: list[Record] = []
    size = waiting = 0
    try:
        for record in records:
            group.append(record)
            size += len(record["text"]) + 10
            waiting += len(json_line(record))
            if size >= CHARACTERS or waiting >= WAITING:
                yield group
                group = []
                size = waiting = 0
    except (ValueError, OSError):
        yield group
        raise
    yield group


@dataclass(frozen=True)
class _Source:
    """One file, which has a `name` if it is among others; and whether the tagger `cuts` texts."""

    path: Path
    name: str | None
    format: str | None
    columns: Chosen
    encoding: str | None
    cuts: bool

    def records(self) -> Iterator[Record]:
        """Its documents, each with its `text` and its other fields."""
        format = self.format or by_name(self.path)
        lines = _lines(str(self.path), self.encoding)
        if format == "jsonl" and suffix_of(self.path) != ".json":
            return self._of_json(lines)
        if format == "csv" and suffix_of(self.path) != ".tsv":
            return self._of_table(lines)
        if format in (None, "text") and not (self.name and self.cuts):
            return self._of_text(lines)
        return self._read()

    def _read(self) -> Iterator[Record]:
        for document in documents_in(
            self.path, self.name, self.format, self.columns, self.encoding
        ):
            plain = {k: x for k, x in document.fields.items() if isinstance(x, str | int | None)}
            yield plain | {"id": document.id, "text": document.text}

    def _of_text(self, lines: Iterator[tuple[int, str]]) -> Iterator[Record]:
        groups = _groups({"line": number, "text": line} for number, line in lines)
        top = next(groups)
        start, records = "".join(x["text"] for x in top), chain(top, chain.from_iterable(groups))
        if self.columns or (not self.format and format_among_others(self.path, start) != "text"):
            yield from self._read()
        elif (self.cuts or self.name) and wrap_width(start):
            yield from _stretches(self.name or self.path.name, records)
        else:  # a line is an instance, as in `read`; among other files, a part of its document
            at = 0
            for n, record in enumerate(records):
                place = {"id": self.name, START: at} if self.name else {"id": n}
                at += len(record["text"])
                yield place | record | {"text": record["text"].rstrip("\r\n")}

    def _of_json(self, lines: Iterator[tuple[int, str]]) -> Iterator[Record]:
        for n, (number, line) in enumerate(pair for pair in lines if pair[1].strip()):
            try:
                record = json.loads(line)
                json_line(record)  # Python reads NaN, which is not JSON
            except (ValueError, RecursionError) as error:
                raise malformed(self.path, number, f"not JSON ({error})") from None
            record = record if isinstance(record, dict) else {}
            has_text = isinstance(by_role(record, self.columns).get("text"), str)
            if not (n or has_text) and self.path.is_file():
                yield from self._read()  # such as tokens, or another tool's nested records
                return
            yield self._shaped(record, number, n)

    def _of_table(self, lines: Iterator[tuple[int, str]]) -> Iterator[Record]:
        rows = rows_of(self.path, (line for _, line in lines), self.columns, Reading())
        header = next(rows)[1]
        found = roles(header, self.columns)
        if "text" not in found or "token" in found or {"start", "end"} <= found.keys():
            yield from self._read()
            return
        for n, (number, cells) in enumerate(rows):
            record = dict(zip(header, cells, strict=True))
            if "id" in found:
                (record[header[found["id"]]],) = typed_ids([cells[found["id"]].strip()])
            if any(cells):
                yield self._shaped(record, number, n)

    def _shaped(self, record: Record, number: int, position: int) -> Record:
        """The record with an `id` and a `text`, whatever it calls them."""
        keys, found = list(record), roles(record, self.columns)
        text = record.pop(keys[found["text"]]) if "text" in found else None
        if not isinstance(text, str):
            raise malformed(self.path, number, 'expected a record with a string as its "text"')
        name = record.get(keys[found["id"]]) if "id" in found else position
        is_own = "id" in found and keys[found["id"]] == "id"
        if lost := record.keys() & {"text", "spans", *(() if is_own else ["id"])}:
            problem = f'the record\'s own "{min(lost)}" would be lost; rename that field'
            raise malformed(self.path, number, problem)
        name = f"{self.name}:{name}" if self.name and "id" not in found else name
        return {"id": name, **record, "text": text}


def _stretches(name: str, lines: Iterable[Record]) -> Iterator[Record]:
    """A wrapped file is one document. A long one is cut between paragraphs."""
    waiting, start, size = [], 0, 0
    for record in chain(lines, [None]):
        line = record["text"] if record else ""
        waiting.append(line)
        size += len(line)
        if not record or size >= (MOST_LINE_BYTES if line.strip() else CHARACTERS):
            yield {"id": name, START: start, "text": "".join(waiting)}
            waiting, start, size = [], start + size, 0


def _lines(file: str, encoding: str | None) -> Iterator[tuple[int, str]]:
    """Each line with its number and its end."""
    with ExitStack() as stack:
        raw: Any = sys.stdin.buffer if file == "-" else stack.enter_context(open(file, "rb"))
        if raw.peek(2)[:2] == b"\x1f\x8b":
            raw = gzip.GzipFile(fileobj=raw)
        number = 0
        try:
            is_marked = raw.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
            encoding = encoding or ("utf-16" if is_marked else "utf-8")
            text = io.TextIOWrapper(raw, encoding, "alcore-nul", newline="")
            while line := text.readline(MOST_LINE_BYTES + 1):
                number += 1
                if len(line) > MOST_LINE_BYTES:
                    raise malformed(file, number, f"over {MOST_LINE_BYTES:,} characters; split it")
                if "\0" in line:
                    raise UnicodeError
                yield number, line.removeprefix("\ufeff")
        except LookupError:
            raise ValueError(f"unknown encoding {encoding!r}") from None
        except UnicodeError:
            problem = f"not {encoding} text; give its --encoding, such as cp1252 or utf-16"
            raise malformed(file, max(number, 1), problem) from None
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise ValueError(f"{file} is a damaged gzip file: {error}") from None
