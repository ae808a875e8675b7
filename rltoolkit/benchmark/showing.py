"""How runs are getting on, on standard error."""

import sys

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from rltoolkit.benchmark.session import Session


def console_for(progress: bool) -> Console:
    return Console(file=sys.stderr, quiet=not progress, markup=False, highlight=False, soft_wrap=True)


def progress_bar(console: Console) -> Progress:
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    # The standard streams are left alone, since other threads share them.
    return Progress(*columns, console=console, transient=True, redirect_stdout=False, redirect_stderr=False)


def show_progress(session: Session, total: int, console: Console) -> None:
    """Wait for all of a session's runs."""
    with progress_bar(console) as bar:
        task = bar.add_task("Runs", total=total)
        for count, (job, record) in enumerate(session.finishing(), 1):
            bar.advance(task)
            if record["status"] != "ok" or not console.is_terminal:
                outcome = record.get("error") or f"{record['mean_return']:.6g}"
                console.print(f"[{count}/{total}] {job.agent.label} on {job.env.label}, seed {job.seed}: {outcome}")
