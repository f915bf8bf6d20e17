"""How a pool is divided: into the audit's reserve, each person's share, and a working set."""

from collections import deque
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from alcore._utils.arrays import Flags, Floats, Ints
from alcore._utils.json_lines import Record
from alcore.annotation.pool.data import Data, fractions_of
from alcore.base.instances import Batch
from alcore.base.spaces import UNKNOWN

Asked = tuple[int, list[int]]  # an instance, and positions in it
SHARE = 0.2  # of the groups
FEWEST_GROUPS, FEWEST_VARIABLES = 10, 1000  # a share of a smaller pool would measure nothing
LARGE = 60_000  # words, above which a pool of text has a working set
FIRST, GROWTH = 40_000, 5  # its open words at first, and how many more each answered word brings
_PIECE = 1000  # words of a long document that join it together


@dataclass(frozen=True)
class Reserve:
    """The part of a pool that is set aside for the audit from the start, in whole documents.

    Questions take the hardest instances, and a model knows the names of a document that it was
    trained on. Either would make an audit of what the questions leave look better than new text.
    Each array has an entry for each instance.

    Attributes:
        groups: the number of what is set aside as one: its document, if there are enough of those,
            and else the instance and its copies. Groups are numbered in a random order, which
            depends on their text alone, so that all who label this text set aside the same.
        documents: the number of its document; its own number, if those are not known.
        is_reserved: whether it is in one of the first groups that have something left to label.
        was_audited: whether the data marks it as audited, as an export does.
    """

    groups: Ints
    documents: Ints
    is_reserved: Flags
    was_audited: Flags

    @classmethod
    def of(cls, data: Data, *, by_tokens: bool) -> Self:
        n, fractions = len(data.lengths), data.hash_fractions("reserve", by_tokens=by_tokens)
        names = data.text.documents if data.text else None
        documents = np.arange(n) if names is None else np.unique(names, return_inverse=True)[1]
        if documents.max() + 1 >= FEWEST_GROUPS:
            sizes = np.array(data.lengths)
            if (pool := data.letters) and not by_tokens:  # whole texts, which no cut changes
                fractions = fractions_of("reserve", pool.texts)[pool.owner]
                sizes = np.diff(pool.firsts)[pool.owner]
            order = np.lexsort([fractions, -sizes])  # a document has the lot of its longest text
            longest = order[np.unique(documents[order], return_index=True)[1]]
            fractions = fractions[longest][documents]
        groups = np.unique(fractions, return_inverse=True)[1]
        was_audited = data.audited()
        unfinished = np.unique(groups[was_audited | [None in labels for labels in data.y]])
        if len(unfinished) < FEWEST_GROUPS or sum(data.lengths) < FEWEST_VARIABLES:
            unfinished = unfinished[:0]
        is_reserved = np.isin(groups, unfinished[: round(SHARE * len(unfinished))])
        return cls(groups, documents, is_reserved, was_audited)

    @property
    def has_documents(self) -> bool:
        """Whether whole documents are set aside."""
        return bool(self.is_reserved.any()) and int(self.documents.max()) + 1 >= FEWEST_GROUPS

    def with_groups(self, instances: Ints | Flags) -> Flags:
        """Whether each instance is in a group with one of these."""
        return np.isin(self.groups, self.groups[instances])


class Share:
    """One person's part: the lowest `fractions` make the overlap, and the rest are shared out.

    Each person's model has doubts of its own, so its questions would seldom meet another's.
    Therefore the overlap is asked about in whole instances, and in one order for all.

    Attributes:
        mine: whether each instance is this person's to label.
        common: whether each variable is in the overlap.
    """

    def __init__(self, owner: Record, fractions: Floats, batch: Batch, start: Ints) -> None:
        self._batch, self._start, self._overlap = batch, start, owner["overlap"]
        self._is_common = fractions < self._overlap
        bounds = np.linspace(self._overlap, 1, len(owner["team"]) + 1)
        k = owner["team"].index(owner["name"])
        self.mine: Flags = self._is_common | (
            (bounds[k] <= fractions) & (fractions < bounds[k + 1])
        )
        self.common: Flags = self._is_common[batch.owner]
        self._order = np.argsort(fractions, kind="stable")[: self._is_common.sum()]

    def mixed(self, ranked: list[Asked], given: Ints, askable: Flags, count: int) -> list[Asked]:
        """The questions, with so many of the overlap that it is its share of the instances seen."""
        batch = self._batch
        seen = set(batch.owner[(given != self._start) & (given != UNKNOWN)].tolist())
        n_common = sum(self._is_common[i] for i in seen)
        is_open = np.bincount(batch.owner[askable], minlength=len(batch)) > 0
        common, own = deque(self._order[is_open[self._order]].tolist()), deque(ranked)
        mixed: list[Asked] = []
        while len(mixed) < count and (common or own):
            is_behind = n_common + 1 <= self._overlap * (len(seen) + 1) + 1e-9
            is_due = not own or (is_behind and own[0][0] not in seen)
            if common and (is_due or common[0] in seen):
                i = common.popleft()
                mixed.append((i, np.flatnonzero(askable[batch.span(i)]).tolist()))
                n_common += i not in seen
            else:
                mixed.append(own.popleft())
            seen.add(mixed[-1][0])
        return mixed


class WorkingSet:
    """The part of a large pool of text that questions are chosen from, so that the rest can wait.

    Documents join it in a random order, which depends on the seed and their text alone. A long one
    joins in pieces, each with a lot of its own.
    """

    def __init__(self, data: Data, batch: Batch, documents: Ints, seed: int) -> None:
        self._batch, text = batch, data.shown.text
        begins = np.diff(documents, prepend=-1) != 0
        firsts = batch.offsets[:-1]
        piece = (firsts - np.maximum.accumulate(firsts * begins)) // _PIECE
        bounds = [*np.flatnonzero(begins | (np.diff(piece, prepend=0) != 0)).tolist(), len(batch)]
        lots = fractions_of(f"working {seed}", ("".join(text[a:b]) for a, b in pairwise(bounds)))
        self._order = np.argsort(np.repeat(lots, np.diff(bounds)), kind="stable")

    def instances(self, candidates: Flags, n_answered: int, fewest: int) -> Ints:
        """Those that it has after so many answered words; `fewest` if there are so many left."""
        n_open = np.bincount(self._batch.owner[candidates], minlength=len(self._batch))
        order = self._order[n_open[self._order] > 0]
        enough = np.cumsum(n_open[order]).searchsorted(FIRST + GROWTH * n_answered) + 1
        return order[: max(enough, fewest)] if len(order) else self._order[:1]
