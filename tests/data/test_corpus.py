from dataclasses import replace

from sklearn.model_selection import train_test_split

import alcore as al


def test_scikit_learn_splits_a_corpus():
    corpus = al.read([{"tokens": [f"w{i}"], "labels": [f"k{i}"]} for i in range(8)])
    train, test = train_test_split(corpus, test_size=2, random_state=0)
    assert (len(train), len(test)) == (6, 2)
    assert sorted(train.tokens + test.tokens) == corpus.tokens
    assert [[f"w{k[1:]}" for k in row] for row in test.y] == test.tokens


def test_a_corpus_of_tokens_has_text_offsets_and_sources():
    corpus = al.Corpus([["wet", "boots"], ["dry"]], [["O", None], ["O"]])
    assert corpus[1:].text == ["dry"]  # before the whole has any
    assert corpus.text == ["wet boots", "dry"]
    assert corpus.offsets == [[(0, 3), (4, 9)], [(0, 3)]]
    assert corpus.sources == [["given", None], ["given"]]
    assert (corpus[1:] + corpus[:1]) == corpus[[1, 0]]


def test_a_label_that_is_filled_in_later_counts_as_given():
    corpus = al.Corpus([["a", "b"]], [["X", None]], sources=[["predicted", None]])
    corpus.y[0][1] = "Y"
    assert corpus.given == [[None, "Y"]]
    assert al.Tagger(["X", "Y"], fields=True).fit(corpus).score(corpus) == 1


def test_a_copy_with_other_tokens_has_their_text():
    corpus = al.Corpus([["Ann", "ran"], ["Bo"]], [["B-PER", "O"], [None]])
    assert (corpus.text, corpus.sources[1]) == (["Ann ran", "Bo"], [None])
    for part in corpus, corpus[:1], corpus + corpus:
        changed = replace(part, tokens=[["Annie", "sang"]], y=[[None, "O"]])
        assert (changed.text, changed.sources) == (["Annie sang"], [[None, "given"]])
        assert list(changed.offsets[0]) == [(0, 5), (6, 10)]
