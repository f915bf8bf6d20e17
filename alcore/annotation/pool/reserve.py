"""The part of a pool that is set aside for the audit from the start, in whole documents.

Questions take the hardest instances, and a model knows the names of a document that it was trained
on. Either would make an audit of what the questions leave look better than new text.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from alcore._utils.arrays import Flags, Ints
from alcore.annotation.pool.data import Data

SHARE = 0.2  # of the groups
FEWEST_GROUPS, FEWEST_VARIABLES = 10, 1000  # a share of a smaller pool would measure nothing


@dataclass(frozen=True)
class Reserve:
    """Each array has an entry for each instance.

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
    def of(cls, data: Data) -> Self:
        n, lots = len(data.lengths), data.lots("reserve")
        names = data.text.documents if data.text else None
        documents = np.arange(n) if names is None else np.unique(names, return_inverse=True)[1]
        if documents.max() + 1 >= FEWEST_GROUPS:
            # The lot of its longest instance: unlike that of all its text, it outlasts most edits.
            order = np.lexsort([lots, np.negative(data.lengths)])
            longest = order[np.unique(documents[order], return_index=True)[1]]
            lots = lots[longest][documents]
        groups = np.unique(lots, return_inverse=True)[1]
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
