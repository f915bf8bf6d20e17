"""The `alcore` command."""

import argparse
import json
import os
import re
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import nbformat
import papermill
import yaml
from joblib import parallel_config

from alcore import __version__
from alcore._utils import orphans
from alcore._utils.files import atomic_write
from alcore._utils.parallel import connect, parallel_map
from alcore.study.results import FIGURE, HOME, TABLE, refuse_unlisted
from alcore.text.streaming import tag_file

NOTEBOOKS = HOME / "notebooks"
KERNEL = "alcore-reproduce"
QUICK = "These results come from a quick run.\n"
#: The minutes that the paper's notebooks take at full scale on two cores, if none of it is cached.
MINUTES = {"00": 1, "01": 4, "02": 4, "03": 3, "04": 6, "05": 36}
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


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    parser = argparse.ArgumentParser(prog="alcore", description="Active learning for structures.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    tag = commands.add_parser("tag", help="find the spans of each line, and write JSON Lines")
    tag.add_argument("model", metavar="MODEL", help="a Tagger that save_model wrote")
    tag.add_argument("file", metavar="FILE", help="a text a line, or .jsonl; - is standard input")
    tag.add_argument("--encoding", default="utf-8", help="of FILE; default: utf-8")
    command = commands.add_parser(
        "reproduce", help="run the notebooks at full scale and save their figures"
    )
    add = command.add_argument
    add("--only", action="append", metavar="NAME", help="a notebook or figure; may be repeated")
    add("--all", action="store_true", help="also the notebooks that go beyond the paper")
    add("--out", type=Path, metavar="DIR", help="default: figures, or with --quick build/quick")
    add("--quick", action="store_true", help="use the notebooks' small default parameters")
    where = command.add_mutually_exclusive_group().add_argument
    where("--jobs", type=int, metavar="N", help="worker processes; default: all cores")
    where("--scheduler", metavar="ADDRESS", help="use the workers of this Dask scheduler")
    options = parser.parse_args(arguments)
    if options.command == "tag":
        return _tag(options.model, options.file, options.encoding)
    out = options.out or Path("build/quick" if options.quick else "figures")
    try:
        if options.jobs == 0:
            raise ValueError("--jobs must be at least 1, or -1 for all cores")
        notebooks = select(options.only, everything=options.all)
        if options.jobs:
            os.environ.pop("ALCORE_SCHEDULER", None)
        elif options.scheduler is not None:
            _use_cluster(options.scheduler)
        elif address := os.environ.get("ALCORE_SCHEDULER"):
            _use_cluster(address)
        _prepare(out, notebooks, quick=options.quick)
    except (ValueError, OSError) as error:
        command.error(str(error))
    try:
        return reproduce(notebooks, out.absolute(), quick=options.quick, jobs=options.jobs or -1)
    except KeyboardInterrupt:
        print("\nInterrupted. Finished runs are cached; the same command resumes.", file=sys.stderr)
        return 130


def _tag(model: str, file: str, encoding: str) -> int:
    try:
        tag_file(model, file, sys.stdout.buffer, encoding=encoding)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (ValueError, OSError, ImportError) as error:
        print(f"alcore tag: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def select(names: Sequence[str] | None, *, everything: bool) -> list[Path]:
    """The notebooks to run. Those numbered below 10 are the paper's."""
    aliases = {}
    for path in sorted(NOTEBOOKS.glob("*.ipynb")):
        aliases[path] = [path.stem, path.name, *path.stem.split("_", 1), *figure_names(path)]
    for name in names or ():
        if not any(name in known for known in aliases.values()):
            listed = ", ".join(n for known in aliases.values() for n in known[3:])
            raise ValueError(f"no notebook or figure is called {name!r}; choose from {listed}")
    if names:
        return [path for path, known in aliases.items() if set(names) & set(known)]
    return [path for path in aliases if everything or path.name.startswith("0")]


def figure_names(path: Path) -> list[str]:
    """The figures that a notebook saves."""
    return _saved(path, "save")


def _saved(path: Path, method: str) -> list[str]:
    code = "".join("".join(cell["source"]) for cell in json.loads(path.read_bytes())["cells"])
    return re.findall(rf'study\.{method}\(\s*"(\w+)"', code)


def reproduce(notebooks: Sequence[Path], out: Path, *, quick: bool, jobs: int) -> int:
    """Run each notebook through papermill. One that fails does not stop the rest."""
    failures = []
    with tempfile.TemporaryDirectory() as folder:
        _offer_kernel(Path(folder))
        for number, path in enumerate(notebooks):
            outlook = "" if quick else _outlook(notebooks[number:])
            place = f"{number + 1} of {len(notebooks)}"
            print(f"{path.stem} ({place}) ...{outlook}", file=sys.stderr, flush=True)
            start = time.monotonic()
            try:
                _execute(path, out, quick=quick, jobs=jobs)
                print(f"{path.stem} took {time.monotonic() - start:.0f} s", file=sys.stderr)
            except papermill.PapermillExecutionError as error:
                failures.append(f"{path.stem} failed: {error.ename}: {error.evalue}")
            except (RuntimeError, ValueError) as error:  # the kernel died, or a file is in the way
                failures.append(f"{path.stem} failed: {error}")
    print("\n".join(failures) or f"The results are in {out}", file=sys.stderr)
    return 1 if failures else 0


def _outlook(left: Sequence[Path]) -> str:
    """How long these notebooks take together. The bar of each then measures this machine."""
    if not all(path.name[:2] in MINUTES for path in left):
        return ""
    minutes = sum(MINUTES[path.name[:2]] for path in left)
    return f" about {minutes} min left in all on two cores, less what is cached"


def _prepare(out: Path, notebooks: Sequence[Path], *, quick: bool) -> None:
    """Make the folder, unless the run would replace full-scale results or someone's own files."""
    marker = out / "notebooks" / "quick"
    if quick and (out / "manifest.json").exists() and not marker.exists():
        raise ValueError(f"{out} holds full-scale results; give a quick run another --out")
    if marker.exists() and marker.read_bytes().strip() != QUICK.strip().encode():
        raise _not_ours(marker)
    for path in notebooks:
        files = [name + suffix for name in _saved(path, "save") for suffix in FIGURE]
        files += [name + suffix for name in _saved(path, "save_table") for suffix in TABLE]
        refuse_unlisted(out, files + ["claims.csv"] * len(_saved(path, "save_claims")))
        _refuse_own_notebook(out / "notebooks" / path.name)
    marker.parent.mkdir(parents=True, exist_ok=True)
    if quick:
        marker.write_text(QUICK)
    else:
        marker.unlink(missing_ok=True)


def _refuse_own_notebook(path: Path) -> None:
    """papermill notes where it wrote a notebook, which for this command's copies is nowhere."""
    with suppress(ValueError, KeyError, TypeError):
        if not path.exists():
            return
        if json.loads(path.read_bytes())["metadata"]["papermill"]["output_path"] is None:
            return
    raise _not_ours(path)


def _not_ours(path: Path) -> ValueError:
    return ValueError(f"{path} is not from this command; move it, or choose another --out")


def _use_cluster(address: str) -> None:
    """Fail now if the cluster cannot work; else have each notebook's `Study` connect to it."""
    with connect(address) as client, parallel_config("dask", client=client):
        try:
            list(parallel_map(len, [((),)], -1))
        except TimeoutError:
            raise ValueError(f"the Dask scheduler at {address!r} has no workers") from None
        except (ImportError, RuntimeError) as error:
            raise ValueError(f"the cluster at {address!r} cannot run alcore: {error}") from None
    os.environ["ALCORE_SCHEDULER"] = address


def _offer_kernel(folder: Path) -> None:
    """Offer Jupyter this very interpreter: another environment's `python3` kernel could win."""
    command = [sys.executable, "-P", "-c", _LAUNCH, orphans.__file__]
    spec = {
        "argv": [*command, str(os.getpid()), str(folder), "{connection_file}"],
        "display_name": "Python 3",
        "language": "python",
    }
    (folder / "kernels" / KERNEL).mkdir(parents=True)
    (folder / "kernels" / KERNEL / "kernel.json").write_text(json.dumps(spec))
    os.environ["JUPYTER_PATH"] = os.pathsep.join([str(folder), os.environ.get("JUPYTER_PATH", "")])


def _execute(path: Path, out: Path, *, quick: bool, jobs: int) -> None:
    full = NOTEBOOKS / "full" / f"{path.stem}.yaml"
    parameters = yaml.safe_load(full.read_text("utf-8")) if full.exists() and not quick else {}
    machinery = {"out": str(out), "jobs": jobs, "progress": True}
    declared = papermill.inspect_notebook(str(path))
    parameters |= {name: value for name, value in machinery.items() if name in declared}
    executed = papermill.execute_notebook(
        path,
        None,
        parameters,
        kernel_name=KERNEL,
        progress_bar=False,
        request_save_on_cell_execute=False,
        stderr_file=sys.stderr,
        start_timeout=180,
    )
    # The copy opens with the usual kernel, and finds the figures one folder up.
    text = _without_progress(nbformat.writes(executed)).replace(KERNEL, "python3")
    _refuse_own_notebook(out / "notebooks" / path.name)
    with atomic_write(out / "notebooks" / path.name) as scratch:
        scratch.write_text(text if quick else text.replace("(../figures/", "(../"), "utf-8")


def _without_progress(text: str) -> str:
    """A notebook without the thousands of outputs that its progress bars left."""
    notebook = json.loads(text)
    for cell in notebook["cells"]:
        if "outputs" in cell:
            cell["outputs"] = [o for o in cell["outputs"] if "\r" not in "".join(o.get("text", ""))]
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"
