"""Writing files so that nothing is lost, by a crash or by writing over the data that was read."""

import errno
import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex

from alcore._utils.json_lines import opens_log


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Give a scratch name that becomes `path` once the block ends well: whole, or not at all.

    A symbolic link is written through. A file that is replaced keeps its permissions, and its
    owner and group where this user may set them.
    """
    target = Path(os.path.realpath(path))
    if os.path.lexists(target) and not (target.is_file() or target.is_dir()):
        raise ValueError(f"{path} is not a regular file, so it is not replaced; use another name")
    target.parent.mkdir(parents=True, exist_ok=True)
    folder = target.parent / f".partial-{token_hex(6)}"
    folder.mkdir(0o700)  # where Windows denies writing, `tempfile` would try name after name
    try:
        scratch = folder / path.name
        yield scratch
        if scratch.is_file():
            with scratch.open("r+b") as file:
                sync(file.fileno())
            if target.is_file():
                copy_access(target, scratch)
        os.replace(scratch, target)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    sync_folder(target.parent)


def copy_access(source: Path, target: Path) -> None:
    """Let the same users read and write `target` as may `source`."""
    old = source.stat()
    if sys.platform != "win32":
        for owner, group in (-1, old.st_gid), (old.st_uid, -1):
            with suppress(OSError):  # only root may give a file away
                os.chown(target, owner, group)
    if target.stat().st_mode != old.st_mode:  # some file systems refuse any chmod
        target.chmod(stat.S_IMODE(old.st_mode))


def sync(descriptor: int) -> None:
    """Return once an open file's content is on the disk."""
    os.fsync(descriptor)
    if sys.platform == "darwin":  # whose fsync leaves the bytes in the drive's own cache
        import fcntl

        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        except OSError as error:
            if error.errno not in (errno.ENOTSUP, errno.EINVAL, errno.ENOTTY):  # not on this disk
                raise


def sync_folder(folder: Path) -> None:
    """A new file's name survives a power cut only once its folder is on the disk too."""
    with suppress(OSError):  # Windows and some network file systems cannot sync a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            sync(descriptor)
        finally:
            os.close(descriptor)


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
