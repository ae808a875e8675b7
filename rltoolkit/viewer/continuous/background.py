"""Making charts on another thread, so that a slow agent costs no frames."""

import threading
import time
from collections.abc import Callable, Generator
from typing import Generic, TypeVar

from rltoolkit.core import generators

Result = TypeVar("Result")
# It yields better and better results, and None wherever it may be paused or dropped.
Job = Callable[[], Generator[Result | None, None, None]]

# After each piece of work the thread rests for this many times as long, which leaves time for drawing and training.
_REST = 1.0
_LONGEST_REST = 0.05
# Seconds. Results that came any faster would only have to be painted.
_LEAST_INTERVAL = 0.08
# Seconds. A piece of work may be somebody else's code, which need never return.
_LONGEST_CLOSING = 2.0


class Latest(Generic[Result]):
    """The result of the job that was last asked for or, until that has one, of an earlier job."""

    def __init__(self) -> None:
        self._result: Result | None = None
        self._key: object = None
        self._waiting: Job[Result] | None = None
        self._thread: threading.Thread | None = None
        self._closed = threading.Event()
        self._error: BaseException | None = None
        self._lock = threading.Lock()

    def get(self, key: object, job: Job[Result], wait: bool) -> Result | None:
        """The job is run only if `key` is new. With `wait`, it is run here and now."""
        if self._error is not None:
            raise self._error
        if key == self._key:
            return self._result
        if wait:
            self._result = _finished(job)
        else:
            self._start(job)
        self._key = key
        return self._result

    def _start(self, job: Job[Result]) -> None:
        with self._lock:
            self._waiting = job
            if self._thread is None:
                self._thread = threading.Thread(target=self._work, name="rltoolkit-chart", daemon=True)
                self._thread.start()

    def close(self) -> None:
        """Drop any job at its next pause, and wait for that: it may be using a world that is about to be closed."""
        self._closed.set()
        thread = self._thread
        if thread is not None:
            thread.join(_LONGEST_CLOSING)

    def _work(self) -> None:
        while job := self._next_job():
            try:
                self._run(job)
            except BaseException as error:
                self._error = error
            self._closed.wait(_LEAST_INTERVAL)

    def _next_job(self) -> Job[Result] | None:
        with self._lock:
            job = None if self._closed.is_set() else self._waiting
            self._waiting = None
            if job is None:
                self._thread = None
        return job

    def _run(self, job: Job[Result]) -> None:
        """It gives way to a newer job only once it has a result, or a fast learner would never be shown."""
        has_result = False
        began = time.monotonic()
        for result in job():
            if result is not None:
                self._result = result
                has_result = True
            if has_result and self._waiting is not None:
                return
            if self._closed.wait(min(_REST * (time.monotonic() - began), _LONGEST_REST)):
                return
            began = time.monotonic()


def _finished(job: Job[Result]) -> Result:
    """Its best result. The global random generators are left as they were."""
    with generators.kept():
        results = [result for result in job() if result is not None]
    return results[-1]
