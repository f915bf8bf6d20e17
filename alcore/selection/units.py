"""What a question is about: whole instances, some variables of one, or a span.

A unit knows its candidates, how a query's priorities become questions, what those cost, and what
an answer reveals.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from alcore._utils.arrays import Flags, Floats, Ints, Label
from alcore._utils.checks import one_of, whole_number
from alcore.base.instances import Batch
from alcore.base.learner import Learner
from alcore.base.problem import Problem
from alcore.base.spaces import UNKNOWN
from alcore.base.splits import GoldBatch
from alcore.selection import baselines, diversity
from alcore.selection.cost import SLACK, Cost, Seconds
from alcore.selection.coverage import coverage
from alcore.selection.expert import corrected
from alcore.selection.pool import Pool, Query
from alcore.selection.spans import continuations, reveal_spans, span_numbers, worth_reading

FOR_ANY_UNIT: dict[str, Query] = {
    "value_for_money": diversity.value_for_money,
    "entropy": baselines.entropy,
    "least_confidence": baselines.least_confidence,
    "committee": baselines.committee,
    "density": baselines.density,
    "core_set": baselines.core_set,
    "badge": baselines.badge,
}
NEED_PROBABILITIES = (
    baselines.entropy,
    baselines.least_confidence,
    baselines.mnlp,
    baselines.density,
    baselines.badge,
    coverage,
)


@dataclass(frozen=True)
class Questions:
    """The variables to ask about, most urgent first, and the number of the question each is in."""

    variables: Ints
    number: Ints

    @classmethod
    def each_alone(cls, variables: Ints) -> Self:
        return cls(variables, np.arange(len(variables)))

    def first(self, count: int) -> "Questions":
        """So many whole questions."""
        kept = self.number < count
        return Questions(self.variables[kept], self.number[kept])

    def totals(self, cost: Cost, batch: Batch, marks: Ints) -> Floats:
        """The price up to each of the `variables`, if so many spans are marked at each of all."""
        return cost.running_total(batch.owner[self.variables], batch.lengths, marks[self.variables])

    def within(self, left: float, totals: Floats) -> "Questions":
        """The first questions, as many whole ones as `left` pays for."""
        return self.first(self.number[totals > left + SLACK].min(initial=len(totals)))


@dataclass(frozen=True)
class Unit:
    """Unless a subclass says otherwise, a candidate is a variable, and an answer labels only that.

    Attributes:
        queries: by name, those for this unit alone. `querying` adds the paper's.
        k: the most variables in a question that is not about a whole instance.
        is_text: whether a learning curve tells the answers, the words read and the seconds.
    """

    name: ClassVar[str]
    queries: ClassVar[dict[str, Query]]
    k: int = 1
    is_text: bool = False

    @property
    def usual_query(self) -> str:
        return "diverse"

    def n_candidates(self, batch: Batch) -> int:
        """How many priorities a query gives."""
        return batch.n_variables

    def size(self, data: GoldBatch, labels: Sequence[Label]) -> int:
        """How many units have a gold label to ask for."""
        return int(np.count_nonzero(data.gold != UNKNOWN))

    def choose(self, pool: Pool, query: Query, order: Ints) -> Questions:
        """The questions for `pool.batch_size` units. Ties break in `order`, of all candidates."""
        raise NotImplementedError

    def prices(self, cost: Cost, batch: Batch, askable: Flags) -> Floats:
        """The least price of one question about each instance; inf if there is nothing to ask."""
        n = np.bincount(batch.owner[askable], minlength=len(batch))
        answering = cost.answer * self._answers(cost, n)
        return np.where(n > 0, cost.reading(batch.lengths) + answering, np.inf)

    def least_price(self, cost: Cost, batch: Batch, askable: Flags) -> float:
        """What one more unit costs at the least."""
        return cost.answer

    def expert(self, pool: Pool, gold: Ints, overlooks: Flags) -> tuple[Ints, Ints]:
        """For each variable, the label that it gets if it is asked about, and the spans marked."""
        return gold, np.ones_like(gold)

    def needed(self, ranked: Questions, pool: Pool, gold: Ints) -> Questions:
        """Those that a round comes to ask, if the expert's labels are `gold`."""
        return ranked

    def answered(self, asked: Questions, pool: Pool, gold: Ints, hidden: Flags) -> Questions:
        """The hidden variables that those answers label."""
        return asked

    def reveal(self, problem: Problem, variables: Ints, values: Ints) -> None:
        """Record answers."""
        problem.reveal(variables, values)

    @property
    def columns(self) -> tuple[str, ...]:
        """What a learning curve counts besides labels and their price."""
        return ("n_answers", "words_read", "seconds") if self.is_text else ()

    def effort(self, asked: Questions, cost: Cost, batch: Batch, marks: Ints) -> dict[str, float]:
        """What a round adds to the `columns`."""
        if not self.is_text:
            return {}
        read = int(batch.lengths[np.unique(batch.owner[asked.variables])].sum())
        seconds = asked.totals(cost if isinstance(cost, Seconds) else Seconds(), batch, marks)[-1]
        return dict(zip(self.columns, (len(asked.variables), read, seconds), strict=True))

    def _answers(self, cost: Cost, n_askable: Ints) -> Ints:
        return np.minimum(n_askable, self.k)


@dataclass(frozen=True)
class Instances(Unit):
    """Complete labels (Roth & Small, §3.1)."""

    name = "instance"
    queries: ClassVar = {"mnlp": baselines.mnlp, "coverage": coverage}

    @property
    def usual_query(self) -> str:
        return "coverage" if self.is_text else "value_for_money"

    def n_candidates(self, batch: Batch) -> int:
        return len(batch)

    def size(self, data: GoldBatch, labels: Sequence[Label]) -> int:
        return len(np.unique(data.batch.owner[data.gold != UNKNOWN]))

    def choose(self, pool: Pool, query: Query, order: Ints) -> Questions:
        instances = lowest(priorities(pool, query), order[pool.askable[order]], pool.batch_size)
        return _gather(pool, instances, pool.offered)

    def least_price(self, cost: Cost, batch: Batch, askable: Flags) -> float:
        return self.prices(cost, batch, askable).min()

    def expert(self, pool: Pool, gold: Ints, overlooks: Flags) -> tuple[Ints, Ints]:
        if not self.is_text:
            return super().expert(pool, gold, overlooks)
        return corrected(pool, gold, overlooks)

    def _answers(self, cost: Cost, n_askable: Ints) -> Ints:
        return n_askable * (not isinstance(cost, Seconds))  # the suggestion may be right


@dataclass(frozen=True)
class Variables(Unit):
    """Partial labels (Roth & Small, §3.2), of up to k variables of one instance at once (§7)."""

    name = "variable"
    queries: ClassVar = {"max_marginal": diversity.max_marginal, "diverse": diversity.diverse}

    def choose(self, pool: Pool, query: Query, order: Ints) -> Questions:
        askable, count = pool.askable, pool.batch_size
        if self.k == 1:
            ranked = lowest(priorities(pool, query), order[askable[order]], count)
            return Questions.each_alone(ranked)
        variables, numbers = order[:0], order[:0]
        while len(variables) < count and askable.any():  # one subset an instance may be too few
            more = _subsets(pool, query, askable, order, self.k)
            variables = np.append(variables, more.variables)
            numbers = np.append(numbers, more.number + numbers.max(initial=-1) + 1)
            askable[more.variables] = False
        return Questions(variables[:count], numbers[:count])


@dataclass(frozen=True)
class Spans(Unit):
    """A question is about a word, and its answer is the whole span that holds it."""

    name = "span"
    queries: ClassVar = {"max_marginal": diversity.max_marginal, "diverse": worth_reading}

    def size(self, data: GoldBatch, labels: Sequence[Label]) -> int:
        numbers = span_numbers(labels, data.gold, data.batch.owner)
        return len(np.unique(numbers[data.gold != UNKNOWN]))

    def choose(self, pool: Pool, query: Query, order: Ints) -> Questions:
        """All the words, as answers overlap; last those that the prediction joins to an earlier."""
        ranked = lowest(priorities(pool, query), order[pool.askable[order]], len(pool))
        leads = _first_of_each_span(ranked, pool, pool.prediction)
        return Questions.each_alone(np.append(ranked[leads], ranked[~leads]))

    def needed(self, ranked: Questions, pool: Pool, gold: Ints) -> Questions:
        leads = _first_of_each_span(ranked.variables, pool, gold)
        return Questions.each_alone(ranked.variables[leads][: pool.batch_size])

    def answered(self, asked: Questions, pool: Pool, gold: Ints, hidden: Flags) -> Questions:
        spans = span_numbers(pool.labels, gold, pool.instance)
        number = np.full(len(spans), -1)
        number[spans[asked.variables]] = asked.number
        variables = np.flatnonzero(hidden & (number[spans] >= 0))
        return Questions(variables, number[spans[variables]])

    def reveal(self, problem: Problem, variables: Ints, values: Ints) -> None:
        reveal_spans(problem, variables, values)


UNITS = {unit.name: unit for unit in (Instances, Variables, Spans)}


def unit_for(model: Learner, name: str | None, k: int) -> Unit:
    """The unit of that name, or else the one that suits the model."""
    k = whole_number("k", k, 1)
    if name is None:
        name = "instance" if model.reads_text and k == 1 else "variable"
    one_of("unit", name, UNITS)
    if k > 1 and name != "variable":
        raise ValueError(f"k={k} asks for subsets of variables, so it needs unit='variable'")
    if name == "span":
        continuations(model.structure.labels)  # which refuses labels of other schemes
    return UNITS[name](k, is_text=name == "span" or model.reads_text)


def priorities(pool: Pool, query: Query) -> Floats:
    """Call a query and check what it returns."""
    values, name = np.asarray(query(pool), dtype=float), getattr(query, "__name__", "function")
    if values.shape != (len(pool),):
        each = "instance" if pool.unit == "instance" else "variable"
        raise ValueError(
            f"the query {name} must return one priority for each of the {len(pool)} {each}s, "
            f"but returned shape {values.shape}"
        )
    if np.isnan(values if pool.unit == "instance" else values[~pool.revealed]).any():
        raise ValueError(f"the query {name} returned NaN; use inf for 'ask last'")
    return values


def lowest(priority: Floats, candidates: Ints, count: int) -> Ints:
    """The `count` candidates of lowest priority, lowest first; ties keep their order."""
    values = priority[candidates]
    if 0 < count < len(values):
        cutoff = np.partition(values, count - 1)[count - 1]
        keep = values < cutoff
        keep[np.flatnonzero(values == cutoff)[: count - keep.sum()]] = True
        candidates, values = candidates[keep], values[keep]
    return candidates[np.argsort(values, kind="stable")[:count]]


def _first_of_each_span(ranked: Ints, pool: Pool, values: Ints) -> Flags:
    leads, spans = np.zeros(len(ranked), bool), span_numbers(pool.labels, values, pool.instance)
    leads[np.unique(spans[ranked], return_index=True)[1]] = True
    return leads


def _subsets(pool: Pool, query: Query, askable: Flags, order: Ints, k: int) -> Questions:
    """Up to k variables of each instance, chosen together; the instances by their mean priority.

    Each next variable is the most urgent one if those before it turn out as predicted. So a
    variable that would only repeat an earlier answer makes way for one that would not.
    """
    member, priority = np.zeros_like(askable), np.full(len(askable), np.inf)
    for step in range(k):
        candidates = order[(askable & ~member)[order]]
        if not len(candidates):
            break
        values = priorities(pool.assuming(member) if step else pool, query)
        candidates = candidates[
            values[candidates] == pool.min(_only(values, candidates))[pool.instance[candidates]]
        ]
        picks = candidates[np.unique(pool.instance[candidates], return_index=True)[1]]
        if step:  # what the rules or the earlier picks settle is left for last
            picks = picks[values[picks] < np.inf]
        member[picks], priority[picks] = True, values[picks]
    # One variable of each instance stands for it when ties break, so that length gives no edge.
    leader = np.zeros_like(askable)
    leader[np.flatnonzero(askable)[np.unique(pool.instance[askable], return_index=True)[1]]] = True
    instances = pool.instance[order[leader[order]]]
    urgency = np.where(pool.min(priority) == -np.inf, -np.inf, pool.mean(priority))
    return _gather(pool, lowest(urgency, instances, len(instances)), member)


def _only(values: Floats, variables: Ints) -> Floats:
    kept = np.full(len(values), np.inf)
    kept[variables] = values[variables]
    return kept


def _gather(pool: Pool, instances: Ints, wanted: Flags) -> Questions:
    """One question for each instance, about its wanted variables."""
    lengths = pool.lengths[instances]
    number = np.repeat(np.arange(len(instances)), lengths)
    shift = np.cumsum(pool.lengths)[instances] - np.cumsum(lengths)
    variables = np.arange(len(number)) + shift[number]
    return Questions(variables[wanted[variables]], number[wanted[variables]])
