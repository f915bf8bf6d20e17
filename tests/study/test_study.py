import gzip
import inspect
import json
import shutil
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import alcore as al
from alcore._utils import caching
from alcore._utils.files import atomic_write
from alcore.loop import Run
from alcore.study import (
    Reading,
    Study,
    areas,
    claim,
    draw,
    interval,
    labels_needed,
    labels_saved,
    plots,
    read_table,
    runs,
    schedules,
)

FIXTURES = Path(__file__).parents[1] / "fixtures"
CELL = "seed: int = 0\nrate: float = 0.5\nsizes: list[int] = [1]\nflag: bool = False\nout: str = ''"


def make_study(injected=""):
    namespace = {"In": ["", CELL, "# Parameters\n" + injected]}
    exec(CELL + "\n" + injected, namespace)
    return Study(namespace)


@pytest.fixture
def computed(monkeypatch, tmp_path):
    """The names of the runs that were computed and not read from an (empty) cache."""
    names, rounds = [], Run.rounds
    monkeypatch.setenv("ALCORE_CACHE", str(tmp_path))
    monkeypatch.setattr(Run, "rounds", lambda run, *a: names.append(run.name) or rounds(run, *a))
    return names


def small(seed=0, flip=False, rules=None, model=None, **options):
    data = al.make_synthetic(30, random_state=0)
    y = [[None] * 5, *data.y[1:]] if flip else data.y
    structure = data.structure if rules is None else al.Labeling(data.structure.labels, **rules)
    learner = al.Perceptron.paper(structure, **(model or {}))
    options = {"schedule": [2, 4], "test": (data.X, data.y), "random_state": seed} | options
    return make_study().simulate(learner, data.X, y, **options)


def test_an_interrupted_study_resumes(computed, monkeypatch):
    queries = ["random", "global", "min_local_c"]
    with monkeypatch.context() as patch:
        patch.setattr(al.Pool, "min", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            small(queries=queries)
    computed.clear()
    resumed = small(queries=queries)
    assert computed == ["global", "min_local_c"]
    pd.testing.assert_frame_equal(resumed, small(queries=queries), check_exact=True)
    assert len(computed) == 2


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"flip": True},
        {"schedule": [2, 5]},
        {"clamp": False},
        {"model": {"gamma": 0.5}},
        {"rules": {"constraints": [al.AtMostOne("w2")]}},
        {"queries": {"random": "global"}},
        {"queries": {"random": partial(al.querying.min_local_c, reading="swap")}},
    ],
)
def test_a_changed_parameter_is_never_served_from_the_cache(computed, change):
    for options in ({}, change, change, {}):
        small(**options)
    assert len(computed) == 2


def test_changed_code_is_never_served_from_the_cache(computed, monkeypatch, tmp_path):
    shutil.copytree(
        caching.PACKAGE, tmp_path / "copy", ignore=shutil.ignore_patterns("__pycache__")
    )
    monkeypatch.setattr(caching, "PACKAGE", tmp_path / "copy")
    monkeypatch.setattr(runs, "source_digest", caching.source_digest.__wrapped__)
    small(), small()
    with (tmp_path / "copy" / "data" / "features" / "arguments.py").open("a") as file:
        file.write("CHANGED = True\n")
    small()
    assert len(computed) == 2


@pytest.mark.parametrize(
    "own",
    [{"queries": lambda pool: np.zeros(len(pool))}, {"rules": {"constraints": [al.Rule(all)]}}],
)
def test_a_users_own_code_is_not_cached(computed, own):
    small(**own), small(**own)
    assert len(computed) == 2


@pytest.mark.parametrize("progress", [False, True])
def test_a_study_takes_every_option_of_simulate(computed, capsys, progress):
    data = al.make_synthetic(30)
    given = al.Perceptron.paper(data.structure), data.X, data.y
    parameters = inspect.signature(al.simulate).parameters.values()
    options = {p.name: p.default for p in parameters if p.kind == p.KEYWORD_ONLY}
    options |= {"schedule": [2, 4], "cv": 2, "n_jobs": 1, "progress": progress}
    study = make_study()
    study.progress, study.jobs = not progress, 2
    curves = study.simulate(*given, **options)
    assert ("2/2 curves" in capsys.readouterr().err) == progress
    assert len(computed) == 2  # in this process
    pd.testing.assert_frame_equal(curves, al.simulate(*given, **options), check_exact=True)


def test_a_cache_entry_is_plain_data_and_a_damaged_one_is_computed_again(computed, tmp_path):
    expected = small()
    (entry,) = tmp_path.glob("runs/*/*")
    whole = entry.read_bytes()
    assert json.loads(gzip.decompress(whole)) == expected.to_dict("list")
    for damaged in whole[:50], whole[:50] + b"??" + whole[52:], gzip.compress(b"7"), b"":
        entry.write_bytes(damaged)
        pd.testing.assert_frame_equal(small(), expected)
    assert len(computed) == 5


def test_a_repeat_is_what_simulate_gives_with_that_seed():
    plan = {"queries": ["random", "global"], "unit": "instance", "progress": False}
    repeated = make_study().repeat(
        "kappa=0", [7, 3], (20, 50), Reading().learner, schedule=lambda _: [2, 9], **plan
    )
    drawn = draw("kappa=0", 3, 20, 50)
    split = {"test": drawn.test, "schedule": [2, 9], "random_state": 3}
    alone = al.simulate(Reading().learner(drawn), drawn.X, drawn.y, **split, **plan)
    assert list(repeated["fold"]) == [7] * 4 + [3] * 4
    assert list(repeated["accuracy"][4:]) == list(alone["accuracy"])


def test_repeat_draws_new_data_for_each_seed(computed):
    curves = make_study().repeat(
        "kappa=0",
        [3, 7],
        (20, 50),
        lambda drawn: al.Perceptron.paper(drawn.structure),
        unit="instance",
        schedule=lambda size: [size],
        progress=False,
    )
    for seed, accuracy in zip(curves["fold"], curves["accuracy"], strict=True):
        drawn = draw("kappa=0", seed, 20, 50)
        model = al.Perceptron.paper(drawn.structure).fit(drawn.X, drawn.y)
        assert accuracy == pytest.approx(model.score(*drawn.test))
    assert list(curves["fold"]) == [3, 7]


@pytest.mark.parametrize(
    ("injected", "message"),
    [
        ("sede = 3", "unknown parameter 'sede'. Did you mean 'seed'"),
        ("seed = 1.5", "'seed' must be int"),
        ("seed = True", "'seed' must be int"),
        ("rate = '1e-3'", "'rate' must be float"),
        ("sizes = '[1,2]'", r"'sizes' must be list\[int\].*-y"),
        ("sizes = ['a']", "'sizes' must be"),
        ("flag = 'false'", "'flag' must be bool"),
    ],
)
def test_a_bad_parameter_fails_by_name(injected, message):
    with pytest.raises(ValueError, match=message):
        make_study(injected)


@pytest.mark.parametrize(
    ("schedule", "head", "tail"),
    [
        (schedules.complete(), range(2, 201, 2), range(6000, 8001, 100)),
        (schedules.partial(), range(10, 2001, 10), range(20_000, 40_001, 1000)),
        (
            schedules.fitted(schedules.srl_partial(), 9327)[:-1],
            range(100, 501, 100),
            [6000, 7000, 8000, 9000],
        ),
    ],
)
def test_schedules_keep_the_papers_ends_and_grow_smoothly(schedule, head, tail):
    assert (schedule[: len(head)], schedule[-len(tail) :]) == (list(head), list(tail))
    assert all(0.9 * a - 1 <= b <= 1.3 * a + 1 for a, b in pairwise(np.diff(schedule)))


def test_statistics_of_curves_worked_by_hand():
    rows = [("random", [0.5, 0.7, 0.9]), ("=good", [0.5, 1.0, 0.9])]
    curves = pd.DataFrame(
        {"query": q, "unit": "variable", "fold": 0, "round": r, "n_variables": n, "accuracy": a[r]}
        for q, a in rows
        for r, n in enumerate([0, 50, 100])
    )
    assert list(areas(curves).iloc[0]) == pytest.approx([0.7, 0.85])
    assert list(labels_saved(curves).iloc[0]) == pytest.approx([0, 0.6])
    assert list(labels_needed(curves, 0.95).iloc[0]) == pytest.approx([100, 45])
    with pytest.raises(ValueError, match="mix several"):
        areas(pd.concat([curves, curves]))


def test_intervals_and_verdicts():
    values = [1.0, 1.5, 2.5, 3.0]
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert interval(values)[1:] == pytest.approx(tuple(expected))
    verdicts = [claim("", "", "", values, above=bar)["verdict"] for bar in (0, 2, 4)]
    assert verdicts == ["replicated", "inconclusive", "not replicated"]


def test_results_are_the_same_bytes_twice_and_names_stay_text(computed, tmp_path):
    curves = small(queries={"=1+1": "random", r"$\bad$": "global", "NA": "random"})
    for folder in ("a", "b"):
        study = make_study(f"out = {str(tmp_path / folder)!r}")
        figure, (ax,) = plots.panels(1, 1, "A caption.")
        plots.curves(ax, curves, "title")
        study.save("test", figure, curves)
    for name in ("test.png", "test.pdf", "test.csv", "manifest.json"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()
    assert "\n'=1+1," in (tmp_path / "a" / "test.csv").read_text()
    assert list(read_table(tmp_path / "a" / "test.csv")["query"]) == list(curves["query"])


def test_a_notebook_replaces_only_its_own_claims(tmp_path):
    study = make_study(f"out = {str(tmp_path)!r}")
    for notebook, statement in [("b", "old"), ("a", "other"), ("b", "new")]:
        study.save_claims(notebook, pd.DataFrame([claim("s", statement, "m", [1, 2])]))
    assert list(read_table(tmp_path / "claims.csv")["claim"]) == ["other", "new"]


def test_results_of_format_1_open_and_a_newer_format_is_refused(tmp_path):
    table = read_table(FIXTURES / "results-1" / "curves.csv")
    assert list(table["query"]) == ["=1+1", "=1+1"]
    assert list(table["n_variables"]) == [10, 20]
    shutil.copy(FIXTURES / "results-1" / "curves.csv", tmp_path)
    (tmp_path / "manifest.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(ValueError, match="format 99"):
        read_table(tmp_path / "curves.csv")


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def write_and_fail():
        with atomic_write(tmp_path / "file") as scratch:
            scratch.write_text("half")
            raise OSError("disk full")

    (tmp_path / "file").write_text("old")
    with pytest.raises(OSError, match="disk full"):
        write_and_fail()
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("file", "old")]


def test_an_unwritable_cache_falls_back(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("ALCORE_CACHE", str(tmp_path / "file" / "cache"))
    assert caching.cache_folder().is_dir()


def test_a_table_is_compressed_when_it_is_long_and_found_under_either_name(tmp_path):
    study = make_study(f"out = {str(tmp_path)!r}")
    for rows, file in (3, "t.csv"), (3000, "t.csv.gz"), (4, "t.csv"):
        study.save_table("t", pd.DataFrame({"a": range(rows)}))
        assert [path.name for path in tmp_path.glob("t.*")] == [file]
        assert len(read_table(tmp_path / "t.csv")) == len(read_table(tmp_path / "t.csv.gz")) == rows
    make_study(f"out = {str(tmp_path)!r}").save("t", plots.panels(1, 1, "")[0])
    assert sorted(path.name for path in tmp_path.glob("t.*")) == ["t.pdf", "t.png"]


def test_a_redraw_computes_no_curve(computed, monkeypatch, tmp_path):
    monkeypatch.setenv("ALCORE_REDRAW", str(tmp_path))
    with pytest.raises(ValueError, match="cannot be redrawn"):
        small()
    with pytest.raises(FileNotFoundError, match="no table 't'"):
        make_study().table("t", small)
    assert not computed
