"""Taking up a log again: whether it is for this data, and where one goes that has no path."""

import hashlib
from collections.abc import Collection, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from alcore._utils.checks import warn
from alcore._utils.json_lines import Record, json_line
from alcore.annotation.log.carrying import ENRICH, Change
from alcore.annotation.log.history import History
from alcore.annotation.pool.data import MOST_HASHES, Data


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
