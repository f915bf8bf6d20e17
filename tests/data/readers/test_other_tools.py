"""Files as other tools write them. A test fails on any warning that it does not expect."""

import ast
import json
import re
import shutil
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import alcore as al
from alcore.data.readers.roles import read_roles

pytestmark = pytest.mark.filterwarnings("error")

FORMATS = Path(__file__).parents[2] / "inputs" / "formats"
TEXT = "Mara Quill moved to Oslo"
PER, LOC = ({"start": a, "end": b, "label": k} for a, b, k in ((0, 10, "PER"), (20, 24, "LOC")))
BOTH = "Mara/B-PER Quill/I-PER moved to Oslo/B-LOC"
OSLO = "Mara Quill moved to Oslo/B-LOC"
UNKNOWN = "Mara/? Quill/? moved/? to/? Oslo/?"


def shown(corpus):
    """Each token with its label, unless that is O. Bars part the instances."""
    return " | ".join(
        " ".join(x if k == "O" else f"{x}/{'?' if k is None else k}" for x, k in zip(*row))  # noqa: B905
        for row in zip(corpus.tokens, corpus.y, strict=True)
    )


def saved(tmp_path, name, content):
    text = content if isinstance(content, str) else "\n".join(map(json.dumps, content))
    (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path / name


def advised(message):
    """Each keyword argument of `read` that a message advises."""
    pairs = re.findall(
        r" (columns|format|offsets|scheme|errors)=(\{.*?\}|'.*?'|None)", str(message)
    )
    return [{name: ast.literal_eval(value)} for name, value in pairs]


DECIDED = {
    "argilla.jsonl": OSLO,
    "bilou.jsonl": "Mara/B-PER Quill/I-PER in Oslo/B-LOC",
    "cluener.jsonl": "王芳/B-name 去了 杭州/B-address 。 | 李明/B-name 笑了。",
    "dataturks.jsonl": "Mira/B-PER left Osk",
    "span-pair.json": "Mira/B-PER left Osk",
    "pubtator.txt": "Zorafen/B-Chemical and rash/B-Disease . A rash/B-Disease followed. | "
    "Fever/B-Disease in mice. None was seen.",
    "webanno.tsv": "Mira/B-PER Quill/I-PER left Osk/B-LOC . | Tom/B-PER slept .",
    "doccano-emoji.jsonl": "😀 Mira/B-PER sailed to Osk/B-LOC today",
    "hf-arrays.csv": "Mira/1 Okon/2 sailed/0 home/0 | It/0 rained/0",
    "hf-ints.jsonl": "Mara/1 Quill/2 in/0 Oslo/5",
    "ids-from-zero.conll": "Mira/B-PER left Osk/B-LOC | It rained",
    "intent-and-entities.jsonl": "play some jazz/B-GENRE",
    "iob1.csv": "Mara/B-PER Quill/I-PER sings | Oslo/B-LOC",
    "label-first.bio": "find noodles/B-Dish in old/B-Place town/I-Place | any cheap/B-Price cafe",
    "label-studio-full.json": OSLO,
    "piped.iob": "Mara/B-PER Quill/I-PER sings | Ivo/B-PER hums too",
    "pos-named-tag.csv": "Mara/B-PER sings",
    "prodigy-accept-no-spans.jsonl": f"{OSLO} | The kettle is broken",
    "prodigy-binary.jsonl": "Mira/B-PER Okon/I-PER sailed/? to/? Port/? Veil/?",
    "prodigy-reject.jsonl": f"{BOTH} | The/? kettle/? is/? broken/? | Tell/? Ivo/? about/? it/?",
    "prodigy-span-reject.jsonl": "Mara/B-PER Quill/I-PER moved to Oslo/?",
    "ranges.conllup": "de el Osk/B-LOC | Llueve",
    "sentence-number.csv": "Mara/B-PER sings | Ivo/B-PER hums",
    "spacy-tags-and-entities.json": "Mira/B-PER Okon/I-PER sailed",
    "token-spans.jsonl": "A cat met Mara/B-PER Quill/I-PER",
    "trailing-columns.iob2": "Mara/B-PER sings | Ivo/B-PER hums",
    "underscore.conll": "Mara/B-PER Quill/I-PER Ivo/B-PER sings | Oslo/B-LOC hums",
    "unknown-label-field.jsonl": "Mara/B-PER sings",
    "inline-tags.txt": "The meeting was held in Paris/loc on a sunny Tuesday afternoon . | "
    "Ann/per Lee/per said that she would not be coming to the party .",
    "line-break-tag.txt": "Quill,/author M./author On/title wet/title boots./title 2005./date | "
    "Oke,/author T./author Salt./title",
}


@pytest.mark.parametrize("name", DECIDED)
def test_a_file_that_decides_reads_without_a_word(name):
    assert shown(al.read(FORMATS / name)) == DECIDED[name]


@pytest.mark.parametrize("name", sorted(set(DECIDED) - {"hf-arrays.csv"}))
def test_the_content_decides_under_any_name(tmp_path, name):
    assert shown(al.read(shutil.copy(FORMATS / name, tmp_path / "a.txt"))) == DECIDED[name]


@pytest.mark.parametrize(
    ("name", "as_text", "as_conll"),
    [("addresses-grouped.txt", [3, 3, 3, 3], [2, 2]), ("one-column.txt", [1] * 5, [3, 2])],
)
def test_lines_in_blocks_need_their_format(name, as_text, as_conll):
    with pytest.raises(ValueError, match=r"in blocks; pass format='conll'.* format='text'"):
        al.read(FORMATS / name)
    for format, lengths in ("text", as_text), ("conll", as_conll):
        assert list(map(len, al.read(FORMATS / name, format=format).tokens)) == lengths


def test_a_citation_is_no_header():
    path = FORMATS / "citation-like-header.txt"
    assert al.read(path).text == path.read_text().splitlines()


@pytest.mark.parametrize("name", ["anystyle.xml", "escaped-tagged.txt"])
def test_escapes_are_undone(name):
    corpus = al.read(FORMATS / name)
    assert corpus.tokens[0][:4] == ["Quill,", "M.", "&", "Brandt,"]
    assert corpus.y[0][:8] == ["author"] * 5 + ["title"] * 3


def test_xml_may_use_any_names(tmp_path):
    record = "<row>\n<who>Ivo</who>\n<where>Old Osk</where>\n</row>\n"
    path = saved(tmp_path, "a.txt", f"<all>\n{record * 2}</all>")
    assert al.read(path).y == [["who", "where", "where"]] * 2


def test_of_nested_layers_the_outer_is_read_and_neither_is_a_feature():
    path = FORMATS / "two-label-columns.tsv"
    corpus = al.read(path)
    assert shown(corpus) == "Mara/B-PER besucht den Ruderclub/B-ORG Bremen/I-ORG | Ivo/B-PER lacht"
    inner = al.read(path, columns={"labels": 3})
    assert (inner.labels, inner.tags, corpus.tags) == (["B-LOC", "O"], None, None)


def test_a_blank_token_is_kept():
    with pytest.warns(UserWarning, match="blank, first in line 2"):
        assert al.read(FORMATS / "blank-token.conll").tokens[0] == ["Mara", " ", "sings"]


def test_a_text_that_may_be_unvisited_is_unknown(tmp_path):
    saved(tmp_path, "a.txt", "Tell Ivo about it")
    for path in FORMATS / "doccano-undone.jsonl", saved(tmp_path, "a.ann", ""):
        corpus = al.read(path)
        assert corpus.y[-1] == [None] * 4
        assert re.match(r"1 record\(s\) have no spans.*empty='outside'", corpus.reading.notes[0])
        assert al.read(path, empty="outside").given[-1] == ["O"] * 4


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("label-studio-two-labels.json", r"item 0: a span has the labels \['LOC', 'CITY'\]"),
        ("nested.jsonl", "line 2: .* overlap.*errors='skip'"),
        ("brat.ann", "brat's annotations"),
    ],
)
def test_what_labels_cannot_hold_is_refused(name, message):
    with pytest.raises(ValueError, match=message):
        al.read(FORMATS / name)


def test_of_nested_spans_the_outer_can_be_kept():
    with pytest.warns(UserWarning, match=r"left out 1 span"):
        corpus = al.read(FORMATS / "nested.jsonl", errors="skip")
    assert (len(corpus), shown(corpus[:1]), corpus.reading.skipped) == (2, OSLO, [])


def test_brat_is_read_with_its_text(tmp_path):
    text = saved(tmp_path, "a.txt", "Mira Okon sailed to Port Veil\nIt rained")
    path = shutil.copy(FORMATS / "brat.ann", tmp_path / "a.ann")
    assert shown(al.read(path)) == "Mira/B-PER Okon/I-PER sailed to Port/B-LOC Veil/I-LOC It rained"
    with pytest.warns(UserWarning, match="to get brat's labels too"):
        al.read(text)


def test_long_instances_are_cut_at_sentence_ends_but_not_inside_a_span():
    corpus = al.read(FORMATS / "no-sentence-breaks.bio", sentences=True)
    assert shown(corpus) == "Mara/B-PER sings . | Ivo/B-PER hums ."
    text = 'Dr. Li said "Go." We went to Wham! Park. Done'
    corpus = al.read([{"text": text, "spans": [[29, 39, "LOC"]]}], sentences=True)
    assert corpus.text == ['Dr. Li said "Go."', "We went to Wham! Park.", "Done"]
    assert len(al.read(["Go on. " * 50_001], sentences=True)) == 50_001


def test_the_other_readers_take_a_title_row_and_entities_first():
    assert al.read_alignments(FORMATS / "alignments-title-row.tsv").source == [["the", "house"]]
    (sentence,) = read_roles(FORMATS / "srl-entities-first.conll")
    assert sentence.tags == ["NNS", "VBD", "NNS", "."]


def test_numbers_get_names():
    names = ["O", "B-PER", "I-PER", "B-ORG", "I-ORG", "B-LOC"]
    assert al.read(FORMATS / "hf-arrays.csv").y[0] == [1, 2, 0, 0]
    assert shown(al.read(FORMATS / "hf-ints.jsonl", label_names=names)) == DECIDED["bilou.jsonl"]
    assert al.read([{"tokens": ["a", "b"], "tags": [0, -100]}], label_names=names).y == [
        ["O", None]
    ]
    with pytest.raises(ValueError, match="instance 0 has the label 5"):
        al.read(FORMATS / "hf-ints.jsonl", label_names=names[:3])


def region(span, layer="label"):
    value = {"start": span["start"], "end": span["end"], "labels": [span["label"]]}
    return {"value": value, "from_name": layer, "type": "labels"}


def task(*annotations, **more):
    return {"data": {"text": TEXT}, "annotations": list(annotations), **more}


def marked(*spans, **more):
    return {"result": list(map(region, spans)), **more}


def answered(*responses, status="completed"):
    return {"fields": {"text": TEXT}, "responses": {"names": list(responses)}, "status": status}


def prodigy(*spans, answer="accept", view="ner_manual", number=7):
    record = {"text": TEXT, "_input_hash": number, "answer": answer, "_view_id": view}
    words = [{"text": m[0], "start": m.start(), "end": m.end()} for m in re.finditer(r"\S+", TEXT)]
    return record | {"tokens": words, "spans": list(spans)}


TOKENS = TEXT.split()
LABELS = ["B-PER", "I-PER", "O", "O", "B-LOC"]
DISPUTED = "Mara/? Quill/? moved to Oslo/B-LOC"
RECORDS = {
    "cancelled": (task(marked(LOC, was_cancelled=True)), UNKNOWN),
    "unvisited": (task(predictions=[marked(LOC)]), UNKNOWN),
    "nothing marked": (task(marked()), TEXT),
    "disagreement": (task(marked(PER, LOC), marked(LOC)), DISPUTED),
    "ground truth": (task(marked(PER), marked(LOC, ground_truth=True)), OSLO),
}


@pytest.mark.parametrize("name", RECORDS)
def test_label_studio_counts_only_answers(name):
    record, expected = RECORDS[name]
    for source in (
        [task(marked(PER, LOC)), record],
        pd.DataFrame([task(marked(PER, LOC)), record]),
    ):
        assert shown(al.read(source)) == f"{BOTH} | {expected}"


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([{"text": TEXT, "annotation": [("LOC", 20, 24)], "status": "Validated"}], OSLO),
        ([{"text": TEXT, "annotation": [LOC], "status": "Discarded"}], UNKNOWN),
        (
            [answered({"value": [PER, LOC]}, {"value": [LOC]}), answered(status="pending")],
            f"{DISPUTED} | {UNKNOWN}",
        ),
        ([answered({"value": [PER], "status": "draft"}, {"value": [LOC]})], OSLO),
        ([answered({"value": [LOC]}, status="pending")], UNKNOWN),
        ([answered({"value": [LOC], "status": "submitted"}, status="pending")], OSLO),
        ([answered({"value": [LOC]}), answered({"value": []})], f"{OSLO} | {TEXT}"),
        ([{"text": TEXT, "q.responses": [[LOC]], "q.responses.status": ["submitted"]}], OSLO),
        ([{"text": TEXT, "q.responses": [[LOC]], "status": "completed"}], OSLO),
        ([{"text": TEXT, "q.responses": [[LOC]]}], UNKNOWN),
        ([{"text": TEXT, "annotation": [LOC], "status": "Default"}], UNKNOWN),
        ([prodigy(PER, LOC), prodigy(PER, LOC, number=8), prodigy(LOC)], f"{DISPUTED} | {BOTH}"),
        ([prodigy(), prodigy(PER)], "Mara/? Quill/? moved to Oslo"),
        ([prodigy(answer="ignore"), prodigy(LOC)], OSLO),
        ([prodigy(LOC, answer="Reject ")], UNKNOWN),
        ([prodigy(LOC, view="ner"), prodigy(PER, LOC)], BOTH),
        ([prodigy(PER, view="ner"), prodigy(LOC)], DISPUTED),
        ([prodigy(PER, LOC), prodigy(PER, view="ner", answer="reject")], DISPUTED),
        (
            [prodigy(PER, view="ner"), prodigy(LOC, view="ner")],
            "Mara/B-PER Quill/I-PER moved/? to/? Oslo/B-LOC",
        ),
        ([{"text": TEXT, "tokens": TOKENS, "labels": LABELS, "spans": [LOC, PER]}], BOTH),
        ([{"tokens": TOKENS, "ner_tags": LABELS, "chunk_tags": ["B-NP"] * 5}], BOTH),
        (
            [
                {"text": TEXT, "label": [LOC], "annotator": 1, "annotation_id": 1},
                {"text": TEXT, "annotator": 1, "annotation_id": 2},
            ],
            f"{OSLO} | {TEXT}",
        ),
        ([{"text": TEXT, "spans": [LOC], "answer": "accept", "_view_id": "choice"}], UNKNOWN),
        ([{"text": TEXT, "spans": [LOC], "answer": "Oslo"}], OSLO),
        ([{"text": TEXT, "entities": {"start": [20], "end": [24], "label": ["LOC"]}}], OSLO),
        ([{"text": TEXT, "annotations": {"entities": [LOC]}}], OSLO),
        ([{"text": TEXT, "label": ["travel"], "entities": [LOC]}], OSLO),
        ([{"text": TEXT, "label": 3, "mentions": [LOC], "predictions": [PER]}], OSLO),
        ([{"text": TEXT, "label": [LOC]}, {"text": TEXT, "spans": [LOC]}], f"{OSLO} | {OSLO}"),
        ([{"words": TOKENS, "entities": ["-", "-", "O", "O", "U-LOC"]}], DISPUTED),
        ([{"tokens": TOKENS, "labels": ["PER-B", "PER-I", "O", "O", "LOC-B"]}], BOTH),
        ([{"tokens": TOKENS, "ner": [[0, 1, "PER"], [4, 4, "LOC"]]}], BOTH),
        ([{"tokens": np.array(TOKENS), "spans": np.array([PER, LOC]), "text": TEXT}], BOTH),
        ([{"tokens": [{"text": x, "ner": k} for x, k in zip(TOKENS, LABELS, strict=True)]}], BOTH),
        ([{"sent": 1, "word": x, "ner": k} for x, k in zip(TOKENS, LABELS, strict=True)], BOTH),
        ([{"text": TEXT, **span} for span in (PER, LOC)], BOTH),
    ],
)
def test_records_of_other_shapes(records, expected):
    assert shown(al.read(records)) == expected


MARA = "Mara/B-PER Quill/I-PER moved to Oslo"
UNDECIDED = [
    ("a.jsonl", [{"tokens": ["a", "b"], "gold": ["x", "y"]}], ["a/x b/y", "a/? b/?"]),
    ("a.jsonl", [{"text": TEXT, "spans": [PER], "places": [LOC]}], [OSLO, MARA]),
    ("a.jsonl", [{"tokens": TOKENS, "text": TEXT, "ner": LABELS, "spans": [LOC]}], [OSLO, BOTH]),
    ("a.json", [task({"result": [region(PER), region(LOC, "geo")]})], [OSLO, MARA]),
    ("a.csv", "n,word,label\n7,a,x\n7,b,y\n8,c,x\n", ["a/x b/y | c/x", "a/x b/y c/x"]),
    ("a.csv", "word,label\na,B-X\nb,I-X\nc,X\n", ["a/B-X b/I-X c/X"]),
    ("a.conll", "a B-X O\nb O B-Y\n", ["a/B-X b", "a b/B-Y"]),
    ("a.conll", "a B-NP X\nb B-VP O\n", ["a/X b", "a/B-NP b/B-VP"]),
    ("a.conllu", "1\tOsk\t_\tPROPN" + "\t_" * 5 + "\tNER=B-LOC\n", ["Osk/B-LOC", "Osk/PROPN"]),
    (
        "a.txt",
        "Go\nSo far\nin <x>Osk</x>",
        ["Go | So far | in Osk/x", "Go/? | So/? far/? | in/? <x>Osk</x>/?"],
    ),
    ("a.txt", "1\tso good\n2\tno\n", ["so/? good/? | no/?", "1/? so/? good/? | 2/? no/?"]),
    ("a.txt", "Li Bo ran\nB-PER I-PER O\nGo\n", ["Li/? Bo/? ran/? | B-PER/? I-PER/? O/? | Go/?"]),
    ("a.jsonl", [{"text": "😀 1 23", "spans": [[5, 6, "N"]]}], ["😀 1 2/B-N 3", "😀 1 2 3/B-N"]),
    ("a.jsonl", [{"tokens": [*"abc"], "spans": [[2, 3, "N"]]}], ["a b c/B-N", "a b/B-N c"]),
    (
        "a.jsonl",
        [{"tokens": ["ab", "c", "d"], "spans": [[1, 2, "N"]]}],
        ["ab c/B-N d", "ab c/B-N d/I-N"],
    ),
    (
        "a.jsonl",
        [{"text": "Go"}, {"text": "Oslofjord", "spans": [[0, 4, "X"]]}],
        ["Go/? | Oslo/B-X fjord", "Go/?"],
    ),
    (
        "a.jsonl",
        [{"text": "Go"}, {"text": "Oslofjord", "tokens": ["Oslofjord"], "spans": [[0, 4, "X"]]}],
        ["Go/? | Oslofjord/?", "Go/?"],
    ),
]


@pytest.mark.parametrize(("name", "content", "readings"), UNDECIDED)
def test_a_file_that_does_not_decide_is_refused_and_each_remedy_works(
    tmp_path, name, content, readings
):
    path = saved(tmp_path, name, content)
    with pytest.raises(ValueError, match=re.escape(name)) as caught:
        al.read(path)
    warnings.filterwarnings("ignore", ".*skipped 1 record")  # pytest restores the filters
    assert [shown(al.read(path, **remedy)) for remedy in advised(caught.value)] == readings


def test_read_conll_asks_for_the_layer_too(tmp_path):
    path = saved(tmp_path, "a.conll", "a B-X O\nb O B-Y\n")
    with pytest.raises(ValueError, match="label=1 to read_conll"):
        al.read_conll(path)
    assert al.read_conll(path, label=1).y == [["B-X", "O"]]


def test_a_span_that_quotes_its_text_may_cut_a_word():
    span = {"start": 0, "end": 4, "label": "LOC", "text": "Oslo"}
    assert shown(al.read([{"text": "Oslofjord", "spans": [span]}])) == "Oslo/B-LOC fjord"


def test_what_alcore_tag_wrote_is_predicted_but_for_a_span_that_was_added(tmp_path):
    found = LOC | {"text": "Oslo", "confidence": 0.9}
    records = [
        {"line": 1, "text": TEXT, "spans": [PER, found]},
        {"line": 2, "text": "Go", "spans": []},
    ]
    path = saved(tmp_path, "a.jsonl", records)
    for source in path, pd.DataFrame(records):
        corpus = al.read(source)
        assert shown(corpus) == f"{BOTH} | Go"
        assert corpus.sources == [["given"] * 2 + ["predicted"] * 3, ["predicted"]]
    assert al.read(path, columns={"scores": None}, empty="outside").given == corpus.y


SCORED = LOC | {"score": 0.9}
OSLO_LABELS = ["O"] * 4 + ["B-LOC"]


@pytest.mark.parametrize(
    ("records", "labels", "source"),
    [
        (
            [
                {
                    "text": TEXT,
                    "entities": [
                        {"start": 20, "end": 24, "entity_group": "LOC", "score": np.float32(1)}
                    ],
                }
            ],
            None,
            "predicted",
        ),
        ([{"text": TEXT, **SCORED}], None, "predicted"),
        ([{"text": TEXT, **LOC, "score": "0,9"}], None, "predicted"),
        ([{"tokens": TOKENS, "labels": OSLO_LABELS, "scores": [0.5] * 5}], None, "predicted"),
        (
            [
                {"word": x, "ner": k, "confidence": "0.5"}
                for x, k in zip(TOKENS, OSLO_LABELS, strict=True)
            ],
            None,
            "predicted",
        ),
        ([{"text": TEXT, "spans": [PER], "prediction": [LOC]}], "prediction", "predicted"),
        ([{"tokens": TOKENS, "ner": LABELS, "y_pred": OSLO_LABELS}], "y_pred", "predicted"),
        ([task(marked(was_cancelled=True), predictions=[marked(LOC)])], "predictions", "predicted"),
        (
            [{"text": TEXT, "annotator": 1, "annotation_id": 1, "spans": [SCORED]}],
            None,
            "predicted",
        ),
        ([prodigy(SCORED)], None, "given"),
        ([{"text": TEXT, "annotation": [SCORED], "status": "Validated"}], None, "given"),
        ([{"text": TEXT, "spans": [LOC | {"score": None}], "score": 3}], None, "given"),
        ([{"text": TEXT, "label": [LOC], "spans": [PER | {"confidence": 0.9}]}], None, "given"),
    ],
)
def test_a_models_labels_are_predicted_until_a_person_accepts_them(records, labels, source):
    corpus = al.read(records, columns=labels and {"labels": labels})
    assert (shown(corpus), corpus.sources) == (OSLO, [[source] * 5])


@pytest.mark.parametrize(
    ("record", "advice"),
    [
        ({"text": TEXT, "prediction": [LOC]}, {"labels": "prediction"}),
        ({"text": TEXT, "label": "travel"}, {"labels": None}),
    ],
)
def test_a_pool_without_labels_says_what_else_it_has(record, advice):
    with pytest.warns(UserWarning, match=re.escape(f"columns={advice}")):
        assert shown(al.read([record])) == UNKNOWN


ANN = "Ann/B-PER in Oslo/B-LOC"


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        (
            "a.csv",
            "text,start,end,label\nAnn in Oslo,0,3,PER\nBo,0,2,PER\nAnn in Oslo,7,11,LOC\n",
            f"{ANN} | Bo/B-PER",
        ),
        (
            "a.csv",
            "doc_id,sent_id,token,label\n1,0,a,O\n1,0,b,O\n2,0,c,O\n2,1,d,O\n",
            "a b | c | d",
        ),
        ("a.csv", 'sentence,word_labels\nAnn in Oslo,"B-PER,O,B-LOC"\n', ANN),
        ("a.csv", "Sentence #,Sentence,Tag\nSentence: 1,Ann in Oslo,B-PER O B-LOC\n", ANN),
        ("a.csv", f'text,spans\n{TEXT},"[{PER}\n {LOC}]"\n', BOTH),
        ("a.tsv", "TOKEN\tNE-COARSE\nAnn\tB-PER\nin\tO\nOslo\tB-LOC\n", ANN),
        ("a.txt", "Ann NNP B-NP B-PER\nin IN B-PP O\nOslo NNP B-NP B-LOC\n", ANN),
        ("a.txt", "Meir 5, B-2000 Gent\n", "Meir/? 5,/? B-2000/? Gent/?"),
        ("a.txt", "E-mail me\nB-52 bombers\n", "E-mail/? me/? | B-52/? bombers/?"),
        ("a.jsonl", [{"tokens": TOKENS, "labels": LABELS, "full_text": TEXT}], BOTH),
        (
            "a.jsonl",
            [
                {"id": 1, "text": TEXT, "label": spans, "annotator": n, "annotation_id": n}
                for n, spans in enumerate([[PER, LOC], [LOC]])
            ],
            DISPUTED,
        ),
    ],
)
def test_files_that_look_like_others(tmp_path, name, content, expected):
    assert shown(al.read(saved(tmp_path, name, content))) == expected


def test_counted_columns_are_cut_at_tabs_before_commas(tmp_path):
    path = saved(tmp_path, "a.txt", "1\tLi, J. On growth.\n2\tOke, B. Salt.\n")
    assert al.read(path, columns={"text": 1}).text == ["Li, J. On growth.", "Oke, B. Salt."]


@pytest.mark.parametrize("path", sorted(FORMATS.iterdir()), ids=lambda path: path.name)
@pytest.mark.parametrize("role", ["text", "tokens", "labels", "spans", "tags", "instance", "end"])
def test_a_column_that_is_not_there_is_refused_in_every_format(path, role):
    with pytest.raises(ValueError, match=r"absent|column|brat"):
        al.read(path, columns={role: "absent"})


@pytest.mark.parametrize(
    ("name", "columns", "labels", "tags"),
    [
        ("pos-named-tag.csv", {"tags": "tag"}, ["B-PER", "O"], ["NNP", "VBZ"]),
        ("pos-named-tag.csv", {"labels": "tag"}, ["NNP", "VBZ"], None),
        ("ranges.conllup", {"labels": "upos"}, ["ADP", "DET", "PROPN"], None),
        ("piped.iob", {"labels": 1}, ["NNP", "NNP", "VBZ"], None),
        ("hf-ints.jsonl", {"labels": "pos_tags"}, [22, 22, 15, 22], None),
        ("bilou.jsonl", {"labels": None}, [None] * 4, None),
        ("anystyle.xml", {"labels": None}, [None] * 9, None),
    ],
)
def test_chosen_columns_are_honoured(name, columns, labels, tags):
    corpus = al.read(FORMATS / name, columns=columns)
    assert (corpus.y[0], corpus.tags and corpus.tags[0]) == (labels, tags)


def test_columns_without_a_header_are_counted(tmp_path):
    path = saved(tmp_path, "a.csv", "1,Mara,B-PER\n1,sings,O\n2,Oslo,B-LOC\n")
    corpus = al.read(path, columns={"instance": 0, "token": 1, "labels": 2})
    assert shown(corpus) == "Mara/B-PER sings | Oslo/B-LOC"


def test_labels_after_commas_are_never_read_as_text(tmp_path):
    path = saved(tmp_path, "a.txt", "Mara,B-PER\nsings,O\n\nOslo,B-LOC\n")
    with pytest.raises(ValueError, match=r"columns=\{'token': 0, 'labels': 1\}"):
        al.read(path)
    assert (
        shown(al.read(path, columns={"token": 0, "labels": 1})) == "Mara/B-PER sings | Oslo/B-LOC"
    )


def test_a_corpus_shows_what_was_understood():
    assert repr(al.read(FORMATS / "prodigy-reject.jsonl")).splitlines() == [
        "Corpus(3 sequences, 13 tokens, 4 labels)",
        "  counts: 2 spans, 8 unknown labels",
        "  format: JSON from Prodigy",
        "  taken: text from 'text', labels from 'spans'",
        "  left: 'answer'",
        "  scheme: IOB2",
        "  note: 2 record(s) were rejected, skipped or not finished, so their labels are unknown",
    ]
