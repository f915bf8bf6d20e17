"""What a querying function sees."""

from collections.abc import Callable
from contextlib import nullcontext
from copy import deepcopy
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import clone

from alcore._utils.arrays import Flags, Floats, Ints, read_only
from alcore.base.instances import Batch
from alcore.base.learner import Learner
from alcore.base.problem import Problem
from alcore.base.rows import Matrix
from alcore.base.spaces import UNKNOWN
from alcore.selection.cost import Cost

T = TypeVar("T")


class _cached(cached_property[T]):
    """Without Python 3.11's lock for all pools, on which the widget would wait for a ranking."""

    def __init__(self, function: Callable[[Any], T]) -> None:
        super().__init__(function)
        vars(self)["lock"] = nullcontext()


class Pool:
    """The current model's view of the training pool. It holds no hidden label.

    A query is `query(pool) -> priorities`, lowest asked first, with one priority for each of the
    `len(pool)` candidates: every variable, or for `unit="instance"` every instance. Candidates that
    are labelled already are skipped whatever their priority, and ties break at random.

    Arrays have a row for each variable, instance after instance, and are computed on first use.
    Labels appear as indices into `labels`. Inference keeps the revealed labels fixed, unless
    `simulate` was given `clamp=False`.

    Attributes:
        unit: "instance", "variable" or "span". A span is asked about by one of its variables.
        labels: the structure's labels.
        rng: a seeded NumPy generator.
        instance: the index of each variable's instance.
        lengths: the number of variables of each instance.
        cost: the prices of reading and answering.
        revealed: whether each variable's label is known.
        known: each variable's revealed label, or -1.
        askable: whether each candidate can still be asked about.
        offered: the same for each variable, whatever the unit.
        probabilistic: whether the model has `probabilities`.
        batch_size: how many candidates this round asks about.
        state: a dict that lasts from round to round of one run, for what a query remembers.
    """

    def __init__(
        self,
        model: Learner,
        problem: Problem,
        unit: str,
        rng: np.random.Generator,
        *,
        cost: Cost | None = None,
        clamp: bool = True,
        state: dict[Any, Any] | None = None,
    ) -> None:
        self._model, self._problem = model, problem
        self._fixed = problem.known.copy() if clamp else np.full_like(problem.known, UNKNOWN)
        self.unit, self.rng, self.labels = unit, rng, problem.structure.labels
        self.instance: Ints = read_only(problem.batch.owner)
        self.cost, self.lengths = cost or Cost(), read_only(problem.batch.lengths)
        self.revealed: Flags = read_only(problem.known != UNKNOWN)
        self.known: Ints = read_only(problem.known.copy())
        self.state = {} if state is None else state
        self.probabilistic = model.probabilistic
        self.batch_size, self.offered = 1, read_only(~self.revealed)

    def offer(self, count: int, askable: Flags) -> None:
        """Begin a round of `count` candidates, about flagged variables that are still open."""
        self.batch_size, self.offered = count, read_only(askable & ~self.revealed & ~self.repeated)

    def __len__(self) -> int:
        return len(self._problem.batch) if self.unit == "instance" else len(self.instance)

    @property
    def askable(self) -> Flags:
        """Whether each candidate can still be asked about."""
        if self.unit == "instance":
            return np.bincount(self.instance[self.offered], minlength=len(self)) > 0
        return self.offered & ~self.revealed

    @property
    def is_blank(self) -> bool:
        """Whether the model knows nothing yet: there is no label, and no source of suggestions."""
        return not (self.revealed.any() or self._problem.batch.has_suggestions)

    @_cached
    def model(self) -> Learner:
        """A copy of the model, as it is fitted to the revealed labels."""
        return deepcopy(self._model)

    @_cached
    def embedding(self) -> Any:
        """Each candidate's `representation`; for an instance, the mean of its variables'."""
        if self.unit != "instance":
            return self.representation
        return self.sums(self.representation, 1 / self.lengths[self.instance])

    @property
    def matrix(self) -> Matrix:
        """The features as they are kept: sparse, or rows of the user's dense table."""
        return self._problem.batch.matrix

    @_cached
    def features(self) -> sparse.csr_array:
        """The sparse feature matrix."""
        shared = self._problem.batch.features
        arrays = tuple(map(read_only, (shared.data, shared.indices, shared.indptr)))
        return sparse.csr_array(arrays, shape=shared.shape)

    @_cached
    def repeated(self) -> Flags:
        """Whether each variable is in a further copy of a sentence, which is never asked about.

        Only a `Tagger`'s pool knows its sentences. The copy with the most labels is the original.
        """
        batch = self._problem.batch
        is_copy = np.full(len(batch), batch.same_text is not None)
        if batch.same_text is not None:
            labels = np.bincount(batch.owner[self.revealed], minlength=len(batch))
            order = np.argsort(-labels, kind="stable")
            is_copy[order[np.unique(batch.same_text[order], return_index=True)[1]]] = False
        return read_only(is_copy[batch.owner])

    def vectors(self, variables: Ints) -> np.ndarray:
        """`[variable, dimension]`: word vectors, if the model is a `Tagger` with an encoder."""
        return self._problem.batch.vectors(variables)

    @_cached
    def scores(self) -> Floats:
        """`[variable, label]`: the local scores f_y(x, t), which know nothing of constraints."""
        return read_only(self._model.local_scores(self._problem.batch))

    @property
    def prediction(self) -> Ints:
        """ŷ_C: each variable's label in the best feasible labelling."""
        return read_only(self._best)

    @property
    def rival(self) -> Ints:
        """Each variable's label in the best feasible labelling that changes it; -1 if none does."""
        return read_only(self._rivals[0])

    @property
    def margin(self) -> Floats:
        """How far that labelling trails the best; inf for a forced or revealed variable."""
        return read_only(self._rivals[1])

    @_cached
    def max_marginals(self) -> Floats:
        """`[variable, label]`: the best feasible total with that label there, else -inf."""
        return read_only(self._problem.max_marginals(self._masked, self._model.joint_))

    @property
    def probabilities(self) -> Floats:
        """`[variable, label]`: marginal probabilities, if the model is probabilistic."""
        return read_only(self._posterior[0])

    @property
    def confidence(self) -> Floats:
        """The probability of each instance's prediction, if the model is probabilistic."""
        return read_only(self._posterior[1])

    def alternative(self, *, hold: bool = False) -> Ints:
        """Each variable's top-scoring feasible label besides the prediction; -1 if it has none.

        With `hold`, it must be feasible while the other variables keep their predictions.
        """
        return self._problem.alternatives(self._masked, self._model.joint_, self._best, hold=hold)

    def assuming(self, variables: Flags) -> "Pool":
        """The pool as it would be if the flagged variables were revealed to be as predicted."""
        other = self._like(self._model, self._problem)
        other._fixed = np.where(variables, self._best, self._fixed)
        other.revealed = read_only(self.revealed | variables)
        vars(other).update(scores=self.scores, _best=self._best)  # neither of them changes
        return other

    def refit(self, model: Learner | None = None, *, instances: ArrayLike | None = None) -> "Pool":
        """The pool as another model sees it, once that is trained on the revealed labels.

        Args:
            model: a learner with the same labels; by default a new copy of the pool's own.
            instances: those to train on, with repeats if wanted; by default all.
        """
        problem, batch = self._problem, self._problem.batch
        if model is not None:
            if not isinstance(model, Learner) or model.structure.labels != self.labels:
                raise ValueError(f"refit needs a learner of the labels {list(self.labels)}")
            if model.reads_text and batch.same_text is None:
                raise ValueError("refit cannot train a Tagger on a pool without text")
            model.check_params()
            problem = _revealed(model, batch, self.known)
        model, trained_on = clone(self._model if model is None else model), problem
        if instances is not None:
            chosen = np.arange(len(batch))[
                np.asarray(instances, None if np.size(instances) else int)
            ]
            trained_on = _revealed(model, batch.take(chosen), self.known[batch.variables(chosen)])
        model.train_on(trained_on, self._model.encoder_)
        return self._like(model, problem)

    def in_order(self, candidates: ArrayLike) -> Floats:
        """The priorities that ask these candidates first, in this order."""
        chosen, priorities = np.asarray(candidates), np.full(len(self), np.inf)
        if chosen.ndim != 1 or (chosen.size and chosen.dtype.kind not in "iu"):
            raise ValueError(f"in_order takes the indices of candidates, not {candidates!r:.60}")
        np.minimum.at(priorities, chosen.astype(int), np.arange(len(chosen), dtype=float))
        return priorities

    def mean(self, values: ArrayLike) -> Floats:
        """For each instance, the mean of its hidden variables' finite values; inf if none."""
        values = np.asarray(values, dtype=float)
        counted, n = np.isfinite(values) & ~self.revealed, len(self._problem.batch)
        sums = np.bincount(self.instance, np.where(counted, values, 0), minlength=n)
        counts = np.bincount(self.instance, counted, minlength=n)
        return np.where(counts > 0, sums / np.maximum(counts, 1), np.inf)

    def min(self, values: ArrayLike) -> Floats:
        """For each instance, the least of its hidden variables' values; inf if none."""
        least = np.full(len(self._problem.batch), np.inf)
        np.minimum.at(least, self.instance, np.where(self.revealed, np.inf, values))
        return least

    @_cached
    def representation(self) -> Any:
        """A dense or sparse row for each variable: a `Tagger`'s word vector, or the features."""
        batch = self._problem.batch
        vectors = batch.vectors(np.arange(batch.n_variables))
        return vectors if vectors.shape[1] else batch.plain(dense=batch.came_dense)

    def sums(self, rows: Any, weights: Floats) -> Any:
        """For each instance, the weighted sum of its variables' rows."""
        n, offsets = len(weights), self._problem.batch.offsets
        owners = (weights.astype(rows.dtype), np.arange(n), offsets)
        return sparse.csr_array(owners, shape=(len(offsets) - 1, n)) @ rows

    def _like(self, model: Learner, problem: Problem) -> "Pool":
        other = Pool(model, problem, self.unit, self.rng, cost=self.cost, state=self.state)
        other._fixed, other.offered, other.batch_size = self._fixed, self.offered, self.batch_size
        return other

    @_cached
    def _masked(self) -> Floats:
        return self._problem.masked(self.scores, self._fixed)

    @_cached
    def _best(self) -> Ints:
        return self._problem.decode(self._masked, self._model.joint_)

    @_cached
    def _rivals(self) -> tuple[Ints, Floats]:
        return self._problem.rivals(self._masked, self._model.joint_, self._best)

    @_cached
    def _posterior(self) -> tuple[Floats, Floats]:
        self._model.need_probabilities("this query")
        return self._model.posterior_of(self._problem, self._masked, self._best)


Query = Callable[[Pool], ArrayLike]


def _revealed(model: Learner, batch: Batch, known: Ints) -> Problem:
    problem, given = Problem(model.structure, batch), np.flatnonzero(known != UNKNOWN)
    problem.reveal(given, known[given])
    return problem
