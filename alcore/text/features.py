"""From sentences to all that a `Tagger` knows of their words."""

import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import chain, repeat
from typing import Any
from unicodedata import normalize

import numpy as np
import regex
from scipy import sparse
from sklearn.feature_extraction import FeatureHasher

from alcore._utils.arrays import Floats, Ints, Label
from alcore._utils.checks import warn
from alcore._utils.process import progress_bar
from alcore._utils.text import SURROGATE
from alcore.base.encoding import Encoder
from alcore.base.words import STEPS, Digested, WordBatch
from alcore.data.corpus import Corpus, as_corpus
from alcore.data.features.tokens import token_features
from alcore.data.sentences import sentence_starts
from alcore.data.spans import is_prefixed
from alcore.data.tokenizing import UNSPACED, Tokenizer, tokenize
from alcore.text.pretrained import RECIPE, find_revision, word_vectors
from alcore.text.suggestions import Labelled, Lists, Source, suggested_values

WIDTH = 2**22  # columns that the names of features are hashed to
_CHUNK = 20_000  # words that are encoded together; the first such sample gives the statistics

SAMPLE = 3000  # words, about
_WORD = re.compile(r"\w")
_ATTACHED = re.compile(r"[^\W\d]{2}[,;:!?]$|[a-z]{4}\.$")
_CLAUSE = regex.compile(rf"(?=[{UNSPACED}])\X\p{{M}}*+[{UNSPACED}]")  # two graphemes without spaces
_INVISIBLE = regex.compile(r"(?<=.)[\xad\p{Bidi_Control}]")


class TextEncoder(Encoder):
    """Hashed `token_features`, standardised word vectors and the labels of `sources`.

    The first call of `encode` fixes the pretrained encoder's `revision`, the `recipe` of its
    vectors, and the `mean` and the `spread` of each dimension; and the `language` by whose rules
    its instances are sentences, if they are.
    """

    recipe = 2  # of a stored encoder that names none
    checks_tokens = False  # in a stored one that may have learnt from tokens of any kind
    language: str | None = None
    learns_cuts = False  # from the next call

    def __init__(
        self,
        pretrained: str | None,
        labels: Sequence[Label] = (),
        sources: Sequence[Source] = (),
        tokenizer: Tokenizer = "words",
        revision: str | None = None,
        mean: Floats | None = None,
        spread: Floats | None = None,
        has_begun: bool = False,
        recipe: int = recipe,
        checks_tokens: bool = checks_tokens,
        language: str | None = None,
    ) -> None:
        super().__init__(normalize=False, n_features=WIDTH)
        self.pretrained, self.revision, self.mean, self.spread = pretrained, revision, mean, spread
        self.labels, self.sources, self.tokenizer = labels, sources, tokenizer
        self.has_begun = has_begun
        self.recipe = recipe
        self.checks_tokens = checks_tokens
        self.language = language

    def encode(self, X: Any, *, cache: bool = True) -> WordBatch:
        """Encode a corpus or lists of tokens. With `cache`, vectors are kept on the disk."""
        return self.encode_checked(self.checked(X), cache=cache)

    def checked(self, X: Any) -> Corpus:
        """`X` as a corpus, if it is cut as this encoder expects."""
        texts = _checked_corpus(X)
        sources = self._sources
        if self.checks_tokens:
            _check_tokens(texts, self.tokenizer, is_training=not self.has_begun)
        if self.learns_cuts:
            self.learns_cuts, self.language = False, texts.language or self.language
            if not self.language and is_prefixed(self.labels) and _are_sentences(texts):
                self.language = "en"
        if not self.has_begun:
            self.has_begun = True
            _warn_of_unused(sources, texts)
        return texts

    def encode_checked(self, texts: Corpus, *, cache: bool = True) -> WordBatch:
        """Encode what has passed `checked`, or a part of it."""
        sentences = self.mended(texts.tokens)
        offsets = np.cumsum([0, *map(len, sentences)], dtype=np.int64)
        codes = self._codes(sentences, offsets, cache)
        rows = _hashed(chain.from_iterable(map(token_features, sentences)), offsets[-1])
        return word_batch(sentences, rows, codes, suggested_values(self._sources, texts))

    def mended(self, sentences: list[list[str]]) -> list[list[str]]:
        """The words as the features see them."""
        mended = _visible if self.tokenizer == "words" else _mended
        return [list(map(mended, row)) for row in sentences]

    @cached_property
    def _sources(self) -> list[Lists | Labelled]:
        labels = list(self.labels)
        return [
            Labelled(x, labels) if isinstance(x, Digested) else Lists(x, labels, self.tokenizer)
            for x in self.sources
        ]

    def _codes(self, sentences: list[list[str]], offsets: Ints, cache: bool) -> np.ndarray:
        codes = np.empty((offsets[-1], 0 if self.mean is None else len(self.mean)), np.int8)
        for found in self._vectors(sentences, int(offsets[-1]), cache):
            if self.mean is None or self.spread is None:
                sample = np.concatenate([found[i] for i in sorted(found)], dtype=np.float32)
                self.mean, self.spread = _statistics(sample)
                codes = np.empty((offsets[-1], len(self.mean)), np.int8)
            mean, scale = self.mean.astype(np.float32), (1 / self.spread).astype(np.float32)
            for i, vectors in found.items():
                if vectors.shape[1] != len(mean):
                    raise ValueError(f"the encoder {self.pretrained!r} does not fit this tagger")
                rows = (vectors - mean) * scale
                rows *= STEPS / np.maximum(np.sqrt((rows**2).mean(axis=1, keepdims=True)), 1e-3)
                codes[offsets[i] : offsets[i + 1]] = np.rint(rows).clip(-127, 127)
        return codes

    def _vectors(
        self, sentences: list[list[str]], n_words: int, cache: bool
    ) -> Iterator[dict[int, np.ndarray]]:
        """The vectors of each sentence by its index, a random sample of them at a time."""
        if self.pretrained is None or not n_words:
            return
        if self.revision is None:
            self.revision, self.recipe = find_revision(self.pretrained), RECIPE
        kind = self.pretrained, self.revision, self.recipe
        order = np.random.default_rng(0).permutation(np.flatnonzero(list(map(len, sentences))))
        bar = progress_bar(show=cache, total=n_words, unit="word", desc="Encoding", delay=3)
        with bar:
            for chunk in np.array_split(order, min(-(-n_words // _CHUNK), len(order))):
                found, some = {}, [sentences[i] for i in chunk]
                for j, vectors in word_vectors(*kind, some, cache=cache):
                    found[chunk[j]] = vectors
                    bar.update(len(vectors))
                yield found


def word_batch(
    sentences: list[list[str]],
    rows: sparse.csr_array,
    codes: np.ndarray,
    suggested: np.ndarray,
    numbers: Ints | None = None,
) -> WordBatch:
    """The batch of some sentences, from what is known of each word."""
    return WordBatch(
        rows,
        np.cumsum([0, *map(len, sentences)], dtype=np.int64),
        {},
        numbers=numbers,
        codes=codes,
        sentence=_numbered(map(tuple, sentences)),
        spelling=_numbered(chain.from_iterable(sentences)),
        suggested=suggested,
    )


def _warn_of_unused(sources: list[Lists | Labelled], texts: Corpus) -> None:
    for source in sources:
        if isinstance(source, Labelled) and any(texts.tokens):
            rows = map(source.values, texts.tokens, texts.text, texts.offsets)
            if all(value < 0 for value in chain.from_iterable(rows)):
                warn("the suggested labels are for none of these sentences; are both cut alike?")


def _checked_corpus(X: Any) -> Corpus:
    if (
        isinstance(X, str | Mapping)
        or hasattr(X, "columns")
        or not isinstance(X, Corpus | Iterable)
    ):
        raise ValueError(f"a Tagger takes a corpus or lists of tokens, not {X!r:.60}")
    sentences = list(X.tokens if isinstance(X, Corpus) else X)
    for i, words in enumerate(sentences):
        if isinstance(words, str):
            raise ValueError(
                f"X[{i}] is one string, not a list of tokens. For raw texts, learn from "
                "alcore.read(texts, tokenizer='words'), and find their spans with extract"
            )
        if not isinstance(words, Sequence | np.ndarray) or not all(
            map(isinstance, words, repeat(str))
        ):
            raise ValueError(
                f"X[{i}] must be a list of tokens, as a Tagger makes its own features; "
                f"got {words!r:.60}"
            )
    return X if isinstance(X, Corpus) else as_corpus(sentences)


@lru_cache(maxsize=1 << 16)
def _mended(word: str) -> str:
    """A corpus that no reader made may have its accents apart."""
    return SURROGATE.sub("\ufffd", normalize("NFC", word))


@lru_cache(maxsize=1 << 16)
def _visible(word: str) -> str:
    """A word is the same with a soft hyphen or a mark of direction inside it."""
    return _mended(_INVISIBLE.sub("", word))


def _numbered(keys: Iterable[Hashable]) -> Ints:
    numbers: dict[Hashable, int] = {}
    return np.fromiter((numbers.setdefault(key, len(numbers)) for key in keys), np.int64)


def _statistics(sample: np.ndarray) -> tuple[Floats, Floats]:
    """The mean and the standard deviation of each dimension; a few words cannot make that 0."""
    variance = sample.var(axis=0, dtype=np.float64)
    typical = np.median(variance) or 1.0
    share = 20 / (20 + len(sample))
    return sample.mean(axis=0, dtype=np.float64), np.sqrt((1 - share) * variance + share * typical)


def _hashed(rows: Iterable[Mapping[str, Any]], n_rows: int) -> sparse.csr_array:
    if not n_rows:
        return sparse.csr_array((0, WIDTH))
    return sparse.csr_array(FeatureHasher(WIDTH, alternate_sign=False).transform(rows))


BIAS = _hashed([{"bias": 1.0}], 1).indices  # the column of the feature that every word has


def _sample(texts: Corpus) -> range:
    return range(0, len(texts), sum(map(len, texts.tokens)) // SAMPLE + 1)


def _are_sentences(texts: Corpus) -> bool:
    """Whether most instances are one sentence, as those of a curated corpus are."""
    cuts = [any(sentence_starts(texts.text[i], texts.offsets[i], "en")) for i in _sample(texts)]
    return 4 * sum(cuts) < len(cuts)


def _check_tokens(texts: Corpus, tokenizer: Tokenizer, *, is_training: bool) -> None:
    """Refuse tokens that were cut in another way: the tagger would fail on them without an error.

    Those of a curated corpus pass, though they keep "U.S." and "well-known" whole. One address can
    be dozens of tokens, so only the training data is large enough to compare their number.
    """
    words: list[str] = []
    own: list[str] = []
    for i in _sample(texts):
        words += texts.tokens[i]
        own += [texts.text[i][a:b] for a, b in tokenize(texts.text[i], tokenizer, limited=False)]
    known = set(own)
    attached = [word for word in words if word not in known and _ATTACHED.search(word)]
    clauses = list(filter(_CLAUSE.search, words))
    n_apart = words.count(",") + words.count(".")
    n_words, n_own = (sum(map(bool, map(_WORD.search, tokens))) for tokens in (words, own))
    if len(attached) > max(0.02 * len(words), min(n_apart, 20), 2):
        fault = f"tokens such as {attached[0]!r:.40} keep their punctuation"
    elif tokenizer == "words" and len(clauses) > max(0.1 * len(words), 2):
        fault = f"tokens such as {clauses[0]!r:.40} are cut into characters in extract"
    elif is_training and _n_attached(own) > 0.02 * len(own) + 2 and not _n_attached(words):
        fault = "its punctuation stands apart, and in extract it does not"
    elif is_training and not 0.95 * n_words - 20 < n_own < 2 * n_words + 100:
        fault = f"text that has {n_words:,} words here has {n_own:,} in extract"
    else:
        return
    name = repr(tokenizer) if isinstance(tokenizer, str) else "tagger.tokenizer"
    raise ValueError(
        f"X is not cut as the Tagger cuts text: {fault}. Read raw text with alcore.read(..., "
        f"tokenizer={name}), or give the Tagger the tokenizer that cut it, such as "
        "tokenizer='whitespace'"
    )


def _n_attached(tokens: list[str]) -> int:
    return sum(bool(_ATTACHED.search(token)) for token in tokens)
