"""Feature dicts read by compiled code, which is several times faster than any loop in Python.

The kernel walks the dicts through CPython's stable interface, with objects as addresses. That is
safe because it holds the interpreter lock, owns no reference, and accepts only built-in types, so
no other code runs meanwhile. Anything else is left to `feature_dicts`, which defines the meaning
and is all that runs unless `compiled.TUNED`.
"""

import sys
from collections.abc import Iterable
from itertools import islice
from typing import Any

import numba
import numpy as np
from numba import types

from alcore._native.compiled import inlined, locked_kernel, prefetch
from alcore._native.intrinsics import c_function, word_at
from alcore._utils.arrays import Floats, Ints, Items

_AVAILABLE = sys.implementation.name == "cpython" and getattr(sys, "_is_gil_enabled", lambda: 1)()
_TYPE_FIELD = object.__basicsize__ - 8  # where an object holds the address of its type
CHUNK = 256  # rows that are alive at once, if they are made on demand; they fit a processor's cache
_NOT_PLAIN = -1
# A record is these three words, and then a name in UTF-8, filled up to whole words with zeros.
_LENGTH, _NUMBER, _LATEST, _HEAD = range(4)
_PLACE = 2**40 - 1  # a slot has a record's place in these bits, and part of its hash in the others


class Vocabulary:
    """Numbers the names of features in order of appearance, without making a string for each.

    `words` holds their records end to end, and `slots` is an open hash table of those.
    """

    def __init__(self) -> None:
        self.words, self.slots = np.zeros(1024, np.int64), np.zeros(1024, np.int64)
        self.counts = np.array([0, 1])  # the names, and the words in use; place 0 means none

    def __len__(self) -> int:
        return int(self.counts[0])

    def names(self) -> list[str]:
        names: list[str] = []
        _decode(self.words, len(self), id(names))
        return names

    def read(
        self, rows: Iterable[Any], count: int, *, merge: bool, grow: bool = True
    ) -> tuple[Floats, Items, Ints] | None:
        """The arrays of a CSR matrix with a column for each name; `None` unless all rows are plain.

        A row is *plain* if it is a list of strings, or a dict from strings to strings and numbers.
        There are about `count`. With `merge`, a name that a row repeats gets one entry. Without
        `grow`, new names get none.
        """
        if not _AVAILABLE or numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
            return None
        values, items, ends = np.empty(0), np.empty(0, np.int32), [np.zeros(1, np.int64)]
        rows = iter(rows)
        while chunk := list(islice(rows, CHUNK)):
            if not {dict, list}.issuperset(map(type, chunk)):
                return None
            size, starts = sum(map(len, chunk)), np.full(len(chunk) + 1, ends[-1][-1])
            if len(ends) == 1:  # room that is never written takes no memory
                room = size + int(1.2 * max(count - len(chunk), 0) * min(size / len(chunk), 100))
                values, items = np.empty(room), np.empty(room, np.int32)
            for array in (values, items) if starts[0] + size > len(items) else ():
                array.resize(starts[0] + size, refcheck=False)
            if grow and 1.5 * (len(self) + size) > len(self.slots):
                self.slots = np.zeros(2 ** (2 * (len(self) + size)).bit_length(), np.int64)
                _rehash(self.words, len(self), self.slots)
            objects, done = tuple(map(id, (chunk, dict, str, float, int, bool))), 0
            while done < len(chunk):
                table = self.words, self.slots, self.counts
                done = _walk(objects, done, merge, grow, table, (values, items, starts))
                if done == _NOT_PLAIN:
                    return None
                if done < len(chunk):
                    self.words = np.pad(self.words, (0, len(self.words) // 2))
            ends.append(starts[1:])
        for array in values, items:
            array.resize(ends[-1][-1], refcheck=False)
        return values, items, np.concatenate(ends)


_POINTER, _SIZE = types.voidptr, types.intp
PyDict_Next = c_function("PyDict_Next", types.intc, _POINTER, _POINTER, _POINTER, _POINTER)
PyErr_Clear = c_function("PyErr_Clear", None)
PyFloat_AsDouble = c_function("PyFloat_AsDouble", types.float64, _POINTER)
PyErr_Occurred = c_function("PyErr_Occurred", _POINTER)
PyList_Append = c_function("PyList_Append", types.intc, _POINTER, _POINTER)
PyList_GetItem = c_function("PyList_GetItem", _POINTER, _POINTER, _SIZE)
PyObject_Size = c_function("PyObject_Size", _SIZE, _POINTER)
PyType_IsSubtype = c_function("PyType_IsSubtype", types.intc, _POINTER, _POINTER)
PyUnicode_AsUTF8AndSize = c_function("PyUnicode_AsUTF8AndSize", _POINTER, _POINTER, _POINTER)
PyUnicode_FromStringAndSize = c_function("PyUnicode_FromStringAndSize", _POINTER, _POINTER, _SIZE)
Py_DecRef = c_function("Py_DecRef", None, _POINTER)
memcpy = c_function("memcpy", _POINTER, _POINTER, _POINTER, _SIZE)


@locked_kernel
def _walk(objects: Any, first: int, merge: bool, grow: bool, table: Any, matrix: Any) -> int:
    """Read the rows from `first` on. Returns the first for which `words` has no room.

    The time goes into waiting for memory. So a row takes several passes, each of which orders what
    the next will read. Its names are drafted as records, beyond the words in use.
    """
    rows, dict_, str_, float_, int_, bool_ = objects
    (words, slots, counts), (values, items, starts) = table, matrix
    entries = np.empty((64, 2), np.int64)  # each entry's key and value; later its draft and hash
    for r in range(first, len(starts) - 1):
        row = PyList_GetItem(rows, r)
        size, start, is_dict = PyObject_Size(row), starts[r], _type(row) == dict_
        if start + size > len(items):  # another thread has changed a row
            return _NOT_PLAIN
        if size >= len(entries):
            entries = np.empty((2 * size, 2), np.int64)
        cells = np.intp(entries.ctypes.data)
        spare, entries[size, 0] = cells + 16 * size, 0
        for j in range(size):
            if is_dict:
                PyDict_Next(row, spare, cells + 16 * j, cells + 16 * j + 8)
            else:
                entries[j, 0] = entries[j, 1] = PyList_GetItem(row, j)
            prefetch(entries[j, 1])

        n, draft = 0, counts[1]
        for j in range(size):
            key, value, amount = entries[j, 0], entries[j, 1], 1.0
            kind = _type(value)
            if _type(key) != str_:
                return _NOT_PLAIN
            if kind != str_:
                if not (kind in (float_, int_, bool_) or PyType_IsSubtype(kind, float_)):
                    return _NOT_PLAIN
                amount = PyFloat_AsDouble(value)
            has_text = is_dict and kind == str_
            entries[size, 1] = 0
            head = PyUnicode_AsUTF8AndSize(key, spare)
            tail = PyUnicode_AsUTF8AndSize(value, spare + 8) if has_text and head else head
            if not tail or (amount == -1 and PyErr_Occurred()):  # a surrogate, or a huge number
                PyErr_Clear()
                return _NOT_PLAIN
            if amount == 0:
                continue
            n_head, n_tail = entries[size, 0], entries[size, 1]
            length = n_head + has_text + n_tail
            if draft + _span(length) > len(words):
                return r
            words[draft + _LENGTH], words[draft + _span(length) - 1] = length, 0
            text = np.intp(words.ctypes.data) + 8 * (draft + _HEAD)
            memcpy(text, head, n_head)
            if has_text:
                entries[size, 0] = ord(":")
                memcpy(text + n_head, spare, 1)
                memcpy(text + n_head + 1, tail, n_tail)
            entries[n, 0], values[start + n] = draft, amount
            n, draft = n + 1, draft + _span(length)

        for j in range(n):
            entries[j, 1] = _hash(words, entries[j, 0])
            prefetch(np.intp(slots.ctypes.data) + 8 * (entries[j, 1] & (len(slots) - 1)))
        for j in range(n):
            place = slots[entries[j, 1] & (len(slots) - 1)] & _PLACE
            prefetch(np.intp(words.ctypes.data) + 8 * place)
            prefetch(np.intp(words.ctypes.data) + 8 * (place + _HEAD + 1))

        end = start
        for j in range(n):
            draft, code, amount = entries[j, 0], entries[j, 1], values[start + j]
            slot = _slot(words, slots, draft, code)
            place = slots[slot] & _PLACE
            if not place:
                if not grow:
                    if not abs(amount) < 1e99:  # which may be an error to report
                        return _NOT_PLAIN
                    continue
                place, span = counts[1], _span(words[draft + _LENGTH])
                for w in range(span):
                    words[place + w] = words[draft + w]
                words[place + _NUMBER], slots[slot] = counts[0], code & ~_PLACE | place
                counts[0], counts[1] = counts[0] + 1, place + span
            number, latest = words[place + _NUMBER], words[place + _LATEST]
            if merge and start <= latest < end and items[latest] == number:
                values[latest] += amount
            else:
                items[end], values[end], words[place + _LATEST] = number, amount, end
                end += 1
        starts[r + 1] = end
    return len(starts) - 1


@inlined
def _slot(words: Ints, slots: Ints, draft: int, code: int) -> int:
    """The slot of the record that has the draft's name, or else the free one where it belongs."""
    slot = code & (len(slots) - 1)
    while slots[slot]:
        place = slots[slot] & _PLACE
        if slots[slot] ^ place == code & ~_PLACE and words[place] == words[draft]:
            w, span = _HEAD, _span(words[draft + _LENGTH])
            while w < span and words[place + w] == words[draft + w]:
                w += 1
            if w == span:
                break
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@locked_kernel
def _rehash(words: Ints, count: int, slots: Ints) -> None:
    place = 1
    for _ in range(count):
        code = _hash(words, place)
        slots[_slot(words, slots, place, code)] = code & ~_PLACE | place
        place += _span(words[place + _LENGTH])


@locked_kernel
def _decode(words: Ints, count: int, names: int) -> None:
    place = 1
    for _ in range(count):
        text = np.intp(words.ctypes.data) + 8 * (place + _HEAD)
        name = PyUnicode_FromStringAndSize(text, words[place + _LENGTH])
        failed = not name or PyList_Append(names, name) != 0
        Py_DecRef(name)
        if failed:
            PyErr_Clear()
            raise MemoryError
        place += _span(words[place + _LENGTH])


@inlined
def _hash(words: Ints, place: int) -> Any:
    odd, half = np.uint64(0x5851F42D4C957F2D), np.uint64(32)
    code = np.uint64(words[place + _LENGTH])
    for w in range(_HEAD, _span(words[place + _LENGTH])):
        code = (code ^ code >> half) * odd + np.uint64(words[place + w])
    code = (code ^ code >> half) * odd
    code = (code ^ code >> half) * odd
    return np.int64(code ^ code >> half)


@inlined
def _span(length: int) -> int:
    """The words of a record whose name has so many bytes."""
    return _HEAD + (length + 7 >> 3)


@inlined
def _type(address: int) -> int:
    return word_at(address + _TYPE_FIELD)  # type: ignore[call-arg]
