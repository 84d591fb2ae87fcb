"""Vector sums and searches, and prefetching, which numba does not find by itself. For kernels only.

Our rows are too short for numba's vectorised loops to pay for their set-up. Positions index the flat array.
"""

from collections.abc import Callable
from typing import Any, NewType, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model
from numpy.typing import NDArray

from weiseg.kernels.arrays import Keys

LINE_SLOTS = 8
"""The 64-bit numbers in a cache line."""
Vector = NewType("Vector", object)
"""Some float32 numbers in a register."""


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"vector{lanes}")


register_model(_VectorType)(
    lambda manager, vector: models.PrimitiveModel(
        manager, vector, ir.VectorType(ir.FloatType(), vector.lanes)
    )
)


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, index: Any, target: Any) -> Any:
    first = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(first, [index]), target.as_pointer())


def _in_every_lane(builder: Any, vector: Any, value: Any) -> Any:
    lane = ir.IntType(32)
    first = builder.insert_element(ir.Constant(vector, None), value, lane(0))
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(lane, vector.count), None))


def _zeros(_: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return ir.Constant(context.get_value_type(signature.return_type), None)

    return _VectorType(lanes.literal_value)(lanes), generate


def _add(_: Any, total: Any, source: Any, start: Any, scale: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        floats, stored = values[0].type, ir.VectorType(context.get_data_type(source.dtype), total.lanes)
        row = builder.load(_pointer(context, builder, source, values[1], values[2], stored), align=1)
        row = row if stored == floats else builder.sitofp(row, floats)
        scaled = builder.fmul(row, _in_every_lane(builder, floats, values[3]), flags=["contract"])
        return builder.fadd(values[0], scaled, flags=["contract"])

    return total(total, source, types.intp, types.float32), generate


def _store(_: Any, target: Any, start: Any, total: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(
            values[2], _pointer(context, builder, target, values[0], values[1], values[2].type), align=1
        )

    return types.void(target, types.intp, total), generate


def _first_match(_: Any, slots: Any, start: Any, key: Any, ignored: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        line = ir.VectorType(values[2].type, LINE_SLOTS)
        stored = builder.load(_pointer(context, builder, slots, values[0], values[1], line), align=8)
        keys, limit = (_in_every_lane(builder, line, value) for value in values[2:])
        equal, empty = (
            builder.icmp_unsigned("<=", bits, limit) for bits in (builder.xor(stored, keys), stored)
        )
        found = builder.bitcast(builder.or_(equal, empty), ir.IntType(LINE_SLOTS))
        return builder.cttz(builder.zext(found, line.element), ir.IntType(1)(0))

    return types.uint64(slots, types.uint64, types.uint64, types.uint64), generate


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        address, number = (
            _pointer(context, builder, array, values[0], values[1], ir.IntType(8)),
            ir.IntType(32),
        )
        signature = ir.FunctionType(ir.VoidType(), [address.type, number, number, number])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], signature)
        builder.call(function, [address, number(0), number(3), number(1)])  # read, keep, data

    return types.void(array, types.intp), generate


zeros = cast(Callable[[int], Vector], intrinsic(prefer_literal=True)(_zeros))
add = cast(Callable[[Vector, NDArray[Any], int, float], Vector], intrinsic(_add))
"""`add(total, source, start, scale)` is `total` plus `scale` times `source` from `start` on."""
store = cast(Callable[[NDArray[Any], int, Vector], None], intrinsic(_store))
first_match = cast(Callable[[Keys, np.uint64, np.uint64, np.uint64], np.uint64], intrinsic(_first_match))
"""`first_match(slots, start, key, low_bits)` is the place, among `LINE_SLOTS` from `start` on, of the first
slot that is `key` or 0 but for its `low_bits`. With none, it is over `LINE_SLOTS`."""
prefetch = cast(Callable[[NDArray[Any], int], None], intrinsic(_prefetch))
"""Starts to load an element into the cache. The position may be out of bounds."""
