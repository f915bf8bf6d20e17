"""Collective labelling. What all structures share is in the contract suite."""

import pickle
from itertools import product

import numpy as np
import pytest
from contract.case_collective import CASES, TAGS, document
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone

import alcore as al
from alcore.base.encoding import Encoder
from alcore.base.problem import Problem

each_potential = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
CHAIN = al.Chain(["O", "B-PER", "I-PER", "B-LOC"], constraints=[al.BIO()])
TRAIN = {
    "Mr Abel left": "O B-PER O",
    "Mr Cy Dunn left": "O B-PER I-PER O",
    **{f"we saw {place}": "O O B-LOC" for place in ("Oslo", "Lima")},
}
TOKENS = [["Mr", "Jo", "Yun", "left"], ["we", "saw", "Yun"], [], ["Mr", "Yun", "left"]]
ALONE = [["O", "B-PER", "I-PER", "O"], ["O", "O", "B-LOC"], [], ["O", "B-PER", "O"]]
TOGETHER = [ALONE[0], ["O", "O", "B-PER"], *ALONE[2:]]


def features(tokens):
    padded = ["", *tokens]
    return [{"before": padded[t], "title": word.istitle()} for t, word in enumerate(tokens)]


X = [features(tokens) for tokens in TOKENS]


@pytest.fixture(scope="module")
def crf():
    sequences = [features(text.split()) for text in TRAIN]
    return al.CRF(CHAIN, C=3).fit(sequences, [labels.split() for labels in TRAIN.values()])


def solved(case, x, rng):
    """The problem, random scores and transitions, and the total of every legal labelling."""
    problem, n = Problem(case.structure, Encoder(False).encode([x])), len(x)
    scores, joint = 0.7 * rng.normal(size=(n, 4)), 0.5 * rng.normal(size=problem.n_joint)
    named = {y: [TAGS[k] for k in y] for y in product(range(4), repeat=n)}
    totals = {
        y: scores[range(n), y].sum() + case.joint(x, labels, joint)
        for y, labels in named.items()
        if case.legal(x, labels)
    }
    return problem, scores, joint, totals


@pytest.mark.parametrize("case", [c for c in CASES if "max" in c.name], ids=["max"])
def test_one_clique_across_separate_chains_is_solved_exactly(case):
    rng = np.random.default_rng(0)
    x = al.Instance(np.zeros((5, 1)), groups="aabbc", ties=[None, "Li", "Li", None, "Li"])
    for _ in range(10):
        problem, scores, joint, totals = solved(case, x, rng)
        assert tuple(problem.decode(scores, joint)) == max(totals, key=totals.get)
        expected = np.full((5, 4), -np.inf)
        for y, total in totals.items():
            np.maximum.at(expected, (range(5), y), total)
        assert_allclose(problem.max_marginals(scores, joint), expected)


@each_potential
def test_loopy_documents_are_mostly_solved_and_never_worse_than_alone(case):
    rng, optimal, better = np.random.default_rng(0), 0, 0
    for _ in range(30):
        x = document(np.zeros((5, 1)), rng)
        problem, scores, joint, totals = solved(case, x, rng)
        untied = Problem(al.Collective(case.structure.structure, weight=0), problem.batch)
        found, alone = (totals[tuple(p.decode(scores, joint))] for p in (problem, untied))
        assert found >= alone
        optimal, better = optimal + (found == max(totals.values())), better + (found > alone)
    assert optimal >= 27
    assert better >= 3


@each_potential
def test_rivals_follow_from_the_beliefs(case):
    rng = np.random.default_rng(0)
    problem = Problem(case.structure, Encoder(False).encode([document(np.zeros((40, 1)), rng)]))
    scores, joint = rng.normal(size=(40, 4)), rng.normal(size=problem.n_joint)
    best = problem.decode(scores, joint)
    beliefs = problem.max_marginals(scores, joint)
    assert_allclose(beliefs[range(40), best], beliefs.max())
    rival, margin = problem.rivals(scores, joint, best)
    assert (rival != best).all()
    assert_allclose(margin, beliefs.max() - beliefs[range(40), rival], atol=1e-9)


@pytest.mark.parametrize("potential", ["potts", "entropy", "max", "maj"])
def test_clear_mentions_correct_a_doubtful_one(crf, potential):
    assert crf.predict(X) == ALONE
    collective = al.Collective(CHAIN, potential=potential, weight=3)
    assert collective.predict(crf, X, TOKENS) == TOGETHER


def test_ties_hold_only_within_a_document_and_need_a_weight(crf):
    collective = al.Collective(CHAIN, weight=3)
    assert collective.predict(crf, X, TOKENS, documents="abaa") == ALONE
    assert collective.predict(crf, X, TOKENS, documents="aaba") == TOGETHER
    assert collective.predict(crf, X, [[None] * len(x) for x in X]) == ALONE
    assert al.Collective(CHAIN, weight=0).predict(crf, X, TOKENS) == ALONE
    assert collective.predict(crf, [], []) == []


@pytest.mark.parametrize("learner", [al.HMM, al.MEMM, al.Perceptron])
def test_any_chain_model_can_label_together(learner):
    sequences = [features(text.split()) for text in TRAIN]
    model = learner(CHAIN).fit(sequences, [labels.split() for labels in TRAIN.values()])
    assert al.Collective(CHAIN, weight=0).predict(model, X, TOKENS) == model.predict(X) == ALONE
    assert al.Collective(CHAIN, weight=100).predict(model, X, TOKENS) == TOGETHER


def test_allowed_labels_win_over_the_cliques(crf):
    fixed = [X[0], al.Instance(X[1], allowed=[None, None, ["O"]]), *X[2:]]
    assert al.Collective(CHAIN, weight=3).predict(crf, fixed, TOKENS)[1] == ["O", "O", "O"]


def test_rules_over_a_whole_sequence_hold_in_each():
    collective = al.Collective(al.Chain(list("ab"), constraints=[al.AtMostOne("a")]))
    x = al.Instance(np.zeros((4, 1)), groups=[0, 0, 1, 1], ties=["Li", None, None, "Li"])
    space, found = Problem(collective, Encoder(False).encode([x])).space, np.zeros(4, int)
    scores = np.array([[3.0, 0], [2, 0], [3.5, 0], [3, 0]])
    # In plain Python, which spares compiling the search under rules a second time.
    assert space.decode(0, scores, np.zeros(9), found) == pytest.approx(3 + 3 + 2)
    assert found.tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize("form", [list, np.array, sparse.csr_array])
def test_join_makes_an_instance_of_each_document(form):
    sequences = [form([[1.0], [2.0]]), form([[3.0]]), form([[4.0]])]
    ties, y = [["a", None], ["a"], ["b"]], [["O", None], ["B-LOC"], ["B-PER"]]
    data = al.Collective(CHAIN).join(sequences, ties, y, documents=[7, 2, 7])
    assert data.y == [["O", None, "B-PER"], ["B-LOC"]]
    assert (data.X[0].groups, data.X[0].ties) == ([0, 0, 2], ["a", None, "b"])
    assert Encoder(False).encode(data.X).features.toarray().ravel().tolist() == [1, 2, 4, 3]


def test_a_perceptron_learns_transitions_within_sequences_only():
    collective = al.Collective(al.Chain(list("ab")), weight=0.1)
    data = collective.join([[{}] * 2] * 4, [[None, "w"]] * 4, [["b", "a"]] * 4)
    model = pickle.loads(pickle.dumps(clone(al.Perceptron(collective)).fit(data.X, data.y)))
    assert model.predict(data.X) == data.y
    assert model.joint_.reshape(3, 3)[0, 1] <= 0 < model.joint_.reshape(3, 3)[1, 0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: al.Collective(["a", "b"]), "ties the sequences of a Chain"),
        (lambda _: al.Collective(CHAIN, potential="sum"), "unknown potential 'sum'"),
        (lambda _: al.Collective(CHAIN, weight=-1), "weight must be a number of at least 0"),
        (lambda _: al.Collective(CHAIN, affinity={("O", "O"): 2}), "belongs to the potential"),
        (lambda _: al.Collective(CHAIN, potential="maj", affinity={("O", "X"): 2}), "not a pair"),
        (
            lambda m: al.Collective(al.Chain(list("ab"))).predict(m, X, TOKENS),
            "model has the labels",
        ),
        (lambda m: al.Collective(CHAIN).predict(m, X, TOKENS[:2]), "4 sequences but ties has 2"),
        (lambda m: al.Collective(CHAIN).predict(m, X, TOKENS[::-1]), r"ties\[0\] must be a list"),
        (lambda m: al.Collective(CHAIN).predict(m, X, TOKENS, documents=[0]), "a key for each"),
        (
            lambda _: al.Perceptron(al.Collective(CHAIN)).fit(
                [al.Instance(X[1], groups="aba")], [ALONE[1]]
            ),
            "its variables must adjoin",
        ),
    ],
)
def test_bad_arguments_are_refused(crf, call, message):
    with pytest.raises(ValueError, match=message):
        call(crf)
