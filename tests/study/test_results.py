"""A folder of results keeps text as text, and harms no file that it does not list."""

import csv
import json
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from matplotlib import pyplot as plt

from alcore.data.readers.exports import guard
from alcore.study import (
    areas,
    batch,
    cli,
    compare,
    figures,
    labels_saved,
    plots,
    read_table,
    results,
)
from alcore.study import savings as mean_savings

FIXTURES = Path(__file__).parents[1] / "fixtures"
MARKED = ["'007", "' =1", "'=1", "=1", " =1", "'"]
NAMES = [*MARKED, "a\r=1", "\r=1", "a\n=1", "＝1", "NA", "nan", "", " ", "'tis"]


def curves(names=("random", "_mine")):
    rows = [
        (name, "variable", fold, n, 10 * (n + 1), 0.9, 0.1 * (n + j) + 0.01 * fold * j)
        for j, name in enumerate(names, 1)
        for fold in range(2)
        for n in range(3)
    ]
    return pd.DataFrame(
        rows, columns=["query", "unit", "fold", "round", "n_variables", "accuracy", "f1"]
    )


@pytest.mark.parametrize("names", [NAMES, ["007", "1.10"], ["True"], ["inf", "1e3"], [" "]])
@pytest.mark.parametrize("kind", [str, object, "category"])
def test_text_reads_back_and_is_no_formula(tmp_path, names, kind):
    table = pd.DataFrame({"=SUM(1)": pd.Series(names, dtype=kind), "007": -0.5})
    results.save_table(tmp_path, "t", table, {})
    assert read_table(tmp_path / "t.csv").to_dict("list") == table.to_dict("list")
    with (tmp_path / "t.csv").open(newline="", encoding="utf-8") as file:
        cells = [row[0] for row in csv.reader(file)]
    assert len(cells) == 1 + len(names)
    assert all(cell[0] == "'" or guard(cell) == cell for cell in cells)


def test_the_table_of_compare_keeps_its_names(tmp_path):
    results.save_table(tmp_path, "t", compare(curves(["random", "007"])), {})
    assert list(read_table(tmp_path / "t.csv")["query"]) == ["007", "random"]


@pytest.mark.parametrize("fixture", ["results-1-marks", "results-2"])
def test_a_stored_table_reads_the_same_beside_a_new_one(tmp_path, fixture):
    folder = shutil.copytree(FIXTURES / fixture, tmp_path / "out")
    results.save_table(folder, "new", pd.DataFrame({"a": ["007"]}), {})
    for path in FIXTURES / fixture, folder:
        assert read_table(path / "names.csv").to_dict("list") == {"'=name": MARKED}
    results.save_table(folder, "names", pd.DataFrame({"a": ["007"]}), {})
    assert read_table(folder / "names.csv")["a"].item() == "007"


@pytest.mark.parametrize("file", ["t.png", "t.pdf", "claims.csv", "t.csv.gz", "u.csv"])
def test_a_file_that_the_manifest_does_not_list_is_neither_replaced_nor_removed(tmp_path, file):
    table = pd.DataFrame({"a": [1]})
    results.save_table(tmp_path, "t", table, {})
    (tmp_path / file).write_text("mine")
    with pytest.raises(ValueError, match=f"{file} is not listed"):  # noqa: PT012
        results.save_table(tmp_path, "u", table, {})
        results.save_table(tmp_path, "t", table, {}, compress=True)
        results.save_claims(tmp_path, "t", table, {})
        results.save_figure(tmp_path, "t", plt.Figure(), {})
    for name in "tu":
        results.discard(tmp_path, name)
    assert (tmp_path / file).read_text() == "mine"
    assert not (tmp_path / "t.csv").exists()


def test_a_save_that_fails_halfway_can_be_repeated(tmp_path):
    with pytest.raises(AttributeError):
        results.save_figure(tmp_path, "t", None, {})
    (tmp_path / "t.png").write_text("what it wrote before it died")
    results.save_figure(tmp_path, "t", plt.Figure((14, 1)), {})
    entry = json.loads((tmp_path / "manifest.json").read_text())["results"]["t"]
    assert entry["files"] == ["t.pdf", "t.png"]


@pytest.mark.parametrize(
    "file",
    [
        *("figure1.png", "figure2_draws.csv", "claims.csv", "manifest.json"),
        *("notebooks/00_tour.ipynb", "notebooks/quick"),
    ],
)
def test_the_command_refuses_a_foreign_file_before_it_runs(tmp_path, monkeypatch, capsys, file):
    monkeypatch.delattr(batch, "run")
    (tmp_path / "notebooks").mkdir()
    shutil.copy(batch.NOTEBOOKS / "00_tour.ipynb", tmp_path / file)
    with pytest.raises(SystemExit):
        cli.main(["reproduce", "--out", str(tmp_path)])
    assert str(tmp_path / file) in capsys.readouterr().err


def test_names_and_titles_are_drawn_as_they_are():
    title = "US$_a_b$"
    figure, (left, right) = plots.panels(1, 2, title)
    plots.curves(left, curves(), title)
    plots.intervals(right, {title: [0.1, 0.2]}, plots.text(title), title)
    paper = figures.learning_curves({title: curves()}, {title: curves()}, title)
    for drawn, legend in (figure, left.get_legend()), (paper, paper.legends[0]):
        drawn.draw_without_rendering()
        assert [entry.get_text() for entry in legend.get_texts()][1:] == ["_mine"]
        plt.close(drawn)
    assert left.get_title("left") == right.get_title("left") == r"US\$_a_b\$"
    assert left.get_ylabel() == "test F1"


@pytest.mark.parametrize("draw", [plots.curves, plots.gains])
def test_bands_allow_for_the_overlap_that_simulate_noted(draw):
    table, axes = curves(), plt.Figure().subplots(3)
    table.attrs["overlap"] = 1.0
    for ax, options in zip(axes, [{}, {"overlap": 1.0}, {"overlap": 0.0}], strict=True):
        draw(ax, table, "", **options)
    usual, wide, narrow = (ax.collections[-1].get_paths()[0].vertices.tolist() for ax in axes)
    assert usual == wide != narrow


@pytest.mark.parametrize("measure", [areas, labels_saved, mean_savings])
def test_curves_are_judged_by_their_f1(measure):
    renamed = curves().drop(columns="accuracy").rename(columns={"f1": "accuracy"})
    assert str(measure(curves())) == str(measure(renamed))


def test_the_manifest_has_the_commit_of_alcores_own_checkout(tmp_path, monkeypatch):
    def git(*arguments):
        command = ["git", "-C", tmp_path, "-c", "user.name=a", "-c", "user.email=a@b", *arguments]
        return subprocess.check_output(command, text=True).strip()

    git("init")
    git("commit", "--allow-empty", "-m", "first")
    (tmp_path / "alcore").mkdir()
    monkeypatch.setattr(results, "HOME", tmp_path / "alcore")  # installed in a user's repository
    assert results.origin({})["commit"] is None
    monkeypatch.setattr(results, "HOME", tmp_path)
    (tmp_path / "figure1.png").touch()
    assert results.origin({})["commit"] == git("rev-parse", "HEAD")
    (tmp_path / "alcore" / "new.py").touch()
    assert results.origin({})["commit"] == git("rev-parse", "HEAD") + "-dirty"


def paper_curves(datasets=("kappa=0", "kappa=0.3", "kappa=1")):
    table = curves(["random", "local", "local_c"]).assign(m_hamming=0.5, m_global=0.25)
    return pd.concat(table.assign(dataset=name) for name in datasets)


def titles(figure):
    plt.close(figure)
    return [title for ax in figure.axes if (title := ax.get_title("left"))]


def test_the_figures_have_the_papers_panels():
    first = figures.figure1(paper_curves(["kappa=0", "kappa=0.3"]))
    assert [t[:11] for t in titles(first)] == [
        "(a) κ = 0",
        "(b) κ = 0.3",
        "(c) κ = 0",
        "(d) κ = 0.3",
    ]
    assert sum("global" in ax.get_ylabel() for ax in first.axes) == 2
    second = figures.figure2(paper_curves())
    assert titles(second)[2:] == ["(c) κ = 1; N(5, 1)", "(d) κ = 1; N(5, 1)"]
    assert "Hamming" in second.axes[3].get_ylabel()
    both = pd.concat(
        [curves().assign(unit="instance", n_instances=lambda t: t["round"] + 1), curves()]
    )
    assert titles(figures.figure3(both)) == ["(a) Complete labels", "(b) Partial labels"]


def test_a_figure_takes_a_size_and_its_lines_need_no_random_in_sight():
    figure = figures.figure2(paper_curves(["kappa=0"]), size=(5, 3), queries=["local"])
    assert len(titles(figure)) == 2
    assert tuple(figure.get_size_inches()) == (5, 3)
    assert [entry.get_text() for entry in figure.legends[0].get_texts()] == [
        plots.STYLES["local"][0]
    ]
    _, vertical = figure.axes[0].get_lines()
    assert vertical.get_xdata()[0] == pytest.approx(19.5)  # from 0.21 to 0.31, it passes 0.305
    with pytest.raises(ValueError, match="'locl'; choose from 'random'"):
        figures.figure2(paper_curves(), queries=["locl"])


def test_draws_alone_give_a_mean_and_a_gain():
    figure = figures.learning_curves({}, {"a": curves()}, "", queries=["_mine"])
    assert titles(figure) == ["a\n(a) mean of draws", "(b) paired gain"]
