"""Where alcore keeps what it can make again, and how it knows that a kept thing is current."""

import getpass
import hashlib
import os
import re
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from uuid import uuid4

PACKAGE = Path(__file__).parents[1]


def cache_folder() -> Path:
    """`$ALCORE_CACHE`, else the user's cache folder, else (read-only home) a temporary one.

    It holds the vectors of private texts, so a folder that alcore makes is its user's alone.
    """
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    chosen = os.environ.get("ALCORE_CACHE")
    folder = Path(chosen or Path(home, "alcore")).absolute()
    probe = folder / f".probe-{uuid4().hex}"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        probe.mkdir()  # where Windows denies writing, `tempfile` would try name after name
        probe.rmdir()
    except OSError:
        return _private_folder()
    if not chosen:
        with suppress(OSError):  # some file systems refuse any chmod
            folder.chmod(0o700)
    return folder


@cache
def _private_folder() -> Path:
    # Caches hold machine code, so a folder that another user could have filled is not trusted.
    folder = Path(tempfile.gettempdir(), f"alcore-{getpass.getuser()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    if hasattr(os, "getuid") and folder.lstat().st_uid != os.getuid():
        return Path(tempfile.mkdtemp(prefix="alcore-"))
    return folder


@cache
def source_digest(matching: bytes = b"") -> str:
    """A digest of the package's source files, or of those that match a pattern."""
    sources = (path.read_bytes() for path in sorted(PACKAGE.rglob("*.py")))
    return hashlib.sha256(b"\0".join(s for s in sources if re.search(matching, s))).hexdigest()[:16]


source_digest()  # now, so that it describes the code as imported


def sources_changed() -> bool:
    """Whether the files were edited since the import, so that a new worker would run other code."""
    return source_digest.__wrapped__() != source_digest()
