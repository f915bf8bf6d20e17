"""Chosen against random sentences by the clock. It has all the names that notebook 25 uses."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from alcore.base.splits import Split
from alcore.data.spans import spans
from alcore.loop import Run, Strategy
from alcore.querying import resolve
from alcore.selection.cost import Seconds
from alcore.selection.pool import Pool
from alcore.simulation import curve, plan
from alcore.study import plots
from alcore.study.experiments.encoders import draw_roles as draw_roles
from alcore.study.experiments.encoders import measure_fine_tuning as measure_fine_tuning
from alcore.study.experiments.text_tasks import ENGLISH as ENGLISH
from alcore.study.experiments.text_tasks import OVERLAP, TITLES, TextTask, text_task
from alcore.study.runs import cached_table
from alcore.study.statistics import crossing, interval

CHOSEN, SENTENCES, SPANS = "chosen sentences", "random sentences", "chosen spans"
RARE = 0.05  # the share of the pool's spans below which a type is rare
_KEPT = ["round", "n_answers", "words_read", "seconds", "f1"]
#: The colour and the line of a method, with a careful and with a trusting person.
_LOOKS = {
    (CHOSEN, False): (plots.BLUE, "-"),
    (CHOSEN, True): (plots.SKY, "--"),
    (SENTENCES, False): (plots.BLACK, "-"),
    (SENTENCES, True): ("#888888", "--"),
    (SPANS, False): (plots.ORANGE, ":"),
}


def measure(
    corpus: str,
    seed: int,
    answers: Sequence[int],
    pretrained: bool,
    n_words: int = 0,
    minutes: float = 40,
    trust: float = 0.0,
) -> pd.DataFrame:
    """A row for each round of each `method`, for so many `minutes` of `Seconds()`. It is cached.

    The tagger gets chosen or random sentences, 8 at first and then a fifth more in each round. A
    careful person corrects them, and with `trust` so does one who lets that share of the mistakes
    stand. With `answers` it also gets chosen spans, in rounds that end at those totals.

    `rare` counts the spans of the rare types given so far. Chosen sentences have the mean
    `confidence` and the `precision` of the spans found in the test set, and their
    `calibration_error`. `audit` is the seconds that 100 of the pool's sentences take without
    suggestions. `n_words` cuts the pool and the test set to that size.
    """
    return cached_table(_measure, corpus, seed, list(answers), pretrained, n_words, minutes, trust)


def _measure(
    name: str,
    seed: int,
    answers: list[int],
    pretrained: bool,
    n_words: int,
    minutes: float,
    trust: float,
) -> pd.DataFrame:
    task = text_task(name, seed).cut(n_words)
    tagger, pool, test = task.tagger(pretrained=pretrained), task.pool, task.test
    totals = [8]
    while totals[-1] < len(pool):
        totals.append(min(totals[-1] + max(totals[-1] // 5, 8), len(pool)))
    options: dict[str, Any] = {"metrics": task.metrics, "random_state": seed, "schedule": totals}
    options |= {"test": (test.tokens, test.y), "cost": Seconds(), "budget": 60 * minutes}
    ((split, run),) = plan(tagger, pool.tokens, pool.y, **options)
    tables = [
        _watched(task, split, replace(run, trust=share), query).assign(method=method, trust=share)
        for share in sorted({0.0, trust})
        for method, query in [(CHOSEN, "coverage"), (SENTENCES, "random")]
    ]
    if answers:
        by_spans = Strategy.checked(tagger, "diverse", "span", 1, Seconds())
        table = curve(split, replace(run, strategy=by_spans, schedule=tuple(answers)))
        tables.append(table[_KEPT].assign(method=SPANS, trust=0.0))
    n_spans = np.array([len(spans(row)) for row in pool.y])
    each = run.strategy.cost.reading(split.pool.batch.lengths) + run.strategy.cost.answer * n_spans
    table = pd.concat(tables, ignore_index=True).assign(audit=100 * each.mean()).round(4)
    return table.assign(corpus=name, seed=seed, encoder=pretrained)


def _watched(task: TextTask, split: Split, run: Run, query: str) -> pd.DataFrame:
    """A query sees the labels and the model of the round before, so the last round lacks notes."""
    counts = Counter(kind for row in task.pool.y for *_, kind in spans(row))
    rare = {kind for kind, count in counts.items() if count < RARE * counts.total()}
    notes = []

    def watching(pool: Pool) -> Any:
        given = run.model.structure.name(pool.known, split.pool.batch.offsets)
        notes.append({"rare": float(sum(kind in rare for row in given for *_, kind in spans(row)))})
        if query == "coverage" and not run.trust:
            notes[-1] |= _sureness(pool.model, split.test.batch, task.test.y)
        return resolve(query, "instance")(pool)

    table = curve(split, replace(run, strategy=replace(run.strategy, query=watching)))
    return table[_KEPT].join(pd.DataFrame(notes[1:]))


def _sureness(tagger: Any, batch: Any, y: list[list[Any]]) -> dict[str, float]:
    """The expected calibration error is over ten bins of equal width."""
    found = [
        (span[3], span[:3] in true)
        for own, true in zip(tagger.spans_of(batch), map(spans, y), strict=True)
        for span in own
    ]
    if not found:
        return {}
    confidence, is_right = np.array(found).T
    gaps = np.bincount((confidence * 10).astype(int), confidence - is_right)
    error = np.abs(gaps).sum() / len(found)
    return {
        "confidence": confidence.mean(),
        "precision": is_right.mean(),
        "calibration_error": error,
    }


def by_minute(table: pd.DataFrame, minutes: Sequence[float], y: str = "f1") -> pd.DataFrame:
    """One corpus's `y` at these minutes: down, by `method`, whether `trusting`, and `seed`."""

    def read_off(run: pd.DataFrame) -> pd.Series:
        run = run.dropna(subset=y)
        return pd.Series(np.interp(minutes, [0, *run["seconds"] / 60], [0, *run[y]]), minutes)

    runs = table.assign(trusting=table["trust"] > 0).groupby(["method", "trusting", "seed"])
    return runs[["seconds", y]].apply(read_off)


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each corpus of `measure`'s tables, with the encoder if they have one.

    `minutes` is when the mean curve of chosen sentences first has the F1 with which that of random
    ones ends, and is missing if it never does. A `lead` is that over random sentences, in points
    of mean F1 after one, two and three quarters of the time, and `±` is half of its 95 % interval.
    Rare spans are counted after 20 minutes, or at the end of a shorter run.
    """
    rows = {}
    for corpus, own in table[table["encoder"] == table["encoder"].max()].groupby(
        "corpus", sort=False
    ):
        end = max(round(own["seconds"].max() / 60), 1)
        grid = np.linspace(0, end, 401)
        means = 100 * by_minute(own, grid.tolist()).groupby(["method", "trusting"]).mean()
        chosen, level = means.loc[CHOSEN].loc[False].to_numpy(), means.loc[SENTENCES].iloc[0, -1]
        row = {"random's F1": level, "F1": chosen[-1]}
        row["minutes"] = crossing(grid, chosen, level) if chosen.max() >= level else np.nan
        f1 = 100 * by_minute(own, [end / 4, end / 2, 3 * end / 4]).mean(axis=1)
        leads = {"lead": (CHOSEN, False), "trusting": (CHOSEN, True), "spans": (SPANS, False)}
        for name, (method, trusting) in leads.items():
            if (method, trusting) in means.index:
                gains = f1[method][trusting] - f1[SENTENCES][trusting]
                row[name], low, _ = interval(gains, overlap=OVERLAP[str(corpus)])
                row[f"{name} ±"] = row[name] - low
        rare = (
            by_minute(own.query("trust == 0 and method != @SPANS"), [20], "rare")[20]
            .groupby("method")
            .mean()
        )
        rows[corpus] = row | {"rare": rare[CHOSEN], "random's rare": rare[SENTENCES]}
    return pd.DataFrame(rows).T


def figure(table: pd.DataFrame, tuned: pd.DataFrame) -> Figure:
    """F1 against time for each corpus of `measure`'s tables, with fine-tuning's."""
    corpora = table[table["encoder"] == table["encoder"].max()].groupby("corpus", sort=False)
    caption = (
        f"Means over {table['seed'].nunique()} seeds, with 95 % intervals for a careful person, "
        "widened for the overlap of their data. Time is simulated: 0.25 s a word, 2 s a span to "
        "mark and 1 s a sentence. F1 is of whole entities; on Cora it is the mean over the fields, "
        "by word. Fine-tuning has one seed."
    )
    shape = -(-len(corpora) // 3), min(len(corpora), 3)
    drawn, axes = plots.panels(*shape, caption, height=3.0, width=10)
    for ax, (corpus, own) in zip(axes, corpora, strict=False):
        grid = np.linspace(0, own["seconds"].max() / 60, 41)[2:]
        heights = 100 * by_minute(own, grid.tolist())
        for (method, trusting), f1 in heights.groupby(["method", "trusting"]):
            colour, line = _LOOKS[method, trusting]
            ax.plot(grid, f1.mean(), line, color=colour, label=method + ", trusting" * trusting)
            if not trusting:
                _, *ends = f1.apply(partial(interval, overlap=OVERLAP[str(corpus)])).to_numpy()
                ax.fill_between(grid, *ends, color=colour, alpha=0.12, linewidth=0)
        if len(tuned) and corpus in set(tuned["corpus"]):
            random = own[(own["method"] == SENTENCES) & (own["trust"] == 0)].sort_values("seconds")
            minutes = np.interp(tuned["words_read"], random["words_read"], random["seconds"] / 60)
            label = "fine-tuned on random sentences"
            ax.plot(minutes, 100 * tuned["f1"], "x", color=plots.RED, label=label)
        top = heights.to_numpy().max() + 1
        ax.set(xlabel="minutes of labelling", ylabel="test F1, %", title=TITLES[str(corpus)])
        ax.set(xlim=(0, grid[-1]), ylim=(max(top - (15 if corpus == "cora" else 35), 0), top))
    drawn.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return drawn
