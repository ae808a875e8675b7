"""Gymnasium's own environments."""

import gymnasium as gym
import pytest

import rltoolkit as rl
from rltoolkit.agents.deep import tuning
from rltoolkit.envs import capabilities, wrappers


@pytest.mark.parametrize(
    ("name", "discount", "horizon", "value"),
    [
        ("FrozenLake-v1", 0.99, None, 0.542026),
        ("FrozenLake-v1", 1, None, 14 / 17),
        ("FrozenLake-v1", 1, 100, 0.744190),
        ("FrozenLake8x8-v1", 1, 200, 0.913220),
        ("CliffWalking-v1", 0.99, None, -12.247898),
        ("CliffWalking-v1", 1, None, -13),
        ("Taxi-v4", 0.99, None, 6.327464),
        ("Taxi-v4", 1, None, 7.93),
    ],
)
def test_gymnasiums_tables(name, discount, horizon, value):
    assert rl.solve(rl.to_mdp(gym.make(name), discount), horizon=horizon).start_value == pytest.approx(value, abs=2e-6)


def test_facts_follow_the_class_and_not_its_name():
    class CartPoleEnv(gym.Env):
        pass

    class Mine(type(gym.make("CartPole-v1").unwrapped)):
        pass

    assert tuning.settings("PPO", CartPoleEnv()) == {}
    assert tuning.settings("PPO", Mine())["n_steps"] == 32
    assert [tuning.is_tuned("PPO", env) for env in (gym.make("CartPole-v1"), Mine())] == [True, False]
    assert not tuning.is_tuned("SAC", gym.make("CartPole-v1"))
    assert rl.to_simulator(Mine()).names == ("x", "x_dot", "theta", "theta_dot")


@pytest.mark.parametrize(
    ("name", "options", "trusted", "faithful"),
    [
        ("Taxi-v4", {}, True, True),
        ("Taxi-v4", {"fickle_passenger": True}, False, True),
        ("Acrobot-v1", {}, False, True),
        ("Blackjack-v1", {}, False, False),
    ],
)
def test_what_may_be_trusted_and_copied(name, options, trusted, faithful):
    env = gym.make(name, **options)
    assert (capabilities.is_trusted(env), capabilities.copies_are_faithful(env)) == (trusted, faithful)


def test_a_lake_has_its_map():
    offered = capabilities.text_map(gym.make("FrozenLake-v1", desc=["SF", "HG"]))
    assert offered == rl.TextMap([["S", "."], ["H", "G"]], "←↓→↑")
    assert capabilities.text_map(gym.make("Taxi-v4")) is None


@pytest.mark.parametrize("name", ["CartPole-v1", "FrozenLake-v1", "Taxi-v4", "Blackjack-v1"])
def test_closing_one_leaves_pygame_running(name):
    import pygame

    env = gym.make(name, render_mode="rgb_array")
    env.reset(seed=0)
    env.render()
    wrappers.close(env)
    assert pygame.display.get_init()
