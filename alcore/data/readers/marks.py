"""Spans as files give them, and the unit in which their offsets count."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import accumulate
from numbers import Real
from typing import Any, NamedTuple

from alcore.data.readers.fields import is_score, roles, whole
from alcore.data.reading import Reading
from alcore.data.texts import Offsets

UNITS = ("characters", "utf-16", "tokens", "tokens-inclusive")
_KINDS = ("type", "entity", "entity_group", "entity_type", "category")


class Mark(NamedTuple):
    """A span, in the file's own unit."""

    start: int
    end: int
    label: str
    quoted: str | None = None
    is_rejected: bool = False
    is_scored: bool = False  # as a model's spans are


class Marked(NamedTuple):
    """A text with spans. `offsets` are those of its tokens, if the file gives tokens."""

    text: str
    offsets: Offsets | None
    has_text: bool
    marks: list[Mark]


def is_span(value: Any) -> bool:
    """Whether a value has a start, an end and a label."""
    try:
        mark(value)
    except ValueError as error:
        return isinstance(error, _SeveralLabelsError)
    return True


class _SeveralLabelsError(ValueError):
    pass


def mark(span: Any) -> Mark:
    """A span from an object, from `[start, end, label]` or from `[label, start, end]`."""
    given, parts, is_rejected = span, {}, False
    if isinstance(span, Mapping):
        values = list(span.values())
        parts = {role: values[j] for role, j in roles(tuple(span)).items()}
        label = parts.get("labels", next((span[key] for key in _KINDS if key in span), None))
        is_rejected = str(span.get("answer")) in ("reject", "ignore")
        span = parts.get("start"), parts.get("end"), label
    span = span.tolist() if hasattr(span, "tolist") else span
    if not isinstance(span, list | tuple) or len(span) < 3:
        raise ValueError(f"a span needs a start, an end and a label, but found {given!r:.60}")
    start, end, label = span[:3]
    if isinstance(start, str) and not start.strip().isdecimal() and isinstance(label, Real):
        label, start, end = span[:3]
    label = label.tolist() if hasattr(label, "tolist") else label
    if isinstance(label, list) and len(label) > 1:
        raise _SeveralLabelsError(f"a span has the labels {label!r:.60}, but a token takes one")
    label = label[0] if isinstance(label, list) and label else label
    if start is None or not isinstance(label, str | Real) or not str(label).strip():
        raise ValueError(f"a span needs a start, an end and a label, but found {given!r:.60}")
    quoted = parts["text"] if isinstance(parts.get("text"), str) else None
    is_scored = is_score(parts.get("scores"))
    return Mark(whole(start), whole(end), str(label).strip(), quoted, is_rejected, is_scored)


def in_characters(marked: Marked, unit: str) -> list[Mark]:
    """The same spans, with offsets that count characters."""
    text, offsets, _, marks = marked
    if unit == "characters" or not marks or (unit == "utf-16" and not _has_pairs(text)):
        return marks
    if unit == "utf-16":
        units = list(accumulate((1 + (c > "\uffff") for c in text), initial=0))
        # An offset past the end stays past the end, to be refused.
        return [
            m._replace(start=_character(units, m.start), end=_character(units, m.end))
            for m in marks
        ]
    assert offsets is not None
    found = []
    for m in marks:
        last = m.end - (unit == "tokens")
        if not 0 <= m.start <= last < len(offsets):
            raise ValueError(
                f"the span {list(m[:3])} is empty or outside the {len(offsets)} tokens"
            )
        found.append(m._replace(start=offsets[m.start][0], end=offsets[last][1], quoted=None))
    return found


def _character(units: list[int], offset: int) -> int:
    return bisect_left(units, offset) if offset >= 0 else offset


def _has_pairs(text: str) -> bool:
    """Whether some character, such as an emoji, takes two units of UTF-16."""
    return not text.isascii() and max(text) > "\uffff"


def find_unit(texts: Iterable[Marked], reading: Reading) -> str:
    """The unit under which most spans of a file start and end where words do."""
    texts = [marked for marked in texts if marked.marks]
    unit = _unit_of_tokens(texts, reading)
    if unit is not None:
        return unit
    misfits, differ = Counter[str](), 0
    for marked in texts:
        if (other := in_characters(marked, "utf-16")) != marked.marks:
            differ += 1
            misfits["characters"] += _misfits(marked, marked.marks)
            misfits["utf-16"] += _misfits(marked, other)
    if misfits["utf-16"] < misfits["characters"]:
        reading.notes.append("offsets count units of UTF-16, as JavaScript does")
        return "utf-16"
    if differ and misfits["utf-16"] == misfits["characters"]:
        raise reading.undecided(
            f"in {differ} text(s), offsets fit characters as well as units of UTF-16; pass "
            "offsets='utf-16' if a browser counted them, as in doccano, or offsets='characters'"
        )
    return "characters"


def _unit_of_tokens(texts: list[Marked], reading: Reading) -> str | None:
    if not texts or any(marked.offsets is None for marked in texts):
        return None
    room = [(m, len(t.offsets or ()) - m.end) for t in texts for m in t.marks]
    misfits = sum(_misfits(marked, marked.marks) for marked in texts)
    if 10 * sum(left < 0 for _, left in room) > len(room):
        return None
    if 2 * misfits <= len(room):
        if not any(marked.has_text for marked in texts):
            raise reading.undecided(
                "offsets fit both characters and tokens; "
                "pass offsets='tokens' or offsets='characters'"
            )
        return None
    if any(m.start == m.end for m, _ in room):
        reading.notes.append("offsets count tokens, and a span includes its end")
        return "tokens-inclusive"
    if all(left for _, left in room) and len(room) < 100:
        raise reading.undecided(
            "offsets count tokens; pass offsets='tokens' if a span stops before its end, "
            "or offsets='tokens-inclusive' if its end is its last token"
        )
    reading.notes.append("offsets count tokens")
    return "tokens"


def _misfits(marked: Marked, marks: list[Mark]) -> int:
    text = marked.text
    starts, ends = ({pair[side] for pair in marked.offsets or ()} for side in (0, 1))

    def fits(m: Mark) -> bool:
        if not 0 <= m.start < m.end <= len(text):
            return False
        own = text[m.start : m.end]
        if m.quoted is not None:
            return own.strip() == m.quoted.strip()
        if marked.offsets is not None:
            return m.start in starts and m.end in ends
        is_cut = any(0 < at < len(text) and cuts_word(text, at) for at in (m.start, m.end))
        return own == own.strip() and not is_cut

    return sum(not fits(m) for m in marks)


def cuts_word(text: str, at: int) -> bool:
    """Whether an offset lies between two letters of a script that has spaces between its words."""
    return all(x.islower() or x.isupper() for x in text[at - 1 : at + 1])
