"""Value iteration as a student would write it, against the model's own arrays."""

from collections.abc import Iterator

import gymnasium
import numpy as np

import rltoolkit as rl

ACCESS = "model"
STEPS = 0


def train(env: gymnasium.Env, steps: int, seed: int, tolerance: float = 1e-8) -> Iterator[np.ndarray]:
    """Yields the values after each sweep."""
    mdp = rl.to_mdp(env)
    values = np.zeros(mdp.n_states)
    change = np.inf
    while change > tolerance:
        q = mdp.rewards + mdp.discount * (mdp.transitions @ values).reshape(mdp.n_states, mdp.n_actions)
        swept = np.where(mdp.available, q, -np.inf).max(axis=1)
        change = np.abs(swept - values).max()
        values = swept
        yield values
