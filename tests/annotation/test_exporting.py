import csv
import json
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toy_citations import model

import alcore as al
from alcore.data.corpus import Corpus

SUFFIXES = [".conll", ".jsonl", ".csv", ".tsv"]
TEXTS = ["Zoë,  on <script> trees 1999", '# =1+1 " NA -DOCSTART- _', "'=x @a +1 -2 $x$ a;=b ```"]
FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def learner(tmp_path):
    ruled = model(al.EachFieldOnce(), labels=["author", "title", "=year"])
    learner = al.ActiveLearner(ruled, al.read(TEXTS), path=tmp_path / "log.jsonl")
    for t, label in [(0, "author"), (1, "title"), (3, "title"), (4, "=year")]:
        learner.correct(0, t, label)
    return learner


@pytest.mark.parametrize("predict", [True, False])
@pytest.mark.parametrize("suffix", [*SUFFIXES, "frame"])
def test_an_export_reads_back_the_same(learner, tmp_path, suffix, predict):
    if suffix == "frame":
        back = al.read(learner.to_frame(predict=predict))
    else:
        learner.export(tmp_path / f"out{suffix}", predict=predict)
        back = al.read(tmp_path / f"out{suffix}")
    rest = "predicted" if predict else None
    assert back.tokens == [text.split() for text in TEXTS]
    assert back.sources == [
        ["given", "given", "inferred", "given", "given"],
        [rest] * 6,
        [rest] * 7,
    ]
    guesses = learner.model.predict(map(al.token_features, back.tokens[1:]))
    assert back.y == (learner.y[:1] + guesses if predict else learner.y)
    again = al.ActiveLearner(model(al.EachFieldOnce(), labels=learner.labels), back)
    assert (again.y, again.sources) == (learner.y, learner.sources)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_exports_of_version_1_still_read(suffix):
    corpus = al.read(FIXTURES / f"export-v1{suffix}")
    assert corpus.tokens[0] == ["Zoë,", "on", "=1+1", "1999"]
    assert corpus.y[0] == ["author", "title", "title", "year"]
    assert corpus.sources[0] == ["given", "inferred", "given", "given"]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_exports_of_version_2_still_read(suffix):
    corpus = al.read(FIXTURES / f"export-v2{suffix}")
    assert corpus.tokens[0] == ["Zoë,", "on", "=1+1", "1999"]
    assert corpus.y[1:] == [["author", "title", "year"]] * 2
    assert corpus.sources[1:] == [["given", "predicted", "predicted"], ["audit"] * 3]
    assert corpus.documents == [0, 0, 1]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_documents_read_back_in_any_order(suffix):
    corpus = Corpus([["a"], ["b"], ["c"]], [["year"]] * 3, documents=[0, 1, 0])
    al.ActiveLearner(model(), corpus).export(f"out{suffix}")
    assert al.read(f"out{suffix}").documents == [0, 1, 0]


def test_json_lines_has_offsets_into_the_text_as_it_was(learner, tmp_path):
    learner.export(tmp_path / "out.jsonl")
    record = json.loads((tmp_path / "out.jsonl").read_text("utf-8").splitlines()[0])
    found = [(TEXTS[0][s["start"] : s["end"]], s["label"], s["source"]) for s in record["spans"]]
    assert found[:2] == [("Zoë,", "author", "given"), ("on <script> trees", "title", "inferred")]
    back, first = al.read(tmp_path / "out.jsonl"), al.read(TEXTS)
    assert (back.text, back.offsets) == (first.text, first.offsets)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ("_ B-X _", []),
        ("_ I-X O", []),
        ("O I-X O", [(1, 2)]),
        ("_ B-X O", [(1, 2)]),
        ("_ B-X I-X", [(1, 3)]),
        ("B-X B-X _", [(0, 1)]),
        ("_ S-X _", [(1, 2)]),
        ("_ E-X _", []),
        ("a b _", [(0, 1)]),
        ("a _ a", []),
    ],
)
def test_a_span_is_given_only_when_both_its_ends_are_settled(tmp_path, labels, expected):
    y = [None if label == "_" else label for label in labels.split()]
    tagger = model(labels=["O", "B-X", "I-X", "E-X", "S-X", "a", "b"])
    learner = al.ActiveLearner(tagger, al.read(["p q r"]), [y])
    for predict in (False, True):
        learner.export(tmp_path / "out.jsonl", predict=predict)
        spans = json.loads((tmp_path / "out.jsonl").read_bytes())["spans"]
        kept = [s for s in spans if s["source"] == "given" or not predict]
        assert [(s["start"] // 2, s["end"] // 2 + 1) for s in kept] == expected


def test_conll_export_is_plain_conll(learner, tmp_path):
    learner.export(tmp_path / "out.conll")
    assert al.read_conll(tmp_path / "out.conll").y[0] == learner.y[0]


def test_no_csv_cell_is_a_formula(learner, tmp_path):
    learner.export(tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert {"'=1+1", "'=year", "'@a", "''=x"} <= set(cells)
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)


def test_an_export_still_reads_after_editing_in_a_spreadsheet(tmp_path):
    rows = ["Instance; Variable ;Token;Start;End;Label;Source", "0;0;'=1+1;0;4;title;given"]
    (tmp_path / "out.csv").write_text("\n".join([*rows, "0;1;cleared;5;12;;given"]))
    back = al.read(tmp_path / "out.csv")
    assert (back.tokens, back.y) == ([["=1+1", "cleared"]], [["title", None]])


@settings(max_examples=20)
@given(st.lists(st.lists(st.text("a'\"=,;#\t\n é_", min_size=1), min_size=1), min_size=1))
def test_any_tokens_survive_csv_and_json_lines(tokens):
    learner = al.ActiveLearner(model(), [np.ones((len(row), 1)) for row in tokens], text=tokens)
    with tempfile.TemporaryDirectory() as folder:
        for suffix in SUFFIXES[1:]:
            learner.export(Path(folder, f"out{suffix}"), predict=False)
            assert al.read(Path(folder, f"out{suffix}")).tokens == tokens


def test_labels_keep_their_types_in_json_lines_and_frames(tmp_path):
    labels = [-1, 0, "", ("a", 1)]
    learner = al.ActiveLearner(model(labels=labels), [np.eye(5)], [[*labels, None]])
    learner.export(tmp_path / "out.jsonl", predict=False)
    assert al.read(tmp_path / "out.jsonl").y == learner.y
    assert al.read(learner.to_frame(predict=False)).y == learner.y


@pytest.mark.parametrize("tokens", [[["a"], [], ["b"]], [["a\tb"]]])
def test_what_conll_cannot_hold_is_refused_and_the_old_file_kept(tmp_path, tokens):
    (tmp_path / "out.conll").write_text("old")
    with pytest.raises(ValueError, match=r"export to \.jsonl"):
        al.ActiveLearner(model(), al.read(tokens)).export(tmp_path / "out.conll")
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("out.conll", "old")]


def test_an_export_never_overwrites_a_log(learner, tmp_path):
    with pytest.raises(ValueError, match="is an answer log"):
        learner.export(tmp_path / "log.jsonl")
    with pytest.raises(ValueError, match="unknown export suffix"):
        learner.export(tmp_path / "out.xlsx")
