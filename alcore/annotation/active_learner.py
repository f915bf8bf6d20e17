"""The query, label, retrain loop, with a person as the expert."""

import json
import warnings
from collections.abc import Hashable, Iterable, Sequence
from copy import copy
from os import PathLike
from threading import RLock
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from alcore.annotation import exporting
from alcore.annotation.data import Data
from alcore.annotation.history import History
from alcore.annotation.limits import check_pool
from alcore.annotation.log import as_label, json_line
from alcore.annotation.rebuilding import with_labels
from alcore.annotation.sheet import Question, RuleError, Sheet
from alcore.annotation.texts import Texts
from alcore.annotation.trainer import Strategy, Trainer
from alcore.checks import whole_number
from alcore.cost import Cost
from alcore.data.encoding import Encoder
from alcore.data.instances import Batch, Label
from alcore.learner import Learner
from alcore.problem import warn_relaxed
from alcore.querying import Query, resolve

if TYPE_CHECKING:
    from alcore.annotation.widget import LabelWidget


class ActiveLearner:
    """Asks for the labels that the model needs most, and keeps every answer.

    Args:
        model: the learner. Copies of it are trained; see the attribute `model`.
        X: the instances, or a corpus, which gets `token_features` and brings its text and labels.
        y: labels to start from, with `None` for unknown. Answers take their place.
        text: a corpus or the tokens of each instance, to show and to export.
        query: a name or a function, as in `simulate`; by default "diverse" for variables and
            "value_for_money" for instances.
        unit: "variable" or "instance".
        k: with `unit="variable"`, a question is about up to this many variables of one instance.
        cost: the prices of reading and answering, for the query "value_for_money".
        path: the answer log. If it exists, the work carries on from it. Without one, answers are
            kept in memory only.
        random_state: the seed of ties and of `pool.rng`.
    """

    _data: Data
    _encoded: tuple[Encoder, Batch]
    _sheet: Sheet

    def __init__(
        self,
        model: Learner,
        X: Any,
        y: Iterable[Sequence[Any] | None] | None = None,
        *,
        text: Any = None,
        query: str | Query | None = None,
        unit: str = "variable",
        k: int = 1,
        cost: Cost | None = None,
        path: str | PathLike[str] | None = None,
        random_state: int = 0,
    ) -> None:
        if not isinstance(model, Learner):
            raise ValueError(f"model must be a learner such as Perceptron, not {model!r:.60}")
        model._check()
        if query is None:
            query = "value_for_money" if unit == "instance" else "diverse"
        seed = whole_number("random_state", random_state, 0)
        if whole_number("k", k, 1) > 1 and unit != "variable":
            raise ValueError(f"k={k} asks for subsets of variables, so it needs unit='variable'")
        if not isinstance(cost, Cost | None):
            raise ValueError(f"cost must be a Cost, not {cost!r:.60}")
        self._strategy = Strategy(resolve(query, unit), unit, int(k), cost, seed)
        self._lock = RLock()  # the widget's messages and its retraining come on other threads
        data = Data.of(X, y, text)
        check_pool(data.lengths, len(model.structure.labels))  # before a digest reads it all
        self._history = history = History(path)
        try:
            self._n_parts = data.match(history.parts, path) if history.parts else 1
            start = {"event": "data", **data.identity(0)} if not history.parts else None
            self._load(with_labels(clone(model), history.labels), data, start)
        except BaseException:
            history.close()
            raise
        if absent := sum(part["instances"] for part in history.parts[self._n_parts :]):
            message = f"{path} also covers {absent} added instances; pass them to add_data again"
            warnings.warn(message, stacklevel=2)
        relaxed = [i for i in self._sheet.relaxed if not history.about(i)]
        first = (f" (first in y[{i}]: {', '.join(self._sheet.relaxed[i])})" for i in relaxed)
        warn_relaxed(len(relaxed), next(first, ""))

    def ask(self, n: int = 1) -> list[Question]:
        """Retrain if need be, and return the `n` most useful questions; fewer if fewer are left.

        The same labels and skips give the same questions, in any process.
        """
        n = whole_number("n", n, 1)
        with self._lock:
            sheet = self._sheet
            return sheet.questions(self._trainer.round(sheet.given, sheet.askable(), n))

    def tell(self, question: Question, labels: Sequence[Any], *, overrule: bool = False) -> None:
        """Answer with one label for each of `question.variables`; `None` skips that variable.

        The answer is on the disk when this returns. One that breaks a rule raises a `RuleError`,
        unless `overrule` excuses this instance from the rule.
        """
        asked = _asked("tell", question)
        self._record("answer", *asked, labels, overrule, suggested=question.suggestion)

    def skip(self, question: Question) -> None:
        """Never ask this again."""
        instance, variables = _asked("skip", question)
        self._record("skip", instance, variables, [None] * len(variables))

    def correct(self, instance: int, variable: int, label: Any, *, overrule: bool = False) -> None:
        """Set the label of any variable, asked about or not. `None` makes it open again."""
        self._record("correct", instance, [variable], [label], overrule)

    def undo(self) -> tuple[int, list[int]]:
        """Take back the last answer, skip or correction; return its instance and variables."""
        with self._lock:
            if not self._history.standing:
                raise ValueError("there is nothing to undo")
            record = next(reversed(self._history.standing.values()))
            if record["instance"] >= len(self._sheet.batch):
                raise ValueError("the last answer is about added data; pass it to add_data first")
            self._history.write("undo", of=record["n"])
            self._sheet.refresh(record["instance"])
            return record["instance"], list(record["variables"])

    def add_label(self, *labels: Label) -> None:
        """Add to the label set, for good: the log remembers it. Labels that it has are ignored."""
        if not all(isinstance(label, Hashable) for label in labels):
            raise ValueError(f"pass each label on its own, as add_label(*labels): {labels!r:.60}")
        with self._lock:
            new = [x for x in dict.fromkeys(labels) if x not in self._sheet.structure.labels]
            if new:
                record = {"event": "label", "labels": new}
                self._load(with_labels(self._template, new), self._data, record)

    def add_data(
        self, X: Any, y: Iterable[Sequence[Any] | None] | None = None, *, text: Any = None
    ) -> None:
        """Append instances to the pool. To resume, add them again, or open the log with all.

        The whole pool is encoded anew, so few large additions are quicker than many small ones.
        """
        with self._lock:
            more, parts = Data.of(X, y, text), self._history.parts
            data = self._data + more
            check_pool(data.lengths, len(self.labels))
            identity = more.identity(0)
            if identity["digest"] in [part["digest"] for part in parts[: self._n_parts]]:
                warnings.warn("the pool has this data already, so it is not added", stacklevel=2)
            elif self._n_parts < len(parts):
                n_parts = data.match(parts, self._history.log and self._history.log.path)
                self._load(self._template, data, None)
                self._n_parts = n_parts
            else:
                self._load(self._template, data, {"event": "data", **identity})
                self._n_parts += 1

    @property
    def labels(self) -> list[Any]:
        """The label set."""
        return list(self._sheet.structure.labels)

    @property
    def y(self) -> list[list[Any]]:
        """The labels so far, given or inferred, with `None` where unknown."""
        with self._lock:
            return self._sheet.structure.name(self._sheet.known(), self._sheet.batch.offsets)

    @property
    def sources(self) -> list[list[str | None]]:
        """For each label of `y`: "given", "inferred" (the rules force it) or `None`."""
        with self._lock:
            return exporting.sources(self._sheet, self._sheet.known())

    @property
    def model(self) -> Learner:
        """A model that is fitted to the labels so far. Refitting it changes no question."""
        with self._lock:
            return copy(self._trainer.train(self._sheet.given))

    def to_frame(self, *, predict: bool = True) -> pd.DataFrame:
        """A row for each variable. With `predict`, the model fills in the unknown labels."""
        return exporting.frame(self._labelled(predict))

    def export(self, path: str | PathLike[str], *, predict: bool = True) -> None:
        """Write a .conll, .jsonl, .csv or .tsv file, which `read` reads back the same."""
        exporting.write(path, lambda: self._labelled(predict))

    def widget(self, *, check_every: int | None = 10) -> "LabelWidget":
        """Label by keyboard in JupyterLab.

        Args:
            check_every: one question in this many is drawn at random, to estimate the accuracy.
        """
        from alcore.annotation.widget import LabelWidget

        return LabelWidget(self, check_every)

    def close(self) -> None:
        """Let another `ActiveLearner` open the log. No answer depends on this being called."""
        self._history.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        sheet = self._sheet
        given, inferred = sheet.counts()
        sizes = f"{len(sheet.batch)} instances, {len(sheet.given)} variables"
        return f"ActiveLearner({sizes}: {given} given, {inferred} inferred)"

    def _load(self, model: Learner, data: Data, record: dict[str, Any] | None) -> None:
        """Take up a model and a pool, and log `record`; after an error, nothing has changed."""
        structure = model.structure
        check_pool(data.lengths, len(structure.labels))
        if self._history.log:
            for label in structure.labels:
                if as_label(json.loads(json_line({"label": label}))["label"]) != label:
                    raise ValueError(f"the label {label!r} cannot be saved in a log")
        start = structure.values(data.y, np.array(data.lengths))
        if data is getattr(self, "_data", None):
            encoder, batch = self._encoded
        else:
            encoder = model._encoder()
            batch = encoder.encode(data.features())
        sheet = Sheet(structure, batch, start, self._history)
        trainer = Trainer(model, encoder, batch, self._strategy)
        if record:
            self._history.write(**record)
        self._template, self._data, self._encoded = model, data, (encoder, batch)
        self._sheet, self._trainer = sheet, trainer

    def _record(
        self,
        event: str,
        instance: int,
        variables: Sequence[int],
        labels: Sequence[Any],
        overrule: bool = False,
        **notes: Any,
    ) -> None:
        with self._lock:
            sheet = self._sheet
            i = _index("instance", instance, len(sheet.batch))
            positions = [_index("variable", t, self._data.lengths[i]) for t in variables]
            if isinstance(labels, str) or not hasattr(labels, "__len__"):
                raise ValueError(f"labels must be a list, one for each variable, not {labels!r}")
            if len(labels) != len(positions):
                raise ValueError(f"got {len(labels)} labels for {len(positions)} variables")
            values = {
                t: sheet.structure.value(label, f"instance {i}, variable {t}")
                for t, label in zip(positions, labels, strict=True)
                if label is not None
            }
            if broken := sheet.broken(i, list(values), list(values.values())):
                if not overrule:
                    answer = f"{list(labels)!r:.80} for instance {i}"
                    advice = "correct another of its labels, or pass overrule=True"
                    raise RuleError(f"{answer} breaks {', '.join(broken)}; {advice}", broken)
                notes["overruled"] = broken
            about: dict[str, Any] = {"instance": i, "variables": positions}
            if self._data.text is not None:
                about["tokens"] = [self._data.text.tokens[i][t][:80] for t in positions]
            labels = [sheet.structure.labels[values[t]] if t in values else None for t in positions]
            self._history.write(event, **about, labels=labels, **notes)
            sheet.refresh(i)

    def _labelled(self, predict: bool) -> Texts:
        with self._lock:
            sheet = self._sheet
            values = self._trainer.predict(sheet.given) if predict else sheet.known()
            return exporting.labelled(self._data.text, sheet, values)


def _asked(method: str, question: Question) -> tuple[int, list[int]]:
    if not isinstance(question, Question):
        raise ValueError(f"{method} takes one question of ask's list, not {question!r:.60}")
    return question.instance, question.variables


def _index(name: str, value: Any, size: int) -> int:
    if whole_number(name, value, 0) >= size:
        raise ValueError(f"there is no {name} {value}; they run from 0 to {size - 1}")
    return int(value)
