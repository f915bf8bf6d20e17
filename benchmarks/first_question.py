"""The wait for a Tagger's first question on a small pool and on a large one, in CPU time.

    python benchmarks/first_question.py [--encoder FacebookAI/roberta-base] [--sizes 50000 1000000]

The pools repeat WikiGold's articles, with one word of each sentence drawn anew, so that sentences
are not copies. No vector comes from the cache. Loading the encoder and the kernels is left out, as
it takes as long for any pool.
"""

import argparse
import time
from collections import Counter
from collections.abc import Iterator
from itertools import cycle, groupby
from unittest.mock import patch

import numpy as np

import alcore as al
from alcore.data.corpora.loaders import load_wikigold
from alcore.text import features, pretrained


def texts(corpus: al.Corpus, n_words: int) -> Iterator[str]:
    rng, words = np.random.default_rng(0), [word for row in corpus.tokens for word in row]
    articles = [list(own) for _, own in groupby(range(len(corpus)), corpus.documents.__getitem__)]
    for article in cycle(articles):
        rows = [list(corpus.tokens[i]) for i in article]
        for row in rows:
            row[rng.integers(max(len(row) - 1, 1))] = words[rng.integers(len(words))]
        yield " ".join(map(" ".join, rows))
        if (n_words := n_words - sum(map(len, rows))) <= 0:
            return


def wait(documents: list[str], tagger: al.Tagger) -> Counter[str]:
    spent = Counter[str]()

    def uncached(*arguments: object, cache: bool) -> list:
        start = time.process_time()
        found = list(pretrained.word_vectors(*arguments, cache=False))
        spent["encoder"] += time.process_time() - start
        spent["encoded"] += sum(len(vectors) for _, vectors in found)
        return found

    start = time.process_time()
    corpus = al.read(documents, tokenizer="words", sentences=True)
    spent["reading"], spent["words"] = time.process_time() - start, sum(map(len, corpus.tokens))
    with patch.object(features, "word_vectors", uncached):
        al.ActiveLearner(tagger, corpus).ask()
    spent["all"] = time.process_time() - start
    return spent


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--sizes", type=int, nargs="+", default=[50_000, 1_000_000])
    options = parser.parse_args()
    wikigold = load_wikigold()
    tagger = al.Tagger(wikigold.labels, encoder=options.encoder or None)
    wait(list(texts(wikigold, 1)), tagger)
    waits = [wait(list(texts(wikigold, n)), tagger) for n in options.sizes]
    for own in waits:
        rest = own["all"] - own["reading"] - own["encoder"]
        print(
            f"{own['words']:,} words: {own['all']:.1f} s, {own['all'] / waits[0]['all']:.2f} times "
            f"the first. Reading {own['reading']:.1f} s, the encoder {own['encoder']:.1f} s for "
            f"{own['encoded']:,} words, the rest {rest:.1f} s"
        )
