"""A pool's text as one run of letters, which is the same however it is cut, wrapped or composed."""

import hashlib
from bisect import bisect_right
from collections import defaultdict
from itertools import accumulate
from unicodedata import normalize

import regex

from alcore._utils.json_lines import Record
from alcore.data.corpus import Corpus

_UNSEEN = regex.compile(r"[\s\x1c-\x1f\p{Cf}]+")


def letters(text: str) -> str:
    """The characters that show, with their accents apart."""
    return "".join(text.split()) if text.isascii() else _UNSEEN.sub("", normalize("NFD", text))


class Letters:
    """The letters of a corpus's documents, one document after another.

    Attributes:
        documents: each of those once.
        texts: the letters of each.
        firsts: where each begins in the whole run.
        owner: for each instance, the number of its document.
        starts: for each instance, where it begins in the whole run.
    """

    def __init__(self, corpus: Corpus) -> None:
        self.corpus, origins = corpus, corpus.origins
        self.documents = list(dict.fromkeys(origin.document for origin in origins))
        numbers = {document: d for d, document in enumerate(self.documents)}
        self.owner = [numbers[origin.document] for origin in origins]
        self.texts = [letters(document.text) for document in self.documents]
        self.firsts = [0, *accumulate(map(len, self.texts))]
        self._copies: dict[str, list[int]] = defaultdict(list)
        for d, text in enumerate(self.texts):
            self._copies[_digest(text)].append(d)
        self.starts = [0] * len(corpus)
        order = sorted(range(len(corpus)), key=lambda i: (self.owner[i], origins[i].start))
        reached: dict[int, tuple[int, int]] = {}  # in each document, a character and its letter
        for i in order:
            d, start = self.owner[i], origins[i].start
            character, letter = reached.get(d, (0, self.firsts[d]))
            self.starts[i] = letter + len(letters(self.documents[d].text[character:start]))
            reached[d] = start, self.starts[i]
        at = {self.starts[i]: i for i in reversed(order) if corpus.tokens[i]}
        self._order = [at[start] for start in sorted(at)]

    def instances(self, start: int, stop: int) -> list[int]:
        """The instance at `start` or else before it, and those that begin before `stop`."""
        a, b = (
            bisect_right(self._order, k, key=self.starts.__getitem__) for k in (start, stop - 1)
        )
        return self._order[max(a - 1, 0) : b]

    def tokens(self, i: int) -> list[range]:
        """The letters of each token of instance i."""
        text, character, letter, found = self.corpus.text[i], 0, self.starts[i], []
        for start, end in self.corpus.offsets[i]:
            first = letter + len(letters(text[character:start]))
            character, letter = end, first + len(letters(text[start:end]))
            found.append(range(first, letter))
        return found

    def anchor(self, position: int) -> Record:
        """How a log names a place: by its document's letters, and how many of them come before."""
        d = min(bisect_right(self.firsts, position), len(self.texts)) - 1
        name, digest = self.documents[d].id, _digest(self.texts[d])
        return {
            "document": name if isinstance(name, str | int) else str(name),
            "digest": digest,
            "copy": self._copies[digest].index(d),
            "after": position - self.firsts[d],
        }

    def position(self, anchor: Record) -> int | None:
        """The place that an anchor names, if the pool has a document of those letters."""
        if not (copies := self._copies.get(anchor.get("digest", ""))):
            return None
        name = anchor.get("document")
        named = (d for d in copies if isinstance(name, str) and self.documents[d].id == name)
        d = next(named, copies[min(anchor["copy"], len(copies) - 1)])
        return int(self.firsts[d] + anchor["after"])


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]
