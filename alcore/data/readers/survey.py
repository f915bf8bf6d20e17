"""Which field of a file's records holds the labels, judged by all of them together."""

import re
from collections import Counter
from enum import Enum, auto
from itertools import pairwise
from numbers import Real
from typing import Any

from alcore.data.corpus import Reading
from alcore.data.readers.exports import VERSION_KEY
from alcore.data.readers.fields import (
    NAMES,
    Chosen,
    Item,
    Opinions,
    Status,
    by_role,
    folded,
    is_blank,
    listed,
    names_predictions,
    position,
    roles,
)
from alcore.data.readers.marks import is_span, mark
from alcore.data.spans import OUTSIDE, spans
from alcore.data.spellings import usual_spelling, writes_spans

_SAMPLE = 1000
_MOST_FIELDS = 1000
_USUAL = (*NAMES["labels"], *NAMES["spans"])
_LABELS = re.compile(r"label|tag|gold|true|ner|entit")
_GRAMMAR = re.compile(r"pos|chunk|lemma|dep|head|morph|feat|space|mask|ids?$|lang|norm", re.I)
_PART_OF_SPEECH = re.compile(
    r"\W+|(NN|VB|JJ|RB|PRP|W[DPR])[A-Z$]*|DT|IN|CC|CD|TO|MD"
    r"|NOUN|PROPN|VERB|ADJ|ADV|ADP|DET|PRON|AUX|NUM|PUNCT|[CS]CONJ|PART"
)


class Kind(Enum):
    """What the values of a field are."""

    PREFIXED = auto()  # a label such as B-PER for each token
    SPANS = auto()
    PER_TOKEN = auto()
    CLASS = auto()  # one word or number for the whole text
    OTHER = auto()


def choose_fields(items: list[Item], chosen: Chosen, reading: Reading) -> list[Any]:
    """The fields with labels. There are several if records differ in what they call them."""
    shapes = dict.fromkeys(tuple(item.fields) for item in items)
    keys = tuple(dict.fromkeys(key for shape in shapes for key in shape))
    picked = _picked(keys, chosen)
    used = {}
    for shape in shapes:
        for role, j in roles(shape, chosen).items():
            if role in ("text", "tokens", "token", "tags", "offsets", "id"):
                used[shape[j]] = "tokens" if role == "token" else role
    reading.taken |= {role: key for key, role in reversed(used.items())}
    if chosen.keys() & {"labels", "spans"}:
        taken = [picked[role] for role in ("labels", "spans") if role in picked]
    elif all(item.status is Status.EXPORTED for item in items):
        taken = [keys[j] for role, j in roles(keys).items() if role in ("labels", "spans")][:1]
    else:
        free = [key for key in keys if key not in used][:_MOST_FIELDS]
        samples = _samples(items, chosen, set(free))
        fields = [_Field(key, samples[key]) for key in free]
        taken = _best(fields, items)
        _check_passed_over(fields, taken, items, reading)
    if taken:
        reading.taken["labels"] = taken[0]
    gone = {*used, *taken, *reading.taken.values(), VERSION_KEY}
    reading.left += [key for key in keys if key not in gone]
    return taken


def _picked(keys: tuple[Any, ...], chosen: Chosen) -> dict[str, Any]:
    picked = {}
    for role, name in chosen.items():
        if name is None:
            continue
        if role in ("instance", "start", "end"):
            raise ValueError(f"columns={{{role!r}: ...}} needs a row for each token or span")
        if (j := position(keys, name)) is None:
            raise ValueError(f"no record has a field {name!r}; they have {list(keys)!r:.300}")
        picked[role] = keys[j]
    return picked


def _samples(items: list[Item], chosen: Chosen, keys: set[Any]) -> dict[Any, list[tuple[Any, int]]]:
    """The first values of each field that hold something, each with its record's length."""
    samples: dict[Any, list[tuple[Any, int]]] = {key: [] for key in keys}
    for item in items:
        length = None
        for key, value in item.fields.items():
            if key in keys and len(samples[key]) < _SAMPLE and _holds_something(value):
                length = _length(item, chosen) if length is None else length
                samples[key].append((value, length))
    return samples


def _holds_something(value: Any) -> bool:
    if isinstance(value, str):
        return value.strip() not in ("", "[]")
    if isinstance(value, list | tuple):
        return any(cell is not None for cell in value)
    return value is not None and getattr(value, "size", 1) > 0


def _length(item: Item, chosen: Chosen) -> int:
    given = map(by_role(item.fields, chosen).get, ("tokens", "token", "text"))
    try:
        return len(listed(next((x for x in given if x is not None), None), "tokens") or ())
    except ValueError:
        return 0


class _Field:
    """One field, as its name and a sample of its values show it."""

    def __init__(self, key: Any, sample: list[tuple[Any, int]]) -> None:
        self.key, self.name = key, folded(str(key).rpartition(".")[2])
        self.is_predicted, self.is_scored = names_predictions(key), False
        self.rows: list[list[Any]] = []
        self.counts: Counter[Any] = Counter()
        self.kind = self._kind(sample) if sample else Kind.OTHER

    def _kind(self, sample: list[tuple[Any, int]]) -> Kind:
        aligned = single = 0
        for value, length in sample:
            try:
                cells = value.each[0] if isinstance(value, Opinions) else listed(value, "labels")
            except ValueError:
                single += isinstance(value, Real)
                continue
            if isinstance(value, Opinions) or (cells and is_span(cells[0])):
                self.is_scored = not isinstance(value, Opinions) and _has_score(cells)
                return Kind.SPANS
            if cells and all(isinstance(cell, str | Real | None) for cell in cells):
                is_word = isinstance(value, str) and [value.strip()] == cells
                single += is_word and length > 1
                is_prose = isinstance(value, str) and value[:1] != "[" and self.name not in _USUAL
                aligned += len(cells) == length and not (is_prose and _are_words(cells))
                self.rows.append(cells)
                self.counts.update(c.strip() if isinstance(c, str) else c for c in cells)
        for unknown in (None, "", "-", "_"):
            del self.counts[unknown]
        is_aligned = 2 * aligned > len(sample)
        if writes_spans(self.counts) and (is_aligned or self.name in _USUAL):
            return Kind.PREFIXED
        return Kind.PER_TOKEN if is_aligned else Kind.CLASS if single else Kind.OTHER

    def rank(self) -> tuple[int, int] | None:
        """Its claim to be the labels, the lowest first; `None` if it has none."""
        writes = self.kind in (Kind.PREFIXED, Kind.SPANS)
        if self.is_predicted or self.kind is Kind.CLASS:
            return None
        if self.is_scored:  # after any labels that people gave
            return 2, 2
        if self.name not in _USUAL:
            return (2, bool(_GRAMMAR.search(self.name))) if writes else None
        order = _USUAL.index(self.name) + len(_USUAL) * ("." in str(self.key))
        if self.kind is Kind.PER_TOKEN:
            may_be_grammar = self.name in ("tags", "tag") and OUTSIDE not in self.counts
            return (3 if may_be_grammar else 0), order
        if not writes:
            return None if "." in str(self.key) and self.rows else (4, order)
        return (0 if self.kind is Kind.PREFIXED else 1), order

    def may_be_labels(self) -> bool:
        """Whether it has spans, or a label of some kind for each token."""
        if self.kind is not Kind.PER_TOKEN:
            return self.kind in (Kind.PREFIXED, Kind.SPANS)
        is_few = 1 < len(self.counts) <= 200
        return is_few and self.name not in NAMES["sources"] and not self._is_bookkeeping()

    def is_rival(self) -> bool:
        """Whether the user may well have meant these labels, and not others or none."""
        if self.is_predicted or self.is_scored or _GRAMMAR.search(self.name):
            return False
        tags = sum(n for cell, n in self.counts.items() if _PART_OF_SPEECH.fullmatch(str(cell)))
        is_named = _LABELS.search(self.name) and 2 * tags <= self.counts.total()
        return bool(self.kind is not Kind.PER_TOKEN or OUTSIDE in self.counts or is_named)

    def _is_bookkeeping(self) -> bool:
        """Flags, fractions, positions, or the same value all through each instance."""
        steps = {pair for row in self.rows for pair in pairwise(map(str, row))}
        rises = all(
            a.isdecimal() and b.isdecimal() and (len(a), a) <= (len(b), b) for a, b in steps
        )
        flags = all(isinstance(cell, bool | float) for cell in self.counts)
        return flags or rises or all(a == b for a, b in steps)


def _are_words(cells: list[Any]) -> bool:
    """Labels repeat, or write spans."""
    return len(set(cells)) == len(cells) and not (OUTSIDE in cells or writes_spans(Counter(cells)))


def _best(fields: list[_Field], items: list[Item]) -> list[Any]:
    ranks = {field.key: rank for field in fields if (rank := field.rank()) is not None}
    ranked = sorted((f for f in fields if f.key in ranks), key=lambda f: ranks[f.key])
    if len(ranked) < 2:
        return [field.key for field in ranked]
    together = {
        frozenset(k for k, value in item.fields.items() if k in ranks and not is_blank(value))
        for item in items
    }
    best = ranked[0]
    taken = [best.key]
    for field in ranked[1:]:
        is_apart = not any(field.key in keys and keys & set(taken) for keys in together)
        are_spans = best.kind is field.kind is Kind.SPANS and best.name in NAMES["labels"]
        adds_spans = are_spans and field.name in NAMES["spans"] and len(taken) == 1
        if (adds_spans and not field.is_scored) or (is_apart and field.name in _USUAL):
            taken.append(field.key)
    return taken


def _check_passed_over(
    fields: list[_Field], taken: list[Any], items: list[Item], reading: Reading
) -> None:
    """Refuse to choose between two layers of labels. If none was found, say what else there is."""
    best = next((field for field in fields if field.key in taken[:1]), None)
    are_missing = not any(_holds_something(item.fields.get(key)) for item in items for key in taken)
    for field in (field for field in fields if field.key not in taken):
        choice = f"columns={{'labels': {field.key!r}}}"
        if field.kind is Kind.CLASS and are_missing and field.name in _USUAL:
            reading.doubts.append(
                f"{field.key!r} has one label for a whole text, so it was not read; "
                "columns={'labels': None} confirms that"
            )
        elif not field.may_be_labels():
            continue
        elif field.is_rival() and not (best and _are_twins(best, field, items)):
            other = None if are_missing else taken[0]
            too = "" if are_missing else f", and so does {other!r}"
            raise reading.undecided(
                f"{field.key!r} looks like labels{too}; "
                f"pass {choice} or columns={{'labels': {other!r}}}"
            )
        elif are_missing:
            reading.doubts.append(f"no labels were read; for those of {field.key!r}, pass {choice}")


def _has_score(cells: Any) -> bool:
    try:
        return any(mark(cell).is_scored for cell in cells)
    except ValueError:
        return False


def _are_twins(labels: _Field, marks: _Field, items: list[Item]) -> bool:
    """Whether spans only repeat the labels of the tokens, as far as their types tell."""
    if (labels.kind, marks.kind) != (Kind.PREFIXED, Kind.SPANS):
        return False
    spelling = usual_spelling(labels.counts)

    def agree(item: Item) -> bool:
        y, own = (listed(item.fields.get(field.key), "labels") or [] for field in (labels, marks))
        kinds = [kind for *_, kind in spans([spelling.get(label) for label in y])]
        return kinds == [m.label for m in sorted(map(mark, own), key=lambda m: m.start)]

    try:
        return all(map(agree, items))
    except (ValueError, TypeError):
        return False
