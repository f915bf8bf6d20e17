"""The `alcore` command."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from joblib import parallel_config

from alcore import __version__
from alcore._utils.parallel import connect, parallel_map
from alcore.study.batch import select
from alcore.study.reproduce import redraw, reproduce
from alcore.study.sweep import parse, sweep
from alcore.text.streaming import tag_files


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    parser = argparse.ArgumentParser(prog="alcore", description="Active learning for structures.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    add = commands.add_parser(
        "tag", help="find the spans of each document, and write JSON Lines"
    ).add_argument
    add("model", metavar="MODEL", help="a Tagger that save_model wrote")
    add("files", nargs="+", metavar="FILE", help="or a folder or a glob; - is standard input")
    add("--format", help="as in alcore.read; by default the name tells it, or else it is text")
    add("--columns", metavar="YAML", help="fields to take, as in {text: body, id: n}")
    add("--encoding", help="of FILE, if it is not UTF-8")
    add = commands.add_parser(
        "reproduce", help="run the notebooks at full scale and save their figures"
    ).add_argument
    add("--only", action="append", metavar="NAME", help="a notebook or figure; may be repeated")
    add("--all", action="store_true", help="also the notebooks that go beyond the paper")
    add("--out", type=Path, metavar="DIR", help="default: figures, or with --quick build/quick")
    add("--quick", action="store_true", help="use the notebooks' small default parameters")
    add("--redraw", action="store_true", help="draw from the stored tables, and run nothing")
    add = commands.add_parser(
        "sweep", help="run a notebook over a grid of parameters, and gather its tables"
    ).add_argument
    add("notebook", metavar="NOTEBOOK", help="a name as for reproduce --only, or an .ipynb file")
    add("--grid", required=True, metavar="YAML", help="the values of each, as in {seed: [0, 1]}")
    add("-y", action="append", default=[], metavar="YAML", help="parameters for the whole grid")
    add("-f", type=Path, metavar="FILE", help="the same from a file; -y and --grid override it")
    add("--out", type=Path, required=True, metavar="DIR", help="where the tables go")
    for name in "reproduce", "sweep":
        where = commands.choices[name].add_mutually_exclusive_group().add_argument
        where("--jobs", type=int, metavar="N", help="worker processes; default: all cores")
        where("--scheduler", metavar="ADDRESS", help="use the workers of this Dask scheduler")
    options = parser.parse_args(arguments)
    if options.command == "tag":
        return _tag(options)
    options.out = options.out or Path("build/quick" if options.quick else "figures")
    try:
        failures = _sweep(options) if options.command == "sweep" else _reproduce(options)
    except (ValueError, OSError) as error:
        commands.choices[options.command].error(str(error))
    except KeyboardInterrupt:
        print("\nInterrupted. Finished runs are cached; the same command resumes.", file=sys.stderr)
        return 130
    print("\n".join(failures) or f"The results are in {options.out.absolute()}", file=sys.stderr)
    return 1 if failures else 0


def _reproduce(options: argparse.Namespace) -> list[str]:
    notebooks = select(options.only, everything=options.all)
    if not options.redraw:
        return reproduce(notebooks, options.out, quick=options.quick, jobs=_workers(options))
    if options.quick:
        raise ValueError("--redraw takes the parameters of the stored tables; leave out --quick")
    os.environ.pop("ALCORE_SCHEDULER", None)
    return redraw(notebooks, options.out, skip=not options.only)


def _sweep(options: argparse.Namespace) -> list[str]:
    path = Path(options.notebook)
    if path.suffix != ".ipynb" or (len(path.parts) == 1 and not path.exists()):
        path = select([options.notebook], everything=False)[0]
    grid = parse(options.grid, "--grid")
    fixed = parse(options.f.read_text("utf-8-sig"), str(options.f)) if options.f else {}
    for given in (parse(text, "-y") for text in options.y):
        if both := sorted(given.keys() & grid):
            raise ValueError(f"{both[0]!r} is given by both -y and --grid")
        fixed |= given
    return sweep(path, grid, fixed, options.out, jobs=_workers(options))


def _tag(options: argparse.Namespace) -> int:
    try:
        columns = options.columns and parse(options.columns, "--columns")
        given = {"format": options.format, "columns": columns, "encoding": options.encoding}
        tag_files(options.model, options.files, sys.stdout.buffer, **given)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (ValueError, OSError, ImportError) as error:
        print(f"alcore tag: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _workers(options: argparse.Namespace) -> int:
    """The parameter `jobs`, once it is settled whether a cluster does the work instead."""
    if options.jobs == 0:
        raise ValueError("--jobs must be at least 1, or -1 for all cores")
    if options.jobs:
        os.environ.pop("ALCORE_SCHEDULER", None)
    elif options.scheduler is not None:
        _use_cluster(options.scheduler)
    elif address := os.environ.get("ALCORE_SCHEDULER"):
        _use_cluster(address)
    return int(options.jobs or -1)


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
