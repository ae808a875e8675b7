import json
from dataclasses import replace

import control
import numpy as np
import pytest
from gymnasium import spaces

import rltoolkit as rl


def test_lqr_on_known_cases():
    assert rl.lqr((1, 1), 1, 1).gain[0, 0] == pytest.approx(0.618034)
    with pytest.raises(rl.InputError, match="cannot be stabilised"):
        rl.lqr((2, 0), 1, 1)


@pytest.mark.parametrize("seed", range(5))
def test_lqr_agrees_with_python_control(seed):
    rng = np.random.default_rng(seed)
    a, b, q, r = rng.normal(size=(4, 4)), rng.normal(size=(4, 2)), rng.random(4) + 0.1, rng.random(2) + 0.1
    (gain, _, poles), ours = control.dlqr(a, b, np.diag(q), np.diag(r)), rl.lqr((a, b), q, r)
    assert ours.gain == pytest.approx(gain)
    assert np.sort(np.abs(ours.poles)) == pytest.approx(np.sort(np.abs(poles)))


A = np.array([[1.05, 0.1], [0.0, 0.95]])
B = np.array([[0.0], [0.2]])


def delayed(delay):
    return replace(rl.LinearSimulator.from_matrices(A, B), delay=delay, input_names=("u",))


@pytest.mark.parametrize("delay", [1, 3])
def test_with_a_delay_it_regulates_the_state_that_is_to_come(delay):
    """The optimal law is the undelayed one, applied to the prediction of the state when the action will arrive."""
    prompt = control.dlqr(A, B, np.eye(2), 1)[0]
    effects = [np.linalg.matrix_power(A, delay - 1 - age) @ B for age in range(delay)]
    prediction = np.hstack([np.linalg.matrix_power(A, delay), *effects])
    assert rl.lqr(delayed(delay), 1, 1).gain == pytest.approx(prompt @ prediction)


def test_it_remembers_its_pending_actions():
    controller = rl.lqr(delayed(2), 1, 1)
    state = np.array([1.0, 0.0])
    queue = [0.0, 0.0]
    memory = None
    for step in range(150):
        action, memory = controller.predict(state, memory, episode_start=step == 0)
        assert action == pytest.approx(controller.predict([*state, *queue])[0])
        state = A @ state + B[:, 0] * queue[0]
        queue = [queue[1], action[0]]
    assert np.abs(state).max() < 1e-3

    stale = np.ones((2, 2))
    actions, _ = controller.predict(np.zeros((2, 2)), stale, episode_start=np.array([True, False]))
    assert actions[0] == 0
    assert actions[1] == controller.predict(np.zeros(2), stale[:1])[0] != 0


@pytest.mark.parametrize(
    ("observation", "message"), [([0, 0], "needs its last actions"), ([0], "not 1 numbers"), ([np.nan] * 4, "finite")]
)
def test_a_bad_observation_is_named(observation, message):
    with pytest.raises(rl.InputError, match=message):
        rl.lqr(delayed(2), 1, 1).predict(observation)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"Q": -1}, "Q must be positive semidefinite"),
        ({"R": 0}, "R must be positive definite"),
        ({"Q": [1, 2, 3]}, "2 numbers or a 2 x 2 matrix"),
        ({"limits": (1, -1)}, "limits must be"),
        ({"limits": 3}, "limits must be"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(rl.InputError, match=message):
        rl.lqr((A, B), **options)


def test_discrete_actions_are_refused():
    with pytest.raises(rl.InputError, match="needs continuous"):
        rl.lqr(rl.LinearSimulator.from_matrices(A, B, actions=spaces.Discrete(2)))


def test_the_value_is_minus_the_cost_to_go():
    cost = np.array([[2.0, 0.5], [0.5, 1.0]])
    state = np.array([1.0, -2.0])
    assert rl.lqr((A, B), cost, 1).value(state[None]) == pytest.approx(-state @ control.dlqr(A, B, cost, 1)[1] @ state)


def test_a_target_that_takes_too_strong_an_action_is_pointed_out():
    with pytest.warns(rl.DataWarning, match="outside its limits"):
        controller = rl.lqr((0.5, 1), 1, 1, target=[4], limits=(-np.inf, 1))
    described = json.loads(controller.to_json())
    assert described["hold"] == pytest.approx([2])
    assert (described["low"], described["high"]) == ([None], [1])
