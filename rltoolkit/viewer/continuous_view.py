"""The view of a continuous world that offers none: its own picture, or else traces."""

from collections.abc import Sequence

import numpy as np
import pygame

from rltoolkit.core.arrays import Floats
from rltoolkit.drawing import charts, lettering, style
from rltoolkit.drawing.lettering import text
from rltoolkit.drawing.run import HISTORY, Run
from rltoolkit.drawing.style import Colour
from rltoolkit.drawing.view import View
from rltoolkit.envs import capabilities, wrappers
from rltoolkit.envs.playing.sampling import flattened
from rltoolkit.envs.wrappers import Env
from rltoolkit.viewer import offers
from rltoolkit.viewer.pictures import OwnPicture

_MOST_COORDINATES = 8
# The later colours of the series are too pale for text.
_TRACE_COLOURS = style.SERIES[:4]
# Pixels, at a `unit` of 1.
_MARGINS = (32, 20)
_TRACE_GAP = 18
_NAME_WIDTH = 130
_PLOT_LEFT = 190
# Pixels.
_TICK_GAP = 6
_TICK_INSET = 3


class ContinuousView(View):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._names = _coordinate_names(run.env)
        self._picture = OwnPicture(run)

    def draw(self, surface: pygame.Surface, unit: float) -> None:
        surface.fill(style.WHITE)
        if self._picture.exists:
            self._picture.draw(surface, surface.get_rect())
        elif self.run.episode.steps:
            self._draw_traces(surface, unit)

    def facts(self) -> list[tuple[str, str]]:
        steps = self.run.episode.steps
        action = ""
        if steps and steps[-1].action is not None:
            action = str(np.round(offers.action_numbers(self.run.env, steps[-1].action), 2))
        return [("Last action", action)]

    def _draw_traces(self, surface: pygame.Surface, unit: float) -> None:
        series = self._series()
        duration = min(wrappers.time_limit(self.run.env) or HISTORY, HISTORY - 1)
        area = surface.get_rect().inflate(-_MARGINS[0] * unit, -_MARGINS[1] * unit)
        height = area.height / len(series)
        for index, (name, values) in enumerate(series):
            row = pygame.Rect(area.x, area.y + index * height, area.width, height).inflate(0, -_TRACE_GAP * unit)
            colour = _TRACE_COLOURS[index % len(_TRACE_COLOURS)]
            _draw_trace(surface, row, name, values, duration, colour, unit)

    def _series(self) -> list[tuple[str, Floats]]:
        """The first few coordinates, the action and the reward, at each step. A reset has NaN for the last two."""
        steps = self.run.episode.steps
        observations = flattened(self.run.env.observation_space, [step.observation for step in steps])
        actions = np.full(len(steps), np.nan)
        rewards = np.full(len(steps), np.nan)
        for time, step in enumerate(steps):
            if step.action is not None:
                actions[time] = np.ravel(offers.action_numbers(self.run.env, step.action))[0]
                rewards[time] = step.reward
        return [*zip(self._names, observations.T, strict=False), ("action", actions), ("reward", rewards)]


def _coordinate_names(env: Env) -> Sequence[str]:
    simulator = capabilities.simulator(env.unwrapped)
    if simulator is not None and simulator.names and simulator.observe is None and offers.passes_through(env):
        return simulator.names[:_MOST_COORDINATES]
    return [f"observation {axis}" for axis in range(_MOST_COORDINATES)]


def _draw_trace(
    surface: pygame.Surface, row: pygame.Rect, name: str, values: Floats, duration: int, colour: Colour, unit: float
) -> None:
    plot = pygame.Rect(row.x + _PLOT_LEFT * unit, row.y, row.width - _PLOT_LEFT * unit, row.height)
    times = np.flatnonzero(np.isfinite(values))
    low, high = style.value_range(values)
    text(surface, name, lettering.BODY * unit, colour, bold=True, width=_NAME_WIDTH * unit, bottomleft=row.midleft)
    if len(times):
        text(surface, f"{values[-1]:.4g}", lettering.BODY * unit, topleft=row.midleft)
    for value, y, inset in ((high, plot.top, _TICK_INSET), (low, plot.bottom, -_TICK_INSET)):
        pygame.draw.line(surface, style.RULE, (plot.left, y), (plot.right, y))
        text(surface, f"{value:.3g}", lettering.TICK * unit, style.MUTED, midright=(plot.left - _TICK_GAP, y + inset))
    charts.trace(surface, plot, times, values[times], charts.Limits(0, duration, low, high), colour)
