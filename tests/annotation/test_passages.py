"""Questions about whole passages, searches, added types, and the results of the work."""

import re

import numpy as np
import pytest
from toy_citations import GOLD, X, model
from toy_news import NAMES, SENTENCES, news

import alcore as al
from alcore.annotation.quality.scoring import mistakes
from alcore.data.corpus import Corpus
from alcore.data.spans import spans
from alcore.selection.units import unit_for


def tagging(pool=SENTENCES, types=("PER", "LOC"), unit="instance", **options):
    return al.ActiveLearner(al.Tagger(types), pool, unit=unit, **options)


def answer(learner, questions, gold=NAMES, types=("PER", "LOC")):
    for question in questions:
        learner.tell(question, spans=[x for x in spans(gold[question.instance]) if x[2] in types])
    return [question.instance for question in questions]


def test_a_passage_is_answered_by_its_spans_and_its_suggestion_can_be_accepted():
    learner = tagging()
    assert learner.ask()[0].spans == []
    for i in answer(learner, learner.ask(30)):
        assert learner.y[i] == NAMES[i]
    (question,) = learner.ask()
    assert question.spans == spans(question.suggestion) != []
    learner.tell(question, spans=question.spans)
    assert learner.y[question.instance] == question.suggestion
    learner.undo()
    assert set(learner.y[question.instance]) == {None}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "either a list of labels"),
        ({"labels": ["O"]}, "unit='span'"),
        ({"spans": (0, 1, "PER")}, "list of"),
        ({"spans": [(0, 2, "PER"), (1, 3, "LOC")]}, "overlaps"),
        ({"spans": [(0, 99, "PER")]}, "end must be"),
        ({"spans": [(0, 1, "ORG")]}, "unknown type"),
    ],
)
def test_a_bad_answer_about_a_passage_changes_nothing(arguments, message):
    learner = tagging(SENTENCES[:1])
    with pytest.raises(ValueError, match=message):
        learner.tell(learner.ask()[0], **arguments)
    assert set(learner.y[0]) == {None}


def test_spans_must_cover_a_passage_whose_fields_have_no_outside():
    learner = al.ActiveLearner(model(), [np.eye(3)], unit="instance")
    with pytest.raises(ValueError, match="cover all 3"):
        learner.tell(learner.ask()[0], spans=[(0, 2, "author")])
    learner.tell(learner.ask()[0], spans=[(0, 2, "author"), (2, 3, "year")])
    assert learner.y == [["author", "author", "year"]]


def test_a_log_is_resumed_with_the_other_unit():
    with tagging(SENTENCES[:3], unit="span", path="log") as learner:
        learner.mark(0, *(name := spans(NAMES[0])[0]))
    with tagging(SENTENCES[:3], path="log") as learner:
        (question,) = [q for q in learner.ask(3) if q.instance == 0]
        assert (question.spans[0], question.variables[0]) == (name, name[1])
        answer(learner, [question])
    learner = tagging(SENTENCES[:3], unit="span", path="log")
    assert learner.y[0] == NAMES[0]
    assert {question.instance for question in learner.ask(99)} == {1, 2}


def test_passages_from_before_a_new_type_come_back_and_do_not_teach_against_it():
    with tagging(types=["PER"], path="log") as learner:
        old = answer(learner, learner.ask(40), types=["PER"])
        learner.add_label("LOC")
        new = answer(learner, learner.ask(8))
    learner = tagging(types=["PER"], path="log")
    assert al.span_f1(NAMES, learner.model.predict(SENTENCES), average=None)["LOC"] > 0.8
    found = learner.entities().query("label == 'LOC' and document in @old")
    assert len(found) > 30
    assert set(found.source) == {"predicted"}
    first, second = learner.ask(2)
    assert {first.instance, second.instance} <= {*old} - {*new}
    assert first.spans == spans(NAMES[first.instance])
    learner.skip(first)
    learner.tell(second, spans=second.spans[:1])
    assert not {first.instance, second.instance} & {q.instance for q in learner.ask(99)}
    assert len(learner.search("Oslo", 99)) >= sum("Oslo" in SENTENCES[i] for i in old) - 2 > 0


TEXTS = [
    "Ms O'Brien left St. Louis.",
    "O’Brien came",
    "昨日、山田さんが来た。",
    "Cafe\u0301s by the cafe\u0301",
    "Brienne has an M16",
]


@pytest.mark.parametrize(
    ("what", "expected"),
    [
        ("o'brien", {0, 1}),
        ("St.  Louis", {0}),
        ("山田", {2}),
        ("café", {3}),
        ("Brien", {0, 1}),
        ("rien", set()),
        ("M.6", set()),
        (re.compile(r"M\d+"), {4}),
    ],
)
def test_a_search_finds_text_as_it_is_written(what, expected):
    learner = tagging(al.read(TEXTS, tokenizer="words"))
    assert {question.instance for question in learner.search(what)} == expected


def test_a_search_asks_about_the_match_and_not_once_that_is_settled():
    learner = tagging(al.read(TEXTS, tokenizer="words"), unit="span")
    (question,) = learner.search("Louis")
    learner.mark(0, question.variables[0] - 2, question.variables[0] + 1, "LOC")
    assert learner.entities(predict=False).text.tolist() == ["St. Louis"]
    assert learner.search("Louis") == []
    for what in " ", 3, (0, 1), (0, 1, 99):
        with pytest.raises(ValueError, match=r"search|end must"):
            learner.search(what)


def test_a_search_finds_the_like_of_a_span_and_nothing_of_the_audit():
    tokens, gold = news(200)
    documents = np.arange(200) // 5
    learner = tagging(Corpus(tokens, [[None] * len(x) for x in gold], documents=[*documents]))
    found = {question.instance for question in learner.search(".", 999)}
    audited = [question.instance for question in learner.audit(30)]
    assert len(found) == 160
    assert not {*documents[audited]} & {*documents[[*found]]}
    i = next(i for i in sorted(found) if "Lima" in tokens[i])
    alike = learner.search((i, len(tokens[i]) - 2, len(tokens[i]) - 1), 5)
    assert [tokens[question.instance][-2] for question in alike] == ["Lima"] * 5
    with pytest.raises(ValueError, match="the audit's"):
        learner.search((audited[0], 0, 1))


def test_each_mistake_has_its_kind():
    true = [(0, 2, "A"), (3, 4, "A"), (5, 7, "A"), (8, 9, "A"), (12, 13, "B")]
    found = [(0, 1, "A"), (3, 4, "B"), (6, 8, "B"), (10, 11, "A"), (12, 13, "B")]
    assert list(mistakes(true, found)) == [
        ("wrong ends", true[0], found[0]),
        ("wrong type", true[1], found[1]),
        ("wrong ends and type", true[2], found[2]),
        ("missed", true[3], None),
        ("false find", None, found[3]),
    ]


def test_errors_lie_in_their_documents_and_the_final_model_learns_from_them():
    texts = {f"d{i}": f"  {' '.join(tokens)}" for i, tokens in enumerate(SENTENCES)}
    learner = tagging(al.read([{"id": k, "text": x} for k, x in texts.items()], tokenizer="words"))
    audited = answer(learner, learner.audit(30))
    answer(learner, learner.ask(1))
    report = learner.report()
    wrong = report.errors.dropna(subset="label")
    assert len(wrong.groupby(["instance", "first"])) == round(60 * (1 - report.recall.estimate)) > 0
    for row in wrong.itertuples():
        assert texts[row.document][row.start : row.end] == row.text
        assert f"[{row.text}]" in row.context
        assert (row.first, row.stop, row.label) in spans(NAMES[row.instance])
    final = learner.final_model()
    assert final.score([SENTENCES[i] for i in audited], [NAMES[i] for i in audited]) == 1
    assert learner.report().errors.equals(report.errors)
    table = learner.entities(predict=final)
    assert [texts[x.document][x.start : x.end] for x in table.itertuples()] == [*table.text]
    assert table.groupby("source").size()[["audit", "given"]].tolist() == [60, 2]
    assert ((table.confidence < 1) == (table.source == "predicted")).all()
    assert len(learner.entities(predict=False)) == 62


@pytest.mark.parametrize("is_tagger", [False, True])
def test_the_widgets_measure_of_a_fitted_model_is_the_report(is_tagger):
    fitted, pool, gold = (
        (al.Tagger(["PER", "LOC"]), SENTENCES, NAMES) if is_tagger else (model(), X, GOLD)
    )
    learner = al.ActiveLearner(fitted.fit(pool[:9], gold[:9]), pool[9:])
    early = learner._session.next_round(1)().model
    for question in learner.audit(5):
        learner.tell(question, gold[9 + question.instance])
    shown, report = learner._session.measure(early), learner.report()
    assert (shown.f1, shown.notes) == (report.f1, report.notes)
    assert shown.f1.estimate > 0.5


def test_an_audit_without_entities_says_so():
    learner = tagging()
    answer(learner, learner.audit(3), types=())
    assert "no entity yet" in str(learner.report())
    assert "nan" not in str(learner.report())


def test_a_review_has_one_question_for_a_missed_name_and_none_after_its_mend():
    learner = tagging()
    answer(learner, learner.ask(80))
    i = next(i for i, row in enumerate(SENTENCES) if row[0] == "Ada")
    learner.mark(i, 1, 2, "O")
    learner.mark(i, 0, 1, "PER")
    (question,) = [q for q in learner.review(10) if q.instance == i and q.variables[0] < 2]
    assert question.spans == spans(NAMES[i])
    learner.tell(question, spans=question.spans)
    assert not learner._session.waiting(question).any()
    assert i not in {question.instance for question in learner.review(999)}


def test_conflicts_show_in_an_audit_and_count_when_skipped():
    ana, ben = (tagging(SENTENCES[:5], path=name, name=name) for name in ("ana", "ben"))
    for who, kind in (ana, "PER"), (ben, "LOC"):
        (question,) = who.audit(1)
        who.tell(question, spans=[(0, 1, kind)])
    ana.merge("ben")
    (question,) = ana.audit()
    assert {name: y[0] for name, y in question.opinions.items()} == {"ana": "B-PER", "ben": "B-LOC"}
    ana.skip(*ana.conflicts())
    assert (ana.conflicts(), len(ana.conflicts(skipped=True)), ana.merge().conflicts) == ([], 1, 1)


def test_agreeing_on_nothing_but_outside_is_agreement():
    ana, ben = (tagging(SENTENCES[:5], path=name, name=name) for name in ("ana", "ben"))
    assert str(ana.merge("ben")).startswith("Nothing was labelled twice")
    for who in ana, ben:
        who.mark(0, 0, 4, "O")
    assert str(ana.merge("ben")).startswith("All that was labelled twice agrees")


def test_a_loop_that_marks_one_span_of_each_passage_is_told_its_remedy(monkeypatch):
    monkeypatch.setattr("alcore.loop.unit_for", lambda model, _, k: unit_for(model, "instance", k))
    learner = al.ActiveLearner(al.Tagger(["PER", "LOC"]), SENTENCES)
    answer(learner, learner.ask(5))
    (question,) = learner.ask()
    learner.mark(question.instance, *question.span)
    with pytest.warns(UserWarning, match=r"spans=.*unit='span'"):
        learner.ask()
