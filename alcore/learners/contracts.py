"""Trials of a user's learner, query or structure on a small task, which say what is wrong."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from alcore._utils.arrays import Floats
from alcore.base.instances import Batch
from alcore.base.learner import Learner
from alcore.base.problem import Problem
from alcore.base.spaces import UNKNOWN
from alcore.base.structure import Structure
from alcore.learners.crf import CRF
from alcore.simulation import simulate
from alcore.structures.chain import Chain

_MOST_OUTPUTS = 700


def check(thing: Any, X: Any = None, y: Any = None, *, unit: str = "variable") -> None:
    """Try a learner, a query or a structure, and raise a `ValueError` that says what is wrong.

    Args:
        thing: a learner, a querying function or a structure.
        X, y: a few dozen labelled instances, for a learner that needs features of a certain kind.
            By default, a small task with dense features is made up.
        unit: what a query is to ask about.
    """
    if isinstance(thing, Structure):
        _structure(thing)
    elif isinstance(thing, Learner):
        if (X is None) != (y is None) or (X is None and getattr(thing, "reads_text", False)):
            raise ValueError(f"to check this {type(thing).__name__}, pass both X and y")
        _learner(thing, X, y)
    elif callable(thing) and not isinstance(thing, type):
        _query(thing, unit)
    else:
        raise ValueError(
            "check takes a learner (see CustomLearner and LocalClassifier), a query or a "
            f"structure, not {thing!r:.60}"
        )


@contextmanager
def _trying(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise ValueError(f"{what}: {type(error).__name__}: {error}") from error


def _problem(structure: Structure, n: int) -> Problem:
    return Problem(structure, Batch(sparse.csr_array((n, 0)), np.array([0, n]), {}))


def _best(problem: Problem, scores: Floats, joint: Floats) -> tuple[int, ...] | None:
    """The structure's answer, or `None` if it finds no output that the scores allow."""
    try:
        return tuple(problem.decode(scores, joint).tolist())
    except ValueError as error:
        if "labelling of" in str(error):
            return None
        raise


def _structure(structure: Structure) -> None:
    """An output is legal if it is found when all others are forbidden. The best must be found."""
    name, K, rng = type(structure).__name__, len(structure.labels), np.random.default_rng(0)
    n_legal = 0
    for n in [n for n in range(1, 7) if K**n <= _MOST_OUTPUTS] or [1]:
        with _trying(f"{name} fails on {n} variable(s)"):
            problem, legal = _problem(structure, n), {}
            for values in product(range(K), repeat=n):
                only = np.where(np.eye(K, dtype=bool)[list(values)], 0.0, -np.inf)
                if _best(problem, only, np.zeros(problem.n_joint)) == values:
                    legal[values] = problem.joint_parts(np.array(values)).toarray()[0]
        n_legal += len(legal)
        for trial in range(20 * bool(legal)):
            scores, joint = rng.normal(size=(n, K)), rng.normal(size=problem.n_joint)
            scores[rng.random((n, K)) < 0.25 * (trial % 2)] = -np.inf
            totals = {v: scores[range(n), v].sum() + joint @ parts for v, parts in legal.items()}
            best = max(totals, key=totals.__getitem__)
            with _trying(f"{name} fails on the scores {scores.round(2).tolist()}"):
                found = _best(problem, scores, joint)
            falls_short = totals.get(found or (), -np.inf) < totals[best] - 1e-9
            if (found is not None and found not in legal) or (structure.exact and falls_short):
                raise ValueError(
                    f"{name} found {found}, but the best legal output is {best}, under the scores "
                    f"{scores.round(2).tolist()} and the joint weights {joint.round(2).tolist()}. "
                    "It must honour -inf, and add up the joint weights of its parts"
                )
    if not n_legal:
        raise ValueError(f"{name} has no legal output of a few variables; does it honour -inf?")


def _made_up(structure: Structure) -> tuple[list[Floats], list[list[Any]]]:
    """Legal labels, and features that all but give them away."""
    K, rng = len(structure.labels), np.random.default_rng(0)
    X, y = [], []
    for n in [3, 6, 1, 4, 5] * 12:
        problem = _problem(structure, n)
        if values := _best(problem, rng.normal(size=(n, K)), np.zeros(problem.n_joint)):
            X.append(np.eye(K)[list(values)] + rng.random((n, K)) / 5)
            y.append([structure.labels[k] for k in values])
    return X, y


def _learner(model: Learner, X: Any, y: Any) -> None:
    name, is_made_up = type(model).__name__, X is None
    with _trying(f"{name} cannot be copied; its constructor must store each argument by its name"):
        clone(model).check_params()
    if is_made_up:
        with _trying("no task can be made up for this structure, so pass X and y"):
            X, y = _made_up(model.structure)
    X, y = list(getattr(X, "tokens", X)), [list(row) for row in y]
    first = next((label for row in y for label in row if label is not None), None)
    with _trying(f"{name} fails with no labels"):  # which the first round of a loop has
        blank = clone(model)
        problem = Problem(blank.structure, blank.batch_of(X, encoder := blank.new_encoder()))
        blank.train_on(problem, encoder)
        blank.best_values(problem)
    trials = {
        "with one class": [[x if x == first else None for x in row] for row in y],
        "with partial labels": [[x if t % 2 == 0 else None for t, x in enumerate(r)] for r in y],
        "with all labels": y,
    }
    for case, labels in trials.items():
        with _trying(f"{name} fails {case}"):
            fitted = clone(model).fit(X, labels)
            predicted = fitted.predict(X)
    with _trying(f"{name} fails on one instance alone"):
        alone = [fitted.predict([x])[0] for x in X[:10]]
    with _trying(f"{name} cannot be pickled, which n_jobs and saving need"):
        pickle.dumps(fitted)
    scores, again = (m.local_scores(m.encoder_.encode(X)) for m in (fitted, clone(model).fit(X, y)))
    if not np.allclose(scores, again, atol=1e-4):
        raise ValueError(f"{name} learns another model from the same labels; seed it")
    if alone != predicted[:10]:
        raise ValueError(f"{name} labels an instance alone otherwise than among others")
    gold = model.structure.values(y, np.array(list(map(len, y))))
    guessing = np.bincount(gold[gold != UNKNOWN]).max() / (gold != UNKNOWN).sum()
    if guessing < 1 and (accuracy := fitted.score(X, y)) <= guessing:
        raise ValueError(
            f"{name} does not learn: it gets {accuracy:.0%} of its training labels right, and "
            f"the commonest label alone gets {guessing:.0%}. Are higher scores the likelier labels?"
        )


def _query(query: Any, unit: str) -> None:
    name = getattr(query, "__name__", type(query).__name__)
    model = CRF(Chain(["O", "B-X", "I-X"]))
    X, y = _made_up(model.structure)
    runs: list[list[Floats]] = []

    def watched(pool: Any) -> Any:
        runs[-1].append(np.array(query(pool), dtype=float))
        return runs[-1][-1]

    watched.__name__ = name
    for _ in range(2):
        runs.append([])
        try:
            plan: dict[str, Any] = {"unit": unit, "schedule": [1, 3, 20, "all"], "test": (X, y)}
            simulate(model, X, y, queries=watched, progress=False, n_jobs=1, **plan)
        except Exception as error:
            when = "in a later round" if len(runs[-1]) > 1 else "with no labels, or with few"
            raise ValueError(f"{name} fails {when}: {type(error).__name__}: {error}") from error
    if not all(np.array_equal(a, b, equal_nan=True) for a, b in zip(*runs, strict=True)):
        raise ValueError(
            f"{name} ranks the same pool in two ways; draw from pool.rng, and keep what it "
            "remembers in pool.state"
        )
