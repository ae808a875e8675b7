"""DeepSea (Osband and others, 2019), where random play needs about 2**size episodes to find the reward."""

import math
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array
from rltoolkit.mdp.model import MDP
from rltoolkit.mdp.titles import Titles
from rltoolkit.worlds.textbook.pictured import Pictured

if TYPE_CHECKING:
    import pygame


def deep_sea(
    size: int = 10, seed: int = 0, slip: float = 0, move_cost: float = 0.01, treasure: float = 1, discount: float = 1.0
) -> MDP:
    """A diver starts at the top left of a square, and sinks one row at each of `size` steps, to the left or the right.

    Going right costs `move_cost / size`, and with probability `slip` it only sinks. Going right from the bottom right
    pays `treasure`. States are labelled (row, column), and `seed` draws which of the two actions is right in each.
    """
    size = checks.whole("size", size)
    slip = checks.number("slip", slip, 0, 1)
    cost = checks.number("move_cost", move_cost) / size
    treasure = checks.number("treasure", treasure)
    checks.memory(size * size, f"A sea of size {size:,}", "Make it smaller.")
    rng = np.random.default_rng(checks.whole("seed", seed, 0))
    right_action = rng.integers(2, size=(size, size), dtype=np.int8)
    last = size - 1

    def step(states: Array, actions: Array, slipped: Array) -> tuple[Array, Array, Array]:
        row, column = states.T
        goes_right = actions == right_action[row, column]
        move = np.where(goes_right, 1 - slipped, -1)
        after = np.column_stack([row + 1, column + move]).clip(0, last)
        return after, goes_right * (treasure * ((row == last) & (column == last)) - cost), row == last

    mdp = MDP.from_dynamics(
        step, shape=(size, size), actions=2, shocks=2, probabilities=[1 - slip, slip], discount=discount, start=0
    )
    return mdp.replace(titles=Titles(("Row", "Column")))


def world(**options: Any) -> Pictured:
    checks.keywords("option", deep_sea, options)
    mdp = deep_sea(**options)
    return Pictured(mdp, partial(_draw, math.isqrt(mdp.n_states)))


def _draw(size: int, surface: "pygame.Surface", state: tuple[int, int]) -> None:
    from rltoolkit.drawing import style
    from rltoolkit.worlds.textbook import drawing

    water = [style.mix(style.SKY, style.BLUE, row / size) for row in range(size)]
    cells = {(row, column): water[row] for row in range(size) for column in range(row + 1)}
    cells[size - 1, size - 1] = style.GREEN
    drawing.board(surface, cells, state)
