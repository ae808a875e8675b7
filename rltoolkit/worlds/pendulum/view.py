"""The pendulum: the scene, traces of its state, a slice of the agent's values, and a learned model's ghost."""

from collections import deque
from typing import Any

import numpy as np
import pygame

from rltoolkit.agents.trained.base import Agent
from rltoolkit.agents.trained.continuous import ContinuousAgent
from rltoolkit.agents.trained.foreign import ForeignAgent
from rltoolkit.agents.trained.table import TableAgent
from rltoolkit.agents.trained.uniform import RandomAgent
from rltoolkit.core.arrays import Floats
from rltoolkit.drawing import charts, shapes, style
from rltoolkit.drawing.style import text
from rltoolkit.drawing.window import surface_of
from rltoolkit.learning.learned_simulator import LearnedSimulator
from rltoolkit.viewer.lane import Lane
from rltoolkit.viewer.view import View
from rltoolkit.worlds.pendulum import drawing
from rltoolkit.worlds.pendulum.env import InvertedPendulum
from rltoolkit.worlds.pendulum.physics import force_of

# The ghost runs on its model alone, under the real actions, and rejoins the real pendulum this often.
_GHOST_STEPS = 25
_TRACES = (("x", "m", 1.0), ("speed", "m/s", 1.0), ("angle", "°", 180 / np.pi), ("spin", "°/s", 180 / np.pi))
_SLICE = 33, 27


class PendulumView(View):
    keys = (
        ("← →", "shove the pole, or push the cart when you play"),
        ("Click", "shove the pole away from the pointer"),
    )

    def __init__(self, lane: Lane) -> None:
        super().__init__(lane)
        assert isinstance(lane.env.unwrapped, InvertedPendulum)
        self.world, self.physics = lane.env.unwrapped, lane.env.unwrapped.physics
        # The spin that would just carry the pole from its limit back to upright.
        self._spin = self.physics.angle_limit * np.sqrt(
            max(self.physics.gravity, 1) / (4 / 3 * self.physics.half_length)
        )
        self._ghosts: deque[Floats] = deque(maxlen=300)
        self._followed: tuple[Any, int] = None, 0
        self._slice: tuple[Any, pygame.Surface | None] = None, None
        self._shoved: tuple[int, int] = -99, 0
        self._scene = drawing.Scene.of(self.physics, (600, 400))

    def draw(self, surface: pygame.Surface, unit: float) -> None:
        steps, (width, height) = self.lane.episode.steps, surface.get_size()
        states = np.array([step.observation for step in steps] or [np.zeros(4)], float)
        action, ghost = steps[-1].action if steps else None, self._ghost(states)
        top = surface.subsurface(0, 0, width, round(0.58 * height))
        self._scene, force = drawing.Scene.of(self.physics, top.get_size()), 0.0
        if action is not None:
            force = force_of(self.physics.constants, float(np.ravel(action)[0]))
        drawing.draw(top, self.physics, states[-1], force, ghost)
        if ghost is not None:
            shapes.disc(top, style.PINK, (22 * unit, 22 * unit), 5 * unit)
            text(
                top,
                f"The learned simulator's forecast, restarted every {_GHOST_STEPS} steps",
                13 * unit,
                style.MUTED,
                width=width - 40 * unit,
                midleft=(34 * unit, 22 * unit),
            )
        if 0 <= self.lane.version - self._shoved[0] < 15:
            x, y = self._scene.along(self._scene.pivot(states[-1, 0]), states[-1, 2], 0.85)
            shapes.arrow(
                top, style.RED, (x - 70 * unit * self._shoved[1], y), (x - 12 * unit * self._shoved[1], y), 6 * unit
            )
        surface.fill(style.WHITE, (0, top.get_height(), width, height))
        below = pygame.Rect(0, top.get_height(), width, height - top.get_height()).inflate(-28 * unit, -20 * unit)
        left = pygame.Rect(below.topleft, (0.56 * below.width, below.height))
        self._draw_traces(surface, left, states, unit)
        self._draw_slice(
            surface,
            pygame.Rect(left.right + 20 * unit, below.y, below.width - left.width - 20 * unit, below.height),
            states[-1],
            unit,
        )

    def handle(self, event: pygame.Event) -> None:
        if event.type == pygame.KEYDOWN and event.key in (pygame.K_LEFT, pygame.K_RIGHT):
            self._shove(1 if event.key == pygame.K_RIGHT else -1)
        elif (
            event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT and self.world.state is not None
        ):
            self._shove(1 if event.pos[0] < self._scene.pivot(self.world.state[0])[0] else -1)

    def facts(self) -> list[tuple[str, str]]:
        if not self._ghosts:
            return []
        real = np.array([step.observation[2] for step in self.lane.episode.steps])[-len(self._ghosts) :]
        error = np.degrees(np.abs(np.array(self._ghosts)[-len(real) :, 2] - real).max())
        return [("Worst angle forecast", f"{error:.2f}° off")]

    def _shove(self, direction: int) -> None:
        lane = self.lane
        # A shove during training would put a step into the data that no physics explains.
        if lane.feed is None and lane.episode.steps and not lane.episode.over:
            self.world.state = self.world.state + np.array([0, 0, 0, 0.8 * direction * self._spin])
            lane.episode.steps[-1] = lane.episode.steps[-1]._replace(observation=np.float32(self.world.state))
            self._shoved = lane.version, direction
            if self._ghosts:
                self._ghosts[-1] = np.asarray(self.world.state)

    def _ghost(self, states: Floats) -> Floats | None:
        model, episode = self.lane.progress and self.lane.progress.model, self.lane.episode
        if not isinstance(model, LearnedSimulator) or not episode.steps:
            self._ghosts.clear()
            return None
        behind = episode.length - self._followed[1]
        if self._followed[0] is not episode or behind >= len(states) or not self._ghosts:
            behind = min(episode.length % _GHOST_STEPS, len(states) - 1)
            self._ghosts = deque([states[-1 - behind]], maxlen=300)
        for back in reversed(range(behind)):
            origin = states[-2 - back] if (episode.length - back - 1) % _GHOST_STEPS == 0 else self._ghosts[-1]
            self._ghosts.append(
                model.predict(origin[None], np.array([episode.steps[-1 - back].action]))[0].clip(-1e3, 1e3)
            )
        self._followed = episode, episode.length
        return self._ghosts[-1]

    def _draw_traces(self, surface: pygame.Surface, rect: pygame.Rect, states: Floats, unit: float) -> None:
        floors = 0.1 * self.physics.x_limit, 1.0, 0.5 * self.physics.angle_limit, 2 * self._spin
        ghosts, times = np.array(self._ghosts)[-len(states) :], np.arange(len(states))
        for axis, (name, symbol, factor) in enumerate(_TRACES):
            row = pygame.Rect(rect.x, rect.y + axis * rect.height / 4, rect.width, rect.height / 4).inflate(
                0, -6 * unit
            )
            plot = pygame.Rect(row.x + 84 * unit, row.y, row.width - 84 * unit, row.height)
            text(surface, name, 12 * unit, style.MUTED, bottomleft=(row.x, row.centery))
            text(surface, f"{style.short(factor * states[-1, axis])} {symbol}", 13 * unit, topleft=(row.x, row.centery))
            shapes.box(surface, plot, style.PAPER, None, 4)
            pygame.draw.line(surface, style.RULE, plot.midleft, plot.midright)
            reach = floors[axis] * 2.0 ** np.ceil(np.log2(max(np.abs(states[:, axis]).max() / floors[axis], 1)))
            if len(ghosts):
                charts.trace(
                    surface,
                    plot,
                    times[-len(ghosts) :],
                    ghosts[:, axis],
                    (0, max(times[-1], 100), -reach, reach),
                    style.PINK,
                )
            charts.trace(surface, plot, times, states[:, axis], (0, max(times[-1], 100), -reach, reach), style.BLUE)

    def _draw_slice(self, surface: pygame.Surface, rect: pygame.Rect, state: Floats, unit: float) -> None:
        plot, agent = (
            pygame.Rect(rect.x + 18 * unit, rect.y + 22 * unit, rect.width - 18 * unit, rect.height - 40 * unit),
            self.lane.agent,
        )
        if plot.width < 20 or plot.height < 20:
            return
        reach = np.array([self.physics.angle_limit, 2.5 * self._spin])
        if self._slice[0] != (key := (agent, plot.size, self.lane.version // 5)):
            self._slice = (
                key,
                None
                if agent is None or isinstance(agent, RandomAgent | ForeignAgent)
                else _slice(agent, state, reach, plot.size),
            )
        shapes.box(surface, plot, style.PAPER, None, 4)
        if self._slice[1] is None:
            text(surface, "No values to show", 12 * unit, style.MUTED, midtop=(plot.centerx, plot.top + 8))
        else:
            surface.blit(self._slice[1], plot)
        text(
            surface,
            "Value (blue is better) and push",
            12 * unit,
            style.MUTED,
            width=plot.width,
            topleft=(plot.x, rect.y),
        )
        text(surface, "angle →", 11 * unit, style.MUTED, midtop=(plot.centerx, plot.bottom + 3))
        label = pygame.transform.rotate(style.font(round(11 * unit)).render("spin →", True, style.MUTED), 90)
        surface.blit(label, label.get_rect(midright=(plot.left - 3, plot.centery)))
        across, up = np.clip(state[2:] / reach, -1, 1) / 2
        for colour, radius in ((style.INK, 7), (style.AMBER, 5)):
            shapes.disc(
                surface, colour, (plot.centerx + across * plot.width, plot.centery - up * plot.height), radius * unit
            )


def _slice(agent: Agent, state: Floats, reach: Floats, size: tuple[int, int]) -> pygame.Surface:
    """Values and actions over angle and spin, with the cart as it is now."""
    columns, rows = _SLICE
    states = np.tile(state, (rows, columns, 1))
    states[..., 2], states[..., 3] = (
        np.linspace(-1, 1, columns) * reach[0],
        np.linspace(1, -1, rows)[:, None] * reach[1],
    )
    values = np.zeros(rows * columns)
    if isinstance(agent, ContinuousAgent) and agent.value is not None:
        values = agent.value(states.reshape(-1, 4))
    elif isinstance(agent, TableAgent) and agent.values is not None:
        values = agent.values[agent.indexer.many(states.reshape(-1, 4))]
    # Squaring spends more of the colours on the best values, where the agent lives.
    colours = style.heat(np.square(values.reshape(rows, columns) - values.min()), 0, float(np.ptp(values)) ** 2)
    picture, marked = (pygame.transform.smoothscale(surface_of(colours), size), (slice(1, None, 3), slice(1, None, 3)))
    actions = np.reshape(agent.predict(states[marked].reshape(-1, 4).astype(np.float32))[0], (rows // 3, columns // 3))
    pushes = 2.0 * actions - 1 if actions.dtype.kind in "iu" else actions
    for (row, column), push in np.ndenumerate(pushes):
        x, y, half = (
            (column + 0.5) * 3 * size[0] / columns,
            (row + 0.5) * 3 * size[1] / rows,
            push * 0.6 * size[0] / columns,
        )
        corners = [(x - half, y - abs(half)), (x + half, y), (x - half, y + abs(half))]
        pygame.draw.aalines(picture, style.legible_on(colours[marked][row, column]), False, corners)
    return picture
