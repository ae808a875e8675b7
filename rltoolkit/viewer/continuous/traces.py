"""The episode over time: each coordinate, the action and the reward."""

import math
from typing import NamedTuple

import numpy as np
import pygame
from numpy.typing import ArrayLike

from rltoolkit.core.arrays import Floats
from rltoolkit.drawing import axes, charts, lettering, shapes, style
from rltoolkit.drawing.lettering import text
from rltoolkit.drawing.run import HISTORY
from rltoolkit.drawing.style import Colour
from rltoolkit.envs import wrappers
from rltoolkit.viewer.continuous.coordinates import split
from rltoolkit.viewer.continuous.page import Page, Rank

# Pixels, at a `unit` of 1.
_LOWEST_ROW = 36
_TALLEST_ROW = 110
_ROW_GAP = 6
_LABEL_WIDTH = 100
_TICK_WIDTH = 40
_TICK_GAP = 4
_TIME_AXIS = 17
_TIME_TICK_ROOM = 60
_CORNER_RADIUS = 4
_DIGITS = 3
# The time axis spans at least this many steps, and doubles as need be.
_SHORTEST_TIME = 50


class _Series(NamedTuple):
    name: str
    reading: str
    values: Floats
    limits: tuple[float, float]
    colour: Colour


class TracesPage(Page):
    name = "traces"
    title = "Traces"

    def rank(self) -> Rank:
        return Rank.USUAL

    def draw(self, surface: pygame.Surface, area: pygame.Rect, unit: float) -> None:
        rows = pygame.Rect(area.x, area.y, area.width, area.height - _TIME_AXIS * unit)
        series = self._series(most=max(int(rows.height / (_LOWEST_ROW * unit)), 1))
        height = min(rows.height / len(series), _TALLEST_ROW * unit)
        times = self.subject.trajectory.times
        first = times[0] if len(times) else 0
        doublings = math.ceil(math.log2(max((len(times) - 1) / _SHORTEST_TIME, 1)))
        duration = min(_SHORTEST_TIME * 2**doublings, wrappers.time_limit(self.subject.run.env) or HISTORY, HISTORY - 1)
        time = axes.Axis("step", first, first + duration, whole=True)
        for index, one in enumerate(series):
            row = pygame.Rect(rows.x, rows.y + index * height, rows.width, height - _ROW_GAP * unit)
            plot = _draw_trace(surface, row, one, times, time, unit)
        _draw_time(surface, plot, time, unit)

    def _series(self, most: int) -> list[_Series]:
        """The charted coordinates have the first claim on the room, then the action, the others and the reward."""
        subject = self.subject
        trajectory = subject.trajectory
        charted = list(subject.axes)
        others = [axis for axis in range(len(subject.coordinates))[:most] if axis not in charted]
        shown = sorted((charted + others[: max(most - len(charted) - 1, 0)])[:most])
        titles = subject.coordinates.titles
        starts = subject.beginning.states
        series = [_measured(titles[axis], trajectory.states[:, axis], style.BLUE, starts[:, axis]) for axis in shown]
        return [*series, *self._actions(), _measured("reward", trajectory.rewards, style.GREEN)][:most]

    def _actions(self) -> list[_Series]:
        actions = self.subject.actions
        taken = self.subject.trajectory.actions
        if not actions.are_listed:
            named = enumerate(actions.titles)
            return [_measured(title, taken[:, axis], style.RED, actions.limits(axis) or ()) for axis, title in named]
        reading = ""
        if np.isfinite(taken[-1:]).any():
            reading = actions.words(taken[-1])
        return [_Series("action", reading, taken[:, 0], (0, len(actions.titles) - 1), style.RED)]


def _measured(title: str, values: Floats, colour: Colour, in_range: ArrayLike = ()) -> _Series:
    """Its range holds the values `in_range` too, so that a steady trace does not magnify its last digits."""
    name, symbol = split(title)
    low, high = axes.rounded_range(*style.value_range(np.append(values, in_range)))
    reading = ""
    if np.isfinite(values[-1:]).any():
        decimals = _DIGITS - math.ceil(math.log10(high - low))
        reading = f"{lettering.number(round(float(values[-1]), decimals))} {symbol}"
    return _Series(name, reading, values, (low, high), colour)


def _draw_trace(
    surface: pygame.Surface, row: pygame.Rect, series: _Series, times: Floats, time: axes.Axis, unit: float
) -> pygame.Rect:
    """Returns where its line may go."""
    label = _LABEL_WIDTH * unit
    left = label + _TICK_WIDTH * unit
    plot = pygame.Rect(row.x + left, row.y, row.width - left, row.height)
    text(surface, series.name, lettering.SMALL * unit, style.MUTED, width=label, bottomleft=row.midleft)
    text(surface, series.reading, lettering.SMALL * unit, width=label, topleft=row.midleft)
    shapes.box(surface, plot, style.PAPER, None, _CORNER_RADIUS)
    known = np.isfinite(series.values)
    if not known.any():
        return plot
    low, high = series.limits
    size = lettering.TICK * unit
    right = plot.left - _TICK_GAP * unit
    text(surface, lettering.number(high), size, style.MUTED, topright=(right, plot.top))
    text(surface, lettering.number(low), size, style.MUTED, bottomright=(right, plot.bottom))
    limits = charts.Limits(time.low, time.high, low, high)
    charts.trace(surface, plot, times[known], series.values[known], limits, series.colour)
    return plot


def _draw_time(surface: pygame.Surface, plot: pygame.Rect, time: axes.Axis, unit: float) -> None:
    size = lettering.TICK * unit
    top = plot.bottom + _TICK_GAP * unit
    text(surface, time.title, size, style.MUTED, topright=(plot.left - _TICK_WIDTH * unit / 2, top))
    for value, words in time.ticks_within(plot.width / (_TIME_TICK_ROOM * unit)):
        across = plot.left + float(time.shares(value)) * plot.width
        middle = min(across, plot.right - lettering.width_of(words, size) / 2)
        text(surface, words, size, style.MUTED, midtop=(middle, top))
