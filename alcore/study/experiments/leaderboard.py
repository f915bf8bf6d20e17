"""The leaderboard's bookkeeping: who takes part, its table, its columns and its figure."""

from collections.abc import Collection

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from alcore import querying
from alcore.base.learner import Learner
from alcore.study import plots
from alcore.study.contrast import gains_over

PAPER = ("local", "local_c", "global", "mean_local_c", "min_local_c")
LATER = ("entropy", "least_confidence", "mnlp", "committee", "density", "core_set", "badge")
_ANSWERS = {"instance": "n_instances", "span": "n_answers", "variable": "n_variables"}


def entrants(model: Learner, unit: str) -> dict[str, querying.Query]:
    """Every built-in query that suits the learner. `local_c` serves for spans too."""
    named = dict(querying.QUERIES[unit])
    if unit == "span":
        named["local_c"] = querying.local_c
    if not model.reads_text:
        named.pop("coverage", None)
    for name in "binary", "multiclass":  # the first needs two labels, and the second is `local`
        named.pop(name, None)
    unfit = () if model.probabilistic else querying.NEED_PROBABILITIES
    return {name: query for name, query in named.items() if query not in unfit}


def entries(curves: pd.DataFrame) -> pd.DataFrame:
    """`simulate`'s curves of one unit, with `answers`, `read`, `score`, and for text `seconds`."""
    read, score = ("words_read", "f1") if "words_read" in curves else ("n_instances", "accuracy")
    answers = _ANSWERS[curves["unit"].iloc[0]]
    shared = curves.filter(["query", "unit", "fold", "round", "seconds"])
    return shared.assign(answers=curves[answers], read=curves[read], score=curves[score])


def columns(curves: pd.DataFrame) -> dict[tuple[str, str, str], pd.DataFrame]:
    """The curves for each kind of `labels`, `task` and measure of `effort` that can be compared."""
    found = {}
    for (labels, task), table in curves.groupby(["labels", "task"], sort=False):
        efforts = ["answers", "read"] if labels == "partial" else ["answers"]
        if "seconds" in table and table["seconds"].notna().all():
            efforts = ["seconds"]
        for effort in efforts:
            ends = table.groupby(["query", "fold"])[effort].agg(["min", "max"])
            if effort == "answers" or ends["min"].max() < ends["max"].min():
                found[str(labels), str(task), effort] = table
    return found


def duels(
    curves: pd.DataFrame, challengers: Collection[str], rivals: Collection[str] = PAPER
) -> pd.DataFrame:
    """For each column that has both, the gain of the best challenger over the best rival.

    The interval is that of this pair alone. The p-value is corrected for all the column's queries.
    """
    rows = []
    for (labels, task, effort), table in columns(curves).items():
        ranked = [*gains_over(table, "random", effort).index, "random"]
        query, rival = (next((q for q in ranked if q in s), None) for s in (challengers, rivals))
        if query and rival:
            names = {"labels": labels, "task": task, "effort": effort, "query": query}
            rows.append({**names, "rival": rival, **gains_over(table, rival, effort).loc[query]})
    return pd.DataFrame(rows)


def boards(curves: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """For each kind of labels, the gains over random and their tests, by mean rank."""
    gains = {key: gains_over(table, "random", key[2]) for key, table in columns(curves).items()}
    found = {}
    for labels in curves["labels"].unique():
        own = {f"{task}, {x}": table for (kind, task, x), table in gains.items() if kind == labels}
        board = pd.concat(own, axis=1).swaplevel(axis=1)
        order = board["gain"].rank().mean(axis=1).sort_values(ascending=False, kind="stable")
        found[labels] = board.loc[order.index]
    return found


def figure(tables: dict[str, pd.DataFrame], caption: str) -> Figure:
    """The `boards` in colour, with a star on each gain that passes Holm's correction."""
    drawn, axes = plots.panels(len(tables), 1, caption, height=3.7, width=9)
    for ax, (labels, board) in zip(axes, tables.items(), strict=True):
        stars = board["p (Holm)"].map(lambda p: "*" if p < 0.05 else "")
        sns.heatmap(
            board["gain"].rename(plots.text).rename(columns=lambda x: x.replace(", ", "\n")),
            annot=board["gain"].map("{:+.1f}".format) + stars,
            fmt="",
            cmap="RdBu",
            vmin=-12,
            vmax=12,
            cbar=False,
            linewidths=0.5,
            ax=ax,
        )
        ax.set(title=f"{labels.capitalize()} labels", ylabel="")
        ax.tick_params(axis="x", rotation=0)
        ax.grid(visible=False)
    return drawn
