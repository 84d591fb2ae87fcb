"""Commands that always call a server."""

from collections.abc import Callable
from functools import wraps
from pkgutil import resolve_name
from typing import Any

from weiseg.client.options import server_options

Command = Callable[..., None]


def with_client(client_class: str) -> Callable[[Command], Command]:
    """Adds the server's options, and passes an open client first. Its `module:Class` is imported on use."""

    def decorate(command: Command) -> Command:
        @server_options(required=True)
        @wraps(command)
        def run(server: Any, **arguments: Any) -> None:
            with resolve_name(client_class)(server) as client:
                command(client, **arguments)

        return run

    return decorate
