"""The records of other tools, made flat, and what each says about being an answer."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from alcore.data.readers.exports import VERSION_KEY
from alcore.data.readers.fields import NAMES, Item, Opinions, Status, folded, is_blank, literal
from alcore.data.reading import Reading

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
_OF_TOKENS = ("text", "token", "start", "end", "id", "ws")


def flat_items(values: Iterable[tuple[str, Any]], reading: Reading) -> list[Item]:
    """JSON values, rows or Python objects as flat records. Nested fields are named `a.b`."""
    items, tools = [], dict[str, None]()
    for where, value in values:
        tool, fields, status = _flat(value)
        items.append(Item(where, _unnested(fields), status))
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
    if hasattr(value, "tolist"):
        value = value.tolist()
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
        return "Label Studio", *_label_studio(record)
    if "annotation_id" in record and "annotator" in record:
        is_done = not is_blank(record["annotation_id"])
        return "Label Studio", record, Status.DONE if is_done else Status.UNSTATED
    if "annotation" in record and _is_word(record, "status"):
        return "Argilla", record, _ARGILLA_1.get(folded(record["status"]), Status.UNSTATED)
    if isinstance(record.get("responses"), Mapping) or any(map(_is_response, record)):
        return "Argilla", *_argilla_2(record)
    return "", record, Status.UNSTATED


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
    fields = dict(task["data"])
    for layer in dict.fromkeys(layer for result in results for layer, _ in result):
        each = [[span for name, span in result if name == layer] for result in results]
        fields[layer] = Opinions(each)
    if predicted := _mappings(task.get("predictions")):
        fields["predictions"] = [span for _, span in _regions(predicted[-1])]
    return fields, Status.DONE if kept else Status.VOID if given else Status.UNSTATED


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
    return [
        (str(region.get("from_name", "label")), value)
        for region in _mappings(annotation.get("result"))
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
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        value = _transposed(value)
    return list(value) if isinstance(value, list | tuple) else []


def _mappings(value: Any) -> list[Mapping[Any, Any]]:
    return [item for item in _sequence(value) if isinstance(item, Mapping)]


def _transposed(columns: Mapping[Any, Any]) -> list[dict[Any, Any]] | None:
    """Hugging Face stores a list of spans as a list of starts, one of ends and one of labels."""
    if not {"start", "end"} <= columns.keys():
        return None
    lists = [cells.tolist() if hasattr(cells, "tolist") else cells for cells in columns.values()]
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
