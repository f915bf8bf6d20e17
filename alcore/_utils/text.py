"""Text files, however they were saved."""

import re
import unicodedata
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import chardet

from alcore._utils.inputs import remember
from alcore._utils.limits import read_bytes

Source = str | PathLike[str]

_LINE_END = re.compile(r"(?<!\r)\r*+\n|\r")
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16le", "utf-16be", "utf-32")


def malformed(path: Source, line: int, problem: str) -> ValueError:
    """The error for a fault at one line of a file, counted from 1."""
    return ValueError(f"{path}, line {line}: {problem}")


def read_lines(path: Source, encoding: str | None = None) -> list[str]:
    """The lines of `read_text`, without their ends.

    Only CR and LF end a line: `str.splitlines` would also split at characters inside a token.
    """
    text = read_text(path, encoding).removesuffix("\x1a")
    lines = _LINE_END.split(text) if "\r" in text else text.split("\n")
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
    return text


def _line_at_end(text: str) -> int:
    return len(_LINE_END.findall(text)) + 1
