"""How a `Tagger` learns from few answers: what it takes as examples, and how far it trusts each.

The answers decide. Every guess below has a small, fixed total weight, so it fades as they come in.
The constants were chosen on WikiGold and AnEM.
"""

from collections.abc import Sequence

import numpy as np

from alcore._utils.arrays import Flags, Floats, Ints, Label
from alcore.base.problem import Problem
from alcore.base.spaces import UNKNOWN
from alcore.base.words import WordBatch
from alcore.data.spans import OUTSIDE, split_label
from alcore.learners.likelihood import sum_marginals
from alcore.selection.spans import continuations
from alcore.text.features import BIAS
from alcore.text.softmax import Examples, WordWeights, fit_softmax, sharing

GOING_ON, ABUTTING = 0.75, -3.0  # the scores of transitions
NEIGHBOUR = 0.75  # the weight of the guess that the word beside an entity is outside
GUESSES = 500  # words of each kind, in and outside spans, that stand for the unlabelled ones
OWN_WEIGHT, SUGGESTED_WEIGHT = 200, 40  # of all the model's own guesses, and of a source's
COMMON, COMMON_WEIGHT = 0.002, 3  # the share of a common word; the weight of all of them
SUGGESTED_SCORE = 4.0  # what a suggestion of a source that is always right adds, before learning
RIGHT, CHECKED = 4, 5  # a source's record, in words, before any answer
NEW_LABEL = 2.0  # the handicap of a label that a model was not trained for
ENOUGH = 10_000  # labelled words, beside which the model's own guesses are not worth their time
ANCHOR_WEIGHT = 300  # of all of an earlier model's guesses
CHANGE = 0.5  # the prior variance of the change to a model, as a share of C
STRETCH = 10  # words whose labels count as one answer, however they were given
FREEING = 20_000  # answers times examples, from which the change to a model has the whole prior


def transitions(labels: Sequence[Label]) -> Floats:
    """A span tends to go on, and an entity seldom touches the next; few answers miss that."""
    K = len(labels)
    prefixes = np.array([split_label(label)[0] for label in labels])
    table = np.zeros((K + 1, K + 1))
    table[:K, :K] = GOING_ON * continuations(labels)
    table[:K, :K] += ABUTTING * np.outer(prefixes != "", prefixes == "B")
    return table.ravel()


def train(problem: Problem, joint: Floats, C: float) -> WordWeights:
    """Fit to the answers and the suggestions; then again, with the first fit's own guesses."""
    batch, labels = problem.batch, problem.structure.labels
    assert isinstance(batch, WordBatch)
    outside = labels.index(OUTSIDE) if OUTSIDE in labels else UNKNOWN
    rng, mix = np.random.default_rng(0), sharing(labels)
    trust = _trust(batch.suggested, problem.known, outside)
    hint_means = _hint_means(trust, len(labels), outside)
    examples = Examples.joined(
        _answers(problem.known, batch.suggested),
        _neighbours(problem, outside),
        _commonest(problem.known, batch.spelling, outside, rng),
        *_suggested(problem.known, batch.suggested, trust, outside, rng),
    )
    weights = fit_softmax(batch, examples, mix, C, hint_means)
    hidden = problem.known == UNKNOWN
    if hidden.any() and 0 < np.count_nonzero(~hidden) < ENOUGH:
        scores = problem.masked(weights.scores(batch), problem.known)
        best = problem.decode(scores, joint)
        words = _balanced(hidden, best, outside, rng)
        sureness = sum_marginals(problem, scores, joint)[1][words, best[words]]
        share = OWN_WEIGHT / (2 * GUESSES) * min(hidden.sum() / (10 * GUESSES), 1)
        own = Examples.of(words, best[words], share * sureness**2, sees=False)
        weights = fit_softmax(batch, Examples.joined(examples, own), mix, C, hint_means)
    return weights


def build_on(start: WordWeights, n_old: int, problem: Problem, C: float) -> WordWeights:
    """Change an earlier model, which knew the first `n_old` labels, as little as the answers need.

    The prior is centred on its weights, and its probabilities for unlabelled words are anchors.
    The fewer the answers and the anchors, the narrower is the prior.
    """
    batch, labels, known = problem.batch, problem.structure.labels, problem.known
    assert isinstance(batch, WordBatch)
    outside = labels.index(OUTSIDE) if OUTSIDE in labels else UNKNOWN
    hidden = known == UNKNOWN
    n_answers, n_new = (len(np.unique(np.flatnonzero(known >= k) // STRETCH)) for k in (0, n_old))
    if not n_answers:
        return start
    rng, scores = np.random.default_rng(0), start.scores(batch)
    is_outside = scores.argmax(axis=1) == outside
    inner = rng.permutation(np.flatnonzero(hidden & ~is_outside))[:GUESSES]
    outer = rng.permutation(np.flatnonzero(hidden & is_outside))[: 3 * GUESSES]
    anchors = np.append(inner, outer)
    weight = ANCHOR_WEIGHT / max(len(anchors), 1)
    examples = Examples.joined(
        _answers(known, batch.suggested),
        _neighbours(problem, outside),
        Examples.of(anchors, UNKNOWN, weight, sees=True),
    )
    offsets = scores[examples.words]
    offsets[~examples.sees] -= start.of_suggestions(batch.suggested[examples.words[~examples.sees]])
    # The model could not tell a new type, so its anchors soon stop speaking against one.
    offsets[(examples.values == UNKNOWN) & (rng.random(len(offsets)) * n_new**2 > 1), n_old:] -= 50
    C *= CHANGE * min(n_answers * len(offsets) / FREEING, 1)
    return start.plus(fit_softmax(batch, examples, sharing(labels), C, 0 * start.hints, offsets))


def widened(
    weights: WordWeights, n_old: int, labels: Sequence[Label], places: Sequence[int | None]
) -> WordWeights:
    """An earlier model's weights, for `labels` that go beyond its `n_old`, and for other sources.

    A new label scores a little less than the mean of the old ones of its prefix, so it never wins.
    `places` has the earlier place of each source of suggestions, or `None` for a new one.
    """
    K, prefixes = len(labels), np.array([split_label(label)[0] for label in labels])
    alike = prefixes[:n_old, None] == prefixes
    alike[:, ~alike.any(axis=0)] = True
    spread = alike / alike.sum(axis=0)
    spread[:, :n_old] = np.eye(n_old)
    outside = labels.index(OUTSIDE) if OUTSIDE in labels else UNKNOWN
    hints = _hint_means(np.full(len(places), (RIGHT / CHECKED) ** 2), K, outside)
    for j, place in enumerate(places):
        if place is not None:
            hints[j * K :][:n_old] = weights.hints[place * n_old :][:n_old] @ spread
    wide = WordWeights(weights.columns, weights.spelling @ spread, weights.meaning @ spread, hints)
    handicap = np.where(np.arange(K) < n_old, 0, -NEW_LABEL)[None]
    return wide.plus(WordWeights(BIAS, handicap, 0 * wide.meaning, 0 * hints))


def _hint_means(trust: Floats, n_labels: int, outside: int) -> Floats:
    is_span = np.diag(np.arange(n_labels) != outside)
    return np.kron(SUGGESTED_SCORE * trust[:, None], is_span)


def _answers(known: Ints, suggested: np.ndarray) -> Examples:
    """A word with a suggestion counts half with it and half without, which new text may lack."""
    words = np.flatnonzero(known != UNKNOWN)
    hinted = (suggested[words] != UNKNOWN).any(axis=1)
    return Examples.joined(
        Examples.of(words, known[words], np.where(hinted, 0.5, 1.0), sees=False),
        Examples.of(words[hinted], known[words[hinted]], 0.5, sees=True),
    )


def _neighbours(problem: Problem, outside: int) -> Examples:
    """The hidden words before an entity's first, and after one that is known to have ended."""
    known, owner, labels = problem.known, problem.batch.owner, problem.structure.labels
    begins = np.array([split_label(label)[0] == "B" for label in labels] + [False])[known]
    is_beside = np.zeros(len(known), dtype=bool)
    if outside != UNKNOWN:
        adjacent = owner[:-1] == owner[1:]
        is_beside[:-1] = adjacent & begins[1:]
        is_beside[1:] |= adjacent & (known[:-1] != UNKNOWN) & ~problem.allowed[1:].all(axis=1)
    return Examples.of(
        np.flatnonzero(is_beside & (known == UNKNOWN)), outside, NEIGHBOUR, sees=True
    )


def _commonest(known: Ints, spelling: Ints, outside: int, rng: np.random.Generator) -> Examples:
    """Words as common as "the" are outside, unless an answer says otherwise."""
    is_common = np.bincount(spelling) >= max(COMMON * len(spelling), 30)
    is_common[spelling[(known != UNKNOWN) & (known != outside)]] = False
    words = np.flatnonzero(is_common[spelling] & (known == UNKNOWN) & (outside != UNKNOWN))
    return Examples.of(rng.permutation(words)[:200], outside, COMMON_WEIGHT / 200, sees=True)


def _trust(suggested: np.ndarray, known: Ints, outside: int) -> Floats:
    """For each source, the square of the share of its spans' words that the answers bear out."""
    checked = (suggested != UNKNOWN) & (suggested != outside) & (known != UNKNOWN)[:, None]
    right = (checked & (suggested == known[:, None])).sum(axis=0)
    return ((right + RIGHT) / (checked.sum(axis=0) + CHECKED)) ** 2


def _suggested(
    known: Ints, suggested: np.ndarray, trust: Floats, outside: int, rng: np.random.Generator
) -> list[Examples]:
    """Each source's labels as weak examples. A word that no source finds is taken as outside."""
    unclaimed = ((suggested == UNKNOWN) | (suggested == outside)).all(axis=1)
    found = []
    for column, share in zip(suggested.T, trust, strict=True):
        values = np.where(unclaimed, outside, np.where(column == outside, UNKNOWN, column))
        if ((values != UNKNOWN) & (values != outside)).any():
            words = _balanced((known == UNKNOWN) & (values != UNKNOWN), values, outside, rng, 3)
            weight = SUGGESTED_WEIGHT * share / max(len(words), GUESSES)
            found.append(Examples.of(words, values[words], weight, sees=False))
    return found


def _balanced(
    among: Flags, values: Ints, outside: int, rng: np.random.Generator, ratio: int = 1
) -> Ints:
    """A random sample of words in spans, and `ratio` times as many outside."""
    inner = rng.permutation(np.flatnonzero(among & (values != outside)))[:GUESSES]
    outer = rng.permutation(np.flatnonzero(among & (values == outside)))[: ratio * len(inner)]
    return np.append(inner, outer)
