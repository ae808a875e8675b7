"""A robot on a grid."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np

from rltoolkit.core.arrays import Bools
from rltoolkit.envs.capabilities import TextMap
from rltoolkit.envs.native import vector
from rltoolkit.envs.native.finite import FiniteEnv
from rltoolkit.envs.wrappers import Env
from rltoolkit.worlds import catalog
from rltoolkit.worlds.grid import building, maps
from rltoolkit.worlds.grid.rules import Grid

if TYPE_CHECKING:
    import pygame

    from rltoolkit.worlds.grid.view import GridView

# The most that a cell and a picture take, in pixels.
_LARGEST_CELL = 96
_PICTURE_WIDTH = 800
_PICTURE_HEIGHT = 600
# The time limit: enough to visit each open cell a few times, and never very short.
_STEPS_PER_CELL = 4
_FEWEST_STEPS = 200


class GridWorld(FiniteEnv):
    """With no options, the lecture's 4x3 world.

    - Actions: 0 to 3 are north, east, south and west. A move may slip to either side; a blocked one stays put.
    - Observation: the cell, `row * width + column` from the top left.
    - Reward: `step_reward` for each move, and an exit's number for any action in it.
    - Start: an `S` cell or, with none, any free one from which a goal or an exit can be reached.
    - End: acting in an exit, or entering a goal or a hole.

    `map` is a map's text, or a `Grid`. The other options are those of `building.build`.
    """

    constant_attributes = (*FiniteEnv.constant_attributes, "grid")

    def __init__(self, map: str | Grid | None = None, render_mode: str | None = None, **options: Any) -> None:
        self.grid = building.build(map, **options)
        super().__init__(self.grid.mdp, render_mode)
        side = min(_LARGEST_CELL, _PICTURE_WIDTH / self.grid.width, _PICTURE_HEIGHT / self.grid.height)
        self.picture_size = (_even(side * self.grid.width), _even(side * self.grid.height))

    def goal_states(self) -> Bools:
        return self.grid.goals

    def state_name(self, state: int) -> str:
        row, column = divmod(state, self.grid.width)
        return f"row {row}, column {column}"

    def text_map(self) -> TextMap:
        return TextMap(maps.symbols(self.grid), arrows="↑→↓←")

    def paint(self, surface: "pygame.Surface") -> None:
        from rltoolkit.worlds.grid import drawing

        drawing.draw(surface, self.grid, self.state)

    def view(self) -> "type[GridView]":
        """How the viewer shows this world."""
        from rltoolkit.worlds.grid.view import GridView

        return GridView

    def text(self) -> str:
        return maps.to_text(self.grid, robot=self.state)


vector_env = vector.entry_point(GridWorld)


def with_time_limit(grid: Grid, render_mode: str | None, max_episode_steps: int | None) -> Env:
    """The environment of a grid, under this time limit or else one that suits its size."""
    env = GridWorld(grid, render_mode)
    env.spec = replace(gymnasium.spec(catalog.GRID_WORLD), kwargs={"map": grid, "render_mode": render_mode})
    open_cells = int(np.count_nonzero(~grid.terminal))
    return gymnasium.wrappers.TimeLimit(env, max_episode_steps or max(_FEWEST_STEPS, _STEPS_PER_CELL * open_cells))


def _even(pixels: float) -> int:
    """Video needs even sides."""
    return 2 * max(round(pixels / 2), 1)
