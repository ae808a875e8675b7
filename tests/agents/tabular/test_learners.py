import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import rltoolkit as rl


@pytest.mark.parametrize("name", ["q-learning", "sarsa", "learned-tabular"])
@pytest.mark.parametrize("sealed", [False, True])
def test_tabular_learners_come_near_the_optimum(name, sealed, seal):
    env = rl.make("gridworld")
    agent = rl.train(name, seal(env) if sealed else env, steps=30_000, seed=0)
    assert agent.env_steps == 30_000
    assert rl.compare(rl.to_mdp(env), agent).regret < 0.03


def test_sarsa_keeps_away_from_the_cliff_and_q_learning_does_not():
    returns = [
        rl.evaluate(rl.train(name, "cliff", seed=0, epsilon=0.1), "cliff", 1).mean for name in ("q-learning", "sarsa")
    ]
    assert returns[0] == -13
    assert returns[1] in (-15, -17)


@pytest.mark.parametrize("name", ["q-learning", "sarsa", "learned-tabular"])
@pytest.mark.parametrize("sealed", [False, True])
def test_a_time_limit_is_not_an_end(name, sealed, seal):
    env = rl.to_env(rl.MDP([[[1.0]]], [1.0], 0.9), max_steps=1)
    agent = rl.train(name, seal(env) if sealed else env, steps=3000, discount=0.9, seed=0)
    assert agent.values == pytest.approx(10, abs=0.1)


class Shifted(gym.Env):
    """States 5 and 6, and actions -1 and 0. Taking -1 in 5, or 0 in 6, pays."""

    def __init__(self, space):
        self.observation_space, self.action_space = space, spaces.Discrete(2, start=-1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.number = int(self.np_random.integers(5, 7))
        return self.number if isinstance(self.observation_space, spaces.Discrete) else np.array([self.number, 0]), {}

    def step(self, action):
        assert action in self.action_space
        return self.observation_space.start + 0, float(action == self.number - 6), True, False, {}


@pytest.mark.parametrize("space", [spaces.Discrete(2, start=5), spaces.MultiDiscrete([2, 3], start=[5, 0])])
@pytest.mark.parametrize(("name", "options"), [("q-learning", {}), ("learned-tabular", {}), ("ppo", {"n_steps": 64})])
def test_spaces_that_do_not_start_at_zero(space, name, options):
    env = Shifted(space)
    assert rl.evaluate(rl.train(name, env, steps=640, seed=0, **options), env, seed=0).mean == 1


def test_blackjacks_tuples():
    agent = rl.train("learned-tabular", "Blackjack-v1", steps=8000, seed=0)
    assert agent.predict((20, 10, 0))[0] == 0
    assert agent.predict([(20, 10, 0), (21, 9, 0)])[0].tolist() == [0, 0]
    assert rl.evaluate(agent, "Blackjack-v1", 1500, seed=0).mean > -0.22


@pytest.mark.parametrize("name", ["q-learning", "learned-tabular"])
def test_continuous_observations_go_in_cells(name):
    scouted = rl.train(name, "CartPole-v1", steps=200, bins=3, seed=0)
    assert (len(scouted.policy), scouted.env_steps) == (81, 200)
    cut = rl.train(name, "Pendulum-v1", steps=50, edges=[[-1, 0, 1], [-1, 1], [-8, 0, 8]], seed=0)
    assert cut.q_values.shape == (4, 3)
    assert cut.predict(np.zeros(3))[0] in cut.action_space
    with pytest.raises(rl.InputError, match="too few to find the range"):
        rl.train(name, "CartPole-v1", steps=1)


def test_a_fixed_learning_rate():
    env = rl.to_env(rl.MDP([[[1.0]]], [1.0], 0.9))
    assert rl.train("q-learning", env, steps=2, learning_rate=0.5, discount=0).values.tolist() == [0.75]
