import tracemalloc
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

import rltoolkit as rl
from rltoolkit.learning.automatic.coordinates import Coordinates


def reading(data, change):
    return replace(data, states=change(data.states), next_states=change(data.next_states), names=(), angles=())


def forecast_errors(model, data):
    return model.observe(model.predict(model.state_of(data.states), data.actions)) - data.next_states


@pytest.mark.parametrize("seed", range(4))
def test_cosines_and_sines_are_paired_in_any_order_and_units(seed):
    rng = np.random.default_rng(seed)
    order, scale, shift = rng.permutation(6), 10 ** rng.uniform(-2, 2, 6), rng.normal(size=6)
    data = reading(rl.collect("Acrobot-v1", 150, seed=seed), lambda rows: ((rows + shift) * scale)[:, order])
    coordinates = Coordinates.of(data)
    pairs = {frozenset(order[[coordinates.sources[axis], coordinates.partners[axis]]]) for axis in coordinates.angles}
    assert pairs == {frozenset({0, 1}), frozenset({2, 3})}
    np.testing.assert_allclose(coordinates.readings(coordinates(data.states)), data.states, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("unit", [1.0, 180 / np.pi, 0.37])
def test_a_reading_that_wraps_is_an_angle(unit):
    coordinates = Coordinates.of(reading(rl.collect("swing-up", 150, seed=0), lambda rows: rows * [1, 1, unit, 1]))
    assert coordinates.angles == (2,)
    assert coordinates.scale[2] == pytest.approx(unit, rel=2e-3)


def test_a_reading_that_counts_turns_is_an_angle():
    rng = np.random.default_rng(0)
    states, pushes = rng.uniform([-40, -3], [40, 3], (300, 2)), rng.uniform(-1, 1, (300, 1))
    changes = 0.1 * np.column_stack([5 * states[:, 1], pushes[:, 0] - 9 * np.sin(states[:, 0] / 5)])
    coordinates = Coordinates.of(rl.Transitions(states, pushes, np.cos(states[:, 0] / 5), states + changes))
    assert coordinates.angles == (0,)
    assert coordinates.scale[0] == pytest.approx(5, rel=1e-3)


@pytest.mark.parametrize("world", ["CartPole-v1", "MountainCar-v0"])
@pytest.mark.parametrize("steps", [40, 120, 1000])
def test_other_readings_are_no_angles(world, steps):
    for seed in range(5):
        assert Coordinates.of(rl.collect(world, steps, seed=seed)).angles == ()


def test_constant_and_redundant_readings_are_dropped_and_given_back():
    def padded(rows):
        return np.column_stack([np.full(len(rows), 7.0), rows, 3 * rows[:, 0] - rows[:, 2]])

    model = rl.SplineSimulator.fit(reading(rl.collect("CartPole-v1", 200, seed=0), padded))
    assert model.dimension == 4
    assert "2 unused readings" in model.method
    assert np.abs(forecast_errors(model, reading(rl.collect("CartPole-v1", 100, seed=1), padded))).max() < 1e-3


def test_a_pendulum_is_learned_with_the_stop_on_its_speed():
    class Pump:
        rng = np.random.default_rng(0)

        def predict(self, observation):
            return np.clip(1.5 * np.sign(observation[2:]) + self.rng.normal(size=1), -2, 2), None

    model = rl.SplineSimulator.fit(rl.collect("Pendulum-v1", 800, seed=0, agent=Pump()))
    unseen = rl.collect("Pendulum-v1", 800, seed=1, agent=Pump())
    assert (np.abs(unseen.next_states[:, 2]) == 8).any()
    errors = forecast_errors(model, unseen)
    assert np.abs(errors[:, 2]).max() < 1e-3
    assert model.observer.lags == 0


def test_hidden_speeds_get_a_memory():
    data = reading(rl.collect(rl.make("inverted-pendulum", continuous=True), 400, seed=0), lambda rows: rows[:, ::2])
    assert rl.SplineSimulator.fit(data).observer.lags > 0
    assert rl.SplineSimulator.fit(data, lags=0).dimension == 2
    assert rl.SplineSimulator.fit(data, lags=2).dimension == 2 + 2 * 3


def tracking(reward, seed, episodes=25):
    """A mass on a line, whose goal is its third reading, in other units."""

    def step(states, actions, rng):
        place, speed, goal = states.T
        after = np.column_stack([place + 0.2 * speed, 0.8 * speed + actions[:, 0], goal])
        return after, reward(after[:, 0] - goal / 50, actions[:, 0]), False

    def start(count, rng):
        return rng.uniform([-1, -1, -50], [1, 1, 50], (count, 3))

    world = rl.Simulator(step, actions=gym.spaces.Box(-1, 1, (1,)), start=start, max_steps=30)
    return rl.collect(world, 30 * episodes, seed=seed)


@pytest.mark.parametrize(
    ("reward", "form", "error"),
    [
        (lambda error, push: -(error**2) - 0.1 * push**2, "terms", 0.001),
        (lambda error, push: -abs(error) - 0.3 * push**2, "cone", 0.001),
        (lambda error, push: np.exp(-4 * error**2), "bump", 0.001),
        (lambda error, push: (abs(error) < 0.2) * 1.0, "band", 0.12),
        (lambda error, push: np.maximum(0, 1 - 2 * error**2), "terms", 0.001),
    ],
)
def test_a_reward_about_a_goal_is_learned_for_goals_that_were_not_seen(reward, form, error):
    model = rl.SplineSimulator.fit(tracking(reward, seed=0))
    unseen = tracking(reward, seed=1)
    near = np.abs(unseen.states[:, 0]) < 2
    _, rewards, _ = model.without_noise()(model.state_of(unseen.states), unseen.actions)
    assert form in model.method.partition("reward")[2]
    assert np.abs(rewards - unseen.rewards)[near].mean() < error * unseen.rewards.std() * 2


def test_a_curved_end_is_learned_on_the_coordinates_that_decide_it():
    rng = np.random.default_rng(0)
    states, unseen = rng.uniform(-1, 1, (2, 600, 4))

    def is_out(rows):
        return np.hypot(rows[:, 0], rows[:, 2]) > 0.9

    data = rl.Transitions(0.1 * states, rng.uniform(size=(600, 1)), np.ones(600), states, is_out(states))
    ends = rl.SplineSimulator.fit(data).step.terminated
    assert (ends(unseen) == is_out(unseen)).mean() > 0.97
    assert set(ends.score.columns) == {0, 2}


def test_many_readings_take_little_memory():
    rng = np.random.default_rng(0)
    states, actions = rng.normal(size=(1000, 180)), rng.normal(size=(1000, 2))
    next_states = 0.9 * states + 0.1 * np.roll(states, 1, axis=1) + actions[:, :1]
    tracemalloc.start()
    model = rl.SplineSimulator.fit(rl.Transitions(states, actions, -np.square(states[:, :5]).sum(axis=1), next_states))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6
    np.testing.assert_allclose(model.predict(states, actions), next_states, atol=1e-3)


@pytest.mark.parametrize(
    ("steps", "options", "message"),
    [(3, {}, "too few"), (50, {"lags": -1}, "lags"), (50, {"reward": "known"}, "Give a function")],
)
def test_bad_input(steps, options, message):
    with pytest.raises(rl.InputError, match=message):
        rl.SplineSimulator.fit(rl.collect("CartPole-v1", steps, seed=0), **options)


def test_an_angle_from_zero_to_a_full_turn_is_given_back():
    data = rl.collect("Pendulum-v1", 600, seed=0)
    data = reading(data, lambda rows: np.column_stack([np.degrees(np.arctan2(*rows.T[:2])) % 360, rows[:, 2]]))
    model = rl.SplineSimulator.fit(data)
    assert model.angles == (0,)
    np.testing.assert_allclose(model.observe(model.state_of(data.states)), data.states, atol=1e-6)


def test_a_reward_for_progress_is_learned_as_a_potential():
    rng = np.random.default_rng(0)

    def potential(rows):
        return -np.hypot(rows[:, 0], 3 * rows[:, 1]) - 2 * np.abs(rows[:, 2])

    states, actions = rng.normal(size=(2, 500, 3))
    after = states + 0.2 * actions
    model = rl.SplineSimulator.fit(rl.Transitions(states, actions, potential(after) - potential(states), after))
    assert "progress" in model.method
    corners = rng.normal(size=(6, 3))
    rewards = model.step.reward(corners, np.zeros((6, 3)), np.roll(corners, -1, axis=0))
    np.testing.assert_allclose(rewards, np.roll(potential(corners), -1) - potential(corners), atol=1e-3)
