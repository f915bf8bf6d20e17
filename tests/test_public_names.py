"""Every name and argument in the reference is a promise: add to it, but never take from it."""

import re
import runpy
from collections import Counter
from pathlib import Path

import pytest

import alcore as al

ROOT = Path(__file__).parent.parent
REFERENCE = runpy.run_path(str(ROOT / "docs" / "reference.py"))


def test_the_public_names_and_arguments_are_those_of_the_reference():
    written = REFERENCE["PAGE"].read_text(encoding="utf-8").splitlines()
    assert REFERENCE["page"]().splitlines() == written, "run make reference"


def test_the_reference_cannot_leave_out_a_public_name(monkeypatch):
    monkeypatch.setattr(al, "__all__", [*al.__all__, "Novelty"])
    with pytest.raises(ValueError, match="Novelty"):
        REFERENCE["page"]()


def test_named_tuples_have_distinct_names():
    """Numba tells them apart by name, so two of one name would run each other's methods."""
    sources = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("alcore/**/*.py"))
    counts = Counter(re.findall(r"class (\w+)\(NamedTuple\)", sources))
    assert max(counts.values()) == 1
