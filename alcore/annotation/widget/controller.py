"""The widget, and what its keys do. They act in the kernel, and so in order."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import anywidget
import traitlets

from alcore._utils.checks import whole_number
from alcore.annotation.session import Session
from alcore.annotation.state.answers import RuleError, marked
from alcore.annotation.state.sheet import Question, blank
from alcore.annotation.widget.agenda import Agenda, Queue
from alcore.annotation.widget.panels import Status, search
from alcore.annotation.widget.screen import Range, Screen, View, drawn
from alcore.base.spaces import UNKNOWN
from alcore.data.spans import OUTSIDE, spans, split_label

_ACCEPTING = ("accept", "confirm", "all")
_ANSWERING = (*_ACCEPTING, "choose", "clear", "adopt", "skip", "overrule")
_UNDONE = {"audit": "The drawing of the audit is undone.", "merge": "The merge is undone."}


def _joined(pattern: str) -> str:
    """The page's files as one. A widget gets a single module, so they lose their imports."""
    paths = sorted(Path(__file__).with_name("page").glob(pattern))
    text = "\n".join(path.read_text(encoding="utf-8") for path in paths)
    return re.sub(r"(?m)^import .*;\n", "", text)


class LabelWidget(anywidget.AnyWidget):
    """Shows one question at a time, and takes answers from the keyboard or the mouse."""

    _esm, _css = _joined("*.js"), _joined("*.css")
    question = traitlets.Dict().tag(sync=True)
    progress = traitlets.Dict().tag(sync=True)
    history = traitlets.Dict().tag(sync=True)
    #: Milliseconds for which a question must have been on the screen before it takes an answer.
    glance = traitlets.Int(400).tag(sync=True)

    def __init__(
        self, session: Session, check_every: int | None, questions: Iterable[Question] = ()
    ) -> None:
        super().__init__()
        self.controller = Controller(session, check_every, self.set_trait, questions)
        self.on_msg(lambda _, action, __: self.controller.act(action))

    def __repr__(self) -> str:
        return "LabelWidget(run this cell in JupyterLab to label)"


class Controller:
    """One question at a time. Each answer is logged as it comes.

    An answer names the screen that it was given on, and counts for no other. The `serial` changes
    with what is asked, and the `edition` also with what is suggested.

    Args:
        session: whose questions these are.
        check_every: one question in this many is drawn at random; `None` for never.
        show: called with "question", "progress" or "history", and what to show there.
        questions: those to ask first.
    """

    def __init__(
        self,
        session: Session,
        check_every: int | None,
        show: Callable[[str, View], None],
        questions: Iterable[Question] = (),
    ) -> None:
        self._session, self._show = session, show
        every = 0 if check_every is None else whole_number("check_every", check_every, 1)
        self._counts = dict.fromkeys(("serial", "edition", "moves", "actions"), 0)
        self._notice: View = {}
        self._refused: View | None = None
        self._status = Status(session)
        self._screen: Screen | None = None
        with session.lock:
            self.queue = Queue(session, self._show_progress)
            self._agenda = Agenda(session, self.queue, every, questions)
            self._advance()
            self._show_question()
            self.queue.retrain()
            self._show_progress()

    def act(self, action: View) -> None:
        """Do what a key or a click asks. An error is shown, and the question stays."""
        with self._session.lock:
            if action["do"] == "search":
                found = search(self._session, action["word"], action["label"], action["count"])
                return self._show("history", found)
            try:
                self._act(action)
            except RuleError as error:
                self._refused = action
                self._notice = {"error": f"Not saved: {error.reason}", "others": error.variables}
            except (ValueError, OSError) as error:
                self._notice = {"error": f"Not saved: {error}".removesuffix(".") + "."}
            except Exception as error:  # no cell is running that could show it
                self._notice = {"error": f"That failed: {error!r}"}
            self._count("actions")
            self._show_question()
            self.queue.retrain()
            self._show_progress()

    def _act(self, action: View) -> None:
        kind = action["do"]
        if self.queue.follow_pool():
            self._present(self._screen.question if self._screen else self._agenda.next())
        if kind in ("look", "turn"):
            return self._look(action.get("to"))
        refused, self._refused, self._notice = self._refused, None, {}
        if kind == "undo":
            self._undo()
        elif kind == "switch":
            self._switch(action["kind"])
        elif kind == "open":
            self._go_back(blank(action["instance"], action["variables"], kind="history"))
        elif kind in _ANSWERING and self._screen:
            count = "edition" if kind in _ACCEPTING else "serial"
            if action[count] != self._counts[count]:
                raise ValueError("that key came before this question was shown")
            if kind != "overrule":
                self._answer(self._screen, action)
            elif refused:
                self._answer(self._screen, refused, overrule=True)

    def _look(self, position: int | None) -> None:
        """Show another page, and what other cells have changed."""
        screen = self._screen
        if screen is None or not (screen.pending() or screen.question.kind == "history"):
            return self._advance()
        if position is not None:
            screen.turn_to(position)
        if screen.update():
            self._count("edition")

    def _answer(self, screen: Screen, action: View, *, overrule: bool = False) -> None:
        kind, session, check = action["do"], self._session, self._agenda.check
        notes = {} if check is None else {"check": check}
        answers = Answers(screen, overrule=overrule, **notes)
        number, before = session.n_records, screen.targets()
        start, end = action["range"]
        if kind in ("choose", "clear"):
            choice = list(screen.choices.names)[action["choice"]] if kind == "choose" else None
            answers.choose((start, end), choice)
        elif kind == "adopt":
            answers.adopt(action["name"])
        elif kind == "skip" and screen.question.kind != "history":
            answers.skip()
        elif kind == "confirm":
            starts, ends = screen.extents()
            answers.accept([(starts[start], ends[end - 1])], blank_is_nothing=False)
        elif kind == "all" or screen.is_whole:
            answers.accept([screen.within(start, end)], blank_is_nothing=True, action="accept")
        elif screen.question.kind != "history":
            targets = [(a, b) for a, b in screen.targets() if start < b and a < end]
            answers.accept(targets, blank_is_nothing=False)
            if before and not targets:
                self._notice = {"note": "Nothing was saved: what is asked was out of sight."}
        if session.n_records > number:
            self._agenda.answered[number] = screen.question
        self._follow(screen, kind, (start, end), before)

    def _follow(self, screen: Screen, kind: str, answered: Range, before: list[Range]) -> None:
        """After an answer: the next question, or if the targets changed, the next of those."""
        is_revisit = screen.question.kind == "history"
        if kind in ("accept", "skip") if is_revisit else not screen.pending():
            if note := self._agenda.finish(screen.question):
                self._notice = {"note": note}
            return self._advance()
        if screen.update():
            self._count("edition")
        # Who marks a whole sentence finds the next entity for themselves.
        stays = screen.is_whole and screen.choices.are_types and kind in ("choose", "confirm")
        if not (is_revisit or stays) and (screen.targets() != before or kind in ("accept", "all")):
            screen.select_next(answered[1])
            self._count("moves")
            if not screen.is_whole or kind in ("accept", "all"):
                self._count("serial", "edition")

    def _undo(self) -> None:
        last = next((own for own in self._session.actions() if not own["undone"]), None)
        if last is None:
            self._notice = {"note": "There is nothing to undo."}
            return
        number, event = last["n"], last["event"]
        instance, variables = self._session.undo()
        self._notice = {"note": _UNDONE.get(event, "Undone.")}
        if event not in _UNDONE:
            self._go_back(self._agenda.reopened(number, instance, variables))
            assert self._screen is not None
            self._screen.select_answer(variables)
        else:
            self._agenda.switch("ask")
            self._advance()

    def _switch(self, kind: str) -> None:
        if reason := self._agenda.switch(kind):
            self._notice = {"note": reason}
        elif not (kind == "ask" and self._screen and self._screen.question.kind == kind):
            self._advance()

    def _go_back(self, question: Question) -> None:
        self._agenda.put_first(question)
        self._advance()

    def _advance(self) -> None:
        self._present(self._agenda.next())

    def _present(self, question: Question | None) -> None:
        self._screen = Screen(self._session, question, self.queue.round) if question else None
        self._count("serial", "edition", "moves")

    def _count(self, *names: str) -> None:
        for name in names:
            self._counts[name] += 1

    def _show_question(self) -> None:
        view = self._counts | self._notice | {"refused": self._refused is not None}
        if (screen := self._screen) is None:
            return self._show("question", view | {"done": True})
        left = sum(own.kind == screen.question.kind for own in self._agenda.waiting)
        place = {"check": self._agenda.check is not None, "left": left}
        self._show("question", view | drawn(screen) | place)

    def _show_progress(self) -> None:
        self._show("progress", self._status.view(self.queue, is_done=self._screen is None))


class Answers:
    """What each way of answering one screen saves: one record, which one undo takes back.

    `notes` go into each record that answers its question.
    """

    def __init__(self, screen: Screen, *, overrule: bool = False, **notes: Any) -> None:
        self._screen, self._overrule, self._notes = screen, overrule, notes
        self._session, self._labels = screen.session, screen.session.structure.labels
        self._parts = {split_label(label): label for label in self._labels}
        prefixes = {prefix for prefix, _ in self._parts} - {""}
        self._can_mark = screen.in_spans and prefixes in (set(), {"B"}, {"B", "I"})
        self._as_spans = {"action": "mark"} if self._can_mark else {}

    def choose(self, selection: Range, choice: Any) -> None:
        """Give the selected variables a label or a type; `None` makes them open again."""
        screen, variables = self._screen, range(*selection)
        given = screen.row.labels()
        if self._can_mark:
            changed = list(marked(self._labels, [given], *selection, choice))
            # A mark also clears the other people's spans, so then it may change more.
            notes = {} if screen.row.disputed.any() else self._noted(changed)
            self._session.mark(
                screen.question.instance, *selection, choice, self._overrule, **notes
            )
            screen.touched.update(changed)
        elif screen.in_spans:
            overlapped = [range(a, b) for a, b, _ in spans(given) if a < variables.stop]
            cleared = {t: None for own in overlapped if own.stop > variables.start for t in own}
            written = self._written(choice, len(variables))
            self._save(cleared | dict(zip(variables, written, strict=True)))
        else:
            self._save(dict.fromkeys(variables, choice))

    def accept(self, ranges: Sequence[Range], *, blank_is_nothing: bool, **notes: Any) -> None:
        """Save some variables as they are shown."""
        screen = self._screen
        shown = screen.shown()
        blank = screen.choices.nothing if blank_is_nothing else None
        labels = {t: blank if shown[t] is None else shown[t] for r in ranges for t in range(*r)}
        if None in labels.values():
            raise ValueError("there is no suggestion to accept here. Choose a label")
        if labels:
            self._save(labels, **self._as_spans | notes)

    def adopt(self, name: str) -> None:
        """Answer with somebody's opinion."""
        self._save(self._screen.opinions()[name], **self._as_spans)

    def skip(self) -> None:
        if pending := self._screen.pending():
            instance = self._screen.question.instance
            self._session.record("skip", instance, pending, [None] * len(pending))
            self._screen.touched.update(pending)

    def _save(self, labels: dict[int, Any], **notes: Any) -> None:
        screen, variables = self._screen, sorted(labels)
        is_answer = None not in labels.values() and not labels.keys().isdisjoint(screen.pending())
        self._session.record(
            "answer" if is_answer else "correct",
            screen.question.instance,
            variables,
            [labels[t] for t in variables],
            self._overrule,
            **self._noted(variables) | notes,
        )
        screen.touched.update(variables)

    def _noted(self, variables: list[int]) -> dict[str, Any]:
        """The notes of a record, with what was first suggested for the variables that are asked."""
        screen = self._screen
        asked = {t for t in screen.pending() if screen.first[t] != UNKNOWN}
        if screen.question.kind != "ask" or asked.isdisjoint(variables):
            return {}
        suggested = [self._labels[screen.first[t]] if t in asked else None for t in variables]
        return {"suggested": suggested, **self._notes}

    def _written(self, kind: Any, length: int) -> list[Any]:
        """A span in a scheme other than IOB2, such as BIOES or one that has only `I-`."""
        if kind in (None, OUTSIDE):
            return [kind] * length
        wanted = ["SBI"] if length == 1 else ["BI", *["I"] * (length - 2), "EI"]
        found = [[self._parts[p, kind] for p in own if (p, kind) in self._parts] for own in wanted]
        if not all(found):
            raise ValueError(f"the labels cannot write a {kind} of {length} words")
        return [labels[0] for labels in found]
