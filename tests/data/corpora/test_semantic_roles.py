import os
import shutil
from pathlib import Path

import pytest

import alcore as al
from alcore.data.brackets import Predicate, Span, role_name
from alcore.data.corpora.fetching import nltk_corpus
from alcore.data.corpora.semantic_roles import role_structure
from alcore.data.corpora.treebank import arguments, with_ancestors
from alcore.data.features.phrases import argument_features
from alcore.data.readers.trees import parse_trees

# Written for this test. Leaves, traces included: the cook who *T* slept left , Ann said *T* early
TREE = """
( (S (NP-SBJ-1 (NP (DT the) (NN cook))
       (SBAR (WHNP-2 (WP who)) (S (NP-SBJ (-NONE- *T*-2)) (VP (VBD slept)))))
     (VP (VBD left)
       (PRN (, ,) (S (NP-SBJ (NNP Ann)) (VP (VBD said) (S (-NONE- *T*-3)))))
       (ADVP-TMP (RB early)))) )
"""


@pytest.fixture
def tree(tmp_path):
    (tmp_path / "one.mrg").write_text(TREE)
    return with_ancestors(next(parse_trees(tmp_path / "one.mrg")))


@pytest.fixture(scope="module")
def wsj():
    return al.load_srl("wsj", instance="predicate")


def test_a_trace_chain_gives_the_antecedent_and_a_reference(tree):
    spans = arguments(["0:1*2:1*3:0-ARG0", "4:0-rel"], tree[1])
    assert spans == [Span(0, 2, "A0"), Span(2, 3, "R-A0")]


def test_a_split_argument_continues_and_a_lone_trace_is_dropped(tree):
    spans = arguments(["0:2,5:0,10:1-ARG1", "7:1-ARG0-by", "9:1-ARGM-TMP"], tree[1])
    assert spans == [Span(0, 5, "A1"), Span(6, 7, "A0"), Span(8, 9, "C-A1")]


def test_features_see_no_trace_function_tag_or_role(tree):
    def features(*roles):
        spans = [Span(0, 4, roles[0]), Span(8, 9, roles[1])]
        return argument_features(tree[0], Predicate("leave", 4, spans))

    subject, adverb = features("A0", "AM-TMP")
    assert features("A1", "A2") == [subject, adverb]
    assert not any(mark in str([subject, adverb]) for mark in ("SBJ", "TMP", "NONE", "*"))
    assert (subject["head"], subject["side"], subject["path"]) == ("cook", "before", "NP^SvVP")
    assert (adverb["phrase"], adverb["path"], adverb["voice"]) == ("ADVP", "ADVP^VP", "active")


def test_roles_have_one_spelling():
    raw = ["ARG2-with", "ARGM-TMP", "R-ARGM-LOC", "C-ARG1-DSP", "ARGA", "AM-ADV", "A0"]
    assert [*map(role_name, raw)] == ["A2", "AM-TMP", "R-AM-LOC", "C-A1", "AA", "AM-ADV", "A0"]


@pytest.mark.parametrize(
    ("roles", "legal"),
    [
        ("A0 A0", False),
        ("AM-TMP AM-TMP", True),
        ("R-A0 A0", True),
        ("R-A0 AM-TMP", False),
        ("A0 C-A0", True),
        ("C-A0 A0", False),
    ],
)
def test_the_constraints_are_those_of_punyakanok(roles, legal):
    rules = role_structure(["R-A0", "C-A0", "AM-TMP"]).constraints
    assert all(rule(roles.split()) for rule in rules) == legal


def test_wsj_is_whole_and_learnable(wsj):
    assert (sum(map(len, wsj.y)), len(wsj.structure.labels)) == (24_589, 34)
    with pytest.warns(UserWarning, match="in 18 instance"):
        al.Perceptron.paper(wsj.structure, max_iter=1).fit(wsj.X, wsj.y)
    with pytest.warns(UserWarning, match="break the constraints"):
        model = al.Perceptron.paper(wsj.structure, max_iter=3).fit(wsj.X[:3000], wsj.y[:3000])
    assert model.score(wsj.X[-1000:], wsj.y[-1000:]) > 0.75


def test_a_frame_bars_core_roles_only(wsj):
    allowed = set(wsj.X[0].allowed[0])  # the frame of "join" has A0, A1 and A2
    assert {"A2", "R-A0", "AM-TMP"} <= allowed
    assert not {"A3", "R-A3", "A5"} & allowed


def test_a_damaged_corpus_is_named(tmp_path):
    shutil.copytree(nltk_corpus("treebank") / "combined", tmp_path / "treebank" / "combined")
    victim = tmp_path / "treebank" / "combined" / "wsj_0002.mrg"
    victim.write_bytes(victim.read_bytes()[:200])
    with pytest.raises(ValueError, match=r"(?s)damaged \(wsj_0002.mrg"):
        al.load_srl("wsj", folder=tmp_path)


def test_ewt_is_whole():
    path = Path(os.environ.get("ALCORE_DATA", ""), "ewt", "ewt-dev.gold_conll.gz")
    if not path.exists():
        pytest.skip("EWT is not under $ALCORE_DATA")
    assert sum(map(len, al.load_srl("ewt", split="dev").y)) == 9563
