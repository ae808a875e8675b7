"""A process for each run in progress, so that one that crashes or hangs takes no other with it.

An ordinary pool would not do: when one of its processes dies, it fails all of its work. Orders and results are
pickled over the child's standard input and output, and the child exits when its input closes, even if its parent
was killed.
"""

import contextlib
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from rltoolkit.benchmark.results import Record, failure
from rltoolkit.benchmark.workers import child

# How often a run is checked for being late or no longer wanted. It feels instant, and costs nothing.
_POLL_SECONDS = 0.1
# One BLAS thread and one hash seed give the same results, whatever the number of workers.
_REPEATABLE = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "PYTHONHASHSEED": "0"}
FIXED_VARIABLES = (*_REPEATABLE, "NUMBA_NUM_THREADS", "PYTHONPATH")


@dataclass(frozen=True)
class Order:
    """A pickled job, and how to run it.

    Attributes:
        call: Names the call of `bench`. No process serves two, since data may have changed between them.
        subject: Names the environment, and any agent. A process that has read data serves no others.
        import_path: The worker's `sys.path`, or None for that of its parent.
    """

    job: bytes
    call: str
    subject: tuple[str, ...]
    timeout: float | None
    threads: int = 1
    import_path: list[str] | None = None


class Pool:
    """Keeps idle workers for later runs. Several threads may use it at once."""

    def __init__(self) -> None:
        self._idle: list[_Worker] = []
        self._closed = False
        self._changed = threading.Condition()
        self._busy = 0

    def warm(self, example: Order, count: int) -> None:
        """Start workers for orders like this one, before there are any."""
        self._idle += [_Worker(example) for _ in range(count)]

    def run(self, order: Order, wanted: Callable[[], bool] = lambda: True) -> Record:
        """The result of a run, which is stopped if it ceases to be `wanted`."""
        with self._changed:
            if self._closed:
                return failure("It was stopped.")
            worker = self._worker_for(order)
            self._busy += 1
        try:
            return worker.run(order, lambda: not self._closed and wanted())
        finally:
            with self._changed:
                self._idle.append(worker)
                self._busy -= 1
                self._changed.notify_all()

    def close(self) -> None:
        """Stop this pool's workers, busy or not."""
        with self._changed:
            self._closed = True
            self._changed.wait_for(lambda: not self._busy)
            while self._idle:
                self._idle.pop().close()

    def _worker_for(self, order: Order) -> "_Worker":
        for worker in self._idle:
            if worker.suits(order):
                self._idle.remove(worker)
                return worker
        if self._idle:
            self._idle.pop(0).close()
        return _Worker(order)


class _Worker:
    def __init__(self, order: Order) -> None:
        self._call = order.call
        self._subject: tuple[str, ...] = ()
        # Until its first run. Loading a plug-in may set variables meanwhile, which its runs must see.
        self._variables: dict[str, str] | None = dict(os.environ)
        self._why_stopped: str | None = None
        self._deadline: float | None = None
        settings = {
            **_REPEATABLE,
            "NUMBA_NUM_THREADS": str(order.threads),
            "PYTHONPATH": os.pathsep.join(filter(None, order.import_path or sys.path)),
        }
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", child.__name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | settings,
            start_new_session=True,
        )

    def suits(self, order: Order) -> bool:
        if self._variables is not None and self._variables != os.environ:
            return False
        alive = self._process.poll() is None
        return alive and self._call == order.call and self._subject == order.subject[: len(self._subject)]

    def run(self, order: Order, wanted: Callable[[], bool]) -> Record:
        self._variables = None
        self._deadline = None
        finished = threading.Event()
        guard = threading.Thread(target=self._guard, args=(order, wanted, finished), daemon=True)
        guard.start()
        try:
            return self._exchange(order)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            self.close()
            return failure(self._why_stopped or f"Its process crashed, with code {self._process.returncode}.")
        finally:
            finished.set()
            guard.join()

    def close(self) -> None:
        self._kill()
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with contextlib.suppress(OSError):
                pipe.close()

    def _exchange(self, order: Order) -> Record:
        orders = self._process.stdin
        replies = self._process.stdout
        assert orders is not None and replies is not None
        pickle.dump((order.job, order.import_path or sys.path, Path.cwd()), orders)
        orders.flush()
        pickle.load(replies)  # It has started up, which the time limit does not count.
        if order.timeout:
            self._deadline = time.monotonic() + order.timeout
        result, holds_data = pickle.load(replies)
        if holds_data:
            self._subject = order.subject
        return dict(result)

    def _guard(self, order: Order, wanted: Callable[[], bool], finished: threading.Event) -> None:
        while not finished.wait(_POLL_SECONDS):
            if not wanted():
                self._why_stopped = "It was stopped."
            elif self._deadline is not None and time.monotonic() > self._deadline:
                self._why_stopped = f"It passed its time limit of {order.timeout:g} s."
            if self._why_stopped:
                self._kill()
                return

    def _kill(self) -> None:
        if self._process.poll() is None:
            child.kill_descendants(self._process.pid)
            self._process.kill()
        self._process.wait()
