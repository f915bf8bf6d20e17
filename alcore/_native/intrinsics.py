"""Tuned forms of the functions in `compiled` and `lanes`, in LLVM's words, and calls into CPython.

Only this file and `compiler` use Numba's private interfaces, and they are imported only where
`compiled.TUNED`. Kernels reach it through `alcore._native.compiled.tuned`.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.core.typing.templates import infer_global, make_intrinsic_template
from numba.extending import (
    intrinsic,
    lower_builtin,
    lower_cast,
    models,
    register_model,
    type_callable,
)
from numba.np.arrayobj import populate_array

WIDTH = 8
_DOUBLES, _WORD = ir.VectorType(ir.DoubleType(), WIDTH), ir.IntType(32)
_FOUR, _LONG = ir.VectorType(ir.DoubleType(), 4), ir.IntType(64)


def stand_in_for(function: Any) -> None:
    """Have kernels use, in place of a function, the intrinsic of its name."""
    name = function.__name__
    template = make_intrinsic_template(function, globals()[name].__wrapped__, name)
    infer_global(function, types.Function(template))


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
    vector = builder.insert_element(ir.VectorType(value.type, WIDTH)(None), value, _WORD(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(_WORD, WIDTH)(None))


@lower_cast(types.Number, _LanesType)
def _from_number(context: Any, builder: Any, kind: Any, _: Any, value: Any) -> Any:
    return _repeated(builder, context.cast(builder, value, kind, types.float64))


def _access(context: Any, builder: Any, signature: Any, args: Any) -> tuple[Any, Any, Any, Any]:
    """For (table, row, first): the address, the lanes in that row, and two conditions.

    They are whether all the lanes are in the row, and whether all are in the table.
    """
    kind, (row, first) = signature.args[0], args[1:3]
    table = context.make_array(kind)(context, builder, args[0])
    n_columns, width = builder.extract_value(table.shape, 1), _LONG(WIDTH)
    place, left = builder.add(builder.mul(row, n_columns), first), builder.sub(n_columns, first)
    address = builder.bitcast(builder.gep(table.data, [place]), _DOUBLES.as_pointer())
    lanes = ir.VectorType(_LONG, WIDTH)(list(range(WIDTH)))
    mask = builder.icmp_signed("<", lanes, _repeated(builder, left))
    in_table = builder.icmp_signed("<=", place, builder.sub(table.nitems, width))
    return address, mask, builder.icmp_signed(">=", left, width), in_table


def _call(builder: Any, name: str, result: Any, operands: Any, **options: Any) -> Any:
    prototype = ir.FunctionType(result, [operand.type for operand in operands])
    function = cgutils.get_or_insert_function(builder.module, prototype, name)
    return builder.call(function, operands, **options)


def _load_masked(builder: Any, address: Any, mask: Any) -> Any:
    operands = address, _WORD(8), mask, _DOUBLES(None)
    return _call(builder, "llvm.masked.load.v8f64.p0", _DOUBLES, operands)


def _store_masked(builder: Any, address: Any, mask: Any, values: Any) -> None:
    _call(builder, "llvm.masked.store.v8f64.p0", ir.VoidType(), [values, address, _WORD(8), mask])


def _emit_load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    address, mask, in_row, _ = _access(context, builder, signature, args)
    loaded = cgutils.alloca_once(builder, _DOUBLES)
    with builder.if_else(in_row) as (whole, at_end):
        with whole:
            builder.store(builder.load(address, align=8), loaded)
        with at_end:
            builder.store(_load_masked(builder, address, mask), loaded)
    return builder.load(loaded)


def _emit_store(context: Any, builder: Any, signature: Any, args: Any) -> None:
    """A masked store can take ten times as long, so it serves only at the table's very end."""
    address, mask, in_row, in_table = _access(context, builder, signature, args)
    with builder.if_else(in_row) as (whole, partial):
        with whole:
            builder.store(args[3], address, align=8)
        with partial, builder.if_else(in_table, likely=True) as (plain, at_end):
            with plain:  # the cells of the next row are written back as they were
                merged = builder.select(mask, args[3], builder.load(address, align=8))
                builder.store(merged, address, align=8)
            with at_end:
                _store_masked(builder, address, mask, args[3])


def _emit_add(context: Any, builder: Any, signature: Any, args: Any) -> None:
    address, mask, _, in_table = _access(context, builder, signature, args)
    with builder.if_else(in_table, likely=True) as (plain, at_end):
        with plain:  # the cells of the next row gain 0
            builder.store(builder.fadd(builder.load(address, align=8), args[3]), address, align=8)
        with at_end:
            total = builder.fadd(_load_masked(builder, address, mask), args[3])
            _store_masked(builder, address, mask, total)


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


@intrinsic
def add_to(_: Any, table: Any, row: Any, first: Any, amounts: Any) -> Any:
    if _is_table(table):
        return types.void(table, types.intp, types.intp, _LANES), _emit_add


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
    kind, suffix = (_LANES, "v8f64") if _LANES in (a, b) else (types.float64, "f64")

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        # LLVM would not vectorise a loop of `select`, or would make a slow masked store of it.
        return _call(builder, f"llvm.maxnum.{suffix}", args[0].type, args, fastmath=("nnan", "nsz"))

    return kind(kind, kind), emit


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


@type_callable(operator.add)
@type_callable(operator.iadd)
def _type_of_sum(_: Any) -> Any:
    return lambda a, b: _LANES(_LANES, _LANES) if _LANES in (a, b) else None


@lower_builtin(operator.add, _LanesType, _LanesType)
@lower_builtin(operator.iadd, _LanesType, _LanesType)
def _sum(_: Any, builder: Any, __: Any, args: Any) -> Any:
    return builder.fadd(*args)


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
