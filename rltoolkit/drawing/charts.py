"""Small live charts. Lengths are in pixels, and those that are multiplied by `unit` grow with the window."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pygame

from rltoolkit.core.arrays import Floats
from rltoolkit.drawing import axes, lettering, style
from rltoolkit.drawing.diagrams import marks
from rltoolkit.drawing.diagrams.parts import Line, Mark, Markers
from rltoolkit.drawing.lettering import text
from rltoolkit.drawing.style import Colour

_TITLE_HEIGHT = 20
_LOWEST_CHART = 85
_FEWEST_COUNTS = 5
# The ends of the vertical axis are round numbers, about one part in this many of it apart.
_RANGE_PARTS = 5
_LINE_WIDTH = 1.5
_DASH = 4
_MOST_POINTS = 150
# A running mean takes one part in this many of the points.
_SMOOTHING_PARTS = 25
# With more points than this, only the last gets a dot.
_MOST_DOTS = 30
_DOT_SIZE = 6
# On a logarithmic axis, exactly 0 is drawn at this share of the least value above it.
_ZERO_SHARE = 1e-3


class Series(NamedTuple):
    """(n, 2) points, and any `level` to draw in dashes right across."""

    points: Floats
    colour: Colour
    level: float | None = None


def curves(
    surface: pygame.Surface,
    rect: pygame.Rect,
    title: str,
    x_name: str,
    lines: Sequence[Series],
    unit: float,
    log: bool = False,
) -> None:
    """Lines under a title. `x_name` is what x counts. Many noisy points are shown by their running mean.

    If the axis is `log`arithmetic, every point is shown, and ticks are powers of ten.
    """
    if rect.height < _LOWEST_CHART * unit:
        return
    text(surface, title, lettering.LABEL * unit, style.MUTED, width=rect.width, topleft=rect.topleft)
    lines = [line._replace(points=line.points[np.isfinite(line.points[:, 1])]) for line in lines]
    if log:
        least = min(np.min(line.points[:, 1], where=line.points[:, 1] > 0, initial=1) for line in lines)
        lines = [line._replace(points=_logarithmic(line.points, least)) for line in lines]
    else:
        lines = [line._replace(points=_running_mean(line.points)) for line in lines]
    xs, ys = np.concatenate([line.points for line in lines]).T
    ys = np.append(ys, [line.level for line in lines if line.level is not None])
    if not len(xs):
        text(surface, "nothing yet", lettering.LABEL * unit, style.MUTED, center=rect.center)
        return
    x = axes.Axis(x_name, 0, max(xs.max(), _FEWEST_COUNTS), whole=True)
    below = pygame.Rect(rect.x, rect.y + _TITLE_HEIGHT * unit, rect.width, rect.height - _TITLE_HEIGHT * unit)
    plot = axes.draw(surface, below, x, _y_axis(ys, log), unit)
    for line in lines:
        marks.paint(surface, plot, _marks(line, plot, unit), unit)


def _logarithmic(points: Floats, least: float) -> Floats:
    return np.column_stack([points[:, 0], np.log10(np.maximum(points[:, 1], _ZERO_SHARE * least))])


def _running_mean(points: Floats) -> Floats:
    window = len(points) // _SMOOTHING_PARTS
    if window <= 1:
        return points
    means = np.convolve(points[:, 1], np.ones(window) / window, "valid")
    return np.column_stack([points[window - 1 :, 0], means])


def _y_axis(values: Floats, log: bool) -> axes.Axis:
    low, high = style.value_range(values)
    if not log:
        low, high = axes.rounded_range(low, high, _RANGE_PARTS)
        # A low chart may have room for only one round tick, and it takes two to give a scale.
        ticks = axes.round_ticks(low, high, _RANGE_PARTS)
        return axes.Axis("", low, high, [(tick, lettering.number(tick)) for tick in ticks])
    exponents = range(max(math.ceil(high), math.floor(low) + 1), math.floor(low) - 1, -1)
    return axes.Axis("", exponents[-1], exponents[0], [(power, lettering.number(10.0**power)) for power in exponents])


def _marks(series: Series, plot: axes.Plot, unit: float) -> Iterator[Mark]:
    if series.level is not None:
        dashes = int(plot.rect.width / (2 * _DASH * unit))
        xs = np.linspace(plot.x.low, plot.x.high, 2 * dashes).reshape(dashes, 2)[:, [0, 1, 1]].ravel()
        yield Line(xs, np.tile([series.level, series.level, np.nan], dashes), series.colour, _LINE_WIDTH)
    points = series.points[:: -1 - len(series.points) // _MOST_POINTS][::-1]
    yield Line.through(points, series.colour, _LINE_WIDTH)
    yield Markers.at(points if len(points) <= _MOST_DOTS else points[-1:], series.colour, _DOT_SIZE)
