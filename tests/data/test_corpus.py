import re
from dataclasses import replace

from sklearn.model_selection import train_test_split

import alcore as al
from alcore.data.readers.exports import span_table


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


def lies_in_its_documents(corpus):
    places = zip(corpus.origins, corpus.text, strict=True)
    return all(o.document.text[o.start : o.start + len(text)] == text for o, text in places)


def test_a_corpus_without_raw_text_has_documents_of_its_lines():
    corpus = al.Corpus([["a", "b"], ["c"], ["d"]], [["O", "O"], ["B-X"], ["O"]], None, [4, 4, 7])
    assert [(o.document.id, o.start) for o in corpus.origins] == [(4, 0), (4, 4), (7, 0)]
    assert corpus.origins[1].document.text == "a b\nc"
    assert corpus[[2, 1]].origins == [corpus.origins[2], corpus.origins[1]]
    assert (corpus[:1] + corpus[1:]).origins == corpus.origins
    assert span_table(corpus[1:]).to_numpy().tolist() == [[4, 4, 5, "X", "c", "given"]]


def test_a_copy_with_other_tokens_leaves_the_old_documents():
    corpus = al.Corpus([["a"], ["b"]], [["O"], ["O"]])[:2]
    assert lies_in_its_documents(corpus.changed(tokens=[["x"], ["y"]]))


def test_no_two_texts_share_an_id():
    first = al.read([{"id": "a", "text": "One"}, {"id": "a", "text": "Two"}])
    both = first + al.read([{"id": "a", "text": "Three"}, {"id": "a", "text": "One"}])[:1]
    assert [origin.document.id for origin in both.origins] == ["a", "a#2", "a#3"]
    assert lies_in_its_documents(both)


def test_a_blank_row_shifts_no_document():
    corpus = al.read(["One. Two.", " ", "  Three."], tokenizer="words", sentences=True)
    assert [(o.document.id, o.start) for o in corpus.origins] == [(0, 0), (0, 5), (2, 2)]


def test_a_notebook_shows_the_spans_and_the_text_stays_text():
    text = "<script>$x$ \u202eevil\ud800 Bo"
    record = {"id": "<i>", "text": text, "spans": [[len(text) - 2, len(text), '"><b>']]}
    shown = al.read([record])._repr_html_()
    tags = set(re.findall(r"<(\w+)", shown))
    assert tags == {"pre", "bdi", "mark"}
    assert re.search(r"\$x\$ \ufffdevil\ufffd <mark[^>]*>Bo<bdi[^>]*>&quot;&gt;&lt;b&gt;<", shown)
    assert shown.count("<pre") == shown.count("mathjax_ignore")


def test_a_notebook_shows_the_start_of_a_large_corpus():
    shown = al.read(["word " * 2000] * 100)._repr_html_()
    assert len(shown) < 30_000
    assert "and 80 more" in shown
    assert "a b" in al.Corpus([["a", "b"]], [["S", "NP", "VP"]])._repr_html_()
