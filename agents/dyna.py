"""Dyna-Q: Q-learning that also replays remembered steps, for finite worlds."""

from collections.abc import Iterator
from typing import Any

import numpy as np

ACCESS = "samples"
STEPS = 5000


def train(
    env: Any, steps: int, seed: int, replays: int = 10, rate: float = 0.1, discount: float = 0.99
) -> Iterator[Any]:
    """Yields its Q table as it learns, so the viewer can animate it and a benchmark can draw its curve."""
    rng = np.random.default_rng(seed)
    q = np.zeros((env.observation_space.n, env.action_space.n))
    memory = []
    state, _ = env.reset()
    for step in range(1, steps + 1):
        choices = np.flatnonzero((q[state] == q[state].max()) | (rng.random() < 0.2))
        action = int(choices[rng.integers(len(choices))])
        after, reward, terminated, truncated, _ = env.step(action)
        memory.append((state, action, reward, after, terminated))
        for index in (-1, *rng.integers(len(memory), size=replays)):
            s, a, r, s2, ended = memory[index]
            q[s, a] += rate * (r + (0 if ended else discount * q[s2].max()) - q[s, a])
        state = env.reset()[0] if terminated or truncated else after
        if step % 20 == 0 or step == steps:
            yield q
