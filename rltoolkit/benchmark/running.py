"""`bench`: run whatever of a suite is not yet in its folder."""

import contextlib
import sys
import threading
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any

import cloudpickle
import joblib
import pandas as pd
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from rltoolkit import checks
from rltoolkit.benchmark import report, results, worker
from rltoolkit.benchmark.jobs import Job, jobs_of
from rltoolkit.benchmark.suite import Suite
from rltoolkit.errors import InputError, missing_extra

Finished = Generator[tuple[Job, dict[str, Any]], None, None]


def bench(
    suite: Suite | str | Path | None = None,
    *,
    out: str | Path,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    **settings: Any,
) -> pd.DataFrame:
    """Run a suite, and leave results.csv, curves.csv and report.html in `out`. Returns a row for each run.

    Args:
        suite: A `Suite` or a TOML file. `settings`, such as `envs`, `agents` and `seeds`, override it or stand for it.
        jobs: Worker processes; by default one for each core.
        scheduler: The address of a Dask scheduler to run on instead.

    Runs already in `out` are reused, and failed ones are tried again.
    """
    if isinstance(suite, str | Path):
        suite = Suite.read(suite, **settings)
    elif suite is None or settings:
        suite = Suite(**(suite.model_dump() if suite else {}) | settings)
    workers = joblib.cpu_count() if jobs in (None, -1) else checks.whole("jobs", jobs)
    planned, console = (
        jobs_of(suite),
        Console(file=sys.stderr, quiet=not progress, markup=False, highlight=False, soft_wrap=True),
    )
    with results.opened(Path(out), console.print) as folder:
        records = {job.key: record for job in planned if (record := folder.finished(job))}
        todo = list({job.key: job for job in planned if job.key not in records}.values())
        if records:
            console.print(f"Reusing {len(records)} finished runs; {len(todo)} to go.")
        running = (
            _on_cluster(todo, suite.timeout, scheduler)
            if scheduler and todo
            else _on_this_machine(todo, suite.timeout, workers)
        )
        with (
            contextlib.closing(running),
            Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console, transient=True) as bar,
        ):
            task = bar.add_task("Runs", total=len(todo))
            for count, (job, result) in enumerate(running, 1):
                records[job.key] = folder.store(job, result)
                bar.advance(task)
                if result["status"] != "ok" or not console.is_terminal:
                    outcome = result.get("error") or f"{result['mean_return']:.6g}"
                    console.print(
                        f"[{count}/{len(todo)}] {job.agent.label} on {job.env.label}, seed {job.seed}: {outcome}"
                    )
        rows = [records[job.key] | results.labels(job) for job in planned]
        return folder.publish(rows, report.render(rows, suite.title))


def _packed(job: Job) -> bytes:
    try:
        return bytes(cloudpickle.dumps(job))
    except Exception as error:
        raise InputError(
            f"{job.agent.label} on {job.env.label} cannot be sent to a worker: {error}. Put it in a plug-in file."
        ) from None


def _on_this_machine(todo: Sequence[Job], timeout: float | None, workers: int) -> Finished:
    """Each of joblib's threads sees one run through a worker process."""
    stopping, threads = threading.Event(), max(joblib.cpu_count() // workers, 1)

    def run(job: Job) -> tuple[Job, dict[str, Any]]:
        return job, {} if stopping.is_set() else worker.run_isolated(_packed(job), timeout, threads)

    parallel = joblib.Parallel(
        workers, backend="threading", return_as="generator_unordered", batch_size=1, pre_dispatch="n_jobs"
    )
    finished = parallel(map(joblib.delayed(run), todo))
    try:
        for item in finished:  # noqa: UP028 - `yield from` would close joblib before the workers are stopped.
            yield item
    finally:
        stopping.set()
        worker.stop_all()


def _on_cluster(todo: Sequence[Job], timeout: float | None, address: str) -> Finished:
    """Dask sends the runs of a worker that dies to another."""
    try:
        import distributed
    except ImportError:
        raise missing_extra("Dask distributed", "cluster") from None
    try:
        client = distributed.Client(address, timeout=15, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        futures = {client.submit(worker.run_isolated, _packed(job), timeout, 1, pure=False): job for job in todo}
        for future in distributed.as_completed(futures, loop=client.loop):
            try:
                result = future.result()
            except Exception as error:
                result = {"status": "failed", "error": f"The cluster lost it: {type(error).__name__}: {error}"}
            yield futures[future], result
