"""The paper's structure: variables that are tied by constraints alone.

`Labeling` and `LabelingSpace.decode` are what a reader of the paper needs. The rest of a *space*,
which is a structure bound to some instances, gets max-marginals from the same two solvers.
`Alike`, at the end, only saves time.
"""

from collections.abc import Iterable
from functools import cached_property
from itertools import islice, product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from alcore._native.compiled import check_signals, inlined
from alcore._native.lanes import HAS_LANE_TABLES, WIDTH, as_lanes, store
from alcore._utils.arrays import Flags, Floats, Ints, Label
from alcore._utils.checks import whole_number
from alcore.base import spaces
from alcore.base.automata import Automata, PythonRules, automata
from alcore.base.instances import Batch
from alcore.base.structure import Structure
from alcore.constraints import Constraint, Rule
from alcore.inference import scan, scan_marginals, scan_sums, search, sum_alone, top_label

MOST_TO_LIST = 20_000  # labellings that are worth checking one by one
MOST_TO_SCAN = 128  # legal labellings for which a scan is faster than a compiled search
LEAST_ALIKE = 500  # instances that are worth the kernels of `Alike`


class Labeling(Structure):
    """Variables with one label each, tied by `constraints` (Roth & Small, §2.1).

    Inference is exact: a scan of the legal labellings where they are few, and a best-first search
    elsewhere. Constraints hold within each group of an `Instance`, or else the whole instance.
    Probabilities are normalised over the legal labellings where those are scanned. Elsewhere they
    cover all that `Instance.allowed` permits, and the constraints shape only decoding. Where it
    searches, margins cost a search for each variable, so they are quadratic in a group's size.

    Args:
        labels: the labels; any hashable values but `None`.
        constraints: declarative constraints and `Rule`s.
        beam: use the paper's index-ordered beam search with this width, which is approximate.
    """

    probabilistic = True

    def __init__(
        self,
        labels: Iterable[Label],
        *,
        constraints: Iterable[Constraint] = (),
        beam: int | None = None,
    ) -> None:
        super().__init__(labels, constraints=constraints)
        self.beam = None if beam is None else whole_number("beam", beam, 1)
        self.exact = beam is None
        self.unrestricted = not self.constraints
        self._opaque = any(isinstance(constraint, Rule) for constraint in self.constraints)
        self._tables: dict[tuple[int, bytes], list[int] | None] = {}

    def __repr__(self) -> str:
        beam = f", beam={self.beam}" if self.beam else ""
        return f"Labeling({list(self.labels)}, constraints={list(self.constraints)}{beam})"

    def bind(self, batch: Batch, enforced: Flags) -> "LabelingSpace | FreeSpace":
        """Decide for each group whether to scan or to search.

        `table[g]` is where the legal labellings of group g lie in `cells`, or -1 to search. Groups
        of one size share them, unless given labels have excused an instance from some rule.
        """
        if self.unrestricted:
            return FreeSpace(np.arange(len(self.labels), dtype=np.uint32))
        first_group, starts, members = batch.groups
        owner, sizes = np.repeat(np.arange(len(batch)), np.diff(first_group)), np.diff(starts)
        usual = np.all(enforced[owner], axis=1)
        kinds = [np.flatnonzero(usual & (sizes == n)) for n in set(sizes[usual].tolist())]
        cells: list[int] = []
        table, placed = np.full((len(sizes), 2), -1), dict[int, tuple[int, int]]()
        for alike in [*kinds, *np.flatnonzero(~usual)[:, None]]:
            listed = self._table(int(sizes[alike[0]]), enforced[owner[alike[0]]])
            if listed is not None:
                if id(listed) not in placed:
                    placed[id(listed)] = len(cells), len(cells) + len(listed)
                    cells += listed
                table[alike] = placed[id(listed)]
        searcher: Searcher | NoSearch = NoSearch(0)
        if (table < 0).any():
            rules = PythonRules(self.constraints, self.labels) if self._opaque else self._automata
            searcher = Searcher(starts, members, owner, rules, enforced, self.beam or 0)
        cells_array = np.array(cells, dtype=np.uint32)
        return LabelingSpace(first_group, starts, members, table, cells_array, searcher)

    @cached_property
    def _automata(self) -> Automata:
        return automata(self.constraints, self.labels)

    def _table(self, n: int, enforced: Flags) -> list[int] | None:
        """The legal labellings of n variables, end to end, if a scan of them is the best method."""
        key = n, enforced.tobytes()
        if key not in self._tables:
            self._tables[key] = None
            if not self.beam and len(self.labels) ** min(n, 64) <= MOST_TO_LIST:
                rules = [rule for rule, on in zip(self.constraints, enforced, strict=True) if on]
                legal = (y for y in product(self.labels, repeat=n) if all(r(y) for r in rules))
                most = MOST_TO_LIST if self._opaque else MOST_TO_SCAN
                if len(rows := list(islice(legal, most + 1))) <= most:
                    self._tables[key] = [self.index[label] for y in rows for label in y]
        return self._tables[key]


class FreeSpace(NamedTuple):
    """Without constraints each variable is a multiclass problem of its own (Roth & Small, §2.2)."""

    every_label: NDArray[np.uint32]

    @property
    def as_one(self) -> "FreeSpace":
        return self

    def decode(self, i: int, scores: Floats, joint: Floats, out: Ints) -> float:
        total = 0.0
        for t in range(len(scores)):
            out[t] = top_label(scores[t])
            total += scores[t, out[t]]
        return total

    def max_marginals(self, i: int, scores: Floats, joint: Floats, out: Floats) -> None:
        best = np.empty(len(scores), np.int64)
        total = spaces.decode(self, i, scores, joint, best)
        for t in range(len(scores)):
            for k in range(scores.shape[1]):
                out[t, k] = total - scores[t, best[t]] + scores[t, k] if total > -np.inf else total

    def rivals(
        self, i: int, scores: Floats, joint: Floats, best: Ints, rival: Ints, margin: Floats
    ) -> None:
        spaces.read_rivals(range(len(best)), scores, best, rival, margin)

    def sum_marginals(
        self, i: int, scores: Floats, joint: Floats, out: Floats, total: Floats
    ) -> float:
        return sum_alone(self.every_label, np.arange(len(scores)), scores, out)


class Searcher(NamedTuple):
    """The space whose "instance" g is one group: it decodes that group's variables by search."""

    starts: Ints
    members: Ints
    owner: Ints
    rules: Any
    enforced: Flags
    width: int

    def decode(self, g: int, scores: Floats, joint: Floats, out: Ints) -> float:
        members = self.members[self.starts[g] : self.starts[g + 1]]
        first, last = members[0], members[-1]
        own = scores[first : last + 1] if last - first < len(members) else scores[members]
        best = search(self.rules, self.enforced[self.owner[g]], self.width, own)
        total = 0.0 if len(best) else -np.inf
        for j, k in enumerate(best):
            out[members[j]] = k
            total += own[j, k]
        return total


class NoSearch(NamedTuple):
    """Takes the place of a `Searcher` when tables suffice, which spares compiling the search."""

    width: int

    def decode(self, g: int, scores: Floats, joint: Floats, out: Ints) -> float:
        return -np.inf


class LabelingSpace(NamedTuple):
    """Groups are independent. Group g scans `cells[table[g, 0]:table[g, 1]]`, or else searches."""

    first_group: Ints
    starts: Ints
    members: Ints
    table: Ints
    cells: NDArray[np.uint32]
    searcher: Searcher | NoSearch

    @property
    def compiled(self) -> bool:
        return not isinstance(getattr(self.searcher, "rules", None), PythonRules)

    @property
    def as_one(self) -> "Alike | None":
        """Many instances that are each one group, and all scan the same labellings."""
        many = HAS_LANE_TABLES and len(self.table) >= LEAST_ALIKE
        if not many or (np.diff(self.first_group) != 1).any():
            return None
        first, end = self.table[0]
        if first == end or (self.table != self.table[0]).any():
            return None
        return Alike(self.cells[first:end], np.arange(self.starts[1]))

    def decode(self, i: int, scores: Floats, joint: Floats, out: Ints) -> float:
        total = 0.0
        clock = 0
        for g in range(self.first_group[i], self.first_group[i + 1]):
            members, cells = group(self, g)
            if self.table[g, 0] < 0:
                clock = check_signals(clock)
                total += spaces.decode(self.searcher, g, scores, joint, out)
            else:
                row, top = scan(cells, members, scores)
                if top == -np.inf:
                    return top
                for j, t in enumerate(members):
                    out[t] = cells[row + j]
                total += top
        return total

    def max_marginals(self, i: int, scores: Floats, joint: Floats, out: Floats) -> None:
        total = 0.0
        clock = 0
        for g in range(self.first_group[i], self.first_group[i + 1]):
            members, cells = group(self, g)
            if self.table[g, 0] < 0:
                clock = check_signals(clock)
                spaces.clamp_and_decode(self.searcher, g, members, scores, joint, out)
            else:
                scan_marginals(cells, members, scores, out)
            top = out[members[0]].max()
            if top == -np.inf:
                out[:] = -np.inf
                return
            # A variable's total is its own group's max-marginal plus the best of all the others.
            total += top
            for t in members:
                for k in range(out.shape[1]):
                    out[t, k] -= top
        for t in range(len(out)):
            for k in range(out.shape[1]):
                out[t, k] += total

    def rivals(
        self, i: int, scores: Floats, joint: Floats, best: Ints, rival: Ints, margin: Floats
    ) -> None:
        searcher, marginals = self.searcher, np.empty(scores.shape)
        clock = 0
        for g in range(self.first_group[i], self.first_group[i + 1]):
            members, cells = group(self, g)
            if self.table[g, 0] < 0:
                clock = check_signals(clock)
                spaces.forbid_and_decode(searcher, g, members, scores, joint, best, rival, margin)
            else:
                scan_marginals(cells, members, scores, marginals)
                spaces.read_rivals(members, marginals, best, rival, margin)

    def sum_marginals(
        self, i: int, scores: Floats, joint: Floats, out: Floats, total: Floats
    ) -> float:
        log_z, every_label = 0.0, np.arange(scores.shape[1]).astype(np.uint32)
        for g in range(self.first_group[i], self.first_group[i + 1]):
            members, cells = group(self, g)
            if self.table[g, 0] < 0:
                log_z += sum_alone(every_label, members, scores, out)
            else:
                log_z += scan_sums(cells, members, scores, out)
        return log_z


@inlined
def group(space: LabelingSpace, g: int) -> tuple[Ints, NDArray[np.uint32]]:
    """The variables of a group, and its legal labellings if they are listed."""
    members = space.members[space.starts[g] : space.starts[g + 1]]
    return members, space.cells[space.table[g, 0] : space.table[g, 1]]


class Alike(NamedTuple):
    """A whole pool as one instance, if all its instances have the same legal labellings.

    The scan then takes the scores of `WIDTH` instances at once, one in each lane of the processor.
    """

    cells: NDArray[np.uint32]
    members: Ints

    def decode(self, i: int, scores: Floats, joint: Floats, out: Ints) -> float:
        n, total = len(self.members), 0.0
        block, found = np.zeros((n, scores.shape[1], WIDTH)), np.empty((2, WIDTH))
        clock = 0
        for first in range(0, len(scores), n * WIDTH):
            clock = check_signals(clock)
            size = side_by_side(scores, first, block)
            rows, tops = scan(self.cells, self.members, as_lanes(block))
            store(found, 0, 0, rows)
            store(found, 1, 0, tops)
            for b in range(size):
                for j in range(n):
                    out[first + b * n + j] = self.cells[np.int64(found[0, b]) + j]
                total += found[1, b]
        return total

    def rivals(
        self, i: int, scores: Floats, joint: Floats, best: Ints, rival: Ints, margin: Floats
    ) -> None:
        n = len(self.members)
        block = np.zeros((n, scores.shape[1], WIDTH))
        marginals = np.empty_like(block)
        clock = 0
        for first in range(0, len(scores), n * WIDTH):
            clock = check_signals(clock)
            size = side_by_side(scores, first, block)
            scan_marginals(self.cells, self.members, as_lanes(block), as_lanes(marginals))
            for b in range(size):
                own = slice(first + b * n, first + (b + 1) * n)
                spaces.read_rivals(range(n), marginals[:, :, b], best[own], rival[own], margin[own])


@inlined
def side_by_side(scores: Floats, first: int, block: Floats) -> int:
    """Fill `block[t, k, instance]` with the scores from row `first` on; return how many fit."""
    n, n_labels, width = block.shape
    size = min(width, (len(scores) - first) // n)
    for b in range(size):
        for t in range(n):
            for k in range(n_labels):
                block[t, k, b] = scores[np.uint64(first + b * n + t), k]
    return size
