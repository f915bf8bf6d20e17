import re
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import precision_recall_fscore_support
from toy_citations import GOLD, LABELS, TOKENS, X, answer, model, truth
from toy_news import IOB2, NAMES, SENTENCES, mark_truly, news

import alcore as al
from alcore.annotation.quality import scoring
from alcore.data.corpus import Corpus


def audited(learner, n, gold=GOLD):
    questions = learner.audit(n)
    for question in questions:
        learner.tell(question, truth(question, gold))
    return [question.instance for question in questions]


def weights(learner):
    return learner.model.weights_.tolist()


def test_an_audit_changes_neither_the_model_nor_what_is_asked(tmp_path):
    with al.ActiveLearner(model(), X, path=tmp_path / "log") as learner:
        answer(learner, 6)
        before, labels = weights(learner), learner.y
        questions = learner.audit(8)
        asked = learner.ask(999)
        assert learner.audit() == learner.audit(8) == questions
        instances = audited(learner, 8)
        assert learner.audit() == learner.audit(8) == []
        assert (weights(learner), learner.ask(999)) == (before, asked)
    assert len(set(instances) - {question.instance for question in asked}) == 8
    assert all(set(labels[i]) == {None} for i in instances)
    assert all(set(question.suggestion) == {None} for question in questions)
    again = al.ActiveLearner(model(), X, path=tmp_path / "log")
    assert (weights(again), again.ask(999)) == (before, asked)
    exported = again.to_frame().groupby("instance").agg(list)
    assert all(
        exported.label[i] == GOLD[i] and set(exported.source[i]) == {"audit"} for i in instances
    )


def test_no_copy_of_an_audited_sentence_is_asked_or_trained_on():
    learner = al.ActiveLearner(model(), X * 2, text=TOKENS * 2)
    untrained = weights(learner)
    i, *others = audited(learner, 5)
    assert not {q.instance % 30 for q in learner.ask(999)} & {i, *others}
    learner.correct(i + 30, 0, "year")
    learner.add_data([X[i]], [GOLD[i]], text=[TOKENS[i]])
    assert weights(learner) == untrained
    assert learner.report().instances == 5


def test_a_learner_does_not_even_see_the_audited_words():
    sizes = []

    class Watching(al.Perceptron):
        def _train(self, problem):
            sizes.append(len(problem.batch))
            super()._train(problem)

    learner = al.ActiveLearner(Watching(al.Chain(LABELS)), X)
    for step in (lambda: None, lambda: learner.audit(4), learner.undo):
        step()
        learner.ask()
    assert sizes == [30, 26, 30]


def test_undoing_an_audit_gives_its_instances_back(tmp_path):
    with al.ActiveLearner(model(), X, path=tmp_path / "log") as learner:
        asked = learner.ask(999)
        first, second = learner.audit(2)
        learner.tell(first, truth(first))
        learner.undo()
        assert learner.audit() == [first, second]
        learner.undo()
        assert (learner.audit(), learner.ask(999)) == ([], asked)
    again = al.ActiveLearner(model(), X, path=tmp_path / "log")
    again.correct(first.instance, 0, "year")
    assert again.model.weights_.any()


def test_an_audit_is_carried_over_to_changed_data(tmp_path):
    with al.ActiveLearner(model(), al.read(TOKENS), path=tmp_path / "log", name="ana") as learner:
        i, *_ = audited(learner, 4)
        still_open = [TOKENS[q.instance] for q in learner.audit(6)]
    changed = [["new"], *TOKENS]
    changed[i + 1] = [*TOKENS[i][:-1], TOKENS[i][-1] + "0"]
    again = al.ActiveLearner(model(), al.read(changed), path=tmp_path / "log", carry_over=True)
    assert not again.model.weights_.any()
    assert [changed[q.instance] for q in again.audit()] == still_open
    assert (again.report().instances, next(again._session.actions())["name"]) == (4, "ana")


def test_every_instance_is_as_likely_to_be_audited():
    data = al.ActiveLearner(model(), al.read(TOKENS))._session.data
    drawn = [data.hash_fractions(f"audit {seed}").argsort()[:10] for seed in range(600)]
    assert np.abs(np.bincount(np.ravel(drawn)) - 200).max() < 45


def test_span_scores_are_those_of_the_model_on_the_audit():
    learner = al.ActiveLearner(al.Tagger(["PER", "LOC", "ORG"]), SENTENCES, unit="span")
    instances = audited(learner, 20, NAMES)
    for _ in range(8):
        mark_truly(learner, learner.ask()[0])
    early = learner.report().f1
    for _ in range(56):
        mark_truly(learner, learner.ask()[0])
    report = learner.report()
    gold, guess = (
        [NAMES[i] for i in instances],
        learner.model.predict([SENTENCES[i] for i in instances]),
    )
    assert report.f1.estimate == pytest.approx(al.span_f1(gold, guess))
    assert report.labels.f1.dropna().to_dict() == pytest.approx(
        al.span_f1(gold, guess, average=None)
    )
    assert report.labels["count"].to_dict() == {"PER": 20, "LOC": 20, "ORG": 0}
    assert report.curve.iloc[0].tolist() == [8, *early]
    assert report.curve.iloc[-1].tolist() == [64, *report.f1]
    assert report.forecast.answers.tolist() == [128, 256]
    assert (report.forecast.f1 >= report.f1.estimate).all()
    assert (report.measure, report.notes) == ("spans", [])
    assert "unknown" in str(report).splitlines()[4]


def test_label_scores_match_scikit_learns():
    learner = al.ActiveLearner(model(), X)
    instances = audited(learner, 15)
    answer(learner, 3)
    gold = np.concatenate([GOLD[i] for i in instances])
    guess = np.concatenate(learner.model.predict([X[i] for i in instances]))
    expected = precision_recall_fscore_support(gold, guess, labels=LABELS, zero_division=np.nan)
    report = learner.report()
    found = report.labels[["precision", "recall", "f1", "count"]].to_numpy().T
    np.testing.assert_allclose(found, expected)
    assert report.f1.estimate == pytest.approx(np.mean(gold == guess))
    assert report.forecast.empty


def test_a_fitted_model_can_be_audited_before_any_other_label():
    learner = al.ActiveLearner(model().fit(X, GOLD), X)
    audited(learner, 5)
    assert learner.report().f1.estimate == 1


def test_a_report_says_what_the_audit_misses():
    learner = al.ActiveLearner(model(), X[:20], GOLD[:10] + [None] * 10)
    with pytest.raises(ValueError, match="questions of audit"):
        learner.report()
    audited(learner, 3)
    learner.skip(learner.audit(4)[0])
    learner.add_data(X[20:])
    assert learner.audit() == []
    assert [note[:18] for note in learner.report().notes] == [
        "1 audited instance",
        "50% of the pool ha",
        "33% of the pool wa",
    ]


@pytest.mark.parametrize("hits", [0, 20])
def test_with_one_trial_an_instance_the_interval_is_the_exact_one(hits):
    found = scoring.proportion(np.arange(20) < hits, np.ones(20, int))
    assert found[1:] == pytest.approx(tuple(binomtest(hits, 20).proportion_ci()))


@pytest.mark.parametrize("size", [5, 40])
def test_intervals_cover_the_truth_when_errors_come_in_runs(size):
    rng = np.random.default_rng(0)
    trials = rng.integers(0, 20, 5000)
    hits = rng.binomial(trials, rng.beta(2, 0.4, 5000))
    true = hits.sum() / trials.sum()
    found = [scoring.proportion(hits[k], trials[k]) for k in rng.integers(0, 5000, (400, size))]
    assert np.mean([low <= true <= high for _, low, high in found]) > 0.9
    assert np.mean([high - low for _, low, high in found]) < 1.8 / size**0.5


def test_intervals_cover_the_truth_when_a_few_documents_are_long():
    rng = np.random.default_rng(0)
    trials = rng.lognormal(2, 1.3, 5000).astype(int) + 1
    hits = rng.binomial(trials, rng.beta(2, 2, 5000))
    found = [scoring.proportion(hits[k], trials[k]) for k in rng.integers(0, 5000, (600, 12))]
    assert np.mean([low <= hits.sum() / trials.sum() <= high for _, low, high in found]) > 0.93


def chain(labels=IOB2):
    return al.Perceptron(al.Chain(labels, constraints=[al.BIO()]), max_iter=3)


@pytest.mark.parametrize("is_late", [False, True])
def test_the_audit_shares_no_document_with_the_questions_whenever_it_is_drawn(is_late):
    tokens, gold = news(200)
    documents = np.arange(200) // 5
    corpus = Corpus(tokens, gold, documents=documents.tolist())
    early = al.ActiveLearner(chain(), corpus, [None] * 200).audit(20)
    learner = al.ActiveLearner(chain(), corpus, [None] * 200, unit="instance")
    instances = [] if is_late else audited(learner, 20, gold)
    asked = learner.ask(999)
    for question in asked:
        learner.tell(question, truth(question, gold))
    instances = instances or audited(learner, 20, gold)
    assert instances == [question.instance for question in early]
    assert len(asked) == 160
    assert not {*documents[instances]} & {documents[question.instance] for question in asked}
    assert learner.report().notes == []
    before = weights(learner)
    for question in learner.ask(999):
        if documents[question.instance] in documents[instances]:
            learner.tell(question, ["O"] * len(question.variables))
    assert weights(learner) == before


def test_a_new_type_is_left_out_until_the_audit_is_answered_again(tmp_path):
    def opened():
        return al.ActiveLearner(chain(IOB2[:3]), al.read(SENTENCES), path=tmp_path / "log")

    people = [[x if x in IOB2[:3] else "O" for x in labels] for labels in NAMES]
    with opened() as learner:
        instances = audited(learner, 10, people)
        learner.correct(first := min({*range(80)} - {*instances}), len(NAMES[first]) - 2, "O")
        learner.add_label(*IOB2[3:])
    learner = opened()
    for i in {*range(80)} - {*instances, first}:
        for t, label in enumerate(NAMES[i]):
            learner.correct(i, t, label)
    report = learner.report()
    assert (report.labels.index.tolist(), report.precision.estimate) == (["PER"], 1)
    assert report.notes == ["Left out until audit() is answered again: LOC."]
    assert [(q.instance, q.suggestion) for q in learner.audit()] == [
        (i, people[i]) for i in instances
    ]
    assert learner.review(1)[0].instance == first
    assert audited(learner, None, NAMES) == instances
    report = learner.report()
    assert (report.labels["count"].to_dict(), report.notes) == ({"PER": 10, "LOC": 10}, [])


@pytest.mark.parametrize("suffix", [".jsonl", ".conll", ".csv"])
def test_an_export_keeps_the_audit_out_of_training(tmp_path, suffix):
    learner = al.ActiveLearner(chain(), al.read(SENTENCES))
    instances = audited(learner, 10, NAMES)
    learner.export(tmp_path / f"all{suffix}", predict=False)
    again = al.ActiveLearner(chain(), al.read(tmp_path / f"all{suffix}"))
    assert not again.model.weights_.any()
    assert again.report().instances == 10
    learner.export(tmp_path / f"test{suffix}", audit=True)
    assert al.read(tmp_path / f"test{suffix}").y == [NAMES[i] for i in sorted(instances)]


def in_documents(n):
    tokens, gold = news(200)
    corpus = Corpus(tokens, gold, documents=(np.arange(200) * n // 200).tolist())
    return corpus, al.ActiveLearner(chain(), corpus, [None] * 200, unit="instance")


def test_added_documents_take_no_label_out_of_training():
    corpus, learner = in_documents(3)
    audited(learner, 20, corpus.y)
    for question in learner.ask(20):
        learner.tell(question, truth(question, corpus.y))
    learner.add_data(al.read([["word", str(k)] for k in range(10)]))
    sources = learner.to_frame(predict=False).groupby("source").instance.nunique()
    assert sources.to_dict() == {"audit": 20, "given": 20}


def test_each_label_is_in_the_training_file_or_in_the_test_file():
    corpus, learner = in_documents(20)
    for i, labels in enumerate(corpus.y[:100]):
        learner.correct(2 * i, len(corpus.y[2 * i]) - 1, labels[-1])
    with pytest.warns(UserWarning, match="label.* in the audit's documents"):
        audited(learner, 10, corpus.y)
    while questions := learner.ask(999):
        for question in questions:
            learner.tell(question, truth(question, corpus.y))
    learner.export("train.iob")
    learner.export("test.iob", audit=True)
    assert sorted(al.read("train.iob").tokens + al.read("test.iob").tokens) == sorted(corpus.tokens)


@pytest.mark.parametrize("is_old", [False, True])
def test_a_taggers_new_type_reopens_the_audit_in_a_log_and_in_an_export(is_old):
    people = [[x if x in IOB2[:3] else "O" for x in labels] for labels in NAMES]
    with al.ActiveLearner(al.Tagger(["PER"]), SENTENCES, path="log") as learner:
        instances = audited(learner, 3, people)
        learner.add_label("LOC")
    if is_old:
        Path("log").write_text(re.sub(r'"label_set": \[.*?\], ', "", Path("log").read_text()))
    learner = al.ActiveLearner(al.Tagger(["PER"]), SENTENCES, path="log")
    assert [question.instance for question in learner.audit()] == instances
    with pytest.raises(ValueError, match=r"answer audit\(\) again"):
        learner.export("test.iob", audit=True)
    learner.export("out.jsonl", predict=False)
    again = al.ActiveLearner(al.Tagger(["PER", "LOC"]), al.read("out.jsonl"))
    assert {question.instance for question in again.audit()} == set(instances)
    assert all(again.y[i][0] == "B-PER" for i in instances)
