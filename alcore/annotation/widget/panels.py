"""What stands beside the question: how far the labelling has come, its errors and its history."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby, islice, takewhile

import pandas as pd

from alcore.annotation.quality.report import Report
from alcore.annotation.session import Session
from alcore.annotation.state.trainer import Round
from alcore.annotation.widget.agenda import Queue
from alcore.annotation.widget.choices import Choices
from alcore.annotation.widget.passage import Passage, View, folded, locate
from alcore.selection import stopping

RECENT = 30  # spot checks that are counted: earlier ones were put to a worse model
FEWEST = 5
ROWS = 200  # of a list
_NO_AUDIT = "No measure yet: answer an audit to get one"
_BIASED = "Mend only slips of your own: giving way to the model here flatters its score."


class Status:
    """The lines beneath the question, and the errors behind the score."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._measured: Round | None = None
        self._report: Report | None = None
        self._measure: list[str] = []
        self._conflicts = Counter[int]()  # by instance
        self._counted = 0, 0  # the session's version and records, when they were counted

    def view(self, queue: Queue, *, is_done: bool) -> View:
        """The measure changes with the model, so it is worked out once a round."""
        session = self._session
        if self._measured is not queue.round and not queue.is_stale:
            self._measured, self._report = queue.round, session.measure(queue.round.model)
            self._measure = measure(session, self._report)
        given, inferred, skipped, total = session.counts()
        choices = Choices.of(session.structure)
        counts = f"{given:,} labelled, {inferred:,} inferred, {skipped:,} skipped of {total:,}"
        counts += " variables" if session.data.scenes[0] or not session.data.text else " words"
        answers = (r for r in session.actions() if r["event"] != "audit" and not r["undone"])
        n_answered = len({record["instance"] for record in answers})
        kinds = {} if choices.are_fixed else session.span_counts()
        return {
            "spans": [
                (choices.names.get(x, str(x)), n) for x, n in kinds.items() if x != choices.nothing
            ],
            "counts": counts,
            "answered": n_answered,
            "share": (given + inferred) / total,
            "conflicts": self._count_conflicts(),
            "measure": self._measure,
            "advice": queue.error or ("" if is_done else advice(queue.rule)),
            "busy": queue.is_busy,
            "log": session.path.name if session.path else "",
        }

    def errors(self) -> View:
        """The mistakes of the model that the measure is about."""
        if self._report is None:
            return {"rows": [], "caption": f"{_NO_AUDIT}."}
        errors, rows = self._report.errors, []
        for error in errors.head(ROWS).itertuples():
            passage, row = _listed(self._session, int(error.instance), int(error.first))
            note = error.error.capitalize()
            if not pd.isna(error.predicted_text):
                name = passage.choices.names.get(error.predicted_label, error.predicted_label)
                note += f": the model has “{error.predicted_text}” as {name}"
            last = min(error.stop - 1, passage.variables[-1])
            rows.append(row | {"note": note, "target": passage.positions(error.first, last)})
        return {"rows": rows, "caption": f"Errors: {len(rows)} of {len(errors):,}. {_BIASED}"}

    def _count_conflicts(self) -> int:
        """There may be thousands, so after answers only their own instances are counted again."""
        session, (version, since) = self._session, self._counted
        new = list(takewhile(lambda record: record["n"] >= since, session.actions()))
        are_all = len({record["n"] for record in new}) == session.n_records - since
        if are_all and version == session.version:
            for i in {record["instance"] for record in new}:
                self._conflicts[i] = sum(bool(run) for run, _ in groupby(session.row(i).disputed))
        else:
            self._conflicts = Counter(own.instance for own in session.conflicts(skipped=True))
        self._counted = session.version, session.n_records
        return self._conflicts.total()


def advice(rule: stopping.StoppingRule) -> str:
    """What the stopping rule says."""
    if rule.change == 1:
        return "Advice: go on; the predictions have not begun to settle"
    change = f"the last fifth of your labels changed {rule.change:.1%} of the predictions"
    if rule.stop:
        return f"Advice: you can stop; {change}"
    return f"Advice: go on; {change} (stop below {stopping.THRESHOLD:.0%})"


def measure(session: Session, report: Report | None) -> list[str]:
    """The model's score on the audited instances with its caveats, or that there is none."""
    if report is None:
        return [_NO_AUDIT + spot_checks(session)]
    basis = f"{report.instances:,} audited instance{'s' * (report.instances != 1)}"
    scores = (*report.f1, report.precision[0], report.recall[0])
    f1, low, high, precision, recall = (
        "unknown" if pd.isna(x) else f"{100 * x:.0f}" for x in scores
    )
    said = f"F1 {f1} (95% interval {low} to {high}), precision {precision}, recall {recall}"
    if pd.isna(report.f1[0]):
        said = f"No score, as neither you nor the model found any {report.measure}"
    return [f"{said}, on {basis}", *report.notes]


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


def history(session: Session, word: str, label: str) -> View:
    """The latest answered passages with a word, a label, or that label on that word."""
    rows = list(islice(_answered(session, folded(word), label), ROWS))
    choices = Choices.of(session.structure)
    return {
        "rows": rows,
        "caption": f"{'The latest passages' if len(rows) == ROWS else 'Passages'}: {len(rows)}",
        "labels": [] if "target" in (session.data.scenes[0] or {}) else [*choices.names.values()],
    }


def _answered(session: Session, word: str, label: str) -> Iterator[View]:
    data, seen = session.data, set[tuple[int, int]]()
    for record in session.actions():
        i, variables = record["instance"], record["variables"]
        if record["undone"] or record["event"] == "audit" or not variables:
            continue
        if i >= len(data.lengths) or (i, variables[-1]) in seen:
            continue
        if not data.scenes[i] and word not in folded(
            "".join(data.words(i, range(data.lengths[i])))
        ):
            continue
        while left := [t for t in variables if (i, t) not in seen]:
            passage, row = _listed(session, i, left[0])
            seen.update((i, t) for t in passage.variables)
            if (t := _found(passage, row, word, label, left[0])) is not None:
                yield row | {"variable": t, "note": "Skipped" * (record["event"] == "skip")}


def _found(passage: Passage, row: View, word: str, label: str, usual: int) -> int | None:
    """The variable to open a passage at, if it is one that is looked for."""
    words = list(map(folded, row["words"]))
    if label:
        for start, end, choice, _ in row["marks"]:
            if row["names"][choice] == label and word in "".join(words[start:end]):
                return passage.variables_at(start, end)[0]
        return None
    if word and (start := locate(word, words)) is not None:
        return passage.variables_at(start, start + 1)[0]
    around = [*row.get("heading", ()), *map("".join, row["gaps"]), *passage.scene.get("target", ())]
    return usual if word in folded("".join(around)) else None


def _listed(session: Session, i: int, t: int) -> tuple[Passage, View]:
    """The passage around a variable, and its row in a list, with the labels that it has now."""
    data, labels = session.data, session.row(i).labels()
    choices = Choices.of(session.structure, data.scenes[i])
    passage = Passage.kind(data, i)(data, i, choices, t, labels, begins=False)
    given = {u: labels[u] for u in passage.variables if labels[u] is not None}
    marks = [(*mark, "given") for mark in passage.marks(given)]
    return passage, passage.drawn() | {"marks": marks, "variable": t}
