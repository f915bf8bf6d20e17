"""One question as it stands on the screen, and as the plain values that the page draws."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from alcore._utils.arrays import Flags, Floats, Ints
from alcore.annotation.session import Session
from alcore.annotation.state.answers import marked
from alcore.annotation.state.sheet import Question, Row, named
from alcore.annotation.state.trainer import Round
from alcore.annotation.widget.choices import Choices
from alcore.base.spaces import UNKNOWN
from alcore.data.spans import spans
from alcore.structures.matching import Matching

View = dict[str, Any]
Range = tuple[int, int]  # variables, without the last
PAGE = 500  # variables; the page in sight is sent, with the pages on either side
_DOCUMENTS_A_PAGE = 10
_MOST_WORDS = 30  # that a question quotes
_MARGINS = 2000  # enough to tell a margin's rank to a percent or two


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
        self.session, self.question = session, question
        self.scene, row = session.data.scenes[question.instance], self.row
        self.choices = Choices.of(session.structure, self.scene)
        self.in_spans = self.choices.are_types or session.unit == "span"
        self.has_suggestions = done.has_basis and question.kind == "ask" and not row.is_held
        left = set(np.flatnonzero(row.open).tolist())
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

    @property
    def row(self) -> Row:
        """The instance as it is now."""
        return self.session.row(self.question.instance)

    def shown(self, variables: slice = slice(None)) -> list[Any]:
        """The labels of `values`."""
        return named(self.session.structure, self.values[variables])

    def update(self) -> bool:
        """Follow the session, and say whether that changed a suggestion."""
        known, before = self.row.known, self.values
        self._pool = self.session.view(self._round.model, self.question.instance)
        self.is_known = known != UNKNOWN
        suggested = self._pool.prediction if self.has_suggestions else UNKNOWN
        self.values = np.where(self.is_known, known, suggested)
        return bool(len(before)) and bool((before != self.values)[~self.is_known].any())

    def pending(self) -> list[int]:
        """The variables that still wait for an answer."""
        if self.question.kind in ("review", "history"):
            return [t for t in self.question.variables if t not in self.touched]
        is_waiting = self.session.waiting(self.question)
        asked = range(len(is_waiting)) if self.is_whole else self.question.variables
        return [t for t in asked if is_waiting[t]]

    def opinions(self) -> dict[str, dict[int, Any]]:
        """The labels that other people, or in a review the model, give to what is asked."""
        question = self.question
        if question.kind != "review":
            said = question.opinions.items()
            return {name: dict(zip(question.variables, y, strict=True)) for name, y in said}
        given = self.row.labels()
        labels = dict(zip(question.variables, question.suggestion, strict=True))
        if question.span:  # it may be longer than the answer
            written = marked(self.session.structure.labels, [given], *question.span)
            labels = written | labels | {t: written[t] for t in range(*question.span[:2])}
        is_same = all(given[t] == label for t, label in labels.items())
        return {} if is_same else {"the model": dict(sorted(labels.items()))}

    def words(self, variables: Iterable[int]) -> list[str]:
        return self.session.data.words(self.question.instance, variables)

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
        for start, end, _ in spans(self.shown()) if self.in_spans else ():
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
        structure = self.session.structure
        is_given = self.row.given[self.page] != UNKNOWN
        if self.in_spans or not structure.exact:
            return np.zeros((len(is_given), len(structure.labels)), dtype=bool)
        return np.isinf(self._pool.max_marginals[self.page]) & ~is_given[:, None]

    def _is_something(self, t: int) -> bool:
        labels = self.session.structure.labels
        return self.values[t] != UNKNOWN and labels[self.values[t]] != self.choices.nothing


def drawn(screen: Screen) -> View:
    """Lists have an entry for each variable of the page, and a choice is told by its position."""
    session, choices, page = screen.session, screen.choices, screen.page
    structure, i, text = session.structure, screen.question.instance, session.data.text
    order = {choice: k for k, choice in enumerate(choices.names)}
    # The last entry is for `UNKNOWN`.
    choice_of = np.array([order.get(choices.behind(x), -1) for x in structure.labels] + [-1])
    values = screen.values[page]
    cases = [screen.row.given[page] != UNKNOWN, screen.is_known[page], values != UNKNOWN]
    # Many variables have the same labels barred, so each such set is sent once.
    sets, barred = np.unique(np.packbits(screen.barred(), axis=1), axis=0, return_inverse=True)
    is_bare = text is None or (isinstance(structure, Matching) and not screen.scene)
    view = {
        "instance": i,
        "kind": screen.question.kind,
        "whole": screen.is_whole,
        "inSpans": screen.in_spans,
        "areTypes": choices.are_types,
        "length": len(screen.values),
        "first": page.start,
        "tokens": screen.words(range(page.start, page.stop)),
        "hasText": not is_bare,
        "scene": _scene(screen),
        "names": list(choices.names.values()),
        "keys": choices.keys(),
        "nothing": order.get(choices.nothing, -1),
        "values": choice_of[values].tolist(),
        "sources": np.select(cases, ["given", "inferred", "suggested"], "blank").tolist(),
        "spans": [(a, b) for a, b, _ in spans(screen.shown(page))],
        "barred": barred.ravel().tolist(),
        "barredSets": [choice_of[np.flatnonzero(np.unpackbits(own))].tolist() for own in sets],
        "targets": [(a, b) for a, b in screen.targets() if page.start < b and a < page.stop],
        "selected": screen.selected,
        "about": " ".join(screen.words(range(*screen.selected)[:_MOST_WORDS])),
        "opinions": [
            {"name": name, "parts": parts(choices, screen.words(labels), labels)}
            for name, labels in screen.opinions().items()
        ],
    }
    if screen.has_suggestions:
        sureness, is_probability = screen.confidence()
        view |= {"confidence": sureness.round(3).tolist(), "isProbability": is_probability}
    return view


def parts(choices: Choices, words: list[str], labels: dict[int, Any]) -> list[tuple[str, str]]:
    """Labelled words as a person would tell them: each span's words, with the name of its label."""
    found: list[tuple[str, str]] = []
    starts = {start for start, _, _ in spans(list(labels.values()))}
    for j, (word, (t, label)) in enumerate(zip(words, labels.items(), strict=True)):
        name = "no label" if label is None else choices.name(label)
        if found and found[-1][1] == name and j not in starts and t - 1 in labels:
            word = f"{found.pop()[0]} {word}"
        found.append((word, name))
    return found


def _scene(screen: Screen) -> View:
    scene = screen.scene or {"view": "words"}
    return scene | {"documents": scene["documents"][screen.page]} if "documents" in scene else scene
