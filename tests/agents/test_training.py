import random
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import rltoolkit as rl


def puck(target, unit):
    def step(states, actions, rng):
        position, speed = states.T / unit
        speed = speed + 0.1 * (actions[:, 0] - 0.3 * speed + 0.1 * rng.standard_normal(len(speed)))
        position = position + 0.1 * speed
        return np.column_stack([position, speed]) * unit, -np.square(position - target), False

    start = lambda count, rng: unit * rng.uniform(-0.5, 0.5, (count, 2))  # noqa: E731
    return rl.make(rl.Simulator(step, actions=spaces.Box(-1, 1, (1,)), start=start, max_steps=100))


@pytest.mark.parametrize("name", ["value-iteration", "policy-iteration"])
@pytest.mark.parametrize("world", ["gridworld", "cliff", "FrozenLake-v1", "car-rental"])
def test_planners_are_optimal_without_a_step(name, world):
    agent = rl.train(name, world)
    assert rl.compare(rl.to_mdp(rl.make(world)), agent).optimal
    assert agent.env_steps == 0


@pytest.mark.parametrize("seed", [101, 102, 103])
def test_the_pendulum_is_learned_from_a_handful_of_steps(seed, seal):
    told = rl.train("learned-linear", "inverted-pendulum", reward="known", steps=50, seed=seed)
    sealed = seal(gym.make("CartPole-v1"))
    untold = rl.train("learned-linear", sealed, steps=1000, seed=seed)
    assert (told.env_steps, untold.env_steps, sealed.steps) == (50, 1000, 1000)
    assert rl.evaluate(told, "inverted-pendulum", seed=0).mean >= 495
    assert rl.evaluate(untold, "CartPole-v1", 20, seed=0).mean >= 475


@pytest.mark.parametrize("name", ["fitted-value-iteration", "discretized", "learned-linear"])
@pytest.mark.parametrize("options", [{}, {"half_length": 0.3, "pole_mass": 0.3, "force": 15}])
def test_the_defaults_balance_other_pendulums(name, options):
    env = rl.make("inverted-pendulum", **options)
    agent = rl.train(name, env, seed=7)
    assert rl.evaluate(agent, env, 30, seed=0).mean == 500
    assert (agent.simulator_steps > 0) == (name != "learned-linear")


@pytest.mark.parametrize("name", ["fitted-value-iteration", "discretized", "learned-linear", "lqr"])
@pytest.mark.parametrize("unit", [1e-3, 1e3])
def test_a_target_away_from_the_origin_in_any_units(name, unit):
    env = puck(3, unit)
    agent = rl.train(name, env, steps=500, seed=0)
    last = rl.collect(env, 100, seed=1, agent=agent).next_states[-1]
    assert last[0] / unit == pytest.approx(3, abs=0.3)


@pytest.mark.parametrize(
    ("world", "bins", "mark"),
    [("MountainCar-v0", 90, -105), ("Pendulum-v1", 45, -190), ("MountainCarContinuous-v0", 60, 96)],
)
def test_a_small_grid_solves_classic_control(world, bins, mark):
    assert rl.evaluate(rl.train("discretized", world, bins=bins, depth=0, seed=0), world, 20, seed=0).mean > mark


def test_a_plan_no_better_than_chance_is_not_quiet():
    with pytest.warns(rl.ConvergenceWarning, match="no better than random"):
        rl.train("fitted-value-iteration", "MountainCar-v0", features="linear", states=200, seed=0)


def test_fitted_q_learns():
    assert (
        rl.evaluate(rl.train("fitted-q", "inverted-pendulum", steps=6000, seed=0), "inverted-pendulum", 20, 0).mean
        > 150
    )


@pytest.mark.parametrize(
    ("name", "world", "options", "message"),
    [
        ("qlearning", "gridworld", {}, "Did you mean 'q-learning'"),
        ("sarsa", "gridworld", {"epsilom": 1}, "Did you mean 'epsilon'"),
        ("value-iteration", "CartPole-v1", {}, "no table.*learned-linear"),
        ("learned-linear", "CartPole-v1", {"reward": "known"}, "does not state its reward"),
        ("random", "gridwrld", {}, "Did you mean 'gridworld'"),
    ],
)
def test_bad_requests(name, world, options, message):
    with pytest.raises(rl.InputError, match=message):
        rl.train(name, world, **options)


def test_one_seed_gives_one_result_in_another_process_and_spares_the_global_generators():
    before = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
    code = "rl.train('learned-linear', 'inverted-pendulum', steps=80, seed=5).model.A.tolist()"
    there = subprocess.check_output([sys.executable, "-c", f"import rltoolkit as rl; print({code})"], text=True)
    assert str(eval(code)) == there.strip()
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before  # noqa: NPY002


def test_a_known_reward_is_not_taken_from_under_a_wrapper_that_changes_it():
    env = rl.make("inverted-pendulum")
    assert rl.train("learned-linear", gym.Wrapper(env), reward="known", steps=50, seed=0).env_steps == 50
    with pytest.raises(rl.InputError, match="not those of its wrappers"):
        rl.train("learned-linear", gym.wrappers.TransformReward(env, lambda r: -r), reward="known", steps=50)


def test_learned_linear_says_when_the_task_is_beyond_it():
    with pytest.warns(rl.DataWarning, match="far from linear"):
        rl.train("learned-linear", "Pendulum-v1", steps=600, seed=0)
