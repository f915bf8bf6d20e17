"""What feature dicts mean: their names and values, and the families that the names fall into."""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np

from alcore._native.compiled import TUNED, kernel
from alcore._utils.arrays import Floats, Ints, Items

if TUNED:
    from alcore._native.plain_rows import Vocabulary

Tables = list[tuple[int, Any]]
SAMPLE = 200  # rows that show which families there are
_NUMBERS = int, float, np.integer, np.floating, np.bool_
#: `token_features` gives these only to a sequence whose punctuation is attached to its words.
_OF_PHRASES = {"near", "phrase first", "phrase last", "stops", "quoted", "bracketed", "after year"}
_FAMILY = re.compile(r"(?:\[[^\]]*\]|[^:=])*")


class Entries(NamedTuple):
    """The names in order of appearance, and the arrays of a CSR matrix with a column for each."""

    names: list[str]
    values: Floats
    items: Items
    starts: Ints

    def merged(self) -> "Entries":
        """With one entry for a name that a row repeats, in its first place. It works in place."""
        size = _merge(self.starts, self.items, self.values, len(self.names))
        return Entries(self.names, self.values[:size], self.items[:size], self.starts)


class Lists:
    """What the lists of numbers under each key are, as far as the rows so far show.

    Attributes:
        vectors: the length of those that are vectors, since one was an array or held a float.
        whole: the lengths of the others, whose whole numbers are names.
    """

    def __init__(self, vectors: dict[str, int]) -> None:
        self.vectors = vectors
        self.whole: dict[str, set[int]] = defaultdict(set)


class OnDemand(Sequence[Any]):
    """An instance's feature dicts, made at each reading, so that few exist at any time."""

    def __init__(self, length: int, make: Callable[..., list[Any]], *arguments: Any) -> None:
        self._length, self._make, self._arguments = length, make, arguments

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Any]:
        return iter(self._make(*self._arguments))

    def __getitem__(self, index: Any) -> Any:
        return self._make(*self._arguments)[index]


def read_dicts(tables: Tables, unit: str, lists: Lists | None) -> Entries:
    """The features of the numbered tables. No name is listed twice.

    Without `lists`, any number in a list is a name, and the repeats of a name stay apart.
    """
    if TUNED:
        seen, n_rows = Vocabulary(), sum(len(table) for _, table in tables)
        if plain := seen.read(rows_in(tables), n_rows, merge=lists is not None):
            return Entries(seen.names(), *plain)
    entries = _read_any(tables, unit, lists)
    if lists and lists.whole.keys() & lists.vectors.keys():  # a vector began with whole numbers
        lists.whole.clear()
        entries = _read_any(tables, unit, lists)
    return entries.merged() if lists else entries


def rows_in(tables: Tables) -> Iterator[Any]:
    return chain.from_iterable(table for _, table in tables)


def vocabulary_of(names: Iterable[str]) -> "Vocabulary | None":
    """The compiled reader that numbers the names in this order, if there can be one."""
    listed = list(names)
    rows = (listed[first : first + 64] for first in range(0, len(listed), 64))
    if TUNED and (known := Vocabulary()).read(rows, len(listed) // 64, merge=False):
        return known
    return None


def steady_families(entries: Entries) -> list[str]:
    """The families that nearly every row has; none if the rows are too few to tell.

    A feature's *family* is its name up to the first ":" or "=" outside square brackets.
    """
    names, _, items, starts = entries
    n = len(starts) - 1
    if n < 20:
        return []
    # A fixed stride could meet the same place in every instance.
    rows = np.random.default_rng(0).choice(n, min(n, SAMPLE), replace=False)
    sample = [items[starts[t] : starts[t + 1]].tolist() for t in rows]
    families = {item: _family(names[item]) for item in set().union(*sample)}
    counts = Counter(family for row in sample for family in set(map(families.__getitem__, row)))
    return sorted(family for family, found in counts.items() if found >= 0.99 * len(sample))


def missing_families(
    families: Iterable[str], names: Iterable[str], rows: Iterable[Any]
) -> list[str]:
    """Those `families` that neither the `names` nor the `rows` that gave them have."""
    missing = set(families) - _OF_PHRASES
    for name in names:
        if not missing:
            return []
        missing.discard(_family(name))
    # A feature of value 0 has no entry, but is not missing.
    for _, row in zip(range(SAMPLE), rows, strict=False):
        if not missing:
            break
        missing -= {_family(name) for name, _ in _flatten(row, "", Lists({}))}
    return sorted(missing)


def _family(name: str) -> str:
    found = _FAMILY.match(name)
    return found[0] if found else name


def _read_any(tables: Tables, unit: str, lists: Lists | None) -> Entries:
    """For rows of any form. The repeats of a name stay apart."""
    names: dict[str, int] = defaultdict(count().__next__)
    values, items, starts = array("d"), array("i"), [0]
    for i, table in tables:
        for t, row in enumerate(table):
            try:
                for name, value in _flatten(row, "", lists):
                    if value:
                        items.append(names[name])
                        values.append(value)
            except (TypeError, ValueError, OverflowError) as error:
                raise ValueError(f"X[{i}], {unit} {t}: {error}") from None
            starts.append(len(items))
    return Entries(list(names), np.array(values), np.array(items, np.int32), np.array(starts))


def _flatten(row: Any, prefix: str, lists: Lists | None) -> Iterator[tuple[str, float]]:
    if isinstance(row, Mapping):
        for key, value in row.items():
            if isinstance(value, str):
                yield f"{prefix}{key}:{value}", 1.0
            elif isinstance(value, _NUMBERS):
                yield f"{prefix}{key}", float(value)
            else:
                yield from _flatten(value, f"{prefix}{key}:", lists)
    elif prefix and lists is not None and (vector := _vector(row, prefix[:-1], lists)):
        yield from ((f"{prefix}{j}", value) for j, value in enumerate(vector))
    elif isinstance(row, list | tuple | set | frozenset):
        for name in sorted(row, key=str) if isinstance(row, set | frozenset) else row:
            yield f"{prefix}{name}", 1.0
    elif prefix:
        raise TypeError(f"feature {prefix[:-1]!r} is {row!r:.40}; use a string, number or list")
    else:
        raise TypeError(f"expected a dict of features, found {row!r:.40}")


def _vector(value: Any, name: str, lists: Lists) -> list[float] | None:
    """The numbers of an array or of a list of numbers; `None` for anything else."""
    if isinstance(value, list | tuple):
        if not value or all(isinstance(item, str) for item in value):
            return None
    elif not hasattr(value, "__array__"):
        return None
    try:
        numbers = np.asarray(value)
    except ValueError:  # ragged
        numbers = np.array(None)
    if numbers.dtype.kind not in "biuf":
        if isinstance(value, list | tuple) and any(
            isinstance(x, float | np.floating) for x in value
        ):
            raise ValueError(f"feature {name!r} mixes numbers with other values: {value!r:.60}")
        return None
    is_whole = isinstance(value, list | tuple) and numbers.ndim == 1 and numbers.dtype.kind != "f"
    if is_whole and name not in lists.vectors:
        lists.whole[name].add(numbers.size)
        return None
    if (size := lists.vectors.setdefault(name, numbers.size)) != numbers.size:
        raise ValueError(
            f"feature {name!r} has {numbers.size} numbers, but had {size} before. A list with "
            "floats is a vector; for categories, use strings or a set"
        )
    return numbers.astype(np.float64).ravel().tolist()


@kernel
def _merge(starts: Ints, items: Items, values: Floats, n_names: int) -> int:
    latest = np.full(n_names, -1)  # the place of each name's latest entry
    size = 0
    for t in range(len(starts) - 1):
        first = starts[t]
        starts[t] = size
        for j in range(first, starts[t + 1]):
            if latest[items[j]] >= starts[t]:
                values[latest[items[j]]] += values[j]
            else:
                latest[items[j]] = size
                items[size], values[size] = items[j], values[j]
                size += 1
    starts[-1] = size
    return size
