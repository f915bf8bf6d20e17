"""The formats: `read` takes any of them, and `write` exports to them."""

import warnings
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import zip_longest
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from alcore._utils.checks import check_instances, one_of
from alcore._utils.files import spare_logs, unremembered
from alcore._utils.process import collector_paused
from alcore._utils.text import read_text, split_lines, trimmed
from alcore.data.corpus import (
    Corpus,
    Document,
    Origin,
    Reading,
    all_from,
    by_sentence,
    concatenated,
    relabelled,
)
from alcore.data.readers import tables
from alcore.data.readers.conll import conll_corpus, write_iob
from alcore.data.readers.docbin import docbin_items, write_docbin
from alcore.data.readers.documents import numbered
from alcore.data.readers.exports import Export, refused, write_conll, write_json_lines, write_table
from alcore.data.readers.fields import NAMES, Chosen, Item, names_predictions
from alcore.data.readers.folders import files_of
from alcore.data.readers.json_files import (
    flat_items,
    json_values,
    write_doccano,
    write_hugging_face,
)
from alcore.data.readers.marks import UNITS
from alcore.data.readers.records import Options, collect
from alcore.data.readers.sniffing import (
    SUFFIXES,
    by_content,
    by_name,
    check_tokens,
    format_among_others,
)
from alcore.data.readers.standoff import (
    brat_item,
    line_items,
    pubtator_items,
    whole_item,
)
from alcore.data.readers.tagged import tagged_corpus
from alcore.data.readers.webanno import webanno_items
from alcore.data.sentences import language_of, wrap_width
from alcore.data.spans import OUTSIDE, SCHEMES, split_label
from alcore.data.spellings import counted, in_scheme, respelt, usual_spelling
from alcore.data.tokenizing import ADVICE_TO_SPLIT, Tokenizer, tokenize

_OF_CONLL = {"text": "word", "tokens": "word", "token": "word", "tags": "tag", "labels": "label"}
LabelNames = Sequence[Any] | Mapping[Any, Any]
_IGNORED_BY_TRANSFORMERS = "-100"
_UNKNOWN = ("-", "_", "")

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

_TITLES = {"csv": "table", "jsonl": "JSON", "webanno": "WebAnno TSV", "pubtator": "PubTator"}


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
    sentences: bool | str = False,
) -> Corpus:
    """Read instances, with their labels if they have any. Print the result to see how.

    Where a file allows two readings, it is refused with the argument that settles it.

    Args:
        source: a file, plain or gzipped; a folder, a glob or a list of paths; a data frame; or a
            series or list of texts, of lists of tokens or of records like those of JSON Lines.
        format: "text" (an instance a line), "conll", "tagged", "jsonl", "csv" (any separator),
            "brat", "webanno" (INCEpTION's TSV 3), "pubtator" or "spacy". By default it is told
            from the name and the content.
        columns: the fields to take, such as `{"text": "Title", "id": "DOI"}`; without a header,
            their numbers from 0. `{"labels": None}` reads no labels, and `"tags"` names parts of
            speech.
        tokenizer: "whitespace", "words", "characters", or a function from a text to its tokens.
            "words" sets punctuation apart, and cuts scripts without spaces into graphemes. These
            tokens are also cut where a span starts or ends.
        encoding: that of a file which is not in UTF-8, UTF-16 or UTF-32.
        scheme: "IOB1", "IOB2" or "BIOES" for the labels of spans, or `None` for them as they
            stand. "auto" is IOB2, but leaves tagged text and alcore's own exports as they are.
        label_names: the names of labels that are numbers, as a list or a dict.
        offsets: what the offsets of spans count: "characters", "utf-16", "tokens" or
            "tokens-inclusive". By default, the one that fits the words; a span that cuts a word
            is then refused, unless it quotes its text.
        empty: whether a record with an empty list of spans is "outside" all of them or "unknown".
            By default it is unknown, unless the file says that it was finished.
        errors: "skip" leaves out faulty records and files, and lists them in `.reading.skipped`.
            Of spans that overlap, it keeps the longest.
        sentences: whether to cut each instance where its sentences end. A language's code, such as
            "de", cuts by that language's abbreviations, and `True` by those of English.

    Returns:
        A corpus with `.tokens`, `.y` (`None` where unknown), `.labels`, `.text`, `.offsets`,
        `.origins` and `.sources`. Spans become the labels `B-X`, `I-X` and `O`. Labels with a
        score, and those of a field of predictions, have the source "predicted".
    """
    one_of("format", format, (None, *SUFFIXES))
    one_of("scheme", scheme, ("auto", *SCHEMES, None))
    one_of("offsets", offsets, (None, *UNITS))
    one_of("empty", empty, (None, "outside", "unknown"))
    one_of("errors", errors, ("raise", "skip"))
    tokenize("", tokenizer)
    chosen, language = _chosen(columns), language_of(sentences)
    options = Options(chosen, tokenizer, offsets, empty, language, format, encoding, scheme)
    is_path = isinstance(source, str | PathLike)
    reading = Reading(name=str(source) if is_path else "the data", errors=errors)
    source = list(source) if isinstance(source, Iterator) else source
    with nullcontext() if callable(tokenizer) else collector_paused():
        if files := files_of(source, options.format, reading):
            corpus = _files(files, options, reading)
        elif isinstance(source, str | PathLike):
            corpus = _alone(Path(source).expanduser(), options, reading)
        else:
            corpus = _objects(source, options, reading)
    if reading.format == "text":
        reading.taken.clear()
    name = reading.name
    if not any(corpus.tokens):
        raise ValueError(f"{name} has no text" + "".join(f"; {x}" for x in reading.skipped[:1]))
    if reading.skipped:
        reading.doubts.append(
            f"skipped {len(reading.skipped)} record(s), which corpus.reading.skipped lists; "
            f"the first is {reading.skipped[0]}"
        )
    if options.chosen.get("labels", True) is None and options.chosen.get("spans") is None:
        corpus = relabelled(corpus, [[None] * len(row) for row in corpus.y])
    elif "labels" not in reading.taken and format is None and not reading.scheme:
        check_tokens(corpus, reading)
    if any(names_predictions(options.chosen.get(role)) for role in ("labels", "spans")):
        corpus = corpus.changed(sources=all_from("predicted", corpus.y))
    if "alcore" not in reading.format and (n := sum(r.count("predicted") for r in corpus.sources)):
        reading.notes.append(f"{n} label(s) are a model's, so they are not in corpus.given")
    if label_names is not None:
        corpus = _named(corpus, label_names)
    if scheme == "auto":
        scheme = None if "alcore" in reading.format or reading.scheme else "IOB2"
    corpus = _schemed(corpus, scheme, reading)
    corpus = by_sentence(corpus, options.language) if options.language else corpus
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


def _objects(source: Any, options: Options, reading: Reading) -> Corpus:
    if isinstance(source, pd.DataFrame):
        reading.format = "data frame"
        return _of_table(tables.from_frame(source, options.chosen), options, reading)
    if not isinstance(source, Iterable) or isinstance(source, Mapping | bytes):
        raise ValueError(f"expected a path, a table or a list of texts, not {source!r:.60}")
    reading.format = "list"
    items = enumerate(source)
    if isinstance(source, pd.Series):
        items = source.astype(object).where(source.notna(), None).items()
    return _of_values([(f"item {i}", item) for i, item in items], options, reading)


def _of_table(table: tables.Spreadsheet, options: Options, reading: Reading) -> Corpus:
    reading.format += " from alcore" * table.is_export
    items, chosen = tables.table_items(table, options.chosen, reading)
    return collect(items, replace(options, chosen=chosen), reading)


def _of_values(values: list[tuple[str, Any]], options: Options, reading: Reading) -> Corpus:
    if (table := tables.as_table(values, options.chosen)) is not None:
        return _of_table(table, options, reading)
    return collect(flat_items(values, reading), options, reading)


def documents_in(
    path: Path, name: str | None, format: str | None, columns: Chosen, encoding: str | None
) -> Iterable[Document]:
    """The documents of a file, whatever its labels. Among other files it has a `name`."""
    chosen, reading = {**columns, "labels": None}, Reading(name=str(path))
    options = Options(chosen, language="en", format=format, encoding=encoding, scheme=None)
    corpus = _files({name: path}, options, reading) if name else _alone(path, options, reading)
    return dict.fromkeys(origin.document for origin in corpus.origins)


def _alone(path: Path, options: Options, reading: Reading) -> Corpus:
    found = _file(path, None, options, reading)
    return found if isinstance(found, Corpus) else collect(found, options, reading)


def _files(files: dict[str, Path], options: Options, reading: Reading) -> Corpus:
    """Documents are labelled together, so that their spans are judged and counted together."""
    parts, items = [], list[Item]()
    for name, path in files.items():
        own = Reading(name=str(path), errors=reading.errors, skipped=reading.skipped)
        try:
            found = _file(path, name, options, own)
        except ValueError as error:
            reading.skip(error)
            continue
        if isinstance(found, Corpus):
            parts.append(found if "id" in own.taken else _within(found, name, own))
        else:
            items += found
        if found and reading.format in ("", "text"):
            reading.format, reading.scheme = own.format, own.scheme
            reading.taken, reading.left = own.taken, own.left
        for note in own.notes:
            reading.note(f"{name}: {note}" if isinstance(found, Corpus) else note)
        reading.doubts += [f"{name}: {doubt}" for doubt in own.doubts]
    beside = (path.with_suffix(".ann") for path in files.values() if path.suffix == ".txt")
    if options.format is None and any(map(Path.is_file, beside)):
        reading.doubts.append("to get brat's labels too, read the folder or its .ann files")
    corpus = concatenated([*filter(len, [collect(items, options, reading), *parts])])
    documents = numbered(origin.document for origin in corpus.origins)
    return corpus.changed(documents=documents, reading=reading)


def _within(corpus: Corpus, name: str, reading: Reading) -> Corpus:
    """The corpus with its file's name before each id that is only a position."""
    if "alcore" in reading.format:
        return corpus
    documents = dict.fromkeys(origin.document for origin in corpus.origins)
    named = {document: replace(document, id=f"{name}:{document.id}") for document in documents}
    return corpus.changed(origins=[Origin(named[o.document], o.start) for o in corpus.origins])


def _file(path: Path, name: str | None, options: Options, reading: Reading) -> Corpus | list[Item]:
    """A file's corpus, or the records of its documents. Only among others does it have a `name`."""
    format, encoding = options.format, options.encoding
    if (format or by_name(path)) == "spacy":
        reading.format = "spaCy's DocBin"
        return collect(docbin_items(path), options, reading)
    text = read_text(path, encoding)
    lines = split_lines(text)
    first, last = (next(filter(str.strip, x), "").strip() for x in (lines, reversed(lines)))
    if format is None or (name and format == "brat"):
        format = format_among_others(path, first)
        format = format if name or format != "text" else None
    if not first and format != "brat":
        return []
    if first.startswith("```") and last == "```" and not name:
        raise ValueError(f"{path} is inside a Markdown code fence; delete the two lines with ```")
    format = format or by_content(path, lines, options.chosen, reading)
    reading.format = _TITLES.get(format, format)
    if format == "csv":
        return _of_table(tables.from_text(path, text, options.chosen, reading), options, reading)
    if format == "jsonl":
        return _of_values(list(json_values(path, lines, reading)), options, reading)
    if format == "conll":
        return _of_conll(path, lines, options, reading)
    if format == "brat":
        return [brat_item(path, name or path.name, lines, encoding, reading)]
    if format == "pubtator":
        return list(pubtator_items(path, lines, reading))
    if format == "webanno":
        return list(webanno_items(path, name or path.name, lines, reading))
    if any(column is not None for column in options.chosen.values()):
        raise ValueError(f"{path} is read as {format}, which has no columns; try format='csv'")
    if format == "tagged":
        wanted = None if options.scheme == "auto" else options.scheme
        return tagged_corpus(path, trimmed(lines), wanted, reading)
    document = Document(name or path.name, text)
    if options.language and name:
        return [whole_item(path, document)]
    if options.language and wrap_width(text):
        reading.note("its lines are wrapped, so it is one document")
        return [whole_item(path, document)]
    return list(line_items(path, text, document if name else None))


def _of_conll(path: Path, lines: list[str], options: Options, reading: Reading) -> Corpus:
    if odd := options.chosen.keys() - _OF_CONLL.keys():
        raise ValueError(
            f"{path} is CoNLL, where columns= takes 'tokens', 'tags' and 'labels', not {min(odd)!r}"
        )
    chosen = {_OF_CONLL[role]: column for role, column in options.chosen.items()}
    return conll_corpus(path, lines, chosen, options, reading)


def _named(corpus: Corpus, names: LabelNames) -> Corpus:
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
    return relabelled(corpus, respelt(corpus.y, spelling))


def _schemed(corpus: Corpus, scheme: str | None, reading: Reading) -> Corpus:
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
    return corpus if y is corpus.y else relabelled(corpus, y)


def target(path: str | PathLike[str], format: str | None) -> tuple[Path, str]:
    """The file to write and its format, if both make sense."""
    path = spare_logs(path)
    suffix = path.suffix.lower()
    if format is not None:
        one_of("export format", format, OTHER_WRITERS)
        return path, format
    one_of("export suffix", suffix, [*OWN_WRITERS, ".spacy", ".iob"])
    return path, suffix if suffix in OWN_WRITERS else suffix[1:]


def write(format: str, export: Export, path: Path) -> list[str]:
    """Write a corpus in a format that `target` gave, and return what that could not hold."""
    if format in OTHER_WRITERS:
        _check_for_other_tools(export, format)
        return OTHER_WRITERS[format](export, path)
    OWN_WRITERS[format](export, path)
    if format != ".jsonl":
        _verify(export.corpus, path)
    return []


def _check_for_other_tools(export: Export, format: str) -> None:
    for i, text in zip(export.numbers, export.corpus.text, strict=True):
        try:
            text.encode()
        except UnicodeEncodeError:
            raise refused(f"instance {i} has half of a surrogate pair", format) from None
    for label in export.corpus.labels if format != "huggingface" else ():
        if not isinstance(label, str) or not label.strip():
            raise refused(f"the label {label!r} is not a name", format)


def _verify(corpus: Corpus, path: Path) -> None:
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


def look_at(path: Path) -> Corpus:
    """Read a file without a warning, and without making it the user's input."""
    with unremembered(path), warnings.catch_warnings(action="ignore"):
        return read(path)
