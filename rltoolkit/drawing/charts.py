"""Small live charts. Lengths are in pixels, and those that are multiplied by `unit` grow with the window."""

from typing import NamedTuple

import numpy as np
import pygame
from numpy.typing import ArrayLike

from rltoolkit.core.arrays import Floats
from rltoolkit.drawing import lettering, shapes, style
from rltoolkit.drawing.lettering import text
from rltoolkit.drawing.style import Colour
from rltoolkit.drawing.window import surface_of

# Smooth lines are one pixel wide, so a trace is drawn a second time, this far off.
_THICKENING = -0.7

# Room round a curve's axes, for its title and ticks.
_LEFT = 44
_TOP = 26
_RIGHT = 4
_BOTTOM = 20
_SMALLEST_PLOT = 12
_TICK_GAP = 4
# A running mean takes one part in this many of the points.
_SMOOTHING_PARTS = 25
# With more points than this, only the last gets a dot.
_MOST_DOTS = 30
_DOT_RADIUS = 3
# On a logarithmic axis, exactly 0 is drawn at this share of the least value above it.
_ZERO_SHARE = 1e-3

_LEGEND_HEIGHT = 10
_LEGEND_SHADES = 128
# Room at each end of a legend for its number, and the gap before that.
_LEGEND_END = 56
_LEGEND_GAP = 6


class Limits(NamedTuple):
    """The values at a plot's edges."""

    left: float
    right: float
    bottom: float
    top: float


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


def curve(
    surface: pygame.Surface, rect: pygame.Rect, title: str, x_name: str, points: Floats, unit: float, log: bool = False
) -> None:
    """(n, 2) points under a title. `x_name` is what x counts, in the singular.

    Many noisy points are shown by their running mean, unless the axis is logarithmic.
    """
    text(surface, title, lettering.LABEL * unit, style.MUTED, width=rect.width, topleft=rect.topleft)
    width = rect.width - (_LEFT + _RIGHT) * unit
    height = rect.height - (_TOP + _BOTTOM) * unit
    plot = pygame.Rect(rect.x + _LEFT * unit, rect.y + _TOP * unit, width, height)
    if min(plot.size) < _SMALLEST_PLOT:
        return
    pygame.draw.lines(surface, style.RULE, False, [plot.topleft, plot.bottomleft, plot.bottomright])
    xs, ys = points[np.isfinite(points[:, 1])].T
    if not len(xs):
        return
    if log:
        ys = _exponents(ys)
        bottom = np.floor(ys.min())
        top = np.floor(ys.max()) + 1
        ticks = [_power_of_ten(top), _power_of_ten(bottom)]
    else:
        xs, ys = _running_mean(xs, ys)
        bottom, top = _span(ys)
        ticks = [lettering.short(top), lettering.short(bottom)]
    pixels = trace(surface, plot, xs, ys, Limits(0, max(xs[-1], 2), bottom, top), style.BLUE)
    _draw_dots(surface, pixels, unit)
    _draw_ticks(surface, plot, ticks, _counted(xs[-1], x_name), unit)


def legend(surface: pygame.Surface, rect: pygame.Rect, low: float, high: float, unit: float) -> None:
    """The colours of `style.heat`, between their two ends."""
    width = max(rect.width - 2 * _LEGEND_END * unit, 1)
    height = _LEGEND_HEIGHT * unit
    bar = pygame.Rect(rect.x + _LEGEND_END * unit, rect.centery - height / 2, width, height)
    shades = style.heat(np.linspace(low, high, _LEGEND_SHADES)[None], low, high)
    surface.blit(pygame.transform.scale(surface_of(shades), bar.size), bar)
    pygame.draw.rect(surface, style.RULE, bar, 1)
    size = lettering.SMALL * unit
    text(surface, lettering.short(low), size, style.MUTED, midright=(bar.left - _LEGEND_GAP, bar.centery))
    text(surface, lettering.short(high), size, style.MUTED, midleft=(bar.right + _LEGEND_GAP, bar.centery))


def _shares(values: ArrayLike, start: float, end: float) -> Floats:
    return np.asarray((np.asarray(values, float) - start) / ((end - start) or 1))


def _exponents(values: Floats) -> Floats:
    least = np.min(values, where=values > 0, initial=1)
    return np.asarray(np.log10(np.maximum(values, _ZERO_SHARE * least)))


def _running_mean(xs: Floats, ys: Floats) -> tuple[Floats, Floats]:
    window = len(ys) // _SMOOTHING_PARTS
    if window <= 1:
        return xs, ys
    return xs[window - 1 :], np.asarray(np.convolve(ys, np.ones(window) / window, "valid"), float)


def _span(values: Floats) -> tuple[float, float]:
    low, high = style.value_range(values)
    if low == high:
        return low - 1, high + 1
    return low, high


def _power_of_ten(exponent: float) -> str:
    if exponent == 0:
        return "1"
    return lettering.true_minus(f"1e{exponent:.0f}")


def _counted(count: float, noun: str) -> str:
    if count == 1:
        return f"1 {noun}"
    return f"{count:,.0f} {noun}s"


def _draw_dots(surface: pygame.Surface, pixels: Floats, unit: float) -> None:
    if len(pixels) > _MOST_DOTS:
        pixels = pixels[-1:]
    for pixel in pixels:
        shapes.disc(surface, style.BLUE, pixel, _DOT_RADIUS * unit)


def _draw_ticks(surface: pygame.Surface, plot: pygame.Rect, y_ticks: list[str], x_tick: str, unit: float) -> None:
    size = lettering.TICK * unit
    for words, y in zip(y_ticks, (plot.top, plot.bottom - _TICK_GAP), strict=True):
        text(surface, words, size, style.MUTED, midright=(plot.left - 1 - _TICK_GAP, y))
    text(surface, x_tick, size, style.MUTED, topright=(plot.right, plot.bottom + _TICK_GAP))
