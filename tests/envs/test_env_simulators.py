import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import rltoolkit as rl

CLASSIC = ["CartPole-v1", "MountainCar-v0", "MountainCarContinuous-v0", "Pendulum-v1", "Acrobot-v1"]


@pytest.mark.parametrize("name", CLASSIC)
def test_a_classic_env_simulates_without_touching_its_episode(name):
    env, twin = gym.make(name), gym.make(name)
    observation, _ = env.reset(seed=0)
    twin.reset(seed=0)
    simulator = rl.to_simulator(env)
    state = observation[None] if simulator.state_of is None else simulator.state_of(observation[None])
    action = np.array([env.action_space.sample()])
    simulator(state + 3, action)  # This ends an episode in most of them.
    after, rewards, _ = simulator(state, action)
    (real, reward, *_), expected = env.step(action[0]), twin.step(action[0])[0]
    assert (real == expected).all()
    assert (after if simulator.observe is None else simulator.observe(after))[0] == pytest.approx(real, abs=1e-5)
    assert rewards[0] == pytest.approx(reward, abs=1e-4)


class Hidden(gym.Env):
    observation_space, action_space = spaces.Box(-9, 9, (1,), float), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.speed = np.zeros(1), 0.0
        return self.state.copy(), {}

    def step(self, action):
        self.speed += 0.01 * (2 * action - 1)
        self.state = (self.state + self.speed).clip(-9, 9)
        return self.state.copy(), 0.0, False, False, {}


def test_a_state_that_cannot_be_set_names_an_agent_that_works():
    with pytest.raises(rl.InputError, match=r"something else matters too.*learned-model"):
        rl.train("discretized", Hidden())


def test_a_user_can_describe_their_own_state():
    env = gym.wrappers.TransformObservation(gym.make("MountainCar-v0"), lambda o: 100 * o, spaces.Box(-200, 200, (2,)))
    with pytest.raises(rl.InputError, match="observations are not its state"):
        rl.to_simulator(env)
    access = rl.StateAccess(observe=lambda s: 100 * s, state_of=lambda o: o / 100, bounds=([-1.2, -0.07], [0.6, 0.07]))
    agent = rl.train("discretized", rl.to_simulator(env, access), bins=50, depth=0, seed=0)
    assert rl.evaluate(agent, env, 5, seed=0).mean > -130
