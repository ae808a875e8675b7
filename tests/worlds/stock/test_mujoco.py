import gymnasium as gym
import numpy as np
import pytest

import rltoolkit as rl

TASKS = ["InvertedPendulum", "InvertedDoublePendulum", "Reacher", "Swimmer", "Hopper", "Walker2d", "HalfCheetah", "Ant"]


@pytest.mark.parametrize("task", [*TASKS, "Humanoid", "HumanoidStandup"])
def test_the_simulator_forecasts_real_steps_from_their_observations(task):
    env = rl.make(f"{task}-v5")
    simulator = rl.to_simulator(env)
    data = rl.collect(env, 60, seed=5)
    data = data[(np.abs(np.hstack([data.states, data.next_states])) != 10).all(axis=1)]  # Some clip their speeds.
    next_states, rewards, _ = simulator(simulator.state_of(data.states), data.actions)
    assert np.median(np.abs(next_states - simulator.state_of(data.next_states)).max(axis=1)) < 1e-3
    assert np.median(np.abs(rewards - data.rewards)) < 0.02
    assert simulator.observe(next_states).shape == data.states.shape


def test_a_change_to_the_physics_reaches_the_simulator():
    env = rl.make("InvertedPendulum-v5")
    env.unwrapped.model.opt.gravity[2] = 0
    next_states, _, _ = rl.to_simulator(env)([[0, 0.1, 0, 0]], [[0.0]])
    np.testing.assert_allclose(next_states, [[0, 0.1, 0, 0]], atol=1e-9)


def test_observations_that_are_not_the_state_are_refused():
    env = gym.make("Hopper-v5")
    with pytest.raises(rl.InputError, match="not its state"):
        rl.to_simulator(gym.wrappers.TransformObservation(env, lambda row: 2 * row, env.observation_space))


def test_the_double_pendulum_is_balanced_from_its_simulator_and_from_samples():
    env = rl.make("InvertedDoublePendulum-v5")
    for name in (None, "learned-model"):
        assert rl.evaluate(rl.train(name, env, steps=1000, seed=0), env, 2, seed=1).mean > 9300
