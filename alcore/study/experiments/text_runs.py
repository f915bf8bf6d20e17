"""The measurements of the study of text: one corpus and seed at a time, and their summary."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from alcore.data.features.tokens import token_features
from alcore.data.spans import spans
from alcore.loop import Strategy
from alcore.perceptron import Perceptron
from alcore.selection.pool import Pool
from alcore.selection.reading import worth_reading
from alcore.simulation import curve, plan
from alcore.study.experiments.fine_tuning import fine_tune
from alcore.study.experiments.text_tasks import TextTask, sample_words, text_task
from alcore.study.runs import cached_table
from alcore.study.statistics import crossing
from alcore.text.tagger import Tagger

SPANS, SENTENCES, PERCEPTRON = "chosen spans", "random sentences", "perceptron"
_KEPT = ["round", "n_answers", "words_read", "f1"]


def measure(
    corpus: str, seed: int, answers: Sequence[int], pretrained: bool, n_words: int = 0
) -> pd.DataFrame:
    """A row for each round of each `method`. It is cached.

    The tagger gets chosen spans, in rounds that end at these numbers of `answers`; or random whole
    sentences, half as many again in each round, until it has all. Without an encoder the latter
    has only its last round. The perceptron gets all the labels and `token_features`. Rounds of
    spans have the mean `confidence` and the `precision` of the spans found in the test set, and
    their `calibration_error`. `n_words` cuts the pool and the test set to that size.
    """
    return cached_table(_measure, corpus, seed, list(answers), pretrained, n_words)


def _measure(
    name: str, seed: int, answers: list[int], pretrained: bool, n_words: int
) -> pd.DataFrame:
    task = text_task(name, seed)
    if n_words:
        task = TextTask(name, sample_words(task.pool, n_words), sample_words(task.test, n_words))
    tagger, pool, test = task.tagger(pretrained=pretrained), task.pool, task.test
    options: dict[str, Any] = {
        "test": (test, test.y),
        "metrics": task.metrics,
        "random_state": seed,
    }
    askers: list[Any] = []

    def watched(seen: Pool) -> Any:
        askers.append(seen.model)
        return worth_reading(seen)

    ((split, run),) = plan(
        tagger, pool.tokens, pool.y, queries=watched, unit="span", schedule=answers, **options
    )
    chosen = curve(split, run)[_KEPT]
    # The model of a round asks the next round's questions, so the last round has no entry.
    sureness = [_sureness(model, split.test.batch, test.y) for model in askers[1:]]
    sizes = np.unique(np.ceil(len(pool) / 1.5 ** np.arange(11 if pretrained else 1)).astype(int))
    at_random = Strategy.checked(tagger, "random", "instance", 1, None)
    whole = curve(split, replace(run, strategy=at_random, schedule=tuple(sizes.tolist())))[_KEPT]
    tables = [
        chosen.join(pd.DataFrame(sureness)).assign(method=SPANS),
        whole.assign(method=SENTENCES),
    ]
    if not pretrained:
        model = Perceptron(tagger.structure).fit(map(token_features, pool.tokens), pool.y)
        f1 = task.metrics["f1"](test.y, model.predict(map(token_features, test.tokens)))
        tables.append(whole.assign(method=PERCEPTRON, f1=f1))
    table = pd.concat(tables, ignore_index=True).round(4)
    return table.assign(corpus=name, seed=seed, encoder=pretrained)


def _sureness(tagger: Tagger, batch: Any, y: list[list[Any]]) -> dict[str, float]:
    """The expected calibration error is over ten bins of equal width."""
    found = [
        (span[3], span[:3] in true)
        for own, true in zip(tagger.spans_of(batch), map(spans, y), strict=True)
        for span in own
    ]
    if not found:
        return {}
    confidence, is_right = np.array(found).T
    gaps = np.bincount((confidence * 10).astype(int), confidence - is_right)
    error = np.abs(gaps).sum() / len(found)
    return {
        "confidence": confidence.mean(),
        "precision": is_right.mean(),
        "calibration_error": error,
    }


def measure_fine_tuning(corpus: str, seed: int, n_words: int) -> dict[str, Any]:
    """F1 of the corpus's encoder, fine-tuned on random sentences of that many words in all."""
    task = text_task(corpus, seed)
    predicted = fine_tune(task.encoder, sample_words(task.pool, n_words, seed), task.test, seed)
    f1 = task.metrics["f1"](task.test.y, predicted)
    return {"corpus": corpus, "seed": seed, "words_read": n_words, "f1": f1}


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each corpus of `measure`'s tables, with the encoder if they have one.

    The level is 95 % of the tagger's F1 with all labels. What it takes to get there is read off
    the mean curve over the seeds, and is missing if that never does. The largest fall is that of
    any one seed between two rounds, from 100 answers on.
    """
    rows = {}
    for corpus, own in table.groupby("corpus", sort=False):
        best = own[own["encoder"] == own["encoder"].max()]
        chosen, whole = (best[best["method"] == method] for method in (SPANS, SENTENCES))
        by_spans, by_sentences = (t.groupby("round")[_KEPT[1:]].mean() for t in (chosen, whole))
        all_labels = by_sentences["f1"].iloc[-1]
        late = chosen[chosen["n_answers"] >= 100]
        rows[corpus] = {
            "F1, 200 answers": 100 * np.interp(200, by_spans["n_answers"], by_spans["f1"]),
            "perceptron, all labels": 100 * own.loc[own["method"] == PERCEPTRON, "f1"].mean(),
            "tagger, all labels": 100 * all_labels,
            "answers to 95 %": _needed(by_spans, "n_answers", 0.95 * all_labels),
            "words to 95 %": _needed(by_spans, "words_read", 0.95 * all_labels),
            "words, random": _needed(by_sentences, "words_read", 0.95 * all_labels),
            "largest fall": 100 * max(0, -late.groupby("seed")["f1"].diff().min()),
        }
    return pd.DataFrame(rows).T


def _needed(mean_curve: pd.DataFrame, price: str, level: float) -> float:
    spent, f1 = mean_curve[price].to_numpy(float), mean_curve["f1"].to_numpy()
    return crossing(spent, f1, level) if f1.max() >= level else np.nan
