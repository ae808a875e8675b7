"""Sharing runs out, on this machine or on a Dask cluster. Leaving the `with` block stops any that are under way."""

import contextlib
import dataclasses
import queue
import uuid
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

import cloudpickle
import joblib

from rltoolkit.benchmark.jobs import Job
from rltoolkit.benchmark.results import Record, mishap
from rltoolkit.benchmark.workers.pool import Order, Pool
from rltoolkit.core import checks
from rltoolkit.core.errors import InputError, missing_extra
from rltoolkit.files import plugins

# Long enough for a busy scheduler to answer, and short enough to wait out for a mistyped address.
_CONNECT_SECONDS = 15
# The processes of one Dask worker, which its tasks share.
_cluster_pool = Pool()


class Workers(contextlib.ExitStack):
    """Take jobs at any time, and give back each result as it comes. Their processes last from job to job.

    There are `jobs` of them, by default one for each core, unless a Dask `scheduler` is given. Dask sends the runs of a
    worker that dies to another.
    """

    def __init__(self, jobs: int | None, scheduler: str | None) -> None:
        super().__init__()
        cores = int(joblib.cpu_count())
        self._count = cores if jobs in (None, -1) else checks.whole("jobs", jobs)
        self._cores_each = max(cores // self._count, 1)
        self._scheduler = scheduler
        self._call = uuid.uuid4().hex
        self._finished: queue.SimpleQueue[tuple[Job, Future[Record]]] = queue.SimpleQueue()
        self._held: set[Future[Record]] = set()  # Dask drops a task whose future nobody holds.
        self._pool = Pool()
        self._threads = ThreadPoolExecutor(self._count)  # Each sees one run at a time through a process.
        self.callback(self._pool.close)
        self.callback(self._threads.shutdown, wait=False, cancel_futures=True)

    def expect(self, runs: int, out: Path) -> None:
        """Start them now, while the runs are still being planned, unless `out` may already hold those."""
        if not self._scheduler and not (out.expanduser() / "runs").exists():
            example = Order(b"", self._call, (), None, self._cores_each, plugins.plain_import_path())
            self._pool.warm(example, min(runs, self._count))

    def submit(self, job: Job) -> None:
        order = _order(job, self._call)
        if self._scheduler:  # Dask's futures act like Python's.
            future = self._client.submit(_run_as_task, order, pure=False)
        else:
            order = dataclasses.replace(order, threads=self._cores_each, import_path=job.import_path)
            future = self._threads.submit(self._pool.run, order)
        self._held.add(future)
        future.add_done_callback(lambda _: self._finished.put((job, future)))

    def next_finished(self) -> tuple[Job, Record]:
        job, future = self._finished.get()
        self._held.remove(future)
        try:
            return job, dict(future.result())
        except Exception as error:
            return job, mishap(f"It was lost: {type(error).__name__}: {error}")

    @cached_property
    def _client(self) -> Any:
        try:
            import distributed
        except ImportError:
            raise missing_extra("Dask distributed", "cluster") from None
        try:
            client = distributed.Client(self._scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot reach a Dask scheduler at {self._scheduler}: {error}") from None
        return self.enter_context(client)


def _run_as_task(order: Order) -> Record:
    """When a client leaves or dies, Dask marks its running tasks as cancelled, but leaves it to them to stop."""
    import distributed

    worker = distributed.get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    return _cluster_pool.run(order, wanted=lambda: task.state != "cancelled")


def _order(job: Job, call: str) -> Order:
    try:
        packed = cloudpickle.dumps(job)
    except Exception as error:
        raise InputError(
            f"{job.agent.label} on {job.env.label} cannot be sent to a worker: {error}. Put it in a plug-in file."
        ) from None
    if job.calibration is None:
        return Order(packed, call, (job.env.digest,), job.timeout)
    return Order(packed, call, (job.env.digest, job.agent.digest), job.timeout)
