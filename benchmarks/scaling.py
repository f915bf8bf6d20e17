"""alcore against itself: with ten times the data, on a huge pool, on two cores, and at start-up."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import files
import numpy as np
import pandas as pd
from contests import answer, chunk_chain, chunks
from measure import Contender, allocated, race
from sklearn.base import clone

import alcore as al
from alcore.base.encoding import Encoder


def _tenfold(name: str, make: Callable[[int], Callable[[], Any]], n: int, turns: int) -> Any:
    small, large = make(n // 10), make(n // 10 * 10)
    small()
    table = race(name, {"a tenth": Contender(small), "all": Contender(large)}, turns)
    return table.assign(megabytes=[allocated(small), allocated(large)])


def growth(n_sentences: int, n_instances: int, n_records: int, turns: int) -> pd.DataFrame:
    """Each work on a tenth of the data and on all. Optimisers take a set number of steps."""
    (X, y), chain = chunks("train", n_sentences), chunk_chain()
    data = al.make_synthetic(n_instances, bias=True)

    def fitting(model: Any, X: Any, y: Any, n: int) -> Callable[[], Any]:
        return lambda: clone(model).fit(X[:n], y[:n])

    def asking(query: str, n: int) -> Callable[[], Any]:
        given = y[: n // 10] + [None] * (n - n // 10)
        learner = al.ActiveLearner(al.Perceptron(chain), X[:n], given, query=query)
        return partial(answer, learner, y)

    def multiplying(n: int) -> Callable[[], Any]:
        features = Encoder(normalize=False).encode(X[:n]).features
        weights = np.ones((features.shape[1], len(chain.labels)))
        return lambda: features.T @ (features @ weights)

    models = {
        "Perceptron": al.Perceptron(chain, max_iter=10),
        "HMM": al.HMM(chain),
        "MEMM": al.MEMM(chain, max_iter=10, tol=0),
        "CRF": al.CRF(chain, max_iter=10, tol=0),
        "MaxMargin": al.MaxMargin(chain, max_iter=5, tol=0),
    }
    paper = partial(fitting, al.Perceptron.paper(data.structure), data.X, data.y)
    tables = [_tenfold("control: two sparse products", multiplying, len(X), turns)]
    tables.append(_tenfold("fit, Perceptron.paper", paper, n_instances, turns))
    for name, model in models.items():
        tables.append(_tenfold(f"fit, {name}", partial(fitting, model, X, y), len(X), turns))
    for query in ("diverse", "max_marginal"):
        tables.append(_tenfold(f"ask, {query}", partial(asking, query), len(X), turns))
    with tempfile.TemporaryDirectory() as folder:

        def reading(case: str, n: int) -> Callable[[], Any]:
            return partial(files.READERS[case][0], files.write(Path(folder), case, n))

        tables += [_tenfold(c, partial(reading, c), n_records, turns) for c in files.READERS]
    return pd.concat(tables)


def huge_round(n_variables: int, turns: int) -> pd.DataFrame:
    """The synthetic task with 2,000 labelled instances. The pool repeats 10,000 distinct ones."""
    n = n_variables // 5
    data = al.make_synthetic(min(n, 10_000), kappa=0.3, bias=True)
    X, gold = ([column[i % len(column)] for i in range(n)] for column in (data.X, data.y))
    n_labelled, model, tables = min(2000, n // 2), al.Perceptron(data.structure), []
    y = gold[:n_labelled] + [None] * (n - n_labelled)
    for query in ("max_marginal", "diverse"):
        answer(al.ActiveLearner(model, X[:9], query=query), gold)
        held: list[al.ActiveLearner] = []
        opening = Contender(partial(al.ActiveLearner, model, X, y, query=query), _keep(held))
        tables.append(race("huge pool", {f"opening, {query}": opening}, 1))
        asking = Contender(partial(answer, held.pop(), gold))
        tables.append(race("huge pool", {f"a round, {query}": asking}, turns))
        del asking
    return pd.concat(tables)


def _keep(held: list[Any]) -> Callable[[Any], float]:
    return lambda result: held.append(result) or float("nan")


def two_cores(n: int, turns: int) -> pd.DataFrame:
    """`simulate` for two queries on five folds. The workers have started beforehand."""
    data = al.make_synthetic(n, kappa=0.3, bias=True)
    options: dict[str, Any] = {"queries": ["random", "max_marginal"], "unit": "variable"}
    run = partial(al.simulate, al.Perceptron(data.structure), progress=False, **options)
    for n_jobs in (1, 2):
        run(data.X[:50], data.y[:50], n_jobs=n_jobs)
    contenders = {
        name: Contender(partial(run, data.X, data.y, n_jobs=n_jobs), _mean_accuracy)
        for n_jobs, name in enumerate(["one core", "two cores"], 1)
    }
    table = race("simulate", contenders, turns, time.perf_counter)
    return table.assign(megabytes=np.nan)  # workers are not seen


def _mean_accuracy(curves: pd.DataFrame) -> float:
    return float(curves["accuracy"].mean())


_CHAIN = "X, chain = [al.token_features(['A', 'b'])] * 9, al.Chain(['x', 'y'])\n"
FIRST_RESULTS = {
    "importing the libraries": "import numba, pandas, scipy.sparse, sklearn.base",
    "Perceptron on a Chain": _CHAIN + "al.Perceptron(chain).fit(X, ['xy'] * 9).predict(X)",
    "CRF on a Chain": _CHAIN + "al.CRF(chain).fit(X, ['xy'] * 9).predict(X)",
    "ask on a Chain": _CHAIN + "al.ActiveLearner(al.Perceptron(chain), X).ask()",
    "simulate, synthetic": (
        "d = al.make_synthetic(100, bias=True)\n"
        "al.simulate(al.Perceptron.paper(d.structure), d.X, d.y, queries='global', progress=False)"
    ),
}


def start_up(names: list[str], turns: int) -> pd.DataFrame:
    """A new process from its start to its first result. The difference is the compile time."""
    tables = []
    for name in names:
        command = [sys.executable, "-c", f"import alcore as al\n{FIRST_RESULTS[name]}"]
        with tempfile.TemporaryDirectory() as cache:
            run = partial(subprocess.run, command, env=os.environ | {"ALCORE_CACHE": cache})
            for state, n in ("cold", 1), ("warm", turns):
                tables.append(race(name, {state: Contender(partial(run, check=True))}, n))
    return pd.concat(tables).assign(megabytes=float("nan"))
