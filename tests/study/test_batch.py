"""Sweeps and redrawing, on a notebook that is too small to need a learner."""

import json
import shutil
from pathlib import Path

import nbformat
import pandas as pd
import pytest

from alcore.study import batch, cli, read_table, results, sweep

PARAMETERS = """\
rate: float | None = 0.5
sizes: list[int] = [1]
word: str = "a"
out: str = ""
"""
EXPERIMENT = """\
import pandas as pd
from alcore.study import Study, claim, plots

study = Study(globals())

def run():
    open("ran", "a").write(f"{rate} ")
    return pd.DataFrame({"sizes": [sum(sizes)] * 2, "score": [1 / 3, 1 / (rate or 1) / len(word)]})

table = study.table("scores", run)
figure, (ax,) = plots.panels(1, 1, f"rate {rate}")
ax.plot(table["score"])
study.save("scores", figure)
study.save_claims("toy", pd.DataFrame([claim("s", "c", "m", table["score"])]))
"""


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """The only notebook, in the current folder. It notes in the file `ran` what it computes."""
    cells = [*map(nbformat.v4.new_code_cell, [PARAMETERS, EXPERIMENT])]
    cells[0].metadata["tags"] = ["parameters"]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
    nbformat.write(notebook, tmp_path / "01_toy.ipynb")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(batch, "NOTEBOOKS", tmp_path)
    return tmp_path / "01_toy.ipynb"


@pytest.fixture
def in_process(monkeypatch):
    """Runs the notebook without a kernel, which takes seconds to start."""

    def run(path, parameters, out, *, name, jobs, redraw=""):
        monkeypatch.setenv("ALCORE_REDRAW", redraw)
        exec(PARAMETERS, names := {"In": ["", PARAMETERS]})
        try:
            exec(EXPERIMENT, names | parameters | {"out": str(out)})
        except ZeroDivisionError as error:
            return f"{name} failed: {error}"
        (out / "notebooks").mkdir(exist_ok=True)
        (out / "notebooks" / path.name).write_text(
            '{"metadata": {"papermill": {"output_path": null}}}'
        )

    monkeypatch.setattr(batch, "run", run)


def files(folder):
    return {p.name: p.read_bytes() for p in Path(folder).iterdir() if p.is_file()}


def refusal(capsys, *arguments):
    with pytest.raises(SystemExit):
        cli.main(arguments)
    return capsys.readouterr().err


def test_a_sweep_names_a_failed_cell_and_a_cell_is_redrawn_without_running(toy, capsys):
    grid = ["--grid", "{word: ['', '007'], rate: [1e-3]}", "-y", "sizes: [2, 3]"]
    assert cli.main(["sweep", str(toy), *grid, "--out", "out"]) == 1
    assert "word=, rate=0.001 failed: ZeroDivisionError" in capsys.readouterr().err
    assert read_table("out/scores.csv.gz").to_dict("list") == {
        "word": ["007"] * 2,
        "rate": [0.001] * 2,
        "sizes": [5, 5],
        "score": [0.333333, 333.333],
    }
    assert read_table("out/claims.csv")[["word", "notebook"]].values.tolist() == [["007", "toy"]]

    (picture,) = Path("out/cells").glob("*/scores.png")
    before = files(picture.parent)
    picture.unlink()
    Path("ran").unlink()
    assert cli.main(["reproduce", "--redraw", "--out", str(picture.parent)]) == 0
    assert files(picture.parent) == before
    assert not Path("ran").exists()


@pytest.mark.usefixtures("toy", "in_process")
def test_a_sweep_resumes_and_widens_but_drops_no_run(capsys):
    def command(grid, *more):
        return ["sweep", "toy", "--grid", grid, *more, "--out", "out"]

    assert cli.main(command("rate: [1, 2]")) == 0
    assert cli.main(command("rate: [None, 1, 2]")) == 0
    assert Path("ran").read_text() == "1 2 None "
    assert read_table("out/scores.csv")["rate"].fillna(0).tolist() == [0, 0, 1, 1, 2, 2]
    before = files("out")
    assert "which this one lacks" in refusal(capsys, *command("rate: [1, 2]"))
    assert "this one lacks" in refusal(capsys, *command("rate: [None, 1, 2]", "-y", "word: b"))
    for more in [], ["--redraw"]:
        assert "holds a sweep" in refusal(capsys, "reproduce", *more, "--out", "out")
    assert files("out") == before


@pytest.mark.usefixtures("in_process")
@pytest.mark.parametrize("changed", ["corpus", "01_toy.ipynb"])
def test_a_cell_runs_again_when_its_code_or_its_data_changes(toy, changed):
    Path("corpus").write_text("{}")
    command = ["sweep", "01", "--grid", "rate: [1]", "-y", "word: corpus", "--out", "out"]
    cli.main(command)
    Path(changed).write_text(Path(changed).read_text().replace("1 / 3", "1 / 4") + "\n")
    cli.main(command)
    assert Path("ran").read_text() == "1 1 "
    assert len([*Path("out/cells").glob("*/scores.png")]) == 2


@pytest.mark.usefixtures("toy", "in_process")
def test_a_column_of_the_table_is_not_replaced_by_the_grid():
    cli.main(["sweep", "01", "--grid", "sizes: [[1, 2], [4]]", "--out", "out"])
    table = read_table("out/scores.csv").drop_duplicates("sizes")
    assert table[["grid_sizes", "sizes"]].values.tolist() == [["[1, 2]", 3], ["[4]", 4]]


@pytest.mark.usefixtures("toy")
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--grid", "rat: [1]"], "Did you mean 'rate'?"),
        (["--grid", "rate: 1"], "a list of values"),
        (["--grid", "rate: [1, 1.0]"], "twice"),
        (["--grid", "rate=1"], "names and values"),
        (["--grid", "{rate: [1"], "--grid is not YAML"),
        (["--grid", "out: [a]"], "sets 'out' itself"),
        (["--grid", "rate: [1]", "-y", "rate: 2"], "both -y and --grid"),
        (["--grid", "rate: [1]", "--out", "run"], "holds scores from other work"),
        (["--grid", "rate: [1]", "--out", "."], "scores.csv is not listed"),
    ],
)
def test_a_bad_sweep_is_refused_before_it_runs(arguments, message, monkeypatch, capsys):
    monkeypatch.delattr(batch, "run")
    results.save_table(Path("run"), "scores", pd.DataFrame({"a": [1]}), results.origin({}))
    Path("scores.csv").write_text("mine")
    assert message in refusal(capsys, "sweep", "01", "--out", "out", *arguments)


def test_values_are_read_as_in_python_unless_they_are_quoted():
    found = sweep.parse("{a: [1e-3, None, false, '1e-3', 'None', 1e3x]}", "-y")
    assert found == {"a": [0.001, None, False, "1e-3", "None", "1e3x"]}


@pytest.mark.usefixtures("in_process")
def test_a_redraw_takes_the_shipped_table_and_keeps_its_origin(toy, monkeypatch, capsys):
    monkeypatch.setattr(results, "HOME", toy.parent)
    assert "no stored table" in refusal(capsys, "reproduce", "--redraw", "--out", "mine")
    made = {"parameters": {"rate": 7}, "versions": {}, "commit": "earlier"}
    results.save_table(Path("figures"), "scores", pd.DataFrame({"score": [1, 2]}), made)
    other = shutil.copy(toy, "02_other.ipynb")
    Path(other).write_text(toy.read_text().replace("study.table(", "print("))
    assert "02_other cannot be redrawn" in refusal(capsys, "reproduce", "--redraw", "--only", "02")
    assert cli.main(["reproduce", "--redraw", "--all", "--out", "mine"]) == 0
    assert "02_other cannot be redrawn" in capsys.readouterr().err
    listed = json.loads(Path("mine/manifest.json").read_bytes())["results"]
    assert listed["scores"] == made | {"files": ["scores.csv.gz", "scores.pdf", "scores.png"]}
    assert listed["claims/toy"]["parameters"]["rate"] == 7
    assert not Path("ran").exists()
