"""Which view an environment gets."""

from pathlib import Path

import gymnasium
import numpy as np
import pygame
import pytest
from PIL import Image

import rltoolkit as rl
from rltoolkit.viewer.continuous.view import ContinuousView
from rltoolkit.viewer.finite.view import FiniteView
from rltoolkit.worlds.grid.env import GridWorld
from rltoolkit.worlds.pendulum.env import InvertedPendulum


class MyGrid(GridWorld):
    pass


class Corridor(GridWorld):
    def __init__(self):
        super().__init__("S . . +1", slip=0)


class MyPendulum(InvertedPendulum):
    pass


class Recoded(GridWorld):
    def step(self, action):
        state, *rest = super().step(action)
        return 11 - state, *rest


def test_an_empty_subclass_has_the_same_pictures():
    solution = rl.solve(rl.to_mdp(GridWorld()))
    assert rl.show(solution, MyGrid(), layer="policy") == rl.show(solution, GridWorld(), layer="policy")
    assert rl.show("random", MyPendulum()) == rl.show("random", InvertedPendulum())
    assert rl.plots.values(solution, MyGrid()).images
    assert rl.plots.policy(solution, MyGrid()).images


@pytest.mark.parametrize("kind", [MyGrid, Corridor])
def test_a_subclass_is_still_itself_after_an_edit(open_desk, kind):
    desk = open_desk("value-iteration", kind())
    desk.press(pygame.K_RETURN, "n", "n", "w")
    desk.wait(1)
    desk.look()
    assert type(desk.lane.env.unwrapped) is kind
    assert desk.lane.episode.steps[1].reward == -0.01


def test_a_reward_wrapper_keeps_the_view_and_outlasts_an_edit(open_desk):
    def doubled(**rules):
        return gymnasium.wrappers.TransformReward(rl.make("gridworld", **rules), lambda reward: 2 * reward)

    desk = open_desk("value-iteration", doubled())
    desk.press("l")
    assert (desk.lane.agent.values == rl.solve(rl.to_mdp(doubled(slip=0.3))).values).all()


@pytest.mark.parametrize(
    "make",
    [
        lambda: gymnasium.wrappers.FlattenObservation(GridWorld()),
        lambda: gymnasium.wrappers.TransformObservation(GridWorld(), lambda state: 11 - state, None),
        lambda: gymnasium.wrappers.TransformAction(InvertedPendulum(), lambda action: 1 - action, None),
        Recoded,
    ],
)
def test_other_observations_or_actions_get_the_plain_picture(open_desk, make):
    desk = open_desk("random", make())
    desk.wait(1)
    desk.look()
    assert type(desk.view) in (FiniteView, ContinuousView)


@pytest.mark.parametrize("view", [lambda self, camera: None, lambda self: np.zeros(3), "top"])
def test_something_else_called_view_is_no_offer(open_desk, view):
    assert type(open_desk("random", type("World", (GridWorld,), {"view": view})()).view) is FiniteView


def test_a_plug_in_offers_a_view_with_its_own_layers():
    Path("world.py").write_text("""
from rltoolkit.drawing.view import View
from rltoolkit.worlds.grid.env import GridWorld

class Flat(View):
    layers = ("red", "blue")

    def draw(self, surface, unit):
        surface.fill(self.layer)

    @staticmethod
    def plot_values(ax, world, knowledge):
        ax.bar(range(12), knowledge.values)

class World(GridWorld):
    def view(self):
        return Flat

def make():
    return World()
""")
    assert rl.show("random", "world.py").getpixel((0, 0)) == (255, 0, 0)
    assert rl.show("random", "world.py", layer="blue").getpixel((0, 0)) == (0, 0, 255)
    assert len(rl.plots.values(rl.solve(rl.to_mdp(GridWorld())), "world.py").patches) == 12
    rl.watch("random", "world.py", record="a.png", speed=50)
    assert Image.open("a.png").getpixel((200, 200)) == (255, 0, 0)
