"""Where sentences start. The package sentencex knows the punctuation, and this file the lines."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate, pairwise
from operator import itemgetter

import numpy as np
import regex
import sentencex

from alcore._utils.text import LINE_END, SURROGATE
from alcore.data.tokenizing import UNSPACED, Offsets

SAMPLE = 20_000  # characters at the start of a text, which show whether it is wrapped
_WINDOW = 5000  # tokens at a time: sentencex's time is quadratic in a paragraph of Chinese
_FULL = 2 / 3  # of the width: a wrapped line would pass that with its next word
_FEW, _EVEN = 12, 0.85  # fewer lines may look wrapped by chance, so they must pass this share
_WIDEST = 160  # characters; nobody wraps wider

_CLOSED = regex.compile(r"[\p{Sentence_Terminal}…][\p{Quotation_Mark}\p{Pe}]*$")
_FIRST_WORD = regex.compile(rf"[^\s{UNSPACED}]*")
_OPENING_QUOTE = re.compile(r" [\"']\S")


def language_of(sentences: bool | str) -> str | None:
    """The language whose rules the argument `sentences=` asks for, or `None` for no cuts."""
    if sentences in (True, False):
        return "en" if sentences else None
    if not (isinstance(sentences, str) and re.fullmatch(r"[a-z]{2,3}([-_][A-Za-z]+)?", sentences)):
        raise ValueError(
            f"sentences must be True, False or a language's code such as 'de', not {sentences!r}"
        )
    return re.split("[-_]", sentences)[0]


def sentence_starts(text: str, offsets: Offsets, language: str) -> Iterator[int]:
    """The first token of each sentence but the first."""
    breaks = (bisect_left(offsets, at, key=itemgetter(0)) for at in _hard_breaks(text))
    for start, end in pairwise(sorted({0, *breaks, len(offsets)})):
        if start:
            yield start
        while start < end:
            stop = min(start + _WINDOW, end)
            found = [start + t for t in _boundaries(text, offsets[start:stop], language)]
            yield from found
            start = found[-1] if found and stop < end else stop


def _boundaries(text: str, offsets: Offsets, language: str) -> list[int]:
    """The same within a paragraph. sentencex sees one space for any gap, however it is wrapped."""
    gaps = [" " * (end < start) for (_, end), (start, _) in pairwise(offsets)] + [""]
    pieces = [text[a:b] + gap for (a, b), gap in zip(offsets, gaps, strict=True)]
    plain = SURROGATE.sub("\ufffd", "".join(pieces))
    tokens = {at: t for t, at in enumerate(accumulate(map(len, pieces[:-1])), 1)}
    starts = (piece["start_index"] for piece in sentencex.get_sentence_boundaries(language, plain))
    # It leaves a straight quotation mark that is never closed with the sentence before.
    starts = (at - bool(at > 1 and _OPENING_QUOTE.match(plain, at - 2)) for at in starts)
    return sorted({tokens[at] for at in starts if at in tokens})


def _hard_breaks(text: str) -> Iterator[int]:
    """The line ends that no sentence crosses: all of them, unless the text is wrapped."""
    ends = [match.end() for match in LINE_END.finditer(text)]
    width = wrap_width(text) if ends else None
    lines = (text[a:b].strip() for a, b in pairwise([0, *ends, len(text)]))
    for end, (line, following) in zip(ends, pairwise(lines), strict=True):
        is_full = width and following and _reach(line, following) >= _FULL * width
        if not (line and (is_full or (width and following[:1].islower()))):
            yield end


def wrap_width(text: str) -> int | None:
    """About the width at which a text was wrapped; `None` if each line is a text of its own.

    In wrapped text, lines are full, and many stop in mid-sentence. Headlines may look the same, so
    the next line must also go on in lower case, or the short lines must end their sentences. A few
    lines prove little: they must all reach the margin, and one cut before a capital is too few.
    """
    lines = [line.strip() for line in LINE_END.split(text[:SAMPLE])]
    pairs = [(line, following) for line, following in pairwise([*lines, ""]) if line]
    sizes = np.array([len(line) for line, _ in pairs])
    if not (inside := sum(len(line) for line, following in pairs if following)):
        return None
    width = int(np.quantile(sizes, 0.9, method="higher"))
    reach = np.array([_reach(a, b) / width if b else np.nan for a, b in pairs])
    is_full = reach >= _FULL
    is_closed = np.array([bool(_CLOSED.search(line[-9:])) for line, _ in pairs])
    is_cut = is_full & ~is_closed
    if sizes[is_cut].sum() < inside / 3 or width > _WIDEST:
        return None
    goes_on = np.roll(is_cut, 1)
    is_lower = np.array([line[0].islower() for line, _ in pairs])
    is_upper = np.array([line[0].isupper() for line, _ in pairs])
    if len(pairs) < _FEW:
        paragraph = np.cumsum(np.roll(np.isnan(reach), 1))
        is_heading = np.cumsum(is_full | is_closed) == 0
        may_end_early = is_closed & (is_lower[goes_on].sum() > 1) & is_upper.any()
        is_judged = np.isin(paragraph, paragraph[is_cut]) & ~is_heading & ~may_end_early
        if (reach[is_judged] < _EVEN).any():
            return None
        if is_cut.sum() == 1 and is_upper[np.roll(is_full, 1)].all():
            return None
    if is_upper.any() and is_lower[goes_on].mean() - is_lower[~goes_on].mean() > 0.4:
        return width
    are_titles = goes_on.sum() > 2 and is_upper[goes_on].mean() > 0.75 and reach[is_cut].min() <= 1
    is_even = sizes[is_full].sum() > 0.75 * inside
    return width if is_even and is_closed[~is_full].mean() >= 0.5 and not are_titles else None


def _reach(line: str, following: str) -> int:
    """How long a line would be with the next word."""
    return len(line) + 1 + _FIRST_WORD.match(following).end()
