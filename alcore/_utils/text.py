"""Reading text files, however they were saved, within limits of size."""

import gzip
import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path

import chardet

from alcore._utils.files import remember

Source = str | PathLike[str]

# Sizes far above real use, past which a file is refused before memory is spent on it.
MOST_LINE_BYTES = 16 * 2**20
MOST_FILE_BYTES = 2**30  # once unzipped

LINE_END = re.compile(r"(?<!\r)\r*+\n|\r")
SURROGATE = re.compile("[\ud800-\udfff]")  # half a character, which compiled libraries refuse
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16le", "utf-16be", "utf-32")


def malformed(path: Source, line: int, problem: str) -> ValueError:
    """The error for a fault at one line of a file, counted from 1."""
    return ValueError(f"{path}, line {line}: {problem}")


def read_lines(path: Source, encoding: str | None = None) -> list[str]:
    """The lines of `read_text`, without their ends."""
    return split_lines(read_text(path, encoding))


def split_lines(text: str) -> list[str]:
    """The lines of a file's text, without their ends.

    Only CR and LF end a line: `str.splitlines` would also split at characters inside a token.
    """
    lines = LINE_END.split(text) if "\r" in text else text.split("\n")
    # Files that were joined end to end have a byte-order mark at each seam.
    return [line.removeprefix("\ufeff") for line in lines] if "\ufeff" in text else lines


def trimmed_lines(path: Source, encoding: str | None = None) -> list[str]:
    """The lines of a file, `trimmed`."""
    return trimmed(read_lines(path, encoding))


def trimmed(lines: Iterable[str]) -> list[str]:
    """Lines without margins, and with accents composed: macOS may store them apart."""
    bare = (line.strip(" \t") if line.strip() else "" for line in lines)
    return [unicodedata.normalize("NFC", line) for line in bare]


def read_text(path: Source, encoding: str | None = None) -> str:
    """The text of a plain or gzipped file. Without an `encoding`, it is UTF-8, -16 or -32."""
    raw = read_bytes(Path(path))
    remember(path)
    if encoding is None:
        found = chardet.detect(raw, include_encodings=_ENCODINGS, no_match_encoding="utf-8")
        encoding = found["encoding"] or "utf-8"
    try:
        text = raw.decode(encoding)
    except LookupError:
        raise ValueError(f"unknown encoding {encoding!r}") from None
    except UnicodeDecodeError as error:
        # Some codecs count from after the byte-order mark, in bytes of their own.
        line = _line_at_end(error.object[: error.start].decode(encoding, "replace"))
        raise malformed(
            path,
            line,
            f"not valid {encoding.lower().removesuffix('-sig')}; mend the line, or pass the file's "
            "own encoding=, such as 'cp1252' for Excel in Western Europe and the Americas",
        ) from None
    if "\0" in text:
        line = _line_at_end(text[: text.index("\0")])
        raise malformed(path, line, "found a NUL character, so this is not a text file")
    return text.removesuffix("\x1a")


def _line_at_end(text: str) -> int:
    return len(LINE_END.findall(text)) + 1


def check_size(name: object, n_bytes: int) -> None:
    """Refuse a file that is too large."""
    if n_bytes > MOST_FILE_BYTES:
        raise ValueError(f"{name} is over the limit of {MOST_FILE_BYTES:,} bytes; split it")


def check_file(path: Path) -> None:
    """Refuse a file that is too large or has too long a line, reading a little at a time."""
    for _ in _chunks(path):
        pass


def read_bytes(path: Path) -> bytearray:
    """The content of a plain or gzipped file, if it is within the limits."""
    if path.is_file():  # a pipe can be read only once
        check_file(path)
    content = bytearray()
    for chunk in _chunks(path):
        content += chunk
    return content


def _chunks(path: Path) -> Iterator[bytes]:
    check_size(path, path.stat().st_size)
    with path.open("rb") as raw:
        start = raw.peek(4)[:4]
        if start in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            raise ValueError(
                f"{path} is a workbook or an archive, not a text file; save it as CSV, or pass "
                "the table from pandas.read_excel(path, dtype=str, keep_default_na=False)"
            )
        if start == b"PAR1" and path.suffix.lower() != ".txt":
            raise ValueError(f"{path} is Parquet; pass the table from pandas.read_parquet(path)")
        stream = gzip.GzipFile(fileobj=raw) if start[:2] == b"\x1f\x8b" else raw
        total, line, run = 0, 1, 0
        try:
            while chunk := stream.read(2**16):
                total += len(chunk)
                end = re.search(rb"[\r\n]", chunk)
                run += end.start() if end else len(chunk)
                if run > MOST_LINE_BYTES:
                    raise ValueError(
                        f"{path}, line {line}: over the limit of {MOST_LINE_BYTES:,} bytes"
                    )
                check_size(path, total)
                if end:
                    line += chunk.count(b"\n") or chunk.count(b"\r")
                    run = len(chunk) - 1 - max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))
                yield chunk
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise ValueError(f"{path} is a damaged gzip file: {error}") from None
