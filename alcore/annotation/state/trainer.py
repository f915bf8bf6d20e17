"""Retraining and ranking over the whole pool: one round of `simulate`, for a person."""

from dataclasses import dataclass
from threading import RLock

import numpy as np
from sklearn.base import clone

from alcore import querying
from alcore._utils.arrays import Flags, Floats, Ints
from alcore.annotation.state.shares import Asked as Asked
from alcore.annotation.state.shares import Share
from alcore.base.encoding import Encoder
from alcore.base.instances import Batch
from alcore.base.learner import Learner
from alcore.base.problem import Problem
from alcore.base.spaces import UNKNOWN
from alcore.base.words import WordBatch
from alcore.data.spans import is_prefixed, split_label
from alcore.loop import Strategy
from alcore.selection.pool import Pool
from alcore.selection.questions import choose


@dataclass(frozen=True)
class Round:
    """A model, the questions that it ranks first, some drawn at random, and its prediction."""

    model: Learner
    ranked: list[Asked]
    random: list[Asked]
    n_labels: int
    prediction: Ints
    margins: Floats | None  # of the open variables; `None` if there are probabilities
    has_basis: bool  # whether its predictions are worth suggesting

    def confidence(self, pool: Pool, variables: Ints) -> list[float]:
        """How sure the model is of its prediction for some variables, from 0 to 1.

        A margin has no unit, and grows with the weights, so it is told by its rank in the pool.
        """
        if self.margins is None:
            return np.minimum(pool.probabilities[variables, pool.prediction[variables]], 1).tolist()
        own = np.abs(pool.margin[variables]) * (1 - 1e-9)
        if len(own) < 100:  # cheaper than sorting the pool
            below = np.array([np.count_nonzero(self.margins < margin) for margin in own])
        else:
            below = np.sort(self.margins).searchsorted(own)
        return (below / max(len(self.margins), 1)).tolist()


class Trainer:
    """What it returns depends on the labels that it is handed, never on earlier calls.

    It shares nothing that changes with a `Sheet`, so it can work in another thread. A model that
    is fitted already is used as it is.

    Attributes:
        hidden: the audited variables, which no model is trained on. Replace it; never change it.
        share: this person's part of the pool, if they are in a team.
        starts_fitted: whether the model knows something before the first label.
    """

    def __init__(
        self, model: Learner, encoder: Encoder, batch: Batch, strategy: Strategy, seed: int
    ) -> None:
        # A structure fills caches as it works, so this thread has its own copy.
        self._template, self._encoder, self._strategy = clone(model), encoder, strategy
        self._problem = Problem(self._template.structure, batch)
        self._fitted = model if hasattr(model, "encoder_") else None
        self._model: Learner | None = None
        self._lock = RLock()
        self._seed = seed
        self.hidden: Flags = np.zeros(batch.n_variables, dtype=bool)
        self.share: Share | None = None
        self.starts_fitted = False
        self._seen: tuple[Flags, Problem] = self.hidden, self._problem
        self._state: dict[object, object] = {}  # what a query keeps between its rounds
        self._order = strategy.tie_order(batch, np.random.default_rng([seed, 0]))

    def spare(self) -> "Trainer":
        """Another for the same pool, to try other labels on while this keeps its model."""
        model, batch = self._fitted or self._template, self._problem.batch
        other = Trainer(model, self._encoder, batch, self._strategy, self._seed)
        other.hidden = self.hidden
        return other

    def train(self, given: Ints) -> Learner:
        """A model that is fitted to these labels."""
        if self._fitted is not None:
            return self._fitted
        with self._lock:
            problem, hidden = self._problem, self.hidden
            given = np.where(hidden, UNKNOWN, given)
            changed = np.flatnonzero(given != problem.known)
            if len(changed) or self._model is None or self._seen[0] is not hidden:
                self._model = None
                self._strategy.reveal(problem, changed, given[changed])
                model = clone(self._template)
                model._train(self._without(hidden))
                model.encoder_, model.n_relaxed_ = self._encoder, len(problem.relaxed)
                self._model = model
            return self._model

    def predict(self, given: Ints) -> Ints:
        """The best value of every variable that agrees with the given ones."""
        with self._lock:
            return self._pool(given).prediction

    def round(self, given: Ints, askable: Flags, count: int, n_random: int = 0) -> Round:
        """Retrain, and choose questions."""
        with self._lock:
            pool = self._pool(given)
            own = askable & ~self.share.common if self.share else askable
            ranked = self._choose(pool, self._strategy.query, count, own, self._order)
            if self.share:
                ranked = self.share.mixed(ranked, self._problem.known, askable, count)
            drawn = []
            if n_random:
                order = pool.rng.permutation(len(self._order))
                drawn = self._choose(pool, querying.random, n_random, askable, order)
            model, n_labels = pool._model, int(pool.revealed.sum())
            margins = None if model.probabilistic else np.abs(pool.margin[askable])
            return Round(
                model, ranked, drawn, n_labels, pool.prediction, margins, self._has_basis()
            )

    def _without(self, hidden: Flags) -> Problem:
        """The problem without the audited instances, as a learner may use unlabelled ones too."""
        whole = self._problem
        if self._seen[0] is not hidden:
            self._seen = hidden, whole
            if hidden.any() and not hidden.all():
                kept = np.setdiff1d(np.arange(len(whole.batch)), whole.batch.owner[hidden])
                self._seen = hidden, Problem(whole.structure, whole.batch.take(kept))
        if (part := self._seen[1]) is not whole:
            known = whole.known[~hidden]
            changed = np.flatnonzero(known != part.known)
            self._strategy.reveal(part, changed, known[changed])
        return part

    def _has_basis(self) -> bool:
        """A model that has seen no label, or one type of span alone, sees it everywhere."""
        batch, labels = self._problem.batch, self._problem.structure.labels
        has_suggestions = isinstance(batch, WordBatch) and batch.suggested.shape[1]
        if has_suggestions or self.starts_fitted:
            return True
        seen = np.flatnonzero(np.bincount(self._problem.known + 1)[1:])
        return len({split_label(labels[k])[1] for k in seen}) > is_prefixed(labels)

    def _pool(self, given: Ints) -> Pool:
        model = self.train(given)
        rng = np.random.default_rng([self._seed, 1, int((self._problem.known >= 0).sum())])
        unit, cost = self._strategy.unit, self._strategy.cost
        return Pool(model, self._problem, unit, rng, cost=cost, state=self._state)

    def _choose(
        self, pool: Pool, query: querying.Query, count: int, askable: Flags, order: Ints
    ) -> list[Asked]:
        if not askable.any():
            return []
        batch, k = self._problem.batch, self._strategy.k
        variables, question = choose(pool, query, count * k, askable, order, k=k)
        asked: dict[int, Asked] = {}
        for v, q in zip(variables.tolist(), question.tolist(), strict=True):
            i = int(batch.owner[v])
            asked.setdefault(q, (i, []))[1].append(v - int(batch.offsets[i]))
        return [(i, sorted(positions)) for _, (i, positions) in sorted(asked.items())[:count]]
