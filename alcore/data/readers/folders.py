"""Which files a folder, a glob or a list of paths stands for, and what each is called."""

import glob
import os
import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from os import PathLike
from pathlib import Path
from typing import Any

from alcore.data.corpus import Reading
from alcore.data.readers.sniffing import SUFFIXES, suffix_of

_KNOWN = (".txt", ".md", ".tsv", *(suffix for own in SUFFIXES.values() for suffix in own))
_MAGIC = re.compile(r"[*?[]")


def files_of(source: Any, format: str | None, reading: Reading) -> dict[str, Path] | None:
    """The files by their paths within their folder; `None` for one file, or for data."""
    if isinstance(source, str | PathLike):
        root = Path(source).expanduser()
        if root.is_dir():
            paths = _of_one_kind(_matches(Path(glob.escape(str(root)), "**")), format, reading)
        elif _MAGIC.search(str(root)) and not os.path.lexists(root):
            paths = _matches(root)
            root = Path(*takewhile(lambda part: not _MAGIC.search(part), root.parts))
        else:
            return None
        if not paths:
            raise FileNotFoundError(f"found no file in {source}")
    elif isinstance(source, list | tuple) and _are_paths(source):
        paths = [Path(os.path.abspath(Path(path).expanduser())) for path in source]
        root = Path(os.path.commonpath([path.parent for path in paths]))
    else:
        return None
    annotated = {path.with_suffix(".txt") for path in paths if path.suffix == ".ann"}
    return {path.relative_to(root).as_posix(): path for path in paths if path not in annotated}


def _matches(pattern: Path) -> list[Path]:
    """The files that are not hidden, in an order that is the same on any machine."""
    names = filter(os.path.isfile, glob.glob(str(pattern), recursive=True))
    return sorted(map(Path, names), key=Path.as_posix)


def _are_paths(source: Sequence[Any]) -> bool:
    """Strings are texts, unless all are named like files of text and some such file is there."""
    if not source or not all(isinstance(x, str | PathLike) for x in source):
        return False
    if any(isinstance(x, PathLike) for x in source):
        return True
    are_named = all(x.lower().removesuffix(".gz").endswith(_KNOWN) for x in source)
    return are_named and any(os.path.isfile(os.path.expanduser(x)) for x in source)


def _of_one_kind(paths: list[Path], format: str | None, reading: Reading) -> list[Path]:
    """The files with the commonest suffix, among those of the format or else of any format."""
    kinds = {path: suffix_of(path) for path in paths if path.suffix != ".conf"}  # brat's settings
    for path in [path for path in kinds if path.suffix == ".ann"]:
        if format in (None, "brat"):
            kinds[path] = ".txt"
        else:
            del kinds[path]
    counts = Counter(kinds.values())
    wanted = (".txt", ".md") if format == "text" else SUFFIXES.get(format or "", ())
    best = max(
        counts, key=lambda x: (x in wanted, x in (*_KNOWN, ""), counts[x], x == ".txt"), default=""
    )
    if left := [path for path in kinds if kinds[path] != best]:
        reading.doubts.append(
            f"read the files named *{best}, and left {len(left)} other(s), such as {left[0].name}; "
            "a glob chooses others"
        )
    return [path for path in kinds if kinds[path] == best]
