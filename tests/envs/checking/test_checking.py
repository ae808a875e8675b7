import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import rltoolkit as rl


class Drift(gym.Env):
    observation_space = spaces.Box(-1, 1, (1,), float)
    action_space = spaces.Discrete(2)
    reward = 0.0
    scale = 1.0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position = self.np_random.uniform(-1, 1, 1)
        return self.position.copy(), {}

    def step(self, action):
        self.position = self.position / 2
        return self.scale * self.position, self.reward, False, False, {}


def drift(**attributes):
    env = Drift()
    vars(env).update(attributes)
    return env


def access(setter):
    return rl.StateAccess(lambda env: env.position, setter)


def table(rows):
    return rl.MDP.from_table([[[(1.0, after, 0.0, ends)]] for after, ends in rows], start=0)


@pytest.mark.parametrize(
    ("env", "level", "words"),
    [
        (drift(), "note", "cannot be set"),
        (drift(), "note", "no time limit"),
        (drift(action_space=spaces.MultiBinary(2)), "note", "actions must be"),
        (drift(state_access=access(lambda env, state: setattr(env, "position", state))), "ok", "can be set"),
        (drift(state_access=access(lambda env, state: None)), "problem", "cannot be set"),
        (drift(reward=np.nan), "problem", "NaN or infinite"),
        (drift(reward=np.nan), "note", "Gymnasium's checker: The reward is a NaN"),
        (drift(scale=1e6), "problem", "is outside Box"),
        (drift(reward=None), "problem", "NoneType"),
        ("Blackjack-v1", "note", "sampled but not solved"),
        (table([(0, False)] * 7), "note", "and 2 more"),
        (table([(0, False)]), "note", "never end by themselves"),
        (table([(0, False), (1, True)]), "note", "can never end from"),
        (table([(0, False), (1, True)]), "problem", "Unreachable goals or ends"),
        (table([(0, True), (1, True)]), "note", "Unreachable goals or ends"),
    ],
)
def test_findings(env, level, words):
    assert level in [finding.level for finding in rl.check(env) if words in finding.text]


@pytest.mark.parametrize("name", ["CartPole-v1", "Pendulum-v1", "FrozenLake-v1", "gridworld-4x4"])
def test_gymnasiums_advice_on_style_is_left_out(name):
    assert [finding.text for finding in rl.check(name) if "checker" in finding.text] == ["Gymnasium's checker passes"]
