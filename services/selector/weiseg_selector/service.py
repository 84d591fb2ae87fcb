"""The selector as a part of `weiseg serve`."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING

import click

from weiseg.serving import Service
from weiseg.serving.access import Right

if TYPE_CHECKING:
    from weiseg.serving.host import Host

RIGHTS = {
    "Select": Right.LABEL,
    "RenewLeases": Right.LABEL,
    "ReleaseSamples": Right.LABEL,
    "GetSample": Right.LABEL,
    "SubmitAnnotations": Right.LABEL,
    "UndoAnnotation": Right.LABEL,
    "FindAnnotations": Right.LABEL,
    "ListContradictions": Right.LABEL,
    "DiscoverWords": Right.LABEL,
    "AnswerWords": Right.LABEL,
    "UndoWordAnswer": Right.LABEL,
    "GetPool": Right.LABEL | Right.TRAIN,
    "ListPools": Right.LABEL | Right.TRAIN,
    "ExportAnnotations": Right.SELECT | Right.TRAIN,
    "ExportWordAnswers": Right.SELECT | Right.TRAIN,
    "ExportPosts": Right.SELECT | Right.TRAIN,
}
"""Any one of these rights allows the call. Every other call needs the right to select."""

_THREADS = 16  # most of them wait for Redis or for a pool's lock


@asynccontextmanager
async def run(host: "Host", redis: str | None, page_port: int | None) -> AsyncIterator[None]:
    import asyncio
    from concurrent.futures import ThreadPoolExecutor
    from functools import partial

    from weiseg.data.checks import DEFAULT_NAME
    from weiseg.v1.selector_pb2 import DESCRIPTOR
    from weiseg_selector.models import Models
    from weiseg_selector.page.api import Api, InProcess
    from weiseg_selector.page.server import serving
    from weiseg_selector.pools import Pools
    from weiseg_selector.servicer import Servicer
    from weiseg_selector.storage.backend import Backend
    from weiseg_selector.storage.private import PrivateRedis
    from weiseg_selector.upkeep import Upkeep
    from weiseg_selector.words.publishing import dictionary_updater

    descriptor = DESCRIPTOR.services_by_name["SelectorService"]
    async with AsyncExitStack() as stack:
        if not redis:
            private = PrivateRedis(host.settings.data_dir / "redis")
            stack.enter_context(private.running())
            host.spawn(private.supervise())
            redis = private.url
        backend, models = Backend(redis), Models(host)
        stack.callback(backend.close)
        pools = Pools(backend, models)
        await asyncio.to_thread(models.warm_up, DEFAULT_NAME)

        threads = ThreadPoolExecutor(_THREADS, "selector")
        stack.callback(threads.shutdown, wait=False, cancel_futures=True)
        update = dictionary_updater(host.follower.trainer) if host.follower.trainer else None
        servicer = Servicer(pools, threads, update)
        host.add(descriptor, servicer, Right.SELECT, RIGHTS)
        if page_port is not None:
            api = Api(InProcess(servicer), host.follower.trainer, host.access)
            page = serving(api, host.settings.host, page_port, host.settings.ssl_context())
            host.ports["page"] = await stack.enter_async_context(page)
        upkeep = Upkeep(pools, models, partial(host.set_ready, descriptor))
        await upkeep.check_health()
        host.spawn(upkeep.watch_health())
        host.spawn(upkeep.tend_pools())
        if update:
            host.spawn(upkeep.publish_words(update))
        yield


service = Service(
    run,
    options=[
        click.Option(
            ["--redis"],
            metavar="URL",
            help="Redis 7.0 or later, or a node of a cluster.  [default: a private one under --data-dir]",
        ),
        click.Option(
            ["--page-port"], type=click.IntRange(0, 65535), help="Serve the correction page on this port."
        ),
    ],
)
