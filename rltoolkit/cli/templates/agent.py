"""An agent for finite worlds: Q-learning, written out."""

from collections.abc import Iterator
from typing import Any

import numpy as np

ACCESS = "samples"  # What it uses, for benchmarks: samples, known reward, simulator or model.
STEPS = 30_000  # Its default budget.


def train(env: Any, steps: int, seed: int, rate: float = 0.1, discount: float = 0.99) -> Iterator[Any]:
    """Yield the agent so far as it learns: a Q table, as here, or any object with `predict`.

    Options arrive as keywords: --param rate=0.5.
    """
    rng = np.random.default_rng(seed)
    q = np.zeros((env.observation_space.n, env.action_space.n))
    state, _ = env.reset()
    for step in range(1, steps + 1):
        exploring = rng.random() < max(1 - 2 * step / steps, 0.1)
        action = int(rng.integers(q.shape[1]) if exploring else q[state].argmax())
        after, reward, terminated, truncated, _ = env.step(action)
        q[state, action] += rate * (reward + (0 if terminated else discount * q[after].max()) - q[state, action])
        state = env.reset()[0] if terminated or truncated else after
        if step % 100 == 0 or step == steps:
            yield q
