"""A Gymnasium environment: walk along an icy corridor to its far end."""

from typing import Any

import gymnasium
from gymnasium import spaces

MAX_STEPS = 100


class Corridor(gymnasium.Env[Any, Any]):
    def __init__(self, length: int, slip: float) -> None:
        self.length, self.slip, self.position = length, slip, 0
        self.observation_space = spaces.Discrete(length)
        self.action_space = spaces.Discrete(2)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)  # This seeds self.np_random. Draw all randomness from that.
        self.position = 0
        return self.position, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        """Returns the observation, the reward, whether the episode ended, whether it was cut short, and info."""
        forward = action == 1 and self.np_random.random() >= self.slip
        self.position = min(max(self.position + (1 if forward else -1), 0), self.length - 1)
        return self.position, -1.0, self.position == self.length - 1, False, {}


def make(length: int = 8, slip: float = 0.1) -> Corridor:
    """Options arrive as keywords: --set length=20."""
    return Corridor(length, slip)
