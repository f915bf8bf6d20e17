from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from toy_names import X, Y

import alcore as al
from alcore.base.problem import Problem
from alcore.learners.model_files import with_labels
from alcore.text import training

FIXTURES = Path(__file__).parents[1] / "fixtures"
TEXT = "We met  Kurt Gödel, who lives in Cape Town."


@pytest.fixture(scope="module")
def tagger():
    return al.Tagger(["PER", "LOC"]).fit(X, Y)


def test_extract_gives_characters(tagger):
    found, empty = tagger.extract([TEXT, " "])
    assert [span[:4] for span in found] == [
        (8, 18, "PER", "Kurt Gödel"),
        (33, 42, "LOC", "Cape Town"),
    ]
    assert all(0.5 < span.confidence <= 1 for span in found)
    assert empty == []
    assert tagger.extract([]) == []


def test_it_learns_from_partial_labels():
    rng = np.random.default_rng(0)
    partial = [[label if rng.random() < 0.3 else None for label in row] for row in Y]
    assert al.span_f1(Y, al.Tagger(["PER", "LOC"]).fit(X, partial).predict(X)) > 0.95


def test_types_or_their_labels_name_the_same_tagger(tagger):
    corpus = al.Corpus(X, Y)
    assert al.Tagger(corpus.labels).fit(corpus).predict(corpus) == tagger.predict(X) == Y


def with_sources(sources):
    rows = [[source] * len(row) for source, row in zip(sources, X, strict=True)]
    return replace(al.Corpus(X, Y), sources=rows)


@pytest.mark.parametrize("y", [None, Y, [[x.replace("LOC", "PER") for x in row] for row in Y]])
def test_an_audit_is_kept_out_of_training(y):
    fitted = al.Tagger(["PER", "LOC"]).fit(with_sources(["audit"] * 70 + ["given"] * 5), y)
    alone = clone(fitted).fit(X[70:], (y or Y)[70:])
    assert np.array_equal(fitted.weights_, alone.weights_)
    with pytest.raises(ValueError, match="the whole corpus is an audit"):
        fitted.fit(with_sources(["audit"] * 75), y)


def test_the_score_is_f1_on_what_people_gave():
    weak = al.Tagger(["PER", "LOC"]).fit(X[:1], Y[:1])
    assert weak.score(X, Y) == pytest.approx(al.span_f1(Y, weak.predict(X)))
    corpus = with_sources(["given"] * 25 + ["audit"] * 25 + ["predicted"] * 25)
    assert weak.score(corpus) == weak.score(corpus, corpus.y) == weak.score(X[:50], Y[:50])
    assert weak.score(corpus) not in (weak.score(X, Y), weak.score(X[:25], Y[:25]))


def test_a_grid_search_takes_a_corpus():
    search = GridSearchCV(al.Tagger(["PER", "LOC"]), {"C": [1e-6, 10]}, cv=2, error_score="raise")
    assert search.fit(al.Corpus(X, Y)).best_params_ == {"C": 10}
    assert search.best_score_ > 0.7


def test_a_model_file_holds_all_of_it(tagger, tmp_path):
    al.save_model(tagger, tmp_path / "m")
    assert al.load_model(tmp_path / "m").extract([TEXT]) == tagger.extract([TEXT])


def test_fields_obey_the_users_constraints():
    tokens = [["Ann", "Lee", "1999", "Good", "dogs"], ["Bo", "Ng", "2004", "Bad", "cats"]]
    y = [["author", "author", "year", "title", "title"]] * 2
    free = al.Tagger(["author", "year", "title"], fields=True)
    ruled = clone(free).set_params(constraints=[al.AtMostOne("year")])
    twice = [["Ann", "Lee", "1999", "2004", "Good", "dogs"]]
    assert [t.fit(tokens, y).predict(twice)[0].count("year") for t in (free, ruled)] == [2, 1]
    assert [s.text for s in free.extract(["Bo Ng 1999 Good cats"])[0]] == [
        "Bo Ng",
        "1999",
        "Good cats",
    ]


def test_other_labels_need_another_fit():
    tagger = al.Tagger(["PER", "LOC"]).fit(X[:3], Y[:3]).set_params(labels=["LOC", "PER"])
    with pytest.raises(ValueError, match="fit it again"):
        tagger.predict(X)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: t.extract("text"), "list of texts"),
        (lambda t: t.extract(["a", None]), r"texts\[1\]"),
        (lambda t: t.extract(pd.DataFrame({"text": [TEXT]})), "pass one column"),
        (lambda t: t.extract({"text": [TEXT]}), "pass one column"),
        (lambda t: t.extract(al.read([TEXT])), "corpus.text"),
        (lambda t: t.predict([iter(["Ada"])]), "must be a list of tokens"),
        (lambda t: t.predict(["raw text"]), r"X\[0\] is one string"),
        (lambda t: t.predict([al.token_features(["a"])]), "makes its own features"),
        (lambda t: clone(t).fit(X), "labels y are needed"),
        (lambda t: clone(t).fit(al.read(X)), "no label is given"),
        (lambda t: t.score(al.read(X)), "no labels to score"),
        (lambda t: t.score(X, Y[1:]), "75"),
        (lambda t: al.Tagger("PER").fit(X, Y), "list of names"),
        (lambda t: al.Tagger(["O"]).fit(X, Y), "at least one type"),
        (lambda t: al.Tagger(["PER"]).fit(X, Y), "unknown label 'B-LOC'"),
        (lambda t: al.Tagger(["PER"], encoder=3).fit(X, Y), "encoder must be"),
    ],
)
def test_bad_input_is_named(tagger, call, message):
    with pytest.raises(ValueError, match=message):
        call(tagger)


def curves(X, y, **options):
    options = {"queries": "diverse", "unit": "span", "test": (X, y), "progress": False} | options
    return al.simulate(al.Tagger(["PER", "LOC"]), X, y, metrics={"f1": al.span_f1}, **options)


def test_span_answers_teach_the_tagger():
    table = curves(X, Y, schedule=[10, 20, 30, 50])
    assert table["n_answers"].tolist() == [10, 20, 30, 50]
    assert (table["n_variables"] > table["n_answers"]).iloc[-1]
    assert table["f1"].iloc[-1] > 0.9


@pytest.mark.parametrize("query", ["random", "diverse", "entropy", "max_marginal"])
def test_each_span_is_one_answer_and_each_round_reads_again(query):
    tokens, y = [["To", "New", "York", "Ada", "came"]], [["O", "B-LOC", "I-LOC", "B-PER", "O"]]
    table = curves(tokens, y, queries=query, schedule=[1, "all"])
    assert table[["n_answers", "words_read"]].to_numpy().tolist() == [[1, 5], [4, 10]]
    assert table["n_variables"].iloc[-1] == 5


@pytest.mark.parametrize(
    ("unit", "query"), [("span", "diverse"), ("variable", "random"), ("instance", "random")]
)
def test_a_repeated_sentence_is_asked_about_once(unit, query):
    table = curves(X[:2] * 5, Y[:2] * 5, unit=unit, queries=query, schedule=["all"])
    assert table["n_instances"].tolist() == [2]
    assert table["words_read"].tolist() == [len(X[0]) + len(X[1])]


def test_a_budget_pays_for_a_span_once():
    assert curves(X, Y, budget=7, schedule=[5, 10, 15])["cost"].tolist() == [5, 7]


def test_any_learner_takes_span_answers():
    model = al.Perceptron(al.Chain(al.Corpus(X, Y).labels, constraints=[al.BIO()]))
    features = [al.token_features(tokens) for tokens in X]
    options = {"test": (features, Y), "schedule": [20, 60], "progress": False}
    table = al.simulate(model, features, Y, queries="diverse", unit="span", **options)
    assert table["n_answers"].tolist() == [20, 60]
    assert "words_read" not in al.simulate(model, features, Y, **options)


RAW = [" ".join(row).replace(" ,", ",").replace(" .", ".") for row in X]


def test_tokens_that_keep_their_punctuation_are_refused_at_every_door(tagger, tmp_path):
    al.save_model(tagger, tmp_path / "m")
    corpus = al.read(RAW)
    y = [["O"] * len(row) for row in corpus.tokens]
    for door in (
        lambda: clone(tagger).fit(corpus, y),
        lambda: al.simulate(clone(tagger), corpus, y),
        lambda: al.ActiveLearner(clone(tagger), corpus),
        lambda: al.ActiveLearner(tagger, corpus),
        lambda: al.load_model(tmp_path / "m").predict(corpus.tokens),
        lambda: tagger.score(corpus, y),
    ):
        with pytest.raises(ValueError, match=r"alcore.read\(..., tokenizer='words'\)"):
            door()
    assert tagger.predict(al.read(RAW, tokenizer="words")) == Y


@pytest.mark.parametrize(
    ("read", "own"), [("characters", "words"), ("words", "characters"), ("words", "whitespace")]
)
def test_tokens_of_another_tokenizer_are_refused(read, own):
    with pytest.raises(ValueError, match=f"not cut as the Tagger cuts text.*tokenizer='{own}'"):
        al.ActiveLearner(al.Tagger(["PER"], tokenizer=own), al.read(RAW, tokenizer=read))


def test_the_abbreviations_of_a_curated_corpus_pass(tagger):
    tokens = "Messrs. Lee , of Calif. , and Roy , of Yahoo! , are well-known in the U.S. ."
    assert len(tagger.predict([tokens.split()])[0]) == 18


def test_the_tokenizer_of_a_fitted_tagger_can_be_set():
    tagger = al.Tagger(["PER", "LOC"]).fit(X, Y).set_params(tokenizer="whitespace")
    assert len(tagger.predict(al.read(RAW))) == len(tagger.extract(RAW)) == len(RAW)


@pytest.mark.parametrize(
    "names",
    [["S-phase", "M-phase"], ["B-cell", "T-cell"], ["E-mail"], ["P", "I", "C", "B"]],
)
def test_the_names_of_types_are_kept(names, tmp_path):
    words = ["Ada", "met", "1843", "IBM"][: len(names)]
    tagger = al.Tagger(names, suggestions={names[0]: ["Ada"]})
    learner = al.ActiveLearner(tagger, [[word] for word in words])
    for i, name in enumerate(names):
        learner.mark(i, 0, 1, name)
    al.save_model(learner.model, tmp_path / "m")
    assert [span.label for (span,) in al.load_model(tmp_path / "m").extract(words)] == names


@pytest.mark.parametrize(
    ("names", "new", "types"),
    [
        (["PER"], ["E-mail", "I", "PER"], ["PER", "E-mail", "I"]),
        (["B-cell", "T-cell"], ["B-DAY", "I-DAY"], ["B-cell", "T-cell", "DAY"]),
        (["B-PER", "O"], ["DAY"], ["PER", "DAY"]),
        (["B-O", "I-O"], ["P"], ["O", "P"]),
    ],
)
def test_the_names_are_kept_when_more_are_added(names, new, types):
    labels = with_labels(al.Tagger(names), new).structure.labels
    assert labels == ("O", *(f"{prefix}-{kind}" for kind in types for prefix in "BI"))


@pytest.mark.parametrize(
    ("names", "fields", "message"),
    [
        (["P", "I", "C", "O"], False, "give a type 'O' a longer name"),
        (["B-PER", "I-PER", "LOC"], False, "mixes IOB2 labels"),
        (["B-PER", "B-LOC"], False, "For the type 'PER' list that"),
        (["O", "S-phase", "M-phase"], False, "mixes IOB2 labels"),
        (["P", "I", "C", "O"], True, "the field 'I'"),
        (["name", "B-cell"], True, "rename it, say to 'b-cell'"),
        (pd.DataFrame({"type": ["PER"]}), False, "not a table"),
        ([f"T{k}" for k in range(5000)], False, "10,001 labels; the limit is 1,000"),
        ([f"T{k}" for k in range(5000)], True, "5,000 labels; the limit is 1,000"),
    ],
)
def test_names_that_cannot_be_kept_are_refused_at_once(names, fields, message):
    with pytest.raises(ValueError, match=message):
        al.Tagger(names, fields=fields)


@pytest.mark.parametrize(
    ("version", "mail", "sureness"),
    [
        (2, "mail", [0.5126404, 0.3719117, 0.4621012, 0.3479560, 0.5765323]),
        (3, "E-mail", [0.5224455, 0.3389191, 0.4475169, 0.3521697, 0.5378764]),
    ],
)
def test_stored_taggers_keep_their_labels_and_predictions(version, mail, sureness):
    """Each was given the name "E-mail", a list, and a corpus that has the first text."""
    tagger = al.load_model(FIXTURES / f"model-v{version}-tagger.alcore")
    first, second = tagger.extract(["quill wrote in secret.", "Bo sent mail to Pune."])
    assert [span.label for span in first + second] == ["PER", "LOC", "PER", mail, "LOC"]
    assert [span.confidence for span in first + second] == pytest.approx(sureness)


def test_a_stored_tagger_keeps_fields_and_tokens_that_a_new_one_refuses(tmp_path):
    al.save_model(al.load_model(FIXTURES / "model-v2-fields.alcore"), tmp_path / "again")
    fields = al.load_model(tmp_path / "again")
    assert fields.predict([["Ada,", "Bo,", "Cy,", "a@b"]]) == [["name", "name", "name", "B-cell"]]


def test_a_very_long_text_is_tagged_in_passages(tagger, monkeypatch):
    text = " ".join([TEXT] * 5)
    monkeypatch.setattr("alcore.text.extracting.MOST_WORDS", 14)
    (found,) = tagger.extract([text])
    assert [span.text for span in found] == ["Kurt Gödel", "Cape Town"] * 5
    assert [span.start for span in found[::2]] == [8 + n * (len(TEXT) + 1) for n in range(5)]


def test_the_softmax_is_scikit_learns():
    batch = al.Tagger(["a"]).new_encoder().encode(X[::9])
    words = np.arange(batch.n_variables)
    values, weights = words % 3, 1.0 + words % 2
    examples = training.Examples.of(words, values, weights, sees=False)
    problem = Problem(al.Chain(["a", "b", "c"]), batch)
    scores = training.fit_weights(problem, examples, 2.0, np.empty((0, 3))).scores(batch)
    used = batch.features[:, np.unique(batch.features.indices)].toarray() * training.SPELLING_ALONE
    peer = LogisticRegression(C=2.0, fit_intercept=False, tol=1e-8).fit(used, values, weights)
    assert np.allclose(scores, peer.decision_function(used), atol=0.03)


def test_whole_passages_train_a_crf_as_enumeration_and_a_generic_solver_do():
    tagger = al.Tagger(["PER"])
    tokens = [["Ada", "King", "left"], ["met", "Ada"], ["King", "spoke"]]
    y = [["B-PER", "I-PER", "O"], ["O", "B-PER"], [None, "O"]]
    batch, labels = tagger.new_encoder().encode(tokens), list(tagger.structure.labels)
    problem = Problem(tagger.structure, batch)
    problem.reveal(np.arange(7), known := tagger.structure.values(y, batch.lengths))
    none = training.Examples.of(np.arange(0), 0, 1.0, sees=False)
    found = training.fit_weights(problem, none, 10.0, np.empty((0, 3))).scores(batch)

    # The best weights are a combination of the words' features, so seven rows stand for them.
    kernel = (batch.features @ batch.features.T).toarray() * training.SPELLING_ALONE**2
    root, moves = np.linalg.cholesky(kernel), training.transitions(labels).reshape(4, 4)

    def scores(w):
        return root @ w.reshape(7, 3) @ training.sharing(labels)

    def total(rows, path):
        return rows[np.arange(len(path)), path].sum() + moves[path[:-1], path[1:]].sum()

    def loss(w):
        s = scores(w)
        value = w @ w / 20 + logsumexp(s[6]) - s[6, known[6]]
        for words in slice(0, 3), slice(3, 5):
            paths = product(range(3), repeat=len(known[words]))
            legal = [path for path in paths if al.BIO()([labels[k] for k in path])]
            value += logsumexp([total(s[words], p) for p in legal]) - total(s[words], known[words])
        return value

    assert np.allclose(found, scores(minimize(loss, np.zeros(21)).x), atol=0.03)


def test_the_default_query_beats_random_spans_on_fewer_words():
    table = curves(X, Y, queries=["diverse", "random"], schedule=[10, 30]).groupby("query").last()
    assert table.loc["diverse", "words_read"] < table.loc["random", "words_read"]
    assert table.loc["diverse", "f1"] > table.loc["random", "f1"]


def test_a_long_address_among_curated_tokens_is_tagged(tagger):
    address = "http://example.org/" + "/".join(f"part{k}" for k in range(150))
    assert len(tagger.predict([["See", address]])[0]) == 2


def test_tokens_that_were_cut_at_the_ends_of_spans_are_taken():
    text, label = "Ada, Bob, and Cy {} left town, quickly.", [[0, 3, "PER"], [5, 8, "PER"]]
    corpus = al.read([{"text": text.format(k), "label": label} for k in range(30)])
    assert al.Tagger(["PER"], tokenizer="whitespace").fit(corpus).score(corpus) == 1


def test_labels_that_repeat_a_corpuss_guesses_are_refused(tagger):
    span = {"start": 0, "end": 3, "label": "PER"}
    guessed = {"text": "Ada left", "spans": [span | {"confidence": 0.9}]}
    corpus = al.read([guessed, {"text": "Bob left", "spans": [span]}])
    assert corpus.sources == [["predicted"] * 2, ["given"] * 2]
    with pytest.raises(ValueError, match="y repeats predictions"):
        tagger.score(corpus, [["B-LOC", "O"], ["B-PER", "O"]])
