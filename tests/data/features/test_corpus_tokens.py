"""A corpus that is read a column at a time gets the matrix that its feature dicts get."""

from enum import Enum

import numpy as np
import pytest

import alcore as al
from alcore.base.encoding import Encoder
from alcore.data.features.corpus_tokens import TokenFeatures

WORDS = [
    "",
    "a",
    "a b",
    "b",
    "A.",
    "Smith,",
    "(1999).",
    '"On',
    "x\0y",
    "x\0z",
    "´",
    ".",
    ",",
    "\ud800",
]
WORDS += ["b a", "\n", "北京", "1-2", "e@f", "www.x", "end"]
TAGS = ["N", "V", "", "N V", 3, "N", "V", "N", "V", "end", "alone"]
TAGS.append(Enum("Place", {"END": "end"}, type=str).END)


@pytest.mark.parametrize("seed", range(30))
def test_the_columns_equal_the_dicts(seed, monkeypatch):
    monkeypatch.setattr("alcore.base.shared_rows.BLOCK", 7)
    rng = np.random.default_rng(seed)
    words = [w for w in WORDS if rng.random() < 0.6]
    sentences = [
        [words[j] for j in rng.integers(len(words), size=n)]
        for n in [0, 1, *rng.integers(14, size=seed)]
    ]
    tags = [
        [TAGS[j] for j in rng.integers(len(TAGS), size=len(x))] if seed % 2 else None
        for x in sentences
    ]
    tables = list(map(TokenFeatures, sentences, tags))
    assert TokenFeatures.read_together(tables[1:2]) is not None
    quick, plain = Encoder(False), Encoder(False)
    found, expected = quick.encode(tables), plain.encode(map(al.token_features, sentences, tags))
    assert quick.state() == plain.state()
    for a, b in zip(found.rows, expected.rows, strict=True):
        assert np.array_equal(a, b)


@pytest.mark.parametrize(
    ("tokens", "tags", "message"),
    [(["a", 1], None, "list of strings"), (["a"], [], "0 tags for 1")],
)
def test_a_bad_sequence_is_refused_as_by_token_features(tokens, tags, message):
    with pytest.raises(ValueError, match=message):
        Encoder(False).encode([TokenFeatures(tokens, tags)])
