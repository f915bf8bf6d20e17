"""Runs cached one by one, under a key that covers all that a curve depends on."""

import dataclasses
import gzip
import json
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache, partial
from importlib.metadata import version
from pathlib import Path
from types import FunctionType
from typing import Any

import joblib
import numpy as np
import pandas as pd
from scipy import sparse

from alcore._utils.caching import cache_folder, source_digest, sources_changed
from alcore._utils.files import atomic_write
from alcore.base.instances import Batch
from alcore.base.learner import Learner
from alcore.base.structure import Structure
from alcore.simulation import Planned, execute

_LIBRARIES = tuple(map(version, ("numpy", "scipy", "numba", "pandas", "scikit-learn")))


def cached_curves(
    runs: Iterable[Planned], jobs: int, on_curve: Callable[[bool], None]
) -> pd.DataFrame:
    """The curves of the runs, in order. Each is stored as soon as it is done.

    `on_curve` hears of each, and whether it came from the cache.
    """
    curves: list[pd.DataFrame | None] = []
    pending: deque[tuple[int, Path | None]] = deque()

    def missing() -> Iterator[Planned]:
        for run in runs:
            path = _path(run)
            curves.append(stored := _load(path))
            if stored is None:
                pending.append((len(curves) - 1, path))
                yield run
            else:
                on_curve(True)

    for curve in execute(missing(), jobs):
        slot, path = pending.popleft()
        curves[slot] = curve
        _store(path, curve)
        on_curve(False)
    return pd.concat(curves, ignore_index=True)


def cached_table(function: Callable[..., pd.DataFrame], *arguments: Any) -> pd.DataFrame:
    """`function(*arguments)`, from the same cache."""
    path = _path((function, *arguments))
    if (table := _load(path)) is None:
        _store(path, table := function(*arguments))
    return table


def _store(path: Path | None, table: pd.DataFrame) -> None:
    """As JSON, which any environment reads, and gzipped for the checksum."""
    if path is None or sources_changed():
        return
    text = json.dumps(table.to_dict("list"))
    if pd.DataFrame(json.loads(text)).equals(table):  # a name that is a tuple would become a list
        with suppress(OSError), atomic_write(path) as scratch:
            scratch.write_bytes(gzip.compress(text.encode()))


def _load(path: Path | None) -> pd.DataFrame | None:
    try:
        return pd.DataFrame(json.loads(gzip.decompress(path.read_bytes()))) if path else None
    except (OSError, EOFError, ValueError, zlib.error):
        return None


class _NotOursError(Exception):
    """The run involves code from outside the package, whose changes no key could follow."""


def _path(run: tuple[Any, ...]) -> Path | None:
    try:
        key = joblib.hash((_LIBRARIES, _essence(run)))
    except _NotOursError:
        return None
    return cache_folder() / "runs" / source_digest() / f"{key}.json.gz"


def _essence(x: Any) -> Any:
    """Plain data that determines `x`, without anything that `x` merely remembers."""
    if x is None or isinstance(x, str | int | float | np.ndarray | np.generic):
        return x
    if isinstance(x, list | tuple):
        return repr(x) if all(isinstance(item, str | int) for item in x) else [*map(_essence, x)]
    if isinstance(x, Mapping):
        return _essence(list(x.items()))
    if isinstance(x, partial):
        return _essence([x.func, x.args, x.keywords])
    if isinstance(x, Batch):
        return _batch_digest(x)
    maker = x if isinstance(x, FunctionType) else type(x)
    name = f"{maker.__module__}.{maker.__qualname__}"
    if not name.startswith("alcore.") or "<" in name:
        raise _NotOursError
    if isinstance(x, FunctionType):
        return name
    if isinstance(x, Learner):
        return name, _essence(x.get_params(deep=False))
    if dataclasses.is_dataclass(x):
        return name, _essence(
            [getattr(x, field.name) for field in dataclasses.fields(x) if field.compare]
        )
    if isinstance(x, Structure):
        return name, _essence({k: v for k, v in vars(x).items() if k[0] != "_" and k != "index"})
    raise _NotOursError


@lru_cache(maxsize=10)
def _batch_digest(batch: Batch) -> str:
    fields = [getattr(batch, field.name) for field in dataclasses.fields(batch)]
    return str(
        joblib.hash(
            [(f.shape, f.indptr, f.indices, f.data) if sparse.issparse(f) else f for f in fields]
        )
    )
