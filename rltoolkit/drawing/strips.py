"""Low charts, one above another, that share an axis of time."""

from collections.abc import Sequence
from typing import NamedTuple

import pygame

from rltoolkit.drawing import lettering, style
from rltoolkit.drawing.axes import Axis, Plot, Tick
from rltoolkit.drawing.diagrams import marks
from rltoolkit.drawing.diagrams.parts import Mark
from rltoolkit.drawing.lettering import text

# Pixels, at a `unit` of 1.
_LOWEST = 58
_TALLEST = 220
_TITLE = 17
_GAP = 3
_TICK_WIDTH = 48
_TICK_GAP = 4
_TICK_ROOM = 26
_TIME_AXIS = 17
_TIME_TICK_ROOM = 60
# The ticks' words take at most this share of the width.
_MOST_FOR_TICKS = 0.3


class Strip(NamedTuple):
    """Its vertical axis, whose title goes above it; what is on it; and remarks that go opposite: as many as fit."""

    axis: Axis
    marks: Sequence[Mark]
    remarks: Sequence[str] = ()


def room(area: pygame.Rect, unit: float, lowest: float = _LOWEST) -> int:
    """How many fit."""
    return max(int((area.height - _TIME_AXIS * unit) / (lowest * unit)), 1)


def draw(surface: pygame.Surface, area: pygame.Rect, time: Axis, strips: Sequence[Strip], unit: float) -> None:
    size = lettering.TICK * unit
    height = min((area.height - _TIME_AXIS * unit) / len(strips), _TALLEST * unit)
    inside = max(height - (_TITLE + _GAP) * unit, 1)
    ticks = [_ticks(strip.axis, inside / (_TICK_ROOM * unit)) for strip in strips]
    widest = max(lettering.width_of(words, size) for column in ticks for _, words in column)
    margin = min(max(widest + 2 * _TICK_GAP * unit, _TICK_WIDTH * unit), _MOST_FOR_TICKS * area.width)
    for index, strip in enumerate(strips):
        rect = pygame.Rect(area.x + margin, area.y + index * height + _TITLE * unit, area.width - margin, inside)
        plot = Plot(rect, time, strip.axis)
        _draw_frame(surface, plot, strip.remarks, ticks[index], margin, unit)
        marks.paint(surface, plot, strip.marks, unit)
    _draw_time(surface, plot, area.left, unit)


def _ticks(axis: Axis, most: float) -> Sequence[Tick]:
    ticks = axis.ticks_within(most)
    if axis.ticks is None and (most < 2 or len(ticks) < 2):
        return [(end, lettering.number(end)) for end in (axis.low, axis.high)]
    return ticks


def _draw_frame(
    surface: pygame.Surface, plot: Plot, remarks: Sequence[str], ticks: Sequence[Tick], margin: float, unit: float
) -> None:
    rect = plot.rect
    surface.fill(style.PAPER, rect)
    title = text(surface, plot.y.title, lettering.SMALL * unit, width=rect.width, bottomleft=rect.topleft)
    size = lettering.TICK * unit
    for count in range(len(remarks), 0, -1):
        remark = "; ".join(remarks[:count])
        if title.right + 2 * _TICK_GAP * unit + lettering.width_of(remark, size) < rect.right:
            text(surface, remark, size, style.MUTED, bottomright=rect.topright)
            break
    for value, words in ticks:
        _, down = plot.pixel(plot.x.low, value)
        pygame.draw.line(surface, style.RULE, (rect.left, down), (rect.right - 1, down))
        middle = min(down, rect.bottom - size / 2)
        place = (rect.left - _TICK_GAP * unit, middle)
        text(surface, words, size, style.MUTED, width=margin - _TICK_GAP * unit, midright=place)


def _draw_time(surface: pygame.Surface, plot: Plot, left: int, unit: float) -> None:
    size = lettering.TICK * unit
    rect = plot.rect
    top = rect.bottom + _TICK_GAP * unit
    text(surface, plot.x.title, size, style.MUTED, topleft=(left, top))
    for value, words in plot.x.ticks_within(rect.width / (_TIME_TICK_ROOM * unit)):
        across, _ = plot.pixel(value, plot.y.low)
        pygame.draw.line(surface, style.MUTED, (across, rect.bottom), (across, top - 1))
        middle = min(across, rect.right - lettering.width_of(words, size) / 2)
        text(surface, words, size, style.MUTED, midtop=(middle, top))
