"""Which question comes next: those of an audit, a review or conflicts, and then the model's."""

from collections import deque
from collections.abc import Callable, Iterable
from itertools import groupby
from operator import itemgetter
from threading import Thread

from alcore.annotation.pool.division import Asked
from alcore.annotation.session import Session
from alcore.annotation.state.sheet import Question, blank
from alcore.annotation.state.trainer import Round
from alcore.selection import stopping

AHEAD = 200  # questions ranked in one round: minutes of answers, should a round take that long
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


class Queue:
    """The questions of the latest round, ready at once while another thread ranks the next ones.

    Call its methods with the session's lock held.

    Attributes:
        round: the latest round that has finished.
        rule: the stopping rule, which has seen the rounds in the background.
        error: why the last retraining failed, if it did.
    """

    def __init__(self, session: Session, on_round: Callable[[], None]) -> None:
        self._session, self._on_round = session, on_round
        self._thread: Thread | None = None
        self._watched: int | None = None  # the version whose predictions the rule has seen
        self.rule, self.error = stopping.StoppingRule(), ""
        self._take(*self._job()())

    @property
    def is_busy(self) -> bool:
        return self._thread is not None

    @property
    def is_stale(self) -> bool:
        """Whether labels or data were added, which the round's model does not know."""
        return self._version != self._session.version

    def follow_pool(self) -> bool:
        """Start afresh, and say so, if the round is stale."""
        if changed := self.is_stale:
            self._take(*self._job()())
        return changed

    def next(self, *, random: bool) -> Asked | None:
        """The first question that is still open. Only a queue that has run dry waits."""
        if (asked := self._first(random)) is None and self._session.has_questions():
            self._take(*self._job()())
            asked = self._first(random)
        return asked

    def retrain(self) -> None:
        """Catch up with the answers in the background."""
        is_current = self._seen == self._session.n_records and self._watched == self._version
        if self._thread is None and not is_current:
            self._thread = Thread(target=self._work, name="alcore-retraining", daemon=True)
            self._thread.start()

    def wait(self) -> None:
        """Return when the background has caught up. Call it without the lock."""
        while thread := self._thread:
            thread.join()

    def _first(self, random: bool) -> Asked | None:
        fallback = None
        for i, variables in self.round.random if random else self._together():
            row = self._session.row(i)
            if still := [t for t in variables if row.askable[t]]:
                # A newer answer about the same instance may well have settled this one too.
                if random or row.last_record < self._seen:
                    return i, still
                fallback = fallback or (i, still)
        return fallback

    def _together(self) -> Iterable[Asked]:
        """The ranked questions. Those about the spans of one sentence are one: it is read once."""
        if self._session.unit != "span":
            return self.round.ranked
        sentences = groupby(self.round.ranked, key=itemgetter(0))
        return ((i, sorted(t for _, own in asked for t in own)) for i, asked in sentences)

    def _job(self) -> Callable[[], tuple[Round, int, int]]:
        """A round to run without the lock, with the session's version and records as of now."""
        session = self._session
        work, version, seen = session.next_round(AHEAD), session.version, session.n_records
        return lambda: (work(), version, seen)

    def _take(self, round: Round, version: int, seen: int) -> None:
        self.round, self._version, self._seen = round, version, seen

    def _work(self) -> None:
        session = self._session
        while True:
            with session.lock:
                job, version = self._job(), session.version
                # After resuming, the rule has no earlier model to compare with, so one is made.
                earlier = session.earlier(stopping.SPAN) if self._watched != version else None
            try:
                if earlier is not None:
                    self.rule, self._watched = stopping.StoppingRule(), version
                    n_labels, predict = earlier
                    if n_labels >= stopping.FEWEST:
                        self.rule.update(n_labels, predict())
                done, error = job(), ""
            except Exception as cause:  # no cell is running that could show it
                done, error = None, f"Retraining failed: {cause}"
            with session.lock:
                if done and done[1] == self._version and done[2] >= self._seen:
                    self._take(*done)
                    self.rule.update(self.round.n_labels, self.round.prediction)
                self.error = error
                if finished := not done or done[2] == session.n_records:
                    self._thread = None
                self._on_round()
                if finished:
                    return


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
            self.check = self._session.n_records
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
        kind = "audit" if self._session.row(instance).is_audited else "ask"
        found = [self.answered.pop(number, None), blank(instance, variables, kind=kind)]
        revisit = blank(instance, variables, kind="history")
        return next((own for own in found if own and self._is_open(own)), revisit)

    def switch(self, kind: str) -> str:
        """Take up the questions of one kind; if there are none, return why."""
        session, questions = self._session, []
        if kind == "audit":
            questions = session.audit() or session.audit(BATCH, more=True)
        elif kind == "review":
            questions = session.review(BATCH)
        elif kind == "conflict":
            questions = session.conflicts()
        if kind in _NONE and not questions:
            return _NONE[kind]
        self.waiting = deque(questions)
        return ""

    def _is_open(self, question: Question) -> bool:
        is_open = self._session.waiting(question)
        if question.kind == "conflict":
            is_open &= self._session.row(question.instance).open
        return question.kind in ("review", "history") or bool(is_open[question.variables].any())
