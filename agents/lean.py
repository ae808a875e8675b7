"""A hand-written controller for the inverted pendulum: push the way the pole is about to lean."""

from dataclasses import dataclass

import gymnasium
import numpy as np

ACCESS = "samples"
STEPS = 0


@dataclass(frozen=True)
class Lean:
    """Weights on (x, x_dot, theta, theta_dot)."""

    weights: tuple[float, ...]

    def predict(self, observation: np.ndarray) -> tuple[int, None]:
        return int(np.dot(self.weights, observation) > 0), None


def train(env: gymnasium.Env, steps: int, seed: int, centring: float = 0.1) -> Lean:
    """There is nothing to learn. With `centring` 0 the pole stays up, but the cart drifts away."""
    return Lean((centring, 3 * centring, 3.0, 1.0))
