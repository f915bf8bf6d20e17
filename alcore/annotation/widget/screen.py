"""One question as it stands on the screen, and the record that an answer to it makes."""

from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np

from alcore.annotation.session import Session
from alcore.annotation.state.answers import marked
from alcore.annotation.state.sheet import Question, named, span_around
from alcore.annotation.state.trainer import Round
from alcore.annotation.widget.agenda import Task
from alcore.annotation.widget.choices import Choices
from alcore.annotation.widget.passage import Labels, Passage, View
from alcore.base.spaces import UNKNOWN
from alcore.data.spans import spans, split_label
from alcore.selection.pool import Pool
from alcore.structures.matching import Matching

DOUBTFUL = 0.7  # a suggestion with a lower probability stands out
DOUBTFUL_RANK = 0.1  # without probabilities: one among this share of the smallest margins
_MOST_DOUBTS = 5  # words in a passage: a young model doubts them all, and then none stands out
_MARGINS = 2000  # enough to tell a margin's rank to a percent or two


class Screen:
    """A passage with its labels. It never changes: each answer brings a new one.

    Args:
        draft: labels to show in place of the others, as those of an answer that was undone.

    Attributes:
        is_whole: whether the answer is the whole passage. Otherwise it is one span or variable.
        pending: the variables of the passage that wait for an answer.
        target: those that are asked first: a variable, or the span around it.
        labels: what is shown for each variable of the passage.
        states: where each comes from: "given", "inferred", "suggested", "doubtful", "edited",
            "conflict", or "blank" if there is none.
    """

    def __init__(
        self, session: Session, task: Task, done: Round, draft: Labels | None = None
    ) -> None:
        self.session, self.task, self.question = session, task, task.question
        i, kind, pending = self.question.instance, self.question.kind, task.pending(session)
        self._row = row = session.row(i)
        choices = Choices.of(session.structure, session.data.scenes[i])
        self._in_spans = choices.are_types or session.unit == "span"
        pool = session.view(done.model, i)
        suggests = done.has_basis and kind in ("ask", "review", "history") and not row.is_held
        guess = np.where(row.disputed | (not suggests), UNKNOWN, pool.prediction)
        is_known = (row.known != UNKNOWN) & ~row.open  # a new type opens old answers again
        shown = named(session.structure, np.where(is_known, row.known, guess))

        layout, asks_all = Passage.kind(session.data, i), task.asks_all(session)
        t, begins = (pending[0], asks_all) if task.match is None else (task.match, False)
        self.passage = layout(session.data, i, choices, t, shown, begins=begins)
        variables = self.passage.variables
        self.pending = sorted({*pending} & {*variables})
        is_done = is_known[variables].all() or session.unit == "instance"
        is_revisit = kind in ("review", "history")
        self.is_whole = layout.view != "documents" and bool(asks_all or (is_revisit and is_done))
        self.target = [t]
        if kind in ("review", "conflict") and layout.view == "words":
            self.target = self.pending
        elif self._in_spans and layout.view == "words":
            self.target = [u for u in range(*span_around(shown, t)[:2]) if u in variables]

        self.labels: Labels = {}
        self.states: dict[int, str] = {}
        doubtful = _doubtful(done, pool, variables) if suggests else set()
        for u in variables:
            if is_known[u]:
                label, state = shown[u], "inferred" if row.given[u] == UNKNOWN else "given"
            elif row.disputed[u]:
                label, state = None, "conflict"
            elif shown[u] is not None and (self.is_whole or u in self.target):
                label, state = shown[u], "doubtful" if u in doubtful else "suggested"
            else:
                label, state = choices.nothing if self.is_whole else None, "blank"
            if self.is_whole and draft and draft.get(u) not in (None, label):
                label, state = draft[u], "edited"
            self.labels[u], self.states[u] = label, state
        self._suggested = {u: shown[u] for u in self.pending if guess[u] != UNKNOWN}
        self._barred = self._forbidden(pool)
        self._opinions = self._others_labels()

    def follow(self) -> bool:
        """Take up labels that were added, and say whether the instance is still as it is shown."""
        session, passage = self.session, self.passage
        passage.choices = Choices.of(session.structure, passage.scene)
        row, was = session.row(self.question.instance), self._row
        same = named(row.structure, row.known) == named(was.structure, was.known)
        return same and row.last_record == was.last_record

    def drawn(self) -> View:
        """What the page needs."""
        passage, choices, structure = self.passage, self.passage.choices, self.session.structure
        marks = []
        for start, end, choice in passage.marks(self.labels):
            states = {self.states[t] for t in passage.variables_at(start, end)}
            marks.append((start, end, choice, min(states, key=_WEAKEST_FIRST.index)))
        opinion_keys, word_keys = choices.spare_keys(len(self._opinions))
        opinions = [
            {"name": name, "key": key, "marks": passage.marks(labels)}
            for (name, labels), key in zip_longest(self._opinions, opinion_keys)
        ]
        is_bare = isinstance(structure, Matching) and not passage.scene
        return passage.drawn() | {
            "variables": [passage.variables[0], passage.variables[-1] + 1],
            "kind": self.question.kind,
            "instruction": "Correct the entities." if choices.are_types else passage.instruction,
            "isWhole": self.is_whole,
            "hasText": self.session.data.text is not None and not is_bare,
            "canAdd": not choices.are_fixed,
            "marks": marks,
            "target": passage.positions(self.target[0], self.target[-1]),
            "barred": [choices.index(label) for label in self._barred],
            "keys": choices.keys(),
            "wordKeys": word_keys,
            "opinions": opinions,
        }

    def save(self, marks: list[list[Any]], *, overrule: bool = False) -> None:
        """Log the marks that the page sent as one record, which one undo takes back."""
        session, passage, i = self.session, self.passage, self.question.instance
        choices, given = passage.choices, self._row.labels()
        labels: Labels = {}
        for start, end, index in marks:
            variables = passage.variables_at(start, end)
            choice = None if index is None else list(choices.names)[index]
            labels |= zip(variables, choices.written(choice, len(variables)), strict=True)
        if self.is_whole and any(labels.get(t) is None for t in passage.variables):
            raise ValueError("some words have no label yet")
        if self.question.kind == "history" and all(given[t] == labels[t] for t in labels):
            return self.task.finish()
        passage.check({t: labels.get(t, given[t]) for t in passage.variables})
        prefixes = {split_label(label)[0] for label in choices.labels} - {""}
        is_span = self._in_spans and not self.is_whole and prefixes in (set(), {"B"}, {"B", "I"})
        if is_span and len(marks) == 1 and passage.view == "words":
            span = variables[0], variables[-1] + 1, choice
            changed = list(marked(choices.labels, [given], *span))
            # A mark also clears the other people's spans, so then it may change more.
            notes = {} if self._row.disputed.any() else self._notes(changed)
            return session.mark(i, *span, overrule, **notes)
        for a, b, _ in spans(given) if choices.are_types else ():
            if not labels.keys().isdisjoint(range(a, b)):
                labels = dict.fromkeys(range(a, b)) | labels
        variables = sorted(labels)
        notes = self._notes(variables)
        if self.is_whole or is_span:
            notes["action"] = "accept" if self.is_whole else "mark"
        is_answer = None not in labels.values() and not labels.keys().isdisjoint(self.pending)
        event = "answer" if is_answer else "correct"
        session.record(event, i, variables, [labels[t] for t in variables], overrule, **notes)

    def skip(self) -> None:
        """Pass over what is asked on this screen, and nothing else."""
        if self.question.kind == "history":
            return self.task.finish()
        asked = [t for t in self.pending if self.is_whole or t in self.target]
        notes = {"review": True} if self.question.kind == "review" else {}
        self.session.record("skip", self.question.instance, asked, [None] * len(asked), **notes)

    def _notes(self, variables: list[int]) -> dict[str, Any]:
        if self.question.kind == "review":
            return {"review": True}
        if self.question.kind != "ask" or self._suggested.keys().isdisjoint(variables):
            return {}
        notes: dict[str, Any] = {"suggested": [self._suggested.get(t) for t in variables]}
        return notes if self.task.check is None else notes | {"check": self.task.check}

    def _forbidden(self, pool: Pool) -> list[Any]:
        """The labels that the rules leave no room for at the one variable that is asked."""
        structure, t = self.session.structure, self.target[0]
        if self.is_whole or self._in_spans or not structure.exact or self._row.given[t] != UNKNOWN:
            return []
        return [structure.labels[k] for k in np.flatnonzero(np.isinf(pool.max_marginals[t]))]

    def _others_labels(self) -> list[tuple[str, Labels]]:
        """What each person says of a conflict in the passage, and in a review, the model."""
        question, found = self.question, []
        if question.kind == "conflict":
            found = _opinions(question, self.target)
        elif self._row.disputed.any():
            for conflict in self.session.conflicts(skipped=True):
                if conflict.instance == question.instance:
                    found += _opinions(conflict, self.passage.variables)
        if question.kind == "review":
            labels = dict(zip(question.variables, question.suggestion, strict=True))
            if question.span:  # it may be longer than the answer
                start, end, kind = question.span
                written = self.passage.choices.written(kind, end - start)
                labels |= zip(range(start, end), written, strict=True)
            if any(label != self.labels.get(t, label) for t, label in labels.items()):
                found.append(("the model", labels))
        return found


_WEAKEST_FIRST = ["conflict", "edited", "doubtful", "suggested", "blank", "inferred", "given"]


def _opinions(conflict: Question, variables: list[int]) -> list[tuple[str, Labels]]:
    if {*variables}.isdisjoint(conflict.variables):
        return []
    return [
        (name, {t: x for t, x in zip(conflict.variables, y, strict=True) if t in variables})
        for name, y in conflict.opinions.items()
    ]


def _doubtful(done: Round, pool: Pool, variables: list[int]) -> set[int]:
    limit = DOUBTFUL
    if done.margins is not None:
        margins, limit = done.margins[:: len(done.margins) // _MARGINS + 1], DOUBTFUL_RANK
        done = replace(done, margins=margins)
    sureness = done.confidence(pool, np.array(variables))
    least_sure = sorted(zip(sureness, variables, strict=True))[:_MOST_DOUBTS]
    return {t for sure, t in least_sure if sure < limit}
