"""Questions that are ready at once, while another thread retrains and ranks the next ones."""

from collections.abc import Callable, Iterable
from itertools import groupby
from operator import itemgetter
from threading import Thread

import numpy as np

from alcore.annotation.session import Session
from alcore.annotation.state.trainer import Asked, Round, Trainer
from alcore.base.spaces import UNKNOWN
from alcore.selection import stopping

AHEAD = 200  # questions ranked in one round: minutes of answers, should a round take that long


class Queue:
    """The questions of the latest finished round. Call its methods with the session's lock held.

    Attributes:
        round: that round.
        rule: the stopping rule, which has seen the rounds in the background.
        error: why the last retraining failed, if it did.
    """

    def __init__(self, session: Session, on_round: Callable[[], None]) -> None:
        self._session, self._on_round = session, on_round
        self._thread: Thread | None = None
        self._watched: Trainer | None = None  # whose predictions the rule has seen
        self.rule, self.error = stopping.StoppingRule(), ""
        self._take(*self._job()())

    @property
    def is_busy(self) -> bool:
        return self._thread is not None

    @property
    def is_stale(self) -> bool:
        """Whether labels or data were added, which the round's model does not know."""
        return self._trainer is not self._session.trainer

    def follow_pool(self) -> bool:
        """Start afresh, and say so, if the round is stale."""
        if changed := self.is_stale:
            self._take(*self._job()())
        return changed

    def next(self, *, random: bool) -> Asked | None:
        """The first question that is still open. Only a queue that has run dry waits."""
        if (asked := self._first(random)) is None and self._session.sheet.askable().any():
            self._take(*self._job()())
            asked = self._first(random)
        return asked

    def retrain(self) -> None:
        """Catch up with the answers in the background."""
        is_current = self._seen == self._session.history.count and self._watched is self._trainer
        if self._thread is None and not is_current:
            self._thread = Thread(target=self._work, name="alcore-retraining", daemon=True)
            self._thread.start()

    def wait(self) -> None:
        """Return when the background has caught up. Call it without the lock."""
        while thread := self._thread:
            thread.join()

    def _first(self, random: bool) -> Asked | None:
        sheet, history, fallback = self._session.sheet, self._session.history, None
        for i, variables in self.round.random if random else self._together():
            askable = sheet.askable(sheet.batch.span(i))
            if still := [t for t in variables if askable[t]]:
                # A newer answer about the same instance may well have settled this one too.
                if random or all(record["n"] < self._seen for record in history.about(i)):
                    return i, still
                fallback = fallback or (i, still)
        return fallback

    def _together(self) -> Iterable[Asked]:
        """The ranked questions. Those about the spans of one sentence are one: it is read once."""
        if self._session.unit != "span":
            return self.round.ranked
        sentences = groupby(self.round.ranked, key=itemgetter(0))
        return ((i, sorted(t for _, own in asked for t in own)) for i, asked in sentences)

    def _job(self) -> Callable[[], tuple[Round, Trainer, int]]:
        """A round on a copy of the labels as they are now, which can run without the lock."""
        sheet, trainer = self._session.sheet, self._session.trainer
        labels, askable, seen = sheet.snapshot(), sheet.candidates(), self._session.history.count
        return lambda: (trainer.round(labels, askable, AHEAD, n_random=AHEAD), trainer, seen)

    def _take(self, round: Round, trainer: Trainer, seen: int) -> None:
        self.round, self._trainer, self._seen = round, trainer, seen

    def _work(self) -> None:
        session = self._session
        while True:
            with session.lock:
                job, trainer = self._job(), session.trainer
                # After resuming, the rule has no earlier model to compare with, so one is made.
                sheet, is_new = session.sheet, self._watched is not trainer
                earlier = sheet.snapshot(sheet.earlier(stopping.SPAN)) if is_new else None
            try:
                if earlier is not None:
                    self.rule, self._watched = stopping.StoppingRule(), trainer
                    if (n_labels := int(np.sum(earlier.given != UNKNOWN))) >= stopping.FEWEST:
                        self.rule.update(n_labels, trainer.predict(earlier))
                done, error = job(), ""
            except Exception as cause:  # no cell is running that could show it
                done, error = None, f"Retraining failed: {cause}"
            with session.lock:
                if done and done[1] is self._trainer and done[2] >= self._seen:
                    self._take(*done)
                    self.rule.update(self.round.n_labels, self.round.prediction)
                self.error = error
                if finished := not done or done[2] == session.history.count:
                    self._thread = None
                self._on_round()
                if finished:
                    return
