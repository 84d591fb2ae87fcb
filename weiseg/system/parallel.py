"""Maps a function over a stream on every core, in order and in flat memory."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_work: Callable[[Any], Any]  # set in each worker


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def map_in_processes(
    work: Callable[[Item], Result], items: Iterable[Item], deliver: Callable[[Result], None], processes: int
) -> None:
    """Delivers each result as soon as it is ready, even while `items` waits for its next one."""
    # A forked worker starts with the model loaded. Only Linux forks safely, and only before gRPC is in use.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    deliveries: deque[Future[None]] = deque()

    def deliver_when_done(result: Future[Result]) -> None:
        deliver(result.result())

    with (
        ProcessPoolExecutor(processes, context, _start_worker, (work,)) as workers,
        ThreadPoolExecutor(1) as courier,
    ):
        for item in items:
            deliveries.append(courier.submit(deliver_when_done, workers.submit(_run, item)))
            if len(deliveries) > 2 * processes:
                deliveries.popleft().result()
        for delivery in deliveries:
            delivery.result()


def _start_worker(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    gc.freeze()  # or each collection would walk, and so copy, all that the parent had loaded
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to answer
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run(item: Any) -> Any:
    return _work(item)
