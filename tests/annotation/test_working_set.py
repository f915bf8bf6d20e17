"""A large pool of text is encoded as it is needed, and is all there to audit, search and export."""

import threading
from itertools import groupby

import numpy as np
import pytest

import alcore as al
from alcore.annotation import session
from alcore.annotation.pool import division
from alcore.annotation.widget.controller import Controller
from alcore.text import features, on_demand

NAMES = ["Ada", "Bo", "Cy", "Dev", "Eve"]
SENTENCES = [f"Then {NAMES[i % 5]} sold item{i} today." for i in range(600)]
DOCUMENTS = [" ".join(SENTENCES[i : i + 5]) for i in range(0, 600, 5)]
SPANS = [(1, 2, "PER")]


@pytest.fixture(autouse=True)
def encoded(monkeypatch):
    """The thread and the tokens of each encoded sentence, with limits to which 600 are many."""
    monkeypatch.setattr(session, "LARGE", 1000)
    monkeypatch.setattr(session, "_AHEAD", 30)
    monkeypatch.setattr(on_demand, "SAMPLE", 60)
    monkeypatch.setattr(division, "FIRST", 240)
    monkeypatch.setattr(division, "_PIECE", 30)
    seen = []

    def vectors(encoder, revision, recipe, sentences, *, cache):
        for i, words in enumerate(sentences):
            seen.append((threading.current_thread(), words))
            yield i, np.array([[len(x), x.istitle(), sum(x.encode()) % 7] for x in words], float)

    monkeypatch.setattr(features, "find_revision", str)
    monkeypatch.setattr(features, "word_vectors", vectors)
    return seen


def learner_of(texts=DOCUMENTS, y=None, **options):
    corpus = al.read(texts, tokenizer="words", sentences=True)
    return al.ActiveLearner(al.Tagger(["PER"], encoder="toy"), corpus, y, **options)


def answer(learner, questions):
    for question in questions:
        learner.tell(question, spans=SPANS)


def test_what_is_taken_is_what_encoding_it_would_give():
    corpus = al.read(DOCUMENTS, tokenizer="words", sentences=True)
    encoder = al.Tagger(["PER"], encoder="toy", suggestions={"PER": ["Ada"]}).new_encoder()
    pool, some = on_demand.TextOnDemand.of(encoder, corpus, np.arange(600)), [599, 5, 0, 5]
    taken, direct = pool.take(np.array(some)), encoder.encode(corpus[some])
    assert (taken.features != direct.features).nnz == 0
    for name in "offsets", "codes", "sentence", "spelling", "suggested":
        assert np.array_equal(getattr(taken, name), getattr(direct, name))


@pytest.mark.parametrize("texts", [DOCUMENTS, [" ".join(DOCUMENTS)]], ids=["many", "one"])
def test_the_working_set_is_spread_over_the_pool_and_grows_with_the_answers(texts, encoded):
    learner = learner_of(texts)
    asked = [question.instance for question in learner.ask(40)]
    assert len(encoded) <= 51
    assert max(asked) - min(asked) > 300
    answer(learner, learner.ask(10))
    learner.ask()
    assert 95 <= len(encoded) <= 111
    assert len({tuple(words) for _, words in encoded}) == len(encoded)


@pytest.mark.parametrize("unit", ["instance", "span"])
def test_the_same_labels_give_the_same_questions_however_they_were_reached(unit):
    with learner_of(path="log.jsonl", unit=unit) as first:
        for _ in range(3):
            first.mark(first.ask()[0].instance, *SPANS[0])
            first.skip(first.ask()[0])
            answer(first, first.ask(2))
        first.entities()
        questions = first.ask(5)
    assert learner_of(path="log.jsonl", unit=unit).ask(5) == questions
    assert learner_of(path="log.jsonl", unit=unit, random_state=1).ask(5) != questions


def test_the_audit_a_search_and_the_shares_are_those_of_the_whole_pool(monkeypatch):
    def seen():
        learner = learner_of(name="ana", team=["ana", "ben"], overlap=0.2)
        found = [[q.instance for q in own] for own in (learner.audit(30), learner.search("Bo", 99))]
        return found, {question.instance for question in learner.ask(600)}

    in_parts = seen()
    monkeypatch.setattr(session, "LARGE", 10_000)
    assert in_parts == seen()


@pytest.mark.filterwarnings("ignore:.*in the audit's documents")
def test_labels_count_anywhere_and_results_cover_every_document(encoded):
    y = [["O", "B-PER", "O", "O", "O", "O"] if i % 101 == 0 else None for i in range(600)]
    learner = learner_of(y=y)
    answer(learner, learner.audit(5))
    assert learner.report().f1.estimate == 1
    learner.mark(598, 3, 4, "PER")
    learner.add_label("LOC")
    assert learner.search((598, 3, 4), 3)
    assert learner.review(2)
    assert len(encoded) < 100
    table = learner.entities()
    assert table[table.text.isin(NAMES)].document.tolist() == [i // 5 for i in range(600)]
    assert table.query("text == 'item598'").source.tolist() == ["given"]
    assert learner.to_frame().label.notna().sum() >= 595 * 6


def test_a_users_own_query_sees_the_whole_pool():
    assert learner_of(query=lambda pool: -np.arange(600.0)).ask()[0].instance > 570


def test_the_widget_grows_the_working_set_in_the_background(encoded):
    learner, shown = learner_of(), {}
    controller = Controller(learner._session, 3, shown.__setitem__)
    controller.queue.wait()
    n_first = len(encoded)
    for _ in range(6):
        controller.act({"do": "skip", "serial": shown["question"]["serial"]})
        controller.queue.wait()
    controller.act({"do": "add", "word": "LOC"})
    controller.queue.wait()
    threads = [thread for thread, _ in groupby(thread for thread, _ in encoded[n_first:])]
    assert len(threads) > 1
    assert threading.current_thread() not in threads
