"""A bare window, and pictures as arrays. Only pygame's display is started: never its audio."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator

import numpy as np
import pygame

from rltoolkit.core.arrays import Array

Paint = Callable[[pygame.Surface], None]

_AUDIO_DRIVER = "SDL_AUDIODRIVER"


def has_display() -> bool:
    if sys.platform.startswith("linux") and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        return False
    try:
        pygame.display.init()
    except pygame.error:
        return False
    return pygame.display.get_driver() not in ("dummy", "offscreen")


@contextlib.contextmanager
def silent_audio() -> Iterator[None]:
    """Meanwhile, a call of `pygame.init()` opens no sound card: looking for one prints errors on a server.

    Audio that the user has started, or has chosen a driver for, is left alone.
    """
    if pygame.mixer.get_init() or _AUDIO_DRIVER in os.environ:
        yield
        return
    os.environ[_AUDIO_DRIVER] = "dummy"
    try:
        yield
    finally:
        os.environ.pop(_AUDIO_DRIVER, None)
        pygame.mixer.quit()  # Or else the user's own `pygame.init()` would keep the silent driver.


def capture(size: tuple[int, int], paint: Paint) -> Array:
    """An (H, W, 3) picture. The surface is the array's own memory, so nothing is copied out."""
    width, height = size
    pixels = np.empty((height, width, 3), np.uint8)
    paint(pygame.image.frombuffer(pixels.data, size, "RGB"))
    return pixels


def surface_of(pixels: Array) -> pygame.Surface:
    """A surface on an (H, W, 3) array."""
    height, width, _ = pixels.shape
    return pygame.image.frombuffer(np.ascontiguousarray(pixels, np.uint8).data, (width, height), "RGB")


class Window:
    """One window. Closing it leaves pygame, and any other window, running. With no display, it shows nothing."""

    def __init__(self, size: tuple[int, int], title: str = "rltoolkit") -> None:
        self._size = size
        self._title = title
        self._clock = pygame.time.Clock()
        self._window: pygame.Window | None = None
        self._closed = not has_display()

    def show(self, paint: Paint, rate: float) -> float:
        """Paint a frame, at most `rate` times a second. Returns the seconds since the last."""
        if self._closed:
            return 0.0
        if self._window is None or not pygame.display.get_init():
            pygame.display.init()  # Gymnasium's own environments shut pygame down when they close.
            self._window = pygame.Window(self._title, self._size, resizable=True)
            pygame.register_quit(self._forget)
        paint(self._window.get_surface())
        self._window.flip()
        pygame.event.pump()
        return self._clock.tick(rate) / 1000

    def close_if_asked(self) -> None:
        """For a window with no event loop of its own: honour its close button."""
        if self._window is None:
            return
        if any(event.window is self._window for event in pygame.event.get(pygame.WINDOWCLOSE)):
            self.close()

    def close(self) -> None:
        if self._window is not None:
            self._window.destroy()
        self._window = None
        self._closed = True

    def _forget(self) -> None:
        self._window = None
