"""How far people agree, on the variables that more than one of them labelled."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from sklearn.metrics import cohen_kappa_score

from alcore._utils.arrays import Ints
from alcore.annotation.quality.scoring import scores, tally
from alcore.annotation.state.sheet import Sheet
from alcore.base.spaces import UNKNOWN


@dataclass(frozen=True, eq=False, repr=False)
class Agreement:
    """What merging found. A measure is NaN where nothing was labelled twice, or all alike.

    Attributes:
        alpha: Krippendorff's α over all people: 1 if they always agree, and 0 if by chance alone.
        pairs: a row for each two people. On the `labels` that both gave: the share that are the
            `same`, and Cohen's `kappa`. On the `instances` that both finished: the `f1` of one
            against the other, as in a report.
        conflicts: how many are left to settle, the skipped ones included.
    """

    alpha: float
    pairs: pd.DataFrame
    conflicts: int

    def __repr__(self) -> str:
        title = f"Krippendorff's alpha is {self.alpha:.3f}"
        if np.isnan(self.alpha):
            alike = "All that was labelled twice agrees, but alpha needs two different labels"
            title = alike if self.pairs["labels"].any() else "Nothing was labelled twice"
        title += f"; {self.conflicts} conflict(s) to settle"
        return title if self.pairs.empty else f"{title}\n{self.pairs.round(3).to_string()}"


def compare(sheet: Sheet) -> Agreement:
    """The agreement between all whose answers the sheet has."""
    batch, people, rows = sheet.batch, sheet.independent(), []
    for (first, a), (second, b) in combinations(sorted(people.items()), 2):
        both = (a != UNKNOWN) & (b != UNKNOWN)
        shared = np.bincount(batch.owner[both], minlength=len(batch))
        finished = np.flatnonzero((shared == batch.lengths) & (shared > 0)).tolist()
        ys = ([sheet.named(values[batch.span(i)]) for i in finished] for values in (a, b))
        f1 = scores(tally(sheet.structure, *ys)[1].sum(axis=2))[2].estimate
        rows.append([first, second, both.sum(), *_kappa(a[both], b[both]), len(finished), f1])
    columns = ["first", "second", "labels", "same", "kappa", "instances", "f1"]
    pairs = pd.DataFrame(rows, columns=columns).set_index(columns[:2])
    table = np.array(list(people.values()), np.int64).reshape(len(people), batch.n_variables)
    return Agreement(_alpha(table), pairs, len(sheet.conflicts(skipped=True)))


def _kappa(a: Ints, b: Ints) -> tuple[float, float]:
    """The share that is the same, and Cohen's κ, which needs two different labels."""
    same = float(np.mean(a == b)) if len(a) else np.nan
    return same, cohen_kappa_score(a, b) if len(np.union1d(a, b)) > 1 else np.nan


def _alpha(table: Ints) -> float:
    """α = 1 − observed / expected disagreement, for nominal `[person, variable]` with gaps."""
    table = table[:, (table != UNKNOWN).sum(axis=0) > 1]
    has = table != UNKNOWN
    differing = sum(
        ((row != table) & has & own).sum(axis=0) for row, own in zip(table, has, strict=True)
    )
    observed = np.sum(differing / (has.sum(axis=0) - 1))
    totals = np.bincount(table[has]).astype(float)
    expected = totals.sum() ** 2 - totals @ totals
    return float(1 - (totals.sum() - 1) * observed / expected) if expected else np.nan
