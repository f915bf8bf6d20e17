"""Refusing bad arguments and data over a limit, and warning, in words that name the cause."""

import math
import sys
import traceback
import warnings
from collections.abc import Collection, Iterable, Sequence, Sized
from itertools import takewhile
from numbers import Integral, Real
from typing import Any


def whole_number(name: str, value: Any, least: int) -> int:
    """Return `value` if it is an integer of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def number(name: str, value: Any, least: float, most: float = math.inf) -> float:
    """Return `value` if it is a finite number from `least` to `most`."""
    real = isinstance(value, Real) and not isinstance(value, bool)
    if not (real and math.isfinite(value) and least <= value <= most):
        span = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise ValueError(f"{name} must be a number {span}, not {value!r}")
    return float(value)


def positive(name: str, value: Any) -> None:
    """Refuse a `value` that is not a finite number above 0."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be above 0, not {value!r}")


def one_of(name: str, value: Any, choices: Collection[Any]) -> None:
    """Refuse a `value` that is not among `choices`."""
    if value not in list(choices):
        raise ValueError(f"unknown {name} {value!r}; choose from {', '.join(map(repr, choices))}")


# Sizes far above real use, past which work is refused before memory is spent on it.
MOST_TOKENS = 100_000  # in one instance
MOST_LABELS = 1_000
MOST_SCORES = 500_000_000  # tokens of the pool times labels: one table of scores is then 4 GB


def check_length(n_tokens: int, where: str, advice: str = "split it") -> None:
    """Refuse an instance that is too long."""
    if n_tokens > MOST_TOKENS:
        raise ValueError(f"{where} has more than {MOST_TOKENS:,} tokens, the limit; {advice}")


def check_instances(name: object, instances: Iterable[Sized], advice: str = "split it") -> None:
    """Refuse a file in which an instance is too long."""
    for i, instance in enumerate(instances):
        check_length(len(instance), f"{name}, instance {i},", advice)


def check_pool(lengths: Sequence[int], n_labels: int) -> None:
    """Refuse a pool with too long an instance, too many labels, or too many of both."""
    if n_labels > MOST_LABELS:
        raise ValueError(f"there are {n_labels:,} labels; the limit is {MOST_LABELS:,}")
    for i, length in enumerate(lengths):
        check_length(length, f"X[{i}]")
    if sum(lengths) * n_labels > MOST_SCORES:
        raise ValueError(
            f"{sum(lengths):,} tokens times {n_labels:,} labels is over the limit of "
            f"{MOST_SCORES:,}; label a sample of the pool"
        )


def warn(message: str) -> None:
    """A warning that names the user's line, however deep in the package it arises."""
    frames = traceback.walk_stack(sys._getframe())
    modules = (frame.f_globals.get("__name__", "") for frame, _ in frames)
    ours = takewhile(lambda name: name.partition(".")[0] in ("alcore", "contextlib"), modules)
    warnings.warn(message, stacklevel=1 + len(list(ours)))
