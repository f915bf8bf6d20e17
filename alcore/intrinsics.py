"""What kernels need and Numba has no words for, written in LLVM's."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from alcore.compiled import F

T = TypeVar("T")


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
        if isinstance(kind, types.Array):
            view = context.make_array(kind)(context, builder, value=value)
            view.meminfo = view.meminfo.type(None)
            return view._getvalue()
        if isinstance(kind, types.BaseTuple):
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

    return types.void(kind), emit


@replaced_by(_prefetch)
def prefetch(address: Any) -> None:
    """Have the processor start to load some memory. It changes no result, whatever the address."""


def c_function(name: str, result: Any, *parameters: Any) -> Any:
    """A C function for kernels, which hold its pointers as whole numbers.

    It must be declared with its true types, since Numba may declare it too.
    """

    @intrinsic
    def call(_: Any, *given: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
            kinds = [context.get_value_type(kind) for kind in parameters]
            returned = ir.VoidType() if result is None else context.get_value_type(result)
            prototype = ir.FunctionType(returned, kinds)
            function = cgutils.get_or_insert_function(builder.module, prototype, name)
            pairs = zip(cgutils.unpack_tuple(builder, args[0]), kinds, strict=True)
            cast = [v if v.type == kind else builder.inttoptr(v, kind) for v, kind in pairs]
            value = builder.call(function, cast)
            if result == types.voidptr:
                return builder.ptrtoint(value, context.get_value_type(types.intp))
            return context.get_dummy_value() if result is None else value

        held = types.intp if result == types.voidptr else result or types.none
        return held(types.StarArgTuple.from_types(given)), emit

    return call
