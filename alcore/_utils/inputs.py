"""The files that this process has read, so that nothing is written over them."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from alcore._utils.json_lines import opens_log

_READ: set[str] = set()


def remember(path: str | os.PathLike[str]) -> None:
    """Note that a reader has opened this file."""
    _READ.add(os.path.realpath(path))


def forget(path: str | os.PathLike[str]) -> None:
    """Note that what was read under this name is no longer there, or was never the user's input."""
    _READ.discard(os.path.realpath(path))


@contextmanager
def unremembered(path: str | os.PathLike[str]) -> Iterator[None]:
    """Within this block, reading a file does not make it the user's input."""
    is_input = was_read(path)
    try:
        yield
    finally:
        if not is_input:
            forget(path)


def was_read(path: str | os.PathLike[str]) -> bool:
    """Whether a reader has opened this file, under any of its names."""
    return os.path.exists(path) and any(
        os.path.exists(known) and os.path.samefile(known, path) for known in tuple(_READ)
    )


def keep_private(path: Path) -> None:
    """Hide a new file from other users, if any file that was read is hidden from them."""
    modes = (os.stat(known).st_mode for known in tuple(_READ) if os.path.exists(known))
    if not all(mode & stat.S_IROTH for mode in modes):
        with suppress(OSError):  # some file systems refuse any chmod
            path.chmod(0o600)


def spare_logs(path: str | os.PathLike[str]) -> Path:
    """The path of a file to write, unless that would overwrite an answer log."""
    path = Path(path).expanduser()
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder; give the name of a file")
    if path.is_file():
        with path.open("rb") as file:
            if opens_log(file.read(4096)):
                raise ValueError(f"{path} is an answer log, never overwritten; use another name")
    return path


def input_refused(path: Path, loss: str = "") -> ValueError:
    """The error for a write over the user's data."""
    return ValueError(
        f"{path} is input data, never overwritten{loss and ': '}{loss}; "
        "use another name, or delete it first"
    )
