"""Vector sums and prefetching, which numba does not find by itself. Only kernels can call these.

Our rows are too short for numba's vectorised loops to pay for their set-up. Positions index the flat array.
"""

from collections.abc import Callable
from typing import Any, NewType, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model
from numpy.typing import NDArray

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


def _zeros(_: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return ir.Constant(context.get_value_type(signature.return_type), None)

    return _VectorType(lanes.literal_value)(lanes), generate


def _add(_: Any, total: Any, source: Any, start: Any, scale: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        floats, stored = values[0].type, ir.VectorType(context.get_data_type(source.dtype), total.lanes)
        row = builder.load(_pointer(context, builder, source, values[1], values[2], stored), align=1)
        row = row if stored == floats else builder.sitofp(row, floats)
        first = ir.Constant(ir.IntType(32), 0)
        factor = builder.insert_element(ir.Constant(floats, None), values[3], first)
        factor = builder.shuffle_vector(
            factor, factor, ir.Constant(ir.VectorType(first.type, total.lanes), None)
        )
        return builder.fadd(values[0], builder.fmul(row, factor))

    return total(total, source, types.intp, types.float32), generate


def _store(_: Any, target: Any, start: Any, total: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(
            values[2], _pointer(context, builder, target, values[0], values[1], values[2].type), align=1
        )

    return types.void(target, types.intp, total), generate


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
prefetch = cast(Callable[[NDArray[Any], int], None], intrinsic(_prefetch))
"""Starts to load an element into the cache. The position may be out of bounds."""
