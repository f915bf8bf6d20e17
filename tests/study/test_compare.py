import numpy as np
import pandas as pd
import pytest
from scipy import stats

from alcore.study import compare

NOISE = np.random.default_rng(0).normal(0, 0.004, (3, 6))


def curves(reach=None):
    """Straight lines from 0.5 at x = 0, each fold of each query shifted by its own noise."""
    rows = []
    for (query, slope), noise in zip(
        {"random": 1, "a_$b": 2, "poor": 0.5}.items(), NOISE, strict=True
    ):
        for fold, shift in enumerate(noise):
            for n, x in enumerate(np.array([10, 40, 100]) * (reach or {}).get(query, 1)):
                accuracy = 0.5 + slope * x / 1000 + shift
                rows.append((query, "variable", fold, n, x, accuracy))
    return pd.DataFrame(rows, columns=["query", "unit", "fold", "round", "n_variables", "accuracy"])


def test_gains_tests_and_savings_are_those_of_the_lines():
    table = compare(curves())
    assert list(table.index) == ["a_$b", "random", "poor"]
    areas = 50 + 5.5 * np.array([[1], [2], [0.5]]) + 100 * NOISE
    tests = [stats.ttest_rel(areas[j], areas[0]) for j in (1, 2)]
    row = table.loc["a_$b"]
    assert row["area"] == pytest.approx(areas[1].mean())
    assert tuple(row[["gain low", "gain high"]]) == pytest.approx(tests[0].confidence_interval())
    first, second = sorted(test.pvalue for test in tests)
    assert sorted(table["p (Holm)"].dropna()) == pytest.approx([2 * first, max(2 * first, second)])
    assert row["saved"] == pytest.approx(50 + 500 * (NOISE[1] - NOISE[0]).mean())
    assert row["saved low"] < row["saved"] < row["saved high"]
    assert table.loc["poor", ["saved", "saved low"]].isna().all()


def test_curves_are_compared_where_all_of_them_run():
    assert compare(curves({"a_$b": 2})).loc["random", "area"] == pytest.approx(
        56 + 100 * NOISE[0].mean()
    )


def test_the_table_and_its_figure_go_into_a_paper(tmp_path):
    table = compare(curves(), overlap=0.25, plot=tmp_path / "gains.png")
    assert (tmp_path / "gains.png").read_bytes().startswith(b"\x89PNG")
    assert r"a\_\$b" in table.to_latex(escape=True)
    assert "| a_$b" in table.to_markdown()
    assert table.loc["poor", "gain low"] < compare(curves()).loc["poor", "gain low"]


def two_tasks():
    table = pd.concat([curves().assign(task="near"), curves({"a_$b": 2}).assign(task="far")])
    table.attrs["overlap"] = 0.25
    return table


def test_experiments_that_a_column_tells_apart_are_compared_each_on_its_own():
    table = compare(two_tasks())
    assert table.index.names == ["task", "query"]
    pd.testing.assert_frame_equal(table.loc["far"], compare(curves({"a_$b": 2}), overlap=0.25))


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (curves(), {"baseline": "margin"}, "need 'margin'"),
        (curves(), {"x": "words_read"}, "not a full column"),
        (curves().query("fold == 0"), {}, "two folds"),
        (curves().query("fold > 0 or query == 'random'"), {}, "no curve for fold 0"),
        (pd.concat([curves(), curves()]), {}, "mix several experiments"),
        (two_tasks(), {"plot": True}, "select one by task"),
    ],
)
def test_what_cannot_be_compared_is_refused(table, options, message):
    with pytest.raises(ValueError, match=message):
        compare(table, **options)
