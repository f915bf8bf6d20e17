"""Where the tuned kernels run, that the plain ones agree, and that no stale kernel is loaded."""

import os
import re
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numba
import numpy as np
import pytest

import alcore as al
from alcore._native import compiled
from alcore._utils import caching

# Eleven labels fill one set of lanes and part of another.
FIT = """
import hashlib, numpy as np, alcore as al
rng = np.random.default_rng(0)
y = rng.integers(11, size=(30, 6)).tolist()
X = [[{"word": str(k + rng.integers(2)), "size": rng.random()} for k in row] for row in y]
model = al.Perceptron(al.Chain(range(11))).fit(X, y)
result = hashlib.sha256(model.weights_.tobytes() + repr(model.predict(X)).encode()).hexdigest()
"""


def test_the_plain_kernels_give_the_same_bits_without_private_interfaces():
    exec(FIT, here := {})
    report = "import sys; print(result, 'alcore._native.intrinsics' in sys.modules)"
    environment = os.environ | {"ALCORE_PLAIN": "1"}
    printed = subprocess.check_output([sys.executable, "-c", FIT + report], env=environment)
    assert printed.decode().split() == [here["result"], "False"]


@pytest.mark.parametrize(
    ("version", "machine", "expected"),
    [("0.68.1", "x86_64", True), ("0.68.1", "arm64", False), ("0.99.0", "x86_64", False)],
)
def test_only_tested_versions_and_processors_are_tuned(version, machine, expected, monkeypatch):
    monkeypatch.delenv("ALCORE_PLAIN", raising=False)
    assert compiled.is_tuned(version, machine) == expected


def test_only_the_native_folder_knows_numba():
    package = Path(al.__file__).parent
    knowing = [
        p
        for p in package.rglob("*.py")
        if re.search(rb"(from|import) (numba|llvmlite)", p.read_bytes())
    ]
    assert {path.parent.name for path in knowing} == {"_native"}
    private = [p.name for p in knowing if re.search(rb"numba\.core|llvmlite", p.read_bytes())]
    assert sorted(private) == ["compiler.py", "intrinsics.py"]


def test_editing_any_compiled_file_changes_the_key_of_the_kernels(tmp_path, monkeypatch):
    assert Path(al.__file__).parent == caching.PACKAGE
    copy = tmp_path / "alcore"
    shutil.copytree(caching.PACKAGE, copy, ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(caching, "PACKAGE", copy)
    marks = rb"@(kernel|helper|inlined|native|loop|method|tuned|intrinsic)\b|\(NamedTuple\)"
    files = [path for path in copy.rglob("*.py") if re.search(marks, path.read_bytes())]
    assert {"intrinsics.py", "lanes.py", "trellis.py", "perceptron.py"} <= {p.name for p in files}
    keys = [caching.source_digest.__wrapped__(compiled.COMPILED_FILES)]
    assert compiled._KERNELS.name.startswith(keys[0])
    for path in [*files, copy / "study" / "plots.py"]:
        path.write_bytes(path.read_bytes() + b"# edited\n")
        keys.append(caching.source_digest.__wrapped__(compiled.COMPILED_FILES))
    assert len(set(keys)) == len(files) + 1
    assert keys[-1] == keys[-2]


@compiled.helper
def row_of(pair, t, own):
    row = pair[0][t]
    if own:
        row = row.copy()
    return row[1:]


def views_and_copies(pair):
    kept = [row_of(pair, t, t % 2 == 1) for t in range(len(pair[0]))]
    return kept[0], kept[1], pair[1][1:]


def test_a_kernel_holds_what_it_returns_and_frees_the_rest(tmp_path, monkeypatch):
    monkeypatch.setattr(compiled, "_KERNELS", tmp_path)
    kernel, table = compiled.kernel(views_and_copies), np.arange(400_000.0).reshape(4, -1)
    kernel((table, table))
    holders = sys.getrefcount(table)
    tracemalloc.start()
    view, copy, rows = kernel((table, table))
    assert sys.getrefcount(table) > holders
    assert (view[0], copy[0], rows[0, 0]) == (1, 100_001, 100_000)
    del view, copy, rows
    left = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert sys.getrefcount(table) == holders
    assert left < table[0].nbytes


def last_of_sevens(n):
    return np.full(n, 7, np.int16)[-1]


def test_a_users_own_function_may_share_numbas_parts_with_a_kernel(tmp_path, monkeypatch):
    monkeypatch.setattr(compiled, "_KERNELS", tmp_path)
    assert compiled.kernel(last_of_sevens)(3) == 7
    assert numba.njit(error_model="numpy", no_cfunc_wrapper=True)(last_of_sevens)(3) == 7


def double(x):
    return 2 * x


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_truncated_file_in_the_cache_is_compiled_again(suffix, tmp_path, monkeypatch):
    monkeypatch.setattr(compiled, "_KERNELS", tmp_path)
    compiled.kernel(double)(1)
    (path,) = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert compiled.kernel(double)(2) == 4
    mended = compiled.kernel(double)
    assert mended(3) == 6
    assert sum(mended.stats.cache_hits.values()) == 1
