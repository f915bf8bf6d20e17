"""Exports in other tools' formats. Each writer returns what its format could not hold, in words."""

from collections.abc import Iterator
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

from alcore._utils.json_lines import json_line
from alcore.annotation.whole_spans import Labelled, whole_spans
from alcore.data.spans import OUTSIDE, span_labels, spans

_TYPELESS = "span"  # the type of the spans that bare B and I write
_FIRST_CHUNK = 10 << 20  # the bytes from which `datasets` tells the type of each column
_KEEP_ALL = "alcore's own .jsonl keeps them"


def write(format: str, corpus: Labelled, path: Path) -> list[str]:
    """Write a corpus in one of the `WRITERS`' formats."""
    for i, text in zip(corpus.numbers, corpus.text, strict=True):
        try:
            text.encode()
        except UnicodeEncodeError:
            raise _refused(f"instance {i} has half of a surrogate pair", format) from None
    for label in corpus.labels if format != "huggingface" else ():
        if not isinstance(label, str) or not label.strip():
            raise _refused(f"the label {label!r} is not a name", format)
    return WRITERS[format](corpus, path)


def _spacy(corpus: Labelled, path: Path) -> list[str]:
    """A `DocBin` with a `Doc` for each instance. spaCy has a value for a missing entity tag."""
    try:
        from spacy.tokens import Doc, DocBin
        from spacy.vocab import Vocab
    except ImportError:
        raise ImportError("a .spacy file needs spaCy: pip install 'alcore[spacy]'") from None
    vocab, docs, y = Vocab(), DocBin(["ENT_IOB", "ENT_TYPE"]), list(_iob2(corpus))
    if not any(map(any, y)):
        raise _refused("no instance has a label", "spacy", "pass predict=True for the model's")
    for i, tokens, offsets, tags in zip(
        corpus.numbers, corpus.tokens, corpus.offsets, y, strict=True
    ):
        if any(tags):
            if "" in tokens:
                raise _refused(f"instance {i} has an empty token", "spacy")
            spaces = [end < start for (_, end), (start, _) in pairwise(offsets)] + [False]
            docs.add(Doc(vocab, words=tokens, spaces=spaces, ents=tags))
    path.write_bytes(docs.to_bytes())
    if lost := _n_unknown(y) - _n_unknown(corpus.y):
        return [
            f"{lost} label(s) are written as missing, because their span may go on into an "
            f"unknown token, and spaCy would take it as whole; {_KEEP_ALL}"
        ]
    return []


def _two_columns(corpus: Labelled, path: Path) -> list[str]:
    """A token and its IOB2 label on each line."""
    kept, losses = _complete(corpus, "iob")
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for i, labels in kept.items():
            for token, label in zip(corpus.tokens[i], labels, strict=True):
                if f"{token} {label}".split() != [token, label] or token == "-DOCSTART-":
                    problem = f"instance {corpus.numbers[i]} has {token!r} labelled {label!r}"
                    raise _refused(problem, "iob")
                file.write(f"{token}\t{label}\n")
            file.write("\n")
    return losses


def _doccano(corpus: Labelled, path: Path) -> list[str]:
    """`text` and `label`. Any other field would come back from doccano unedited, and be stale."""
    kept, losses = _complete(corpus, "doccano")
    with path.open("wb") as file:
        for i, labels in kept.items():
            text, offsets = corpus.text[i], corpus.offsets[i]
            # doccano counts UTF-16 units, as JavaScript does.
            units = [0, *accumulate(1 + (character > "\uffff") for character in text)]
            found = [
                [units[offsets[a][0]], units[offsets[b - 1][1]], x] for a, b, x in spans(labels)
            ]
            file.write(json_line({"text": text, "label": found}))
    return losses


def _complete(corpus: Labelled, format: str) -> tuple[dict[int, list[Any]], list[str]]:
    """The instances with all their labels, for a format that would show an unknown one as "O"."""
    rows = enumerate(_iob2(corpus))
    kept = {i: labels for i, labels in rows if None not in labels and corpus.text[i].strip()}
    if not kept:
        advice = "export to .jsonl or .spacy, or pass predict=True to have the model fill them in"
        raise _refused("every instance has an unknown label", format, advice)
    if lost := sum(any(labels) for i, labels in enumerate(corpus.y) if i not in kept):
        return kept, [
            f"{lost} partly labelled instance(s) are left out, because this format cannot hold an "
            f"unknown label; {_KEEP_ALL}"
        ]
    return kept, []


def _hugging_face(corpus: Labelled, path: Path) -> list[str]:
    """`tokens`, `ner_tags` and `sources`, with null for unknown."""
    labels = corpus.labels
    if not any(all(isinstance(x, kind) for x in labels) for kind in (str, int)):
        raise _refused("the labels are not all strings or all whole numbers", "huggingface")
    is_typed = False
    with path.open("wb") as file:
        for tokens, y, marks in zip(corpus.tokens, corpus.y, corpus.sources, strict=True):
            is_typed = is_typed or (any(marks) and file.tell() < _FIRST_CHUNK)
            file.write(json_line({"tokens": tokens, "ner_tags": y, "sources": marks}))
        size = file.tell()
    if labels and not is_typed:
        return [
            "its first 10 MiB hold no label, so `datasets` cannot tell their type; "
            f"pass chunksize={size} to load_dataset"
        ]
    return []


def _iob2(corpus: Labelled) -> Iterator[list[Any]]:
    """The labels in IOB2, with `None` also for the tokens of a span that has an unknown end."""
    for i, labels in enumerate(corpus.y):
        found = [(a, b, kind or _TYPELESS) for a, b, kind, _ in whole_spans(corpus, i)]
        written = zip(labels, span_labels(found, len(labels)), strict=True)
        yield [None if new == OUTSIDE and old != OUTSIDE else new for old, new in written]


def _n_unknown(y: list[list[Any]]) -> int:
    return sum(labels.count(None) for labels in y)


def _refused(
    problem: str, format: str, advice: str = "export to alcore's own .jsonl"
) -> ValueError:
    return ValueError(
        f"{problem}, which the format {format!r} cannot hold, so nothing was written; {advice}"
    )


WRITERS = {"spacy": _spacy, "iob": _two_columns, "doccano": _doccano, "huggingface": _hugging_face}
