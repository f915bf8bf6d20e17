"""The Tagger's time and memory. Each is a process of its own, so that its peak memory is its own.

python benchmarks/tagger.py round ENCODER        a round on 100,000 encoded words
python benchmarks/tagger.py open ENCODER WORDS   opening a pool: first to encode it, again to reopen
"""

import resource
import sys
import time

import numpy as np

import alcore as al
from alcore import study
from alcore.data.corpora.loaders import load_anem, load_uner, load_wikigold
from alcore.simulation import plan
from alcore.study.experiments.tagging import text_task


def first_words(sentences: list[list[str]], n_words: int) -> list[list[str]]:
    totals = np.cumsum(list(map(len, sentences)))
    if totals[-1] < n_words:
        raise ValueError(f"the corpora have only {totals[-1]:,} words")
    return sentences[: totals.searchsorted(n_words) + 1]


def time_rounds(encoder: str) -> None:
    """WikiGold is asked about; the other sentences are scored and ranked with it."""
    task = text_task("wikigold")
    X = first_words([*task.pool.tokens, *load_anem().tokens, *_uner()], 100_000)
    y = task.pool.y + [[None] * len(row) for row in X[len(task.pool) :]]
    tagger, test = al.Tagger(task.pool.labels, encoder=encoder), (X[:5], y[:5])
    schedule = list(range(20, 401, 20))
    ((split, run),) = plan(tagger, X, y, queries="coverage", schedule=schedule, test=test)
    start = time.process_time()
    for row in run.rounds(split):
        print(f"{row['seconds'] / 60:.0f} minutes of labels: {time.process_time() - start:.2f} s")
        start = time.process_time()


def time_opening(encoder: str, n_words: int) -> None:
    parts = [(name, split) for name in ("spanish", "dutch") for split in ("train", "dev", "test")]
    corpora = [study.load_conll2000("train"), study.load_conll2000("test")]
    corpora += [load_wikigold(), load_anem(), *(study.load_conll2002(*part) for part in parts)]
    corpus = al.read(first_words([row for c in corpora for row in c.tokens], n_words))
    del corpora
    start = time.process_time()
    learner = al.ActiveLearner(al.Tagger(["PER", "ORG", "LOC", "MISC"], encoder=encoder), corpus)
    opened = time.process_time()
    learner.ask(10)
    print(f"{opened - start:.0f} s to open, {time.process_time() - opened:.1f} s to the questions")
    print(f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GB at most")


def _uner() -> list[list[str]]:
    return load_uner("dev").tokens + load_uner("test").tokens


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["round", encoder]:
            time_rounds(encoder)
        case ["open", encoder, n_words]:
            time_opening(encoder, int(n_words))
        case _:
            sys.exit(__doc__)
