"""Hands tables to kernels once, instead of at every call.

numba unpacks each array of an argument at each call, and counts references to it wherever it is passed
on. For a short text that takes longer than segmenting it. An array in a resident list needs neither.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import numba
from numba import types
from numba.extending import intrinsic
from numba.typed import List

from weiseg.kernels.compiling import kernel

Item = TypeVar("Item")
Function = TypeVar("Function", bound=Callable[..., Any])

_MAKERS: dict[type, tuple[Any, Any]] = {}


def resident(items: Sequence[Item], example: Item) -> Sequence[Item]:
    """A list of named tuples that kernels read at no cost.

    `example` gives its type, since it may be empty. All tuples of one class must have fields of one type.
    """
    if type(example) not in _MAKERS:  # working out a nested tuple's type takes longer than all the rest
        empty_list = without_type_checks(_empty_list, example)
        _MAKERS[type(example)] = empty_list, without_type_checks(_append, empty_list(example), example)
    empty_list, append = _MAKERS[type(example)]
    held: Sequence[Item] = empty_list(example)
    for item in items:
        append(held, item)
    held.owners = tuple(items)  # type: ignore[attr-defined]
    return held


def without_type_checks(function: Function, *examples: object) -> Function:
    """A kernel's machine code for arguments of the examples' types. It must never be given others."""
    return cast(Function, function.compile(tuple(map(numba.typeof, examples))))  # type: ignore[attr-defined]


def _uncounted(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.BaseTuple):
        for place, member in enumerate(kind):
            field = _uncounted(context, builder, member, builder.extract_value(value, place))
            value = builder.insert_value(value, field, place)
    elif isinstance(kind, types.Array | types.ListType):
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


@kernel
def _empty_list(example: Item) -> list[Item]:
    held: list[Item] = List()
    held.append(example)
    held.clear()
    return held


@kernel
def _append(held: list[Item], item: Item) -> None:
    held.append(borrowed(item))
