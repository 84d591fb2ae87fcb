"""Compiles hot loops with numba, cached on disk wherever a cache can be written."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordering sums lets loops vectorise. Infinities and NaN keep their meaning.
_OPTIONS = {"nogil": True, "fastmath": {"reassoc", "contract", "arcp", "nsz"}, "error_model": "numpy"}
_NOTICE_AFTER_SECONDS = 1.5


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Loads compiled code without first importing the compiler, which takes longer than all the rest."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        return self._load_overload(signature, context)


def kernel(function: Function) -> Function:
    """Compiles `function` on its first call. It runs without the GIL and checks no bounds."""
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # numba found no folder that it may write to
        compiled._cache = _QuickCache(function)
    return cast(Function, compiled)


def inner(function: Function) -> Function:
    """For a function that only kernels call: it needs no Python wrapper, so it compiles sooner."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return cast(Function, numba.njit(**options, **_OPTIONS)(function))


def is_cached(compiled: Any) -> bool:
    """Whether an earlier process left the kernel on disk, or none can."""
    folder, function = compiled.stats.cache_path, compiled.py_func
    return folder is None or any(Path(folder).glob(f"*.{function.__name__}-*.nbi"))


class _FirstRunNotice(event.Listener):  # type: ignore[misc]
    """Says once why the first run is slow, when it has become noticeably so."""

    seconds_left, since = _NOTICE_AFTER_SECONDS, 0.0

    def on_start(self, started: Any) -> None:
        self.since = time.monotonic()

    def on_end(self, ended: Any) -> None:
        if self.seconds_left > 0 and ended.data["dispatcher"].py_func.__module__.startswith("weiseg"):
            self.seconds_left -= time.monotonic() - self.since
            self.since = time.monotonic()
            if self.seconds_left <= 0:
                logging.getLogger("weiseg").warning(
                    "weiseg is compiling for this machine; later runs start at once"
                )


event.register("numba:compile", _FirstRunNotice())
