"""Numba glue: cached kernels, and loops that run compiled or in Python to suit the structure."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.extending import intrinsic, overload, register_jitable

from alcore.caching import cache_folder, source_digest

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")

# Numba notices a change to a kernel's own file, but not to a callee in another. So the folder is
# named after all the files that can hold compiled code: those that import this one or define a
# named tuple.
_KERNELS = cache_folder() / "kernels" / source_digest(rb"alcore\.compiled|NamedTuple")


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
        return cast(F, numba.njit(cache=True, nogil=nogil, error_model="numpy")(function))
    finally:
        config.CACHE_DIR = users_folder


def helper(function: F) -> F:
    """Mark a function that is compiled into the kernels that call it, and is Python elsewhere."""
    return cast(F, register_jitable(error_model="numpy")(function))


def inlined(function: F) -> F:
    """A `helper` on a hot path, where a call would cost more than its body."""
    return cast(F, register_jitable(error_model="numpy", forceinline=True)(function))


def native(function: F) -> F:
    """Like `inlined` inside a kernel, and a kernel of its own when Python calls it.

    So a space in Python pays for its own methods only. The function must take no space.
    """
    compiled = kernel(function)

    @wraps(function, assigned=("__module__", "__name__", "__doc__"))
    def call(*args: Any) -> Any:
        return compiled(*args)

    @overload(call, strict=False, jit_options={"error_model": "numpy", "forceinline": True})
    def _compile(*args: Any) -> Any:
        return function

    return cast(F, call)


def method(default: F) -> F:
    """Make `name(obj, ...)` run `obj.name(...)` if the class has it, and `default` otherwise.

    It works in Python for any object, and in kernels for named tuples, whose class names must be
    unique. This is how one loop serves every structure and can still be cached: Numba does not
    cache a kernel that is handed a function.
    """
    name = default.__name__

    @wraps(default, assigned=("__name__", "__doc__"))
    def call(obj: Any, *args: Any) -> Any:
        return getattr(type(obj), name, default)(obj, *args)

    @overload(call, strict=False, jit_options={"error_model": "numpy"})
    def _compile(obj: Any, *args: Any) -> Any:
        return getattr(obj.instance_class, name, default)

    return cast(F, call)


def replaced_by(operation: Any) -> Callable[[F], F]:
    """Mark a function for which kernels use an intrinsic of the same effect."""

    def mark(function: F) -> F:
        @overload(function, strict=False, jit_options={"forceinline": True})
        def _compile(*args: Any) -> Any:
            return lambda *args: operation(*args)

        return function

    return mark


@intrinsic
def _uncounted(_: Any, kind: Any) -> Any:
    def strip(context: Any, builder: Any, kind: Any, value: Any) -> Any:
        if isinstance(kind, numba.types.Array):
            view = context.make_array(kind)(context, builder, value=value)
            view.meminfo = view.meminfo.type(None)
            return view._getvalue()
        if isinstance(kind, numba.types.BaseTuple):
            for j, member in enumerate(cast(Any, kind)):
                part = strip(context, builder, member, builder.extract_value(value, j))
                value = builder.insert_value(value, part, j)
        else:
            context.nrt.incref(builder, kind, value)
        return value

    return kind(kind), lambda context, builder, _, args: strip(context, builder, kind, args[0])


def borrowed(arguments: T) -> T:
    """The same arrays, or tuples of arrays, without reference counting.

    Numba counts references to every array of a space at every call, which costs more than decoding
    a short instance. Use this only on the arguments of a `loop`, which its caller keeps alive.
    """
    return arguments


@overload(borrowed)
def _borrowed(arguments: Any) -> Any:
    def compiled(arguments: Any) -> Any:
        return _uncounted(arguments)  # type: ignore[call-arg]

    return compiled


@intrinsic
def _prefetch(_: Any, kind: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        pointer, word = builder.inttoptr(args[0], ir.IntType(8).as_pointer()), ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [pointer.type, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer.type], signature)
        builder.call(function, [pointer, word(0), word(3), word(1)])  # to read, to keep, data

    return numba.types.void(kind), emit


@replaced_by(_prefetch)
def prefetch(address: Any) -> None:
    """Have the processor start to load some memory. It changes no result, whatever the address."""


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
