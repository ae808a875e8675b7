"""The grid world in the viewer."""

from pathlib import Path

import numpy as np
import pygame
import pytest

import rltoolkit as rl
from rltoolkit.drawing import style
from rltoolkit.worlds.grid.picture.overlay import Overlay
from rltoolkit.worlds.grid.rules import Cell


def test_editing_re_solves_at_once_and_the_map_is_saved(open_desk):
    desk = open_desk("value-iteration", "gridworld")
    desk.click(1, 0)
    desk.press("2")
    desk.click(2, 3)
    desk.press("4")
    desk.click(0, 0)
    desk.press("l", "d", mod=pygame.KMOD_SHIFT)
    desk.press("m")
    expected = rl.solve(
        rl.to_mdp(rl.make("gridworld", map="S . . 1\n# # . -1\n. . . 1", slip=0.1, discount=0.95))
    ).values
    assert (desk.lane.agent.values == expected).all()
    assert (rl.solve(rl.to_mdp(rl.make("world.toml"))).values == expected).all()


def test_an_edit_with_no_answer_is_refused_in_the_window(open_desk):
    desk = open_desk("value-iteration", "cliff")
    desk.press(*"w" * 9)
    assert "unbounded" in desk.stage.message
    assert desk.view.grid.step_reward == 0


def test_a_person_can_play(open_desk):
    desk = open_desk("value-iteration", rl.make("gridworld", slip=0))
    desk.press("p")
    desk.wait(3)
    assert desk.lane.episode.length == 0
    desk.press(*[pygame.K_RIGHT] * 3, pygame.K_UP, pygame.K_UP)
    assert desk.lane.returns == [pytest.approx(-1.08)]


def test_any_size_of_window_and_any_zoom_can_be_drawn(open_desk):
    for desk in (
        open_desk(["random"] * 5, "inverted-pendulum"),
        open_desk("value-iteration", rl.make("maze", size=41)),
    ):
        desk.press(pygame.K_RETURN, "h", "v")
        desk.wait(1)
        for size in [(1, 1), (420, 300), (2000, 300), (420, 1500)]:
            assert desk.look(size).shape[1::-1] == size
    for turns in (30, -3, -30):
        desk.view.handle(pygame.Event(pygame.MOUSEWHEEL, y=turns, pos=(100, 100)))
        desk.look()
    assert desk.view.camera.side * 41 <= desk.view.rect.width


def test_a_drag_builds_or_clears_walls_and_spares_other_cells(open_desk):
    desk = open_desk("value-iteration", "gridworld")
    desk.click(0, 1)
    for column in (2, 3, 4):
        desk.drag(0, column)
    assert desk.view.grid.cells[0].tolist() == [Cell.FREE, Cell.WALL, Cell.WALL, Cell.EXIT]
    desk.click(0, 1)
    desk.drag(1, 1)
    assert desk.view.grid.cells[:, 1].tolist() == [Cell.FREE] * 3


def test_the_robot_stays_where_it_is_through_an_edit(open_desk):
    desk = open_desk("value-iteration", rl.make("gridworld", slip=0))
    desk.press(pygame.K_RETURN, "n", "n")
    state = desk.lane.episode.steps[-1].observation
    assert state != 8
    desk.press("l")
    assert desk.lane.episode.steps[-1].observation == state


def test_panning_and_fitting(open_desk):
    desk = open_desk("random", "gridworld")
    desk.look()
    fitted = desk.view.camera
    desk.drag(1, 1, buttons=(0, 0, 1))
    assert (desk.view.camera.left, desk.view.camera.top) == (fitted.left + 5, fitted.top + 7)
    desk.press("f")
    assert desk.view.camera == fitted


def test_side_by_side_an_edit_acts_once_and_a_learner_starts_again(open_desk):
    desk = open_desk(["value-iteration", "q-learning"], "gridworld", steps=200)
    desk.press(pygame.K_RETURN, "l", "q", "m")
    assert [(view.grid.slip, view.layer) for view in desk.stage.views] == [(0.3, "q-values")] * 2
    assert [lane.training for lane in desk.stage.lanes] == [False, True]
    assert [path.name for path in Path().iterdir()] == ["world.toml"]
    desk.wait(2)
    desk.look()


def test_the_buttons_do_as_the_keys_do(open_desk):
    desk = open_desk("value-iteration", "gridworld")
    desk.look()
    hotspots = desk.controls.screen.hotspots
    for index in (2, -2):
        desk.click_at(hotspots[index].rect.center)
    assert (desk.view.layer, desk.view.grid.step_reward) == ("policy", -0.04)


@pytest.mark.parametrize("rules", [{"wind": [0, 1, -1, 0]}, {"teleports": [[[2, 0], [0, 2], 5]]}])
def test_wind_and_teleports_are_drawn_in_red(rules):
    def has_red(**rules):
        env = rl.make("gridworld", render_mode="rgb_array", **rules)
        env.reset(seed=0)
        return (env.render() == style.RED).all(axis=2).any()

    assert has_red(**rules)
    assert not has_red()


def test_a_learner_is_not_handed_the_optimum_by_an_edit_before_its_first_step(open_desk):
    desk = open_desk("q-learning", "gridworld", steps=200)
    desk.press("l", "l", pygame.K_RETURN)
    assert desk.lane.agent.env_steps == 200


def colour_at(desk, picture, state, down, across):
    """At a share of the way down and across a cell."""
    place = desk.view.place_of(state).move(desk.view.rect.topleft)
    return tuple(picture[int(place.top + down * place.height), int(place.left + across * place.width)])


def test_untried_actions_and_exits_are_grey_and_the_best_is_among_the_tried(open_desk):
    desk = open_desk("q-learning", "gridworld")
    desk.press("n", "q")
    picture = desk.look()
    action = desk.lane.episode.steps[-1].action
    triangles = [(0.05, 0.3), (0.25, 0.95), (0.95, 0.7), (0.25, 0.05)]
    assert [colour_at(desk, picture, 8, *spot) != style.UNTRIED for spot in triangles] == [
        one == action for one in range(4)
    ]
    assert colour_at(desk, picture, 7, 0.25, 0.5) == style.UNTRIED
    assert Overlay(desk.view.grid, desk.lane.knowledge).best(np.array([8])).nonzero()[1].tolist() == [action]


@pytest.mark.parametrize("layer", ["values", "q-values", "policy", "map"])
def test_the_robot_and_its_trail_leave_the_numbers_clear(open_desk, layer):
    desk = open_desk("value-iteration", rl.make("gridworld", slip=0))
    desk.view.layer = layer
    desk.press("p")
    desk.wait(3)
    desk.press(*[pygame.K_RIGHT] * 3, pygame.K_UP)
    desk.wait(1)
    is_amber = (np.abs(desk.look() - np.array(style.AMBER)) < 6).all(axis=2)

    def is_covered(state, across, width, height):
        cell = desk.view.place_of(state).move(desk.view.rect.topleft)
        words = cell.scale_by(width, height).move(across * cell.width, 0)
        return is_amber[words.top : words.bottom, words.left : words.right].any()

    assert is_covered(7, 0, 1, 1) and not is_covered(7, 0, 0.5, 0.25)
    assert layer != "q-values" or not is_covered(9, 0.3, 0.35, 0.12)


def test_a_state_is_found_where_it_was_drawn_also_when_zoomed(open_desk):
    desk = open_desk("random", rl.make("maze", size=41))
    desk.look()
    desk.view.handle(pygame.Event(pygame.MOUSEWHEEL, y=6, pos=(150, 50)))
    desk.look()
    places = {state: desk.view.place_of(state) for state in np.flatnonzero(desk.view.grid.cells != Cell.WALL)}
    assert None in places.values()
    assert {desk.view.state_at(place.center) == state for state, place in places.items() if place} == {True}


def test_side_by_side_a_value_has_one_colour(open_desk):
    desk = open_desk([np.full(12, 2.5), np.linspace(2.5, 20, 12)], "gridworld")
    desk.press(pygame.K_RETURN)
    picture = desk.look()
    first = colour_at(desk, picture, 0, 0.2, 0.8)
    desk.view = desk.stage.views[1]
    assert colour_at(desk, picture, 0, 0.2, 0.8) == first
