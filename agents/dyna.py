"""Dyna-Q: Q-learning that also replays remembered steps, for finite worlds (Sutton and Barto, 8.2)."""

from collections.abc import Iterator

import gymnasium
import numpy as np

ACCESS = "samples"
STEPS = 5000

# The share of random actions. It is high because the budget is small.
EPSILON = 0.2
# Often enough for the viewer to animate the table.
STEPS_PER_REPORT = 20


def train(
    env: gymnasium.Env, steps: int, seed: int, replays: int = 10, rate: float = 0.1, discount: float = 0.99
) -> Iterator[np.ndarray]:
    """Yields its Q table as it learns, so the viewer can animate it and a benchmark can draw its curve."""
    rng = np.random.default_rng(seed)
    q = np.zeros((env.observation_space.n, env.action_space.n))
    memory = []
    state = notice(q, *env.reset())
    for step in range(1, steps + 1):
        action = epsilon_greedy(q[state], rng)
        next_state, reward, terminated, truncated, info = env.step(action)
        notice(q, next_state, info)
        memory.append((state, action, reward, next_state, terminated))
        update(q, memory[-1], rate, discount)
        for index in rng.integers(len(memory), size=replays):
            update(q, memory[index], rate, discount)
        state = next_state
        if terminated or truncated:
            state = notice(q, *env.reset())
        if step % STEPS_PER_REPORT == 0 or step == steps:
            yield q


def epsilon_greedy(values: np.ndarray, rng: np.random.Generator) -> int:
    """One of the best actions or, now and then, any that is available."""
    choices = np.flatnonzero(values == values.max())
    if rng.random() < EPSILON:
        choices = np.flatnonzero(values > -np.inf)
    return int(choices[rng.integers(len(choices))])


def update(q: np.ndarray, transition: tuple, rate: float, discount: float) -> None:
    """Q(s, a) += rate * (r + discount * max_a' Q(s', a') - Q(s, a)), with nothing after an end."""
    state, action, reward, next_state, terminated = transition
    if q[state, action] == -np.inf:  # A later mask has ruled it out.
        return
    target = reward
    if not terminated:
        target += discount * q[next_state].max()
    q[state, action] += rate * (target - q[state, action])


def notice(q: np.ndarray, state: int, info: dict) -> int:
    """Give each action that is not available in `state` the value -inf, so that no maximum ever picks it."""
    mask = np.asarray(info.get("action_mask", ()), bool)
    if mask.any():
        q[state] = np.where(mask, np.nan_to_num(q[state], neginf=0), -np.inf)
    return state
