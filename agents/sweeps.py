"""Value iteration as a student would write it, against the model's own arrays."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import rltoolkit as rl

ACCESS = "model"
STEPS = 0


def train(env: Any, steps: int, seed: int, tolerance: float = 1e-8) -> Iterator[Any]:
    """Yields the values after each sweep."""
    mdp = rl.to_mdp(env)
    values, change = np.zeros(mdp.n_states), np.inf
    while change > tolerance:
        q = mdp.rewards + mdp.discount * (mdp.transitions @ values).reshape(mdp.n_states, mdp.n_actions)
        swept = np.where(mdp.available, q, -np.inf).max(axis=1)
        values, change = swept, np.abs(swept - values).max()
        yield values
