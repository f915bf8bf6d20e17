"""The semantic roles of Figure 3, with a pretrained encoder beside the features."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import sparse

from alcore.data.corpora.semantic_roles import load_srl
from alcore.study.datasets import Draw, encode
from alcore.text.features import TextEncoder


def draw_roles(seed: int, n_train: int, n_test: int, *, encoder: str | None) -> Draw:
    """The `seed`'s split of one sample of Figure 3's sentences.

    With an `encoder`, an argument also has three vectors: the mean of its words', its first
    word's and its predicate's. Together they are about as long as its other features.
    """
    X, y, structure = _sample(n_train + n_test, encoder)
    order = np.random.default_rng(seed).permutation(len(y))
    pool, test = (
        [[rows[i] for i in part] for rows in (X, y)] for part in np.split(order, [n_train])
    )
    return Draw("wsj", pool[0], pool[1], (test[0], test[1]), structure, 5)


@lru_cache(maxsize=2)
def _sample(size: int, encoder: str | None) -> tuple[list[Any], list[Any], Any]:
    data = load_srl("wsj", min_arguments=6)
    chosen = np.random.default_rng(0).permutation(len(data.y))[:size]
    tables = encode(data.X[i].features for i in chosen)
    if encoder is not None:
        batch = TextEncoder(encoder).encode([data.text[i].words for i in chosen])
        scale = np.sqrt(len(data.X[0].features[0]) / 3)
        for j, i in enumerate(chosen):
            words = batch.vectors(batch.variables(np.array([j])))
            rows = [
                np.concatenate([words[start:end].mean(axis=0), words[start], words[verb.position]])
                for verb in data.text[i].predicates
                for start, end, _ in verb.arguments
            ]
            tables[j] = sparse.hstack([tables[j], sparse.csr_array(scale * np.array(rows))], "csr")
    X = [replace(data.X[i], features=table) for i, table in zip(chosen, tables, strict=True)]
    return X, [data.y[i] for i in chosen], data.structure
