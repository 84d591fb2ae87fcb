"""Word segmentation for Chinese microblogs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from weiseg.data.entry import Entry
    from weiseg.data.tokens import Token
    from weiseg.decoding.dictionary import Dictionary
    from weiseg.errors import WeisegError
    from weiseg.segmenter import Segmenter, cut

__all__ = ["Dictionary", "Entry", "Segmenter", "Token", "WeisegError", "cut"]

# Imported on first use, so that `weiseg --help` and the clients load neither numba nor ONNX Runtime.
_HOMES = {
    "Dictionary": "weiseg.decoding.dictionary",
    "Entry": "weiseg.data.entry",
    "Segmenter": "weiseg.segmenter",
    "Token": "weiseg.data.tokens",
    "WeisegError": "weiseg.errors",
    "cut": "weiseg.segmenter",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'weiseg' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(_HOMES[name]), name)
    return value
