"""The pendulum in the viewer: the scene with a learned model's ghost, and shoves."""

import math
from typing import TYPE_CHECKING, cast

import numpy as np
import pygame

from rltoolkit.core.arrays import Floats
from rltoolkit.drawing import shapes, style
from rltoolkit.drawing.diagrams import legends
from rltoolkit.drawing.diagrams.parts import Entry
from rltoolkit.drawing.forecasts import HORIZON, Forecasts, latest_start
from rltoolkit.drawing.run import Run, Step
from rltoolkit.drawing.view import View
from rltoolkit.worlds.pendulum import drawing
from rltoolkit.worlds.pendulum.legend import typical_spin
from rltoolkit.worlds.pendulum.physics import ANGLE, SPIN, force_of

if TYPE_CHECKING:
    from rltoolkit.worlds.pendulum.env import InvertedPendulum

# Pixels, at a `unit` of 1.
_LEGEND_HEIGHT = 26
_LEGEND_MARGIN = 8
_SHOVE_TAIL = 70
_SHOVE_TIP = 12
_SHOVE_WIDTH = 6

# A shove adds this share of the typical spin: hard, but a good agent recovers.
_SHOVE_STRENGTH = 0.8
# Its arrow stays for this many steps, this share of the way up the pole.
_SHOVE_STEPS = 15
_SHOVE_HEIGHT = 0.85
_LEFTWARD = -1
_RIGHTWARD = 1
_SHOVE_KEYS = {pygame.K_LEFT: _LEFTWARD, pygame.K_RIGHT: _RIGHTWARD}


class PendulumView(View):
    keys = (
        ("← →", "shove the pole, or push the cart when you play"),
        ("Click", "shove the pole away from the pointer"),
    )

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._world = cast("InvertedPendulum", run.env.unwrapped)
        self._physics = self._world.physics
        self._first_state: Floats = self._world.as_simulator().starts(1, np.random.default_rng(0))[0]
        self._scene = drawing.Scene.of(self._physics, self._world.picture_size)
        self._forecasts = Forecasts(has_band=False)
        self._latest_ghost: tuple[Step, Floats | None] | None = None
        self._shove_direction = _RIGHTWARD
        self._shove_versions = range(0)

    def draw(self, surface: pygame.Surface, unit: float) -> None:
        width, height = surface.get_size()
        top = 0
        if self.run.knowledge.learned is not None:
            top = min(round(_LEGEND_HEIGHT * unit), height // 2)
            _draw_legend(surface, pygame.Rect(0, 0, width, top), unit)
        self._draw_scene(surface.subsurface(0, top, width, height - top), unit)

    def handle(self, event: pygame.Event) -> None:
        state = self._world.state
        if state is None:
            return
        if event.type == pygame.KEYDOWN and event.key in _SHOVE_KEYS:
            self._shove(state, _SHOVE_KEYS[event.key])
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            cart, _ = self._scene.pivot(state[0])
            if event.pos[0] < cart:
                self._shove(state, _RIGHTWARD)
            else:
                self._shove(state, _LEFTWARD)

    def facts(self) -> list[tuple[str, str]]:
        if self.run.knowledge.learned is None:
            return []
        title = "Forecast angle"
        ghost = self._ghost()
        if ghost is None:
            return [(title, "")]
        error = math.remainder(ghost[ANGLE] - self._state()[ANGLE], math.tau)
        return [(title, f"{math.degrees(abs(error)):.2f}° off")]

    def _state(self) -> Floats:
        """The episode's latest or, before there is one, a first state."""
        steps = self.run.episode.steps
        if not steps:
            return self._first_state
        return np.array(steps[-1].observation, float)

    def _force(self) -> float:
        steps = self.run.episode.steps
        if not steps or steps[-1].action is None:
            return 0.0
        return float(force_of(self._physics.constants, float(np.ravel(steps[-1].action)[0])))

    def _shove(self, state: Floats, direction: int) -> None:
        run = self.run
        # A shove during training would put a step into the data that no physics explains.
        if run.training or not run.episode.steps or run.episode.over:
            return
        state[SPIN] += _SHOVE_STRENGTH * direction * typical_spin(self._physics)
        self._world.state = state
        run.replace_observation(state.astype(np.float32))
        self._shove_direction = direction
        self._shove_versions = range(run.version, run.version + _SHOVE_STEPS)

    def _ghost(self) -> Floats | None:
        """Where the learned model, on its own since its forecast began, expected the cart and pole to be by now."""
        steps = self.run.episode.steps
        if not steps:
            return None
        if self._latest_ghost is None or self._latest_ghost[0] is not steps[-1]:
            self._latest_ghost = (steps[-1], self._forecast_state())
        return self._latest_ghost[1]

    def _forecast_state(self) -> Floats | None:
        episode = self.run.episode
        for leg in self._forecasts.since(episode, latest_start(episode)):
            if leg.start + len(leg.band.centre) > episode.length:
                return np.asarray(leg.band.centre[-1])
        return None

    def _draw_scene(self, surface: pygame.Surface, unit: float) -> None:
        state = self._state()
        self._scene = drawing.Scene.of(self._physics, surface.get_size())
        drawing.draw(surface, self._physics, state, self._force(), self._ghost())
        if self.run.version in self._shove_versions:
            x, y = self._scene.along(self._scene.pivot(state[0]), state[ANGLE], _SHOVE_HEIGHT)
            tail = x - _SHOVE_TAIL * unit * self._shove_direction
            tip = x - _SHOVE_TIP * unit * self._shove_direction
            shapes.arrow(surface, style.RED, (tail, y), (tip, y), _SHOVE_WIDTH * unit)


def _draw_legend(surface: pygame.Surface, row: pygame.Rect, unit: float) -> None:
    surface.fill(style.WHITE, row)
    row = row.inflate(-2 * _LEGEND_MARGIN * unit, 0)
    entry = Entry(f"Its model's forecast, begun anew every {HORIZON} steps", style.PINK)
    if legends.width(entry, unit) > row.width:
        entry = Entry("Its model's forecast", style.PINK)
    legends.paint(surface, row, row.left, [entry], unit)
