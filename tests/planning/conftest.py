import numpy as np
import pytest
from gymnasium import spaces

import rltoolkit as rl


def line(step, low=-1.0, high=1.0, actions=2, **options):
    start = lambda count, rng: rng.uniform(low, high, (count, 1))  # noqa: E731
    return rl.Simulator(step, actions=spaces.Discrete(actions), start=start, bounds=(low, high), **options)


def walker(noise=0.0):
    """Step left or right, and pay the squared distance from 0.3."""

    def step(states, actions, rng):
        after = (states + 0.1 * (2 * actions[:, None] - 1) + noise * rng.standard_normal(states.shape)).clip(-1, 1)
        return after, -np.square(after[:, 0] - 0.3), False

    return line(step)


def heads_for_the_target(policy):
    return policy(np.array([[-0.8], [-0.3], [0.0], [0.6], [0.8]])).tolist() == [1, 1, 1, 0, 0]


@pytest.fixture(name="line")
def _line():
    return line


@pytest.fixture(name="walker")
def _walker():
    return walker


@pytest.fixture(name="heads_for_the_target")
def _heads_for_the_target():
    return heads_for_the_target
