"""The one owner of a person's labelling, which an `ActiveLearner` and its widget share."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from threading import RLock
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from alcore._utils.arrays import Flags, Ints, Label
from alcore._utils.checks import check_pool, warn
from alcore._utils.json_lines import Record, as_label, json_line
from alcore.annotation.log import resuming
from alcore.annotation.log.anchoring import place
from alcore.annotation.log.history import History
from alcore.annotation.pool.data import Data
from alcore.annotation.pool.division import LARGE
from alcore.annotation.quality import agreement, audit, report, review
from alcore.annotation.quality.report import Report
from alcore.annotation.state import answers, exporting, merging, predicting, searching
from alcore.annotation.state.sheet import Question, Row, Sheet
from alcore.annotation.state.trainer import Round, Trainer
from alcore.base.encoding import Encoder
from alcore.base.instances import Batch
from alcore.base.learner import Learner
from alcore.base.spaces import UNKNOWN
from alcore.base.structure import Structure
from alcore.data.readers.exports import Export
from alcore.learners.model_files import with_labels
from alcore.loop import Strategy
from alcore.selection.pool import Pool
from alcore.text.features import TextEncoder
from alcore.text.on_demand import TextOnDemand
from alcore.text.tagger import Tagger

_AHEAD = 500  # answered words for which the widget's rounds have the working set ready


class Session:
    """A pool, what has been decided about it, and the trainer that chooses what to ask next.

    It alone holds the history, the sheet of labels that this adds up to, and the trainer, and it
    hands none of them out. A decision is checked, logged, and only then takes effect.

    Attributes:
        lock: each method takes it, as the widget's messages and its retraining come on other
            threads. Hold it to make several calls as one.
        unit: what a question is about.
        template: the model, not fitted.
        version: it changes when labels or data are added, which earlier models do not know.
    """

    template: Learner
    _sheet: Sheet
    _trainer: Trainer
    _encoder: Encoder

    def __init__(
        self,
        model: Learner,
        data: Data,
        path: str | PathLike[str] | None,
        strategy: Strategy,
        seed: int,
        *,
        carry_over: bool = False,
        owner: tuple[Any, Any, Any] = (None, None, None),
    ) -> None:
        check_pool(data.lengths, len(model.structure.labels))  # before a digest reads it all
        self.lock, self.version = RLock(), 0
        self._fitted: Learner | None = None  # a model that can neither be built on nor replaced
        self._in_review: set[tuple[int, int]] = set()  # instances and variables
        self._starts_fitted = hasattr(model, "encoder_")
        if not self._starts_fitted:
            model = clone(model)
        elif isinstance(model, Tagger):
            model = model.continued()
        else:
            self._fitted, model = _detached(model), clone(model)
        self._history = History(path)
        self._strategy, self._seed, self.unit = strategy, seed, strategy.unit.name
        try:
            introduction = resuming.person(*owner, self._history)
            template = with_labels(model, self._history.labels)
            resuming.take_up(self._history, data, template.structure.labels, carry_over=carry_over)
            first = {} if self._history.parts else {"event": "data", **data.identity()}
            self._load(template, data, first and first | {"lots": "letters"})
            if carry_over:
                self._history.save_anchors()
            if introduction:
                self._write([introduction])
        except BaseException:
            self._history.close()
            raise

    # What there is

    @property
    def data(self) -> Data:
        """The pool, with its text."""
        return self._sheet.data

    @property
    def structure(self) -> Structure:
        return self._sheet.structure

    @property
    def path(self) -> Path | None:
        """The log, if there is one."""
        return self._history.log.path if self._history.log else None

    @property
    def n_records(self) -> int:
        """It grows with each decision, and is the number of the next record."""
        return self._history.count

    def actions(self) -> Iterator[Record]:
        """Copies of the records about instances, latest first, each with `name` and `undone`."""
        history = self._history
        for record in reversed(history.placed(undone=True)):
            yield {"name": history.name, **record, "undone": record["n"] not in history.standing}

    def row(self, i: int) -> Row:
        """Instance i as it stands."""
        with self.lock:
            return self._sheet.row(i)

    def waiting(self, question: Question) -> Flags:
        """The variables of a question's instance that wait for an answer of its kind."""
        with self.lock:
            return self._sheet.waiting(question)

    def y(self) -> list[list[Any]]:
        """The labels, given or inferred."""
        with self.lock:
            return self.structure.name(self._sheet.known(), self._sheet.batch.offsets)

    def sources(self) -> list[list[str | None]]:
        """Where each label of `y` comes from."""
        with self.lock:
            return exporting.sources(self._sheet, self._sheet.known())

    def counts(self) -> tuple[int, int, int, int]:
        """How many variables are given, inferred and skipped, and how many there are."""
        with self.lock:
            sheet = self._sheet
            given, inferred = (int(np.sum(x != UNKNOWN)) for x in (sheet.given, sheet.inferred))
            return given, inferred, int(sheet.skipped.sum()), len(sheet.given)

    def span_counts(self) -> dict[Any, int]:
        """How many spans of each type are given, the audit's included."""
        with self.lock:
            return self._sheet.span_counts()

    def broken_by_y(self) -> dict[int, list[str]]:
        """The rules that are broken in instances without an answer."""
        with self.lock:
            relaxed = self._sheet.relaxed
            return {i: relaxed[i] for i in relaxed if not self._history.about(i)}

    # What to ask

    def has_questions(self) -> bool:
        with self.lock:
            return bool(self._sheet.askable().any())

    def ask(self, n: int) -> list[Question]:
        """Retrain if need be, and choose n questions."""
        with self.lock:
            sheet = self._sheet
            done = self._trainer.round(sheet.snapshot(fewest=n), sheet.candidates(), n)
            return predicting.questions(sheet, done)

    def search(self, what: Any, n: int) -> list[Question]:
        """Questions about n passages with a phrase, a pattern, or the like of some tokens."""
        with self.lock:
            sheet = self._sheet
            asked = self._trainer.about(searching.found(sheet, what, self._seed), n)
            done = self._trainer.round(sheet.snapshot(), sheet.candidates(), 0)
            return predicting.questions(sheet, replace(done, ranked=asked))

    def next_round(self, n: int) -> Callable[[], Round]:
        """A round on the labels as they are now, to run later and without the lock.

        It encodes ahead of a working set's growth, so that no other call has to.
        """
        with self.lock:
            sheet, trainer = self._sheet, self._trainer
            labels, candidates = sheet.snapshot(), sheet.candidates()
            soon = sheet.working(labels.given, ahead=_AHEAD)

        def work() -> Round:
            if isinstance(sheet.batch, TextOnDemand):
                sheet.batch.encode(soon)
            return trainer.round(labels, candidates, n, n_random=n)

        return work

    def audit(self, n: int | None = None, *, more: bool = False) -> list[Question]:
        """The audit's open questions, after drawing until it has n instances, or n `more`."""
        with self.lock:
            if n is not None and (lacking := n if more else n - len(self._sheet.audited)) > 0:
                self._write(audit.draw(self._sheet, self._seed, lacking))
            return audit.open_questions(self._sheet)[:n]

    def review(self, n: int) -> list[Question]:
        """Questions about the n answers that are likeliest to be mistaken."""
        with self.lock:
            questions = review.suspects(self._sheet, self._spare_training(), n)
            self._in_review = {(own.instance, t) for own in questions for t in own.variables}
            return questions

    def conflicts(self, *, skipped: bool = False) -> list[Question]:
        """Questions about the labels on which merged logs differ; with `skipped`, those too."""
        with self.lock:
            return self._sheet.conflicts(skipped=skipped)

    # Decisions

    def record(
        self,
        event: str,
        instance: int,
        variables: Sequence[int],
        labels: Sequence[Any],
        overrule: bool = False,
        **notes: Any,
    ) -> None:
        """Take an "answer", "skip" or "correct". The `notes` go into its record."""
        with self.lock:
            answer = answers.Answer.checked(self._sheet, instance, variables, labels)
            if answer.values and not self._sheet.held[answer.instance]:
                self._check_trainable()
            if any((answer.instance, t) in self._in_review for t in answer.variables):
                notes["review"] = True
            self._write([answer.record(self._sheet, event, overrule, notes)])

    def mark(
        self, instance: int, start: int, end: int, kind: Any, overrule: bool = False, **notes: Any
    ) -> None:
        """Record that some variables are exactly one span, or with `None`, that they are open."""
        with self.lock:
            new = answers.mark(self._sheet, instance, start, end, kind)
            notes = {"action": "mark", **notes}
            self.record("correct", instance, [*new], [*new.values()], overrule, **notes)

    def record_spans(self, instance: int, spans: Any, overrule: bool, **notes: Any) -> None:
        """Record that an instance has these spans, and no others."""
        with self.lock:
            labels = answers.whole(self._sheet, instance, spans)
            self.record("answer", instance, range(len(labels)), labels, overrule, **notes)

    def merge(self, paths: Sequence[str | PathLike[str]]) -> agreement.Agreement:
        """Bring in what is new in other people's logs, as one action."""
        with self.lock:
            self._check_trainable()
            logs = merging.open_logs(self._sheet, paths)
            self.add_labels(label for history in logs.values() for label in history.labels)
            if record := merging.joining(self._history, logs):
                self._history.write(record)
                self._load(self.template, self.data, None)
            self._write(merging.news(self._sheet, logs))
            return agreement.compare(self._sheet)

    def undo(self) -> tuple[int, list[int]]:
        """Take back the last action; return its instance and variables."""
        with self.lock:
            history = self._history
            if not (placed := history.placed()):
                raise ValueError("there is nothing to undo")
            records = history.placed(record["n"] for record in history.action(placed[-1]["n"]))
            history.write({"event": "undo", "of": records[0]["n"]})
            self._sheet.follow(records)
            return records[0]["instance"], list(records[0]["variables"])

    def add_labels(self, labels: Iterable[Label]) -> None:
        """Extend the label set by those that it lacks."""
        with self.lock:
            if new := [x for x in dict.fromkeys(labels) if x not in self.structure.index]:
                self._check_trainable()
                check_pool(self.data.lengths, len(self.structure.labels) + len(new))
                record = {"event": "label", "labels": new}
                self._load(with_labels(self.template, new), self.data, record)

    def add_data(self, more: Data) -> None:
        """Extend the pool, unless it has this data already."""
        with self.lock:
            data, parts, labels = self.data + more, self._history.parts, self.structure.labels
            check_pool(data.lengths, len(labels))
            record = {"event": "data", **more.identity()}
            is_logged, of = record["digest"] in [part["digest"] for part in parts], record["of"]
            if is_logged and more.copies(of).keys() <= self.data.copies(of).keys():
                warn("the pool has this data already, so it is not added")
                return
            try:
                place(self._history, data, labels, edits=False)
                self._load(self.template, data, None if is_logged else record)
            except BaseException:
                place(self._history, self.data, labels, edits=False)
                raise

    @contextmanager
    def watching_training_labels(self) -> Iterator[None]:
        """Warn if an audit that comes after the answers takes a document that has some."""
        with self.lock:
            was_held = self._sheet.held
            yield
            sheet = self._sheet
            is_taken = (sheet.held & ~was_held & ~sheet.is_audited)[sheet.batch.owner]
            if taken := np.count_nonzero(is_taken & (sheet.given != UNKNOWN)):
                warn(f"{taken} label(s) are in the audit's documents, so training leaves them out")

    # Models and results

    def model(self) -> Learner:
        """A copy of the model of the labels so far."""
        with self.lock:
            self._check_nothing_is_missed()
            return _detached(self._trained())

    def final_model(self) -> Learner:
        """A model of all the labels, the audit's too. The trainer's own never sees those."""
        with self.lock:
            self._check_trainable()
            self._check_nothing_is_missed()
            labels = self._sheet.snapshot(self._sheet.given)
            labels = replace(labels, held=np.zeros_like(labels.held))
            return _detached(self._trainer.spare().train(labels))

    def view(self, model: Learner, i: int) -> Pool:
        """What a round's model makes of instance i."""
        with self.lock:
            return predicting.view(self._sheet, model, np.array([i]))

    def earlier(self, share: float) -> tuple[int, Callable[[], Ints]]:
        """The number of labels in this first share of them, and their prediction to run later."""
        with self.lock:
            labels = self._sheet.snapshot(self._sheet.earlier(share))
            return int(np.sum(labels.given != UNKNOWN)), partial(self._trainer.predict, labels)

    def measure(self, model: Learner) -> Report | None:
        """The report on a round's model, without its curve, if an audited instance is finished."""
        with self.lock:
            if not len(audit.finished(sheet := self._sheet)):
                return None
            notes = audit.caveats(sheet, self._starts_fitted)
            return replace(report.measure(sheet, model), notes=notes)

    def report(self) -> Report:
        """The scores on the audit, with the curve, the forecast and the notes."""
        with self.lock:
            if (found := self.measure(self._trained())) is None:
                raise ValueError(
                    "a report needs audited instances with all their labels; "
                    "answer the questions of audit(100)"
                )
            return report.with_curve(found, self._sheet, self._spare_training())

    def labelled(self, predict: bool | Learner) -> Export:
        """The pool with its labels; with `predict`, and those of the model or of another."""
        with self.lock:
            sheet, values = self._sheet, self._sheet.known()
            if model := self._predictor(predict):
                parts = predicting.problems(sheet, model, foreign=model is predict)
                values = np.concatenate([predicting.best_values(sheet, model, x) for x in parts])
            return exporting.labelled(sheet, values)

    def entities(self, predict: bool | Learner) -> pd.DataFrame:
        """The spans of the same, each with its place in its document."""
        with self.lock:
            model = self._predictor(predict)
            return exporting.entities(self._sheet, model, foreign=model is predict)

    def export(self, path: Path, format: str, predict: bool | Learner, *, audit: bool) -> list[str]:
        """Write the pool or its audit, and return what the format could not hold."""
        with self.lock:
            part = exporting.part(self.labelled(predict), self._sheet, format, audit=audit)
            provenance = exporting.Provenance(self._sheet.start, self._history)
            return exporting.write(path, format, part, provenance)

    # The log

    def keep_log(self) -> None:
        """If there is no log, start the usual one for this data, or carry on in it."""
        with self.lock:
            if (unsaved := self._history).log:
                unsaved.save_anchors()  # so that an answer is the next record
                return
            path = resuming.usual_path(unsaved, self.data, self.structure.labels)
            self._history = history = History(path)
            try:
                template = with_labels(self.template, history.labels)
                resuming.take_up(history, self.data, template.structure.labels, carry_over=False)
                lacking = list(resuming.unlogged(unsaved, history))
                self._load(template, self.data, None)  # a log that does not fit stays as it is
            except BaseException as error:
                history.close()
                self._history = unsaved
                if isinstance(error, ValueError):
                    message = f"{path} does not fit: {error}; {resuming.way_out(path)}"
                    raise ValueError(message) from None
                raise
            history.save_anchors()
            for records in lacking:
                history.write(*records)
            self._load(template, self.data, None)

    def close(self) -> None:
        """Let another session have the log."""
        self._history.close()

    def _write(self, records: list[Record]) -> None:
        """Log records that need no check, as one action."""
        if records:
            self._history.write(*records)
            self._sheet.follow(records)

    def _load(self, model: Learner, data: Data, record: Record | None) -> None:
        """Take up a model and a pool, and log `record`; after an error, nothing has changed."""
        structure, history = model.structure, self._history
        check_pool(data.lengths, len(structure.labels))
        if history.log:
            for label in structure.labels:
                if as_label(json.loads(json_line({"label": label}))["label"]) != label:
                    raise ValueError(f"the label {label!r} cannot be saved in a log")
        start = structure.values(data.y, np.array(data.lengths))
        originals = data.originals(model)
        if self.version and data is self.data:
            encoder, batch = self._encoder, self._sheet.batch
        else:
            encoder = model.new_encoder() if self._fitted is None else self._fitted.encoder_
            batch = self._encoded(encoder, data.inputs(model), originals)
        # The trainer comes first: it binds the structure to all instances, and names a faulty one.
        arguments = self._fitted or model, encoder, batch, self._strategy, self._seed
        trainer = Trainer(*arguments, starts_fitted=self._starts_fitted)
        sheet = Sheet(structure, data, batch, start, history, originals, self.unit, self._seed)
        if history.labels or (sheet.trainable() != UNKNOWN).any():
            self._check_trainable()
        if record:
            history.write(record)
        self.template, self._encoder, self._sheet, self._trainer = model, encoder, sheet, trainer
        self.version += 1

    def _encoded(self, encoder: Encoder, X: Any, originals: Ints) -> Batch:
        """A user's own query gets the whole pool, as it may know the instances by their numbers."""
        is_ours = getattr(self._strategy.query, "__module__", "").startswith("alcore.")
        if is_ours and isinstance(encoder, TextEncoder) and sum(map(len, X.tokens)) > LARGE:
            return TextOnDemand.of(encoder, X, originals)
        return encoder.encode(X)

    def _trained(self) -> Learner:
        return self._trainer.train(self._sheet.snapshot())

    def _predictor(self, predict: bool | Learner) -> Learner | None:
        self._check_nothing_is_missed()
        return predict if isinstance(predict, Learner) else self._trained() if predict else None

    def _check_nothing_is_missed(self) -> None:
        resuming.check_nothing_is_missed(self._history, self.data, self.structure.labels)

    def _spare_training(self) -> Callable[[Ints], Learner]:
        """A way to fit models to other labels, which leaves the trainer's alone."""
        spare = self._trainer.spare()
        return lambda given: spare.train(self._sheet.snapshot(given))

    def _check_trainable(self) -> None:
        """Refuse what would throw away the weights of a fitted model."""
        if self._fitted is not None:
            raise ValueError(
                f"this {type(self._fitted).__name__} is fitted already, and only a Tagger can be "
                "built on; new labels would replace all that it has learnt. Pass "
                "sklearn.base.clone(model), with its training data among X and y; to go on "
                "predicting with this one, call export(path, predict=model)"
            )


def _detached(model: Learner) -> Learner:
    """A copy of a fitted model that shares nothing that can change."""
    names = model.encoder_.names  # a million strings, which deepcopy would visit one by one
    return deepcopy(model, {} if names is None else {id(names): dict(names)})
