import numpy as np
import pytest
from gymnasium import spaces

import rltoolkit as rl


def _drift(states, actions, rng):
    """Only the first coordinate can be steered. The others decay."""
    after = 0.9 * states
    after[:, 0] = states[:, 0] + 0.25 * (actions - 1)
    return after, -np.square(after).sum(axis=1), np.zeros(len(states), bool)


@pytest.fixture(scope="session")
def drift():
    def made(*names, bound=2.0):
        return rl.Simulator(
            _drift,
            actions=spaces.Discrete(3),
            start=lambda count, rng: rng.uniform(-1, 1, (count, len(names))),
            bounds=(-bound, bound),
            names=names,
            max_steps=12,
        )

    return made
