import os

import pytest

from rltoolkit.benchmark.report import figures, publishing
from rltoolkit.benchmark.reuse.journal import Journal
from rltoolkit.benchmark.reuse.watching import Watcher
from rltoolkit.benchmark.run import attempt
from rltoolkit.benchmark.workers.pool import Pool


@pytest.fixture
def in_process(monkeypatch):
    """Carries runs out here, to spare a worker's start, and draws no report. Needs `jobs=1`. Gives their results."""
    watcher, done = Watcher(Journal(dict(os.environ), ())), []

    def run(_, order):
        done.append(attempt(order.job, watcher))
        return done[-1]

    monkeypatch.setattr(Pool, "run", run)
    monkeypatch.setattr(Pool, "warm", lambda *_: None)
    monkeypatch.setattr(publishing, "publish", lambda *_: None)
    return done


@pytest.fixture
def without_drawing(monkeypatch):
    """For tests that make many reports and look at no figure, since those take most of a report's time."""
    monkeypatch.setattr(figures, "rendered", lambda draw: {"pdf": b"pdf", "svg": b"svg"})
