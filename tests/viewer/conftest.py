"""The live viewer without its window."""

import pygame
import pytest

from rltoolkit.drawing import window
from rltoolkit.viewer.interaction import Controls
from rltoolkit.viewer.screen import Screen
from rltoolkit.viewer.watching import staged


class Desk:
    def __init__(self, agent, env, **options):
        self.stage = staged(agent, env, None, 0, options.pop("steps", None), False, options)
        self.controls = Controls(self.stage, Screen(live=True))
        self.lane = self.stage.lanes[0]
        self.view = self.stage.views[0]
        self.stage.start()

    def look(self, size=(1120, 700)):
        return window.capture(size, self.controls.paint)

    def press(self, *keys, mod=0):
        for key in keys:
            self.controls.handle(pygame.Event(pygame.KEYDOWN, key=key if isinstance(key, int) else ord(key), mod=mod))

    def point_at(self, row, column):
        self.look()
        return tuple(pygame.Vector2(self.view.camera.centre(row, column)) + self.view.rect.topleft)

    def click(self, row, column):
        self.click_at(self.point_at(row, column))

    def click_at(self, point):
        self.controls.handle(pygame.Event(pygame.MOUSEBUTTONDOWN, button=1, pos=point))

    def drag(self, row, column, buttons=(1, 0, 0)):
        point = self.point_at(row, column)
        self.controls.handle(pygame.Event(pygame.MOUSEMOTION, buttons=buttons, pos=point, rel=(5, 7)))

    def wait(self, seconds):
        for _ in range(round(50 * seconds)):
            self.stage.tick(0.02)


@pytest.fixture
def open_desk():
    desks = []

    def opened(agent, env, **options):
        desks.append(Desk(agent, env, **options))
        return desks[-1]

    yield opened
    for desk in desks:
        desk.stage.close()
