import os
import stat
from pathlib import Path

import pandas as pd
import pytest
from toy_citations import model

import alcore as al

TABLE = 'id,text,note\n1,"Abe, on trees 1999",keep me\n2,"Bo, nets 2001",and me\n'
SUFFIXES = [".conll", ".jsonl", ".csv", ".tsv"]


@pytest.fixture
def table(tmp_path):
    (tmp_path / "in.csv").write_text(TABLE)
    return tmp_path / "in.csv"


def writers(learner):
    return learner.export, lambda path: al.save_model(learner.model, path)


def as_a_new_process(monkeypatch):
    monkeypatch.setattr("alcore._utils.files._READ", set())


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_the_input_is_never_overwritten_under_any_name(table, link, monkeypatch):
    monkeypatch.chdir(table.parent)
    learner = al.ActiveLearner(model(), al.read("in.csv"))
    monkeypatch.chdir("..")
    name = table.with_name("other.jsonl") if link else table
    if link:
        link(table, name)
    for write in writers(learner):
        with pytest.raises(ValueError, match="is input data, never overwritten"):
            write(name)
    assert name.read_text() == table.read_text() == TABLE


def test_an_input_that_pandas_read_is_never_overwritten(table):
    for write in writers(al.ActiveLearner(model(), al.read(pd.read_csv(table)))):
        with pytest.raises(ValueError, match="is input data"):
            write(table)
    assert table.read_text() == TABLE


def test_an_unrelated_file_is_replaced_only_once_it_is_deleted(table):
    learner = al.ActiveLearner(model(), al.read(["Other words"]))
    with pytest.raises(ValueError, match="no export of these answers"):
        learner.export(table)
    assert table.read_text() == TABLE
    table.unlink()
    for _ in range(2):
        al.save_model(learner.model, table)
    assert al.load_model(table).structure.labels == learner.model.structure.labels


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_export_that_was_read_back_is_replaced_if_none_is_lost(table, suffix, monkeypatch):
    out = table.with_name(f"out{suffix}")
    al.ActiveLearner(model(), al.read(table)).export(out, predict=False)
    for t in range(2):
        learner = al.ActiveLearner(model(), al.read(out))
        learner.correct(0, t, "title")
        learner.export(out, predict=False)
        as_a_new_process(monkeypatch)
    assert al.read(out).y[0] == ["title", "title", None, None]
    with pytest.raises(ValueError, match="its instance 1 is not in the new export"):
        al.ActiveLearner(model(), al.read(out)[:1]).export(out)
    with pytest.raises(ValueError, match="is input data"):
        al.save_model(learner.model, out)


@pytest.mark.parametrize(
    ("suffix", "old", "new"),
    [
        (".csv", '"source"', '"source","note"'),
        (".jsonl", '"spans"', '"note": "mine", "spans"'),
        (".conll", "LABEL\n", "LABEL\n# a note of mine\n"),
    ],
)
def test_an_export_that_the_user_added_to_is_input(table, suffix, old, new):
    out = table.with_name(f"out{suffix}")
    al.ActiveLearner(model(), al.read(table)).export(out, predict=False)
    edited = out.read_bytes().replace(old.encode(), new.encode())
    out.write_bytes(edited)
    with pytest.raises(ValueError, match="is input data"):
        al.ActiveLearner(model(), al.read(out)).export(out)
    assert out.read_bytes() == edited


@pytest.mark.parametrize("which", [0, 1])
def test_exports_and_models_keep_the_mode_and_the_link(table, which):
    target, link = table.with_name("private"), table.with_name("out.csv")
    target.touch(0o600)
    link.symlink_to(target)
    writers(al.ActiveLearner(model(), al.read(table)))[which](link)
    assert link.is_symlink()
    assert target.stat().st_size
    assert stat.S_IMODE(target.stat().st_mode) == 0o600


@pytest.mark.parametrize("suffix", [*SUFFIXES, ".iob"])
def test_an_export_is_replaced_until_a_label_is_corrected_in_it(table, suffix, monkeypatch):
    def opened():
        return al.ActiveLearner(model(), al.read(table), path="log")

    out = table.with_name(f"out{suffix}")
    for label in "year", "author":
        as_a_new_process(monkeypatch)
        with opened() as learner:
            learner.mark(0, 0, 4, label)
            learner.export(out, predict=True)
    edited = out.read_bytes().replace(b"author", b"title", 1)
    out.write_bytes(edited)
    with pytest.raises(ValueError, match="never overwritten"):
        opened().export(out, predict=True)
    assert out.read_bytes() == edited


def test_the_export_of_a_private_file_is_private(table, monkeypatch):
    as_a_new_process(monkeypatch)
    table.chmod(0o600)
    al.ActiveLearner(model(), al.read(table)).export("out.jsonl")
    assert stat.S_IMODE(os.stat("out.jsonl").st_mode) == 0o600


def test_a_label_that_is_in_the_export_alone_is_never_overwritten(table):
    def opened(source):
        return al.ActiveLearner(model(), al.read(source), path="log")

    def refused(source):
        before = out.read_bytes()
        with opened(source) as learner, pytest.raises(ValueError, match="never overwritten"):
            learner.export(out)
        assert out.read_bytes() == before

    out, log = Path("out.conll"), Path("log")
    with opened(table) as learner:
        learner.correct(0, 0, "author")
        older = log.read_bytes()
        learner.correct(0, 3, "year")
        learner.export(out, predict=False)
    exported, newer = out.read_text(), log.read_bytes()
    log.write_bytes(older)
    refused(table)
    log.write_bytes(newer)
    out.write_text(exported.replace("given\tauthor", "given\ttitle"))
    refused(out)  # the log's older answer takes the place of the correction
    out.write_text(exported.replace("nets\t_\t_", "nets\tgiven\ttitle"))
    with opened(out) as learner:
        learner.export(out)
    refused(table)


def test_a_file_that_the_new_one_holds_whole_is_replaced():
    corpus, y = al.read(["Abe, 1999", "Bo, 2001"]), ["author", "year"]
    for labels in [None, y], [y, y]:
        al.ActiveLearner(model(), corpus, labels).export("out.iob")
    assert al.read("out.iob").tokens == corpus.tokens
