"""Two machine operations that numba does not find by itself. Only kernels can call them."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

AddRow = Callable[[NDArray[Any], int, NDArray[Any], int, float], None]


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])


def _row_adder(lanes: int) -> AddRow:
    """`add(target, at, source, start, scale)` adds `scale` times `lanes` numbers of `source` to `target`.

    Both positions index the flat array. numba's own loops are too short here to pay for their set-up.
    """

    def typed(_: Any, target: Any, at: Any, source: Any, start: Any, scale: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
            floats = ir.VectorType(ir.FloatType(), lanes)
            stored = ir.VectorType(context.get_data_type(source.dtype), lanes)
            into = builder.bitcast(_address(context, builder, target, *values[:2]), floats.as_pointer())
            row = builder.bitcast(_address(context, builder, source, *values[2:4]), stored.as_pointer())
            row = builder.load(row, align=1)
            row = row if stored == floats else builder.sitofp(row, floats)
            first = ir.Constant(ir.IntType(32), 0)
            factor = builder.insert_element(ir.Constant(floats, None), values[4], first)
            factor = builder.shuffle_vector(
                factor, factor, ir.Constant(ir.VectorType(first.type, lanes), None)
            )
            builder.store(builder.fadd(builder.load(into, align=1), builder.fmul(row, factor)), into, align=1)

        return types.void(target, types.intp, source, types.intp, types.float32), generate

    return cast(AddRow, intrinsic(typed))


add_4, add_16 = _row_adder(4), _row_adder(16)


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        byte_pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [byte_pointer, number, number, number])
        address = builder.bitcast(_address(context, builder, array, *values), byte_pointer)
        function = builder.module.declare_intrinsic("llvm.prefetch", [byte_pointer], signature)
        builder.call(function, [address, number(0), number(3), number(1)])  # read, keep, data

    return types.void(array, types.intp), generate


prefetch = cast(Callable[[NDArray[Any], int], None], intrinsic(_prefetch))
"""`prefetch(array, index)` starts to load an element into the cache. The index may be out of bounds."""
