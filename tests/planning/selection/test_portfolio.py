"""The default planner, which chooses among the others."""

import gymnasium as gym
import numpy as np
import pytest

import rltoolkit as rl


@pytest.mark.parametrize(
    ("world", "chosen", "mark"),
    [
        ("inverted-pendulum", "LQR", 500),
        ("swing-up", "MPC", 175),
        ("MountainCar-v0", "grid", -105),
        ("MountainCarContinuous-v0", "grid", 96),
    ],
)
def test_each_task_gets_the_planner_that_suits_it(world, chosen, mark):
    agent = rl.train(None, world, seed=0)
    assert agent.name == "best-planner"
    assert chosen in agent.method
    assert rl.evaluate(agent, world, 5, seed=1).mean >= mark


def test_a_goal_among_the_coordinates_is_tracked_under_a_kinked_reward():
    def step(states, actions, rng):
        after = states + 0.1 * np.column_stack([states[:, 1:3], actions[:, 0] - states[:, 2], 0 * states[:, 3:]])
        return after, -np.abs(after[:, 0] - 7 * states[:, 3]), False

    def start(count, rng):
        return rng.uniform([0, 0, 0, -0.1, 0], [0, 0, 0, 0.1, 1], (count, 5))

    world = rl.Simulator(step, actions=gym.spaces.Box(-5, 5, (1,)), start=start, max_steps=80)
    agent = rl.train(None, world, seed=0)
    assert np.abs(rl.collect(world, 400, seed=1, agent=agent).rewards.reshape(5, 80)[:, -20:]).max() < 0.01


def test_a_plan_that_acts_through_somebody_elses_simulator_asks_for_it_again():
    agent = rl.train("mpc", "Pendulum-v1", horizon=3, samples=8, refine=False, regulator=False, seed=0)
    agent.save("mpc.rlt")
    with pytest.raises(rl.InputError, match="Pass that too"):
        rl.load("mpc.rlt")
    assert rl.load("mpc.rlt", "Pendulum-v1").predict([0.0, 1.0, 2.0])[0] == agent.predict([0.0, 1.0, 2.0])[0]


def test_a_plan_that_finds_nothing_warns():
    with pytest.warns(rl.ConvergenceWarning, match="beyond its horizon"):
        agent = rl.train("mpc", "MountainCar-v0", horizon=2, samples=8, seed=0)
    assert agent.verdict.startswith("Poor")


def test_a_prize_that_random_play_never_reaches_is_not_given_up():
    env = rl.make("MountainCarContinuous-v0", max_episode_steps=100)
    assert rl.evaluate(rl.train(None, env, seed=0), env, 5, seed=1).mean > 85


@pytest.mark.parametrize("change", [lambda x: 0.1 * x, lambda x: 0.5 * x, lambda x: 0.3 * x**2])
@pytest.mark.parametrize("limit", [np.inf, float(np.finfo(np.float32).max)])
def test_a_plant_that_runs_away_under_random_play_is_held_where_it_pays(change, limit):
    def step(states, actions, rng):
        after = states + change(states) + actions
        return after, -np.square(after[:, 0] - 0.5), False

    def start(count, rng):
        return rng.uniform(-0.2, 0.2, (count, 1))

    world = rl.Simulator(step, actions=gym.spaces.Box(-1, 1, (1,)), start=start, bounds=(-limit, limit), max_steps=200)
    assert rl.evaluate(rl.train(None, world, seed=0), world, 5, seed=1).mean > -0.01
    assert rl.lqr(world).target == pytest.approx(0.5, abs=1e-3)


@pytest.mark.parametrize("name", ["best-planner", "mpc", "learned-model"])
def test_a_single_action_is_no_obstacle(name):
    world = rl.Simulator(
        lambda states, actions, rng: (0.9 * states, 1.0, False),
        actions=gym.spaces.Discrete(1),
        start=lambda count, rng: rng.random((count, 3)),
        max_steps=10,
    )
    assert rl.train(name, world, steps=60, seed=0).predict(np.zeros(3))[0] == 0
