"""Taking up a log again: whose it is, whether it is for this data, and where a widget keeps one."""

import hashlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from numbers import Real
from pathlib import Path
from typing import Any

from alcore._utils.checks import warn
from alcore._utils.json_lines import Record, json_line
from alcore.annotation.log.anchoring import place
from alcore.annotation.log.history import History
from alcore.annotation.pool.data import Data

OVERLAP = 0.1  # the part of the pool that a whole team labels, unless they say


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


def take_up(history: History, data: Data, labels: Collection[Any], *, carry_over: bool) -> None:
    """Put a log's answers on a pool, and warn of those that find no place. Refuse other data."""
    unfit = place(history, data, labels, edits=carry_over)
    if not history.log:
        return
    path, (found, total) = history.log.path, history.n_found()
    advice = "If the text was edited, pass carry_over=True"
    if any(passage.latest == {} for passage in history.passages.values()):
        advice += ", and pass it first with the data as it was, since this log does not quote it"
    if total and found < (1 if carry_over else total / 2) and not data.matching(history.parts):
        if data.text is None and history.parts[0].get("of") == "tokens":
            raise ValueError(f"{path} knows its data by the tokens; pass them as text=")
        raise ValueError(
            f"{path} is for other data: {found} of its {total} answers are about this. Pass the "
            f"same data, or choose another path. {advice}; so too if this is a part of it"
        )
    if found < total:
        warn(
            f"{path}: {total - found} of its {total} answers are about text that the pool lacks. "
            f"They stay in the log, and count again when that is back, as by add_data. {advice}"
        )
    if unfit:
        warn(
            f"{path}: {len(unfit)} answered word(s) are open again, as the text or its tokens have "
            f"changed there: {'; '.join(unfit[:10])}"
        )


def usual_path(history: History, data: Data, labels: Collection[Any]) -> Path:
    """The log for a history that has none: this person's for this text, however it was cut."""
    known_by = json_line({"data": history.parts[0]["digest"], "name": history.name})
    own = Path(f"answers-{hashlib.sha256(known_by).hexdigest()[:8]}.jsonl")
    others = [] if own.exists() else Path().glob(f"answers-{'[0-9a-f]' * 8}.jsonl")
    for path in sorted(others, key=lambda path: -path.stat().st_mtime):
        with suppress(ValueError, OSError):
            if (other := History(path, read_only=True)).name == history.name:
                place(other, data, labels, edits=False)
                found, total = other.n_found()
                if found > total / 2:
                    return path
    return own


def check_nothing_is_missed(history: History, data: Data, labels: Collection[Any]) -> None:
    """Refuse to hand out results as if nothing was answered, while a widget's log has answers."""
    if (
        not (history.log or history.actions)
        and (path := usual_path(history, data, labels)).exists()
    ):
        raise ValueError(f"{path} has a widget's answers about this data; {way_out(path)}")


def way_out(path: Path) -> str:
    """What to do about a widget's log that does not fit."""
    return f"give ActiveLearner path={str(path)!r} to carry on from it, or another path to begin"


def unlogged(unsaved: History, history: History) -> Iterator[list[Record]]:
    """The decisions of a history in memory that a log lacks. The same cell makes them again."""
    ours, theirs = unsaved.placed(), history.placed(undone=True)
    if any(_content(a) != _content(b) for a, b in zip(ours, theirs, strict=False)):
        raise ValueError("it has earlier answers, which this learner's did not take into account")
    records = unsaved.parts[len(history.parts) :]
    records += [unsaved.person] if _content(unsaved.person) != _content(history.person) else []
    records += [r for r in unsaved.additions if not set(r["labels"]) <= set(history.labels)]
    records += ours[len(theirs) :]
    records = sorted(filter(None, records), key=lambda record: record["n"])
    for _, group in groupby(records, lambda record: record.get("group", -record["n"])):
        yield [{k: x for k, x in r.items() if k not in ("n", "group")} for r in group]


def _content(record: Record) -> bytes:
    keys = "event", "name", "team", "overlap", "instance", "variables", "labels"
    return json_line({key: record.get(key) for key in keys})
