"""How far a signal leaps to reach some of its rows, and to leave them."""

from dataclasses import dataclass

import numpy as np

from rltoolkit.core.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Visits:
    """How a signal gets to some stretches of rows, and away again. At the end of a run there is one leap only.

    Attributes:
        leaps: The lesser of the leaps in and out, in large steps. The step beside a leap counts if it is larger.
        sizes: The lesser of the two, in the signal's own unit.
        comes_back: The signal resumes nearer to where it left than to the value.
        is_at_end: The stretch starts or ends its run.
    """

    leaps: Floats
    sizes: Floats
    comes_back: Bools
    is_at_end: Bools


@dataclass(frozen=True)
class Signal:
    """Readings with none missing, their runs, and the sizes of a large and of a rare ordinary step."""

    values: Floats
    runs: Ints
    large_step: float
    rare_step: float

    def is_remote(self, value: float) -> bool:
        """Whether no ordinary step from any other reading could reach a value."""
        distances = np.abs(self.values - value)
        return bool((distances[distances > 0] > self.rare_step).all())

    def stretches(self, marked: Bools) -> tuple[Ints, Ints]:
        """The first and the last row of each unbroken stretch of marked ones."""
        goes_on = marked[1:] & marked[:-1] & (self.runs[1:] == self.runs[:-1])
        return np.flatnonzero(marked & ~np.append(False, goes_on)), np.flatnonzero(marked & ~np.append(goes_on, False))

    def visits(self, firsts: Ints, lasts: Ints) -> Visits:
        """For the stretches from each of `firsts` to each of `lasts`."""
        before = self._at(firsts - 1, firsts)
        after = self._at(lasts + 1, lasts)
        leap_in = np.abs(self.values[firsts] - before)
        leap_out = np.abs(self.values[lasts] - after)
        step_in = self._step_beside(before, self._at(firsts - 2, firsts), self.values[firsts])
        step_out = self._step_beside(after, self._at(lasts + 2, lasts), self.values[lasts])
        return Visits(
            leaps=np.fmin(leap_in / step_in, leap_out / step_out),
            sizes=np.fmin(leap_in, leap_out),
            comes_back=np.abs(after - before) < np.minimum(leap_in, leap_out),
            is_at_end=np.isnan(before + after),
        )

    def _step_beside(self, near: Floats, far: Floats, visited: Floats) -> Floats:
        """The step between two rows beside a stretch, or a large step if that is more. Another visit is no step."""
        return np.asarray(np.fmax(self.large_step, np.abs(near - far) * (far != visited)))

    def _at(self, rows: Ints, beside: Ints) -> Floats:
        """The values in some rows, with NaN for each that is not in the run of the row `beside` it."""
        inside = rows.clip(0, len(self.values) - 1)
        return np.where((inside == rows) & (self.runs[inside] == self.runs[beside]), self.values[inside], np.nan)
