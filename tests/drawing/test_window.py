"""The window's mouse on a dense display."""

import pygame

from rltoolkit.drawing import window


def test_the_mouse_is_given_in_pixels_and_other_events_are_left_alone():
    moved = window.in_pixels(pygame.Event(pygame.MOUSEMOTION, pos=(100, 40), rel=(2, -4), buttons=(1, 0, 0)), 1.5)
    assert (moved.pos, moved.rel, moved.buttons) == ((150, 60), (3, -6), (1, 0, 0))
    key = pygame.Event(pygame.KEYDOWN, key=pygame.K_n)
    assert window.in_pixels(key, 2) is key
