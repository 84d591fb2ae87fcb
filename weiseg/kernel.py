"""Compiles hot loops with numba, cached on disk wherever a cache can be written."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordering sums lets loops vectorise. Infinities and NaN keep their meaning.
_OPTIONS = {"nogil": True, "fastmath": {"reassoc", "contract", "arcp", "nsz"}, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compiles `function` on its first call. It runs without the GIL and checks no bounds."""
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # numba found no folder that it may write to
        return cast(Function, numba.njit(**_OPTIONS)(function))


def inner(function: Function) -> Function:
    """For a function that only kernels call: it needs no Python wrapper, so it compiles sooner."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return cast(Function, numba.njit(**options, **_OPTIONS)(function))


class _FirstRunNotice(event.Listener):  # type: ignore[misc]
    """Tells a person at a terminal why the first call is slow."""

    told = False

    def on_start(self, started: Any) -> None:
        ours = started.data["dispatcher"].py_func.__module__.startswith("weiseg")
        if ours and not self.told and sys.stderr is not None and sys.stderr.isatty():
            self.told = True
            print("weiseg: compiling for this machine; later runs start at once", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _FirstRunNotice())
