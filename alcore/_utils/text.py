"""Text files, however they were saved."""

import gzip
import re
import zlib
from os import PathLike
from pathlib import Path

import chardet

from alcore._utils.inputs import remember
from alcore._utils.warning import warn

Source = str | PathLike[str]

_LINE_END = re.compile(r"(?<!\r)\r*+\n|\r")
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16le", "utf-16be", "utf-32", "cp1252", "latin-1")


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


def read_text(path: Source, encoding: str | None = None) -> str:
    """The text of a plain or gzipped file.

    Without an `encoding`, it is UTF-8, UTF-16 or UTF-32, or else with a warning Windows-1252.
    """
    raw = Path(path).read_bytes()
    remember(path)
    if raw[:2] == b"\x1f\x8b":
        try:
            raw = gzip.decompress(raw)
        except (OSError, EOFError, zlib.error) as error:
            raise ValueError(f"{path} is a damaged gzip file: {error}") from None
    is_guessed = encoding is None
    if encoding is None:
        found = chardet.detect(
            raw, max_bytes=len(raw) + 1, include_encodings=_ENCODINGS, prefer_superset=True
        )
        encoding = found["encoding"] or "utf-8"
    try:
        text = raw.decode(encoding)
    except LookupError:
        raise ValueError(f"unknown encoding {encoding!r}") from None
    except UnicodeDecodeError as error:
        line = _line_at_end(raw[: error.start].decode(encoding, "replace"))
        raise malformed(path, line, f"not valid {encoding.lower()}") from None
    if "\0" in text:
        line = _line_at_end(text[: text.index("\0")])
        raise malformed(path, line, "found a NUL character, so this is not a text file")
    if is_guessed and "utf" not in encoding.lower() and (odd := re.search(r"[^\0-\x7f]", text)):
        where = f"{path}, line {_line_at_end(text[: odd.start()])}"
        advice = "if letters look wrong, pass encoding="
        warn(f"{where}: not UTF-8, so read as {encoding}; {advice}")
    return text


def _line_at_end(text: str) -> int:
    return len(_LINE_END.findall(text)) + 1
