"""Counting a solve's iterations, and showing them when it runs long."""

import sys
import time
from collections.abc import Callable
from types import TracebackType
from typing import Any, Self, TypeAlias

from rltoolkit.core import checks

Reporter: TypeAlias = bool | Callable[[int, float], object]

_QUIET_SECONDS = 2.0


class Meter:
    """Counts iterations against a cap.

    `progress` is a function of (iterations, residual), or True for a status line on a terminal or in a
    notebook once the solve has run for two seconds.
    """

    def __init__(self, cap: int | None = None, progress: Reporter = False) -> None:
        self.cap = None if cap is None else checks.whole("max_iterations", cap)
        self.iterations, self.residual = 0, float("inf")
        self._progress, self._started = progress, time.monotonic()
        self._status: Any = None

    @property
    def spent(self) -> bool:
        return self.cap is not None and self.iterations >= self.cap

    def count(self, residual: float) -> None:
        self.iterations, self.residual = self.iterations + 1, residual
        if callable(self._progress):
            self._progress(self.iterations, residual)
        self.tick()

    def tick(self) -> None:
        if self._progress is not True or (seconds := time.monotonic() - self._started) < _QUIET_SECONDS:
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
