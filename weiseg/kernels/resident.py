"""Hands tables to kernels once, instead of at every call.

numba unpacks each array of an argument at each call, and counts references to it wherever it is passed
on. For a short text that takes longer than segmenting it. An array in a resident list needs neither.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import NativeValue, intrinsic, models, overload, register_model, typeof_impl, unbox

from weiseg.kernels.arrays import Keys
from weiseg.kernels.compiling import kernel

Item = TypeVar("Item")
Function = TypeVar("Function", bound=Callable[..., Any])

_WORD = ir.IntType(64)
_MAKERS: dict[type, tuple[Any, int, Any]] = {}


class _ListType(types.Type):  # type: ignore[misc]
    def __init__(self, item: Any) -> None:
        self.item = item
        super().__init__(f"resident({item})")


class _List(int):
    """The address of a count, which is followed by that many items."""

    kind: _ListType
    owners: tuple[Keys, tuple[object, ...]]
    """That memory, and the arrays that it points to."""


register_model(_ListType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _WORD.as_pointer()))
typeof_impl.register(_List)(lambda held, _: held.kind)
unbox(_ListType)(
    lambda _, held, c: NativeValue(c.builder.bitcast(c.pyapi.long_as_voidptr(held), _WORD.as_pointer()))
)


def resident(items: Sequence[Item], example: Item) -> Sequence[Item]:
    """A list of named tuples that kernels, and only they, index and measure at no cost.

    `example` gives its type, since it may be empty. All tuples of one class must have fields of one type.
    """
    if type(example) not in _MAKERS:  # working out a nested tuple's type takes longer than all the rest
        place = without_type_checks(_place, np.zeros(1, np.uint64), 0, example)
        _MAKERS[type(example)] = _ListType(numba.typeof(example)), _words_of(example), place
    kind, words, place = _MAKERS[type(example)]
    memory = np.full(1 + words * len(items), len(items), np.uint64)
    for index, item in enumerate(items):
        place(memory, index, item)
    held = _List(memory.ctypes.data)
    held.kind, held.owners = kind, (memory, tuple(items))
    return cast(Sequence[Item], held)


def without_type_checks(function: Function, *examples: object) -> Function:
    """A kernel's machine code for arguments of the examples' types. It must never be given others."""
    return cast(Function, function.compile(tuple(map(numba.typeof, examples))))  # type: ignore[attr-defined]


def _uncounted(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.BaseTuple):
        for place, member in enumerate(kind):
            field = _uncounted(context, builder, member, builder.extract_value(value, place))
            value = builder.insert_value(value, field, place)
    elif isinstance(kind, types.Array):
        fields = context.make_helper(builder, kind, value)
        fields.meminfo = fields.meminfo.type(None)
        value = fields._getvalue()
    return value


def _borrowed(_: Any, item: Any) -> Any:
    return item(item), lambda context, builder, _, values: _uncounted(context, builder, item, values[0])


def _keep_alive(_: Any, item: Any) -> Any:
    return types.void(item), lambda context, *_: context.get_dummy_value()


borrowed = cast(Callable[[Any], Any], intrinsic(_borrowed))
"""For kernels: an array or a named tuple with no reference counts, valid while the original lives."""
keep_alive = cast(Callable[[object], None], intrinsic(_keep_alive))
"""For kernels: numba frees a value after its last use, and this is a use."""


def _slot(context: Any, builder: Any, kind: Any, count: Any, index: Any) -> Any:
    items = builder.bitcast(builder.gep(count, [_WORD(1)]), context.get_data_type(kind).as_pointer())
    return builder.gep(items, [index])


def _size(_: Any, item: Any) -> Any:
    return types.intp(item), lambda context, *_: _WORD(context.get_abi_sizeof(context.get_data_type(item)))


def _store(_: Any, memory: Any, index: Any, item: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        count = context.make_array(memory)(context, builder, values[0]).data
        context.pack_value(builder, item, values[2], _slot(context, builder, item, count, values[1]))

    return types.void(memory, types.intp, item), generate


def _load(_: Any, held: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        item = context.unpack_value(builder, held.item, _slot(context, builder, held.item, *values))
        return _uncounted(context, builder, held.item, item)

    return held.item(held, types.intp), generate


def _count(_: Any, held: Any) -> Any:
    return types.intp(held), lambda _, builder, __, values: builder.load(values[0])


_size_of, _store_at, _item_at, _count_of = map(intrinsic, (_size, _store, _load, _count))


@overload(operator.getitem, jit_options={"forceinline": True}, strict=False)  # type: ignore[untyped-decorator]
def _getitem(held: Any, index: Any) -> Any:
    return (lambda held, index: _item_at(held, index)) if isinstance(held, _ListType) else None


@overload(len, jit_options={"forceinline": True}, strict=False)  # type: ignore[untyped-decorator]
def _len(held: Any) -> Any:
    return (lambda held: _count_of(held)) if isinstance(held, _ListType) else None


@kernel
def _words_of(item: object) -> int:
    return int(_size_of(item) + 7) // 8


@kernel
def _place(memory: Keys, index: int, item: object) -> None:
    _store_at(memory, index, item)
