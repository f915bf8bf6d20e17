"""Every name and argument here is a promise: add to the list, but never take from it."""

import inspect
import re
from collections import Counter
from pathlib import Path

import alcore as al
import alcore.study

ROOT = Path(__file__).parent.parent
API = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
METHODS = """
    paper fit predict predict_marginals extract score decode max_marginals best parts
    ask tell mark skip correct undo audit report review merge conflicts
    add_label add_data to_frame export widget close
    mean min alternative assuming refit in_order learn scores simulate repeat map save save_claims
    expect table save_table stored show learner
""".split()  # noqa: SIM905


def promised():
    for module in (al, alcore.study):
        for name in module.__all__:
            yield f"{module.__name__}.{name}", getattr(module, name)


def described():
    """A line for each public name and method, with its arguments and their defaults."""

    def line(name, function):
        found = inspect.signature(function)
        plain = [p.replace(annotation=p.empty) for p in found.parameters.values()]
        return f"{name}{found.replace(parameters=plain, return_annotation=found.empty)}"

    for name, value in promised():
        yield line(name, value) if callable(value) and value is not al.Pool else name
        for method in METHODS if inspect.isclass(value) else ():
            if callable(member := getattr(value, method, None)):
                yield line(f"{name}.{method}", member)


def test_the_public_names_and_arguments_are_the_pinned_ones():
    pinned = (ROOT / "tests" / "fixtures" / "public-names.txt").read_text().splitlines()
    assert sorted(set(described())) == pinned


def test_the_manual_lists_every_public_name():
    assert [name for name in al.__all__ if not re.search(rf"`{name}\b", API)] == []


def test_named_tuples_have_distinct_names():
    """Numba tells them apart by name, so two of one name would run each other's methods."""
    sources = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("alcore/**/*.py"))
    counts = Counter(re.findall(r"class (\w+)\(NamedTuple\)", sources))
    assert max(counts.values()) == 1
