"""From feature dicts and matrices to one matrix, checked so that a kernel can trust its indices."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, count, repeat
from typing import Any, Self

import numpy as np
from scipy import sparse

from alcore._utils.arrays import Flags, Floats, Ints
from alcore.base.feature_dicts import (
    Lists,
    OnDemand,
    missing_families,
    read_dicts,
    rows_in,
    steady_families,
    vocabulary_of,
)
from alcore.base.instances import Batch, Instance
from alcore.base.rows import Dense, Matrix, normalize


@dataclass
class Encoder:
    """Remembers the training features, so that later instances get the same columns.

    A feature dict reads as in CRFsuite: `{"word": "the"}` is the feature `word:the`, a number or a
    bool is the feature's value, and lists and dicts nest. A list of strings works as a dict. An
    array or a list of floats is a vector: `{"emb": [0.1, 0.7]}` fills `emb:0` and `emb:1`.

    With `normalize`, each variable's values have length 1. Features that training never saw
    count towards that length before they are dropped, so a score does not depend on whether an
    instance was encoded with the training data or after it.

    An encoder of `version` 1 reads a number in a list as a name, and normalises the repeats of a
    name as if they were distinct. The models that were trained with one need it.
    """

    normalize: bool
    names: dict[str, int] | None = None
    n_features: int | None = None
    header: list[str] | None = None  # the columns of the first data frame
    parts: "Encoder | None" = None  # for the features of parts, if training had any
    families: list[str] | None = None  # those that nearly every training variable has
    vectors: dict[str, int] | None = None  # the length of each that training had in its dicts
    version: int = 2

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_vocabulary"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"version": 1, **state})

    def encode(self, X: Iterable[Any]) -> Batch:
        """Encode instances. The first call fixes the columns, in their order of appearance."""
        if sparse.issparse(X) or isinstance(X, str | Mapping) or hasattr(X, "columns"):
            raise ValueError(f"X must be a sequence of instances, not one {type(X).__name__}")
        tables, first = list(X), self.n_features is None
        shapes = {}
        for i, x in enumerate(tables):
            if isinstance(x, Instance):
                tables[i], shapes[i] = x.features, replace(x)  # checked again: lists can change
        matrix, offsets = self._encode(tables, "variable")
        came_dense = self.names is None and not any(map(sparse.issparse, tables))
        given = {i: x.part_features for i, x in shapes.items() if x.part_features is not None}
        if first and any(_length(i, table) for i, table in given.items()):
            self.parts = Encoder(self.normalize)
        parts = None
        if self.parts is not None:
            for i in np.flatnonzero(np.diff(offsets)).tolist():
                if i not in given:
                    raise ValueError(f"X[{i}] lacks part_features, which training instances have")
            tables = [given.get(i, ()) for i in range(len(tables))]
            parts = Batch(*self.parts._encode(tables, "part"), {})
        # Features are not needed twice; an empty row per variable keeps each instance's length.
        for i, x in shapes.items():
            shapes[i] = replace(x, features=np.empty((len(x), 0)), part_features=None)
        return Batch(matrix, offsets, shapes, parts, came_dense)

    def keeping(self, columns: Flags) -> Self:
        """An encoder that knows only some of these names."""
        names = dict(zip(compress(self.names or (), columns), count()))
        return replace(self, names=names, n_features=len(names))

    def state(self) -> dict[str, Any]:
        """All that the encoder knows, as values that JSON can hold."""
        names = None if self.names is None else list(self.names)
        return {**self.__getstate__(), "names": names, "parts": self.parts and self.parts.state()}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """The inverse of `state`."""
        encoder = cls(**{"version": 1, **state})
        if state["names"] is not None:
            encoder.names = {name: column for column, name in enumerate(state["names"])}
            if not len(encoder.names) == len(state["names"]) == encoder.n_features:
                raise ValueError("the names of the features do not fit their number")
        encoder.parts = state["parts"] and cls.from_state(state["parts"])
        return encoder

    def _encode(self, tables: list[Any], unit: str) -> tuple[Matrix, Ints]:
        lengths = [_length(i, table) for i, table in enumerate(tables)]
        offsets = np.append(0, np.cumsum(lengths, dtype=np.int64))
        matrix = self._matrix([(i, table) for i, table in enumerate(tables) if lengths[i]], unit)
        if matrix.shape[0] != offsets[-1]:
            raise ValueError(f"X has {matrix.shape[0]} rows, but lengths that sum to {offsets[-1]}")
        check_values(matrix, offsets, unit)
        if self.normalize:
            normalize(matrix)
        if self.n_features is None:
            self.n_features = int(matrix.shape[1])
        elif isinstance(matrix, sparse.csr_array) and matrix.shape[1] > self.n_features:
            matrix = matrix[:, : self.n_features]
        return matrix, offsets

    def _matrix(self, tables: list[tuple[int, Any]], unit: str) -> Matrix:
        if not tables:
            return sparse.csr_array((0, self.n_features or 0))
        named = _is_named(tables[0][1]) if self.n_features is None else self.names is not None
        for i, table in tables:
            if _is_named(table) != named:
                found, wanted = ("numbers", "dicts") if named else ("dicts", "matrices")
                raise ValueError(f"X[{i}] holds {found}, but the other instances are {wanted}")
            if hasattr(table, "columns"):
                self._check_header(i, [str(column) for column in table.columns])
        if named:
            return self._from_dicts(tables, unit)
        return stack(tables, self.n_features, dense=unit == "variable", single=not self.normalize)

    def _from_dicts(self, tables: list[tuple[int, Any]], unit: str) -> sparse.csr_array:
        if (matrix := self._from_known_names(tables)) is not None:
            return matrix
        lists = Lists(dict(self.vectors or {})) if self.version > 1 else None
        entries = read_dicts(tables, unit, lists)
        names, values, items, starts = entries
        if self.names is None:
            self.names = dict(zip(names, count()))
            self.families, self.vectors = steady_families(entries), lists.vectors if lists else None
            for name, lengths in lists.whole.items() if lists else ():
                if len(lengths) == 1 and min(lengths) > 1:
                    raise ValueError(
                        f"the lists {name!r} hold {min(lengths)} whole numbers each, which may be "
                        "vectors or categories; for vectors pass arrays or floats, and for "
                        "categories sets or strings"
                    )
            return csr(values, items, starts, (len(starts) - 1, len(names)))
        if self.families and len(starts) > 3:  # one or two rows may lack a family by chance
            missing = missing_families(self.families, names, rows_in(tables))
            if missing:
                more = f" and {len(missing) - 8} more" if len(missing) > 8 else ""
                raise ValueError(
                    f"no {unit} of X has the features {', '.join(map(repr, missing[:8]))}{more}, "
                    f"which the {unit}s in training had; make the features as in training, with "
                    "the same tags and options. If one is rightly absent, give it the value 0"
                )
        # Names that training never saw share one more column, which is dropped after normalising.
        unseen = len(self.names)
        columns = np.fromiter(map(self.names.get, names, repeat(unseen)), np.int32, len(names))
        shape = len(starts) - 1, unseen + bool((columns == unseen).any())
        return csr(values, columns[items], starts, shape)

    def _from_known_names(self, tables: list[tuple[int, Any]]) -> sparse.csr_array | None:
        """A quicker way for plain rows, where new names do not matter and no family is missing."""
        if self.names is None or self.normalize:
            return None
        n_rows = sum(len(table) for _, table in tables)
        if "_vocabulary" not in vars(self) and 300 * n_rows < len(self.names):
            return None  # so few rows would not repay making it
        if self._vocabulary is None or missing_families(self.families or (), (), rows_in(tables)):
            return None
        plain = self._vocabulary.read(rows_in(tables), n_rows, merge=self.version > 1, grow=False)
        if plain is None:
            return None
        values, items, starts = plain
        return csr(values, items, starts, (len(starts) - 1, len(self.names)))

    @cached_property
    def _vocabulary(self) -> Any:
        return vocabulary_of(self.names or ())

    def _check_header(self, i: int, header: list[str]) -> None:
        if self.header is None and self.n_features is None:
            self.header = header
        if self.header not in (None, header):
            raise ValueError(f"X[{i}] has columns {header!r:.80}, not {self.header!r:.80}")


def _length(i: int, table: Any) -> int:
    if type(table) is list:
        return len(table)
    if hasattr(table, "shape"):
        shape = table.shape
        if len(shape) == 2 or (len(shape) == 1 and (not shape[0] or table.dtype == object)):
            return int(shape[0])
    elif isinstance(table, Sequence) and not isinstance(table, str):
        return len(table)
    raise ValueError(
        f"X[{i}] must be a list of feature dicts or a matrix with one row per variable, "
        f"not {table!r:.60}"
    )


def _is_named(table: Any) -> bool:
    if isinstance(table, OnDemand):
        return True
    if getattr(table, "ndim", 1) == 2:
        return False
    first = next(iter(table))
    if type(first) is dict:
        return True
    if isinstance(first, list | tuple | set | frozenset):
        return all(isinstance(item, str) for item in first)
    return isinstance(first, Mapping | str)


#: Fewer cells than this take little memory in any form, and are not worth kernels of their own.
LEAST_DENSE = 2**20
#: A score is a sum of products of two features, which must not overflow.
LARGEST = 1e100


def stack(tables: list[tuple[int, Any]], width: int | None, *, dense: bool, single: bool) -> Matrix:
    """One matrix from the numbered tables.

    With `dense`, large arrays that are a tenth full stay arrays: with `single`, of float32 if that
    holds their values.
    """
    blocks: list[Any] = []
    for i, table in tables:
        if hasattr(table, "columns") and hasattr(table, "sparse"):
            table = _from_sparse_frame(i, table)
        block = _as_csr(i, table) if hasattr(table, "tocsr") else _as_array(i, table)
        width = block.shape[1] if width is None else width
        if block.shape[1] != width:
            raise ValueError(f"X[{i}] has {block.shape[1]} features, but {width} were expected")
        blocks.append(block)
    if all(isinstance(block, np.ndarray) for block in blocks):
        return _stack_arrays(blocks, dense, single)
    blocks = [_from_array(b) if isinstance(b, np.ndarray) else b for b in blocks]
    try:
        return _stack_csr(blocks)
    except ValueError:
        for (i, _), block in zip(tables, blocks, strict=True):
            check_sparse(i, block)
        raise


def csr(values: Floats, columns: Any, starts: Ints, shape: tuple[int, Any]) -> sparse.csr_array:
    """SciPy would widen the columns to match 64-bit starts."""
    narrow = starts.astype(np.int32) if len(values) < 2**31 else starts
    return sparse.csr_array((values, columns, narrow), shape=shape)


def check_sparse(i: int, matrix: Any) -> None:
    """Refuse a sparse matrix whose arrays do not fit its shape. SciPy itself would crash on it."""
    try:
        if matrix.format in ("csr", "csc", "bsr"):
            _check_compressed(matrix)
        elif matrix.format == "coo":
            for indices, size in zip(matrix.coords, matrix.shape, strict=True):
                _check_indices(indices, len(matrix.data), size)
        elif matrix.format == "dia":
            sparse.dia_array((matrix.data, matrix.offsets), shape=matrix.shape)
        elif matrix.format == "lil":
            lengths = list(map(len, matrix.rows))
            if len(lengths) != matrix.shape[0] or lengths != list(map(len, matrix.data)):
                raise ValueError("its rows and its data differ in length")
            _check_compressed(matrix.tocsr())
    except ValueError as error:
        raise ValueError(f"X[{i}] is not a valid {matrix.format.upper()} matrix: {error}") from None


def check_values(matrix: Matrix, offsets: Ints, unit: str) -> None:
    """Refuse features from which a score could become NaN."""
    values = matrix.table.reshape(-1) if isinstance(matrix, Dense) else matrix.data
    if float(values.min(initial=0)) >= -LARGEST and float(values.max(initial=0)) <= LARGEST:
        return
    j = (np.abs(values) <= np.float64(LARGEST)).argmin()
    if isinstance(matrix, Dense):
        row = j // matrix.shape[1]
    else:
        row = np.searchsorted(matrix.indptr, j, side="right") - 1
    i = np.searchsorted(offsets, row, side="right") - 1
    fault = f"{values[j]:g}, beyond ±{LARGEST:g}" if np.isfinite(values[j]) else "NaN or infinite"
    raise ValueError(f"X[{i}], {unit} {row - offsets[i]}: a feature is {fault}")


def _stack_arrays(blocks: list[np.ndarray], dense: bool, single: bool) -> Matrix:
    single &= all(np.can_cast(kind, np.float32) for kind in {block.dtype for block in blocks})
    table = np.empty((sum(map(len, blocks)), blocks[0].shape[1]), "f4" if single else "f8")
    np.concatenate(blocks, out=table)
    if dense and table.size >= LEAST_DENSE and 10 * np.count_nonzero(table) >= table.size:
        return Dense(table, np.arange(len(table)))
    return _from_array(table)


def _from_array(table: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array(table.astype(np.result_type(table, "f4"), copy=False), dtype=np.float64)


def _stack_csr(blocks: list[Any]) -> sparse.csr_array:
    """All blocks are checked at once. One at a time, as in `sparse.vstack`, outlasts training."""
    heights = np.array([block.shape[0] for block in blocks])
    sizes = np.array([len(block.data) for block in blocks])
    edges = np.concatenate([block.indptr for block in blocks])
    columns = np.concatenate([block.indices for block in blocks])
    if [len(block.indptr) for block in blocks] != (heights + 1).tolist():
        raise ValueError("an indptr has the wrong length")
    last = np.cumsum(heights + 1) - 1
    if [len(block.indices) for block in blocks] != sizes.tolist() or (edges[last] > sizes).any():
        raise ValueError("indices and data differ in length")
    if edges.dtype.kind != "i" or edges[last - heights].any() or (edges < 0).any():
        raise ValueError("an indptr does not count from 0")
    if (edges[last] < sizes).any():  # SciPy allows unused room at the end
        trimmed = [(b.data[: b.nnz], b.indices[: b.nnz], b.indptr, b.shape) for b in blocks]
        return _stack_csr([csr(*arrays) for arrays in trimmed])
    edges = edges + np.repeat(np.cumsum(sizes) - sizes, heights + 1)
    if (np.diff(edges) < 0).any():
        raise ValueError("an indptr falls")
    _check_indices(columns, sizes.sum(), blocks[0].shape[1])
    values = np.concatenate([block.data for block in blocks], dtype=np.float64)
    starts = np.delete(edges, last[:-1])
    matrix = csr(values, columns, starts, (heights.sum(), blocks[0].shape[1]))
    matrix.sum_duplicates()
    return matrix


def _check_compressed(matrix: Any) -> None:
    block = matrix.blocksize if matrix.format == "bsr" else (1, 1)
    n, size = np.floor_divide(matrix.shape, block)[:: -1 if matrix.format == "csc" else 1]
    edges = matrix.indptr
    if edges.shape != (n + 1,) or edges.dtype.kind != "i":
        raise ValueError(f"indptr must hold {n + 1} signed whole numbers")
    if edges[0] or (edges[1:] < edges[:-1]).any() or edges[-1] > len(matrix.data):
        raise ValueError(f"indptr must rise from 0 to its {len(matrix.data)} entries")
    if len(matrix.indices) != len(matrix.data):
        raise ValueError(f"it has {len(matrix.indices)} indices for {len(matrix.data)} entries")
    _check_indices(matrix.indices[: edges[-1]], edges[-1], size)


def _check_indices(indices: np.ndarray, count: int, size: int) -> None:
    if indices.shape != (count,) or indices.dtype.kind != "i":
        raise ValueError(f"it needs a signed whole index for each of its {count} entries")
    for index in (indices.min(), indices.max()) if count else ():
        if not 0 <= index < size:
            raise ValueError(f"the index {index} is not from 0 to {size - 1}")


def _as_csr(i: int, table: Any) -> Any:
    if table.dtype.kind == "c":
        raise ValueError(f"X[{i}] holds complex numbers")
    if table.shape[1] >= 2**31:
        raise ValueError(f"X[{i}] has {table.shape[1]:,} features; the most is {2**31 - 1:,}")
    if getattr(table, "format", None) != "csr" and sparse.issparse(table):
        check_sparse(i, table)
    return table.tocsr()


def _from_sparse_frame(i: int, frame: Any) -> Any:
    if any(dtype.fill_value != 0 for dtype in frame.dtypes):
        raise ValueError(f"X[{i}] is a sparse data frame whose fill value is not 0")
    return frame.sparse.to_coo()


def _as_array(i: int, table: Any) -> np.ndarray:
    try:
        block = np.asarray(table)
        if block.dtype.kind not in "biufc":
            block = np.asarray(table, dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"X[{i}] is not a matrix of numbers: {error}") from None
    if block.dtype.kind == "c":
        raise ValueError(f"X[{i}] holds complex numbers")
    if block.ndim != 2:
        raise ValueError(f"X[{i}] must have one row of features per variable, not {block.shape}")
    return block
