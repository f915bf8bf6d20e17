"""Folders, ids, and where each span lies in its document."""

import csv
import json
import random
import shutil
from pathlib import Path

import pandas as pd
import pytest

import alcore as al
from alcore.data.readers import formats
from alcore.data.readers.exports import Export, frame, span_table

pytestmark = pytest.mark.filterwarnings("error")

TESTS = Path(__file__).parents[2]
INPUTS, FORMATS = TESTS / "inputs" / "documents", TESTS / "inputs" / "formats"
RUNNING = {"tokenizer": "words", "sentences": True}


def ids(corpus):
    return [origin.document.id for origin in corpus.origins]


def found(corpus):
    return span_table(corpus).drop(columns="source").to_numpy().tolist()


def saved(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    return folder


def test_a_folder_a_glob_and_paths_give_the_same_documents():
    folder = INPUTS / "folder"
    paths = sorted(folder.iterdir())
    for source in (
        folder,
        f"{folder}/",
        f"{folder}/*.txt",
        paths,
        list(map(str, paths)),
        iter(paths),
    ):
        corpus = al.read(source, **RUNNING)
        assert (ids(corpus), corpus.documents) == (["a.txt", "b.txt"], [0, 1])
        assert corpus.text == ["Mira left.", "Tom slept."]


def test_texts_that_only_look_like_paths_stay_texts():
    for texts in ["absent.txt", "gone.txt"], [__file__], [str(INPUTS / "wrapped.txt"), "Hello"]:
        assert al.read(texts).text == texts
    with pytest.raises(FileNotFoundError, match="absent"):
        al.read([str(INPUTS / "wrapped.txt"), "absent.txt"])
    with pytest.raises(FileNotFoundError, match="found no file in"):
        al.read(INPUTS / "*.absent")


def test_a_folder_says_what_it_leaves(tmp_path):
    files = {
        "x/a.txt": "One\ttwo",
        "y/a.txt": "a\n\nb\nc",
        "e.txt": "",
        ".git/h.txt": "",
        "i.csv": "",
    }
    with pytest.warns(UserWarning, match=r"left 1 other\(s\), such as i\.csv"):
        corpus = al.read(saved(tmp_path / "[a]", files))
    assert ids(corpus) == ["x/a.txt", *["y/a.txt"] * 3]
    assert [origin.start for origin in corpus.origins] == [0, 0, 3, 5]


def test_a_folder_of_brat_files(tmp_path):
    saved(tmp_path, {"annotation.conf": "", "z.txt": "Not opened yet."})
    for path in INPUTS.glob("linebreak-span.*"):
        shutil.copy(path, tmp_path)
    corpus = al.read(tmp_path, **RUNNING)
    assert found(corpus) == [
        ["linebreak-span.txt", 7, 17, "PER", "Mira\nQuill"],
        ["linebreak-span.txt", 21, 24, "LOC", "Osk"],
    ]
    assert (ids(corpus)[1], corpus.y[1]) == ("z.txt", [None] * 4)
    assert al.read(tmp_path, format="text").labels == []


def test_files_of_records_keep_their_ids_or_get_their_names(tmp_path):
    saved(tmp_path, {"a.csv": "id,text\n7,One\n", "b.csv": "text\nTwo\nThree\n"})
    assert ids(al.read(tmp_path)) == [7, "b.csv:0", "b.csv:1"]


def test_records_keep_their_ids_and_fields(tmp_path):
    table = pd.DataFrame(
        {"id": ["a", "b", "c"], "text": ["One", None, "Two"], "n": ["07", "8", "9"]}
    )
    table.to_csv(tmp_path / "a.csv", index=False)
    table.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    for source in table, table.set_index("id"), tmp_path / "a.csv", tmp_path / "a.jsonl":
        corpus = al.read(source)
        assert (ids(corpus), corpus.origins[1].document.fields) == (["a", "c"], {"n": "9"})
        assert ids(al.read(source, columns={"id": "n"})) == ["07", "9"]
        assert ids(al.read(source, columns={"id": None})) == [0, 2]
    assert ids(al.read(table["text"])) == ids(al.read(table[["text"]])) == [0, 2]
    assert ids(al.read(table.assign(id=[1, 2, None]))) == [1, "#2"]


def test_rows_of_tokens_or_spans_find_their_documents():
    rows = pd.DataFrame({"n": ["x", "x", "y"], "sentence": [0, 1, 1], "token": [*"abc"]})
    corpus = al.read(rows, columns={"id": "n"})
    assert [(o.document.id, o.start) for o in corpus.origins] == [("x", 0), ("x", 2), ("y", 0)]
    rows = pd.DataFrame({"text": "Bo Li", "start": [0, 3], "end": [2, 5], "label": "PER"})
    assert ids(al.read(rows.assign(id=[5, 5]))) == [5]
    assert ids(al.read(rows.assign(id=[5, 6]))) == [0]


def test_nested_spans_of_brat_give_way_to_the_outer():
    with pytest.raises(ValueError, match=r"overlap.*errors='skip'"):
        al.read(INPUTS / "nested.ann")
    with pytest.warns(UserWarning, match=r"left out 1 span\(s\)"):
        corpus = al.read(INPUTS / "nested.ann", errors="skip")
    assert [row[-1] for row in found(corpus)] == ["Osk Harbour Bank", "Mira"]


def test_the_layer_with_most_of_the_spans_is_read():
    assert len(found(al.read(INPUTS / "layers.tsv"))) == 5


def test_pubtator_counts_one_space_between_title_and_abstract(tmp_path):
    text = (FORMATS / "pubtator.txt").read_text() + "102\tCID\tD1\tD2\n"
    corpus = al.read(saved(tmp_path, {"a": text}) / "a", **RUNNING)
    assert [row[:3] for row in found(corpus)] == [
        [101, 0, 7],
        [101, 12, 16],
        [101, 20, 24],
        [102, 0, 5],
    ]
    assert corpus.reading.notes == ["relations were left"]


WEBANNO = """#FORMAT=WebAnno TSV 3.3
#T_SP=de.tudarmstadt.ukp.dkpro.core.api.lexmorph.type.pos.POS|PosValue
#T_SP=webanno.custom.Thing|kind|ROLE_webanno.custom.Thing:of_webanno.custom.Link|uima.tcas.Annotation
#T_RL=webanno.custom.Near|BT_webanno.custom.Thing


#Sentence.id=s1
#Text=😊 a_b plays
#Text=in St.
1-1	0-2	😊	X	*	_	_	_
1-2	3-6	a\\_b	X	A\\[1\\]	_	_	_
1-3	7-12	plays	X	_	_	_	_
1-3.1	7-11	play	_	ACT	_	_	_
1-4	13-15	in	X	_	_	_	_
1-5	16-19	St.	X	LOC[2]	_	_	1-2

#Text=Osk 😊
2-1	21-24	Osk	X	LOC[2]	_	_	_
2-2	25-27	😊	X	_	_	_	_

#Text=Bo
3-1	28-30	Bo	X	PER	_	_	_
"""


def test_webanno_follows_its_specification(tmp_path):
    corpus = al.read(saved(tmp_path, {"a.tsv": WEBANNO}))
    assert corpus.y == [[None, "B-A[1]", None, "O", "B-LOC", "I-LOC", "O"], ["B-PER"]]
    assert corpus.origins[1].document.text == "😊 a_b plays\nin St.  Osk 😊 Bo"
    assert found(corpus)[-1] == ["a.tsv", 26, 28, "PER", "Bo"]


def test_of_several_layers_of_webanno_one_is_named(tmp_path):
    path = saved(tmp_path, {"a.tsv": WEBANNO.replace("POS|PosValue", "Event|value")}) / "a.tsv"
    with pytest.raises(ValueError, match=r"columns=\{'labels': 'Thing'\} or .*'Event'"):
        al.read(path)
    assert al.read(path, columns={"labels": "Event"}).labels == ["B-X"]


BIOC = "<collection><document><passage><offset>0</offset></passage></document></collection>"
HTML = {"value": {"start": "/p[1]", "startOffset": 0, "labels": ["PER"]}}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.json", (INPUTS / "ls-url.json").read_text(), "the export holds no text"),
        (
            "a.json",
            json.dumps([{"data": {}, "annotations": [{"result": [HTML]}]}]),
            "no text .* HTML",
        ),
        ("a.xml", BIOC, "is BioC"),
        ("a.json", '{"source": "PubMed", "documents": []}', "is BioC"),
        ("a.csv", "token,label\n,(BIO)\na,O\n", "line 2: the token is missing; delete the row"),
    ],
)
def test_a_refusal_names_its_cause(tmp_path, name, text, message):
    with pytest.raises(ValueError, match=message):
        al.read(saved(tmp_path, {name: text}) / name)


def test_one_bad_byte_is_refused_with_its_line_or_its_file_is_skipped():
    paths = [INPUTS / "one-bad-byte.conll", INPUTS / "layers.tsv"]
    with pytest.raises(ValueError, match="line 6: not valid utf-8"):
        al.read(paths)
    with pytest.warns(UserWarning, match="skipped 1"):
        assert ids(al.read(paths, errors="skip")) == ["layers.tsv:0", "layers.tsv:1"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "<x> a </x>\n<x> b\n<x> c </x>"),
        ("a.xml", "<r><s><x>a</x></s><s><z><y>b</y></z></s><s><x>c</x></s></r>"),
        ("a.conll", "a B-X\n\nb O\nb\n\nc O"),
        ("a.conll", "a B-X\n\nb X\n\nc B-X"),
        ("a.conll", "# global.columns = TOKEN SOURCE LABEL\na\t_\t_\n\nb\t_\n\nc\t_\t_"),
        ("a.jsonl", '{"text": "a"}\n{"text": "b\n{"text": "c"}'),
        ("a.jsonl", '{"text": "a"}\n{"text": 2}\n{"text": "c"}'),
        ("a.csv", "text,n\na,1\nb,2,2\nc,3"),
        ("a.csv", 'text,n\na,1\n"b"b,2\nc,3'),
        ("a.txt", "1|t|a\n\nb\n\n3|t|c"),
        ("a.tsv", "#FORMAT=WebAnno TSV 3\n\n#Text=a\n1-1\t0-1\ta\n\nb\n\n#Text=c\n3-1\t4-5\tc"),
    ],
)
def test_a_faulty_record_can_be_skipped_in_every_format(tmp_path, name, text):
    path = saved(tmp_path, {name: text}) / name
    with pytest.raises(ValueError, match=r"(line|record) \d") as caught:
        al.read(path)
    with pytest.warns(UserWarning, match="skipped 1 record"):
        corpus = al.read(path, errors="skip")
    assert (corpus.tokens, corpus.reading.skipped) == ([["a"], ["c"]], [str(caught.value)])


PIECES = [
    *[
        "Mira",
        "Quill",
        "Zoë",
        "Zoë",
        "Inc.",
        "3.5",
        "Berg\xadmann",
        "\u200eשלום",
        "مرحبا",
        "हिंदी।",
        "王芳",
        "京都。",
        "น้ำแข็ง",
    ],
    *["한국", "한", "Å", "😀", "👩\u200d🚒", "𝒳y", ".", "!", ",", '"', "=1", "#", "\u200b"],
]
GAPS = [" ", " ", " ", "", "  ", "\t", "\xa0", "\u2028", "\n", "\r\n", "\r", "\n\n", "\r\n \r\n"]


def random_texts(rng):
    def text():
        return "".join(rng.choice(GAPS) + rng.choice(PIECES) for _ in range(rng.randint(1, 30)))

    return {f"d{k}.txt": f"{text()} end{rng.choice(GAPS)}" for k in range(3)}


def at_random(corpus, rng):
    labels = ["O", "O", "B-X", "I-X"]
    y = [al.data.spans.convert(rng.choices(labels, k=len(row))) for row in corpus.tokens]
    return corpus.changed(y=y, sources=None)


@pytest.mark.parametrize("seed", range(25))
def test_offsets_cut_each_span_out_of_its_document_as_it_was_given(tmp_path, seed):
    rng = random.Random(seed)
    texts = random_texts(rng)
    records = [{"id": name, "text": text} for name, text in texts.items()]
    with (tmp_path / "a.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "text"), *texts.items()])
    options = {"tokenizer": rng.choice(["words", "whitespace"]), "sentences": seed % 3 > 0}
    for source in saved(tmp_path / "all", texts), records, tmp_path / "a.csv":
        corpus = at_random(al.read(source, **options), rng)
        corpus = corpus[1::2] + corpus[::2]
        assert {o.document.id: o.document.text for o in corpus.origins} == texts
        spans = span_table(corpus)
        for (i, a, b), span in zip(spans.index, spans.itertuples(), strict=True):
            assert texts[span.document][span.start : span.end] == span.text
            assert (
                span.text == corpus.text[i][corpus.offsets[i][a][0] : corpus.offsets[i][b - 1][1]]
            )


@pytest.mark.parametrize("format", [*formats.OWN_WRITERS, "huggingface", "doccano", "spacy", None])
def test_an_export_keeps_each_spans_document_and_offsets(tmp_path, format):
    suffix = {"huggingface": ".jsonl", "doccano": ".jsonl", "spacy": ".spacy"}.get(format, format)
    if format == "spacy":
        pytest.importorskip("spacy")
    for seed, names in enumerate([["a", "=b\t", ' "c'], [7, 3, 5], ["007", "8", "x/y"]] * 3):
        rng = random.Random(seed)
        texts = zip(names, random_texts(rng).values(), strict=True)
        corpus = al.read([{"id": name, "text": text} for name, text in texts], **RUNNING)
        corpus = at_random(corpus[list(map(bool, corpus.tokens))], rng)
        source = tmp_path / f"{seed}{suffix}" if format else frame(corpus)
        if format:
            whole = [[False] * len(row) for row in corpus.y]
            formats.write(format, Export(corpus, whole, list(range(len(corpus))), corpus.y), source)
        back = al.read(source, **({"offsets": "utf-16"} if format == "doccano" else {}))
        assert [row[:4] for row in found(back)] == [row[:4] for row in found(corpus)]
        assert (ids(back), len(set(back.documents))) == (ids(corpus), 3)


@pytest.mark.parametrize("suffix", formats.OWN_WRITERS)
def test_exports_of_version_3_still_read(suffix):
    corpus = al.read(TESTS / "fixtures" / f"export-v3{suffix}")
    assert found(corpus) == [["a.txt", 12, 18, "PER", "Zoë Li"], ["b.txt", 1, 4, "LOC", "Osk"]]
    assert corpus.documents == [0, 0, 1]


@pytest.mark.parametrize("suffix", [".jsonl", ".csv"])
def test_an_export_says_what_variables_without_text_are_about(tmp_path, suffix):
    corpus, path = al.Corpus([["a", "b"]] * 2, [["x", "y"]] * 2), tmp_path / f"a{suffix}"
    scenes = [{"query": query, "first_word": [3, 4]} for query in ("p", "=q")]
    export = Export(corpus, [[False] * 2] * 2, [0, 1], corpus.y, scenes).part([1])
    formats.write(suffix, export, path)
    assert al.read(path).y == [["x", "y"]]
    ending = '"query": "=q", "first_word": [3, 4]' if suffix == ".jsonl" else """1,"'=q",4"""
    assert ending in path.read_text("utf-8")
    assert '"offsets"' not in path.read_text("utf-8")
    assert frame(corpus, scenes)["first_word"].tolist() == [3, 4, 3, 4]
