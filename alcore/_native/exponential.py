"""An exponential that the compiler can vectorise. C's takes one number at a time."""

from math import factorial

import numpy as np

from alcore._native.compiled import inlined

_LOG_2 = 0.6931471803691238, 1.9082149292705877e-10  # in two parts, the first with few digits
_TAYLOR = tuple(1 / factorial(j) for j in range(13, -1, -1))


@inlined
def exp(x: float) -> float:
    """e^x = 2^n · e^r with a small r, to about the last digit. It needs |x| < 700."""
    n = np.floor(x / _LOG_2[0] + 0.5)
    r, series = x - n * _LOG_2[0] - n * _LOG_2[1], 0.0
    for coefficient in _TAYLOR:
        series = series * r + coefficient
    return series * np.int64((np.int64(n) + 1023) << 52).view(np.float64)
