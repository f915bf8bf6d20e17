"""One look for all figures. A strategy has the same colour, line and name everywhere."""

import re
import textwrap
from collections.abc import Callable, Collection, Iterable
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from alcore.study.statistics import (
    by_round,
    effort,
    interval,
    labels_needed,
    mean_curves,
    overlap_of,
    quality,
)

#: Okabe and Ito's colours, which stay distinct under colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
BLUE, RED, GREEN, PURPLE, ORANGE, SKY, BLACK = COLOURS

STYLES = {
    "random": (r"$Q_\mathrm{random}$", "#666666", ":"),
    "global": (r"$Q_\mathrm{global}$", BLUE, "--"),
    "mean_local_c": (r"$Q_\mathrm{local(C)}$, mean", RED, "-"),
    "min_local_c": (r"$Q_\mathrm{local(C)}$, minimum", PURPLE, "-."),
    "local": (r"$Q_\mathrm{local}$", SKY, "--"),
    "local_c": (r"$Q_\mathrm{local(C)}$", ORANGE, "-"),
    "max_marginal": (r"$Q_\mathrm{max\ marginal}$", GREEN, "-"),
    "diverse": (r"$Q_\mathrm{diverse}$", BLACK, "-"),
    "value_for_money": (r"$Q_\mathrm{value\ for\ money}$", BLACK, "--"),
    "entropy": (r"$Q_\mathrm{entropy}$", PURPLE, "--"),
    "least_confidence": (r"$Q_\mathrm{least\ confidence}$", BLUE, "-."),
    "mnlp": ("MNLP", SKY, "-"),
    "committee": ("committee", RED, "--"),
    "density": ("information density", ORANGE, "-."),
    "core_set": ("core-set", SKY, "-."),
    "badge": ("BADGE", RED, "-."),
}
AXES = {
    "n_instances": "labelled instances",
    "n_variables": "labelled variables",
    "cost": "cost, in answers",
    "accuracy": "test accuracy, per variable",
    "f1": "test F1",
    "m_hamming": r"$M_\mathrm{Hamming}$, wrong labels per question",
    "m_global": r"$M_\mathrm{global}$, share of questions with an error",
}
TITLES = {
    "kappa=0": "κ = 0",
    "kappa=0.3": "κ = 0.3; N(3, 1)",
    "kappa=1": "κ = 1; N(5, 1)",
    "wsj": "WSJ semantic roles",
}
THEME: dict[Any, Any] = {
    "font.size": 9.5,
    "axes.titlesize": 10.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.prop_cycle": plt.cycler(color=COLOURS),
    "grid.color": "#EAEAEA",
    "legend.frameon": False,
    "lines.linewidth": 1.6,
    "figure.dpi": 72,
    "pdf.fonttype": 42,
}


def text(name: object) -> str:
    """A data set's title; any other name as it is, and never read as mathematics."""
    return TITLES.get(str(name), re.sub("^kappa=", "κ = ", str(name)).replace("$", r"\$"))


def plain(words: str) -> str:
    """A title or a caption that is never read as mathematics, whether or not it is from `text`."""
    return re.sub(r"(?<!\\)\$", r"\\$", words)


def named_lines(axes: Iterable[Axes]) -> dict[str, Line2D]:
    """The lines that were given a label. matplotlib would leave out one such as `_mine`."""
    lines = {str(line.get_label()): line for ax in axes for line in ax.get_lines()}
    return {name: line for name, line in lines.items() if not re.fullmatch(r"_child\d+", name)}


def add_legend(owner: Axes | Figure, lines: dict[str, Line2D], **look: Any) -> None:
    """A legend of `named_lines`."""
    legend = owner.legend(list(lines.values()), [" "] * len(lines), **look)
    for entry, name in zip(legend.get_texts(), lines, strict=True):
        entry.set_text(name)


def style(name: str, number: int = 0) -> dict[str, Any]:
    """The label, colour and line of a strategy; one of the user's own goes by its `number`."""
    own = text(name), COLOURS[number % len(COLOURS)], (0, (5, 1, 1, 1, 1, 1))
    return dict(zip(("label", "color", "linestyle"), STYLES.get(name, own), strict=True))


def panels(
    rows: int, columns: int, caption: str, *, height: float = 3.5, width: float | None = None
) -> tuple[Figure, Any]:
    """A figure in the theme with a caption below, and its axes as a flat array.

    `height` is that of a row, and `width` that of the whole figure, in inches.
    """
    plt.rcParams.update(THEME)
    width = width or min(5.2 * columns, 13.5)
    lines = textwrap.wrap(plain(caption), int(14.5 * width))
    size = width, height * rows + 0.17 * len(lines)
    figure, axes = plt.subplots(rows, columns, figsize=size, layout="constrained", squeeze=False)
    figure.supxlabel("\n".join(lines), x=0.01, ha="left", fontsize=8.5, color="#333333")
    return figure, axes.ravel()


def errorbar(overlap: float = 0.0) -> Callable[[Any], tuple[float, float]]:
    """The 95 % `interval`, for the argument `errorbar` of seaborn's plots."""
    return lambda values: interval(values, overlap=overlap)[1:]


def band(ax: Axes, x: Any, samples: Any, **line: Any) -> np.ndarray:
    """Draw the mean of each row of `samples` with its 95 % interval, and return the means."""
    samples = np.asarray(samples, dtype=float)
    _line(ax, np.repeat(x, samples.shape[1]), samples.ravel(), 0, **line)
    return np.asarray(samples.mean(axis=1))


def bars(ax: Axes, x: Any, samples: Any, **look: Any) -> None:
    """Mark the mean of each row of `samples` with its 95 % interval."""
    mean, low, _ = np.array([interval(row) for row in np.asarray(samples)]).T
    usual: dict[str, Any] = {"linestyle": "", "markersize": 4, "elinewidth": 1}
    ax.errorbar(x, mean, mean - low, **usual | look)


def curves(
    ax: Axes,
    table: pd.DataFrame,
    title: str,
    *,
    y: str | None = None,
    x: str | None = None,
    start: float = 0.0,
    lines: bool = False,
    legend: bool = True,
    overlap: float | None = None,
    queries: Collection[str] | None = None,
) -> None:
    """Plot each query's mean curve with a 95 % band over the folds, on a logarithmic axis.

    The view begins with the first round, or at the share `start` of the largest x. With `lines`, a
    vertical line marks where each query first reaches the best score of random, as in the paper.
    `overlap` widens the bands, as in `compare`. `y` is as in `areas`. `queries` are those to show.
    """
    x, y, shown = x or effort(table), y or quality(table), []
    overlap = overlap_of(table, overlap)
    looks = {name: style(name, number) for number, name in enumerate(table["query"].unique())}
    looks = {name: look for name, look in looks.items() if queries is None or name in queries}
    marks = _reached(table, x, y, looks) if lines and "random" in set(table["query"]) else {}
    left = max(min([start * table[x].max(), *(0.8 * at for at in marks.values())]), table[x].min())
    for name, look in looks.items():
        group = table[table["query"] == name]
        spent, heights = by_round(group, x).mean(axis=1), by_round(group, y)
        tidy = heights.set_axis(spent).stack()
        _line(ax, tidy.index.get_level_values(0), tidy, overlap, **look)
        mean = heights.mean(axis=1)
        shown += [np.interp(left, spent, mean), *mean[spent >= left]]
    for name, at in marks.items():
        ax.axvline(at, color=looks[name]["color"], linestyle=looks[name]["linestyle"], linewidth=1)
    margin = 0.06 * np.ptp(shown) or 0.01
    ax.set(xscale="log", xlim=(left, table[x].max() * 1.03), title=plain(title))
    ax.set(ylim=(min(shown) - margin, max(shown) + margin))
    ax.set(xlabel=AXES.get(x, text(x)), ylabel=AXES.get(y, text(y)))
    ax.xaxis.set_major_locator(plt.LogLocator(subs=_ticks(table[x].max() / max(left, 1), ax)))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    ax.xaxis.set_minor_formatter(NullFormatter())
    if legend:
        add_legend(ax, named_lines([ax]))


def gains(ax: Axes, table: pd.DataFrame, title: str, **options: Any) -> None:
    """Plot each query's score less that of random in the same fold; options as in `curves`."""
    keys, y = ["fold", "round"], quality(table)
    random = table[table["query"] == "random"].set_index(keys)[y]
    if random.empty:
        raise ValueError("gains are measured against the query 'random', which the table lacks")
    paired = table.join(random.rename("random"), on=keys).eval(f"gain = 100 * ({y} - random)")
    paired.attrs = table.attrs
    curves(ax, paired, title, y="gain", **options)
    ax.set_ylabel(f"{'F1' if y == 'f1' else y} less that of random, points")
    # Room for the bands, but for the widest few.
    outlines = [np.asarray(path.vertices) for band in ax.collections for path in band.get_paths()]
    ends = [end for outline in outlines for end in outline[:, 1]]
    limits = [*ax.get_ylim(), *np.quantile(ends or [0], [0.02, 0.98])]
    ax.set_ylim(min(limits), max(limits))


def intervals(
    ax: Axes, samples: dict[str, Any], title: str, label: str, *, overlap: float = 0.0
) -> None:
    """One row for each entry: the mean of its values in percent, with a 95 % interval."""
    rows = [100 * np.asarray(values, dtype=float) for values in samples.values()]
    look = {"color": BLUE, "linestyle": "", "markersize": 3.5, "linewidth": 1.4}
    sns.pointplot(rows, orient="y", errorbar=errorbar(overlap), ax=ax, **look)
    ax.axvline(0, color="#666666", linewidth=0.8)
    ax.set_yticks(range(len(rows)), map(text, samples))
    ax.set(title=plain(title), xlabel=plain(label), ylim=(len(rows) - 0.5, -0.5))
    ax.grid(visible=True)


def _line(ax: Axes, x: Any, y: Any, overlap: float, **look: Any) -> None:
    shade = {"alpha": 0.16, "linewidth": 0}
    x, y = np.asarray(x), np.asarray(y)
    sns.lineplot(x=x, y=y, errorbar=errorbar(overlap), err_kws=shade, legend=False, ax=ax, **look)


def _reached(table: pd.DataFrame, x: str, y: str, queries: Iterable[str]) -> dict[str, float]:
    """Where each query's mean curve first has the best score of random's, if it ever does."""
    means = mean_curves(table)
    best = means.groupby("query")[y].max()
    needed = labels_needed(means, best["random"], x=x, y=y).iloc[0]
    return {q: needed[q] for q in queries if q != "random" and best[q] >= best["random"]}


def _ticks(span: float, ax: Axes) -> tuple[int, ...]:
    """As many ticks in each decade as there is room to label."""
    inches = ax.get_window_extent().width / ax.figure.dpi
    per_decade = inches / max(np.log10(span), 0.1)
    return (1, 2, 5) if per_decade > 1.8 else (1, 3) if per_decade > 0.9 else (1,)
