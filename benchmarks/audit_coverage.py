"""How often an audit's 95 % interval holds the F1 on documents that the pool never had.

python benchmarks/audit_coverage.py [--seeds N] [CORPUS ...]

Gold labels stand in for the person. Each seed gives another half of the documents to the pool.
"""

import argparse
from collections.abc import Iterator
from functools import reduce
from operator import add
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

import alcore as al
from alcore.annotation.pool import division
from alcore.annotation.state.sheet import span_around
from alcore.data.corpora.loaders import load_conll2002, load_uner, load_wikigold
from alcore.data.corpus import Corpus

CORPORA = {
    "WikiGold": lambda: [load_wikigold()],
    "UNER": lambda: [load_uner("dev"), load_uner("test")],
    "Dutch": lambda: [load_conll2002("dutch", "dev"), load_conll2002("dutch", "test")],
}
STOPS = (25, 75, 150, 300, 450, 600)  # answers at which it retrains
SIZE = 100  # of the audit


def run(pool: Corpus, new: Corpus, seed: int, when: str) -> dict[str, Any]:
    """An audit that is drawn "first" or "late", and the report after all the answers."""
    model = al.Tagger(sorted(pool.labels))
    learner = al.ActiveLearner(model, pool, [None] * len(pool), unit="span", random_state=seed)
    for step in (audit, label) if when == "first" else (label, audit):
        step(learner, pool)
    # This is report(), without the five earlier models of its curve.
    report = learner._session.measure(model := learner.model)
    estimate, low, high = report.f1
    true = al.span_f1(new.y, model.predict(new.tokens))
    found = {"covered": low <= true <= high, "audit": estimate, "new": true, "width": high - low}
    return found | {"too high": true < low, "instances": report.instances}


def audit(learner: al.ActiveLearner, pool: Corpus) -> None:
    for question in learner.audit(SIZE):
        learner.tell(question, pool.y[question.instance])


def label(learner: al.ActiveLearner, pool: Corpus) -> None:
    answered: list[set[tuple[int, int]]] = []
    for stop in STOPS:
        for question in learner.ask(2 * (stop - len(answered))):
            i, t = question.instance, question.variables[0]
            if len(answered) < stop and not any((i, t) in own for own in answered):
                start, end, kind = span_around(pool.y[i], t)
                learner.mark(i, start, end, kind)
                answered.append({(i, u) for u in range(start, end)})


def runs(name: str, seeds: int) -> Iterator[dict[str, Any]]:
    corpus, lots = reduce(add, CORPORA[name]()), division.fractions_of
    for seed in range(seeds):
        names = np.random.default_rng(seed).permutation(np.unique(corpus.documents))
        in_pool = np.isin(corpus.documents, names[::2])
        # A document's text decides whether it is set aside, so all seeds would audit the same few.
        with patch.object(division, "fractions_of", lambda _, texts, k=seed: lots(f"{k}", texts)):
            for when in "first", "late":
                found = run(corpus[in_pool], corpus[~in_pool], seed, when)
                yield {"corpus": name, "drawn": when} | found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=list(CORPORA))
    parser.add_argument("--seeds", type=int, default=40)
    options = parser.parse_args()
    table = pd.DataFrame([row for name in options.corpora for row in runs(name, options.seeds)])
    print(table.groupby(["corpus", "drawn"]).mean().round(3).to_string())


if __name__ == "__main__":
    main()
