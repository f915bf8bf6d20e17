"""Instances as users write them, and as flat arrays."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from alcore._utils.arrays import Floats, Ints, Label
from alcore.base.rows import MOST_LABELS, Dense, Matrix, Packed, Rows, all_scores, pack, rows_of

if TYPE_CHECKING:
    from alcore.base.structure import Structure


@dataclass(frozen=True, eq=False)
class Instance:
    """An instance that shapes its own output space.

    Args:
        features: a list of feature dicts, or a dense or sparse matrix; one row per variable.
        groups: a key for each variable. Constraints hold within each group of equal keys, such
            as the arguments of one predicate. By default the instance is one group.
        allowed: for each variable, the labels that it may take, or `None` for any.
        ties: a key for each variable, such as its word. `Collective` prefers one label for the
            variables of equal key; `None` ties a variable to nothing.
        parts: a pair of whole numbers for each part that has features of its own. The structure
            says what a pair means; to `Segments` it is the start and the stop of a span.
        part_features: like `features`, with one row for each of `parts`.
    """

    features: Any
    _: KW_ONLY
    groups: Sequence[Hashable] | None = None
    allowed: Sequence[Collection[Label] | None] | None = None
    ties: Sequence[Hashable | None] | None = None
    parts: ArrayLike | None = None
    part_features: Any = None

    def __post_init__(self) -> None:
        for name in ("groups", "allowed", "ties"):
            entries = getattr(self, name)
            if entries is not None and len(entries) != len(self):
                raise ValueError(f"{name} has {len(entries)} entries for {len(self)} variables")
        if self.allowed is not None and any(isinstance(entry, str) for entry in self.allowed):
            raise ValueError("allowed needs a list of labels for each variable, not a string")
        if self.parts is not None:
            object.__setattr__(self, "parts", _pairs(self.parts))
        if self.part_features is not None:
            n_parts, n_rows = len(self.pairs), _n_rows(self.part_features)
            if n_parts != n_rows:
                raise ValueError(f"part_features has {n_rows} rows for {n_parts} parts")

    def __len__(self) -> int:
        return _n_rows(self.features)

    @property
    def pairs(self) -> Ints:
        """`parts` as an array of shape (parts, 2)."""
        return np.empty((0, 2), np.int64) if self.parts is None else np.asarray(self.parts)


class LabelledRows(list[Any]):
    """The feature dicts of an instance whose labels went into the features of other instances."""


def _n_rows(table: Any) -> int:
    return table.shape[0] if sparse.issparse(table) else len(table)


def _pairs(parts: ArrayLike) -> Ints:
    try:
        pairs = np.asarray(parts)
        if pairs.size and (pairs.shape[1:] != (2,) or pairs.dtype.kind not in "iu"):
            raise ValueError
    except ValueError:
        raise ValueError(f"parts must be pairs of whole numbers, not {parts!r:.60}") from None
    return pairs.astype(np.int64, copy=False).reshape(-1, 2)


@dataclass(frozen=True, repr=False, eq=False)
class Dataset:
    """Instances `X`, their labels `y`, and the `structure` that says which labellings are legal."""

    X: list[Any]
    y: list[list[Any]]
    structure: Structure

    def __repr__(self) -> str:
        sizes = f"{len(self.y)} instances, {sum(map(len, self.y))} variables"
        return f"Dataset({sizes}, {len(self.structure.labels)} labels)"


@dataclass(frozen=True, eq=False)
class Batch:
    """Encoded instances: instance i owns rows `offsets[i]:offsets[i + 1]` of one `matrix`.

    `shapes` holds, by index, the instances that came as an `Instance`, for what they say about
    their output space. `parts` is a batch of the same instances with a row for each of their
    `parts`, or `None` if the training data had no part features.
    """

    matrix: Matrix
    offsets: Ints
    shapes: dict[int, Instance]
    parts: Batch | None = None
    came_dense: bool = False  # as the user gave the features, however they are kept
    numbers: Ints | None = None  # of the instances, in the whole that `take` took them from

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def n_variables(self) -> int:
        return int(self.offsets[-1])

    @property
    def n_part_features(self) -> int:
        return 0 if self.parts is None else int(self.parts.matrix.shape[1])

    @property
    def has_suggestions(self) -> bool:
        """Whether it holds labels from elsewhere, which a learner can start from."""
        return False

    @property
    def same_text(self) -> Ints | None:
        """If it was made from text, a number for each instance that its copies share."""
        return None

    def vectors(self, variables: Ints) -> np.ndarray:
        """`[variable, dimension]`: what a pretrained encoder adds to the features, if any does."""
        return np.empty((len(variables), 0))

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    @cached_property
    def owner(self) -> Ints:
        """The instance of each variable."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @cached_property
    def features(self) -> sparse.csr_array:
        """The matrix in sparse form. For a dense one that is a copy of several times its size."""
        return self.matrix.tocsr()

    def plain(self, *, dense: bool) -> Any:
        """A copy of the matrix as other libraries take it: an array, or CSR of 32-bit indices."""
        if isinstance(self.matrix, Dense) and dense:
            return self.matrix.table[self.matrix.index]
        matrix = self.matrix.tocsr()
        if dense:
            return matrix.toarray()
        arrays = matrix.data.copy(), matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
        return sparse.csr_array(arrays, shape=matrix.shape)

    @cached_property
    def rows(self) -> Rows:
        return rows_of(self.matrix)

    def fastest_rows(self, n_labels: int) -> tuple[Rows | Packed, tuple[int, int]]:
        """`rows`, packed if they can be, and the shape that zeros must pad the weights to."""
        n_features = self.matrix.shape[1]
        if n_labels > MOST_LABELS or self._packed is None:
            return self.rows, (n_features, n_labels)
        return self._packed._replace(labels=tuple(range(n_labels))), (n_features + 1, MOST_LABELS)

    def scores(self, weights: Floats) -> Floats:
        """`[variable, label]`: the features times the weights."""
        n_features, n_labels = weights.shape
        rows, shape = self.fastest_rows(n_labels)
        if shape != weights.shape:
            given, weights = weights, np.zeros(shape)
            weights[:n_features, :n_labels] = given
        return all_scores(rows, weights, np.empty((self.n_variables, n_labels)))

    @cached_property
    def _packed(self) -> Packed | None:
        return pack(self.matrix)

    @cached_property
    def groups(self) -> tuple[Ints, Ints, Ints]:
        """The first group of each instance, the first member of each group, and the members.

        A member is a position within its instance. An empty instance has no group.
        """
        leader = self.offsets[self.owner]
        for i, shape in self.shapes.items():
            if shape.groups is not None:
                first: dict[Hashable, int] = {}
                positions = [first.setdefault(key, t) for t, key in enumerate(shape.groups)]
                leader[self.span(i)] += np.array(positions, dtype=np.int64)
        order = np.argsort(leader, kind="stable")
        leaders, starts = np.unique(leader[order], return_index=True)
        members = order - self.offsets[self.owner]
        return np.searchsorted(leaders, self.offsets), np.append(starts, len(order)), members

    @cached_property
    def pairs(self) -> tuple[Ints, Ints]:
        """The first part of each instance, and the `parts` of all the instances, end to end."""
        counts, listed = np.zeros(len(self) + 1, np.int64), [np.empty((0, 2), np.int64)]
        for i in sorted(self.shapes):
            listed.append(self.shapes[i].pairs)
            counts[i + 1] = len(listed[-1])
        return np.cumsum(counts), np.concatenate(listed)

    def refuse_groups(self, reason: str) -> None:
        """For a structure that has no use for several groups in one instance."""
        for i, shape in self.shapes.items():
            if shape.groups is not None and len(set(shape.groups)) > 1:
                raise ValueError(f"X[{i}] has groups, but {reason}; make each an instance")

    def number(self, i: int) -> int:
        """What an error calls instance i: its index in the user's data."""
        return i if self.numbers is None else int(self.numbers[i])

    def span(self, i: int) -> slice:
        """The variables of instance i."""
        return slice(self.offsets[i], self.offsets[i + 1])

    def variables(self, instances: Ints) -> Ints:
        """The variables of the given instances, in their order."""
        lengths = self.lengths[instances]
        shift = self.offsets[instances] - (np.cumsum(lengths) - lengths)
        return np.repeat(shift, lengths) + np.arange(lengths.sum())

    def take(self, instances: Ints) -> Batch:
        """A batch of the given instances."""
        offsets = np.append(0, np.cumsum(self.lengths[instances]))
        shapes = {j: self.shapes[i] for j, i in enumerate(instances.tolist()) if i in self.shapes}
        parts = None if self.parts is None else self.parts.take(instances)
        numbers = instances if self.numbers is None else self.numbers[instances]
        matrix = self.matrix[self.variables(instances)]
        return Batch(matrix, offsets, shapes, parts, self.came_dense, numbers)
