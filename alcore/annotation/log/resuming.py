"""Taking up a log again: whose it is, whether it fits the data, and if not, how it moves over."""

import hashlib
from bisect import bisect_right
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterable, Iterator
from itertools import accumulate, chain, groupby
from numbers import Real
from pathlib import Path
from typing import Any

from alcore._utils.checks import warn
from alcore._utils.json_lines import Record, json_line
from alcore.annotation.log.aligning import Moves, Piece, align
from alcore.annotation.log.history import History, abridged
from alcore.annotation.pool.data import MOST_HASHES, Data, instance_hashes, token_hash
from alcore.data.tokenizing import composed, tokenize

ENRICH = (
    "A log of an earlier version keeps more if it is first opened with the data as it was, "
    "and carry_over=True"
)
OVERLAP = 0.1  # the part of the pool that a whole team labels, unless they say
_SELDOM = 0.01  # a token in no more of all the instances than this is hardly there by chance
_EMPTY: Record = {"variables": [], "labels": [], "independent": []}
_RARE = 30  # a token in more of the changed instances than this does not tell which is which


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


def matched(
    history: History, data: Data, labels: Collection[Any], *, carry_over: bool
) -> tuple[History, int]:
    """The history for `data`, and how many of its parts that is.

    Other data is refused, unless the log may be rewritten for it.
    """
    parts, log = history.parts, history.log
    assert log is not None
    same, n = data.matching(parts), len(data.lengths)
    first = sum(part["instances"] for part in parts[:same])
    if first == n and not (carry_over and _knows_too_little(history, data)):
        return history, same
    if first < n and data.text is None and same < len(parts) and parts[same].get("of") == "tokens":
        raise ValueError(f"{log.path} knows its data by the tokens; pass them as text=")
    change = Change(history, data, labels)
    if carry_over and change.is_recognised():
        copy = log.replace(change.records())
        if first < n:
            warn(
                f"{log.path} is carried over to changed data. {change.where()}. "
                f"{change.outcome()}. The log as it was is now {copy.name}"
            )
        return History(log.path), same + (first < n)
    if same == len(parts):
        raise ValueError(
            f"{log.path} is for other data: only the first {first} of these {n} instances. "
            "Open it with those, and pass the rest to add_data; or pass carry_over=True"
        )
    advice = "Too few of its answers find their tokens here to be carried over. "
    if change.is_recognised():
        advice = "To keep the answers, give ActiveLearner all of this data with carry_over=True: "
        advice += change.outcome()
    elif not history.unquoted():
        advice += "Pass the same data, or choose another path"
    else:
        advice += ENRICH
    raise ValueError(
        f"{log.path} is for other data: from instance {first} on it has "
        f"{parts[same]['instances']} instances, whose {parts[same].get('of')} or order differ "
        f"from these {n - first}. {change.where()}. {advice}"
    )


def _knows_too_little(history: History, data: Data) -> bool:
    """Whether a log of an earlier version lacks what would tell an edit from other data."""
    first, n = history.parts[0], len(data.lengths)
    lacks_hashes = "hashes" not in first and first["instances"] <= MOST_HASHES
    return lacks_hashes or any(i < n and data.context(i) for i in history.unquoted())


def usual_path(history: History) -> Path:
    """The log for a history that has none: the same for the same data and person."""
    known_by = json_line({"data": history.parts[0]["digest"], "name": history.name})
    return Path(f"answers-{hashlib.sha256(known_by).hexdigest()[:8]}.jsonl")


def check_nothing_is_missed(history: History) -> None:
    """Refuse to hand out results as if nothing was answered, while a widget's log has answers."""
    if not (history.log or history.actions) and (path := usual_path(history)).exists():
        raise ValueError(f"{path} has a widget's answers about this data; {way_out(path)}")


def way_out(path: Path) -> str:
    """What to do about a widget's log that does not fit."""
    return f"give ActiveLearner path={str(path)!r} to carry on from it, or another path to begin"


def unlogged(unsaved: History, history: History) -> Iterator[list[Record]]:
    """The decisions of a history in memory that a log lacks. The same cell makes them again."""
    if any(a["digest"] != b["digest"] for a, b in zip(unsaved.parts, history.parts, strict=False)):
        raise ValueError("it has other added data")
    ours = list(unsaved.standing.values())
    if any(_content(a) != _content(b) for a, b in zip(ours, history.actions, strict=False)):
        raise ValueError("it has earlier answers, which this learner's did not take into account")
    records = unsaved.parts[len(history.parts) :]
    records += [unsaved.person] if _content(unsaved.person) != _content(history.person) else []
    records += [r for r in unsaved.additions if not set(r["labels"]) <= set(history.labels)]
    records += ours[len(history.actions) :]
    records = sorted(filter(None, records), key=lambda record: record["n"])
    for _, group in groupby(records, lambda record: record.get("group", -record["n"])):
        yield [{k: x for k, x in r.items() if k not in ("n", "group")} for r in group]


def _content(record: Record) -> bytes:
    keys = "event", "name", "team", "overlap", "instance", "variables", "labels"
    return json_line({key: record.get(key) for key in keys})


class Change:
    """How a log's instances and answered tokens are found again in a pool that differs from it.

    The log's leading parts may match, and its last ones may be additions that are still to come.
    The parts between them are those that changed.
    """

    def __init__(self, history: History, data: Data, labels: Collection[Any]) -> None:
        self._history, self._data = history, data
        self._tokens = data.text.tokens if data.text else []
        self._ends = [0, *accumulate(part["instances"] for part in history.parts)]
        self._same = same = data.matching(history.parts)
        self._new = range(self._ends[same], len(data.lengths))
        self._asked: dict[int, dict[int, str | None]] = defaultdict(dict)
        for record in history.standing.values():
            tokens = record.get("tokens") or [None] * len(record["variables"])
            self._asked[record["instance"]].update(zip(record["variables"], tokens, strict=False))
        self._hashes = {
            i: (part["of"], checksum)
            for first, part in zip(self._ends[same:], history.parts[same:], strict=False)
            for i, checksum in enumerate(instance_hashes(part), first)
        }
        self._places: dict[int, int] = {}  # for each old instance that is found, the new one
        spare = self._find_unchanged()
        self._unchanged = dict(self._places)
        self._moves = {
            i: Moves(*found, history.about(i), labels) for i, found in self._find_edited().items()
        }
        last = bisect_right(self._ends, max(self._places, default=self._new.start))
        self._last = min(last, len(history.parts)) if self._new else same
        self._old = range(self._new.start, self._ends[self._last])
        self._join_copies({i: j for i, j in spare.items() if i in self._old})
        self._lost = [
            (i, t)
            for i, asked in sorted(self._asked.items())
            for t in sorted(asked)
            if i in self._old
            if i not in self._places or (i in self._moves and t not in self._moves[i].pieces)
        ]

    def where(self) -> str:
        """The places that differ, as well as the log can tell."""
        if not self._old:
            return f"New: instance {self._new.start} and on"
        if self._old.start not in self._hashes:
            return "The log is too old to tell which instances differ"
        kept = set(self._unchanged.values())
        if new := [j for j in self._new if j not in kept]:
            return "New or changed: " + _listed([self._instance(j) for j in new[:5]], len(new))
        if gone := [i for i in self._old if i not in self._unchanged]:
            return "Gone: " + _listed([f"instance {i}" for i in gone[:5]], len(gone))
        return "The instances are in another order"

    def is_recognised(self) -> bool:
        """Whether this is the log's data at all: half of its answers find their instances."""
        sizes = [(i in self._places or i not in self._old, len(x)) for i, x in self._asked.items()]
        return sum(size if is_found else -size for is_found, size in sizes) >= 0

    def outcome(self) -> str:
        """What becomes of the answers."""
        total = sum(len(asked) for i, asked in self._asked.items() if i < self._old.stop)
        said = f"{total - len(self._lost)} of its {total} answers find their tokens"
        if waiting := sum(map(len, self._asked.values())) - total:
            said += f", and {waiting} more wait for the data that was added"
        if self._lost:
            lost = _listed([self._answer(*at) for at in self._lost[:10]], len(self._lost))
            said += f". Not found, and so open again: {lost}"
            said += f". {ENRICH}" if self._history.unquoted() and self._tokens else ""
        return said

    def records(self) -> list[Record]:
        """The log for the pool as it is now, without the answers that were undone or lost.

        Its numbers go on from the old log's, which shows a merge that it is the later one.
        """
        history, parts = self._history, self._history.parts
        records = [
            part | self._data.identity(first, like=part)
            for first, part in zip(self._ends, parts[: self._same], strict=False)
        ]
        if self._new:
            time = parts[min(self._same, len(parts) - 1)].get("time")
            records.append({"event": "data", **self._data.identity(self._new.start), "time": time})
        records += parts[self._last :]
        records += [history.person] if history.person else []
        quoted: set[int] = set()
        for record in sorted(chain(history.additions, history.standing.values()), key=_number):
            if "instance" not in record:
                records.append(record)
            elif record["instance"] >= self._old.stop:
                shift = len(self._new) - len(self._old)
                records.append(record | {"instance": record["instance"] + shift})
            elif carried := self._carried(record):
                j = carried["instance"]
                records.append(carried | ({} if j in quoted else self._data.context(j)))
                quoted.add(j)
        numbered = enumerate(abridged(records), history.count)
        return [{"n": n} | record | {"n": n} for n, record in numbered]

    def _carried(self, record: Record) -> Record | None:
        i, moved = record["instance"], {k: x for k, x in record.items() if k != "context"}
        j = self._places.get(i) if i in self._old else i
        if j is not None and record["event"] == "audit":
            n = self._data.lengths[j]
            moved |= {"variables": list(range(n)), "labels": [None] * n}
        elif j is None or i in self._moves:
            moved |= self._moves[i].carried(record) if j is not None else _EMPTY
            if not moved["variables"] and "upto" not in record:
                return None
        return moved | self._data.about(j or 0, moved["variables"])

    def _find_unchanged(self) -> dict[int, int]:
        """Pair equal instances; return for each old one that is left over a copy that remains."""
        data, parts, first = self._data, self._history.parts, self._new.start
        spare: dict[int, int] = {}
        for of in {of for of, _ in self._hashes.values()}:
            like = {"of": of, "instances": len(self._new)}
            new = dict(enumerate(instance_hashes(data.identity(first, like=like)), first))
            old = {i: checksum for i, (own, checksum) in self._hashes.items() if own == of}
            self._places |= _copies(old, new)
            remaining = {checksum: j for j, checksum in reversed(new.items())}
            spare |= {i: remaining[x] for i, x in old.items() if x in remaining}
        # Without hashes, only a digest shows a part to be unchanged.
        growth = self._new.stop - self._ends[-1]
        for start, part in zip(self._ends[self._same :], parts[self._same :], strict=False):
            is_unknown = start not in self._hashes and start + growth >= first
            if is_unknown and data.identity(start + growth, like=part)["digest"] == part["digest"]:
                self._places |= {i: i + growth for i in range(start, start + part["instances"])}
        return {i: j for i, j in spare.items() if i in self._asked and i not in self._places}

    def _find_edited(self) -> dict[int, tuple[list[Piece], set[int]]]:
        """Pair each answered instance that is left with the new one that is most like it.

        Returns for each its common pieces, and the tokens that are known to be new.
        """
        taken = set(self._places.values())
        free = {j: self._tokens[j] for j in self._new if j not in taken and self._data.context(j)}
        holders: dict[str | None, list[int]] = defaultdict(list)
        spelt = defaultdict(list)
        for j, tokens in free.items():
            spelt["".join(tokens)].append(j)
            for token in set(tokens):
                holders[token].append(j)
        counts = Counter(chain.from_iterable(map(set, self._tokens if free else ())))
        seldom = {token for token, n in counts.items() if n <= 1 + _SELDOM * len(self._tokens)}
        recut, pairs, shift = self._recut(free), [], 0
        for i in range(self._new.start, self._ends[-1]):
            if i in self._places:
                shift = self._places[i] - i
            elif self._asked.get(i):
                old = self._old_tokens(i, recut)
                rare = (holders[x] for x in dict.fromkeys(old) if 0 < len(holders[x]) <= _RARE)
                likely = [j for j, _ in Counter(chain.from_iterable(rare)).most_common(2)]
                likely += [] if None in old else spelt["".join(map(str, old))][:_RARE]
                for j in {*likely, i + shift, i + self._new.stop - self._ends[-1]} & free.keys():
                    likeness, pieces = align(old, free[j], seldom if j == i + shift else ())
                    added = set(range(0 if None in old else len(free[j])))
                    added -= {u for piece in pieces for u in piece.new}
                    if pieces:
                        pairs.append((-likeness, abs(j - i - shift), i, j, (pieces, added)))
        found = {}
        for _, _, i, j, common in sorted(pairs, key=lambda pair: pair[:4]):
            if i not in found and j not in taken:
                found[i], self._places[i] = common, j
                taken.add(j)
        return found

    def _old_tokens(self, i: int, recut: dict[tuple[str, int], list[str]]) -> list[str | None]:
        """All that is known of an instance. If that is only its answers, it ends in a `None`."""
        contexts = [record["context"] for record in self._history.about(i) if "context" in record]
        known = contexts[0] if contexts else recut.get(self._hashes.get(i, ("", 0)))
        return list(known or map(self._asked[i].get, range(max(self._asked[i]) + 2)))

    def _recut(self, free: Collection[int]) -> dict[tuple[str, int], list[str]]:
        """For a log without contexts: by their hashes, new instances as any tokenizer cuts them."""
        if self._data.text is None or not self._history.unquoted():
            return {}
        texts = (self._data.text.text[j] for j in free)
        ways = [
            composed(text[a:b] for a, b in tokenize(text, tokenizer, limited=False))
            for text in texts
            for tokenizer in ("whitespace", "words", "characters")
        ]
        return {("tokens", token_hash(tokens)): tokens for tokens in ways}

    def _join_copies(self, spare: dict[int, int]) -> None:
        """The answers of a deleted copy go to one that remains, unless they meet others there."""
        answered: dict[int, set[Any]] = defaultdict(set)
        for i in [*self._places, *(i for i in spare if i not in self._places)]:
            j = self._places.get(i, spare.get(i, 0))
            records = (r for r in self._history.about(i) if r["event"] != "audit")
            own = {t for record in records for t in record["variables"]}
            if answered[j].isdisjoint(own):
                answered[j] |= own
                self._places[i] = j

    def _instance(self, j: int) -> str:
        return f"instance {j}" + (f" ({' '.join(self._tokens[j])[:60]!r})" if self._tokens else "")

    def _answer(self, i: int, t: int) -> str:
        token = self._asked[i][t]
        return f"instance {i}, variable {t}" + ("" if token is None else f" ({token!r})")


def _number(record: Record) -> int:
    return int(record["n"])


def _copies(old: dict[int, int], new: dict[int, int]) -> dict[int, int]:
    """Pairs of instances with equal hashes. Of several copies, those with equal neighbours win."""
    pairs: dict[int, int] = {}
    for around in (-1, 0, 1), (-1, 0), (0, 1), (0,):
        taken, free = set(pairs.values()), defaultdict[Any, deque[int]](deque)
        for j in new:
            if j not in taken:
                free[tuple(new.get(j + k) for k in around)].append(j)
        for i in old:
            if i not in pairs and (equal := free.get(tuple(old.get(i + k) for k in around))):
                pairs[i] = equal.popleft()
    return pairs


def _listed(shown: list[str], total: int) -> str:
    return "; ".join(shown) + (f"; and {total - len(shown)} more" if total > len(shown) else "")
