"""Answers about one set of tokens, for another: a label goes to letters, and on to their tokens."""

from collections import ChainMap, defaultdict
from collections.abc import Collection, Mapping, MutableMapping
from dataclasses import dataclass, field
from typing import Any

from alcore._utils.json_lines import Record
from alcore.annotation.log.history import PER_VARIABLE
from alcore.annotation.pool.data import Data
from alcore.annotation.pool.letters import letters
from alcore.data.spans import is_prefixed, spans, split_label

Piece = tuple[Any, range]  # a label, and the letters of the token that it was given to


@dataclass
class Places:
    """The letters of a passage's tokens, or `None` for a token that an edit took away.

    Attributes:
        beside_new: the tokens next to a word that an edit brought, which an entity may include.
    """

    tokens: list[range | None]
    beside_new: set[int] = field(default_factory=set)


@dataclass(frozen=True)
class Token:
    """One of the pool's. Its `core` decides its label: its letters without punctuation, if any."""

    instance: int
    position: int
    letters: range
    core: tuple[int, ...]


class Recut:
    """Takes a log's records in their order, as several may each answer a part of one token.

    A token whose parts differ stays open. An entity goes whole or not at all.

    Attributes:
        open: the instance and the position of each token that was answered, and has no label.
    """

    def __init__(self, data: Data, labels: Collection[Any]) -> None:
        self._data, self._labels, self._is_prefixed = data, labels, is_prefixed(labels)
        self._marks_ends = any(split_label(label)[0] in ("E", "S") for label in labels)
        self._said: dict[str | None, dict[int, Piece]] = defaultdict(dict)  # by person and letter
        self.open: set[tuple[int, int]] = set()

    def instances(self, places: Places) -> list[int]:
        """The instances that have some of a passage's letters."""
        covered = {k for own in places.tokens for k in own or ()}
        return [*dict.fromkeys(x.instance for x in self._tokens(covered))]

    def records(self, record: Record, places: Places, *, stands: bool) -> list[Record]:
        """What a record says of each instance. An undone one leaves no trace on later ones."""
        said: MutableMapping[int, Piece] = self._said[record.get("name")]
        said = said if stands else ChainMap({}, said)
        own = [places.tokens[t] for t in record["variables"]]
        fields = {
            name: {k: (x, r) for x, r in zip(record[name], own, strict=True) if r for k in r}
            for name in record.keys() & PER_VARIABLE
        }
        new, clears = fields.pop("labels"), record["event"] in ("correct", "merge")
        tokens = self._tokens(new.keys())
        had_label = {x for x in tokens if self._read(said, x) is not None}
        said.update({k: piece for k, piece in new.items() if clears or piece[0] is not None})
        for torn in self._torn(record, places, {x: self._read(said, x) for x in tokens}):
            said.update(dict.fromkeys(torn, (None, torn)))
        answers: dict[tuple[int, str], dict[Token, Any]] = defaultdict(dict)
        for x in tokens:
            is_blank = all(new[k][0] is None for k in x.core if k in new)
            label = None if is_blank else self._read(said, x)
            if is_open := label is None and not is_blank:
                if x in had_label:
                    answers[x.instance, record["event"] if clears else "correct"][x] = None
            else:
                answers[x.instance, record["event"]][x] = label
            if stands:
                (self.open.add if is_open else self.open.discard)((x.instance, x.position))
        return [
            record
            | self._data.about(i, [x.position for x in labels])
            | {"event": event, "labels": [*labels.values()]}
            | {name: [self._read(fields[name], x) for x in labels] for name in fields}
            for (i, event), labels in answers.items()
        ]

    def _tokens(self, covered: Collection[int]) -> list[Token]:
        """The pool's tokens that some letters have a say in."""
        pool, found = self._data.letters, []
        assert pool is not None
        for i in pool.instances(min(covered), max(covered) + 1) if covered else ():
            words = zip(pool.tokens(i), pool.corpus.tokens[i], strict=True)
            for t, (own, word) in enumerate(words):
                core = [k for k, c in zip(own, letters(word), strict=False) if c.isalnum()] or own
                core = core or [own.start - 1] * (t > 0)  # an invisible one goes with the last
                if any(k in covered for k in core):
                    found.append(Token(i, t, own, tuple(core)))
        return found

    def _read(self, said: Mapping[int, Piece], token: Token) -> Any:
        """The label that a token's letters agree on, if any."""
        (label, place), *rest = dict.fromkeys(said.get(k, (None, range(0))) for k in token.core)
        if not (self._is_prefixed and split_label(label)[0]):
            return label if all(x == label for x, _ in rest) else None
        if self._marks_ends:
            return label if place == token.letters else None
        first, inner = f"B{label[1:]}", f"I{label[1:]}"
        leading = (said.get(k) for k in range(token.letters.start, token.core[0] + 1))
        begins = any(x and x[0] == first and x[1].start in token.letters for x in leading)
        # An entity that a new cut divides goes on as another.
        label = first if begins or (not token.position and first in self._labels) else inner
        is_lacking = label not in self._labels and (first in self._labels or inner in self._labels)
        return label if not is_lacking and all(x == inner for x, _ in rest) else None

    def _torn(self, record: Record, places: Places, read: dict[Token, Any]) -> list[range]:
        """The letters of the record's entities that have lost a token, or may have gained one."""
        said = dict(zip(record["variables"], record["labels"], strict=True))
        torn = []
        for a, b, _ in (
            spans([*map(said.get, range(len(places.tokens)))]) if self._is_prefixed else ()
        ):
            own = [r for r in places.tokens[a:b] if r is not None]
            covered = {k for r in own for k in r}
            is_read = {
                x is not None for token, x in read.items() if not covered.isdisjoint(token.core)
            }
            if (
                len(own) < b - a
                or len(is_read) > 1
                or not places.beside_new.isdisjoint(range(a, b))
            ):
                torn += own
        return torn
