"""The whole way from raw text to spans, and from the names that a user gives to labels."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from functools import cached_property
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from alcore._utils.arrays import Floats
from alcore._utils.checks import check_pool, positive
from alcore.base.instances import Batch
from alcore.base.problem import Problem
from alcore.base.spaces import UNKNOWN
from alcore.base.splits import gold_labels, known_span_f1
from alcore.base.structure import listed
from alcore.base.words import WordBatch
from alcore.constraints import Constraint
from alcore.data.corpus import Corpus
from alcore.data.sentences import language_of
from alcore.data.spans import OUTSIDE, split_label
from alcore.data.tokenizing import OLD_WORDS, Tokenizer, tokenize
from alcore.learners.likelihood import Probabilistic
from alcore.structures.chain import Chain
from alcore.structures.sequence_rules import BIO
from alcore.text.extracting import (
    Extracted,
    SureSpan,
    TextSpan,
    TextSpans,
    calibration_for,
    groups_of_passages,
    passage_corpus,
    sure_spans,
)
from alcore.text.features import TextEncoder
from alcore.text.suggestions import as_sources
from alcore.text.training import WordWeights, build_on, train, transitions, widened

_PREFIXES = "B-", "I-"


class Tagger(Probabilistic):
    """Finds entities or fields in text, and learns from few and partial labels.

    `X` is a corpus or lists of tokens: the tagger makes its own features.

    Args:
        labels: the types of entity, such as `["PER", "ORG"]`, or their IOB2 labels.
        encoder: a pretrained encoder's name on the Hugging Face hub, or its folder.
        fields: whether `labels` are plain labels of words, as a citation's fields are. A span is
            then a run of one label, and "O" is a label only if it is listed.
        constraints: declarative constraints, beside the IOB2 scheme's own.
        suggestions: what is known already, which never counts as an answer: a dict from a type to
            its names and compiled patterns, a corpus with another model's labels, or a list of
            such sources. Each is trusted as far as the answers bear it out.
        tokenizer: how `extract` cuts a text into tokens, as in `read`.
        sentences: whether `extract` cuts a text into sentences, as in `read`. By default it cuts
            as the training data was cut.
        C: the variance of the weights' Gaussian prior.
    """

    reads_text = True
    encoder_: TextEncoder
    _earlier: "Tagger | None" = None  # what the next training builds on

    def __init__(
        self,
        labels: Iterable[str],
        *,
        encoder: str | PathLike[str] | None = None,
        fields: bool = False,
        constraints: Iterable[Constraint] = (),
        suggestions: Any = (),
        tokenizer: Tokenizer = "words",
        sentences: bool | str | None = None,
        C: float = 10.0,
    ) -> None:
        if hasattr(labels, "columns"):
            raise ValueError("labels must be a list of names, not a table; pass one of its columns")
        self.labels = labels if isinstance(labels, list | str) else listed(labels)
        self.encoder = encoder
        self.fields = fields
        self.constraints = constraints if isinstance(constraints, list) else tuple(constraints)
        self.suggestions = as_sources(suggestions)
        self.tokenizer = tokenizer
        self.sentences = sentences
        self.C = C
        self._check_names()

    @cached_property
    def structure(self) -> Chain:  # type: ignore[override]
        """The labels of words, and their rules."""
        rules = self.constraints if self.fields else dict.fromkeys([BIO(), *self.constraints])
        return Chain(word_labels(self.labels, self.fields), constraints=rules)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("labels", "fields", "constraints"):
            self.__dict__.pop("structure", None)
        if name == "encoder" and isinstance(value, PathLike):
            value = fspath(value)
        # An encoder may move, since its revision proves it the same. It cannot come or go.
        fitted = self.__dict__.pop("encoder_", None) if name == "encoder" else None
        if fitted and (value is None) == (fitted.pretrained is None):
            self.encoder_ = copy(fitted)
            self.encoder_.pretrained = _located(value)
        if name == "tokenizer" and "encoder_" in self.__dict__:
            self.encoder_ = copy(self.encoder_)
            self.encoder_.tokenizer = value
        super().__setattr__(name, value)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"sentences": None} | state)
        if "sentences" not in state and self.tokenizer == "words":  # an older pickle
            self.tokenizer = OLD_WORDS

    def __sklearn_clone__(self) -> Self:
        twin: Self = super().__sklearn_clone__()
        if self._earlier is not None:
            twin._earlier = self._earlier
        return twin

    def fit(self, X: Any, y: Iterable[Sequence[Any]] | None = None) -> Self:
        """Learn from labels, in which `None` means unknown; by default from a corpus's own.

        A corpus's predicted labels count as unknown, and its audited instances are left out.
        """
        labels = gold_labels(X, y)[0]
        if isinstance(X, Corpus) and len(labels) == len(X):
            X, labels = _without_audit(X, labels)
        return super().fit(X, labels)

    def score(self, X: Any, y: Iterable[Sequence[Any]] | None = None) -> float:
        """F1 of whole spans where the labels are known; by default a corpus's given or audited."""
        gold, predicted = list(map(list, gold_labels(X, y)[1])), self.predict(X)
        lengths = np.array(list(map(len, predicted)), np.int64)
        if (self.structure.values(gold, lengths, foreign=True) == UNKNOWN).all():
            raise ValueError("y has no labels to score against")
        return known_span_f1(gold, predicted)

    def extract(self, texts: Iterable[str]) -> Extracted:
        """A list of spans for each raw text, which may be a whole document.

        A span has `start`, `end`, `label`, `text` and `confidence`. A notebook shows the result as
        the texts with their spans highlighted.
        """
        check_is_fitted(self, "encoder_")
        if isinstance(texts, str):
            raise ValueError("extract takes a list of texts; for one, use extract([text])[0]")
        if isinstance(texts, Mapping | Corpus) or hasattr(texts, "columns"):
            raise ValueError(
                f"extract takes a list of texts, not a {type(texts).__name__}; pass one column, "
                "such as table['text'], or corpus.text"
            )
        texts = list(texts)
        for i, text in enumerate(texts):
            if not isinstance(text, str):
                raise ValueError(f"texts[{i}] must be a string, not {text!r:.60}")
        found = Extracted(map(TextSpans, texts))
        for group in groups_of_passages(texts, self.tokenizer, self.language):
            batch = self.encoder_.encode(passage_corpus(texts, group), cache=False)
            for passage, own in zip(group, self.spans_of(batch), strict=True):
                i, places = passage.number, passage.places
                for first, last, kind, confidence in own:
                    start, end = places[first][0], places[last - 1][1]
                    found[i].append(TextSpan(start, end, kind, texts[i][start:end], confidence))
        return found

    @property
    def language(self) -> str | None:
        """The language by whose rules `extract` cuts sentences; `None` if it does not cut them."""
        return self.encoder_.language if self.sentences is None else language_of(self.sentences)

    def continued(self) -> Self:
        """An unfitted tagger whose next training builds on this one, as its clones' does."""
        self.check_fitted()
        self.check_shapes()
        template: Self = clone(self).set_params(encoder=self.encoder_.pretrained)
        template._earlier = copy(self)
        return template

    def with_more_labels(self, new: list[Any]) -> Self:
        """An unfitted tagger that has these types or labels too."""
        labels = [*self.labels, *new] if self.fields else extended(list(self.labels), new)
        wider: Self = clone(self).set_params(labels=labels)
        wider._check_names()
        return wider

    def _check_names(self) -> None:
        labels = word_labels(self.labels, self.fields)
        if self.fields:
            check_fields(labels)

    def spans_of(self, batch: Batch) -> list[list[SureSpan]]:
        problem = Problem(self.structure, batch)
        scores = problem.masked(self.local_scores(batch))
        return sure_spans(problem, scores, self.joint_, self.calibration_)

    def check_params(self) -> None:
        super().check_params()
        positive("C", self.C)
        tokenize("", self.tokenizer)
        language_of(self.sentences or False)
        if not isinstance(self.encoder, str | PathLike | None):
            raise ValueError(f"encoder must be a name, a folder or None, not {self.encoder!r:.60}")

    def check_shapes(self) -> None:
        """Kernels do not check their indices, so the weights must fit the labels."""
        labels = list(self.structure.labels)
        if labels != self.classes_:
            raise ValueError(
                f"the tagger was fitted for {self.classes_}, not {labels}; fit it again"
            )
        widths = {table.shape[1:] for table in self._weights[1:]}
        fits = widths == {(len(labels),)} and len(self.weights_) == len(self.columns_)
        if not (fits and self.joint_.shape == (self.structure.n_joint,)):
            raise ValueError("the weights do not fit the labels and features")

    def new_encoder(self) -> TextEncoder:
        self._check_names()
        self.check_params()
        sources = as_sources(self.suggestions)
        given = _located(self.encoder), self.structure.labels, sources, self.tokenizer
        if self._earlier is None:
            encoder = TextEncoder(*given)
        else:
            fitted = self._earlier.encoder_
            fixed = fitted.revision, fitted.mean, fitted.spread
            encoder = TextEncoder(*given, *fixed, True, fitted.recipe, language=fitted.language)
        encoder.checks_tokens = encoder.learns_cuts = True
        return encoder

    def _train(self, problem: Problem) -> None:
        labels, earlier = list(self.structure.labels), self.__dict__.pop("_earlier", None)
        self.joint_, self.classes_ = transitions(labels), labels
        if earlier is None:
            found = train(problem, self.joint_, self.C)
        else:
            n_old, old = len(earlier.classes_), list(earlier.encoder_.sources)
            places = [old.index(x) if x in old else None for x in as_sources(self.suggestions)]
            start = widened(earlier._weights, n_old, labels, places)
            found = build_on(start, n_old, problem, self.C)
        self.columns_, self.weights_, self.vector_weights_, self.suggestion_weights_ = found
        n_labels = int(np.count_nonzero(problem.known != UNKNOWN))
        self.calibration_ = calibration_for(
            n_labels, bool(self.encoder), self.fields, earlier and earlier.calibration_
        )

    @property
    def _weights(self) -> WordWeights:
        return WordWeights(
            self.columns_, self.weights_, self.vector_weights_, self.suggestion_weights_
        )

    def local_scores(self, batch: Batch) -> Floats:
        assert isinstance(batch, WordBatch)
        self.check_shapes()
        return self._weights.scores(batch)


def _without_audit(texts: Corpus, y: list[Any]) -> tuple[Corpus, list[Any]]:
    """Audited instances become empty, so that the others keep their numbers in any error."""
    audited = {i for i, sources in enumerate(texts.sources) if "audit" in sources}
    if not audited:
        return texts, y
    if len(audited) == len(texts):
        raise ValueError(
            "the whole corpus is an audit, which is kept out of training; to learn from it and "
            "give up its scores, call fit(corpus.tokens, corpus.y)"
        )

    def emptied(rows: list[Any]) -> list[Any]:
        return [row[:0] if i in audited else row for i, row in enumerate(rows)]

    tokens, text, offsets = emptied(texts.tokens), emptied(texts.text), emptied(texts.offsets)
    return texts.changed(tokens=tokens, text=text, offsets=offsets), emptied(y)


def _located(encoder: str | PathLike[str] | None) -> str | None:
    """A name as it is, and a folder by a path that holds wherever the model file is opened."""
    if encoder is None:
        return None
    folder = Path(encoder).expanduser()
    return str(folder.resolve()) if folder.is_dir() else fspath(encoder)


def word_labels(names: Any, fields: bool) -> list[str]:
    """The labels for types of entity, for their IOB2 labels, or for fields."""
    if isinstance(names, str) or not all(isinstance(x, str) and x for x in names):
        raise ValueError(f"labels must be a list of names such as 'PER', not {names!r:.60}")
    labels = list(names) if fields else _iob2(_types(names))
    check_pool((), len(labels))
    return labels


def check_fields(names: list[str]) -> None:
    """Refuse a field whose name would be read as a place in a span, and lose its beginning."""
    is_scheme = _are_iob2(names) and all(x == OUTSIDE or x.startswith(_PREFIXES) for x in names)
    for name in [] if is_scheme else names:
        if split_label(name)[0]:
            raise ValueError(
                f"the field {name!r} would be read as a label of a scheme such as IOB2; "
                f"rename it, say to {name.lower()!r}"
            )


def check_pairs(labels: list[Any]) -> None:
    """Refuse to add a name such as B-cell, which `extended` takes for a label of the type cell."""
    for name in labels:
        is_prefixed = isinstance(name, str) and name.startswith(_PREFIXES)
        if is_prefixed and not {f"B-{name[2:]}", f"I-{name[2:]}"} <= set(labels):
            raise ValueError(
                f"{name!r} may be a type, or a label of the type {name[2:]!r}; "
                f"add {name[2:]!r}, or both 'B-{name}' and 'I-{name}'"
            )


def extended(names: list[str], new: list[Any]) -> list[str]:
    """What a tagger of entities takes for more types, or for more IOB2 labels."""
    word_labels(new, fields=True)
    kinds = [*_types(names), *(x[2:] if x.startswith(_PREFIXES) else x for x in new)]
    are_plain = all(kind not in (OUTSIDE, "") and not kind.startswith(_PREFIXES) for kind in kinds)
    return list(dict.fromkeys(kinds)) if are_plain else _iob2(kinds)


def _are_iob2(names: list[str]) -> bool:
    """Names stand for themselves, unless "O" or a pair such as B-X and I-X is among them."""
    listed = set(names)
    return OUTSIDE in listed or any(x.startswith("B-") and f"I-{x[2:]}" in listed for x in listed)


def _types(names: list[str]) -> list[str]:
    if not _are_iob2(names):
        if names and all(name.startswith(_PREFIXES) for name in names):
            raise ValueError(
                f"labels such as {names[0]!r} may be types, or IOB2 labels. For the type "
                f"{names[0][2:]!r} list that; for this name, 'B-{names[0]}' and 'I-{names[0]}'"
            )
        return list(names)
    rest = [name for name in names if name != OUTSIDE]
    for name in rest:
        if not name.startswith(_PREFIXES) and name not in ("B", "I"):
            raise ValueError(
                f"labels mixes IOB2 labels, such as 'O' for the words outside all entities, with "
                f"{name!r}. List only the types of entity, and give a type 'O' a longer name"
            )
    return [name[2:] for name in rest]


def _iob2(kinds: Iterable[str]) -> list[str]:
    labels = [f"{p}-{kind}" if kind else p for kind in dict.fromkeys(kinds) for p in "BI"]
    if not labels:
        raise ValueError("labels must name at least one type of entity, such as 'PER'")
    return [OUTSIDE, *labels]
