"""The view of an environment that offers none: its own picture or else its states as tiles, or traces."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pygame

from rltoolkit.core.arrays import Action, Floats, Observation
from rltoolkit.drawing import charts, lettering, plain, style
from rltoolkit.drawing.lettering import text
from rltoolkit.drawing.run import HISTORY, Run
from rltoolkit.drawing.style import Colour
from rltoolkit.drawing.view import View
from rltoolkit.envs import capabilities, wrappers
from rltoolkit.envs.native.base import NativeEnv
from rltoolkit.envs.playing.sampling import flattened
from rltoolkit.envs.spaces import finite
from rltoolkit.envs.spaces.indexing import Indexer
from rltoolkit.envs.spaces.layout import Layout
from rltoolkit.envs.wrappers import Env
from rltoolkit.viewer import offers, pictures

# Steps a second. Jumps between states are hard to follow any faster.
_FASTEST_FINITE_RATE = 3
_MOST_COORDINATES = 8
# In a picture that is enlarged this many times each pixel is a cell, which smoothing would blur.
_COARSE_ZOOM = 4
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


class PlainView(View):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        env = run.env
        self._finite = finite.is_small(env.observation_space)
        self.turn_based = self._finite
        if self._finite:
            self.rate = min(self.rate, _FASTEST_FINITE_RATE)
        self._mdp = None
        if Layout.of(env).is_ours:
            self._mdp = capabilities.model(env)
        self._names = _coordinate_names(env)
        self._renders = _has_picture(env.unwrapped)
        self._picture: pygame.Surface | None = None
        self._rendered_version = -1

    def draw(self, surface: pygame.Surface, unit: float) -> None:
        surface.fill(style.WHITE)
        if self._renders:
            self._draw_picture(surface)
        elif self._finite:
            self._draw_states(surface)
        elif self.run.episode.steps:
            self._draw_traces(surface, unit)

    def facts(self) -> list[tuple[str, str]]:
        steps = self.run.episode.steps
        if not steps or steps[-1].action is None:
            action = ""
        elif self._mdp is None:
            action = str(np.round(self._numbers_of(steps[-1].action), 2))
        else:
            action = str(self._mdp.action_labels[steps[-1].action])
        return [("Last action", action)]

    def _numbers_of(self, action: Action) -> Any:
        space = self.run.env.action_space
        if finite.parts(space):
            return np.concatenate([np.ravel(value) for value in finite.leaf_values(space, action)])
        return action

    def _draw_picture(self, surface: pygame.Surface) -> None:
        run = self.run
        if run.episode.steps and not run.busy and self._rendered_version != run.version:
            self._picture = pictures.of(run.env.unwrapped)
            self._renders = self._picture is not None
            self._rendered_version = run.version
        if self._picture is not None:
            place = self._picture.get_rect().fit(surface.get_rect())
            is_coarse = place.width >= _COARSE_ZOOM * self._picture.get_width()
            scale = pygame.transform.scale if is_coarse else pygame.transform.smoothscale
            surface.blit(scale(self._picture, place.size), place)

    def _draw_states(self, surface: pygame.Surface) -> None:
        knowledge = self.run.knowledge
        steps = self.run.episode.steps
        indexer = Indexer(self.run.env.observation_space)
        state = 0
        if steps:
            state = indexer.one(steps[-1].observation)
        policy = knowledge.policy
        if policy is not None and policy.ndim != 1:  # A tile has no room for probabilities.
            policy = None
        if self._mdp is None:
            actions = np.asarray(knowledge.actions).tolist()
            plain.draw_states(surface, _Observations(indexer), actions, state, knowledge.values, policy)
            return
        if policy is not None:
            policy = np.where(self._mdp.terminal, -1, policy)
        plain.draw_model(surface, self._mdp, state, knowledge.values, policy)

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
                actions[time] = np.ravel(self._numbers_of(step.action))[0]
                rewards[time] = step.reward
        return [*zip(self._names, observations.T, strict=False), ("action", actions), ("reward", rewards)]


class _Observations(Sequence[Observation]):
    """All those of a finite space, each made only when it is asked for."""

    def __init__(self, indexer: Indexer) -> None:
        self._indexer = indexer

    def __len__(self) -> int:
        return self._indexer.size

    def __getitem__(self, number: Any) -> Observation:
        return self._indexer.observation(number)


def _coordinate_names(env: Env) -> Sequence[str]:
    simulator = capabilities.simulator(env.unwrapped)
    if simulator is not None and simulator.names and simulator.observe is None and offers.passes_through(env):
        return simulator.names[:_MOST_COORDINATES]
    return [f"observation {axis}" for axis in range(_MOST_COORDINATES)]


def _has_picture(world: Env) -> bool:
    """A model's environment always renders, but without a `draw` it shows less than the tiles and traces here do."""
    if not isinstance(world, NativeEnv):
        return "rgb_array" in world.metadata.get("render_modes", ())
    return any(getattr(owner, "draw", None) for owner in (world, capabilities.simulator(world)))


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
