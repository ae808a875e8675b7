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
    state = notice(q, *env.reset())
    for step in range(1, steps + 1):
        exploring = rng.random() < 0.2
        choices = np.flatnonzero(q[state] > -np.inf if exploring else q[state] == q[state].max())
        action = int(choices[rng.integers(len(choices))])
        after, reward, terminated, truncated, info = env.step(action)
        notice(q, after, info)
        memory.append((state, action, reward, after, terminated))
        for index in (-1, *rng.integers(len(memory), size=replays)):
            s, a, r, s2, ended = memory[index]
            if q[s, a] > -np.inf:  # A later mask may have ruled it out.
                q[s, a] += rate * (r + (0 if ended else discount * q[s2].max()) - q[s, a])
        state = notice(q, *env.reset()) if terminated or truncated else after
        if step % 20 == 0 or step == steps:
            yield q


def notice(q: Any, state: int, info: dict[str, Any]) -> int:
    """Give each action that is not available in `state` the value -inf, so that no maximum ever picks it."""
    mask = np.asarray(info.get("action_mask", ()), bool)
    if mask.any():
        q[state] = np.where(mask, np.nan_to_num(q[state], neginf=0), -np.inf)
    return state
