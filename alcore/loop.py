"""The active-learning loop of Roth & Small (2006, §3): query, label, retrain.

`Loop` has the three steps. `Run` plays them with gold labels as the expert, and `ActiveLearner`
with a person.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from alcore import querying
from alcore._utils.arrays import Flags, Floats, Ints
from alcore.base.encoding import Encoder
from alcore.base.instances import Batch
from alcore.base.learner import Learner
from alcore.base.problem import Problem
from alcore.base.spaces import UNKNOWN
from alcore.base.splits import Metric, Split
from alcore.selection.cost import SLACK, Cost, Seconds
from alcore.selection.pool import Pool, Query
from alcore.selection.stopping import StoppingRule
from alcore.selection.units import Questions, Unit, unit_for

COLUMNS = (
    *("query", "unit", "fold", "round", "n_instances", "n_variables", "cost", "accuracy"),
    *("instance_accuracy", "m_hamming", "m_global", "n_relaxed", "stop"),
)


def m_hamming(losses: Floats) -> float:
    """M_Hamming: the mean Hamming loss H(h, x) = Σ_t I[ŷ_t ≠ y_t] over all questions (§4.2).

    `losses` has each question's H, by the model that asked it.
    """
    return float(np.mean(losses))


def m_global(losses: Floats) -> float:
    """M_global: the mean global loss G(h, x) = I[ŷ ≠ y] over all questions (§4.2)."""
    return float(np.mean(losses > 0))


@dataclass(frozen=True)
class Strategy:
    """How questions are chosen: by which `query`, about which `unit`, and at what `cost`."""

    query: Query
    unit: Unit
    cost: Cost

    @classmethod
    def checked(
        cls, model: Learner, query: str | Query | None, unit: str | None, k: int, cost: Cost | None
    ) -> Self:
        """Refuse now what would otherwise fail only once this query has its turn.

        Without a `unit` or a `query`, it takes the one that suits the model.
        """
        if not isinstance(model, Learner):
            raise ValueError(f"model must be a learner such as Perceptron, not {model!r:.60}")
        model.check_params()
        about = unit_for(model, unit, k)
        function = querying.resolve(about.usual_query if query is None else query, about.name)
        if function is querying.binary and (n_labels := len(model.structure.labels)) > 2:
            raise ValueError(f"the query 'binary' needs 2 labels, not {n_labels}")
        if function in querying.NEED_PROBABILITIES:
            model.need_probabilities(f"the query {function.__name__!r}")
        if not isinstance(cost, Cost | None):
            raise ValueError(f"cost must be a Cost, such as Cost(read=5), not {cost!r:.60}")
        if isinstance(cost, Seconds) and not about.is_text:
            raise ValueError("Seconds prices text: it needs a Tagger or unit='span'. Pass a Cost")
        return cls(function, about, cost or Cost())


class Loop:
    """A pool of instances, the labels that an expert has given so far, and a model of them.

    Attributes:
        model: what `retrain` fits.
        problem: the instances with the given labels. It never holds a hidden one.
        pool: what the query sees, from the first `retrain` or `look` on.
        order: all the candidates, in the random order in which ties between them break.
        rng: the generator of that order, and of the query.
    """

    pool: Pool

    def __init__(
        self,
        model: Learner,
        encoder: Encoder,
        batch: Batch,
        strategy: Strategy,
        rng: np.random.Generator,
        *,
        clamp: bool = True,
    ) -> None:
        self.model, self.encoder, self.strategy, self.rng = model, encoder, strategy, rng
        self.problem = Problem(model.structure, batch)
        self.order = rng.permutation(strategy.unit.n_candidates(batch))
        self._clamp = clamp
        self._state: dict[Any, Any] = {}  # what the query keeps between rounds

    def ask(self, count: int, askable: Flags) -> Questions:
        """Query: the `count` candidates of lowest priority, among the flagged variables."""
        self.pool.offer(count, askable)
        return self.strategy.unit.choose(self.pool, self.strategy.query, self.order)

    def tell(self, variables: Ints, values: Ints) -> None:
        """Label: take the expert's answers, or with `UNKNOWN` take them back."""
        self.strategy.unit.reveal(self.problem, variables, values)

    def retrain(self, part: Problem | None = None) -> None:
        """Retrain: fit the model to all the labels so far, or to a part of the problem."""
        self.model.train_on(part or self.problem, self.encoder)
        self.look()

    def look(self) -> None:
        """Let the model see the pool as it is now."""
        options: dict[str, Any] = {"cost": self.strategy.cost, "clamp": self._clamp}
        unit = self.strategy.unit.name
        self.pool = Pool(self.model, self.problem, unit, self.rng, state=self._state, **options)


@dataclass(frozen=True)
class Run:
    """One strategy on one fold: with its `Split`, all that a learning curve depends on."""

    model: Learner
    strategy: Strategy
    name: str
    schedule: tuple[int, ...]
    budget: float
    clamp: bool
    trust: float
    metrics: Mapping[str, Metric]
    fold: int
    seed: int

    def rounds(self, split: Split) -> Iterator[dict[str, Any]]:
        """Query, label, retrain and test, once for each entry of the schedule."""
        unit, cost = self.strategy.unit, self.strategy.cost
        batch, gold = split.pool.batch, split.pool.gold
        model, rng = clone(self.model), np.random.default_rng([self.seed, self.fold])
        loop = Loop(model, split.encoder, batch, self.strategy, rng, clamp=self.clamp)
        held_out = Problem(model.structure, split.test.batch)
        overlooks = np.random.default_rng([self.seed, self.fold, 2]).random(len(gold)) < self.trust
        stopping, effort = StoppingRule(), Counter[str]()
        losses = np.empty(0)
        n_asked, spent = 0, 0.0

        loop.retrain()  # on no labels: all margins tie, so the first round is random
        for number, total in enumerate(self.schedule):
            # Query: the candidates of lowest priority that the budget pays for.
            askable = (gold != UNKNOWN) & ~loop.pool.revealed
            left = self.budget - spent
            if left < np.inf:
                askable &= (unit.prices(cost, batch, askable) <= left + SLACK)[batch.owner]
            wanted = unit.needed(loop.ask(total - n_asked, askable), loop.pool, gold)
            given, marks = unit.expert(loop.pool, gold, overlooks)
            prices = wanted.totals(cost, batch, marks)
            asked = wanted.within(left, prices)
            if not len(asked.variables):
                if not number and len(prices):
                    raise ValueError(
                        f"the budget {self.budget:g} is too small for the first question of "
                        f"{self.name!r}, with the spans that it takes to mark"
                    )
                return

            # Label: the expert answers, and the model's mistakes are counted.
            answered = unit.answered(asked, loop.pool, gold, askable)
            wrong = loop.pool.prediction[answered.variables] != given[answered.variables]
            losses = np.append(losses, np.bincount(answered.number, wrong))
            loop.tell(answered.variables, given[answered.variables])
            n_asked = total
            spent += prices[len(asked.variables) - 1]
            effort.update(unit.effort(asked, cost, batch, marks))

            # Retrain on all the labels so far, and test.
            loop.retrain()
            n_labels = int(loop.pool.revealed.sum())
            stopping.update(n_labels, loop.pool.prediction)
            yield {
                "query": self.name,
                "unit": unit.name,
                "fold": self.fold,
                "round": number,
                "n_instances": len(loop.problem.labelled()),
                "n_variables": n_labels,
                **effort,
                "cost": spent,
                **split.scores(model, model.best_values(held_out), self.metrics),
                "m_hamming": m_hamming(losses),
                "m_global": m_global(losses),
                "n_relaxed": len(loop.problem.relaxed),
                "stop": stopping.stop,
            }
            if len(asked.variables) < len(wanted.variables):  # the budget ran out
                return
