"""Data with gold labels, divided into a pool and a test set, and the scores on that test set."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from alcore._utils.arrays import Ints
from alcore._utils.checks import whole_number
from alcore.base.encoding import Encoder
from alcore.base.instances import Batch, LabelledRows
from alcore.base.learner import Learner
from alcore.base.problem import Problem
from alcore.base.rows import Dense
from alcore.base.spaces import UNKNOWN
from alcore.data.spans import OUTSIDE, f1, spans, split_label

Labels = Iterable[Sequence[Any]]
Metric = Callable[[list[list[Any]], list[list[Any]]], float]


@dataclass(frozen=True)
class GoldBatch:
    """Encoded instances with their gold values."""

    batch: Batch
    gold: Ints

    def take(self, instances: Ints) -> "GoldBatch":
        return GoldBatch(self.batch.take(instances), self.gold[self.batch.variables(instances)])


@dataclass(frozen=True)
class Split:
    """The data of one fold. `test_labels` are the test set's labels as the user gave them.

    Under cross-validation, `overlap` is the size of a test set over that of its pool.
    """

    pool: GoldBatch
    test: GoldBatch
    test_labels: list[list[Any]]
    encoder: Encoder = field(compare=False)  # no curve depends on it but through the batches
    overlap: float = field(default=0.0, compare=False)

    def scores(
        self, model: Learner, predicted: Ints, metrics: Mapping[str, Metric]
    ) -> dict[str, float]:
        """Accuracy per test variable and per test instance, and the user's own `metrics`."""
        batch, gold = self.test.batch, self.test.gold
        scored = gold != UNKNOWN
        wrong = np.bincount(batch.owner[scored], (predicted != gold)[scored])
        scores = {
            "accuracy": 1 - wrong.sum() / scored.sum(),
            "instance_accuracy": (wrong == 0)[np.bincount(batch.owner[scored]) > 0].mean(),
        }
        if metrics:
            labels = model.labels_of(batch, predicted)
            scores |= {name: f(self.test_labels, labels) for name, f in metrics.items()}
        return scores


def usual_metrics(model: Learner) -> dict[str, Metric]:
    """F1 where there are spans, since accuracy flatters if most variables lie outside them."""
    if hasattr(model.structure, "f1"):
        return {"f1": model.structure.f1}
    prefixes = {split_label(label)[0] for label in model.structure.labels if label != OUTSIDE}
    write_spans = bool(prefixes & {"B", "I"}) and "" not in prefixes
    return {"f1": known_span_f1} if model.reads_text or write_spans else {}


def known_span_f1(y_true: list[list[Any]], y_pred: list[list[Any]]) -> float:
    """F1 of whole spans, over the words whose true label is known: a span ends where those do."""
    true, predicted = set[Any](), set[Any]()
    for i, (gold, guess) in enumerate(zip(y_true, y_pred, strict=True)):
        seen = [None if known is None else x for known, x in zip(gold, guess, strict=True)]
        for found, labels in (true, gold), (predicted, seen):
            found.update((i, *span) for span in spans(labels))
    return f1(true, predicted)


def make_splits(
    model: Learner, X: Any, y: Any, cv: int | None, test: Any, seed: int
) -> list[Split]:
    """One split for a given `test` set, or else one for each fold of cross-validation."""
    if cv is not None and test is not None:
        raise ValueError("give either cv or test, not both")
    encoder = model.new_encoder()
    batch = model.batch_of(_unspoilt(X), encoder)
    given, labels = gold_labels(X, y)
    data = GoldBatch(batch, model.structure.values(given, batch.lengths))
    # A trial that is thrown away: bad labels fail now, and under their number in X.
    Problem(model.structure, batch).reveal(np.arange(len(data.gold)), data.gold)
    if test is not None:
        try:
            X_test, y_test = (test, None) if _is_corpus(test) else test
            labels = [list(row) for row in gold_labels(X_test, y_test)[1]]
            batch = model.batch_of(_unspoilt(X_test), encoder)
            held_out = GoldBatch(batch, model.structure.values(labels, batch.lengths, foreign=True))
        except ValueError as error:
            raise ValueError(f"in test: {error}") from None
        splits = [Split(data, held_out, labels, encoder)]
    else:
        n_folds = whole_number("cv", 5 if cv is None else cv, 2)
        documents = next((c.documents for c in (X, y) if _is_corpus(c) and c.documents), None)
        held_out = GoldBatch(batch, model.structure.values(labels, batch.lengths))
        overlap = 1 / (n_folds - 1)
        splits = [
            Split(data.take(a), held_out.take(b), [list(labels[i]) for i in b], encoder, overlap)
            for a, b in _folds(_copies(batch), documents, n_folds, seed)
        ]
    if not all((part.gold != UNKNOWN).any() for x in splits for part in (x.pool, x.test)):
        raise ValueError("the pool and the test set each need at least one labelled variable")
    return splits


def _unspoilt(X: Any) -> Any:
    """`X`, unless its features would show the model labels that it never asked for."""
    X = list(X) if isinstance(X, Iterator) else X
    for i, x in enumerate(X if isinstance(X, Sequence) else ()):
        if isinstance(getattr(x, "features", x), LabelledRows):
            raise ValueError(
                f"the labels of X[{i}] are in the Lexicon, which shows them to the model unasked; "
                "make it from sequences that are in neither the pool nor the test set"
            )
    return X


def _is_corpus(x: Any) -> bool:
    return hasattr(x, "documents") and hasattr(x, "tokens") and not hasattr(x, "columns")


def gold_labels(X: Any, y: Any) -> tuple[list[Any], list[Any]]:
    """The labels to learn from, and those to test on, which have an audit's too but no guess."""
    if _is_corpus(y):
        X, y = y, None
    if y is None and not _is_corpus(X):
        raise ValueError("the labels y are needed, unless X is a corpus that has them")
    y = list(X.y if y is None else y)
    if not _is_corpus(X) or all(set(row) <= {"given", None} for row in X.sources):
        return y, y
    if [list(row) for row in y] != X.y:  # the user's own labels
        rows = zip(y, X.y, X.sources, strict=False)
        marks = (mark for row in rows for a, b, mark in zip(*row, strict=False) if a == b)
        if "predicted" in marks:
            raise ValueError(
                "y repeats predictions of the corpus, which may be guesses still. Start y from "
                "corpus.given; or if all of y is checked, pass corpus.tokens for the corpus"
            )
        return y, y
    sure = "given", "audit", None
    return X.given, [
        [label if source in sure else None for label, source in zip(*row, strict=True)]
        for row in zip(y, X.sources, strict=True)
    ]


def _folds(
    copies: Ints, documents: Sequence[Any] | None, n_folds: int, seed: int
) -> Iterator[tuple[Ints, Ints]]:
    """The pool and the test set of each fold. They share no document, and no copy."""
    groups = copies
    if documents is not None:
        groups = pd.factorize(pd.Series(documents), use_na_sentinel=False)[0]
        holds = sparse.csr_array((np.ones(len(groups)), (groups, copies)))
        both = sparse.block_array([[None, holds], [holds.T, None]])
        joined = connected_components(both)[1][groups]
        # A line that many documents share, such as a dateline, would join more than a fold holds.
        if np.bincount(joined).max() <= len(groups) / n_folds + np.bincount(groups).max():
            groups = joined
    sizes = np.bincount(groups).tolist()
    if n_folds > len(sizes):
        way_out = "lower cv, or give a test set"
        if documents is not None:
            way_out += "; corpus.tokens and corpus.y make folds of sentences, which flatter scores"
        raise ValueError(
            f"cv={n_folds} needs that many {'instances' if documents is None else 'documents'}, "
            f"but X has {len(sizes)} that share no copy; {way_out}"
        )
    # In a random order, each group goes to the fold that is then the smallest.
    fold_of, loads = np.empty(len(sizes), np.int64), [(0, fold) for fold in range(n_folds)]
    for group in np.argsort(np.random.default_rng(seed).permutation(len(sizes))).tolist():
        load, fold = loads[0]
        fold_of[group] = fold
        heapq.heapreplace(loads, (load + sizes[group], fold))
    for fold in range(n_folds):
        in_pool = fold_of[groups] != fold
        yield np.flatnonzero(in_pool), np.flatnonzero(~np.isin(copies, copies[in_pool]))


def _copies(batch: Batch) -> Ints:
    """For each instance, a number that it shares with those of the same words or features."""
    keys = _fingerprints(batch) if batch.same_text is None else batch.same_text.tolist()
    if batch.parts is not None:
        keys = list(zip(keys, _fingerprints(batch.parts), strict=True))
    for i, shape in batch.shapes.items():
        keys[i] = keys[i], shape.pairs.tobytes()
    for i in np.flatnonzero(batch.lengths == 0).tolist():  # an empty instance gives nothing away
        keys[i] = -1 - i
    return pd.factorize(pd.Series(keys, dtype=object))[0]


def _fingerprints(batch: Batch) -> list[Any]:
    """Two rows that differ by more than rounding differ in a random sum of their entries."""
    matrix = batch.matrix
    weights = np.random.default_rng(0).normal(size=matrix.shape[1])
    if isinstance(matrix, Dense):  # without BLAS, whose rounding depends on a row's place
        sums = np.concatenate([(block * weights).sum(axis=1) for block in matrix.blocks()])
    else:
        sums = matrix @ weights
    return [sums[a:b].tobytes() for a, b in pairwise(batch.offsets.tolist())]
