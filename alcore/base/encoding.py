"""From feature dicts and matrices to one matrix."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, count, repeat
from typing import Any, Self

import numpy as np
from scipy import sparse

from alcore._utils.arrays import Flags, Ints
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
from alcore.base.matrices import check_values, csr, stack
from alcore.base.rows import Matrix, normalize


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
