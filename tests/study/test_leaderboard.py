import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from alcore.study import compare, read_table
from alcore.study.experiments import leaderboard

ROOT = Path(__file__).parents[2]
GAINS = ["gain", "gain low", "gain high", "p (Holm)"]


@pytest.fixture(scope="module")
def cora():
    return read_table(ROOT / "figures" / "leaderboard.csv.gz").query("task == 'cora'")


def test_compare_takes_the_leaderboards_table_with_its_overlap(cora):
    few = cora[cora["query"].isin(["random", "badge"])]
    partial = few[few["labels"] == "partial"].drop(columns="overlap")
    spelt_out = compare(partial, x="answers", y="score", overlap=3 / 7)
    pd.testing.assert_frame_equal(compare(few).loc["partial"], spelt_out)


def test_a_duel_is_against_the_best_of_the_papers_queries(cora):
    complete = cora[cora["labels"] == "complete"]
    duel = leaderboard.duels(complete, ["badge"]).set_index("effort").loc["seconds"]
    table = compare(complete, baseline=duel["rival"], x="seconds")
    assert duel["rival"] == table["area"].reindex(leaderboard.PAPER).idxmax()
    assert list(duel[GAINS]) == pytest.approx(list(table.loc["badge", GAINS]))


def test_a_users_query_meets_the_papers_best_on_a_users_corpus(tmp_path):
    lines = (f"Ann{i % 7} B-PER\nLee I-PER\nsaw{i} O\nPune{i % 5} B-LOC\n\n" for i in range(30))
    (tmp_path / "names.conll").write_text("".join(lines))
    (tmp_path / "mine.py").write_text("from alcore.querying import local_c as same\n")
    given = "{query: 'mine:same', corpus: names.conll, folds: 2, tasks: [], answers: [5, 10]}"
    notebook = ROOT / "notebooks" / "60_leaderboard.ipynb"
    command = [sys.executable, "-m", "papermill", notebook, "out.ipynb", "-y", given]
    subprocess.run([*command, "-p", "out", "out"], cwd=tmp_path, capture_output=True, check=True)
    curves = read_table(tmp_path / "out" / "leaderboard.csv.gz")
    assert set(zip(curves["task"], curves["fold"], curves["overlap"], strict=True)) == {
        ("corpus", 0, 1),
        ("corpus", 1, 1),
    }
    duels = read_table(tmp_path / "out" / "leaderboard_duels.csv")
    assert set(zip(duels["query"], duels["rival"], strict=True)) == {("mine:same", "local_c")}
    assert (duels[GAINS[:3]] == 0).all(axis=None)
