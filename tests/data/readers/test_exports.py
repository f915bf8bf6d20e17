"""alcore's own exports, written here by hand as their format is described."""

import json
from pathlib import Path

import pandas as pd
import pytest

import alcore as al

pytestmark = pytest.mark.filterwarnings("error")

FIXTURES = Path(__file__).parents[2] / "fixtures"
FORMS = ["jsonl", "conll", "csv", "tsv", "frame", "frame of csv", "frame of jsonl"]
TOKENS = [["Mara", "Quill", "left", "Osk", "#"], ["Ivo", "hums"], ["Bo", "naps"]]
Y = [["B-PER", "I-PER", "O", "B-LOC", "=x"], ["B-PER", "O"], ["B-PER", None]]
SOURCES = [["predicted"] * 4 + ["inferred"], ["audit"] * 2, ["given", None]]
GUESSES = [Y[0], [None] * 2, [None] * 2]
COLUMNS = ["instance", "variable", "token", "start", "end", "label", "source", "guess", "document"]


def exported(tmp_path, form, y=Y, documents=(0, 0, 1), guesses=GUESSES):
    path = tmp_path / f"a.{form.split()[-1]}"
    rows = list(zip(TOKENS, y, SOURCES, guesses, documents, strict=True))
    if "jsonl" in form:
        keys = "tokens", "labels", "sources", "guesses", "document"
        records = [{k: x for k, x in zip(keys, row, strict=True) if x is not None} for row in rows]
        path.write_text("\n".join(json.dumps(x | {"alcore_export": 2}) for x in records))
        return path if form == "jsonl" else pd.read_json(path, lines=True)
    if form == "conll":
        lines = ["# global.columns = TOKEN SOURCE LABEL"]
        for i, (tokens, labels, sources, own, document) in enumerate(rows):
            lines += ["# newdoc"] * (document is not None and document not in documents[:i])
            lines += [f"# guesses = {json.dumps(own)}"] * any(own)
            cells = zip(tokens, sources, labels, strict=True)
            lines += ["\t".join(cell or "_" for cell in row) for row in cells] + [""]
        path.write_text("\n".join(lines))
        return path
    cells = [
        (i, t, token, 0, 1, *rest, row[4])
        for i, row in enumerate(rows)
        for t, (token, *rest) in enumerate(zip(*row[:4], strict=True))
    ]
    frame = pd.DataFrame(cells, columns=COLUMNS, dtype=object)
    if form == "frame":
        return frame
    if form == "frame of csv":
        frame.to_csv(path, index=False)
        return pd.read_csv(path)
    frame.replace("=x", "'=x").to_csv(path, index=False, sep="\t" if form == "tsv" else ",")
    return path


@pytest.mark.parametrize("form", FORMS)
def test_sources_and_documents_are_read_back(tmp_path, form):
    corpus = al.read(exported(tmp_path, form))
    assert (corpus.tokens, corpus.y, corpus.sources) == (TOKENS, Y, SOURCES)
    assert corpus.given == [[None] * 5, [None] * 2, ["B-PER", None]]
    assert (corpus.documents, corpus.reading.notes) == ([0, 0, 1], [])
    assert al.read(exported(tmp_path, form, documents=[None] * 3)).documents is None


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("t", "label", "given"),
    [
        (2, "I-PER", ["B-PER", "I-PER", "I-PER", None, None]),
        (3, "O", [None, None, None, "O", None]),
        (4, "O", [None, None, None, None, "O"]),
        (3, None, [None] * 5),
        (3, "", [None] * 5),
    ],
)
def test_an_edited_guess_is_given_with_its_span(tmp_path, form, t, label, given):
    edited = [*Y[0][:t], label, *Y[0][t + 1 :]]
    corpus = al.read(exported(tmp_path, form, [edited, *Y[1:]]))
    assert (corpus.y[0], corpus.given[0]) == ([x or None for x in edited], given)


def test_an_edit_of_a_plain_label_leaves_its_neighbours_guesses():
    record = {"tokens": [*"abc"], "labels": [1, 1, 1], "guesses": [1, 0, 1], "alcore_export": 2}
    assert al.read([record | {"sources": ["predicted"] * 3}]).given == [[None, 1, None]]


def test_guesses_that_no_longer_fit_their_tokens_are_refused(tmp_path):
    path = exported(tmp_path, "conll", guesses=[Y[0][1:], *GUESSES[1:]])
    with pytest.raises(ValueError, match="line 4: found 4 guesses for 5 tokens"):
        al.read(path)


@pytest.mark.parametrize("suffix", ["conll", "csv", "jsonl", "tsv"])
def test_version_1_says_that_it_cannot_show_an_edit(suffix):
    corpus = al.read(FIXTURES / f"export-v1.{suffix}")
    assert corpus.sources[1] == ["predicted", "inferred", "predicted"]
    assert corpus.documents is None
    assert ["only if its source is changed" in note for note in corpus.reading.notes] == [True]


def test_joined_corpora_keep_their_documents_apart(tmp_path):
    marked, plain = al.read(exported(tmp_path, "jsonl", documents=(4, 4, 2))), al.read(["a", "b"])
    assert (marked + marked).documents == [4, 4, 2, 7, 7, 5]
    assert (marked + plain).documents == [4, 4, 2, 5, 6]
    assert (plain + marked).documents == [0, 1, 4, 4, 2]
    assert (plain + plain).documents is None


def test_conll_keeps_its_sources_however_it_is_asked_for(tmp_path):
    path = exported(tmp_path, "conll")
    for corpus in al.read_conll(path, label=-1), al.read(path, columns={"labels": 2}):
        assert (corpus.y, corpus.sources, corpus.tags) == (Y, SOURCES, None)
