"""The grid world: values, arrows, the robot, and the tools to edit it."""

import itertools
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pygame

from rltoolkit.agents.trained.base import Progress
from rltoolkit.agents.trained.foreign import ForeignAgent
from rltoolkit.agents.trained.table import TableAgent
from rltoolkit.agents.trained.uniform import RandomAgent
from rltoolkit.core.errors import InputError
from rltoolkit.drawing import charts, shapes, style
from rltoolkit.drawing.shapes import Point
from rltoolkit.files import output
from rltoolkit.solvers.solution import q_values, tied
from rltoolkit.viewer.lane import Lane
from rltoolkit.viewer.view import Button, View
from rltoolkit.worlds.grid import building
from rltoolkit.worlds.grid.drawing import Camera, Knowledge, draw_cells, draw_robot
from rltoolkit.worlds.grid.env import GridWorld
from rltoolkit.worlds.grid.rules import MOVES, Cell, Grid

_TOOLS = {
    "Wall": (Cell.WALL, 0.0),
    "+1": (Cell.EXIT, 1.0),
    "−1": (Cell.EXIT, -1.0),
    "Start": (Cell.START, 0.0),
    "Pan": None,
}
_LAYERS = ("Values", "Q-values", "Policy", "Map")
_NOTCHES = {
    "discount": (0, 0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99, 0.999, 1),
    "slip": (0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1),
    "step_reward": (-2, -1, -0.5, -0.2, -0.1, -0.04, -0.02, -0.01, 0, 0.01, 0.1),
}
_ARROW_KEYS = (pygame.K_UP, pygame.K_RIGHT, pygame.K_DOWN, pygame.K_LEFT)


class GridView(View):
    """`edit(grid)` asks for the world to be replaced, and `say(words)` tells the user something."""

    keys = (
        ("↑ → ↓ ←", "move, when you play"),
        ("V", "values, Q-values, policy or map"),
        ("1-5, click", "wall, +1, −1, start or pan"),
        ("D  L  W", "raise discount, slip, step reward (Shift lowers)"),
        ("M", "save the map"),
        ("Wheel, right drag, F", "zoom, pan, fit"),
    )
    turn_based = True

    def __init__(self, lane: Lane, edit: Callable[[Grid], None], say: Callable[[str], None]) -> None:
        super().__init__(lane)
        self._edit, self._say = edit, say
        self.rate = max(2.5, max(self.grid.cells.shape) / 4)
        self.layer, self.tool = _LAYERS[0], "Wall" if self.grid.cells.size <= 10_000 else "Pan"
        self._moved: Camera | None = None
        self._size, self._brush = (1, 1), None
        self._known: tuple[Any, Knowledge] | None = None
        self._still: tuple[Any, pygame.Surface] | None = None

    @property
    def grid(self) -> Grid:
        world = self.lane.env.unwrapped
        assert isinstance(world, GridWorld)
        return world.grid

    @property
    def camera(self) -> Camera:
        return self._moved or self._fitted

    @property
    def _fitted(self) -> Camera:
        camera = Camera.fitting(self.grid, (self._size[0] - 24, self._size[1] - 16), self._size[1] / 2)
        return replace(camera, left=camera.left + 12, top=camera.top + 12)

    def draw(self, surface: pygame.Surface, unit: float) -> None:
        area = surface.subsurface(0, 0, surface.get_width(), max(surface.get_height() - round(34 * unit), 1))
        self._size, known = area.get_size(), self._knowledge()
        key = known, self.camera, self._size
        if self._still is None or self._still[0] != key:
            self._still = key, area.copy()
            draw_cells(self._still[1], self.camera, known, self.layer == "Q-values")
        surface.fill(style.WHITE, (0, area.get_height(), *surface.get_size()))
        area.blit(self._still[1], (0, 0))
        if known.values is not None:
            width = min(380 * unit, area.get_width())
            charts.legend(
                surface,
                pygame.Rect((area.get_width() - width) / 2, area.get_height(), width, 34 * unit),
                *known.range,
                unit,
            )
        self._draw_walk(area)

    def handle(self, event: pygame.Event) -> None:
        if event.type == pygame.KEYDOWN:
            self._key(event.key, -1 if event.mod & pygame.KMOD_SHIFT else 1)
        elif event.type == pygame.MOUSEWHEEL:
            side = min(self.camera.side * 1.25**event.y, max(240, self._fitted.side))
            self._moved = self.camera.zoomed(event.pos, side) if side > self._fitted.side else None
        elif event.type == pygame.MOUSEMOTION and (any(event.buttons[1:]) or (event.buttons[0] and self.tool == "Pan")):
            self._moved = replace(self.camera, left=self.camera.left + event.rel[0], top=self.camera.top + event.rel[1])
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            self._paint(event.pos, first=True)
        elif event.type == pygame.MOUSEMOTION and event.buttons[0] and self.tool == "Wall":
            self._paint(event.pos, first=False)

    def buttons(self) -> list[list[Button]]:
        rows = [
            [Button(layer, partial(setattr, self, "layer", layer), layer == self.layer) for layer in _LAYERS],
            [Button(tool, partial(setattr, self, "tool", tool), tool == self.tool) for tool in _TOOLS],
        ]
        for rule in _NOTCHES:
            label = f"{rule.replace('_', ' ').capitalize()}  {getattr(self.grid, rule):g}".replace("-", "−")
            rows.append(
                [Button(label), Button("−", partial(self._turn, rule, -1)), Button("+", partial(self._turn, rule, 1))]
            )
        return rows

    def action_for(self, key: int | None) -> Any:
        return _ARROW_KEYS.index(key) if key in _ARROW_KEYS else None

    def _key(self, key: int, direction: int) -> None:
        rules = {pygame.K_d: "discount", pygame.K_l: "slip", pygame.K_w: "step_reward"}
        if key in rules:
            self._turn(rules[key], direction)
        elif key in (pygame.K_v, pygame.K_q):
            self.layer = (
                "Q-values"
                if key == pygame.K_q and self.layer != "Q-values"
                else _LAYERS[(_LAYERS.index(self.layer) + (1 if key == pygame.K_v else -1)) % 4]
            )
        elif 0 <= key - pygame.K_1 < len(_TOOLS):
            self.tool = list(_TOOLS)[key - pygame.K_1]
        elif key == pygame.K_f:
            self._moved = None
        elif key == pygame.K_m:
            building.save_world(self.grid, path := output.writable(output.unused(Path("world.toml"))))
            self._say(f"Saved {path}")

    def _turn(self, rule: str, direction: int) -> None:
        beyond = [
            notch for notch in _NOTCHES[rule][::direction] if direction * (notch - getattr(self.grid, rule)) > 1e-12
        ]
        if beyond:
            self._edit(replace(self.grid, **{rule: beyond[0]}))  # type: ignore[arg-type]

    def _paint(self, point: Point, first: bool) -> None:
        """A click puts the tool's kind of cell there, or clears it if it is there already. A drag does as it began."""
        grid, tool, (row, column) = self.grid, _TOOLS[self.tool], self.camera.cell_at(point)
        if tool is None or not (0 <= row < grid.height and 0 <= column < grid.width):
            return
        there = Cell(grid.cells[row, column]), float(grid.payouts[row, column])
        self._brush = ((Cell.FREE, 0.0) if there == tool else tool) if first else self._brush  # type: ignore[assignment]
        if self._brush and there != self._brush and (first or there[0] in (Cell.FREE, Cell.WALL)):
            try:
                self._edit(grid.painted(row * grid.width + column, *self._brush))
            except InputError as error:
                self._say(str(error))

    def _knowledge(self) -> Knowledge:
        key = id(self.lane.progress), self.grid, self.layer
        if self._known is None or self._known[0][:3] != key:
            known = knowledge(self.grid, self.lane.progress if self.layer != "Map" else None)
            self._known = ((*key, self.lane.progress), replace(known, values=None) if self.layer == "Policy" else known)
        return self._known[1]

    def _draw_walk(self, surface: pygame.Surface) -> None:
        steps, grid, camera = (list(self.lane.episode.steps)[-max(12, int(3 * self.rate)) :], self.grid, self.camera)
        if not steps:
            return
        # In a large cell the robot keeps to a corner, which leaves the number and the arrows clear.
        aside = 0.27 if camera.side >= 38 and self.layer == "Values" else 0.0
        cells = (divmod(step.observation, grid.width) for step in steps)
        points = [pygame.Vector2(camera.centre(row + aside, column - aside)) for row, column in cells]
        if len(steps) > 1:
            last, before, share = (
                steps[-1],
                points[-2],
                min(self.lane.phase / 0.7, 1) if self.rate < 8 else min(self.lane.phase, 1),
            )
            eased, heading = (
                share * share * (3 - 2 * share) if self.rate < 8 else share,
                pygame.Vector2(MOVES[last.action][::-1]),
            )
            leaving = grid.cells.flat[steps[-2].observation] == Cell.EXIT
            # A blocked move shows as a bump against the wall.
            bump = heading * 0.14 * camera.side * np.sin(np.pi * share) * (points[-1] == before and not leaving)
            points[-1] = before.lerp(points[-1], eased) + bump
            self._draw_trail(surface, points)
            if grid.slip and last.observation != grid.intended(steps[-2].observation, last.action) and camera.side > 14:
                start, end = before + heading * 0.26 * camera.side, before + heading * 0.62 * camera.side
                shapes.arrow(surface, style.RED, (start.x, start.y), (end.x, end.y), max(camera.side / 24, 2))
                tag = (
                    pygame.Rect(0, 0, 62, 22)
                    .move(points[-1].x - 31, points[-1].y - 0.26 * camera.side - 26)
                    .clamp(surface.get_rect())
                )
                shapes.box(surface, tag, style.RED, None, 11)
                style.text(surface, "slipped", 12, style.WHITE, True, center=tag.center)
        draw_robot(
            surface, (points[-1].x, points[-1].y), camera.side * (0.6 if self.layer == "Q-values" else 1 - aside)
        )

    def _draw_trail(self, surface: pygame.Surface, points: list[pygame.Vector2]) -> None:
        side = self.camera.side
        for start, end in itertools.pairwise(points):
            if start.distance_to(end) < 3.5 * side and surface.get_rect().inflate(side, side).collidepoint(start):
                shapes.line(surface, style.AMBER, (start.x, start.y), (end.x, end.y), max(side / 36, 2))
                shapes.disc(surface, style.AMBER, (start.x, start.y), side / 26)


def knowledge(grid: Grid, progress: Progress | None) -> Knowledge:
    """What an agent knows of each cell. Its own action is always shown, with any that its Q-values tie with it."""
    if progress is None or isinstance(agent := progress.agent, RandomAgent | ForeignAgent):
        return Knowledge(grid)
    states = np.arange(grid.cells.size)
    if not isinstance(agent, TableAgent):
        return Knowledge(grid, None, np.eye(4, dtype=np.bool_)[agent.predict(states)[0]])
    taken = agent.policy > 0 if agent.policy.ndim == 2 else np.eye(4, dtype=np.bool_)[agent.policy]
    q = agent.q_values
    if q is None and agent.values is not None:
        q = q_values(grid.mdp if progress.model is None else progress.model, agent.values)
    if q is not None and agent.policy.ndim == 1:
        best = tied(grid.mdp, q, 1e-9 * float(np.ptp(style.value_range(q))))
        taken |= best & best[states, agent.policy, None]
    return Knowledge(grid, agent.values, taken, q)
