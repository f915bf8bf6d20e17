"""The estimators of the verdict, against values worked by hand, and the stored verdict itself."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import alcore as al
from alcore.study import (
    Reading,
    areas,
    claim,
    draw,
    holm,
    interval,
    plots,
    read_table,
    savings,
    synthetic_names,
    versus,
)

FIGURES = Path(al.__file__).parent.parent / "figures"


def curves_of(spent, **queries):
    """Each query has a list of accuracies for each fold."""
    return pd.DataFrame(
        {"query": q, "unit": "variable", "fold": f, "round": r, "n_variables": n, "accuracy": a[r]}
        for q, folds in queries.items()
        for f, a in enumerate(folds)
        for r, n in enumerate(spent)
    )


def test_overlap_gives_the_corrected_resampled_t_test():
    values = np.array([1.0, 1.5, 2.5, 3.0, 0.5])
    error = np.sqrt((1 / 5 + 150 / 350) * values.var(ddof=1))
    expected = stats.t.interval(0.95, 4, values.mean(), error)
    assert interval(values, overlap=150 / 350)[1:] == pytest.approx(expected)
    row = claim("", "", "", values, above=0.2, overlap=150 / 350)
    assert row["p"] == pytest.approx(2 * stats.t.sf((values.mean() - 0.2) / error, 4))
    assert (claim("", "", "", values, above=0.2)["verdict"], row["verdict"]) == (
        "replicated",
        "inconclusive",
    )


def test_holm_is_the_closure_of_bonferroni():
    noise = stats.zscore(np.arange(10), ddof=1)
    samples = noise + np.array([[1.5], [-1.2], [0.9], [0.1], [0.75], [3]])
    p = stats.ttest_1samp(samples, 0, axis=1).pvalue
    sets = [np.array(chosen) for chosen in product([False, True], repeat=6)]
    closed = np.array([max(min(s.sum() * p[s].min(), 1) for s in sets if s[i]) for i in range(6)])
    rows = [claim("", "", "", values) for values in samples]
    table = holm([*rows, claim("", "", "", samples[0], comparable=False)])
    assert list(table["p_holm"][:6]) == pytest.approx(closed)
    assert list(table["verdict"] == "inconclusive") == [*(closed >= 0.05), False]
    assert ((p < 0.05) & (closed >= 0.05)).any()
    assert table["verdict"].iloc[-1] == "not comparable"


@pytest.mark.parametrize(
    ("mean", "spread", "verdict"),
    [(0.02, 0.1, "negligible"), (0.05, 0.1, "inconclusive"), (0.05, 0.01, "replicated")],
)
def test_an_effect_is_negligible_if_two_one_sided_tests_say_so(mean, spread, verdict):
    values = mean + spread * stats.zscore(np.arange(10), ddof=1)
    sides = [(-0.1, "greater"), (0.1, "less")]
    p = max(stats.ttest_1samp(values, end, alternative=side).pvalue for end, side in sides)
    row = claim("", "", "", values, margin=0.1)
    assert (row["verdict"], row["negligible"]) == (verdict, p < 0.05)
    assert list(holm([row] * 5)["verdict"]) == [verdict] * 5


def test_savings_are_read_off_the_mean_curve():
    random = [[0.5, 0.6, 0.9, 0.8], [0.5, 0.6, 0.9, 0.6]]
    good = [[0.5, 1.0, 0.7, 1.0], [0.5, 0.7, 0.8, 1.0]]  # the mean is 0.5, 0.85, 0.75, 1
    curves = curves_of([25, 50, 75, 100], random=random, good=good, bad=[[0.5] * 4] * 2)
    paper, steady = savings(curves), savings(curves, measure="steady")
    assert [paper[q].mean for q in paper] == pytest.approx([0.25, 0.1, 0])
    # The level is 0.8, and the rising fit 0.5, 0.8, 0.8, 1.
    assert steady["good"].mean == pytest.approx(0.5)
    # Two folds have three resamples, and the first fold alone reaches 0.9 at 45 labels.
    assert (paper["good"].low, paper["good"].high) == pytest.approx((0.1, 0.55))
    assert claim("", "", "", paper["good"].percent(), above=60)["verdict"] == "not replicated"


def test_savings_need_random_on_the_same_folds():
    curves = curves_of([1, 2], random=[[0, 1]] * 2, good=[[1, 1]])
    with pytest.raises(ValueError, match="other folds"):
        savings(curves)
    with pytest.raises(ValueError, match="against the query 'random'"):
        savings(curves[curves["query"] == "good"])


def test_areas_on_a_logarithmic_axis_and_from_a_start():
    curves = curves_of([1, 10, 100], random=[[0, 1, 1]])
    assert areas(curves, log=True).iloc[0, 0] == pytest.approx(0.75)
    assert areas(curves, start=5.5).iloc[0, 0] == pytest.approx((4.5 * 0.75 + 90) / 94.5)


def test_a_comparison_in_words():
    scores = pd.DataFrame({"a": [0.51, 0.52, 0.53], "b": [0.4, 0.4, 0.4], "c": [0.5, 0.6, 0.4]})
    assert versus(scores, "a", "b") == "a leads b by 12.0 ± 2.5 points"
    assert versus(scores, "b", "a") == "b trails a by 12.0 ± 2.5 points"
    assert versus(scores, "a", "c").startswith("a cannot be told from c (2.0 ± ")


def test_plotted_gains_are_paired_and_start_with_the_schedule():
    curves = curves_of([10, 5000], random=[[0.1, 0.5], [0.3, 0.7]], good=[[0.2, 0.5], [0.4, 0.9]])
    _, (ax,) = plots.panels(1, 1, "")
    plots.gains(ax, curves, "")
    assert ax.get_lines()[1].get_ydata() == pytest.approx([10, 10])
    assert ax.get_xlim()[0] == 10
    ends = ax.collections[1].get_paths()[0].vertices
    assert np.ptp(ends[ends[:, 0] == 10, 1]) == pytest.approx(0)  # both folds gain the same
    assert ends[:, 1].max() == pytest.approx(interval([0, 20])[2])


def test_training_in_the_order_of_the_questions():
    drawn = draw("kappa=0.3", 0, 30, 200, bias=False)
    order = np.random.default_rng(0).permutation(30)
    plan = {"queries": lambda pool: np.argsort(order), "schedule": [7, 20], "test": drawn.test}
    asked, pooled = (
        al.simulate(Reading(order=o).learner(drawn), drawn.X, drawn.y, progress=False, **plan)
        for o in ("questions", "pool")
    )
    model = Reading().learner(drawn)
    model.fit([drawn.X[i] for i in order[:20]], [drawn.y[i] for i in order[:20]])
    assert asked["accuracy"].iloc[-1] == pytest.approx(model.score(*drawn.test))
    assert pooled["accuracy"].iloc[-1] != pytest.approx(model.score(*drawn.test))


@pytest.mark.parametrize("kappas", [[], [0.3, 0.3], [1.5], [-0.1], [float("nan")]])
def test_bad_kappas_are_named(kappas):
    with pytest.raises(ValueError, match="kappas"):
        synthetic_names(kappas)


def test_the_stored_orderings_follow_from_the_stored_curves():
    claims = read_table(FIGURES / "verdict.csv").set_index(["reading", "claim"])
    curves = read_table(FIGURES / "verdict_curves.csv")
    curves = curves.query("dataset == 'kappa=0' and unit == 'variable'")
    for reading in "thick", "literal":
        table = curves[curves["reading"] == reading]
        wide = table.pivot(index="n_variables", columns=["query", "fold"], values="accuracy")
        gap = 100 * (wide["local_c"] - wide["local"])
        test = stats.ttest_1samp(np.trapezoid(gap, gap.index, axis=0) / np.ptp(gap.index), 0)
        row = claims.loc[(reading, "κ = 0: partial labels, local_c beats local")]
        assert (row["low"], row["high"]) == pytest.approx(test.confidence_interval(), abs=1e-3)
        assert (gap.index[0], gap.index[-1], list(gap)) == (10, 40_000, list(range(1000, 1040)))
