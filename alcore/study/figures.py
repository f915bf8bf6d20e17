"""The paper's figures and the picture of the verdict, as wide as the text of a journal's page."""

import re
from collections.abc import Mapping, Sequence
from string import ascii_lowercase
from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from alcore.study import plots
from alcore.study.statistics import VERDICTS, quality

WIDTH = 6.8  # inches
MISTAKES = {
    "m_hamming": ("wrong labels", r"$M_\mathrm{Hamming}$"),
    "m_global": ("any wrong label", r"$M_\mathrm{global}$"),
}
LOOKS = {
    "palette": dict(
        zip(VERDICTS, [plots.BLUE, plots.BLACK, "#999999", plots.RED, plots.ORANGE], strict=True)
    ),
    "markers": dict(zip(VERDICTS, "oPsXD", strict=True)),
    "sizes": dict(zip(VERDICTS, [36, 36, 16, 48, 24], strict=True)),
}
GROUPS = {
    "every": "Replicated under every reading",
    "some": "Replicated under some readings",
    "none": "Replicated under no reading",
    "not comparable": "Stated for another corpus",
}


def learning_curves(
    one: Mapping[str, pd.DataFrame],
    many: Mapping[str, pd.DataFrame],
    caption: str,
    *,
    mistakes: Sequence[str] = (),
    overlap: float = 0.0,
) -> Figure:
    """A column for each experiment: the paper's view, the mean over draws, and the gain.

    Args:
        one: for each column's title, the curves on one draw of the data.
        many: the same over several draws; or empty, to show the paper's view alone.
        caption: the text below.
        mistakes: "m_hamming" and "m_global" each add a row.
        overlap: as in `interval`, for the bands over draws.
    """
    score = quality(pd.concat(one.values()))
    rows = [("one draw", one, score)]
    if many:
        rows.append(("mean of draws", many, score))
    if many and all(table["query"].eq("random").any() for table in many.values()):
        rows.append(("paired gain", many, "gain"))
    rows += [(MISTAKES[y][0], many or one, y) for y in mistakes]
    width = max(WIDTH, 2.25 * len(one))
    figure, axes = plots.panels(len(rows), len(one), caption, height=1.7, width=width)
    grid = axes.reshape(len(rows), -1)
    for r, (view, tables, y) in enumerate(rows):
        for c, (title, table) in enumerate(tables.items()):
            letter = ascii_lowercase[(r * len(one) + c) % 26]
            name = f"({letter}) {view}" if r else f"{title}\n({letter}) {view}"
            _panel(grid[r, c], table, name, y, overlap if tables is many else 0.0)
            grid[r, c].label_outer()
            grid[r, c].tick_params(labelbottom=True, labelleft=True, labelsize=8.5)
    lines = plots.named_lines(grid[0])
    plots.add_legend(figure, lines, loc="outside upper center", ncols=6, fontsize=10.5)
    return figure


def _panel(ax: Axes, table: pd.DataFrame, title: str, y: str, overlap: float) -> None:
    if y == "gain":
        plots.gains(ax, table, "", legend=False, overlap=overlap)
    else:
        plots.curves(ax, table, "", y=y, lines=y not in MISTAKES, legend=False, overlap=overlap)
    ax.set_title(plots.plain(title), fontsize=9.5)
    labels = {"accuracy": "test accuracy", "f1": "test F1", "gain": "over random, points"}
    ax.set_ylabel(labels.get(y) or MISTAKES[y][1])
    for line in ax.get_lines():
        line.set_linewidth(min(line.get_linewidth(), 1.2))


def verdicts(claims: pd.DataFrame, caption: str) -> Figure:
    """A row for each claim and a column for each reading, grouped by the column `holds`.

    The right half has the column `second_verdict`, by the measure beside the main one.
    """
    readings = list(claims["reading"].unique())
    places, headings = dict[str, int](), dict[int, str]()
    for group, heading in GROUPS.items():
        if len(listed := claims.loc[claims["holds"] == group, "claim"].unique()):
            headings[len(places) + len(headings)] = f"{heading}: {len(listed)}"
            places |= {c: len(places) + len(headings) + j for j, c in enumerate(listed)}
    names = {row: _short(statement) for statement, row in places.items()} | headings
    figure, axes = plots.panels(1, 2, caption, height=1.3 + 0.145 * len(names), width=WIDTH)
    table = claims.assign(y=claims["claim"].map(places), x=claims["reading"].map(readings.index))
    halves = {"verdict": "Verdict", "second_verdict": "Second\nmeasure"}
    for ax, (column, title) in zip(axes, halves.items(), strict=True):
        by = {"hue": column, "style": column, "size": column}
        orders = {f"{channel}_order": VERDICTS for channel in by}
        if len(judged := table.dropna(subset=column)):
            sns.scatterplot(judged, x="x", y="y", linewidth=0, ax=ax, **by, **orders, **LOOKS)
            ax.get_legend().remove()
        ax.set_xticks(range(len(readings)), map(plots.plain, readings), rotation=90)
        ax.set_yticks(list(places.values()), [])
        ax.set(xlabel="", ylabel="", xlim=(-0.6, len(readings) - 0.4), ylim=(len(names), -0.5))
        ax.set_title(title, loc="center", fontsize=9.5)
        ax.tick_params(length=0, labeltop=True, labelbottom=False)
        ax.grid(visible=False, axis="x")
        sns.despine(ax=ax, left=True, bottom=True)
    for row, name in names.items():
        weight = "bold" if row in headings else "normal"
        look = {"ha": "right", "va": "center", "fontsize": 8.5, "weight": weight}
        axes[0].text(-0.8, row, name, parse_math=False, **look)
    handles, labels = axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="upper left", ncols=2, columnspacing=1, handletextpad=0)
    return figure


def gains(ax: Axes, claims: pd.DataFrame, title: str) -> None:
    """A row for each claim: its measure with its interval, marked by its verdict."""
    table = claims.assign(y=range(len(claims)))
    ax.hlines(table["y"], table["low"], table["high"], color="#666666", linewidth=1)
    ax.axvline(0, color="#666666", linewidth=0.8)
    by = {"hue": "verdict", "style": "verdict", "size": "verdict"}
    sns.scatterplot(table, x="mean", y="y", linewidth=0, zorder=3, ax=ax, **by, **LOOKS)
    names = [re.sub(r"\w+, ", "", _short(statement), count=1) for statement in table["claim"]]
    ax.set_yticks(table["y"], map(plots.plain, names))
    ax.set_title(plots.plain(title), x=-0.02, ha="right")
    ax.set(xlabel="gain in mean accuracy, points", ylabel="", ylim=(len(table), -1))
    tight: dict[str, Any] = {"borderaxespad": 0, "handletextpad": 0, "columnspacing": 0.5}
    ax.legend(loc="lower right", bbox_to_anchor=(1, 0.98), ncols=3, fontsize=8.5, **tight)


def _short(statement: str) -> str:
    return re.sub(r"; N\(\d, 1\)| semantic roles|(?<=complete|.partial) labels", "", statement)
