"""Whole documents: how they are cut, what `extract` finds in them, and what their table costs.

    python benchmarks/documents.py [--sizes 1000 10000]

WikiGold has only tokens, so its raw text is rebuilt by the usual spacing of punctuation.
"""

import argparse
import re
import resource
import tempfile
import textwrap
import time
from itertools import cycle, groupby, islice
from pathlib import Path

import numpy as np

import alcore as al
from alcore.data.corpora.loaders import load_wikigold
from alcore.data.spans import f1, spans

RUNNING = {"tokenizer": "words", "sentences": True}
CHARACTERS = 400  # of each document whose cost is measured
CLOSING = re.compile(r"[.,;:!?)%]+|'s?|n't")


def sentence(tokens: list[str], labels: list[str]) -> dict:
    text, places, is_quoted, is_attached = "", [], False, True
    for token in tokens:
        closes = CLOSING.fullmatch(token) or (token == '"' and is_quoted)
        text += token if closes or is_attached else f" {token}"
        places.append((len(text) - len(token), len(text)))
        is_quoted ^= token == '"'
        is_attached = token in ("(", "$") or (token == '"' and is_quoted)
    return {
        "text": text,
        "spans": [(places[a][0], places[b - 1][1], x) for a, b, x in spans(labels)],
    }


def document(sentences: list[dict]) -> dict:
    text, found = "", []
    for own in sentences:
        found += [(len(text) + a, len(text) + b, label) for a, b, label in own["spans"]]
        text += own["text"] + " "
    return {"text": text, "spans": found}


def wikigold() -> list[list[dict]]:
    """The sentences of each article."""
    corpus = load_wikigold()
    articles = groupby(range(len(corpus)), corpus.documents.__getitem__)
    return [[sentence(corpus.tokens[i], corpus.y[i]) for i in own] for _, own in articles]


def cuts(documents: list[dict]) -> None:
    texts = [own["text"] for own in documents]
    corpus = al.read(texts, **RUNNING)
    divided = [
        texts[origin.document.id][a:b]
        for origin in corpus.origins
        for a, b, _ in documents[origin.document.id]["spans"]
        if a < origin.start < b
    ]
    total = sum(len(own["spans"]) for own in documents)
    print(
        f"{len(corpus)} sentences, whose cuts divide {len(divided)} of {total} entities: {divided}"
    )
    plain = [al.read([text], **RUNNING).tokens for text in texts]
    for width in 40, 72, 100:
        wrapped = (textwrap.fill(x, width, break_long_words=False) for x in texts)
        same = sum(al.read([x], **RUNNING).tokens == y for x, y in zip(wrapped, plain, strict=True))
        print(f"wrapped at {width}: {same} of {len(texts)} documents are cut the same")


def score(tagger: al.Tagger, records: list[dict]) -> float:
    found = tagger.extract(record["text"] for record in records)
    true = {(i, *span) for i, record in enumerate(records) for span in record["spans"]}
    return 100 * f1(true, {(i, *span[:3]) for i, own in enumerate(found) for span in own})


def extraction(articles: list[list[dict]], seed: int) -> None:
    order = np.random.default_rng(seed).permutation(len(articles))
    test, train = ([articles[i] for i in part] for part in np.split(order, [len(order) * 3 // 10]))
    corpus = al.read(map(document, train), empty="outside", offsets="characters", **RUNNING)
    tagger, whole = al.Tagger(corpus.labels).fit(corpus), list(map(document, test))
    cut = score(tagger, whole)
    tagger.set_params(sentences=False)
    apart = score(tagger, [own for article in test for own in article])
    print(
        f"seed {seed}, F1 with no encoder: {cut:.1f} on whole documents, {apart:.1f} on their "
        f"true sentences, {score(tagger, whole):.1f} on documents that are not cut"
    )


def growth(documents: list[dict], tagger: al.Tagger, n: int) -> None:
    """From a folder to its table. Each document is cut short, and has a number of its own."""
    with tempfile.TemporaryDirectory() as folder:
        for i, own in enumerate(islice(cycle(documents), n)):
            Path(folder, f"{i}.txt").write_text(f"{i} {own['text'][:CHARACTERS]}", "utf-8")
        start = time.process_time()
        corpus = al.read(folder, **RUNNING)
        reading = time.process_time() - start
        n_spans = len(al.ActiveLearner(tagger, corpus).entities())
        seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3  # on Linux, in MB
    print(
        f"{n:,} files of {sum(map(len, corpus.tokens)):,} tokens to a table of {n_spans:,} spans: "
        f"{seconds:.1f} s of CPU, of which reading takes {reading:.1f}; peak so far {peak:.0f} MB"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="*", default=[1000, 10_000])
    parser.add_argument("--seeds", type=int, nargs="*", default=[0, 1, 2])
    options = parser.parse_args()
    articles = wikigold()
    documents = list(map(document, articles))
    cuts(documents)
    for seed in options.seeds:
        extraction(articles, seed)
    known = al.read(documents[:30], empty="outside", offsets="characters", **RUNNING)
    tagger = al.Tagger(known.labels).fit(known)
    for n in [10, *options.sizes] if options.sizes else ():  # the first loads the kernels
        growth(documents, tagger, n)
