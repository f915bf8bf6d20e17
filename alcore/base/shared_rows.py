"""A feature matrix whose rows are made of pieces that many of them share."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain, count

import numpy as np

from alcore._native.compiled import kernel
from alcore._utils.arrays import Floats, Ints, Items
from alcore.base.feature_dicts import Entries

Coded = tuple[np.ndarray, list[str]]
Pieces = tuple[Floats, Items, Ints]  # a CSR matrix
NONE = -1
BLOCK = 2048  # rows that stay in a processor's cache while all their pieces are written


def coded(values: Iterable[str]) -> Coded:
    """A number for each value, and the distinct values. pandas would cut them at a null byte."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    return np.fromiter(map(numbers.__getitem__, values), np.int32), list(numbers)


class SharedRows:
    """Each call gives every row one more piece, or `NONE`. No two calls have a name in common."""

    def __init__(self) -> None:
        self._names: list[list[str]] = []
        self._parts: list[tuple[Pieces, Items]] = []

    def add(self, pieces: Entries, choice: Items) -> None:
        """Give row t the row `choice[t]` of `pieces`."""
        names, values, items, starts = pieces
        shifted = items + np.int32(sum(map(len, self._names)))
        self._parts.append(((values, shifted, starts), choice.astype(np.int32)))
        self._names.append(names)

    def add_values(self, key: str, choice: Items, values: list[str]) -> None:
        """Give row t the feature `{key: values[choice[t]]}`. The values are distinct."""
        names, n = [f"{key}:{value}" for value in values], len(values)
        self.add(Entries(names, np.ones(n), np.arange(n, dtype=np.int32), np.arange(n + 1)), choice)

    def entries(self) -> Entries:
        """The rows, with the names that they use in order of appearance. Call it only once."""
        values, items, starts = self._filled()
        names = np.fromiter(chain.from_iterable(self._names), object)
        order = np.empty(len(names), np.int32)
        size = _renumber(items, np.zeros_like(order), order)
        return Entries(names[order[:size]].tolist(), values, items, starts)

    def _filled(self) -> tuple[Floats, Items, Ints]:
        parts, self._parts = self._parts, []
        sizes = np.zeros(len(parts[0][-1]) + 1, np.int64)
        for pieces, choice in parts:
            sizes[1:] += np.append(np.diff(pieces[2]), 0)[choice]
        starts = sizes.cumsum(out=sizes)
        values, items = np.empty(starts[-1]), np.empty(starts[-1], np.int32)
        for first in range(0, len(starts) - 1, BLOCK):
            ends = starts[first : first + BLOCK].copy()
            for pieces, choice in parts:
                _append(pieces, choice[first : first + BLOCK], values, items, ends)
        return values, items, starts


@kernel
def _append(pieces: Pieces, choice: Items, values: Floats, items: Items, ends: Ints) -> None:
    own_values, own_items, own_starts = pieces
    for t in range(len(choice)):
        if choice[t] != NONE:
            end = np.uint64(ends[t])
            for j in range(np.uint64(own_starts[choice[t]]), np.uint64(own_starts[choice[t] + 1])):
                values[end], items[end] = own_values[j], own_items[j]
                end += np.uint64(1)
            ends[t] = end


@kernel
def _renumber(items: Items, rank: Items, order: Items) -> int:
    """Number the items in order of appearance. `order` gets their old numbers; return how many."""
    size = 0
    for j in range(len(items)):
        if not rank[items[j]]:
            order[size], rank[items[j]] = items[j], size + 1
            size += 1
        items[j] = rank[items[j]] - 1
    return size
