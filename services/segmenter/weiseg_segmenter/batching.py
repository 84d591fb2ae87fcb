"""Batches across callers, with no timer: a batch is whatever is waiting when the network has room."""

import asyncio
from collections import defaultdict, deque
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate, pairwise
from time import monotonic
from typing import NamedTuple

from prometheus_client import Counter, Gauge, Histogram

from weiseg.data.tokens import Offsets, Spans
from weiseg.decoding.dictionary import Dictionary
from weiseg.errors import DeadlineExceededError, OverloadedError
from weiseg.segmenter import Segmenter
from weiseg.serving.gate import SECONDS_BUCKETS
from weiseg.v1.segmenter_pb2 import SegmentResponse

BATCH_CHARACTERS = 1 << 16
INLINE_CHARACTERS = 4096
"""A batch up to this size runs on the event loop: the trip to a thread would cost more than it frees."""

_SIZES = [4**power for power in range(11)]
_BATCH_CALLS = Histogram("weiseg_segmenter_batch_calls", "Calls that shared a batch", buckets=_SIZES[:5])
_BATCH_SIZE = Histogram("weiseg_segmenter_batch_characters", "Characters in a batch", buckets=_SIZES[1:])
_WAIT = Histogram("weiseg_segmenter_wait_seconds", "The longest wait for each batch", buckets=SECONDS_BUCKETS)
_WAITING = Gauge("weiseg_segmenter_waiting_characters", "Characters that wait for the network")
_EXPIRED = Counter("weiseg_segmenter_expired_calls", "Calls dropped because their caller had given up")


class Way(NamedTuple):
    """How to segment. Calls that agree on it share one pass through the network."""

    segmenter: Segmenter
    dictionaries: tuple[Dictionary, ...]
    rules: tuple[tuple[str, bool], ...]
    search: bool
    confidence: bool
    offsets: Offsets
    words: bool


class _Call(NamedTuple):
    way: Way
    texts: list[str]
    size: int
    arrival: float
    deadline: float
    reply: asyncio.Future[SegmentResponse]


_Answers = list[tuple[_Call, SegmentResponse | Exception]]


class Batcher:
    def __init__(self, max_waiting: int) -> None:
        self._max_waiting = max_waiting
        self._waiting: deque[_Call] = deque()
        self._waiting_size = 0
        self._busy = False
        self._seconds_per_character = 0.0
        self._loop = asyncio.get_running_loop()
        self._worker = ThreadPoolExecutor(1, "network")
        _WAITING.set_function(lambda: self._waiting_size)

    def check_room(self, seconds_left: float | None) -> None:
        """Comes before a call's texts are even decoded, so that refusing takes little from serving."""
        if self._waiting_size >= self._max_waiting:
            raise OverloadedError(
                f"too many characters wait: the limit (--max-waiting-characters) is {self._max_waiting:,}"
            )
        # Work that is done too late is wasted, and under overload soon all of it would be.
        if (
            seconds_left is not None
            and 0 < seconds_left < 2 * self._waiting_size * self._seconds_per_character
        ):
            raise OverloadedError("the calls that wait would take over half of this call's deadline")

    def segment(
        self, way: Way, texts: list[str], size: int, seconds_left: float | None
    ) -> asyncio.Future[SegmentResponse]:
        now = monotonic()
        deadline = float("inf") if seconds_left is None else now + seconds_left
        call = _Call(way, texts, size, now, deadline, self._loop.create_future())
        self._waiting.append(call)
        self._waiting_size += size
        if not self._busy:
            self._busy = True
            # Calls that arrived in the same turn of the loop get to join.
            self._loop.call_soon(self._start_batch)
        return call.reply

    def _start_batch(self) -> None:
        batch: list[_Call] = []
        size, now = 0, monotonic()
        while self._waiting and (not batch or size + self._waiting[0].size <= BATCH_CHARACTERS):
            call = self._waiting.popleft()
            self._waiting_size -= call.size
            if call.reply.cancelled() or call.deadline < now:
                _EXPIRED.inc()
                _deliver(call, DeadlineExceededError("the deadline passed before the call's turn came"))
            else:
                batch.append(call)
                size += call.size
        if batch:  # after the replies of a short batch have gone out
            self._loop.call_soon(_record, len(batch), size, now - batch[0].arrival)
        if size <= INLINE_CHARACTERS:
            self._finish_batch(_answer(batch))
        else:

            def finish(done: asyncio.Future[_Answers]) -> None:
                self._seconds_per_character += ((monotonic() - now) / size - self._seconds_per_character) / 4
                self._finish_batch(done.result())

            self._loop.run_in_executor(self._worker, _answer, batch).add_done_callback(finish)

    def _finish_batch(self, answers: _Answers) -> None:
        for call, answer in answers:
            _deliver(call, answer)
        self._busy = bool(self._waiting)
        if self._busy:
            self._loop.call_soon(self._start_batch)


def _record(calls: int, size: int, waited: float) -> None:
    _BATCH_CALLS.observe(calls)
    _BATCH_SIZE.observe(size)
    _WAIT.observe(waited)


def _deliver(call: _Call, answer: SegmentResponse | Exception) -> None:
    if call.reply.cancelled():
        return
    if isinstance(answer, Exception):
        call.reply.set_exception(answer)
    else:
        call.reply.set_result(answer)


def _answer(batch: list[_Call]) -> _Answers:
    groups: dict[Way, list[_Call]] = defaultdict(list)
    for call in batch:
        groups[call.way].append(call)
    answers: _Answers = []
    for way, calls in groups.items():
        try:
            answers += zip(calls, _segment_together(way, calls), strict=True)
        except Exception as error:
            answers += [(call, error) for call in calls]
    return answers


def _segment_together(way: Way, calls: list[_Call]) -> list[SegmentResponse]:
    segmenter = way.segmenter
    if way.dictionaries or way.rules:
        segmenter = segmenter.with_options(way.dictionaries, dict(way.rules))
    texts = [text for call in calls for text in call.texts]
    spans = segmenter.spans(texts, way.search, way.confidence, way.offsets, way.words)
    bounds = spans.bounds.tolist()
    firsts = accumulate([len(call.texts) for call in calls], initial=0)
    return [_reply(segmenter.bundle.id, spans, bounds[first : last + 1]) for first, last in pairwise(firsts)]


def _reply(model_id: str, spans: Spans, bounds: list[int]) -> SegmentResponse:
    """One caller's share of the columns. Protobuf copies lists several times faster than arrays."""
    rows = slice(bounds[0], bounds[-1])
    return SegmentResponse(
        model_id=model_id,
        token_counts=[stop - start for start, stop in pairwise(bounds)],
        starts=spans.starts[rows].tolist(),
        ends=spans.ends[rows].tolist(),
        kinds=(spans.kinds[rows] + 1).tolist(),  # TokenKind is KINDS after its zero value
        words=None if spans.words is None else spans.words[rows],
        confidences=None if spans.confidences is None else spans.confidences[rows].tolist(),
    )
