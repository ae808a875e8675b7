"""The pendulum in the viewer."""

import numpy as np
import pygame
import pytest

import rltoolkit as rl
from rltoolkit.drawing import style, window
from rltoolkit.worlds.pendulum import drawing


def test_the_agent_recovers_from_a_shove_beside_its_ghost(open_desk):
    desk = open_desk("learned-linear", "inverted-pendulum", steps=100)
    desk.press(pygame.K_RETURN)
    desk.wait(2)
    desk.press(pygame.K_RIGHT)
    assert desk.lane.episode.steps[-1].observation[3] > 0.3
    desk.wait(3)
    assert not desk.lane.episode.over
    desk.view.layer = "picture"
    assert (desk.look() == style.PINK).all(axis=2).sum() > 500


def picture(size, state, ghost=None, world="inverted-pendulum"):
    physics = rl.make(world).unwrapped.physics
    return window.capture(size, lambda surface: drawing.draw(surface, physics, np.array(state), 0.0, ghost))


def middle_of(image, colour):
    _, columns = np.nonzero((image == colour).all(axis=2))
    return (columns.min() + columns.max()) / 2


@pytest.mark.parametrize("x", [0.0, 1.2])
def test_the_ghost_stands_where_the_real_cart_would_and_shows_even_behind_it(x):
    state = np.array([x, 0, 0, 0])
    with_ghost = picture((600, 400), np.zeros(4), ghost=state)
    assert middle_of(with_ghost, style.PINK) == pytest.approx(middle_of(picture((600, 400), state), style.AMBER), abs=1)


@pytest.mark.parametrize("size", [(900, 130), (200, 600), (170, 150), (1200, 800)])
@pytest.mark.parametrize(("world", "angle"), [("inverted-pendulum", 0.0), ("swing-up", 0.0), ("swing-up", 3.14)])
def test_the_pole_is_whole_in_a_picture_of_any_shape(size, world, angle):
    rows, columns = np.nonzero((picture(size, [2.4, 0, angle, 0], world=world) == style.AMBER).all(axis=2))
    assert 0 < rows.min() < rows.max() < size[1] - 1
    assert columns.max() < size[0] - 1


def test_continuous_pushes_are_drawn_and_a_click_shoves_away_from_the_pointer(open_desk):
    desk = open_desk("lqr", rl.make("inverted-pendulum", continuous=True))
    desk.press(pygame.K_RETURN, "n")
    desk.look()
    picture = desk.view.scene.rect
    for side, direction in ((picture.left + 9, 1), (picture.right - 9, -1)):
        before = desk.lane.env.unwrapped.state[3]
        desk.click_at((side, picture.centery))
        assert direction * (desk.lane.env.unwrapped.state[3] - before) > 0.3
