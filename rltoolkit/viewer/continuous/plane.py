"""The plane through the states that a chart shows: the coordinates along its axes, and where the others are held."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.arrays import Floats
from rltoolkit.core.errors import InputError
from rltoolkit.drawing import lettering
from rltoolkit.drawing.axes import Axis
from rltoolkit.drawing.diagrams.field import middles_of
from rltoolkit.drawing.view import GivenAxes
from rltoolkit.viewer import naming
from rltoolkit.viewer.continuous.coordinates import Coordinates

_MOST_AXES = 2
# More coordinates than this are not listed one by one.
_MOST_LISTED = 4
_DIGITS = 3


@dataclass(frozen=True)
class Plane:
    """With only one axis, it is a line.

    Attributes:
        axes: The coordinates that run across and up.
        limits: The range of each of those.
        at: A state that it passes through, with 0 for the `axes`.
    """

    axes: tuple[int, ...]
    limits: tuple[tuple[float, float], ...]
    at: tuple[float, ...]

    @property
    def others(self) -> list[int]:
        return [axis for axis in range(len(self.at)) if axis not in self.axes]

    def edges(self, counts: Sequence[int]) -> tuple[Floats, ...]:
        """Of so many equal cells along each axis."""
        return tuple(np.linspace(low, high, count + 1) for (low, high), count in zip(self.limits, counts, strict=True))

    def states(self, edges: Sequence[Floats]) -> Floats:
        """(n, d): the middle of each cell, across and then up."""
        middles = np.meshgrid(*map(middles_of, edges))
        states = np.tile(self.at, (middles[0].size, 1))
        for axis, places in zip(self.axes, middles, strict=True):
            states[:, axis] = places.ravel()
        return states

    def titled(self, coordinates: Coordinates) -> list[Axis]:
        return [Axis(coordinates.titles[axis], *limits) for axis, limits in zip(self.axes, self.limits, strict=True)]

    def held_words(self, coordinates: Coordinates) -> str:
        """Such as "At x = 0 m, x_dot = 0.5 m/s." """
        others = self.others
        if not others:
            return ""
        listed = others
        if len(others) > _MOST_LISTED:
            listed = [axis for axis in others if self.at[axis]][:_MOST_LISTED]
        words = [reading(coordinates, axis, self.at[axis]) for axis in listed]
        rest = [self.at[axis] for axis in others if axis not in listed]
        if any(rest):
            words.append(f"and {len(rest)} more held still")
        elif rest:
            words.append("and 0 in the other coordinates" if words else "0 in the other coordinates")
        return f"At {', '.join(words)}."


def reading(coordinates: Coordinates, axis: int, value: float) -> str:
    return f"{coordinates.names[axis]} = {lettering.number(value, _DIGITS)} {coordinates.units[axis]}".rstrip()


def checked_axes(given: GivenAxes, coordinates: Coordinates) -> tuple[int, ...]:
    """One coordinate or two, by name or number."""
    if given is None:
        return coordinates.usual_axes
    axes = naming.coordinates(given, coordinates.titles)
    if not 1 <= len(set(axes)) == len(axes) <= _MOST_AXES:
        raise InputError(f"axes must be one coordinate or two different ones, not {given!r}.")
    return axes


def checked_place(given: object, coordinates: Coordinates) -> dict[int, float]:
    """A value for some of the coordinates, from a dict of them or from a whole state."""
    if given is None:
        return {}
    if isinstance(given, Mapping):
        pairs = [(naming.coordinate(name, coordinates.titles), value) for name, value in given.items()]
    elif (state := checks.floats("at", given)).shape == (len(coordinates),):
        pairs = list(enumerate(state.tolist()))
    else:
        raise InputError(f"at must be a dict of coordinates, or a state of {len(coordinates)} numbers; not {given!r}.")
    return {axis: checks.number(f"at[{coordinates.names[axis]!r}]", value) for axis, value in pairs}
