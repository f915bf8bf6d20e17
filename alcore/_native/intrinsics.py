"""Tuned forms of the functions in `compiled` and `lanes`, in LLVM's words, and calls into CPython.

This is the only file that uses Numba's private interfaces, and it is imported only where
`compiled.TUNED`. Kernels reach it through `alcore._native.compiled.tuned`.
"""

import operator
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.extending import intrinsic, lower_cast, models, overload, register_model
from numba.np.arrayobj import populate_array

WIDTH = 8
_DOUBLES, _WORD = ir.VectorType(ir.DoubleType(), WIDTH), ir.IntType(32)
_FOUR, _LONG = ir.VectorType(ir.DoubleType(), 4), ir.IntType(64)


@intrinsic
def borrowed(_: Any, kind: Any) -> Any:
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


@intrinsic
def prefetch(_: Any, kind: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        pointer, word = builder.inttoptr(args[0], ir.IntType(8).as_pointer()), ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [pointer.type, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer.type], signature)
        builder.call(function, [pointer, word(0), word(3), word(1)])  # to read, to keep, data

    return types.void(kind), emit


@intrinsic
def word_at(_: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(builder.inttoptr(args[0], _LONG.as_pointer()))

    return types.int64(types.intp), emit


@intrinsic
def reraise(_: Any) -> Any:
    """Leave the kernel with the exception that CPython has set."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        with builder.if_then(cgutils.true_bit):
            context.call_conv.return_exc(builder)

    return types.void(), emit


class _LanesType(types.Type):
    """A number that meets lanes is repeated in all of them."""

    def __init__(self) -> None:
        super().__init__("Lanes")

    def can_convert_from(self, typingctx: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, types.Integer | types.Float) else None


_LANES = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _DOUBLES))


def _repeated(builder: Any, value: Any) -> Any:
    vector = ir.VectorType(value.type, WIDTH)(None)
    for lane in range(WIDTH):
        vector = builder.insert_element(vector, value, _WORD(lane))
    return vector


@lower_cast(types.Number, _LanesType)
def _from_number(context: Any, builder: Any, kind: Any, _: Any, value: Any) -> Any:
    return _repeated(builder, context.cast(builder, value, kind, types.float64))


def _access(context: Any, builder: Any, signature: Any, args: Any) -> tuple[Any, Any, Any]:
    """For (table, row, first): the address, the lanes in that row, and if all are in the table.

    Some processors take ten times as long over a masked load or store as over a plain one. So the
    masked ones serve only at the table's very end, where a plain one would reach beyond it.
    """
    kind, (row, first) = signature.args[0], args[1:3]
    table = context.make_array(kind)(context, builder, args[0])
    cell = cgutils.get_item_pointer(context, builder, kind, table, [row, first])
    n_columns = builder.extract_value(table.shape, 1)
    lanes = ir.VectorType(first.type, WIDTH)(list(range(WIDTH)))
    mask = builder.icmp_signed("<", lanes, _repeated(builder, builder.sub(n_columns, first)))
    place = builder.add(builder.mul(row, n_columns), first)
    inside = builder.icmp_signed("<=", place, builder.sub(table.nitems, first.type(WIDTH)))
    return builder.bitcast(cell, _DOUBLES.as_pointer()), mask, inside


def _masked(builder: Any, name: str, result: Any, operands: list[Any]) -> Any:
    prototype = ir.FunctionType(result, [operand.type for operand in operands])
    name = f"llvm.masked.{name}.v{WIDTH}f64.p0"
    return builder.call(cgutils.get_or_insert_function(builder.module, prototype, name), operands)


def _emit_load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    address, mask, inside = _access(context, builder, signature, args)
    loaded, zeros = cgutils.alloca_once(builder, _DOUBLES), _DOUBLES(None)
    with builder.if_else(inside, likely=True) as (plain, at_end):
        with plain:
            builder.store(builder.select(mask, builder.load(address, align=8), zeros), loaded)
        with at_end:
            operands = [address, _WORD(8), mask, zeros]
            builder.store(_masked(builder, "load", _DOUBLES, operands), loaded)
    return builder.load(loaded)


def _emit_store(context: Any, builder: Any, signature: Any, args: Any) -> None:
    address, mask, inside = _access(context, builder, signature, args)
    with builder.if_else(inside, likely=True) as (plain, at_end):
        with plain:  # the cells of the next row are written back as they were
            merged = builder.select(mask, args[3], builder.load(address, align=8))
            builder.store(merged, address, align=8)
        with at_end:
            _masked(builder, "store", ir.VoidType(), [args[3], address, _WORD(8), mask])


def _is_table(kind: Any) -> bool:
    return (kind.dtype, kind.ndim, kind.layout) == (types.float64, 2, "C")


@intrinsic
def load(_: Any, table: Any, row: Any, first: Any) -> Any:
    if _is_table(table):
        return _LANES(table, types.intp, types.intp), _emit_load


@intrinsic
def store(_: Any, table: Any, row: Any, first: Any, values: Any) -> Any:
    if _is_table(table):
        return types.void(table, types.intp, types.intp, _LANES), _emit_store


def _cell(context: Any, builder: Any, kind: Any, table: Any, place: Any, vector: Any) -> Any:
    """The address of a vector in a table, and the table's number of columns."""
    table = context.make_array(kind)(context, builder, table)
    cell = cgutils.get_item_pointer(context, builder, kind, table, place)
    return builder.bitcast(cell, vector.as_pointer()), builder.extract_value(table.shape, 1)


def _lanes(count: int) -> Any:
    return ir.VectorType(_WORD, count)(list(range(count)))


@intrinsic
def load_four(_: Any, table: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        cells = context.make_array(table)(context, builder, args[0]).data
        address = builder.gep(builder.bitcast(cells, _FOUR.as_pointer()), [args[1]])
        return builder.shuffle_vector(builder.load(address, align=8), _FOUR(None), _lanes(WIDTH))

    if _is_table(table):
        return _LANES(table, types.intp), emit


@intrinsic
def store_four(_: Any, table: Any, row: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        address, n_columns = _cell(context, builder, table, args[0], [args[1], _LONG(0)], _FOUR)
        four = builder.shuffle_vector(args[2], args[2], _lanes(4))
        with builder.if_else(builder.icmp_signed("==", n_columns, _LONG(4))) as (whole, fewer):
            with whole:
                builder.store(four, address, align=8)
            with fewer:
                cells = builder.bitcast(address, ir.DoubleType().as_pointer())
                for lane in map(_LONG, range(3)):
                    with builder.if_then(builder.icmp_signed("<", lane, n_columns)):
                        cell = builder.gep(cells, [lane])
                        builder.store(builder.extract_element(four, lane), cell)

    if _is_table(table):
        return types.void(table, types.intp, _LANES), emit


@intrinsic
def as_lanes(_: Any, table: Any) -> Any:
    result = types.Array(_LANES, 2, "C", aligned=False)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        given = context.make_array(table)(context, builder, args[0])
        view = context.make_array(result)(context, builder)
        shape = cgutils.unpack_tuple(builder, given.shape)[:2]
        strides = cgutils.unpack_tuple(builder, given.strides)[:2]
        data = builder.bitcast(given.data, view.data.type)
        populate_array(view, data, shape, strides, strides[1], given.meminfo)
        context.nrt.incref(builder, table, args[0])
        return view._getvalue()

    if (table.dtype, table.ndim, table.layout) == (types.float64, 3, "C"):
        return result(table), emit


@intrinsic
def if_greater(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *args[:2]), *args[2:])

    if _LANES in (a, b):
        return _LANES(*[_LANES] * 4), emit
    kind = typing.unify_types(then, otherwise)
    return kind(types.float64, types.float64, kind, kind), emit


if_above = if_greater  # whose plain forms differ: one takes numbers, and the other tuples


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", b, a), b, a)


@intrinsic
def larger(_: Any, a: Any, b: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        # LLVM would turn a `select` between a load and a store into a slow masked store.
        prototype = ir.FunctionType(_DOUBLES, [_DOUBLES, _DOUBLES])
        function = cgutils.get_or_insert_function(builder.module, prototype, "llvm.maxnum.v8f64")
        return builder.call(function, args, fastmath=("nnan",))

    if _LANES in (a, b):
        return _LANES(_LANES, _LANES), emit
    kind = types.float64
    return kind(kind, kind), lambda _, builder, __, args: _larger(builder, *args)


def _across(combine: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        found = args[0]
        for step in (4, 2, 1):
            partners = ir.VectorType(_WORD, WIDTH)([lane ^ step for lane in range(WIDTH)])
            found = combine(builder, found, builder.shuffle_vector(found, found, partners))
        return builder.extract_element(found, _WORD(0))

    @intrinsic
    def operation(_: Any, values: Any) -> Any:
        return types.float64(_LANES), emit

    return operation


largest, lane_sum = _across(_larger), _across(ir.IRBuilder.fadd)


@intrinsic
def full(_: Any, value: Any) -> Any:
    return _LANES(types.float64), lambda _, builder, __, args: _repeated(builder, args[0])


def _pairwise(emit: Any) -> Any:
    @intrinsic
    def operation(_: Any, a: Any, b: Any) -> Any:
        return _LANES(_LANES, _LANES), lambda _, builder, __, args: emit(builder, *args)

    return operation


add, multiply = _pairwise(ir.IRBuilder.fadd), _pairwise(ir.IRBuilder.fmul)
maximum = _pairwise(_larger)


@overload(operator.add, strict=False, jit_options={"forceinline": True})
@overload(operator.iadd, strict=False, jit_options={"forceinline": True})
def _plus(a: Any, b: Any) -> Any:
    if _LANES in (a, b):
        return lambda a, b: add(a, b)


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
