"""The queue of jobs. They run one at a time, and train in a child process."""

import asyncio
import json
import logging
import os
import pickle
import secrets
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from prometheus_client import Counter, Gauge

from weiseg.errors import OverloadedError, UnavailableError, WeisegError
from weiseg.serving.gate import public_error
from weiseg.serving.host import Host
from weiseg.v1.catalog_pb2 import Catalog
from weiseg.v1.trainer_pb2 import Job
from weiseg.wire.failures import named_error
from weiseg.wire.trainer import job_state
from weiseg_trainer.catalog import find_job, has_ended
from weiseg_trainer.children import kill_with_children
from weiseg_trainer.specs import RoundSpec, TrainingSpec
from weiseg_trainer.store import Store

_KEPT_JOBS = 100
# Roughly where in a job each stage starts and ends. Any other stage leaves the total as it is.
_STAGE_SPANS = {
    "fetching": (0.02, 0.05),
    "statistics": (0.05, 0.15),
    "embeddings": (0.15, 0.2),
    "teacher": (0.1, 0.5),
    "labels": (0.5, 0.85),
    "crf": (0.1, 0.5),
    "network": (0.2, 0.85),
    "corrections": (0.1, 0.7),
    "comparing": (0.85, 1.0),
}
_STOPPED = UnavailableError("the trainer stopped before the job ended")

_ENDED = Counter("weiseg_trainer_jobs", "Jobs that have ended, by state", ["state"])
_OPEN = Gauge("weiseg_trainer_open_jobs", "Jobs that are queued or running")
_MODELS = Gauge("weiseg_trainer_models", "Models in the store")

log = logging.getLogger("weiseg.trainer")


class Jobs:
    def __init__(self, host: Host, store: Store, max_queued: int) -> None:
        self._host = host
        self._store = store
        self._max_queued = max_queued
        self._turn = asyncio.Lock()
        self._tasks: dict[str, asyncio.Task[None]] = {}
        _OPEN.set_function(lambda: len(self._tasks))
        _MODELS.set_function(lambda: len(store.catalog.models))
        for state in ("succeeded", "failed", "cancelled"):
            _ENDED.labels(state)
        for job in store.catalog.jobs:
            if not has_ended(job):
                self._fail(job.id, _STOPPED)
                _ENDED.labels("failed").inc()

    def check_room(self) -> None:
        if len(self._tasks) > self._max_queued:
            raise OverloadedError(f"too many jobs wait: the limit (--max-queued-jobs) is {self._max_queued}")

    def submit(
        self,
        work: Callable[[str], Awaitable[None]],
        *,
        job_id: str = "",
        pool: str = "",
        channel: str = "",
        cleanup: ExitStack | None = None,
    ) -> Job:
        """Queues `work`, which is given the job's id and ends with `succeeding`. Takes over `cleanup`."""
        self.check_room()
        with self._store.edit() as catalog:
            job = catalog.jobs.add(id=job_id or secrets.token_hex(6), state=Job.STATE_QUEUED)
            job.pool, job.channel = pool, channel
            job.create_time.FromDatetime(datetime.now(UTC))
            if len(catalog.jobs) > _KEPT_JOBS and has_ended(catalog.jobs[0]):
                del catalog.jobs[0]
        self._tasks[job.id] = self._host.spawn(self._run(job.id, work, (cleanup or ExitStack()).pop_all()))
        return job

    async def cancel(self, job_id: str) -> Job:
        if task := self._tasks.get(job_id):
            task.cancel()
            await asyncio.wait([task])
        return find_job(self._store.catalog, job_id)

    async def run_child(self, job_id: str, spec: TrainingSpec | RoundSpec, folder: Path) -> dict[str, Any]:
        """Has a child process train a model into `folder`/model. A round's result comes back as JSON."""
        pipe = asyncio.subprocess.PIPE
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "weiseg_trainer.worker", folder, job_id),
            stdin=pipe,
            stdout=pipe,
            env=os.environ | {"TMPDIR": str(folder)},  # goes with the job, however it ends
            start_new_session=True,  # so that it can be killed with its own children
        )
        log.info("training", extra={"job": job_id, "pid": child.pid})
        assert child.stdin and child.stdout
        try:
            child.stdin.write(pickle.dumps(spec))
            async for line in child.stdout:
                kind, fields = json.loads(line)
                if kind == "result":
                    return dict(fields)
                if kind == "error":
                    message = fields["message"].replace(f"{spec.corpus}/", "").replace(f"{folder}/", "")
                    raise named_error(fields["name"], message)
                self.report(job_id, **fields)
            raise WeisegError(
                f"the training process died with status {await child.wait()}; -9 may mean no memory"
            )
        finally:
            kill_with_children(child.pid)
            await child.wait()

    def report(self, job_id: str, stage: str, fraction: float = 0.0, **fields: Any) -> None:
        """Shows a job's progress to those who watch it. Some stages run side by side."""
        start, end = _STAGE_SPANS.get(stage, (0.0, 0.0))
        total = max(find_job(self._store.catalog, job_id).total_fraction, start + fraction * (end - start))
        self._update(job_id, durable=False, stage=stage, fraction=fraction, total_fraction=total, **fields)

    @contextmanager
    def succeeding(self, job_id: str, model_id: str) -> Iterator[tuple[Catalog, Job]]:
        """Ends a job in the same step as the changes that its work makes to the catalog."""
        with self._store.edit() as catalog:
            job = find_job(catalog, job_id)
            job.MergeFrom(Job(state=Job.STATE_SUCCEEDED, stage="done", fraction=1, model_id=model_id))
            job.total_fraction = 1
            yield catalog, job

    async def _run(self, job_id: str, work: Callable[[str], Awaitable[None]], cleanup: ExitStack) -> None:
        try:
            with cleanup:
                async with self._turn:
                    self._update(job_id, state=Job.STATE_RUNNING)
                    await work(job_id)
        except asyncio.CancelledError:
            if self._host.stopping.is_set():
                self._fail(job_id, _STOPPED)
            else:
                self._end(job_id, state=Job.STATE_CANCELLED, message="cancelled")
        except Exception as error:
            log.error("job failed", exc_info=error, extra={"job": job_id})
            self._fail(job_id, public_error(error))
        finally:
            del self._tasks[job_id]
        state = job_state(find_job(self._store.catalog, job_id))
        _ENDED.labels(state).inc()
        log.info("job ended", extra={"job": job_id, "state": state})

    def _fail(self, job_id: str, error: WeisegError) -> None:
        self._end(job_id, state=Job.STATE_FAILED, error=type(error).__name__, message=str(error))

    def _end(self, job_id: str, **fields: Any) -> None:
        try:
            self._update(job_id, **fields)
        except OSError:  # A full disk must not keep a job from saying so.
            self._update(job_id, durable=False, **fields)

    def _update(self, job_id: str, *, durable: bool = True, **fields: Any) -> None:
        with self._store.edit(durable=durable) as catalog:
            job = find_job(catalog, job_id)
            for name in fields:
                job.ClearField(name)  # type: ignore[arg-type]  # MergeFrom skips zeros
            job.MergeFrom(Job(**fields))
