"""The records that copy other people's logs into this one. Those logs are only read."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from os import PathLike
from typing import Any

import numpy as np

from alcore._utils.checks import warn
from alcore._utils.json_lines import Record
from alcore.annotation.log.history import History, named_by
from alcore.annotation.log.resuming import take_up
from alcore.annotation.state.replay import FROM_THE_START, YOU, Opinion, Replay
from alcore.annotation.state.sheet import Sheet
from alcore.base.spaces import UNKNOWN


def open_logs(sheet: Sheet, paths: Sequence[str | PathLike[str]]) -> dict[str, History]:
    """Each person's log by their name, if all of them can be merged."""
    logs: dict[str, History] = {}
    for path in paths:
        name, history = _opened(sheet, path)
        if name in logs:
            raise ValueError(f"{path} is a second log of {name!r}; each needs a name of its own")
        logs[name] = history
    for name, history in logs.items():
        if missed := set(history.merged) - {*logs, *sheet.history.merged, sheet.history.name}:
            warn(f"only {name!r}'s own answers are merged; pass the logs of {sorted(missed)} too")
    return logs


def joining(own: History, logs: dict[str, History]) -> Record | None:
    """The record by which a log takes the division of its team's older logs, if it has another."""
    team = own.person.get("team") or ()
    mates = [name for name in team if name in logs and logs[name].person.get("team")]
    if not (others := [name for name in mates if logs[name].lots_by_tokens != own.lots_by_tokens]):
        return None
    fault = (
        f"the logs of {others} and this one were begun with different versions of alcore, so their "
        "shares of the pool, and what they set aside for the audit, have differed"
    )
    if own.lots_by_tokens:
        warn(f"{fault}. To agree from now on, they must merge this log into theirs once")
        return None
    warn(f"{fault}. From now on this log divides the pool as theirs do")
    return {key: own.person[key] for key in ("event", "name", "team", "overlap")} | {
        "lots": "tokens"
    }


def news(sheet: Sheet, logs: dict[str, History]) -> list[Record]:
    """What is new in each log. The sheet must have the labels that they added."""
    records, originals = [], sheet.originals
    audited, homes = set(originals[sheet.audited].tolist()), _homes(sheet)
    for name, history in logs.items():
        for record in history.audits:
            if (original := originals[record["instance"]]) not in audited:
                audited.add(original)
                kept = {k: record[k] for k in ("pool", "labelled", "document") if k in record}
                whole = sheet.data.whole(record["instance"])
                records.append({"event": "audit"} | whole | kept | {"name": name})
        changes = [
            record
            for i, theirs in _places(sheet, name, history, homes).items()
            for record in _changes(sheet, name, history, i, theirs)
        ]
        earlier, stamp = _merged_from(sheet, name), history.stamp()
        if earlier and not changes and earlier[-1].get("upto") != stamp:
            changes = [{"event": "merge", "name": name, **sheet.data.about(0, []), "labels": []}]
        records += changes[:-1] + [last | {"upto": stamp} for last in changes[-1:]]
    return records


def _opened(sheet: Sheet, path: str | PathLike[str]) -> tuple[str, History]:
    if not isinstance(path, str | PathLike):
        raise ValueError(f"pass each log on its own, as merge(*paths), not {path!r:.60}")
    history = History(path, read_only=True)
    if history.name is None:
        raise ValueError(f"{path} has no name; open it once with ActiveLearner(..., name=)")
    if history.name == (sheet.history.name or YOU):
        raise ValueError(f"{path} is {history.name!r}'s, as this log is; pass the others' logs")
    if not _goes_on(history, _merged_from(sheet, history.name)):
        raise ValueError(
            f"{path} lacks answers of {history.name!r} that were merged earlier, so it is an older "
            "or another copy of that log; nothing was merged. Pass the latest copy"
        )
    take_up(history, sheet.data, sheet.structure.labels, carry_over=False)
    return history.name, history


def _merged_from(sheet: Sheet, name: str) -> list[Record]:
    standing = sheet.history.standing.values()
    return [record for record in standing if record["event"] == "merge" and record["name"] == name]


def _goes_on(history: History, earlier: list[Record]) -> bool:
    """Whether a log is the one that gave the `earlier` records, as it was then or later."""
    if not earlier or "upto" in earlier[-1]:
        return not earlier or history.follows(earlier[-1]["upto"])
    # Version 2 has no stamps, but a log never forgets a label that it had.
    merged = {(i, t): label for i, t, label in _labels(earlier)}
    kept = {(*place, label) for place, label in merged.items() if label is not None}
    was_carried_over = history.parts[0]["n"] > 0
    return was_carried_over or kept <= set(_labels(history.actions))


def _labels(records: list[Record]) -> Iterator[tuple[int, int, Any]]:
    for record in records:
        for t, label in zip(record["variables"], record["labels"], strict=True):
            yield record["instance"], t, label


def _homes(sheet: Sheet) -> dict[int, int]:
    """For each set of equal instances that has answers, the one that got the first."""
    homes: dict[int, int] = {}
    for i, _, label in _labels(sheet.history.placed()):
        if label is not None:
            homes.setdefault(sheet.originals[i], i)
    return homes


def _places(
    sheet: Sheet, name: str, history: History, homes: dict[int, int]
) -> dict[int, int | None]:
    """For each instance to bring up to date, the one whose labels it takes from a person's log.

    What two people say of two copies of a sentence must meet to be compared, so it goes to one.
    """
    copies = defaultdict(list)
    answers = [record for record in history.placed() if record["event"] != "merge"]
    for i in dict.fromkeys(i for i, _, label in _labels(answers) if label is not None):
        copies[sheet.originals[i]].append(i)
    places: dict[int, int | None] = {}
    for original, own in copies.items():
        home = homes.setdefault(original, own[0])
        places |= dict(zip(own if home in own else [home, *own[1:]], own, strict=True))
    earlier = sheet.history.placed(record["n"] for record in _merged_from(sheet, name))
    return places | {i: None for i, _, _ in _labels(earlier) if i not in places}


def _changes(
    sheet: Sheet, name: str, history: History, i: int, source: int | None
) -> Iterator[Record]:
    """The records that bring this log's copy of a person's labels for instance i up to date."""
    n = sheet.batch.lengths[i]
    about = [] if source is None else history.about(source)
    theirs = Replay(sheet.structure, np.full(n, UNKNOWN), about, history.where, name)
    ours, nothing = sheet.replay(i), Opinion.empty(n)
    new, old = theirs.own, ours.merged.get(name, nothing)
    is_changed = new.values != old.values
    for a, b in theirs.entities(old.values) + theirs.entities(new.values):
        is_changed[a:b] = is_changed[a:b].any()
    labels = sheet.structure.labels
    unheard = named_by(set(sheet.history.labels) - set(history.labels), labels)
    offered = {FROM_THE_START: labels}
    for record in about:
        lacked = history.lacked(record["n"], labels)
        lacked += () if "label_set" in record else unheard
        offered[record["n"]] = tuple(label for label in labels if label not in lacked)
    # To hear more of a label that the owner has replaced changes nothing.
    stands = (ours.others.get(name, nothing).values == new.values) & (new.values != UNKNOWN)
    for t in np.flatnonzero(stands & ~is_changed).tolist():
        is_rechecked = sheet.history.lacked(old.confirmed[t], offered[new.confirmed[t]])
        was_settled = theirs.independent[name].values[t] != ours.independent[name].values[t]
        is_changed[t] = bool(is_rechecked) or was_settled or new.whole[t] > old.whole[t]
    last, first = sheet.named(new.values), sheet.named(theirs.independent[name].values)
    rules = [rule for record in about for rule in record.get("overruled", ())]
    answers = defaultdict(list)
    for t in np.flatnonzero(is_changed).tolist():
        answers[new.turn[t], new.whole[t], offered[new.confirmed[t]]].append(t)
    # A record for each of their answers, so that the curve and the review count as they would.
    for (_, whole, label_set), variables in answers.items():
        record = {"event": "merge", "name": name, **sheet.data.about(i, variables)}
        record |= {"labels": [last[t] for t in variables], "label_set": label_set}
        if (independent := [first[t] for t in variables]) != record["labels"]:
            record["independent"] = independent
        record |= {"action": "mark"} if whole else {}
        yield record | ({"overruled": rules} if rules else {})
