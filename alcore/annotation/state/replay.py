"""What the records about one instance add up to, with those merged from other people's logs."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from alcore._utils.arrays import Flags, Ints
from alcore._utils.json_lines import Record
from alcore.base.spaces import UNKNOWN
from alcore.base.structure import Structure
from alcore.data.spans import is_prefixed, spans

YOU = "you"  # what the owner of a log without a name is called
FROM_THE_START = -1


@dataclass
class Opinion:
    """One person's values.

    Attributes:
        whole: whether each is in a marked span.
        turn: the number of the record that gave it.
        confirmed: that of the last record that gave it, or gave it again.
    """

    values: Ints
    whole: Flags
    turn: Ints
    confirmed: Ints

    @classmethod
    def empty(cls, n: int) -> "Opinion":
        return cls(np.full(n, UNKNOWN), np.zeros(n, dtype=bool), *np.full((2, n), FROM_THE_START))

    def set(self, t: int, value: int, record: Record) -> None:
        if value != self.values[t]:
            self.values[t], self.whole[t], self.turn[t] = value, False, record["n"]
        self.whole[t] |= record.get("action") == "mark" and value != UNKNOWN
        self.confirmed[t] = FROM_THE_START if value == UNKNOWN else record["n"]


class Replay:
    """A later answer of the log's owner takes the place of all earlier ones, whoever gave them.

    Attributes:
        own: the owner's labels.
        merged: by name, the other people's labels, as their logs had them.
        others: those that the owner has not replaced.
        independent: by name, the labels that each gave without having seen the others'.
        start: the labels from `y` that the owner has not cleared.
        skipped: whether the owner declined to label a variable.
        checked: the number of the record in which the owner reviewed or kept a label, if any.
        is_overruled: whether anybody overruled a rule here.
    """

    def __init__(
        self,
        structure: Structure,
        start: Ints,
        records: Iterable[Record],
        where: Callable[[Record], str],
        name: str,
    ) -> None:
        self._structure, self._name, n = structure, name, len(start)
        self.start, self.own = start.copy(), Opinion.empty(n)
        self.merged: dict[str, Opinion] = {}
        self.others: dict[str, Opinion] = {}
        self.independent = {name: Opinion.empty(n)}
        self.skipped, self._is_merged, self._is_settled = np.zeros((3, n), dtype=bool)
        self.checked, self._last_merge = np.full(n, FROM_THE_START), FROM_THE_START
        self.is_overruled = False
        self._kept: list[int] = []  # skipped with a label, which a merge may yet dispute
        for record in records:
            self.is_overruled |= "overruled" in record
            place, variables = where(record), record["variables"]
            if max(variables, default=-1) >= n:
                raise ValueError(
                    f"{place}: instance {record['instance']} has no variable {max(variables)}"
                )
            values = self._values(record["labels"], place)
            if record["event"] == "merge":
                first = self._values(record.get("independent") or record["labels"], place)
                for t, value, independent in zip(variables, values, first, strict=True):
                    self._take_theirs(t, value, independent, record)
            elif record["event"] != "audit":
                for t, value in zip(variables, values, strict=True):
                    self._take_own(t, value, record)

    @property
    def opinions(self) -> dict[str, Opinion]:
        """By name, the labels that still count, of all who have some."""
        everyone = {self._name: self.own} | self.others
        return {name: x for name, x in everyone.items() if (x.values != UNKNOWN).any()}

    def joined(self, disputed: Flags) -> Opinion:
        """Everybody's labels laid over those from `y`, without the disputed ones."""
        joined = Opinion.empty(len(self.start))
        for opinion in self.opinions.values():
            joined.values = np.maximum(joined.values, opinion.values)
            joined.turn = np.maximum(joined.turn, opinion.turn)
            joined.confirmed = np.maximum(joined.confirmed, opinion.confirmed)
            joined.whole |= opinion.whole
        start = self.start.copy()
        for a, b in self.entities(start) if self.others else ():
            is_merged = self._is_merged[a:b] & (joined.values[a:b] != UNKNOWN)
            if (is_merged & (joined.values[a:b] != start[a:b])).any():
                start[a:b] = UNKNOWN
        joined.values = np.where(joined.values == UNKNOWN, start, joined.values)
        joined.values[disputed], joined.whole[disputed] = UNKNOWN, False
        return joined

    def disputes(self) -> Iterator[Flags]:
        """Ever more of the labels to dispute, for as long as the rest break a rule together.

        First those in which people differ; then those that only some gave and the owner has not
        settled; then all. What the owner answered after the last merge is never among them.
        """
        opinions = list(self.opinions.values())
        if not (opinions and self.others):
            yield np.zeros(len(self.start), dtype=bool)
            return
        values = np.array([opinion.values for opinion in opinions])
        has, top = values != UNKNOWN, values.max(axis=0)
        differs = (has & (values != top)).any(axis=0)
        entities = [(a, b, x) for x in opinions for a, b in self.entities(x.values)]
        ends = {b for _, b in self.entities(top)}
        for _, b, opinion in entities:
            differs[b - 1] |= opinion.whole[b - 1] and b not in ends
        is_shared = has.all(axis=0) & ((self.start == UNKNOWN).all() | (self.start != UNKNOWN))
        unshared = has.any(axis=0) & ~is_shared & ~self._is_settled
        for flags in differs, differs | unshared, has.any(axis=0):
            while cut := [(a, b) for a, b, _ in entities if 0 < flags[a:b].sum() < b - a]:
                for a, b in cut:
                    flags[a:b] = True
            yield flags & (self.own.confirmed < self._last_merge)

    def _values(self, labels: list[Any], place: str) -> list[int]:
        return [UNKNOWN if x is None else self._structure.value(x, place) for x in labels]

    def _take_theirs(self, t: int, value: int, independent: int, record: Record) -> None:
        name = record["name"]
        for opinions in self.merged, self.others, self.independent:
            if name not in opinions:
                opinions[name] = Opinion.empty(len(self.start))
            opinions[name].set(t, independent if opinions is self.independent else value, record)
        self._is_merged[t], self._last_merge = True, record["n"]
        self._is_settled[t] = self.skipped[t] = self.skipped[self._kept] = False
        self._kept.clear()

    def _take_own(self, t: int, value: int, record: Record) -> None:
        self.skipped[t] = value == UNKNOWN and record["event"] != "correct"
        if self.skipped[t] or record.get("review"):
            self.checked[t] = record["n"]
        elif value != self.own.values[t]:
            self.checked[t] = FROM_THE_START
        if self.skipped[t]:
            has_label = max(self.own.values[t], self.start[t]) != UNKNOWN
            if record.get("review") or (has_label and not self.others):
                self._kept.append(t)
            return
        self.own.set(t, value, record)
        self.start[t] = UNKNOWN
        self._is_settled[t] = bool(self.others) and value != UNKNOWN
        if not self._is_merged[t]:
            self.independent[self._name].set(t, value, record)
        for opinion in self.others.values():
            opinion.set(t, UNKNOWN, record)

    def entities(self, values: Ints) -> list[tuple[int, int]]:
        """The ends of each span among some values, if the labels write spans."""
        if not is_prefixed(labels := self._structure.labels):
            return []
        return [(a, b) for a, b, _ in spans([None if k == UNKNOWN else labels[k] for k in values])]
