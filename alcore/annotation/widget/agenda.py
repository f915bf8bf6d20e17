"""Which question comes next: those of an audit, a review or conflicts, and then the model's."""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import groupby, takewhile
from operator import itemgetter
from threading import Thread

import numpy as np

from alcore.annotation.pool.division import Asked
from alcore.annotation.session import Session
from alcore.annotation.state.sheet import Question, blank
from alcore.annotation.state.trainer import Round
from alcore.annotation.widget.passage import locate
from alcore.selection import stopping

AHEAD = 200  # questions ranked in one round: minutes of answers, should a round take that long
BATCH = 20  # questions that one click brings for an audit, a review or a search
_NONE = {
    "audit": "No instance is left that an audit could take.",
    "review": "No answer is left to review.",
    "conflict": "There are no conflicts. They come from merging several people's logs.",
    "search": "No open passage has that, apart from any in the documents kept for the audit.",
}
_LAST = {
    "audit": f"The audit is done. Audit draws {BATCH} more instances, for a narrower interval.",
    "review": f"The review is done. Review brings the next {BATCH} answers.",
    "conflict": "That was the last of these conflicts.",
    "search": "That was the last passage of this search.",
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

    def follow_pool(self) -> None:
        """Start afresh if the round is stale."""
        if self.is_stale:
            self._take(*self._job()())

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


@dataclass(eq=False)
class Task:
    """A question on the agenda. It may take several screens.

    Attributes:
        tab: the queue that it is in: its kind, or "search".
        since: the number of the next record when it was put there.
        check: if it is a spot check, a number that tells it from the others.
        match: the word that a search found, if it asks about the passage around that alone.
    """

    question: Question
    tab: str
    since: int
    check: int | None = None
    match: int | None = None
    is_finished: bool = False

    def finish(self) -> None:
        self.is_finished = True

    def find(self, phrase: str, session: Session) -> None:
        """Narrow a question about a whole instance to where it has a phrase that is still open."""
        i, pending = self.question.instance, self.pending(session)
        if self.asks_all(session) and not session.data.scenes[i]:
            position = locate(phrase, session.data.words(i, pending))
            self.match = None if position is None else pending[position]

    def asks_all(self, session: Session) -> bool:
        """Whether it is about all that is open in its instance."""
        question = self.question
        covers = len(question.variables) == session.data.lengths[question.instance] > 1
        is_complete = question.kind == "ask" and (covers or session.unit == "instance")
        return is_complete or question.kind == "audit"

    def pending(self, session: Session) -> list[int]:
        """The variables that still wait for an answer."""
        question = self.question
        if question.kind in ("ask", "audit"):
            waiting = np.flatnonzero(session.waiting(question)).tolist()
            if self.match not in (None, *waiting):
                return []
            return waiting if self.asks_all(session) else sorted({*waiting} & {*question.variables})
        later = takewhile(lambda record: record["n"] >= self.since, session.actions())
        own = [r for r in later if r["instance"] == question.instance and not r["undone"]]
        touched = {t for record in own for t in record["variables"]}
        if question.kind == "conflict":
            disputed = session.row(question.instance).disputed
            return [t for t in question.variables if disputed[t] and t not in touched]
        # An answer that was mended in passing is not asked about again.
        is_over = self.is_finished or not touched.isdisjoint(question.variables)
        return [] if is_over else question.variables


class Agenda:
    """The tasks that wait, and after them the queue's. One stays first until it is answered."""

    def __init__(
        self, session: Session, queue: Queue, check_every: int, questions: Iterable[Question]
    ) -> None:
        self._session, self._queue, self._every = session, queue, check_every
        self._waiting = self._tasks(questions)
        self._count = 0

    def current(self) -> tuple[Task | None, str]:
        """The task to show now, if any is left; and if that ends an audit or the like, a note."""
        session, note = self._session, ""
        while self._waiting and not self._waiting[0].pending(session):
            note = _LAST.get(self._waiting.popleft().tab, "")
        if self._waiting:
            return self._waiting[0], ""
        self._count += 1
        is_check = bool(self._every) and self._count % self._every == 0
        if asked := self._queue.next(random=is_check):
            check = session.n_records if is_check else None
            self._waiting.append(Task(blank(*asked), "ask", session.n_records, check))
        else:
            self._waiting = self._tasks(session.conflicts() or session.audit())
        return next(iter(self._waiting), None), note

    def left(self, tab: str) -> int:
        return sum(task.tab == tab for task in self._waiting)

    def put_first(self, task: Task) -> None:
        """Go back to a task. A look at the history is over when another task comes."""
        others = (own for own in self._waiting if own is not task and own.tab != "history")
        self._waiting = deque([task, *others])

    def revisit(self, instance: int, variables: list[int]) -> None:
        """Show some variables again, to be changed."""
        self.put_first(*self._tasks([blank(instance, variables, kind="history")]))

    def switch(self, tab: str, word: str = "") -> str:
        """Take up the questions of one tab; if there are none, return why."""
        session, questions = self._session, []
        if tab == "audit":
            questions = session.audit() or session.audit(BATCH, more=True)
        elif tab == "review":
            questions = session.review(BATCH)
        elif tab == "conflict":
            questions = session.conflicts(skipped=True)
        elif tab == "search":
            questions = session.search(word, BATCH)
        if tab in _NONE and not questions:
            return _NONE[tab]
        self._waiting = self._tasks(questions, tab)
        for task in self._waiting if tab == "search" else ():
            task.find(word, session)
        return ""

    def _tasks(self, questions: Iterable[Question], tab: str = "") -> deque[Task]:
        return deque(Task(own, tab or own.kind, self._session.n_records) for own in questions)
