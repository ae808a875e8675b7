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
    state, info = env.reset()
    for step in range(1, steps + 1):
        choices = available(info, env)
        exploring = rng.random() < max(1 - 2 * step / steps, 0.1)
        action = int(rng.choice(choices) if exploring else choices[q[state, choices].argmax()])
        after, reward, terminated, truncated, info = env.step(action)
        ahead = 0 if terminated else q[after, available(info, env)].max()
        q[state, action] += rate * (reward + discount * ahead - q[state, action])
        state, info = env.reset() if terminated or truncated else (after, info)
        if step % 100 == 0 or step == steps:
            yield q


def available(info: dict[str, Any], env: Any) -> Any:
    """The actions that may be taken now. An environment that rules some out says so in `info`."""
    return np.flatnonzero(info.get("action_mask", np.ones(env.action_space.n)))
