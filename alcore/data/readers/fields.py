"""A flat record: what its fields are usually called, and how they spell lists and numbers."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache
from typing import Any
from unicodedata import normalize

from alcore.data.corpus import Origin

Chosen = Mapping[str, Any]  # the user's `columns=`

_SENTENCE_NUMBERS = [
    noun + number
    for noun in ("sentence", "sent", "sequence", "seq")
    for number in ("id", "idx", "index", "number", "num", "no", "nr")
]

#: The usual names of each field, the likeliest first. Tags become features, so they have none.
NAMES = {
    "text": ("text", "sentence", "content", "citation", "reference", "data"),
    "tokens": ("tokens", "words"),
    "token": ("token", "word", "form"),
    "labels": ("labels", "label", "nertags", "nertag", "ner", "tags", "tag", "y"),
    "spans": ("spans", "entities", "ents", "annotations", "annotation"),
    "tags": (),
    "id": ("id",),
    "instance": ("instance", *_SENTENCE_NUMBERS, "sentence", "sent", "docid"),
    "sources": ("sources", "source"),
    "guesses": ("guesses", "guess"),
    "scores": ("confidence", "confidences", "score", "scores", "probability", "prob"),
    "offsets": ("offsets",),
    "start": ("start", "startoffset", "startchar", "begin"),
    "end": ("end", "endoffset", "endchar", "stop"),
}
_PREDICTED = re.compile(
    r"(?<![a-z])(preds?|predicted|predictions?|suggest[a-z]*|guess(es)?)(?![a-z])", re.I
)

_STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ITEM = rf"{_STRING}|-?\d{{1,18}}+|None"
# NumPy prints ['a' 'b'], which Python would read as one string.
_ARRAY = re.compile(rf"\[\s*+(?:{_ITEM}|\.\.\.)(?:\s++(?:{_ITEM}|\.\.\.))++\s*+\]")
_WITH_COMMAS = re.compile(r"(\s*+(O|[BIESLU]-[^\s,]++)\s*+(,|$))++")
_REPR = re.compile(r"\s*(array\(\[|\[\s*(np\.\w+|array)\()")


def names_predictions(name: Any) -> bool:
    """Whether a field's name says that a model filled it."""
    return bool(_PREDICTED.search(str(name)))


def roles(keys: Iterable[Any], chosen: Chosen | None = None) -> dict[str, int]:
    """Which of the keys is which field: as the user has `chosen`, or else by its name."""
    return _roles(tuple(keys), tuple(chosen.items()) if chosen else ())


def by_role(record: Mapping[Any, Any], chosen: Chosen | None = None) -> dict[str, Any]:
    """The values of a record that have one of the `roles`."""
    values = list(record.values())
    return {role: values[j] for role, j in roles(record, chosen).items()}


@lru_cache(maxsize=256)
def _roles(keys: tuple[Any, ...], chosen: tuple[tuple[str, Any], ...]) -> dict[str, int]:
    picked = dict(chosen)
    taken = {position(keys, name) for name in picked.values() if name is not None}
    found = {}
    for role, usual in NAMES.items():
        if role in picked:
            j = None if picked[role] is None else position(keys, picked[role])
        else:
            places = (position(keys, name) for name in usual)
            j = next((j for j in places if j is not None and j not in taken), None)
        if j is not None:
            found[role] = j
    return found


def position(keys: tuple[Any, ...], name: Any) -> int | None:
    """Where a name is among the keys: as it stands, or in another case and spacing."""
    if name in keys:
        return keys.index(name)
    alike = [j for j, key in enumerate(keys) if folded(key) == folded(name) != ""]
    # Beside `Sentence #`, `Sentence` is the sentence.
    return min(alike, key=lambda j: len(str(keys[j]).strip()), default=None)


@lru_cache(maxsize=1024)
def folded(name: Any) -> str:
    """`Sentence #` as `sentence`."""
    return re.sub(r"[\W_]+", "", normalize("NFKC", str(name))).casefold()


class Status(Enum):
    """How far a record's labels count. Each value ends a sentence about some records."""

    UNSTATED = ""
    EXPORTED = "are alcore's own"
    DONE = "were finished"
    BINARY = "judge their spans only, so their other tokens are unknown"
    VOID = "were rejected, skipped or not finished, so their labels are unknown"


@dataclass(slots=True)
class Item:
    """A flat record, with its place for an error. Its `origin` is given if the format knows it."""

    where: str
    fields: dict[Any, Any]
    status: Status = Status.UNSTATED
    position: int = 0  # in the input, where blank records count too
    origin: Origin | None = None


@dataclass(frozen=True)
class Opinions:
    """The spans that each of several people marked in one text."""

    each: list[list[Any]]
    n_binary: int = 0  # so many, at the end, judged their spans only


def is_blank(cell: Any) -> bool:
    """Whether a cell holds nothing."""
    return cell is None or (isinstance(cell, str) and not cell.strip())


def builtin(value: Any) -> Any:
    """An array as a list, and one of NumPy's numbers as Python's."""
    return value.tolist() if hasattr(value, "tolist") else value


def is_score(cell: Any) -> bool:
    """Whether a cell holds a number in any spelling, such as `0,9` or `90%`."""
    return any(map(str.isdigit, str(cell)))


def literal(cell: str) -> Any:
    """The list or dict that a cell spells in JSON or as Python prints it; else `None`."""
    cell = cell.strip()
    if cell[:1] not in ("[", "{"):
        return None
    if _ARRAY.fullmatch(cell):
        items = re.findall(rf"{_ITEM}|\.\.\.", cell)
        if "..." in items:
            raise ValueError(f"the array {cell!r:.40} was cut short when it was printed")
        cell = f"[{','.join(items)}]".replace("\n", "\\n")
    elif cell.startswith("[{"):  # an array of objects has a line for each
        cell = cell.replace("}\n {", "}, {")
    try:
        return json.loads(cell)
    except (ValueError, RecursionError):
        pass
    try:
        with warnings.catch_warnings(action="ignore"):  # of escapes that Python does not know
            return ast.literal_eval(cell)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None


def listed(value: Any, name: str) -> list[Any] | None:
    """A field that is a list. In a table's cell it is spelt out, or has spaces between items."""
    if isinstance(value, list | None):
        return value
    if isinstance(value, str):
        parsed = literal(value)
        is_broken = name != "tokens" and re.match(r"\s*\[\s*[\[({\"']", value)
        if parsed is None and (is_broken or _REPR.match(value)):
            raise ValueError(f"cannot read the {name} {value!r:.60}")
        if name == "labels" and _WITH_COMMAS.fullmatch(value):
            value = value.replace(",", " ")
        value = (value.split() or None) if parsed is None else parsed
    if not isinstance(value := builtin(value), list | tuple | None):
        raise ValueError(f"the {name} must be a list, not {value!r:.40}")
    return None if value is None else list(value)


def whole(value: Any) -> int:
    """An offset, which a spreadsheet may have saved as `12.0`."""
    try:
        if not isinstance(value, bool) and float(value).is_integer():
            return int(float(value))
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError(f"{value!r:.40} is not a character offset")
