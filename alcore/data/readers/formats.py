"""The formats by name: `read` takes text from any file or table, and `write` exports it."""

import re
import warnings
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice, zip_longest
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from alcore._utils.checks import check_instances, one_of
from alcore._utils.files import spare_logs, unremembered
from alcore._utils.process import collector_paused
from alcore._utils.text import read_lines, trimmed
from alcore.data.readers import guessing, layouts, tables
from alcore.data.readers.brat import brat_items
from alcore.data.readers.conll import conll_corpus, write_iob
from alcore.data.readers.docbin import docbin_items, write_docbin
from alcore.data.readers.exports import write_conll, write_json_lines, write_table
from alcore.data.readers.fields import NAMES, Item, names_predictions
from alcore.data.readers.json_files import json_values, write_doccano, write_hugging_face
from alcore.data.readers.marks import UNITS
from alcore.data.readers.records import Options, collect
from alcore.data.readers.tagged import tagged_corpus
from alcore.data.readers.tools import flat_items
from alcore.data.readers.writing import Export, refused
from alcore.data.reading import Reading
from alcore.data.spans import OUTSIDE, SCHEMES, split_label
from alcore.data.spellings import counted, in_scheme, respelt, usual_spelling
from alcore.data.texts import ADVICE_TO_SPLIT, Texts, Tokenizer, as_texts, by_sentence, tokenize

_OF_CONLL = {"text": "word", "tokens": "word", "token": "word", "tags": "tag", "labels": "label"}
LabelNames = Sequence[Any] | Mapping[Any, Any]
_IGNORED_BY_TRANSFORMERS = "-100"
_UNKNOWN = ("-", "_", "")
# B-PER, a Markdown link such as [Oslo](LOC), or a bracket of semantic roles.
_LABEL_LIKE = re.compile(r"(^|[|/])[BI]-[A-Z]{3}\w*$|\w\]\([A-Z]{3,}\)|^\([A-Z][\w-]*\*")

OWN_WRITERS = {
    ".conll": write_conll,
    ".jsonl": write_json_lines,
    ".csv": write_table,
    ".tsv": write_table,
}
OTHER_WRITERS = {
    "spacy": write_docbin,
    "iob": write_iob,
    "doccano": write_doccano,
    "huggingface": write_hugging_face,
}
WITH_SOURCES = (*OWN_WRITERS, "huggingface")  # the formats that mark a prediction as one


def read(
    source: str | PathLike[str] | pd.DataFrame | Iterable[Any],
    *,
    format: str | None = None,
    columns: Mapping[str, Any] | None = None,
    tokenizer: Tokenizer = "whitespace",
    encoding: str | None = None,
    scheme: str | None = "auto",
    label_names: LabelNames | None = None,
    offsets: str | None = None,
    empty: str | None = None,
    errors: str = "raise",
    sentences: bool = False,
) -> Texts:
    """Read instances, with their labels if they have any. Print the result to see how.

    Where a file allows two readings, it is refused with the argument that settles it.

    Args:
        source: a file, plain or gzipped; a data frame; or a series or list of texts, of lists of
            tokens or of records like those of JSON Lines.
        format: "text" (an instance a line), "conll", "tagged", "jsonl", "csv" (any separator),
            "brat" or "spacy". By default it is told from the name and the content.
        columns: the fields to take, such as `{"text": "Title"}`; without a header, their numbers
            from 0. `{"labels": None}` reads no labels, and `"tags"` names parts of speech.
        tokenizer: "whitespace", "words" (which sets punctuation apart), "characters", or a function
            from a text to its tokens. These tokens are also cut where a span starts or ends.
        encoding: that of a file which is not in UTF-8, UTF-16 or UTF-32.
        scheme: "IOB1", "IOB2" or "BIOES" for the labels of spans, or `None` for them as they
            stand. "auto" is IOB2, but leaves tagged text and alcore's own exports as they are.
        label_names: the names of labels that are numbers, as a list or a dict.
        offsets: what the offsets of spans count: "characters", "utf-16", "tokens" or
            "tokens-inclusive". By default, the one that fits the words; a span that cuts a word
            is then refused, unless it quotes its text.
        empty: whether a record with an empty list of spans is "outside" all of them or "unknown".
            By default it is unknown, unless the file says that it was finished.
        errors: "skip" leaves out faulty records, and lists them in `.reading.skipped`.
        sentences: whether to cut each instance where its sentences end.

    Returns:
        A corpus with `.tokens`, `.y` (`None` where unknown), `.labels`, `.text`, `.offsets` and
        `.sources`. Spans become the labels `B-X`, `I-X` and `O`. Labels with a score, and those of
        a field of predictions, have the source "predicted".
    """
    one_of("format", format, (None, *guessing.SUFFIXES))
    one_of("scheme", scheme, ("auto", *SCHEMES, None))
    one_of("offsets", offsets, (None, *UNITS))
    one_of("empty", empty, (None, "outside", "unknown"))
    one_of("errors", errors, ("raise", "skip"))
    tokenize("", tokenizer)
    options = Options(_chosen(columns), tokenizer, offsets, empty, errors, sentences)
    reading = Reading()
    if isinstance(source, str | PathLike):
        reading.name = str(source)
        read_file = _file if callable(tokenizer) else collector_paused()(_file)
        corpus = read_file(Path(source).expanduser(), format, encoding, scheme, options, reading)
    else:
        corpus = _objects(source, options, reading)
    name = reading.name
    if not any(corpus.tokens):
        raise ValueError(f"{name} has no text" + "".join(f"; {x}" for x in reading.skipped[:1]))
    if options.chosen.get("labels", True) is None and options.chosen.get("spans") is None:
        corpus = _relabelled(corpus, [[None] * len(row) for row in corpus.y])
    elif "labels" not in reading.taken and format is None and not reading.scheme:
        _check_tokens(corpus, reading)
    if any(names_predictions(options.chosen.get(role)) for role in ("labels", "spans")):
        corpus = _as_predicted(corpus)
    if "alcore" not in reading.format and (n := sum(r.count("predicted") for r in corpus.sources)):
        reading.notes.append(f"{n} label(s) are a model's, so they are not in corpus.given")
    if label_names is not None:
        corpus = _named(corpus, label_names)
    if scheme == "auto":
        scheme = None if "alcore" in reading.format or reading.scheme else "IOB2"
    corpus = replace(_schemed(corpus, scheme, reading), reading=reading)
    corpus = by_sentence(corpus) if sentences else corpus
    check_instances(name, corpus.tokens, "split it" if sentences else ADVICE_TO_SPLIT)
    reading.warn()
    return corpus


def _chosen(columns: Mapping[str, Any] | None) -> dict[str, Any]:
    if not isinstance(columns, Mapping | None):
        raise ValueError(f"columns must be a dict such as {{'text': 'Title'}}, not {columns!r:.40}")
    chosen = {"labels" if role == "label" else role: x for role, x in (columns or {}).items()}
    for role, name in chosen.items():
        one_of("key of columns", role, NAMES)
        if not isinstance(name, Hashable):
            raise ValueError(f"columns[{role!r}] must be one name or number, not {name!r:.40}")
    return chosen


def _objects(source: Any, options: Options, reading: Reading) -> Texts:
    if isinstance(source, pd.DataFrame):
        reading.format = "data frame"
        return _of_table(tables.from_frame(source, options.chosen), options, reading)
    if not isinstance(source, Iterable) or isinstance(source, Mapping | bytes):
        raise ValueError(f"expected a path, a table or a list of texts, not {source!r:.60}")
    reading.format = "list"
    items = source.dropna().items() if isinstance(source, pd.Series) else enumerate(source)
    return _of_values([(f"item {i}", item) for i, item in items], options, reading)


def _of_table(table: tables.Table, options: Options, reading: Reading) -> Texts:
    reading.format += " from alcore" * table.is_export
    items, chosen = layouts.table_items(table, options.chosen, reading)
    return collect(items, replace(options, chosen=chosen), reading)


def _of_values(values: list[tuple[str, Any]], options: Options, reading: Reading) -> Texts:
    if (table := layouts.as_table(values, options.chosen)) is not None:
        return _of_table(table, options, reading)
    return collect(flat_items(values, reading), options, reading)


def _file(
    path: Path,
    format: str | None,
    encoding: str | None,
    scheme: str | None,
    options: Options,
    reading: Reading,
) -> Texts:
    format = format or guessing.by_name(path)
    if format == "spacy":
        reading.format = "spaCy's DocBin"
        return collect(docbin_items(path), options, reading)
    lines = read_lines(path, encoding)
    first, last = (next(filter(str.strip, x), "").strip() for x in (lines, reversed(lines)))
    if not first and format != "brat":
        raise ValueError(f"{path} has no text")
    if first.startswith("```") and last == "```":
        raise ValueError(f"{path} is inside a Markdown code fence; delete the two lines with ```")
    format = format or guessing.by_content(path, lines, options.chosen, reading)
    reading.format = {"csv": "table", "jsonl": "JSON"}.get(format, format)
    if format == "csv":
        return _of_table(tables.from_lines(path, lines, options.chosen), options, reading)
    if format == "jsonl":
        return _of_values(list(json_values(path, lines)), options, reading)
    if format == "brat":
        return collect(brat_items(path, lines, encoding, reading), options, reading)
    if format == "conll":
        return _of_conll(path, lines, scheme, options, reading)
    if any(name is not None for name in options.chosen.values()):
        raise ValueError(f"{path} is read as {format}, which has no columns; try format='csv'")
    if format == "tagged":
        wanted = None if scheme == "auto" else scheme
        return as_texts(tagged_corpus(path, trimmed(lines), wanted, reading))
    items = [Item(f"{path}, line {n}", {"text": line.strip()}) for n, line in enumerate(lines, 1)]
    corpus = collect(items, options, reading)
    reading.taken.clear()
    return corpus


def _of_conll(
    path: Path, lines: list[str], scheme: str | None, options: Options, reading: Reading
) -> Texts:
    if odd := options.chosen.keys() - _OF_CONLL.keys():
        raise ValueError(
            f"{path} is CoNLL, where columns= takes 'tokens', 'tags' and 'labels', not {min(odd)!r}"
        )
    chosen = {_OF_CONLL[role]: column for role, column in options.chosen.items()}
    return as_texts(conll_corpus(path, lines, chosen, scheme, reading, options))


def _named(corpus: Texts, names: LabelNames) -> Texts:
    """The corpus with names in place of its numbered labels."""
    if isinstance(names, str) or not isinstance(names, Sequence | Mapping):
        raise ValueError(f"label_names must be a list or a dict, not {names!r:.40}")
    pairs = names.items() if isinstance(names, Mapping) else enumerate(names)
    table = {_IGNORED_BY_TRANSFORMERS: None} | {str(number): name for number, name in pairs}
    spelling: dict[Any, Any] = {}
    for label in counted(corpus.y):
        prefix, number = split_label(label)
        if str(label) in table:
            spelling[label] = table[str(label)]
        elif prefix and number in table:  # from a span with a numbered type
            spelling[label] = f"{prefix}-{table[number]}"
        elif label != OUTSIDE:
            i = next(i for i, row in enumerate(corpus.y) if label in row)
            raise ValueError(f"instance {i} has the label {label!r}, which label_names lacks")
    return _relabelled(corpus, respelt(corpus.y, spelling))


def _schemed(corpus: Texts, scheme: str | None, reading: Reading) -> Texts:
    """The corpus with the labels of spans in `scheme`. Among them, spaCy's `-` is unknown."""
    y, counts = corpus.y, counted(corpus.y)
    known = Counter({label: n for label, n in counts.items() if label not in _UNKNOWN})
    if scheme and (spelling := usual_spelling(known)):
        if known != counts:
            y = respelt(y, dict.fromkeys(_UNKNOWN))
        if odd := [label for label in known if label not in spelling]:
            i = next(i for i, row in enumerate(y) if odd[0] in row)
            raise reading.undecided(
                f"most labels have prefixes, but {odd[0]!r} in instance {i} has none; mend it, or "
                "pass scheme=None to read labels as they stand"
            )
    y, found = in_scheme(y, scheme)
    reading.scheme = reading.scheme or found
    return corpus if y is corpus.y else _relabelled(corpus, y)


def _relabelled(corpus: Texts, y: list[list[Any]]) -> Texts:
    """The corpus with other labels. One that has become unknown loses its source."""
    sources = [
        [None if label is None else source for label, source in zip(row, own, strict=True)]
        if None in row
        else own
        for row, own in zip(y, corpus.sources, strict=True)
    ]
    return replace(corpus, y=y, sources=sources)


def _as_predicted(corpus: Texts) -> Texts:
    """The corpus with all its labels marked as a model's."""
    sources = [[None if label is None else "predicted" for label in row] for row in corpus.y]
    return replace(corpus, sources=sources)


def _check_tokens(corpus: Texts, reading: Reading) -> None:
    """Labels that no format accounts for end up among the tokens."""
    sample = list(islice(chain.from_iterable(corpus.tokens), 5000))
    found = list(filter(_LABEL_LIKE.search, sample))
    if len(found) > 1 and 50 * len(found) > len(sample):
        raise reading.undecided(
            f"tokens such as {found[0]!r} look like labels, in a layout that alcore does not read; "
            "if they are text, pass columns={'labels': None}"
        )


def target(path: str | PathLike[str], format: str | None) -> tuple[Path, str]:
    """The file to write and its format, if both make sense."""
    path = spare_logs(path)
    suffix = path.suffix.lower()
    if format is not None:
        one_of("export format", format, OTHER_WRITERS)
        return path, format
    one_of("export suffix", suffix, [*OWN_WRITERS, ".spacy", ".iob"])
    return path, suffix if suffix in OWN_WRITERS else suffix[1:]


def write(format: str, corpus: Export, path: Path) -> list[str]:
    """Write a corpus in a format that `target` gave, and return what that could not hold."""
    if format in OTHER_WRITERS:
        _check_for_other_tools(corpus, format)
        return OTHER_WRITERS[format](corpus, path)
    OWN_WRITERS[format](corpus, path)
    if format != ".jsonl":
        _verify(corpus, path)
    return []


def _check_for_other_tools(corpus: Export, format: str) -> None:
    for i, text in zip(corpus.numbers, corpus.text, strict=True):
        try:
            text.encode()
        except UnicodeEncodeError:
            raise refused(f"instance {i} has half of a surrogate pair", format) from None
    for label in corpus.labels if format != "huggingface" else ():
        if not isinstance(label, str) or not label.strip():
            raise refused(f"the label {label!r} is not a name", format)


def _verify(corpus: Texts, path: Path) -> None:
    """Columns of text cannot hold everything, such as an empty instance or a tab in CoNLL."""
    advice = "would not read back the same, so nothing was written; export to .jsonl"
    try:
        back = look_at(path)
    except ValueError as error:
        raise ValueError(f"{path.name} {advice} ({error})") from None
    y = ([None if label is None else str(label) for label in row] for row in corpus.y)
    ours = zip(corpus.tokens, y, corpus.sources, strict=True)
    theirs = zip(back.tokens, back.y, back.sources, strict=True)
    for i, (a, b) in enumerate(zip_longest(ours, theirs)):
        if a != b:
            raise ValueError(f"instance {i} of {path.name} {advice}")


def look_at(path: Path) -> Texts:
    """Read a file without a warning, and without making it the user's input."""
    with unremembered(path), warnings.catch_warnings(action="ignore"):
        return read(path)
