import threading

import numpy as np
import pytest
import toy_structures as toys
from toy_citations import GOLD, LABELS, TOKENS, X, model
from toy_news import IOB2, NAMES, SENTENCES

import alcore as al
from alcore.annotation.state.sheet import blank
from alcore.annotation.widget import agenda, screen
from alcore.annotation.widget.choices import Choices


class User:
    """Works a widget through the messages that its page sends."""

    def __init__(self, learner, questions=None, check_every=None):
        self.learner = learner
        self.widget = learner.widget(questions, check_every=check_every)

    @property
    def view(self):
        return self.widget.question

    @property
    def shown(self):
        return [self.view["names"][k] if k >= 0 else None for k in self.view["values"]]

    @property
    def status(self):
        self.widget.controller.queue.wait()
        return self.widget.progress

    def do(self, action, *where, **details):
        view = self.view
        in_sight = (view.get("first", 0), view.get("first", 0) + len(view.get("values", ())))
        usual = in_sight if action in ("accept", "all") else view.get("selected")
        counts = {"serial": view["serial"], "edition": view["edition"]}
        self.widget.controller.act({"do": action, "range": where or usual, **counts, **details})

    def pick(self, name, *where):
        self.do("choose", *where, choice=self.view["names"].index(name))

    def answer(self):
        self.pick(GOLD[self.view["instance"]][self.view["selected"][0]])

    def search(self, word="", label=""):
        self.do("search", word=word, label=label, count=50)
        return self.widget.history["rows"]


def citations(*rules, pool=X, y=None, text=TOKENS, check_every=None, **options):
    return User(al.ActiveLearner(model(*rules), pool, y, text=text, **options), None, check_every)


def names(*asked, known=20, **options):
    """The user is asked about "Ada King lives in New York ." first."""
    tokens = [["Ada", "King", "lives", "in", "New", "York", "."], *SENTENCES[:40]]
    y = [None, *NAMES[:known], *[None] * (40 - known)]
    learner = al.ActiveLearner(al.Tagger(["PER", "LOC"]), al.read(tokens), y, **options)
    return User(learner, [blank(0, list(asked))] if asked else None)


def test_the_whole_pool_can_be_labelled_and_the_last_answer_undone(monkeypatch):
    monkeypatch.setattr(agenda, "AHEAD", 2)
    user = citations(al.EachFieldOnce(), pool=X[:5], text=TOKENS[:5], check_every=3)
    while "done" not in user.view:
        user.answer()
    assert user.learner.y == GOLD[:5]
    assert user.status["advice"] == ""
    user.do("undo")
    assert user.learner.y[user.view["instance"]][user.view["selected"][0]] is None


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
    assert user.widget.progress["counts"].startswith(f"{20 + len(GOLD[0])} given")
    assert user.widget.progress["busy"]
    shown, i = user.shown, user.view["instance"]
    release.set()
    assert not user.status["busy"]
    trained = user.widget.controller.queue.round.model
    assert np.array_equal(trained.weights_, user.learner.model.weights_)
    user.do("look")
    user.do("all")
    assert user.learner.y[i] == shown


def test_a_failed_retraining_is_shown_and_loses_nothing():
    user = citations(query=lambda pool: pool.margin if not pool.revealed.any() else 1 / 0)
    user.answer()
    assert "Retraining failed: division by zero" in user.status["advice"]
    user.answer()
    assert user.status["counts"].startswith("2 given")


def test_an_instance_is_labelled_key_by_key_and_each_key_is_kept():
    user = citations(y=GOLD[:1] + [None] * 29, unit="instance")
    i, serial = user.view["instance"], user.view["serial"]
    user.pick("year")
    assert (user.view["selected"], user.learner.y[i][0]) == ((1, 2), "year")
    user.pick("title", 1, 3)
    assert user.learner.y[i][:4] == ["year", "title", "title", None]
    assert user.view["serial"] == serial
    shown = user.shown
    user.do("accept")
    assert user.learner.y[i] == shown
    assert user.view["instance"] != i


def test_a_name_of_two_words_is_one_answer_and_types_have_no_prefix():
    user = names(1, known=0)
    assert user.view["names"] == ["no entity", "PER", "LOC"]
    user.pick("PER", 0, 2)
    assert user.learner.y[0][:3] == ["B-PER", "I-PER", None]
    user.do("undo")
    assert (user.view["instance"], user.view["selected"]) == (0, (0, 2))
    assert user.learner.y[0] == [None] * 7


def test_enter_saves_the_asked_spans_whole_and_nothing_else():
    user = names(1, 4)
    assert user.view["targets"] == [(0, 2), (4, 6)]
    user.do("accept")
    assert user.learner.y[0] == ["B-PER", "I-PER", None, None, "B-LOC", "I-LOC", None]


def test_the_selection_follows_what_is_left_of_an_asked_span():
    user = names(5)
    user.pick("PER", 0, 2)
    assert user.view["about"] == "New York"
    user.pick("no entity", 4, 5)
    assert (user.view["about"], user.view["selected"]) == ("York", (5, 6))
    user.learner.mark(0, 5, 6, "LOC")
    user.do("look")
    assert user.view["about"] != "York" or user.view["instance"] != 0


def test_half_a_suggested_span_is_never_accepted():
    user = names(3)
    user.do("confirm", 5, 6)
    user.do("all", 0, 1)
    assert user.learner.y[0] == ["B-PER", "I-PER", None, None, "B-LOC", "I-LOC", None]


def test_only_what_is_in_sight_is_accepted():
    user = names(0, unit="instance")
    user.do("accept", 0, 5)
    assert user.learner.y[0] == ["B-PER", "I-PER", "O", "O", None, None, None]
    assert (user.view["instance"], user.view["selected"]) == (0, (4, 6))


def test_without_a_basis_nothing_is_suggested_and_the_unmarked_is_no_entity():
    user = names(1, known=0)
    assert user.shown == [None] * 7
    user.do("accept")
    assert "no suggestion" in user.view["error"]
    user.pick("LOC", 4, 6)
    user.do("all")
    assert user.learner.y[0] == ["O", "O", "O", "O", "B-LOC", "I-LOC", "O"]


@pytest.mark.parametrize(
    ("labels", "written"),
    [
        (IOB2[:3], "B-PER I-PER I-PER B-PER"),
        (["O", "B-PER", "I-PER", "L-PER", "U-PER"], "B-PER I-PER L-PER U-PER"),
    ],
)
def test_types_are_written_in_the_scheme_of_the_labels(labels, written):
    learner = al.ActiveLearner(model(labels=labels), X[:1], text=TOKENS[:1], unit="instance")
    user = User(learner)
    user.pick("PER", 2, 5)
    user.pick("PER", 0, 3)
    user.pick("PER", 3, 4)
    assert learner.y[0][:5] == [*written.split(), None]


def test_a_barred_label_is_refused_with_the_other_run_and_can_be_overruled():
    user = citations(al.AtMostOne("year"), unit="instance")
    i = user.view["instance"]
    user.pick("year")
    assert user.view["barredSets"][user.view["barred"][1]] == [LABELS.index("year")]
    user.pick("year")
    assert TOKENS[i][0] in user.view["error"]
    assert (list(user.view["others"]), user.learner.y[i][1]) == ([0], None)
    user.do("overrule")
    assert user.learner.y[i][:2] == ["year", "year"]
    assert "error" not in user.view


@pytest.mark.parametrize(("action", "count"), [("skip", "serial"), ("accept", "edition")])
def test_a_key_for_an_earlier_screen_answers_nothing(action, count):
    user = citations()
    stale = {count: user.view[count]}
    user.answer()
    user.do(action, **stale)
    assert "before this question was shown" in user.view["error"]
    assert user.status["counts"].startswith("1 given, 0 inferred, 0 skipped")


def test_an_answer_that_cannot_be_saved_keeps_its_question(tmp_path):
    user = citations(path=tmp_path / "log")
    serial = user.view["serial"]
    (tmp_path / "log").unlink()
    user.answer()
    assert user.view["error"].startswith("Not saved")
    assert user.view["serial"] == serial


def test_the_history_is_searched_by_word_and_label_and_an_answer_changed():
    user = names(0, known=0, unit="instance")
    user.pick("LOC", 0, 2)
    user.pick("LOC", 4, 6)
    user.do("accept")
    assert len(user.search()) == 3
    assert [len(user.search(*terms)) for terms in [("KING",), ("lives", "LOC"), ("", "PER")]] == [
        2,
        0,
        0,
    ]
    row = user.search("ada k", "LOC")[-1]
    assert row["parts"] == [("Ada King", "LOC")]
    user.do("open", instance=row["instance"], variables=row["variables"])
    assert (user.view["kind"], user.view["selected"]) == ("history", (0, 2))
    user.pick("PER")
    user.do("accept")
    assert (user.view["kind"], user.learner.y[0][:2]) == ("ask", ["B-PER", "I-PER"])
    assert [own["state"] for own in user.search("ada")] == ["", "changed since", "changed since"]


def test_undo_takes_back_every_kind_of_answer():
    user = names(0, unit="instance")
    states = []
    for action in [("confirm", 0, 2), ("clear", 0, 1), ("confirm", 4, 5), ("skip",), ("all",)]:
        states.append((user.learner.y, user.status["counts"], user.view["instance"]))
        user.do(*action)
    while states:
        user.do("undo")
        assert (user.learner.y, user.status["counts"], user.view["instance"]) == states.pop()
    user.do("undo")
    assert user.view["note"] == "There is nothing to undo."


def test_an_audit_has_no_suggestions_and_gives_the_measure_of_the_report(monkeypatch):
    monkeypatch.setattr(agenda, "BATCH", 3)
    user = names()
    user.do("switch", kind="audit")
    user.do("undo")
    assert (user.view["kind"], user.learner.audit()) == ("ask", [])
    user.do("switch", kind="audit")
    for left in (3, 2, 1):
        assert (user.view["kind"], user.view["left"], set(user.shown)) == ("audit", left, {None})
        user.pick("PER", 0, 1)
        user.do("accept")
    assert (user.view["kind"], user.view["note"][:17]) == ("ask", "The audit is done")
    f1, low, high = (round(100 * x) for x in user.learner.report().f1)
    assert user.status["measure"].startswith(f"F1 of spans {f1} (95% interval {low} to {high})")
    assert len(user.search()) == 6


def test_a_review_offers_the_opinion_of_the_model_and_enter_keeps_the_answer(monkeypatch):
    monkeypatch.setattr(agenda, "BATCH", 2)
    user = names(known=40)
    user.learner.mark(0, 4, 6, "PER")
    user.do("switch", kind="review")
    assert (user.view["instance"], user.view["targets"], user.shown[4]) == (0, [(4, 6)], "PER")
    assert user.view["opinions"] == [{"name": "the model", "parts": [("New York", "LOC")]}]
    user.do("adopt", name="the model")
    y = user.learner.y
    assert (user.view["kind"], y[0][4:6]) == ("review", ["B-LOC", "I-LOC"])
    user.do("accept")
    assert (user.view["kind"], user.learner.y) == ("ask", y)


def test_conflicts_are_settled_by_an_opinion_or_by_a_mark(tmp_path):
    for name, kinds in {"Ana": ["PER", "PER"], "Bo": ["LOC", "LOC"]}.items():
        user = names(known=0, name=name, path=tmp_path / name)
        user.learner.mark(0, 0, 2, kinds[0])
        user.learner.mark(0, 4, 6, kinds[1])
    user.do("switch", kind="conflict")
    assert "no conflicts" in user.view["note"]
    user.learner.merge(tmp_path / "Ana")
    user.do("switch", kind="conflict")
    said = {own["name"]: own["parts"] for own in user.view["opinions"]}
    assert said == {"Ana": [("Ada King", "PER")], "Bo": [("Ada King", "LOC")]}
    user.do("adopt", name="Ana")
    user.pick("LOC", 4, 6)
    assert user.learner.y[0] == ["B-PER", "I-PER", None, None, "B-LOC", "I-LOC", None]
    assert (user.view["kind"], user.learner.conflicts()) == ("ask", [])


def test_the_widget_follows_added_labels_and_data():
    user = citations(pool=X[:1], text=TOKENS[:1], unit="instance")
    user.learner.add_label("editor")
    user.do("look")
    user.pick("editor", 0, len(TOKENS[0]))
    assert user.view["done"]
    user.learner.add_data(X[1:2], text=TOKENS[1:2])
    user.do("look")
    assert (user.view["instance"], user.learner.y[0][0]) == (1, "editor")


def test_spot_checks_are_counted_apart_from_the_other_questions():
    user, verdicts = citations(y=GOLD[:1] + [None] * 29, check_every=2), []
    assert user.status["measure"] == "No measure yet: answer an audit to get one"
    for _ in range(12):
        if user.view["check"]:
            t = user.view["selected"][0]
            verdicts.append(user.shown[t] == GOLD[user.view["instance"]][t])
        user.answer()
    assert f"{sum(verdicts)} of 6 suggested labels were right" in user.status["measure"]


def test_the_advice_to_stop_survives_reopening(tmp_path):
    user = citations(unit="instance", path=tmp_path / "log")
    assert "go on" in user.status["advice"]
    for i in range(28):
        for t, label in enumerate(GOLD[i]):
            user.learner.correct(i, t, label)
    user.learner.close()
    assert "you can stop" in citations(path=tmp_path / "log").status["advice"]


def test_a_long_instance_is_sent_a_part_at_a_time(monkeypatch):
    monkeypatch.setattr(screen, "PAGE", 20)
    user = citations(pool=[np.ones((200, 1))], text=[list(map(str, range(200)))])
    for to in (0, 104, 199):
        user.do("turn", to=to)
        assert len(user.view["tokens"]) <= 3 * screen.PAGE
        assert user.view["tokens"][to - user.view["first"]] == str(to)


@pytest.mark.parametrize("name", toys.MAKERS)
def test_each_structure_is_answered_in_its_view(name, tmp_path):
    template, X, text = toys.MAKERS[name](tmp_path)
    user = User(al.ActiveLearner(template, X, text=text))
    while "done" not in user.view:
        assert (user.view["scene"]["view"], user.view["hasText"]) == (name, True)
        label = text.y[user.view["instance"]][user.view["selected"][0]]
        user.pick(
            Choices.of(template.structure, user.view["scene"] if name == "links" else None).name(
                label
            )
        )
    assert user.learner.y == text.y
    assert not User(al.ActiveLearner(template, X)).view["hasText"]


@pytest.mark.parametrize("n", [3, 45, 70])
def test_keys_are_distinct_and_never_move(n):
    labels = ["author", "title", "tech", "A0", "AM-LOC", *map(str, range(70))]
    keys = Choices.of(al.Chain(labels[:n])).keys()
    assert keys[:5] == ["a", "t", "2", "0", "l"][:n]
    assert keys == Choices.of(al.Chain(labels)).keys()[:n]
    assert len(set(keys) - {""}) == min(n, 62)


@pytest.mark.parametrize("labels", [["B-ORG", "I-ORG", "O"], ["other", "O"]])
def test_the_key_o_is_for_the_label_o(labels):
    choices = Choices.of(al.Chain(labels))
    assert dict(zip(choices.keys(), choices.names, strict=True))["o"] == "O"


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
