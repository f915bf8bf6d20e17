"""The answer log: a file of JSON lines that only grows, with one writer at a time."""

import codecs
import json
import os
import re
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from filelock import FileLock, Timeout

from alcore._utils.files import atomic_write, keep_private, sync, sync_folder
from alcore._utils.json_lines import LOG_FORMAT, LOG_OPENING, Record, json_line, opens_log
from alcore._utils.text import MOST_LINE_BYTES, malformed

VERSION = 4
_OPEN: WeakValueDictionary[Path, "AnswerLog"] = WeakValueDictionary()


class AnswerLog:
    """Holds the lock on a log and appends to it. Opening one never changes it.

    A new log is for its owner's eyes alone, since it quotes the data.

    With `read_only` it takes no lock, and reads what its writer has finished.

    Attributes:
        records: what the file held on opening, by line number; the header comes first.
    """

    def __init__(self, path: str | os.PathLike[str], *, read_only: bool = False) -> None:
        self.path = Path(path).expanduser().resolve()
        if self.path.exists() and not self.path.is_file():
            raise ValueError(f"{self.path} is not a file, so it cannot be an answer log")
        self.records: dict[int, Record] = {}
        self._closed = ""
        self._size = 0  # the bytes that hold whole records
        self._torn = b""  # what may follow them: the start of a line that was never acknowledged
        self._unended = False  # whether the last whole record lacks its newline
        self._lock = FileLock(f"{self.path}.lock", thread_local=False)
        self._version = VERSION
        if read_only:
            self._closed = "was opened for reading"
        else:
            self._acquire()
        try:
            if read_only or self.path.exists():
                self._read()
        except BaseException:
            self.close()
            raise

    def append(self, *records: Record) -> None:
        """Return once the records are on the disk. After an error, they are not in the log."""
        if self._closed:
            raise ValueError(f"{self.path} {self._closed}")
        if is_header := not self._size:
            records = _header(records[0]), *records[1:]
        lines = list(map(json_line, records))
        if max(map(len, lines)) > MOST_LINE_BYTES:
            raise ValueError(f"the answer is over the limit of {MOST_LINE_BYTES:,} bytes")
        try:
            if self._version < VERSION:
                self._upgrade()
            line = b"\n" * self._unended + b"".join(lines)
            # Opening by name each time notices a log that was deleted or replaced meanwhile.
            mode, private = "a+b" if is_header else "r+b", partial(os.open, mode=0o600)
            with open(self.path, mode, buffering=0, opener=private) as file:
                self._write(file, line)
                if is_header:
                    sync_folder(self.path.parent)
        except OSError as error:
            reason = f"the answer was not saved: {error.strerror}"
            raise OSError(error.errno, reason, str(self.path)) from None
        self._size, self._torn, self._unended = self._size + len(line), b"", False

    def close(self, reason: str = "is closed; make a new ActiveLearner to carry on") -> None:
        """Let another writer have the log."""
        self._closed = self._closed or reason
        self._lock.release()

    def _upgrade(self) -> None:
        """Change the header's version, so that an alcore that would misread the log refuses it."""
        with self.path.open("r+b") as file:
            self._check_unchanged(file)
            file.seek(0)
            header, rest = file.readline(), file.read()
        content = json_line(_header(_parse(header) or {}))
        content += rest[: self._size - len(header)]
        with atomic_write(self.path) as scratch:
            scratch.write_bytes(content)
        keep_private(self.path)  # it is about to quote the data
        self._size, self._torn, self._version = len(content), b"", VERSION
        self._unended = not content.endswith(b"\n")

    def _check_unchanged(self, file: Any) -> int:
        """The size of the file, if it holds what this has read and written."""
        size = os.fstat(file.fileno()).st_size
        file.seek(self._size)
        if size < self._size or not self._torn.startswith(file.read(len(self._torn) + 1)):
            raise ValueError(
                f"{self.path} was changed by another program, so the answer was not saved; "
                "make a new ActiveLearner to carry on"
            )
        return size

    def _write(self, file: Any, line: bytes) -> None:
        if self._check_unchanged(file) > self._size:
            file.truncate(self._size)
        self._torn = line
        try:
            file.seek(self._size)
            written = 0
            while written < len(line):
                written += file.write(line[written:])
            sync(file.fileno())
        except BaseException:
            with suppress(OSError):
                file.truncate(self._size)
            raise

    def _acquire(self) -> None:
        # Running a notebook's cell again makes the new learner while the old one is still alive.
        if (earlier := _OPEN.get(self.path)) and _interactive():
            earlier.close("was taken over by a newer ActiveLearner; use that one, or make another")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            raise ValueError(
                f"{self.path} is in use by another ActiveLearner; call its close(), or shut down "
                "the kernel or program that has it"
            ) from None
        _OPEN[self.path] = self

    def _read(self) -> None:
        with self.path.open("rb") as file:
            lines = iter(lambda: file.readline(MOST_LINE_BYTES + 1), b"")
            for number, line in enumerate(lines, 1):
                if number == 1:
                    self._check_opening(line, file.peek())
                if len(line) > MOST_LINE_BYTES:
                    raise malformed(self.path, number, f"over {MOST_LINE_BYTES:,} bytes long")
                if line.strip():
                    record = _parse(line)
                    if record is None and _is_torn(line):
                        self._torn = line
                        return
                    if record is None:
                        raise malformed(self.path, number, "damaged; mend or delete that line")
                    if number == 1 and record.get("version") not in range(1, VERSION + 1):
                        raise ValueError(
                            f"{self.path} is an answer log of version {record.get('version')!r}, "
                            f"and this alcore reads up to version {VERSION}; upgrade alcore"
                        )
                    self.records[number] = record
                    self._version = record["version"] if number == 1 else self._version
                self._size, self._unended = self._size + len(line), not line.endswith(b"\n")

    def _check_opening(self, line: bytes, following: bytes) -> None:
        is_torn = LOG_OPENING.startswith(line.removeprefix(codecs.BOM_UTF8))
        if is_torn or opens_log(line):
            return
        if opens_log(line + following):
            raise malformed(self.path, 1, "a log has one record on each line, as `jq -c` writes it")
        raise ValueError(f"{self.path} is not an answer log; choose another path")


def _header(first: Record) -> Record:
    """The first record, with the format before all its other fields."""
    format = {"format": LOG_FORMAT, "version": VERSION}
    return format | first | format


def _parse(line: bytes) -> Record | None:
    try:
        record = json.loads(line.decode("utf-8-sig"))
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def _is_torn(line: bytes) -> bool:
    """Whether this is the start of one record, and not whole ones that lost their newlines."""
    return not line.endswith(b"\n") and not re.search(rb'}\s*{\s*"\w+"\s*:', line)


def _interactive() -> bool:
    return "IPython" in sys.modules and sys.modules["IPython"].get_ipython() is not None
