"""What was released keeps working. The fixtures were made by the release, and never change."""

import inspect
import json
import pickle
import re
import shutil
from importlib import import_module
from pathlib import Path

import papermill
import pytest
import yaml

import alcore as al
from alcore.study import batch, cli

FIXTURES = Path(__file__).parent / "fixtures"
RELEASE = json.loads((FIXTURES / "release-1.json").read_bytes())
CORRECTED = {
    ("alcore.ActiveLearner.tell", "labels"): "None",  # spans can take their place
    ("alcore.ActiveLearner.export", "predict"): "None",  # which is true where it can be marked
    ("alcore.make_synthetic", "bias"): "False",  # the paper's task has no constant
    ("alcore.study.draw", "bias"): "False",
    ("alcore.study.areas", "y"): "None",  # which is "accuracy" unless there is an F1
    ("alcore.study.plots.curves", "y"): "None",
    ("alcore.simulate", "y"): "None",  # a corpus brings its own
    ("alcore.study.Study.simulate", "y"): "None",
    ("alcore.study.Study.save", "table"): "None",
    ("alcore.study.plots.curves", "start"): "0.0",  # plots begin where the schedule does
    ("alcore.ActiveLearner", "unit"): "None",  # which is "variable" for every released learner
}


# The folders that the changelog gives for what has moved.
MOVED = {
    "alcore.learner": "alcore.base.learner",
    "alcore.data.alignments": "alcore.study",
    "alcore.data.cranfield": "alcore.study",
    "alcore.data.loaders": "alcore.study",
    "alcore.data.trees": "alcore.study",
    "alcore.structures.majority": "alcore.structures.collective.majority",
}


def find(name):
    module, _, last = name.rpartition(".")
    is_method = module.rpartition(".")[2][0].isupper()
    return getattr(find(module) if is_method else import_module(MOVED.get(module, module)), last)


@pytest.mark.parametrize("name", RELEASE["calls"])
def test_a_released_call_means_what_it_meant(name):
    now = list(inspect.signature(find(name)).parameters.values())
    described = [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)] for p in now
    ]
    then = [
        [n, kind, CORRECTED.get((name, n), default)] for n, kind, default in RELEASE["calls"][name]
    ]
    positional = [p for p in then if p[1] == "POSITIONAL_OR_KEYWORD"]
    assert described[: len(positional)] == positional
    assert [p for p in then if p not in described] == []
    if name != "alcore.Pool":  # which users never build
        assert [p for p in described if p not in then and p[2] is None] == []


@pytest.mark.parametrize("notebook", RELEASE["notebooks"])
def test_a_notebook_keeps_its_parameters(notebook):
    now = papermill.inspect_notebook(str(batch.NOTEBOOKS / notebook))
    types = {name: found["inferred_type_name"] for name, found in now.items()}
    assert RELEASE["notebooks"][notebook].items() <= types.items()


def test_the_citation_and_the_changelog_have_the_packages_version():
    root = Path(__file__).parents[1]
    assert yaml.safe_load((root / "CITATION.cff").read_bytes())["version"] == al.__version__
    changelog = (root / "CHANGELOG.md").read_text("utf-8")
    assert re.findall(r"^## (.*)", changelog, re.MULTILINE)[0] == al.__version__


def test_the_command_keeps_its_flags(capsys):
    for arguments in ["--help"], ["reproduce", "--help"]:
        with pytest.raises(SystemExit):
            cli.main(arguments)
    assert set(RELEASE["flags"]) <= set(capsys.readouterr().out.split())


def test_the_first_releases_pickles_open_through_the_changelogs_migration(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(FIXTURES / "objects-v1.pickle", "old.pickle")
    changelog = (Path(__file__).parents[1] / "CHANGELOG.md").read_text("utf-8")
    exec(re.search(r"```python\n(.*?)```", changelog, re.DOTALL)[1], {})
    stored = pickle.loads(Path("new.pickle").read_bytes())
    assert stored["model"].predict(stored["X"]) == stored["y"]
    assert stored["lexicon"].similarity(["new", "york"], 2)[0, 1, 0] == 1
    assert (stored["cost"].read, stored["corpus"].tokens) == (2, [["wet", "boots"]])


def test_the_pickles_that_the_manual_advises_open_unchanged():
    stored = pickle.loads((FIXTURES / "objects-v2.pickle").read_bytes())
    for model, X, y in stored:
        assert model.predict(X) == y
