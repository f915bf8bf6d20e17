from copy import deepcopy

import pytest
from toy_citations import GOLD, X, model, truth
from toy_news import NAMES, SENTENCES

import alcore as al
from alcore.annotation.state.sheet import blank
from alcore.data.spans import spans


def test_wrong_labels_come_first_and_only_once(tmp_path):
    y = deepcopy(GOLD)
    y[4][0], y[9][-1] = "year", "title"
    with al.ActiveLearner(model(), X, y, path=tmp_path / "log") as learner:
        first, second = sorted(learner.review(2), key=lambda question: question.instance)
        assert (first.instance, first.variables, first.suggestion) == (4, [0], ["author"])
        assert (second.instance, second.variables[-1]) == (9, len(y[9]) - 1)
        learner.tell(first, truth(first))
        learner.skip(second)
    again = al.ActiveLearner(model(), X, y, path=tmp_path / "log")
    assert (again.y[4], again.y[9]) == (GOLD[4], y[9])
    places = [(q.instance, q.variables) for q in again.review(999)]
    assert (4, [0]) not in places
    assert (9, second.variables) not in places


@pytest.mark.parametrize("mistake", ["type", "end"])
def test_a_wrong_span_is_found_with_the_right_one(mistake):
    learner = al.ActiveLearner(al.Tagger(["PER", "LOC"]), SENTENCES, unit="span")
    i = next(i for i, row in enumerate(SENTENCES) if row[0] == "Ada")
    for j, labels in enumerate(NAMES[:60]):
        for span in spans(labels) if j != i else ():
            learner.mark(j, *span)
            learner.mark(j, span[1], span[1] + 1, "O")
    learner.mark(i, 0, *((2, "LOC") if mistake == "type" else (1, "PER")))
    (question,) = learner.review(1)
    assert (question.instance, question.span) == (i, (0, 2, "PER"))


def test_the_audit_is_not_reviewed_and_one_instance_has_no_judge():
    learner = al.ActiveLearner(model(), X)
    for question in learner.audit(5):
        learner.tell(question, truth(question))
    learner.tell(question := learner.ask()[0], truth(question))
    assert learner.review() == []


@pytest.mark.parametrize("action", ["lengthen", "accept"])
def test_what_was_reviewed_does_not_return_but_what_was_changed_can_be(action):
    def opened():
        return al.ActiveLearner(al.Tagger(["PER", "LOC"]), SENTENCES[:12], unit="span", path="log")

    def places(learner):
        return {(q.instance, q.variables[0]) for q in learner.review(99)}

    i = next(i for i, labels in enumerate(NAMES) if labels[1] == "I-PER")
    with opened() as learner:
        for j in range(12):
            learner.mark(j, 0, 1, "LOC")
            learner.mark(j, 0, 1, "PER")
        assert places(learner) == {(j, 0) for j in range(12)}
        if action == "lengthen":
            learner.mark(i, 0, 2, "PER")
        else:
            whole = blank(i, list(range(len(NAMES[i]))))
            learner.tell(whole, ["B-PER", "O", *NAMES[i][2:]])
    assert places(opened()) == {(j, 0) for j in range(12) if j != i}
