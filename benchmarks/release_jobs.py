"""Work that the release can do too. As a script it does one turn for each line of its input."""

import hashlib
import json
import sys
import time
from collections.abc import Callable
from functools import partial
from inspect import signature
from typing import Any

import numpy as np
from alcore.data.loaders import load_conll2000
from measure import peak_megabytes, reset_peak

import alcore as al
from alcore.study import schedules

Work = Callable[[], Any]


def curve(data: Any, n: int, epochs: int, unit: str, query: str, schedule: Any) -> Work:
    """The paper's learner and schedule, on a pool of `n` instances. The rest is the test set."""
    size = n if unit == "instance" else sum(map(len, data.y[:n]))
    model, test = al.Perceptron.paper(data.structure, max_iter=epochs), (data.X[n:], data.y[n:])
    options = {"queries": query, "unit": unit, "test": test, "progress": False}
    run = partial(al.simulate, model, data.X[:n], data.y[:n], **options)
    totals = schedules.fitted(schedule(), size)
    run(schedule=totals[:2])
    return lambda: run(schedule=totals)[["accuracy", "m_hamming"]].to_numpy()


def synthetic(*arguments: Any) -> Work:
    """With the constant feature, which the release always adds."""
    constant = {"bias": True} if "bias" in signature(al.make_synthetic).parameters else {}
    return curve(al.make_synthetic(10_000, kappa=0.3, **constant), 8000, 7, *arguments)


def million_tokens() -> Work:
    """40,000 sentences of 25 words, drawn at random from CoNLL-2000."""
    words = np.array([word for row in load_conll2000("train").tokens for word in row], object)
    corpus = al.read(np.random.default_rng(0).choice(words, (40_000, 25)).tolist())
    labels = ["O", *(f"{place}-{kind}" for kind in ("PER", "ORG", "LOC") for place in "BI")]
    model = al.Perceptron(al.Chain(labels, constraints=[al.BIO()]))
    al.ActiveLearner(model, corpus[:3])
    return lambda: len(al.ActiveLearner(model, corpus).labels)


JOBS: dict[str, Callable[[], Work]] = {
    "a curve of Figure 1": partial(synthetic, "instance", "global", schedules.complete),
    "a curve of Figure 2": partial(synthetic, "variable", "local_c", schedules.partial),
    "a curve of Figure 3": lambda: curve(
        al.load_srl("wsj", min_arguments=6), 1500, 5, "variable", "local_c", schedules.srl_partial
    ),
    "opening a million tokens": million_tokens,
}

if __name__ == "__main__":
    work = JOBS[sys.argv[1]]()
    for _ in sys.stdin:
        before, start = reset_peak(), time.process_time()
        digest = hashlib.sha256(np.asarray(work()).tobytes()).hexdigest()
        turn = time.process_time() - start, peak_megabytes() - before, digest
        print(json.dumps(turn), flush=True)
