"""Keeps compiled kernels on disk.

numba's own cache ignores a folder that is filled but read-only, and notices a change only in a kernel's
own file, though a kernel holds the code and the constants of others.
"""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core import caching, config
from numba.core.runtime import rtsys

_CORE = Path(__file__).parent


@cache
def _core_digest() -> bytes:
    sources = sorted([*_CORE.glob("*.py"), *_CORE.glob("text/*.py")])
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources))).digest()


@cache
def _cache_class(locator: type) -> type:
    """numba's cache, held to one kind of folder."""

    class Locator(locator):  # type: ignore[misc]
        @classmethod
        def from_function(cls, function: Callable[..., Any], file: str) -> Any:
            return cls(function, file)  # writable or not

        def get_source_stamp(self) -> Any:
            return super().get_source_stamp(), _core_digest()

    class Implementation(caching.CompileResultCacheImpl):  # type: ignore[misc]
        _locator_classes = (Locator,)

    class Cache(caching.Cache):  # type: ignore[misc]
        _impl_class = Implementation

    return Cache


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """Uses NUMBA_CACHE_DIR if it is set, or else the folder beside the code and then the user's cache."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def _folders(self) -> Iterator[Any]:
        usual = caching.InTreeCacheLocator, caching.UserWideCacheLocator
        for locator in [caching.UserProvidedCacheLocator] if config.CACHE_DIR else usual:
            yield _cache_class(locator)(self._function)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba's method would first import the compiler, which takes longer than all the rest.
        rtsys.initialize(context)
        for folder in self._folders():
            with suppress(OSError):
                if compiled := folder._load_overload(signature, context):
                    return compiled
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        for folder in self._folders():
            with suppress(OSError):
                folder.save_overload(signature, compiled)
                return

    def is_filled(self) -> bool:
        for folder in self._folders():
            with suppress(OSError):
                if folder._cache_file._load_index():
                    return True
        return False

    def is_writable(self) -> bool:
        for folder in self._folders():
            with suppress(OSError):
                folder._impl.locator.ensure_cache_path()
                return True
        return False
