"""What the records of an answer log add up to."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from os import PathLike
from typing import Any
from uuid import uuid4

from alcore._utils.json_lines import Record, as_label, json_line
from alcore._utils.text import malformed
from alcore.annotation.log.file import AnswerLog
from alcore.data.spans import split_label

PER_VARIABLE = ("labels", "suggested", "independent")  # the fields with a label for each
_QUOTE = ("context", "anchor")  # the fields that tell an instance in any pool


@dataclass(eq=False)
class Passage:
    """What some records mean by the number of their `instance`.

    Attributes:
        first: the number of the first of them.
        context: its tokens then, if they are known.
        latest: the fields by which the log last quoted it; of an edit, if one was followed.
    """

    first: int
    instance: int
    context: list[str]
    latest: Record


class History:
    """Every decision of the user. Each goes to the log, if there is one, before it takes effect.

    A record numbers its instance as the pool did when it was written. `about` and `placed` give it
    for the pool as it is now, in which it may be several records, or none.

    Attributes:
        parts: the size and digest of the first data, and of each addition.
        additions: the records that added labels.
        person: the name of the log's owner, with their team and its overlap; or nothing.
        standing: the records about instances that were not undone, by number, oldest first.
        actions: those, and the undone ones.
        passages: that of each action, by its number.
        count: the number of the next record.
        first_new: what that was on opening.
    """

    def __init__(self, path: str | PathLike[str] | None, *, read_only: bool = False) -> None:
        self.log = None if path is None else AnswerLog(path, read_only=read_only)
        self.person: Record = {}
        self._joined_older = False
        self._groups: dict[int, list[int]] = defaultdict(list)
        self.parts: list[Record] = []
        self.additions: list[Record] = []
        self._label_set: tuple[Any, ...] | None = None
        self.standing: dict[int, Record] = {}
        self.actions: list[Record] = []
        self.passages: dict[int, Passage] = {}
        self._latest: dict[int, Passage] = {}  # by the number of its instance
        self._placed: dict[int, list[Record]] = {}
        self._about: dict[int, list[Record]] = defaultdict(list)
        self._quote: Callable[[int], Record] = lambda _: {}
        self._anchors: list[Record] = []
        self._lines: dict[int, int] = {}
        self.count, self._token = 0, uuid4().hex
        if self.log:
            self._replay(self.log)
        self.first_new = self.count

    @property
    def name(self) -> str | None:
        return self.person.get("name")

    @property
    def lots_by_tokens(self) -> bool:
        """Whether the pool is divided by its tokens, as in older logs and their team's."""
        return self._joined_older or (bool(self.parts) and "lots" not in self.parts[0])

    def place(
        self, placed: dict[int, list[Record]], quote: Callable[[int], Record], anchors: list[Record]
    ) -> None:
        """Take up a pool: the actions in it, a way to quote it, and anchors for the next write."""
        self._placed, self._quote, self._anchors = placed, quote, anchors
        self._about.clear()
        for record in self.placed():
            self._about[record["instance"]].append(record)

    def placed(self, numbers: Iterable[int] | None = None, *, undone: bool = False) -> list[Record]:
        """Some actions in the pool as it is now, oldest first; by default all that stand."""
        if numbers is None:
            numbers = self._placed if undone else self.standing
        return [record for n in numbers for record in self._placed.get(n, ())]

    def n_found(self) -> tuple[int, int]:
        """How many of the standing answers are about this pool, and how many there are."""
        numbers = [n for n, record in self.standing.items() if record["variables"]]
        return sum(n in self._placed for n in numbers), len(numbers)

    def save_anchors(self) -> None:
        """Log where the passages were found that the log had not anchored, or that were edited."""
        anchors, self._anchors = self._anchors, []
        if anchors:
            self.write(*anchors)

    def identity(self, n_actions: int) -> str:
        """What tells the first so many actions from any others, as from those of a log's copy."""
        home = f"{self.log.path} {self.parts[0].get('time')}" if self.log else self._token
        return f"{home} {[_stamp(last) for last in self.actions[:n_actions][-1:]]}"

    @property
    def labels(self) -> list[Any]:
        """The labels that were added."""
        return [label for record in self.additions for label in record["labels"]]

    @property
    def audits(self) -> list[Record]:
        """A record for each instance that was drawn for the audit."""
        return [record for record in self.placed() if record["event"] == "audit"]

    @property
    def merged(self) -> list[str]:
        """The people whose answers were merged into this log."""
        return sorted({r["name"] for r in self.standing.values() if r["event"] == "merge"})

    def write(self, *records: Record) -> None:
        """Record one decision. If it takes several records, they are undone as one."""
        self.save_anchors()
        shared: Record = {"time": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")}
        if len(records) > 1:
            shared["group"] = max(self._groups, default=0) + 1
        numbered = enumerate(self._quoted(records), self.count)
        checked = [self._checked({"n": n, **record, **shared}) for n, record in numbered]
        # An interrupt may leave a record in the log alone, so its number is never used again.
        self.count += len(checked)
        if self.log:
            self.log.append(*abridged(checked, self._label_set))
        for record in checked:
            self._apply(record)

    def lacked(self, n: int, labels: Iterable[Any]) -> list[Any]:
        """Those of some labels that were not yet on offer when answer n was given."""
        if (offered := self.standing[n].get("label_set")) is not None:
            return [label for label in labels if label not in offered]
        later = [x for record in self.additions if record["n"] > n for x in record["labels"]]
        return named_by(later, labels)

    def stamp(self) -> list[int]:
        """The number and a checksum of the last record of a log that was opened for reading."""
        assert self.log is not None
        return _stamp(next(reversed(self.log.records.values())))

    def follows(self, stamp: list[int]) -> bool:
        """Whether this is the log that had a `stamp`, as it was then or later."""
        assert self.log is not None
        was_carried_over = self.parts[0]["n"] > stamp[0]
        same = (record for record in self.log.records.values() if record["n"] == stamp[0])
        return was_carried_over or stamp in map(_stamp, same)

    def action(self, n: int) -> list[Record]:
        """The standing records that were written together with number n."""
        group = self.standing.get(n, {}).get("group")
        numbers = [n] if group is None else self._groups[int(group)]
        return [self.standing[k] for k in numbers if k in self.standing]

    def about(self, instance: int) -> list[Record]:
        """The standing records about one instance, oldest first."""
        return [record for record in self._about.get(instance, ()) if record["n"] in self.standing]

    def where(self, record: Record) -> str:
        """The place of a record, for an error."""
        line = self._lines.get(record["n"])
        return f"{self.log.path}, line {line}" if self.log and line else f"answer {record['n']}"

    def close(self) -> None:
        if self.log:
            self.log.close()

    def _quoted(self, records: Iterable[Record]) -> Iterator[Record]:
        """A record quotes its instance, unless the log last meant the same by that number."""
        quoted = set()
        for record in records:
            if (i := record.get("instance")) is not None:
                record = {key: x for key, x in record.items() if key not in _QUOTE}
                quote, last = self._quote(i), self._latest.get(i)
                is_same = last and (last.latest, last.context) == (quote, quote.get("context", []))
                record |= {} if is_same or i in quoted else quote
                quoted.add(i)
            yield record

    def _replay(self, log: AnswerLog) -> None:
        for line, record in log.records.items():
            try:
                if not _is_index(record["n"]) or record["n"] < self.count:
                    raise ValueError("its number is out of order")
                self._apply(self._checked(record))
            except (KeyError, TypeError, ValueError) as error:
                self.close()
                problem = f"it lacks {error}" if isinstance(error, KeyError) else error
                raise malformed(log.path, line, f"not a valid record: {problem}") from None
            self._lines[record["n"]], self.count = line, record["n"] + 1

    def _checked(self, record: Record) -> Record:
        """The record with its labels as they were given, if it is valid at this point."""
        match record["event"]:
            case "data":
                if not _is_index(record["instances"]) or not isinstance(record["digest"], str):
                    raise ValueError("it needs a count of instances and a digest")
            case "person":
                team, overlap = record["team"], record["overlap"]
                is_share = isinstance(team, list) and record["name"] in team and 0 <= overlap <= 1
                if not isinstance(record["name"], str) or not (team is None or is_share):
                    raise ValueError("it needs a name, and with a team, an overlap from 0 to 1")
            case "merge" if not isinstance(record["name"], str):
                raise ValueError("it needs the name of a person")
            case "answer" | "skip" | "correct" | "audit" | "merge":
                instance, variables = record["instance"], record["variables"]
                if not all(map(_is_index, [instance, *variables])):
                    raise ValueError("its instance and variables must be whole numbers")
                if "label_set" in record:
                    record = record | {"label_set": as_label(list(record["label_set"]))}
                for name in dict.fromkeys(["labels", *(record.keys() & PER_VARIABLE)]):
                    if not isinstance(record[name], list) or len(record[name]) != len(variables):
                        raise ValueError(f"{name!r} needs one entry for each variable")
                    record = record | {name: list(as_label(record[name]))}
            case other if other not in ("label", "undo", "anchor"):
                raise ValueError(f"unknown event {other!r}")
        if not all(isinstance(token, str) for token in record.get("context", ())):
            raise ValueError("its context must be a list of tokens")
        if "anchor" in record:
            anchor = record["anchor"]
            place = anchor["hash" if {"of", "hash"} <= set(anchor) else "after"]
            if not (_is_index(place) and _is_index(anchor["copy"])):
                raise ValueError("its anchor's places must be whole numbers")
        return record

    def _apply(self, record: Record) -> None:
        match record["event"]:
            case "data":
                self.parts.append(record)
            case "label":
                self.additions.append(record | {"labels": as_label(list(record["labels"]))})
            case "undo":
                for undone in self.action(record["of"]):
                    del self.standing[undone["n"]]
            case "person":
                self.person = record
                self._joined_older |= record.get("lots") == "tokens"
            case "anchor":
                self._take_quote(self.passages[record["of"]], record)
            case _:
                n, i = record["n"], record["instance"]
                if "anchor" in record or i not in self._latest:
                    if "anchor" not in record and i >= sum(x["instances"] for x in self.parts):
                        raise ValueError(f"the data has no instance {i}")
                    self._latest[i] = Passage(n, i, [], {})
                self.passages[n] = self._latest[i]
                self._take_quote(self.passages[n], record)
                self._label_set = record.get("label_set", self._label_set)
                if self._label_set is not None:
                    record = record | {"label_set": self._label_set}
                self.standing[n] = record
                self.actions.append(record)
                if "group" in record:
                    self._groups[int(record["group"])].append(n)
                self._placed[n] = [record]
                self._about[i].append(record)

    def _take_quote(self, passage: Passage, record: Record) -> None:
        if quote := {key: record[key] for key in _QUOTE if key in record}:
            passage.latest = quote
            passage.context = passage.context or quote.get("context", [])


def named_by(added: Collection[Any], labels: Iterable[Any]) -> list[Any]:
    """The labels that some additions brought. A `Tagger`'s additions are types."""
    return [label for label in labels if label in added or split_label(label)[1] in added]


def abridged(records: Iterable[Record], label_set: Any = None) -> Iterator[Record]:
    """Records as a log holds them: it states the `label_set` only where that changes."""
    for record in records:
        is_same = record.get("label_set") == label_set
        label_set = record.get("label_set", label_set)
        yield {key: x for key, x in record.items() if not (is_same and key == "label_set")}


def _stamp(record: Record) -> list[int]:
    content = {key: record.get(key) for key in ("event", "time", "instance", "variables", "labels")}
    return [record["n"], zlib.crc32(json_line(content))]


def _is_index(value: Any) -> bool:
    return type(value) is int and value >= 0
