"""The widget, and what the kernel does with each request of its page."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import ClassVar

import anywidget
import traitlets
from IPython import get_ipython

from alcore._utils.checks import whole_number
from alcore.annotation.session import Session
from alcore.annotation.state.answers import RuleError
from alcore.annotation.state.sheet import Question
from alcore.annotation.widget import panels
from alcore.annotation.widget.agenda import Agenda, Queue, Task
from alcore.annotation.widget.choices import Choices
from alcore.annotation.widget.passage import Labels, View
from alcore.annotation.widget.screen import Screen

_UNDONE = {"audit": "The drawing of the audit is undone.", "merge": "The merge is undone."}


def _joined(pattern: str) -> str:
    """The page's files as one. A widget gets a single module, so they lose their imports."""
    paths = sorted(Path(__file__).with_name("page").glob(pattern))
    text = "\n".join(path.read_text(encoding="utf-8") for path in paths)
    return re.sub(r"(?m)^import .*;\n", "", text)


class LabelWidget(anywidget.AnyWidget):
    """Shows one passage at a time, and takes answers from the keyboard or the mouse."""

    _esm, _css = _joined("*.js"), _joined("*.css")
    _latest: ClassVar["Controller"]
    question = traitlets.Dict().tag(sync=True)
    progress = traitlets.Dict().tag(sync=True)
    #: Milliseconds for which a question must have been on the screen before it takes an answer.
    glance = traitlets.Int(400).tag(sync=True)

    def __init__(
        self, session: Session, check_every: int | None, questions: Iterable[Question] = ()
    ) -> None:
        super().__init__()
        self.controller = Controller(session, check_every, self.set_trait, questions)
        self.on_msg(lambda _, request, __: self.controller.act(request))
        LabelWidget._latest = self.controller
        if shell := get_ipython():
            shell.events.register("post_run_cell", LabelWidget._after_a_cell)

    def __repr__(self) -> str:
        return "LabelWidget(run this cell in JupyterLab to label)"

    @staticmethod
    def _after_a_cell(_: object) -> None:
        """The latest widget shows at once what a cell has changed; others, when they are used."""
        LabelWidget._latest.act({"do": "look"})


class Controller:
    """Shows a screen, and replies to each request.

    An answer names the `serial` of the screen that it was given on, and counts for no other.

    Args:
        session: whose questions these are.
        check_every: one question in this many is drawn at random; `None` for never.
        show: called with "question" or "progress", and what to show there.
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
        self._status = panels.Status(session)
        self._screen: Screen | None = None
        self._serial = 0
        self._reply: View = {}
        self._answered: dict[int, Task] = {}  # by the number of the record
        with session.lock:
            self.queue = Queue(session, self._show_progress)
            self._agenda = Agenda(session, self.queue, every, questions)
            self._advance()
            self._show_all()

    def act(self, request: View) -> None:
        """Do what the page asks. The reply has its `id`, and perhaps a `note` or an `error`."""
        with self._session.lock:
            try:
                self._catch_up()
                reply = self._act(request)
            except RuleError as error:
                reply = {"error": f"Not saved: {error.reason}", "canOverrule": True}
            except (ValueError, OSError) as error:
                failed = "Not saved" if request["do"] in ("save", "skip") else "Not done"
                reply = {"error": f"{failed}: {error}".removesuffix(".") + "."}
            except Exception as error:  # no cell is running that could show it
                reply = {"error": f"That failed: {error!r}"}
            if "id" in request:
                self._reply = reply | {"id": request["id"]}
            self._show_all()

    def _catch_up(self) -> None:
        """Follow what other cells and widgets have done."""
        self.queue.follow_pool()
        if self._screen is None or not self._screen.follow():
            self._advance()

    def _act(self, request: View) -> View:
        session = self._session
        match request:
            case {"do": "save" | "skip"}:
                self._answer(request)
            case {"do": "undo"}:
                return {"note": self._undo()}
            case {"do": "switch", "tab": tab}:
                if reason := self._agenda.switch(tab, request.get("word", "")):
                    return {"note": reason}
            case {"do": "open", "instance": instance, "variable": t}:
                self._agenda.revisit(instance, [t])
            case {"do": "add", "word": name}:
                session.add_labels(Choices.of(session.structure).new_labels(name.strip()))
                self._catch_up()
                return {"note": f"“{name.strip()}” is added. Search finds passages for it."}
            case {"do": "history", "word": word, "label": label}:
                return panels.history(session, word, label)
            case {"do": "errors"}:
                return self._status.errors()
            case _:
                return {}
        try:
            return {"note": self._advance()}
        except (ValueError, OSError) as error:
            return {"error": f"That is done, but the next question failed: {error}"}

    def _answer(self, request: View) -> None:
        screen, number = self._screen, self._session.n_records
        if screen is None or request["serial"] != self._serial:
            raise ValueError("that passage was changed elsewhere. Look, and answer again")
        if request["do"] == "skip":
            screen.skip()
        else:
            screen.save(request["marks"], overrule=request.get("overrule", False))
        if self._session.n_records > number:
            self._answered[number] = screen.task

    def _undo(self) -> str:
        """Take back the last action, and show it again as it was just before it was saved."""
        session = self._session
        last = next((own for own in session.actions() if not own["undone"]), None)
        if last is None:
            return "There is nothing to undo."
        session.undo()
        if last["event"] in _UNDONE:
            self._agenda.switch("ask")
            self._advance()
            return _UNDONE[last["event"]]
        task = self._answered.pop(last["n"], None)
        if task and task.pending(session):
            self._agenda.put_first(task)
        else:
            self._agenda.revisit(last["instance"], last["variables"])
        self._advance(dict(zip(last["variables"], last["labels"], strict=True)))
        return "Undone."

    def _advance(self, draft: Labels | None = None) -> str:
        """Show the task that is first now, and return the agenda's note."""
        self._screen = None
        task, note = self._agenda.current()
        self._screen = Screen(self._session, task, self.queue.round, draft) if task else None
        self._serial += 1
        return note

    def _show_all(self) -> None:
        view: View = {"serial": self._serial, "reply": self._reply, "isDone": not self._screen}
        if screen := self._screen:
            tab, is_check = screen.task.tab, screen.task.check is not None
            view |= {"tab": tab, "left": self._agenda.left(tab), "isCheck": is_check}
            view |= screen.drawn()
        self._show("question", view)
        self.queue.retrain()
        self._show_progress()

    def _show_progress(self) -> None:
        self._show("progress", self._status.view(self.queue, is_done=self._screen is None))
