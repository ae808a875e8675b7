"""The episode over time: each coordinate, the action and the reward."""

import math

import numpy as np
import pygame

from rltoolkit.core.arrays import Floats
from rltoolkit.drawing import lettering, strips, style
from rltoolkit.drawing.axes import Axis, spanning
from rltoolkit.drawing.diagrams.parts import Line
from rltoolkit.drawing.run import HISTORY
from rltoolkit.drawing.strips import Strip
from rltoolkit.drawing.style import Colour
from rltoolkit.envs import wrappers
from rltoolkit.viewer.continuous.page import Page, Rank
from rltoolkit.viewer.continuous.subject import Trajectory
from rltoolkit.viewer.naming import split

# Pixels, at a `unit` of 1.
_LOWEST_STRIP = 46
_LINE_WIDTH = 1.6
_DIGITS = 3
# The time axis spans at least this many steps, and doubles as need be.
_SHORTEST_TIME = 50


class TracesPage(Page):
    name = "traces"
    title = "Traces"

    def rank(self) -> Rank:
        return Rank.USUAL

    def draw(self, surface: pygame.Surface, area: pygame.Rect, unit: float) -> None:
        self.draw_cached(surface, area, self._paint, self.subject.trajectory, self.subject.axes, unit)

    def _paint(self, picture: pygame.Surface, trajectory: Trajectory, chosen: tuple[int, ...], unit: float) -> None:
        """The chosen coordinates have the first claim on the room, then the action, the others and the reward."""
        coordinates = self.subject.coordinates
        times = trajectory.times
        room = strips.room(picture.get_rect(), unit, _LOWEST_STRIP)
        rows = []
        for axis in coordinates.first(min(max(room - 1, len(chosen)), room), chosen):
            values = trajectory.states[:, axis]
            # The range holds the starts too, so that a steady trace does not magnify its last digits.
            upright = spanning(coordinates.titles[axis], values, self.subject.beginning.states[:, axis])
            rows.append(_strip(upright, times, values, style.BLUE))
        for upright, taken in zip(self.subject.actions.axes(trajectory.actions), trajectory.actions.T, strict=True):
            rows.append(_strip(upright, times, taken, style.RED))
        rows.append(_strip(spanning("reward", trajectory.rewards), times, trajectory.rewards, style.GREEN))
        strips.draw(picture, picture.get_rect(), self._time_axis(times), rows[:room], unit)

    def _time_axis(self, times: Floats) -> Axis:
        first = times[0] if len(times) else 0
        doublings = math.ceil(math.log2(max((len(times) - 1) / _SHORTEST_TIME, 1)))
        duration = min(_SHORTEST_TIME * 2**doublings, wrappers.time_limit(self.subject.run.env) or HISTORY, HISTORY - 1)
        return Axis("step", first, first + duration, whole=True)


def _strip(axis: Axis, times: Floats, values: Floats, colour: Colour) -> Strip:
    """With its latest value in its title: by name, or to a few digits of its range."""
    line = Line(times, values, colour, _LINE_WIDTH)
    if not np.isfinite(values[-1:]).any():
        return Strip(axis, [line])
    latest = float(values[-1])
    digits = lettering.number(round(latest, _DIGITS - math.ceil(math.log10(axis.high - axis.low))))
    reading = dict(axis.ticks or ()).get(latest, digits)
    name, symbol = split(axis.title)
    return Strip(axis._replace(title=f"{name} = {reading} {symbol}"), [line])
