"""The models that a replica answers with: the one that its channel serves, pinned ones and shipped ones."""

import asyncio
from contextlib import suppress

from weiseg.errors import WeisegError
from weiseg.model.bundle import SHIPPED, Bundle
from weiseg.segmenter import Segmenter
from weiseg.serving.follower import Follower, report_model
from weiseg.wire import lines, numbers


class Models:
    served: Segmenter
    """Replaced by one assignment, once its successor is warm. A call keeps the model that it began with."""

    def __init__(self, follower: Follower, channel: str, threads: int, lstm_everywhere: bool) -> None:
        self.pinned: dict[str, Segmenter] = {}
        self._follower, self._channel, self._threads = follower, channel, threads
        self._lstm_everywhere = lstm_everywhere
        self._local_ids: dict[str, str] = {}
        self._local: dict[str, Segmenter] = {}
        self._loading = asyncio.Lock()

    async def load_cached(self) -> None:
        bundle = self._follower.last_known(self._channel)
        self._serve(await asyncio.to_thread(self._warm, bundle))
        for model_id in self._follower.pinned_ids:
            with suppress(WeisegError):
                await self._pin(self._follower.cached(model_id))

    async def serve(self, bundle: Bundle) -> None:
        # First, so that a model that is pinned and then replaced is never out of reach.
        held = self.held()
        self.pinned = {model_id: held[model_id] for model_id in self._follower.pinned_ids if model_id in held}
        if bundle.id != self.served.bundle.id:
            self._serve(await self._load(bundle))

    async def load_pinned(self) -> None:
        for model_id in self._follower.pinned_ids:
            if model_id not in self.pinned:
                await self._pin(await self._follower.fetch(model_id))

    async def find(self, model: str) -> Segmenter | None:
        """By id or shipped name. A shipped model, or the server's --model, is loaded when first asked for."""
        if found := self.held().get(self._local_ids.get(model, model)):
            return found
        async with self._loading:
            if not self._local_ids:
                self._local_ids = await asyncio.to_thread(lambda: {n: Bundle.open(n).id for n in SHIPPED})
            model_id = self._local_ids.get(model, model)
            if found := self.held().get(model_id):
                return found
            names = [name for name, shipped_id in self._local_ids.items() if shipped_id == model_id]
            bundle = await asyncio.to_thread(
                lambda: Bundle.open(names[0]) if names else self._follower.fallback
            )
            if bundle.id != model_id:
                return None
            self._local[model_id] = await self._load(bundle)
            return self._local[model_id]

    def held(self) -> dict[str, Segmenter]:
        return {**self._local, **self.pinned, self.served.bundle.id: self.served}

    def _serve(self, segmenter: Segmenter) -> None:
        self.served = segmenter
        report_model("segmenter", self._channel, segmenter.bundle.id)

    async def _pin(self, bundle: Bundle) -> None:
        self.pinned[bundle.id] = await self._load(bundle)

    async def _load(self, bundle: Bundle) -> Segmenter:
        return self.held().get(bundle.id) or await asyncio.to_thread(self._warm, bundle)

    def _warm(self, bundle: Bundle) -> Segmenter:
        segmenter = Segmenter(bundle, self._threads).with_options(lstm_everywhere=self._lstm_everywhere)
        segmenter.warm_up()
        lines.warm_up()
        numbers.warm_up()
        return segmenter
