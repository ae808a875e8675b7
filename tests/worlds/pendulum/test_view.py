"""The pendulum in the viewer."""

import pygame

import rltoolkit as rl
from rltoolkit.drawing import window


def test_the_agent_recovers_from_a_shove_beside_its_ghost(open_desk):
    desk = open_desk("learned-linear", "inverted-pendulum", steps=100)
    desk.press(pygame.K_RETURN)
    desk.wait(2)
    desk.press(pygame.K_RIGHT)
    assert desk.lane.episode.steps[-1].observation[3] > 0.3
    desk.wait(3)
    assert not desk.lane.episode.over
    assert (desk.look() == window.capture((1, 1), lambda surface: surface.fill((222, 168, 198)))).all(
        axis=2
    ).sum() > 500


def test_continuous_pushes_are_drawn_and_a_click_shoves_away_from_the_pointer(open_desk):
    desk = open_desk("lqr", rl.make("inverted-pendulum", continuous=True))
    desk.press(pygame.K_RETURN, "n")
    desk.look()
    picture = desk.view.scene.rect
    for side, direction in ((picture.left + 9, 1), (picture.right - 9, -1)):
        before = desk.lane.env.unwrapped.state[3]
        desk.click_at((side, picture.centery))
        assert direction * (desk.lane.env.unwrapped.state[3] - before) > 0.3
