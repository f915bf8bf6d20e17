"""Summaries of learning curves, as `simulate` returns them."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from alcore._utils.arrays import Floats
from alcore._utils.checks import number


@dataclass(frozen=True)
class Estimate:
    """A share, the ends of its 95 % interval, and the number of draws behind it."""

    mean: float
    low: float
    high: float
    draws: int

    def __str__(self) -> str:
        return f"{100 * self.mean:.0f} % ({100 * self.low:.0f} to {100 * self.high:.0f})"

    def percent(self) -> "Estimate":
        return Estimate(100 * self.mean, 100 * self.low, 100 * self.high, self.draws)


def interval(values: ArrayLike, *, overlap: float = 0.0) -> tuple[float, float, float]:
    """The mean, and the ends of its 95 % Student-t interval, which are NaN for a single value.

    Splits of one corpus share their data, so their values vary less than new data would. For those,
    give as `overlap` the size of the test set over that of the rest of the corpus.
    """
    values = np.asarray(values, dtype=float)
    mean, n = float(values.mean()), len(values)
    error = values.std(ddof=1) / np.sqrt(n) if n > 1 else np.nan
    half = _quantile(n) * error * widening(n, overlap)
    return mean, mean - half, mean + half


def widening(n: int, overlap: float) -> float:
    """Nadeau & Bengio's (2003) correction: the mean's variance is s²·(1/n + overlap), not s²/n."""
    return float(np.sqrt(1 + n * overlap))


@cache
def _quantile(n: int) -> float:
    return float(stats.t.ppf(0.975, n - 1))


def summary(values: ArrayLike, digits: int = 1, *, overlap: float = 0.0) -> str:
    """Shares as a percentage with its 95 % interval: `12.3 ± 0.4`."""
    mean, _, high = interval(values, overlap=overlap)
    return f"{100 * mean:.{digits}f} ± {100 * (high - mean):.{digits}f}"


def versus(scores: pd.DataFrame, a: str, b: str, digits: int = 1, *, overlap: float = 0.0) -> str:
    """How column `a` compares with `b`, row by row, in words: "a leads b by 1.2 ± 0.4 points"."""
    gain = scores[a] - scores[b]
    _, low, high = interval(gain, overlap=overlap)
    if low > 0 or high < 0:
        size = summary(gain if low > 0 else -gain, digits, overlap=overlap)
        return f"{a} {'leads' if low > 0 else 'trails'} {b} by {size} points"
    return f"{a} cannot be told from {b} ({summary(gain, digits, overlap=overlap)} points)"


def effort(curves: pd.DataFrame) -> str:
    """The column that counts the units that were asked for."""
    return "n_instances" if (curves["unit"] == "instance").all() else "n_variables"


def quality(curves: pd.DataFrame) -> str:
    """The column to judge by. Accuracy flatters wherever there is an F1."""
    return "f1" if "f1" in curves and curves["f1"].notna().all() else "accuracy"


def overlap_of(curves: pd.DataFrame, overlap: float | None) -> float:
    """The given overlap, or else that which `simulate` noted for its folds."""
    return number("overlap", curves.attrs.get("overlap", 0) if overlap is None else overlap, 0)


def areas(
    curves: pd.DataFrame,
    *,
    x: str | None = None,
    y: str | None = None,
    log: bool = False,
    start: float = 0.0,
) -> pd.DataFrame:
    """The area under each curve over its width, so its mean height: folds down, queries across.

    With `log`, the axis is logarithmic, so early rounds count as much as they do in the figures.
    What lies left of `start` is cut off. `y` is by default "f1" if there is one, else "accuracy".
    """
    x, y = x or effort(curves), y or quality(curves)

    def height(curve: pd.DataFrame) -> float:
        spent, level = curve[x].to_numpy(float), curve[y].to_numpy(float)
        if start > spent[0]:
            kept = np.append(start, spent[spent > start])
            spent, level = kept, np.interp(kept, spent, level)
        axis = np.log(spent) if log else spent
        width = axis[-1] - axis[0]
        return float(np.trapezoid(level, axis) / width if width else level.mean())

    return _by_run(curves, height)


def labels_needed(
    curves: pd.DataFrame, target: float | pd.Series, *, x: str | None = None, y: str = "accuracy"
) -> pd.DataFrame:
    """Where each curve first reaches `target` (one number, or one for each fold).

    It interpolates between rounds. A curve that never gets there needs all that it was given.
    """
    x = x or effort(curves)

    def needed(curve: pd.DataFrame) -> float:
        level = target[curve.name[0]] if isinstance(target, pd.Series) else target
        return crossing(curve[x].to_numpy(float), curve[y].to_numpy(), level)

    return _by_run(curves, needed)


def crossing(spent: Floats, height: Floats, level: float) -> float:
    """Where one curve first reaches a level; its end if it never does."""
    first = int(np.argmax(height >= level))
    if height[first] < level:
        return float(spent[-1])
    between = slice(max(first - 1, 0), first + 1)
    return float(np.interp(level, height[between], spent[between]))


def labels_saved(curves: pd.DataFrame, share: float = 1.0) -> pd.DataFrame:
    """The paper's measure (§5.1): the part of the pool left when random's best score is reached.

    With `share`, the target is that share of random's best. The score is as in `areas`.
    """
    random = curves[curves["query"] == "random"].groupby("fold")
    y = quality(curves)
    needed = labels_needed(curves, share * random[y].max(), y=y)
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


def refuse_mixed(curves: pd.DataFrame) -> None:
    """Refuse a table in which a query, fold and round do not single out one row."""
    if curves.duplicated(["fold", "query", "round"]).any():
        raise ValueError(
            "the curves mix several experiments; select one data set, unit and learner"
        )


def _by_run(curves: pd.DataFrame, measure: object) -> pd.DataFrame:
    refuse_mixed(curves)
    table = curves.groupby(["fold", "query"]).apply(measure, include_groups=False).unstack()
    return table[curves["query"].unique()]
