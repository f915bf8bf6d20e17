"""The share of labels that a query saves, read off its mean curve over several draws."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression

from alcore._utils.arrays import Floats
from alcore._utils.checks import one_of
from alcore.study.statistics import (
    Estimate,
    by_round,
    crossing,
    effort,
    overlap_of,
    quality,
    refuse_mixed,
    widening,
)

RESAMPLES = 2000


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
    picks = np.random.default_rng(0).multinomial(n, np.full(n, 1 / n), RESAMPLES if n > 1 else 0)
    weights = np.vstack([np.ones(n), picks]) / n  # the first row is the sample itself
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
