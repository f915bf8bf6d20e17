"""A pool of text that is too large to encode before the first question."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import sparse

from alcore._utils.arrays import Ints
from alcore.base.instances import Batch
from alcore.base.words import WordBatch
from alcore.data.corpus import Corpus
from alcore.text.features import WIDTH, TextEncoder, word_batch

SAMPLE = 8000  # words


@dataclass(frozen=True, eq=False, kw_only=True)
class TextOnDemand(Batch):
    """A batch without features. `take` encodes each instance when it is first wanted, and keeps it.

    Threads may take at the same time, and none waits for another's instances.

    Attributes:
        sample: random instances. They are encoded first, so the encoder's statistics are theirs,
            whatever is wanted later.
    """

    encoder: TextEncoder
    texts: Corpus
    originals: Ints
    sample: Ints
    _encoded: dict[int, tuple[np.ndarray, ...]] = field(default_factory=dict)

    @classmethod
    def of(cls, encoder: TextEncoder, texts: Corpus, originals: Ints) -> Self:
        """Check all the text, and encode the sample."""
        lengths = np.array(list(map(len, encoder.checked(texts).tokens)), np.int64)
        order = np.random.default_rng(0).permutation(len(lengths))
        sample = np.sort(order[: np.cumsum(lengths[order]).searchsorted(SAMPLE) + 1])
        offsets = np.append(0, np.cumsum(lengths))
        empty = sparse.csr_array((offsets[-1], 0))
        batch = cls(
            empty, offsets, {}, encoder=encoder, texts=texts, originals=originals, sample=sample
        )
        batch.encode(sample)
        return batch

    @property
    def same_text(self) -> Ints:
        return self.originals

    def encode(self, instances: Ints) -> None:
        """Have some instances ready, under one progress bar."""
        if not (new := [i for i in np.unique(instances).tolist() if i not in self._encoded]):
            return
        batch = self.encoder.encode_checked(self.texts[new])
        rows, sizes = batch.features, np.diff(batch.features.indptr)
        for i, (a, b) in zip(new, pairwise(batch.offsets.tolist()), strict=True):
            entries = slice(rows.indptr[a], rows.indptr[b])
            features = rows.data[entries], rows.indices[entries], sizes[a:b]
            self._encoded[i] = *features, batch.codes[a:b], batch.suggested[a:b]

    def take(self, instances: Ints) -> WordBatch:
        self.encode(instances)
        nothing = [array[:0] for array in self._encoded[self.sample[0]]]
        each = zip(nothing, *(self._encoded[i] for i in instances.tolist()), strict=True)
        data, columns, sizes, codes, suggested = map(np.concatenate, each)
        starts = np.append(0, np.cumsum(sizes)).astype(columns.dtype)
        rows = sparse.csr_array((data, columns, starts), (len(sizes), WIDTH))
        sentences = self.encoder.mended([self.texts.tokens[i] for i in instances.tolist()])
        return word_batch(sentences, rows, codes, suggested, instances)
