"""The corpora of the study of text, each divided into a pool and a test set."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from alcore._utils.checks import one_of
from alcore.data.corpora.loaders import (
    load_anem,
    load_conll2002,
    load_cora,
    load_uner,
    load_wikigold,
)
from alcore.data.corpus import Corpus
from alcore.data.metrics import span_f1, token_f1
from alcore.text.tagger import Tagger

ENGLISH, MULTILINGUAL = "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"
TITLES = {
    "wikigold": "WikiGold",
    "anem": "AnEM",
    "spanish": "CoNLL-2002 Spanish",
    "dutch": "CoNLL-2002 Dutch",
    "uner": "UNER English",
    "cora": "Cora citations",
    "anem_types": "AnEM, with its types",
}
POOL_WORDS, TEST_WORDS = 30_000, 15_000  # of CoNLL-2002's training and test sets
#: The size of the test set over that of the rest, as `interval` takes it.
OVERLAP = dict.fromkeys(("wikigold", "anem", "cora", "anem_types"), 3 / 7) | {
    "spanish": TEST_WORDS / POOL_WORDS,
    "dutch": TEST_WORDS / POOL_WORDS,
    "uner": 1.0,
}


@dataclass(frozen=True)
class TextTask:
    """A `pool` to ask about and a `test` set. Cora's labels are fields; the others' are IOB2."""

    name: str
    pool: Corpus
    test: Corpus

    @property
    def fields(self) -> bool:
        return self.name == "cora"

    @property
    def encoder(self) -> str:
        """The recommended encoder for its language."""
        return MULTILINGUAL if self.name in ("spanish", "dutch") else ENGLISH

    def cut(self, n_words: int) -> "TextTask":
        """With a pool and a test set of that size each; 0 leaves them whole."""
        if not n_words:
            return self
        return TextTask(self.name, *(sample_words(x, n_words) for x in (self.pool, self.test)))

    @property
    def metrics(self) -> dict[str, Any]:
        """F1 as it is usually reported: of whole entities, or of each field's words."""
        return {"f1": token_f1 if self.fields else span_f1}

    def tagger(self, *, pretrained: bool = True) -> Tagger:
        return Tagger(
            sorted({*self.pool.labels, *self.test.labels}),
            encoder=self.encoder if pretrained else None,
            fields=self.fields,
            tokenizer="whitespace" if self.fields else "words",
        )


def text_task(name: str, seed: int = 0) -> TextTask:
    """A corpus, divided.

    WikiGold, AnEM and Cora have no test set, so the `seed` holds out 30 % of their documents. The
    others keep theirs, and the seed draws 90 % of the pool's sentences. Universal NER's pool is its
    "dev" part, and of CoNLL-2002's parts there is one random sample each.
    """
    one_of("corpus", name, TITLES)
    if name in ("spanish", "dutch", "uner"):
        pool, test = _given_parts(name)
        return TextTask(name, pool[np.random.default_rng(seed).random(len(pool)) < 0.9], test)
    loaders = {"wikigold": load_wikigold, "anem": load_anem, "cora": load_cora}
    corpus = loaders[name]() if name in loaders else load_anem(merged=False)
    documents = np.arange(len(corpus)) if name == "cora" else np.array(corpus.documents)
    shuffled = np.random.default_rng(seed).permutation(np.unique(documents))
    is_test = np.isin(documents, shuffled[: int(0.3 * len(shuffled))])
    return TextTask(name, corpus[~is_test], corpus[is_test])


@cache
def _given_parts(name: str) -> tuple[Corpus, Corpus]:
    if name == "uner":
        return load_uner("dev"), load_uner("test")
    train, test = (load_conll2002(name, split) for split in ("train", "test"))
    return sample_words(train, POOL_WORDS), sample_words(test, TEST_WORDS)


def sample_words(corpus: Corpus, n_words: int, seed: int = 0) -> Corpus:
    """Random sentences of up to `n_words`, without their parts of speech, as in raw text."""
    order = np.random.default_rng(seed).permutation(len(corpus))
    totals = np.cumsum([len(corpus.tokens[i]) for i in order])
    return Corpus(corpus.tokens, corpus.y)[np.sort(order[totals <= n_words])]
