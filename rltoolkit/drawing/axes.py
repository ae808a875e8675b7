"""Axes with ticks and titles, and a colour bar.

Lengths are in pixels, and those that are multiplied by `unit` grow with the window.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pygame
from numpy.typing import ArrayLike

from rltoolkit.core.arrays import Floats
from rltoolkit.drawing import lettering, style
from rltoolkit.drawing.lettering import text
from rltoolkit.drawing.window import surface_of

# A value along an axis, and its words.
Tick = tuple[float, str]

# Ticks are one of these times a power of ten apart.
_ROUND_STEPS = (1, 2, 5, 10)
# A tick this far past an end, in steps, is on it but for rounding.
_ROUNDING = 1e-9
# The least room from one tick to the next.
_ROOM_ACROSS = 64
_ROOM_DOWN = 30
_TICK_LENGTH = 4
_GAP = 3
_LINE_HEIGHT = 17
# Room for the halves of the outermost ticks' words.
_OVERHANG = (14, 7)
_BAR_WIDTH = 12
# What a colour bar needs, with its ticks and its title.
BAR_ROOM = 78


class Axis(NamedTuple):
    """From `low` to `high`, which may run backwards. With no `ticks`, round ones are chosen: `whole` ones if asked."""

    title: str
    low: float
    high: float
    ticks: Sequence[Tick] | None = None
    whole: bool = False

    def shares(self, values: ArrayLike) -> Floats:
        """How far along they lie, from 0 to 1."""
        return np.asarray((np.asarray(values, float) - self.low) / ((self.high - self.low) or 1))

    def ticks_within(self, most: float) -> Sequence[Tick]:
        most = max(int(most), 2)
        if self.ticks is None:
            return [(value, lettering.number(value)) for value in round_ticks(self.low, self.high, most, self.whole)]
        return self.ticks[:: max(math.ceil(len(self.ticks) / most), 1)]


class Plot(NamedTuple):
    """The rectangle that two axes span."""

    rect: pygame.Rect
    x: Axis
    y: Axis

    def pixels(self, xs: ArrayLike, ys: ArrayLike) -> Floats:
        """(n, 2) places on the surface."""
        across = self.rect.left + self.x.shares(xs) * (self.rect.width - 1)
        down = self.rect.bottom - 1 - self.y.shares(ys) * (self.rect.height - 1)
        return np.column_stack(np.broadcast_arrays(across, down))

    def point(self, pixel: tuple[float, float]) -> tuple[float, float]:
        """The values at a place on the surface."""
        across = (pixel[0] - self.rect.left) / max(self.rect.width - 1, 1)
        up = (self.rect.bottom - 1 - pixel[1]) / max(self.rect.height - 1, 1)
        return self.x.low + across * (self.x.high - self.x.low), self.y.low + up * (self.y.high - self.y.low)


def round_ticks(one_end: float, other_end: float, most: int, whole: bool = False) -> list[float]:
    """The multiples of the least round step that cuts the range into at most `most` parts."""
    low, high = sorted((one_end, other_end))
    least_step = (high - low) / most
    if not 0 < least_step < math.inf:
        return [low]
    step = _round_step(least_step)
    if whole:
        step = max(step, 1)
    first = math.ceil(low / step - _ROUNDING)
    last = math.floor(high / step + _ROUNDING)
    return [count * step for count in range(first, last + 1)]


def rounded_range(low: float, high: float, parts: int = 4) -> tuple[float, float]:
    """The range, widened to multiples of a round step, so that it holds still while its contents change a little."""
    if not high - low > _ROUNDING * max(abs(low), abs(high)):
        margin = abs(low) or 1.0
        low, high = low - margin, high + margin
    step = _round_step((high - low) / parts)
    return step * math.floor(low / step + _ROUNDING), step * math.ceil(high / step - _ROUNDING)


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(multiple * power for multiple in _ROUND_STEPS if multiple * power >= least * (1 - _ROUNDING))


def draw(surface: pygame.Surface, area: pygame.Rect, x: Axis, y: Axis, unit: float) -> Plot:
    """Draw two axes within `area`, leaving as much room as their words need. Returns the room between them."""
    size = lettering.TICK * unit
    line = _LINE_HEIGHT * unit
    reach = (_TICK_LENGTH + _GAP) * unit
    top = area.top + _OVERHANG[1] * unit
    bottom = area.bottom - line - line * bool(x.title)
    y_ticks = y.ticks_within((bottom - top) / (_ROOM_DOWN * unit))
    left = area.left + line * bool(y.title) + _widest(y_ticks, size) + reach
    right = area.right - _OVERHANG[0] * unit
    plot = Plot(pygame.Rect(left, top, max(right - left, 1), max(bottom - top, 1)), x, y)
    rect = plot.rect
    room = max(_ROOM_ACROSS * unit, _widest(x.ticks or (), size) + 2 * reach)
    pygame.draw.lines(surface, style.MUTED, False, [(left - 1, top), (left - 1, rect.bottom), rect.bottomright])
    for value, words in x.ticks_within(rect.width / room):
        [(across, _)] = plot.pixels(value, y.low)
        pygame.draw.line(surface, style.MUTED, (across, rect.bottom), (across, rect.bottom + _TICK_LENGTH * unit))
        middle = min(across, area.right - lettering.width_of(words, size) / 2)
        text(surface, words, size, style.MUTED, midtop=(middle, rect.bottom + _TICK_LENGTH * unit))
    for value, words in y_ticks:
        [(_, down)] = plot.pixels(x.low, value)
        pygame.draw.line(surface, style.MUTED, (left - _TICK_LENGTH * unit, down), (left - 1, down))
        text(surface, words, size, style.MUTED, midright=(left - reach, down))
    text(surface, x.title, lettering.SMALL * unit, style.MUTED, width=area.width, midbottom=(rect.centerx, area.bottom))
    lettering.upward_text(surface, y.title, lettering.SMALL * unit, midleft=(area.left, rect.centery))
    return plot


def colour_bar(surface: pygame.Surface, area: pygame.Rect, values: Axis, unit: float) -> None:
    """The colours of `style.heat`, upright, in an area that is `BAR_ROOM` wide."""
    bar = pygame.Rect(area.left, area.top, _BAR_WIDTH * unit, area.height)
    shades = style.heat(np.linspace(values.high, values.low, style.SHADES)[:, None], values.low, values.high)
    surface.blit(pygame.transform.scale(surface_of(shades), bar.size), bar)
    pygame.draw.rect(surface, style.RULE, bar, 1)
    for value, words in values.ticks_within(bar.height / (_ROOM_DOWN * unit)):
        down = bar.bottom - 1 - float(values.shares(value)) * (bar.height - 1)
        text(surface, words, lettering.TICK * unit, style.MUTED, midleft=(bar.right + _GAP * unit, down))
    lettering.upward_text(surface, values.title, lettering.SMALL * unit, midright=area.midright)


def _widest(ticks: Sequence[Tick], size: float) -> int:
    return max((lettering.width_of(words, size) for _, words in ticks), default=0)
