"""One person's share of a pool that several label, each on their own machine."""

from collections import deque
from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np

from alcore._utils.arrays import Flags, Floats, Ints
from alcore._utils.json_lines import Record
from alcore.annotation.log.history import History
from alcore.base.instances import Batch
from alcore.base.spaces import UNKNOWN

Asked = tuple[int, list[int]]  # an instance, and positions in it
OVERLAP = 0.1


def person(name: Any, team: Iterable[str] | None, overlap: Any, history: History) -> Record | None:
    """What to add to a log about its owner, if anything. What is `None` stays as the log has it."""
    old = {key: history.person.get(key) for key in ("name", "team", "overlap")}
    if name is not None and old["name"] not in (None, name):
        raise ValueError(
            f"this log is {old['name']!r}'s, not {name!r}'s; each person needs a path of their own"
        )
    if team is not None:
        team = list(team) if isinstance(team, Iterable) and not isinstance(team, str) else []
        if not team or not all(map(_is_name, team)) or len(set(team)) < len(team):
            raise ValueError("team must be a list of different names, such as ['ana', 'ben']")
        team = sorted(team)
    given = {"name": name, "team": team, "overlap": overlap}
    new = old | {key: value for key, value in given.items() if value is not None}
    if new == old:
        return None
    if not _is_name(new["name"]):
        raise ValueError(f"name must be your name, such as 'ana', not {new['name']!r:.60}")
    if new["name"] in history.merged:
        raise ValueError(f"{new['name']!r}'s answers are merged into this log; take another name")
    if new["team"] is None:
        if overlap is not None:
            raise ValueError("overlap is the part of the pool that a team shares; pass team= too")
    elif new["name"] not in new["team"]:
        raise ValueError(f"{new['name']!r} is not in the team {new['team']}")
    else:
        overlap = OVERLAP if new["overlap"] is None else new["overlap"]
        if not isinstance(overlap, Real) or not 0 <= float(overlap) <= 1:
            raise ValueError(f"overlap must be from 0 to 1, not {overlap!r:.60}")
        new["overlap"] = float(overlap)
    return {"event": "person", **new}


def _is_name(name: Any) -> bool:
    return isinstance(name, str) and bool(name.strip())


class Share:
    """The lowest `lots` make the overlap, and the rest are dealt out evenly.

    Each person's model has doubts of its own, so its questions would seldom meet another's.
    Therefore the overlap is asked about in whole instances, and in one order for all.

    Attributes:
        mine: whether each instance is this person's to label.
        common: whether each variable is in the overlap.
    """

    def __init__(self, owner: Record, lots: Floats, batch: Batch, start: Ints) -> None:
        self._batch, self._start, self._overlap = batch, start, owner["overlap"]
        self._is_common = lots < self._overlap
        bounds = np.linspace(self._overlap, 1, len(owner["team"]) + 1)
        k = owner["team"].index(owner["name"])
        self.mine: Flags = self._is_common | ((bounds[k] <= lots) & (lots < bounds[k + 1]))
        self.common: Flags = self._is_common[batch.owner]
        self._order = np.argsort(lots, kind="stable")[: self._is_common.sum()]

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
