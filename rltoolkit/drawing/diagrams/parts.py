"""What a diagram is made of. A painter needs to know only these.

Places are values along a panel's axes. Lengths are in pixels at a `unit` of 1.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol, Self, TypeAlias

import numpy as np
import pygame

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.drawing import style
from rltoolkit.drawing.axes import Axis, Scale
from rltoolkit.drawing.style import Colour

Pair: TypeAlias = tuple[float, float]
# A polygon within the square from -0.5 to 0.5, with y upward.
Outline: TypeAlias = tuple[Pair, ...]

_PANEL_GAP = 12
_PANEL_TITLE = 19
# A place that is this share of an axis beyond its end is on it but for rounding.
_ROUNDING = 1e-6


class Image(NamedTuple):
    """(H, W, 3) colours that fill the panel, with the top row first."""

    colours: Array


class Mesh(NamedTuple):
    """(H, W) values from the bottom row up, in the cells between edges `xs` and `ys`. If `smooth`, they are blended."""

    xs: Floats
    ys: Floats
    values: Floats
    scale: Scale
    smooth: bool


class Band(NamedTuple):
    """What lies between two lines. A NaN breaks it."""

    xs: Floats
    lows: Floats
    highs: Floats
    colour: Colour


class Line(NamedTuple):
    """A NaN breaks it. One that is not `smooth` runs only across and down.

    Attributes:
        darkens: Whether its colour is multiplied with those under it, so that it shows on any.
        label: By which it can be found among a Matplotlib figure's lines.
    """

    xs: Floats
    ys: Floats
    colour: Colour
    width: float
    smooth: bool = True
    darkens: bool = False
    label: str = "line"

    @classmethod
    def through(cls, points: Floats, colour: Colour, width: float) -> Self:
        """(n, 2) points."""
        return cls(points[:, 0], points[:, 1], colour, width)


class Markers(NamedTuple):
    """The same shape at n places, in one colour or in (n, 3): a disc with any `rim`, unless it has an `outline`."""

    xs: Floats
    ys: Floats
    colour: Colour | Array
    size: float
    outline: Outline | None = None
    rim: Colour | None = None
    opacity: float = 1.0

    @classmethod
    def at(cls, points: Floats, colour: Colour, size: float, opacity: float = 1.0) -> Self:
        """Discs at (n, 2) points."""
        return cls(points[:, 0], points[:, 1], colour, size, opacity=opacity)

    def within(self, x: Axis, y: Axis) -> Self:
        """Those whose middles are in the panel. They are drawn whole."""
        inside = np.maximum(abs(x.shares(self.xs) - 0.5), abs(y.shares(self.ys) - 0.5)) <= 0.5 + _ROUNDING
        colour = self.colour if isinstance(self.colour, tuple) else self.colour[inside]
        return self._replace(xs=self.xs[inside], ys=self.ys[inside], colour=colour)


class Words(NamedTuple):
    """Centred on their place, and written on `paper` if there is any."""

    x: float
    y: float
    text: str
    size: float
    colour: Colour = style.INK
    bold: bool = False
    paper: Colour | None = None


class Box(NamedTuple):
    """A rounded rectangle, centred on its place."""

    x: float
    y: float
    size: Pair
    colour: Colour


Mark: TypeAlias = Image | Mesh | Band | Line | Markers | Words | Box


class Panel(Protocol):
    """One plot. How much it shows depends on its `size`. Points and boxes are measured from its top left."""

    @property
    def title(self) -> str: ...
    @property
    def x(self) -> Axis: ...
    @property
    def y(self) -> Axis: ...

    def marks(self, size: Pair) -> Iterator[Mark]:
        """From the back to the front."""

    def state_at(self, point: Pair, size: Pair) -> int | None: ...

    def box_of(self, state: int, size: Pair) -> pygame.FRect | None: ...


class Entry(NamedTuple):
    """An item of a legend. It may stand for a `state` that has no place in the panels."""

    words: str
    colour: Colour | None = None
    state: int | None = None


class Diagram(NamedTuple):
    """Panels that share their axes.

    Attributes:
        aspect: The width over the height that suits a panel, which may stray from it by a factor of `stretch`.
        has_axes: Whether the axes are to be seen.
        note: Goes under the title, on paper.
        is_map: Whether it can be read without them.
    """

    title: str
    panels: Sequence[Panel]
    aspect: float
    bar: Scale | None = None
    legend: Sequence[Entry] = ()
    stretch: float = math.inf
    has_axes: bool = True
    note: str = ""
    is_map: bool = False

    def abridged(self) -> Self:
        """For a small space: its legend explains only colours, a map has no axes, and no title repeats the bar's."""
        repeats = self.bar is not None and self.title == f"{self.bar.axis.title}s"
        return self._replace(
            title="" if repeats else self.title,
            legend=[entry for entry in self.legend if entry.colour is not None],
            has_axes=self.has_axes and not self.is_map,
        )

    def columns(self, size: Pair) -> int:
        return best_columns(size, len(self.panels), self.aspect)

    def boxes(self, size: Pair) -> list[pygame.FRect]:
        """The room of each panel, row by row, in the middle of this much. Any titles go in the gaps above them."""
        count = len(self.panels)
        columns = self.columns(size)
        rows = math.ceil(count / columns)
        above = _PANEL_TITLE * any(panel.title for panel in self.panels)
        width = max((size[0] + _PANEL_GAP) / columns - _PANEL_GAP, 1)
        height = max((size[1] + _PANEL_GAP) / rows - _PANEL_GAP - above, 1)
        width = min(width, height * self.aspect * self.stretch)
        height = min(height, width / self.aspect * self.stretch)
        across = width + _PANEL_GAP
        down = height + _PANEL_GAP + above
        left = (size[0] + _PANEL_GAP - columns * across) / 2
        top = (size[1] + _PANEL_GAP - rows * down) / 2 + above
        places = (divmod(index, columns) for index in range(count))
        return [pygame.FRect(left + column * across, top + row * down, width, height) for row, column in places]


def best_columns(size: Pair, count: int, aspect: float) -> int:
    """The number of columns in which `count` things of this width over height come out largest."""

    def height(columns: int) -> float:
        return min(size[0] / columns / aspect, size[1] / math.ceil(count / columns))

    return max(range(1, count + 1), key=height)


def joined(runs: Sequence[Floats]) -> Floats:
    """One or more arrays end to end, with a row of NaN between each and the next to break a line there."""
    gap = np.full((1, *runs[0].shape[1:]), np.nan)
    return np.concatenate([part for run in runs for part in (gap, run)])[1:]


def turned(outline: Outline, degrees: float) -> Outline:
    """Anticlockwise."""
    points = (pygame.Vector2(point).rotate(degrees) for point in outline)
    return tuple((point.x, point.y) for point in points)


def colour_of(channels: Array) -> Colour:
    red, green, blue = channels.tolist()
    return red, green, blue
