"""Querying functions. Each gives every candidate a priority; the lowest is asked first.

Section numbers are those of Roth & Small (2006). The units in `selection.units` bring the queries
that are not from the paper, and `QUERIES[unit]` lists them all.

A query reads arrays of the `Pool`, each with a row for every variable t:

    pool.scores       f_k(x, t) for each label k
    pool.prediction   ŷ_C, the label at t in the best feasible labelling
    pool.rival        ỹ_C, the label at t in the best feasible labelling that differs at t
    pool.margin       how far the total score of that second labelling trails the best
"""

import numpy as np

from alcore._utils.arrays import Floats, Ints
from alcore._utils.checks import one_of
from alcore.selection.pool import Pool, Query
from alcore.selection.units import FOR_ANY_UNIT, UNITS
from alcore.selection.units import NEED_PROBABILITIES as NEED_PROBABILITIES


def random(pool: Pool) -> Floats:
    """Q_random: no preference, so the random order that breaks ties decides alone."""
    return np.zeros(len(pool))


def binary(pool: Pool) -> Floats:
    """Q_binary: |f(x)|, where f is the second label's score less the first's (§2.2)."""
    if len(pool.labels) != 2:
        raise ValueError(f"the query 'binary' needs 2 labels, not {len(pool.labels)}")
    return np.abs(pool.scores[:, 1] - pool.scores[:, 0])


def multiclass(pool: Pool) -> Floats:
    """Q_multiclass: f_ŷ(x) − f_ỹ(x), the lead of the top label over the second (§2.2)."""
    top = second = np.full(len(pool.scores), -np.inf)
    for column in pool.scores.T:
        top, second = np.maximum(top, column), np.maximum(second, np.minimum(top, column))
    return top - second


def local(pool: Pool) -> Floats:
    """Q_local: Q_multiclass of each variable, with no regard to constraints (§3.2)."""
    return multiclass(pool)


def local_c(pool: Pool, reading: str = "rival") -> Floats:
    """Q_local(C): |f_ŷ(x, t) − f_ỹ(x, t)|, where ŷ and ỹ both respect the constraints (§3.2).

    The paper leaves ỹ open. Under "rival" it is `pool.rival`. Under "signed" it is the top other
    label that is feasible at all, and under "swap" the top one that is feasible with the rest of ŷ
    unchanged; these two keep the gap's sign. A variable without a ỹ comes last.
    """
    one_of("reading", reading, ("rival", "signed", "swap"))
    if reading == "rival":
        return np.abs(_lead(pool, pool.rival))
    return _lead(pool, pool.alternative(hold=reading == "swap"))


def _lead(pool: Pool, other: Ints) -> Floats:
    """f_ŷ(x, t) less the score of another label at t; inf where there is none."""
    gap = _at(pool.scores, pool.prediction) - _at(pool.scores, other)
    return np.where(other < 0, np.inf, gap)


def _at(table: Floats, labels: Ints) -> Floats:
    """Each variable's entry for its label."""
    return table.take(np.arange(0, table.size, table.shape[1]) + labels)


def global_margin(pool: Pool) -> Floats:
    """Q_global: f(x, ŷ_C) − f(x, ỹ_C), the lead of the best feasible labelling (§3.1).

    The runner-up differs from the best somewhere, so it is the closest of the variables' rivals.
    """
    return pool.min(pool.margin)


def mean_local_c(pool: Pool, reading: str = "rival") -> Floats:
    """The mean of Q_local(C) over the variables that have a choice (§3.1)."""
    return pool.mean(local_c(pool, reading))


def min_local_c(pool: Pool, reading: str = "rival") -> Floats:
    """Q_local(C) of an instance's least certain variable: the foil in Figure 1 (§5.1)."""
    return pool.min(local_c(pool, reading))


_OF_THE_PAPER: dict[str, dict[str, Query]] = {
    "instance": {"global": global_margin, "mean_local_c": mean_local_c, "min_local_c": min_local_c},
    "variable": {"binary": binary, "multiclass": multiclass, "local": local, "local_c": local_c},
}
QUERIES: dict[str, dict[str, Query]] = {
    name: {"random": random, **FOR_ANY_UNIT, **_OF_THE_PAPER.get(name, {}), **unit.queries}
    for name, unit in UNITS.items()
}


def __getattr__(name: str) -> Query:
    """The queries that the units bring are functions of this module too."""
    for queries in QUERIES.values():
        if name in queries:
            return queries[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def resolve(query: str | Query, unit: str) -> Query:
    """The function for a built-in name; a function stands for itself."""
    one_of("unit", unit, QUERIES)
    if callable(query):
        return query
    one_of(f"{unit} query", query, QUERIES[unit])
    return QUERIES[unit][query]
