import itertools
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from toy_citations import GOLD, LABELS, TOKENS, X, answer, citations, model, truth

import alcore as al
from alcore._utils.checks import MOST_TOKENS
from alcore.annotation import Question, RuleError


def places(questions):
    return [(q.instance, t) for q in questions for t in q.variables]


@pytest.mark.parametrize("options", [{}, {"k": 3}, {"unit": "instance"}, {"query": "local"}])
def test_questions_from_a_half_labelled_pool_are_new_and_distinct(options):
    y = [row if i % 2 == 0 else None for i, row in enumerate(GOLD)]
    learner = al.ActiveLearner(model(), X, y, **options)
    questions = learner.ask(3)
    assert len(questions) == 3
    assert len(set(places(questions))) == len(places(questions))
    assert all(i % 2 == 1 and learner.y[i][t] is None for i, t in places(questions))
    assert all(len(q.variables) == len(q.suggestion) == len(q.confidence) for q in questions)
    assert learner.ask(3) == questions


@pytest.mark.parametrize("learner_type", ["Perceptron", "CRF", "MEMM"])
def test_asks_with_no_labels_and_then_with_one_class_seen(learner_type):
    learner = al.ActiveLearner(getattr(al, learner_type)(al.Chain(LABELS)), X)
    assert len({q.instance for q in learner.ask(5)}) > 1
    learner.correct(0, 2, "title")
    questions = learner.ask(5)
    assert len(set(places(questions)) - {(0, 2)}) == 5
    assert all(q.suggestion[0] in LABELS and 0 <= q.confidence[0] <= 1 for q in questions)


@pytest.mark.parametrize(
    ("unit", "query", "k"),
    [("variable", "max_marginal", 1), ("variable", "max_marginal", 2), ("instance", "global", 1)],
)
def test_a_truthful_user_gets_the_curve_of_simulate(unit, query, k):
    tokens, y = citations(20, seed=1)
    test = [al.token_features(row) for row in tokens], y
    options = {"schedule": [2 * k, 4 * k, 6 * k], "test": test, "progress": False}
    curve = al.simulate(model(), X, GOLD, queries=query, unit=unit, k=k, **options)
    learner = al.ActiveLearner(model(), X, query=query, unit=unit, k=k)
    for row in curve.itertuples():
        answer(learner, 2)
        assert learner.model.score(*test) == pytest.approx(row.accuracy)
        assert sum(x is not None for labels in learner.y for x in labels) == row.n_variables
        assert sum(any(labels) for labels in learner.y) == row.n_instances


def test_without_probabilities_confidence_is_the_rank_of_the_margin():
    learner = al.ActiveLearner(model(), X[:6], GOLD[:3] + [None] * 3, query=lambda p: p.margin)
    sureness = [question.confidence[0] for question in learner.ask(1000)]
    assert sureness == sorted(sureness)
    assert sureness[0] == 0
    assert sureness[-1] == pytest.approx(1 - 1 / len(sureness))


def test_what_pandas_calls_missing_is_unknown():
    y = pd.Series([["year", np.nan], np.nan, pd.Series([pd.NA, "title"], dtype="string")])
    learner = al.ActiveLearner(model(), pd.Series([np.eye(2)] * 3), y)
    assert learner.y == [["year", None], [None, None], [None, "title"]]


def test_refitting_the_model_changes_no_question():
    learner = al.ActiveLearner(model(), X, GOLD[:2] + [None] * 28)
    before = learner.ask(3)
    learner.model.fit([np.eye(3)], [LABELS])
    assert learner.ask(3) == before


def test_the_pool_runs_out():
    learner = al.ActiveLearner(model(), X[:3])
    answer(learner, 1000)
    assert learner.y == GOLD[:3]
    assert learner.ask() == []


def test_only_none_means_unknown(tmp_path):
    odd = model(labels=[-1, 0, "", ("a", 1)])
    with al.ActiveLearner(odd, X[:1], path=tmp_path / "log") as learner:
        learner.tell(Question(0, [0, 1, 2, 3, 4], [0] * 5, []), [-1, 0, "", None, ("a", 1)])
    again = al.ActiveLearner(odd, X[:1], path=tmp_path / "log")
    assert again.y[0][:5] == [-1, 0, "", None, ("a", 1)]
    assert again.sources[0][:5] == ["given", "given", "given", None, "given"]
    assert None not in again.labels


def test_empty_instances_and_embeddings_and_sparse_features():
    rng = np.random.default_rng(0)
    dense = [rng.normal(size=(n, 4)) for n in (0, 1, 5, 11)]
    forms = dense, [sparse.csr_array(x) for x in dense], [pd.DataFrame(x) for x in dense]
    asked = []
    for form in forms:
        learner = al.ActiveLearner(model(), form, unit="instance")
        learner.correct(2, 0, "year")
        asked.append(learner.ask(9))
    assert asked[0] == asked[1] == asked[2]
    assert sorted(q.instance for q in asked[0]) == [1, 2, 3]


def test_skip_undo_and_correct_survive_reopening(tmp_path):
    with al.ActiveLearner(model(), X, path=tmp_path / "log") as learner:
        first, second, third = learner.ask(3)
        learner.tell(first, ["year"])
        learner.skip(second)
        learner.tell(third, ["year"])
        learner.correct(first.instance, first.variables[0], "title")
        assert learner.y[first.instance][first.variables[0]] == "title"
        assert not set(places(learner.ask(1000))) & set(places([first, second, third]))
        assert learner.undo() == (first.instance, first.variables)
        assert learner.y[first.instance][first.variables[0]] == "year"
        before = learner.y
    again = al.ActiveLearner(model(), X, path=tmp_path / "log")
    assert again.y == before
    for question in (third, second, first):
        assert places([question])[0] not in places(again.ask(1000))
        again.undo()
        assert places([question])[0] in places(again.ask(1000))
    with pytest.raises(ValueError, match="nothing to undo"):
        again.undo()


def test_a_starting_label_can_be_corrected_and_taken_back():
    learner = al.ActiveLearner(model(), X, GOLD)
    learner.correct(3, 0, None)
    assert places(learner.ask(5)) == [(3, 0)]
    learner.undo()
    assert learner.y == GOLD


def test_an_answer_that_breaks_a_rule_is_refused_until_overruled(tmp_path):
    ruled = model(al.AtMostOne("year"))
    with al.ActiveLearner(ruled, X, path=tmp_path / "log") as learner:
        learner.correct(4, 0, "year")
        saved = (tmp_path / "log").read_bytes()
        with pytest.raises(
            RuleError, match=r"instance 4: .* only one year, and it is at position 0"
        ):
            learner.tell(Question(4, [2], ["title"], [0]), ["year"])
        assert (learner.y[4][2], (tmp_path / "log").read_bytes()) == (None, saved)
        learner.correct(4, 2, "year", overrule=True)
        learner.correct(4, 1, "title")
    again = al.ActiveLearner(ruled, X, path=tmp_path / "log")
    assert again.y[4][:3] == ["year", "title", "year"]
    assert again.ask()
    again.correct(5, 0, "year")
    with pytest.raises(RuleError):
        again.correct(5, 1, "year")


@pytest.mark.parametrize("structure", [al.Chain, al.Labeling])
def test_inferred_labels_are_those_that_enumeration_forces(structure):
    rules = [al.EachFieldOnce(), al.Forbid("year", at=0), al.Forbid("title", at=0)]
    learner = al.ActiveLearner(al.Perceptron(structure(LABELS, constraints=rules)), [np.eye(6)])
    legal = [y for y in itertools.product(LABELS, repeat=6) if all(rule(y) for rule in rules)]
    assert learner.sources[0] == ["inferred"] + [None] * 5
    for t, label in [(2, "title"), (5, "title"), (1, "year")]:
        learner.correct(0, t, label)
        legal = [y for y in legal if y[t] == label]
        options = [set(column) for column in zip(*legal, strict=True)]
        assert learner.y[0] == [next(iter(o)) if len(o) == 1 else None for o in options]
        assert {t for _, t in places(learner.ask(9))} == {
            t for t, o in enumerate(options) if len(o) > 1
        }
    assert learner.sources[0] == ["inferred", "given", "given", "inferred", "inferred", "given"]
    learner.undo()
    learner.undo()
    assert learner.y[0] == ["author", None, "title", None, None, None]


def test_an_added_label_is_remembered_and_obeys_the_rules(tmp_path):
    ruled = model(al.EachFieldOnce())
    with al.ActiveLearner(ruled, X, path=tmp_path / "log") as learner:
        answer(learner, 3)
        learner.add_label("editor", "title")
        learner.correct(0, 0, "editor")
        learner.correct(0, 2, "editor")
        assert learner.sources[0][1] == "inferred"
        before = learner.y, learner.ask(2)
    again = al.ActiveLearner(ruled, X, path=tmp_path / "log")
    assert again.labels == [*LABELS, "editor"]
    assert (again.y, again.ask(2)) == before
    assert list(ruled.structure.labels) == LABELS


def test_added_data_resumes_in_parts_or_whole(tmp_path):
    path = tmp_path / "log"
    with al.ActiveLearner(model(), X[:10], path=path) as learner:
        answer(learner, 3)
        learner.add_data(X[10:])
        learner.correct(25, 0, "author")
        before = learner.y, learner.ask(2)
    with al.ActiveLearner(model(), X, path=path) as whole:
        assert (whole.y, whole.ask(2)) == before
    with pytest.warns(UserWarning, match="1 of its 4 answers .* add_data"):
        parts = al.ActiveLearner(model(), X[:10], path=path)
    parts.add_data(X[10:])
    with pytest.warns(UserWarning, match="already"):
        parts.add_data(X[10:])
    assert (parts.y, parts.ask(2)) == before


def test_resuming_in_a_new_process_gives_the_same_next_questions(tmp_path):
    with al.ActiveLearner(model(), X, path=tmp_path / "log") as learner:
        for _ in range(4):
            answer(learner, 2)
        learner.skip(learner.ask()[0])
        expected = [vars(question) for question in learner.ask(3)]
    script = (
        "import json, sys; from toy_citations import *\n"
        "learner = al.ActiveLearner(model(), X, path=sys.argv[1])\n"
        "print(json.dumps([vars(q) for q in learner.ask(3)]))"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", script, tmp_path / "log"], cwd=Path(__file__).parents[1]
    )
    assert json.loads(printed) == expected


def test_with_text_the_features_and_the_model_may_change(tmp_path):
    with al.ActiveLearner(model(), al.read(TOKENS), path=tmp_path / "log") as learner:
        answer(learner, 4)
    other = [np.ones((len(row), 2)) for row in TOKENS]
    again = al.ActiveLearner(al.CRF(al.Chain(LABELS)), other, text=TOKENS, path=tmp_path / "log")
    assert again.y == learner.y


def test_a_users_query_is_asked():
    learner = al.ActiveLearner(model(), X, query=lambda pool: -np.arange(len(pool)))
    (question,) = learner.ask()
    assert places([question]) == [(29, len(X[29]) - 1)]
    learner.tell(question, truth(question))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a, q: a.tell([q], ["year"]), "one question"),
        (lambda a, q: a.skip([q]), "one question"),
        (lambda a, q: a.add_label(["a", "b"]), "each label on its own"),
        (lambda a, q: a.tell(q, "year"), "must be a list"),
        (lambda a, q: a.tell(q, ["year", "year"]), "2 labels for 1 variables"),
        (lambda a, q: a.tell(q, ["yaer"]), "unknown label 'yaer'"),
        (lambda a, q: a.correct(30, 0, "year"), "no instance 30"),
        (lambda a, q: a.correct(0, -1, "year"), "variable must be a whole number"),
        (lambda a, q: a.ask(0), "n must be"),
        (lambda a, q: a.add_label(None), "not None"),
        (lambda a, q: a.add_label(frozenset("a")), "cannot be saved"),
        (lambda a, q: a.add_data([np.eye(2)]), "holds numbers"),
        (lambda a, q: a.add_data(X[:1], text=TOKENS[:1]), "same form"),
    ],
)
def test_a_bad_call_changes_nothing(tmp_path, call, message):
    learner = al.ActiveLearner(model(), X, path=tmp_path / "log")
    saved, (question,) = (tmp_path / "log").read_bytes(), learner.ask()
    with pytest.raises(ValueError, match=message):
        call(learner, question)
    assert ((tmp_path / "log").read_bytes(), learner.ask()) == (saved, [question])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": ["Abe, on trees"]}, "alcore.read"),
        ({"X": TOKENS}, "alcore.read"),
        ({"X": []}, "nothing to label"),
        ({"X": X, "text": TOKENS[1:]}, "30 instances but text has 29"),
        ({"X": X, "y": [["year"]] * 30}, r"y\[0\] has 1 labels"),
        ({"X": X, "k": 2, "unit": "instance"}, "needs unit='variable'"),
        ({"X": X, "query": "global"}, "unknown variable query"),
        ({"X": [sparse.csr_array((MOST_TOKENS + 1, 3))]}, "more than 100,000 tokens"),
        ({"X": [sparse.csr_array((90_000, 3))] * 2000}, "over the limit"),
    ],
)
def test_bad_or_oversized_data_is_refused_and_leaves_no_log(tmp_path, arguments, message):
    with pytest.raises(ValueError, match=message):
        al.ActiveLearner(**{"model": model(), "path": tmp_path / "log", **arguments})
    assert not (tmp_path / "log").exists()


def test_an_answer_that_is_refused_leaves_the_log_readable(tmp_path):
    with al.ActiveLearner(model(), X, unit="instance", path=tmp_path / "log") as learner:
        (question,) = learner.ask()
        shorter = Question(question.instance, [0], question.suggestion, question.confidence)
        with pytest.raises(ValueError, match="one entry for each variable"):
            learner.tell(shorter, ["author"])
    al.ActiveLearner(model(), X, path=tmp_path / "log").close()


def test_added_data_cannot_take_the_tags_away():
    learner = al.ActiveLearner(model(), al.Corpus([["a"]], [[None]], [["DT"]]))
    with pytest.raises(ValueError, match="must have tags"):
        learner.add_data(al.Corpus([["b"]], [[None]]))


def test_a_log_tells_pools_apart_by_the_features_of_their_parts(tmp_path):
    def opened(amount):
        pool = [al.Instance(np.ones((2, 1)), parts=[(0, 1)], part_features=[[amount]])]
        return al.ActiveLearner(al.Perceptron(al.Graph(list("ab"))), pool, path=tmp_path / "log")

    with opened(1.0) as learner:
        learner.correct(0, 0, "a")
    opened(1.0).close()
    with pytest.raises(ValueError, match="is for other data"):
        opened(2.0)


def test_a_matrix_has_one_digest_in_every_form(tmp_path):
    x = np.array([[0, 2.0, 1], [0, 0, 0], [3, 0, 0]])
    untidy = sparse.csr_array(([1.0, 1, 1, 0, 3], [2, 1, 1, 0, 0], [0, 3, 4, 5]), shape=(3, 3))
    for form in (x.astype(int), x, np.asfortranarray(x), sparse.csr_array(x), untidy):
        with al.ActiveLearner(model(), [form], path=tmp_path / "log") as learner:
            learner.correct(0, 0, "year")
    with pytest.raises(ValueError, match="is for other data"):
        al.ActiveLearner(model(), [x.T], path=tmp_path / "log")


def test_confidence_does_not_depend_on_how_many_questions_are_asked():
    rng = np.random.default_rng(0)
    pool, y = rng.normal(size=(100, 3, 4)), [["a", "b", "a"]] * 5 + [None] * 95
    learner = al.ActiveLearner(
        al.Perceptron(al.Labeling(list("ab"))), pool, y, query="max_marginal"
    )
    many = learner.ask(200)
    assert learner.ask(7) == many[:7]
    assert [q.confidence[0] for q in many] == pytest.approx(np.arange(200) / 285)


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ([{"a": 1}] * 3, "no labelling of instance 1200 "),
        (al.Instance([{"a": 1}], allowed=[[]]), "instance 1200 .* no allowed label"),
        (al.Instance([{"a": 1}], allowed=[["instance 1"]]), r"X\[1200\].allowed.*'instance 1'"),
    ],
)
def test_an_error_names_the_instance_by_its_place_in_the_whole_pool(last, message):
    structure = al.Chain(["a", "b"], constraints=[al.AtMostOne("a"), al.AtMostOne("b")])
    with pytest.raises(ValueError, match=message):
        al.ActiveLearner(al.Perceptron(structure), [[{"a": 1}] * 2] * 1200 + [last])


def test_a_large_pool_that_ends_in_an_empty_instance_is_predicted():
    pool, y = [[{"a": 1}]] * 1000 + [[]], [["b"], *[None] * 1000]
    learner = al.ActiveLearner(al.Perceptron(al.Chain(["a", "b"])), pool, y)
    assert learner.to_frame().label.tolist() == ["b"] * 1000
