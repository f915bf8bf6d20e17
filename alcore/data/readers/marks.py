"""From spans as files give them to a label for each token, unknown where a file does not decide."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import accumulate, chain, pairwise
from numbers import Real
from operator import itemgetter
from typing import Any
from unicodedata import combining, is_normalized, normalize

from alcore.data.corpus import Reading
from alcore.data.readers.fields import Opinions, Status, builtin, by_role, is_score, whole
from alcore.data.spans import OUTSIDE, span_labels
from alcore.data.tokenizing import Offsets, Tokenizer

UNITS = ("characters", "utf-16", "tokens", "tokens-inclusive")
_KINDS = ("type", "entity", "entity_group", "entity_type", "category")

_NOTES = {
    "empty": "{n} record(s) have no spans, so their labels are unknown; if someone has checked "
    "them all, pass empty='outside'",
    "inside": "{n} span(s) start or end inside a token that the file gives, so it is unknown",
    "rejected": "{n} span(s) were rejected or have no label, so their tokens are unknown",
    "disputed": "in {n} record(s) the annotators differ, so those tokens are unknown",
}


@dataclass(slots=True)
class Mark:
    """A span, in the file's own unit."""

    start: int
    end: int
    label: str
    quoted: str | None = None
    is_rejected: bool = False
    is_scored: bool = False  # as a model's spans are

    def __str__(self) -> str:
        return str([self.start, self.end, self.label])


@dataclass(slots=True)
class Marked:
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
        parts = by_role(span)
        label = parts.get("labels", next((span[key] for key in _KINDS if key in span), None))
        is_rejected = str(span.get("answer")) in ("reject", "ignore")
        pair = span.get("span")
        ends = pair if isinstance(pair, list) and len(pair) == 2 else (None, None)
        span = parts.get("start", ends[0]), parts.get("end", ends[1]), label
    span = builtin(span)
    start, end, label = span[:3] if isinstance(span, list | tuple) and len(span) > 2 else [None] * 3
    if isinstance(start, str) and not start.strip().isdecimal() and isinstance(label, Real):
        label, start, end = span[:3]
    label = builtin(label)
    if isinstance(label, list) and len(label) > 1:
        raise _SeveralLabelsError(
            f"a span has the labels {label!r:.60}, but a token takes one; "
            "errors='skip' leaves out such records"
        )
    label = label[0] if isinstance(label, list) and label else label
    if start is None or not isinstance(label, str | Real) or not str(label).strip():
        raise ValueError(
            f"a span needs a start, an end and a label, but found {given!r:.60}; write it as "
            "[0, 4, 'PER'], or pass columns={'labels': None} to read the text alone"
        )
    quoted = parts["text"] if isinstance(parts.get("text"), str) else None
    is_scored = is_score(parts.get("scores"))
    return Mark(whole(start), whole(end), str(label).strip(), quoted, is_rejected, is_scored)


def _in_characters(marked: Marked, unit: str) -> list[Mark]:
    """The same spans, with offsets that count characters."""
    text, offsets, marks = marked.text, marked.offsets, marked.marks
    if unit == "characters" or not marks or (unit == "utf-16" and not _has_pairs(text)):
        return marks
    if unit == "utf-16":
        units = utf16_offsets(text)
        # An offset past the end stays past the end, to be refused.
        return [
            replace(m, start=_character(units, m.start), end=_character(units, m.end))
            for m in marks
        ]
    assert offsets is not None
    found = []
    for m in marks:
        last = m.end - (unit == "tokens")
        if not 0 <= m.start <= last < len(offsets):
            raise ValueError(f"the span {m} is empty or outside the {len(offsets)} tokens")
        found.append(replace(m, start=offsets[m.start][0], end=offsets[last][1], quoted=None))
    return found


def utf16_offsets(text: str) -> list[int]:
    """For each offset in characters, the one that JavaScript counts."""
    return list(accumulate((1 + (c > "\uffff") for c in text), initial=0))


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
        if (other := _in_characters(marked, "utf-16")) != marked.marks:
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
        is_cut = _cuts_word(text, m)
        return own == own.strip() and not is_cut

    return sum(not fits(m) for m in marks)


def _cuts_word(text: str, m: Mark) -> bool:
    """Whether an end lies between two letters of a script that has spaces between its words."""
    around = (text[at - 1 : at + 1] for at in (m.start, m.end) if 0 < at < len(text))
    return any(all(x.islower() or x.isupper() for x in pair) for pair in around)


class SpanLabeller:
    """Labels the texts of one file, and keeps count of what the user should hear about."""

    def __init__(
        self, unit: str, is_stated: bool, empty: str | None, tokenizer: Tokenizer, reading: Reading
    ) -> None:
        self.unit, self.is_stated, self.empty, self.reading = unit, is_stated, empty, reading
        self.has_words = isinstance(tokenizer, str) and tokenizer != "characters"
        self.counts: Counter[str] = Counter()

    def report(self) -> None:
        """Tell the `reading` what was counted."""
        self.reading.notes += [
            x.format(n=self.counts[k]) for k, x in _NOTES.items() if self.counts[k]
        ]
        if n := self.counts["overlapping"]:
            self.reading.doubts.append(f"left out {n} span(s) that overlap a longer one")

    def label(
        self, marked: Marked, offsets: Offsets, opinions: Opinions, status: Status
    ) -> tuple[Offsets, list[Any], set[int]]:
        """The tokens, their IOB2 labels, and those tokens that are in a span without a score."""
        # doccano and brat write the same for a text without entities and one that nobody visited.
        if not marked.marks and status is Status.UNSTATED and self.empty != "outside":
            self.counts["empty"] += self.empty is None
            return offsets, [None] * len(offsets), set()
        by_tokens = self.unit.startswith("tokens")
        marks = _in_characters(replace(marked, offsets=offsets) if by_tokens else marked, self.unit)
        _check(marked.text, marks)
        if marked.offsets is None:
            offsets = self._cut(marked.text, offsets, marks)
        bounds = pairwise(accumulate(map(len, opinions.each), initial=0))
        each = [self._labels(marked.text, offsets, marks[a:b]) for a, b in bounds]
        y = each[0]
        if len(each) > 1 or opinions.n_binary:
            y = self._agreed(each, len(each) - opinions.n_binary)
        unscored = {t for m in marks if not m.is_scored for t in _tokens_of(m, offsets)}
        return offsets, y, unscored

    def _agreed(self, each: list[list[Any]], n_whole: int) -> list[Any]:
        """The labels on which all agree. All but the first `n_whole` speak of their spans only."""
        votes = [
            {*own[:n_whole], *(label for label in own[n_whole:] if label != OUTSIDE)}
            for own in zip(*each, strict=True)
        ]
        self.counts["disputed"] += any(len(labels) > 1 for labels in votes)
        return [labels.pop() if len(labels) == 1 else None for labels in votes]

    def _cut(self, text: str, offsets: Offsets, marks: list[Mark]) -> Offsets:
        """The tokens, cut wherever a span starts or ends."""
        kept = [m for m in marks if not m.is_rejected]
        for m in kept if self.has_words else ():
            if _cuts_word(text, m):
                self._confirm(text, m, "a word")
        cuts = sorted({edge for m in kept for edge in (m.start, m.end)})
        pieces: Offsets = []
        for start, end in offsets:
            inside = cuts[bisect_right(cuts, start) : bisect_left(cuts, end)]
            pieces += pairwise([start, *inside, end])
        return pieces

    def _confirm(self, text: str, m: Mark, what: str) -> None:
        """Wrong offsets cut words, so such a span must quote its text, or the user vouch for it."""
        if m.quoted is None and not self.is_stated:
            before, own = text[max(0, m.start - 20) : m.start], text[m.start : m.end][:60]
            raise ValueError(
                f"the span in {f'{before}[{own}]{text[m.end : m.end + 20]}'!r} starts or ends "
                f"inside {what}; if that is meant, pass offsets={self.unit!r}; "
                "errors='skip' leaves out such records"
            )

    def _labels(self, text: str, offsets: Offsets, marks: list[Mark]) -> list[Any]:
        found, unknown = [], [_tokens_of(m, offsets) for m in marks if m.is_rejected]
        self.counts["rejected"] += len(unknown)
        kept, overlapping = self._apart(text, marks)
        unknown += [_tokens_of(m, offsets) for m in overlapping]
        for m in kept:
            own = _tokens_of(m, offsets)
            if own and offsets[own[0]][0] >= m.start and offsets[own[-1]][1] <= m.end:
                found.append((own.start, own.stop, normalize("NFC", m.label)))
            else:
                self._confirm(text, m, "a token that the file gives")
                self.counts["inside"] += 1
                unknown.append(own)
        y: list[Any] = span_labels(found, len(offsets))
        for t in chain.from_iterable(unknown):
            y[t] = None if y[t] == OUTSIDE else y[t]
        return y

    def _apart(self, text: str, marks: list[Mark]) -> tuple[list[Mark], list[Mark]]:
        """The spans that are kept, and those that give way to a longer one."""
        distinct = {(m.start, m.end, m.label): m for m in marks if not m.is_rejected}
        kept, overlapping = list[Mark](), []
        for m in sorted(distinct.values(), key=lambda m: (m.start, -m.end)):
            if not (kept and text[m.start : kept[-1].end].strip()):
                kept.append(m)
            elif self.reading.errors != "skip":
                raise ValueError(
                    f"the spans {kept[-1]} and {m} overlap, but a token has one label; "
                    "errors='skip' keeps the longer"
                )
            elif m.end - m.start > kept[-1].end - kept[-1].start:
                overlapping.append(kept[-1])
                kept[-1] = m
            else:
                overlapping.append(m)
        self.counts["overlapping"] += len(overlapping)
        return kept, overlapping


def _tokens_of(m: Mark, offsets: Offsets) -> range:
    """The tokens that a span touches."""
    first = bisect_right(offsets, m.start, key=itemgetter(1))
    return range(first, bisect_left(offsets, m.end, key=itemgetter(0)))


def _check(text: str, marks: list[Mark]) -> None:
    is_composed = not marks or is_normalized("NFC", text)
    for m in marks:
        start, end, quoted = m.start, m.end, m.quoted
        own = text[start:end]
        if not 0 <= start < end <= len(text) or own.isspace():
            raise ValueError(f"the span {m} is empty or outside the {len(text)} characters")
        # Label Studio quotes a line break as a backslash and an n.
        if quoted is not None and quoted.strip() not in (own.strip(), own.replace("\n", "\\n")):
            raise ValueError(f"characters {start} to {end} are {own!r:.60}, not {quoted!r:.60}")
        for cut in () if is_composed else (start, end):
            if cut < len(text) and combining(text[cut]):
                raise ValueError(
                    f"offset {cut} parts a letter from its accent; if the offsets count composed "
                    "characters, pass the text through unicodedata.normalize('NFC', text)"
                )
