"""The CPU levels that a wheel's kernels are compiled for, by LLVM's names."""

import platform
from functools import cache

from llvmlite import binding

# What each level needs beyond the one before it.
_X86_LEVELS = {
    "x86-64-v2": "cx16 popcnt sahf sse3 sse4.1 sse4.2 ssse3",
    "x86-64-v3": "avx avx2 bmi bmi2 f16c fma lzcnt movbe xsave",
    "x86-64-v4": "avx512bw avx512cd avx512dq avx512f avx512vl",
}


def packaged_levels() -> dict[str, str]:
    """The levels of this kind of machine, lowest first."""
    return _X86_LEVELS if platform.machine().lower() in ("x86_64", "amd64") else {"generic": ""}


@cache
def host_levels() -> list[str]:
    """The levels that this machine can run, highest first."""
    levels: list[str] = []
    for level, needed in packaged_levels().items():
        if needed and not all(map(binding.get_host_cpu_features().get, needed.split())):
            break
        levels.insert(0, level)
    return levels
