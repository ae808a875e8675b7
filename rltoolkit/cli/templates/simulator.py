"""A continuous problem: push a puck to a target, and hold it there."""

from typing import Any

import numpy as np
from gymnasium import spaces

import rltoolkit as rl


def make(target: float = 1.0, drag: float = 0.3) -> rl.Simulator:
    """Options arrive as keywords: --set target=2."""

    def step(states: Any, actions: Any, rng: np.random.Generator) -> tuple[Any, Any, Any]:
        """States are (n, 2) and actions (n, 1). Returns next states, rewards, and whether each episode ends."""
        position, speed = states.T
        push = actions[:, 0]
        speed = speed + 0.1 * (push - drag * speed)
        position = position + 0.1 * speed
        rewards = -((position - target) ** 2) - 0.1 * push**2
        return np.column_stack([position, speed]), rewards, np.zeros(len(states), bool)

    return rl.Simulator(
        step,
        actions=spaces.Box(-1, 1, (1,)),
        start=lambda count, rng: rng.uniform(-1, 0, (count, 2)),
        bounds=([-4, -3], [4, 3]),
        names=["position", "speed"],
        max_steps=100,
    )
