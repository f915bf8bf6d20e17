"""Eight neighbouring cells of a table's row, which a kernel holds in vector registers.

A row of scores has a cell for each label. That is too few for the compiler to vectorise a loop
over them, so the hot loops take them `WIDTH` at a time. Each lane is rounded as a plain loop would
round it, so no result depends on the processor. Plain lanes are a tuple.
"""

from math import factorial
from typing import Any

import numpy as np
from numba import config

from alcore._native.compiled import TUNED, inlined, tuned

WIDTH = 8
Lanes = Any
HAS_LANE_TABLES = TUNED and not vars(config)["DISABLE_JIT"]  # whether kernels have `as_lanes`


@tuned
def load(table: Any, row: int, first: int) -> Lanes:
    """The cells of a C-ordered table's row from column `first` on, and 0 past its end."""
    return _four(table, row, first) + _four(table, row, first + 4)


@inlined
def _four(table: Any, row: int, k: int) -> tuple[float, float, float, float]:
    left = table.shape[1] - k
    return (
        table[row, k] if left > 0 else 0.0,
        table[row, k + 1] if left > 1 else 0.0,
        table[row, k + 2] if left > 2 else 0.0,
        table[row, k + 3] if left > 3 else 0.0,
    )


@tuned
def store(table: Any, row: int, first: int, values: Lanes) -> None:
    """The inverse of `load`. Lanes past the row's end are dropped."""
    for lane in range(min(WIDTH, table.shape[1] - first)):
        table[row, first + lane] = values[lane]


@tuned
def add_to(table: Any, row: int, first: int, amounts: Lanes) -> None:
    """Add to the cells that `load` reads. Lanes past the row's end must be 0."""
    store(table, row, first, add(load(table, row, first), amounts))


@tuned
def full(value: float) -> Lanes:
    return value, value, value, value, value, value, value, value


@tuned
def add(a: Lanes, b: Lanes) -> Lanes:
    low = a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]
    return (*low, a[4] + b[4], a[5] + b[5], a[6] + b[6], a[7] + b[7])


@tuned
def multiply(a: Lanes, b: Lanes) -> Lanes:
    low = a[0] * b[0], a[1] * b[1], a[2] * b[2], a[3] * b[3]
    return (*low, a[4] * b[4], a[5] * b[5], a[6] * b[6], a[7] * b[7])


@tuned
def maximum(a: Lanes, b: Lanes) -> Lanes:
    low = max(a[0], b[0]), max(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])
    return (*low, max(a[4], b[4]), max(a[5], b[5]), max(a[6], b[6]), max(a[7], b[7]))


@tuned
def load_four(table: Any, row: int) -> Lanes:
    """A row of a table that has exactly four columns."""
    return load(table, row, 0)


@tuned
def store_four(table: Any, row: int, values: Lanes) -> None:
    """Write a row of a table that has up to four columns."""
    store(table, row, 0, values)


@tuned
def if_greater(a: Lanes, b: Lanes, then: Lanes, otherwise: Lanes) -> Lanes:
    x = [then[lane] if a[lane] > b[lane] else otherwise[lane] for lane in range(WIDTH)]
    return x[0], x[1], x[2], x[3], x[4], x[5], x[6], x[7]


@tuned
def as_lanes(table: Any) -> Any:
    """A C-ordered `[row, column, WIDTH]` array as a table with lanes in each cell.

    Code for numbers then runs on all the lanes at once, if it uses only `+`, `if_above` and
    `larger` on them.
    """
    return table


@tuned
def if_above(a: float, b: float, then: Any, otherwise: Any) -> Any:
    return then if a > b else otherwise


@tuned
def larger(a: float, b: float) -> float:
    """One instruction, where `max` would also look for NaN. With NaN, the result is undefined."""
    return b if b > a else a


@tuned
def largest(values: Lanes) -> float:
    return max(values)


@tuned
def lane_sum(v: Lanes) -> float:
    return ((v[0] + v[4]) + (v[2] + v[6])) + ((v[1] + v[5]) + (v[3] + v[7]))


_LOG_2 = 0.6931471803691238, 1.9082149292705877e-10  # in two parts, the first with few digits
_TAYLOR = tuple(1 / factorial(j) for j in range(13, -1, -1))


@inlined
def exp(x: float) -> float:
    """An exponential that the compiler can vectorise, where C's takes one number at a time.

    e^x = 2^n · e^r with a small r, to about the last digit. It needs |x| < 700.
    """
    n = np.floor(x / _LOG_2[0] + 0.5)
    r, series = x - n * _LOG_2[0] - n * _LOG_2[1], 0.0
    for coefficient in _TAYLOR:
        series = series * r + coefficient
    exponent = np.float64(n + (2.0**52 + 1023)).view(np.int64)  # n + 1023, in its last bits
    return series * np.int64(exponent << 52).view(np.float64)
