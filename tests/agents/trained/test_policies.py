"""Policy functions and fitted solutions as agents, and the forms that their actions may take."""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

import rltoolkit as rl

pytestmark = pytest.mark.filterwarnings("ignore::rltoolkit.ToolkitWarning")
WORLD = "inverted-pendulum"


def leaning(dtype):
    return lambda states: (states[..., 2] + states[..., 3] > 0).astype(dtype)


class Predicting:
    def __init__(self, policy):
        self.policy = policy

    def predict(self, observation):
        return self.policy(observation), None


class PredictingAgent(rl.Agent):
    def predict(self, observation, **_):
        return leaning(bool)(observation), None


def planned(policy):
    return rl.train("learned-linear", WORLD, steps=80, seed=0, planner=lambda model: policy)


@pytest.mark.parametrize("dtype", [bool, float])
@pytest.mark.parametrize("make", [planned, Predicting])
def test_booleans_and_whole_floats_are_discrete_actions(make, dtype):
    agent = make(leaning(dtype))
    plain = Predicting(leaning(int))
    for env in (WORLD, gym.make("CartPole-v1")):
        assert (rl.evaluate(agent, env, 3, seed=0).lengths == rl.evaluate(plain, env, 3, seed=0).lengths).all()
    for env in (WORLD, rl.make_vec(WORLD, 4), gym.make_vec("CartPole-v1", 4)):
        assert (rl.collect(env, 40, 0, agent=agent).actions == rl.collect(env, 40, 0, agent=plain).actions).all()


def test_a_batch_may_be_answered_with_booleans():
    env = rl.make(WORLD)
    agent = PredictingAgent(env.observation_space, env.action_space)
    assert rl.evaluate(agent, env, 3, seed=0).mean == rl.evaluate(leaning(int), env, 3, seed=0).mean > 100


@pytest.mark.parametrize("make", [planned, Predicting, lambda policy: policy])
@pytest.mark.parametrize("action", [0.5, np.nan, "left"])
def test_nothing_is_rounded_to_a_discrete_action(make, action):
    with pytest.raises(rl.InputError, match=r"not in Discrete\(2\)"):
        rl.evaluate(make(lambda states: np.full(states.shape[:-1], action)), WORLD, 2)


def by_hand(policy, env, convert):
    agent = Predicting(lambda observation: policy(convert(observation[None].astype(float)))[0].astype(np.float32))
    return rl.evaluate(agent, env, 2, seed=0, max_steps=20).mean


def angle_and_speed(observations):
    return np.column_stack([np.arctan2(observations[:, 1], observations[:, 0]), observations[:, 2]])


@pytest.mark.parametrize("source", ["its simulator", "a simulator of states", "a learned simulator", "a log"])
def test_a_fitted_solution_gets_the_states_that_it_was_planned_on(source):
    env = rl.make("Pendulum-v1")
    simulator = rl.to_simulator(env)
    log = rl.collect(env, 400, seed=0)
    simulators = {
        "its simulator": simulator,
        "a simulator of states": replace(simulator, observe=None, state_of=None),
        "a learned simulator": rl.LearnedSimulator.fit(log).without_noise(),
    }
    if source == "a log":
        solution = rl.fitted_q_iteration(log, discount=0.5)
    else:
        solution = rl.fitted_value_iteration(simulators[source], discount=0.5, states=50, seed=0)
    convert = np.asarray if source in ("a log", "a learned simulator") else angle_and_speed
    expected = pytest.approx(by_hand(solution.policy, env, convert))
    assert rl.evaluate(solution, env, 2, seed=0, max_steps=20).mean == expected
    assert rl.evaluate(solution.policy, env, 2, seed=0, max_steps=20).mean == expected
    assert rl.show(solution, env).size


def test_a_function_gets_states():
    def damping(states):
        return -states[:, 1:].clip(-2, 2)

    score = rl.evaluate(damping, "Pendulum-v1", 2, seed=0, max_steps=20)
    assert score.mean == pytest.approx(by_hand(damping, "Pendulum-v1", angle_and_speed))


def test_a_fitted_solution_is_watched_and_is_refused_in_another_world():
    solution = rl.fitted_q_iteration(rl.collect(WORLD, 300, seed=0), discount=0.5)
    assert rl.watch(solution, WORLD, record="a.png", seed=0).returns[0][0] >= 8
    with pytest.raises(rl.InputError, match="states of 4 coordinates"):
        rl.evaluate(solution, "MountainCar-v0")
    with pytest.raises(rl.InputError, match="other actions"):
        rl.evaluate(solution, rl.make(WORLD, continuous=True))


def test_a_function_of_one_observation_is_refused():
    with pytest.raises(rl.InputError, match=r"must take \(n, 4\) states"):
        rl.evaluate(lambda state: state[2] > 0, WORLD, episodes=4)
