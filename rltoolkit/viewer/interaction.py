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
_MOUSE = (pygame.MOUSEBUTTONDOWN, pygame.MOUSEMOTION, pygame.MOUSEWHEEL)


def run(stages: Sequence[Stage], size: tuple[int, int], speed: float) -> None:
    """Show each stage in turn, until the last is over or the window is closed."""
    window, screen = Window(size), Screen(live=True, speed=speed)
    try:
        for stage in stages:
            controls, stage.patience = Controls(stage, screen), 0.004
            stage.start()
            while not stage.finished:
                seconds = min(window.show(controls.paint, _FRAME_RATE), 0.1)
                for event in pygame.event.get():
                    if not controls.handle(event):
                        return
                stage.message_seconds -= seconds
                if not screen.paused and not screen.helping:
                    stage.tick(seconds * screen.speed)
                elif stage.training:
                    stage.tick(0)  # A step that was asked for may still be on its way.
    except KeyboardInterrupt:
        pass
    finally:
        window.close()


class Controls:
    def __init__(self, stage: Stage, screen: Screen) -> None:
        self.stage, self.screen = stage, screen
        self._shot_wanted = False

    def paint(self, surface: pygame.Surface) -> None:
        self.screen.draw(surface, self.stage)
        if self._shot_wanted:
            self._shot_wanted = False
            try:
                pygame.image.save(surface, path := output.writable(output.unused(Path("screenshot.png"))))
                self.stage.say(f"Saved {path}")
            except InputError as error:
                self.stage.say(str(error))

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

    def _key(self, event: pygame.Event) -> None:
        stage, screen = self.stage, self.screen
        match event.key:
            case pygame.K_SPACE:
                screen.paused = not screen.paused
            case pygame.K_n | pygame.K_PERIOD:
                screen.paused = True
                stage.step()
            case pygame.K_PLUS | pygame.K_EQUALS | pygame.K_KP_PLUS:
                screen.speed = min(screen.speed * 2, 256)
            case pygame.K_MINUS | pygame.K_KP_MINUS:
                screen.speed = max(screen.speed / 2, 1 / 16)
            case pygame.K_RETURN:
                stage.finished = not stage.training and stage.episodes is not None
                stage.hurry()
            case pygame.K_r:
                stage.next_episode()
            case pygame.K_t:
                stage.start()
            case pygame.K_p:
                stage.hurry()
                stage.human, screen.paused = not stage.human, False
            case pygame.K_s:
                self._shot_wanted = True
            case pygame.K_h | pygame.K_F1 | pygame.K_SLASH | pygame.K_ESCAPE:
                screen.helping = not screen.helping
            case _ if not stage.press(event.key):
                # A key that changes the world or writes a file must act once, not once for each lane.
                once = event.key in (pygame.K_d, pygame.K_l, pygame.K_w, pygame.K_m)
                for view in stage.views[: 1 if once else None]:
                    view.handle(event)

    def _mouse(self, event: pygame.Event) -> None:
        point = getattr(event, "pos", None) or pygame.mouse.get_pos()
        if event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            for rect, button in self.screen.hotspots:
                if rect.collidepoint(point) and button.press:
                    button.press()
                    return
        for view in self.stage.views:
            if view.rect.collidepoint(point):
                view.handle(
                    pygame.Event(event.type, event.dict | {"pos": (point[0] - view.rect.x, point[1] - view.rect.y)})
                )
