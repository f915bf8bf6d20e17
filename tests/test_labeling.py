import pickle
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import enumerate_max_marginals, enumerate_totals

import alcore as al
from alcore import labeling
from alcore.base.encoding import Encoder
from alcore.base.problem import Problem

# Each rule beside its meaning, written out independently. Labels are 0 to 3.
RULES = [
    (al.AtMostOne(0), lambda y: y.count(0) <= 1),
    (al.AtMostOne(1), lambda y: y.count(1) <= 1),
    (al.Requires(2, 1), lambda y: 2 not in y or 1 in y),
    (al.Requires(3, 0, earlier=True), lambda y: all(0 in y[:t] for t, k in enumerate(y) if k == 3)),
    (al.Forbid(2, at=1), lambda y: y[1:2] != (2,)),
    (
        al.Follows(3, [2, 2]),
        lambda y: all(t >= 2 and y[t - 2 : t] == (2, 2) for t, k in enumerate(y) if k == 3),
    ),
    (
        al.Follows(1, 0, always=True),
        lambda y: all((k == 1) == (t > 0 and y[t - 1] == 0) for t, k in enumerate(y)),
    ),
    (al.Rule(lambda y: len(y) < 2 or y[0] != y[-1]), lambda y: len(y) < 2 or y[0] != y[-1]),
    (al.Rule(lambda y: sum(y) <= 6, prefix=lambda y: sum(y) <= 6), lambda y: sum(y) <= 6),
]


@st.composite
def cases(draw):
    chosen = [RULES[r] for r in draw(st.sets(st.integers(0, len(RULES) - 1), max_size=5))]
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    scores = rng.normal(size=(draw(st.integers(1, 5)), 4))
    scores = scores.round() if draw(st.booleans()) else scores
    scores[rng.random(scores.shape) < draw(st.sampled_from([0, 0.3]))] = -np.inf
    return [rule for rule, _ in chosen], lambda y: all(holds(y) for _, holds in chosen), scores


@pytest.fixture(params=["table", "search", "wide beam"], scope="module")
def make(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "search":
            patch.setattr(labeling, "MOST_TO_LIST", 0)
        beam = 4**5 if request.param == "wide beam" else None
        yield lambda rules: al.Labeling(range(4), constraints=rules, beam=beam)


@pytest.mark.parametrize(("rule", "holds"), RULES)
def test_constraint_means_what_it_says(rule, holds):
    assert all(rule(y) == holds(y) for n in range(1, 6) for y in product(range(4), repeat=n))


@given(case=cases())
def test_decode_matches_enumeration(make, case):
    rules, legal, scores = case
    totals = enumerate_totals(scores, legal)
    if totals:
        assert totals[tuple(make(rules).decode(scores))] == pytest.approx(max(totals.values()))
    else:
        with pytest.raises(ValueError, match=r"no feasible|unsatisfiable"):
            make(rules).decode(scores)


@given(case=cases())
def test_max_marginals_and_second_best_match_enumeration(make, case):
    rules, legal, scores = case
    structure, totals = make(rules), sorted(enumerate_totals(scores, legal).values())
    if not totals:
        return
    assert structure.max_marginals(scores) == pytest.approx(enumerate_max_marginals(scores, legal))
    problem, joint = structure._single(scores)[0], np.zeros(0)
    _, margin = problem.rivals(scores, joint, problem.decode(scores, joint))
    assert margin.min() == pytest.approx(totals[-1] - totals[-2] if totals[1:] else np.inf)


def plain_beam(scores, legal, width):
    completions = enumerate_totals(scores, legal)
    beam = [()]
    for t in range(len(scores)):
        alive = {y[: t + 1] for y in completions if y[:t] in beam}
        beam = sorted(alive, key=lambda y: -sum(scores[j, k] for j, k in enumerate(y)))[:width]
    return list(beam[0])


@pytest.mark.parametrize(("rule", "holds"), RULES[:7])
def test_narrow_beam_matches_a_plain_beam(rule, holds):
    for seed, width in product(range(8), (1, 2, 5)):
        scores = np.random.default_rng(seed).normal(size=(4, 4))
        structure = al.Labeling(range(4), constraints=[rule], beam=width)
        assert structure.decode(scores) == plain_beam(scores, holds, width)


def test_beam_can_miss_the_best_and_says_that_it_is_inexact():
    scores, rules = [[1, 0], [5, 0]], [al.AtMostOne("a")]
    narrow, exact = (al.Labeling(list("ab"), constraints=rules, beam=beam) for beam in (1, None))
    assert (narrow.decode(scores), narrow.exact) == (["a", "b"], False)
    assert (exact.decode(scores), exact.exact) == (["b", "a"], True)


def test_beam_that_finds_nothing_says_so():
    structure = al.Labeling(list("ab"), constraints=[al.Rule(lambda y: y[0] == "b")], beam=1)
    with pytest.raises(ValueError, match="beam found no feasible"):
        structure.decode([[1, 0], [1, 0]])


def test_groups_and_allowed_labels_match_enumeration():
    structure = al.Labeling(range(4), constraints=[RULES[0][0], RULES[3][0]])
    groups, allowed = "pqppqp", [None, [0, 3], None, {1, 3}, None, None]

    def legal(y):
        parts = [tuple(k for k, g in zip(y, groups, strict=True) if g == key) for key in "pq"]
        permitted = all(a is None or k in a for k, a in zip(y, allowed, strict=True))
        return permitted and all(RULES[0][1](part) and RULES[3][1](part) for part in parts)

    x = al.Instance(np.eye(6), groups=groups, allowed=allowed)
    model = al.Perceptron(structure).fit([x], [[None, 0, None, None, None, None]])
    problem = al.base.problem.Problem(structure, model.encoder_.encode([x]))
    for seed in range(5):
        model.weights_ = scores = np.random.default_rng(seed).normal(size=(6, 4))
        totals = enumerate_totals(scores, legal)
        assert tuple(model.predict([x])[0]) == max(totals, key=totals.get)
        marginals = problem.max_marginals(problem.masked(scores), np.zeros(0))
        assert marginals == pytest.approx(enumerate_max_marginals(scores, legal))


def test_long_instances_stay_exact():
    scores = np.random.default_rng(0).normal(size=(5000, 2)) + 1000
    best = al.Labeling(list("ab"), constraints=[al.AtMostOne("a")]).decode(scores)
    assert [t for t, k in enumerate(best) if k == "a"] == [np.argmax(scores[:, 0] - scores[:, 1])]


def test_a_rule_on_a_long_instance_copes_with_ties():
    structure = al.Labeling(list("abc"), constraints=[al.Rule(lambda y: y[0] != y[-1])])
    scores = np.zeros((30, 3))
    scores[-1, 1:] = -np.inf
    assert structure.decode(scores)[0] != "a"


def test_hopeless_search_gives_up_with_advice(monkeypatch):
    monkeypatch.setattr(al.base.automata.PythonRules, "patience", 500)
    with pytest.raises(ValueError, match="prefix check"):
        al.Labeling(list("ab"), constraints=[al.Rule(lambda y: False)]).decode(np.zeros((40, 2)))


@pytest.mark.parametrize("method", ["decode", "max_marginals"])
@pytest.mark.parametrize("n", [3, 40])
def test_unsatisfiable_constraints_are_named(method, n):
    structure = al.Labeling(list("ab"), constraints=[al.AtMostOne("a"), al.AtMostOne("b")])
    with pytest.raises(ValueError, match=r"unsatisfiable.*AtMostOne\(label='b'\)"):
        getattr(structure, method)(np.zeros((n, 2)))


def test_an_empty_instance_has_an_empty_labelling():
    structure = al.Labeling(list("ab"), constraints=[al.Rule(lambda y: y[0] != y[-1])])
    assert structure.decode([]) == []
    assert structure.max_marginals(np.zeros((0, 2))).shape == (0, 2)


def test_a_used_structure_survives_pickle():
    structure = al.Labeling(list("ab"), constraints=[al.AtMostOne("a")])
    best = structure.decode([[2, 0], [1, 0]])
    assert pickle.loads(pickle.dumps(structure)).decode([[2, 0], [1, 0]]) == best == ["a", "b"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: al.Labeling(list("ab"), constraints=[al.AtMostOne("c")]), "unknown label 'c'"),
        (lambda: al.Labeling(list("ab"), constraints=[len]), "wrap a function in Rule"),
        (lambda: al.Labeling(list("aa")), "distinct"),
        (lambda: al.Labeling(["a", None]), "not None"),
        (lambda: al.Labeling(list("ab"), beam=0), "beam must be"),
        (lambda: al.Labeling(list("ab")).decode([[1, 2, 3]]), r"shape \(variables, 2\)"),
        (lambda: al.Labeling(list("ab")).decode([[1, np.nan]]), "NaN"),
        (lambda: al.Instance([{}], groups=[1, 2]), "groups has 2 entries for 1"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_relaxed_instances_share_their_table():
    structure, sizes = al.Labeling(list("abc"), constraints=[al.AtMostOne("a")]), []
    for n in (1, 20):
        problem = Problem(structure, Encoder(False).encode(np.ones((n + 1, 3, 1))))
        problem.reveal(np.arange(3 * n), np.zeros(3 * n, int))
        sizes.append(len(problem.space.cells))
    assert sizes[0] == sizes[1]


@pytest.mark.parametrize("kind", [al.Labeling, al.Tree, al.Segments])
def test_a_set_of_labels_has_the_same_order_in_every_process(kind):
    names = ["per", "loc", "org", "misc", "date", "time"]
    assert kind(set(names)).labels == kind(sorted(names)).labels


def test_a_constraint_that_counts_without_end_is_refused():
    class Counting(al.constraints.Constraint):
        start = 0

        def step(self, state, label):
            return state + 1

    with pytest.raises(ValueError, match="more than 100,000 states"):
        al.Chain(list("ab"), constraints=[Counting()]).decode([[0, 1]])
