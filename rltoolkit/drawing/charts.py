"""Small live charts. Lengths are in pixels, and those that are multiplied by `unit` grow with the window."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pygame
from numpy.typing import ArrayLike

from rltoolkit.core.arrays import Floats
from rltoolkit.drawing import axes, lettering, shapes, style
from rltoolkit.drawing.lettering import text
from rltoolkit.drawing.style import Colour

# Smooth lines are one pixel wide, so a trace is drawn a second time, this far off.
_THICKENING = -0.7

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
_DOT_RADIUS = 2.5
# On a logarithmic axis, exactly 0 is drawn at this share of the least value above it.
_ZERO_SHARE = 1e-3


class Limits(NamedTuple):
    """The values at a plot's edges."""

    left: float
    right: float
    bottom: float
    top: float


class Line(NamedTuple):
    """(n, 2) points, and any `level` to draw in dashes right across."""

    points: Floats
    colour: Colour
    level: float | None = None


def trace(
    surface: pygame.Surface, rect: pygame.Rect, xs: ArrayLike, ys: ArrayLike, limits: Limits, colour: Colour
) -> Floats:
    """A line through the points, with `limits` filling `rect`. Returns their (n, 2) pixels."""
    across = rect.left + _shares(xs, limits.left, limits.right) * (rect.width - 1)
    down = rect.bottom - 1 - _shares(ys, limits.bottom, limits.top).clip(0, 1) * (rect.height - 2)
    points = np.column_stack([across, down])
    if len(points) > 1:
        for shift in (0, _THICKENING):
            pygame.draw.aalines(surface, colour, False, (points + shift).tolist())
    return points


def curves(
    surface: pygame.Surface,
    rect: pygame.Rect,
    title: str,
    x_name: str,
    lines: Sequence[Line],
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
        _draw_line(surface, plot, line, unit)


def _shares(values: ArrayLike, start: float, end: float) -> Floats:
    return np.asarray((np.asarray(values, float) - start) / ((end - start) or 1))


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


def _draw_line(surface: pygame.Surface, plot: axes.Plot, line: Line, unit: float) -> None:
    if line.level is not None:
        [(_, y)] = plot.pixels(0, line.level)
        for x in np.arange(plot.rect.left, plot.rect.right - _DASH * unit, 2 * _DASH * unit):
            shapes.line(surface, line.colour, (x, y), (x + _DASH * unit, y), _LINE_WIDTH * unit)
    pixels = plot.pixels(*line.points[:: -1 - len(line.points) // _MOST_POINTS][::-1].T)
    for start, end in itertools.pairwise(pixels.tolist()):
        shapes.line(surface, line.colour, start, end, _LINE_WIDTH * unit)
    for pixel in pixels if len(pixels) <= _MOST_DOTS else pixels[-1:]:
        shapes.disc(surface, line.colour, pixel, _DOT_RADIUS * unit)
