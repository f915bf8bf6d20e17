"""Bracket files, span labels, their F1 and the PCFG. tests/contract checks the inference."""

import re

import nltk
import numpy as np
import pytest

import alcore as al
from alcore.data.brackets import all_spans, brackets, tree_labels
from alcore.data.corpora.fetching import nltk_corpus
from alcore.data.corpora.treebank import load_treebank
from alcore.study.experiments.pcfg import PCFG, ROOT

TREES = """\
# a comment
( (S (NP-SBJ-1 (NNP Zoë))
     (VP (VBD tried)
         (S (NP-SBJ (-NONE- *-1)) (VP (TO to) (VP (VB sing)))))
     (. .)) )
(ROOT (NP (# #) (CD 5))) (UH Oh)
(())
"""


def read(tmp_path, text, **options):
    (tmp_path / "trees.mrg").write_text(text, encoding="utf-8")
    return al.read_trees(tmp_path / "trees.mrg", **options)


def test_trees_lose_their_traces_function_tags_and_wrappers(tmp_path):
    corpus = read(tmp_path, TREES)
    assert corpus.tokens == [["Zoë", "tried", "to", "sing", "."], ["#", "5"], ["Oh"], []]
    assert corpus.tags[1] == ["#", "CD"]
    assert [*map(brackets, corpus.y)] == [
        [(0, 5, "S"), (0, 1, "NP"), (1, 4, "VP"), (2, 4, "S"), (2, 4, "VP"), (3, 4, "VP")],
        [(0, 2, "NP")],
        [(0, 1, "TOP")],
        [],
    ]
    assert read(tmp_path, TREES, max_words=2).tokens == corpus.tokens[1:]


def test_a_no_break_space_separates_except_inside_a_word(tmp_path):
    assert read(tmp_path, TREES.replace(" ", "\xa0")) == read(tmp_path, TREES)
    assert read(tmp_path, "(NP (CD 1\xa0000))").tokens == [["1\xa0000"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(S (NN a))\n(S (NP (NN a)\n(NN b)", "line 2: the tree that starts here lacks 2"),
        ("(S (NN a))\n(S (NN a)))", r"line 2: '\)' is outside any tree"),
        ("( (S (NN a))\n( (S (NN b)))", "line 2: a bracket has no label"),
        ("(S\n(NN a b))", "line 2: 'b' must stand in a bracket"),
        ("(S (NN a) b)", "line 1: 'b' must stand in a bracket"),
        ("(VP hit (NN a))", "line 1: 'hit' must stand in a bracket"),
        ("(S (NN))", "line 1: 'NN' must stand in a bracket"),
        ("(S (NN a)\n(PUNCT ()))", "line 2: a bracket is empty.*-LRB-"),
        ("John left", "line 1: 'John' is outside any tree"),
        ("\n", "holds no trees"),
    ],
)
def test_malformed_brackets_are_refused_with_their_line(tmp_path, text, message):
    with pytest.raises(ValueError, match=rf"trees\.mrg.*{message}"):
        read(tmp_path, text)


def test_a_model_parses_its_training_trees_and_the_empty_sentence(tmp_path):
    corpus = read(tmp_path, TREES)
    X = [*map(al.span_features, corpus.tokens, corpus.tags)]
    for learner in al.Perceptron, al.CRF:
        assert learner(al.Tree(corpus.labels)).fit(X, corpus.y).predict(X) == corpus.y


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["-", "X", "-", "X", "X", "-"], "0:2 and 1:3 cross"),
        (["X", "-", "X"], "the whole sentence must be a phrase"),
        (["X", "X"], "2 variables, but a tree has one for each span"),
    ],
)
def test_labels_that_make_no_tree_are_refused(y, message):
    with pytest.raises(ValueError, match=message):
        al.Perceptron(al.Tree(["X"])).fit([np.ones((len(y), 1))], [y])


def test_bracket_f1_counts_each_phrase_of_a_chain():
    gold = tree_labels([(0, 3, "S"), (0, 3, "VP"), (1, 3, "NP"), (1, 3, "NP")], 3)
    guess = tree_labels([(0, 3, "S"), (1, 3, "NP"), (0, 1, "NP")], 3)
    assert al.bracket_f1([gold, []], [guess, []]) == pytest.approx(2 * 2 / (4 + 3))
    with pytest.raises(ValueError, match="unknown labels"):
        al.bracket_f1([[None]], [["S"]])
    with pytest.raises(ValueError, match="pass the Corpus's y"):
        al.bracket_f1(al.Corpus([["a"]], [["S"]]), [["S"]])


def test_the_treebank_has_the_words_and_phrases_that_nltk_reads():
    def walk(node, words, phrases):
        start, slot = len(words), len(phrases)
        if isinstance(node[0], str):
            words += node[:] if node.label() != "-NONE-" else []
            return
        for child in node:
            walk(child, words, phrases)
        if len(words) > start and node.label():
            phrases.insert(slot, (start, len(words), re.match("[A-Z]+", node.label())[0]))

    expected = []
    for path in sorted((nltk_corpus("treebank") / "combined").glob("*.mrg")):
        for tree in nltk.Tree.fromstring(f"(FILE {path.read_text()})"):
            expected.append(([], []))
            walk(tree, *expected[-1])
    corpus = load_treebank()
    found = list(zip(corpus.tokens, map(brackets, corpus.y), strict=True))
    assert found == [tree for tree in expected if len(tree[0]) <= 15]


@pytest.mark.parametrize("options", [{}, {"siblings": 1, "parent": True}])
def test_the_pcfg_finds_the_probability_that_nltk_finds(options):
    corpus = load_treebank(max_words=6)
    grammar = PCFG(corpus[:100], **options)

    def symbol(s):
        return s[1] if s[0] == "tag" else nltk.Nonterminal(repr(s))

    rules = [
        nltk.ProbabilisticProduction(symbol(head), [*map(symbol, rest)], prob=np.exp(weight))
        for (head, *rest), weight in grammar.rules.items()
    ]
    parser, derived = nltk.ViterbiParser(nltk.PCFG(symbol(ROOT), rules)), set()
    known, structure = {tag for tags in corpus.tags[:100] for tag in tags}, al.Tree(corpus.labels)
    for tags in corpus.tags[90:120]:
        labels, log_p = grammar.parse(tags)
        best = next(parser.parse(tags), None) if known.issuperset(tags) else None
        assert np.exp(log_p) == pytest.approx(best.prob() if best else 0, rel=1e-9, abs=0)
        assert structure.fault(np.array([structure.index[k] for k in labels])) is None
        if best:
            assert sum(map(grammar.rules.get, grammar._rules(tags, labels))) == pytest.approx(log_p)
        derived.add(bool(best))
    assert derived == {True, False}


def test_the_pcfg_counts_whole_rules(tmp_path):
    corpus = read(tmp_path, "(S (A a) (X (B b)) (C c)) (S (A a) (X (B b)) (C c)) (S (A a) (C c))")
    labels, log_p = PCFG(corpus).parse(["A", "B", "C"])
    assert (labels, np.exp(log_p)) == (corpus.y[0], pytest.approx(2 / 3))


def test_span_features_see_both_sides_of_both_ends():
    rows = dict(zip(all_spans(4), al.span_features(["A", "b", "c", "d"]), strict=True))
    assert {"start0=a", "start1=b", "stop0=c", "stop1=d"} <= set(rows[1, 3])
    assert {"start0=", "stop1="} <= set(rows[0, 4])
    with pytest.raises(ValueError, match="1 tokens but 2 tags"):
        al.span_features(["a"], ["A", "B"])
