"""What stands beside the question: how far the labelling has come, and the history to search."""

from collections.abc import Iterator
from itertools import islice
from typing import Any
from unicodedata import normalize

from alcore.annotation.session import Session
from alcore.annotation.state.trainer import Round
from alcore.annotation.widget.agenda import Queue
from alcore.annotation.widget.choices import Choices
from alcore.annotation.widget.screen import View, parts
from alcore.base.learner import Learner
from alcore.selection import stopping

RECENT = 30  # spot checks that are counted: earlier ones were put to a worse model
FEWEST = 5
_PARTS = 12  # of one answer; the rest are counted
_AROUND = 4  # words of context on either side


class Status:
    """The lines beneath the question."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._measured: Round | None = None
        self._measure = ""

    def view(self, queue: Queue, *, is_done: bool) -> dict[str, Any]:
        """The measure changes with the model, so it is worked out once a round."""
        if self._measured is not queue.round and not queue.is_stale:
            self._measured, self._measure = queue.round, measure(self._session, queue.round.model)
        given, inferred, skipped, total = self._session.counts()
        path = self._session.path
        return {
            "counts": f"{given:,} given, {inferred:,} inferred, {skipped:,} skipped of {total:,}",
            "share": (given + inferred) / total,
            "measure": self._measure,
            "advice": queue.error or ("" if is_done else advice(queue.rule)),
            "busy": queue.is_busy,
            "log": path.name if path else "",
        }


def advice(rule: stopping.StoppingRule) -> str:
    """What the stopping rule says."""
    if rule.change == 1:
        return "Advice: go on; the predictions have not begun to settle"
    change = f"the last fifth of your labels changed {rule.change:.1%} of the predictions"
    if rule.stop:
        return f"Advice: you can stop; {change}"
    return f"Advice: go on; {change} (stop below {stopping.THRESHOLD:.0%})"


def measure(session: Session, model: Learner) -> str:
    """The model's score on the audited instances, or that there is none."""
    if (report := session.measure(model)) is None:
        return f"No measure yet: answer an audit to get one{spot_checks(session)}"
    f1, low, high = (f"{100 * x:.0f}" for x in report.f1)
    others = f"precision {100 * report.precision[0]:.0f}, recall {100 * report.recall[0]:.0f}"
    basis = f"{report.instances:,} audited instance{'s' * (report.instances != 1)}"
    return f"F1 of {report.measure} {f1} (95% interval {low} to {high}), {others}, on {basis}"


def spot_checks(session: Session) -> str:
    """How often a suggestion was right in the latest questions that were drawn at random.

    Where both say that there is nothing, the model is right for free, so those are not counted.
    """
    nothing = Choices.of(session.structure).nothing
    n_instances = len(session.data.lengths)
    checks: dict[int, dict[int, bool]] = {}
    for record in session.actions():
        if "check" in record and not record["undone"] and record["instance"] < n_instances:
            if record["check"] not in checks and len(checks) == RECENT:
                break
            variables = record["variables"]
            given = session.row(record["instance"]).labels(variables)
            verdicts = checks.setdefault(record["check"], {})
            for t, label, suggested in zip(variables, given, record["suggested"], strict=True):
                if None not in (label, suggested) and not label == suggested == nothing:
                    verdicts[t] = label == suggested
    right = [verdict for verdicts in checks.values() for verdict in verdicts.values()]
    if len(right) < FEWEST:
        return ""
    return f". In spot checks, {sum(right)} of {len(right)} suggested labels were right"


def search(session: Session, word: str, label: str, count: int) -> View:
    """The latest `count` answers that gave this label to words that hold `word`; "" is any."""
    rows = list(islice(_matches(session, _folded(word.strip()), label), count + 1))
    choices = Choices.of(session.structure)
    is_link = "target" in (session.data.scenes[0] or {})
    labels = [choices.names[choices.nothing]] if is_link else list(choices.names.values())
    return {"rows": rows[:count], "more": len(rows) > count, "labels": labels}


def _matches(session: Session, word: str, label: str) -> Iterator[View]:
    data = session.data
    for record in session.actions():
        i, variables = record["instance"], record["variables"]
        if record["event"] == "audit" or not variables or i >= len(data.lengths):
            continue
        words = data.words(i, variables)
        if word not in _folded(" ".join(words)):
            continue
        choices = Choices.of(session.structure, data.scenes[i])
        found = parts(choices, words, dict(zip(variables, record["labels"], strict=True)))
        if label and not any(name == label and word in _folded(own) for own, name in found):
            continue
        now = session.row(i).labels(variables)
        if record["undone"] or record["event"] == "skip":
            state = "undone" if record["undone"] else "skipped"
        else:
            state = "" if now == record["labels"] else "changed since"
        around = data.text.tokens[i] if data.text and not data.scenes[i] else []
        yield {
            "instance": i,
            "variables": variables,
            "before": " ".join(around[max(variables[0] - _AROUND, 0) : variables[0]]),
            "after": " ".join(around[variables[-1] + 1 :][:_AROUND]),
            "parts": found[:_PARTS],
            "others": max(len(found) - _PARTS, 0),
            "nothing": choices.names.get(choices.nothing),
            "state": state,
            "name": record["name"] or "",
        }


def _folded(text: str) -> str:
    return normalize("NFC", text).casefold()
