"""What every kind of picture of a lane can do, and the view of an environment that draws itself."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pygame
from gymnasium import spaces

from rltoolkit.agents.trained.table import TableAgent
from rltoolkit.core.errors import InputError
from rltoolkit.drawing import charts, plain, style
from rltoolkit.drawing.style import text
from rltoolkit.drawing.window import surface_of
from rltoolkit.envs.native.base import NativeEnv
from rltoolkit.envs.native.finite import FiniteEnv
from rltoolkit.envs.sampling import flattened
from rltoolkit.envs.spaces.indexing import Indexer, digits
from rltoolkit.simulation.simulator import action_grid
from rltoolkit.viewer.lane import Lane


class Button(NamedTuple):
    """A control. One with no `press` is a label."""

    words: str
    press: Callable[[], object] | None = None
    lit: bool = False


class View:
    """Shows a lane. `rate` is its steps a second; a `turn_based` one waits for a person's key."""

    keys: Sequence[tuple[str, str]] = (("← →  or  0-9", "actions, when you play"),)
    turn_based = False

    def __init__(self, lane: Lane) -> None:
        self.lane, self.rect = lane, pygame.Rect()
        self.rate: float = lane.env.metadata.get("render_fps") or 30

    def draw(self, surface: pygame.Surface, unit: float) -> None:
        raise NotImplementedError

    def handle(self, event: pygame.Event) -> None:
        """A key, or the mouse in this view's own coordinates."""

    def buttons(self) -> list[list[Button]]:
        return []

    def facts(self) -> list[tuple[str, str]]:
        return []

    def action_for(self, key: int | None) -> Any:
        """The action that a person's key asks for, if any. None as the key asks for the idle action."""
        space = self.lane.env.action_space
        try:
            actions = action_grid(space, 3)
        except InputError:
            return None
        ordered = (
            actions.tolist()
            if isinstance(space, spaces.Discrete)
            else list(np.unique(actions, axis=0).astype(space.dtype))
        )
        if key is None:
            return (
                None
                if self.turn_based
                else ordered[len(ordered) // 2 if len(ordered) % 2 else self.lane.episode.length % 2 * -1]
            )
        choices = {pygame.K_LEFT: 0, pygame.K_RIGHT: -1} | {
            pygame.K_0 + digit: digit for digit in range(min(len(ordered), 10))
        }
        return ordered[choices[key]] if key in choices else None


class PictureView(View):
    """The environment's own picture or, if it has none, its states as tiles or its coordinates as traces."""

    def __init__(self, lane: Lane) -> None:
        super().__init__(lane)
        inner = lane.env.unwrapped
        self._finite = self.turn_based = digits(lane.env.observation_space) is not None
        self.rate = min(self.rate, 3) if self._finite else self.rate
        own = getattr(inner, "draw", None) or getattr(getattr(inner, "simulator", None), "draw", None)
        self._renders = (
            bool(own) if isinstance(inner, NativeEnv) else "rgb_array" in inner.metadata.get("render_modes", ())
        )
        self._picture: pygame.Surface | None = None
        self._version = -1

    def draw(self, surface: pygame.Surface, unit: float) -> None:
        surface.fill(style.WHITE)
        lane = self.lane
        if self._renders:
            if lane.episode.steps and not lane.busy and self._version != lane.version:
                self._picture, self._version = self._render(), lane.version
            if self._picture is not None:
                place = self._picture.get_rect().fit(surface.get_rect())
                surface.blit(pygame.transform.smoothscale(self._picture, place.size), place)
        elif self._finite:
            self._draw_states(surface)
        elif lane.episode.steps:
            self._draw_traces(surface, unit)

    def facts(self) -> list[tuple[str, str]]:
        steps, inner = self.lane.episode.steps, self.lane.env.unwrapped
        if not steps or steps[-1].action is None:
            return [("Last action", "")]
        action = (
            inner.mdp.action_labels[steps[-1].action] if isinstance(inner, FiniteEnv) else np.round(steps[-1].action, 2)
        )
        return [("Last action", str(action))]

    def _render(self) -> pygame.Surface | None:
        inner = self.lane.env.unwrapped
        before, inner.render_mode = inner.render_mode, "rgb_array"
        # Gymnasium's environments call pygame.init, which would start the audio too.
        start_all, pygame.init = pygame.init, _start_fonts
        try:
            frame = inner.render()
        finally:
            inner.render_mode, pygame.init = before, start_all
        self._renders = isinstance(frame, np.ndarray)
        return (
            surface_of(np.atleast_3d(frame)[..., :3] * np.ones(3, np.uint8)) if isinstance(frame, np.ndarray) else None
        )

    def _draw_states(self, surface: pygame.Surface) -> None:
        env, agent, steps = self.lane.env, self.lane.agent, self.lane.episode.steps
        indexer = Indexer(env.observation_space)
        state, table = (
            indexer.one(steps[-1].observation) if steps else 0,
            agent if isinstance(agent, TableAgent) else None,
        )
        values, policy = (table.values, table.policy if table.policy.ndim == 1 else None) if table else (None, None)
        if isinstance(env.unwrapped, FiniteEnv):
            mdp = env.unwrapped.mdp
            plain.draw_model(
                surface, mdp, state, values, None if policy is None else np.where(mdp.terminal, -1, policy)
            )
        else:
            plain.draw_states(
                surface, _Observations(indexer), table.actions.tolist() if table else (), state, values, policy
            )

    def _draw_traces(self, surface: pygame.Surface, unit: float) -> None:
        env, steps = self.lane.env, self.lane.episode.steps
        series = flattened(env.observation_space, [step.observation for step in steps])[:, :8].T
        simulator = getattr(env.unwrapped, "simulator", None)
        names = list(
            simulator.names if simulator and simulator.observe is None else (f"observation {axis}" for axis in range(8))
        )[: len(series)]
        acted = [float(np.ravel(step.action)[0]) if step.action is not None else np.nan for step in steps]
        paid = [step.reward if step.action is not None else np.nan for step in steps]
        rows = [*zip(names, series, strict=True), ("action", np.array(acted)), ("reward", np.array(paid))]
        area = surface.get_rect().inflate(-32 * unit, -20 * unit)
        for index, (name, values) in enumerate(rows):
            height = area.height / len(rows)
            plot = pygame.Rect(area.x + 190 * unit, area.y + index * height, area.width - 190 * unit, height).inflate(
                0, -18 * unit
            )
            colour, known, (low, high) = (
                style.SERIES[index % 4],
                np.flatnonzero(np.isfinite(values)),
                style.value_range(values),
            )
            text(surface, name, 14 * unit, colour, True, 130 * unit, bottomleft=(area.x, plot.centery))
            text(surface, f"{values[-1]:.4g}" * bool(len(known)), 14 * unit, topleft=(area.x, plot.centery))
            for value, y in ((high, plot.top), (low, plot.bottom)):
                pygame.draw.line(surface, style.RULE, (plot.left, y), (plot.right, y))
                text(
                    surface,
                    f"{value:.3g}",
                    11 * unit,
                    style.MUTED,
                    midright=(plot.left - 6, y + (3 if y == plot.top else -3)),
                )
            charts.trace(surface, plot, known, values[known], (0, min(self.lane.limit, 299), low, high), colour)


def _start_fonts() -> tuple[int, int]:
    pygame.font.init()
    return 1, 0


class _Observations(Sequence[Any]):
    def __init__(self, indexer: Indexer) -> None:
        self._indexer = indexer

    def __len__(self) -> int:
        return self._indexer.size

    def __getitem__(self, number: Any) -> Any:
        return self._indexer.observation(number)
