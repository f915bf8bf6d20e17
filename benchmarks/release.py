"""alcore against its release 0.1.0. Each runs in processes of its own, and they take turns."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from measure import Contender, race, summary

HERE = Path(__file__).parent
COMMIT = "31ff017"
FIRST_EXAMPLE = """
import alcore as al

data = al.make_synthetic(1000, kappa=0.3)
model = al.Perceptron(data.structure)
curves = al.simulate(
    model, data.X, data.y, queries=["random", "diverse"], unit="variable", schedule=[100, 300, 900]
)
print(curves.groupby(["n_variables", "query"])["accuracy"].mean().unstack())
"""
LIBRARIES = "import numba, pandas, sklearn.base; numba.njit(lambda x: x + 1)(1)"


def environments() -> dict[str, dict[str, str]]:
    """For the release, which is taken from git's history, and for this checkout."""
    release = HERE.parent / "build" / COMMIT
    if not (release / "alcore").exists():
        release.mkdir(parents=True, exist_ok=True)
        files = subprocess.check_output(["git", "archive", COMMIT, "alcore"], cwd=HERE.parent)
        subprocess.run(["tar", "x"], input=files, cwd=release, check=True)
    found = {}
    for who, folder in {"release": release, "alcore": HERE.parent}.items():
        subprocess.run([sys.executable, "-m", "compileall", "-q", folder / "alcore"], check=True)
        found[who] = os.environ | {"PYTHONPATH": str(folder), "OMP_NUM_THREADS": "1"}
    return found


def job(name: str, turns: int) -> pd.DataFrame:
    """One of `release_jobs.JOBS`. Both must give the same result, to the last bit."""
    command = [sys.executable, HERE / "release_jobs.py", name]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with ExitStack() as stack:
        workers = {
            who: stack.enter_context(subprocess.Popen(command, env=env, **pipes))
            for who, env in environments().items()
        }
        done = {who: [] for who in workers}
        for _ in range(turns):
            for who, worker in workers.items():
                print(file=worker.stdin, flush=True)
                done[who].append(json.loads(worker.stdout.readline()))
    if len({digest for own in done.values() for *_, digest in own}) > 1:
        raise ValueError(f"the release gives another result for {name}")
    times = {who: [seconds for seconds, *_ in own] for who, own in done.items()}
    peaks = {who: own[0][1] for who, own in done.items()}
    return summary(name, times, peaks, dict.fromkeys(done, np.nan))


def first_example(turns: int) -> pd.DataFrame:
    """A new process from its start to its end: with an empty kernel cache, and with a full one."""

    def run(code: str, env: dict[str, str], cache: Path, *, empty: bool) -> None:
        if empty:
            shutil.rmtree(cache, ignore_errors=True)
        env = env | {"ALCORE_CACHE": str(cache)}
        subprocess.run([sys.executable, "-P", "-c", code], env=env, check=True, capture_output=True)

    programs = {who: (FIRST_EXAMPLE, env) for who, env in environments().items()}
    programs["its libraries alone"] = LIBRARIES, programs["alcore"][1]
    tables = []
    with tempfile.TemporaryDirectory() as caches:
        for state, n in ("cold", turns), ("warm", 3 * turns):
            contenders = {
                who: Contender(partial(run, *program, Path(caches, who), empty=state == "cold"))
                for who, program in programs.items()
            }
            tables.append(race(f"first example, {state}", contenders, n))
    return pd.concat(tables).assign(megabytes=np.nan)


def compare(names: list[str], turns: int) -> list[pd.DataFrame]:
    return [first_example(turns) if name == "first example" else job(name, turns) for name in names]
