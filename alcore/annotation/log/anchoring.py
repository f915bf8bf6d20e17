"""Where the passages of a log lie in the pool as it is now, and so where its answers go."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher
from functools import cached_property
from itertools import chain
from typing import Any

from alcore._utils.json_lines import Record
from alcore.annotation.log.history import History, Passage
from alcore.annotation.log.migrating import Instances, earlier_instances
from alcore.annotation.log.recutting import Places, Recut
from alcore.annotation.pool.data import Data, instance_hashes
from alcore.annotation.pool.letters import letters

Found = int | Places | None  # an instance of the same tokens, or the letters of each token
_DISTINCT = 20  # letters, from which a passage that occurs once is hardly there by chance
_SAME_PASSAGE = 0.7  # the share of its tokens that an edit leaves
_SAME_WORD = 0.8  # the share of its letters that mending a typo leaves
_RARE = 30  # a token in more of the changed instances than this does not tell which is which


def place(history: History, data: Data, labels: Collection[Any], *, edits: bool) -> list[str]:
    """Put the history's answers on this pool, with `edits` also on passages that were edited.

    Returns the words whose answers its tokens cannot hold.
    """
    finder = Finder(history, data)
    found = {passage: finder.find(passage) for passage in dict.fromkeys(history.passages.values())}
    if edits and data.letters:
        finder.find_edited(found)
    recut, placed = Recut(data, labels), {}
    moved = {own: recut.instances(x) for own, x in found.items() if isinstance(x, Places)}
    is_recut = set(chain.from_iterable(moved.values()))
    instances = {own: [x] for own, x in found.items() if isinstance(x, int)} | moved
    copies: dict[tuple[str, ...], list[Passage]] = defaultdict(list)
    for passage in instances:
        copies[tuple(passage.context)].append(passage)
    for record in history.actions:
        n, passage = record["n"], history.passages[record["n"]]
        if (where := found[passage]) is None:
            continue
        if record["event"] == "audit":
            # Its labels may have been given on a copy, which the new cuts make another instance.
            others = [x for x in copies[tuple(passage.context)] if x in moved or passage in moved]
            own = (instances[x] for x in [passage, *others])
            placed[n] = [record | data.whole(i) for i in dict.fromkeys(chain.from_iterable(own))]
        elif isinstance(where, int) and where not in is_recut:
            placed[n] = [record | {"instance": where}]
        else:
            places = finder.places(where)
            if max(record["variables"], default=-1) >= len(places.tokens):
                raise ValueError(f"{history.where(record)}: its variables are not in its context")
            placed[n] = recut.records(record, places, stands=n in history.standing)
    history.place(placed, data.quote, finder.anchors)
    return [f"{data.words(i, [t])[0]!r:.40} in instance {i}" for i, t in sorted(recut.open)]


class Finder:
    """Finds a passage by the surest sign that its log has of it.

    Attributes:
        anchors: records for the log, which say where the passages are that it had not anchored.
    """

    def __init__(self, history: History, data: Data) -> None:
        self._history, self._data, self._pool = history, data, data.letters
        self.anchors: list[Record] = []

    def find(self, passage: Passage) -> Found:
        """Where a passage is, if it is unchanged or an edit of it is on record."""
        quote = passage.latest
        where = next((x for x in self._signs(passage) if x is not None), None)
        if where is not None and "anchor" not in quote:
            self._note(passage, where)
        if (
            where is not None
            and passage.context
            and passage.context != quote.get("context", passage.context)
        ):
            return _aligned(passage.context, quote["context"], self.places(where))[1]
        return where

    def find_edited(self, found: dict[Passage, Found]) -> None:
        """Give each passage that is missing the new instance that is most like it."""
        tokens, known = self._data.shown.tokens, {checksum for _, checksum in self._hashes}
        taken = {where for where in found.values() if isinstance(where, int)}
        holders = defaultdict(list)
        for j, checksum in enumerate(self._data.hashes("tokens")):
            for token in set(tokens[j]) if checksum not in known and j not in taken else ():
                holders[token].append(j)
        pairs = []
        for passage in (own for own, where in found.items() if where is None):
            old = passage.latest.get("context", [])
            rare = (holders[x] for x in dict.fromkeys(old) if len(holders[x]) <= _RARE)
            for j, _ in Counter(chain.from_iterable(rare)).most_common(3):
                pairs.append((_aligned(old, tokens[j], self.places(j))[0], j, passage, old))
        claimed: dict[int, list[str]] = {}
        for share, j, passage, old in sorted(pairs, key=lambda pair: -pair[0]):
            is_due = share >= _SAME_PASSAGE and found[passage] is None
            if is_due and claimed.setdefault(j, old) == old:
                found[passage] = _aligned(passage.context, tokens[j], self.places(j))[1]
                self._note(passage, j)

    def places(self, where: int | Places) -> Places:
        assert self._pool is not None
        return Places([*self._pool.tokens(where)]) if isinstance(where, int) else where

    def _signs(self, passage: Passage) -> Iterator[Found]:
        """Its own number, its document, the checksums of its neighbours, its own, and its words."""
        i, quote, data, pool = passage.instance, passage.latest, self._data, self._pool
        anchor, context = quote.get("anchor", {}), quote.get("context")
        if i < len(data.lengths) and (data.quote(i) == quote if anchor else i < self._n_unchanged):
            yield i
        if pool and context and (position := pool.position(anchor)) is not None:
            yield self._at(context, position)
        wanted = letters("".join(context or ()))
        is_here = pool and self._n_unchanged < len(data.lengths) and wanted in self._stream
        if is_here and i in self._earlier and context in (None, self._earlier[i][0]):
            passage.context = passage.context or self._earlier[i][0]
            yield self._at(*self._earlier[i])
        if not anchor and i < len(self._hashes):
            of, checksum = self._hashes[i]
            anchor = {"of": of, "hash": checksum, "copy": self._hashes[:i].count((of, checksum))}
        if "hash" in anchor and (same := data.copies(anchor["of"]).get(anchor["hash"])):
            yield same[min(anchor["copy"], len(same) - 1)]
        if pool and context:
            name = anchor.get("document")
            if same := self._spelt.get(wanted):
                j = min(same, key=lambda j: (pool.documents[pool.owner[j]].id != name, abs(j - i)))
                yield self._at(context, pool.starts[j])
            start = self._stream.find(wanted) if len(wanted) >= _DISTINCT else -1
            if start >= 0 and self._stream.find(wanted, start + 1) < 0:
                end = start + len(wanted)
                tokens = chain.from_iterable(map(pool.tokens, pool.instances(start, end)))
                if not any(own.start < k < own.stop for own in tokens for k in (start, end)):
                    yield self._at(context, start)

    def _at(self, context: list[str], position: int) -> Found:
        """The tokens from a position on. A tokenizer may have left out what lay between them."""
        assert self._pool is not None
        for j in self._pool.instances(position, position + 1):
            if (self._pool.starts[j], self._pool.corpus.tokens[j]) == (position, context):
                return j
        places: list[range | None] = []
        for token in map(letters, context):
            if (start := self._stream.find(token, position, position + len(token) + _DISTINCT)) < 0:
                return None
            places.append(range(start, position := start + len(token)))
        return Places(places)

    def _note(self, passage: Passage, where: int | Places) -> None:
        if isinstance(where, int):
            quote = self._data.quote(where)
        else:
            assert self._pool is not None
            start = next(own.start for own in where.tokens if own is not None)
            quote = {"context": passage.context, "anchor": self._pool.anchor(start)}
        self.anchors.append({"event": "anchor", "of": passage.first, **quote})

    @cached_property
    def _stream(self) -> str:
        return "".join(self._pool.texts) if self._pool else ""

    @cached_property
    def _spelt(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for j, tokens in enumerate(self._data.shown.tokens):
            found[letters("".join(tokens))].append(j)
        return found

    @cached_property
    def _n_unchanged(self) -> int:
        return self._data.matching(self._history.parts)

    @cached_property
    def _hashes(self) -> list[tuple[str, int]]:
        return [
            (part.get("of", ""), checksum)
            for part in self._history.parts
            for checksum in instance_hashes(part) or [-1] * part["instances"]
        ]

    @cached_property
    def _earlier(self) -> Instances:
        assert self._pool is not None
        wanted = {passage.instance for passage in self._history.passages.values()}
        return earlier_instances(self._history.parts, self._pool, wanted)


def _aligned(old: list[str], new: list[str], places: Places) -> tuple[float, Places]:
    """The share of tokens that a passage and its edit have in common, and the old ones' places."""
    found, n_kept = Places([None] * len(old)), 0
    for _, a, b, c, d in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        before, after = letters("".join(old[a:b])), letters("".join(new[c:d]))
        if old[a:b] == new[c:d] or (b - a == d - c == 1 and _is_respelt(before, after)):
            found.tokens[a:b] = places.tokens[c:d]
        elif before and before == after:
            run = [k for own in places.tokens[c:d] for k in own or ()]
            for t in range(a, b):
                own, run = run[: len(letters(old[t]))], run[len(letters(old[t])) :]
                found.tokens[t] = range(own[0], own[-1] + 1) if own else range(0)
        else:
            found.beside_new.update((a - 1, b) if c < d else ())
            continue
        n_kept += b - a + d - c
    # A token whose neighbours have both changed may be another that is spelt alike.
    for t in range(1, len(old) - 1):
        if found.tokens[t - 1] is found.tokens[t + 1] is None:
            found.tokens[t] = None
    return n_kept / (len(old) + len(new)), found


def _is_respelt(old: str, new: str) -> bool:
    is_word = max(len(old), len(new)) < 100
    return is_word and SequenceMatcher(None, old, new).ratio() >= _SAME_WORD
