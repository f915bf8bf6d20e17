"""A batch whose variables are the words of sentences."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from alcore._utils.arrays import Floats, Ints
from alcore.base.instances import Batch
from alcore.base.spaces import UNKNOWN

STEPS = 24  # of a byte in one standard deviation of a vector's entries
_BLOCK = 256  # rows that are widened at once, which stay in the processor's cache


def sentence_digest(tokens: Iterable[Any]) -> str:
    """What tells a sentence from others, though it cannot be read from it."""
    text = normalize("NFC", "\0".join(map(str, tokens)))
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]


@dataclass(frozen=True)
class Digested:
    """The labels of a corpus without its text: a row for the digest of each sentence."""

    rows: dict[str, list[Any]] = field(repr=False)

    @classmethod
    def of(cls, sentences: Iterable[Sequence[str]], y: Iterable[Sequence[Any]]) -> Self:
        rows = {}
        for i, (tokens, row) in enumerate(zip(sentences, y, strict=True)):
            if len(tokens) != len(row):
                raise ValueError(f"suggestion {i} has {len(row)} labels for {len(tokens)} tokens")
            rows[sentence_digest(tokens)] = list(row)
        return cls(rows)

    def __sklearn_clone__(self) -> Self:
        return self


@dataclass(frozen=True, eq=False, kw_only=True)
class WordBatch(Batch):
    """Beside the sparse features, a byte for each dimension of each word's vector.

    Attributes:
        codes: `[word, dimension]`; there are no dimensions without a pretrained encoder.
        sentence: for each instance, a number that it shares with those of the same words.
        spelling: for each word, a number that it shares with those that are spelt alike.
        suggested: `[word, source]`, the label that each source of suggestions gives, or `UNKNOWN`.
    """

    codes: NDArray[np.int8]
    sentence: Ints
    spelling: Ints
    suggested: NDArray[np.int16]

    @property
    def has_suggestions(self) -> bool:
        return bool((self.suggested != UNKNOWN).any())

    @property
    def same_text(self) -> Ints:
        return self.sentence

    def vectors(self, words: Ints) -> NDArray[np.float32]:
        """The vectors of some words. Their length is about 1."""
        return self.codes[words] * self._unit

    def project(self, weights: Floats) -> Floats:
        """All the vectors times `weights`."""
        out = np.empty((len(self.codes), weights.shape[1]))
        scaled = (weights * self._unit).astype(np.float32)
        for first in range(0, len(out), _BLOCK):
            block = slice(first, first + _BLOCK)
            out[block] = self.codes[block].astype(np.float32) @ scaled
        return out

    def take(self, instances: Ints) -> "WordBatch":
        words = self.variables(instances)
        plain = super().take(instances)
        return WordBatch(
            plain.features,
            plain.offsets,
            plain.shapes,
            numbers=plain.numbers,
            codes=self.codes[words],
            sentence=self.sentence[instances],
            spelling=self.spelling[words],
            suggested=self.suggested[words],
        )

    @property
    def _unit(self) -> np.float32:
        return np.float32(1 / (STEPS * max(self.codes.shape[1], 1) ** 0.5))
