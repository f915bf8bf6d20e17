"""From the spans of a text to a label for each token, unknown wherever the file does not decide."""

from bisect import bisect_left, bisect_right
from collections import Counter
from itertools import accumulate, chain, pairwise
from operator import itemgetter
from typing import Any
from unicodedata import combining, is_normalized, normalize

from alcore.data.readers.fields import Opinions, Status
from alcore.data.readers.marks import Mark, Marked, cuts_word, in_characters
from alcore.data.spans import OUTSIDE, span_labels
from alcore.data.texts import Offsets, Tokenizer

_NOTES = {
    "empty": "{n} record(s) have no spans, so their labels are unknown; if someone has checked "
    "them all, pass empty='outside'",
    "inside": "{n} span(s) start or end inside a token that the file gives, so it is unknown",
    "rejected": "{n} span(s) were rejected, so their tokens are unknown",
    "disputed": "in {n} record(s) the annotators differ, so those tokens are unknown",
}


class SpanLabeller:
    """Labels the texts of one file, and keeps count of what the user should hear about."""

    def __init__(self, unit: str, is_stated: bool, empty: str | None, tokenizer: Tokenizer) -> None:
        self.unit, self.is_stated, self.empty = unit, is_stated, empty
        self.has_words = isinstance(tokenizer, str) and tokenizer != "characters"
        self.counts: Counter[str] = Counter()

    def notes(self) -> list[str]:
        """What was counted, in words."""
        return [note.format(n=self.counts[k]) for k, note in _NOTES.items() if self.counts[k]]

    def label(
        self, marked: Marked, offsets: Offsets, opinions: Opinions, status: Status
    ) -> tuple[Offsets, list[Any], set[int]]:
        """The tokens, their IOB2 labels, and those tokens that are in a span without a score."""
        # doccano and brat write the same for a text without entities and one that nobody visited.
        if not marked.marks and status is Status.UNSTATED and self.empty != "outside":
            self.counts["empty"] += self.empty is None
            return offsets, [None] * len(offsets), set()
        by_tokens = self.unit.startswith("tokens")
        marks = in_characters(marked._replace(offsets=offsets) if by_tokens else marked, self.unit)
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
            if any(0 < at < len(text) and cuts_word(text, at) for at in (m.start, m.end)):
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
        kept = sorted({m[:3]: m for m in marks if not m.is_rejected}.values())
        for a, b in pairwise(kept):
            if b.start < a.end and text[b.start : a.end].strip():
                raise ValueError(
                    f"the spans {list(a[:3])} and {list(b[:3])} overlap, "
                    "but a token takes one label"
                )
        found, unknown = [], [_tokens_of(m, offsets) for m in marks if m.is_rejected]
        self.counts["rejected"] += len(unknown)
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


def _tokens_of(m: Mark, offsets: Offsets) -> range:
    """The tokens that a span touches."""
    first = bisect_right(offsets, m.start, key=itemgetter(1))
    return range(first, bisect_left(offsets, m.end, key=itemgetter(0)))


def _check(text: str, marks: list[Mark]) -> None:
    is_composed = not marks or is_normalized("NFC", text)
    for start, end, label, quoted, *_ in marks:
        own = text[start:end]
        if not 0 <= start < end <= len(text) or own.isspace():
            raise ValueError(
                f"the span {[start, end, label]} is empty or outside the {len(text)} characters"
            )
        # Label Studio quotes a line break as a backslash and an n.
        if quoted is not None and quoted.strip() not in (own.strip(), own.replace("\n", "\\n")):
            raise ValueError(f"characters {start} to {end} are {own!r:.60}, not {quoted!r:.60}")
        for cut in () if is_composed else (start, end):
            if cut < len(text) and combining(text[cut]):
                raise ValueError(
                    f"offset {cut} parts a letter from its accent; if the offsets count composed "
                    "characters, pass the text through unicodedata.normalize('NFC', text)"
                )
