import csv
import gzip
import io
import unicodedata
from pathlib import Path

import pytest

from alcore.data.corpus import Corpus
from alcore.data.readers.conll import read_conll
from alcore.data.readers.tagged import read_tagged

INPUTS = Path(__file__).parents[2] / "inputs"
CLEAN = Corpus(
    [["Zoë", "paid", "#", "40", "."], ["NA", "means", '"', "null", '"'], ["#"]],
    [["B-NP", "B-VP", "B-NP", "I-NP", "O"], ["B-NP", "B-VP", "O", "B-NP", "O"], ["B-NP"]],
    [["NNP", "VBD", "#", "CD", "."], ["NNP", "VBZ", "``", "NN", "''"], ["#"]],
)
TEXT = (INPUTS / "clean.conll").read_text("utf-8")


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "mine.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def spreadsheet(quoting):
    out = io.StringIO()
    csv.writer(out, "excel-tab", quoting=quoting).writerows(map(str.split, TEXT.split("\n")))
    return out.getvalue()


@pytest.mark.parametrize("name", ["comments", "docstart", "latin1", "spaces", "utf16", "windows"])
def test_same_files_read_like_the_clean_one(name):
    encoding = "latin-1" if name == "latin1" else None
    assert read_conll(INPUTS / f"same-{name}.conll", encoding=encoding) == CLEAN


SAVED = {
    "gzip": gzip.compress(TEXT.encode()),
    "loose accents": unicodedata.normalize("NFD", TEXT),
    "no-break spaces": TEXT.replace(" ", "\xa0"),
    "quoted where needed": spreadsheet(csv.QUOTE_MINIMAL),
    "all quoted": spreadsheet(csv.QUOTE_ALL),
    "empty last column": TEXT.replace(" ", "\t").replace("\n", "\t\n"),
    "free comments": "# My corpus\n#\n# written for this test\n" + TEXT,
    "counted": "\n\n".join(
        "\n".join(f"{t} {row}" for t, row in enumerate(rows.split("\n"), 1))
        for rows in TEXT.strip().split("\n\n")
    ),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_other_ways_of_saving_read_the_same(saved, content):
    assert read_conll(saved(content)) == CLEAN


def test_a_short_row_is_refused_with_its_file_and_line():
    with pytest.raises(ValueError, match=r"bad-line-3\.conll, line 3: expected 3 columns, found 2"):
        read_conll(INPUTS / "bad-line-3.conll")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TEXT.replace("Zoë NNP", "Zoë"), "line 1: expected 3 columns, found 2"),
        (TEXT.removesuffix(" B-NP\n"), "line 13: expected 3 columns, found 2"),
        ("what tag label\n" + TEXT, "line 1: expected O or a label such as B-NP, found 'label'"),
        (TEXT.replace("`` O", "`` 0"), "line 9: expected O or .* found '0'"),
        (TEXT.replace(" ", ";"), "has ';' between its columns"),
        ("", "has no tokens"),
        ("-DOCSTART- O\n\n# text = a\n", "has no tokens"),
    ],
    ids=["first row", "cut short", "header", "zero for O", "semicolons", "empty", "no rows"],
)
def test_malformed_columns_are_refused(saved, content, message):
    with pytest.raises(ValueError, match=rf"mine\.txt,? {message}"):
        read_conll(saved(content))


SCHEMES = {
    "IOB1": ["I-PER", "I-PER", "B-PER", "O", "I-LOC"],
    "IOB2": ["B-PER", "I-PER", "B-PER", "O", "B-LOC"],
    "BIOES": ["B-PER", "E-PER", "S-PER", "O", "S-LOC"],
}


@pytest.mark.parametrize("labels", [*SCHEMES.values(), ["B-PER", "L-PER", "U-PER", "O", "U-LOC"]])
def test_every_scheme_reads_as_every_other(saved, labels):
    path = saved("".join(f"word {label}\n" for label in labels))
    assert read_conll(path).y == [SCHEMES["IOB2"]]
    assert read_conll(path, scheme=None).y == [labels]
    assert {scheme: read_conll(path, scheme=scheme).y[0] for scheme in SCHEMES} == SCHEMES


def test_labels_without_prefixes_never_change(saved):
    assert read_conll(saved("a I\nb -1\nc 0\nd None\n")).y == [["I", "-1", "0", "None"]]


def test_an_underscore_or_a_single_column_means_unknown(saved):
    assert read_conll(saved("_ _\nLi I-PER\n")) == Corpus([["_", "Li"]], [[None, "I-PER"]])
    assert read_conll(saved("a\n,\n\nb\n")) == Corpus([["a", ","], ["b"]], [[None, None], [None]])


@pytest.mark.parametrize("word", ["#bees", "New York", "10\xa0000", "\u3000", '"so"', "蜂"])
def test_odd_words_stay_as_they_are(saved, word):
    corpus = read_conll(saved(f"{word}\tB-X\nflew\tO\n"))
    assert corpus == Corpus([[word, "flew"]], [["B-X", "O"]])


def test_columns_can_be_chosen(saved):
    path = saved("B-PER Li NNP B-NP\n")
    assert read_conll(path, word=1, label=0, tag=-2) == Corpus([["Li"]], [["B-PER"]], [["NNP"]])
    with pytest.raises(ValueError, match=r"label=4, but .*mine\.txt has the columns 0 to 3"):
        read_conll(path, label=4)


def test_labels_need_not_be_last(saved):
    corpus = read_conll(saved("Li B-PER checked\nleft O checked\n"))
    assert (corpus.y, corpus.tags) == ([["B-PER", "O"]], None)


def test_conllu_gives_words_and_parts_of_speech(saved):
    rows = [("1-2", "al", "_"), ("1", "a", "ADP"), ("2", "el", "DET"), ("2.1", "va", "VERB")]
    text = "# newdoc id = a\n" + "".join(f"{n}\t{w}\t_\t{t}" + "\t_" * 6 + "\n" for n, w, t in rows)
    corpus = read_conll(saved(f"{text}\n{text}"))
    assert corpus == Corpus([["a", "el"]] * 2, [["ADP", "DET"]] * 2)
    assert corpus.documents == [0, 1]


def test_a_part_of_a_corpus_keeps_its_tags_and_documents():
    corpus = read_conll(INPUTS / "same-docstart.conll")
    assert (corpus.documents, corpus[1:].documents) == ([0, 1, 1], [1, 1])
    assert corpus[[2, 0]].tags == [CLEAN.tags[2], CLEAN.tags[0]]
    assert (CLEAN[2:].labels, CLEAN[2:].documents) == (["B-NP"], None)


RECORDS = "<author>Zoë Li</author><author> Rao </author> in <date> 1999</date>.\n\n<a> x<3 </a>\n"


@pytest.mark.parametrize(
    "content",
    [
        RECORDS,
        RECORDS.replace("\n", "\r\n").encode("utf-16"),
        unicodedata.normalize("NFD", RECORDS).replace(" ", "\xa0"),
    ],
    ids=["plain", "windows", "pasted"],
)
def test_fields_label_their_words_even_when_tags_are_glued(saved, content):
    tokens = [["Zoë", "Li", "Rao", "in", "1999", "."], ["x<3"]]
    y = [["author", "author", "author", "O", "date", "O"], ["a"]]
    assert read_tagged(saved(content)) == Corpus(tokens, y)


def test_a_scheme_keeps_neighbouring_fields_apart(saved):
    labels = read_tagged(saved(RECORDS), scheme="IOB2").y[0]
    assert labels[:3] == ["B-author", "I-author", "B-author"]


def test_line_markers_become_tags(saved):
    corpus = read_tagged(saved("<t> a b c +L+ </t> +L+ <u> d +L+ </u> <page> +PAGE+ </page>"))
    assert corpus == Corpus([[*"abcd"]], [[*"tttu"]], [["start", "middle", "end", "alone"]])


def test_a_stray_tag_inside_a_field_is_dropped_with_a_warning(saved):
    with pytest.warns(UserWarning, match="line 1: ignored the stray </sep>"):
        assert read_tagged(saved("<t> a <</sep>,> b </t>")).tokens == [["a", "<,>", "b"]]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ("<a> x", "<a> is never closed"),
        ("<a> x </b>", "expected </a>, found </b>"),
        ("<a> x <b> y </b> </a>", "expected </a>, found <b>"),
        ("a> x </a>", "</a> closes a field that is not open"),
    ],
)
def test_malformed_records_are_refused_with_their_line(saved, record, message):
    with pytest.raises(ValueError, match=rf"mine\.txt, line 2: {message}"):
        read_tagged(saved(f"<a> fine </a>\n{record}\n"))


def test_a_file_without_fields_is_refused():
    with pytest.raises(ValueError, match=r"clean\.conll has no field"):
        read_tagged(INPUTS / "clean.conll")


def test_ten_columns_are_not_taken_for_conllu_by_one_row(tmp_path):
    words = ["12", "3.5", "1990-91", "end"]
    (tmp_path / "wide.conll").write_text("".join(f"{word}{' f' * 8} X\n" for word in words))
    corpus = read_conll(tmp_path / "wide.conll")
    assert (corpus.tokens, corpus.y) == ([words], [["X"] * 4])


def test_a_mask_selects_sequences():
    corpus = Corpus([["a"], ["b"], ["c"]], [[1], [2], [3]])
    assert corpus[[False, False, True]].tokens == [["c"]]
