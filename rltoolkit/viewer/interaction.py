"""The live window: its loop, and what keys and clicks do."""

from collections.abc import Sequence
from pathlib import Path

import pygame

from rltoolkit.core.errors import InputError
from rltoolkit.drawing.window import Window
from rltoolkit.files import output
from rltoolkit.viewer.screen import Screen
from rltoolkit.viewer.stage import Stage

_FRAME_RATE = 60
# Seconds. A frame waits this long for a trainer, which leaves most of its time for drawing.
_PATIENCE = 0.004
# After a stall the show goes on from where it was, and does not jump ahead.
_LONGEST_TICK = 0.1
_SLOWEST = 1 / 16
_FASTEST = 256
_MOUSE = (pygame.MOUSEBUTTONDOWN, pygame.MOUSEMOTION, pygame.MOUSEWHEEL)


def run(stages: Sequence[Stage], size: tuple[int, int], speed: float) -> None:
    """Show each stage in turn, until the last is over or the window is closed."""
    window = Window(size)
    screen = Screen(live=True, speed=speed)
    try:
        for stage in stages:
            if not _show(stage, screen, window):
                return
    except KeyboardInterrupt:
        pass
    finally:
        window.close()


def _show(stage: Stage, screen: Screen, window: Window) -> bool:
    """Returns False if the window is to close."""
    controls = Controls(stage, screen)
    stage.patience = _PATIENCE
    stage.start()
    while not stage.finished:
        seconds = min(window.show(controls.paint, _FRAME_RATE), _LONGEST_TICK)
        for event in pygame.event.get():
            if not controls.handle(event):
                return False
        stage.message_seconds -= seconds
        if not screen.paused and not screen.helping:
            stage.tick(seconds * screen.speed)
        elif stage.training:
            stage.tick(0)  # A step that was asked for may still be on its way.
    return True


class Controls:
    def __init__(self, stage: Stage, screen: Screen) -> None:
        self.stage = stage
        self.screen = screen
        self._screenshot_wanted = False

    def paint(self, surface: pygame.Surface) -> None:
        self.screen.draw(surface, self.stage)
        if self._screenshot_wanted:
            self._screenshot_wanted = False
            self._save(surface)

    def handle(self, event: pygame.Event) -> bool:
        """Returns False if the window is to close."""
        escape = event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE
        if event.type in (pygame.QUIT, pygame.WINDOWCLOSE) or (escape and not self.screen.helping):
            return False
        try:
            if event.type == pygame.KEYDOWN:
                self._key(event)
            elif event.type == pygame.KEYUP and event.key == self.stage.held_key:
                self.stage.held_key = None
            elif event.type in _MOUSE:
                self._mouse(event)
        except InputError as error:
            self.stage.say(str(error))
        return True

    def _save(self, surface: pygame.Surface) -> None:
        try:
            path = output.writable(output.unused(Path("screenshot.png")))
        except InputError as error:
            self.stage.say(str(error))
            return
        pygame.image.save(surface, path)
        self.stage.say(f"Saved {path}")

    def _key(self, event: pygame.Event) -> None:
        stage = self.stage
        screen = self.screen
        match event.key:
            case pygame.K_SPACE:
                screen.paused = not screen.paused
            case pygame.K_n | pygame.K_PERIOD:
                screen.paused = True
                stage.step()
            case pygame.K_PLUS | pygame.K_EQUALS | pygame.K_KP_PLUS:
                screen.speed = min(screen.speed * 2, _FASTEST)
            case pygame.K_MINUS | pygame.K_KP_MINUS:
                screen.speed = max(screen.speed / 2, _SLOWEST)
            case pygame.K_RETURN:
                stage.finished = not stage.training and stage.episodes is not None
                stage.hurry()
            case pygame.K_r:
                stage.next_episode()
            case pygame.K_t:
                stage.start()
            case pygame.K_p:
                stage.hurry()
                stage.human = not stage.human
                screen.paused = False
            case pygame.K_s:
                self._screenshot_wanted = True
            case pygame.K_h | pygame.K_F1 | pygame.K_SLASH | pygame.K_ESCAPE:
                screen.helping = not screen.helping
            case _:
                if not stage.press(event.key):
                    self._key_to_views(event)

    def _key_to_views(self, event: pygame.Event) -> None:
        first, *others = self.stage.views
        first.handle(event)
        if event.key not in first.single_keys:
            for view in others:
                view.handle(event)

    def _mouse(self, event: pygame.Event) -> None:
        x, y = getattr(event, "pos", None) or pygame.mouse.get_pos()  # The wheel's events have no position.
        if event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            for rect, press in self.screen.hotspots:
                if rect.collidepoint(x, y):
                    press()
                    return
        for view in self.stage.views:
            if view.rect.collidepoint(x, y):
                within = (x - view.rect.x, y - view.rect.y)
                view.handle(pygame.Event(event.type, event.dict | {"pos": within}))
