import gzip
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import alcore as al
from alcore._utils.checks import MOST_TOKENS
from alcore._utils.text import MOST_LINE_BYTES

INPUTS = Path(__file__).parents[2] / "inputs"
TOKENS = [["Zoë", "Li", "paid", "1.50"], ["NA", ",", "closed"]]
Y = [["B-PER", "I-PER", "O", "O"], ["B-ORG", "O", "O"]]
A, B = "Zoë Li paid 1.50", "NA, closed"
ROWS = '1,Zoë,B-PER\n1,Li,I-PER\n1,paid,O\n1,1.50,O\n2,NA,B-ORG\n2,",",O\n2,closed,O\n'
TABLE = f"sentence,token,label\n{ROWS}"
COLUMNS = "Zoë\tB-PER\nLi\tI-PER\npaid\tO\n1.50\tO\n\nNA\tB-ORG\n,\tO\nclosed\tO\n"


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def separated(separator):
    return TABLE.replace(",", separator).replace(f'"{separator}"', ",")


def both(make):
    return make(A, 0, 6, "PER"), make(B, 0, 2, "ORG")


DOCCANO = both(lambda text, *span: {"id": 7, "text": text, "label": [span]})
SAME = {
    "tokens.jsonl": lines(*({"tokens": t, "ner_tags": y} for t, y in zip(TOKENS, Y, strict=True))),
    "doccano.jsonl": lines(*DOCCANO),
    "doccano.txt": lines(*DOCCANO),
    "indented.json": json.dumps(DOCCANO, indent=2),
    "relations.jsonl": lines(
        *both(
            lambda t, a, b, k: {
                "text": t,
                "entities": [{"start_offset": a, "end_offset": b, "label": k}],
            }
        )
    ),
    "prodigy.jsonl": lines(
        *both(lambda t, a, b, k: {"text": t, "spans": [{"start": a, "end": b, "label": k}]})
    ),
    "spacy.json": json.dumps(both(lambda text, *span: [text, {"entities": [span]}])),
    "spacy-pairs.jsonl": lines(*both(lambda text, *span: [text, {"entities": [span]}])),
    "columns.txt": COLUMNS,
    "columns.tsv": COLUMNS,
    "blank-rows.tsv": f"word\ttag\n{COLUMNS}",
    "plain.csv": TABLE,
    "upper.CSV": TABLE.replace("sentence,token,label", "Sentence #, Word, Tag"),
    "semicolons.csv": "sep=;\n" + separated(";"),
    "tabs.txt": separated("\t"),
    "titled.csv": f"My labels, final\nText\n,,\n{TABLE},,\n\n",
    "gaps.csv": TABLE.replace("\n1,paid", "\n,,\n1,paid"),
    "retyped.csv": TABLE.replace("1,Li", "１,Li").replace("1,paid", "1.0,paid"),
    "padded.jsonl": lines(
        *({"tokens": t, "tags": [f" {k} " for k in y]} for t, y in zip(TOKENS, Y, strict=True))
    ),
    "joined.csv": TABLE.replace("2,NA", "sentence,token,label\n2,NA"),
    "first-row-only.csv": TABLE.replace("\n1,", "\n,").replace(",Zoë", "Sentence: 1,Zoë"),
    "lists.csv": pd.DataFrame({"tokens": TOKENS, "labels": Y}).to_csv(),
    "arrays.csv": pd.DataFrame({"tokens": map(np.array, TOKENS), "tags": Y}).to_csv(),
    "spaced.tsv": f"text\tlabels\n{A}\t{' '.join(Y[0])}\nNA , closed\t{' '.join(Y[1])}\n",
    "spans.csv": pd.DataFrame(DOCCANO).to_csv(index=False),
    "span-rows.csv": f'text,start,end,label\n{A},0.0,6.0,PER\n"{B}",0,2,ORG\n',
}


def read(tmp_path, name, content, **options):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return al.read(tmp_path / name, **options)


@pytest.mark.parametrize("name", SAME)
def test_every_form_gives_the_same_corpus(tmp_path, name):
    corpus = read(tmp_path, name, SAME[name])
    assert (corpus.tokens, corpus.y) == (TOKENS, Y)
    for text, offsets, tokens in zip(corpus.text, corpus.offsets, TOKENS, strict=True):
        assert [text[a:b] for a, b in offsets] == tokens


@pytest.mark.parametrize("name", ["plain.csv", "columns.txt", "spans.csv", "doccano.jsonl"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_encodings_line_ends_and_gzip(tmp_path, name, encoding, end):
    raw = SAME[name].replace("\\u00eb", "ë").replace("\n", end).encode(encoding)
    for own, content in (name, raw), (f"{name}.gz", gzip.compress(raw)):
        corpus = read(tmp_path, own, content, encoding=None if "utf" in encoding else encoding)
        assert (corpus.tokens, corpus.y) == (TOKENS, Y)


@pytest.mark.parametrize("path", sorted(INPUTS.glob("same-*.conll")), ids=lambda path: path.stem)
def test_conll_is_recognised_under_any_name(tmp_path, path):
    clean, corpus = (
        al.read_conll(INPUTS / "clean.conll"),
        read(
            tmp_path,
            "a.txt",
            path.read_bytes(),
            encoding="latin-1" if "latin" in path.stem else None,
        ),
    )
    assert (corpus.tokens, corpus.y) == (clean.tokens, clean.y)


def test_plain_text_is_an_instance_a_line(tmp_path):
    texts = ["<script>alert(1)</script>", '"Quoted, text', "$x$ =1+1", "a\u2028b #c", "{x} y"]
    corpus = read(tmp_path, "a.txt", "\n \n".join(texts))
    assert corpus.text == texts
    assert corpus.tokens == [text.split() for text in texts]
    assert corpus.labels == []


def test_tagged_text_is_recognised(tmp_path):
    corpus = read(tmp_path, "a.txt", "<author> Zoë Li </author> <date>1999</date>\n")
    assert corpus.y == [["author", "author", "date"]]


@pytest.mark.parametrize(
    ("tokenizer", "tokens"),
    [
        ("words", ["Zoë", ",", "हिंदी", "."]),
        ("characters", list("Zoe\u0308,हिंदी.")),
        (lambda text: text.split(", "), ["Zoë", "हिंदी."]),
    ],
)
def test_tokenizers(tokenizer, tokens):
    assert al.read(["Zoe\u0308, हिंदी."], tokenizer=tokenizer).tokens == [tokens]


def test_offsets_count_the_characters_as_they_were_saved():
    corpus = al.read([{"text": "Zoe\u0308 Li", "label": [[5, 7, "PER"]]}])
    assert (corpus.tokens, corpus.offsets) == ([["Zoë", "Li"]], [[(0, 4), (5, 7)]])


def test_pandas_objects_and_lists():
    table = pd.read_csv(io.StringIO(TABLE), dtype=str, keep_default_na=False)
    wide = pd.DataFrame({"words": map(np.array, TOKENS), "gold": Y})
    for corpus in (
        al.read(table),
        al.read(table.set_index("sentence")),
        al.read(wide, columns={"labels": "gold"}),
        al.read(pd.DataFrame(DOCCANO)),
        al.read(DOCCANO),
    ):
        assert (corpus.tokens, corpus.y) == (TOKENS, Y)
    series = pd.Series([A, None, "x y"], index=[5, 3, 1])
    assert al.read(series).text == al.read(series.to_frame("Title")).text == [A, "x y"]
    with pytest.raises(ValueError, match=r"row 4: .*keep_default_na=False"):
        al.read(pd.read_csv(io.StringIO(TABLE)))


def test_missing_labels_are_unknown(tmp_path):
    records = {"text": "a b"}, {"text": "a b", "label": []}, {"tokens": ["a"], "labels": [None]}
    assert read(tmp_path, "a.jsonl", lines(*records)).y == [[None, None], [None, None], [None]]
    assert read(tmp_path, "a.csv", "token,label\nnull,NA\nb,\n").y == [["NA", None]]


def test_a_retyped_source_keeps_its_meaning(tmp_path):
    corpus = read(tmp_path, "a.csv", "token,label,source\na,x,Given\nb,x,PREDICTED.\n")
    assert corpus.given == [["x", None]]


def test_quotation_marks_in_unquoted_tsv_are_tokens(tmp_path):
    corpus = read(tmp_path, "a.tsv", 'token\tlabel\n"\tO\nhi\tO\n"\tO\n')
    assert corpus.tokens == [['"', "hi", '"']]


def test_a_cell_may_hold_line_breaks_and_a_column_any_name(tmp_path):
    content = 'Year;Title\r\n1999;"a\r\n\r\nb"\r\n'
    assert read(tmp_path, "a.csv", content, columns={"text": "title"}).tokens == [["a", "b"]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", " \n", "has no text"),
        ("a.csv", "token,label\n", "has no text"),
        ("a.txt", (INPUTS / "bad-line-3.conll").read_bytes(), "a.txt, line 3"),
        ("a.csv", ROWS, "has no column named"),
        ("a.csv", TABLE.replace('","', ","), "line 7: expected 3 columns, found 4"),
        ("a.csv", TABLE.replace("Li", '"Li'), "line 3: a quotation mark"),
        ("a.csv", TABLE.replace(",Li,", ",,"), "line 3: the token is missing"),
        ("a.csv", "token,label,label\na,b,c\n", "two columns are named 'label'"),
        ("a.csv", "text,start,end,label\nab,x,2,A\n", "line 2: 'x' is not a character offset"),
        ("a.csv", TABLE.replace("2,NA", ",NA"), "line 6: expected the number of the instance"),
        ("a.csv", TABLE.replace("1,Li", "#REF!,Li"), "line 3: .* found '#REF!'"),
        ("a.csv", "token,label,source\na,x,given\nb,x,predcted\n", "source 'predcted'"),
        ("a.jsonl", lines({"tokens": ["a"], "alcore_export": 4}), "line 1: .* version 4"),
        ("a.csv", b"PK\x03\x04", "workbook"),
        ("a.txt", "```\na b\n```\n", "code fence"),
        ("a.jsonl", '{"text": "a"}\n{"text": "b"\n{"text": "c"}\n', "line 2: not valid JSON"),
        ("a.jsonl", "[" * 100_000, "nested too deeply"),
        ("a.jsonl", lines({"body": "a"}), "line 1: found no text"),
        ("a.jsonl", lines({"tokens": ["a"], "labels": ["x", "y"]}), "2 labels for 1 tokens"),
        ("a.jsonl", lines({"text": "ab", "label": [[0, 3, "A"]]}), "outside the 2 characters"),
        ("a.jsonl", lines({"text": "a b c", "label": [[0, 3, "A"], [2, 5, "B"]]}), "overlap"),
        (
            "a.jsonl",
            lines(
                {"text": "a Li x", "spans": [{"start": 3, "end": 5, "label": "A", "text": "Li"}]}
            ),
            "not 'Li'",
        ),
        ("a.jsonl", lines({"format": "alcore-answers"}), "is an answer log"),
        ("a.txt", "a " * (MOST_TOKENS + 1), "line 1: .* more than 100,000 tokens"),
        ("a.gz", gzip.compress(b"a\n" + b"b" * (MOST_LINE_BYTES + 1), 1), "line 2: over"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_fault_is_named_with_its_place(tmp_path, name, content, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, name, content)


def test_rows_of_spans_are_one_instance_whatever_their_kind_of_space(tmp_path):
    rows = ["text,start,end,label", "Bo\xa0saw York,0,2,PER", "Bo saw York ,7,11,LOC"]
    (tmp_path / "spans.csv").write_text("\n".join(rows), encoding="utf-8")
    assert al.read(tmp_path / "spans.csv").y == [["B-PER", "O", "B-LOC"]]


def test_offsets_that_part_a_letter_from_its_accent_are_refused():
    decomposed = "Zoe\u0308 left"
    assert al.read([{"text": decomposed, "spans": [[0, 4, "PER"]]}]).tokens == [["Zoë", "left"]]
    with pytest.raises(ValueError, match="item 0: offset 3 parts a letter from its accent"):
        al.read([{"text": decomposed, "spans": [[0, 3, "PER"]]}])


@pytest.mark.parametrize("word", ["น้ำ", "ខ្មែ", "မာ", "👩\u200d🚒", "می\u200cروم", "ཡིག"])
def test_marks_and_joiners_stay_in_their_words(word):
    assert al.read([f"({word})"], tokenizer="words").tokens == [["(", word, ")"]]
