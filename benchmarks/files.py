"""Made-up files of any size for every reader. Each function gives one record of a format."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import alcore as al

Words = list[str]


def _conll(words: Words) -> str:
    return "".join(f"{word} NN {'BI'[t % 2]}-NP\n" for t, word in enumerate(words))


def _tagged(words: Words) -> str:
    return f"<author> {' '.join(words[:5])} </author> <title> {' '.join(words[5:])} </title>"


def _tree(words: Words) -> str:
    phrases = (f"(NP (DT {a}) (NN {b}))" for a, b in zip(words[::2], words[1::2], strict=True))
    return f"(S {' '.join(phrases)})"


def _alignment(words: Words) -> str:
    links = (f"{t}-{len(words) - 1 - t}" for t in range(len(words)))
    return " ||| ".join(map(" ".join, (words, reversed(words), links)))


def _letor(words: Words) -> str:
    cells = " ".join(f"{j + 1}:0.{word[1:]}" for j, word in enumerate(words))
    return "\n".join(f"{d % 2} qid:{words[0][1:]}{words[1][1:]} {cells}" for d in range(4))


def _roles(words: Words) -> str:
    first = [f"{words[0]} NN B-NP (S* O - (A0*A0)", f"{words[1]} VBD B-VP * O {words[1]} (V*V)"]
    rest = [f"{word} NN B-NP * O - (AM-TMP*AM-TMP)" for word in words[2:4]]
    return "\n".join([*first, *rest, ". . O *S) O - *\n"])


def _jsonl(words: Words) -> str:
    return json.dumps({"tokens": words, "labels": ["a", "b"] * (len(words) // 2)})


#: For each case: the reader, the file's suffix, its header and its records.
READERS: dict[str, tuple[Callable[[Path], Any], str, str, Callable[[Words], str]]] = {
    "read_conll": (al.read_conll, "conll", "", _conll),
    "read_tagged": (al.read_tagged, "txt", "", _tagged),
    "read_trees": (al.read_trees, "mrg", "", _tree),
    "read_alignments": (al.read_alignments, "txt", "", _alignment),
    "read_letor": (al.read_letor, "txt", "", _letor),
    "load_srl": (al.load_srl, "conll", "", _roles),
    "read, text": (al.read, "txt", "", " ".join),
    "read, CSV": (al.read, "csv", "id,text\n", lambda words: f"{words[0]},{' '.join(words)}"),
    "read, JSONL": (al.read, "jsonl", "", _jsonl),
}


def write(folder: Path, case: str, n: int) -> Path:
    """A file of `n` records of 16 words each."""
    _, suffix, header, record = READERS[case]
    numbers = np.random.default_rng(0).integers(50_000, size=(n, 16)).tolist()
    path = folder / f"{n}.{suffix}"
    path.write_text(header + "".join(record([f"w{k}" for k in row]) + "\n" for row in numbers))
    return path
