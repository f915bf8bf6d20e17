"""JSON and JSON Lines: the values in a file, and the records of doccano and Hugging Face."""

import json
import re
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any

from alcore._utils.json_lines import LOG_FORMAT, json_line
from alcore._utils.text import malformed
from alcore.data.readers.writing import Export, complete_instances, refused
from alcore.data.spans import spans

_FIRST_CHUNK = 10 << 20  # the bytes from which `datasets` tells the type of each column


def json_values(path: Path, lines: list[str]) -> Iterator[tuple[str, Any]]:
    """Each value with its place: one a line, or over several lines, or all in one list."""
    text, decoder, space = "\n".join(lines), json.JSONDecoder(strict=False), re.compile(r"[\s,]*")
    at, line, before = 0, 1, 0
    while (gap := space.match(text, at)) and (at := gap.end()) < len(text):
        line, before = line + text.count("\n", before, at), at
        try:
            value, at = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            # A record that is cut short is only noticed on the next line.
            is_one_line = text[before] == "{" and lines[line - 1].strip() != "{"
            broken = line if is_one_line else error.lineno
            raise malformed(path, broken, f"not valid JSON: {error.msg}") from None
        except (RecursionError, ValueError):
            raise malformed(path, line, "nested too deeply, or has too long a number") from None
        if isinstance(value, dict) and value.get("format") == LOG_FORMAT:
            raise ValueError(f"{path} is an answer log; open it with ActiveLearner(..., path=)")
        if isinstance(value, dict) and "classes" in value:  # the NER Annotator for spaCy
            pairs = value.get("annotations")
            value = [pair for pair in pairs if pair] if isinstance(pairs, list) else value
        if _holds_records(value, path.suffix.lower() == ".json"):
            yield from ((f"{path}, item {j}", item) for j, item in enumerate(value))
        else:
            yield f"{path}, line {line}", value


def _holds_records(value: Any, is_whole_file: bool) -> bool:
    """A list may also be one record: its tokens, or spaCy's pair of a text and its spans."""
    if not isinstance(value, list) or not value:
        return False
    is_pair = len(value) == 2 and isinstance(value[1], dict)
    return not isinstance(value[0], str) or (is_whole_file and not is_pair)


def write_doccano(corpus: Export, path: Path) -> list[str]:
    """`text` and `label`. Any other field would come back from doccano unedited, and be stale."""
    kept, losses = complete_instances(corpus, "doccano")
    with path.open("wb") as file:
        for i, labels in kept.items():
            text, offsets = corpus.text[i], corpus.offsets[i]
            # doccano counts UTF-16 units, as JavaScript does.
            units = [0, *accumulate(1 + (character > "\uffff") for character in text)]
            found = [
                [units[offsets[a][0]], units[offsets[b - 1][1]], x] for a, b, x in spans(labels)
            ]
            file.write(json_line({"text": text, "label": found}))
    return losses


def write_hugging_face(corpus: Export, path: Path) -> list[str]:
    """`tokens`, `ner_tags` and `sources`, with null for unknown."""
    labels = corpus.labels
    if not any(all(isinstance(x, kind) for x in labels) for kind in (str, int)):
        raise refused("the labels are not all strings or all whole numbers", "huggingface")
    is_typed = False
    with path.open("wb") as file:
        for tokens, y, marks in zip(corpus.tokens, corpus.y, corpus.sources, strict=True):
            is_typed = is_typed or (any(marks) and file.tell() < _FIRST_CHUNK)
            file.write(json_line({"tokens": tokens, "ner_tags": y, "sources": marks}))
        size = file.tell()
    if labels and not is_typed:
        return [
            "its first 10 MiB hold no label, so `datasets` cannot tell their type; "
            f"pass chunksize={size} to load_dataset"
        ]
    return []
