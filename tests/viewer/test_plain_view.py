"""Environments that offer no view."""

import os
import subprocess
import sys

import gymnasium
import numpy as np
import pygame
import pytest

import rltoolkit as rl
from rltoolkit.drawing import style


@pytest.mark.parametrize(
    "world", ["FrozenLake-v1", "MountainCar-v0", "Blackjack-v1", "car-rental", "envs/machine.csv", "envs/tanks.py"]
)
def test_any_world_has_a_picture_that_changes(open_desk, world, root):
    desk = open_desk("random", root / world if "/" in world else world)
    desk.press(pygame.K_RETURN)
    pictures = set()
    for _ in range(12):
        desk.press("n")
        picture = desk.look()[desk.view.rect.top : desk.view.rect.bottom, desk.view.rect.left : desk.view.rect.right]
        pictures.add(picture.tobytes())
    assert len(pictures) > 1
    assert not pygame.mixer.get_init()


def test_a_simulator_with_no_picture_is_shown_as_traces(open_desk):
    simulator = rl.Simulator(
        lambda states, actions, rng: (0.9 * states + actions, -(states[:, 0] ** 2), states[:, 0] > 99),
        actions=gymnasium.spaces.Box(-1, 1, (1,)),
        start=lambda count, rng: np.zeros((count, 1)),
        bounds=([-9], [9]),
    )
    desk = open_desk("random", simulator)
    desk.press("p", pygame.K_RIGHT)
    desk.wait(1)
    assert desk.view.facts() == [("Last action", "1")]
    desk.controls.handle(pygame.Event(pygame.KEYUP, key=pygame.K_RIGHT))
    desk.wait(1)
    assert desk.view.facts() == [("Last action", "0")]
    picture = desk.look()[:, : desk.view.rect.right]
    for colour in style.SERIES[:3]:
        assert (picture == colour).all(axis=2).any()


STARTS_PYGAME = """
import os, gymnasium, numpy as np, rltoolkit as rl, pygame

class World(gymnasium.Env):
    metadata = {"render_modes": ["rgb_array"]}
    observation_space = action_space = gymnasium.spaces.Discrete(2)
    def reset(self, seed=None, options=None): return 0, {}
    def step(self, action): return 1, 0.0, True, False, {}
    def render(self):
        assert pygame.init is start
        pygame.init()
        return np.full((4, 4), 77, np.uint8)

start = pygame.init
assert rl.show("random", World()).getpixel((360, 270)) == (77, 77, 77)
rl.watch("random", World(), record="a.png")
assert not pygame.mixer.get_init() and "SDL_AUDIODRIVER" not in os.environ

os.environ["SDL_AUDIODRIVER"] = "dummy"
pygame.mixer.init()
del os.environ["SDL_AUDIODRIVER"]
rl.show("random", World())
assert pygame.mixer.get_init()
"""


def test_a_world_that_starts_all_of_pygame_prints_nothing_and_the_users_audio_is_left_alone():
    settings = {name: value for name, value in os.environ.items() if name != "SDL_AUDIODRIVER"}
    result = subprocess.run([sys.executable, "-c", STARTS_PYGAME], env=settings, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def test_mujoco_with_no_opengl_is_shown_without_its_picture():
    pytest.importorskip("mujoco")
    code = "import rltoolkit as rl\nfor name in 'InvertedPendulum-v5', 'Hopper-v5': rl.show('random', name)"
    settings = os.environ | {"MUJOCO_GL": "glfw"}
    result = subprocess.run([sys.executable, "-c", code], env=settings, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "set MUJOCO_GL" in result.stderr or sys.platform != "linux"
