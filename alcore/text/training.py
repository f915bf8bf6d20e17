"""How a `Tagger` learns from few answers: a CRF on whole passages, and a softmax on single words.

The answers decide. Every guess below has a small, fixed total weight, so it fades as they come in.
The constants were chosen on WikiGold and AnEM.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import entr, log_softmax, softmax

from alcore._utils.arrays import Flags, Floats, Ints, Label
from alcore.base.problem import Problem
from alcore.base.rows import add_transposed, all_scores, rows_of
from alcore.base.spaces import UNKNOWN
from alcore.base.words import WordBatch
from alcore.data.spans import OUTSIDE, is_prefixed, split_label
from alcore.learners.lbfgs import minimize
from alcore.learners.likelihood import Evidence, sum_marginals
from alcore.selection.spans import continuations
from alcore.structures.chain import Chain
from alcore.structures.sequence_rules import BIO
from alcore.text.features import BIAS

# The value of a sparse feature beside a vector of length 1, and without one; and of a suggestion.
SPELLING, SPELLING_ALONE, SUGGESTION = 0.12, 0.2, 0.5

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


class Examples(NamedTuple):
    """Words to learn from. Each has a value, a weight, and sees its suggestions or does not."""

    words: Ints
    values: Ints
    weights: Floats
    sees: Flags

    @classmethod
    def of(
        cls, words: Ints, values: Ints | int, weights: Floats | float, *, sees: bool
    ) -> "Examples":
        return cls(*np.broadcast_arrays(words, values, weights, sees))

    @classmethod
    def joined(cls, *parts: "Examples") -> "Examples":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class WordWeights(NamedTuple):
    """Each table has a column for each label.

    Attributes:
        columns: the sparse features that have weights, sorted.
        spelling: a row for each of them.
        meaning: a row for each dimension of the word vectors.
        hints: a row for each source of suggestions and label that it may suggest.
    """

    columns: Ints
    spelling: Floats
    meaning: Floats
    hints: Floats

    def scores(self, batch: WordBatch) -> Floats:
        """`[word, label]`."""
        n_labels = self.spelling.shape[1]
        row_of = np.full(batch.features.shape[1], len(self.columns), np.uint32)
        row_of[self.columns] = np.arange(len(self.columns))
        rows = batch.rows._replace(columns=row_of[batch.rows.columns])
        scores = all_scores(rows, np.vstack([self.spelling, np.zeros(n_labels)]))
        if len(self.meaning) and batch.n_variables:
            scores += batch.project(self.meaning)
        if len(self.hints):
            scores += self.of_suggestions(batch.suggested)
        return scores

    def of_suggestions(self, suggested: np.ndarray) -> Floats:
        """What the suggestions, `[word, source]`, add to the scores."""
        return _hints(suggested, self.hints.shape[1]) @ self.hints

    def plus(self, other: "WordWeights") -> "WordWeights":
        """The weights whose scores are the sum of both."""
        columns = np.union1d(self.columns, other.columns)
        spelling = np.zeros((len(columns), self.spelling.shape[1]))
        for part in self, other:
            spelling[columns.searchsorted(part.columns)] += part.spelling
        meaning, hints = self.meaning + other.meaning, self.hints + other.hints
        return WordWeights(columns, spelling, meaning, hints)


def sharing(labels: Sequence[Label]) -> Floats:
    """A root of the prior covariance between the weights of two labels.

    An entity's label has weights of its own, and shares others with the labels of its type, with
    those of its prefix, and with all entities.
    """
    parts = [split_label(label) for label in labels]
    shared = [
        [1 + (p == q) / 2 + 2 * (a == b) if p and q else 0 for q, b in parts] for p, a in parts
    ]
    own = 0.3 if np.any(shared) else 1.0
    return np.linalg.cholesky(own * np.eye(len(labels)) + shared).T


def fit_weights(
    problem: Problem,
    guesses: Examples,
    C: float,
    hint_means: Floats,
    start: WordWeights | None = None,
    offsets: Floats | float = 0.0,
) -> WordWeights:
    """Minimise ‖w‖² / 2C − log P(answers) − Σ weight · log P(guess), under the prior of `sharing`.

    A passage with all its labels counts by the probability of its labelling, under the fixed
    `transitions`. Any other answer counts by that of its own word's label, so no hidden label is
    taken for one. With suggestions, an answer counts half with them and half without, since new
    text may lack them. Their weights' prior is centred on `hint_means`.

    The result is a change to `start`, if there is one. A guess whose value is `UNKNOWN` has each
    value with the probability that it has there, so it resists a change. `offsets[guess, label]`
    are added to the guesses' scores.
    """
    batch, known, labels = problem.batch, problem.known, problem.structure.labels
    assert isinstance(batch, WordBatch)
    passages, in_passages = _whole_passages(problem)
    alone = np.setdiff1d(np.flatnonzero(known != UNKNOWN), in_passages, assume_unique=True)
    views = (False, True) if batch.suggested.shape[1] else (False,)
    answers = [(words, sees) for words in (in_passages, alone) for sees in views]
    words, values, weights, sees = Examples.joined(
        *(Examples.of(words, known[words], 1 / len(views), sees=sees) for words, sees in answers),
        guesses,
    )
    mix, joint, n_whole = sharing(labels), transitions(labels), len(views) * len(in_passages)
    vectors, features, K = batch.vectors(words), batch.features[words], len(mix)
    scale = SPELLING if vectors.shape[1] else SPELLING_ALONE
    columns, compact = np.unique(features.indices, return_inverse=True)
    spelling = sparse.csr_array(
        (features.data, compact, features.indptr), (len(words), len(columns))
    )
    hints = _hints(np.where(sees[:, None], batch.suggested[words], -1), K)
    rows = rows_of(sparse.hstack([spelling * scale, hints * SUGGESTION], format="csr"))
    cut, prior = len(columns) + hints.shape[1], hints @ hint_means
    if start is not None:
        prior += start.scores(batch)[words]
        prior[~sees] -= start.of_suggestions(batch.suggested[words[~sees]])
    prior[len(words) - len(guesses.words) :] += offsets
    targets = np.eye(K)[values]
    targets[values == UNKNOWN] = softmax(prior[values == UNKNOWN], axis=1)
    targets, single = targets[n_whole:], weights[n_whole:]
    least = single @ entr(targets).sum(axis=1)

    def objective(flat: Floats) -> tuple[float, Floats]:
        w = flat.reshape(-1, K)
        scores = (all_scores(rows, w[:cut]) + vectors @ w[cut:].astype(np.float32)) @ mix + prior
        logs = log_softmax(scores[n_whole:], axis=1)
        loss, slopes = -single @ np.einsum("ek,ek->e", logs, targets) - least, []
        for view in np.split(scores[:n_whole], len(views)):
            log_z, marginals, _ = passages.free(view, joint)
            loss += (log_z - passages.clamped(view, joint, marginals)[0]) / len(views)
            slopes.append(marginals)
        by_score = np.vstack([*slopes, np.exp(logs) - targets]) * weights[:, None] @ mix.T
        gradient = w / C
        add_transposed(rows, by_score, gradient[:cut])
        gradient[cut:] += (by_score.T.astype(np.float32) @ vectors).T
        return float(loss + flat @ flat / (2 * C)), gradient.ravel()

    w = np.zeros((cut + vectors.shape[1]) * K)
    if len(words):
        w, _ = minimize(objective, w, max_iter=300, tol=3e-3)
    by_spelling, by_hint, by_vector = np.split(w.reshape(-1, K) @ mix, [len(columns), cut])
    by_hint = by_hint * SUGGESTION + hint_means
    return WordWeights(columns.astype(np.int64), by_spelling * scale, by_vector, by_hint)


def _whole_passages(problem: Problem) -> tuple[Evidence, Ints]:
    """The instances with all their labels, under no rule but the scheme's; and their words."""
    batch, labels = problem.batch, problem.structure.labels
    n_known = np.bincount(batch.owner, problem.known != UNKNOWN, len(batch))
    instances = np.flatnonzero((n_known == batch.lengths) & (n_known > 0))
    words = batch.variables(instances)
    own = Problem(Chain(labels, constraints=[BIO()] * is_prefixed(labels)), batch.take(instances))
    own.reveal(np.arange(len(words)), problem.known[words])
    return Evidence(own, np.arange(len(instances))), words


def _hints(suggested: np.ndarray, n_labels: int) -> sparse.csr_array:
    """`[word, source and label]`: 1 where the source suggests the label."""
    words, sources = np.nonzero(suggested >= 0)
    places = words, sources * n_labels + suggested[words, sources]
    shape = len(suggested), suggested.shape[1] * n_labels
    return sparse.csr_array((np.ones(len(words)), places), shape)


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
    rng = np.random.default_rng(0)
    trust = _trust(batch.suggested, problem.known, outside)
    hint_means = _hint_means(trust, len(labels), outside)
    examples = Examples.joined(
        _neighbours(problem, outside),
        _commonest(problem.known, batch.spelling, outside, rng),
        *_suggested(problem.known, batch.suggested, trust, outside, rng),
    )
    weights = fit_weights(problem, examples, C, hint_means)
    hidden = problem.known == UNKNOWN
    if hidden.any() and 0 < np.count_nonzero(~hidden) < ENOUGH:
        scores = problem.masked(weights.scores(batch), problem.known)
        best = problem.decode(scores, joint)
        words = _balanced(hidden, best, outside, rng)
        sureness = sum_marginals(problem, scores, joint)[1][words, best[words]]
        share = OWN_WEIGHT / (2 * GUESSES) * min(hidden.sum() / (10 * GUESSES), 1)
        own = Examples.of(words, best[words], share * sureness**2, sees=False)
        weights = fit_weights(problem, Examples.joined(examples, own), C, hint_means)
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
    guesses = Examples.joined(
        _neighbours(problem, outside), Examples.of(anchors, UNKNOWN, weight, sees=True)
    )
    # The model could not tell a new type, so its anchors soon stop speaking against one.
    offsets = np.zeros((len(guesses.words), len(labels)))
    offsets[(guesses.values == UNKNOWN) & (rng.random(len(offsets)) * n_new**2 > 1), n_old:] = -50
    C *= CHANGE * min(n_answers * (np.count_nonzero(~hidden) + len(offsets)) / FREEING, 1)
    return start.plus(fit_weights(problem, guesses, C, 0 * start.hints, start, offsets))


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
