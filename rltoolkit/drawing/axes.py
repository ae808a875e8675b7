"""Axes with ticks and titles, and a colour bar.

Lengths are in pixels, and those that are multiplied by `unit` grow with the window.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
import pygame
from numpy.typing import ArrayLike

from rltoolkit.core.arrays import Array, Floats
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
_ROOM_ACROSS = 44
_ROOM_DOWN = 26
# Ticks that are given may come closer: with this much room beside their words, or this much for each line.
_BETWEEN_WORDS = 7
_BETWEEN_LINES = 14
# With this much room each, names are cut short and none is left out, since it could not be guessed.
_ROOM_FOR_A_NAME = 60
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
            values = round_ticks(self.low, self.high, most, self.whole)
            if len(values) < 2:  # One tick gives no scale.
                values = round_ticks(self.low, self.high, most + 2, self.whole)
            return [(value, lettering.number(value)) for value in values]
        every = max(math.ceil(len(self.ticks) / most), 1)
        if self.ticks and self.ticks[-1][1].isalpha():  # A name at the end of numbers cannot be guessed from them.
            return self.ticks[::-every][::-1]
        return self.ticks[::every]

    def ticks_across(self, length: float) -> Sequence[Tick]:
        """As many as fit side by side in this length, at a `unit` of 1."""
        if self.ticks and length / len(self.ticks) >= _ROOM_FOR_A_NAME and any(map(str.isalpha, self.ticks[0][1])):
            width = length / len(self.ticks) - _BETWEEN_WORDS
            return [(value, lettering.clipped(words, lettering.LABEL, width)) for value, words in self.ticks]
        if self.ticks is not None:
            return self.ticks_within(length / (_widest(self.ticks, lettering.LABEL) + _BETWEEN_WORDS))
        widest = _widest(self.ticks_within(length / _ROOM_ACROSS), lettering.LABEL)
        return self.ticks_within(length / max(_ROOM_ACROSS, widest + 2 * _BETWEEN_WORDS))

    def ticks_down(self, length: float) -> Sequence[Tick]:
        """As many as fit one above another in this length, at a `unit` of 1."""
        if self.ticks is not None:
            return self.ticks_within(length / _BETWEEN_LINES)
        return self.ticks_within(length / _ROOM_DOWN)


class Scale(Protocol):
    """Colours for the values along an axis."""

    @property
    def axis(self) -> Axis: ...

    def colours(self, values: ArrayLike) -> Array:
        """(..., 3)."""


class Plot(NamedTuple):
    """The rectangle that two axes span."""

    rect: pygame.Rect
    x: Axis
    y: Axis

    def pixels(self, xs: ArrayLike, ys: ArrayLike) -> Floats:
        """(n, 2) places on the surface."""
        across = self.rect.left + self.x.shares(xs) * (self.rect.width - 1)
        down = self.rect.bottom - 1 - self.y.shares(ys) * (self.rect.height - 1)
        pixels = np.empty((np.broadcast(across, down).size, 2))
        pixels[:, 0] = across
        pixels[:, 1] = down
        return pixels

    def pixel(self, x: float, y: float) -> tuple[float, float]:
        """`pixels` for one place, without the cost of arrays."""
        across = (x - self.x.low) / ((self.x.high - self.x.low) or 1)
        up = (y - self.y.low) / ((self.y.high - self.y.low) or 1)
        return self.rect.left + across * (self.rect.width - 1), self.rect.bottom - 1 - up * (self.rect.height - 1)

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


def spanning(title: str, *values: ArrayLike) -> Axis:
    """Over a round range that holds all of these that are finite."""
    return Axis(title, *rounded_range(*style.value_range(np.concatenate([np.ravel(part) for part in values]))))


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(multiple * power for multiple in _ROUND_STEPS if multiple * power >= least * (1 - _ROUNDING))


def draw(surface: pygame.Surface, area: pygame.Rect, x: Axis, y: Axis, unit: float) -> Plot:
    """Draw two axes within `area`, leaving as much room as their words need. Returns the room between them."""
    plot = Plot(room(area, x, y, unit), x, y)
    ticks(surface, plot, unit)
    titles(surface, area, plot, unit)
    return plot


def room(area: pygame.Rect, x: Axis, y: Axis, unit: float) -> pygame.Rect:
    """What is left of `area` for a plot."""
    line = _LINE_HEIGHT * unit
    size = lettering.TICK * unit
    top = area.top + _OVERHANG[1] * unit
    bottom = area.bottom - line - line * bool(x.title)
    widest = _widest(y.ticks_down((bottom - top) / unit), size)
    left = area.left + (line + _GAP * unit) * bool(y.title) + widest + (_TICK_LENGTH + _GAP) * unit
    right = area.right - _OVERHANG[0] * unit
    for value, words in x.ticks_across((right - left) / unit):
        beyond_tick = (1 - float(x.shares(value))) * (right - left)
        right = min(right, area.right + beyond_tick - lettering.width_of(words, size) / 2)
    return pygame.Rect(left, top, max(right - left, 1), max(bottom - top, 1))


def ticks(surface: pygame.Surface, plot: Plot, unit: float, across: bool = True, down: bool = True) -> None:
    """The two lines and their ticks, with words on those `across` and `down`."""
    rect, x, y = plot
    size = lettering.TICK * unit
    length = _TICK_LENGTH * unit
    left = rect.left - 1
    pygame.draw.lines(surface, style.MUTED, False, [(left, rect.top), (left, rect.bottom), rect.bottomright])
    for value, words in x.ticks_across(rect.width / unit):
        place, _ = plot.pixel(value, y.low)
        pygame.draw.line(surface, style.MUTED, (place, rect.bottom), (place, rect.bottom + length))
        if across:
            text(surface, words, size, style.MUTED, midtop=(place, rect.bottom + length))
    for value, words in y.ticks_down(rect.height / unit):
        _, place = plot.pixel(x.low, value)
        pygame.draw.line(surface, style.MUTED, (rect.left - length, place), (left, place))
        if down:
            text(surface, words, size, style.MUTED, midright=(rect.left - length - _GAP * unit, place))


def titles(surface: pygame.Surface, area: pygame.Rect, plot: Plot, unit: float) -> None:
    """At the foot and the left of `area`."""
    size = lettering.SMALL * unit
    text(surface, plot.x.title, size, style.MUTED, width=area.width, midbottom=(plot.rect.centerx, area.bottom))
    lettering.upward_text(surface, plot.y.title, size, area.height, midleft=(area.left, plot.rect.centery))


def bar_width(values: Axis, height: float, unit: float) -> int:
    """What a colour bar of this height needs, with its own ticks and its title."""
    widest = _widest(values.ticks_down(height / unit), lettering.TICK * unit)
    return round(widest + (_BAR_WIDTH + 3 * _GAP + _LINE_HEIGHT * bool(values.title)) * unit)


def colour_bar(surface: pygame.Surface, area: pygame.Rect, scale: Scale, unit: float) -> None:
    """Upright, in an area that is `BAR_ROOM` or `bar_width` wide."""
    values = scale.axis
    bar = pygame.Rect(area.left, area.top, _BAR_WIDTH * unit, area.height)
    gradient(surface, bar, scale, is_upright=True)
    for value, words in values.ticks_down(bar.height / unit):
        down = bar.bottom - 1 - float(values.shares(value)) * (bar.height - 1)
        text(surface, words, lettering.TICK * unit, style.MUTED, midleft=(bar.right + _GAP * unit, down))
    length = round(area.height + 2 * _LINE_HEIGHT * unit)
    lettering.upward_text(surface, values.title, lettering.SMALL * unit, length, midright=area.midright)


def gradient(surface: pygame.Surface, bar: pygame.Rect, scale: Scale, is_upright: bool) -> None:
    """A colour bar's colours, which rise upward or else to the right."""
    values = np.linspace(scale.axis.low, scale.axis.high, style.SHADES)[None]
    if is_upright:
        values = np.rot90(values)
    surface.blit(pygame.transform.scale(surface_of(scale.colours(values)), bar.size), bar)
    pygame.draw.rect(surface, style.RULE, bar, 1)


def _widest(ticks: Sequence[Tick], size: float) -> int:
    return max((lettering.width_of(words, size) for _, words in ticks), default=0)
