"""The charts under the pendulum: traces of its state, and a slice of the agent's values.

Lengths are in pixels, and those that are multiplied by `unit` grow with the window.
"""

import math
from typing import NamedTuple

import numpy as np
import pygame

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.drawing import charts, lettering, shapes, style
from rltoolkit.drawing.lettering import text
from rltoolkit.drawing.run import Knowledge
from rltoolkit.drawing.window import surface_of
from rltoolkit.worlds.pendulum.physics import ANGLE, SPIN, Pendulum

_DEGREES = 180 / math.pi
# Past this angle, in radians, a pole's spin no longer grows in step with how far it has fallen.
_WIDEST_LEAN = 1.0
_CORNER_RADIUS = 4
_TRACE_GAP = 6
_TRACE_LABEL_WIDTH = 84
# The time axis spans at least this many steps.
_SHORTEST_TIME = 100

# The slice is sampled at this many angles and spins, and every third of each gets a mark for its push.
_COLUMNS = 33
_ROWS = 27
_MARK_EVERY = 3
# Half a mark's length under a full push, in columns.
_MARK_SIZE = 0.6
# How far the slice reaches, in multiples of `typical_spin`.
_SPIN_REACH = 2.5
# It is made again this often, in steps: the cart moves slowly, and asking the agent takes time.
_REFRESH_STEPS = 5
_SLICE_TITLE_HEIGHT = 22
_SLICE_AXIS_ROOM = 18
_SLICE_AXIS_GAP = 3
_SLICE_NOTE_GAP = 8
_SMALLEST_SLICE = 20
_CURSOR = ((style.INK, 7), (style.AMBER, 5))


class _Coordinate(NamedTuple):
    """It is shown in `symbol`s, `factor` of them to the state's unit. Its axis spans at least ± `least_reach`."""

    name: str
    symbol: str
    factor: float
    least_reach: float


def typical_spin(physics: Pendulum) -> float:
    """The spin that would just carry the pole from its limit back to upright, in radians a second."""
    natural_frequency = math.sqrt(max(physics.gravity, 1) / (4 / 3 * physics.half_length))
    return min(physics.angle_limit, _WIDEST_LEAN) * natural_frequency


def draw_traces(
    surface: pygame.Surface, rect: pygame.Rect, physics: Pendulum, states: Floats, ghosts: Floats, unit: float
) -> None:
    """Each coordinate of the (n, 4) states over time, and of the ghost's states for the last of those steps."""
    coordinates = (
        _Coordinate("x", "m", 1.0, 0.1 * physics.x_limit),
        _Coordinate("speed", "m/s", 1.0, 1.0),
        _Coordinate("angle", "°", _DEGREES, 0.5 * physics.angle_limit),
        _Coordinate("spin", "°/s", _DEGREES, 2 * typical_spin(physics)),
    )
    times = np.arange(len(states))
    height = rect.height / len(coordinates)
    label_width = _TRACE_LABEL_WIDTH * unit
    for axis, (name, symbol, factor, least_reach) in enumerate(coordinates):
        row = pygame.Rect(rect.x, rect.y + axis * height, rect.width, height).inflate(0, -_TRACE_GAP * unit)
        reading = f"{lettering.short(factor * states[-1, axis])} {symbol}"
        text(surface, name, lettering.SMALL * unit, style.MUTED, bottomleft=row.midleft)
        text(surface, reading, lettering.LABEL * unit, topleft=row.midleft)
        plot = pygame.Rect(row.x + label_width, row.y, row.width - label_width, row.height)
        shapes.box(surface, plot, style.PAPER, None, _CORNER_RADIUS)
        pygame.draw.line(surface, style.RULE, plot.midleft, plot.midright)
        reach = _doubled_to_hold(least_reach, states[:, axis])
        limits = charts.Limits(0, max(times[-1], _SHORTEST_TIME), -reach, reach)
        if len(ghosts):
            charts.trace(surface, plot, times[-len(ghosts) :], ghosts[:, axis], limits, style.PINK)
        charts.trace(surface, plot, times, states[:, axis], limits, style.BLUE)


class ValueSlice:
    """The agent's values and pushes over angle and spin, with the cart as it is now."""

    def __init__(self, physics: Pendulum) -> None:
        self._reach = np.array([physics.angle_limit, _SPIN_REACH * typical_spin(physics)])
        self._picture: pygame.Surface | None = None
        self._made_for: object = None

    def draw(
        self, surface: pygame.Surface, rect: pygame.Rect, knowledge: Knowledge, state: Floats, step: int, unit: float
    ) -> None:
        width = rect.width - _SLICE_AXIS_ROOM * unit
        height = rect.height - (_SLICE_TITLE_HEIGHT + _SLICE_AXIS_ROOM) * unit
        plot = pygame.Rect(rect.x + _SLICE_AXIS_ROOM * unit, rect.y + _SLICE_TITLE_HEIGHT * unit, width, height)
        if min(plot.size) < _SMALLEST_SLICE:
            return
        wanted = (knowledge, plot.size, step // _REFRESH_STEPS)
        if self._made_for != wanted:
            self._picture = _slice_picture(knowledge, self._states_around(state), plot.size)
            self._made_for = wanted
        small = lettering.SMALL * unit
        shapes.box(surface, plot, style.PAPER, None, _CORNER_RADIUS)
        if self._picture is None:
            text(surface, "No values to show", small, style.MUTED, midtop=(plot.centerx, plot.top + _SLICE_NOTE_GAP))
        else:
            surface.blit(self._picture, plot)
        text(surface, "Value (blue is better) and push", small, style.MUTED, width=plot.width, topleft=(plot.x, rect.y))
        tick = lettering.TICK * unit
        text(surface, "angle →", tick, style.MUTED, midtop=(plot.centerx, plot.bottom + _SLICE_AXIS_GAP))
        lettering.upward_text(surface, "spin →", tick, midright=(plot.left - _SLICE_AXIS_GAP, plot.centery))
        across, up = np.clip(state[[ANGLE, SPIN]] / self._reach, -1, 1) / 2
        cursor = (plot.centerx + across * plot.width, plot.centery - up * plot.height)
        for colour, radius in _CURSOR:
            shapes.disc(surface, colour, cursor, radius * unit)

    def _states_around(self, state: Floats) -> Floats:
        """(rows, columns, 4), with the angle rising to the right and the spin upward."""
        angle, spin = self._reach
        states = np.tile(state, (_ROWS, _COLUMNS, 1))
        states[..., ANGLE] = np.linspace(-1, 1, _COLUMNS) * angle
        states[..., SPIN] = np.linspace(1, -1, _ROWS)[:, None] * spin
        return states


def _doubled_to_hold(reach: float, values: Floats) -> float:
    """An axis that only doubles holds still for most of the time."""
    doublings = np.ceil(np.log2(max(np.abs(values).max() / reach, 1)))
    return float(reach * 2.0**doublings)


def _slice_picture(knowledge: Knowledge, states: Floats, size: tuple[int, int]) -> pygame.Surface | None:
    if knowledge.action_for is None and knowledge.value_of is None:
        return None
    values = np.zeros((_ROWS, _COLUMNS))
    if knowledge.value_of is not None:
        values = knowledge.value_of(np.concatenate(states)).reshape(_ROWS, _COLUMNS)
    # Squaring spends more of the colours on the best values, where the agent lives.
    colours = style.heat(np.square(values - values.min()), 0, float(np.ptp(values)) ** 2)
    picture = pygame.transform.smoothscale(surface_of(colours), size)
    if knowledge.action_for is None:
        return picture
    marked = np.s_[_MARK_EVERY // 2 :: _MARK_EVERY, _MARK_EVERY // 2 :: _MARK_EVERY]
    actions = knowledge.action_for(np.concatenate(states[marked]).astype(np.float32))
    _draw_pushes(picture, np.reshape(actions, values[marked].shape), colours[marked])
    return picture


def _draw_pushes(picture: pygame.Surface, actions: Array, backgrounds: Array) -> None:
    """A chevron for each action, which points the way of its push and is as large as that is strong."""
    width, height = picture.get_size()
    pushes = actions.astype(float)  # pygame takes no float32.
    if np.issubdtype(actions.dtype, np.integer):
        pushes = 2 * pushes - 1
    light = style.is_light(backgrounds).tolist()
    for (row, column), push in np.ndenumerate(pushes):
        x = (column + 0.5) * _MARK_EVERY * width / _COLUMNS
        y = (row + 0.5) * _MARK_EVERY * height / _ROWS
        half = push * _MARK_SIZE * width / _COLUMNS
        corners = [(x - half, y - abs(half)), (x + half, y), (x - half, y + abs(half))]
        pygame.draw.aalines(picture, style.ink(light[row][column]), False, corners)
