"""pip, conda and the lock agree on the dependencies, and admit no version known to fail."""

import tomllib
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
LINES = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
DECLARED = {need.name: need.specifier for need in map(Requirement, LINES)}


def test_conda_installs_what_pip_does():
    listed = yaml.safe_load((ROOT / "environment.yml").read_text("utf-8"))["dependencies"]
    listed += listed.pop()["pip"]
    assert set(LINES) <= {str(line).replace("matplotlib-base", "matplotlib") for line in listed}


def test_the_lock_holds_an_admitted_version_of_each_dependency():
    lines = (ROOT / "requirements.lock").read_text("utf-8").lower().splitlines()
    locked = dict(line.split("==") for line in lines)
    assert [name for name, versions in DECLARED.items() if locked[name] not in versions] == []


@pytest.mark.parametrize(
    ("name", "version"),
    [("nltk", "3.9"), ("ipykernel", "7.0.0"), ("ipykernel", "7.0.1"), ("chardet", "7.3.0")],
)
def test_a_version_that_fails_is_not_admitted(name, version):
    assert version not in DECLARED[name]


def test_colabs_kernel_is_not_upgraded():
    assert "6.17.1" in DECLARED["ipykernel"]
