"""Writing files so that a crash or a power cut leaves the old content or the new."""

import errno
import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex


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
