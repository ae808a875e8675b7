"""Counting a solve's iterations, noticing when they stall, and showing them when it runs long."""

import math
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from types import TracebackType
from typing import TYPE_CHECKING, Self, TypeAlias

from rltoolkit.core import checks

if TYPE_CHECKING:
    from rich.status import Status

Reporter: TypeAlias = bool | Callable[[int, float], object]

# A solve that is over sooner than this shows nothing.
_QUIET_SECONDS = 2.0


class Meter:
    """Counts iterations against a cap.

    `progress` is a function of (iterations, residual), or True for a status line on a terminal or in a
    notebook once the solve has run for two seconds.
    """

    def __init__(self, cap: int | None = None, progress: Reporter = False) -> None:
        if cap is not None:
            cap = checks.whole("max_iterations", cap)
        self.cap = cap
        self.iterations = 0
        self.residual = math.inf
        self._progress = progress
        self._started = time.monotonic()
        self._status: Status | None = None

    @property
    def spent(self) -> bool:
        return self.cap is not None and self.iterations >= self.cap

    def count(self, residual: float) -> None:
        """Record one more iteration."""
        self.iterations += 1
        self.residual = residual
        if callable(self._progress):
            self._progress(self.iterations, residual)
        self.tick()

    def tick(self) -> None:
        """Refresh the status line, in the midst of an iteration."""
        if self._progress is not True:
            return
        seconds = time.monotonic() - self._started
        if seconds < _QUIET_SECONDS:
            return
        text = f"Solving: iteration {self.iterations}, residual {self.residual:.1e}, {seconds:.0f} s"
        if self._status is None:
            from rich.console import Console

            self._status = Console(file=sys.stderr).status(text)
            self._status.start()
        self._status.update(text)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        if self._status is not None:
            self._status.stop()


@dataclass
class Stalls:
    """The `count` of steps since a residual last fell below `factor` times its `best`."""

    factor: float = 0.5
    best: float = math.inf
    count: int = 0

    def record(self, residual: float, steps: int = 1) -> None:
        if residual < self.factor * self.best:
            self.restart(residual)
        else:
            self.count += steps

    def restart(self, residual: float) -> None:
        self.best = residual
        self.count = 0
