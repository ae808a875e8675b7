"""States as points, along one axis."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pygame

from rltoolkit.core.arrays import Floats, Ints
from rltoolkit.drawing import style
from rltoolkit.drawing.axes import Axis
from rltoolkit.drawing.diagrams.parts import Line, Mark, Markers, Pair
from rltoolkit.drawing.style import Colour

_LINE_WIDTH = 2
# A dot is as wide as this share of the room that each state has, within these limits.
_DOT_SHARE = 0.8
_DOT_SIZES = (3.5, 10)
# A line has dots if each state has this much room.
_DOTTED_FROM = 7
# What marks a state is this large, and has its middle at least this far inside the panel.
_BOX = 16
_INSET = 2


class Dots(NamedTuple):
    """At some `places` along the states' axis."""

    places: Floats
    heights: Floats
    colour: Colour
    joined: bool = False


@dataclass(frozen=True, eq=False)
class Row:
    """What stays the same as an agent learns: n `states`, and their `places` along the `axis`, in ascending order.

    Attributes:
        order: (S,): each state's position among the n, or -1.
        upright: Whether the axis runs down the side, where there is room for names.
    """

    axis: Axis
    states: Ints
    places: Floats
    order: Ints
    upright: bool = False


@dataclass(frozen=True, eq=False)
class Curve:
    """`height_of` gives a state's place along the `other` axis. The first of the `dots` lie on top."""

    row: Row
    other: Axis
    height_of: Callable[[int], float]
    dots: Sequence[Dots]
    title: str = ""

    @property
    def x(self) -> Axis:
        if self.row.upright:
            return self.other
        return self.row.axis

    @property
    def y(self) -> Axis:
        if self.row.upright:
            return self.row.axis
        return self.other

    def marks(self, size: Pair) -> Iterator[Mark]:
        length = size[self.row.upright]
        room = length / max(len(self.row.states), 1)
        dot = float(np.clip(_DOT_SHARE * room, *_DOT_SIZES))
        if self.row.upright:  # A rule leads the eye from each name to its dot.
            ends = np.tile([self.other.low, self.other.high, np.nan], len(self.row.places))
            yield Line(ends, self.row.places.repeat(3), style.RULE, 1, smooth=False)
        for dots in reversed(self.dots):
            places, heights = _thinned(dots.places, dots.heights, int(length))
            xs, ys = self._placed(places, heights)
            if dots.joined:
                yield Line(xs, ys, dots.colour, _LINE_WIDTH)
            if room >= _DOTTED_FROM or not dots.joined:
                shown = np.isfinite(heights)
                yield Markers(xs[shown], ys[shown], dots.colour, dot)

    def state_at(self, point: Pair, size: Pair) -> int | None:
        """The nearest along the states' axis."""
        row = self.row
        if not len(row.states):
            return None
        share = point[0] / size[0]
        if row.upright:
            share = 1 - point[1] / size[1]
        place = row.axis.low + share * (row.axis.high - row.axis.low)
        after = int(row.places.searchsorted(place))
        around = slice(max(after - 1, 0), after + 1)
        return int(row.states[around][np.abs(row.places[around] - place).argmin()])

    def box_of(self, state: int, size: Pair) -> pygame.FRect | None:
        position = self.row.order[state]
        if position < 0:
            return None
        low, high = self.other.low, self.other.high
        height = np.nan_to_num(self.height_of(state), nan=low, posinf=high, neginf=low)
        xs, ys = self._placed(self.row.places[position], np.asarray(height))
        centre = np.multiply((self.x.shares(xs), 1 - self.y.shares(ys)), size).clip(_INSET, np.subtract(size, _INSET))
        return pygame.FRect(0, 0, _BOX, _BOX).move_to(center=centre.tolist())

    def _placed(self, places: Floats, heights: Floats) -> tuple[Floats, Floats]:
        if self.row.upright:
            return heights, places
        return places, heights


def _thinned(places: Floats, heights: Floats, runs: int) -> tuple[Floats, Floats]:
    """Of more points than can be told apart, the lowest and the highest in each of so many runs: no spike is lost."""
    if len(places) <= 2 * max(runs, 1):
        return places, heights
    starts = np.linspace(0, len(places), max(runs, 1), endpoint=False).astype(int)
    ends = np.column_stack([np.fmin.reduceat(heights, starts), np.fmax.reduceat(heights, starts)])
    return places[starts].repeat(2), ends.ravel()
