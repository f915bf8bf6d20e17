"""A person's time on text, a person who trusts suggestions, and the query that minds both."""

from types import SimpleNamespace

import numpy as np
import pytest
from toy_names import X, Y

import alcore as al
from alcore.selection.coverage import _greedy, coverage
from alcore.selection.expert import corrected

LABELS = ["O", "B-X", "I-X", "B-Y", "I-Y"]
LETTERS = ".XxYy"
TAGGER = al.Tagger(["PER", "LOC"])


def correct(gold, shown, *, overlooks=False, is_blank=False):
    """Sentences as letters, between spaces: what the person leaves, and the marks in each."""
    owner = np.repeat(np.arange(len(gold.split())), list(map(len, gold.split())))
    true, guess = (np.array([LETTERS.find(c) for c in s.replace(" ", "")]) for s in (gold, shown))
    pool = SimpleNamespace(labels=LABELS, instance=owner, prediction=guess, is_blank=is_blank)
    given, marks = corrected(pool, true, np.full(len(true), overlooks))
    return "".join((LETTERS + "?")[k] for k in given), np.bincount(owner, marks).tolist()


@pytest.mark.parametrize(
    ("gold", "shown", "marks"),
    [
        (".Xx.Y", ".Xx.Y", [0]),
        (".Xx.Y", ".....", [2]),
        (".....", ".Xx.Y", [2]),
        (".Xx..", ".Yy..", [1]),
        (".Xx..", "..Xx.", [1]),
        (".Xxx.", ".X.Y.", [1]),
        (".X.Y.", ".Xxx.", [2]),
        (".X X.", ".. X.", [1, 0]),
        ("X??X.", "XYy..", [1]),
    ],
)
def test_only_wrong_spans_take_a_mark(gold, shown, marks):
    assert correct(gold, shown) == (gold.replace(" ", ""), marks)


def test_an_overlooked_mistake_stands_whole_and_takes_no_time():
    assert correct(".Xx..Y", "..Xx.Y", overlooks=True) == ("..Xx.Y", [0])


def test_without_suggestions_every_span_is_given():
    assert correct(".Xx.Y", ".Xx.Y", overlooks=True, is_blank=True) == (".Xx.Y", [2])


def run(**options):
    return al.simulate(TAGGER, X, Y, test=(X, Y), progress=False, **options)


def test_seconds_count_words_passages_and_wrong_spans():
    table = run(schedule=[60, "all"])
    first, second = table["seconds"].diff().fillna(table["seconds"])
    words = table["words_read"].diff().fillna(table["words_read"])
    assert first == 0.25 * words[0] + 60 + 2 * 120
    assert second == 0.25 * words[1] + 15  # by then every suggestion is right
    assert table["cost"].tolist() == table["n_variables"].tolist()


def test_a_users_prices_set_the_seconds_and_the_budget():
    table = run(schedule=[5, 40], cost=al.Seconds(word=1, span=0, passage=10), budget=200)
    assert table["seconds"].tolist() == (table["words_read"] + 10 * table["n_instances"]).tolist()
    assert table["cost"].tolist() == table["seconds"].tolist()
    assert 180 < table["seconds"].max() <= 200


def test_a_span_question_always_takes_a_mark():
    row = run(unit="span", schedule=[9], cost=al.Seconds(word=0, passage=0)).iloc[0]
    assert row["seconds"] == 18


def test_a_person_who_trusts_everything_mends_nothing():
    careful, trusting = (run(schedule=[1, 40], trust=share) for share in (0, 1))
    assert trusting["seconds"][1] == 0.25 * trusting["words_read"][1] + 40 + 2 * 2
    assert trusting["f1"][1] < careful["f1"][1]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"trust": 0.1}, "trust needs a Tagger"), ({"cost": al.Seconds()}, "Seconds prices text")],
)
def test_what_is_about_text_is_refused_elsewhere(options, message):
    data = al.make_synthetic(20)
    with pytest.raises(ValueError, match=message):
        al.simulate(al.Perceptron(data.structure), data.X, data.y, **options)


def test_each_choice_adds_the_most_coverage_for_its_time():
    rng = np.random.default_rng(0)
    covers, worth, seconds = rng.random((12, 30)) ** 4, rng.random(30), 1 + rng.random(12)

    def covered(rows):
        return covers[rows].max(axis=0, initial=0) @ worth

    chosen = _greedy(covers.copy(), worth, seconds, 6)
    assert len(chosen) == 6
    for n, choice in enumerate(chosen):
        gains = [covered([*chosen[:n], i]) - covered(chosen[:n]) for i in range(12)]
        assert choice == np.argmax(gains / seconds)


def test_a_tagger_asks_about_whole_sentences_that_differ():
    with al.ActiveLearner(TAGGER, X) as learner:
        questions = learner.ask(3)
    assert [len(q.variables) for q in questions] == [len(X[q.instance]) for q in questions]
    assert {X[q.instance][0] for q in questions} == {"Yesterday", "We", "Dr"}


def test_of_equally_uncertain_words_that_of_a_rare_type_comes_first():
    """Twenty answers have X, and one has Y. Two sentences of one word are left."""
    known = np.array([1] * 20 + [3, -1, -1])
    probabilities = np.eye(5)[known]
    probabilities[-2:] = [[0.7, 0.3, 0, 0, 0], [0.8, 0, 0, 0.2, 0]]

    class Pool(SimpleNamespace):
        def __len__(self):
            return 23

    def first(known):
        pool = Pool(labels=LABELS, known=known, revealed=known >= 0, offered=known < 0)
        vars(pool).update(probabilities=probabilities, prediction=probabilities.argmax(axis=1))
        vars(pool).update(instance=np.arange(23), lengths=np.ones(23), cost=al.Cost())
        vars(pool).update(batch_size=1, rng=np.random.default_rng(0))
        pool.vectors = np.eye(23).__getitem__
        return coverage(pool).argmin()

    assert first(known) == 22
    assert first(np.array([1] * 10 + [3] * 11 + [-1, -1])) == 21


def test_a_budget_that_pays_for_reading_but_not_for_the_marks_is_refused():
    with pytest.raises(ValueError, match="budget 5 is too small for the first question of 'rand"):
        run(cost=al.Seconds(), budget=5)
