"""The folder of results: figures, their tables, the claims and one manifest."""

import csv
import json
import os
import platform
import re
import subprocess
from collections.abc import Callable, Iterable, Sequence
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock
from matplotlib.figure import Figure
from pandas.api.types import is_integer_dtype, is_numeric_dtype

from alcore import __version__
from alcore._utils.caching import PACKAGE, cache_folder
from alcore._utils.files import atomic_write
from alcore.data.readers.exports import guard

#: The version of the manifest and of the tables that it lists.
FORMAT = 2
FIGURE, TABLE = (".png", ".pdf"), (".csv", ".csv.gz")
#: A table with more rows than this is compressed.
LONG = 2000
#: How a result was made, as the manifest has it: `parameters`, `versions` and `commit`.
Origin = dict[str, Any]
_LIBRARIES = (
    *("numpy", "scipy", "numba", "llvmlite", "scikit-learn"),
    *("pandas", "matplotlib", "seaborn", "nltk"),
)
_NO_TEXT = re.compile(
    r"'*\s*([+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?|[+-]?inf(inity)?|true|false|)\s*", re.IGNORECASE
)
_GUARD_1 = r"^'('*[=+\-@\t\r])"
#: A wheel carries the notebooks and the figures in the package; a checkout has them beside it.
HOME = PACKAGE if (PACKAGE / "notebooks").is_dir() else PACKAGE.parent


def shipped(file: str) -> Path:
    """A file of the full-scale results that come with alcore."""
    path = HOME / "figures" / file
    if not _either(path).is_file():
        raise FileNotFoundError(f"{path} is missing; `alcore reproduce --all` makes it")
    return path


def read_table(path: str | PathLike[str]) -> pd.DataFrame:
    """A table that the study saved, checked against the format of the manifest beside it.

    `name.csv` also finds `name.csv.gz`, as a long table is called, and the other way round.
    """
    path = _either(Path(path))
    results = listed(path.parent)
    current = {name: entry for name, entry in results.items() if "files" in entry}
    is_old = path.name in _files(results) - _files(current)
    table = pd.read_csv(path, keep_default_na=False, na_values=[""], encoding="utf-8-sig")
    return table.replace(_GUARD_1, r"\1", regex=True) if is_old else _each_text(table, _unmarked)


def _either(path: Path) -> Path:
    other = path.with_suffix("") if path.suffix == ".gz" else Path(f"{path}.gz")
    return other if not path.exists() and other.is_file() else path


def origin(parameters: dict[str, Any]) -> Origin:
    """That of a result which is made now."""
    versions = {"alcore": __version__, "python": platform.python_version()}
    versions |= {library: version(library) for library in _LIBRARIES}
    return {"parameters": parameters, "versions": versions, "commit": _commit()}


def _commit() -> str | None:
    """That of alcore's checkout, if it runs from one; "-dirty" if its code has changed since."""
    if not (HOME / ".git").exists():  # a repository further up would be the user's own
        return None
    git = ["git", "-C", str(HOME), "--no-optional-locks"]
    questions = ["rev-parse", "HEAD"], ["status", "--porcelain", "alcore", "notebooks"]
    try:
        commit, changes = (
            subprocess.check_output([*git, *question], stderr=subprocess.DEVNULL)
            for question in questions
        )
    except (OSError, subprocess.CalledProcessError):
        return None
    return commit.decode().strip() + ("-dirty" if changes else "")


def save_figure(folder: Path, name: str, figure: Figure, made: Origin) -> None:
    """Write `name` as PNG and PDF, the same bytes every time, and list it in the manifest."""
    _reserve(folder, name, files := [name + end for end in FIGURE])
    with atomic_write(folder / f"{name}.png") as scratch:
        figure.savefig(
            scratch, dpi=max(130, 1400 // figure.get_figwidth()), metadata={"Software": None}
        )
    with atomic_write(folder / f"{name}.pdf") as scratch:
        figure.savefig(scratch, metadata={"CreationDate": None})
    with _lock():
        _list(folder, name, files, made)


def save_table(
    folder: Path, name: str, table: pd.DataFrame, made: Origin, *, compress: bool = False
) -> None:
    """Write `name` as CSV, the same bytes every time, and list it in the manifest."""
    end, other = TABLE[::-1] if compress or len(table) > LONG else TABLE
    _reserve(folder, name, [name + end])
    discard(folder, name, [other])
    with _lock():
        _write_table(folder / (name + end), table)
        _list(folder, name, [name + end], made)


def save_claims(folder: Path, name: str, claims: pd.DataFrame, made: Origin) -> None:
    """Replace the rows of `claims.csv` that come from the notebook `name`."""
    path, claims = folder / "claims.csv", claims.assign(notebook=name)
    _reserve(folder, f"claims/{name}", [path.name])
    with _lock():
        if path.exists():
            others = read_table(path)
            claims = pd.concat([others[others["notebook"] != name], claims])
        _write_table(path, claims.sort_values("notebook", kind="stable").reset_index(drop=True))
        _list(folder, f"claims/{name}", [path.name], made)


def discard(folder: Path, name: str, ends: Sequence[str] = FIGURE + TABLE) -> None:
    """Remove a result, or its files with these endings, if the manifest lists them."""
    with _lock():
        results = listed(folder)
        if name not in results:
            return
        files, gone = _files({name: results[name]}), {name + end for end in ends}
        for file in files & gone:
            (folder / file).unlink(missing_ok=True)
        if not files - gone:
            del results[name]
        elif "files" in results[name]:
            results[name]["files"] = sorted(files - gone)
        _write_manifest(folder, results)


def tables(folder: Path) -> dict[str, Origin]:
    """The origin of each table that is there."""
    return {
        name: {key: value for key, value in entry.items() if key != "files"}
        for name, entry in listed(folder).items()
        if "parameters" in entry and _either(folder / f"{name}.csv").is_file()
    }


def refuse_sweep(folder: Path) -> None:
    """A single run must not replace the tables that a sweep has gathered."""
    if any("cells" in entry for entry in listed(folder).values()):
        raise ValueError(
            f"{folder} holds a sweep; choose another folder as out. "
            f"Each in {folder / 'cells'} holds one run, and can be redrawn"
        )


def refuse_unlisted(folder: Path, files: Iterable[str]) -> list[str]:
    """Refuse to replace a file that the manifest does not list, and return those that are new."""
    known = _files(listed(folder))
    new = [file for file in files if file not in known]
    for file in new:
        if os.path.lexists(folder / file):
            raise ValueError(
                f"{folder / file} is not listed in {folder / 'manifest.json'}, so it is not "
                "replaced; move it, or choose another folder as out"
            )
    return new


def _files(results: dict[str, Any]) -> set[str]:
    """A result of format 1 does not name its files, which are called after it."""
    files = set()
    for name, entry in results.items():
        stem = "claims" if name.startswith("claims/") else name
        files.update(entry.get("files", [stem + end for end in FIGURE + TABLE]))
    return files


def _reserve(folder: Path, name: str, files: list[str]) -> None:
    """List new files before they are written, so that a run that dies there can be repeated."""
    with _lock():
        if new := refuse_unlisted(folder, files):
            _list(folder, name, new, {})


def _lock() -> FileLock:
    # Notebooks that run side by side share the manifest and the claims.
    return FileLock(cache_folder() / "results.lock")


def _write_table(path: Path, table: pd.DataFrame) -> None:
    if any(table.index.names) or not is_integer_dtype(table.index):  # it names the rows
        repeated = [name for name in table.index.names if name in table.columns]
        table = table.drop(columns=repeated).reset_index()
    table = _each_text(table, _marked)
    options: dict[str, Any] = {"index": False, "float_format": "%.6g", "lineterminator": "\n"}
    if "\r" in table.to_csv(**options):  # which not every Python quotes
        options["quoting"] = csv.QUOTE_NONNUMERIC
    packing = {"method": "gzip", "mtime": 0} if path.suffix == ".gz" else None
    with atomic_write(path) as scratch:
        table.to_csv(scratch, compression=packing, **options)


def _marked(cell: str) -> str:
    """With an apostrophe before a formula, and before what would not read back as text."""
    return f"'{cell}" if _NO_TEXT.fullmatch(cell) else guard(cell)


def _unmarked(cell: str) -> str:
    return cell[1:] if _marked(cell[1:]) == cell else cell


def _each_text(table: pd.DataFrame, change: Callable[[str], str]) -> pd.DataFrame:
    """The table with every string of its header and its cells changed."""

    def changed(cell: Any) -> Any:
        return change(cell) if isinstance(cell, str) else cell

    table = table.rename(columns=changed)
    for j, (_, column) in enumerate(table.items()):
        if not is_numeric_dtype(column):
            kind = object if isinstance(column.dtype, pd.CategoricalDtype) else column.dtype
            table.isetitem(j, pd.Series(map(changed, column), table.index, kind))
    return table


def listed(folder: Path) -> dict[str, Any]:
    """The manifest's entry for each result."""
    path = folder / "manifest.json"
    if not path.exists():
        return {}
    try:
        manifest = json.loads(path.read_text(encoding="utf-8-sig"))
        if (found := int(manifest["format"])) <= FORMAT:
            return {name: dict(entry) for name, entry in manifest["results"].items()}
    except (ValueError, KeyError, TypeError, AttributeError):
        raise ValueError(f"{path} is not a manifest of alcore's results") from None
    raise ValueError(f"{path} has format {found}, which needs a newer alcore")


def _list(folder: Path, name: str, files: list[str], made: Origin) -> None:
    results = listed(folder)
    entry = results.get(name, {})
    if "files" not in entry:  # of format 1: what it wrote stays listed
        files = files + [f for f in _files({name: entry}) if entry and (folder / f).exists()]
    results[name] = (made or entry) | {"files": sorted({*entry.get("files", ()), *files})}
    _write_manifest(folder, results)


def _write_manifest(folder: Path, results: dict[str, Any]) -> None:
    text = json.dumps({"format": FORMAT, "results": results}, indent=1, sort_keys=True)
    with atomic_write(folder / "manifest.json") as scratch:
        scratch.write_text(text + "\n", encoding="utf-8")
