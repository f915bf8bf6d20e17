"""WebAnno TSV 3, which INCEpTION exports: the sentences of a document, and its layers of spans."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

from alcore._utils.text import MOST_LINE_BYTES, malformed
from alcore.data.corpus import Document, Origin, Reading
from alcore.data.readers.fields import Item, Status
from alcore.data.readers.marks import utf16_offsets
from alcore.data.tokenizing import Offsets

WEBANNO_HEADER = "#FORMAT=WebAnno TSV 3"
_ROW = re.compile(r"\d+-\d+(\.\d+)?\t(\d{1,9})-(\d{1,9})\t([^\t]*)\t?(.*)")
_STACKED = re.compile(r"((?:\\.|[^\\|\[])+)(?:\[(\d+)\])?")  # a value, and the number of its span
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f"}


@dataclass
class _Passage:
    """A sentence, or several that a span joins. Its offsets count in the document."""

    line: int
    tokens: Offsets = field(default_factory=list)
    spans: dict[str, list[dict[str, Any]]] = field(default_factory=lambda: defaultdict(list))


def webanno_items(path: Path, name: str, lines: list[str], reading: Reading) -> Iterator[Item]:
    """A record for each sentence, with a field for each feature of a span layer."""
    layers, pieces = _layers(lines), []
    sentences: list[_Passage] = []
    spans: dict[tuple[str, Any], dict[str, Any]] = {}
    length = n_units = 0  # of the text so far, in characters and in units of UTF-16
    for _, group in groupby(enumerate(lines, 1), lambda pair: bool(pair[1].strip())):
        block = list(group)
        text = "\n".join(_unescaped(x[6:]) for _, x in block if x.startswith("#Text="))
        try:
            start, rows = _rows(path, block, text, len(layers), n_units)
        except ValueError as error:
            reading.skip(error)
            continue
        if not any(is_token for _, _, is_token, _ in rows):
            continue
        pieces += [" " * (start - n_units), text]  # the format drops what lies between sentences
        first = length + start - n_units
        length, n_units = first + len(text), start + utf16_offsets(text)[-1]
        sentences.append(
            _Passage(block[0][0], [(first + a, first + b) for a, b, x, _ in rows if x])
        )
        for a, b, _, cells in rows:
            for layer, cell in zip(layers, cells, strict=False):
                for value, number in _STACKED.findall(cell) if layer and cell != "_" else ():
                    key = layer, number or (len(spans),)
                    span = spans.setdefault(key, {"start": first + a, "label": value})
                    span["end"] = first + b
    document = Document(name, "".join(pieces))
    yield from _items(path, document, _passages(sentences, spans, layers), bool(spans))


def _layers(lines: list[str]) -> list[str]:
    """The name of each column of the span layers, which come first; "" if it holds no labels."""
    names = []
    for line in filter(lambda line: line.startswith("#T_SP="), lines):
        layer, _, rest = line.strip().partition("|")
        layer, features = layer.rpartition(".")[2], rest.split("|")
        # A slot has a role and a target, which are full names. An identifier links to a database.
        plain = [x for x in features if "." not in x and x != "identifier"]
        for feature in features:
            own = layer if len(plain) == 1 else f"{layer}_{feature}"
            names.append(own if feature in plain else "")
    return names


def _rows(
    path: Path, block: list[tuple[int, str]], text: str, width: int, least: int
) -> tuple[int, list[tuple[int, int, bool, list[str]]]]:
    """Where a sentence starts; and each row's place in it, whether it is a token, and its cells."""
    units, start = utf16_offsets(text), least
    rows: list[tuple[int, int, bool, list[str]]] = []
    for number, line in block:
        if line.startswith("#") or not line.strip():
            continue
        if not (row := _ROW.fullmatch(line)) or len(row[5].split("\t")) < width:
            raise malformed(path, number, f"expected 1-1, 0-4, a token and {width} more columns")
        start = start if rows else int(row[2])
        a, b = (bisect_left(units, int(row[j]) - start) for j in (2, 3))
        if text[a:b] != _unescaped(row[4]) or not 0 <= start - least < MOST_LINE_BYTES:
            raise malformed(path, number, f"{row[4]!r:.40} is not at {row[2]}-{row[3]} of the text")
        rows.append((a, b, not row[1], row[5].split("\t")))
    return start, rows


def _passages(
    sentences: list[_Passage], spans: dict[tuple[str, Any], dict[str, Any]], layers: list[str]
) -> list[_Passage]:
    """The sentences with their spans. One without a value leaves its tokens unknown."""
    valued = {layer for (layer, _), span in spans.items() if span["label"] != "*"}
    starts = [sentence.tokens[0][0] for sentence in sentences]
    for (layer, _), span in spans.items():
        if layer in valued or len(set(layers) - {""}) == 1:
            span["answer"] = "ignore" if span["label"] == "*" else "accept"
            sentences[bisect_right(starts, span["start"]) - 1].spans[layer].append(span)
    passages, end = list[_Passage](), 0
    for sentence in sentences:
        if sentence.tokens[0][0] < end:
            passages[-1].tokens += sentence.tokens
            for layer, own in sentence.spans.items():
                passages[-1].spans[layer] += own
        else:
            passages.append(sentence)
        end = max([end, *(span["end"] for own in sentence.spans.values() for span in own)])
    return passages


def _items(path: Path, document: Document, passages: list[_Passage], done: bool) -> Iterator[Item]:
    """A document without any span may never have been opened."""
    text, layers = document.text, dict.fromkeys(x for passage in passages for x in passage.spans)
    for passage in passages:
        start, end = passage.tokens[0][0], passage.tokens[-1][1]
        fields: dict[str, Any] = {
            "text": text[start:end],
            "tokens": [text[a:b] for a, b in passage.tokens],
            "offsets": [(a - start, b - start) for a, b in passage.tokens],
        }
        for layer in layers:
            fields[layer] = [
                span
                | {"start": span["start"] - start, "end": span["end"] - start}
                | {"label": _unescaped(span["label"]), "text": text[span["start"] : span["end"]]}
                for span in passage.spans[layer]
            ]
        status = Status.DONE if done else Status.UNSTATED
        yield Item(f"{path}, line {passage.line}", fields, status, origin=Origin(document, start))


def _unescaped(cell: str) -> str:
    return re.sub(r"\\(.)", lambda match: _CONTROLS.get(match[1], match[1]), cell)
