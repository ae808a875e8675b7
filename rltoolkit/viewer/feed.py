"""Training in the background, a little at a time."""

import threading
from collections import deque
from collections.abc import Callable, Iterator

from rltoolkit.agents.trained.base import Progress
from rltoolkit.envs.playing.live import Step

Source = Callable[[Callable[[Step], None]], Iterator[Progress]]


class _Stopped(BaseException):
    """Unwinds the trainer. It is no `Exception`, so that a plug-in cannot swallow it."""


class Feed:
    """Runs a trainer on its own thread, as far as it is allowed, so that the window never waits for it.

    Each step of the environment uses one unit of the allowance, and so does each report from a trainer that takes
    no steps. When `wait` returns True the thread is parked, and its environment may be read.
    """

    def __init__(self, source: Source) -> None:
        self.events: deque[Step | Progress] = deque()
        self.done = False
        self.steps = 0
        self._changed = threading.Condition()
        self._allowance = 0.0
        self._parked = False
        self._stopping = False
        self._error: BaseException | None = None
        threading.Thread(target=self._run, args=(source,), daemon=True).start()

    def allow(self, units: float) -> None:
        with self._changed:
            self._allowance += units
            if units > 0:
                self._parked = False
            self._changed.notify_all()

    def wait(self, seconds: float | None) -> bool:
        with self._changed:
            parked = self._changed.wait_for(lambda: self._parked or self.done, seconds)
        if self._error is not None:
            raise self._error
        return parked

    def stop(self) -> None:
        self._stopping = True
        self.allow(1)

    def _run(self, source: Source) -> None:
        try:
            self._spend(0)  # Wait for the first allowance.
            for progress in source(self._on_step):
                self.events.append(progress)
                self._spend(int(self.steps == 0))
        except _Stopped:
            pass
        except BaseException as error:
            self._error = error
        with self._changed:
            self.done = True
            self._changed.notify_all()

    def _on_step(self, step: Step) -> None:
        if step.action is not None:
            self.steps += 1
        self.events.append(step)
        self._spend(1)

    def _spend(self, units: int) -> None:
        with self._changed:
            self._allowance -= units
            while self._allowance <= 0 and not self._stopping:
                self._parked = True
                self._changed.notify_all()
                self._changed.wait()
            if self._stopping:
                raise _Stopped
