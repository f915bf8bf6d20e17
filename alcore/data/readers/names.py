"""What the fields of a record and the columns of a table are usually called."""

import re
from functools import lru_cache
from typing import Any
from unicodedata import normalize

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


def names_predictions(name: Any) -> bool:
    """Whether a field's name says that a model filled it."""
    return bool(_PREDICTED.search(str(name)))


@lru_cache(maxsize=256)
def roles(keys: tuple[Any, ...], chosen: tuple[tuple[str, Any], ...] = ()) -> dict[str, int]:
    """Which of the keys is which field: as the user has `chosen`, or else by its name."""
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
