"""The data that a user hands to an `ActiveLearner`, and the digests that tie a log to it."""

import base64
import hashlib
import json
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from alcore._utils.arrays import Flags, Floats, Ints
from alcore._utils.json_lines import Record
from alcore._utils.process import collector_paused
from alcore.annotation.pool.letters import Letters, letters
from alcore.annotation.pool.scenes import Scene, with_scenes
from alcore.base.encoding import check_sparse
from alcore.base.feature_dicts import OnDemand
from alcore.base.instances import Instance
from alcore.base.learner import Learner
from alcore.base.splits import gold_labels
from alcore.data.corpus import Corpus, as_corpus
from alcore.data.features.tokens import token_features
from alcore.structures.chain import Chain
from alcore.structures.segments import Segments

_MOST_HASHES = 2_000_000  # which fit on one line of a log
_TOKEN_SHOWN = 80  # the characters of an answered token that a log records
_MOST_CONTEXT = 2_000_000  # characters, which fit on one line of a log


@dataclass(frozen=True)
class Data:
    """Instances with their first labels and text. Without `X`, the text gives the features."""

    X: list[Any] | None
    y: list[Sequence[Any]]
    text: Corpus | None
    lengths: list[int]
    scenes: list[Scene | None]  # for an instance whose tokens are not all there is to show
    _memo: dict[Any, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    @classmethod
    def of(cls, X: Any, y: Iterable[Any] | None, text: Any, model: Learner) -> "Data":
        """Check the arguments against each other, before any feature is computed."""
        scenes = None
        if model.reads_text and not isinstance(X, Corpus):
            X = as_corpus(_sentences(X))
        if isinstance(X, Corpus):
            if text is not None:
                raise ValueError("X is a corpus, which is its own text; leave out text=")
            X, text = None, X
            with collector_paused():
                lengths, y = list(map(len, text.tokens)), text.y if y is None else y
        elif sparse.issparse(X) or isinstance(X, str | Mapping) or hasattr(X, "columns"):
            raise ValueError(
                f"X must be a sequence of instances, not one {type(X).__name__}; "
                "for a file or a table of text, pass alcore.read(it)"
            )
        else:
            X = list(X)
            lengths = [_length(i, x) for i, x in enumerate(X)]
            if text is not None:
                text, scenes = with_scenes(text, model.structure, lengths)
        if text is not None:
            if len(text) != len(lengths):
                raise ValueError(f"X has {len(lengths)} instances but text has {len(text)}")
            for i, (n, tokens) in enumerate(zip(lengths, text.tokens, strict=True)):
                if n != len(tokens):
                    raise ValueError(f"X[{i}] has {n} variables but {len(tokens)} tokens of text")
        if not sum(lengths):
            raise ValueError("there is nothing to label: X has no variables")
        y = [None] * len(lengths) if y is None else list(y)
        if len(y) != len(lengths):
            raise ValueError(f"X has {len(lengths)} instances but y has {len(y)}")
        with collector_paused():
            y = list(map(_row, y, lengths))
            if text is not None and all(isinstance(row, list) for row in y):
                y = gold_labels(text, y)[1]  # without the guesses, if these are the text's own
            return cls(X, y, text, lengths, scenes or [None] * len(lengths))

    def __add__(self, more: "Data") -> "Data":
        if (self.X is None, self.text is None) != (more.X is None, more.text is None):
            form = "a corpus" if self.X is None else f"features with{'out' * (not self.text)} text="
            raise ValueError(f"added data must come in the same form as the first: {form}")
        if (
            self.X is None
            and len({not data.text or not data.text.tags for data in (self, more)}) > 1
        ):
            raise ValueError("added data must have tags if the first has them, and only then")
        X = None if self.X is None or more.X is None else self.X + more.X
        text = None if self.text is None or more.text is None else self.text + more.text
        return Data(
            X, self.y + more.y, text, self.lengths + more.lengths, self.scenes + more.scenes
        )

    @cached_property
    def shown(self) -> Corpus:
        """The text. Without any, a variable's position stands for it."""
        return self.text or as_corpus([list(map(str, range(n))) for n in self.lengths])

    def inputs(self, model: Learner) -> Any:
        """What a model's encoder takes."""
        if model.reads_text and self.text is None:
            raise ValueError("a Tagger needs the pool's tokens; pass them as text=")
        return self.text if model.reads_text else self.features()

    def originals(self, model: Learner) -> Ints:
        """For each instance, the first one that is the same. Without text, none has a copy.

        The text of a sequence is all of it. Another structure's may be a part, such as a query's
        documents, so its features must be the same too.
        """
        if self.text is None:
            return np.arange(len(self.lengths))
        keys: list[Any] = list(map(tuple, self.text.tokens))
        if self.X is not None:
            is_sequence, counts = isinstance(model.structure, Chain | Segments), Counter(keys)
            for i, x in enumerate(self.X):
                if counts[keys[i]] > 1:
                    keys[i] = keys[i], _shape(x), is_sequence or _content(x, "parts")
        first: dict[Any, int] = {}
        return np.array([first.setdefault(key, i) for i, key in enumerate(keys)])

    def audited(self) -> Flags:
        """For each instance, whether the text marks it as an audit's."""
        sources = self.text.sources if self.text else [[]] * len(self.lengths)
        return np.array(["audit" in row for row in sources])

    def words(self, i: int, variables: Iterable[int]) -> list[str]:
        """The text of some variables of instance i; without any, their positions."""
        return [self.text.tokens[i][t] if self.text else f"#{t}" for t in variables]

    def about(self, i: int, variables: list[int]) -> Record:
        """How a record names some variables."""
        about: Record = {"instance": i, "variables": variables}
        if self.text is not None:
            about["tokens"] = [word[:_TOKEN_SHOWN] for word in self.words(i, variables)]
        return about

    def whole(self, i: int) -> Record:
        """How a record names all the variables of an instance, without labels."""
        return self.about(i, list(range(self.lengths[i]))) | {"labels": [None] * self.lengths[i]}

    @cached_property
    def letters(self) -> Letters | None:
        """The text, if the variables are its words."""
        with collector_paused():
            return None if self.text is None or any(self.scenes) else Letters(self.text)

    def quote(self, i: int) -> Record:
        """What lets a log find an instance again: its words in their document, or its checksum."""
        if (pool := self.letters) and len(pool.corpus.text[i]) <= _MOST_CONTEXT:
            return {"context": pool.corpus.tokens[i], "anchor": pool.anchor(pool.starts[i])}
        of = self._known_by
        checksum = self.hashes(of)[i]
        return {"anchor": {"of": of, "hash": checksum, "copy": self.copies(of)[checksum].index(i)}}

    def hashes(self, of: str) -> list[int]:
        """The checksum of each instance's "tokens", "features" or "parts"."""
        if ("hashes", of) not in self._memo:
            self._memo["hashes", of] = list(map(zlib.crc32, self._contents(of, slice(None))))
        return self._memo["hashes", of]

    def copies(self, of: str) -> dict[int, list[int]]:
        """The instances that have each of those checksums."""
        if ("copies", of) not in self._memo:
            copies: dict[int, list[int]] = self._memo.setdefault(("copies", of), {})
            for i, checksum in enumerate(self.hashes(of)):
                copies.setdefault(checksum, []).append(i)
        return self._memo["copies", of]

    def hash_fractions(self, salt: str, *, by_tokens: bool = False) -> Floats:
        """For each instance a number from 0 to 1, as if at random, but the same on any machine.

        It depends on its letters alone, or `by_tokens` on those; without text, on its place.
        """
        if self.text is None:
            return fractions_of(salt, map(str, range(len(self.lengths))))
        if self.letters and not by_tokens:
            return fractions_of(salt, map(letters, self.text.text))
        return fractions_of(salt, map(bytes.decode, self._contents("tokens", slice(None))))

    @collector_paused()
    def features(self) -> list[Any]:
        if self.text is None or self.X is not None:
            return self.X or []
        tags: list[Any] = self.text.tags or [None] * len(self.text)
        return [
            OnDemand(len(x), token_features, x, own)
            for x, own in zip(self.text.tokens, tags, strict=True)
        ]

    def identity(self) -> Record:
        """What a log records of this data. Text stands for it, so that the features may change."""
        digest, hashes = hashlib.sha256(), []
        for content in self._contents(self._known_by, slice(None)):
            digest.update(content)
            hashes.append(zlib.crc32(content))
        self._memo["hashes", self._known_by] = hashes
        identity = {
            "instances": len(hashes),
            "of": self._known_by,
            "digest": digest.hexdigest()[:32],
        }
        if len(hashes) <= _MOST_HASHES:
            identity["hashes"] = base64.b64encode(np.array(hashes, "<u4").tobytes()).decode()
        return identity

    def matching(self, parts: Sequence[Record]) -> int:
        """How many instances this begins with that are whole parts of a log's data."""
        first = 0
        for part in parts:
            digest = hashlib.sha256()
            for content in self._contents(part.get("of"), slice(first, first + part["instances"])):
                digest.update(content)
            if digest.hexdigest()[:32] != part["digest"]:
                break
            first += part["instances"]
        return first

    @cached_property
    def _known_by(self) -> str:
        has_parts = any(map(_has_part_features, self.X or ()))
        return "tokens" if self.text is not None else "parts" if has_parts else "features"

    def _contents(self, of: str | None, which: slice) -> Iterator[bytes]:
        """What a digest covers of each instance."""
        if of == "tokens" and self.text is not None:
            for tokens, scene in zip(self.text.tokens[which], self.scenes[which], strict=True):
                target = (scene or {}).get("target")  # a link means nothing without both sentences
                yield json.dumps(tokens if target is None else [tokens, target]).encode()
        elif of in ("features", "parts"):
            yield from (_content(x, of) for x in self.features()[which])


def instance_hashes(part: Record) -> list[int]:
    """The checksum of each instance of a log's part of data; none if it has no sound ones."""
    try:
        return np.frombuffer(base64.b64decode(part["hashes"]), "<u4").tolist()
    except (KeyError, TypeError, ValueError):
        return []


def fractions_of(salt: str, texts: Iterable[str]) -> Floats:
    """For each text a number from 0 to 1, as if at random."""
    salted = (f"{salt}\0{text}".encode(errors="surrogatepass") for text in texts)
    return np.array([int.from_bytes(hashlib.sha256(x).digest()[:6]) for x in salted]) / 2**48


def _sentences(X: Any) -> list[Any]:
    rows = [] if isinstance(X, str | Mapping) or hasattr(X, "columns") else list(X)
    are_lists = all(isinstance(x, Collection) and not isinstance(x, str | Mapping) for x in rows)
    if not (rows and are_lists and all(isinstance(word, str) for x in rows for word in x)):
        raise ValueError(
            "a Tagger makes its own features, so X must be a corpus or lists of tokens, "
            f"not {X!r:.60}; for raw texts, pass alcore.read(texts, tokenizer='words')"
        )
    return rows


def _content(x: Any, of: str) -> bytes:
    content = _canonical(x.features if isinstance(x, Instance) else x)
    if of == "parts" and _has_part_features(x):
        content += x.pairs.astype("<i8").tobytes() + _canonical(x.part_features)
    return content


def _shape(x: Any) -> str:
    return repr((x.groups, x.allowed)) if isinstance(x, Instance) else ""


def _row(labels: Any, n: int) -> Any:
    """A copy of one instance's labels, in which pandas' missing values are `None`."""
    if _is_missing(labels) or (isinstance(labels, tuple) and not labels):
        return [None] * n
    if isinstance(labels, list | tuple) or getattr(labels, "ndim", 0) == 1:
        return [None if label is None or _is_missing(label) else label for label in labels]
    return labels


def _is_missing(value: Any) -> bool:
    return value is None or value is pd.NA or (isinstance(value, float) and value != value)


def _length(i: int, x: Any) -> int:
    if isinstance(x, str):
        raise ValueError(f"X[{i}] is a string; for a list of texts, pass alcore.read(texts)")
    if isinstance(x, list) and x and isinstance(x[0], str):
        raise ValueError(f"X[{i}] holds strings; for lists of tokens, pass alcore.read(tokens)")
    for table in (x.features, x.part_features) if isinstance(x, Instance) else (x,):
        if sparse.issparse(table) and table.ndim == 2:
            check_sparse(i, table)  # SciPy would crash while the digest is taken
    try:
        return x.shape[0] if hasattr(x, "shape") else len(x)
    except (TypeError, IndexError):
        raise ValueError(f"X[{i}] must have a row of features for each variable") from None


def _has_part_features(x: Any) -> bool:
    return isinstance(x, Instance) and x.part_features is not None


def _canonical(x: Any) -> bytes:
    """The same bytes for the same features, in any process."""
    if sparse.issparse(x) or getattr(x, "ndim", 1) == 2:
        starts, columns, values = _entries(x)
        layout = np.concatenate([x.shape, starts, columns])
        return layout.astype("<i8").tobytes() + values.astype("<f8").tobytes()
    try:
        return json.dumps(list(x), sort_keys=True, default=_jsonable).encode()
    except TypeError:  # keys that JSON cannot write or sort
        return json.dumps(_named(list(x)), sort_keys=True, default=_jsonable).encode()


def _entries(x: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A matrix as sorted CSR arrays without zeros. Building a SciPy matrix is the slow way."""
    if type(x) is np.ndarray and x.dtype == np.float64:
        rows, columns = x.nonzero()
        return rows.searchsorted(np.arange(len(x) + 1)), columns, x[rows, columns]
    is_csr = sparse.issparse(x) and x.format == "csr"
    if not (is_csr and x.has_canonical_format and np.count_nonzero(x.data) == len(x.data) == x.nnz):
        x = sparse.csr_array(x, dtype=np.float64, copy=True)
        x.sum_duplicates()
        x.eliminate_zeros()
    return x.indptr, x.indices, x.data


def _named(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _named(item) for key, item in value.items()}
    return [_named(item) for item in value] if isinstance(value, list | tuple) else value


def _jsonable(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(map(str, value))
    return value.tolist() if hasattr(value, "tolist") else str(value)
