"""Which tokens of an edited instance are those that it had, and where their labels go."""

from collections.abc import Collection, Container, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, groupby, pairwise, takewhile
from operator import eq
from typing import Any, NamedTuple

from alcore._utils.json_lines import Record
from alcore.annotation.log.history import PER_VARIABLE
from alcore.data.spans import is_prefixed, spans, split_label

_SAME_INSTANCE = 0.7  # the share of its tokens that an edit leaves
_SAME_WORD = 0.8  # the share of its letters that mending a typo leaves
_EVIDENCE = 3  # tokens that must be found again, if a log knows only those that were answered


class Piece(NamedTuple):
    """Old tokens, and the new ones that they became."""

    old: range
    new: range


def align(
    old: Sequence[str | None], new: Sequence[str], rare: Container[str]
) -> tuple[float, list[Piece]]:
    """How alike two instances are, and their common pieces; 0 and none if they are not one.

    `old` has `None` for a token that is not known. A `rare` one in its place is evidence enough.
    """
    if None in old:
        pieces, known = _of_answered(old, new), sum(token is not None for token in old)
        is_evident = len(pieces) >= _EVIDENCE or any(new[p.new.start] in rare for p in pieces)
        is_same = is_evident and len(pieces) >= _SAME_INSTANCE * known
        return (_SAME_INSTANCE * len(pieces) / known, pieces) if is_same else (0, [])
    pieces = list(_of_known(list(map(str, old)), new))
    share = sum(len(piece.old) + len(piece.new) for piece in pieces) / max(len(old) + len(new), 1)
    # A token whose neighbours have both changed may be another that is spelt alike.
    starts = {(a.start, b.start) for a, b in pieces} | {(len(old), len(new))}
    ends = {(a.stop, b.stop) for a, b in pieces} | {(0, 0)}
    pieces = [p for p in pieces if _corner(p, 0) in ends or _corner(p, 1) in starts]
    return (share, pieces) if share >= _SAME_INSTANCE else (0, [])


def _corner(piece: Piece, end: int) -> tuple[int, int]:
    return piece.old.start + end * len(piece.old), piece.new.start + end * len(piece.new)


def _of_known(old: list[str], new: Sequence[str]) -> Iterator[Piece]:
    is_recut = "".join(old) == "".join(new)
    blocks = [(0, len(old), 0, len(new))] if is_recut else _blocks(old, new)
    for a, b, c, d in blocks:
        if "".join(old[a:b]) == "".join(new[c:d]):
            ends = dict(zip(accumulate(map(len, new[c:d])), range(c + 1, d + 1), strict=True))
            lengths = enumerate(accumulate(map(len, old[a:b])), a + 1)
            cuts = [(a, c), *((t, ends[length]) for t, length in lengths if length in ends)]
            yield from (
                Piece(range(s, t), range(u, v)) for (s, u), (t, v) in pairwise(cuts) if u < v
            )
        elif b - a == d - c == 1 and _is_respelt(old[a], new[c]):
            yield Piece(range(a, b), range(c, d))


def _blocks(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int, int, int]]:
    """The stretches in which two lists are equal or differ. difflib is spared their common ends."""
    head = _n_equal(old, new)
    tail = _n_equal(old[head:][::-1], new[head:][::-1])
    m, n = len(old) - tail, len(new) - tail
    codes = SequenceMatcher(None, old[head:m], new[head:n]).get_opcodes()
    middle = [(head + a, head + b, head + c, head + d) for _, a, b, c, d in codes]
    return [(0, head, 0, head), *middle, (m, len(old), n, len(new))]


def _n_equal(old: Sequence[str], new: Sequence[str]) -> int:
    return len(list(takewhile(bool, map(eq, old, new))))


def _of_answered(old: Sequence[str | None], new: Sequence[str]) -> list[Piece]:
    """The known tokens that are in their old place, or have moved together with another."""
    blocks = SequenceMatcher(None, old, new).get_matching_blocks()
    pairs = [(a + k, b + k) for a, b, size in blocks for k in range(size)]
    runs = [(shift, list(run)) for shift, run in groupby(pairs, lambda pair: pair[1] - pair[0])]
    kept = [pair for shift, run in runs if len(run) > 1 or not shift for pair in run]
    return [Piece(range(t, t + 1), range(u, u + 1)) for t, u in kept]


def _is_respelt(old: str, new: str) -> bool:
    is_word = max(len(old), len(new)) < 100
    return is_word and SequenceMatcher(None, old, new).ratio() >= _SAME_WORD


class Moves:
    """The pieces of one instance that can take their labels along. A span goes whole or not at all.

    An entity does not go beside one of the `added` tokens, which may be a part of it.

    Attributes:
        pieces: for each old token that does, its piece.
    """

    def __init__(
        self, pieces: list[Piece], added: set[int], records: list[Record], labels: Collection[Any]
    ) -> None:
        self._labels, self._is_prefixed = labels, is_prefixed(labels)
        self._added = added if self._is_prefixed else set()
        self.pieces = {t: piece for piece in pieces for t in piece.old}
        people: dict[Any, dict[int, Any]] = {}
        wholes: list[range] = []
        for record in records:
            if any(label is not None for label in record["labels"]) or record["event"] == "correct":
                said = dict(zip(record["variables"], record["labels"], strict=True))
                people.setdefault(record.get("name"), {}).update(said)
                if self._is_prefixed or record.get("action") == "mark":
                    wholes += _spans(said)
                for piece in {self.pieces[t] for t in said if t in self.pieces}:
                    if not self._can_take(piece, said):
                        self._drop(piece.old)
        wholes += [own for said in people.values() for own in _spans(said) if self._is_prefixed]
        while torn := [own for own in wholes if self._is_torn(own)]:
            for own in torn:
                self._drop(own)

    def carried(self, record: Record) -> Record:
        """A record's `variables` and labels, for the new tokens."""
        moved = [(k, self.pieces[t]) for k, t in enumerate(record["variables"]) if t in self.pieces]
        firsts = {piece: k for k, piece in reversed(moved)}
        moved = sorted((k, piece) for piece, k in firsts.items())
        fields: Record = {"variables": [u for _, piece in moved for u in piece.new]}
        for name in record.keys() & PER_VARIABLE:
            written = (self._written(record[name][k], len(piece.new)) for k, piece in moved)
            fields[name] = [x if x in self._labels else None for own in written for x in own]
        return fields

    def _written(self, label: Any, length: int) -> list[Any]:
        """One label for several tokens."""
        prefix, kind = split_label(label) if self._is_prefixed else ("", label)
        inner = f"I-{kind}".rstrip("-") if prefix in ("B", "I") else None if prefix else label
        return [label, *[inner] * (length - 1)]

    def _can_take(self, piece: Piece, said: dict[int, Any]) -> bool:
        first = said.get(piece.old.start)
        is_one = [said.get(t) for t in piece.old] == self._written(first, len(piece.old))
        fits = first is None or all(x in self._labels for x in self._written(first, len(piece.new)))
        return is_one and fits

    def _is_torn(self, span: range) -> bool:
        pieces = [self.pieces[t] for t in span if t in self.pieces]
        has_gap = any(a != b and a.new.stop != b.new.start for a, b in pairwise(pieces))
        beside = {u for piece in pieces for u in (piece.new.start - 1, piece.new.stop)}
        return has_gap or bool(beside & self._added) or 0 < len(pieces) < len(span)

    def _drop(self, tokens: range) -> None:
        for piece in {self.pieces[t] for t in tokens if t in self.pieces}:
            for t in piece.old:
                del self.pieces[t]


def _spans(said: dict[int, Any]) -> list[range]:
    places = range(min(said, default=0), max(said, default=-1) + 1)
    return [places[a:b] for a, b, _ in spans([said.get(t) for t in places])]
