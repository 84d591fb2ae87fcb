"""Compiles hot loops with numba."""

import logging
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from weiseg.kernels.cache import KernelCache, user_folder

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordering sums lets loops vectorise. Infinities and NaN keep their meaning.
_OPTIONS = {"fastmath": {"reassoc", "contract", "arcp", "nsz"}, "error_model": "numpy"}
_NOTICE_AFTER_SECONDS = 1.5


def kernel(function: Function, nogil: bool = True) -> Function:
    """Compiles `function` on its first call. It runs without the GIL and checks no bounds."""
    compiled = numba.njit(**_OPTIONS, nogil=nogil)(function)
    compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def brief_kernel(function: Function) -> Function:
    """Keeps the GIL. Beside a busy thread, getting it back would take longer than the work."""
    return kernel(function, nogil=False)


def inner(function: Function) -> Function:
    """For a function that only kernels call: it needs no Python wrapper, so it compiles sooner."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return cast(Function, numba.njit(**options, **_OPTIONS)(function))


class _FirstRunNotice(event.Listener):  # type: ignore[misc]
    """Says once why the first run is slow, when it has become noticeably so."""

    seconds_left, since = _NOTICE_AFTER_SECONDS, 0.0

    def on_start(self, started: Any) -> None:
        self.since = time.monotonic()

    def on_end(self, ended: Any) -> None:
        function = ended.data["dispatcher"].py_func
        if self.seconds_left > 0 and str(function.__module__).startswith("weiseg"):
            self.seconds_left -= time.monotonic() - self.since
            self.since = time.monotonic()
            if self.seconds_left <= 0:
                logging.getLogger("weiseg").warning(
                    "weiseg is compiling for this machine; later runs start at once if %s can be written to",
                    user_folder(),
                )


_NOTICE = _FirstRunNotice()
event.register("numba:compile", _NOTICE)
