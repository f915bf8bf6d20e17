"""nbval compares the notebooks' outputs. These tests cover what it cannot see, and the command."""

import ast
import inspect
import json
import os
import re
import subprocess
import sys
import time
import zipfile
from contextlib import suppress
from pathlib import Path

import nbformat
import pandas as pd
import papermill
import psutil
import pytest
import yaml
from nbclient import NotebookClient

import alcore as al
from alcore import study
from alcore.study import batch, cli, experiments, read_table, results

ROOT = Path(__file__).parents[2]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


def shipped_figures(path):
    """The paper's figures have further draws only if a user asks for them."""
    return [name for name in batch.saved(path, "save") if not re.fullmatch(r"figure\d_draws", name)]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_is_executed_and_its_links_hold(path):
    cells = nbformat.read(path, 4).cells
    code = [cell for cell in cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert code[0].metadata.tags == ["parameters"]
    assert "Study(globals())" in code[1].source
    # Papermill calls a parameter unknown if it cannot parse its line.
    assert re.findall(r"(?m)^(\w+):", code[0].source) == [*papermill.inspect_notebook(str(path))]
    assert not [o for cell in code for o in cell.outputs if o.get("name") == "stderr"]
    prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    for link in re.findall(r"\]\(((?!http)[^)#]+)", prose):
        assert (path.parent / link).exists()
    source = "".join(cell.source for cell in code)
    for name in shipped_figures(path):
        assert f'study.show("{name}")' in source or f"(../figures/{name}.png)" in prose
    if batch.saved(path, "save"):  # it ends on sentences that come from the stored results
        assert "study.stored(" in code[-1].source
        assert [o for o in code[-1].outputs if "text/markdown" in o.get("data", {})]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_committed_results_come_from_the_full_scale_parameters(path):
    full = path.parent / "full" / f"{path.stem}.yaml"
    wanted = yaml.safe_load(full.read_text()) if full.exists() else {}
    assert wanted.keys() <= papermill.inspect_notebook(str(path)).keys()
    listed = json.loads((ROOT / "figures" / "manifest.json").read_text())["results"]
    for name in shipped_figures(path):
        assert wanted.items() <= listed[name]["parameters"].items()
        for file in listed[name]["files"]:
            assert (ROOT / "figures" / file).stat().st_size
            assert ".csv" not in file or len(read_table(ROOT / "figures" / file))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_uses_only_the_reference_and_the_experiments(path):
    api = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    cells = nbformat.read(path, 4).cells
    tree = ast.parse("\n".join(cell.source for cell in cells if cell.cell_type == "code"))
    modules = {name for name in study.__all__ if inspect.ismodule(getattr(study, name))}
    modules -= set(experiments.__all__)
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module == experiments.__name__:
            assert {alias.name for alias in node.names} <= set(experiments.__all__)
        elif isinstance(node, ast.ImportFrom) and node.module.startswith("alcore"):
            for name in (alias.name for alias in node.names):
                public = node.module == "alcore.study" and name in study.__all__
                assert name not in experiments.__all__
                assert public or f"`{node.module}.{name}(" in api
        elif isinstance(node, ast.Attribute):
            owner = ast.unparse(node.value)
            assert not re.match("_[a-z]", node.attr)
            assert owner != "al" or node.attr in [*al.__all__, "__version__"]
            assert owner not in modules or re.search(rf"`{owner}\.{node.attr}\b", api)


def test_strict_nbval_fails_on_a_wrong_number_and_not_on_a_progress_bar(tmp_path):
    call = "d = al.make_synthetic(20); c = al.simulate(al.Perceptron(d.structure), d.X, d.y, cv=2)"
    cells = map(nbformat.v4.new_code_cell, [f"import alcore as al; {call}", "print(len(c) > 2)"])
    notebook = NotebookClient(nbformat.v4.new_notebook(cells=list(cells))).execute()
    notebook.cells[1].outputs[0].text = "False\n"
    nbformat.write(notebook, tmp_path / "wrong.ipynb")
    options = ["--nbval", "--nbval-current-env", "--nbval-sanitize-with", ROOT / "tests/nbval.cfg"]
    command = [sys.executable, "-m", "pytest", *options, "wrong.ipynb"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "1 failed, 1 passed" in done.stdout
    assert "Cell 1: Cell outputs differ" in done.stdout


def test_papermill_fails_on_a_misspelt_parameter(tmp_path):
    command = [sys.executable, "-m", "papermill", NOTEBOOKS[0], "out.ipynb", "-p", "sede", "3"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode
    assert "unknown parameter 'sede'" in done.stderr


def test_a_sweep_saves_a_figure_and_a_table_with_the_column_kappa(tmp_path):
    results.save_table(tmp_path / "results", "figure2_draws", pd.DataFrame({"stale": [1]}), {})
    small = "{kappas: [0.1, 0.6], n: 60, seeds: []}"
    command = [sys.executable, "-m", "papermill", NOTEBOOKS[2], "out.ipynb", "-y", small]
    subprocess.run(
        [*command, "-p", "out", "results"], cwd=tmp_path, capture_output=True, check=True
    )
    assert set(read_table(tmp_path / "results" / "figure2.csv")["kappa"]) == {0.1, 0.6}
    assert (tmp_path / "results" / "figure2.png").stat().st_size > 10_000
    assert not (tmp_path / "results" / "figure2_draws.csv").exists()


@pytest.mark.parametrize("path", NOTEBOOKS[1:4], ids=lambda path: path.stem)
def test_only_the_full_scale_run_is_captioned_as_the_papers_figure(path):
    def heading(**given):
        cell = batch.code(path, "parameters")
        exec(cell, names := {"In": ["", cell]})
        return study.Study(names | given).heading("Figure", path.stem)

    full = yaml.safe_load((path.parent / "full" / f"{path.stem}.yaml").read_text())
    assert heading(**full) == "Figure"
    assert heading(**full | {"beam": 50}) == "A run with its own parameters: beam = 50."
    assert "Figure" not in heading()
    assert re.findall(r".*Figure.*", batch.code(path))[0].startswith("heading = study.heading(")
    assert batch.code(path).count("Figure") == 1


def test_a_quick_verdict_with_several_workers_leaves_the_figures_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli.main(["reproduce", "--quick", "--only", "verdict", "--jobs", "2"]) == 0
    assert [path.name for path in tmp_path.iterdir()] == ["build"]
    assert read_table("build/quick/claims.csv")["source"].str.endswith("§3.2").any()
    assert "kappa=0.3" in set(read_table("build/quick/verdict_curves.csv")["dataset"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--quick", "--out", "full"], "holds full-scale results"),
        (["--only", "figure9"], "no notebook or figure is called 'figure9'"),
        (["--jobs", "0"], "--jobs"),
    ],
)
def test_the_command_refuses_bad_arguments(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "full").mkdir()
    (tmp_path / "full" / "manifest.json").write_text("{}")
    with pytest.raises(SystemExit):
        cli.main(["reproduce", *arguments])
    assert message in capsys.readouterr().err


def test_only_all_goes_beyond_the_paper():
    paper = [path.name[:2] for path in batch.select(None, everything=False)]
    assert paper == ["00", "01", "02", "03", "04", "05", "06"]
    assert batch.select(None, everything=True) == NOTEBOOKS


def test_a_failing_notebook_is_named_and_the_rest_run(tmp_path, monkeypatch, capsys):
    sources = {"10_a": "raise FileNotFoundError('no Cora')", "11_b": "print('ran')"}
    for name, source in sources.items():
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)])
        notebook.metadata["language_info"] = {"name": "python"}
        nbformat.write(notebook, tmp_path / f"{name}.ipynb")
    monkeypatch.setattr(batch, "NOTEBOOKS", tmp_path)
    arguments = ["reproduce", "--all", "--quick", "--out", str(tmp_path / "out")]
    assert cli.main(arguments) == 1
    assert "10_a failed: FileNotFoundError: no Cora" in capsys.readouterr().err
    assert [path.name for path in (tmp_path / "out" / "notebooks").glob("1*")] == ["11_b.ipynb"]
    assert cli.main([*arguments, "--only", "11"]) == 0  # its own copy may be replaced


ENDLESS = """
import os, pathlib, sys, time
assert "pandas" not in sys.modules
import joblib
from alcore._utils.files import atomic_write
from alcore._utils.parallel import parallel_map

# This starts the workers, which are then idle. A user's own initializer runs in them too.
with joblib.parallel_config("loky", initializer=os.umask, initargs=(0o027,)):
    assert list(parallel_map(os.umask, [(0o022,)], 2)) == [0o027]
with atomic_write(pathlib.Path("out/figure.png")):
    print("writing", file=sys.stderr, flush=True)
    for _ in range(3000):
        time.sleep(0.1)
"""
REPRODUCE = """
import pathlib
from alcore.study import batch, cli
batch.NOTEBOOKS = pathlib.Path.cwd()
cli.main(["reproduce", "--jobs", "2", "--out", "out"])
"""


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE


def test_kill_9_leaves_no_kernel_no_worker_and_no_scratch_folder(tmp_path):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(ENDLESS)])
    notebook.metadata["language_info"] = {"name": "python"}
    nbformat.write(notebook, tmp_path / "00_endless.ipynb")
    (tmp_path / "tmp").mkdir()
    options = {"cwd": tmp_path, "env": os.environ | {"TMPDIR": str(tmp_path / "tmp")}}
    with psutil.Popen([sys.executable, "-c", REPRODUCE], stderr=subprocess.PIPE, **options) as run:
        try:
            assert any(b"writing" in line for line in run.stderr)
            family = run.children(recursive=True)
            assert sum("LokyProcess" in " ".join(p.cmdline()) for p in family) == 2
            assert len(list(tmp_path.rglob(".partial-*"))) == 1
        finally:
            run.kill()
    deadline = time.monotonic() + 120
    while (left := list(filter(alive, family))) and time.monotonic() < deadline:
        time.sleep(0.1)
    for process in left:
        process.kill()
    assert left == []
    assert [*(tmp_path / "out").rglob("*"), *(tmp_path / "tmp").iterdir()] == [
        tmp_path / "out" / "notebooks"
    ]


def test_the_wheel_carries_every_module_notebook_and_stored_result(tmp_path):
    command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(command, cwd=ROOT, capture_output=True, check=True)
    names = set(zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist())
    ends = {"show": ".png", "stored": ".csv*", "table": ".csv*"}
    read = [n + ends[how] for how in ends for path in NOTEBOOKS for n in batch.saved(path, how)]
    assert "figure3.csv*" in read
    stored = [file for pattern in read for file in (ROOT / "figures").glob(pattern)]
    files = [*NOTEBOOKS, *ROOT.glob("notebooks/full/*"), *stored, ROOT / "figures/manifest.json"]
    assert {f"alcore/{path.relative_to(ROOT).as_posix()}" for path in files} <= names
    assert {path.relative_to(ROOT).as_posix() for path in ROOT.glob("alcore/**/*.py")} <= names
