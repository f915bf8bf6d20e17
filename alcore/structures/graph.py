"""Pairwise graphical models: each instance brings its own edges.

Inference is exact on a junction tree, or approximate by belief propagation.
"""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import log10
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from alcore._native.compiled import check_signals, helper
from alcore._utils.arrays import Flags, Floats, Ints, Label
from alcore._utils.checks import number, one_of, whole_number
from alcore.base.instances import Batch
from alcore.base.rows import Rows
from alcore.base.structure import Structure


class Graph(Structure):
    """Labels the nodes of a graph: f(x, y) = Σ_t f(x, t, y_t) + Σ_(s, t) f(x, s, t, y_s, y_t).

    The edges are the `parts` of an `Instance`, as pairs of row numbers. An edge scores a weight for
    its pair of labels, plus one for that pair and each of its `part_features`, if it has any. The
    graph need not be connected, and an edge that is listed twice counts twice.

    Args:
        labels: the values of a node.
        directed: whether the labels (a, b) along an edge have other weights than (b, a).
        inference: "junction_tree" is exact, and takes time and memory exponential in the graph's
            width. "max_product" is linear in the edges, but approximate if there are cycles, and
            `exact` is then false. Neither ever stands in for the other.
        max_memory: the bytes that one junction tree may take. A graph that needs more is refused.
        max_sweeps: the most passes of max-product over the graph and back.
    """

    def __init__(
        self,
        labels: Iterable[Label],
        *,
        directed: bool = False,
        inference: str = "junction_tree",
        max_memory: float = 1e9,
        max_sweeps: int = 10,
    ) -> None:
        super().__init__(labels)
        one_of("directed", directed, (False, True))
        one_of("inference", inference, ("junction_tree", "max_product"))
        number("max_memory", max_memory, 1)
        self.directed, self.inference, self.max_memory = directed, inference, max_memory
        self.max_sweeps = whole_number("max_sweeps", max_sweeps, 1)
        self.exact = inference == "junction_tree"
        j, k = np.indices((len(self.labels),) * 2)
        high, low = np.maximum(j, k), np.minimum(j, k)
        self._slot = j * len(self.labels) + k if directed else high * (high + 1) // 2 + low
        self.n_joint = self.per_part_feature = int(self._slot.max()) + 1

    def __repr__(self) -> str:
        directed = ", directed=True" if self.directed else ""
        return f"Graph({list(self.labels)}{directed}, inference={self.inference!r})"

    def bind(self, batch: Batch, enforced: Flags) -> "GraphSpace":
        batch.refuse_groups("a Graph takes one graph")
        first_edge, edges = batch.pairs
        owner = np.repeat(np.arange(len(batch)), np.diff(first_edge))
        s, t = edges.T
        outside = (np.minimum(s, t) < 0) | (np.maximum(s, t) >= batch.lengths[owner])
        for e in np.flatnonzero(outside | (s == t)):
            raise ValueError(
                f"X[{owner[e]}].parts: the edge ({s[e]}, {t[e]}) does not join two of its "
                f"{batch.lengths[owner[e]]} variables, which are numbered from 0"
            )
        first_clique, cliques = np.zeros(len(batch), np.int64), list[list[int]]()
        seen: dict[tuple[int, bytes], int] = {}  # images of one size share their junction tree
        for i, n in enumerate(batch.lengths.tolist() if self.exact else ()):
            own = edges[first_edge[i] : first_edge[i + 1]]
            if (key := (n, own.tobytes())) not in seen:
                seen[key] = len(cliques)
                cliques += self._cliques(i, n, own)
            first_clique[i] = seen[key]
        first_member = np.cumsum([0, *map(len, cliques)], dtype=np.int64)
        members = np.array([member for clique in cliques for member in clique], dtype=np.int64)
        parts = batch.parts or Batch(sparse.csr_array((len(edges), 0)), first_edge, {})
        trees = first_clique, first_member, members
        sweeps = 0 if self.exact else whole_number("max_sweeps", self.max_sweeps, 1)
        return GraphSpace(self._slot, self.n_joint, first_edge, edges, parts.rows, *trees, sweeps)

    def _cliques(self, i: int, n: int, edges: Ints) -> list[list[int]]:
        found = triangulate(n, edges, len(self.labels), self.max_memory)
        if found.memory > self.max_memory:
            least = "" if found.complete else "at least "
            size = f"{found.memory:.2g}" if found.memory < 1e99 else f"1e+{log10(found.memory):.0f}"
            raise ValueError(
                f"X[{i}] is too wide for exact inference: the best junction tree found has width "
                f"{least}{found.width}, so with {len(self.labels)} labels it needs {least}{size} "
                f"bytes, and max_memory is {self.max_memory:.2g}. Drop edges, or use "
                "Graph(labels, inference='max_product'), which is approximate"
            )
        return found.cliques


def grid_edges(height: int, width: int) -> Ints:
    """The edges of an image whose pixels are numbered row by row: those across, then those down."""
    shape = whole_number("height", height, 0), whole_number("width", width, 0)
    pixel = np.arange(height * width).reshape(shape)
    ends = (pixel[:, :-1], pixel[:, 1:]), (pixel[:-1], pixel[1:])
    return np.concatenate([np.column_stack([s.ravel(), t.ravel()]) for s, t in ends])


class GraphSpace(NamedTuple):
    """Instance i owns `edges[first_edge[i]:first_edge[i + 1]]`, and those `rows` of features.

    `joint` is a block of `n_slots` weights for all edges, and then one for each feature. The labels
    j and k have the weight `slot[j, k]` of a block. With no `sweeps`, inference is exact, and an
    instance has one clique for each variable, from `first_clique[i]` on.
    """

    slot: Ints
    n_slots: int
    first_edge: Ints
    edges: Ints
    rows: Rows
    first_clique: Ints
    first_member: Ints
    members: Ints
    sweeps: int

    def decode(self, i: int, scores: Floats, joint: Floats, out: Ints) -> float:
        return solve(self, i, scores, joint, out, np.empty((0, 0)))

    def max_marginals(self, i: int, scores: Floats, joint: Floats, out: Floats) -> None:
        solve(self, i, scores, joint, np.empty(len(scores), np.int64), out)

    def joint_parts(self, i: int, values: Ints) -> tuple[Ints, Floats]:
        starts, columns, features = self.rows
        first, end = self.first_edge[i], self.first_edge[i + 1]
        size = end - first + starts[end] - starts[first]
        indices, amounts, p = np.empty(size, np.int64), np.empty(size), 0
        for e in range(first, end):
            slot = self.slot[values[self.edges[e, 0]], values[self.edges[e, 1]]]
            indices[p], amounts[p], p = slot, 1.0, p + 1
            for j in range(starts[e], starts[e + 1]):
                indices[p] = (np.int64(columns[j]) + 1) * self.n_slots + slot
                amounts[p], p = features[j], p + 1
        return indices, amounts


@helper
def solve(
    space: GraphSpace, i: int, scores: Floats, joint: Floats, best: Ints, marginals: Floats
) -> float:
    """Score the edges of instance i, and run the chosen inference."""
    (n, K), (starts, columns, features) = scores.shape, space.rows
    edges = space.edges[space.first_edge[i] : space.first_edge[i + 1]]
    pairs = np.empty((len(edges), K, K))
    for e in range(len(edges)):
        row = space.first_edge[i] + e
        for j in range(K):
            for k in range(K):
                slot = space.slot[j, k]
                total = joint[slot]
                for p in range(starts[row], starts[row + 1]):
                    total += features[p] * joint[(np.int64(columns[p]) + 1) * space.n_slots + slot]
                pairs[e, j, k] = total
    if space.sweeps:
        return max_product(space.sweeps, edges, pairs, scores, best, marginals)
    first = space.first_member[space.first_clique[i] : space.first_clique[i] + n + 1]
    return junction_tree(first, space.members, edges, pairs, scores, best, marginals)


# Triangulating a graph by eliminating its variables, which gives a junction tree's cliques.


Steps = Iterator[tuple[int, set[int]]]

# Once an order needs too much memory, it is followed for this much work, to tell its width.
_PATIENCE = 20_000_000


@dataclass(frozen=True)
class Triangulation:
    """One clique for each variable: that variable, and its neighbours when it is eliminated.

    Attributes:
        cliques: they and their members are in the order of elimination. Empty if they do not fit.
        width: the size of the largest clique, less one. It bounds the treewidth from above.
        memory: the bytes that inference needs.
        complete: if not, the graph was given up on, and `width` and `memory` are lower bounds.
    """

    cliques: list[list[int]]
    width: int
    memory: int
    complete: bool


def triangulate(n: int, edges: Ints, n_labels: int, max_memory: float) -> Triangulation:
    """The better of two orders: fewest neighbours first suits trees, and a sweep suits grids."""
    orders = _fewest_first(_neighbours(n, edges)), _sweep(n, edges)
    found = [_follow(steps, n_labels, max_memory) for steps in orders]
    return min(found, key=lambda one: (not one.complete, one.memory))


def _follow(steps: Steps, n_labels: int, max_memory: float) -> Triangulation:
    taken: list[tuple[int, set[int]]] = []
    width = cells = memory = work = 0
    for variable, others in steps:
        width, cells = max(width, len(others)), cells + n_labels ** (len(others) + 1)
        memory = 8 * (cells + 2 * n_labels ** (width + 1))  # the tables, an index and a message
        if memory <= max_memory:
            taken.append((variable, others))
        elif (work := work + len(others) ** 2) > _PATIENCE:
            return Triangulation([], width, memory, False)
    if memory > max_memory:
        return Triangulation([], width, memory, True)
    rank = {variable: j for j, (variable, _) in enumerate(taken)}
    cliques = [[variable, *sorted(others, key=rank.__getitem__)] for variable, others in taken]
    return Triangulation(cliques, width, memory, True)


def _neighbours(n: int, edges: Ints) -> list[set[int]]:
    neighbours: list[set[int]] = [set() for _ in range(n)]
    for a, b in edges.tolist():
        neighbours[a].add(b)
        neighbours[b].add(a)
    return neighbours


def _fewest_first(neighbours: list[set[int]]) -> Steps:
    """The minimum-degree order."""
    queue = sorted((len(others), variable) for variable, others in enumerate(neighbours))
    done = set()
    while queue:
        degree, variable = heapq.heappop(queue)
        others = neighbours[variable]
        if variable not in done and degree == len(others):
            done.add(variable)
            yield variable, others
            for other in others:
                neighbours[other] |= others
                neighbours[other] -= {variable, other}
                heapq.heappush(queue, (len(neighbours[other]), other))


def _sweep(n: int, edges: Ints) -> Steps:
    """The reverse Cuthill-McKee order. A variable leaves its neighbours to the first of them."""
    if not n:
        return
    matrix = sparse.csr_array((np.ones(len(edges)), edges.T.astype(np.int32)), shape=(n, n))
    order = reverse_cuthill_mckee(matrix)
    rank, neighbours = np.argsort(order).tolist(), _neighbours(n, edges)
    for variable in order.tolist():
        others = {other for other in neighbours[variable] if rank[other] > rank[variable]}
        neighbours[variable].clear()
        yield variable, others
        if others:
            neighbours[min(others, key=rank.__getitem__)] |= others


# Exact max-sum inference on a junction tree (Lauritzen & Spiegelhalter, 1988; Dawid, 1992).
#
# Clique c is `members[first[c]:first[c + 1]]`, as `triangulate` orders them. Its first member is
# the one that it eliminates. The others are its separator, and the first of those names its parent.
# Its table has a cell for each labelling of the members, in which the first member varies fastest.


@helper
def junction_tree(
    first: Ints,
    members: Ints,
    edges: Ints,
    pairs: Floats,
    scores: Floats,
    best: Ints,
    marginals: Floats,
) -> float:
    """Write the best labelling, and the max-marginals unless they have no rows; return the score.

    `pairs[e, j, k]` scores the labels j and k at the two ends of edge e.
    """
    n, K = scores.shape
    home, offset, largest = np.empty(n, np.int64), np.zeros(n + 1, np.int64), 1
    for c in range(n):
        size = K ** (first[c + 1] - first[c])
        home[members[first[c]]], offset[c + 1], largest = c, offset[c] + size, max(largest, size)
    tables, index, message = np.empty(offset[n]), np.empty(largest, np.int64), np.empty(largest)
    clock = 0
    for c in range(n):
        clock = check_signals(clock)
        for cell in range(offset[c], offset[c + 1], K):
            for k in range(K):
                tables[cell + k] = scores[members[first[c]], k]
    for e in range(len(edges)):
        clock = check_signals(clock)
        c = min(home[edges[e, 0]], home[edges[e, 1]])
        for j in range(K):
            for k in range(K):
                message[j + K * k] = pairs[e, j, k]
        project(members[first[c] : first[c + 1]], edges[e], K, index)
        absorb(tables[offset[c] : offset[c + 1]], message, index)

    top = 0.0
    for c in range(n):
        clock = check_signals(clock)
        eliminate(tables[offset[c] : offset[c + 1]], K, message)
        separator = members[first[c] + 1 : first[c + 1]]
        if len(separator):
            p = home[separator[0]]
            project(members[first[p] : first[p + 1]], separator, K, index)
            absorb(tables[offset[p] : offset[p + 1]], message, index)
        else:  # the root of one connected component
            top += message[0]

    for c in range(n - 1, -1, -1):
        clock = check_signals(clock)
        variable, separator = members[first[c]], members[first[c] + 1 : first[c + 1]]
        table, row = tables[offset[c] : offset[c + 1]], 0
        for d in range(len(separator) - 1, -1, -1):
            row = (row + best[separator[d]]) * K
        best[variable] = 0
        for k in range(K):
            if table[row + k] > table[row + best[variable]]:
                best[variable] = k
        if not len(marginals):
            continue
        # The parent's table holds max-marginals by now, and those of the separator are the same.
        for j in range(len(table) // K):
            message[j] = -np.inf if len(separator) else top
        if len(separator):
            p = home[separator[0]]
            project(members[first[p] : first[p + 1]], separator, K, index)
            for cell in range(offset[p + 1] - offset[p]):
                message[index[cell]] = max(message[index[cell]], tables[offset[p] + cell])
        calibrate(table, message, marginals[variable])
    return top


@helper
def project(clique: Ints, subset: Ints, K: int, index: Ints) -> None:
    """For each cell of a clique's table, the cell of a subset's table that agrees with it."""
    index[0], size = 0, 1
    for variable in clique:
        stride = 0
        for d in range(len(subset)):
            if subset[d] == variable:
                stride = K**d
        for k in range(1, K):
            block = index[k * size : (k + 1) * size]
            for cell in range(size):
                block[cell] = index[cell] + k * stride
        size *= K


@helper
def absorb(table: Floats, factor: Floats, index: Ints) -> None:
    for cell in range(len(table)):
        table[cell] += factor[np.uint64(index[cell])]


@helper
def eliminate(table: Floats, K: int, message: Floats) -> None:
    """Maximise over the first member."""
    for j in range(len(table) // K):
        top = -np.inf
        for k in range(K):
            top = max(top, table[np.uint64(j * K + k)])
        message[j] = top


@helper
def calibrate(table: Floats, separator: Floats, marginals: Floats) -> None:
    """Shift each row to its separator's max-marginal, and read off those of the first member."""
    K = len(marginals)
    for k in range(K):
        marginals[k] = -np.inf
    for j in range(len(table) // K):
        top = -np.inf
        for k in range(K):
            top = max(top, table[j * K + k])
        if top > -np.inf:
            for k in range(K):
                table[j * K + k] += separator[j] - top
                marginals[k] = max(marginals[k], table[j * K + k])


# Max-product belief propagation (Pearl, 1988): exact on a forest, approximate around cycles.


# Edge e has the ends 2e and 2e + 1, so `end ^ 1` is the other end of the same edge.


@helper
def max_product(
    sweeps: int, edges: Ints, pairs: Floats, scores: Floats, best: Ints, marginals: Floats
) -> float:
    """Like `junction_tree`, with the best labelling that any sweep finds, and its true score.

    The max-marginals are estimates from the beliefs of that sweep, and never exceed the score.
    """
    n, K = scores.shape
    head, after, order, rank = breadth_first(n, edges)
    arriving, beliefs = np.zeros((2 * len(edges), K)), scores.copy()
    values, row, top = np.empty(n, np.int64), np.empty(K), -np.inf
    for t in range(len(marginals)):
        for k in range(K):
            marginals[t, k] = -np.inf
    for t in range(n):
        possible = False
        for k in range(K):
            possible |= scores[t, k] > -np.inf
        if not possible:
            return top
    clock = 0
    for _ in range(sweeps):
        change = 0.0
        for step in range(2 * n):  # towards the roots, and then away from them
            clock = check_signals(clock)
            t = order[n - 1 - step if step < n else step - n]
            end = head[t]
            while end >= 0:
                other = edges[end >> 1, 1 - (end & 1)]
                if (rank[other] < rank[t]) == (step < n):
                    high = -np.inf
                    for k in range(K):
                        row[k] = -np.inf
                        for j in range(K):
                            pair = pairs[end >> 1, k, j] if end & 1 else pairs[end >> 1, j, k]
                            row[k] = max(row[k], beliefs[t, j] - arriving[end, j] + pair)
                        high = max(high, row[k])
                    for k in range(K):
                        shift = row[k] - high - arriving[end ^ 1, k]
                        arriving[end ^ 1, k] += shift
                        beliefs[other, k] += shift
                        change = max(change, abs(shift))
                end = after[end]

        # Each variable in turn, given those before it: top beliefs alone can clash where they tie.
        for t in order:
            top_belief = -np.inf
            for k in range(K):
                belief, end = beliefs[t, k], head[t]
                while end >= 0:
                    other = edges[end >> 1, 1 - (end & 1)]
                    if rank[other] < rank[t]:
                        j = values[other]
                        belief += pairs[end >> 1, j, k] if end & 1 else pairs[end >> 1, k, j]
                        belief -= arriving[end, k]
                    end = after[end]
                if belief > top_belief:
                    top_belief, values[t] = belief, k
        total = 0.0
        for t in range(n):
            total += scores[t, values[t]]
        for e in range(len(edges)):
            total += pairs[e, values[edges[e, 0]], values[edges[e, 1]]]
        if total >= top:
            top = total
            for t in range(n):
                best[t] = values[t]
            for t in range(len(marginals)):
                for k in range(K):
                    marginals[t, k] = top + min(beliefs[t, k] - beliefs[t, best[t]], 0.0)
        if change < 1e-9:
            break
    return top


@helper
def breadth_first(n: int, edges: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """Each variable's ends as a linked list, a breadth-first order, and each one's place in it."""
    head, after = np.full(n, -1), np.empty(2 * len(edges), np.int64)
    for end in range(2 * len(edges)):
        t = edges[end >> 1, end & 1]
        after[end], head[t] = head[t], end
    order, rank, found, root = np.empty(n, np.int64), np.full(n, -1), 0, 0
    for place in range(n):
        if place == found:  # a new connected component
            while rank[root] >= 0:
                root += 1
            order[found], rank[root], found = root, found, found + 1
        end = head[order[place]]
        while end >= 0:
            other = edges[end >> 1, 1 - (end & 1)]
            if rank[other] < 0:
                order[found], rank[other], found = other, found, found + 1
            end = after[end]
    return head, after, order, rank
