"""Sharing runs out, on this machine or on a Dask cluster. Leaving the `with` block stops any that are under way."""

import contextlib
import dataclasses
import queue
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeAlias

import cloudpickle
import joblib

from rltoolkit.benchmark.jobs import Job
from rltoolkit.benchmark.results import Record, failure
from rltoolkit.benchmark.workers.pool import Order, Pool
from rltoolkit.core import checks
from rltoolkit.core.errors import InputError, missing_extra

# Sets a run going. Dask's futures act like Python's.
Start: TypeAlias = Callable[[Job, Order], Future[Record]]

# Long enough for a busy scheduler to answer, and short enough to wait out for a mistyped address.
_CONNECT_SECONDS = 15
# The processes of one Dask worker, which its tasks share.
_cluster_pool = Pool()


class Workers:
    """Take jobs at any time, and give back each result as it comes. Their processes last from job to job."""

    def __init__(self, start: Start) -> None:
        self._start = start
        self._call = uuid.uuid4().hex
        self._finished: queue.SimpleQueue[tuple[Job, Future[Record]]] = queue.SimpleQueue()
        self._held: set[Future[Record]] = set()  # Dask drops a task whose future nobody holds.

    def submit(self, job: Job) -> None:
        future = self._start(job, _order(job, self._call))
        self._held.add(future)
        future.add_done_callback(lambda _: self._finished.put((job, future)))

    def next_finished(self) -> tuple[Job, Record]:
        job, future = self._finished.get()
        self._held.remove(future)
        try:
            return job, dict(future.result())
        except Exception as error:
            return job, failure(f"It was lost: {type(error).__name__}: {error}")


def worker_count(jobs: int | None) -> int:
    """By default there is one for each core."""
    if jobs in (None, -1):
        return int(joblib.cpu_count())
    return checks.whole("jobs", jobs)


@contextlib.contextmanager
def on_this_machine(workers: int) -> Iterator[Workers]:
    """Each thread sees one run at a time through a worker process."""
    cores_each = max(joblib.cpu_count() // workers, 1)
    pool = Pool()
    threads = ThreadPoolExecutor(workers)

    def start(job: Job, order: Order) -> Future[Record]:
        return threads.submit(pool.run, dataclasses.replace(order, threads=cores_each, import_path=job.import_path))

    try:
        yield Workers(start)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        pool.close()


@contextlib.contextmanager
def on_cluster(address: str) -> Iterator[Workers]:
    """Dask sends the runs of a worker that dies to another."""
    try:
        import distributed
    except ImportError:
        raise missing_extra("Dask distributed", "cluster") from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        yield Workers(lambda _, order: client.submit(_run_as_task, order, pure=False))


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
