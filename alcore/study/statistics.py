"""Summaries of learning curves, as `simulate` returns them."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats


def interval(values: ArrayLike) -> tuple[float, float, float]:
    """The mean, and the ends of its 95 % Student-t interval, which are NaN for a single value."""
    values = np.asarray(values, dtype=float)
    mean, n = float(values.mean()), len(values)
    half = stats.t.ppf(0.975, n - 1) * values.std(ddof=1) / np.sqrt(n) if n > 1 else np.nan
    return mean, mean - half, mean + half


def summary(values: ArrayLike, digits: int = 1) -> str:
    """Shares as a percentage with its 95 % interval: `12.3 ± 0.4`."""
    mean, _, high = interval(values)
    return f"{100 * mean:.{digits}f} ± {100 * (high - mean):.{digits}f}"


def effort(curves: pd.DataFrame) -> str:
    """The column that counts the units that were asked for."""
    return "n_instances" if (curves["unit"] == "instance").all() else "n_variables"


def areas(curves: pd.DataFrame, *, x: str | None = None, y: str = "accuracy") -> pd.DataFrame:
    """The area under each curve over its width, so its mean height: folds down, queries across."""
    x = x or effort(curves)

    def height(curve: pd.DataFrame) -> float:
        width = curve[x].iloc[-1] - curve[x].iloc[0]
        return np.trapezoid(curve[y], curve[x]) / width if width else curve[y].mean()

    return _by_run(curves, height)


def labels_needed(
    curves: pd.DataFrame, target: float | pd.Series, *, x: str | None = None, y: str = "accuracy"
) -> pd.DataFrame:
    """Where each curve first reaches `target` (one number, or one for each fold).

    It interpolates between rounds. A curve that never gets there needs all that it was given.
    """
    x = x or effort(curves)

    def crossing(curve: pd.DataFrame) -> float:
        level = target[curve.name[0]] if isinstance(target, pd.Series) else target
        spent, height = curve[x].to_numpy(float), curve[y].to_numpy()
        if not (height >= level).any():
            return spent[-1]
        first = int(np.argmax(height >= level))
        between = slice(max(first - 1, 0), first + 1)
        return np.interp(level, height[between], spent[between])

    return _by_run(curves, crossing)


def labels_saved(curves: pd.DataFrame, share: float = 1.0) -> pd.DataFrame:
    """The paper's measure (§5.1): the part of the pool left when random's best accuracy is reached.

    With `share`, the target is that share of random's best.
    """
    random = curves[curves["query"] == "random"].groupby("fold")
    needed = labels_needed(curves, share * random["accuracy"].max())
    return 1 - needed.div(random[effort(curves)].max(), axis=0)


def mean_curves(curves: pd.DataFrame) -> pd.DataFrame:
    """Each query's mean over the folds, as one fold. A fold with fewer rounds repeats its last."""
    keys = ["query", "unit"]
    numbers = curves.select_dtypes("number").columns.drop(["fold", "round"])
    means = []
    for (query, unit), group in curves.groupby(keys, sort=False):
        mean = {c: by_round(group, c).mean(axis=1) for c in numbers}
        means.append(pd.DataFrame(mean).reset_index().assign(query=query, unit=unit, fold=0))
    return pd.concat(means, ignore_index=True)


def by_round(curves: pd.DataFrame, column: str) -> pd.DataFrame:
    """One column of one query's curves: rounds down, folds across."""
    return curves.pivot(index="round", columns="fold", values=column).ffill()


def _by_run(curves: pd.DataFrame, measure: object) -> pd.DataFrame:
    if curves.duplicated(["fold", "query", "round"]).any():
        raise ValueError(
            "the curves mix several experiments; select one data set, unit and learner"
        )
    table = curves.groupby(["fold", "query"]).apply(measure, include_groups=False).unstack()
    return table[curves["query"].unique()]
