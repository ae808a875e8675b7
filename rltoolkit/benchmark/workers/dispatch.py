"""Sharing runs out, on this machine or on a Dask cluster. Closing either generator stops its runs."""

import dataclasses
import uuid
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

import cloudpickle
import joblib

from rltoolkit.benchmark.jobs import Job
from rltoolkit.benchmark.results import Record, failure
from rltoolkit.benchmark.workers.pool import Order, Pool
from rltoolkit.core.errors import InputError, missing_extra

Finished = Generator[tuple[Job, Record], None, None]

# Long enough for a busy scheduler to answer, and short enough to wait out for a mistyped address.
_CONNECT_SECONDS = 15
# The processes of one Dask worker, which its tasks share.
_cluster_pool = Pool()


def on_this_machine(todo: Sequence[Job], timeout: float | None, workers: int) -> Finished:
    """Each thread sees one run at a time through a worker process."""
    call = uuid.uuid4().hex
    cores_each = max(joblib.cpu_count() // workers, 1)
    pool = Pool()

    def run(job: Job) -> tuple[Job, Record]:
        order = dataclasses.replace(_order(job, call, timeout), threads=cores_each, import_path=job.import_path)
        return job, pool.run(order)

    threads = ThreadPoolExecutor(workers)
    try:
        for future in as_completed([threads.submit(run, job) for job in todo]):
            yield future.result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        pool.close()


def on_cluster(todo: Sequence[Job], timeout: float | None, address: str) -> Finished:
    """Dask sends the runs of a worker that dies to another."""
    try:
        import distributed
    except ImportError:
        raise missing_extra("Dask distributed", "cluster") from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    call = uuid.uuid4().hex
    with client:
        futures = {client.submit(_run_as_task, _order(job, call, timeout), pure=False): job for job in todo}
        for future in distributed.as_completed(futures, loop=client.loop):
            try:
                result = future.result()
            except Exception as error:
                result = failure(f"The cluster lost it: {type(error).__name__}: {error}")
            yield futures[future], result


def _run_as_task(order: Order) -> Record:
    """When a client leaves or dies, Dask marks its running tasks as cancelled, but leaves it to them to stop."""
    import distributed

    worker = distributed.get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    return _cluster_pool.run(order, wanted=lambda: task.state != "cancelled")


def _order(job: Job, call: str, timeout: float | None) -> Order:
    try:
        packed = cloudpickle.dumps(job)
    except Exception as error:
        raise InputError(
            f"{job.agent.label} on {job.env.label} cannot be sent to a worker: {error}. Put it in a plug-in file."
        ) from None
    return Order(packed, call, (job.env.digest, job.agent.digest), timeout)
