"""Batches across callers, with no timer: a batch is whatever is waiting when the model is free."""

import asyncio
from collections import defaultdict, deque
from concurrent.futures import ThreadPoolExecutor
from time import monotonic
from typing import NamedTuple

from prometheus_client import Counter, Gauge, Histogram

from weiseg.errors import DeadlineExceededError, OverloadedError
from weiseg.serving.gate import SECONDS_BUCKETS, Backlog
from weiseg.wire.columns import Columns
from weiseg_segmenter.answering import Options, answer_together

BATCH_CHARACTERS = 1 << 18
"""In an overload the worker waits for the GIL at every step of a batch, so large batches waste less."""
INLINE_SECONDS = 0.01
"""Work up to this long runs on the event loop: the trip to a thread would cost more than it frees."""
SHARED_INLINE_SECONDS = 0.001
"""The same when several calls wait. More may be behind them, and a busy loop cannot refuse those."""
_TIMED_CHARACTERS = 4096
"""A smaller batch says little about the time that a character takes."""

_SIZES = [4**power for power in range(11)]
_BATCH_CALLS = Histogram("weiseg_segmenter_batch_calls", "Calls that shared a batch", buckets=_SIZES[:5])
_BATCH_SIZE = Histogram("weiseg_segmenter_batch_characters", "Characters in a batch", buckets=_SIZES[1:])
_WAIT = Histogram("weiseg_segmenter_wait_seconds", "The longest wait for each batch", buckets=SECONDS_BUCKETS)
_WAITING = Gauge("weiseg_segmenter_waiting_characters", "Characters that wait to be segmented")
_EXPIRED = Counter("weiseg_segmenter_expired_calls", "Calls dropped because their caller had given up")


class _Call(NamedTuple):
    options: Options
    texts: list[str]
    size: int
    arrival: float
    deadline: float
    reply: asyncio.Future[Columns]


_Answers = list[tuple[_Call, Columns | Exception]]


class Batcher:
    """Calls are queued on the event loop, and taken either there or by one worker thread, never by both."""

    def __init__(self, max_waiting: int) -> None:
        self.backlog = Backlog(
            lambda: self._waiting_size() >= max_waiting,
            f"too many characters wait: the limit (--max-waiting-characters) is {max_waiting:,}",
        )
        self._waiting: deque[_Call] = deque()
        # Two totals, so that each has one writer and neither needs a lock.
        self._queued_size = self._taken_size = 0
        self._busy = False
        self._seconds_per_character = 1e-6
        self._loop = asyncio.get_running_loop()
        self._worker = ThreadPoolExecutor(1, "segmenter")
        _WAITING.set_function(self._waiting_size)

    def check_room(self, seconds_left: float | None) -> None:
        """Comes before a call's texts are even decoded, so that refusing takes little from serving."""
        if self.backlog.is_full():  # the gate checks no batch of a stream, and a call may have waited since
            raise OverloadedError(self.backlog.refusal)
        waiting = self._waiting_size()
        # Work that is done too late is wasted, and under overload soon all of it would be.
        if seconds_left is not None and 0 < seconds_left < 2 * waiting * self._seconds_per_character:
            raise OverloadedError("the calls that wait would take over half of this call's deadline")

    def segment(
        self, options: Options, texts: list[str], size: int, seconds_left: float | None
    ) -> asyncio.Future[Columns]:
        now = monotonic()
        deadline = float("inf") if seconds_left is None else now + seconds_left
        call = _Call(options, texts, size, now, deadline, self._loop.create_future())
        self._queued_size += size
        self._waiting.append(call)
        if not self._busy:
            self._schedule()
        return call.reply

    def _waiting_size(self) -> int:
        return self._queued_size - self._taken_size

    def _schedule(self, _finished: object = None) -> None:
        self._busy = bool(self._waiting)
        if self._busy:
            # Calls that arrive in the same turn of the loop get to join.
            self._loop.call_soon(self._start)

    def _start(self) -> None:
        limit = INLINE_SECONDS if len(self._waiting) == 1 else SHARED_INLINE_SECONDS
        if self._waiting_size() * self._seconds_per_character <= limit:
            self._deliver(*self._run_batch())
            self._schedule()
        else:
            self._loop.run_in_executor(self._worker, self._work).add_done_callback(self._schedule)

    def _work(self) -> None:
        """Takes the next batch by itself, so that it never waits for a loop that is busy with an overload."""
        while self._waiting:
            self._loop.call_soon_threadsafe(self._deliver, *self._run_batch())

    def _run_batch(self) -> tuple[_Answers, int, float]:
        """Gives the answers, the batch's size, and the longest wait."""
        answers: _Answers = []
        groups: dict[Options, list[_Call]] = defaultdict(list)
        size, waited, now = 0, 0.0, monotonic()
        while self._waiting and (not groups or size + self._waiting[0].size <= BATCH_CHARACTERS):
            call = self._waiting.popleft()
            self._taken_size += call.size
            if call.reply.cancelled() or call.deadline < now:
                _EXPIRED.inc()
                answers.append(
                    (call, DeadlineExceededError("the deadline passed before the call's turn came"))
                )
            else:
                groups[call.options].append(call)
                size, waited = size + call.size, max(waited, now - call.arrival)
        for options, calls in groups.items():
            try:
                answers += zip(calls, answer_together(options, [call.texts for call in calls]), strict=True)
            except Exception as error:
                answers += [(call, error) for call in calls]
        if size > _TIMED_CHARACTERS:
            self._seconds_per_character += ((monotonic() - now) / size - self._seconds_per_character) / 4
        return answers, size, waited

    def _deliver(self, answers: _Answers, size: int, waited: float) -> None:
        answered = 0
        for call, answer in answers:
            if call.reply.cancelled():
                continue
            if isinstance(answer, Exception):
                call.reply.set_exception(answer)
            else:
                call.reply.set_result(answer)
                answered += 1
        if size:  # after the replies have gone out
            self._loop.call_soon(_record, answered, size, waited)


def _record(calls: int, size: int, waited: float) -> None:
    _BATCH_CALLS.observe(calls)
    _BATCH_SIZE.observe(size)
    _WAIT.observe(waited)
