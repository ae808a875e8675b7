"""From readings to the coordinates of a state: one for each angle, and none for a reading that adds nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from rltoolkit.approximation.splines import on_circles
from rltoolkit.core.arrays import Array, Floats, Ints
from rltoolkit.learning.automatic.angles import find_circles, find_period, find_turn
from rltoolkit.simulation.simulator import wrapped
from rltoolkit.simulation.transitions import Transitions

# A reading is redundant if the others give it to within this share of its deviation. Single precision leaves less.
_REDUNDANT = 1e-5
# With hardly more rows than readings, any reading is a mix of the others.
_SPARE_ROWS = 10
_NO_PARTNER = -1
# Each reading's search for turns takes a regression on all the others.
_MOST_READINGS_FOR_TURNS = 16


@dataclass(frozen=True, eq=False)
class Coordinates:
    """The d coordinates of p readings.

    Attributes:
        centre, scale: (p,). They turn a reading of an angle into radians, a cosine or a sine, and leave others alone.
        sources: (d,) the reading of each coordinate. `partners`, (d,), has that of its sine, or -1.
        angles: The coordinates that wrap.
        inverse: The weights that give the readings back, from `_features`.
    """

    centre: Floats
    scale: Floats
    sources: Ints
    partners: Ints
    angles: Sequence[int]
    inverse: Floats

    @classmethod
    def of(cls, data: Transitions) -> Self:
        readings = np.concatenate([data.states, data.next_states])
        width = readings.shape[1]
        centre = np.zeros(width)
        scale = np.ones(width)
        partners = np.full(width, _NO_PARTNER)
        for circle in find_circles(readings):
            pair = list(circle.readings)
            centre[pair] = circle.centre
            scale[pair] = circle.radius
            partners[pair[0]] = pair[1]
        is_angle = partners != _NO_PARTNER
        is_angle[list(data.angles)] = True
        is_plain = ~is_angle & ~np.isin(np.arange(width), partners)
        for index in np.flatnonzero(is_plain).tolist():
            period = find_period(data.states, data.next_states, index)
            if period is None and width <= _MOST_READINGS_FOR_TURNS and not _decides_ends(data, index):
                period = find_turn(data, index)
            if period is not None:
                scale[index] = period / (2 * np.pi)
                is_angle[index] = True
                if np.ptp(readings[:, index]) <= period:  # It wraps half a period from its middle.
                    middle = (readings[:, index].min() + readings[:, index].max()) / 2
                    centre[index] = period / 2 * round(2 * middle / period)
        is_plain &= ~is_angle

        sources = np.union1d(np.flatnonzero(is_angle), _independent(readings, np.flatnonzero(is_plain)))
        if not len(sources):  # Nothing has moved yet, and a state needs a coordinate.
            sources = np.zeros(1, np.int64)
        angles = tuple(np.flatnonzero(is_angle[sources]).tolist())
        states = cls(centre, scale, sources, partners[sources], angles, np.empty(0))(readings)
        inverse = np.linalg.lstsq(_features(states, angles), readings)[0]
        for place, source in enumerate(sources[list(angles)]):
            if partners[source] == _NO_PARTNER:  # Whole turns are lost, which no least squares can follow.
                inverse[:, source] = 0
                inverse[[place - len(angles) - 1, -1], source] = scale[source], centre[source]
        return cls(centre, scale, sources, partners[sources], angles, inverse)

    def __call__(self, readings: Array) -> Floats:
        """(n, d), from (n, p)."""
        scaled = (readings - self.centre) / self.scale
        states = scaled[:, self.sources]
        if len(self._paired):
            states[:, self._paired] = np.arctan2(scaled[:, self.partners[self._paired]], states[:, self._paired])
        return wrapped(states, self.angles)

    def readings(self, states: Floats) -> Floats:
        """(n, p), from (n, d)."""
        return _features(wrapped(states, self.angles), self.angles) @ self.inverse

    def names(self, readings: Sequence[str]) -> list[str]:
        names = [readings[source] for source in self.sources]
        for index in self._paired:
            names[index] = f"angle({names[index]}, {readings[self.partners[index]]})"
        return names

    @property
    def unused(self) -> int:
        """How many readings were left out."""
        return len(self.centre) - len(self.sources) - len(self._paired)

    @cached_property
    def _paired(self) -> Ints:
        return np.flatnonzero(self.partners != _NO_PARTNER)


def _decides_ends(data: Transitions, index: int) -> bool:
    """Whether some episode ended further out on this reading than any has gone on. Then it is a place, not an angle."""
    at_ends = data.next_states[data.terminated, index]
    return bool(((at_ends < data.states[:, index].min()) | (at_ends > data.states[:, index].max())).any())


def _features(states: Floats, angles: Sequence[int]) -> Floats:
    """Every reading is linear in these."""
    return np.column_stack([on_circles(states, angles), states[:, list(angles)], np.ones(len(states))])


def _independent(readings: Floats, candidates: Ints) -> Ints:
    """Those of the candidates that vary, less any that are a mix of the others (by QR with pivoting)."""
    from scipy.linalg import qr

    varying = candidates[np.ptp(readings[:, candidates], axis=0) > 0]
    values = np.unique(readings[:, varying], axis=0)
    if len(varying) < 2 or len(values) < len(varying) + _SPARE_ROWS:
        return np.asarray(varying)
    values = values - values.mean(axis=0)
    triangle, order = qr(values / np.linalg.norm(values, axis=0), mode="r", pivoting=True)
    kept: Ints = varying[order[np.abs(triangle.diagonal()) > _REDUNDANT]]
    return np.sort(kept)
