"""The claims of Roth & Small (2006), each as a measure on learning curves and a threshold.

`judge` takes the curves of one reading: a table of `Study.repeat`, in which a `dataset` and a
`unit` make an experiment. The query "unclamped" is local(C), blind to the revealed labels.
"""

import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from alcore import querying
from alcore._utils.arrays import Floats
from alcore.selection.pool import Pool
from alcore.simulation import simulate
from alcore.study.datasets import Draw, Reading, is_conll2004, kappa_of
from alcore.study.plots import text
from alcore.study.statistics import areas, claim, holm, interval, savings

#: Points of mean accuracy within which a gain is negligible.
MARGIN = 0.10
GAIN, TAU = "gain in mean accuracy, points", "Kendall's τ"
LABELS = {"instance": "complete", "variable": "partial"}
BOTH = "global", "mean_local_c"
Row = dict[str, Any]


def judge(
    curves: pd.DataFrame, choices: pd.DataFrame, overlap: Mapping[str, float]
) -> pd.DataFrame:
    """A row for each claim that the curves bear on. Holm's correction is within each `kind`.

    The columns `second_…` go by the logarithmic area, or by the steadier saving. `choices` has the
    `fall` of `fewer_choices` for each `dataset` and draw, and `overlap` that of each one's draws.
    """
    tables = []
    for second in False, True:
        claims = _Claims(curves, choices, overlap, second=second)
        kinds = claims.orderings, claims.savings, claims.mistakes, claims.revealed
        parts = [holm(kind()).assign(kind=kind.__name__) for kind in kinds]
        tables.append(pd.concat(parts, ignore_index=True))
    beside = tables[1][["mean", "low", "high", "verdict", "random_saves"]]
    return tables[0].join(beside.add_prefix("second_"))


def fewer_choices(drawn: Draw, seed: int) -> float:
    """By how many percent revealing half of 50 instances' labels cuts the others' feasible ones."""
    counts = []

    def counting(pool: Pool) -> Floats:
        counts.append((np.isfinite(pool.max_marginals).sum(axis=1), ~pool.revealed))
        return querying.random(pool)

    X, y = drawn.X[:50], drawn.y[:50]
    plan: Row = {"unit": "variable", "schedule": [sum(map(len, y)) // 2, "all"], "test": (X, y)}
    model = Reading().learner(drawn)
    with warnings.catch_warnings(action="ignore"):  # a few gold labellings break a rule
        simulate(model, X, y, queries=counting, random_state=seed, progress=False, n_jobs=1, **plan)
    (before, _), (after, hidden) = counts
    return float(100 * (1 - after[hidden].sum() / before[hidden].sum()))


def _pairs(name: str, unit: str) -> list[tuple[str, str]]:
    """Which query the paper puts ahead of which. That two beat its foil, it only implies."""
    kappa = kappa_of(name)
    if unit == "variable":
        pairs = [("local_c", "local"), ("local_c", "random"), ("local", "random")]
        return pairs[:2] if kappa is None else pairs
    rivals = ["random"] if kappa is None else ["random", "min_local_c"]
    return [BOTH if kappa else BOTH[::-1], *((query, rival) for rival in rivals for query in BOTH)]


class _Claims:
    """The claims of each kind, by the main measure or the `second`."""

    def __init__(
        self,
        curves: pd.DataFrame,
        choices: pd.DataFrame,
        overlap: Mapping[str, float],
        *,
        second: bool,
    ) -> None:
        self.all = curves
        own = curves[curves["query"] != "unclamped"].groupby(["dataset", "unit"], sort=False)
        self.curves = {(str(name), str(unit)): table for (name, unit), table in own}
        self.area = {key: 100 * areas(table, log=second) for key, table in self.curves.items()}
        self.choices, self.overlap, self.second = choices, overlap, second

    def row(
        self, section: str, name: str, said: str, measure: str, values: Any, **rule: Any
    ) -> Row:
        section = section or ("5.2" if kappa_of(name) is None else "5.1")
        rule |= {"overlap": self.overlap[name], "margin": MARGIN if measure == GAIN else 0}
        found = claim(f"Roth & Small §{section}", f"{text(name)}: {said}", measure, values, **rule)
        return found | {"dataset": name}

    def against_random(self, name: str, unit: str, query: str) -> str:
        gain = self.area[name, unit][query] - self.area[name, unit]["random"]
        _, low, high = interval(gain, overlap=self.overlap[name])
        outcome = "beats" if low > 0 else "trails" if high < 0 else "cannot be told from"
        return f"{query} {outcome} random"

    def orderings(self) -> Iterator[Row]:
        for (name, unit), area in self.area.items():
            for a, b in _pairs(name, unit):
                said = f"{LABELS[unit]} labels, {a} beats {b}"
                row = self.row("", name, said, GAIN, area[a] - area[b])
                if b != "random":
                    row["against_random"] = "; ".join(
                        self.against_random(name, unit, q) for q in (a, b)
                    )
                yield row
        for name in "kappa=0", "kappa=0.3":
            if (name, "variable") in self.area:
                lead, less = (
                    self.area[n, "variable"].eval("local_c - local") for n in ("kappa=1", name)
                )
                said = f"local_c leads local by more than at {text(name)}"
                yield self.row("", "kappa=1", said, GAIN, lead - less)
        for (name, unit), whole in self.curves.items():
            if unit == "instance":
                begun = whole.groupby(["query", "fold"])["n_variables"].min().max()
                complete, partial = (
                    areas(table, x="n_variables", log=self.second, start=begun)
                    for table in (whole, self.curves[name, "variable"])
                )
                gain = 100 * (partial["local_c"] - complete[list(BOTH)].max(axis=1))
                yield self.row(
                    "7", name, "partial local_c beats the better complete query", GAIN, gain
                )

    def savings(self) -> Iterator[Row]:
        """The paper gives a range, whose low end is asked of each query; for "about", 5 less."""
        measure = "steady" if self.second else "paper"
        for (name, unit), table in self.curves.items():
            is_corpus = kappa_of(name) is None
            if unit == "instance":
                queries, floor = list(BOTH), 30 if is_corpus else 25
            else:
                queries, floor = (["local_c"], 45) if is_corpus else (["local_c", "local"], 65)
            saved = savings(table, measure=measure, overlap=self.overlap[name])
            rule = {"above": floor, "comparable": not is_corpus or is_conll2004(name)}
            for query in queries:
                said = f"{LABELS[unit]} labels, {query} saves {floor} % or more"
                row = self.row("", name, said, "labels saved, %", saved[query].percent(), **rule)
                yield row | {"random_saves": 100 * saved["random"].mean}

    def mistakes(self) -> Iterator[Row]:
        """A query does well if it finds wrong labels, or at κ = 0.3 wrong instances (§4.2)."""
        for (name, unit), table in self.curves.items():
            hamming, whole = (
                self.area[name, unit]
                .corrwith(areas(table, y=y, log=self.second), axis=1, method="kendall")
                .fillna(0)
                for y in ("m_hamming", "m_global")
            )
            labels = f"{LABELS[unit]} labels"
            if (name, unit) == ("kappa=0.3", "instance"):
                yield self.row("4.2", name, f"{labels}, M_global predicts the order", TAU, whole)
                said = "M_global predicts it better than M_Hamming"
                yield self.row("4.2", name, said, TAU, whole - hamming)
            else:
                yield self.row("4.2", name, f"{labels}, M_Hamming predicts the order", TAU, hamming)
            if name == "kappa=1":
                later = table[table["round"] > 0]  # the first round is random for all
                m = later.pivot(index=["fold", "round"], columns="query", values="m_hamming")
                gap = (m["local_c"] - m["local"]).groupby("fold")
                said, measure = "M_Hamming is larger for local_c", "wrong labels per question"
                yield self.row("", name, f"{said} than local", measure, gap.mean())
                yield self.row("", name, f"{said} in every round", measure, gap.min())

    def revealed(self) -> Iterator[Row]:
        """Revealed labels shrink the choices "dramatically", which we take for a tenth (§3.2)."""
        for name, blind in self.all[self.all["query"] == "unclamped"].groupby(
            "dataset", sort=False
        ):
            own = self.choices[self.choices["dataset"] == name]
            fall = own.loc[own["fold"].isin(blind["fold"]), "fall"]
            said = "revealing half the labels shrinks the others' choices"
            yield self.row("3.2", str(name), said, "fall, %", fall, above=10)
            blind_area = 100 * areas(blind, log=self.second)["unclamped"]
            gain = self.area[str(name), "variable"]["local_c"] - blind_area
            yield self.row("3.2", str(name), "fixing revealed labels helps local_c", GAIN, gain)
