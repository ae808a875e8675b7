"""The cart and pole."""

import gymnasium as gym
import numpy as np
import pytest

import rltoolkit as rl


def test_the_pendulum_is_cart_pole_step_for_step():
    ours, theirs, rng = rl.make("inverted-pendulum"), gym.make("CartPole-v1"), np.random.default_rng(0)
    assert ours.observation_space == theirs.observation_space
    for seed, randomness in enumerate([0, 0.2, 1, 1]):
        observation, over = ours.reset(seed=seed)[0], False
        assert (observation == theirs.reset(seed=seed)[0]).all()
        while not over:
            action = int(rng.integers(2) if rng.random() < randomness else observation @ [0.1, 0.3, 3, 1] > 0)
            (observation, *mine), (other, *yours) = ours.step(action), theirs.step(action)
            assert (observation == other).all()
            assert mine == yours
            over = mine[1] or mine[2]


def test_one_push_from_rest():
    after, _, _ = rl.to_simulator(rl.make("inverted-pendulum"))(np.zeros((1, 4)), [1])
    assert after[0] == pytest.approx([0, 0.195122, 0, -0.292683], abs=1e-6)


def test_the_batched_physics_is_the_single_one_at_any_angle():
    env = rl.make("inverted-pendulum", continuous=True, cart_friction=0.3, pole_friction=0.01).unwrapped
    rng = np.random.default_rng(0)
    states, actions = rng.uniform(-1, 1, (600, 4)) * rng.choice([0.5, 4], (600, 1)), rng.uniform(-2, 2, (600, 1))
    for state, action, after in zip(states, actions, rl.to_simulator(env)(states, actions)[0], strict=True):
        env.reset(options={"state": state})
        env.step(action)
        assert env.state == pytest.approx(after, rel=1e-13, abs=1e-15)


def test_friction_slows_the_cart_and_the_pole():
    def speeds(**options):
        return rl.to_simulator(rl.make("inverted-pendulum", continuous=True, **options))([[0, 1, 0, 1]], [[0]])[0][0]

    assert speeds(cart_friction=1)[1] < speeds()[1] == 1
    assert speeds(pole_friction=0.01)[3] < speeds()[3] == 1


@pytest.mark.parametrize(("angle", "pole"), [(0, "|"), (0.1, "/"), (-0.1, "\\")])
def test_in_text_the_pole_stands_on_the_cart(angle, pole):
    env = rl.make("inverted-pendulum", render_mode="ansi")
    env.reset(options={"state": [1.2, 0, angle, 0]})
    above, track, _ = env.render().splitlines()
    assert above.index(pole) == track.index("#") == 31


@pytest.mark.parametrize("options", [{"pole_mass": 0}, {"noise": -1}, {"continuous": "yes"}])
def test_an_impossible_constant_is_named(options):
    with pytest.raises(rl.InputError, match=next(iter(options))):
        rl.InvertedPendulum(**options)


def test_threads_step_a_large_batch_as_one_would():
    simulator = rl.to_simulator(rl.InvertedPendulum())
    states = np.random.default_rng(0).uniform(-1, 1, (40_000, 4))
    assert (simulator(states, np.ones(40_000, int))[0][-100:] == simulator(states[-100:], np.ones(100, int))[0]).all()


def test_a_vector_takes_booleans_as_actions():
    steps = []
    for actions in (np.array([True, False]), np.array([1, 0])):
        envs = rl.make_vec("inverted-pendulum", 2)
        envs.reset(seed=0)
        steps.append(envs.step(actions)[0])
    assert (steps[0] == steps[1]).all()
