"""Training in the background, a little at a time."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator

from rltoolkit.agents.trained.base import Progress
from rltoolkit.core.arrays import Action
from rltoolkit.envs.playing.steering import Leap, Steering, Step

Source = Callable[[Steering], Iterator[Progress]]

# Of the steps that are allowed at once, the last few are shown, which is enough for a trail.
_STEPS_SHOWN = 12
# In a hurry, a learner reports this often, in seconds.
_HURRIED_REPORTS = 0.25


class _Stopped(BaseException):
    """Unwinds the trainer. It is no `Exception`, so that a plug-in cannot swallow it."""


class Feed(Steering):
    """Runs a trainer on its own thread, as far as it is allowed, so that the window never waits for it.

    A unit of the allowance is a step of the environment, with the report that follows it; or else a report alone,
    such as a planner's sweep. The trainer parks just before the first thing that it is not allowed, so whatever it
    learned from the last is there to be shown. When `wait` returns True it is parked, and its environment may be read.
    """

    def __init__(self, source: Source) -> None:
        super().__init__()
        self.events: deque[Step | Leap | Progress] = deque()
        self.done = False
        self.steps = 0
        self._changed = threading.Condition()
        self._allowance: float = 0.0
        self._actions: deque[Action] = deque()
        self._may_reset = True
        self._is_report_paid_for = False
        self._has_published = False
        self._reported_at = time.monotonic()
        self._parked = False
        self._started = False
        self._stopping = False
        self._error: BaseException | None = None
        threading.Thread(target=self._run, args=(source,), daemon=True).start()

    # What the window calls.

    @property
    def hurried(self) -> bool:
        return self._allowance == math.inf

    @property
    def has_news(self) -> bool:
        """Whether a unit has been done that is not yet taken from `events`."""
        return any(not isinstance(event, Step) or event.action is not None for event in self.events.copy())

    def hold(self) -> None:
        """Take back what is left of the allowance."""
        with self._changed:
            self._allowance = 0.0
            self._actions.clear()

    def allow(self, units: float) -> None:
        with self._changed:
            self._allowance += units
            if units > 0 or not self._started:
                self._wake()

    def allow_action(self, action: Action | None) -> None:
        """One step, in which the learner takes this action, or else its own."""
        self._actions.append(action)
        self.allow(1)

    def allow_reset(self) -> None:
        """A reset by itself, which otherwise comes with the step after it."""
        with self._changed:
            self._may_reset = True
            self._wake()

    def wait(self, seconds: float | None) -> bool:
        with self._changed:
            parked = self._changed.wait_for(lambda: self._parked or self.done, seconds)
        if self._error is not None:
            raise self._error
        return parked

    def stop(self) -> None:
        with self._changed:
            self._stopping = True
            self._wake()

    # What the trainer calls.

    def __call__(self, step: Step) -> None:
        if step.action is not None:
            self._count(1)
        if not self.hurried:
            self.events.append(step)

    def before_reset(self) -> None:
        self._park_until(lambda: self._allowance > 0 or self._may_reset)
        self._may_reset = False

    def before_step(self) -> None:
        if self._allowance <= 0 or self._stopping:
            self._park_until(lambda: self._allowance > 0)

    def take_action(self) -> Action | None:
        if self._actions:
            return self._actions.popleft()
        return None

    def unseen_steps(self) -> float:
        if self._actions:
            return 0
        return max(self._allowance - _STEPS_SHOWN, 0)

    def leapt(self, leap: Leap) -> None:
        self._count(leap.steps)
        self.events.append(leap)
        if self._stopping:
            raise _Stopped

    @property
    def wants_working(self) -> bool:
        return not self.hurried

    def show(self, progress: Progress, is_step: bool) -> None:
        """Mere word uses no allowance, but waits for some, so that it never hides the step that was asked for."""
        self._is_report_paid_for = False
        if is_step:
            self._publish(progress)
            return
        if self._has_published:
            self.before_step()
        self.events.append(progress)

    def wants_report(self, is_due: bool) -> bool:
        if self.hurried:
            return time.monotonic() - self._reported_at > _HURRIED_REPORTS
        return self._allowance <= 0 or (is_due and self._allowance < _STEPS_SHOWN)

    def _run(self, source: Source) -> None:
        try:
            self._park_until(lambda: self._started)
            for progress in source(self):
                self._publish(progress)
        except _Stopped:
            pass
        except BaseException as error:
            self._error = error
        with self._changed:
            self.done = True
            self._changed.notify_all()

    def _publish(self, progress: Progress) -> None:
        if not self._is_report_paid_for:
            self.before_step()
            self._spend(1)
        self._is_report_paid_for = False
        self._has_published = True
        self._reported_at = time.monotonic()
        self.events.append(progress)

    def _spend(self, units: int) -> None:
        with self._changed:
            self._allowance = max(self._allowance - units, 0)  # It may have been taken back meanwhile.

    def _count(self, steps: int) -> None:
        self._spend(steps)
        self.steps += steps
        self._is_report_paid_for = True

    def _wake(self) -> None:
        self._started = True
        self._parked = False
        self._changed.notify_all()

    def _park_until(self, may_go_on: Callable[[], bool]) -> None:
        with self._changed:
            while not may_go_on() and not self._stopping:
                self._parked = True
                self._changed.notify_all()
                self._changed.wait()
        if self._stopping:
            raise _Stopped
