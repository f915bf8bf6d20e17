"""`alcore tag`: from a file of any size to JSON Lines, a few thousand words at a time."""

import codecs
import gzip
import io
import json
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, BinaryIO

from alcore._utils.json_lines import Record, json_line
from alcore._utils.text import MOST_LINE_BYTES, malformed
from alcore.learners.model_files import load_model
from alcore.text.tagger import Tagger

CHARACTERS = 50_000  # that are tagged together
WAITING = 2**22  # characters of the lines, other fields and all, that wait for it

# A decoder that raised would take with it the good lines that it had read ahead.
codecs.register_error("alcore-nul", lambda error: ("\0", error.end))  # type: ignore[attr-defined]


def tag_file(model: str, file: str, out: BinaryIO, *, encoding: str = "utf-8") -> None:
    """Write a record with its `spans` for each line. Those before a bad line are all written.

    `file` has a text on each line, or if it is named .jsonl a record with a "text". It may be
    gzipped, and "-" is the standard input.
    """
    with suppress(io.UnsupportedOperation):  # a stream in memory is no file
        source = sys.stdin.fileno() if file == "-" else file
        if os.path.isfile(source) and os.path.samefile(source, out.fileno()):
            raise ValueError(f"{file} is also the output; send that to another file")
    tagger = load_model(model)
    if not isinstance(tagger, Tagger):
        raise ValueError(f"{model} holds a {type(tagger).__name__}; only a Tagger reads raw text")
    for group in _groups(_records(file, encoding)):
        for record, spans in zip(group, tagger.extract(r["text"] for r in group), strict=True):
            found = [span._asdict() | {"confidence": round(span.confidence, 4)} for span in spans]
            out.write(json_line(record | {"spans": found}))
        out.flush()


def _groups(records: Iterator[tuple[Record, int]]) -> Iterator[list[Record]]:
    group: list[Record] = []
    size = waiting = 0
    try:
        for record, length in records:
            group.append(record)
            size += len(record["text"]) + 10
            waiting += length
            if size >= CHARACTERS or waiting >= WAITING:
                yield group
                group = []
                size = waiting = 0
    except (ValueError, OSError):
        yield group
        raise
    yield group


def _records(file: str, encoding: str) -> Iterator[tuple[Record, int]]:
    """Each record, and the length of its line."""
    suffix = Path(file.lower().removesuffix(".gz")).suffix
    if suffix in (".csv", ".tsv", ".conll", ".conllu", ".json"):
        raise ValueError(f"{file}: give a file with one text a line, or a .jsonl file of records")
    for number, line in _lines(file, encoding):
        if suffix not in (".jsonl", ".ndjson"):
            yield {"line": number, "text": line}, len(line)
        elif line.strip():
            try:
                record = json.loads(line)
                json_line(record)  # Python reads NaN, which is not JSON
            except (ValueError, RecursionError) as error:
                raise malformed(file, number, f"not JSON ({error})") from None
            if not isinstance(record, dict) or not isinstance(record.get("text"), str):
                raise malformed(file, number, 'expected a record with a string as its "text"')
            if "spans" in record:
                raise malformed(
                    file, number, 'the record\'s own "spans" would be lost; rename them'
                )
            yield record, len(line)


def _lines(file: str, encoding: str) -> Iterator[tuple[int, str]]:
    with ExitStack() as stack:
        raw: Any = sys.stdin.buffer if file == "-" else stack.enter_context(open(file, "rb"))
        if raw.peek(2)[:2] == b"\x1f\x8b":
            raw = gzip.GzipFile(fileobj=raw)
        number = 0
        try:
            text = io.TextIOWrapper(raw, encoding, "alcore-nul")
            while line := text.readline(MOST_LINE_BYTES + 1):
                number += 1
                if len(line) > MOST_LINE_BYTES:
                    raise malformed(file, number, f"over {MOST_LINE_BYTES:,} characters; split it")
                if "\0" in line:
                    raise UnicodeError
                yield number, line.removeprefix("\ufeff").removesuffix("\n")
        except LookupError:
            raise ValueError(f"unknown encoding {encoding!r}") from None
        except UnicodeError:
            problem = f"not {encoding} text; give its --encoding, such as cp1252 or utf-16"
            raise malformed(file, max(number, 1), problem) from None
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise ValueError(f"{file} is a damaged gzip file: {error}") from None
