import control
import gymnasium as gym
import numpy as np
import pytest

import rltoolkit as rl

A = np.array([[1.0, 0.1], [0.2, 1.0]])
B = np.array([[0.0], [0.1]])
REST = np.array([3.0, 0.0])
HOLD = -6.0


def plant(noise=lambda rng, shape: 0.0, reward=None):
    """Linear and unstable, and paid best at REST, which is far from where it starts."""

    def step(states, actions, rng):
        errors = states - REST
        paid = -(errors**2) @ [2.0, 0.5] - 0.1 * (actions[:, 0] - HOLD) ** 2 if reward is None else reward(states)
        return states @ A.T + actions @ B.T + noise(rng, states.shape), paid, False

    return rl.Simulator(
        step, actions=gym.spaces.Box(-40, 40, (1,)), start=lambda count, rng: rng.normal(size=(count, 2)), max_steps=20
    )


@pytest.mark.parametrize(
    "noise",
    [
        lambda rng, shape: 0.0,
        lambda rng, shape: rng.normal(0, 0.1, shape),
        lambda rng, shape: rng.uniform(-0.1, 0.1, shape),
        lambda rng, shape: 0.2 * (rng.random(shape) - 0.5),
        lambda rng, shape: rng.laplace(0, 1e-4, shape),
    ],
)
def test_lqr_reads_its_target_and_cost_from_the_reward(noise):
    linear = rl.linearize(plant(noise))
    np.testing.assert_allclose(linear.A, A, atol=1e-8)
    np.testing.assert_allclose(linear.B, B, atol=1e-8)
    controller = rl.lqr(linear)
    np.testing.assert_allclose(controller.target, REST, atol=0.01)
    np.testing.assert_allclose(controller.hold, HOLD, atol=0.03)
    np.testing.assert_allclose(controller.gain, control.dlqr(A, B, np.diag([2.0, 0.5]), 0.1)[0], rtol=1e-3)


def test_a_given_cost_or_target_replaces_the_rewards():
    controller = rl.lqr(plant(), Q=[1, 1], R=1, target=[1, 0], limits=(-3, 3))
    np.testing.assert_allclose(controller.gain, control.dlqr(A, B, np.eye(2), 1)[0], rtol=1e-4)
    np.testing.assert_allclose([*controller.target, *controller.hold, *controller.high], [1, 0, -2, 3], atol=1e-6)


def test_the_textbooks_pendulum():
    env = rl.make("Pendulum-v1")
    simulator = rl.to_simulator(env)
    upright = rl.linearize(simulator)
    np.testing.assert_allclose(upright.A, [[1 + 15 * 0.05**2, 0.05], [15 * 0.05, 1]], atol=1e-3)
    np.testing.assert_allclose(upright.B, [[3 * 0.05**2], [3 * 0.05]], atol=1e-3)
    hanging = rl.linearize(simulator, [np.pi, 0])
    assert hanging.A[1, 0] == pytest.approx(-15 * 0.05, abs=1e-3)
    across_the_wrap = np.array([[-np.pi + 0.01, 0.0]])
    np.testing.assert_allclose(
        hanging.predict(across_the_wrap, [[0.1]]), simulator(across_the_wrap, [[0.1]])[0], atol=1e-4
    )
    # It takes the environment's observations, which are not its states.
    assert rl.lqr(upright).predict([np.cos(0.05), np.sin(0.05), 0.0])[0] < 0


def test_a_flat_reward_gets_brysons_cost():
    env = rl.make("inverted-pendulum", continuous=True)
    assert rl.evaluate(rl.lqr(rl.to_simulator(env)), env, 10, seed=0).mean == 500


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rl.linearize(rl.make("Pendulum-v1")), "to_simulator"),
        (lambda: rl.linearize(rl.to_simulator(rl.make("CartPole-v1"))), "continuous"),
        (lambda: rl.linearize(plant(), [1, 2, 3]), "state must be 2"),
        (lambda: rl.linearize(plant(), [1, 2], [np.nan]), "action must be 1"),
        (lambda: rl.linearize(plant(), action=[0]), "needs the state"),
        (lambda: rl.lqr(plant(), target={"s0": 1}), "whole target"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(rl.InputError, match=message):
        call()


def test_a_simulator_that_cannot_rest_says_so():
    clock = rl.Simulator(
        lambda states, actions, rng: (states + 1 + 0.1 * actions, 0.0, False),
        actions=gym.spaces.Box(-1, 1, (1,)),
        start=lambda count, rng: rng.random((count, 1)),
        max_steps=10,
    )
    with pytest.raises(rl.InputError, match="can rest"):
        rl.linearize(clock)
