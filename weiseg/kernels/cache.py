"""Keeps compiled kernels on disk, one file for each kernel, signature, CPU and version of the source.

numba's own cache ignores a read-only folder, and misses a change in a file that a kernel imports from.
Here a file's name is a hash of all that its machine code depends on, so stale code is never found.
"""

import hashlib
import os
import pickle
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
from llvmlite.binding import parse_bitcode
from numba.core import caching, compiler, config, serialize
from numba.core.runtime import rtsys

from weiseg.kernels.cpu import host_levels

PACKAGED = Path(__file__).with_name("compiled")
"""Filled when a wheel is built."""

_LIBRARY = Path(__file__).parents[1]
_IMPORT = re.compile(r"^from weiseg\b([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_CHECKSUM_BYTES = 32


def user_folder() -> Path:
    """Where kernels that are compiled at run time go."""
    if config.CACHE_DIR:
        return Path(config.CACHE_DIR)
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "weiseg", "kernels")  # noqa: PTH111


@cache
def _imported(file: Path) -> list[Path]:
    """The library's modules that `file` imports at its top."""
    found: list[Path] = []
    for module, names in _IMPORT.findall(file.read_text("utf-8")):
        home = _LIBRARY.joinpath(*module.split("."))
        if home.is_dir():
            found += [home / f"{name}.py" for name in re.findall(r"\w+", names)]
        else:
            found.append(home.with_suffix(".py"))
    return [path for path in found if path.is_file()]


@cache
def _source_digest(file: Path) -> bytes:
    """Changes with `file` and with all that it imports, since kernels inline other modules' code."""
    return hashlib.sha256(b"".join([file.read_bytes(), *map(_source_digest, _imported(file))])).digest()


def _rebuilt(context: Any, library_data: Any, *rest: Any) -> Any:
    """numba would keep LLVM's form of each kernel in memory, though only compiling a caller needs it."""
    compiled = compiler.CompileResult._rebuild(context, library_data, *rest)
    _, _, (_, bitcode) = library_data
    compiled.library._shared_module.close()
    compiled.library._get_module_for_linking = cache(partial(parse_bitcode, bitcode))
    return compiled._replace(type_annotation="")


class KernelCache(caching.NullCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba's method would first import the compiler, which takes longer than all the rest.
        rtsys.initialize(context)
        for path in self._candidates(signature, context.codegen()):
            with suppress(OSError):
                stored = path.read_bytes()
                checksum, code = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
                if hashlib.sha256(code).digest() == checksum:  # a cut file counts as missing
                    return _rebuilt(context, *pickle.loads(code))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        path = user_folder() / self._file_name(signature, *compiled.codegen.magic_tuple())
        code = serialize.dumps(compiled._reduce())
        with suppress(OSError):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
                draft = Path(scratch, path.name)
                draft.write_bytes(hashlib.sha256(code).digest() + code)
                draft.replace(path)

    def _candidates(self, signature: Any, codegen: Any) -> Iterator[Path]:
        system, cpu, features = codegen.magic_tuple()
        for level in host_levels():
            yield PACKAGED / self._file_name(signature, system, level, "")
        yield user_folder() / self._file_name(signature, system, cpu, features)

    def _file_name(self, signature: Any, system: str, cpu: str, features: str) -> str:
        function = self._function
        inputs = (
            _source_digest(Path(function.__code__.co_filename)),
            [str(argument) for argument in signature],
            (sys.implementation.cache_tag, numba.__version__, config.BOUNDSCHECK),
            (system, cpu, features),
        )
        digest = hashlib.sha256(repr(inputs).encode()).hexdigest()[:24]
        return f"{function.__module__}.{function.__name__}-{digest}"
