import re
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from sklearn.base import clone
from toy_names import PEOPLE, PLACES, X, Y

import alcore as al

NOTHING = [[None] * len(row) for row in X]
FEW = [row if i % 7 == 0 else [None] * len(row) for i, row in enumerate(Y)]


def suggested(text, suggestions):
    tagger = al.Tagger(["PER", "LOC"], suggestions=suggestions)
    values = tagger.new_encoder().encode(al.read([text], tokenizer="words")).suggested[:, 0]
    return " ".join("-" if k < 0 else tagger.structure.labels[k] for k in values)


@pytest.mark.parametrize(
    ("text", "lists", "labels"),
    [
        ("Will will go", {"PER": ["Will"]}, "B-PER - -"),
        ("in NEW YORK", {"PER": ["York"], "LOC": {"new", "new york"}}, "- B-LOC I-LOC"),
        ("St. Ives", {"LOC": ["St. Ives"]}, "B-LOC I-LOC I-LOC"),
        ("gate B-7, xB-7", {"LOC": re.compile(r"B-\d")}, "- B-LOC I-LOC I-LOC - - - -"),
        ("a b", {"LOC": ["", re.compile("")]}, "- -"),
    ],
)
def test_names_and_patterns_match_whole_tokens(text, lists, labels):
    assert suggested(text, lists) == labels


@pytest.mark.parametrize("source", [{"PER": PEOPLE, "LOC": PLACES}, al.Corpus(X, Y)])
def test_they_are_suggested_before_any_answer_and_are_no_answers(source):
    tagger = al.Tagger(["PER", "LOC"], suggestions=source)
    assert al.span_f1(Y, clone(tagger).fit(X, NOTHING).predict(X)) > 0.95
    learner = al.ActiveLearner(tagger, al.read(X))
    assert learner.y == NOTHING
    (question,) = learner.ask()
    assert set(question.suggestion) <= set(Y[question.instance])


def test_wrong_suggestions_yield_to_a_few_answers():
    wrong = {"LOC": [*PEOPLE, "flew", "lives"], "PER": PLACES}
    tagger = al.Tagger(["PER", "LOC"], suggestions=wrong)
    assert al.span_f1(Y, tagger.fit(X, NOTHING).predict(X)) < 0.1
    assert al.span_f1(Y, tagger.fit(X, FEW).predict(X)) > 0.95


def test_a_model_file_keeps_every_kind(tmp_path):
    sources = [{"PER": PEOPLE, "LOC": re.compile(r"gate \d+", re.I)}, al.Corpus(X, Y)]
    tagger = al.Tagger(["PER", "LOC"], suggestions=sources).fit(X, FEW)
    al.save_model(tagger, tmp_path / "m")
    texts = ["We met Noether at Gate 12.", " ".join(X[1])]
    found = al.load_model(tmp_path / "m").extract(texts)
    assert found == tagger.extract(texts)
    assert [span.text for span in found[0]] == ["Noether", "Gate 12"]


def test_no_word_of_a_corpus_is_in_a_model_file(tmp_path):
    fresh = al.Tagger(["PER", "LOC"], suggestions=al.Corpus(X, Y)).fit(X, FEW)
    old = al.load_model(Path(__file__).parents[1] / "fixtures" / "model-v2-tagger.alcore")
    for tagger in fresh, old:
        al.save_model(tagger, tmp_path / "m")
        with zipfile.ZipFile(tmp_path / "m") as archive:
            content = b"".join(map(archive.read, archive.namelist()))
        assert not re.search(b"Lovelace|Yesterday|Oslo|quill|secret", content)


@pytest.mark.parametrize(
    ("suggestions", "message"),
    [
        (["Ada"], "must be a dict"),
        ({"PER": "Ada"}, "a list of names, or a pattern"),
        ({"PER": pd.DataFrame({"name": ["Ada"]})}, "pass one of its columns"),
        ({"PER": [3]}, "no name and no pattern"),
        ({"ORG": ["IBM"]}, "suggestions for 'ORG'"),
        (al.Corpus([["a", "b"]], [["B-person", "O"]]), "are not among"),
    ],
)
def test_bad_suggestions_are_named(suggestions, message):
    with pytest.raises(ValueError, match=message):
        al.Tagger(["PER", "LOC"], suggestions=suggestions).fit(X, Y)


def test_labels_for_other_sentences_are_not_used():
    other = al.Corpus([["Ada"]], [["B-PER"]])
    with pytest.warns(UserWarning, match="none of these sentences"):
        al.Tagger(["PER", "LOC"], suggestions=other).fit(X, Y)
