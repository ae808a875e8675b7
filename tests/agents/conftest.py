import gymnasium as gym
import pytest


class Sealed(gym.Env):
    """Only `reset` and `step`, counted."""

    def __init__(self, env):
        self.observation_space, self.action_space, self.steps = env.observation_space, env.action_space, 0
        self.reset = env.reset
        self._step = lambda action: env.step(action)

    def step(self, action):
        self.steps += 1
        return self._step(action)


@pytest.fixture
def seal():
    return Sealed
