"""The study's statistics: intervals, summaries of learning curves, labels saved, and verdicts."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats
from scipy.optimize import isotonic_regression

from alcore._utils.arrays import Floats
from alcore._utils.checks import number, one_of

VERDICTS = ("replicated", "negligible", "inconclusive", "not replicated", "not comparable")
RESAMPLES = 2000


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
        """The same in percent."""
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


def bootstrap_weights(n: int) -> Floats:
    """A row of weights of `n` folds for each resample. The first row is the sample itself."""
    picks = np.random.default_rng(0).multinomial(n, np.full(n, 1 / n), RESAMPLES if n > 1 else 0)
    return np.vstack([np.ones(n), picks]) / n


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


def to_best_point(spent: Floats, curve: Floats, random: Floats) -> float:
    """The paper's measure (§5.1): the part of the pool left on reaching random's best point."""
    return 1 - crossing(spent, curve, random.max()) / spent[-1]


def to_plateau(spent: Floats, curve: Floats, random: Floats) -> float:
    """The same for the curve's rising fit, and random's mean over the last quarter of the pool."""
    level = random[spent >= 0.75 * spent[-1]].mean()
    return 1 - crossing(spent, isotonic_regression(curve).x, level) / spent[-1]


MEASURES: dict[str, Callable[[Floats, Floats, Floats], float]] = {
    "paper": to_best_point,
    "steady": to_plateau,
}


def savings(
    curves: pd.DataFrame, *, measure: str = "paper", overlap: float | None = None
) -> dict[str, Estimate]:
    """For each query, random included, the share saved and its 95 % bootstrap interval.

    The bootstrap resamples the folds, the same ones for all queries. A mean curve that never gets
    to the level saves 0. The score is "f1" if there is one, else "accuracy".

    Args:
        curves: one experiment, with the query "random".
        measure: "paper" turns on the single best point of random's mean curve. "steady" smooths
            both the level and the curve.
        overlap: as in `compare`.
    """
    one_of("measure", measure, MEASURES)
    refuse_mixed(curves)
    runs = dict(list(curves.groupby("query", sort=False)))
    if "random" not in runs:
        raise ValueError(f"savings are measured against the query 'random', not in {list(runs)}")
    random = by_round(runs["random"], y := quality(curves))
    n = random.shape[1]
    weights = bootstrap_weights(n)
    spent = by_round(runs["random"], effort(curves)).mean(axis=1).to_numpy()
    stretch, baselines = widening(n, overlap_of(curves, overlap)), weights @ random.to_numpy().T
    found = {}
    for query, run in runs.items():
        scores = by_round(run, y)
        if not (scores.index.equals(random.index) and scores.columns.equals(random.columns)):
            raise ValueError(f"the query {query!r} has other folds or rounds than 'random'")
        means = zip(weights @ scores.to_numpy().T, baselines, strict=True)
        saved, *resampled = (MEASURES[measure](spent, *pair) for pair in means)
        ends = np.percentile(resampled, [2.5, 97.5]) if resampled else np.full(2, np.nan)
        low, high = np.clip(saved + stretch * (ends - saved), 0, 1).tolist()
        found[str(query)] = Estimate(float(saved), low, high, n)
    return found


def claim(
    source: str,
    statement: str,
    measure: str,
    values: ArrayLike | Estimate,
    *,
    above: float = 0.0,
    overlap: float = 0.0,
    comparable: bool = True,
    margin: float = 0.0,
) -> dict[str, Any]:
    """A row of the claims table.

    A claim says that some measure lies above a threshold. It is replicated if the measure's whole
    95 % interval does, not replicated if the whole interval lies below, and otherwise inconclusive.

    Args:
        source: who says so and where, such as "Roth & Small §5.1".
        statement: the claim, in our words.
        measure: what `values` are.
        values: one for each draw of the data; for a comparison, the paired differences. Or one
            of the estimates of `savings`, which has its interval already, and no p-value.
        above: the threshold.
        overlap: as in `interval`.
        comparable: false if the threshold was measured on other data. The row then has our
            measure, and the verdict "not comparable".
        margin: how close to the threshold is too close to matter. If the 90 % interval lies within
            it, the row is `negligible`, and so is a verdict that would be inconclusive.
    """
    negligible = False
    if isinstance(values, Estimate):
        mean, low, high, draws, p = values.mean, values.low, values.high, values.draws, np.nan
    else:
        (mean, low, high), draws = interval(values, overlap=overlap), np.size(values)
        p = _p_value(mean - above, high - mean, draws)
        half_90 = (high - mean) * stats.t.ppf(0.95, draws - 1) / _quantile(draws)
        negligible = bool(abs(mean - above) + half_90 < margin)
    undecided = "negligible" if negligible else "inconclusive"
    verdict = "replicated" if low > above else "not replicated" if high < above else undecided
    return {
        "source": source,
        "claim": statement,
        "measure": measure,
        "threshold": above,
        "mean": mean,
        "low": low,
        "high": high,
        "draws": draws,
        "verdict": verdict if comparable else "not comparable",
        "p": p,
    } | ({"negligible": negligible} if margin else {})


def holm(claims: Iterable[dict[str, Any]]) -> pd.DataFrame:
    """A family of claims as a table, with Holm's (1979) correction for their number.

    `p_holm` is the corrected two-sided p-value. A verdict for or against becomes inconclusive,
    or negligible, unless that is below 0.05. The intervals stay those of each claim alone. Claims
    that are not comparable, or have no p-value, do not count.
    """
    table = pd.DataFrame(list(claims))
    tested = table.loc[table["verdict"] != "not comparable", "p"].dropna()
    rising = tested.sort_values(kind="stable")
    table["p_holm"] = (rising * np.arange(len(rising), 0, -1)).cummax().clip(upper=1)
    undecided = table["p_holm"] >= 0.05
    table.loc[undecided, "verdict"] = "inconclusive"
    if "negligible" in table:
        table.loc[undecided & table["negligible"].eq(True), "verdict"] = "negligible"
    return table


def _p_value(lead: float, half_width: float, draws: int) -> float:
    """Two-sided, of the t test that goes with a 95 % interval."""
    if half_width == 0:
        return float(lead == 0)
    return float(2 * stats.t.sf(abs(lead) / half_width * stats.t.isf(0.025, draws - 1), draws - 1))
