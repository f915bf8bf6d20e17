"""What answers do to a saved Tagger that labels more text: WikiGold by document, no encoder.

python benchmarks/building_on.py
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import alcore as al
from alcore.annotation.state.sheet import span_around
from alcore.data.corpus import Corpus
from alcore.data.spans import spans
from alcore.study.experiments.tagging import text_task

SEEDS = range(100, 110)
TOTALS = 10, 50, 200, 600
Mark = tuple[int, int, int, str]


def kinds_of_answer(tagger: Any, more: Corpus, rng: np.random.Generator) -> dict[str, Mark]:
    """One answer of each kind, drawn at random. The last two are a person's mistakes."""
    true, found = (
        {(i, *span) for i, row in enumerate(y) for span in spans(row)}
        for y in (more.y, tagger.predict(more))
    )
    outside = [
        (i, t, t + 1, "O") for i, row in enumerate(more.y) for t, x in enumerate(row) if x == "O"
    ]
    starts = {mark[:2] for mark in found}
    marks = {
        "outside": outside,
        "found entity": sorted(true & found),
        "missed entity": sorted(true - found),
        "false alarm": [mark for mark in outside if mark[:2] in starts],
        "entity as outside": [(*mark[:3], "O") for mark in sorted(true & found)],
        "outside as entity": [(*mark[:3], "ORG") for mark in outside],
    }
    return {kind: own[rng.integers(len(own))] for kind, own in marks.items()}


def answer(learner: al.ActiveLearner, more: Corpus, n: int) -> None:
    for question in learner.ask(n):
        i = question.instance
        learner.mark(i, *span_around(more.y[i], question.variables[0]))


def models(path: Path, more: Corpus, seed: int) -> Iterator[tuple[str, Any]]:
    """Each trial, and the model that it leaves."""

    def opened(tokens: list[list[str]]) -> al.ActiveLearner:
        return al.ActiveLearner(al.load_model(path), tokens)

    marks = kinds_of_answer(al.load_model(path), more, np.random.default_rng(seed))
    learner = opened(more.tokens)
    for kind, (i, *span) in marks.items():
        learner.mark(i, *span)
        yield f"1: {kind}", learner.model
        learner.undo()
        alone = opened([more.tokens[i]])
        alone.mark(0, *span)
        yield f"1: {kind}, in a pool of one sentence", alone.model
    answer(learner, more, 1)
    yield "1: the first question", learner.model
    done = 1
    for total in TOTALS:
        while done < total:
            step = min(total - done, 25 if done < 200 else 100)
            answer(learner, more, step)
            done += step
        yield f"{total} questions", learner.model


def changes(seed: int, share: float, path: Path) -> Iterator[dict[str, Any]]:
    """The first tagger has all the labels of a `share` of the pool's documents."""
    task = text_task("wikigold", seed)
    documents = np.random.default_rng(seed).permutation(np.unique(task.pool.documents))
    is_first = np.isin(task.pool.documents, documents[: int(share * len(documents))])
    first = task.tagger(pretrained=False).fit(task.pool[is_first])
    al.save_model(first, path)
    before = 100 * first.score(task.test)
    yield {"share": share, "trial": "F1 before", "points": before}
    for trial, model in models(path, task.pool[~is_first], seed):
        yield {"share": share, "trial": trial, "points": 100 * model.score(task.test) - before}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "first.alcore")
        rows = [row for seed in SEEDS for share in (0.1, 0.5) for row in changes(seed, share, path)]
    points = pd.DataFrame(rows).groupby(["share", "trial"], sort=False)["points"]
    print(points.agg(["mean", "min", "max"]).round(1).to_string())
