"""The paper is at the top of the package, and imports run one way."""

import ast
import re
import subprocess
import sys
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "alcore"
PAPER = "synthetic constraints labeling inference perceptron querying loop simulation".split()  # noqa: SIM905
# Each may import those before it.
LAYERS = """
    _utils _native data.spans constraints base selection
    inference labeling synthetic perceptron querying loop simulation
    data data.readers data.features data.corpora structures learners text
    annotation.pool annotation.log annotation.state annotation.quality
    annotation annotation.widget annotation.active_learner study
""".split()  # noqa: SIM905
MODULES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}


def imported(module, *, types):
    """The package's modules that a module imports; with `types`, also for annotations alone."""
    nodes = [ast.parse(MODULES[module].read_bytes())]
    for node in nodes:
        if types or not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
            nodes += ast.iter_child_nodes(node)
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                full = ".".join(filter(None, [getattr(node, "module", None), alias.name]))
                name = full.removeprefix("alcore.")
                if name != full:
                    yield from [n for n in (name, name.rpartition(".")[0]) if n in MODULES][:1]


def layer(module):
    return LAYERS.index(max((x for x in LAYERS if f"{module}.".startswith(f"{x}.")), key=len))


def test_the_top_of_the_package_is_the_paper():
    assert {path.stem for path in PACKAGE.glob("*.py")} == {"__init__", *PAPER}


def test_imports_run_down_the_layers():
    pairs = [(a, b) for a in MODULES.keys() - {"__init__"} for b in imported(a, types=True)]
    assert ("loop", "selection.pool") in pairs
    upward = [(a, b) for a, b in pairs if layer(b) > layer(a)]
    assert upward == [("annotation", "annotation.active_learner")]  # which the folder exports
    assert not [(a, b) for a, b in pairs if a.startswith("data.features") and "readers" in b]


def test_no_import_is_circular():
    graph = {module: set(imported(module, types=False)) for module in MODULES}
    order = list(TopologicalSorter(graph).static_order())
    assert order.index("base.problem") < order.index("base.structure")


def private_names(path):
    """The names with a leading underscore that a file defines, and those it takes from others."""
    defined, taken = set(), set()
    for node in ast.walk(ast.parse(path.read_bytes())):
        match node:
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                defined.add(name)
            case ast.Name(id=name, ctx=ast.Store()):
                defined.add(name)
            case ast.Attribute(value=ast.Name(id="self" | "cls"), attr=name, ctx=context):
                defined |= {name} if isinstance(context, ast.Store) else set()
            case ast.Attribute(value=ast.Call(func=ast.Name(id="super"))):
                pass  # a subclass may use what it inherits
            case ast.Attribute(attr=name) | ast.alias(name=name):
                taken.add(name)
    return [{x for x in names if re.match("_[^_]", x)} for names in (defined, taken)]


def test_no_private_name_is_used_outside_its_folder():
    found = {path: private_names(path) for path in MODULES.values()}
    homes = defaultdict(set)
    for path, (defined, _) in found.items():
        for name in defined:
            homes[name].add(path.parent)
    assert homes["_sheet"] == {PACKAGE / "annotation"}
    trespasses = [
        f"{path.relative_to(PACKAGE).as_posix()}: {name}"
        for path, (_, taken) in found.items()
        for name in taken
        if name in homes and path.parent not in homes[name]
    ]
    assert trespasses == []


def test_only_the_session_holds_the_state_of_a_labelling():
    for module in "annotation.active_learner", *(x for x in MODULES if ".widget" in x):
        source = MODULES[module].read_text(encoding="utf-8")
        assert not re.search(r"\b(Sheet|History|Trainer)\b|session\._", source), module


@pytest.mark.parametrize("folder", [name for name, p in MODULES.items() if p.stem == "__init__"])
def test_each_folder_says_what_it_may_import(folder):
    assert "import" in ast.get_docstring(ast.parse(MODULES[folder].read_bytes()))


def test_a_synthetic_run_imports_no_reader_tagger_or_labelling_code():
    program = f"""
import sys, alcore as al
data = al.make_synthetic(20)
al.simulate(al.Perceptron(data.structure), data.X, data.y, schedule=[2], progress=False)
print(*sys.modules)
al.base.learner.Learner, al.constraints.Constraint
al.data.spans.convert, al.structures.graph.grid_edges, al.structures.collective.majority
al.load_model({str(PACKAGE.parent / "tests/fixtures/model-v1.alcore")!r})
"""
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "alcore.simulation" in loaded
    unwanted = "alcore.data.readers", "alcore.text", "alcore.annotation", "alcore.study"
    assert [name for name in loaded if name.startswith(unwanted)] == []
