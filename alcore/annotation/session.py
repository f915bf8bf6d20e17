"""The state of one person's labelling, which an `ActiveLearner` and its widget share."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from os import PathLike
from threading import RLock
from typing import Any

import numpy as np
from sklearn.base import clone

from alcore._utils.arrays import Ints, Label
from alcore._utils.checks import check_pool, whole_number
from alcore._utils.json_lines import Record, as_label, json_line
from alcore.annotation.log import resuming
from alcore.annotation.log.history import History
from alcore.annotation.pool.data import Data
from alcore.annotation.pool.reserve import Reserve
from alcore.annotation.quality import audit, report, review
from alcore.annotation.quality.report import Report
from alcore.annotation.state.marking import marked
from alcore.annotation.state.predicting import detached, predict_with
from alcore.annotation.state.rules import RuleError, explain
from alcore.annotation.state.shares import Share, person
from alcore.annotation.state.sheet import Question, Sheet
from alcore.annotation.state.trainer import Trainer
from alcore.base.encoding import Encoder
from alcore.base.instances import Batch
from alcore.base.learner import Learner
from alcore.base.spaces import UNKNOWN
from alcore.learners.model_files import with_labels
from alcore.loop import Strategy
from alcore.text.tagger import Tagger


class Session:
    """A pool, what has been decided about it, and the trainer that chooses what to ask next.

    Attributes:
        lock: hold it to use the rest. The widget's messages and its retraining come on other
            threads.
        unit: what a question is about.
        history: every decision.
        data: the pool, with its text.
        template: the model, not fitted.
        sheet: the labels that the history adds up to.
        trainer: it retrains and ranks. It and the sheet are replaced when labels or data are added.
    """

    data: Data
    template: Learner
    sheet: Sheet
    trainer: Trainer
    _encoded: tuple[Encoder, Batch]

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
        self.lock = RLock()
        self._fitted: Learner | None = None  # a model that can neither be built on nor replaced
        self._in_review: dict[int, set[int]] = {}
        self._starts_fitted = hasattr(model, "encoder_")
        if not self._starts_fitted:
            model = clone(model)
        elif isinstance(model, Tagger):
            model = model.continued()
        else:
            self._fitted, model = detached(model), clone(model)
        self.history = History(path)
        self._strategy, self._seed, self.unit = strategy, seed, strategy.unit.name
        try:
            introduction = person(*owner, self.history)
            template = with_labels(model, self.history.labels)
            if not self.history.parts:
                self._n_parts = 1
                self._load(template, data, {"event": "data", **data.identity(0)})
            else:
                self.history, self._n_parts = resuming.matched(
                    self.history, data, template.structure.labels, carry_over=carry_over
                )
                self._load(template, data, None)
            if introduction:
                self.history.write(introduction)
                self._deal()
        except BaseException:
            self.history.close()
            raise

    def absent_parts(self) -> list[Record]:
        """The additions of data that the log knows of, and the pool still lacks."""
        return self.history.parts[self._n_parts :]

    def add_labels(self, labels: Iterable[Label]) -> None:
        """Extend the label set by those that it lacks."""
        with self.lock:
            if new := [x for x in dict.fromkeys(labels) if x not in self.sheet.structure.index]:
                self.check_trainable()
                check_pool(self.data.lengths, len(self.sheet.structure.labels) + len(new))
                record = {"event": "label", "labels": new}
                self._load(with_labels(self.template, new), self.data, record)

    def add_data(self, more: Data) -> bool:
        """Extend the pool, and return true; or false, if it has this data already."""
        with self.lock:
            parts = self.history.parts
            data = self.data + more
            check_pool(data.lengths, len(self.sheet.structure.labels))
            identity = more.identity(0)
            if identity["digest"] in [part["digest"] for part in parts[: self._n_parts]]:
                return False
            if self.absent_parts():
                labels = self.sheet.structure.labels
                _, n_parts = resuming.matched(self.history, data, labels, carry_over=False)
                self._load(self.template, data, None)
                self._n_parts = n_parts
            else:
                self._load(self.template, data, {"event": "data", **identity})
                self._n_parts += 1
            return True

    def keep_log(self) -> None:
        """If there is no log, start the usual one for this data, or carry on in it."""
        with self.lock:
            if (unsaved := self.history).log:
                return
            self.history = history = History(path := resuming.usual_path(unsaved))
            try:
                lacking = list(resuming.unlogged(unsaved, history))
                template = with_labels(self.template, history.labels)
                self._load(template, self.data, None)  # a log that does not fit stays as it is
            except BaseException as error:
                history.close()
                self.history = unsaved
                if isinstance(error, ValueError):
                    message = f"{path} does not fit: {error}; {resuming.way_out(path)}"
                    raise ValueError(message) from None
                raise
            for records in lacking:
                history.write(*records)
            self._load(template, self.data, None)

    def check_trainable(self) -> None:
        """Refuse what would throw away the weights of a fitted model."""
        if self._fitted is not None:
            raise ValueError(
                f"this {type(self._fitted).__name__} is fitted already, and only a Tagger can be "
                "built on; new labels would replace all that it has learnt. Pass "
                "sklearn.base.clone(model), with its training data among X and y; to go on "
                "predicting with this one, call export(path, predict=model)"
            )

    def _load(self, model: Learner, data: Data, record: dict[str, Any] | None) -> None:
        """Take up a model and a pool, and log `record`; after an error, nothing has changed."""
        structure = model.structure
        check_pool(data.lengths, len(structure.labels))
        if self.history.log:
            for label in structure.labels:
                if as_label(json.loads(json_line({"label": label}))["label"]) != label:
                    raise ValueError(f"the label {label!r} cannot be saved in a log")
        start = structure.values(data.y, np.array(data.lengths))
        if data is getattr(self, "data", None):
            encoder, batch = self._encoded
        else:
            encoder = model.new_encoder() if self._fitted is None else self._fitted.encoder_
            batch = encoder.encode(data.inputs(model))
        originals, reserve = data.originals(model), Reserve.of(data)
        sheet = Sheet(structure, batch, start, self.history, originals, reserve, self.unit)
        if self.history.labels or (sheet.trainable() != UNKNOWN).any():
            self.check_trainable()
        arguments = self._fitted or model, encoder, batch, self._strategy, self._seed
        trainer = Trainer(*arguments, starts_fitted=self._starts_fitted)
        if record:
            self.history.write(record)
        self.template, self.data, self._encoded = model, data, (encoder, batch)
        self.sheet, self.trainer = sheet, trainer
        self._deal()

    def _deal(self) -> None:
        """Keep the questions to the user's share of the pool."""
        if self.history.person.get("team"):
            sheet = self.sheet
            lots = self.data.lots("team")
            sheet.keep_to(Share(self.history.person, lots, sheet.batch, sheet.start))

    def record(
        self,
        event: str,
        instance: int,
        variables: Sequence[int],
        labels: Sequence[Any],
        overrule: bool = False,
        **notes: Any,
    ) -> None:
        """Check an "answer", "skip" or "correct", log it, and bring the sheet up to date."""
        with self.lock:
            sheet = self.sheet
            i = self._place(instance)
            positions = [_index("variable", t, self.data.lengths[i]) for t in variables]
            if isinstance(labels, str) or not hasattr(labels, "__len__"):
                raise ValueError(f"labels must be a list, one for each variable, not {labels!r}")
            if len(labels) != len(positions):
                raise ValueError(f"got {len(labels)} labels for {len(positions)} variables")
            values = {
                t: sheet.structure.value(label, f"instance {i}, variable {t}")
                for t, label in zip(positions, labels, strict=True)
                if label is not None
            }
            if values and not sheet.held[i]:
                self.check_trainable()
            if not self._in_review.get(i, set()).isdisjoint(positions):
                notes["review"] = True
            changes = dict.fromkeys(positions if event == "correct" else (), UNKNOWN) | values
            if broken := sheet.broken(i, list(changes), list(changes.values())):
                if not overrule:
                    raise self._refusal(i, changes, broken)
                notes["overruled"] = broken
            labels = [sheet.structure.labels[values[t]] if t in values else None for t in positions]
            record = {"event": event, **self.data.about(i, positions), "labels": labels, **notes}
            self.record_all([record | {"label_set": sheet.structure.labels}])

    def mark(
        self, instance: int, start: int, end: int, kind: Any, overrule: bool = False, **notes: Any
    ) -> None:
        """Record that some variables are exactly one span, or with `None`, that they are open."""
        with self.lock:
            sheet = self.sheet
            i = self._place(instance)
            start, n = _index("variable", start, self.data.lengths[i]), self.data.lengths[i]
            if not start < whole_number("end", end, 0) <= n:
                raise ValueError(f"end must be from {start + 1} to {n}, one past the last token")
            opinions = [sheet.given[sheet.batch.span(i)]]
            if sheet.disputed[sheet.batch.span(i)].any():
                opinions += [opinion.values for opinion in sheet.replay(i).opinions.values()]
            new = marked(sheet.structure.labels, map(sheet.named, opinions), start, int(end), kind)
            self.record("correct", i, [*new], [*new.values()], overrule, action="mark", **notes)

    def accept(
        self, instance: int, labels: Sequence[Any], overrule: bool = False, **notes: Any
    ) -> None:
        """Record the labels of a whole instance."""
        n = self.data.lengths[_index("instance", instance, len(self.data.lengths))]
        self.record("answer", instance, range(n), labels, overrule, action="accept", **notes)

    def record_all(self, records: list[Record]) -> None:
        """Log records that need no check, as one action."""
        for i, first in {record["instance"]: record for record in reversed(records)}.items():
            if not any("context" in record for record in self.history.about(i)):
                first |= self.data.context(i)
        if records:
            self.history.write(*records)
            self._refresh(records)

    def audit_record(self, i: int) -> Record:
        """The record that keeps instance i from training."""
        n = self.data.lengths[i]
        return {"event": "audit", **self.data.about(i, list(range(n))), "labels": [None] * n}

    def audit(self, n: int | None = None) -> list[Question]:
        """The audit's open questions: all of them, or n, with as many more drawn as it takes."""
        with self.lock:
            if n is not None and (lacking := n - len(audit.open_questions(self.sheet))) > 0:
                lots = self.data.lots(f"audit {self._seed}")
                drawn, labelled = audit.draw(self.sheet, lots, lacking)
                notes = {"pool": len(lots), "labelled": round(labelled, 3)}
                notes["document"] = self.sheet.reserve.has_documents
                self.record_all([self.audit_record(i) | notes for i in drawn])
            return audit.open_questions(self.sheet)[:n]

    def ask(self, n: int) -> list[Question]:
        """Retrain if need be, and choose n questions."""
        with self.lock:
            sheet = self.sheet
            return sheet.questions(self.trainer.round(sheet.snapshot(), sheet.candidates(), n))

    def model(self) -> Learner:
        """The trainer's own model of the labels so far."""
        with self.lock:
            return self.trainer.train(self.sheet.snapshot())

    def completed(self, predict: bool | Learner) -> Ints:
        """The known values; with `predict`, and those of the trainer's model or of another."""
        with self.lock:
            sheet = self.sheet
            if isinstance(predict, Learner):
                return predict_with(predict, self.data, sheet)
            if predict:
                return sheet.completed(self.model(), self.trainer.predict(sheet.snapshot()))
            return sheet.known()

    def report(self) -> Report:
        """The scores on the audit, with the curve, the forecast and the notes."""
        with self.lock:
            if not len(audit.finished(self.sheet)):
                raise ValueError(
                    "a report needs audited instances with all their labels; "
                    "answer the questions of audit(100)"
                )
            found = report.measure(self.sheet, report.predictions(self.sheet, self.model()))
            found = report.with_curve(found, self.sheet, self._spare_training())
            notes = audit.caveats(self.sheet, self.history, self._starts_fitted)
            return replace(found, notes=notes)

    def measure(self, model: Learner) -> Report | None:
        """The scores of one of the trainer's models, if an audited instance has all its labels."""
        with self.lock:
            if not len(audit.finished(self.sheet)):
                return None
            return report.measure(self.sheet, report.predictions(self.sheet, model))

    def review(self, n: int) -> list[Question]:
        """Questions about the n answers that are likeliest to be mistaken."""
        with self.lock:
            questions = review.suspects(self.sheet, self._spare_training(), n)
            self._in_review = {}
            for question in questions:
                self._in_review.setdefault(question.instance, set()).update(question.variables)
            return questions

    def conflicts(self) -> list[Question]:
        """Questions about the labels on which merged logs differ."""
        with self.lock:
            return self.sheet.conflicts()

    def _spare_training(self) -> Callable[[Ints], Learner]:
        """A way to fit models to other labels, which leaves the trainer's alone."""
        spare = self.trainer.spare()
        return lambda given: spare.train(self.sheet.snapshot(given))

    def _place(self, instance: int) -> int:
        """Where an answer goes: to its instance, or to the copy of it that has a conflict."""
        i = _index("instance", instance, len(self.sheet.batch))
        copy = int(self.sheet.follows[i])
        return copy if self.sheet.disputed[self.sheet.batch.span(copy)].any() else i

    def _refresh(self, records: list[Record]) -> None:
        self.sheet.refresh(*{record["instance"] for record in records})
        if any(record["event"] == "audit" for record in records):
            self.sheet.hold()

    def _refusal(self, i: int, changes: dict[int, int], broken: list[str]) -> RuleError:
        sheet, text = self.sheet, self.data.text
        given = sheet.given[sheet.batch.span(i)].copy()
        given[list(changes)] = list(changes.values())
        rule = {repr(rule): rule for rule in sheet.structure.constraints}.get(broken[0], broken[0])
        tokens = text.tokens[i] if text else None
        reason, others = explain(rule, sheet.named(given), sorted(changes), tokens)
        advice = "Correct this or another of its labels, or pass overrule=True"
        return RuleError(f"instance {i}: {reason}. {advice}", broken, f"{reason}.", others)

    def undo(self) -> tuple[int, list[int]]:
        """Take back the last action; return its instance and variables."""
        with self.lock:
            if not self.history.standing:
                raise ValueError("there is nothing to undo")
            records = self.history.action(next(reversed(self.history.standing)))
            record = records[0]
            if max(own["instance"] for own in records) >= len(self.sheet.batch):
                raise ValueError("the last answer is about added data; pass it to add_data first")
            self.history.write({"event": "undo", "of": record["n"]})
            self._refresh(records)
            return record["instance"], list(record["variables"])


def _index(name: str, value: Any, size: int) -> int:
    if whole_number(name, value, 0) >= size:
        raise ValueError(f"there is no {name} {value}; they run from 0 to {size - 1}")
    return int(value)
