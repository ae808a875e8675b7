"""`bench`: run whatever of a suite is not yet in its folder."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rltoolkit.benchmark import results, showing, standing
from rltoolkit.benchmark.jobs import Job, jobs_of
from rltoolkit.benchmark.session import Session
from rltoolkit.benchmark.suite import Suite
from rltoolkit.benchmark.workers.dispatch import Workers

if TYPE_CHECKING:
    import pandas as pd

    from rltoolkit.benchmark.report.merging import Reported


def bench(
    suite: Suite | str | Path | None = None,
    *,
    out: str | Path,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    **settings: Any,
) -> "pd.DataFrame":
    """Run a suite, and leave its report, tables and figures in `out`. Returns a row for each run.

    Args:
        suite: A `Suite` or a TOML file. `settings`, such as `envs`, `agents` and `seeds`, override it or stand for it.
        jobs: Worker processes; by default one for each core.
        scheduler: The address of a Dask scheduler to run on instead.

    Runs already in `out` are reused if nothing that they depend on has changed. Failed ones are tried again.
    """
    return benched(suite, out, jobs, scheduler, progress, settings)[0]


def benched(
    suite: Suite | str | Path | None,
    out: str | Path,
    jobs: int | None,
    scheduler: str | None,
    progress: bool,
    settings: dict[str, Any],
) -> "Reported":
    """`bench`, with its findings too, so that a command can print them without finding them again."""
    if isinstance(suite, str | Path):
        suite = Suite.read(suite, **settings)
    elif suite is None:
        suite = Suite(**settings)
    elif settings:
        suite = Suite(**suite.model_dump() | settings)
    with Workers(jobs, scheduler) as workers:
        workers.expect(suite.size, Path(out))
        planned = jobs_of(suite)
        console = showing.console_for(progress)
        with results.opened(Path(out), console.print) as folder:
            session = Session(folder, workers)
            todo = session.start(planned)
            if session.records:
                console.print(f"Reusing {len(session.records)} finished runs; {len(todo)} to go.")
            # Only now, so that pandas loads while the workers run.
            from rltoolkit.benchmark.report import publishing

            showing.show_progress(session, len(todo), console)
            workers.close()
            rows = session.rows(planned)
            for note in dict.fromkeys(_notes(planned, session)):
                console.print(note)
            table = folder.tabulate(rows)
            return table, publishing.publish(folder.path, table, suite.title)


def _notes(jobs: Sequence[Job], session: Session) -> Iterator[str]:
    for job in jobs:
        record = session.records[job.key]
        if record["status"] == "ok":
            yield from standing.remarks(job, session.calibration_of(job))
        for way in results.unseen(job, record):
            yield (
                f"{job.agent.label} on {job.env.label} will run again next time, since it may read data through "
                f"{way}. To reuse its runs, list the files that it reads under `reads` in the suite."
            )
