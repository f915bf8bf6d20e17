"""The labels of a pool so far. An answer costs inference on its own instance only."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from alcore._utils.arrays import Flags, Floats, Ints
from alcore._utils.json_lines import Record
from alcore.annotation.log.history import History
from alcore.annotation.pool.data import Data
from alcore.annotation.pool.division import Reserve, Share, WorkingSet
from alcore.annotation.state.replay import FROM_THE_START, YOU, Replay
from alcore.annotation.state.trainer import Snapshot
from alcore.base.instances import Batch
from alcore.base.problem import Problem
from alcore.base.spaces import UNKNOWN
from alcore.base.structure import Structure
from alcore.data.spans import OUTSIDE, is_prefixed, spans, split_label
from alcore.text.on_demand import TextOnDemand

_AT_ONCE = 1000  # instances in one pass of inference, which bounds its memory


@dataclass(frozen=True)
class Question:
    """Variables of one instance to label.

    Attributes:
        instance: its index in the whole pool.
        variables: their positions in it.
        suggestion: the model's label for each, or `None` if it has no basis for one.
        confidence: from 0 to 1 for each: its probability if the model has one, and else the share
            of the pool's open variables whose margin is smaller.
        kind: "ask", "audit", "review" or "conflict".
        span: the start, end and type that the model sees around the most doubtful variable, if
            answers are spans.
        spans: all those of the instance: the ones that it has, and the ones that are suggested.
        opinions: where merged logs differ, each person's labels by their name.
    """

    instance: int
    variables: list[int]
    suggestion: list[Any]
    confidence: list[float]
    kind: str = field(default="ask", kw_only=True)
    span: tuple[int, int, Any] | None = field(default=None, kw_only=True)
    spans: list[tuple[int, int, Any]] = field(default_factory=list, kw_only=True)
    opinions: dict[str, list[Any]] = field(default_factory=dict, kw_only=True)


@dataclass(frozen=True)
class Row:
    """One instance as it stands: copies of what a `Sheet` has under these names.

    A stale variable keeps its label, but is `open` and `askable` too.
    """

    structure: Structure
    given: Ints
    known: Ints
    open: Flags
    askable: Flags
    disputed: Flags
    is_audited: bool
    is_held: bool
    last_record: int  # the number of the latest record about it

    def labels(self, variables: list[int] | slice = slice(None)) -> list[Any]:
        """The given labels."""
        return named(self.structure, self.given[variables])


class Sheet:
    """A value for each variable of a pool, or `UNKNOWN`: what the history adds up to.

    Only `follow` changes it, and only the `Session` calls that.

    Attributes:
        data: the pool, with its text.
        batch: the same, encoded; or for a large pool of text, ready to encode what is taken.
        start: the labels from `y`.
        given: those, overlaid with the user's answers.
        inferred: the only value that the rules leave to a variable without a given one, or
            the value that it has in a copy of its instance.
        skipped: whether the user declined to label it.
        whole: whether it was given as part of a span with both its ends.
        turn: the number of the record that gave it.
        confirmed: that of the last record that gave it, or gave it again.
        checked: that of the record in which the user reviewed or kept it.
        disputed: whether merged logs differ about it. It then has no value.
        stale: whether it is an "O" that was given before a type was added, and so may hide one.
        in_spans: whether answers are spans, with both their ends.
        has_spans: whether they are, or the labels write entities.
        audited: the instances that were drawn for the audit, in that order.
        is_audited: for each instance, whether it is one of those or a copy of one.
        held: for each instance, whether it is kept from training: those, and their documents.
        mine: for each instance, whether it is in the user's share of the pool.
        originals: for each instance, the first that is the same.
        follows: for each instance, itself or the copy whose labels it takes.
    """

    def __init__(
        self,
        structure: Structure,
        data: Data,
        batch: Batch,
        start: Ints,
        history: History,
        originals: Ints,
        unit: str,
        seed: int,
    ) -> None:
        self.structure, self.data, self.batch = structure, data, batch
        self.start, self.history = start, history
        self.reserve = Reserve.of(data, by_tokens=history.lots_by_tokens)
        self._working: WorkingSet | None = None
        if isinstance(batch, TextOnDemand):
            self._working = WorkingSet(data, batch, self.reserve.documents, seed)
        self.given, self.inferred = start.copy(), np.full_like(start, UNKNOWN)
        self.skipped, self.disputed, self.stale = np.zeros((3, len(start)), dtype=bool)
        self._repeated, self.mine = np.zeros_like(self.skipped), np.ones(len(batch), dtype=bool)
        self._share: Share | None = None
        self.turn, self.confirmed, self.checked = np.full((3, len(start)), FROM_THE_START)
        # Then no label breaks a rule, and none settles another.
        self._is_free = structure.unrestricted and len(structure.labels) > 1 and not batch.shapes
        self.in_spans = unit == "span" or (unit == "instance" and batch.same_text is not None)
        self.has_spans = self.in_spans or is_prefixed(structure.labels)
        self.whole, self._forced = (start != UNKNOWN) & self.in_spans, self.inferred.copy()
        self.originals, self.follows = originals, np.arange(len(batch))
        self._copies: dict[int, list[int]] = {}
        for i in np.flatnonzero(originals != self.follows).tolist():
            self._copies.setdefault(int(originals[i]), [originals[i]]).append(i)
        self.relaxed: dict[int, list[str]] = {}
        for i in self._answered():
            self._replay(i)
        for some in chunks(np.arange(len(batch))):
            self._infer(some)
        for i in self._copies:
            self._follow_copies(i)
        self._hold()
        self._assign_share()

    def follow(self, records: list[Record]) -> None:
        """Come up to date with the history, in which these records were written or undone."""
        instances = list({record["instance"] for record in records if "instance" in record})
        for i in instances:
            self._replay(i)
        for some in chunks(np.array(instances)):
            self._infer(some)
        for i in instances:
            self._follow_copies(i)
        events = {record["event"] for record in records}
        if "audit" in events:
            self._hold()
        if "person" in events:
            self._assign_share()

    def row(self, i: int) -> Row:
        """Instance i as it stands."""
        span = self.batch.span(i)
        return Row(
            self.structure,
            given=self.given[span].copy(),
            known=self.known(span),
            open=self.open(span) | self.stale[span],
            askable=self.askable(span) | (self.stale[span] & ~self.held[i]),
            disputed=self.disputed[span].copy(),
            is_audited=bool(self.is_audited[i]),
            is_held=bool(self.held[i]),
            last_record=max((r["n"] for r in self.history.about(i)), default=FROM_THE_START),
        )

    def lots(self, salt: str) -> Floats:
        """For each instance, its `hash_fractions` as this log has always drawn them."""
        return self.data.hash_fractions(salt, by_tokens=self.history.lots_by_tokens)

    def trainable(self) -> Ints:
        """`given` without the audit's labels."""
        return np.where(self.held[self.batch.owner], UNKNOWN, self.given)

    def working(self, given: Ints, fewest: int = 0, ahead: int = 0) -> Ints:
        """The instances that a model works on: all, or else the working set and the labelled ones.

        Args:
            given: the labels to train on.
            fewest: so many questions are wanted.
            ahead: as it will be after so many more answered words.
        """
        if self._working is None:
            return np.arange(len(self.batch))
        n_answered = int(np.count_nonzero((self.given != self.start) | self.skipped)) + ahead
        is_taken = self.any(given != UNKNOWN)
        is_taken[self._working.instances(self.candidates(), n_answered, fewest)] = True
        return np.flatnonzero(is_taken)

    def snapshot(self, given: Ints | None = None, *, fewest: int = 0) -> Snapshot:
        """What a trainer takes: by default the labels as they are now."""
        given = self.trainable() if given is None else given
        stale = np.flatnonzero(self.stale & (given != UNKNOWN))
        working = self.working(given, fewest)
        return Snapshot(given, working, self.held, self._share, stale, self.unoffered(stale))

    def unoffered(self, variables: Ints) -> Flags:
        """`[variable, label]`: whether the label came after the variable's answer."""
        labels = self.structure.labels
        numbers, which = np.unique(self.confirmed[variables], return_inverse=True)
        lacked = (self.history.lacked(n, labels) for n in numbers.tolist())
        table = np.array([[label in own for label in labels] for own in lacked], bool)
        return table.reshape(-1, len(labels))[which]

    def replaced(self) -> Ints:
        """`start` where the user has answered or cleared it since the log was opened."""
        is_new = np.zeros(len(self.start), dtype=bool)
        for record in self.history.placed():
            if record["n"] >= self.history.first_new and record["event"] in ("answer", "correct"):
                is_new[self.batch.span(record["instance"])][record["variables"]] = True
        return np.where(is_new, self.start, UNKNOWN)

    def known(self, span: slice = slice(None)) -> Ints:
        """The given and the inferred values."""
        return np.maximum(self.given[span], self.inferred[span])

    def open(self, span: slice = slice(None)) -> Flags:
        """The variables that have no label, and were not skipped."""
        return (self.known(span) == UNKNOWN) & ~self.skipped[span]

    def askable(self, span: slice = slice(None)) -> Flags:
        """The variables that are still worth a question."""
        owner = self.batch.owner[span]
        is_free = self.mine[owner] & ~self.is_audited[owner] & ~self._repeated[span]
        return self.open(span) & is_free & ~self.disputed[span]

    def candidates(self) -> Flags:
        """What to choose questions from. What is set aside comes only when nothing else is left."""
        askable = self.askable()
        first = askable & ~(self.reserve.is_reserved | self.held)[self.batch.owner]
        return first if first.any() else askable

    def any(self, flags: Flags) -> Flags:
        """For each instance, whether one of its variables is flagged."""
        return np.bincount(self.batch.owner[flags], minlength=len(self.batch)) > 0

    def distinct(self, instances: Ints) -> Ints:
        """Some instances without those that are copies of an earlier one."""
        return instances[np.sort(np.unique(self.originals[instances], return_index=True)[1])]

    def lacked(self, i: int) -> dict[int, list[Any]]:
        """For each record that confirmed a label of instance i, the labels that have come since."""
        span, labels = self.batch.span(i), self.structure.labels
        numbers = np.unique(self.confirmed[span][self.given[span] != UNKNOWN]).tolist()
        return {
            n: self._unseen_at_start() if n == FROM_THE_START else self.history.lacked(n, labels)
            for n in numbers
        }

    def outdated(self, i: int) -> Flags:
        """The variables of instance i that were labelled before a label was added."""
        span, numbers = self.batch.span(i), [n for n, own in self.lacked(i).items() if own]
        return np.isin(self.confirmed[span], numbers) & (self.given[span] != UNKNOWN)

    def is_passed_over(self, i: int) -> bool:
        """Whether the user skipped the audit's question that a new label opened again."""
        span = self.batch.span(i)
        is_kept: Flags = self.checked[span] > self.confirmed[span]
        return bool(is_kept.any() and (is_kept & self.outdated(i)).any())

    def to_recheck(self, i: int) -> Flags:
        """The variables of an audited instance that wait to be looked at for a new label."""
        return self.outdated(i) & (not self.is_passed_over(i))

    def waiting(self, question: Question) -> Flags:
        """The variables of a question's instance that wait for an answer of its kind."""
        span = self.batch.span(question.instance)
        if question.kind == "conflict":
            return self.disputed[span].copy()
        if question.kind == "audit":
            return self.open(span) | self.to_recheck(question.instance)
        if question.kind == "review":
            return ~self.is_reviewed(np.arange(span.start, span.stop))
        return self.open(span) | self.stale[span]

    def is_reviewed(self, variables: Ints) -> Flags:
        """Whether the user has reviewed or kept each label since the last label was added."""
        numbers = set(self.checked[variables].tolist()) - {FROM_THE_START}
        labels = self.structure.labels
        current = [n for n in numbers if not self.history.lacked(n, labels)]
        return np.isin(self.checked[variables], current)

    def named(self, values: Ints) -> list[Any]:
        """The labels of one instance's values."""
        return named(self.structure, values)

    def earlier(self, share: float) -> Ints:
        """`trainable` without the latest answers, so that this share of it is left."""
        given = self.trainable()
        left = np.count_nonzero(given != UNKNOWN)
        wanted = share * left
        for record in reversed(self.history.placed()):
            if left <= wanted:
                break
            own = given[self.batch.span(record["instance"])]
            left -= np.count_nonzero(own[record["variables"]] != UNKNOWN)
            own[record["variables"]] = UNKNOWN
        return given

    def replay(self, i: int) -> Replay:
        """Who said what about instance i."""
        history, start = self.history, self.start[self.batch.span(i)]
        return Replay(self.structure, start, history.about(i), history.where, history.name or YOU)

    def independent(self) -> dict[str, Ints]:
        """By name, the values that each person gave without having seen the others'."""
        people = defaultdict[str, Ints](lambda: np.full_like(self.given, UNKNOWN))
        people |= {name: np.full_like(self.given, UNKNOWN) for name in self.history.merged}
        for i in self._answered():
            for name, opinion in self.replay(i).independent.items():
                if (opinion.values != UNKNOWN).any():
                    people[name][self.batch.span(i)] = opinion.values
        return people

    def question(self, i: int, variables: list[int], kind: str = "ask") -> Question:
        """A question without a suggestion, with what people have said of its instance."""
        span = self.batch.span(i)
        opinions = self.replay(i).opinions if self.disputed[span].any() else {}
        said = {name: self.named(x.values[variables]) for name, x in opinions.items()}
        said = {name: y for name, y in said.items() if y.count(None) < len(y)}
        own = spans(self.named(self.known(span))) if self.has_spans else []
        return blank(i, variables, kind=kind, spans=own, opinions=said)

    def conflicts(self, *, skipped: bool) -> list[Question]:
        """A question for each run of disputed variables; with `skipped`, also for those."""
        variables = np.flatnonzero(self.disputed & (skipped | ~self.skipped))
        owner, questions = self.batch.owner[variables], []
        breaks = np.flatnonzero((np.diff(variables) > 1) | (np.diff(owner) > 0)) + 1
        for run in np.split(variables, breaks) if len(variables) else ():
            i = int(self.batch.owner[run[0]])
            questions.append(self.question(i, (run - self.batch.offsets[i]).tolist(), "conflict"))
        return questions

    def span_counts(self) -> dict[Any, int]:
        """How many spans of each type are given; of plain labels, how many of each."""
        labels = self.structure.labels
        counts = np.bincount(self.given + 1, minlength=len(labels) + 1)[1:].tolist()
        found: dict[Any, int] = defaultdict(int)
        for label, n in zip(labels, counts, strict=True):
            prefix, kind = split_label(label)
            found[kind] += n * (prefix in ("", "B", "S"))
        return {kind: n for kind, n in found.items() if kind != OUTSIDE}

    def broken(self, i: int, given: Ints) -> list[str]:
        """The rules that instance i would break with these values, and does not break yet."""
        rules = [] if self._is_free else self._problem(np.array([i]), given).relaxed.get(0, [])
        return [rule for rule in rules if rule not in self.relaxed.get(i, ())]

    def _problem(self, instances: Ints, given: Ints) -> Problem:
        """Some instances alone, with these values revealed: for the rules, which need no model."""
        return revealed(self.structure, Batch.take(self.batch, instances), given)

    def _answered(self) -> set[int]:
        return {record["instance"] for record in self.history.placed()}

    def _hold(self) -> None:
        records = self.history.audits
        marked = self.reserve.was_audited
        drawn = np.append(np.flatnonzero(marked), [r["instance"] for r in records]).astype(np.int64)
        self.audited = self.distinct(drawn)
        self.is_audited = np.isin(self.originals, self.originals[drawn])
        # Where sentences were drawn alone, the labels around them stay training data.
        apart = np.array([r["instance"] for r in records if r.get("document")], np.int64)
        self.held = self.is_audited | self.reserve.with_groups(apart)
        self.held |= self.reserve.with_groups(marked) & ~self.any(self.start != UNKNOWN)

    def _assign_share(self) -> None:
        """Keep the questions to the user's share of the pool."""
        if self.history.person.get("team"):
            self._share = Share(self.history.person, self.lots("team"), self.batch, self.start)
            self.mine = self._share.mine

    def _replay(self, i: int) -> None:
        span, replay = self.batch.span(i), self.replay(i)
        for disputed in replay.disputes():
            if not (replay.others and self._clashes(i, replay, disputed)):
                break
        joined = replay.joined(disputed)
        has_label = joined.values != UNKNOWN
        self.given[span], self.skipped[span] = joined.values, replay.skipped & ~has_label
        self.whole[span] = (joined.whole | self.in_spans) & has_label
        self.turn[span], self.confirmed[span] = joined.turn, joined.confirmed
        self.checked[span], self.disputed[span] = replay.checked, disputed
        self.stale[span] = False
        if OUTSIDE in self.structure.index and is_prefixed(self.structure.labels):
            is_outside = joined.values == self.structure.index[OUTSIDE]
            outside = span.start + np.flatnonzero(is_outside & (joined.confirmed != FROM_THE_START))
            self.stale[outside] = self.unoffered(outside).any(axis=1) & ~self.is_reviewed(outside)

    def _unseen_at_start(self) -> list[Any]:
        """The labels of the types that answers have, and `y` has not: those came after it."""
        labels = self.structure.labels
        first, now = (
            np.bincount(x + 1, minlength=len(labels) + 1) for x in (self.start, self.given)
        )
        old = {split_label(labels[k])[1] for k in np.flatnonzero(first[1:])}
        new = {split_label(labels[k])[1] for k in np.flatnonzero(now[1:])} - old - {OUTSIDE}
        return [label for label in labels if split_label(label)[1] in new]

    def _clashes(self, i: int, replay: Replay, disputed: Flags) -> bool:
        """Whether labels from several logs, which differ nowhere, break a rule together."""
        if self._is_free or (len(replay.opinions) < 2 and (replay.start == UNKNOWN).all()):
            return False
        try:
            relaxed = self._problem(np.array([i]), replay.joined(disputed).values).relaxed
        except ValueError:
            return True
        return bool(relaxed) and not replay.is_overruled and len(replay.opinions) > 1

    def _follow_copies(self, i: int) -> None:
        """Of equal instances, only the one with the most labels is asked about.

        The others take its labels, unless they were given some that it lacks.
        """
        if (copies := self._copies.get(int(self.originals[i]))) is None:
            return
        members = np.array(copies)
        rows = self.batch.variables(members).reshape(len(members), self.batch.lengths[i])
        given = self.given[rows]
        n_answered = ((given != UNKNOWN) | self.disputed[rows]).sum(axis=1)
        lead = (n_answered + self.skipped[rows].any(axis=1) / 2).argmax()
        agrees = ((given == UNKNOWN) | (given == given[lead])).all(axis=1)
        self.follows[members] = np.where(agrees, members[lead], members)
        known = np.maximum(given, self._forced[rows])
        known[agrees] = known[lead]
        self.inferred[rows] = np.where(given == UNKNOWN, known, UNKNOWN)
        self._repeated[rows] = (members != members[lead])[:, None]

    def _infer(self, instances: Ints) -> None:
        if self._is_free:
            return
        variables = self.batch.variables(instances)
        problem = self._problem(instances, self.given[variables])
        for j, i in enumerate(instances.tolist()):
            self.relaxed.pop(i, None)
            if j in problem.relaxed:
                self.relaxed[i] = problem.relaxed[j]
        # A beam that misses every other labelling does not prove that there is none.
        if self.structure.exact and len(variables):
            scores = problem.masked(np.zeros(problem.allowed.shape), problem.known)  # all tie
            joint = np.zeros(problem.n_joint)
            best = problem.decode(scores, joint)
            forced = (problem.rivals(scores, joint, best)[0] < 0) & (problem.known == UNKNOWN)
            forced &= ~self.disputed[variables]
            self.inferred[variables] = self._forced[variables] = np.where(forced, best, UNKNOWN)


def blank(instance: int, variables: list[int], **more: Any) -> Question:
    """A question without a suggestion."""
    return Question(instance, variables, [None] * len(variables), [0.0] * len(variables), **more)


def named(structure: Structure, values: Ints) -> list[Any]:
    """The labels of one instance's values."""
    return structure.name(values, np.array([0, len(values)]))[0]


def span_around(labels: Sequence[Any], t: int) -> tuple[int, int, Any]:
    """The start, end and type of the span that holds position t. An "O" is one of its own."""
    return next((span for span in spans(labels) if span[0] <= t < span[1]), (t, t + 1, OUTSIDE))


def chunks(instances: Ints) -> list[Ints]:
    """The instances in parts, for one pass of inference each."""
    return [instances[first : first + _AT_ONCE] for first in range(0, len(instances), _AT_ONCE)]


def revealed(structure: Structure, batch: Batch, values: Ints) -> Problem:
    """A problem with these values, of which some may be `UNKNOWN`."""
    problem, variables = Problem(structure, batch), np.flatnonzero(values != UNKNOWN)
    problem.reveal(variables, values[variables])
    return problem
