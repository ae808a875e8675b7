"""A function of one or two real numbers, with any samples of it and any trajectory across it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from rltoolkit.core.arrays import Floats
from rltoolkit.drawing import style
from rltoolkit.drawing.axes import Axis, round_ticks, spanning
from rltoolkit.drawing.diagrams.parts import Diagram, Line, Mark, Markers, Mesh, Pair, joined
from rltoolkit.drawing.diagrams.scales import ActionScale, ValueScale

_CONTOURS = 10
# Contours that cross more than this share of the cells are those of noise, and would hide the colours.
_MOST_CONTOURED = 0.35
# How far lines darken the colours under them.
_CONTOUR = (215, 215, 220)
_RULE = (205, 205, 210)
# Pixels, at a `unit` of 1.
_HAIRLINE = 0.7
_LINE_WIDTH = 1.6
# Cells that are narrower than this, on average, would be hidden by their rules.
_NARROWEST_RULED = 4
# Dots cover about this share of a plot, within these sizes.
_DOT_COVER = 0.16
_DOT_SIZES = (4, 10)
_RIM_ON_COLOURS = (90, 100, 115)
_RIM_ON_WHITE = (185, 192, 202)
_DOT_OPACITY = 0.67
# A disc on a larger one, at each end of a trajectory.
_START = ((style.INK, 8), (style.WHITE, 5))
_CURSOR = ((style.INK, 14), (style.AMBER, 10))
# A trajectory that is longer than so many sides of its plot would hide it, so only its end is bold.
_LONGEST_BOLD = 8
_LATEST_STEPS = 20


@dataclass(frozen=True, eq=False)
class Field:
    """A value for each cell: (rows, columns) from the bottom up, or (columns,) for a function of one number.

    Attributes:
        edges: Of the cells across, and of those up.
        is_smooth: Whether the values are samples of a surface, to be blended.
        is_ruled: Whether the cells are real, and their edges are to be drawn.
        contours: (n, 2) points, with NaN between the lines.
    """

    edges: tuple[Floats, ...]
    values: Floats
    is_smooth: bool = False
    is_ruled: bool = False
    contours: Floats | None = None

    @property
    def is_map(self) -> bool:
        return len(self.edges) > 1

    def smoothed(self, scale: ValueScale) -> Self:
        """As a surface, with contours at round values."""
        import contourpy

        smooth = replace(self, is_smooth=True)
        if not self.is_map or np.isclose(scale.low, scale.high, atol=0):
            return smooth
        xs, ys = map(middles_of, self.edges)
        generator = contourpy.contour_generator(xs, ys, np.ma.masked_invalid(self.values))
        levels = [level for level in round_ticks(scale.low, scale.high, _CONTOURS) if scale.low < level < scale.high]
        lines = [np.asarray(line) for level in levels for line in generator.lines(level)]
        if not 0 < sum(map(len, lines)) <= _MOST_CONTOURED * self.values.size:
            return smooth
        return replace(smooth, contours=joined(lines))

    def value_at(self, point: Sequence[float]) -> float:
        """That of the nearest cell."""
        places = [np.searchsorted(edges[1:-1], place, "right") for edges, place in zip(self.edges, point, strict=False)]
        return float(self.values[tuple(reversed(places))])


class Samples(NamedTuple):
    """Each is (n,). With no `values` to colour them by, they are all alike."""

    xs: Floats
    ys: Floats
    values: Floats | None = None


@dataclass(frozen=True, eq=False)
class Chart:
    """A panel. `coordinates` are the numbers of those along its axes, if a trajectory may be drawn on it."""

    title: str
    note: str
    x: Axis
    y: Axis
    scale: ValueScale | ActionScale | None = None
    field: Field | None = None
    dots: Samples | None = None
    coordinates: tuple[int, ...] = ()
    on_top: Sequence[Mark] = ()

    def diagram(self) -> Diagram:
        diagram = Diagram(self.title, [replace(self, title="")], aspect=1, note=self.note)
        if self._colouring is None:
            return diagram
        return diagram._replace(bar=self._colouring.bar, legend=self._colouring.legend)

    def marks(self, size: Pair) -> Iterator[Mark]:
        field = self.field
        if field is not None and field.is_map and self.scale is not None:
            yield Mesh(field.edges[0], field.edges[1], field.values, self.scale, field.is_smooth)
        if field is not None and field.is_ruled:
            yield self._rules(field, size)
        if field is not None and field.contours is not None:
            yield Line.through(field.contours, _CONTOUR, _HAIRLINE)._replace(darkens=True)
        if self.dots is not None:
            yield self._markers(self.dots, size)
        if field is not None and not field.is_map:
            yield _curve(field)
        yield from self.on_top

    def state_at(self, point: Pair, size: Pair) -> None:
        """It has no finite states."""

    def box_of(self, state: int, size: Pair) -> None:
        """Likewise."""

    def trajectory(self, points: Floats) -> list[Mark]:
        """Through (n, 2) points, broken by any NaN, with a ring at the first and a disc at the last."""
        if not len(points):
            return []
        whole = Line.through(points, style.INK, _LINE_WIDTH)._replace(label="trajectory")
        marks: list[Mark] = [whole]
        if np.nansum(np.abs(np.diff([self.x.shares(whole.xs), self.y.shares(whole.ys)]))) > _LONGEST_BOLD:
            latest = Line.through(points[-_LATEST_STEPS:], style.INK, _LINE_WIDTH)
            marks = [whole._replace(colour=style.MUTED, width=_HAIRLINE), latest]
        for discs, point in ((_START, points[:1]), (_CURSOR, points[-1:])):
            marks += [Markers.at(point, colour, size) for colour, size in discs]
        return marks

    @property
    def _colouring(self) -> ValueScale | ActionScale | None:
        """Where the values are heights, they need no colours."""
        if self.scale is None or self.scale.title == self.y.title:
            return None
        return self.scale

    def _rules(self, field: Field, size: Pair) -> Line:
        ends = [np.empty((0, 2))]
        for place, (edges, along, other) in enumerate(
            zip(field.edges, (self.x, self.y), (self.y, self.x), strict=False)
        ):
            seen = edges[(edges >= along.low) & (edges < along.high)]
            if len(seen) * _NARROWEST_RULED < size[place]:
                points = np.column_stack([seen.repeat(3), np.tile([other.low, other.high, np.nan], len(seen))])
                ends.append(np.roll(points, place, axis=1))
        return Line.through(np.vstack(ends), _RULE, _HAIRLINE)._replace(smooth=False, darkens=True)

    def _markers(self, dots: Samples, size: Pair) -> Markers:
        area = _DOT_COVER * size[0] * size[1] / len(dots.xs)
        diameter = float(np.clip(2 * np.sqrt(area / np.pi), *_DOT_SIZES))
        if self._colouring is None or dots.values is None:
            return Markers(dots.xs, dots.ys, style.BLUE, diameter, opacity=_DOT_OPACITY)
        rim = _RIM_ON_WHITE if self.field is None else _RIM_ON_COLOURS
        return Markers(dots.xs, dots.ys, self._colouring.colours(dots.values), diameter, rim=rim)


def parity_chart(title: str, across: str, up: str, samples: Samples) -> Chart:
    """One quantity against another that should equal it, with the diagonal on which they would."""
    x = spanning(across, samples.xs, samples.ys)
    ends = np.array([x.low, x.high])
    diagonal = Line(ends, ends, style.RED, _LINE_WIDTH)
    return Chart(title, "", x, x._replace(title=up), dots=samples, on_top=[diagonal])


def middles_of(edges: Floats) -> Floats:
    return (edges[:-1] + edges[1:]) / 2


def _curve(field: Field) -> Line:
    """Unless it is smooth, each cell has a level step."""
    [edges] = field.edges
    if field.is_smooth:
        return Line(middles_of(edges), field.values, style.RED, _LINE_WIDTH)
    return Line(edges.repeat(2)[1:-1], field.values.repeat(2), style.RED, _LINE_WIDTH)
