"""Scores from 0 to 1, for tokens, spans, trees, alignments and rankings."""

from collections.abc import Iterable, Iterator, Sequence
from numbers import Real
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score, ndcg_score

from alcore._utils.arrays import Floats
from alcore._utils.checks import whole_number
from alcore.data.brackets import brackets, count_words
from alcore.data.corpus import Bitext, PerInstance
from alcore.data.spans import OUTSIDE, f1, spans
from alcore.data.spellings import are_numbers, counted, typeless_spelling, usual_spelling

Labellings = Iterable[Sequence[Any]]


def token_f1(y_true: Labellings, y_pred: Labellings, *, average: str | None = "macro") -> Any:
    """F1 of the tokens' labels, as reported on Cora (Peng & McCallum, 2004).

    Tokens whose true label is `None` are left out, and `O` is not a class.

    Args:
        average: "macro" for the mean over the classes that are true or predicted somewhere,
            "micro" to pool their counts, or `None` for a dict from class to F1.
    """
    true, predicted = set(), set()
    for i, gold, guess in _pairs(y_true, y_pred):
        known = [t for t, label in enumerate(gold) if label is not None]
        true |= {(i, t, gold[t]) for t in known if gold[t] != OUTSIDE}
        predicted |= {(i, t, guess[t]) for t in known if guess[t] not in (OUTSIDE, None)}
    return f1(true, predicted, average)


def span_f1(y_true: Labellings, y_pred: Labellings, *, average: str | None = "micro") -> Any:
    """F1 of whole spans, right in both ends and in type, as in the CoNLL shared tasks.

    Labels are in IOB1, IOB2 or BIOES, also spelt `B_PER` or `PER-B` or without a type. Or they are
    plain, and then a span is a run of one label. Bare numbers are refused.

    Args:
        average: "micro" to pool all spans, "macro" for the mean over the types that are true or
            predicted somewhere, or `None` for a dict from type to F1.
    """
    pairs = list(_pairs(y_true, y_pred))
    counts = counted(labels for _, *both in pairs for labels in both)
    spelling = usual_spelling(counts) or typeless_spelling(counts)
    if are_numbers(counts):
        raise ValueError(
            "the labels are bare numbers, which do not say where a span starts or which is O; "
            "name them, as alcore.read(..., label_names=[...]) does, or score them with token_f1"
        )
    true, predicted = set(), set()
    for i, gold, guess in pairs:
        if any(label is None for label in gold):
            raise ValueError(
                f"y_true[{i}] has unknown labels, so its spans are unknown too; leave it out, or "
                "if someone checked it and found no span, read it with empty='outside'"
            )
        true |= {(i, *span) for span in spans(list(map(spelling.get, gold, gold)))}
        predicted |= {(i, *span) for span in spans(list(map(spelling.get, guess, guess)))}
    return f1(true, predicted, average)


def bracket_f1(y_true: Labellings, y_pred: Labellings, *, average: str | None = "micro") -> Any:
    """Labelled bracket F1: a phrase is right in its start, its stop and its type.

    Each phrase of a chain such as "S VP" counts, and so does the root. Punctuation marks are words
    like any other. `average` is as in `span_f1`.
    """
    true, predicted = set[Any](), set[Any]()
    for i, gold, guess in _pairs(y_true, y_pred):
        count_words(len(gold), f"y_true[{i}]")
        if None in gold:
            raise ValueError(f"y_true[{i}] has unknown labels, so its brackets are unknown too")
        for items, found in ((true, brackets(gold)), (predicted, brackets(guess))):
            # Numbering the repeats keeps both phrases of "NP NP".
            items |= {(i, found[:j].count(one), *one) for j, one in enumerate(found)}
    return f1(true, predicted, average)


def alignment_error(gold: Bitext | Labellings, y_pred: Labellings) -> float:
    """The alignment error rate, 1 − (|A ∩ S| + |A ∩ P|) / (|A| + |S|) (Och & Ney, 2003).

    A are the predicted links. A `Bitext` gives all the sure links S, and the sure or possible ones
    P. Labels give only those that a `Matching` can hold, and so a lower rate.
    """
    right = total = 0
    rows = gold.source if isinstance(gold, Bitext) else gold
    for i, labels, guess in _pairs(rows, y_pred):
        if None in labels:
            raise ValueError(f"gold[{i}] has unknown labels, so its links are unknown too")
        found = _links(guess, f"y_pred[{i}]")
        sure = gold.sure[i] if isinstance(gold, Bitext) else _links(labels, f"gold[{i}]")
        either = sure | gold.possible[i] if isinstance(gold, Bitext) else sure
        right += len(found & sure) + len(found & either)
        total += len(found) + len(sure)
    return 1 - right / total if total else 0.0


def mean_average_precision(y_true: Labellings, y_pred: Labellings) -> float:
    """MAP: the precision at each relevant document, averaged, and then over the queries.

    A grade above 0 is relevant, and `None` is left out. `y_pred` has a `Ranking`'s predictions, or
    a score for each document. Tied documents all take the last of their places, so the order of
    the input never helps. A query without a relevant document has no precision, and is left out.
    """
    return float(np.mean([average_precision_score(g > 0, s) for g, s in _ranked(y_true, y_pred)]))


def ndcg(y_true: Labellings, y_pred: Labellings, *, k: int = 10) -> float:
    """The mean nDCG@k, with the grades as gains and log₂(1 + rank) as the discount.

    The arguments are those of `mean_average_precision`. Tied documents share their gains.
    """
    whole_number("k", k, 1)
    queries = _ranked(y_true, y_pred)
    return float(np.mean([ndcg_score([g], [s], k=k) if len(g) > 1 else 1.0 for g, s in queries]))


def _links(labels: list[Any], where: str) -> set[tuple[int, int]]:
    for t in labels:
        if t is not None and not (isinstance(t, Real) and float(t) >= -1):
            raise ValueError(
                f"{where} must hold a target position or -1 for each source word, not {t!r:.40}"
            )
    return {(s, t) for s, t in enumerate(labels) if t not in (None, -1)}


def _ranked(y_true: Labellings, y_pred: Labellings) -> list[tuple[Floats, Floats]]:
    """The grades and scores of the judged documents, for each query that has a relevant one."""
    queries = []
    for i, gold, guess in _pairs(y_true, (getattr(row, "scores", row) for row in y_pred)):
        try:
            grades, scores = np.array(gold, dtype=float), np.array(guess, dtype=float)
        except (TypeError, ValueError):
            raise ValueError(f"y_true[{i}] and y_pred[{i}] must hold numbers") from None
        if not np.isfinite(scores).all():
            raise ValueError(f"y_pred[{i}] has a score that is not a finite number")
        if (grades > 0).any():
            judged = ~np.isnan(grades)
            queries.append((np.maximum(grades[judged], 0), scores[judged]))
    if not queries:
        raise ValueError("no query of y_true has a relevant document")
    return queries


def _pairs(y_true: Labellings, y_pred: Labellings) -> Iterator[tuple[int, list[Any], list[Any]]]:
    if isinstance(y_true, PerInstance):
        raise ValueError(f"y_true must be labels: pass the {type(y_true).__name__}'s y")
    golds, guesses = list(y_true), list(y_pred)
    if len(golds) != len(guesses):
        raise ValueError(f"y_true has {len(golds)} sequences, but y_pred has {len(guesses)}")
    if not golds:
        raise ValueError("y_true has no labels to score against")
    for i, (gold, guess) in enumerate(zip(golds, guesses, strict=True)):
        for name, labels in (("y_true", gold), ("y_pred", guess)):
            if isinstance(labels, str) or not isinstance(labels, Iterable):
                raise ValueError(f"{name}[{i}] must be a sequence of labels, not {labels!r:.40}")
        if len(gold) != len(guess):
            raise ValueError(f"y_true[{i}] has {len(gold)} labels, but y_pred[{i}] {len(guess)}")
        yield i, list(gold), list(guess)
