"""From learning curves to the table that a paper needs, and its figure."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import pyplot as plt
from matplotlib.figure import Figure
from pandas.api.types import is_string_dtype

from alcore._utils.arrays import Floats
from alcore.study import plots
from alcore.study.statistics import (
    bootstrap_weights,
    claim,
    crossing,
    effort,
    holm,
    overlap_of,
    quality,
    refuse_mixed,
    widening,
)


def compare(
    curves: pd.DataFrame,
    *,
    baseline: str = "random",
    x: str | None = None,
    y: str | None = None,
    overlap: float | None = None,
    plot: bool | str | PathLike[str] = False,
) -> pd.DataFrame:
    """Set each query against a baseline, fold by fold.

    Curves are compared on the stretch of `x` that all of them cover. If columns of text, such as
    `dataset` or `task`, tell several experiments apart, each is compared on its own, and those
    columns lead the index.

    Args:
        curves: as `simulate` returns them, with two or more folds. Or the leaderboard's table,
            whose columns `answers`, `score` and `overlap` are then the defaults.
        baseline: the query that the others are measured against.
        x: the column of effort, such as "cost" or "words_read"; by default the units asked for.
        y: the column of quality, from 0 to 1; by default "f1" if there is one, else "accuracy".
        overlap: for folds that share their data, the size of a test set over that of its pool:
            0.25 for five-fold cross-validation. It widens intervals (Nadeau & Bengio, 2003).
            By default it is `curves.attrs["overlap"]`, which `simulate` sets, or else 0.
        plot: `True` draws the curves and the gains, and a path saves that figure.

    Returns:
        A row for each query, the best first, in percent:

        - `area`: the mean height of its curve.
        - `gain`, `gain low`, `gain high`: that less the baseline's, and its 95 % interval.
        - `p (Holm)`: of the paired t test, corrected for the number of queries.
        - `saved`, `saved low`, `saved high`: how much less `x` its mean curve needs to reach the
          score with which the baseline's ends, and a 95 % bootstrap interval over the folds.
          It is NaN if the curve does not get there.
    """
    if keys := _experiments(curves):
        if plot is not False:
            raise ValueError(f"a plot shows one experiment; select one by {', '.join(keys)}")
        options: dict[str, Any] = {"baseline": baseline, "x": x, "y": y, "overlap": overlap}
        tables = {key: compare(own, **options) for key, own in curves.groupby(keys, sort=False)}
        return pd.concat(tables, names=keys)
    x, y, overlap = _measures(curves, x, y, overlap)
    grid, heights = _on_one_grid(curves, baseline, x, y)
    areas = _areas(grid, heights)
    gains = areas.drop(columns=baseline).sub(areas[baseline], axis=0)
    saved = {query: _saved(grid, heights[query], heights[baseline], overlap) for query in gains}
    table = pd.concat(
        [
            areas.mean().rename("area"),
            _tested(gains, overlap),
            pd.DataFrame(saved, index=["saved", "saved low", "saved high"]).T,
        ],
        axis=1,
    )
    table = table.sort_values("area", ascending=False, kind="stable").rename_axis("query")
    if plot is not False:
        figure = _figure(curves, gains[table.index.drop(baseline)], baseline, x, y, overlap)
        if plot is not True:
            figure.savefig(Path(plot).expanduser(), dpi=200)
            plt.close(figure)
    return table


def gains_over(curves: pd.DataFrame, baseline: str, x: str) -> pd.DataFrame:
    """The gains of `compare` and their tests, the largest first, without its slow bootstrap."""
    x, y, overlap = _measures(curves, x, None, None)
    areas = _areas(*_on_one_grid(curves, baseline, x, y))
    gains = areas.drop(columns=baseline).sub(areas[baseline], axis=0)
    return _tested(gains, overlap).sort_values("gain", ascending=False, kind="stable")


def _experiments(curves: pd.DataFrame) -> list[str]:
    """If the curves mix experiments, the columns of text that tell those apart."""
    if not curves.duplicated(["fold", "query", "round"]).any():
        return []
    texts = [name for name in curves if is_string_dtype(curves[name]) and name != "query"]
    keys = [name for name in texts if curves[name].nunique() > 1 and curves[name].notna().all()]
    if (
        "unit" in keys
        and not curves.duplicated([*{*keys, "query"} - {"unit"}, "fold", "round"]).any()
    ):
        keys.remove("unit")  # it follows from the others
    return keys


def _measures(
    curves: pd.DataFrame, x: str | None, y: str | None, overlap: float | None
) -> tuple[str, str, float]:
    """What is given, or else the defaults. The leaderboard's table has its own columns for them."""
    if "score" in curves and "accuracy" not in curves:
        x, y = x or "answers", y or "score"
        if overlap is None and "overlap" in curves:
            overlap = curves["overlap"].max()
    x = x or ("n_answers" if (curves["unit"] == "span").any() else effort(curves))
    return x, y or quality(curves), overlap_of(curves, overlap)


def _areas(grid: Floats, heights: dict[str, Floats]) -> pd.DataFrame:
    """Each curve's mean height in percent: folds down, queries across."""
    weights = _trapezoid(grid)
    return pd.DataFrame({query: 100 * table @ weights for query, table in heights.items()})


def _tested(gains: pd.DataFrame, overlap: float) -> pd.DataFrame:
    tests = holm(claim("", query, "", gains[query], overlap=overlap) for query in gains)
    names = {"mean": "gain", "low": "gain low", "high": "gain high", "p_holm": "p (Holm)"}
    return tests.set_index("claim")[list(names)].rename(columns=names).rename_axis("query")


def _on_one_grid(
    curves: pd.DataFrame, baseline: str, x: str, y: str
) -> tuple[Floats, dict[str, Floats]]:
    """Each query's curves as `[fold, point]`, at every point at which some curve has a corner."""
    for name in (x, y):
        if name not in curves or curves[name].isna().any():
            raise ValueError(f"{name!r} is not a full column of the curves: {list(curves)}")
    refuse_mixed(curves)
    queries, folds = list(curves["query"].unique()), sorted(curves["fold"].unique())
    if baseline not in queries or len(queries) < 2:
        raise ValueError(f"the curves need {baseline!r} and another query, but have {queries}")
    if len(folds) < 2:
        raise ValueError("an interval needs two folds or more; give each seed's curves a `fold`")
    runs = dict(list(curves.sort_values("round").groupby(["query", "fold"])))
    for key in ((query, fold) for query in queries for fold in folds):
        if key not in runs:
            raise ValueError(f"the query {key[0]!r} has no curve for fold {key[1]}")
    start, end = max(run[x].min() for run in runs.values()), min(r[x].max() for r in runs.values())
    if start > end:
        raise ValueError(f"the curves have no stretch of {x!r} in common")
    grid = np.unique(curves[x].clip(start, end).to_numpy(float))
    return grid, {
        query: np.array([np.interp(grid, runs[query, f][x], runs[query, f][y]) for f in folds])
        for query in queries
    }


def _trapezoid(grid: Floats) -> Floats:
    """The weight of each point in a curve's mean height."""
    widths = np.diff(grid, prepend=grid[0]) + np.diff(grid, append=grid[-1])
    return widths / widths.sum() if len(grid) > 1 else np.ones(1)


def _saved(grid: Floats, own: Floats, baseline: Floats, overlap: float) -> list[float]:
    n = len(own)
    weights = bootstrap_weights(n)

    def share(curve: Floats, base: Floats) -> float:
        level = base[-1] - 1e-12
        if curve.max() < level:
            return -np.inf
        return 1 - crossing(grid, curve, level) / crossing(grid, base, level)

    saved, *resampled = map(share, weights @ own, weights @ baseline)
    if saved == -np.inf:
        return [np.nan] * 3
    ends = np.percentile(resampled, [2.5, 97.5], method="nearest")
    low, high = np.minimum(saved + widening(n, overlap) * (ends - saved), 1)
    return [100 * value if np.isfinite(value) else np.nan for value in (saved, low, high)]


def _figure(
    curves: pd.DataFrame, gains: pd.DataFrame, baseline: str, x: str, y: str, overlap: float
) -> Figure:
    caption = f"Means of {len(gains)} folds, with 95 % intervals."
    figure, (left, right) = plots.panels(1, 2, caption)
    plots.curves(left, curves, "Learning curves", x=x, y=y, overlap=overlap)
    label = f"mean {plots.text(y)} less that of {plots.text(baseline)}, points"
    plots.intervals(right, dict((gains / 100).items()), "Gain", label, overlap=overlap)
    return figure
