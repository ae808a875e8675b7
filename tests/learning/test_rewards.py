from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

import rltoolkit as rl
from rltoolkit.learning.rewards import learn_reward


@pytest.fixture
def data():
    return rl.collect("CartPole-v1", 400, seed=0)


@pytest.mark.parametrize("regressor", [None, LinearRegression()])
def test_a_penalty_at_the_end_is_kept_apart_from_the_usual_reward(data, regressor):
    rewards = 3 * data.states[:, 1] - data.actions - 10 * data.terminated
    reward = learn_reward(replace(data, rewards=rewards), lambda states: data.terminated, regressor)
    assert reward(data.states, data.actions, data.next_states) == pytest.approx(rewards, abs=1e-4)


def test_a_target_pays_minus_the_squared_distance_in_the_coordinates_named(data):
    model = rl.LinearSimulator.fit(data)
    low, high = model.bounds
    task = model.with_task(target={"s0": 9})
    next_states, rewards, _ = task(data.states, data.actions)
    assert rewards == pytest.approx(-np.square((next_states[:, 0] - 9) / ((high - low)[0] / 2)))
    assert task.bounds[1][0] > 9


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ({"target": [0, 0, 0, 0], "reward": print}, "not both"),
        ({"target": [0, 0]}, "must be 4 numbers"),
        ({"reward": 1}, "reward must be a function"),
        ({"terminated": LinearRegression()}, "terminated must be a function"),
    ],
)
def test_a_bad_task_is_named(data, task, message):
    with pytest.raises(rl.InputError, match=message):
        rl.LinearSimulator.fit(data).with_task(**task)


def test_a_simulator_with_no_reward_asks_for_one(data):
    with pytest.raises(rl.InputError, match="has no reward"):
        rl.LinearSimulator.fit(replace(data, rewards=None))(data.states, data.actions)
