"""A damaged file is read, or refused with its place. No other error comes out."""

import json
import random
import re
import warnings
from pathlib import Path

import pytest

import alcore as al

INPUTS = Path(__file__).parents[2] / "inputs"
SAMPLES = [INPUTS / "clean.conll", *sorted((INPUTS / "formats").iterdir())]
PIECES = [*(c.encode() for c in "\n\t ,;|\"'#<>/[]{}:&-_0é😀"), b"\xff", b"null", b"-1", b"1e999"]
VALUES = [None, True, -1, 2, 1.5, "", "a b", "[", [], [None], [[]], [{}], {}, {"a": {}}, [[0, 1]]]
#: Faults of a whole file, which have no line.
WHOLE = (
    "has no (text|tokens|field|column)|between its columns|brat's annotations"
    "|(pass|as in) (format|columns|offsets|scheme)="
)


def mutated_bytes(raw, rng):
    for _ in range(rng.randint(1, 3)):
        a = rng.randrange(len(raw) + 1)
        b = a + rng.choice([0, 0, 1, 1, 3, 20])
        raw = raw[:a] + rng.choice([b"", raw[a:b] * 2, rng.choice(PIECES)]) + raw[b:]
    return raw


def mutated_value(value, rng):
    if not isinstance(value, list | dict) or not value or rng.random() < 0.15:
        return rng.choice(VALUES)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value = value.copy()
    value[key] = mutated_value(value[key], rng)
    return value


def check(path):
    try:
        with warnings.catch_warnings(action="ignore"):
            corpus = al.read(path)
    except ValueError as error:
        message = str(error)
    else:
        message = None
        columns = corpus.tokens, corpus.y, corpus.offsets, corpus.sources
        assert all(len(set(map(len, row))) == 1 for row in zip(*columns, strict=True))
        assert repr(corpus).startswith("Corpus(")
    if message:
        place = rf"{re.escape(path.name)}(, (line|item|record) \d+|:? .*({WHOLE}))"
        assert re.search(place, message), (message, path.read_bytes())


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_a_mutated_file_is_read_or_refused_with_its_place(tmp_path, sample):
    rng, raw, path = random.Random(0), sample.read_bytes(), tmp_path / sample.name
    for _ in range(25):
        path.write_bytes(mutated_bytes(raw, rng))
        check(path)
    if ".json" in sample.suffix:
        text = sample.read_text(encoding="utf-8")
        lines = text.splitlines() if sample.suffix == ".jsonl" else [text]
        for _ in range(25):
            values = [mutated_value(json.loads(line), rng) for line in lines]
            path.write_text("\n".join(map(json.dumps, values)))
            check(path)
