"""The segmenter as a part of `weiseg serve`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

import click

from weiseg.serving import Service

if TYPE_CHECKING:
    from weiseg.client.trainer import AsyncTrainerClient
    from weiseg.serving.host import Host


@asynccontextmanager
async def run(
    host: "Host", channel: str, trainer_wait: float | None, max_waiting_characters: int, lstm_everywhere: bool
) -> AsyncIterator[None]:
    from weiseg.client.segmenter import SegmenterClient
    from weiseg.serving.access import Right
    from weiseg_segmenter.batching import Batcher
    from weiseg_segmenter.replica import Replica
    from weiseg_segmenter.servicer import SegmenterServicer

    replica = Replica(host.follower, channel, host.settings.threads, lstm_everywhere)
    await replica.load()
    limits = {"in_flight_calls": host.settings.max_calls, "waiting_characters": max_waiting_characters}
    batcher = Batcher(max_waiting_characters)
    servicer = SegmenterServicer(replica, batcher, limits)
    host.add(SegmenterClient.service, servicer, Right.SEGMENT, backlogs={"Segment": batcher.backlog})

    async def catch_up(trainer: "AsyncTrainerClient") -> None:
        await host.listening.wait()
        host.spawn(replica.follow(trainer))
        await replica.caught_up(trainer, trainer_wait)
        await host.set_ready(SegmenterClient.service, True)

    await host.set_ready(SegmenterClient.service, not host.follower.trainer)
    if host.follower.trainer:
        host.spawn(catch_up(host.follower.trainer))
    yield


service = Service(
    run,
    [
        click.Option(["--channel"], default="default", help="Segmenter: the trainer's channel to serve."),
        click.Option(
            ["--trainer-wait"],
            type=click.FloatRange(min=0),
            help="Segmenter: seconds to stay not ready at start while the trainer is out of reach.  "
            "[default: none with a cache, else no limit]",
        ),
        click.Option(
            ["--max-waiting-characters"],
            type=click.IntRange(min=1),
            default=1_000_000,
            help="Segmenter: text that may wait to be segmented; calls beyond it are refused.",
        ),
        click.Option(
            ["--lstm-everywhere"],
            is_flag=True,
            help="Segmenter: run the LSTM on all text, and not only where there is doubt.",
        ),
    ],
)
