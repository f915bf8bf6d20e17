"""The experiment that each structure's notebook runs: against baselines, and against random."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from alcore.base.learner import Learner
from alcore.base.splits import Metric
from alcore.study import plots, schedules
from alcore.study.notebook import Study
from alcore.study.statistics import areas, interval, labels_needed, summary

#: For each unit: what it gives, and the queries that are compared.
UNITS = {
    "instance": ("complete", ["random", "value_for_money"]),
    "variable": ("partial", ["random", "max_marginal", "diverse"]),
}


def leads(scores: pd.DataFrame, *, overlap: float = 0.0) -> pd.DataFrame:
    """From folds down and methods across: each mean, and the first's paired difference from it."""
    differences = scores.iloc[:, 1:].rsub(scores.iloc[:, 0], axis=0)
    columns = {"score": scores, "first − this": differences}
    table = {name: values.apply(summary, overlap=overlap) for name, values in columns.items()}
    return pd.DataFrame(table, index=scores.columns).fillna("")


def both_units(
    study: Study,
    model: Learner,
    splits: Iterable[tuple[Sequence[Any], Sequence[Any], Any]],
    metrics: Mapping[str, Metric],
    rounds: int,
) -> pd.DataFrame:
    """Curves with complete and partial labels for each `(X, y, test)`, seeded by its number."""
    curves = []
    for fold, (X, y, test) in enumerate(splits):
        for unit, size in ("instance", len(y)), ("variable", sum(map(len, y))):
            plan = {"queries": UNITS[unit][1], "schedule": schedules.geometric(size, rounds)}
            table = study.simulate(
                model, X, y, test=test, unit=unit, metrics=metrics, random_state=fold, **plan
            )
            curves.append(table.assign(fold=fold))
    return pd.concat(curves, ignore_index=True)


def savings(curves: pd.DataFrame, y: str, share: float, *, overlap: float = 0.0) -> pd.DataFrame:
    """What each query needs to reach a `share` of the score `y` with all labels.

    Both units count labelled variables. "saved" is the percentage fewer than random needs with the
    same unit in the same fold, and "area" is the curve's mean height.
    """
    tables = {}
    for unit, table in curves.groupby("unit", sort=False):
        goal = share * table.groupby("fold")[y].last()
        needed = labels_needed(table, goal, x="n_variables", y=y)
        saved = 1 - needed.div(needed["random"], axis=0)
        columns = {
            "area": areas(table, x="n_variables", y=y).apply(summary, overlap=overlap),
            "labels": needed.mean().round().astype(int),
            "saved": saved.apply(summary, digits=0, overlap=overlap),
        }
        tables[UNITS[str(unit)][0]] = pd.DataFrame(columns)
    return pd.concat(tables)


def overview(
    scores: pd.DataFrame,
    curves: pd.DataFrame,
    y: str,
    variables: str,
    caption: str,
    *,
    overlap: float = 0.0,
) -> tuple[Figure, Axes]:
    """The methods' scores, and the curves against labelled `variables`.

    The first panel is returned empty, for a picture of one prediction.
    """
    figure, (picture, beside, *below) = plots.panels(2, 2, caption, height=3.3)
    plots.intervals(
        beside, dict(scores.items()), "(b) Against the baselines", f"test {y}, %", overlap=overlap
    )
    low, high = 100 * np.array([interval(scores[name], overlap=overlap)[1:] for name in scores]).T
    margin = 0.1 * (high.max() - low.min())
    if margin > 0:
        beside.set_xlim(low.min() - margin, high.max() + margin)
    for ax, letter, (unit, (kind, _)) in zip(below, "cd", UNITS.items(), strict=True):
        title = f"({letter}) {kind.capitalize()} labels"
        own = curves[curves["unit"] == unit]
        plots.curves(ax, own, title, x="n_variables", y=y, start=0.01, overlap=overlap)
        ax.set(xlabel=plots.plain(f"labelled {variables}"), ylabel=plots.plain(f"test {y}"))
    limits = [limit for ax in below for limit in ax.get_ylim()]
    for ax in below:
        ax.set_ylim(min(limits), max(limits))
    picture.set_title("(a) One prediction")
    picture.set_axis_off()
    return figure, picture


def numbers(scores: pd.DataFrame, curves: pd.DataFrame, y: str) -> pd.DataFrame:
    """One table for `overview`: the rows of `curves`, and then a row for each `method` and fold."""
    tidy = scores.rename_axis("fold").reset_index().melt("fold", var_name="method", value_name=y)
    return pd.concat([curves, tidy], ignore_index=True)


def parted(table: pd.DataFrame, y: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The scores and the curves that `numbers` joined."""
    scored = table["method"].notna()
    return table[scored].pivot(index="fold", columns="method", values=y), table[~scored]
