"""`extract` cuts a text as the training data was cut."""

import pickle
from pathlib import Path

import pytest

import alcore as al

TESTS = Path(__file__).parents[1]
CHINESE = TESTS / "inputs" / "documents" / "chinese.jsonl"
SENTENCES = ["Bo left Osk.", "It rained in Tarn.", "Am 4. Mai kam Ana."]
RECORDS = [{"text": text, "spans": [[0, 2, "PER"]]} for text in ("Bo left.", "Li came. It rained.")]
#: What the alcore that wrote model files of version 3 found with these taggers.
OLD = {
    2: [("Bo", 0.46175), ("mail", 0.31339), ("Berg", 0.21251), ("Pune", 0.5279)],
    3: [("Bo", 0.44727), ("mail", 0.31571), ("Berg", 0.20842), ("Pune", 0.47425)],
}


def fitted(records, tagger=None, **options):
    return (tagger or al.Tagger(["PER"])).fit(al.read(records, tokenizer="words", **options))


def test_a_document_gets_the_spans_of_its_sentences(tmp_path):
    al.save_model(fitted(RECORDS, sentences="de"), tmp_path / "m")
    tagger = al.load_model(tmp_path / "m")
    (whole,), apart = tagger.extract([" ".join(SENTENCES)]), tagger.extract(SENTENCES)
    assert [span[2:] for span in whole] == [span[2:] for own in apart for span in own] != []
    assert (tagger.language, tagger.set_params(sentences=False).language) == ("de", None)


def test_a_tagger_cuts_sentences_only_if_it_learnt_from_sentences():
    assert fitted(RECORDS[:1]).language == "en"
    assert fitted(RECORDS[1:]).language is None
    assert al.Tagger(["a"], fields=True).fit([["Bo", "."]], [["a", "a"]]).language is None
    corpus = al.read(RECORDS, tokenizer="words", sentences="de")
    assert al.ActiveLearner(al.Tagger(["PER"]), corpus + corpus[:1]).model.language == "de"
    assert al.ActiveLearner(fitted(RECORDS[1:]), corpus).model.language == "de"


def test_chinese_is_tagged_from_raw_text():
    corpus = al.read(CHINESE, tokenizer="words", sentences=True)
    (found,) = al.Tagger(["PER", "LOC"]).fit(corpus).extract(["王芳昨天去了杭州。"])
    assert [span[2:4] for span in found] == [("PER", "王芳"), ("LOC", "杭州")]
    with pytest.raises(ValueError, match=r"cut into characters in extract.*tokenizer='words'"):
        al.Tagger(["PER", "LOC"]).fit(al.read(CHINESE))


def test_a_soft_hyphen_changes_no_word():
    plain, soft = fitted(RECORDS).extract(["Bo left.", "B\xado left."])
    assert (soft[0].text, soft[0].confidence) == ("B\xado", plain[0].confidence)


@pytest.mark.parametrize("version", [2, 3])
def test_an_older_tagger_cuts_text_as_it_did(version, tmp_path):
    text = "Bo sent mail to 杭州. Berg\xadmann wrote in Pune."
    tagger = al.load_model(TESTS / "fixtures" / f"model-v{version}-tagger.alcore")
    al.save_model(tagger, tmp_path / "m")
    for model in tagger, al.load_model(tmp_path / "m"):
        (found,) = model.extract([text])
        assert [(span.text, round(span.confidence, 5)) for span in found] == OLD[version]


def test_an_older_pickle_does_too():
    tagger = fitted(RECORDS[:1])
    del tagger.sentences, tagger.encoder_.language
    again = pickle.loads(pickle.dumps(tagger))
    assert (again.tokenizer, again.language) == ("words-v1", None)


def test_a_tagger_of_version_4_still_loads():
    tagger = al.load_model(TESTS / "fixtures" / "model-v4-tagger.alcore")
    assert (tagger.tokenizer, tagger.language) == ("words", "de")
    assert [span.text for span in tagger.extract(["Bo left. Li came."])[0]] == ["Bo", "Li"]


def test_a_notebook_shows_the_spans_in_their_text():
    found = fitted(RECORDS).extract(["Bo left <b>."])
    for shown in found, found[0], pickle.loads(pickle.dumps(found)):
        assert ">Bo<bdi" in shown._repr_html_()
        assert "&lt;b&gt;" in shown._repr_html_()
