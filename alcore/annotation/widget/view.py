"""The labelling widget: a `Controller` in the kernel, drawn by the files in page/."""

import re
from collections.abc import Iterable
from pathlib import Path

import anywidget
import traitlets

from alcore.annotation.session import Session
from alcore.annotation.state.sheet import Question
from alcore.annotation.widget.controller import Controller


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
