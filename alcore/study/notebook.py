"""What a notebook holds on to: its checked parameters, and where its results go."""

import ast
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

import numpy as np
import pandas as pd
import yaml
from IPython.display import Image, display
from joblib import parallel_config
from matplotlib.figure import Figure
from tqdm import tqdm

from alcore._utils.parallel import Task, connect, parallel_map
from alcore.base.learner import Learner
from alcore.simulation import Planned, plan
from alcore.study import results
from alcore.study.datasets import Draw, draw
from alcore.study.runs import cached_curves
from alcore.study.schedules import Schedule

MACHINERY = ("jobs", "out", "progress")
_BAR = "{percentage:3.0f}%|{bar}| {n_fmt}/{total_fmt} curves, {remaining} left"


class Study:
    """Make it with `Study(globals())`, in the cell after the parameters.

    A misspelt or ill-typed parameter fails here, by name. Three parameters steer the work and
    change no result: `jobs` (worker processes), `progress` (show bars) and `out` (the folder for
    results; if empty, nothing is saved). If `$ALCORE_SCHEDULER` holds the address of a Dask
    scheduler, its workers take the place of `jobs`. If `$ALCORE_REDRAW` names a folder of results,
    that is `redraw`: `table` reads from there, and no curve is computed.
    """

    def __init__(self, namespace: dict[str, Any]) -> None:
        given = checked_parameters(namespace)
        self.parameters = {name: value for name, value in given.items() if name not in MACHINERY}
        self.jobs, self.progress = given.get("jobs", 1), given.get("progress", False)
        if address := os.environ.get("ALCORE_SCHEDULER"):
            self.jobs = -1
            parallel_config("dask", client=connect(address))  # for the rest of the notebook
        self.out = Path(given["out"]) if given.get("out") else None
        if self.out:
            results.refuse_sweep(self.out)
        self.redraw = Path(folder) if (folder := os.environ.get("ALCORE_REDRAW")) else None
        self._origin = results.origin(self.parameters)
        self._tables: dict[str, results.Origin] = {}  # those that this run has saved
        self._bar: tqdm | None = None
        pd.set_option("display.width", 120, "display.max_columns", 30, "display.max_rows", 120)

    def expect(self, curves: int) -> None:
        """Announce how many curves the next calls compute, so that one bar times them all."""
        self._bar = _new_bar(curves, show=self.progress and not self.redraw)

    def simulate(self, model: Learner, X: Any, y: Any = None, **options: Any) -> pd.DataFrame:
        """`alcore.simulate`, with each run cached. Runs that involve your own code are not.

        `n_jobs` and `progress` default to the notebook's `jobs` and `progress`. A bar that `expect`
        has opened goes on counting.
        """
        n_jobs, progress = options.pop("n_jobs", None), options.pop("progress", None)
        runs = plan(model, X, y, **options)
        curves = self._curves(runs, len(runs), n_jobs, progress)
        curves.attrs["overlap"] = runs[0][0].overlap
        return curves

    def repeat(
        self,
        dataset: str,
        seeds: Iterable[int],
        sizes: Iterable[int],
        learner: Callable[[Draw], Learner],
        *,
        schedule: Callable[[int], Schedule],
        unit: str,
        data: dict[str, Any] | None = None,
        **options: Any,
    ) -> pd.DataFrame:
        """Simulate on a new draw of a data set for each seed, which the column `fold` then holds.

        Args:
            dataset, seeds, sizes, data: the arguments of `draw`: `sizes` are the training and test
                instances, and `data` the options.
            learner: makes the model for a draw.
            schedule: makes the schedule for a pool of that many units.
            unit, options: as in `simulate`.
        """
        seeds, sizes = list(seeds), tuple(sizes)
        data_options: dict[str, Any] = data or {}
        n_jobs, progress = options.pop("n_jobs", None), options.pop("progress", None)
        if not seeds or len(set(seeds)) < len(seeds):
            raise ValueError(f"seeds must be distinct and at least one, not {seeds}")

        def runs_of(seed: int) -> list[Planned]:
            drawn = draw(dataset, seed, *sizes, **data_options)
            fixed: dict[str, Any] = {"unit": unit, "test": drawn.test, "random_state": seed}
            totals = schedule(drawn.size(unit))
            return plan(learner(drawn), drawn.X, drawn.y, schedule=totals, **fixed, **options)

        def all_runs(first: list[Planned]) -> Iterator[Planned]:
            yield from first
            for seed in seeds[1:]:
                yield from runs_of(seed)

        first = runs_of(seeds[0])
        curves = self._curves(all_runs(first), len(seeds) * len(first), n_jobs, progress)
        run = curves["round"].eq(0).cumsum() - 1
        return curves.assign(fold=np.take(seeds, run // len(first)), dataset=Path(dataset).name)

    def map(self, function: Callable[..., Any], tasks: Sequence[Task]) -> list[Any]:
        """`function(*task)` for each task, on the workers. A task starts with its data."""
        done = parallel_map(function, tasks, self.jobs)
        return list(tqdm(done, total=len(tasks), ncols=80, disable=not self.progress))

    def table(
        self, name: str, run: Callable[[], pd.DataFrame], *, compress: bool = True
    ) -> pd.DataFrame:
        """The table that an experiment gives, as it is saved in `out`, and so without `attrs`.

        Under `alcore reproduce --redraw` nothing is run, and the stored table is read.
        """
        if self.redraw:
            if name not in (stored := results.tables(self.redraw)):
                raise FileNotFoundError(f"{self.redraw} has no table {name!r} to redraw from")
            self._tables[name] = stored[name]
            table = results.read_table(self.redraw / f"{name}.csv")
        else:
            table = run().reset_index(drop=True)
            table.attrs = {}
        self.save_table(name, table, compress=compress)
        return results.read_table(self.out / f"{name}.csv") if self.out else table

    def save(self, name: str, figure: Figure, table: pd.DataFrame | None = None) -> None:
        """Save a figure in `out`, and its numbers if they are given."""
        if not self.out:
            return
        if table is not None:
            self.save_table(name, table)
        elif name not in self._tables:  # an earlier run's numbers are not this figure's
            results.discard(self.out, name, results.TABLE)
        results.save_figure(self.out, name, figure, self._tables.get(name, self._origin))

    def save_table(self, name: str, table: pd.DataFrame, *, compress: bool = False) -> None:
        """Save a table in `out` as CSV: gzipped if it is long, or with `compress`."""
        if self.out:
            made = self._tables.setdefault(name, self._origin)
            results.save_table(self.out, name, table, made, compress=compress)

    def save_claims(self, notebook: str, claims: pd.DataFrame) -> None:
        """Put this notebook's rows, made by `claim`, in the claims table in `out`."""
        if self.out:
            results.save_claims(self.out, notebook, claims, self._origin)

    def heading(self, title: str, notebook: str) -> str:
        """How a caption begins: with `title` only under that notebook's full-scale parameters."""
        full = full_scale(notebook)
        own = [
            f"{name} = {Path(value).name if isinstance(value, str) else value}"
            for name, value in self.parameters.items()
            if value != full.get(name)
        ]
        return f"A run with its own parameters: {', '.join(own)}." if own else title

    def discard(self, name: str) -> None:
        """Remove from `out` an earlier run's result that this run does not make."""
        if self.out:
            results.discard(self.out, name)

    def stored(self, name: str) -> pd.DataFrame:
        """A table of the full-scale results that come with alcore."""
        return results.read_table(results.shipped(f"{name}.csv"))

    def show(self, name: str) -> None:
        """Display a figure of the full-scale results that come with alcore."""
        png = results.shipped(f"{name}.png").read_bytes()
        display(Image(png, width=720, alt=f"The full-scale figure {name}"))

    def _curves(
        self, runs: Iterable[Planned], count: int, n_jobs: int | None, progress: bool | None
    ) -> pd.DataFrame:
        if self.redraw:
            raise ValueError("this notebook cannot be redrawn: it simulates outside study.table")
        if self._bar is None or self._bar.disable:  # a closed bar is disabled too
            bar = _new_bar(count, show=self.progress if progress is None else progress)
        else:
            bar = self._bar
        return cached_curves(runs, self.jobs if n_jobs is None else n_jobs, partial(_advance, bar))


def full_scale(notebook: str) -> dict[str, Any]:
    """The parameters under which one of alcore's notebooks made the results that come with it."""
    path = results.HOME / "notebooks" / "full" / f"{notebook}.yaml"
    return yaml.safe_load(path.read_text("utf-8")) if path.exists() else {}


def _new_bar(curves: int, *, show: bool) -> tqdm:
    return tqdm(total=curves, bar_format=_BAR, ncols=80, smoothing=0.05, disable=not show)


def _advance(bar: tqdm, cached: bool) -> None:
    if cached:  # it took no time, so it would only spoil the estimate
        bar.total -= 1
    else:
        bar.update()
    if bar.n >= bar.total:
        bar.leave = bar.total > 0
        bar.close()


def say(*paragraphs: str) -> None:
    """Display sentences, in Markdown, as a notebook's own prose."""
    words = "\n\n".join(" ".join(paragraph.split()) for paragraph in paragraphs)
    words = re.sub(r"(?m)(^- .*\n)\n(?=- )", r"\1", words)  # the items of a list stay together
    display({"text/markdown": words, "text/plain": words}, raw=True)


_PLAIN = int | float | str | list


def checked_parameters(namespace: dict[str, Any]) -> dict[str, Any]:
    """The notebook's parameters, if all are declared and have their declared types.

    The parameters cell is the first that annotates a name, and papermill's cell follows it. Both
    are read from IPython's history, so the check can run again at any later time.
    """
    if namespace.get("In") == [""]:  # no history, as under nbval, which runs only the defaults
        plain = (name for name, value in namespace.items() if isinstance(value, _PLAIN))
        return {name: namespace[name] for name in plain if name[0].islower()}
    declared: dict[str, str] = {}
    for cell in namespace.get("In", []):
        try:
            body = ast.parse(cell).body
        except SyntaxError:
            continue
        annotated = [line for line in body if isinstance(line, ast.AnnAssign)]
        if annotated and (not declared or ast.unparse(annotated[0].target) in declared):
            declared |= {ast.unparse(a.target): ast.unparse(a.annotation) for a in annotated}
        elif declared and cell.startswith("# Parameters"):
            for name in (ast.unparse(a.targets[0]) for a in body if isinstance(a, ast.Assign)):
                refuse_unknown(name, declared)
    if not declared:
        raise ValueError("found no parameters: first run a cell with lines like `seed: int = 0`")
    for name, annotation in declared.items():
        value = namespace[name]
        if not _has_type(value, eval(annotation, {**namespace, "Literal": Literal})):
            hint = "; pass lists and booleans with papermill -y" if isinstance(value, str) else ""
            raise ValueError(f"parameter {name!r} must be {annotation}, not {value!r}{hint}")
    return {name: namespace[name] for name in declared}


def refuse_unknown(name: str, declared: Collection[str]) -> None:
    """Refuse a parameter that the notebook does not have."""
    if name not in declared:
        hint = "".join(f" Did you mean {m!r}?" for m in get_close_matches(name, declared, 1))
        raise ValueError(f"unknown parameter {name!r}.{hint} Known: {list(declared)}")


def _has_type(value: Any, kind: Any) -> bool:
    origin, members = get_origin(kind), get_args(kind)
    if origin in (UnionType, Union):
        return any(_has_type(value, member) for member in members)
    if origin is Literal:
        return value in members
    if origin is list:
        return isinstance(value, list) and all(_has_type(item, members[0]) for item in value)
    if isinstance(value, bool):
        return kind is bool
    return isinstance(value, (int, float) if kind is float else origin or kind)
