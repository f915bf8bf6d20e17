import json

import numpy as np
import pytest
from toy_citations import GOLD, LABELS, TOKENS, X, answer, model
from toy_news import IOB2, NAMES, SENTENCES, mark_truly

import alcore as al
from alcore.annotation import Question, RuleError
from alcore.annotation.state.sheet import blank
from alcore.data.spans import spans

ONE = [["Ada", "King", "Lovelace", "met", "Bo", "Li"]]


def tagging(tokens=ONE, **options):
    return al.ActiveLearner(al.Tagger(["PER", "LOC"]), tokens, unit="span", **options)


def chain(tokens=ONE, **options):
    learner = al.Perceptron(al.Chain(IOB2, constraints=[al.BIO()]))
    return al.ActiveLearner(learner, al.read(tokens), **options)


def test_a_tagger_learns_from_marks_and_resumes(tmp_path):
    with tagging(SENTENCES, path=tmp_path / "log") as learner:
        for _ in range(6):
            for question in learner.ask(5):
                mark_truly(learner, question)
        before = learner.y, learner.ask(3)
    again = tagging(SENTENCES, path=tmp_path / "log")
    assert (again.y, again.ask(3)) == before
    assert al.span_f1(NAMES, again.model.predict(SENTENCES)) > 0.8
    for question in before[1]:
        start, end, _ = question.span
        assert start <= question.variables[0] < end


@pytest.mark.parametrize(
    ("mark", "expected"),
    [
        ((0, 2, "PER"), ["B-PER", "I-PER", None, None]),
        ((1, 2, "O"), [None, "O", None, None]),
        ((2, 4, "LOC"), [None, None, "B-LOC", "I-LOC"]),
        ((3, 4, "PER"), ["B-PER", "I-PER", "I-PER", "B-PER"]),
        ((1, 2, None), [None] * 4),
    ],
)
@pytest.mark.parametrize("make", [tagging, chain])
def test_a_mark_leaves_no_half_entity_and_is_one_action(make, mark, expected):
    learner = make()
    learner.mark(0, 0, 3, "PER")
    before = learner.y
    learner.mark(0, *mark)
    assert learner.y[0][:4] == expected
    learner.undo()
    assert learner.y == before


def test_a_field_keeps_what_another_does_not_take():
    learner = al.ActiveLearner(model(), [np.eye(5)])
    learner.mark(0, 0, 5, "title")
    learner.mark(0, 0, 2, "author")
    assert learner.y[0] == ["author"] * 2 + ["title"] * 3
    learner.mark(0, 2, 4, "title")
    assert learner.y[0] == ["author"] * 2 + ["title"] * 2 + [None]


@pytest.mark.parametrize("predict", [False, True])
@pytest.mark.parametrize("make", [tagging, chain])
def test_a_marked_span_is_exported_as_given_with_its_ends(tmp_path, make, predict):
    learner = make([ONE[0], [*ONE[0], "."]])
    learner.mark(1, 0, 7, "PER")
    learner.mark(0, 0, 2, "PER")
    learner.export(tmp_path / "out.jsonl", predict=predict)
    first = json.loads((tmp_path / "out.jsonl").read_text().splitlines()[0])
    assert first["spans"][0] == {"start": 0, "end": 8, "label": "PER", "source": "given"}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: a.mark(0, 0, 2, "B-PER"), r"mark takes one of \['O', 'PER', 'LOC'\]"),
        (lambda a: a.mark(0, 2, 2, "PER"), "end must be from 3 to 6"),
        (lambda a: a.mark(0, 2, 7, "PER"), "end must be from 3 to 6"),
        (lambda a: a.mark(1, 0, 1, "PER"), "no instance 1"),
        (lambda a: a.tell(Question(0, [0], [None], [0]), ["B-PER"]), "gives both ends"),
        (lambda a: a.add_data(["Ada met Bo"]), "alcore.read"),
        (lambda a: a.add_data(X), "makes its own features"),
    ],
)
def test_a_bad_mark_changes_nothing(call, message):
    learner = tagging()
    with pytest.raises(ValueError, match=message):
        call(learner)
    assert learner.y == [[None] * 6]


def test_nothing_is_suggested_before_the_first_label():
    learner = al.ActiveLearner(al.Perceptron(al.Chain(IOB2)), al.read(["Ann left"]))
    (question,) = learner.ask()
    learner.tell(question, question.suggestion)
    assert (question.suggestion, learner.y) == ([None], [[None, None]])


def test_a_tagger_suggests_nothing_without_a_basis():
    learner = tagging()
    for mark in (0, 3, "PER"), (3, 4, "O"):
        (question,) = learner.ask()
        assert (question.suggestion, question.span) == ([None], None)
        learner.mark(0, *mark)
    assert learner.ask()[0].suggestion[0] in IOB2


@pytest.mark.parametrize("unit", ["variable", "instance", "span"])
def test_a_sentence_that_occurs_twice_is_asked_about_once(unit):
    learner = chain(SENTENCES[:3] * 2, unit=unit)
    asked = set()
    while questions := learner.ask(4):
        for question in questions:
            asked.add(question.instance)
            mark_truly(learner, question, NAMES[:3] * 2)
    assert asked == {0, 1, 2}
    assert learner.y == NAMES[:3] * 2
    assert set(learner.sources[3]) == {"inferred"}


def test_copies_follow_the_one_that_was_labelled():
    learner = chain(ONE * 3)
    learner.mark(2, 0, 3, "PER")
    assert {question.instance for question in learner.ask(99)} == {2}
    labels = learner.to_frame().groupby("instance").label.agg(tuple)
    assert labels.nunique() == 1
    assert spans(labels[0])[0] == (0, 3, "PER")
    learner.mark(1, 0, 1, "LOC")
    assert [row[:2] for row in learner.y] == [IOB2[1:3], ["B-LOC", None], IOB2[1:3]]
    learner.undo()
    learner.undo()
    assert learner.y == [[None] * 6] * 3


def test_equal_text_with_other_features_is_no_copy_outside_sequences():
    pool = [np.eye(2), np.eye(2), np.ones((2, 2))]
    learner = al.ActiveLearner(al.Perceptron(al.Labeling(LABELS)), pool, text=[["a", "b"]] * 3)
    assert {question.instance for question in learner.ask(9)} == {0, 2}


def test_a_broken_rule_points_at_the_other_run():
    corpus = al.read(["Abe, Bo, on trees Cruz, 1999"])
    learner = al.ActiveLearner(model(al.EachFieldOnce()), corpus)
    learner.mark(0, 0, 2, "author")
    learner.mark(0, 2, 4, "title")
    with pytest.raises(RuleError) as refusal:
        learner.mark(0, 4, 5, "author")
    error = refusal.value
    assert error.reason == (
        "There can be only one run of author, and it is at “Abe, Bo,” (positions 0 to 1)."
    )
    assert (error.variables, error.rules) == ([0, 1], ["FieldOnce(field='author')"])
    learner.mark(0, 2, 5, "title")
    with pytest.raises(RuleError, match=r"this parts “on” \(position 2\) from “Cruz,”"):
        learner.correct(0, 3, "year")


@pytest.mark.parametrize(
    ("rule", "label", "reason"),
    [
        (al.BIO(), "I-PER", "No PER comes before position 1"),
        (al.Requires("B-PER", "B-LOC"), "B-PER", "Any B-PER needs a B-LOC"),
        (al.Forbid("B-PER", at=1), "B-PER", "no B-PER at position 1"),
        (al.Follows("B-PER", ["B-LOC"]), "B-PER", "only directly after B-LOC"),
    ],
)
def test_each_rule_has_a_sentence(rule, label, reason):
    learner = al.ActiveLearner(model(rule, labels=IOB2), [np.eye(2)], [["O", None]])
    with pytest.raises(RuleError, match=reason):
        learner.correct(0, 1, label)


def test_the_history_has_a_row_for_each_action():
    learner = al.ActiveLearner(model(), X, text=TOKENS)
    answer(learner, 1)
    learner.tell(blank(3, list(range(len(GOLD[3])))), GOLD[3])
    learner.mark(4, 0, 1, "author")
    learner.undo()
    rows = list(learner._session.actions())[::-1]
    assert [(row.get("action", row["event"]), row["undone"]) for row in rows] == [
        ("answer", False),
        ("answer", False),
        ("mark", True),
    ]
    assert (rows[1]["tokens"], rows[1]["labels"], learner.y[3]) == (TOKENS[3], GOLD[3], GOLD[3])


def test_too_many_added_labels_are_refused():
    learner = chain()
    with pytest.raises(ValueError, match="1,000"):
        learner.add_label(*(f"B-{k}" for k in range(5000)))
    assert learner.labels == IOB2


def test_an_added_type_keeps_its_name_or_is_refused():
    learner = tagging()
    with pytest.raises(ValueError, match="add 'cell', or both 'B-B-cell' and 'I-B-cell'"):
        learner.add_label("B-cell")
    learner.add_label("E-mail", "B-B-cell", "I-B-cell")
    assert learner.labels[5::2] == ["B-E-mail", "B-B-cell"]


def test_an_iterator_is_no_instance():
    with pytest.raises(ValueError, match="lists of tokens"):
        tagging([iter(["Ada"]), ["Bo"]])
