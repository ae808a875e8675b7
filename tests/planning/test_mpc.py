import itertools

import gymnasium as gym
import numpy as np
import pytest
from scipy.optimize import lsq_linear

import rltoolkit as rl
from rltoolkit.planning.ilqr import refinement
from rltoolkit.planning.mpc import PredictiveController

A = np.array([[1.0, 0.2], [-0.1, 1.05]])
B = np.array([[0.1, 0.0], [0.1, 0.3]])
HORIZON = 8
START = np.array([2.0, -1.0])


def linear(limit):
    def step(states, actions, rng):
        after = states @ A.T + actions.clip(-limit, limit) @ B.T
        return after, -np.square(after).sum(axis=1) - 0.25 * np.square(actions).sum(axis=1), False

    return rl.Simulator(step, actions=gym.spaces.Box(-limit, limit, (2,)), start=lambda count, rng: np.ones((count, 2)))


def best_actions(limit):
    """The same problem as one bounded least squares."""
    powers = [np.linalg.matrix_power(A, power) for power in range(HORIZON + 1)]
    effects = np.block([[powers[t - s] @ B * (s <= t) for s in range(HORIZON)] for t in range(HORIZON)])
    drift = np.concatenate([power @ START for power in powers[1:]])
    design = np.vstack([effects, 0.5 * np.eye(2 * HORIZON)])
    return lsq_linear(design, np.append(-drift, np.zeros(2 * HORIZON)), (-limit, limit), tol=1e-12).x.reshape(-1, 2)


def test_one_step_of_ilqr_solves_a_linear_quadratic_problem():
    states = np.array([np.linalg.matrix_power(A, time) @ START for time in range(HORIZON)])
    (steps,), (gains,) = refinement(linear(50), states[None], np.zeros((1, HORIZON, 2)), np.ones(4), None)
    state = START
    for time, best in enumerate(best_actions(50)):
        action = steps[time] + gains[time] @ (state - states[time])
        np.testing.assert_allclose(action, best, atol=0.01)
        state = A @ state + B @ action


@pytest.mark.parametrize("limit", [50, 0.7])
def test_the_first_action_is_the_optimum_within_its_limits(limit):
    controller = PredictiveController(linear(limit), HORIZON, 32, scale=np.ones(4))
    np.testing.assert_allclose(controller(START[None])[0], best_actions(limit)[0], atol=0.03)


def test_discrete_plans_match_a_search_of_every_sequence():
    def step(states, actions, rng):
        assert set(actions) <= {-1, 0, 1}
        after = np.column_stack([states[:, 0] + states[:, 1], states[:, 1] + 0.3 * actions])
        return after, -np.abs(after[:, 0]) - 0.01 * actions, False

    world = rl.Simulator(
        step, actions=gym.spaces.Discrete(3, start=-1), start=lambda count, rng: rng.normal(size=(count, 2))
    )
    sequences = np.array(list(itertools.product([-1, 0, 1], repeat=4)))
    starts = world.starts(20, np.random.default_rng(0))
    for start, chosen in zip(starts, PredictiveController(world, 4, 300)(starts), strict=True):
        states, totals = np.tile(start, (len(sequences), 1)), 0
        for actions in sequences.T:
            states, rewards, _ = world(states, actions)
            totals = totals + rewards
        assert chosen == sequences[totals.argmax(), 0]


def test_plans_that_end_or_overflow_are_not_taken_for_good_ones():
    def step(states, actions, rng):
        after = np.where(actions < -0.5, np.nan, states + actions)
        return after, np.where(after[:, 0] > 1, 0.0, 1 + after[:, 0]), after[:, 0] > 1

    edge = rl.Simulator(step, actions=gym.spaces.Box(-1, 1, (1,)), start=lambda count, rng: np.zeros((count, 1)))
    (action,) = PredictiveController(edge, 5, 64, scale=np.ones(2))(np.array([[0.5]]))
    assert 0 < action <= 0.5


@pytest.fixture(scope="module")
def swinger():
    return rl.train("mpc", "swing-up", seed=0)


def test_it_swings_up(swinger):
    assert rl.evaluate(swinger, "swing-up", 4, seed=1).returns.min() > 175
    assert "refined by iLQR" in swinger.method
    assert swinger.env_steps == 0 < swinger.simulator_steps
    assert "random play" in swinger.verdict


def test_a_batch_gets_each_episodes_own_actions_and_clears_each_memory(swinger):
    first, second = rl.to_simulator(rl.make("swing-up")).starts(4, np.random.default_rng(0)).reshape(2, 2, 4)
    _, memory = swinger.predict(first)
    together, _ = swinger.predict(second, memory, np.array([False, True]))
    going_on, _ = swinger.predict(second[0], swinger.predict(first[0])[1])
    afresh, _ = swinger.predict(second[1])
    np.testing.assert_allclose(together, [going_on, afresh], atol=1e-5)
    with pytest.raises(rl.InputError, match="as many observations"):
        swinger.predict(second[0], memory)


def test_it_is_saved_as_data(swinger):
    swinger.save("mpc.rlt")
    scores = [rl.evaluate(agent, "swing-up", 1, seed=0, max_steps=30).mean for agent in (swinger, rl.load("mpc.rlt"))]
    assert scores[0] == scores[1]


def test_options_are_honoured():
    agent = rl.train("mpc", "swing-up", horizon=5, samples=16, refine=False, regulator=False, seed=0)
    policy = agent.policy
    assert (policy.horizon, policy.samples, policy.scale, policy.regulator, policy.tail) == (5, 16, None, None, None)
    assert agent.method == "MPC over 5 steps, 16 samples"


@pytest.mark.parametrize(
    ("world", "options", "message"),
    [
        ("swing-up", {"horizon": 0}, "horizon"),
        ("swing-up", {"samples": 2}, "samples"),
        ("swing-up", {"refine": "yes"}, "refine must be"),
        ("swing-up", {"horizon": 10**6, "samples": 10**6}, "fewer samples"),
        ("inverted-pendulum", {"refine": True}, "continuous"),
    ],
)
def test_bad_options(world, options, message):
    with pytest.raises(rl.InputError, match=message):
        rl.train("mpc", world, seed=0, **options)
