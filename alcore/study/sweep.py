"""`alcore sweep`: one notebook over a grid of parameters, and its tables gathered."""

import json
import os
import re
import sys
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import joblib
import pandas as pd
import yaml

from alcore._utils.caching import source_digest
from alcore.study import batch, results
from alcore.study.notebook import MACHINERY, refuse_unknown

Parameters = dict[str, Any]


class _Loader(yaml.SafeLoader):
    """Reads `1e-3` and `None` as Python does. To YAML 1.1, and so to papermill, they are text."""


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), None
)
_Loader.add_implicit_resolver("tag:yaml.org,2002:null", re.compile("None$"), None)


def parse(text: str, source: str) -> Parameters:
    """The parameters in YAML text. `source` says in an error where that was given."""
    try:
        parameters = json.loads(json.dumps(yaml.load(text, _Loader)))  # as a manifest keeps them
    except (yaml.YAMLError, TypeError) as error:
        raise ValueError(f"{source} is not YAML of numbers, text and lists: {error}") from None
    if not isinstance(parameters, dict) or not parameters:
        raise ValueError(f"{source} must give names and values, as in '{{seed: 1}}', not {text!r}")
    return parameters


def sweep(path: Path, grid: Parameters, fixed: Parameters, out: Path, *, jobs: int) -> list[str]:
    """Run the cells of the grid that are not finished, gather all that are, and return failures."""
    _check(path, grid, fixed)
    fixed = {name: value for name, value in fixed.items() if name not in grid}
    cells = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    _refuse_other_work(out, path, [fixed | cell for cell in cells])
    failures, finished = [], {}
    for number, cell in enumerate(cells, 1):
        name = ", ".join(f"{key}={value}" for key, value in cell.items())
        folder = out / "cells" / _folder_name(name, path, fixed | cell)
        done = (folder / "notebooks" / path.name).exists()
        state = "is finished already" if done else "..."
        print(f"{name} ({number} of {len(cells)}) {state}", file=sys.stderr)
        if not done and (failure := batch.run(path, fixed | cell, folder, name=name, jobs=jobs)):
            failures.append(failure)
        else:
            finished[folder] = cell
    _gather(finished, out, results.origin(fixed) | {"notebook": path.name})
    if failures:
        failures.append(f"{len(finished)} of {len(cells)} cells are finished, and in the tables")
    return failures


def _check(path: Path, grid: Parameters, fixed: Parameters) -> None:
    declared = batch.declared(path)
    if "out" not in declared:
        raise ValueError(f"{path.name} has no parameter `out`, so it saves no table")
    for name in grid | fixed:
        if name in MACHINERY:
            raise ValueError(f"the sweep sets {name!r} itself; see --out and --jobs")
        refuse_unknown(name, declared)
    for name, values in grid.items():
        if not isinstance(values, list) or not values:
            raise ValueError(f"--grid must give {name!r} a list of values, not {values!r}")
        if any(values.count(value) > 1 for value in values):
            raise ValueError(f"--grid gives {name!r} the same value twice: {values}")


def _refuse_other_work(out: Path, path: Path, runs: Sequence[Parameters]) -> None:
    """The tables in `out` are replaced only by ones that have all of their runs."""
    for name, entry in results.listed(out).items():
        if "parameters" not in entry:  # its first save was interrupted
            continue
        if entry.get("notebook") != path.name:
            raise ValueError(f"{out} holds {name} from other work; choose another --out")
        for cell in entry["cells"].values():
            if (run := entry["parameters"] | cell) not in runs:
                raise ValueError(
                    f"{out} holds a sweep with the run {run}, which this one lacks; "
                    "choose another --out"
                )
    names = [name for how in ("save", "save_table", "table") for name in batch.saved(path, how)]
    results.refuse_unlisted(out, [name + end for name in names for end in results.TABLE])


def _folder_name(name: str, path: Path, parameters: Parameters) -> str:
    """It ends in a key of all that the run depends on, so that no other run takes its place."""
    values = [v for p in parameters.values() for v in (p if isinstance(p, list) else [p])]
    named = [Path(value) for value in values if isinstance(value, str) and os.path.exists(value)]
    files = [file for top in named for file in [top, *sorted(top.rglob("*"))] if file.is_file()]
    stamps = [(file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    text = json.dumps([batch.code(path), source_digest(), parameters, stamps], sort_keys=True)
    return f"{re.sub(r'[^A-Za-z0-9=.]+', '_', name)[:80]}-{joblib.hash(text)[:8]}"


def _gather(finished: dict[Path, Parameters], out: Path, made: results.Origin) -> None:
    """Write each table of the cells once."""
    holders: dict[str, list[Path]] = {}
    for folder in finished:
        tables = results.tables(folder)
        for name in results.listed(folder):
            if name in tables or name.startswith("claims/"):
                holders.setdefault(name, []).append(folder)
    for name, folders in holders.items():
        stem, _, notebook = name.partition("/")
        parts = [results.read_table(folder / f"{stem}.csv") for folder in folders]
        table = _with_columns(parts, [finished[folder] for folder in folders])
        made["cells"] = {folder.name: finished[folder] for folder in folders}
        if notebook:
            results.save_claims(out, notebook, table, made)
        else:
            compress = (folders[0] / f"{name}.csv.gz").exists()
            results.save_table(out, name, table, made, compress=compress)


def _with_columns(parts: Sequence[pd.DataFrame], cells: Sequence[Parameters]) -> pd.DataFrame:
    """The parts as one table, after a column for each parameter. Their own columns all stay."""
    table, rows = pd.concat(parts, ignore_index=True), [len(part) for part in parts]
    for name in reversed(cells[0]):
        values = [cell[name] for cell in cells]
        plain = [json.dumps(v) if isinstance(v, list | dict) else v for v in values]
        column = pd.Series(plain, dtype=object).repeat(rows).reset_index(drop=True)
        if name not in table or not table[name].eq(column).all():
            table.insert(0, f"grid_{name}" if name in table else name, column)
    return table
