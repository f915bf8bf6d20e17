"""Where the labelling stands: the audit's scores, the curve so far, and a forecast."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd

from alcore._utils.arrays import Ints
from alcore.annotation.quality import audit
from alcore.annotation.quality.scoring import Estimate, items, mistakes, nothing_in, scores, tally
from alcore.annotation.state.replay import FROM_THE_START
from alcore.annotation.state.sheet import Sheet
from alcore.base.learner import Learner
from alcore.base.problem import Problem
from alcore.base.spaces import UNKNOWN
from alcore.data.spans import is_prefixed

MEASURES = ("precision", "recall", "f1")
COLUMNS = ["answers", "f1", "low", "high"]
SHARES = (1 / 8, 1 / 4, 3 / 8, 1 / 2, 3 / 4)  # of the answers, at the curve's earlier points
FEWEST = 40  # answers, for a forecast
USUAL_SLOPE = 0.15  # what a doubling of the answers takes off log(1 − F1) in a typical curve
_ERRORS = ["error", "label", "text", "predicted_label", "predicted_text", "context"]
_ERRORS += ["document", "start", "end", "instance", "first", "stop"]
_CONTEXT = 50  # characters on either side of a mistake


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """The model's scores on the audited instances. Each is (estimate, low, high), from 0 to 1.

    Attributes:
        measure: what is counted: "spans", right in both ends and in type, or "labels".
        instances: how many audited instances have all their labels.
        labels: a row for each type or label, with its `count` in the audit and its scores.
        errors: a row for each mistake. Its `error` is "missed", "false find", "wrong type", "wrong
            ends" or "wrong ends and type". `label` and `text` are the audit's, `predicted_label`
            and `predicted_text` the model's, and `context` has the place in brackets. That place is
            the characters `start` to `end` of a `document`, and the tokens `first` to `stop` of an
            `instance`: the audit's span, if there is one.
        notes: why the scores may not hold for the whole pool.
        curve: the F1 of models that are trained on the first so many answers.
        forecast: the F1 to expect after twice and four times the answers, with a rough range.
    """

    precision: Estimate
    recall: Estimate
    f1: Estimate
    measure: str
    instances: int
    labels: pd.DataFrame
    errors: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    curve: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=COLUMNS))
    forecast: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=COLUMNS))

    def __repr__(self) -> str:
        rows = [
            [int(row["count"]), *(str(Estimate(*row[_columns(name)])) for name in MEASURES)]
            for _, row in self.labels.iterrows()
        ]
        rows.append([self.labels["count"].sum(), *map(str, [self.precision, self.recall, self.f1])])
        table = pd.DataFrame(
            rows,
            index=[*map(str, self.labels.index), "All"],
            columns=[self.measure, "precision", "recall", "F1"],
        )
        said = [
            f"{kind} after {int(answers):,} answer(s): {Estimate(*score)}"
            for kind, frame in [
                ("F1", self.curve),
                ("Forecast, with a rough range,", self.forecast),
            ]
            for answers, *score in frame.itertuples(index=False)
        ]
        title = f"On {self.instances:,} audited instances, in % with 95 % intervals:"
        return "\n".join([title, table.to_string(), *said, *(fill(x, 100) for x in self.notes)])


def measure(sheet: Sheet, model: Learner) -> Report:
    """The scores of a trainer's model on the audit's finished instances, with all labels hidden."""
    known, finished = sheet.known(), audit.finished(sheet)
    batch = sheet.batch.take(finished)
    guess = sheet.structure.name(model.best_values(Problem(sheet.structure, batch)), batch.offsets)
    truth = [sheet.named(known[sheet.batch.span(i)]) for i in finished]
    classes, each = tally(sheet.structure, truth, guess)
    # Errors come together in a document, so the intervals count those.
    groups = np.unique(sheet.reserve.groups[finished], return_inverse=True)[1]
    sums = np.zeros((groups.max() + 1, 3, len(classes)), np.int64)
    np.add.at(sums, groups, each.swapaxes(0, 1))
    unchecked = audit.left_out(sheet, finished)
    kept = [k for k, name in enumerate(classes) if name not in unchecked]
    classes, counts = [classes[k] for k in kept], sums.swapaxes(0, 1)[:, :, kept]
    rows = [[own[2].sum(), *np.ravel(scores(own))] for own in counts.transpose(2, 0, 1)]
    columns = ["count", *(column for name in MEASURES for column in _columns(name))]
    table = pd.DataFrame(rows, pd.Index(classes, tupleize_cols=False), columns)
    pairs = zip(finished.tolist(), truth, guess, strict=True)
    found = [row for i, *pair in pairs for row in _errors(sheet, i, pair, unchecked)]
    errors = pd.DataFrame(found, columns=_ERRORS).sort_values(
        ["instance", "first"], ignore_index=True
    )
    counted = "spans" if is_prefixed(sheet.structure.labels) else "labels"
    return Report(*scores(counts.sum(axis=2)), counted, len(truth), table, errors)


def _errors(
    sheet: Sheet, i: int, pair: list[list[Any]], unchecked: list[Any]
) -> Iterator[list[Any]]:
    """The rows of `Report.errors` for one instance, from its true and predicted labels."""
    kind = is_prefixed(sheet.structure.labels), nothing_in(sheet.structure)
    true, found = ([x for x in items(y, *kind) if x[2] not in unchecked] for y in pair)
    corpus = sheet.data.shown
    text, offsets, origin = corpus.text[i], corpus.offsets[i], corpus.origins[i]
    for error, *both in mistakes(true, found):
        row: list[Any] = [error]
        for x in both:
            row += [x[2], text[offsets[x[0]][0] : offsets[x[1] - 1][1]]] if x else [None, None]
        first, stop, _ = next(filter(None, both))
        a, b = offsets[first][0], offsets[stop - 1][1]
        context = " ".join(f"{text[:a][-_CONTEXT:]}[{text[a:b]}]{text[b:][:_CONTEXT]}".split())
        yield [
            *row,
            context,
            origin.document.id,
            origin.start + a,
            origin.start + b,
            i,
            first,
            stop,
        ]


def with_curve(report: Report, sheet: Sheet, train: Callable[[Ints], Learner]) -> Report:
    """The report with a curve and a forecast. Earlier answers count as they are corrected now."""
    given = sheet.trainable()
    turns = np.unique(sheet.turn[(given != UNKNOWN) & (sheet.turn != FROM_THE_START)])
    points = []
    for n in sorted({round(share * len(turns)) for share in SHARES} - {0, len(turns)}):
        model = train(np.where(sheet.turn < turns[n], given, UNKNOWN))
        points.append([n, *measure(sheet, model).f1])
    curve = pd.DataFrame([*points, [len(turns), *report.f1]], columns=COLUMNS)
    answered = int(np.sum((given != UNKNOWN) & (sheet.turn != FROM_THE_START)))
    most = len(turns) * (1 + np.count_nonzero(sheet.candidates()) / max(answered, 1))
    return replace(report, curve=curve, forecast=forecast(curve, most))


def forecast(curve: pd.DataFrame, most: float) -> pd.DataFrame:
    """Extend a curve to twice and four times its answers, but not beyond the `most` there are.

    The error 1 − F1 falls as a power of the answers. A small audit makes the curve's own slope
    noisy, so it is averaged with the usual one. The range runs from no gain to twice the slope.
    """
    answers, f1, low, high = curve.iloc[-1]
    rows = []
    if answers >= FEWEST and curve["f1"].notna().all():
        late = curve[curve["answers"] >= answers // 4]
        own = -np.polyfit(np.log2(late["answers"]), np.log(1.001 - late["f1"]), 1)[0]
        slope = (max(own, 0) + USUAL_SLOPE) / 2
        for n in sorted({int(min(k * answers, most)) for k in (2, 4)} - {answers}):
            left = np.exp(-slope * np.log2(n / answers))
            rows.append([n, 1 - (1 - f1) * left, low, 1 - (1 - high) * left**2])
    return pd.DataFrame(rows, columns=COLUMNS)


def _columns(name: str) -> list[str]:
    return [name, f"{name}_low", f"{name}_high"]
