"""Finding the notebooks, and running them through papermill."""

import json
import os
import re
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import nbformat
import papermill

from alcore._utils import orphans
from alcore._utils.files import atomic_write
from alcore.study.results import HOME

NOTEBOOKS = HOME / "notebooks"
KERNEL = "alcore-reproduce"
# ipykernel's own watch on its parent ends it in mid-write, and older ones may miss the death.
# Ours is loaded by its path: alcore imports pandas, which outside a cell sets up for a terminal.
_LAUNCH = """
import importlib.util, sys
from ipykernel.kernelapp import launch_new_instance
source, owner, folder, connection = sys.argv[1:]
spec = importlib.util.spec_from_file_location("orphans", source)
spec.loader.exec_module(orphans := importlib.util.module_from_spec(spec))
orphans.exit_with(int(owner), folder, connection, interrupt=True)
launch_new_instance(["-f", connection, "--log-level=CRITICAL"], parent_handle=0)
"""


def select(names: Sequence[str] | None, *, everything: bool) -> list[Path]:
    """The notebooks to run. Those numbered below 10 are the paper's."""
    aliases = {}
    for path in sorted(NOTEBOOKS.glob("*.ipynb")):
        aliases[path] = [path.stem, path.name, *path.stem.split("_", 1), *saved(path, "save")]
    for name in names or ():
        if not any(name in known for known in aliases.values()):
            listed = ", ".join(n for known in aliases.values() for n in known[3:])
            raise ValueError(f"no notebook or figure is called {name!r}; choose from {listed}")
    if names:
        return [path for path, known in aliases.items() if set(names) & set(known)]
    return [path for path in aliases if everything or path.name.startswith("0")]


def code(path: Path, tag: str = "") -> str:
    """A notebook's code, or that of the cells with a tag."""
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    return "\n".join(c.source for c in cells if not tag or tag in c.metadata.get("tags", ()))


def declared(path: Path) -> list[str]:
    """A notebook's parameters. papermill's own list lacks one with a type such as `int | None`."""
    return re.findall(r"(?m)^(\w+) *[:=]", code(path, "parameters"))


def saved(path: Path, method: str) -> list[str]:
    """The names that a notebook passes to a method of its `Study`."""
    return re.findall(rf'study\.{method}\(\s*"(\w+)"', code(path))


def run(
    path: Path, parameters: dict[str, Any], out: Path, *, name: str, jobs: int, redraw: str = ""
) -> str | None:
    """Run a notebook into `out`, and at last keep a copy there. If it fails, return why.

    `name` is what the messages call this run, and `redraw` the folder of its tables, if any.
    """
    start, failure = time.monotonic(), None
    copy = out / "notebooks" / path.name
    machinery = {"out": str(out.absolute()), "jobs": jobs, "progress": True}
    given = {key: value for key, value in machinery.items() if key in declared(path)}
    try:
        with _kernel(redraw):
            executed = papermill.execute_notebook(
                path,
                None,
                parameters | given,
                kernel_name=KERNEL,
                progress_bar=False,
                request_save_on_cell_execute=False,
                stderr_file=sys.stderr,
                start_timeout=180,
            )
        # The copy opens with the usual kernel, and finds the figures one folder up.
        text = _without_progress(nbformat.writes(executed)).replace(KERNEL, "python3")
        if not (copy.parent / "quick").exists():
            text = text.replace("(../figures/", "(../")
        refuse_own_notebook(copy)
        with atomic_write(copy) as scratch:
            scratch.write_text(text, "utf-8")
    except papermill.PapermillExecutionError as error:
        failure = f"{name} failed: {error.ename}: {error.evalue}"
    except (RuntimeError, ValueError) as error:  # the kernel died, or a file is in the way
        failure = f"{name} failed: {error}"
    ending = "\nIt failed after" if failure else f"{name} took"  # a bar may be left unfinished
    print(f"{ending} {time.monotonic() - start:.0f} s", file=sys.stderr)
    return failure


def refuse_own_notebook(path: Path) -> None:
    """papermill notes where it wrote a notebook, which for this command's copies is nowhere."""
    with suppress(ValueError, KeyError, TypeError):
        if not path.exists():
            return
        if json.loads(path.read_bytes())["metadata"]["papermill"]["output_path"] is None:
            return
    raise not_ours(path)


def not_ours(path: Path) -> ValueError:
    """The refusal to replace a file."""
    return ValueError(f"{path} is not from this command; move it, or choose another --out")


@contextmanager
def _kernel(redraw: str) -> Iterator[None]:
    """Offer Jupyter this very interpreter: another environment's `python3` kernel could win."""
    command = [sys.executable, "-P", "-c", _LAUNCH, orphans.__file__]
    others = os.environ.get("JUPYTER_PATH", "")
    with tempfile.TemporaryDirectory() as folder:
        spec = {
            "argv": [*command, str(os.getpid()), folder, "{connection_file}"],
            "display_name": "Python 3",
            "language": "python",
            "env": {"ALCORE_REDRAW": redraw.replace("$", "$$")},  # Jupyter expands variables
        }
        Path(folder, "kernels", KERNEL).mkdir(parents=True)
        Path(folder, "kernels", KERNEL, "kernel.json").write_text(json.dumps(spec))
        os.environ["JUPYTER_PATH"] = os.pathsep.join([folder, others])
        try:
            yield
        finally:
            os.environ["JUPYTER_PATH"] = others


def _without_progress(text: str) -> str:
    """A notebook without the thousands of outputs that its progress bars left."""
    notebook = json.loads(text)
    for cell in notebook["cells"]:
        if "outputs" in cell:
            cell["outputs"] = [o for o in cell["outputs"] if "\r" not in "".join(o.get("text", ""))]
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"
