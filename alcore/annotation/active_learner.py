"""The query, label, retrain loop, with a person as the expert."""

from collections.abc import Hashable, Iterable, Sequence
from os import PathLike
from re import Pattern
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from alcore._utils.arrays import Label
from alcore._utils.checks import warn, whole_number
from alcore.annotation.pool.data import Data
from alcore.annotation.quality.agreement import Agreement
from alcore.annotation.quality.report import Report
from alcore.annotation.session import Session
from alcore.annotation.state.answers import WHOLE_PASSAGES
from alcore.annotation.state.sheet import Question
from alcore.base.learner import Learner
from alcore.base.problem import warn_relaxed
from alcore.data.readers import exports, formats
from alcore.data.spans import OUTSIDE
from alcore.loop import Strategy
from alcore.querying import Query
from alcore.selection.cost import Cost
from alcore.text.tagger import Tagger, check_pairs

if TYPE_CHECKING:
    from alcore.annotation.widget.controller import LabelWidget


class ActiveLearner:
    """Asks for the labels that the model needs most, and keeps every answer.

    On more than 60,000 words, a `Tagger`'s built-in queries choose from a working set of random
    documents, which grows with the answers. The rest is encoded only when it is needed.

    Args:
        model: the learner. Copies of it are trained; see the attribute `model`. A fitted `Tagger`
            is built on. Another fitted model can predict and be audited, but takes no other labels.
        X: the instances, or a corpus, which gets `token_features` and brings its text and labels.
        y: labels to start from, with `None` for unknown. Answers take their place.
        text: a corpus or the tokens of each instance, to show and to export; or what
            `load_srl`, `read_alignments`, `read_trees` or `read_letor` returns.
        query: a name or a function, as in `simulate`; by default the one that suits the unit.
        unit: what a question is about: "instance", "span" or "variable". By default a `Tagger`
            asks about whole instances, and another learner about variables.
        k: with `unit="variable"`, a question is about up to this many variables of one instance.
        cost: the prices of reading and answering, for "coverage" and "value_for_money". For text,
            pass `Seconds`.
        path: the answer log. If it exists, the work carries on from it, also if the text is now cut
            otherwise, in another order, or among more. Without one, answers are kept in memory
            until `widget` is called.
        carry_over: let answers follow their passages through edits too, as after a typo was fixed,
            and open a log of which most is about other text.
        name: who is labelling. The log remembers it, and the next two.
        team: everybody's names. Then only this person's share of the pool is asked about.
        overlap: the part of the pool that the whole team labels; 0.1 unless given.
        random_state: the seed of the audit, of ties, of `pool.rng` and of the working set.
    """

    def __init__(
        self,
        model: Learner,
        X: Any,
        y: Iterable[Sequence[Any] | None] | None = None,
        *,
        text: Any = None,
        query: str | Query | None = None,
        unit: str | None = None,
        k: int = 1,
        cost: Cost | None = None,
        path: str | PathLike[str] | None = None,
        carry_over: bool = False,
        name: str | None = None,
        team: Iterable[str] | None = None,
        overlap: float | None = None,
        random_state: int = 0,
    ) -> None:
        strategy = Strategy.checked(model, query, unit, k, cost)
        seed = whole_number("random_state", random_state, 0)
        data = Data.of(X, y, text, model)
        self._session = session = Session(
            model, data, path, strategy, seed, carry_over=carry_over, owner=(name, team, overlap)
        )
        self._asked: set[int] = set()  # the passages of the last `ask`, if the unit is the default
        self._marked: set[int] = set()
        self._asks_passages = unit is None and session.unit == "instance"
        broken = session.broken_by_y()
        first = (f" (first in y[{i}]: {', '.join(rules)})" for i, rules in broken.items())
        warn_relaxed(len(broken), next(first, ""))

    def ask(self, n: int = 1) -> list[Question]:
        """Retrain if need be, and return the `n` most useful questions; fewer if fewer are left.

        The same labels and skips give the same questions, in any process.
        """
        if any(self._session.row(i).open.any() for i in self._asked & self._marked):
            warn(f"mark leaves the rest of its passage open. {WHOLE_PASSAGES}")
        questions = self._session.ask(whole_number("n", n, 1))
        self._asked = {question.instance for question in questions if self._asks_passages}
        self._marked = set()
        return questions

    def search(
        self, what: str | Pattern[str] | tuple[int, int, int], n: int = 20
    ) -> list[Question]:
        """Questions about up to `n` passages that hold `what`: the way to a rare type.

        Places that have their labels are left out, and so is all that is set aside for the audit.

        Args:
            what: a word or phrase, in any case; a compiled pattern, which is matched against each
                passage as it is written; or `(instance, start, end)`, for the passages whose words
                are most like those tokens, which in a large pool are sought in the working set.
            n: the most questions to return.
        """
        return self._session.search(what, whole_number("n", n, 1))

    def tell(
        self,
        question: Question,
        labels: Sequence[Any] | None = None,
        *,
        spans: Iterable[tuple[int, int, Any]] | None = None,
        overrule: bool = False,
    ) -> None:
        """Answer a question, by labels or by spans. The answer is on the disk when this returns.

        Args:
            question: one from `ask`, `search`, `audit`, `review` or `conflicts`.
            labels: one for each of `question.variables`; `None` skips that variable.
            spans: the `(start, end, type)` of every span in the question's instance, in tokens. The
                rest of it is "O". `question.spans` accepts the suggestion.
            overrule: excuse this instance from a rule that the answer breaks.

        Raises:
            RuleError: if the answer breaks a rule.
        """
        instance, variables = _asked("tell", question)
        if (labels is None) == (spans is None):
            raise ValueError(
                "tell takes either a list of labels, or spans=[(start, end, type), ...]"
            )
        notes: dict[str, Any] = {"review": True} if question.kind == "review" else {}
        if labels is None:
            self._session.record_spans(instance, spans, overrule, **notes)
            return
        if self._session.unit == "span" and question.kind == "ask":
            self._refuse_half_a_span(instance, variables, labels)
        notes["suggested"] = question.suggestion
        self._session.record("answer", instance, variables, labels, overrule, **notes)

    def mark(
        self, instance: int, start: int, end: int, label: Any, *, overrule: bool = False
    ) -> None:
        """Say that tokens `start` to `end - 1` are exactly one span of a type, such as "PER".

        "O" says that they are in none, and `None` makes them open again. What is left of an entity
        that they overlap is open again too.
        """
        self._session.mark(instance, start, end, label, overrule)
        self._marked.add(instance)

    def skip(self, question: Question) -> None:
        """Never ask this again."""
        instance, variables = _asked("skip", question)
        self._session.record("skip", instance, variables, [None] * len(variables))

    def correct(self, instance: int, variable: int, label: Any, *, overrule: bool = False) -> None:
        """Set the label of any variable, asked about or not. `None` makes it open again."""
        self._session.record("correct", instance, [variable], [label], overrule)

    def undo(self) -> tuple[int, list[int]]:
        """Take back the last answer or other action; return its instance and variables."""
        return self._session.undo()

    def audit(self, n: int | None = None) -> list[Question]:
        """Questions about `n` random whole instances, whose documents training never sees.

        `n` is the size of the whole audit, so the same call again returns only the questions that
        are unanswered, or that a new label has opened again; as does a call without `n`. There are
        fewer if the part that was set aside has no more.
        """
        with self._session.watching_training_labels():
            return self._session.audit(None if n is None else whole_number("n", n, 1))

    def report(self) -> Report:
        """The model's scores and errors on the audit, a curve and a forecast, from 6 fits."""
        return self._session.report()

    def final_model(self) -> Learner:
        """A model that is fitted to all the labels, the audit's too: the one to put to use.

        No audit can score it. `model` and `report` stay as they are, without the audit.
        """
        return self._session.final_model()

    def review(self, n: int = 10) -> list[Question]:
        """Questions about the `n` given labels or spans that are likeliest to be mistakes.

        Each suggests what a model makes of it that was trained without its instance. Answer to
        change it, or skip to keep it: either way it does not come again.
        """
        return self._session.review(whole_number("n", n, 1))

    def merge(self, *paths: str | PathLike[str]) -> Agreement:
        """Copy other people's answers from their logs, and tell how far they agree.

        Where they differ, the label is unknown until you answer that question of `conflicts`.
        """
        with self._session.watching_training_labels():
            return self._session.merge(paths)

    def conflicts(self, *, skipped: bool = False) -> list[Question]:
        """Questions about the labels on which merged logs differ, each with its `opinions`.

        With `skipped`, those that you skipped come too.
        """
        return self._session.conflicts(skipped=skipped)

    def add_label(self, *labels: Label) -> None:
        """Add to the label set, for good: the log remembers it. Labels that it has are ignored.

        Passages that were answered earlier may hide a new type. Once it has an example, `ask`
        brings back those in which the model sees it, and they do not teach against it meanwhile.
        """
        if not all(isinstance(label, Hashable) for label in labels):
            raise ValueError(f"pass each label on its own, as add_label(*labels): {labels!r:.60}")
        if isinstance(model := self._session.template, Tagger) and not model.fields:
            check_pairs([*self.labels, *labels])
        self._session.add_labels(labels)

    def add_data(
        self, X: Any, y: Iterable[Sequence[Any] | None] | None = None, *, text: Any = None
    ) -> None:
        """Append instances to the pool. To resume, add them again, or open the log with all.

        The whole pool is encoded anew, so few large additions are quicker than many small ones.
        """
        self._session.add_data(Data.of(X, y, text, self._session.template))

    @property
    def labels(self) -> list[Any]:
        """The label set."""
        return list(self._session.structure.labels)

    @property
    def y(self) -> list[list[Any]]:
        """The labels so far, given or inferred, with `None` where unknown."""
        return self._session.y()

    @property
    def sources(self) -> list[list[str | None]]:
        """For each label of `y`: "given", "inferred" (the rules force it) or `None`."""
        return self._session.sources()

    @property
    def model(self) -> Learner:
        """A copy of the model that is fitted to the labels so far, but for the audit's."""
        return self._session.model()

    def entities(self, *, predict: bool | Learner = True) -> pd.DataFrame:
        """A row for each entity or field: your own answers, and the model's spans for the rest.

        Args:
            predict: whether the model's spans are included; or a fitted model that finds them, such
                as `final_model()`.

        Returns:
            The columns `document`, `start` and `end`, which cut the `text` out of that document as
            it was given; `label`; `source`, as in an export; and `confidence`. That is 1 for your
            own spans, a `Tagger`'s chance of being right, and NaN for another learner's.
        """
        return self._session.entities(predict)

    def to_frame(self, *, predict: bool | Learner = True) -> pd.DataFrame:
        """A row for each variable. With `predict`, the model fills in the unknown labels."""
        export = self._session.labelled(predict)
        return exports.frame(export.corpus, export.scenes)

    def export(
        self,
        path: str | PathLike[str],
        *,
        predict: bool | Learner | None = None,
        format: str | None = None,
        audit: bool = False,
    ) -> None:
        """Write the pool with its labels: whole or not at all, and never over other work.

        Args:
            path: a .conll, .jsonl, .csv or .tsv file, which `read` reads back the same; or a .spacy
                or .iob file.
            predict: whether the model fills in the unknown labels; or a fitted model that does.
                By default it does where the format marks predictions as such, but not in an audit.
            format: "spacy" (a `DocBin`), "iob" (two columns), "doccano" or "huggingface" (both
                JSON Lines). By default the suffix tells it.
            audit: write the audit alone. Otherwise alcore's formats mark it, and the others leave
                it out.
        """
        path, format = formats.target(path, format)
        if predict is None:
            predict = format in formats.WITH_SOURCES and not audit
        for loss in self._session.export(path, format, predict, audit=audit):
            warn(f"{path.name}: {loss}")

    def widget(
        self, questions: Iterable[Question] | None = None, *, check_every: int | None = 10
    ) -> "LabelWidget":
        """Label by keyboard or mouse in JupyterLab.

        Without a `path`, the log is a file in the current folder that is named after the data.

        Args:
            questions: those to ask first, such as an audit's, a review's or the conflicts.
            check_every: one question in this many is drawn at random, as a spot check.
        """
        from alcore.annotation.widget.controller import LabelWidget

        first = [] if questions is None else list(questions)
        for question in first:
            _asked("widget", question)
        self._session.keep_log()
        return LabelWidget(self._session, check_every, first)

    def close(self) -> None:
        """Let another `ActiveLearner` open the log. No answer depends on this being called."""
        self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        given, inferred, _, total = self._session.counts()
        sizes = f"{len(self._session.data.lengths)} instances, {total} variables"
        return f"ActiveLearner({sizes}: {given} given, {inferred} inferred)"

    def _refuse_half_a_span(self, i: int, variables: list[int], labels: Sequence[Any]) -> None:
        """One token's label does not say where its span ends, and would be taken as all of it."""
        is_open = self._session.row(i).open
        is_open[variables] = False
        beside = np.append(is_open[1:], False) | np.append(False, is_open[:-1])
        if beside[variables].any() and any(label not in (None, OUTSIDE) for label in labels):
            raise ValueError(
                "with unit='span', an answer gives both ends: call mark(question.instance, start, "
                "end, type), or mark(question.instance, *question.span) if the model is right"
            )


def _asked(method: str, question: Question) -> tuple[int, list[int]]:
    if not isinstance(question, Question):
        raise ValueError(f"{method} takes one question of ask's list, not {question!r:.60}")
    return question.instance, question.variables
