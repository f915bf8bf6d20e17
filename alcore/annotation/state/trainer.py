"""Retraining and ranking over the pool: one round of `simulate`, for a person."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, replace
from itertools import takewhile
from threading import RLock

import numpy as np
from sklearn.base import clone

from alcore import querying
from alcore._utils.arrays import Flags, Floats, Ints
from alcore.annotation.pool.division import Asked, Share
from alcore.base.encoding import Encoder
from alcore.base.instances import Batch
from alcore.base.learner import Learner
from alcore.base.problem import Problem
from alcore.base.spaces import UNKNOWN
from alcore.base.words import WordBatch
from alcore.data.spans import is_prefixed, split_label
from alcore.loop import Loop, Strategy
from alcore.selection.pool import Pool
from alcore.text.on_demand import TextOnDemand


@dataclass(frozen=True)
class Round:
    """A model, the questions that it ranks first, some drawn at random, and its prediction."""

    model: Learner
    ranked: list[Asked]
    random: list[Asked]
    n_labels: int
    prediction: Ints  # of the same variables in every round: all, or a large pool's sample
    margins: Floats | None  # of the open variables; `None` if there are probabilities
    has_basis: bool  # whether its predictions are worth suggesting

    def confidence(self, pool: Pool, variables: Ints) -> list[float]:
        """How sure the model is of its prediction for some variables, from 0 to 1.

        A margin has no unit, and grows with the weights, so it is told by its rank in the pool.
        """
        if self.margins is None:
            return np.minimum(pool.probabilities[variables, pool.prediction[variables]], 1).tolist()
        own = np.abs(pool.margin[variables]) * (1 - 1e-9)
        below = np.sort(self.margins).searchsorted(own)
        return (below / max(len(self.margins), 1)).tolist()


@dataclass(frozen=True)
class Snapshot:
    """All that a trainer needs of the labelling at one moment. None of it changes afterwards.

    Attributes:
        given: the labels to train on.
        working: the instances to train on and to choose questions from.
        held: the instances that no model may see, even without their labels.
        share: this person's part of the pool, if they are in a team.
        stale: the variables whose "O" was given before a type was added.
        unoffered: `[stale variable, label]`, the labels that it may therefore hide.
    """

    given: Ints
    working: Ints
    held: Flags
    share: Share | None
    stale: Ints
    unoffered: Flags

    def trains_like(self, other: "Snapshot | None") -> bool:
        if other is None or self.held is not other.held:
            return False
        ours, theirs = ((x.given, x.working, x.stale) for x in (self, other))
        return all(map(np.array_equal, ours, theirs))


class Trainer:
    """The `Loop` for a person, whose labels can also be taken back, and who may ask again.

    What it returns depends on the snapshot that it is handed, never on earlier calls, so it can
    work in another thread. A model that is fitted already is used as it is. It takes and gives
    variables and instances by their numbers in the whole pool, though its loop may have a part.

    Args:
        starts_fitted: whether the model knows something before the first label.
    """

    def __init__(
        self,
        model: Learner,
        encoder: Encoder,
        batch: Batch,
        strategy: Strategy,
        seed: int,
        *,
        starts_fitted: bool,
    ) -> None:
        self._template, self._is_fixed = model, hasattr(model, "encoder_")
        self._seed, self._starts_fitted, self._lock = seed, starts_fitted, RLock()
        self._encoder, self._batch, self._strategy = encoder, batch, strategy
        self._last: Snapshot | None = None  # of the last training that came to its end
        self._instances = np.arange(0)
        if not isinstance(batch, TextOnDemand):
            self._take_up(np.arange(len(batch)), batch)

    def spare(self) -> "Trainer":
        """Another for the same pool, to try other labels on while this keeps its model."""
        arguments = self._template, self._encoder, self._batch, self._strategy, self._seed
        return Trainer(*arguments, starts_fitted=self._starts_fitted)

    def train(self, labels: Snapshot) -> Learner:
        """A model that is fitted to these labels.

        A stale "O" would teach against the new type. So a first model is fitted without any, and
        those in which it sees that type stay hidden from the second.
        """
        with self._lock:
            if not np.array_equal(labels.working, self._instances):
                self._take_up(labels.working, self._batch.take(labels.working))
            if not self._is_fixed and not labels.trains_like(self._last):
                is_new = self._last is None or labels.held is not self._last.held
                self._last, hidden = None, labels.stale[:0]
                if np.isin(labels.given, np.flatnonzero(labels.unoffered.any(axis=0))).any():
                    self._fit(labels, labels.stale, is_new=is_new)
                    hidden = self._hiding(labels)
                self._fit(labels, hidden, is_new=is_new)
                self._last = labels
            return self._loop.model

    def predict(self, labels: Snapshot) -> Ints:
        """A round's `prediction`."""
        with self._lock:
            return self._prediction(self._pool(labels))

    def round(self, labels: Snapshot, askable: Flags, count: int, n_random: int = 0) -> Round:
        """Retrain, and choose questions."""
        with self._lock:
            pool, loop, share = self._pool(labels), self._loop, labels.share
            ranked = self._ask(loop, count, askable & ~share.common if share else askable)
            if share:
                ranked = share.mixed(ranked, labels.given, askable, count)
            ranked = (self.about(self._hiding(labels), count) + ranked)[:count]
            drawn = []
            if n_random:
                at_random = copy(loop)
                at_random.strategy = replace(loop.strategy, query=querying.random)
                at_random.order = pool.rng.permutation(len(loop.order))
                drawn = self._ask(at_random, n_random, askable)
            margins = None if pool.probabilistic else np.abs(pool.margin[askable[self._variables]])
            n_labels, has_basis = int(pool.revealed.sum()), self._has_basis()
            prediction = self._prediction(pool)
            return Round(loop.model, ranked, drawn, n_labels, prediction, margins, has_basis)

    def about(self, words: Iterable[int], count: int) -> list[Asked]:
        """A question about each of the first `count` instances that have one of these words."""
        batch, is_whole = self._batch, self._strategy.unit.name == "instance"
        asked: dict[int, list[int]] = {}
        for word in takewhile(lambda _: len(asked) < count, words):
            if (i := int(batch.owner[word])) not in asked:
                asked[i] = (
                    [*range(batch.lengths[i])] if is_whole else [int(word - batch.offsets[i])]
                )
        return list(asked.items())

    def _take_up(self, instances: Ints, batch: Batch) -> None:
        """Start a loop on some instances. A structure fills caches, so it has its own copy."""
        rng, self._last = np.random.default_rng([self._seed, 0]), None
        self._loop = Loop(clone(self._template), self._encoder, batch, self._strategy, rng)
        self._part, self._variables = self._loop.problem, self._batch.variables(instances)
        self._instances = instances
        if self._is_fixed:
            self._loop.model = self._template

    def _hiding(self, labels: Snapshot) -> Ints:
        """The stale variables at which the model predicts a label that they may hide."""
        predicted = self._loop.pool.prediction[self._variables.searchsorted(labels.stale)]
        return labels.stale[labels.unoffered[np.arange(len(predicted)), predicted]]

    def _prediction(self, pool: Pool) -> Ints:
        if not isinstance(batch := self._batch, TextOnDemand):
            return pool.prediction
        model = self._loop.model
        return model.best_values(Problem(model.structure, batch.take(batch.sample)))

    def _fit(self, labels: Snapshot, hidden: Ints, *, is_new: bool) -> None:
        loop, given = self._loop, labels.given.copy()
        given[hidden] = UNKNOWN
        given = given[self._variables]
        changed = np.flatnonzero(given != loop.problem.known)
        loop.tell(changed, given[changed])
        loop.model = clone(self._template)
        loop.retrain(self._without(labels.held[self._instances], is_new=is_new))

    def _without(self, held: Flags, *, is_new: bool) -> Problem:
        """The problem without the audited instances, as a learner may use unlabelled ones too."""
        whole = self._loop.problem
        if held.all() or not held.any():
            return whole
        if is_new:
            self._part = Problem(whole.structure, whole.batch.take(np.flatnonzero(~held)))
        known = whole.known[~held[whole.batch.owner]]
        changed = np.flatnonzero(known != self._part.known)
        self._loop.strategy.unit.reveal(self._part, changed, known[changed])
        return self._part

    def _has_basis(self) -> bool:
        """A model that has seen no label, or one type of span alone, sees it everywhere."""
        problem = self._loop.problem
        batch, labels = problem.batch, problem.structure.labels
        if self._starts_fitted or (isinstance(batch, WordBatch) and batch.suggested.shape[1]):
            return True
        seen = np.flatnonzero(np.bincount(problem.known + 1)[1:])
        return len({split_label(labels[k])[1] for k in seen}) > is_prefixed(labels)

    def _pool(self, labels: Snapshot) -> Pool:
        self.train(labels)
        n_labels = int(np.count_nonzero(labels.given != UNKNOWN))
        self._loop.rng = np.random.default_rng([self._seed, 1, n_labels])
        self._loop.look()
        return self._loop.pool

    def _ask(self, loop: Loop, count: int, askable: Flags) -> list[Asked]:
        askable = askable[self._variables]
        if not (count and askable.any()):
            return []
        batch = loop.problem.batch
        chosen = loop.ask(count * loop.strategy.unit.k, askable).first(count)
        asked: dict[int, Asked] = {}
        for v, q in zip(chosen.variables.tolist(), chosen.number.tolist(), strict=True):
            i = int(batch.owner[v])
            asked.setdefault(q, (i, []))[1].append(v - int(batch.offsets[i]))
        return [(int(self._instances[i]), sorted(positions)) for i, positions in asked.values()]
