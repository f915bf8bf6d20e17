"""Which question comes next: those of an audit, a review or conflicts, and then the model's."""

from collections import deque
from collections.abc import Iterable

from alcore.annotation.quality import audit
from alcore.annotation.session import Session
from alcore.annotation.state.sheet import Question, blank
from alcore.annotation.widget.queue import Queue

BATCH = 20  # questions that one click adds to an audit or a review
_NONE = {
    "audit": "No instance is left that an audit could take.",
    "review": "No answer is left to review.",
    "conflict": "There are no conflicts. They come from merging several people's logs.",
}
_LAST = {
    "audit": f"The audit is done. Audit draws {BATCH} more instances, for a narrower interval.",
    "review": f"The review is done. Review brings the next {BATCH} answers.",
    "conflict": "That was the last of these conflicts.",
}


class Agenda:
    """Waiting questions come before the queue's. One stays first until it is finished.

    Attributes:
        waiting: those questions.
        answered: the question that each record was given on, by the record's number.
        check: if the last question was a spot check, a number that tells it from the others.
    """

    def __init__(
        self, session: Session, queue: Queue, check_every: int, questions: Iterable[Question]
    ) -> None:
        self._session, self._queue, self._every = session, queue, check_every
        self.waiting = deque(questions)
        self.check: int | None = None
        self.answered: dict[int, Question] = {}
        self._count = 0

    def next(self) -> Question | None:
        """The question to show now, if any is left."""
        self.check = None
        while self.waiting:
            if self._is_open(self.waiting[0]):
                return self.waiting[0]
            self.waiting.popleft()
        self._count += 1
        if self._every and self._count % self._every == 0:
            self.check = self._session.history.count
        asked = self._queue.next(random=self.check is not None)
        return blank(*asked) if asked else None

    def finish(self, question: Question) -> str:
        """Take a question off; if it was the last of an audit or the like, say so."""
        if self.waiting and self.waiting[0] is question:
            self.waiting.popleft()
        return "" if self.waiting else _LAST.get(question.kind, "")

    def put_first(self, question: Question) -> None:
        """Go back to a question. A look at the history is over when another question comes."""
        others = (own for own in self.waiting if own is not question and own.kind != "history")
        self.waiting = deque([question, *others])

    def reopened(self, number: int, instance: int, variables: list[int]) -> Question:
        """The question to go back to after a record was undone."""
        kind = "audit" if self._session.sheet.is_audited[instance] else "ask"
        found = [self.answered.pop(number, None), blank(instance, variables, kind=kind)]
        revisit = blank(instance, variables, kind="history")
        return next((own for own in found if own and self._is_open(own)), revisit)

    def switch(self, kind: str) -> str:
        """Take up the questions of one kind; if there are none, return why."""
        session, questions = self._session, []
        if kind == "audit":
            questions = session.audit() or session.audit(BATCH)
        elif kind == "review":
            questions = session.review(BATCH)
        elif kind == "conflict":
            questions = session.conflicts()
        if kind in _NONE and not questions:
            return _NONE[kind]
        self.waiting = deque(questions)
        return ""

    def _is_open(self, question: Question) -> bool:
        sheet = self._session.sheet
        span = sheet.batch.span(question.instance)
        is_open = sheet.open(span) & (sheet.disputed[span] | (question.kind != "conflict"))
        if question.kind == "audit":
            is_open |= audit.to_recheck(sheet, question.instance)
        return question.kind in ("review", "history") or bool(is_open[question.variables].any())
