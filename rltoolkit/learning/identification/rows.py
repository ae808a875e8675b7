"""A log as the search sees it: standardised rows, in runs that can be cut into folds and segments."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from rltoolkit.core.arrays import Floats, Ints, places
from rltoolkit.simulation.series import Series

# A column is constant if its deviation is below this share of its size, since that much can come from rounding.
_ROUNDING = 1e-12
# The deviation of an angle that may be anywhere. One that spins has no more than this.
_WHOLE_CIRCLE = np.pi / np.sqrt(3)


class Units(NamedTuple):
    """Standardised [y, u] = ([readings, actions] - mean) / scale. Angles stay in radians."""

    mean: Floats
    scale: Floats

    @classmethod
    def of(cls, series: Series, angles: Sequence[int]) -> Self:
        columns = [*series.readings.T, *series.actions.T]
        mean = np.array([np.nanmean(column) for column in columns])
        scale = np.array([np.nanstd(column) for column in columns])
        scale[scale <= _ROUNDING * np.abs(mean)] = 1.0
        for axis in angles:
            mean[axis] = np.angle(np.nanmean(np.exp(1j * columns[axis])))
            scale[axis] = 1.0
        return cls(mean, scale)


@dataclass(frozen=True, eq=False)
class Rows(Series):
    """Standardised, with angles that do not wrap."""

    _delayed: dict[tuple[int, ...], Floats] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, series: Series, units: Units, angles: Sequence[int]) -> Self:
        size = series.readings.shape[1]
        readings = (series.readings - units.mean[:size]) / units.scale[:size]
        actions = (series.actions - units.mean[size:]) / units.scale[size:]
        for axis in angles:
            readings[:, axis] = _unwrapped(readings[:, axis], series.edges)
        return cls(np.ascontiguousarray(readings), np.ascontiguousarray(actions), series.edges)

    def __len__(self) -> int:
        return len(self.readings)

    @cached_property
    def runs(self) -> Ints:
        """(r, 2): the first row of each run, and the one past its last."""
        return np.column_stack([self.edges[:-1], self.edges[1:]])

    @cached_property
    def ages(self) -> Ints:
        """(n,) how many rows of its run come before each."""
        return places(np.diff(self.edges))

    @cached_property
    def unbroken(self) -> Ints:
        """(n,) for how many rows of its run, up to and with each one, no reading is missing."""
        numbers = np.arange(len(self))
        last_missing = np.maximum.accumulate(np.where(np.isnan(self.readings).any(axis=1), numbers, -1))
        return np.asarray(np.minimum(numbers - last_missing, self.ages + 1))

    @cached_property
    def spread(self) -> Floats:
        """(p,) the deviation of each reading, or 1 if it has none. Errors are measured in it."""
        deviation = np.nanstd(self.readings, axis=0)
        return np.where(deviation > _ROUNDING, np.minimum(deviation, _WHOLE_CIRCLE), 1.0)

    def arriving(self, delays: tuple[int, ...]) -> Floats:
        """(n, k) the actions that take effect in each row. Before a run, they are taken to be its first."""
        if delays not in self._delayed:
            sources = np.arange(len(self))[:, None] - np.minimum(self.ages[:, None], delays)
            self._delayed[delays] = np.take_along_axis(self.actions, sources, axis=0)
        return self._delayed[delays]

    def variables(self, delays: tuple[int, ...]) -> Floats:
        """(n, p + k) the rows [y, u]."""
        return np.hstack([self.readings, self.arriving(delays)])

    def within(self, segments: Ints) -> "Rows":
        """Only these (s, 2) stretches, each as a run."""
        return Rows(*_picked(self, segments))


def without_gaps(series: Series, longest: int, lead: int) -> Series:
    """With each run broken where it has no reading for more than `longest` rows, and trimmed to its readings.

    Up to `lead` rows are kept before the first of a run, for the actions that are then on their way.
    """
    known = np.flatnonzero(~np.isnan(series.readings).all(axis=1))
    if len(known) == len(series.readings):
        return series
    runs = np.searchsorted(series.edges, known, side="right") - 1
    opens_run = np.diff(runs, prepend=-1) > 0
    firsts = np.flatnonzero(opens_run | (np.diff(known, prepend=0) > longest + 1))
    starts = np.maximum(known[firsts] - lead * opens_run[firsts], series.edges[runs[firsts]])
    stops = np.append(known[firsts[1:] - 1], known[-1]) + 1
    return Series(*_picked(series, np.column_stack([starts, stops])))


def _picked(series: Series, segments: Ints) -> tuple[Floats, Floats, Ints]:
    picked = rows_in(segments)
    return series.readings[picked], series.actions[picked], np.append(0, np.cumsum(segments[:, 1] - segments[:, 0]))


def rows_in(segments: Ints) -> Ints:
    """The row numbers in (s, 2) stretches."""
    lengths = segments[:, 1] - segments[:, 0]
    return np.arange(lengths.sum()) + np.repeat(segments[:, 1] - np.cumsum(lengths), lengths)


def between(segments: Ints, start: int, stop: int) -> Ints:
    """What lies of the stretches from row `start` up to `stop`."""
    clipped = np.clip(segments, start, stop)
    return np.asarray(clipped[clipped[:, 1] > clipped[:, 0]])


def cut(segments: Ints, length: int) -> Ints:
    """Each stretch, cut into equal pieces of about this many rows."""
    lengths = segments[:, 1] - segments[:, 0]
    counts = np.maximum(np.rint(lengths / length).astype(np.int64), 1)
    owners = np.repeat(np.arange(len(segments)), counts)
    shares = places(counts)[:, None] + np.array([0, 1])
    return np.asarray(segments[owners, :1] + shares * lengths[owners, None] // counts[owners, None])


def _unwrapped(angles: Floats, edges: Ints) -> Floats:
    """With no leaps of a turn, and with each run's mean within pi of 0."""
    known = np.flatnonzero(np.isfinite(angles))
    smooth = np.unwrap(angles[known])
    runs = np.searchsorted(edges, known, side="right") - 1
    means = np.bincount(runs, smooth) / np.maximum(np.bincount(runs), 1)
    result = angles.copy()
    result[known] = smooth - 2 * np.pi * np.rint(means / (2 * np.pi))[runs]
    return result
