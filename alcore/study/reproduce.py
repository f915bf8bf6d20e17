"""`alcore reproduce`: the notebooks at full scale, at their defaults, or from stored tables."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from alcore.study import batch, results
from alcore.study.notebook import full_scale

QUICK = "These results come from a quick run.\n"
#: The minutes that the paper's notebooks take at full scale on two cores, if none of it is cached.
MINUTES = {"00": 1, "01": 2, "02": 2, "03": 1, "04": 4, "05": 70, "06": 5}


def reproduce(notebooks: Sequence[Path], out: Path, *, quick: bool, jobs: int) -> list[str]:
    """Run each notebook, and return the failures. One that fails does not stop the rest."""
    marker = out / "notebooks" / "quick"
    if quick and (out / "manifest.json").exists() and not marker.exists():
        raise ValueError(f"{out} holds full-scale results; give a quick run another --out")
    if marker.exists() and marker.read_bytes().strip() != QUICK.strip().encode():
        raise batch.not_ours(marker)
    _refuse_foreign_files(out, notebooks)
    marker.parent.mkdir(parents=True, exist_ok=True)
    if quick:
        marker.write_text(QUICK)
    else:
        marker.unlink(missing_ok=True)
    failures = []
    for number, path in enumerate(notebooks):
        outlook = "" if quick else _outlook(notebooks[number:])
        print(f"{path.stem} ({number + 1} of {len(notebooks)}) ...{outlook}", file=sys.stderr)
        parameters = {} if quick else full_scale(path.stem)
        if failure := batch.run(path, parameters, out, name=path.stem, jobs=jobs):
            failures.append(failure)
    return failures


def redraw(notebooks: Sequence[Path], out: Path, *, skip: bool) -> list[str]:
    """The same from stored tables. A notebook that has none is refused, or with `skip` named."""
    able = [path for path in notebooks if batch.saved(path, "table")]
    for path in (path for path in notebooks if path not in able):
        reason = f"{path.stem} cannot be redrawn: it keeps no experiment with study.table"
        if not skip:
            raise ValueError(f"{reason}. Run it without --redraw")
        print(f"{reason}. Skipped", file=sys.stderr)
    _refuse_foreign_files(out, able)
    sources = {path: _stored(path, out) for path in able}
    failures = []
    for path, (folder, parameters) in sources.items():
        print(f"{path.stem}, from the tables in {folder} ...", file=sys.stderr)
        if failure := batch.run(path, parameters, out, name=path.stem, jobs=1, redraw=str(folder)):
            failures.append(failure)
    return failures


def _stored(path: Path, out: Path) -> tuple[Path, dict[str, Any]]:
    """The folder that has a notebook's tables, and the parameters that made them."""
    names, declared = batch.saved(path, "table"), batch.declared(path)
    for folder in out.absolute(), results.HOME / "figures":
        made = [o["parameters"] for name, o in results.tables(folder).items() if name in names]
        if any(parameters != made[0] for parameters in made):
            raise ValueError(f"the tables of {path.stem} in {folder} come from different runs")
        if made:
            return folder, {name: value for name, value in made[0].items() if name in declared}
    raise ValueError(f"{path.stem} has no stored table yet. Run it without --redraw")


def _outlook(left: Sequence[Path]) -> str:
    """How long these notebooks take together. The bar of each then measures this machine."""
    if not all(path.name[:2] in MINUTES for path in left):
        return ""
    minutes = sum(MINUTES[path.name[:2]] for path in left)
    return f" about {minutes} min left in all on two cores, less what is cached"


def _refuse_foreign_files(out: Path, notebooks: Sequence[Path]) -> None:
    """Fail before the work, and not when its results are saved."""
    results.refuse_sweep(out)
    for path in notebooks:
        files = [name + end for name in batch.saved(path, "save") for end in results.FIGURE]
        for method in "save", "save_table", "table":
            files += [name + end for name in batch.saved(path, method) for end in results.TABLE]
        files += ["claims.csv"] * len(batch.saved(path, "save_claims"))
        results.refuse_unlisted(out, files)
        batch.refuse_own_notebook(out / "notebooks" / path.name)
