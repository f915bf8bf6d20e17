"""The query, label, retrain loop for one query on one fold."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from alcore.cost import Cost
from alcore.data.instances import Batch, Flags, Floats, Ints
from alcore.inference import UNKNOWN
from alcore.learner import Learner
from alcore.pool import Pool
from alcore.problem import Problem
from alcore.querying import Query
from alcore.selection import Questions, choose
from alcore.stopping import StoppingRule

Metric = Callable[[list[list[Any]], list[list[Any]]], float]
COLUMNS = (
    *("query", "unit", "fold", "round", "n_instances", "n_variables", "cost", "accuracy"),
    *("instance_accuracy", "m_hamming", "m_global", "n_relaxed", "stop"),
)
SLACK = 1e-9  # so that three answers at 0.1 fit a budget of 0.3


@dataclass(frozen=True)
class Labelled:
    """Encoded instances with their gold values."""

    batch: Batch
    gold: Ints

    def take(self, instances: Ints) -> "Labelled":
        return Labelled(self.batch.take(instances), self.gold[self.batch.variables(instances)])

    def size(self, unit: str) -> int:
        """How many units have a gold label to ask for."""
        owners = self.batch.owner[self.gold != UNKNOWN]
        return len(owners) if unit == "variable" else len(np.unique(owners))

    def question_prices(self, askable: Flags, unit: str, k: int, cost: Cost) -> Floats:
        """The price of one question about each instance; inf if there is nothing to ask."""
        n = np.bincount(self.batch.owner[askable], minlength=len(self.batch))
        answers = n if unit == "instance" else np.minimum(n, k)
        return np.where(n > 0, cost.reading(self.batch.lengths) + cost.answer * answers, np.inf)


@dataclass(frozen=True)
class Split:
    """The data of one fold. `test_labels` are the test set's labels as the user gave them."""

    pool: Labelled
    test: Labelled
    test_labels: list[list[Any]]


@dataclass(frozen=True)
class Run:
    """One query on one fold: with its `Split`, all that a curve depends on."""

    model: Learner
    metrics: Mapping[str, Metric]
    name: str
    query: Query
    unit: str
    schedule: tuple[int, ...]
    k: int
    cost: Cost
    budget: float
    clamp: bool
    fold: int
    seed: int

    def rounds(self, split: Split) -> Iterator[dict[str, Any]]:
        """Query, label, retrain and test, once for each entry of the schedule."""
        model, gold = clone(self.model), split.pool.gold
        problem = Problem(model.structure, split.pool.batch)
        held_out = Problem(model.structure, split.test.batch)
        rng = np.random.default_rng([self.seed, self.fold])
        order = rng.permutation(len(problem.batch) if self.unit == "instance" else len(gold))
        mistakes = np.empty(0)  # for each question so far, the labels that the model had wrong
        before, spent, stopping = 0, 0.0, StoppingRule()

        def retrain() -> Pool:
            model._train(problem)
            return Pool(model, problem, self.unit, rng, cost=self.cost, clamp=self.clamp)

        pool = retrain()
        for number, total in enumerate(self.schedule):
            left = self.budget - spent
            askable = self._affordable(split, pool, left)
            asked = choose(pool, self.query, total - before, askable, order, k=self.k)
            (variables, question), price = self._within(split, asked, left)
            if not len(variables):
                return
            wrong = np.bincount(question, pool.prediction[variables] != gold[variables])
            mistakes, spent, before = np.append(mistakes, wrong), spent + price, total
            problem.reveal(variables, gold[variables])
            pool = retrain()
            stopping.update(int(pool.revealed.sum()), pool.prediction)
            yield {
                "query": self.name,
                "unit": self.unit,
                "fold": self.fold,
                "round": number,
                "n_instances": len(problem.labelled()),
                "n_variables": int(pool.revealed.sum()),
                "cost": spent,
                **self._scores(split, model, model._predict(held_out)),
                "m_hamming": mistakes.mean(),  # M_Hamming (Roth & Small, §4.2)
                "m_global": (mistakes > 0).mean(),  # M_global
                "n_relaxed": len(problem.relaxed),
                "stop": stopping.stop,
            }
            if len(variables) < len(asked.variables):
                return

    def _affordable(self, split: Split, pool: Pool, left: float) -> Flags:
        """The variables with a gold label, in the instances where one question is within budget."""
        askable = (split.pool.gold != UNKNOWN) & ~pool.revealed
        if left == np.inf:
            return askable
        prices = split.pool.question_prices(askable, self.unit, self.k, self.cost)
        return askable & (prices <= left + SLACK)[pool.instance]

    def _within(self, split: Split, asked: Questions, left: float) -> tuple[Questions, float]:
        """The first questions, as many whole ones as the budget pays for, and their price."""
        batch = split.pool.batch
        totals = self.cost.running_total(batch.owner[asked.variables], batch.lengths)
        kept = asked.number < asked.number[totals > left + SLACK].min(initial=len(totals))
        return Questions(asked.variables[kept], asked.number[kept]), totals[kept].max(initial=0)

    def _scores(self, split: Split, model: Learner, predicted: Ints) -> dict[str, float]:
        batch, gold = split.test.batch, split.test.gold
        scored = gold != UNKNOWN
        wrong = np.bincount(batch.owner[scored], (predicted != gold)[scored])
        scores = {
            "accuracy": 1 - wrong.sum() / scored.sum(),
            "instance_accuracy": (wrong == 0)[np.bincount(batch.owner[scored]) > 0].mean(),
        }
        if self.metrics:
            labels = model._output(batch, predicted)
            scores |= {name: f(split.test_labels, labels) for name, f in self.metrics.items()}
        return scores


Planned = tuple[Split, Run]


def curve(split: Split, run: Run, on_round: Callable[[], Any] = lambda: None) -> pd.DataFrame:
    """A row for each round."""
    rows = []
    for row in run.rounds(split):
        rows.append(row)
        on_round()
    return pd.DataFrame(rows)
