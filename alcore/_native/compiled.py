"""Numba glue: cached kernels, and loops that run compiled or in Python to suit the structure."""

import os
import platform
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, TypeVar, cast

import numba
from numba import types
from numba.extending import overload, register_jitable

from alcore._utils.caching import cache_folder, source_digest
from alcore._utils.process import collector_paused

F = TypeVar("F", bound=Callable[..., Any])

#: The releases of Numba whose private interfaces `intrinsics` and `compiler` are tested with.
TESTED_NUMBA = ("0.61", "0.68")


def is_tuned(version: str, machine: str) -> bool:
    """Whether kernels use `intrinsics`. Elsewhere they use slower equivalents of equal results."""
    release = ".".join(version.split(".")[:2])
    known = release in TESTED_NUMBA and machine.lower() in ("x86_64", "amd64")
    return known and not os.environ.get("ALCORE_PLAIN")


TUNED = is_tuned(numba.__version__, platform.machine())

# No function is called through a C pointer, and the wrapper for that takes long to compile.
OPTIONS: Any = {"error_model": "numpy", "no_cfunc_wrapper": True}
if TUNED:
    from alcore._native import compiler, intrinsics

    OPTIONS["pipeline_class"] = compiler.Pipeline
INLINED: Any = OPTIONS | {"forceinline": True}

# Numba notices a change to a kernel's own file, but not to a callee in another. So the folder is
# named after all the files that can hold compiled code: those that import from this package, or
# define a named tuple.
COMPILED_FILES = rb"alcore\._native|NamedTuple"
_VARIANT = ("" if TUNED else "-plain") + os.environ.get("NUMBA_OPT", "")
_KERNELS = cache_folder() / "kernels" / (source_digest(COMPILED_FILES) + _VARIANT)


def kernel(function: F) -> F:
    """Compile a function of plain arrays, and keep the machine code between processes."""
    return _cached(function, nogil=True)


def locked_kernel(function: F) -> F:
    """A `kernel` that keeps the interpreter lock, so that it may look at Python's objects."""
    return _cached(function, nogil=False)


def _cached(function: F, *, nogil: bool) -> F:
    config: Any = numba.config
    users_folder, config.CACHE_DIR = config.CACHE_DIR, str(_KERNELS)
    try:
        compiled = numba.njit(cache=True, nogil=nogil, **OPTIONS)(function)
    finally:
        config.CACHE_DIR = users_folder
    _forgive(getattr(compiled, "_cache", None))
    if hasattr(compiled, "compile"):  # which it has not with NUMBA_DISABLE_JIT
        compiled.compile = collector_paused()(compiled.compile)
        if TUNED:
            compiled.compile = compiler.as_a_whole()(compiled.compile)
    return cast(F, compiled)


def _forgive(cache: Any) -> None:
    """Have a kernel's cache take a file that it cannot read as absent, and go on without a write.

    Numba has no public way to this, so a cache that lacks these methods is left as it is.
    """
    if not all(hasattr(cache, name) for name in ("load_overload", "save_overload", "flush")):
        return
    load, save = cache.load_overload, cache.save_overload

    def load_overload(*args: Any) -> Any:
        try:
            return load(*args)
        except Exception:  # unpickling a damaged file can raise anything
            return None

    def save_overload(*args: Any) -> None:
        with suppress(OSError):  # such as a full disk
            try:
                save(*args)
            except Exception:  # saving reads the index too
                cache.flush()
                save(*args)

    cache.load_overload, cache.save_overload = load_overload, save_overload


def helper(function: F) -> F:
    """Mark a function that is compiled into the kernels that call it, and is Python elsewhere."""
    return cast(F, register_jitable(**OPTIONS)(function))


def inlined(function: F) -> F:
    """A `helper` on a hot path, where a call would cost more than its body."""
    return cast(F, register_jitable(**INLINED)(function))


def tuned(function: F) -> F:
    """An `inlined` function, in whose place kernels use the intrinsic of its name where `TUNED`."""
    if not TUNED:
        return inlined(function)
    intrinsics.stand_in_for(function)
    return function


def native(function: F) -> F:
    """Like `inlined` inside a kernel, and a kernel of its own when Python calls it.

    So a space in Python pays for its own methods only. The function must take no space.
    """
    compiled = kernel(function)

    @wraps(function, assigned=("__module__", "__name__", "__doc__"))
    def call(*args: Any) -> Any:
        return compiled(*args)

    @overload(call, strict=False, jit_options=INLINED)
    def _compile(*args: Any) -> Any:
        return function

    return cast(F, call)


def method(default: F, *, inline: bool = False) -> F:
    """Make `name(obj, ...)` run `obj.name(...)` if the class has it, and `default` otherwise.

    It works in Python for any object, and in kernels for named tuples, whose class names must be
    unique. This is how one loop serves every structure and can still be cached: Numba does not
    cache a kernel that is handed a function.
    """
    name = default.__name__

    @wraps(default, assigned=("__name__", "__doc__"))
    def call(obj: Any, *args: Any) -> Any:
        return getattr(type(obj), name, default)(obj, *args)

    @overload(call, strict=False, jit_options=INLINED if inline else OPTIONS)
    def _compile(obj: Any, *args: Any) -> Any:
        return getattr(obj.instance_class, name, default)

    return cast(F, call)


def inlined_method(default: F) -> F:
    """A `method` on a hot path."""
    return method(default, inline=True)


def loop(function: F) -> F:
    """A kernel whose first argument is a space; it runs in Python if the space needs Python."""
    compiled = kernel(function)

    @wraps(function)
    def run(space: Any, *args: Any) -> Any:
        # The cache's key covers only this package, so a space from elsewhere is never compiled.
        ours = isinstance(space, tuple) and type(space).__module__.startswith("alcore.")
        fast = ours and getattr(space, "compiled", True)
        return (compiled if fast else function)(space, *args)

    return cast(F, run)


@tuned
def prefetch(address: Any) -> None:
    """Have the processor start to load some memory. It changes no result, whatever the address."""


# Ctrl-C in compiled code. Python runs a signal's handler only when a kernel gives it the chance.
#
# A loop that can run for long starts with `clock = 0`, and has `clock = check_signals(clock)` at
# the top of its body. An interrupted kernel does not free its scratch arrays.


_time: Any = types.ExternalFunction("time", types.intp(types.intp))
_lock: Any = types.ExternalFunction("PyGILState_Ensure", types.intc())
_unlock: Any = types.ExternalFunction("PyGILState_Release", types.void(types.intc))
_run_handlers: Any = types.ExternalFunction("PyErr_CheckSignals", types.intc())
_clear_error: Any = types.ExternalFunction("PyErr_Clear", types.void())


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
            intrinsics.reraise()  # type: ignore[call-arg]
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
