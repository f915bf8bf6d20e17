"""Exports, loaded by other tools and read back. One file holds them, as the imports are slow."""

import json
import random
import sys
import warnings
from itertools import pairwise

import datasets
import numpy as np
import pytest
import spacy
from seqeval.metrics import f1_score
from seqeval.scheme import IOB2
from spacy.cli import app
from spacy.tokens import DocBin
from spacy.training import Corpus
from toy_citations import model
from toy_news import NAMES, SENTENCES
from typer.testing import CliRunner

import alcore as al
from alcore.annotation.log.history import History
from alcore.annotation.state import exporting
from alcore.annotation.state.exporting import Provenance
from alcore.data.corpus import SOURCES
from alcore.data.readers import json_files
from alcore.data.readers.exports import Export, in_iob2
from alcore.data.spans import span_labels, spans

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

LABELS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
TEXTS = ["Zoë Quill saw Oslo.", "# 😀 Bo  Abe", "New Cruz left Rome today"]
Y = [
    ["B-PER", "I-PER", "O", "B-LOC", "O"],
    ["O", "O", "B-PER", "B-PER"],
    ["B-LOC", None, None, "B-LOC", "O"],
]
ENTITIES = [[("Zoë Quill", "PER"), ("Oslo", "LOC")], [("Bo", "PER"), ("Abe", "PER")]]


@pytest.fixture
def learner():
    return al.ActiveLearner(model(labels=LABELS), al.read(TEXTS, tokenizer="words"), Y)


def docs_of(path):
    return list(DocBin().from_disk(path).get_docs(spacy.blank("xx").vocab))


def entities(docs):
    return [[(span.text, span.label_) for span in doc.ents] for doc in docs]


def loaded(path, **options):
    # load_dataset("json", ...) runs the same builder, and also reports to the Hub.
    return datasets.Dataset.from_json(str(path), cache_dir=str(path.parent / "cache"), **options)


def test_spacy_trains_on_a_docbin_and_unknown_labels_stay_missing(learner, tmp_path):
    with pytest.warns(UserWarning, match=r"out\.spacy: 1 label\(s\) are written as missing"):
        learner.export(tmp_path / "out.spacy", predict=False)
    docs = docs_of(tmp_path / "out.spacy")
    assert [doc.text for doc in docs] == [" ".join(text.split()) for text in TEXTS]
    assert entities(docs) == [*ENTITIES, [("Rome", "LOC")]]
    nlp = spacy.blank("xx")
    examples = list(Corpus(tmp_path / "out.spacy")(nlp))
    assert examples[2].get_aligned_ner() == [None, None, None, "U-LOC", "O"]
    nlp.add_pipe("ner")
    nlp.initialize(lambda: examples)
    assert nlp.update(examples)["ner"] > 0
    assert nlp.get_pipe("ner").labels == ("LOC", "PER")


@pytest.mark.parametrize(("name", "format"), [("out.iob", None), ("out.conll", "iob")])
def test_spacy_convert_and_seqeval_take_two_columns(learner, tmp_path, name, format):
    with pytest.warns(UserWarning, match="1 partly labelled"):
        learner.export(tmp_path / name, predict=False, format=format)
    arguments = ["convert", str(tmp_path / name), str(tmp_path), "--n-sents", "1"]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    assert entities(docs_of(tmp_path / "out.spacy")) == ENTITIES
    blocks = (tmp_path / name).read_text("utf-8").strip().split("\n\n")
    y = [[line.split()[1] for line in block.splitlines()] for block in blocks]
    assert f1_score(Y[:2], y, mode="strict", scheme=IOB2) == 1


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ("author author title", "B-author I-author B-title"),
        ("S-X B-X E-X", "B-X B-X I-X"),
        ("I-X B-X O", "B-X B-X O"),
        ("B I O", "B-span I-span O"),
    ],
)
def test_any_scheme_leaves_as_iob2(tmp_path, labels, expected):
    y = labels.split()
    al.ActiveLearner(model(labels=sorted({*y})), al.read(["a b c"]), [y]).export(tmp_path / "x.iob")
    assert (tmp_path / "x.iob").read_text().split()[1::2] == expected.split()


def test_doccano_gets_its_fields_and_offsets_in_utf_16(learner, tmp_path):
    with pytest.warns(UserWarning, match="1 partly labelled"):
        learner.export(tmp_path / "out.jsonl", predict=False, format="doccano")
    start = {"document_start": 0}
    assert list(map(json.loads, (tmp_path / "out.jsonl").read_bytes().splitlines())) == [
        {"text": TEXTS[0], "label": [[0, 9, "PER"], [14, 18, "LOC"]], "document": 0, **start},
        {"text": TEXTS[1], "label": [[5, 7, "PER"], [9, 12, "PER"]], "document": 1, **start},
    ]


@pytest.mark.parametrize(("format", "column"), [("huggingface", "ner_tags"), (None, "labels")])
def test_datasets_loads_json_lines_with_null_for_unknown(learner, tmp_path, format, column):
    learner.export(tmp_path / "out.jsonl", predict=False, format=format)
    table = loaded(tmp_path / "out.jsonl").to_dict()
    assert (table[column], table["sources"]) == (Y, learner.sources)
    assert table["tokens"] == al.read(TEXTS, tokenizer="words").tokens


def test_labels_that_come_too_late_for_datasets_are_told(tmp_path, monkeypatch):
    monkeypatch.setattr(json_files, "_FIRST_CHUNK", 100)
    y = [[None]] * 5 + [["year"]]
    learner = al.ActiveLearner(model(), al.read([f"word{i}" for i in range(6)]), y)
    with pytest.warns(UserWarning, match="chunksize=") as caught:
        learner.export(tmp_path / "out.jsonl", predict=False, format="huggingface")
    size = int(str(caught[0].message).split("chunksize=")[1].split()[0])
    assert loaded(tmp_path / "out.jsonl", chunksize=size).to_dict()["ner_tags"] == y


@pytest.mark.parametrize("format", ["spacy", "iob", "doccano"])
def test_other_tools_get_no_guess_and_no_audit_unless_asked(format):
    def exported(**options):
        name = f"out.{format.replace('doccano', 'jsonl')}"
        with warnings.catch_warnings(action="ignore"):  # of the partly labelled sentence
            learner.export(name, format=format, **options)
        back = al.read(name)
        return {SENTENCES.index(tokens): y for tokens, y in zip(back.tokens, back.y, strict=True)}

    learner = al.ActiveLearner(model(al.BIO(), labels=LABELS), al.read(SENTENCES))
    audit = {question.instance: NAMES[question.instance] for question in learner.audit(3)}
    for question in learner.audit():
        learner.tell(question, audit[question.instance])
    with pytest.raises(ValueError, match="only the audit has labels"):
        exported()
    whole, part = sorted({*range(80)} - {*audit})[:2]
    for t, label in enumerate(NAMES[whole]):
        learner.correct(whole, t, label)
    learner.correct(part, len(NAMES[part]) - 1, "O")
    partial = {part: learner.y[part]} if format == "spacy" else {}
    assert exported() == {whole: NAMES[whole]} | partial
    assert exported(audit=True) == audit
    assert exported(predict=True).keys() == {*range(80)} - {*audit}


@pytest.mark.parametrize(
    ("format", "token", "labels", "message"),
    [
        ("iob", "a b", ["O", "B-X"], "instance 0 has 'a b'"),
        ("iob", "a", ["first name", "O"], "labelled 'B-first name'"),
        ("spacy", "", ["O", "B-X"], "empty token"),
        ("spacy", "a", [1, 2], "the label 1 is not a name"),
        ("doccano", "\udc80", ["O", "B-X"], "surrogate"),
        ("huggingface", "a", ["a", 1], "not all strings"),
        ("prodigy", "a", ["O", "B-X"], "unknown export format"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(tmp_path, format, token, labels, message):
    X = [al.token_features(["a", "b"])]
    learner = al.ActiveLearner(model(labels=labels), X, [labels], text=[[token, "b"]])
    with pytest.raises(ValueError, match=message):
        learner.export(tmp_path / "out", format=format)
    assert not list(tmp_path.iterdir())


def test_a_missing_spacy_is_named_with_its_extra(learner, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy.tokens", None)
    with pytest.raises(ImportError, match=r"alcore\[spacy\]"):
        learner.export(tmp_path / "out.spacy")


WORDS = """
    the Zoë Oslo 1999 1 2 1.50 007 NA null None _ - # #tag = =1+1 ' '= " "" "a" , ; | a|O O B-PER \\
    <b> </b> &amp; { [1] ``` text token label 東京 ภาษา שלום 😀 👩‍🚒 𝒳y
""".split()  # noqa: SIM905
KINDS = ["PER", "loc", "work-of-art", "Ünï", "=x"]
OWN = [".conll", ".jsonl", ".csv", ".tsv"]


def corpus(rng, *, plain, unknown):
    """Awkward tokens under spans in IOB2, or under plain labels; this share of them unknown."""
    tokens = [rng.choices(WORDS, k=rng.randint(1, 7)) for _ in range(rng.randint(1, 5))]
    y = []
    for row in tokens:
        cuts = sorted({0, len(row), *rng.choices(range(len(row)), k=2)})
        found = [(a, b, rng.choice(KINDS)) for a, b in pairwise(cuts)]
        labels = span_labels([span for span in found if rng.random() < 0.6], len(row))
        y.append(
            [None if rng.random() < unknown else x[2 * (plain and x != "O") :] for x in labels]
        )
    sources = [[x and rng.choice(SOURCES) for x in labels] for labels in y]
    whole = [[False] * len(row) for row in tokens]
    return Export(al.Corpus(tokens, y, sources=sources), whole, list(range(len(y))), y)


def round_trips(tmp_path, format, unknown):
    name = {"doccano": ".jsonl", "huggingface": ".jsonl"}.get(format, f".{format.lstrip('.')}")
    options = {"offsets": "utf-16"} if format == "doccano" else {}
    origin = Provenance(np.zeros(0, int), History(None))
    for seed in range(40):
        written = corpus(random.Random(seed), plain=seed % 4 == 0, unknown=unknown * (seed % 2))
        if format == "spacy" and not all(map(any, in_iob2(written))):
            continue
        exporting.write(tmp_path / f"{seed}{name}", format, written, origin)
        with warnings.catch_warnings(action="ignore"):
            back = al.read(tmp_path / f"{seed}{name}", **options)
        yield written.corpus, back


@pytest.mark.parametrize("format", [*OWN, "huggingface"])
def test_tokens_labels_and_sources_read_back(tmp_path, format):
    for written, back in round_trips(tmp_path, format, unknown=0.4):
        assert (back.tokens, back.y, back.sources) == (written.tokens, written.y, written.sources)


def known_spans(labels):
    """Brute force: the spans that stay whole under every label that the unknown tokens may have."""
    is_plain = not any(str(label).startswith(("B-", "I-")) for label in labels)
    fillers = ["O", *(kind if is_plain else f"I-{kind}" for kind in KINDS)]
    filled = ([label or filler for label in labels] for filler in fillers)
    return set(spans(labels)).intersection(*map(spans, filled))


@pytest.mark.parametrize(("format", "unknown"), [("iob", 0), ("doccano", 0), ("spacy", 0.4)])
def test_tokens_and_whole_spans_read_back(tmp_path, format, unknown):
    for written, back in round_trips(tmp_path, format, unknown):
        assert back.tokens == written.tokens
        for ours, theirs in zip(written.y, back.y, strict=True):
            assert set(spans(theirs)) == known_spans(ours)
            if format != "doccano":
                assert [x == "O" for x in theirs] == [x == "O" for x in ours]
