"""What `simulate` takes for gold, how it divides the data, and what it scores."""

from dataclasses import replace

import numpy as np
import pytest
import toy_names

import alcore as al
from alcore.base.splits import known_span_f1
from alcore.data.spans import convert
from alcore.simulation import plan
from alcore.study import compare

NAMES = al.Corpus(toy_names.X, toy_names.Y)
TAGGER = al.Tagger(["PER", "LOC"])


def folds(X, documents=None, **options):
    """The pool and the test set of each fold. Instance i has the label i."""
    y = [[str(i)] * np.shape(x)[0] for i, x in enumerate(X)]
    labels = [str(i) for i in range(len(X))]
    if isinstance(X[0], list) and isinstance(X[0][0], str):
        given = al.Tagger(labels, fields=True), al.Corpus(X, y, documents=documents)
    else:
        given = al.Perceptron(al.Labeling(labels)), X, al.Corpus(y, y, documents=documents)
    splits = [split for split, _ in plan(*given, **options)]
    return [(set(split.pool.gold.tolist()), set(split.test.gold.tolist())) for split in splits]


FORMS = {
    "words": lambda k: ["word", str(k)],
    "dicts": lambda k: [{"w": "word"}, {"w": str(k)}],
    "arrays": lambda k: np.random.default_rng(k).random((2, 400)),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_folds_keep_documents_and_copies_together(form):
    X = [form(k) for k in [*range(23), 0]]
    for pool, test in folds(X, cv=4) + folds(X, [i // 2 for i in range(24)], cv=4):
        assert (0 in test) == (23 in test)
        assert sorted([*pool, *test]) == list(range(24))
        assert 4 <= len(test) <= 8
    for _, test in folds(X, [i // 2 for i in range(24)], cv=4):
        assert {i ^ 1 for i in test} == test


def test_a_line_that_all_documents_share_is_never_tested():
    X = [words for k in range(6) for words in (["Advertisement"], ["news", str(k)])]
    found = folds(X, [i // 2 for i in range(12)], cv=3)
    assert sorted(i for _, test in found for i in test) == [1, 3, 5, 7, 9, 11]
    assert not any(i - 1 in pool for pool, test in found for i in test)


def test_without_documents_or_copies_a_seed_deals_the_instances_in_turn():
    found = folds([FORMS["arrays"](k) for k in range(11)], cv=3, random_state=7)
    dealt = np.random.default_rng(7).permutation(11) % 3
    assert [test for _, test in found] == [set(np.flatnonzero(dealt == f)) for f in range(3)]


def test_too_few_documents_are_refused_with_the_way_out():
    with pytest.raises(ValueError, match=r"cv=5 needs that many documents, but X has 2.*lower cv"):
        folds([FORMS["words"](k) for k in range(10)], [0] * 5 + [1] * 5)


def run(*given, **options):
    return al.simulate(*given, schedule=[3], progress=False, **options)


@pytest.mark.parametrize("structure", [None, al.Chain, al.Labeling])
def test_labels_that_write_spans_are_scored_by_f1(structure):
    model, X = TAGGER, NAMES.tokens
    if structure:
        model, X = al.Perceptron(structure(NAMES.labels)), [*map(al.token_features, X)]
    usual = run(model, X, NAMES.y, cv=2)
    assert usual.equals(run(model, X, NAMES.y, cv=2, metrics={"f1": al.span_f1}))
    assert (usual["f1"] < usual["accuracy"]).all()
    assert set(run(model, X, NAMES.y, cv=2, metrics={"f1": lambda *_: 7})["f1"]) == {7}


@pytest.mark.parametrize("scheme", ["IOB1", "IOB2", "BIOES"])
def test_the_f1_is_span_f1_over_the_known_labels(scheme):
    drawn = np.random.default_rng(0).choice(["O", "B-X", "I-X", "I-Y"], (2, 50, 6)).tolist()
    true, found = ([convert(row, scheme=scheme) for row in y] for y in drawn)
    assert known_span_f1(true, found) == al.span_f1(true, found)
    assert known_span_f1([["B-X", None, "B-X", None]], [["B-X", "I-X", "O", "B-X"]]) == 2 / 3


def test_a_tree_is_scored_by_its_known_brackets():
    assert al.Tree.f1([["-", "S", None]], [["NP", "S", "NP"]]) == 2 / 3


def n_labelled(part):
    return len(set(part.batch.owner[part.gold >= 0]))


@pytest.mark.parametrize("guess", ["predicted", "inferred"])
def test_a_corpus_brings_its_labels_but_no_guess_is_gold(guess):
    texts, kinds = NAMES[:9], ["given", "audit", guess] * 3
    sources = [[kind] * len(row) for kind, row in zip(kinds, texts.y, strict=True)]
    texts = replace(texts, sources=sources)
    for y, test in (None, texts), (texts.y, (texts, texts.y)):
        ((split, _),) = plan(TAGGER, texts, y, test=test)
        assert (n_labelled(split.pool), n_labelled(split.test)) == (3, 6)
    splits = [split for split, _ in plan(TAGGER, texts, cv=2)]
    assert sum(n_labelled(split.pool) for split in splits) == 3
    assert sum(n_labelled(split.test) for split in splits) == 6
    assert 0 < run(TAGGER, texts, test=texts)["f1"].item() <= 1
    with pytest.raises(ValueError, match="labels y are needed"):
        plan(TAGGER, texts.tokens)


@pytest.mark.parametrize("structure", [al.Segments, al.Chain])
def test_a_lexicon_with_labels_of_the_pool_or_the_test_set_is_refused(structure):
    lexicon = al.Lexicon(labelled=([["Pune"]], [["B-LOC"]]))
    X = [al.segment_features([word], lexicon=lexicon) for word in ("Oslo", "Rome", "Pune")]
    X = X if structure is al.Segments else [x.features for x in X]
    model, y = al.Perceptron(structure(["O", "B-LOC", "I-LOC"])), [["B-LOC"]] * 3
    assert len(plan(model, X[:2], y[:2], cv=2)) == 2
    with pytest.raises(ValueError, match=r"^the labels of X\[2\] are in the Lexicon"):
        plan(model, iter(X), y, cv=2)
    with pytest.raises(ValueError, match=r"^in test: the labels of X\[2\]"):
        plan(model, X[:2], y[:2], test=(X, y))


def test_compare_takes_the_f1_and_the_overlap_of_the_folds():
    curves = run(TAGGER, NAMES, cv=3, queries=["random", "global"])
    assert compare(curves).equals(compare(curves, y="f1", overlap=0.5))
    assert not compare(curves).equals(compare(curves, y="f1", overlap=0))
