"""From raw texts to instances of bounded size, and from scores to spans with their confidence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from alcore._utils.arrays import Floats
from alcore.base.problem import Problem
from alcore.data.corpus import Corpus
from alcore.data.display import highlighted
from alcore.data.sentences import sentence_starts
from alcore.data.spans import spans
from alcore.data.tokenizing import Offsets, Tokenizer, composed, excerpt, tokenize
from alcore.learners.likelihood import sum_marginals
from alcore.selection.spans import continuations

MOST_WORDS = 10_000  # in a passage, and about as many in a group of them
SureSpan = tuple[int, int, str, float]  # the first token, the end, the type and the confidence


class TextSpan(NamedTuple):
    """Characters `start` to `end - 1` of a text. `confidence` is the chance that all is right."""

    start: int
    end: int
    label: str
    text: str
    confidence: float


class TextSpans(list[TextSpan]):
    """The spans of one `text`. A notebook shows them in it."""

    def __init__(self, text: str) -> None:
        self.text = text

    def _repr_html_(self) -> str:
        return highlighted([(None, self.text, (span[:3] for span in self))], 1)


class Extracted(list[TextSpans]):
    """The spans of each text. A notebook shows them in the first few."""

    def _repr_html_(self) -> str:
        texts = ((i, own.text, (span[:3] for span in own)) for i, own in enumerate(self))
        return highlighted(texts, len(self))


@dataclass(frozen=True)
class Passage:
    """A sentence or a longer stretch of a text: the text's `number`, and its tokens' places."""

    number: int
    places: Offsets


def groups_of_passages(
    texts: Sequence[str], tokenizer: Tokenizer, language: str | None
) -> Iterator[list[Passage]]:
    """The passages of all the texts, in groups that bound the memory of tagging them."""
    group: list[Passage] = []
    size = 0
    for i, text in enumerate(texts):
        places = tokenize(text, tokenizer, limited=False)
        starts = sentence_starts(text, places, language) if language else ()
        sentences = pairwise([0, *starts, len(places)])
        cuts = [cut for start, end in sentences for cut in _cuts(text, places, start, end)]
        for start, end in pairwise([*cuts, len(places)]):
            group.append(Passage(i, places[start:end]))
            size += end - start
            if size >= MOST_WORDS:
                yield group
                group, size = [], 0
    if group:
        yield group


def _cuts(text: str, places: Offsets, cut: int, end: int) -> Iterator[int]:
    """Where passages of bounded size start: after a full stop, if the latter half has one."""
    while cut < end:
        yield cut
        ends = range(cut + MOST_WORDS, cut + MOST_WORDS // 2, -1)
        if ends[0] >= end:
            break
        cut = next((t for t in ends if text[places[t - 1][1] - 1] in ".!?。"), ends[0])


def passage_corpus(texts: Sequence[str], group: Sequence[Passage]) -> Corpus:
    """Passages with their characters, which patterns are searched in."""
    tokens = [composed(texts[x.number][a:b] for a, b in x.places) for x in group]
    text, offsets = zip(*(excerpt(texts[x.number], x.places) for x in group), strict=True)
    y = [[None] * len(row) for row in tokens]
    return Corpus(tokens, y, text=list(text), offsets=list(offsets))


def calibration_for(
    n_labels: int, has_encoder: bool, fields: bool, earlier: Floats | None = None
) -> Floats:
    """Platt's slope and intercept, as fitted on WikiGold and AnEM with few labels and with many.

    A user's own answers cannot give them: they are few, and chosen because they are hard. Fields
    are easier than those entities, and their probabilities stay as they are. A tagger that builds
    on another starts from the `earlier` one's.
    """
    if fields:
        return np.array([1.0, 0.0])
    few, many = ((0.95, -0.35), (0.87, -0.15)) if has_encoder else ((0.37, -0.8), (0.88, -0.3))
    share = np.interp(np.log(n_labels + 1), np.log([1000, 6000]), [0, 1])
    return (1 - share) * np.array(few if earlier is None else earlier) + share * np.array(many)


def sure_spans(
    problem: Problem, scores: Floats, joint: Floats, calibration: Floats
) -> list[list[SureSpan]]:
    """The best spans of each instance, under masked scores.

    A span is right if each of its words is, and the next does not go on with it. Those events are
    close to nested, so the least of their probabilities stands for the span. `calibration` is the
    slope and the intercept that correct its logit.
    """
    best = problem.decode(scores, joint)
    marginals = sum_marginals(problem, scores, joint)[1]
    own = marginals[np.arange(len(best)), best]
    joins, offsets = continuations(problem.structure.labels), problem.batch.offsets

    def confidence(start: int, end: int, is_last: bool) -> float:
        ends = 1.0 if is_last else 1 - marginals[end] @ joins[best[end - 1]]
        raw = np.clip(min(own[start:end].min(), ends), 1e-4, 1 - 1e-4)
        return float(expit(calibration @ [logit(raw), 1]))

    return [
        [(a, b, kind, confidence(first + a, first + b, b == len(row))) for a, b, kind in spans(row)]
        for first, row in zip(offsets[:-1], problem.structure.name(best, offsets), strict=True)
    ]
