"""`weiseg annotate`."""

import socket
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from weiseg.cli.clients import server_options
from weiseg.cli.reading import post_files
from weiseg.cli.serve import data_dir_option

if TYPE_CHECKING:
    from weiseg.wire.connection import Connection


@click.command()
@post_files(ids=True)
@click.option("--pool", default="default", help="The pool to work on. With RAW, it is created if need be.")
@click.option("--quick", is_flag=True, help="Start in quick mode, which asks only about uncertain gaps.")
@click.option("--annotator", default="", metavar="NAME", help="Kept with each label.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    help="Of the page; 0 is the last run's, or a free one.",
)
@click.option("--browser/--no-browser", default=True, help="Open the page, or only print its address.")
@data_dir_option
@click.option(
    "--redis", metavar="URL", help="For its own services, in place of a private Redis. Windows needs it."
)
@click.option("--trainer", metavar="HOST:PORT", help="The trainer, if it runs apart from --server.")
@server_options(required=True)
def annotate(redis: str | None, trainer: str | None, server: "Connection", **given: Any) -> None:
    """Add the posts in RAW to a pool, and correct its samples in the browser.

    With RAW and no --server, it runs the services itself and keeps their data in --data-dir. Run it
    again to resume; with no RAW, it does so unless a server listens at the default address.

    The page is offered to this machine alone, until Ctrl-C. To offer it to a team, start
    `weiseg serve` with --page-port.
    """
    import asyncio

    from weiseg_selector.page import annotating

    options = annotating.Options(**given)
    source = click.get_current_context().get_parameter_source("server")
    is_named = trainer or source is not ParameterSource.DEFAULT
    if is_named or (not options.posts and _is_listening(server.address)):
        work = annotating.with_server(options, server, replace(server, address=trainer or server.address))
    else:
        work = annotating.with_own_services(options, redis)
    with suppress(KeyboardInterrupt):
        asyncio.run(work)


def _is_listening(address: str) -> bool:
    host, _, port = address.rpartition(":")
    with suppress(OSError), socket.create_connection((host, int(port)), timeout=5):
        return True
    return False
