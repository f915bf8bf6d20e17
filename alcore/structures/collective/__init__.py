"""Collective labelling: sequences in which the mentions of a word prefer one label (Sarawagi).

`Collective` and its message passing are here, and the solvers of one clique beside them. Of the
other structures it imports only `chain`.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, groupby
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from alcore._native.compiled import check_signals, helper, kernel
from alcore._utils.arrays import Flags, Floats, Ints, Label
from alcore._utils.checks import number, one_of, whole_number
from alcore.base import spaces
from alcore.base.encoding import check_sparse
from alcore.base.instances import Batch, Dataset, Instance
from alcore.base.learner import Learner
from alcore.base.problem import Problem
from alcore.base.spaces import Space
from alcore.base.structure import Structure
from alcore.data.spans import split_label
from alcore.structures.chain import Chain
from alcore.structures.collective.cliques import (
    MAJ,
    MAX,
    POTENTIALS,
    alpha_marginals,
    count_score,
    count_table,
)
from alcore.structures.collective.majority import lagrangian_majority, majority_score

# Max-product message passing between chains and cliques, which meet in single variables.
#
# A chain tells a clique its max-marginals at a member, less what that clique told it. A clique
# answers with its own max-marginals, less what it was told. Cliques see fields, not labels.


#: A message that would change by less than this share of the clique weight has settled.
TOLERANCE = 1e-4
MAJ_STEPS = 30


class Cliques(NamedTuple):
    """Instance i owns the cliques `first[i]:first[i + 1]`, and clique c the variables
    `members[starts[c]:starts[c + 1]]`, counted within the instance. `field[k]` is label k's.
    """

    first: Ints
    starts: Ints
    members: Ints
    field: Ints
    potential: int
    weight: float
    W: Floats


class CollectiveSpace(NamedTuple):
    """Instance i owns the sequences `first[i]:first[i + 1]`, which are the instances of `chain`.

    Sequence s is the variables `edges[s]:edges[s + 1]` of the batch.
    """

    chain: Space
    first: Ints
    edges: Ints
    cliques: Cliques
    max_iter: int

    def decode(self, i: int, scores: Floats, joint: Floats, out: Ints) -> float:
        return propagate(self, i, scores, joint, out)[0]

    def joint_parts(self, i: int, values: Ints) -> tuple[Ints, Floats]:
        size = len(values) + self.first[i + 1] - self.first[i]
        indices, amounts, used = np.empty(size, np.int64), np.empty(size), 0
        for s in range(self.first[i], self.first[i + 1]):
            parts, times = spaces.joint_parts(self.chain, s, values[_span(self, i, s)])
            for j in range(len(parts)):
                indices[used], amounts[used] = parts[j], times[j]
                used += 1
        return indices[:used], amounts[:used]

    def max_marginals(self, i: int, scores: Floats, joint: Floats, out: Floats) -> None:
        """The beliefs, shifted so that the largest of each variable is the best output's score."""
        top, informed = propagate(self, i, scores, joint, np.empty(len(scores), np.int64))
        for s in range(self.first[i], self.first[i + 1]):
            span = _span(self, i, s)
            spaces.max_marginals(self.chain, s, informed[span], joint, out[span])
        for t in range(len(out)):
            shift = top - out[t].max() if top > -np.inf else top
            for k in range(out.shape[1]):
                out[t, k] += shift


@helper
def _span(space: CollectiveSpace, i: int, s: int) -> slice:
    start = space.edges[space.first[i]]
    return slice(space.edges[s] - start, space.edges[s + 1] - start)


@helper
def propagate(
    space: CollectiveSpace, i: int, scores: Floats, joint: Floats, out: Ints
) -> tuple[float, Floats]:
    """Write to `out` the best of the labellings that the rounds give.

    Returns its true score, and the scores plus messages under which the chains chose it. Round 0
    has no messages, so the result is never worse than labelling each sequence alone.
    """
    n, first = len(scores), space.first[i]
    informed, kept, beliefs = scores.copy(), scores.copy(), np.empty(scores.shape)
    messages, changed = np.zeros((n, len(space.cliques.W))), np.ones(n, np.bool_)
    values, totals = np.empty(n, np.int64), np.empty(space.first[i + 1] - first)
    top, is_tied = -np.inf, space.cliques.first[i + 1] > space.cliques.first[i]
    clock = 0
    for step in range(space.max_iter + 1):
        for s in range(first, space.first[i + 1]):
            clock = check_signals(clock)
            span = _span(space, i, s)
            if changed[span].any():
                total = spaces.decode(space.chain, s, informed[span], joint, values[span])
                if total == -np.inf:
                    return total, kept
                totals[s - first] = total
                if is_tied and step < space.max_iter:
                    spaces.max_marginals(space.chain, s, informed[span], joint, beliefs[span])
        total = totals.sum() + _correction(space.cliques, i, values, messages)
        # On a tie the later round wins, because its messages know more.
        if total >= top - 1e-9:
            top, kept = total, informed.copy()
            for t in range(n):
                out[t] = values[t]
        if step == space.max_iter or not is_tied:
            break
        # A first full step is exact for a lone clique; half steps then keep loops from swinging.
        _answer(space.cliques, i, beliefs, 0.5 if step else 1.0, messages, informed, changed)
        if not changed.any():
            break
    return top, kept


@kernel
def _correction(cliques: Cliques, i: int, values: Ints, messages: Floats) -> float:
    """The cliques' potentials, less the messages that stood in for them in the chains' scores."""
    total = 0.0
    for c in range(cliques.first[i], cliques.first[i + 1]):
        members = cliques.members[cliques.starts[c] : cliques.starts[c + 1]]
        counts = np.zeros(len(cliques.W), np.int64)
        for t in members:
            counts[cliques.field[values[t]]] += 1
            total -= messages[t, cliques.field[values[t]]]
        if cliques.potential == MAJ:
            total += majority_score(counts, cliques.W)
        else:
            f = count_table(cliques.potential, len(members), cliques.weight)
            total += count_score(counts, f, cliques.potential != MAX)
    return total


@kernel
def _answer(
    cliques: Cliques,
    i: int,
    beliefs: Floats,
    share: float,
    messages: Floats,
    informed: Floats,
    changed: np.ndarray,
) -> None:
    """Move each clique's messages by `share` of the way to their new values."""
    field, m = cliques.field, len(cliques.W)
    changed[:] = False
    clock = 0
    for c in range(cliques.first[i], cliques.first[i + 1]):
        clock = check_signals(clock)
        members = cliques.members[cliques.starts[c] : cliques.starts[c + 1]]
        phi, move = np.full((len(members), m), -np.inf), np.empty(m)
        for u, t in enumerate(members):
            top = beliefs[t].max()
            for k, y in enumerate(field):
                phi[u, y] = max(phi[u, y], beliefs[t, k] - top - messages[t, y])
        if cliques.potential == MAJ:
            marginals = lagrangian_majority(phi, cliques.W, MAJ_STEPS)[3]
        else:
            f = count_table(cliques.potential, len(members), cliques.weight)
            marginals = alpha_marginals(phi, f, cliques.potential != MAX)
        for u, t in enumerate(members):
            # A message is defined up to a constant; this one makes it 0 at the best field.
            best = marginals[u].argmax()
            for y in range(m):
                new = marginals[u, y] - phi[u, y] - (marginals[u, best] - phi[u, best])
                move[y] = share * (new - messages[t, y]) if phi[u, y] > -np.inf else 0.0
                changed[t] |= abs(move[y]) > TOLERANCE * cliques.weight
            if changed[t]:
                for y in range(m):
                    messages[t, y] += move[y]
                for k, y in enumerate(field):
                    informed[t, k] += move[y]


Ties = Iterable[Sequence[Hashable | None]]


class Collective(Structure):
    """Chains tied by a clique over each repeated word. Inference is approximate.

    An instance is a group of sequences, such as a document: an `Instance` whose `groups` name each
    variable's sequence and whose `ties` name its word. `join` makes them. A clique counts the n_y
    of its n members that have field y, so `B-PER` and `I-PER` agree, and adds `weight` times

    - "potts": Σ n_y² / n, or "entropy": Σ n_y log n_y,
    - "max": max n_y² / n,
    - "maj": Σ W[α, y] n_y, where α is the most frequent field; in a tie, the one that scores most.

    The output is always legal, and scores at least as much as the sequences labelled alone.
    Max-marginals are the beliefs that message passing ends with.

    Args:
        structure: the `Chain` of each sequence. Its constraints hold within each.
        potential: one of the above.
        weight: the strength of the cliques, on the scale of the model's scores. It is not learnt.
        affinity: for "maj", the entries `{(α, y): value}` in which W differs from the identity.
        max_iter: the most rounds of messages.
    """

    exact = False

    def __init__(
        self,
        structure: Chain,
        *,
        potential: str = "potts",
        weight: float = 1.0,
        affinity: Mapping[tuple[Label, Label], float] | None = None,
        max_iter: int = 10,
    ) -> None:
        if not isinstance(structure, Chain):
            raise ValueError(f"a Collective ties the sequences of a Chain, not {structure!r:.60}")
        one_of("potential", potential, POTENTIALS)
        if affinity and potential != "maj":
            raise ValueError(f"affinity belongs to the potential 'maj', not {potential!r}")
        super().__init__(structure.labels, constraints=structure.constraints)
        self.structure, self.potential, self.affinity = structure, potential, affinity
        self.weight = number("weight", weight, 0)
        self.max_iter = whole_number("max_iter", max_iter, 1)
        self.n_joint = structure.n_joint
        fields = list(dict.fromkeys(split_label(label)[1] for label in self.labels))
        self._field = np.array([fields.index(split_label(label)[1]) for label in self.labels])
        self._W = self.weight * _affinities(fields, affinity or {})

    def __repr__(self) -> str:
        return f"Collective({self.structure}, potential={self.potential!r}, weight={self.weight})"

    def predict(
        self,
        model: Learner,
        X: Iterable[Any],
        ties: Ties,
        *,
        documents: Iterable[Hashable] | None = None,
    ) -> list[list[Any]]:
        """Label sequences together, with a model that was fitted on single ones.

        Args:
            model: a fitted learner over a `Chain` with these labels.
            X: the sequences, as `model.predict` takes them.
            ties: for each token its word, or any other key, or `None` to tie it to nothing.
            documents: a key for each sequence. Ties hold within a document; the default is one.
        """
        model.check_fitted()
        if not isinstance(model.structure, Chain | Collective):
            raise ValueError(f"the model must be over a Chain, not {model.structure!r:.60}")
        if model.structure.labels != self.labels:
            raise ValueError(
                f"the model has the labels {model.structure.labels}, not {self.labels}"
            )
        batch = model.batch_of(X)
        members, shapes = _documents(batch.lengths.tolist(), batch.shapes, ties, documents)
        order = np.fromiter(chain.from_iterable(members), np.int64)
        variables, offsets = batch.variables(order), np.cumsum([0, *map(len, shapes)])
        joined = Batch(sparse.csr_array((len(variables), 0)), offsets, dict(enumerate(shapes)))
        problem = Problem(self, joined)
        values = np.empty_like(variables)
        scores = problem.masked(model.local_scores(batch)[variables])
        values[variables] = problem.decode(scores, model.joint_)
        return self.name(values, batch.offsets)

    def join(
        self,
        X: Iterable[Any],
        ties: Ties,
        y: Iterable[Sequence[Any]] | None = None,
        *,
        documents: Iterable[Hashable] | None = None,
    ) -> Dataset:
        """One instance and one list of labels for each document, in order of first appearance.

        The arguments are those of `predict`, and the labels `y` of each sequence, if any are known.
        """
        given = [x if isinstance(x, Instance) else Instance(x) for x in X]
        for s, x in enumerate(given):
            if sparse.issparse(x.features):
                check_sparse(s, x.features)
        lengths = list(map(len, given))
        members, shapes = _documents(lengths, dict(enumerate(given)), ties, documents)
        labels = [[None] * n for n in lengths] if y is None else _aligned("y", y, lengths)
        joined = [
            replace(shape, features=_stacked([given[s].features for s in sequences]))
            for shape, sequences in zip(shapes, members, strict=True)
        ]
        return Dataset(joined, [[k for s in group for k in labels[s]] for group in members], self)

    def bind(self, batch: Batch, enforced: Flags) -> CollectiveSpace:
        first, edges, first_clique, cliques = [0], [0], [0], list[list[int]]()
        for i, n in enumerate(batch.lengths.tolist()):
            shape = batch.shapes.get(i)
            groups = [0] * n if shape is None or shape.groups is None else shape.groups
            if len(groups) != n or (shape and shape.ties is not None and len(shape.ties) != n):
                raise ValueError(f"X[{i}] needs groups and ties for each of its {n} variables")
            runs = [len(list(run)) for _, run in groupby(groups)]
            if len(runs) > len(set(groups)):
                raise ValueError(f"X[{i}]: each group is a sequence, so its variables must adjoin")
            edges += (edges[-1] + np.cumsum(runs, dtype=np.int64)).tolist()
            if shape is not None and shape.ties is not None and self.weight:
                cliques += [tied for tied in _positions(shape.ties) if len(tied) > 1]
            first.append(len(edges) - 1)
            first_clique.append(len(cliques))
        sequences = Batch(batch.matrix, np.array(edges), {})
        tied = Cliques(
            np.array(first_clique),
            np.cumsum([0, *map(len, cliques)]),
            np.fromiter(chain.from_iterable(cliques), np.int64),
            self._field,
            POTENTIALS.index(self.potential),
            self.weight,
            self._W,
        )
        space = self.structure.bind(sequences, np.repeat(enforced, np.diff(first), axis=0))
        return CollectiveSpace(space, np.array(first), sequences.offsets, tied, self.max_iter)


def _affinities(fields: list[Label], affinity: Mapping[tuple[Label, Label], float]) -> Floats:
    W = np.eye(len(fields))
    for pair, value in affinity.items():
        if not isinstance(pair, tuple) or len(pair) != 2 or not set(pair) <= set(fields):
            raise ValueError(f"affinity: {pair!r} is not a pair of the fields {fields}")
        W[fields.index(pair[0]), fields.index(pair[1])] = number(
            f"affinity[{pair}]", value, -np.inf
        )
    return W


def _positions(keys: Iterable[Hashable | None]) -> list[list[int]]:
    """Where each key but `None` occurs, in order of first appearance."""
    found: dict[Hashable, list[int]] = {}
    for t, key in enumerate(keys):
        if key is not None:
            found.setdefault(key, []).append(t)
    return list(found.values())


def _documents(
    lengths: list[int],
    given: Mapping[int, Instance],
    ties: Ties,
    documents: Iterable[Hashable] | None,
) -> tuple[list[list[int]], list[Instance]]:
    """The sequences of each document, and the document as an instance without features."""
    words = _aligned("ties", ties, lengths)
    keys = [0] * len(lengths) if documents is None else list(documents)
    if len(keys) != len(lengths) or any(key is None for key in keys):
        raise ValueError(f"documents must have a key for each of the {len(lengths)} sequences")
    allowed: list[Any] = [[None] * n for n in lengths]
    for s, x in given.items():
        if x.groups is not None or x.ties is not None or x.parts is not None:
            raise ValueError(f"X[{s}] must be a single sequence, without groups, ties or parts")
        allowed[s] = allowed[s] if x.allowed is None else x.allowed
    members = _positions(keys)
    shapes = [
        Instance(
            np.empty((sum(lengths[s] for s in sequences), 0)),
            groups=[s for s in sequences for _ in range(lengths[s])],
            ties=[word for s in sequences for word in words[s]],
            allowed=[labels for s in sequences for labels in allowed[s]],
        )
        for sequences in members
    ]
    return members, shapes


def _aligned(name: str, rows: Iterable[Sequence[Any]], lengths: list[int]) -> list[Sequence[Any]]:
    rows = list(rows)
    if len(rows) != len(lengths):
        raise ValueError(f"X has {len(lengths)} sequences but {name} has {len(rows)}")
    for s, (row, n) in enumerate(zip(rows, lengths, strict=True)):
        if isinstance(row, str) or len(row) != n:
            raise ValueError(f"{name}[{s}] must be a list of {n} entries, one for each of X[{s}]")
    return rows


def _stacked(tables: list[Any]) -> Any:
    if any(map(sparse.issparse, tables)):
        return sparse.vstack([table for table in tables if np.shape(table)[0]] or tables, "csr")
    return [row for table in tables for row in table]
