"""JSON and JSON Lines: the values in a file, and the records of other tools, read and written."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from alcore._utils.json_lines import LOG_FORMAT, json_line
from alcore._utils.text import malformed
from alcore.data.corpus import Reading
from alcore.data.readers.documents import places
from alcore.data.readers.exports import VERSION_KEY, Export, complete_instances, refused
from alcore.data.readers.fields import (
    NAMES,
    Item,
    Opinions,
    Status,
    builtin,
    by_role,
    folded,
    is_blank,
    literal,
    whole,
)
from alcore.data.readers.marks import utf16_offsets
from alcore.data.spans import spans

_FIRST_CHUNK = 10 << 20  # the bytes from which `datasets` tells the type of each column

Flat = tuple[str, dict[Any, Any], Status]  # the tool first
_PRODIGY_BINARY = ("ner", "spans", "pos")
_PRODIGY_OF_TEXTS = ("classification", "choice", "text", "html", "text_input")
_LABEL_STUDIO = {"annotations", "completions", "predictions"}
_ARGILLA_1 = {
    "validated": Status.DONE,
    "discarded": Status.VOID,
    "edited": Status.VOID,
    "default": Status.VOID,
}
_STORED = re.compile(r"/data/(upload|local-files)/.+|(s3|gs|azure-blob)://.+|https?://\S+\.txt\S*")
_OF_TOKENS = ("text", "token", "start", "end", "id", "ws")


def json_values(path: Path, lines: list[str], reading: Reading) -> Iterator[tuple[str, Any]]:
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
            if not is_one_line:
                raise malformed(path, error.lineno, f"not valid JSON: {error.msg}") from None
            reading.skip(malformed(path, line, f"not valid JSON: {error.msg}"))
            value, at = None, text.find("\n", before) + 1 or len(text)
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


def write_doccano(export: Export, path: Path) -> list[str]:
    """`text`, `label` and its place. Other labels would come back from doccano stale."""
    kept, losses = complete_instances(export, "doccano")
    place = places(export.corpus)
    with path.open("wb") as file:
        for i, labels in kept.items():
            text, offsets = export.corpus.text[i], export.corpus.offsets[i]
            units = utf16_offsets(text)
            found = [
                [units[offsets[a][0]], units[offsets[b - 1][1]], x] for a, b, x in spans(labels)
            ]
            file.write(json_line({"text": text, "label": found} | place[i]))
    return losses


def write_hugging_face(export: Export, path: Path) -> list[str]:
    """`tokens`, `ner_tags` and `sources`, with null for unknown; and where the tokens lie."""
    corpus = export.corpus
    labels = corpus.labels
    if not any(all(isinstance(x, kind) for x in labels) for kind in (str, int)):
        raise refused("the labels are not all strings or all whole numbers", "huggingface")
    is_typed = False
    with path.open("wb") as file:
        for i, place in enumerate(places(corpus)):
            is_typed = is_typed or (any(corpus.sources[i]) and file.tell() < _FIRST_CHUNK)
            record = {"tokens": corpus.tokens[i], "ner_tags": corpus.y[i]}
            record |= {"sources": corpus.sources[i], "offsets": corpus.offsets[i]}
            file.write(json_line(record | place))
        size = file.tell()
    if labels and not is_typed:
        return [
            "its first 10 MiB hold no label, so `datasets` cannot tell their type; "
            f"pass chunksize={size} to load_dataset"
        ]
    return []


def flat_items(values: Iterable[tuple[str, Any]], reading: Reading) -> list[Item]:
    """JSON values, rows or Python objects as flat records. Nested fields are named `a.b`.

    `None` is a blank record, which only keeps the later ones in their positions.
    """
    items, tools = [], dict[str, None]()
    for n, (where, value) in enumerate(values):
        if value is None:
            continue
        try:
            tool, fields, status = _flat(builtin(value))
            items.append(Item(where, _unnested(fields), status, n))
        except ValueError as error:
            reading.skip(ValueError(f"{where}: {error}"))
            continue
        tools[tool] = None
    reading.format += "".join(f" from {tool}" for tool in list(filter(None, tools))[:1])
    if tools.keys() & {"Label Studio", "Prodigy"}:
        tasks: dict[Any, list[Item]] = {}
        for n, item in enumerate(items):
            tasks.setdefault(_task(item) or n, []).append(item)
        items = list(map(_joined, tasks.values()))
    counts = Counter(item.status for item in items)
    for status in (Status.VOID, Status.BINARY):
        if counts[status]:
            reading.notes.append(f"{counts[status]} record(s) {status.value}")
    return items


def _flat(value: Any) -> Flat:
    if isinstance(value, list | tuple):
        if len(value) == 2 and isinstance(value[0], str) and isinstance(value[1], Mapping):
            return "spaCy", {**value[1], "text": value[0]}, Status.DONE
        return "", {"tokens": value}, Status.UNSTATED
    if not isinstance(value, Mapping):
        return "", {"text": value}, Status.UNSTATED
    record = dict(value)
    if VERSION_KEY in record:
        return "alcore", record, Status.EXPORTED
    if _is_word(record, "answer") and folded(record["answer"]) in ("accept", "reject", "ignore"):
        record["answer"] = folded(record["answer"])
        return "Prodigy", record, _prodigy(record)
    if isinstance(record.get("data"), Mapping) and record.keys() & _LABEL_STUDIO:
        _check_holds_text(record["data"])
        return "Label Studio", *_label_studio(record)
    if "annotation_id" in record and "annotator" in record:
        _check_holds_text(record)
        is_done = not is_blank(record["annotation_id"])
        return "Label Studio", record, Status.DONE if is_done else Status.UNSTATED
    if "annotation" in record and _is_word(record, "status"):
        return "Argilla", record, _ARGILLA_1.get(folded(record["status"]), Status.UNSTATED)
    if isinstance(record.get("responses"), Mapping) or any(map(_is_response, record)):
        return "Argilla", *_argilla_2(record)
    if any("points" in span for span in _mappings(record.get("annotation"))):
        return "Dataturks", record | {"annotation": _dataturks(record)}, Status.UNSTATED
    if (
        isinstance(record.get("label"), Mapping)
        and (found := _cluener(record["label"])) is not None
    ):
        return "CLUENER", record | {"label": found}, Status.UNSTATED
    return "", record, Status.UNSTATED


def _dataturks(record: dict[Any, Any]) -> list[dict[str, Any]]:
    """A span has `points`, and includes its end."""
    return [
        {**point, "end": whole(point.get("end")) + 1, "label": span.get("label")}
        for span in _mappings(record["annotation"])
        for point in _mappings(span.get("points"))
    ]


def _cluener(kinds: Mapping[Any, Any]) -> list[dict[str, Any]] | None:
    """The spans in `{type: {text: [[start, last]]}}`, or `None` if it is something else."""
    try:
        return [
            {"start": start, "end": last + 1, "label": kind, "text": text}
            for kind, mentions in kinds.items()
            for text, pairs in mentions.items()
            for start, last in pairs
        ]
    except (AttributeError, TypeError, ValueError):
        return None


def _is_word(record: dict[Any, Any], key: str) -> bool:
    return isinstance(record.get(key), str)


def _prodigy(record: dict[Any, Any]) -> Status:
    """The view says what was accepted: all the spans of a text, one span, or neither."""
    view, spans = str(record.get("_view_id") or ""), _mappings(record.get("spans"))
    if record["answer"] != "accept" or view in _PRODIGY_OF_TEXTS:
        return Status.VOID
    is_proposal = not view and len(spans) == 1 and "score" in spans[0]
    if (view in _PRODIGY_BINARY or is_proposal) and record.get("no_missing") is not True:
        return Status.BINARY
    if view.endswith("_manual") and is_blank(record.get("spans")):
        record["spans"] = []
    return Status.DONE


def _label_studio(task: dict[Any, Any]) -> tuple[dict[Any, Any], Status]:
    """Each `from_name` is a layer of spans. An annotation marked as the truth outranks others."""
    given = _mappings(task.get("annotations", task.get("completions")))
    kept = [annotation for annotation in given if not annotation.get("was_cancelled")]
    kept = [annotation for annotation in kept if annotation.get("ground_truth")] or kept
    results = [_regions(annotation) for annotation in kept]
    fields = {"id": task["id"], **task["data"]} if "id" in task else dict(task["data"])
    for layer in dict.fromkeys(layer for result in results for layer, _ in result):
        each = [[span for name, span in result if name == layer] for result in results]
        fields[layer] = Opinions(each)
    if predicted := _mappings(task.get("predictions")):
        fields["predictions"] = [span for _, span in _regions(predicted[-1])]
    return fields, Status.DONE if kept else Status.VOID if given else Status.UNSTATED


def _check_holds_text(data: Mapping[Any, Any]) -> None:
    if _STORED.fullmatch(address := str(by_role(data).get("text"))):
        raise ValueError(
            f"the export holds no text, only the address {address!r:.80}; put each file's text "
            "in the place of its address"
        )


def _task(item: Item) -> tuple[str, str] | None:
    """Prodigy, and Label Studio's flat exports, have a record for each answer to a task."""
    number = item.fields.get("id" if "annotation_id" in item.fields else "_input_hash")
    if item.status is Status.UNSTATED or number is None:
        return None
    return str(number), str(item.fields.get("text"))


def _joined(task: list[Item]) -> Item:
    """One record with the spans of each answer. One that somebody rejected is no answer."""
    answers = [
        item for state in (Status.DONE, Status.BINARY) for item in task if item.status is state
    ]
    if len(task) == 1 or not answers:
        return task[0]
    rejected = {
        _identity(span)
        for item in task
        if str(item.fields.get("answer")) == "reject"
        for span in _mappings(item.fields.get("spans"))
    }

    def judged(span: Any) -> Any:
        is_rejected = isinstance(span, Mapping) and _identity(span) in rejected
        return {**span, "answer": "reject"} if is_rejected else span

    n_binary = sum(item.status is Status.BINARY for item in answers)
    for name in dict.fromkeys(name for item in answers for name in item.fields):
        each = [list(map(judged, _sequence(item.fields.get(name)))) for item in answers]
        are_spans = any("start" in span for spans in each for span in _mappings(spans))
        if are_spans and folded(name) not in NAMES["tokens"]:
            answers[0].fields[name] = Opinions(each, n_binary)
    return answers[0]


def _identity(span: Mapping[Any, Any]) -> tuple[str, ...]:
    return tuple(str(span.get(key)) for key in ("start", "end", "label"))


def _regions(annotation: Mapping[Any, Any]) -> list[tuple[str, Any]]:
    regions = _mappings(annotation.get("result"))
    if any("startOffset" in value for value in _mappings([x.get("value") for x in regions])):
        raise ValueError(
            "the export holds no text for its spans, which lie in HTML or in paragraphs; "
            "label plain text, with Label Studio's <Text> tag"
        )
    return [
        (str(region.get("from_name", "label")), value)
        for region in regions
        if isinstance(value := region.get("value"), Mapping) and "labels" in value
    ]


def _is_response(key: Any) -> bool:
    return isinstance(key, str) and key.endswith(".responses")


def _argilla_2(record: dict[Any, Any]) -> tuple[dict[Any, Any], Status]:
    """Each question is a layer. A response without a status may be a draft, until all is done."""
    submitted = ("submitted", None) if str(record.get("status")) == "completed" else ("submitted",)
    answers: dict[str, list[tuple[Any, Any]]] = {}
    if isinstance(record.get("responses"), Mapping):
        for question, responses in record.pop("responses").items():
            answers[question] = [(r.get("value"), r.get("status")) for r in _mappings(responses)]
    for key in list(filter(_is_response, record)):
        values, states = _sequence(record.pop(key)), _sequence(record.pop(f"{key}.status", None))
        states += [None] * len(values)
        answers[key.removesuffix(".responses")] = list(zip(values, states, strict=False))
    fields = dict(record.pop("fields")) if isinstance(record.get("fields"), Mapping) else {}
    for question, pairs in answers.items():
        given = [value for value, state in pairs if state in submitted]
        each = [_sequence(value) for value in given if not isinstance(value, str | int | None)]
        fields[question] = Opinions(each) if each else next(iter(given), None)
    if any(isinstance(value, Opinions) for value in fields.values()):
        return record | fields, Status.DONE
    is_void = any(answers.values()) and all(fields[question] is None for question in answers)
    return record | fields, Status.VOID if is_void else Status.UNSTATED


def _sequence(value: Any) -> list[Any]:
    """The items of a list, of an array or of a cell that spells one."""
    if isinstance(value, str):
        try:
            value = literal(value)
        except ValueError:
            return []
    if isinstance(value := builtin(value), Mapping):
        value = _transposed(value)
    return list(value) if isinstance(value, list | tuple) else []


def _mappings(value: Any) -> list[Mapping[Any, Any]]:
    return [item for item in _sequence(value) if isinstance(item, Mapping)]


def _transposed(columns: Mapping[Any, Any]) -> list[dict[Any, Any]] | None:
    """Hugging Face stores a list of spans as a list of starts, one of ends and one of labels."""
    if not {"start", "end"} <= columns.keys():
        return None
    lists = list(map(builtin, columns.values()))
    if not all(isinstance(cells, list) and len(cells) == len(lists[0]) for cells in lists):
        return None
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def _unnested(record: Mapping[Any, Any], depth: int = 3) -> dict[Any, Any]:
    fields = {}
    for key, value in record.items():
        if isinstance(value, str) and value[:1] == "{" and folded(key) in NAMES["spans"]:
            value = literal(value) or value
        if isinstance(value, Mapping) and (spans := _transposed(value)) is not None:
            fields[key] = spans
        elif isinstance(value, Mapping) and depth and "start" not in value:
            fields |= {f"{key}.{inner}": x for inner, x in _unnested(value, depth - 1).items()}
        else:
            fields[key] = value
        if isinstance(value, list) and value and folded(key) in NAMES["tokens"]:
            fields |= _layers_of(key, value)
    return fields


def _layers_of(key: Any, tokens: list[Any]) -> dict[str, list[Any]]:
    """Tokens that are objects may carry their own labels."""
    if not isinstance(tokens[0], dict):
        return {}
    objects = [token if isinstance(token, dict) else {} for token in tokens]
    names = dict.fromkeys(name for token in objects for name in token if name not in _OF_TOKENS)
    return {f"{key}.{name}": [token.get(name) for token in objects] for name in list(names)[:50]}
