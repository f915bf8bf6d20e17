"""From flat records to instances."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from sys import intern
from typing import Any, TypeVar
from unicodedata import normalize

from alcore._utils.checks import check_length
from alcore._utils.json_lines import as_label
from alcore.data.corpus import Corpus, Reading, with_distinct_ids
from alcore.data.readers.documents import START, assembled, is_part, numbered, origins_of, spelt_out
from alcore.data.readers.exports import VERSION, VERSION_KEY, with_sources
from alcore.data.readers.fields import (
    Chosen,
    Item,
    Opinions,
    Status,
    builtin,
    by_role,
    is_blank,
    is_score,
    listed,
    literal,
    names_predictions,
    whole,
)
from alcore.data.readers.marks import Marked, SpanLabeller, find_unit, mark
from alcore.data.readers.survey import choose_fields
from alcore.data.tokenizing import (
    ADVICE_TO_SPLIT,
    Offsets,
    Tokenizer,
    composed,
    locate,
    spaced,
    tokenize,
)

Record = TypeVar("Record", Item, "_Draft")


@dataclass(frozen=True)
class Options:
    """The arguments of `read`, as the readers take them."""

    chosen: Chosen = field(default_factory=dict)
    tokenizer: Tokenizer = "whitespace"
    offsets: str | None = None
    empty: str | None = None
    language: str | None = None  # of the sentences that instances will be cut into
    format: str | None = None
    encoding: str | None = None
    scheme: str | None = "auto"


@dataclass(slots=True)
class _Draft:
    """A record whose spans wait until the unit of the whole file is known."""

    item: Item
    text: str
    tokens: list[str] | None  # if the file gives them
    offsets: Offsets
    has_text: bool
    y: list[Any] | None = None
    opinions: Opinions | None = None  # of marks
    sources: Any = None
    guesses: Any = None
    start: int | None = None  # in its document, if it is a part of one
    tags: list[str] | None = None

    @property
    def where(self) -> str:
        return self.item.where

    @property
    def status(self) -> Status:
        return self.item.status

    def marked(self) -> Marked:
        marks = [m for marks in (self.opinions.each if self.opinions else ()) for m in marks]
        return Marked(
            self.text, None if self.tokens is None else self.offsets, self.has_text, marks
        )


def collect(items: list[Item], options: Options, reading: Reading) -> Corpus:
    """The corpus of some records."""
    if not items:
        return Corpus([], [])
    keys = choose_fields(items, options.chosen, reading)
    drafts = list(_each(lambda item: _draft(item, keys, options), items, reading))
    is_predicted = any(map(names_predictions, keys))
    if not is_predicted:
        _settle_missing(drafts)
    is_scored = "scores" not in options.chosen and _settle_scored(drafts, keys, reading)
    foreign = (d.marked() for d in drafts if d.opinions and d.status is not Status.EXPORTED)
    unit = options.offsets or find_unit(foreign, reading)
    empty = options.empty or ("outside" if is_scored or is_predicted else None)
    labeller = SpanLabeller(unit, options.offsets is not None, empty, options.tokenizer, reading)
    drafts = list(_each(lambda d: _instance(d, labeller, is_scored), drafts, reading))
    labeller.report()
    if any(map(_hides_edits, drafts)):
        reading.notes.append("an edited prediction counts only if its source is changed to 'given'")
    return _corpus(drafts, options.chosen, reading)


def _corpus(drafts: list[_Draft], chosen: Chosen, reading: Reading) -> Corpus:
    def column(name: str) -> list[Any]:
        return [getattr(draft, name) for draft in drafts]

    items, text = column("item"), column("text")
    if any(map(is_part, items)) or (chosen.get("id") is not None and not any(column("has_text"))):
        origins, documents = assembled(items, text, column("start"), chosen, reading)
    else:
        given = origins_of(items, text, chosen, set(reading.taken.values()))
        if (origins := with_distinct_ids(given)) is not given:
            reading.note("different texts have the same id, so the later ones got #2, #3 and so on")
        numbers = numbered(origin.document for origin in origins)
        documents = numbers if len(set(numbers)) < len(numbers) and items[0].origin else None
    return Corpus(
        column("tokens"),
        column("y"),
        None if chosen.get("tags") is None else column("tags"),
        documents,
        text=text,
        offsets=column("offsets"),
        sources=column("sources"),
        origins=origins,
        reading=reading,
    )


def _hides_edits(draft: _Draft) -> bool:
    """Version 1 of the exports has no guesses."""
    is_old = draft.status is Status.EXPORTED and draft.guesses is None
    return is_old and isinstance(draft.sources, list) and "predicted" in draft.sources


def _settle_scored(drafts: list[_Draft], keys: list[Any], reading: Reading) -> bool:
    """Whether scores show that a model wrote spans which nobody has accepted since."""
    scored = {draft.status for draft in drafts if any(m.is_scored for m in draft.marked().marks)}
    # `alcore tag` adds "spans" to any record, and only Prodigy's verdict is about that field.
    if Status.DONE in scored and keys[0] == "spans" and "Prodigy" not in reading.format:
        for draft in drafts:
            draft.item.status = Status.UNSTATED if draft.status is Status.DONE else draft.status
        return True
    return Status.UNSTATED in scored


def _settle_missing(drafts: list[_Draft]) -> None:
    """What an empty or a missing list means depends on what the other records hold."""
    has_spans = any(draft.marked().marks for draft in drafts)
    has_labels = any(draft.y for draft in drafts)
    for draft in drafts:
        if has_spans and draft.status is Status.DONE and draft.y is draft.opinions is None:
            draft.opinions = Opinions([[]])
        elif has_labels and not has_spans and draft.opinions and draft.tokens:
            draft.y = []


def _each(
    step: Callable[[Record], _Draft | None], records: Iterable[Record], reading: Reading
) -> Iterator[_Draft]:
    """What a step makes of each record, with the record's place in any error."""
    for record in records:
        try:
            if made := step(record):
                yield made
        except ValueError as error:
            reading.skip(ValueError(f"{record.where}: {error}"))


def _draft(item: Item, keys: list[Any], options: Options) -> _Draft | None:
    """`None` for a blank text."""
    version = item.fields.get(VERSION_KEY, VERSION)
    if version not in range(1, VERSION + 1):
        raise ValueError(f"an export of version {version!r}; upgrade alcore")
    record = by_role(item.fields, options.chosen)
    text, tokens = record.get("text"), listed(record.get("tokens", record.get("token")), "tokens")
    if tokens is None and isinstance(text, list):
        text, tokens = None, text
    if not isinstance(text, str | None):
        raise ValueError(f"the text must be a string, not {text!r:.40}")
    if tokens is None and "text" not in record:
        texts = {key: len(x) for key, x in item.fields.items() if isinstance(x, str)}
        advice = "a record needs a text, or a list of tokens"
        if item.fields.keys() & {"documents", "passages"}:
            advice = "if it is BioC, which alcore does not read, convert it to PubTator"
        elif texts and "text.0" in item.fields:
            advice = "if it is a data frame, pass the table from pandas.read_json(path)"
        elif texts:
            advice = f"name theirs, as in columns={{'text': {max(texts, key=texts.__getitem__)!r}}}"
        raise ValueError(f"found no text or tokens among {list(item.fields)!r:.200}; {advice}")
    y, opinions = None, None
    if item.status is not Status.VOID or any(map(names_predictions, keys)):
        y, opinions = _labels([item.fields.get(key) for key in keys], tokens, item.status)
    if tokens is None and is_blank(text) and not y and not (opinions and any(opinions.each)):
        return None
    start = None if is_blank(item.fields.get(START)) else whole(item.fields[START])
    if tokens is None:
        offsets = tokenize(text or "", options.tokenizer, limited=not options.language)
        draft = _Draft(item, text or "", None, offsets, True)
    else:
        if not options.language:
            check_length(len(tokens), "the instance", ADVICE_TO_SPLIT)
        given = _pairs(record.get("offsets"))
        has_text = text is not None
        if not has_text and start is not None and given:
            start, given = (
                start + given[0][0],
                [(a - given[0][0], b - given[0][0]) for a, b in given],
            )
            text = spelt_out(list(map(str, tokens)), given)
            start = None if text is None else start
        draft = _Draft(item, *_placed(text, tokens, given), has_text)
    draft.y, draft.opinions, draft.sources = y, opinions, record.get("sources")
    draft.guesses, draft.start = record.get("guesses"), start
    if y and item.status is Status.UNSTATED and not isinstance(draft.sources, list):
        draft.sources = _by_scores(record.get("scores"))
    if options.chosen.get("tags") is not None:
        draft.tags = composed(listed(record.get("tags"), "tags") or ())
    return draft


def _labels(
    values: list[Any], tokens: list[Any] | None, status: Status
) -> tuple[list[Any] | None, Opinions | None]:
    """A label for each token, or else each person's spans. doccano calls its spans `label`."""
    spans = None
    for value in values:
        if isinstance(value, Opinions):
            each = [[*map(mark, own), *(spans or ())] for own in value.each]
            return None, replace(value, each=each)
        if (cells := listed(value, "labels")) is None:
            continue
        if cells and not _are_spans(builtin(cells[0]), tokens):
            return cells, None
        spans = [*(spans or ()), *map(mark, cells)]
    return None, None if spans is None else Opinions([spans], int(status is Status.BINARY))


def _by_scores(scores: Any) -> list[str] | None:
    """The sources of labels that may each have a model's score."""
    scores = literal(scores) if isinstance(scores, str) else builtin(scores)
    if not isinstance(scores, list | tuple):
        return None
    return ["predicted" if is_score(score) else "given" for score in scores]


def _are_spans(first: Any, tokens: list[Any] | None) -> bool:
    """Among given tokens, a label may be a tuple of its own."""
    is_triple = isinstance(first, list | tuple) and len(first) >= 3
    return isinstance(first, Mapping) or (is_triple and (not tokens or isinstance(first[1], Real)))


def _pairs(offsets: Any) -> Offsets:
    """The offsets that a record gives its tokens, if they are such."""
    try:
        return [(whole(a), whole(b)) for a, b in offsets]
    except (TypeError, ValueError):
        return []


def _placed(text: str | None, tokens: list[Any], given: Offsets) -> tuple[str, list[str], Any]:
    """The text, the tokens as strings, and their offsets."""
    if tokens and all(isinstance(token, Mapping) for token in tokens):  # spaCy and Prodigy
        parts = list(map(by_role, tokens))
        if text is not None and all("start" in p and "end" in p for p in parts):
            given = [(whole(p["start"]), whole(p["end"])) for p in parts]
            tokens = [p.get("text", text[a:b]) for p, (a, b) in zip(parts, given, strict=True)]
        else:
            tokens = [p.get("text", p.get("token")) for p in parts]
    for token in () if set(map(type, tokens)) <= {str} else tokens:
        if not isinstance(token, str | int | float) or token != token:
            raise ValueError(f"a token must be a string, not {token!r:.40}")
    tokens = list(map(str, tokens))
    if text is not None and composed(text[a:b] for a, b in given) == composed(tokens):
        return text, composed(tokens), given
    if text is not None and (found := locate(text, tokens)) is not None:
        return text, composed(tokens), found
    tokens = composed(tokens)
    return " ".join(tokens), tokens, spaced(tokens)


def _instance(draft: _Draft, labeller: SpanLabeller, is_scored: bool) -> _Draft:
    """The draft with its tokens, their labels and the sources of those."""
    offsets, y, sources = draft.offsets, draft.y, draft.sources
    if y is not None:
        y = _checked(y, len(offsets), draft.status is Status.EXPORTED)
    elif draft.opinions is not None:
        offsets, y, unscored = labeller.label(draft.marked(), offsets, draft.opinions, draft.status)
        is_by_hand = bool(marks := draft.marked().marks) and not any(m.is_scored for m in marks)
        if is_scored and draft.status is Status.UNSTATED and not is_by_hand:
            sources = ["given" if t in unscored else "predicted" for t in range(len(y))]
    else:
        y = [None] * len(offsets)
    tokens = draft.tokens
    if tokens is None:
        tokens = composed(draft.text[a:b] for a, b in offsets)
    if draft.tags is not None and len(draft.tags) != len(tokens):
        raise ValueError(f"found {len(draft.tags)} tags for {len(tokens)} tokens")
    draft.y, draft.sources = with_sources(y, sources, draft.guesses if draft.y else None)
    draft.tokens, draft.offsets = tokens, offsets
    return draft


def _checked(labels: list[Any], length: int, is_exact: bool) -> list[Any]:
    if len(labels) != length:
        raise ValueError(
            f"found {len(labels)} labels for {length} tokens; to read the text alone, "
            "pass columns={'labels': None}"
        )
    if not set(map(type, labels)) <= {str, int, type(None)}:
        try:
            labels = list(as_label(labels))
            is_sound = all(label == label for label in set(labels))
        except (TypeError, RecursionError):
            is_sound = False
        if not is_sound:
            raise ValueError("a label is an object or NaN; write null for an unknown one")
    if is_exact:
        return list(labels)
    clean = {k: intern(normalize("NFC", k.strip())) for k in set(labels) if isinstance(k, str)}
    return list(map(clean.get, labels, labels))
