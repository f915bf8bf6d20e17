"""What answers do to a saved Tagger that labels more text: WikiGold by document, no encoder.

python benchmarks/building_on.py
"""

import numpy as np
import pandas as pd

import alcore as al
from alcore.data.spans import spans
from alcore.study.experiments.tagging import text_task

SEEDS = range(3)
TOTALS = 1, 10, 30, 60, 100  # sentences


def scores(seed: int, share: float) -> dict[int, float]:
    """F1 by the sentences answered. The first tagger has a `share` of the pool's documents."""
    task = text_task("wikigold", seed)
    documents = np.random.default_rng(seed).permutation(np.unique(task.pool.documents))
    is_first = np.isin(task.pool.documents, documents[: int(share * len(documents))])
    first, more = task.tagger(pretrained=False).fit(task.pool[is_first]), task.pool[~is_first]
    learner, found = al.ActiveLearner(first, more.tokens), {0: first.score(task.test)}
    for total in TOTALS:
        for question in learner.ask(total - max(found)):
            learner.tell(question, spans=spans(more.y[question.instance]))
        found[total] = learner.model.score(task.test)
    return found


if __name__ == "__main__":
    for share in 0.1, 0.5:
        print(share, (100 * pd.DataFrame(scores(seed, share) for seed in SEEDS)).round(1), sep="\n")
