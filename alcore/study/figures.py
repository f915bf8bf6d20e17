"""The paper's figures and the picture of the verdict, as wide as the text of a journal's page."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain
from string import ascii_lowercase
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator

from alcore._utils.checks import one_of
from alcore.study import plots
from alcore.study.statistics import VERDICTS, quality

Size = tuple[float, float] | None
Queries = Sequence[str] | None
WIDTH = 6.8  # inches
#: The share of the pool at which the paper's figures begin. Earlier rounds would flatten the rest.
START = 0.04
UNITS = {"instance": "Complete labels", "variable": "Partial labels"}
MISTAKES = {
    "m_hamming": ("wrong labels", r"$M_\mathrm{Hamming}$"),
    "m_global": ("any wrong label", r"$M_\mathrm{global}$"),
}
_COLOURS = plots.BLUE, plots.BLACK, "#999999", plots.RED, plots.ORANGE
LOOKS = dict(zip(VERDICTS, zip(_COLOURS, "oPsXD", strict=True), strict=True))


def figure1(
    curves: pd.DataFrame, caption: str = "", *, size: Size = None, queries: Queries = None
) -> Figure:
    """The paper's Figure 1: each data set's curves, and below them its M_Hamming and M_global.

    Args:
        curves: a table of `simulate`, with the column `dataset`.
        caption: the text below.
        size: the width and height, in inches.
        queries: those to show; by default all.
    """
    tables = _by_dataset(curves)
    panels = [(title, table, [quality(table)]) for title, table in tables]
    panels += [(title, table, list(MISTAKES)) for title, table in tables]
    return _paper(panels, len(tables), caption, size, queries)


def figure2(
    curves: pd.DataFrame, caption: str = "", *, size: Size = None, queries: Queries = None
) -> Figure:
    """The paper's Figure 2: each data set's curves, and the last one's M_Hamming. See `figure1`."""
    tables = _by_dataset(curves)
    panels = [(title, table, [quality(table)]) for title, table in tables]
    return _paper([*panels, (*tables[-1], ["m_hamming"])], 2, caption, size, queries)


def figure3(
    curves: pd.DataFrame, caption: str = "", *, size: Size = None, queries: Queries = None
) -> Figure:
    """The paper's Figure 3: complete labels, and partial ones. See `figure1`."""
    tables = curves.groupby("unit", sort=False)
    panels = [(UNITS[str(unit)], table, [quality(table)]) for unit, table in tables]
    return _paper(panels, len(panels), caption, size, queries)


def _by_dataset(curves: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    return [(plots.text(name), table) for name, table in curves.groupby("dataset", sort=False)]


def _paper(
    panels: Sequence[tuple[str, pd.DataFrame, list[str]]],
    columns: int,
    caption: str,
    size: Size,
    queries: Queries,
) -> Figure:
    """Lettered panels, each from a title, a table and the one or two columns to draw."""
    rows = -(-len(panels) // columns)
    figure, axes = _canvas(rows, columns, caption, size, WIDTH * max(columns / 2, 1), 2.9)
    _refuse_unknown(queries, [table for _, table, _ in panels])
    for number, (ax, (title, table, ys)) in enumerate(zip(axes, panels, strict=False)):
        _panel(ax, table, _lettered(number, title), ys[0], start=START, queries=queries)
        if len(ys) == 2:
            _panel(twin := ax.twinx(), table, "", ys[1], start=START, queries=queries)
            _stack(ax, twin)
        if figure.get_figwidth() > 3 * columns:
            ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    for band in (band for ax in figure.axes for band in ax.collections):
        band.set_alpha(0.1)
    for ax in axes[len(panels) :]:
        ax.set_visible(False)
    _legend(figure, axes[: len(panels)])
    return figure


def _stack(upper: Axes, lower: Axes) -> None:
    """Give each of two measures its own half of a panel, with its scale beside that half."""
    for ax, is_upper in (upper, True), (lower, False):
        low, high = ax.get_ylim()
        ax.set_yticks([t for t in MaxNLocator(4).tick_values(low, high) if low <= t <= high])
        ax.set_ylim((2 * low - high, high) if is_upper else (low, 2 * high - low))
        ax.set_ylabel(ax.get_ylabel(), y=0.75 if is_upper else 0.25)
    lower.yaxis.set(ticks_position="left", label_position="left")
    lower.grid(visible=False, axis="x")
    upper.plot([0, 1], [0.5, 0.5], transform=upper.transAxes, color="#999999", linewidth=0.6)


def learning_curves(
    one: Mapping[str, pd.DataFrame],
    many: Mapping[str, pd.DataFrame],
    caption: str,
    *,
    mistakes: Sequence[str] = (),
    overlap: float = 0.0,
    start: float = 0.0,
    size: Size = None,
    queries: Queries = None,
) -> Figure:
    """A column for each experiment: one draw, the mean over draws, and the gain over random.

    Args:
        one: for each column's title, the curves on one draw of the data; or empty.
        many: the same over several draws; or empty.
        caption, size, queries: as in `figure1`.
        mistakes: "m_hamming" and "m_global" each add a row.
        overlap: as in `interval`, for the bands over draws.
        start: the view begins at this share of the pool.
    """
    tables = [*one.values(), *many.values()]
    if not tables:
        raise ValueError("there is nothing to draw: both `one` and `many` are empty")
    _refuse_unknown(queries, tables)
    score, columns = quality(pd.concat(tables)), max(len(one), len(many))
    rows = [row for row in [("one draw", one, score), ("mean of draws", many, score)] if row[1]]
    if many and all(table["query"].eq("random").any() for table in many.values()):
        rows.append(("paired gain", many, "gain"))
    rows += [(MISTAKES[y][0], many or one, y) for y in mistakes]
    figure, axes = _canvas(len(rows), columns, caption, size, max(WIDTH, 2.25 * columns), 1.9)
    grid = axes.reshape(len(rows), -1)
    for r, (view, row, y) in enumerate(rows):
        options = {"overlap": overlap if row is many else 0.0, "start": start, "queries": queries}
        for c, (title, table) in enumerate(row.items()):
            name = _lettered(r * columns + c, view)
            _panel(grid[r, c], table, name if r else f"{title}\n{name}", y, **options)
            grid[r, c].label_outer()
            grid[r, c].tick_params(labelbottom=True, labelleft=True)
    _legend(figure, grid[0])
    return figure


def _canvas(
    rows: int, columns: int, caption: str, size: Size, width: float, row_height: float
) -> tuple[Figure, Any]:
    width = size[0] if size else width
    figure, axes = plots.panels(rows, columns, caption, height=row_height, width=width)
    if size:
        figure.set_size_inches(*size)
    return figure, axes


def _refuse_unknown(queries: Queries, tables: Sequence[pd.DataFrame]) -> None:
    known = [list(table["query"].unique()) for table in tables]
    if queries is not None:
        for query in queries:
            one_of("each of queries", query, dict.fromkeys(chain(*known)))
        for names in known:
            if not set(names) & set(queries):
                raise ValueError(f"queries must have one of {names}, or a panel would be empty")


def _lettered(number: int, title: str) -> str:
    return f"({ascii_lowercase[number % 26]}) {title}"


def _panel(ax: Axes, table: pd.DataFrame, title: str, y: str, **options: Any) -> None:
    options = {"legend": False, "overlap": 0.0} | options
    if y == "gain":
        plots.gains(ax, table, "", **options)
    else:
        plots.curves(ax, table, "", y=y, lines=y not in MISTAKES, **options)
    ax.set_title(plots.plain(title), fontsize=9.5)
    labels = {"accuracy": "test accuracy", "f1": "test F1", "gain": "over random, points"}
    ax.set_ylabel(labels.get(y) or MISTAKES[y][1])
    ax.tick_params(labelsize=8.5)
    for line in ax.get_lines():
        line.set_linewidth(min(line.get_linewidth(), 1.2))


def _legend(figure: Figure, axes: Sequence[Axes]) -> None:
    lines = plots.named_lines(axes)
    columns = max(1, int(figure.get_figwidth() / 1.3))
    look = {"fontsize": 10.5, "columnspacing": 1.2, "handletextpad": 0.5}
    plots.add_legend(figure, lines, loc="outside upper center", ncols=columns, **look)


def verdicts(claims: pd.DataFrame, caption: str) -> Figure:
    """Each claim's effect: a row of panels for each `measure`, and a column for each `reading`."""
    readings, measures = claims["reading"].unique(), claims.groupby("measure", sort=False)
    counts = measures["claim"].nunique()
    size = {"height": 0.55 + 0.14 * counts.mean(), "width": 4.2 + 2.1 * len(readings)}
    figure, axes = plots.panels(len(counts), len(readings), caption, **size)
    axes[0].get_gridspec().set_height_ratios(counts + 1)
    marks: dict[str, Any] = {}
    for row, (measure, own) in zip(axes.reshape(len(counts), -1), measures, strict=True):
        listed = own[["claim"]].drop_duplicates()
        for ax, reading in zip(row, readings, strict=True):
            ax.sharex(row[0])
            table = listed.merge(own[own["reading"] == reading], how="left")
            gains(ax, table, reading if ax in axes[: len(readings)] else "")
            marks |= plots.named_lines([ax])
            ax.get_legend().remove()
            ax.set_xlabel(plots.plain(str(measure)))
            ax.tick_params(labelleft=ax is row[0])
            ax.locator_params(axis="x", nbins=4)
    marks = {verdict: marks[verdict] for verdict in VERDICTS if verdict in marks}
    plots.add_legend(figure, marks, loc="outside upper center", ncols=5)
    return figure


def gains(ax: Axes, claims: pd.DataFrame, title: str) -> None:
    """A row for each claim: its measure with its interval, its verdict, and its threshold."""
    table = claims.assign(y=range(len(claims)))
    ax.vlines(
        table["threshold"], table["y"] - 0.5, table["y"] + 0.5, color="#666666", linewidth=0.8
    )
    ax.hlines(table["y"], table["low"], table["high"], color="#666666", linewidth=1)
    for verdict, (colour, marker) in LOOKS.items():
        own = table[table["verdict"] == verdict]
        if len(own):
            look: dict[str, Any] = {"color": colour, "marker": marker, "markersize": 4}
            ax.plot(own["mean"], own["y"], linestyle="", label=verdict, **look)
    ax.set_yticks(table["y"], [plots.plain(_short(said)) for said in table["claim"]], fontsize=8)
    ax.set(title=plots.plain(title), ylim=(len(table), -1))
    ax.set_xlabel(plots.plain(", ".join(table["measure"].dropna().unique())))
    plots.add_legend(ax, plots.named_lines([ax]), fontsize=8.5)


def _short(statement: str) -> str:
    return re.sub(r"; N\(\d, 1\)| semantic roles|(?<=complete|.partial) labels", "", statement)
