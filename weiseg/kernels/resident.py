"""Hands tables to kernels once, instead of at every call.

numba inspects and unpacks each array of an argument at each call, which for a short text takes longer
than segmenting it. What is inside a typed list is already unpacked.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import numba
from numba.typed import List

from weiseg.kernels.compiling import kernel

Item = TypeVar("Item")
Function = TypeVar("Function", bound=Callable[..., Any])


def resident(items: Sequence[Item], example: Item) -> Sequence[Item]:
    """A list that kernels read at no cost. `example` gives its type, since it may be empty."""
    held = _empty_list(example)
    for item in items:
        _append(held, item)
    return held


def without_type_checks(function: Function, *examples: object) -> Function:
    """A kernel's machine code for arguments of the examples' types. It must never be given others."""
    return cast(Function, function.compile(tuple(map(numba.typeof, examples))))  # type: ignore[attr-defined]


@kernel
def _empty_list(example: Item) -> list[Item]:
    held: list[Item] = List()
    held.append(example)
    held.clear()
    return held


@kernel
def _append(held: list[Item], item: Item) -> None:
    held.append(item)
