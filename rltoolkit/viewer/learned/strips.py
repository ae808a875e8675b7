"""Low charts, one above another, that share an axis of time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pygame

from rltoolkit.core.arrays import Floats
from rltoolkit.drawing import axes, lettering, style
from rltoolkit.drawing.axes import Axis, Plot, Tick
from rltoolkit.drawing.lettering import text
from rltoolkit.drawing.style import Colour
from rltoolkit.viewer.continuous.subject import Subject

# Pixels, at a `unit` of 1.
_LOWEST = 58
_TITLE = 17
_GAP = 3
_TICK_WIDTH = 48
_TICK_GAP = 4
_TICK_ROOM = 26
_TIME_AXIS = 17
_TIME_TICK_ROOM = 60
# The ticks' words take at most this share of the width.
_MOST_FOR_TICKS = 0.3
# Pixels: a line whose two edges leave no gap, and the room for one that runs along the top or the foot of a plot.
_THIN = 1.9
_OVERHANG = 4
# Smoothing is slow, and hardly shows on a line as broad as this.
_BROAD = 4.5
# Further off than this, a point would overflow pygame's integers.
_FARTHEST = 1e4
_WHOLE = (slice(None),)


class Strip(NamedTuple):
    """Its vertical axis, whose title goes above it, and remarks that go opposite: as many as fit."""

    axis: Axis
    remarks: Sequence[str] = ()


def room(area: pygame.Rect, unit: float) -> int:
    """How many fit."""
    return max(int((area.height - _TIME_AXIS * unit) / (_LOWEST * unit)), 1)


def charted(subject: Subject, most: int) -> list[int]:
    """So many coordinates, in order. The two that are chosen for charts have the first claim."""
    claims = dict.fromkeys([*subject.axes, *range(len(subject.coordinates))])
    return sorted(list(claims)[:most])


def draw(surface: pygame.Surface, area: pygame.Rect, time: Axis, strips: Sequence[Strip], unit: float) -> list[Plot]:
    """Their backgrounds, titles and ticks. Returns where their lines may go."""
    size = lettering.TICK * unit
    height = (area.height - _TIME_AXIS * unit) / len(strips)
    inside = max(height - (_TITLE + _GAP) * unit, 1)
    ticks = [_ticks(strip.axis, inside / (_TICK_ROOM * unit)) for strip in strips]
    widest = max(lettering.width_of(words, size) for column in ticks for _, words in column)
    margin = min(max(widest + 2 * _TICK_GAP * unit, _TICK_WIDTH * unit), _MOST_FOR_TICKS * area.width)
    plots = []
    for index, strip in enumerate(strips):
        rect = pygame.Rect(area.x + margin, area.y + index * height + _TITLE * unit, area.width - margin, inside)
        plots.append(Plot(rect, time, strip.axis))
        _draw_frame(surface, plots[-1], strip.remarks, ticks[index], margin, unit)
    _draw_time(surface, plots[-1], area.left, unit)
    return plots


def line(
    surface: pygame.Surface,
    plot: Plot,
    xs: Floats,
    ys: Floats,
    colour: Colour,
    width: float,
    pieces: Sequence[slice] = _WHOLE,
) -> None:
    """Each of its pieces, cut off at the plot's edges."""
    canvas, points = _within(surface, plot, xs, ys, _OVERHANG)
    # A smooth line is a pixel wide and a wide one is jagged, so it has a smooth one along each edge.
    edge = (0, (width - 1) / 2)
    body, upper, lower = (places.tolist() for places in (points, points - edge, points + edge))
    for piece in pieces:
        if len(body[piece]) < 2:
            continue
        if width > _THIN:
            pygame.draw.lines(canvas, colour, False, body[piece], max(round(width) - 1, 2))
        if width < _BROAD:
            pygame.draw.aalines(canvas, colour, False, upper[piece])
            pygame.draw.aalines(canvas, colour, False, lower[piece])


def fill(
    surface: pygame.Surface,
    plot: Plot,
    xs: Floats,
    sides: tuple[Floats, Floats],
    colour: Colour,
    pieces: Sequence[slice],
) -> None:
    """Between two lines."""
    canvas, points = _within(surface, plot, np.concatenate([xs, xs]), np.concatenate(sides))
    lower, upper = points.reshape(2, -1, 2).tolist()
    for piece in pieces:
        pygame.draw.polygon(canvas, colour, lower[piece] + upper[piece][::-1])


def unwrapped(states: Floats, angles: Sequence[int], near: Floats | None = None) -> Floats:
    """(n, d), where angles go on past pi in place of jumping. They start `near` a state, or else centre on ±pi."""
    if not angles or not len(states):
        return states
    columns = list(angles)
    smooth = np.unwrap(states[:, columns], axis=0)
    excess = np.median(smooth, axis=0) if near is None else smooth[0] - near[columns]
    states = states.copy()
    states[:, columns] = smooth - 2 * np.pi * np.rint(excess / (2 * np.pi))
    return states


def spanning(title: str, *values: Floats) -> Axis:
    return Axis(title, *axes.rounded_range(*style.value_range(np.concatenate(values))))


def _within(
    surface: pygame.Surface, plot: Plot, xs: Floats, ys: Floats, overhang: int = 0
) -> tuple[pygame.Surface, Floats]:
    """The plot's own part of the surface, and the points' places on that."""
    rect = plot.rect.inflate(0, overhang).clip(surface.get_rect())
    if not rect:
        return pygame.Surface((1, 1)), np.zeros((len(xs), 2))
    return surface.subsurface(rect), (plot.pixels(xs, ys) - rect.topleft).clip(-_FARTHEST, _FARTHEST)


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
        down = rect.bottom - 1 - float(plot.y.shares(value)) * (rect.height - 1)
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
        across = rect.left + float(plot.x.shares(value)) * (rect.width - 1)
        pygame.draw.line(surface, style.MUTED, (across, rect.bottom), (across, top - 1))
        middle = min(across, rect.right - lettering.width_of(words, size) / 2)
        text(surface, words, size, style.MUTED, midtop=(middle, top))
