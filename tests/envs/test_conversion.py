"""From environments to models."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import rltoolkit as rl
from rltoolkit.envs import conversion


class Meddling(gym.Wrapper):
    def __init__(self, env, change):
        super().__init__(env)
        self.change = change

    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        return observation, self.change(observation, reward), *rest


@pytest.mark.parametrize(
    "make",
    [
        lambda: gym.make("Taxi-v4", fickle_passenger=True),
        lambda: Meddling(gym.make("FrozenLake8x8-v1"), lambda state, reward: 10 * reward),
        lambda: Meddling(rl.make("maze", size=61), lambda state, reward: reward + (state == 61 * 61 - 1)),
        lambda: gym.wrappers.StickyAction(gym.make("FrozenLake-v1"), 0.2),
        lambda: gym.wrappers.TransformAction(rl.make("gridworld"), lambda action: 3 - action, None),
    ],
)
def test_a_table_that_disagrees_with_step_is_refused(make):
    with pytest.raises(rl.InputError, match="disagrees with its step"):
        rl.train("value-iteration", make())


def test_wrong_probabilities_are_caught():
    class Icier(gym.Wrapper):
        def step(self, action):
            return self.env.step((action + 1) % 4 if self.np_random.random() < 0.1 else action)

    env = Icier(rl.make("gridworld", map="S...\n....\n....\n...G"))
    assert "disagrees" in " ".join(finding.text for finding in rl.check(env) if finding.level == "problem")


def test_reward_wrappers_are_applied_and_harmless_ones_pass():
    doubled = gym.wrappers.TransformReward(gym.make("FrozenLake-v1"), lambda reward: 2 * reward)
    assert rl.solve(rl.to_mdp(doubled)).start_value == pytest.approx(2 * 0.542026, abs=1e-5)
    noisy = Meddling(rl.make("gridworld"), lambda state, reward, rng=np.random.default_rng(0): reward + rng.normal())  # noqa: B008
    assert rl.to_mdp(noisy).n_states == 12


def test_a_table_keyed_by_tuples_is_numbered_and_its_start_counted():
    class Switches(gym.Env):
        observation_space = spaces.Tuple([spaces.Discrete(2)] * 2)
        action_space = spaces.Discrete(1)

        def __init__(self):
            self.P = {(0, right): {0: [(1.0, (1, right), right, True)]} for right in range(2)}

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.right = int(self.np_random.random() < 0.25)
            return (0, self.right), {}

        def step(self, action):
            return (1, self.right), self.right, True, False, {}

    mdp = rl.to_mdp(Switches())
    assert rl.solve(mdp).start_value == pytest.approx(0.25, abs=0.03)
    assert not conversion.is_exact(Switches(), mdp)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rl.to_mdp(gym.make("CartPole-v1")), "discretize"),
        (lambda: rl.to_mdp(gym.make("Blackjack-v1")), "learned-tabular"),
        (lambda: rl.to_mdp("gridworld"), "Make one with rl.make"),
        (lambda: rl.to_simulator(rl.make_vec("gridworld", 2)), "not a vector"),
        (lambda: rl.to_simulator(rl.make("gridworld")), "no continuous state"),
        (lambda: rl.to_env("gridworld"), "Expected an MDP or a Simulator"),
        (lambda: rl.make(rl.make_vec("gridworld", 2)), "not a vector"),
        (lambda: rl.make("absent.toml"), "There is no file"),
        (lambda: rl.make(f"{__file__}:make"), "test_conversion.py alone, and its make"),
        (lambda: rl.make("gridwrld"), "gridworld"),
        (lambda: rl.make("FrozenLake-v1", is_slipery=True), "is_slippery"),
    ],
)
def test_the_wrong_kind_of_thing_is_named(call, message):
    with pytest.raises(rl.InputError, match=message):
        call()
