import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import alcore as al
from alcore.base.encoding import Encoder

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.parametrize("form", [list, tuple, np.array, np.float32, pd.Series, lambda v: [v]])
def test_numbers_in_a_list_are_a_vector(form):
    encoder = Encoder(False)
    batch = encoder.encode([[{"emb": form([0.5, -2])}, {"emb": form([0, 3])}]])
    assert list(encoder.names) == ["emb:0", "emb:1"]
    assert batch.features.toarray().tolist() == [[0.5, -2], [0, 3]]


@pytest.mark.parametrize(
    ("value", "message"),
    [([1, 2, 3], "3 numbers, but had 2"), ([0.5, None], "mixes numbers"), ([1, np.nan], "NaN")],
)
def test_a_list_that_is_no_such_vector_is_refused(value, message):
    with pytest.raises(ValueError, match=rf"X\[0\], variable 1: .*{message}"):
        Encoder(False).encode([[{"emb": [1.0, 2]}, {"emb": value}]])


@pytest.mark.filterwarnings("error")
def test_whole_numbers_are_categories_unless_their_key_has_a_float():
    encoder = Encoder(False)
    batch = encoder.encode([[{"ids": [17], "emb": [0, 2]}, {"ids": [3, 17], "emb": [0.5, 1]}]])
    assert list(encoder.names) == ["ids:17", "emb:1", "ids:3", "emb:0"]
    assert batch.features.toarray().tolist() == [[1, 2, 0, 0], [1, 1, 1, 0.5]]
    assert encoder.encode([[{"emb": [4, 5]}]]).features.toarray().tolist() == [[0, 5, 0, 4]]
    with pytest.raises(ValueError, match="'ids' hold 2 whole numbers each"):
        Encoder(False).encode([[{"ids": [1, 2]}, {"ids": [3, 17]}]])


def test_numbers_in_a_set_are_names():
    encoder = Encoder(False)
    encoder.encode([[{"topics": {17, 3}}]])
    assert list(encoder.names) == ["topics:17", "topics:3"]


def test_a_repeated_name_is_a_count():
    encoder = Encoder(True)
    batch = encoder.encode([[["w"] * 4, {"w": 4}, ["v", "w", "v", "v"], {"v": 3, "w": 1}]])
    rows = batch.features.toarray()
    assert rows[:2].tolist() == [[1, 0], [1, 0]]
    assert rows[2].tolist() == rows[3].tolist()
    unseen = encoder.encode([[["w", "new", "new", "other", "other"]]])
    assert unseen.features.toarray().tolist() == [[1 / 3, 0]]


@pytest.mark.parametrize("version", [1, 2])
def test_a_model_file_reads_features_as_it_did_when_saved(version, tmp_path):
    """Each was fitted on the rows below, by a perceptron with `normalize`."""
    model = al.load_model(FIXTURES / f"model-v{version}-lists.alcore")
    al.save_model(model, tmp_path / "again")
    X = [[{"n": [3, 4] if version == 1 else [3.0, 4.0]}, ["w"] * 4]]
    expected = [[0.5**0.5, 0.5**0.5, 0], [0, 0, 2]] if version == 1 else [[0.6, 0.8, 0], [0, 0, 1]]
    for each in model, al.load_model(tmp_path / "again"):
        assert each.encoder_.encode(X).features.toarray() == pytest.approx(np.array(expected))
        assert each.predict(X) == [["a", "b"]]


def test_a_state_whose_names_do_not_fit_is_refused():
    encoder = Encoder(False)
    encoder.encode([[{"a": 1, "b": 1}]])
    with pytest.raises(ValueError, match="do not fit"):
        Encoder.from_state(json.loads(json.dumps(encoder.state())) | {"names": ["a", "a"]})


WORDS, TAGS = ["Ada", "met", "Bo", "in", "1843"], ["N", "V", "N", "P", "C"]


@pytest.mark.filterwarnings("error")
def test_missing_families_of_features_are_refused(tmp_path):
    model = al.Perceptron(al.Chain(["N", "V", "P", "C"]))
    al.save_model(model.fit([al.token_features(WORDS, TAGS)] * 5, [TAGS] * 5), tmp_path / "m")
    for each in model, al.load_model(tmp_path / "m"):
        with pytest.raises(ValueError, match=r"the features 'tag', 'tag\[-1:1\]'"):
            each.predict([al.token_features(WORDS)])
        each.predict([[], al.token_features(["?"], ["new"])])
        each.predict([al.token_features(["Cy", "saw", "Di"], ["new"] * 3)])


@pytest.mark.filterwarnings("error")
def test_a_value_of_zero_is_not_missing():
    encoder = Encoder(False)
    encoder.encode([[{"size": 2, "emb": [1.0, 2], "pos=N": 1}] * 20])
    encoder.encode([[{"size": 0, "emb": [0, 0], "pos=V": 1}] * 3])
    with pytest.raises(ValueError, match="'emb', 'pos', 'size'"):
        encoder.encode([[{"other": 1}] * 3])


def test_a_citation_without_punctuation_is_predicted():
    citations = [["Silva,", "boots.", f"{year}."] for year in range(1990, 2000)]
    X, y = list(map(al.token_features, citations)), [["author", "title", "date"]] * 10
    model = al.Perceptron(al.Chain(y[0])).fit(X, y)
    assert model.predict([al.token_features(["Silva", "boots", "1995"])]) == y[:1]
