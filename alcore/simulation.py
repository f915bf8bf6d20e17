"""Active learning with gold labels as the expert: `simulate` plans runs and carries them out."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from alcore._utils.checks import number, whole_number
from alcore._utils.parallel import parallel_map, stays_here
from alcore._utils.process import progress_bar
from alcore.base.learner import Learner
from alcore.base.problem import warn_relaxed
from alcore.base.spaces import UNKNOWN
from alcore.base.splits import Metric, Split, make_splits, usual_metrics
from alcore.loop import COLUMNS, Run, Strategy
from alcore.querying import Query
from alcore.selection.cost import SLACK, Cost
from alcore.selection.expert import with_mistakes
from alcore.selection.units import unit_for

Queries = str | Query | Iterable[str | Query] | Mapping[str, str | Query]
Planned = tuple[Split, Run]


def simulate(
    model: Learner,
    X: Any,
    y: Any = None,
    *,
    queries: Queries = "random",
    unit: str = "instance",
    schedule: Iterable[int | str] | None = None,
    cv: int | None = None,
    test: Any = None,
    k: int = 1,
    cost: Cost | None = None,
    budget: float | None = None,
    metrics: Mapping[str, Metric] | None = None,
    clamp: bool = True,
    noise: float = 0.0,
    trust: float = 0.0,
    n_jobs: int | None = None,
    random_state: int | None = 0,
    progress: bool = True,
) -> pd.DataFrame:
    """Run active learning, with the labels `y` revealed only as they are asked for.

    Args:
        model: the learner. A copy of it is retrained after each round.
        X: the instances; for a `Tagger`, a corpus or lists of tokens.
        y: their labels, or a corpus that has them and the documents; by default `X`. A variable
            is neither asked about nor scored if its label is `None`, predicted or inferred.
        queries: names or functions (see `Pool`), or a dict that gives each a name of your own.
        unit: "instance" asks for complete labels, "variable" for partial ones. "span" asks about
            a word, and the answer gives the whole span that holds it, or says that none does.
        schedule: running totals of units, one for each round; the last may be "all". By default,
            20 rounds that grow by a constant factor up to the whole pool, or the budget.
        cv: the number of cross-validation folds; 5 unless `test` is given. A pool and its test set
            share no document of a corpus, and no copy of an instance.
        test: held-out instances and their labels, or a corpus, in place of `cv`.
        k: with `unit="variable"`, a question is about up to this many variables of one instance,
            chosen together. The schedule still counts variables.
        cost: the prices of reading and answering; by default an answer costs 1 and reading 0.
            For text, `Seconds()` prices a person's time.
        budget: end each run when its next question would take the cost beyond this.
        metrics: further columns, each a function of the true and the predicted test labels. By
            default there is `f1`, of whole spans, for a `Tagger`, a `Tree` or labels like `B-PER`.
        clamp: whether queries see the revealed labels as fixed.
        noise: the share of the pool's labels that are wrong, the same ones for every query. A
            label becomes another that the rules allow there; with spans or IOB2 labels, a whole
            span does. The test labels stay true.
        trust: for a `Tagger` with whole passages, the share of the mistakes in its suggestions
            that the expert lets stand.
        n_jobs: worker processes, or -1 for all cores. Inside `joblib.parallel_config("dask")` the
            runs go to that cluster, unless this is 1. The result depends on neither.
        random_state: the seed of the folds, of ties, of the noise and of `pool.rng`.
        progress: show a progress bar. In a notebook it is gone afterwards.

    Returns:
        A row for each `query`, `fold` and `round`, with the `unit` and these columns:

        - `n_instances`, `n_variables`, `cost`: what has labels so far, and their price.
        - `n_answers`, `words_read`, for a `Tagger` or spans: the labels or spans given so far, and
          the words of their sentences. A sentence counts once in each round that asks about it.
        - `seconds`, for the same: the expert's time so far, by `cost` if that is a `Seconds`, and
          else by `Seconds()`.
        - `accuracy`, `instance_accuracy`: per test variable and per test instance.
        - `m_hamming`, `m_global`: wrong labels per question so far, and the share of questions
          with any, by the model that asked and judged by the answers (Roth & Small, §4.2).
        - `n_relaxed`: the instances whose revealed labels break a rule.
        - `stop`: whether the latest labels have stopped helping, by a rule that sees no test label.
    """
    runs = plan(
        model,
        X,
        y,
        queries=queries,
        unit=unit,
        schedule=schedule,
        cv=cv,
        test=test,
        k=k,
        cost=cost,
        budget=budget,
        metrics=metrics,
        clamp=clamp,
        noise=noise,
        trust=trust,
        random_state=random_state,
    )
    rounds = sum(len(run.schedule) for _, run in runs)
    with progress_bar(show=progress, total=rounds, unit="round") as bar:
        curves = pd.concat(execute(runs, n_jobs, bar.update), ignore_index=True)
        bar.total = bar.n  # a budget ends runs early
    curves.attrs["overlap"] = runs[0][0].overlap
    if not noise:  # wrong answers are bound to break rules
        warn_relaxed(int(curves["n_relaxed"].max()))
    return curves


def plan(
    model: Learner,
    X: Any,
    y: Any = None,
    *,
    queries: Queries = "random",
    unit: str = "instance",
    schedule: Iterable[int | str] | None = None,
    cv: int | None = None,
    test: Any = None,
    k: int = 1,
    cost: Cost | None = None,
    budget: float | None = None,
    metrics: Mapping[str, Metric] | None = None,
    clamp: bool = True,
    noise: float = 0.0,
    trust: float = 0.0,
    random_state: int | None = 0,
) -> list[Planned]:
    """Check the arguments of `simulate`, encode the data once, and list the runs."""
    named = _named(queries).items()
    strategies = {name: Strategy.checked(model, query, unit, k, cost) for name, query in named}
    if isinstance(schedule, str) or not isinstance(schedule, Iterable | None):
        raise ValueError(f"schedule must be a list of running totals, not {schedule!r}")
    given = np.random.default_rng().integers(2**32) if random_state is None else random_state
    seed = whole_number("random_state", given, 0)
    wanted = None if schedule is None else list(schedule)
    cost = cost or Cost()
    limit = np.inf if budget is None else number("budget", budget, 0)
    noise = number("noise", noise, 0, 1)
    about = unit_for(model, unit, k)
    shared: dict[str, Any] = {"budget": limit, "clamp": clamp, "seed": seed}
    shared["trust"] = number("trust", trust, 0, 1)
    if trust and not (about.is_text and about.name == "instance"):
        raise ValueError("trust needs a Tagger and unit='instance'; for other errors, give noise")
    metrics = usual_metrics(model) if metrics is None else metrics
    shared["metrics"] = _checked_metrics(metrics, COLUMNS + about.columns)
    folds = []
    for fold, clean in enumerate(make_splits(model, X, y, cv, test, seed)):
        split, rng = clean, np.random.default_rng([seed, fold, 1])
        if noise:
            pool = with_mistakes(clean.pool, model.structure, about.name, noise, rng)
            split = replace(clean, pool=pool)
        batch, askable = split.pool.batch, split.pool.gold != UNKNOWN
        prices = about.prices(cost, batch, askable)
        if prices.min() > limit + SLACK:
            raise ValueError(
                f"the budget {budget} is too small for one question: the cheapest costs "
                f"{prices.min():g}"
            )
        size = about.size(split.pool, model.structure.labels)
        least = about.least_price(cost, batch, askable)
        reach = int(min(size, limit / least + SLACK)) if least else size
        totals = _geometric(reach, k) if wanted is None else _totals(wanted, size, about.name)
        folds.append((split, totals))
    return [
        (split, Run(clone(model), strategy, name, totals, fold=fold, **shared))
        for name, strategy in strategies.items()
        for fold, (split, totals) in enumerate(folds)
    ]


def execute(
    runs: Iterable[Planned], n_jobs: int | None, on_rounds: Callable[[int], Any] = lambda _: None
) -> Iterator[pd.DataFrame]:
    """The curve of each run, in order. `on_rounds` hears how many more rounds are done."""
    if stays_here(n_jobs):
        yield from (curve(split, run, lambda: on_rounds(1)) for split, run in runs)
        return
    for done in parallel_map(curve, runs, n_jobs):
        on_rounds(len(done))
        yield done


def curve(split: Split, run: Run, on_round: Callable[[], Any] = lambda: None) -> pd.DataFrame:
    """A row for each round."""
    rows = []
    for row in run.rounds(split):
        rows.append(row)
        on_round()
    return pd.DataFrame(rows)


def _named(queries: Queries) -> Mapping[str, str | Query]:
    if not isinstance(queries, Mapping):
        listed = [queries] if isinstance(queries, str) or callable(queries) else list(queries)
        names = [q if isinstance(q, str) else getattr(q, "__name__", "query") for q in listed]
        if len(set(names)) < len(names):
            raise ValueError(f"queries {names} share a name; pass a dict that names each one")
        queries = dict(zip(names, listed, strict=True))
    if not queries:
        raise ValueError("queries is empty")
    return queries


def _checked_metrics(metrics: Mapping[str, Metric], taken: Iterable[str]) -> dict[str, Metric]:
    if not isinstance(metrics, Mapping) or not all(map(callable, metrics.values())):
        raise ValueError("metrics must map names to functions, such as {'f1': span_f1}")
    for name in metrics.keys() & set(taken):
        raise ValueError(f"the metric {name!r} has the name of one of the table's own columns")
    return dict(metrics)


def _geometric(size: int, k: int) -> tuple[int, ...]:
    """In whole questions of `k` variables."""
    totals = np.geomspace(max(size // 100, 1), size, 20).tolist()
    return tuple(sorted({min(k * max(round(n / k), 1), size) for n in totals[:-1]} | {size}))


def _totals(schedule: list[int | str], size: int, unit: str) -> tuple[int, ...]:
    to_end = schedule[-1:] == ["all"]
    totals = [whole_number("each schedule entry", n, 1) for n in schedule[: -1 if to_end else None]]
    if not schedule or any(a >= b for a, b in pairwise(totals)):
        raise ValueError(f"schedule must hold rising running totals, not {schedule!r:.200}")
    if totals and totals[-1] > size:
        raise ValueError(
            f"the schedule goes beyond the pool: it asks for {totals[-1]} {unit}s, but the pool "
            f"has {size}; end it with 'all' to use them all"
        )
    return (*totals, size) if to_end and size not in totals else tuple(totals)
