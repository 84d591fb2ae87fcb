"""What the three services share: one gRPC server, its guards, its metrics and its life cycle.

A service registers a `Service` under the entry point group `weiseg.services`.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass

import click


@dataclass(frozen=True)
class Service:
    """A part of `weiseg serve`. The module that defines one imports nothing heavy."""

    run: Callable[..., AbstractAsyncContextManager[None]]
    """Called with the `Host` and, by name, the values of `options`.

    It gets ready, calls `Host.add` and yields. It is resumed once the server has drained.
    """
    options: Sequence[click.Option] = ()
    """Its own options. Each is also read from WEISEG_<OPTION>."""
    check_installed: Callable[[], None] = lambda: None
    """Raises a `PreconditionError` if the service cannot run in this installation."""
