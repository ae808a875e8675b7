"""Copies of environments, and of the functions that their wrappers hold."""

import sys
import threading
import types

import gymnasium as gym
import numpy as np
import pytest

import rltoolkit as rl
from rltoolkit.envs import wrappers


def test_a_wrapper_that_reads_the_live_env_reads_the_copy_when_planning():
    car = gym.make("MountainCar-v0")
    shaped = gym.wrappers.TransformReward(car, lambda reward: reward + 100 * car.unwrapped.state[1])
    shaped.reset(seed=0)
    after, rewards, _ = rl.to_simulator(shaped)([[-0.5, 0.05]], [1])
    assert rewards == pytest.approx(100 * after[:, 1] - 1)
    lake = gym.make("FrozenLake-v1")
    with pytest.raises(rl.InputError, match="disagrees"):
        rl.to_mdp(gym.wrappers.TransformReward(lake, lambda reward: reward + (lake.unwrapped.s == 1)))


def test_a_copy_keeps_settings_made_after_construction():
    class Rebuilt(type(gym.make("Pendulum-v1").unwrapped), gym.utils.EzPickle):
        def __init__(self):
            super().__init__()
            gym.utils.EzPickle.__init__(self)

    env = Rebuilt()
    env.g = 0.0
    assert rl.to_simulator(env)([[1.0, 0.0]], [[0.0]])[0].tolist() == [[1, 0]]


def test_a_function_reads_the_copy_through_a_helper_and_keeps_its_other_variables():
    car = gym.make("MountainCar-v0")
    calls = []
    lock = threading.Lock()

    def speed(inner=car.unwrapped):
        with lock:
            calls.append(None)
        return inner.state[1]

    after, rewards, _ = rl.to_simulator(gym.wrappers.TransformReward(car, lambda reward: speed()))([[-0.5, 0.05]], [1])
    assert rewards == pytest.approx(after[:, 1])
    assert len(calls) > 150


def test_a_modules_function_reads_the_copy_of_its_global(monkeypatch):
    module = types.ModuleType("shaping")
    monkeypatch.setitem(sys.modules, "shaping", module)
    module.car = gym.make("MountainCar-v0")
    exec("def speed(reward):\n    return [car.unwrapped.state[axis] for axis in (0, 1)][1]", vars(module))
    after, rewards, _ = rl.to_simulator(gym.wrappers.TransformReward(module.car, module.speed))([[-0.5, 0.05]], [1])
    assert rewards == pytest.approx(after[:, 1])


def test_a_function_that_reads_no_environment_is_shared():
    env = gym.wrappers.TransformReward(rl.make("gridworld"), lambda reward: np.clip(reward, 0, 1))
    assert wrappers.private_copy(env).func is env.func


def test_a_copy_drops_what_pygame_draws_with_and_keeps_its_geometry():
    import pygame

    env = rl.GridWorld()
    env.screen = pygame.Surface((2, 2))
    env.clock = pygame.time.Clock()
    env.place = pygame.Vector2(1, 2)
    twin = wrappers.private_copy(env)
    assert (twin.screen, twin.clock, twin.place) == (None, None, env.place)
    assert twin.grid is env.grid


def test_what_cannot_be_copied_is_named():
    env = gym.make("Pendulum-v1")
    env.unwrapped.lock = threading.Lock()
    with pytest.raises(rl.InputError, match="Pendulum-v1 cannot be copied"):
        rl.to_simulator(env)
