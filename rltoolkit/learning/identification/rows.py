"""A log as the search sees it: standardised rows, in runs that can be cut into folds and segments."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from rltoolkit.core.arrays import Floats, Ints
from rltoolkit.simulation.series import Series

# A column is constant if its deviation is below this share of its size, since that much can come from rounding.
_ROUNDING = 1e-12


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
        return np.arange(len(self)) - np.repeat(self.edges[:-1], np.diff(self.edges))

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
        return np.where(deviation > _ROUNDING, deviation, 1.0)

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
        picked = rows_in(segments)
        edges = np.append(0, np.cumsum(segments[:, 1] - segments[:, 0]))
        return Rows(self.readings[picked], self.actions[picked], edges)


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
    places = np.arange(len(owners)) - np.repeat(np.cumsum(counts) - counts, counts)
    shares = np.column_stack([places, places + 1])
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
