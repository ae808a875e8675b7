"""The live window: its loop, and what keys and clicks do."""

import contextlib
import gc
import math
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pygame

from rltoolkit.core.errors import InputError
from rltoolkit.drawing.window import Window
from rltoolkit.files import output
from rltoolkit.viewer import cards
from rltoolkit.viewer.dials import DIALS
from rltoolkit.viewer.screen import Screen, unit_of
from rltoolkit.viewer.stage import Stage

_FRAME_RATE = 60
# Seconds. A frame waits this long for its trainers, which leaves most of its time for drawing.
_PATIENCE = 0.003
# A trainer in Python keeps the interpreter for this long each time that drawing lets go of it. The usual is 0.005.
_SWITCH_INTERVAL = 0.0001
# The garbage collector stops every thread, for a tenth of a second if it looks at all that was imported. So it looks
# at a few young objects often, and at the old ones hardly ever.
_COLLECTOR_THRESHOLDS = (2000, 5, 1000)
# After a stall the show goes on from where it was, and does not jump ahead.
_LONGEST_TICK = 0.1
_SLOWEST = 1 / 16
_FASTEST = 256
# A scene of the tour waits this long after the mouse has moved, and the tour's last card stays for this long.
_POINTING_SECONDS = 10.0
_ENDING_SECONDS = 20.0
# A key that steps does so again when it has been held for the first, and then every so many seconds.
_REPEAT_DELAY = 0.4
_REPEAT_INTERVAL = 0.06

_MOUSE = (pygame.MOUSEBUTTONDOWN, pygame.MOUSEMOTION, pygame.MOUSEWHEEL)
_FORWARD_KEYS = (pygame.K_n, pygame.K_PERIOD, pygame.K_PAGEDOWN)
_BACK_KEYS = (pygame.K_b, pygame.K_COMMA, pygame.K_PAGEUP, pygame.K_BACKSPACE)
_MODIFIERS = range(pygame.K_LCTRL, pygame.K_RGUI + 1)
_DIAL_KEYS = {dial.key: dial for dial in DIALS}


class Opening(NamedTuple):
    """How a window opens."""

    fullscreen: bool = False
    paused: bool = False
    by_hand: bool = False


def run(
    stages: Sequence[Stage], size: tuple[int, int], speed: float, opening: Opening, to_try: cards.Entries = ()
) -> None:
    """Show each stage in turn, and then any commands `to_try`, until that is over or the window is closed."""
    window = Window(size, fullscreen=opening.fullscreen)
    screen = Screen(live=True, speed=speed, paused=opening.paused)
    with contextlib.closing(window), contextlib.suppress(KeyboardInterrupt), _short_pauses():
        for stage in stages:
            controls = Controls(stage, screen, window)
            stage.patience = _PATIENCE / len(stage.lanes)
            stage.start()
            stage.hand.is_on = opening.by_hand
            if not _show(controls, window):
                return
            screen.paused = False
        if to_try:
            _show_ending(controls, window, to_try)


@contextlib.contextmanager
def _short_pauses() -> Iterator[None]:
    usual = sys.getswitchinterval()
    usual_thresholds = gc.get_threshold()
    gc.collect(generation=1)  # What has just been imported is then old.
    gc.set_threshold(*_COLLECTOR_THRESHOLDS)
    sys.setswitchinterval(_SWITCH_INTERVAL)
    try:
        yield
    finally:
        sys.setswitchinterval(usual)
        gc.set_threshold(*usual_thresholds)


def _show(controls: "Controls", window: Window) -> bool:
    """Returns False if the window is to close."""
    while not controls.stage.finished:
        seconds = min(window.show(controls.paint, _FRAME_RATE), _LONGEST_TICK)
        for event in window.events():
            if not controls.handle(event):
                return False
        controls.tick(seconds)
    return True


def _show_ending(controls: "Controls", window: Window, to_try: cards.Entries) -> None:
    """It closes at any key or click, or when it has been left alone for a while."""

    def paint(surface: pygame.Surface) -> None:
        controls.paint(surface)
        foot = "These are in the terminal too. In any of them, H lists the keys. Any key closes this."
        cards.draw_ending(surface, "Now try", to_try, foot, unit_of(surface))

    left = _ENDING_SECONDS / controls.screen.speed
    while left > 0:
        left -= window.show(paint, _FRAME_RATE)
        for event in window.events():
            if event.type in (pygame.QUIT, pygame.WINDOWCLOSE, pygame.KEYDOWN, pygame.MOUSEBUTTONDOWN):
                return
            if event.type == pygame.MOUSEMOTION:
                left = max(left, _POINTING_SECONDS)


class Controls:
    def __init__(self, stage: Stage, screen: Screen, window: Window | None = None) -> None:
        self.stage = stage
        self.screen = screen
        self._window = window
        self._screenshot_wanted = False
        self._repeating: int | None = None
        self._until_repeat = 0.0

    def paint(self, surface: pygame.Surface) -> None:
        self.screen.draw(surface, self.stage)
        if self._screenshot_wanted:
            self._screenshot_wanted = False
            self._save(surface)

    def tick(self, seconds: float) -> None:
        stage = self.stage
        stage.message_seconds -= seconds
        stage.lingering -= seconds
        self._repeat(seconds)
        if self.screen.paused or self.screen.helping:
            stage.collect()  # A step that was asked for may still be on its way.
        elif not stage.finished:
            stage.tick(seconds * self.screen.speed)

    def handle(self, event: pygame.Event) -> bool:
        """Returns False if the window is to close."""
        is_full = self._window is not None and self._window.fullscreen
        escape = event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE
        if event.type in (pygame.QUIT, pygame.WINDOWCLOSE) or (escape and not self.screen.helping and not is_full):
            return False
        if event.type in (pygame.KEYDOWN, pygame.MOUSEBUTTONDOWN):
            self.stage.edits.gesture()
        try:
            if event.type == pygame.KEYDOWN:
                self._key(event)
            elif event.type == pygame.KEYUP and event.key == self.stage.hand.held_key:
                self.stage.hand.held_key = None
            elif event.type in _MOUSE:
                self._mouse(event)
            elif event.type == pygame.WINDOWLEAVE:
                self._point_at(None)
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
        """The keys with which one only watches. Any other takes part in the scene."""
        screen = self.screen
        match event.key:
            case pygame.K_SPACE:
                screen.paused = not screen.paused
                self.stage.hold()
            case pygame.K_PLUS | pygame.K_EQUALS | pygame.K_KP_PLUS:
                screen.speed = min(screen.speed * 2, _FASTEST)
            case pygame.K_MINUS | pygame.K_KP_MINUS:
                screen.speed = max(screen.speed / 2, _SLOWEST)
            case pygame.K_RETURN | pygame.K_KP_ENTER:
                self.stage.skip()
            case pygame.K_s:
                self._screenshot_wanted = True
            case pygame.K_ESCAPE if screen.helping:
                screen.helping = False
            case pygame.K_h | pygame.K_F1 | pygame.K_SLASH:
                screen.helping = not screen.helping
            case pygame.K_F11 | pygame.K_ESCAPE:
                if self._window is not None:
                    self._window.fullscreen = not self._window.fullscreen
            case key if key not in _MODIFIERS:
                self._linger(math.inf)
                self._take_part(event)

    def _take_part(self, event: pygame.Event) -> None:
        stage = self.stage
        key = event.key
        if key in _FORWARD_KEYS or key in _BACK_KEYS:
            self._repeating = key
            self._until_repeat = _REPEAT_DELAY
            self._step(key)
        elif key == pygame.K_u or (key == pygame.K_z and event.mod & (pygame.KMOD_CTRL | pygame.KMOD_GUI)):
            stage.undo()
        elif key in _DIAL_KEYS:
            stage.turn(_DIAL_KEYS[key], up=not event.mod & pygame.KMOD_SHIFT)
        elif key == pygame.K_r:
            stage.next_episode()
        elif key == pygame.K_t:
            stage.start()
        elif key == pygame.K_p:
            stage.take_over()
            self.screen.paused = False
        elif stage.press(key):
            self.screen.paused = False
        elif not self.screen.explainer_of(stage).press(key, self.screen.pointer):
            self._key_to_views(event)

    def _step(self, key: int) -> None:
        was_running = not self.screen.paused
        if was_running:
            self.screen.paused = True
            self.stage.hold()
        if key in _BACK_KEYS:
            self.stage.back()
        else:
            self.stage.step(catching_up=was_running)

    def _repeat(self, seconds: float) -> None:
        """Step on while the key is held down."""
        if self._repeating is None or self._window is None or not pygame.key.get_pressed()[self._repeating]:
            self._repeating = None
            return
        self._until_repeat -= seconds
        if self._until_repeat <= 0 and not any(lane.busy for lane in self.stage.lanes):
            self._step(self._repeating)
            self._until_repeat = _REPEAT_INTERVAL

    def _linger(self, seconds: float) -> None:
        """The tour waits for somebody who is busy with a scene."""
        if self.stage.caption:
            self.stage.lingering = max(self.stage.lingering, seconds)

    def _key_to_views(self, event: pygame.Event) -> None:
        first, *others = self.stage.views
        first.handle(event)
        if event.key not in first.single_keys:
            for view in others:
                view.handle(event)

    def _point_at(self, pointer: tuple[float, float] | None) -> None:
        """A view that the pointer has left is told so, as a window would be."""
        before, self.screen.pointer = self.screen.pointer, pointer
        for view in self.stage.views:
            if before and view.rect.collidepoint(before) and not (pointer and view.rect.collidepoint(pointer)):
                view.handle(pygame.Event(pygame.WINDOWLEAVE))

    def _mouse(self, event: pygame.Event) -> None:
        self._point_at(getattr(event, "pos", self.screen.pointer))
        is_pointing = event.type == pygame.MOUSEMOTION and not any(event.buttons)
        self._linger(_POINTING_SECONDS if is_pointing else math.inf)
        if self.screen.pointer is None:
            return
        x, y = self.screen.pointer
        if self.screen.helping:
            self.screen.helping = event.type != pygame.MOUSEBUTTONDOWN
            return
        if event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            for rect, press in self.screen.hotspots:
                if rect.collidepoint(x, y):
                    press()
                    return
        for view in self.stage.views:
            if view.rect.collidepoint(x, y):
                within = (x - view.rect.x, y - view.rect.y)
                view.handle(pygame.Event(event.type, event.dict | {"pos": within}))
