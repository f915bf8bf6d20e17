"""What the readers return: a `Corpus` of sequences with its `Reading`, or a `Bitext` of pairs."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from itertools import count, pairwise
from typing import Any, Generic, Self, TypeVar

import numpy as np
from scipy.optimize import linear_sum_assignment

from alcore._utils.checks import warn
from alcore.data.display import Marked, highlighted
from alcore.data.sentences import sentence_starts
from alcore.data.spans import is_prefixed, spans, split_label
from alcore.data.tokenizing import Offsets, composed, excerpt, spaced

SOURCES = ("given", "inferred", "predicted", "audit")
Links = set[tuple[int, int]]
Cell = TypeVar("Cell")


class _Made(list[Any]):
    """A column that was made from the others. A changed copy makes its own."""


@dataclass(frozen=True, slots=True)
class Document:
    """A text as it was given, with its line ends and accents untouched.

    Attributes:
        id: a file's path within its folder, a record's id, or else its position in the input. If
            another text has taken that id, it is followed by `#2`, `#3` and so on.
        text: the characters that offsets count.
        fields: what else its record held.
    """

    id: Hashable
    text: str = field(repr=False)
    fields: Mapping[Any, Any] = field(default_factory=dict, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Origin:
    """Where an instance lies: its text is `document.text[start : start + len(text)]`."""

    document: Document
    start: int = 0


def with_distinct_ids(origins: list[Origin]) -> list[Origin]:
    """The origins, with a new id for each document whose own belongs to an earlier text."""
    documents = dict.fromkeys(origin.document for origin in origins)
    if len(taken := {document.id for document in documents}) == len(documents):
        return origins
    renamed: dict[Document, Document] = {}
    numbers: dict[Hashable, Iterable[int]] = {}
    for document in documents:
        if document.id in numbers:
            names = (f"{document.id}#{n}" for n in numbers[document.id])
            name = next(name for name in names if name not in taken)
            renamed[document] = replace(document, id=name)
        numbers.setdefault(document.id, count(2))
    return [Origin(renamed.get(o.document, o.document), o.start) for o in origins]


def joined(texts: Sequence[str], ids: Iterable[Hashable]) -> list[Origin]:
    """The origins of texts that came without a document: those of an id make one, a line each."""
    lines: dict[Hashable, list[str]] = defaultdict(list)
    lengths: dict[Hashable, int] = defaultdict(int)
    places = []
    for text, name in zip(texts, ids, strict=True):
        places.append((name, lengths[name]))
        lines[name].append(text)
        lengths[name] += len(text) + 1
    documents = {name: Document(name, "\n".join(own)) for name, own in lines.items()}
    return [Origin(documents[name], start) for name, start in places]


@dataclass(frozen=True, repr=False)
class PerInstance:
    """Lists with one entry for each instance, which a slice or a list of positions cuts alike."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    @property
    def shape(self) -> tuple[int]:
        """With it, scikit-learn's `train_test_split` takes `[positions, ...]`."""
        return (len(self),)

    def __getitem__(self, index: slice | Iterable[int]) -> Self:
        if isinstance(index, tuple) and len(index) == 2 and index[1] is ...:
            index = index[0]
        if not isinstance(index, slice | Iterable):
            kind, first = type(self).__name__, next(iter(vars(self)))
            raise TypeError(
                f"index a {kind} by a slice or a list; one instance is {kind.lower()}.{first}[i]"
            )
        chosen = range(len(self))[index] if isinstance(index, slice) else list(index)
        if len(chosen) and all(isinstance(i, bool | np.bool_) for i in chosen):
            if len(chosen) != len(self):
                raise ValueError(f"the mask has {len(chosen)} entries for {len(self)} instances")
            chosen = np.flatnonzero(chosen).tolist()
        return self.changed(**{name: [c[i] for i in chosen] for name, c in self._columns().items()})

    def _columns(self) -> dict[str, Any]:
        """The lists that a part must inherit."""
        return {
            name: column
            for name, column in vars(self).items()
            if not isinstance(column, _Made | Reading | str | None)
        }

    def changed(self, **columns: Any) -> Self:
        """A copy with other columns. Unlike `dataclasses.replace`, it derives no missing one."""
        return type(self)(**vars(self) | columns)


@dataclass
class Reading:
    """How a corpus was read.

    Attributes:
        format: the format of the file, and the tool that wrote it if that shows.
        taken: the column or field that gave each thing, as in `{"labels": "ner_tags"}`.
        left: the other columns or fields.
        scheme: how the file writes its labels.
        notes: what the file decided, such as that some records were rejected.
        doubts: what was left out, or may surprise. Each of these was also a warning.
        skipped: the place and the fault of each record that `errors="skip"` left out.
        name: the file, as errors and warnings call it.
        errors: the argument of `read`.
    """

    format: str = ""
    taken: dict[str, Any] = field(default_factory=dict)
    left: list[Any] = field(default_factory=list)
    scheme: str | None = None
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    name: str = "the data"
    errors: str = "raise"

    def note(self, note: str) -> None:
        """Add a note, once."""
        if note not in self.notes:
            self.notes.append(note)

    def skip(self, error: ValueError) -> None:
        """Raise the error of one record, unless the user wants such records left out."""
        if self.errors != "skip":
            raise error from None
        self.skipped.append(str(error))

    def undecided(self, question: str) -> ValueError:
        """The error for a file that allows two readings. It names the argument that settles it."""
        return ValueError(f"{self.name}: {question}")

    def warn(self) -> None:
        """Tell the doubts to whoever called the reader."""
        for doubt in self.doubts:
            warn(f"{self.name}: {doubt}")

    def lines(self) -> list[str]:
        """The same in words."""
        rows = {
            "format": self.format,
            "taken": ", ".join(f"{role} from {_shown(name)}" for role, name in self.taken.items()),
            "left": ", ".join(map(_shown, self.left[:20])) + ", …" * (len(self.left) > 20),
            "scheme": self.scheme,
        }
        remarks = [f"note: {note}" for note in self.notes + self.doubts]
        return [f"{name}: {value}" for name, value in rows.items() if value] + remarks


def _shown(name: Any) -> str:
    return f"column {name}" if isinstance(name, int) else repr(name)


class _Derived(Generic[Cell]):
    """A field of a `Corpus` that, unless it is given, is made from the others when first used."""

    def __init__(self, make: "Callable[[Corpus], list[Cell]]") -> None:
        self.make = make

    def __repr__(self) -> str:
        return "None"  # what it means as a default, in a signature

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, corpus: "Corpus | None", owner: type) -> list[Cell]:
        if corpus is None:
            return None  # type: ignore[return-value]  # which `dataclass` takes as the default
        if vars(corpus).get(self.name) is None:
            vars(corpus)[self.name] = _Made(self.make(corpus))
        return vars(corpus)[self.name]

    def __set__(self, corpus: "Corpus", given: list[Cell] | None) -> None:
        vars(corpus)[self.name] = None if isinstance(given, _Made | _Derived) else given


@dataclass(frozen=True, repr=False)
class Corpus(PerInstance):
    """Sequences of tokens. `corpus[:100]` and `corpus[[3, 1]]` are corpora too.

    Attributes:
        tokens: the words of each sequence.
        y: their labels, with `None` for unknown.
        tags: their parts of speech or other tags, if the file has any.
        documents: for each sequence, the number of its document, if the file marks documents.
        text: the text as it was read, or else the tokens with a space between them.
        offsets: the start and the end of each token in it.
        sources: for each label "given", "inferred", "predicted" or "audit", and `None` where there
            is none; by default, all are given. An audit's label is a person's, but training must
            not see it.
        origins: the `Document` of each sequence, and where its text starts in that. Without raw
            text, as in CoNLL, a document is the texts of its sequences, a line each.
        language: the one by whose rules `read` has cut it into sentences, if it has.
        reading: what the reader understood of the file. Printing the corpus shows it.
    """

    tokens: list[list[str]]
    y: list[list[Any]]
    tags: list[list[str]] | None = None
    documents: list[int] | None = field(default=None, compare=False)
    _: KW_ONLY
    text: _Derived[str] = _Derived(lambda corpus: list(map(" ".join, corpus.tokens)))
    offsets: _Derived[Offsets] = _Derived(lambda corpus: list(map(spaced, corpus.tokens)))
    sources: _Derived[list[str | None]] = _Derived(lambda corpus: all_from("given", corpus.y))
    origins: _Derived[Origin] = field(
        default=_Derived(lambda c: joined(c.text, c.documents or range(len(c)))), compare=False
    )
    language: str | None = field(default=None, compare=False)
    reading: Reading | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        # A copy with other tokens or another text no longer lies in the documents of the original.
        if (origins := vars(self)["origins"]) is not None:
            places = zip(origins, self.text, strict=False)
            holds = (origin.document.text.startswith(text, origin.start) for origin, text in places)
            if len(origins) != len(self) or not all(holds):
                vars(self)["origins"] = None

    def _columns(self) -> dict[str, Any]:
        return super()._columns() | {"origins": self.origins}

    @property
    def labels(self) -> list[Any]:
        """The labels that occur, sorted."""
        return sorted({label for labels in self.y for label in labels} - {None}, key=str)

    @property
    def given(self) -> list[list[Any]]:
        """`y` without the guesses and the audit: the labels that people gave for training."""
        return [
            [label if mark in ("given", None) else None for label, mark in zip(*row, strict=True)]
            for row in zip(self.y, self.sources, strict=True)
        ]

    def __add__(self, more: "Corpus") -> "Corpus":
        return concatenated([self, more])

    def __repr__(self) -> str:
        sizes = f"{len(self)} sequences, {sum(map(len, self.tokens))} tokens"
        lines = [f"Corpus({sizes}, {len(self.labels)} labels)"]
        if self.reading is not None:
            n_spans = sum(len(spans(labels)) for labels in self.y)
            unknown = sum(label is None for labels in self.y for label in labels)
            counts = f"counts: {n_spans} spans, {unknown} unknown labels"
            lines += [counts, *self.reading.lines()]
        return "\n  ".join(lines)

    def _repr_html_(self) -> str:
        def marked(i: int) -> Marked:
            at, labels = self.offsets[i], self.y[i]
            found = spans(labels) if len(labels) == len(at) else []  # a tree's are of no tokens
            edges = [(at[a][0], at[b - 1][1], kind) for a, b, kind in found]
            return self.origins[i].document.id, self.text[i], edges

        return highlighted(map(marked, range(len(self))), len(self), repr(self))


def concatenated(parts: Sequence[Corpus]) -> Corpus:
    """The instances of several corpora, whose documents stay apart."""

    def column(name: str) -> Any:
        each = [getattr(part, name) for part in parts]
        if None in each or (each and all(isinstance(cells, _Made) for cells in each)):
            return None
        return [cell for cells in each for cell in cells]

    documents: list[int] = []
    free = None
    for part in parts if any(part.documents is not None for part in parts) else ():
        own = part.documents or range(len(part))
        shift = 0 if free is None else free - min(own, default=0)
        documents += [number + shift for number in own]
        free = max(own) + shift + 1 if own else free or 0
    return Corpus(
        **{name: column(name) for name in ("tokens", "y", "tags", "text", "offsets", "sources")},
        documents=documents or None,
        origins=with_distinct_ids([origin for part in parts for origin in part.origins]),
        language=next(filter(None, (part.language for part in parts)), None),
    )


def as_corpus(text: Corpus | Iterable[Sequence[str]]) -> Corpus:
    """A corpus as it is, or lists of tokens as one without labels."""
    if isinstance(text, Corpus):
        return text
    rows = list(text)
    if any(isinstance(row, str) for row in rows):
        raise ValueError("text must be a corpus or lists of tokens; see alcore.read")
    tokens = [composed(row) for row in rows]
    return Corpus(tokens, [[None] * len(row) for row in tokens])


def all_from(source: str, y: list[list[Any]]) -> list[list[str | None]]:
    """The `sources` of labels that all have the same one."""
    return [[None if label is None else source for label in row] for row in y]


def relabelled(corpus: Corpus, y: list[list[Any]]) -> Corpus:
    """The corpus with its labels respelt as `y`. One that has become unknown loses its source."""
    sources = [
        [None if label is None else source for label, source in zip(row, own, strict=True)]
        if None in row
        else own
        for row, own in zip(y, corpus.sources, strict=True)
    ]
    return corpus.changed(y=y, sources=sources)


def by_sentence(corpus: Corpus, language: str) -> Corpus:
    """Each sentence as an instance. No span is cut, and `documents` says what belonged together."""
    are_spans = is_prefixed(corpus.labels)
    pieces = []
    for i, offsets in enumerate(corpus.offsets):
        found, y = sentence_starts(corpus.text[i], offsets, language), corpus.y[i]
        starts = [t for t in found if not (are_spans and split_label(y[t])[0] in ("I", "E"))]
        pieces += [(i, a, b) for a, b in pairwise([0, *starts, len(offsets)]) if a < b]

    def cut(column: list[list[Any]]) -> list[list[Any]]:
        return [column[i][a:b] for i, a, b in pieces]

    excerpts = [excerpt(corpus.text[i], corpus.offsets[i][a:b]) for i, a, b in pieces]
    return Corpus(
        cut(corpus.tokens),
        cut(corpus.y),
        corpus.tags and cut(corpus.tags),
        [corpus.documents[i] if corpus.documents else i for i, _, _ in pieces],
        text=[text for text, _ in excerpts],
        offsets=[offsets for _, offsets in excerpts],
        sources=cut(corpus.sources),
        origins=[
            Origin(corpus.origins[i].document, corpus.origins[i].start + corpus.offsets[i][a][0])
            for i, a, _ in pieces
        ],
        language=language,
        reading=corpus.reading,
    )


@dataclass(frozen=True, repr=False)
class Bitext(PerInstance):
    """Pairs of sentences. `bitext[:100]` and `bitext[[3, 1]]` are bitexts too.

    Attributes:
        source, target: the words of each sentence.
        sure, possible: each pair's links, as (source position, target position) from 0.
    """

    source: list[list[str]]
    target: list[list[str]]
    sure: list[Links]
    possible: list[Links]

    @property
    def labels(self) -> range:
        """The positions that a target word has, for `Matching`."""
        return range(max(map(len, self.target), default=0))

    @property
    def y(self) -> list[list[int]]:
        """Each source word's target word, or -1: as many sure links as can be one to one.

        Where there is a choice, the links between longer words stay, as those carry the meaning.
        """
        return [*map(_one_to_one, self.source, self.target, self.sure)]

    def __repr__(self) -> str:
        return f"Bitext({len(self)} pairs, {sum(map(len, self.sure))} sure links)"


def _one_to_one(source: list[str], target: list[str], links: Links) -> list[int]:
    weights, y = np.zeros((len(source), len(target))), [-1] * len(source)
    for s, t in links:  # the last term breaks ties towards earlier words, on every machine alike
        weights[s, t] = 1e6 + min(len(source[s]), 20) * min(len(target[t]), 20) - (s + t) / 1e4
    for s, t in zip(*linear_sum_assignment(weights, maximize=True), strict=True):
        if weights[s, t]:
            y[s] = int(t)
    return y
