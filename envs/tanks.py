"""Two water tanks, one draining into the other. Run the pump so that the lower one stays at a set level."""

from typing import Any

import numpy as np
import pygame
from gymnasium import spaces

import rltoolkit as rl

TARGET = 0.5


def reward(levels: Any, pump: Any, next_levels: Any) -> Any:
    return -100 * (next_levels[:, 1] - TARGET) ** 2


def make(noise: float = 0.0) -> rl.Simulator:
    """Levels are in metres. `noise` is the deviation of a random inflow."""

    def step(levels: Any, pump: Any, rng: np.random.Generator) -> tuple[Any, Any, Any]:
        upper_out, lower_out = 0.06 * np.sqrt(levels.clip(0)).T  # Torricelli's law.
        inflow = 0.08 * pump[:, 0] + noise * rng.standard_normal(len(levels))
        after = (levels + np.column_stack([inflow - upper_out, upper_out - lower_out])).clip(0, 1)
        return after, reward(levels, pump, after), np.zeros(len(levels), bool)

    return rl.Simulator(
        step,
        actions=spaces.Box(0, 1, (1,)),
        start=lambda count, rng: rng.uniform(0, 0.3, (count, 2)),
        bounds=(0, 1),
        names=["upper", "lower"],
        max_steps=150,
        reward=reward,  # Stated apart from the physics, so that learned-linear can be told it.
    )


def draw(surface: pygame.Surface, levels: Any) -> None:
    """Optional: without it, the viewer plots the levels."""
    width, height = surface.get_size()
    for index, level in enumerate(levels):
        tank = pygame.Rect((0.18 + 0.34 * index) * width, (0.08 + 0.3 * index) * height, 0.3 * width, 0.54 * height)
        water = round(level * tank.height)
        pygame.draw.rect(surface, "#56b4e9", (tank.left, tank.bottom - water, tank.width, water))
        pygame.draw.lines(
            surface, "#1b2430", False, [tank.topleft, tank.bottomleft, tank.bottomright, tank.topright], 4
        )
    mark = tank.bottom - TARGET * tank.height
    pygame.draw.line(surface, "#d55e00", (tank.left - 12, mark), (tank.right + 12, mark), 3)
