"""What a chart of a function holds, whatever draws it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.drawing import style
from rltoolkit.drawing.axes import Axis, round_ticks
from rltoolkit.drawing.style import Colour

# Actions are pale, so that a path shows on them. A few run from orange to blue, as the numbers of a continuous one do.
_PALENESS = 0.45
_NEUTRAL: Colour = (245, 235, 190)
_FEW_HUES = {1: (style.BLUE,), 2: (style.RED, style.BLUE), 3: (style.RED, _NEUTRAL, style.BLUE)}
_HUES = (_NEUTRAL, style.RED, style.GREEN, style.BLUE, style.PINK, style.AMBER, style.SKY, style.WALL)
_CONTOURS = 10
# Contours that cross more than this share of the cells are those of noise, and would hide the colours.
_MOST_CONTOURED = 0.35


@dataclass(frozen=True)
class Scale:
    """Colours for the values from `low` to `high`, with white at `neutral`. With `names`, they number those."""

    title: str
    low: float
    high: float
    names: Sequence[str] = ()
    is_cost: bool = False
    neutral: float = 0.0

    @property
    def key(self) -> list[tuple[Colour, str]]:
        """A colour for each name, if there are few enough to tell apart."""
        if len(self.names) > len(_HUES):
            return []
        hues = _FEW_HUES.get(len(self.names), _HUES)
        return [(style.mix(hue, style.WHITE, _PALENESS), name) for hue, name in zip(hues, self.names, strict=False)]

    @property
    def axis(self) -> Axis:
        """For its colour bar."""
        if self.low == self.high:
            return Axis(self.title, self.low - 1, self.high + 1)
        return Axis(self.title, self.low, self.high, whole=bool(self.names))

    def colours(self, values: ArrayLike) -> Array:
        """(..., 3). A cost has the colour of as great a loss."""
        numbers = np.asarray(values, float)
        if self.key:
            hues = np.array([colour for colour, _ in self.key], np.uint8)
            colours = hues.take(np.nan_to_num(numbers).round().astype(int), axis=0, mode="clip")
        else:
            sign = -1 if self.is_cost else 1
            low, high = sorted(sign * (end - self.neutral) for end in (self.axis.low, self.axis.high))
            if low < 0 < high:  # A fit that just overshoots 0 must not look as far from it as the other end.
                high = max(-low, high)
                low = -high
            colours = style.heat(sign * (numbers - self.neutral), low, high)
        colours[np.isnan(numbers)] = style.UNTRIED
        return np.asarray(colours)


@dataclass(frozen=True, eq=False)
class Field:
    """A value for each cell: (rows, columns) from the bottom up, or (columns,) for a function of one number.

    Attributes:
        edges: Of the cells across, and of those up.
        is_smooth: Whether the values are samples of a surface, to be blended.
        is_ruled: Whether the cells are real, and their edges are to be drawn.
        lines: Each of (n, 2) points.
    """

    edges: tuple[Floats, ...]
    values: Floats
    is_smooth: bool = False
    is_ruled: bool = False
    lines: tuple[Floats, ...] = ()

    @property
    def is_map(self) -> bool:
        return len(self.edges) > 1

    @property
    def curve(self) -> Floats:
        """(n, 2) points on a function of one number."""
        [edges] = self.edges
        if self.is_smooth:
            return np.column_stack([(edges[:-1] + edges[1:]) / 2, self.values])
        return np.column_stack([edges.repeat(2)[1:-1], self.values.repeat(2)])

    def smoothed(self, scale: Scale) -> Self:
        """As a surface, with contours at round values."""
        import contourpy

        smooth = replace(self, is_smooth=True)
        if not self.is_map or np.isclose(scale.low, scale.high, atol=0):
            return smooth
        middles = [(edges[:-1] + edges[1:]) / 2 for edges in self.edges]
        contours = contourpy.contour_generator(middles[0], middles[1], np.ma.masked_invalid(self.values))
        levels = [level for level in round_ticks(scale.low, scale.high, _CONTOURS) if scale.low < level < scale.high]
        lines = tuple(np.asarray(line) for level in levels for line in contours.lines(level))
        if sum(map(len, lines)) > _MOST_CONTOURED * self.values.size:
            return smooth
        return replace(smooth, lines=lines)

    def value_at(self, point: Sequence[float]) -> float:
        """That of the nearest cell."""
        places = [np.searchsorted(edges[1:-1], place, "right") for edges, place in zip(self.edges, point, strict=False)]
        return float(self.values[tuple(reversed(places))])


class Dots(NamedTuple):
    """Each is (n,). With no `values` to colour them by, they are all alike."""

    xs: Floats
    ys: Floats
    values: Floats | None = None


@dataclass(frozen=True, eq=False)
class Chart:
    """`coordinates` are the numbers of those along its axes, if a trajectory may be drawn on it."""

    title: str
    note: str
    x: Axis
    y: Axis
    scale: Scale | None
    field: Field | None = None
    dots: Dots | None = None
    coordinates: tuple[int, ...] = ()

    @property
    def is_coloured(self) -> bool:
        """Whether it needs a colour bar or a key: where the values are heights, its axis says as much."""
        return self.scale is not None and self.scale.title != self.y.title
