"""`bench`: run whatever of a suite is not yet in its folder."""

import contextlib
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import joblib
import pandas as pd
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from rltoolkit.benchmark import results
from rltoolkit.benchmark.jobs import Job, jobs_of
from rltoolkit.benchmark.report import page
from rltoolkit.benchmark.results import Folder, Record
from rltoolkit.benchmark.suite import Suite
from rltoolkit.benchmark.workers import dispatch
from rltoolkit.core import checks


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

    Runs already in `out` are reused if nothing that they depend on has changed. Failed ones are tried again.
    """
    if isinstance(suite, str | Path):
        suite = Suite.read(suite, **settings)
    elif suite is None:
        suite = Suite(**settings)
    elif settings:
        suite = Suite(**suite.model_dump() | settings)
    workers = joblib.cpu_count() if jobs in (None, -1) else checks.whole("jobs", jobs)
    planned = jobs_of(suite)
    console = Console(file=sys.stderr, quiet=not progress, markup=False, highlight=False, soft_wrap=True)
    with results.opened(Path(out), console.print) as folder:
        records = folder.reusable(planned)
        todo = list({job.key: job for job in planned if job.key not in records}.values())
        if records:
            console.print(f"Reusing {len(records)} finished runs; {len(todo)} to go.")
        if scheduler and todo:
            running = dispatch.on_cluster(todo, suite.timeout, scheduler)
        else:
            running = dispatch.on_this_machine(todo, suite.timeout, workers)
        with contextlib.closing(running):
            records |= _store_each(running, len(todo), folder, console)
        _explain_unseen(todo, records, console)
        rows = [records[job.key] | results.labels(job) for job in planned]
        return folder.publish(rows, page.render(rows, suite.title))


def _store_each(running: dispatch.Finished, total: int, folder: Folder, console: Console) -> dict[str, Record]:
    """Store runs as they end, and show the progress."""
    records = {}
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    # The standard streams are left alone, since other threads share them.
    with Progress(*columns, console=console, transient=True, redirect_stdout=False, redirect_stderr=False) as bar:
        task = bar.add_task("Runs", total=total)
        for count, (job, result) in enumerate(running, 1):
            records[job.key] = folder.store(job, result)
            bar.advance(task)
            if result["status"] != "ok" or not console.is_terminal:
                outcome = result.get("error") or f"{result['mean_return']:.6g}"
                console.print(f"[{count}/{total}] {job.agent.label} on {job.env.label}, seed {job.seed}: {outcome}")
    return records


def _explain_unseen(jobs: Sequence[Job], records: dict[str, Record], console: Console) -> None:
    notes = (
        f"{job.agent.label} on {job.env.label} will run again next time, since it may read data through {way}. "
        "To reuse its runs, list the files that it reads under `reads` in the suite."
        for job in jobs
        for way in results.unseen(job, records[job.key])
    )
    for note in dict.fromkeys(notes):
        console.print(note)
