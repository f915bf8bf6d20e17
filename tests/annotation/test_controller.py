import re
import threading

import numpy as np
import pytest
import toy_structures as toys
from toy_citations import GOLD, LABELS, TOKENS, X, model
from toy_news import IOB2, NAMES, SENTENCES

import alcore as al
from alcore.annotation.session import Session
from alcore.annotation.state.sheet import blank
from alcore.annotation.widget import agenda
from alcore.annotation.widget.choices import Choices
from alcore.data.spans import span_labels


class User:
    """Works a widget through the messages that its page sends."""

    def __init__(self, learner, questions=None, check_every=None):
        self.learner = learner
        self.widget = learner.widget(questions, check_every=check_every)

    @property
    def view(self):
        return self.widget.question

    @property
    def marks(self):
        """The spans on the screen, each with the name of its label."""
        names, hidden = self.view["names"], (None, self.view["nothing"])
        return [(a, b, names[k]) for a, b, k, _ in self.view["marks"] if k not in hidden]

    @property
    def asked(self):
        """The instance, and the words that the selection starts on."""
        return self.view["instance"], " ".join(self.view["words"][slice(*self.view["target"])])

    @property
    def status(self):
        self.widget.controller.queue.wait()
        return self.widget.progress

    def do(self, action, **details):
        self.widget.controller.act({"do": action, "id": 0, "serial": self.view["serial"]} | details)
        return self.view["reply"]

    def pick(self, name, *where, **details):
        """Label one span or variable."""
        choice = self.view["names"].index(name)
        return self.do("save", marks=[[*(where or self.view["target"]), choice]], **details)

    def save(self, *spans):
        """Save the whole passage with these spans, or else as it is shown."""
        marks = [mark[:3] for mark in self.view["marks"]]
        if spans:
            free = [
                p
                for p in range(len(self.view["words"]))
                if not any(a <= p < b for a, b, _ in spans)
            ]
            marks = [(a, b, self.view["names"].index(name)) for a, b, name in spans]
            marks += [(p, p + 1, self.view["nothing"]) for p in free]
        return self.do("save", marks=marks)

    def answer(self):
        return self.pick(GOLD[self.view["instance"]][self.view["target"][0]])

    def history(self, word="", label=""):
        return self.do("history", word=word, label=label)["rows"]


def citations(*rules, pool=X, y=None, text=TOKENS, check_every=None, **options):
    return User(al.ActiveLearner(model(*rules), pool, y, text=text, **options), None, check_every)


def names(*asked, known=20, unit="span", text="Ada King lives in New York .", **options):
    """The user is asked about the text first."""
    corpus = al.read([text.split(), *SENTENCES[:40]])
    y = [None, *NAMES[:known], *[None] * (40 - known)]
    learner = al.ActiveLearner(al.Tagger(["PER", "LOC"]), corpus, y, unit=unit, **options)
    return User(learner, [blank(0, list(asked))] if asked else None)


ADA = ["B-PER", "I-PER", "O", "O", "B-LOC", "I-LOC", "O"]


def test_the_whole_pool_can_be_labelled_and_the_last_answer_undone(monkeypatch):
    monkeypatch.setattr(agenda, "AHEAD", 2)
    user = citations(al.EachFieldOnce(), pool=X[:5], text=TOKENS[:5], check_every=3)
    while not user.view["isDone"]:
        assert "error" not in user.answer()
    assert user.learner.y == GOLD[:5]
    assert user.status["advice"] == ""
    user.do("undo")
    assert user.learner.y[user.view["instance"]][user.view["target"][0]] is None


def test_questions_keep_coming_while_retraining_is_stuck(monkeypatch):
    stuck, release, scores = threading.Event(), threading.Event(), al.Perceptron.local_scores
    main = threading.current_thread()

    def slow_scores(self, batch):
        if threading.current_thread() is not main and len(batch) == len(X):
            stuck.set()
            assert release.wait(60)
        return scores(self, batch)

    monkeypatch.setattr(al.Perceptron, "local_scores", slow_scores)
    user = citations(y=GOLD[:1] + [None] * 29)
    first = user.widget.controller.queue.round
    assert stuck.wait(60)
    for _ in range(20):
        user.answer()
    assert user.widget.controller.queue.round is first
    assert user.widget.progress["counts"].startswith(f"{20 + len(GOLD[0])} labelled")
    assert user.widget.progress["busy"]
    shown = user.view["serial"], user.marks
    release.set()
    assert not user.status["busy"]
    trained = user.widget.controller.queue.round.model
    assert np.array_equal(trained.weights_, user.learner.model.weights_)
    user.do("look")
    assert (user.view["serial"], user.marks) == shown


def test_a_failed_retraining_is_shown_and_loses_nothing():
    user = citations(query=lambda pool: pool.margin if not pool.revealed.any() else 1 / 0)
    user.answer()
    assert "Retraining failed: division by zero" in user.status["advice"]
    user.answer()
    assert user.status["counts"].startswith("2 labelled")


def test_an_answer_is_not_called_unsaved_when_only_the_next_question_fails(monkeypatch):
    monkeypatch.setattr(agenda, "AHEAD", 1)
    user = citations(query=lambda pool: pool.margin if not pool.revealed.any() else int("x"))
    assert user.answer()["error"].startswith("That is done, but")
    assert any(map(any, user.learner.y))


def test_a_passage_is_one_answer_and_an_undo_shows_it_again_with_its_corrections():
    user = names(0, unit="instance")
    assert (user.view["isWhole"], user.marks) == (True, [(0, 2, "PER"), (4, 6, "LOC")])
    user.save((1, 2, "LOC"))
    assert user.learner.y[0] == ["O", "B-LOC", *"OOOOO"]
    user.do("undo")
    assert (user.learner.y[0], user.marks) == ([None] * 7, [(1, 2, "LOC")])


def test_spans_are_asked_one_at_a_time_and_only_that_one_is_suggested_or_skipped():
    user = names(1, 4)
    assert (user.asked, user.marks) == ((0, "Ada King"), [(0, 2, "PER")])
    user.do("skip")
    assert user.asked == (0, "New York")
    assert "1 skipped" in user.status["counts"]
    user.pick("no entity", 2, 4)
    assert user.asked == (0, "New York")
    user.pick("LOC")
    assert user.learner.y[0] == [None, None, "O", "O", "B-LOC", "I-LOC", None]


def test_without_a_basis_nothing_is_suggested_and_types_have_no_prefix():
    user = names(1, known=0, unit="instance")
    assert (user.view["names"], user.marks) == (["no entity", "PER", "LOC"], [])
    user.save()
    assert user.learner.y[0] == ["O"] * 7


@pytest.mark.parametrize(
    "text", ["Ada King lives in St . Louis now . " * 20, "Eva Li saw Bo " * 40]
)
def test_the_windows_of_a_long_instance_cover_it_and_cut_no_span(text):
    user, shown = names(0, unit="instance", text=text), {}
    while user.view["instance"] == 0:
        start, end = user.view["variables"]
        assert end - start == len(user.view["words"]) <= len(user.view["wordKeys"])
        # It begins a sentence, or else with words that were seen, as a span may cross the cut.
        assert start in (0, *shown) or text.split()[start - 2 : start] == ["now", "."]
        shown |= enumerate(span_labels(user.marks, end - start), start)
        user.save()
        assert user.learner.y[0] == [shown.get(t) for t in range(len(text.split()))]
    assert None not in user.learner.y[0]


def test_with_many_types_a_passage_is_shorter_so_that_each_word_has_a_key():
    corpus = al.read([["Eva", "Li", "saw", "Bo"] * 12])
    user = User(al.ActiveLearner(al.Tagger(list("ABCDEFGHIJKL")), corpus, unit="instance"))
    while not user.view["isDone"]:
        assert 12 <= len(user.view["words"]) <= len(user.view["wordKeys"]) < 48
        user.save()
    assert None not in user.learner.y[0]


def test_a_search_asks_about_the_part_of_a_long_instance_that_has_the_word():
    text = "a zebrafish swam by " * 30 + "the Zebra " + "and so on " * 30
    user = names(unit="instance", text=text)
    user.do("switch", tab="search", word="zebra")
    assert user.asked == (0, "Zebra")
    start, end = user.view["variables"]
    assert user.save()["note"] == "That was the last passage of this search."
    assert [t for t, label in enumerate(user.learner.y[0]) if label] == [*range(start, end)]


def test_a_passage_has_its_documents_name_spacing_and_surroundings():
    text = "It rained.  Dr. O'Brien (of Oslo) left. So did Bo."
    corpus = al.read([{"id": "a.txt", "text": text}], tokenizer="words", sentences=True)
    view = User(al.ActiveLearner(al.Tagger(["PER"]), corpus), [blank(1, [0])]).view
    shown = "".join(map(str.__add__, view["gaps"], view["words"]))
    assert (view["before"], shown, view["after"]) == ("It rained.", text[12:39], "So did Bo.")
    assert view["document"] == "a.txt"


@pytest.mark.parametrize(
    ("labels", "written"),
    [
        (IOB2[:3], "B-PER I-PER I-PER B-PER"),
        (["O", "B-PER", "I-PER", "L-PER", "U-PER"], "B-PER I-PER L-PER U-PER"),
    ],
)
def test_types_are_written_in_the_scheme_of_the_labels(labels, written):
    learner = al.ActiveLearner(model(labels=labels), X[:1], text=TOKENS[:1])
    user = User(learner, [blank(0, [5])])
    user.pick("PER", 2, 5)
    user.pick("PER", 0, 3)
    user.pick("PER", 3, 4)
    assert learner.y[0][:5] == [*written.split(), None]
    user.do("add", word="LOC")
    assert learner.labels[len(labels) :] == [x.replace("PER", "LOC") for x in labels[1:]]


def test_a_barred_label_is_refused_with_the_other_run_and_can_be_overruled():
    learner = al.ActiveLearner(model(al.AtMostOne("year")), X, text=TOKENS)
    user = User(learner, [blank(0, [0, 1])])
    user.pick("year")
    assert user.view["barred"] == [LABELS.index("year")]
    reply = user.pick("year")
    assert TOKENS[0][0] in reply["error"]
    assert (reply["canOverrule"], learner.y[0][1]) == (True, None)
    assert "error" not in user.pick("year", overrule=True)
    assert learner.y[0][:2] == ["year", "year"]


def test_an_answer_to_a_passage_that_has_changed_is_refused():
    user = names(0, unit="instance")
    user.learner.mark(0, 0, 1, "LOC")
    assert "changed elsewhere" in user.save()["error"]
    assert (user.learner.y[0][:2], user.marks[0]) == (["B-LOC", None], (0, 1, "LOC"))


def test_an_answer_that_cannot_be_saved_keeps_its_question(tmp_path):
    user = citations(path=tmp_path / "log")
    serial = user.view["serial"]
    (tmp_path / "log").unlink()
    assert user.answer()["error"].startswith("Not saved")
    assert user.view["serial"] == serial


@pytest.mark.parametrize("unit", ["instance", "span"])
def test_the_history_is_searched_by_word_and_label_and_an_answer_changed(unit):
    user = names(0, known=0, unit=unit)
    user.learner.mark(0, 0, 2, "LOC")
    user.learner.mark(0, 4, 6, "LOC")
    terms = [(), ("KING lives",), ("york", "LOC"), ("lives", "LOC"), ("", "PER"), ("Oslo",)]
    assert [len(user.history(*own)) for own in terms] == [1, 1, 1, 0, 0, 0]
    (row,) = user.history("king")
    user.do("open", instance=row["instance"], variable=row["variable"])
    assert (user.view["kind"], user.asked) == ("history", (0, "Ada King"))
    user.save((0, 2, "PER"), (4, 6, "LOC")) if unit == "instance" else user.pick("PER")
    assert (user.view["kind"], user.learner.y[0][:2]) == ("ask", ["B-PER", "I-PER"])


def test_undo_takes_back_every_kind_of_answer():
    user, states = names(0, 3, 5), []
    for action, marks in [("save", [[0, 2, 1]]), ("save", [[0, 1, None]]), ("skip", [])]:
        states.append((user.learner.y, user.status["counts"], user.asked))
        user.do(action, marks=marks)
    while states:
        user.do("undo")
        assert (user.learner.y, user.status["counts"], user.asked) == states.pop()
    assert user.do("undo")["note"] == "There is nothing to undo."


@pytest.mark.parametrize("fitted", [None, "Tagger", "Perceptron"])
def test_an_audit_has_no_suggestions_and_gives_the_measure_of_the_report(monkeypatch, fitted):
    monkeypatch.setattr(agenda, "BATCH", 3)
    user = names()
    if fitted:
        plain = model(labels=IOB2).fit([*map(al.token_features, SENTENCES[:20])], NAMES[:20])
        template = user.learner.model if fitted == "Tagger" else plain
        user = User(al.ActiveLearner(template, al.read(SENTENCES[40:60])))
    user.do("switch", tab="audit")
    user.do("undo")
    assert (user.view["kind"], user.learner.audit()) == ("ask", [])
    user.do("switch", tab="audit")
    for left in (3, 2, 1):
        assert (user.view["kind"], user.view["left"], user.marks) == ("audit", left, [])
        n = len(user.view["words"])
        reply = user.save((0, user.view["words"].index(".") - 3, "PER"), (n - 2, n - 1, "LOC"))
    assert (user.view["kind"], reply["note"][:17]) == ("ask", "The audit is done")
    report = user.learner.report()
    score, *notes = user.status["measure"]
    assert score.startswith(
        "F1 {:.0f} (95% interval {:.0f} to {:.0f})".format(*100 * np.array(report.f1))
    )
    assert notes == report.notes
    rows = user.do("errors")["rows"]
    assert [row["instance"] for row in rows] == report.errors["instance"].tolist()


def test_an_audit_without_entities_has_no_score_and_says_why():
    user = names(known=0, unit="instance")
    user.save()
    user.do("switch", tab="audit")
    user.save()
    assert not re.search(r"\bnan\b", user.status["measure"][0])


@pytest.mark.parametrize("unit", ["instance", "span"])
def test_a_review_offers_the_models_opinion_and_leaves_a_mend_alone(unit):
    learner = names(known=40, unit=unit).learner
    learner.mark(0, 4, 5, "O")
    learner.mark(0, 5, 6, "PER")
    user = User(learner, [own for own in learner.review(400) if own.instance == 0])
    assert (user.view["kind"], user.view["left"]) == ("review", 2)
    assert [own["name"] for own in user.view["opinions"]] == ["the model"]
    user.save((0, 2, "PER"), (4, 6, "LOC")) if unit == "instance" else user.pick("LOC", 4, 6)
    assert (user.view["isDone"] or user.view["kind"] == "ask", learner.y[0][4:6]) == (
        True,
        ADA[4:6],
    )


def merged(folder, unit):
    """Two people differ about both names, and nothing else is left to ask."""
    tagger, corpus = (
        al.Tagger(["PER", "LOC"]),
        al.read([["Ada", "King", "lives", "in", "New", "York", "."]]),
    )
    for name, kind in {"Ana": "PER", "Bo": "LOC"}.items():
        with al.ActiveLearner(tagger, corpus, name=name, path=folder / name) as learner:
            for span in (0, 2, kind), (2, 4, "O"), (4, 6, kind), (6, 7, "O"):
                learner.mark(0, *span)
    learner = al.ActiveLearner(tagger, corpus, unit=unit)
    learner.merge(folder / "Ana", folder / "Bo")
    return learner


def test_conflicts_come_unasked_and_one_that_is_skipped_still_counts(tmp_path):
    user = User(merged(tmp_path, "span"))
    said = [(own["name"], own["key"], own["marks"]) for own in user.view["opinions"]]
    assert said == [("Ana", "1", [(0, 2, 1)]), ("Bo", "2", [(0, 2, 2)])]
    user.do("save", marks=said[0][2])
    user.do("skip")
    assert (user.view["isDone"], user.status["conflicts"]) == (True, 1)
    user.do("switch", tab="conflict")
    user.pick("LOC")
    assert (user.learner.y, user.status["conflicts"]) == ([ADA], 0)


def test_conflicts_are_counted_without_listing_them_after_each_answer(tmp_path, monkeypatch):
    user = User(merged(tmp_path, "span"))
    with monkeypatch.context() as patch:
        patch.delattr(Session, "conflicts")
        user.pick("PER")
        assert user.status["conflicts"] == 1
    user.do("undo")
    assert user.status["conflicts"] == 2


def test_a_whole_passage_shows_its_conflicts_and_never_saves_them_as_no_entity(tmp_path):
    user = User(merged(tmp_path, "instance"))
    user.do("open", instance=0, variable=2)
    assert [a for a, _, _, state in user.view["marks"] if state == "conflict"] == [0, 1, 4, 5]
    assert len(user.view["opinions"]) == 4
    assert "no label yet" in user.save()["error"]
    user.save((0, 2, "PER"), (4, 6, "LOC"))
    assert (user.learner.y, user.learner.conflicts()) == ([ADA], [])


@pytest.mark.parametrize("tab", ["ask", "audit"])
@pytest.mark.parametrize("way", ["save", "skip"])
def test_a_passage_that_a_new_type_opens_again_comes_once(tab, way):
    user = names(known=0, unit="instance")
    user.do("switch", tab=tab)
    i = user.view["instance"]
    user.save((0, 1, "PER"))
    user.do("add", word="ORG")
    user = User(user.learner, [blank(i, [1], kind=tab)])
    assert (user.view["instance"], user.marks[0]) == (i, (0, 1, "PER"))
    user.save((0, 1, "PER"), (2, 3, "ORG")) if way == "save" else user.do("skip")
    assert user.view["instance"] != i
    assert user.learner.y[i][0] == "B-PER"


def test_the_widget_follows_added_labels_and_data():
    user = citations(pool=X[:1], text=TOKENS[:1], unit="instance")
    serial = user.view["serial"]
    assert "already" in user.do("add", word="year")["error"]
    user.do("add", word=" editor ")
    assert user.view["serial"] == serial  # so the page keeps its corrections
    user.pick("editor", 0, len(TOKENS[0]))
    assert user.view["isDone"]
    user.learner.add_data(X[1:2], text=TOKENS[1:2])
    user.do("look")
    assert (user.view["instance"], user.learner.y[0][0]) == (1, "editor")


def test_spot_checks_are_counted_apart_from_the_other_questions():
    user, verdicts = citations(y=GOLD[:1] + [None] * 29, check_every=2), []
    assert user.status["measure"] == ["No measure yet: answer an audit to get one"]
    for _ in range(12):
        if user.view["isCheck"]:
            t = user.view["target"][0]
            verdicts.append((t, t + 1, GOLD[user.view["instance"]][t]) in user.marks)
        user.answer()
    assert f"{sum(verdicts)} of 6 suggested labels were right" in user.status["measure"][0]


def test_the_advice_to_stop_survives_reopening(tmp_path):
    user = citations(unit="instance", path=tmp_path / "log")
    assert "go on" in user.status["advice"]
    for i in range(28):
        for t, label in enumerate(GOLD[i]):
            user.learner.correct(i, t, label)
    user.learner.close()
    assert "you can stop" in citations(path=tmp_path / "log").status["advice"]


@pytest.mark.parametrize("name", toys.MAKERS)
def test_each_structure_is_answered_in_its_view_and_found_in_the_history(name, tmp_path):
    template, X, text = toys.MAKERS[name](tmp_path)
    user = User(al.ActiveLearner(template, X, text=text))
    while not user.view["isDone"]:
        assert (user.view["view"], user.view["hasText"]) == (name, True)
        (start, end), i = user.view["target"], user.view["instance"]
        t = end * (end - 1) // 2 + start if name == "phrases" else user.view["variables"][0] + start
        choices = Choices.of(
            template.structure, {"target": text.target[i]} if name == "links" else None
        )
        assert "error" not in user.pick(choices.name(text.y[i][t]))
    assert user.learner.y == text.y
    word = {"roles": "wanted", "phrases": "old ferry", "links": "gato", "documents": "bake"}[name]
    assert user.history(word)
    assert not user.history("nowhere")
    assert not User(al.ActiveLearner(template, X)).view["hasText"]


@pytest.mark.parametrize(
    ("name", "first", "second", "said"),
    [
        (
            "links",
            ("gato", 1, 2),
            ("gato", 2, 3),
            "“white” and “cat” cannot both be linked to “gato”",
        ),
        ("phrases", ("NP", 0, 3), ("VP", 2, 4), "“The old ferry” and “ferry left” would cross"),
    ],
)
def test_a_clash_is_told_in_the_words_of_the_text(name, first, second, said, tmp_path):
    template, X, text = toys.MAKERS[name](tmp_path)
    user = User(al.ActiveLearner(template, X, text=text), [blank(0, [0])])
    user.pick(*first)
    assert said in user.pick(*second)["error"]


def test_a_treebanks_brackets_show_as_brackets():
    words = [["-LRB-", "Bo", "-RRB-"]]
    learner = al.ActiveLearner(
        al.Perceptron(al.Tree(["NP"])), [al.span_features(*words)], text=words
    )
    assert User(learner).view["words"] == ["(", "Bo", ")"]


@pytest.mark.parametrize("n", [3, 45, 70])
def test_keys_are_distinct_and_never_move(n):
    labels = ["author", "title", "tech", "A0", "AM-LOC", *map(str, range(70))]
    keys = Choices.of(al.Chain(labels[:n])).keys()
    assert keys[:5] == ["a", "t", "1", "0", "l"][:n]
    assert keys == Choices.of(al.Chain(labels)).keys()[:n]
    assert len(set(keys) - {""}) == min(n, 62)


def test_a_type_has_its_initial_and_no_word_has_that_key():
    choices = Choices.of(al.Tagger(["PER", "ORG"]).structure)
    assert choices.keys() == ["-", "p", "o"]
    opinions, words = choices.spare_keys(2)
    assert not {*"pPoO", *opinions} & {*words}


def test_without_a_path_the_same_cell_resumes_the_widgets_answers(tmp_path):
    first = citations()
    first.answer()
    first.learner.close()
    again = citations()
    (log,) = tmp_path.glob("answers-*.jsonl")
    assert again.learner.y == first.learner.y
    assert "1 given" in repr(again.learner)
    assert log.name in str(again.status)


def test_a_widgets_log_is_never_passed_over_in_silence():
    def opened(**options):
        return al.ActiveLearner(model(**options), X, text=TOKENS)

    with opened() as learner:
        learner.correct(0, 0, "year")
        User(learner).learner.correct(0, 0, "author")
    with opened() as learner:
        with pytest.raises(ValueError, match=r"path='answers-\w+\.jsonl' to carry on"):
            al.save_model(learner.model, "model")
        learner.correct(0, 0, "year")  # the same cell again
        assert User(learner).learner.y[0][0] == "author"
    late, other_task = opened(), opened(labels=["job"])
    late.audit(3)
    for learner in late, other_task:
        with pytest.raises(ValueError, match=r"does not fit: .* to carry on from it"):
            learner.widget()
