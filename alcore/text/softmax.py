"""A regularised softmax over words, in which the labels of one type or prefix share weights."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import entr, softmax

from alcore._utils.arrays import Flags, Floats, Ints, Label
from alcore.base.rows import add_transposed, all_scores, rows_of
from alcore.base.spaces import UNKNOWN
from alcore.base.words import WordBatch
from alcore.data.spans import split_label
from alcore.learners.lbfgs import minimize

# The value of a sparse feature beside a vector of length 1, and without one; and of a suggestion.
SPELLING, SPELLING_ALONE, SUGGESTION = 0.12, 0.2, 0.5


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


def fit_softmax(
    batch: WordBatch,
    examples: Examples,
    mix: Floats,
    C: float,
    hint_means: Floats,
    offsets: Floats | float = 0.0,
) -> WordWeights:
    """Minimise ‖w‖² / 2C − Σ weight · log P(value | word), where the labels' weights are w · `mix`.

    The prior of the suggestions' weights is centred on `hint_means`. `offsets[example, label]`
    are added to the scores. An example whose value is `UNKNOWN` has each value with the
    probability that it has under w = 0, so it costs nothing there and resists a change.
    """
    words, values, weights, sees = examples
    vectors, features, K = batch.vectors(words), batch.features[words], len(mix)
    scale = SPELLING if vectors.shape[1] else SPELLING_ALONE
    columns, compact = np.unique(features.indices, return_inverse=True)
    spelling = sparse.csr_array(
        (features.data, compact, features.indptr), (len(words), len(columns))
    )
    hints = _hints(np.where(sees[:, None], batch.suggested[words], -1), K)
    rows = rows_of(sparse.hstack([spelling * scale, hints * SUGGESTION], format="csr"))
    cut, prior = len(columns) + hints.shape[1], hints @ hint_means + offsets
    targets = np.eye(K)[values]
    targets[values == UNKNOWN] = softmax(prior[values == UNKNOWN], axis=1)
    least = weights @ entr(targets).sum(axis=1)

    def objective(flat: Floats) -> tuple[float, Floats]:
        w = flat.reshape(-1, K)
        scores = (all_scores(rows, w[:cut]) + vectors @ w[cut:].astype(np.float32)) @ mix + prior
        scores -= scores.max(axis=1, keepdims=True)
        odds = np.exp(scores)
        total = odds.sum(axis=1)
        loss = weights @ (np.log(total) - np.einsum("ek,ek->e", scores, targets)) - least
        by_score = odds * (weights / total)[:, None] - targets * weights[:, None]
        by_score, gradient = by_score @ mix.T, w / C
        add_transposed(rows, by_score, gradient[:cut])
        gradient[cut:] += (by_score.T.astype(np.float32) @ vectors).T
        return float(loss + flat @ flat / (2 * C)), gradient.ravel()

    w = np.zeros((cut + vectors.shape[1]) * K)
    if len(words):
        w, _ = minimize(objective, w, max_iter=300, tol=3e-3)
    by_spelling, by_hint, by_vector = np.split(w.reshape(-1, K) @ mix, [len(columns), cut])
    by_hint = by_hint * SUGGESTION + hint_means
    return WordWeights(columns.astype(np.int64), by_spelling * scale, by_vector, by_hint)


def _hints(suggested: np.ndarray, n_labels: int) -> sparse.csr_array:
    """`[word, source and label]`: 1 where the source suggests the label."""
    words, sources = np.nonzero(suggested >= 0)
    places = words, sources * n_labels + suggested[words, sources]
    shape = len(suggested), suggested.shape[1] * n_labels
    return sparse.csr_array((np.ones(len(words)), places), shape)
