"""`weiseg annotate`."""

from contextlib import suppress
from typing import TYPE_CHECKING

import click

from weiseg.cli.clients import server_options

if TYPE_CHECKING:
    from weiseg.wire.connection import Connection


@click.command()
@click.option("--pool", default="default", help="The pool to take samples from.")
@click.option("--quick", is_flag=True, help="Start in quick mode, which asks only about uncertain gaps.")
@click.option("--annotator", default="", metavar="NAME", help="Kept with each label.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Of the page; 0 picks a free one.")
@click.option("--browser/--no-browser", default=True, help="Open the page, or only print its address.")
@click.option("--trainer", metavar="HOST:PORT", help="The trainer, if it runs apart from --server.")
@server_options(required=True)
def annotate(
    pool: str,
    quick: bool,
    annotator: str,
    port: int,
    browser: bool,
    trainer: str | None,
    server: "Connection",
) -> None:
    """Correct a selector's samples in the browser.

    The page is offered to this machine alone, until Ctrl-C. To offer it to a team, start the
    selector with --page-port.
    """
    import asyncio

    choices = {"pool": pool, "annotator": annotator, "quick": "1" if quick else ""}
    with suppress(KeyboardInterrupt):
        asyncio.run(_offer_page(server, trainer, port, choices, browser))


async def _offer_page(
    server: "Connection", trainer_address: str | None, port: int, choices: dict[str, str], browser: bool
) -> None:
    import asyncio
    import secrets
    import signal
    import threading
    import webbrowser
    from dataclasses import replace
    from urllib.parse import urlencode

    from weiseg.client.selector import AsyncSelectorClient
    from weiseg.client.trainer import AsyncTrainerClient
    from weiseg.serving.access import Access, Right
    from weiseg_selector.page.api import Api
    from weiseg_selector.page.server import serving

    stopping = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stopping.set)
    async with (
        AsyncSelectorClient(server) as selector,
        AsyncTrainerClient(replace(server, address=trainer_address or server.address)) as trainer,
    ):
        await selector.get_pool(choices["pool"])
        # The page acts with this user's rights, so others on the machine must not be able to use it.
        token = secrets.token_urlsafe(16)
        async with serving(Api(selector, trainer, Access([(token, Right.ANY)])), "127.0.0.1", port) as bound:
            fragment = urlencode(
                {name: value for name, value in (choices | {"token": token}).items() if value}
            )
            url = f"http://127.0.0.1:{bound}/#{fragment}"
            click.echo(url)
            click.echo("The page is at that address. Press Ctrl-C to stop.", err=True)
            if browser:
                threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
            await stopping.wait()
