"""Works on a stream with more than one core, in order and in flat memory."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from queue import SimpleQueue
from typing import Any, TypeVar

from weiseg.errors import WeisegError

Item = TypeVar("Item")
Result = TypeVar("Result")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def one_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """The same items, none of them None. A thread fetches each while the one before it is in use."""
    with ThreadPoolExecutor(1) as fetcher:
        ahead = fetcher.submit(next, items, None)
        while (item := ahead.result()) is not None:
            ahead = fetcher.submit(next, items, None)
            yield item


def map_in_processes(
    work: Callable[[Item], Result], items: Iterable[Item], deliver: Callable[[Result], None], processes: int
) -> None:
    """Delivers each result as soon as it is ready, even while `items` waits for its next one.

    Nothing is delivered after a failure, so the output has no holes.
    """
    idle: SimpleQueue[_Worker] = SimpleQueue()
    deliveries: deque[Future[None]] = deque()
    failed = False

    def run(item: Item) -> Any:
        worker = idle.get()
        try:
            return worker.run(item)
        finally:
            idle.put(worker)

    def deliver_when_done(result: Future[Result]) -> None:
        nonlocal failed
        if not failed:
            failed = True
            deliver(result.result())
            failed = False

    with ExitStack() as stack:
        for _ in range(processes):  # all are forked before any thread starts
            idle.put(worker := _Worker(work))
            stack.callback(worker.stop)
        callers = stack.enter_context(ThreadPoolExecutor(processes))
        writer = stack.enter_context(ThreadPoolExecutor(1))
        for item in items:
            deliveries.append(writer.submit(deliver_when_done, callers.submit(run, item)))
            while deliveries and (len(deliveries) > 2 * processes or deliveries[0].done()):
                deliveries.popleft().result()
        for delivery in deliveries:
            delivery.result()


class _Worker:
    """Has a pipe of its own. In ProcessPoolExecutor's shared one, a worker killed mid-write hangs all."""

    def __init__(self, work: Callable[[Any], Any]) -> None:
        # A forked worker starts with the model loaded. Only Linux forks safely, and only before gRPC is used.
        context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        self._pipe, other_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(work, other_end), daemon=True)
        self._process.start()
        other_end.close()

    def run(self, item: Any) -> Any:
        try:
            self._pipe.send(item)
            result, error = self._pipe.recv()
        except (EOFError, OSError):
            raise WeisegError(
                "a worker process was killed, perhaps for lack of memory, so the output is incomplete; "
                "run again with fewer --jobs"
            ) from None
        if error:
            raise error
        return result

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()


def _serve(work: Callable[[Any], Any], pipe: Any) -> None:
    gc.freeze()  # or each collection would walk, and so copy, all that the parent had loaded
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to answer
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(EOFError, OSError):
        while True:
            item = pipe.recv()
            outcome: tuple[Any, Exception | None]
            try:
                outcome = work(item), None
            except Exception as error:
                outcome = None, error
            pipe.send(outcome)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
