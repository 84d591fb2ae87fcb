"""The options and the client of a command that calls a server."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import click

from weiseg.wire import DEFAULT_SERVER

Command = Callable[..., Any]

PEM_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

_CREDENTIALS: dict[str, dict[str, Any]] = {
    "token": {"help": "Bearer token; better given as WEISEG_TOKEN."},
    "tls": {"is_flag": True, "help": "Use TLS, trusting the public authorities."},
    "tls_ca": {"type": PEM_FILE, "help": "Use TLS, trusting this authority."},
    "tls_cert": {"type": PEM_FILE, "help": "Client certificate, for mutual TLS."},
    "tls_key": {"type": PEM_FILE, "help": "Key of the client certificate."},
}


def server_options(*, required: bool = False) -> Callable[[Command], Command]:
    """Adds --server, --token and the TLS options, and passes them as one argument, `server`.

    That is a `Connection`, or None without --server. A command that is `required` to have a server
    defaults to the local one.
    """

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(*args: Any, server: str | None, **options: Any) -> Any:
            credentials = {name: options.pop(name) for name in _CREDENTIALS}
            if not server:
                return command(*args, server=None, **options)
            from weiseg.wire.connection import Connection

            return command(*args, server=Connection(server, **credentials), **options)

        for name, settings in reversed(_CREDENTIALS.items()):
            click.option(f"--{name.replace('_', '-')}", envvar=f"WEISEG_{name.upper()}", **settings)(run)
        return click.option(
            "--server",
            metavar="HOST:PORT",
            envvar="WEISEG_SERVER",
            default=DEFAULT_SERVER if required else None,
            help="The server to call." if required else "Call this server instead of working in-process.",
        )(run)

    return decorate


def _with_client(client_class: str) -> Callable[[Command], Command]:
    """Adds the server's options, and passes an open client first. Its `module:Class` is imported on use."""

    def decorate(command: Command) -> Command:
        @server_options(required=True)
        @wraps(command)
        def run(server: Any, **arguments: Any) -> None:
            with resolve_name(client_class)(server) as client:
                command(client, **arguments)

        return run

    return decorate


with_selector = _with_client("weiseg.client.selector:SelectorClient")
with_trainer = _with_client("weiseg.client.trainer:TrainerClient")
