"""Ctrl-C in compiled code. Python runs a signal's handler only when a kernel gives it the chance.

A loop that can run for long starts with `clock = 0`, and has `clock = check_signals(clock)` at the
top of its body. An interrupted kernel does not free its scratch arrays.
"""

import os
from typing import Any

from numba import types
from numba.extending import overload

from alcore._native.compiled import INLINED, TUNED

_time: Any = types.ExternalFunction("time", types.intp(types.intp))
_lock: Any = types.ExternalFunction("PyGILState_Ensure", types.intc())
_unlock: Any = types.ExternalFunction("PyGILState_Release", types.void(types.intc))
_run_handlers: Any = types.ExternalFunction("PyErr_CheckSignals", types.intc())
_clear_error: Any = types.ExternalFunction("PyErr_Clear", types.void())

if TUNED:
    from alcore._native import intrinsics

    _reraise: Any = intrinsics.reraise


class Interrupted(KeyboardInterrupt, Exception):
    """Ctrl-C in a plain kernel, which can raise only an `Exception`."""


def check_signals(clock: int) -> int:
    """Run the handlers of pending signals if the second is no longer `clock`; return the second.

    They need the interpreter lock, which another thread may be slow to give up, so once a second
    is all that a loop can afford. In Python there is nothing to do.
    """
    return clock


@overload(check_signals, strict=False, jit_options=INLINED)
def _compile(clock: Any) -> Any:
    if os.name != "posix":  # where C's `time` goes by another name
        return lambda clock: 0
    return _tuned if TUNED else _plain


def _tuned(clock: Any) -> Any:
    now = _time(0)
    if clock and now != clock:
        state = _lock()
        failed = _run_handlers()
        _unlock(state)
        if failed:
            _reraise()
    return now


def _plain(clock: Any) -> Any:
    """Numba's public interface cannot pass on an exception, so each becomes Ctrl-C's."""
    now = _time(0)
    if clock and now != clock:
        state = _lock()
        failed = _run_handlers()
        _clear_error()
        _unlock(state)
        if failed:
            raise Interrupted
    return now
