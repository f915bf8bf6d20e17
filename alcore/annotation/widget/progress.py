"""How far the labelling has come and how good the model is, in words."""

from typing import Any

import numpy as np

from alcore.annotation.session import Session
from alcore.annotation.state.sheet import Sheet
from alcore.annotation.state.trainer import Round
from alcore.annotation.widget.choices import Choices
from alcore.annotation.widget.queue import Queue
from alcore.base.learner import Learner
from alcore.base.spaces import UNKNOWN
from alcore.selection import stopping

RECENT = 30  # spot checks that are counted: earlier ones were put to a worse model
FEWEST = 5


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
        log = self._session.history.log
        text, share = counts(self._session.sheet)
        return {
            "counts": text,
            "share": share,
            "measure": self._measure,
            "advice": queue.error or ("" if is_done else advice(queue.rule)),
            "busy": queue.is_busy,
            "log": log.path.name if log else "",
        }


def counts(sheet: Sheet) -> tuple[str, float]:
    """What is labelled, and its share of the pool."""
    given, inferred = sheet.counts()
    skipped, total = int(np.count_nonzero(sheet.skipped)), len(sheet.given)
    text = f"{given:,} given, {inferred:,} inferred, {skipped:,} skipped of {total:,}"
    return text, (given + inferred) / total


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
    sheet = session.sheet
    nothing = Choices.of(sheet.structure).nothing
    checks: dict[int, dict[int, bool]] = {}
    for record in reversed(session.history.standing.values()):
        if "check" in record and record["instance"] < len(sheet.batch):
            if record["check"] not in checks and len(checks) == RECENT:
                break
            given = sheet.given[sheet.batch.span(record["instance"])]
            verdicts = checks.setdefault(record["check"], {})
            for t, suggested in zip(record["variables"], record["suggested"], strict=True):
                if suggested is not None and given[t] != UNKNOWN:
                    label = sheet.structure.labels[given[t]]
                    if not label == suggested == nothing:
                        verdicts[t] = label == suggested
    right = [verdict for verdicts in checks.values() for verdict in verdicts.values()]
    if len(right) < FEWEST:
        return ""
    return f". In spot checks, {sum(right)} of {len(right)} suggested labels were right"
