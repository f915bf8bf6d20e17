"""One question as it stands on the screen."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from alcore._utils.arrays import Flags, Floats, Ints
from alcore.annotation.pool.scenes import scene_of
from alcore.annotation.quality import audit
from alcore.annotation.session import Session
from alcore.annotation.state.marking import marked
from alcore.annotation.state.sheet import Question
from alcore.annotation.state.trainer import Round
from alcore.annotation.widget.choices import Choices
from alcore.base.spaces import UNKNOWN
from alcore.data.spans import spans

Range = tuple[int, int]  # variables, without the last
PAGE = 500  # variables; the page in sight is sent, with the pages on either side
_DOCUMENTS_A_PAGE = 10
_MARGINS = 2000  # enough to tell a margin's rank to a percent or two


def words_of(session: Session, i: int, variables: Iterable[int]) -> list[str]:
    """The text of some variables of instance i; without any, their positions."""
    text = session.data.text
    return [text.tokens[i][t] if text else f"#{t}" for t in variables]


class Screen:
    """A question, and the labels that are shown with it.

    It keeps the model that it began with, so only the user's own answers change its suggestions.

    Attributes:
        is_whole: whether it asks for all that is open in the instance.
        in_spans: whether an answer is a span with both its ends.
        has_suggestions: only the model's own questions do, and only once it has a basis.
        values: what is shown for each variable; `UNKNOWN` for nothing.
        is_known: which of those are given or inferred.
        first: the values when the question came.
        touched: the variables that were answered on this screen.
        selected: the variables to which the selection was last sent.
        page: the variables that the browser has.
    """

    def __init__(self, session: Session, question: Question, done: Round) -> None:
        sheet, i = session.sheet, question.instance
        self.session, self.question, self.span = session, question, sheet.batch.span(i)
        self.scene = scene_of(session.data.text, i)
        self.choices = Choices.of(sheet.structure, self.scene)
        self.in_spans = self.choices.are_types or session.unit == "span"
        self.has_suggestions = done.has_basis and question.kind == "ask" and not sheet.held[i]
        left = set(np.flatnonzero(sheet.open(self.span)).tolist())
        covers = len(question.variables) > 1 and left <= set(question.variables)
        self.is_whole = question.kind == "audit" or (
            question.kind == "ask" and (covers or session.unit == "instance")
        )
        if done.margins is not None:
            done = replace(done, margins=done.margins[:: len(done.margins) // _MARGINS + 1])
        self._round = done
        self.touched: set[int] = set()
        self.values = np.empty(0, int)
        self.update()
        self.first = self.values
        self.select_next(0)

    def update(self) -> bool:
        """Follow the sheet, and say whether that changed a suggestion."""
        sheet, before = self.session.sheet, self.values
        self._pool = sheet.view(self._round.model, np.array([self.question.instance]))
        known = sheet.known(self.span)
        self.is_known = known != UNKNOWN
        self.values = np.where(self.is_known | (not self.has_suggestions), known, self._best())
        return bool(len(before)) and bool((before != self.values)[~self.is_known].any())

    def pending(self) -> list[int]:
        """The variables that still wait for an answer."""
        if self.question.kind in ("ask", "audit"):
            is_open = self.session.sheet.open(self.span)
            if self.question.kind == "audit":
                is_open |= audit.to_recheck(self.session.sheet, self.question.instance)
            asked = range(len(is_open)) if self.is_whole else self.question.variables
            return [t for t in asked if is_open[t]]
        if self.question.kind == "conflict":
            sheet = self.session.sheet
            is_open = sheet.disputed[self.span] & ~sheet.skipped[self.span]
            return [t for t in self.question.variables if is_open[t]]
        return [t for t in self.question.variables if t not in self.touched]

    def opinions(self) -> dict[str, dict[int, Any]]:
        """The labels that other people, or in a review the model, give to what is asked."""
        question, sheet = self.question, self.session.sheet
        if question.kind != "review":
            said = question.opinions.items()
            return {name: dict(zip(question.variables, y, strict=True)) for name, y in said}
        given = sheet.named(sheet.given[self.span])
        labels = dict(zip(question.variables, question.suggestion, strict=True))
        if question.span:  # it may be longer than the answer
            written = marked(sheet.structure.labels, [given], *question.span)
            labels = written | labels | {t: written[t] for t in range(*question.span[:2])}
        is_same = all(given[t] == label for t, label in labels.items())
        return {} if is_same else {"the model": dict(sorted(labels.items()))}

    def words(self, variables: Iterable[int]) -> list[str]:
        return words_of(self.session, self.question.instance, variables)

    def targets(self) -> list[Range]:
        """What is pending, each with the rest of the span that is shown around it."""
        if self.question.kind in ("review", "conflict") and not self.scene:
            pending = self.pending()
            return [(pending[0], pending[-1] + 1)] if pending else []
        starts, ends = self.extents()
        return sorted({(int(starts[t]), int(ends[t])) for t in self.pending()})

    def extents(self) -> tuple[Ints, Ints]:
        """For each variable, the start and the end of what one answer about it covers."""
        starts = np.arange(len(self.values))
        ends = starts + 1
        for start, end, _ in spans(self.session.sheet.named(self.values)) if self.in_spans else ():
            starts[start:end], ends[start:end] = start, end
        return starts, ends

    def within(self, start: int, end: int) -> Range:
        """Some variables without a span that their ends cut, unless it is all there is."""
        starts, ends = self.extents()
        first = start if starts[start] == start else ends[start]
        stop = end if ends[end - 1] == end else starts[end - 1]
        return (first, stop) if first < stop else (starts[start], ends[end - 1])

    def select_answer(self, variables: list[int]) -> None:
        """Send the selection to what an answer was about, if that was one span."""
        is_run = variables[-1] - variables[0] < len(variables) < len(self.values)
        if self.in_spans and is_run:
            self.select((variables[0], variables[-1] + 1))
        elif len(variables) == 1:
            self.select((variables[0], variables[0] + 1))
        else:
            self.select_next(variables[0])

    def select_next(self, position: int) -> None:
        """Send the selection to the next target from this position on, or else to the first."""
        targets = self.targets() or [(0, 1)]
        if self.is_whole and self.choices.are_types:
            targets = [(a, b) for a, b in targets if self._is_something(a)] or targets
        self.select(next((own for own in targets if own[0] >= position), targets[0]))

    def select(self, variables: Range) -> None:
        self.selected = variables
        self.turn_to(variables[0])

    def turn_to(self, t: int) -> None:
        """Choose the page around a variable. Only tokens and documents come a page at a time."""
        n, view = len(self.values), self.scene["view"] if self.scene else "words"
        size = {"words": PAGE, "documents": _DOCUMENTS_A_PAGE}.get(view, n)
        self.page = slice(max(t // size - 1, 0) * size, min((t // size + 2) * size, n))

    def confidence(self) -> tuple[Floats, bool]:
        """How sure the model is of each variable of the page, and whether that is a probability."""
        variables = np.arange(len(self.values))[self.page]
        return np.array(self._round.confidence(self._pool, variables)), self._round.margins is None

    def barred(self) -> Flags:
        """`[variable of the page, label]`: what the rules forbid, given the others.

        A mark replaces what it overlaps, and an answer a given label, so nothing is barred to them.
        """
        sheet = self.session.sheet
        is_given = sheet.given[self.span][self.page] != UNKNOWN
        if self.in_spans or not sheet.structure.exact:
            return np.zeros((len(is_given), len(sheet.structure.labels)), dtype=bool)
        return np.isinf(self._pool.max_marginals[self.page]) & ~is_given[:, None]

    def _best(self) -> Ints | int:
        return self._pool.prediction if self.has_suggestions else UNKNOWN

    def _is_something(self, t: int) -> bool:
        labels = self.session.sheet.structure.labels
        return self.values[t] != UNKNOWN and labels[self.values[t]] != self.choices.nothing
