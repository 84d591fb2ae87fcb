"""What `weiseg annotate` does: finds or starts the services, fills the pool, and offers the page."""

import asyncio
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import reduce
from operator import or_
from pathlib import Path
from urllib.parse import urlencode

import click

from weiseg.cli.pool_posts import add_to_pool
from weiseg.cli.reading import PostFiles
from weiseg.cli.serve import prepare, serve
from weiseg.client.access import AsyncAccessClient
from weiseg.client.selector import AsyncSelectorClient, SelectorClient
from weiseg.client.trainer import AsyncTrainerClient
from weiseg.errors import AlreadyExistsError, NotFoundError, PreconditionError, WeisegError
from weiseg.serving import host as hosting
from weiseg.serving.access import Access, Right
from weiseg.serving.signals import stop_on_signals
from weiseg.wire.connection import Connection
from weiseg_selector.page.address import HOST, Address, address_file, choose_address, keep_address
from weiseg_selector.page.api import Api
from weiseg_selector.page.server import serving


@dataclass(frozen=True)
class Options:
    """The command's options, but for those that say where the services are."""

    posts: PostFiles
    pool: str
    quick: bool
    annotator: str
    port: int
    browser: bool
    data_dir: Path


async def with_server(options: Options, selector: Connection, trainer: Connection) -> None:
    stopping = asyncio.Event()
    stop_on_signals(stopping)
    path = address_file(options.data_dir, selector.address, options.pool)
    await _annotate(options, selector, trainer, path, choose_address(path, options.port), stopping)


async def with_own_services(options: Options, redis: str | None) -> None:
    """Runs all that `weiseg serve` would, in this process, so that nothing outlives it."""
    path = address_file(options.data_dir, "", options.pool)
    address, started = choose_address(path, options.port), asyncio.Event()

    async def work(host: hosting.Host) -> None:
        try:
            await host.listening.wait()
            started.set()
            selector, trainer = host.peer("selector"), host.peer("trainer")
            assert selector
            server = f"{HOST}:{host.ports['grpc']}"
            click.echo(f"The services keep their data in {options.data_dir}.", err=True)
            click.echo(f"Other commands reach them with --server {server} and the page's token.", err=True)
            await _annotate(options, selector, trainer or selector, path, address, host.stopping)
        finally:
            host.stopping.set()

    @asynccontextmanager
    async def beside_the_services(host: hosting.Host) -> AsyncIterator[None]:
        task = asyncio.create_task(work(host))
        try:
            yield
            await task
        finally:
            task.cancel()

    arguments = [f"--host={HOST}", "--port=0", f"--token={address.token}", f"--data-dir={options.data_dir}"]
    arguments += [f"--redis={redis}"] if redis else []
    given = serve.make_context("serve", [*arguments, "--grace=2", "--log-level=warning"]).params
    settings, runners = prepare(given.pop("names"), given)
    try:
        await hosting.serve(settings, runners | {"page": beside_the_services})
    except PreconditionError as error:
        if started.is_set():
            raise
        raise PreconditionError(f"{error}. To use a server that is already running, give --server") from None


async def _annotate(
    options: Options,
    selector: Connection,
    trainer: Connection,
    path: Path,
    address: Address,
    stopping: asyncio.Event,
) -> None:
    await _fill_pool(options, selector, stopping)
    if stopping.is_set():
        return
    # The page acts with this user's rights, so others on the machine must not be able to use it.
    access = Access([(address.token, await _rights(selector, trainer))])
    async with (
        AsyncSelectorClient(selector) as selector_client,
        AsyncTrainerClient(trainer) as trainer_client,
        serving(Api(selector_client, trainer_client, access), HOST, address.port) as port,
    ):
        keep_address(path, address._replace(port=port))
        fields = {"pool": options.pool, "annotator": options.annotator, "quick": "1" * options.quick}
        fragment = urlencode(
            {name: value for name, value in fields.items() if value} | {"token": address.token}
        )
        url = f"http://{HOST}:{port}/#{fragment}"
        click.echo(url)
        click.echo("The page is at that address. Press Ctrl-C to stop.", err=True)
        if options.browser:
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        await stopping.wait()


async def _fill_pool(options: Options, server: Connection, stopping: asyncio.Event) -> None:
    """Checks that the pool is there. With files, it creates the pool if need be, and sends them."""

    def fill(selector: SelectorClient) -> None:
        try:
            selector.get_pool(options.pool)
        except NotFoundError:
            if not options.posts:
                raise
            with suppress(AlreadyExistsError):
                selector.create_pool(options.pool)
        if options.posts:
            add_to_pool(selector, options.posts, options.pool)

    with SelectorClient(server) as selector:  # closing it ends the thread's call
        filling = asyncio.create_task(asyncio.to_thread(fill, selector))
        stopped = asyncio.create_task(stopping.wait())
        done, pending = await asyncio.wait([filling, stopped], return_when=asyncio.FIRST_COMPLETED)
        for task in pending:
            task.cancel()
        if filling in done:
            filling.result()


async def _rights(selector: Connection, trainer: Connection) -> Right:
    """The user's rights, so that the page offers only what will work."""
    try:
        rights = await _rights_at(selector)
    except PreconditionError:
        raise PreconditionError(f"the page needs weiseg 0.2 or later at {selector.address}") from None
    if trainer != selector:
        rights |= Right.TRAIN
        with suppress(WeisegError):  # a trainer that is down will check for itself once it is back
            rights &= ~Right.TRAIN | await _rights_at(trainer)
    return rights


async def _rights_at(server: Connection) -> Right:
    async with AsyncAccessClient(server) as client:
        return reduce(or_, (Right[name.upper()] for name in await client.get_rights()), Right(0))
