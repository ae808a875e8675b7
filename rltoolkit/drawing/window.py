"""A bare window, and pictures as arrays. Only pygame's display is started: never its audio."""

import os
import sys
from collections.abc import Callable

import numpy as np
import pygame

from rltoolkit.core.arrays import Array

Paint = Callable[[pygame.Surface], None]


def has_display() -> bool:
    if sys.platform.startswith("linux") and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        return False
    try:
        pygame.display.init()
    except pygame.error:
        return False
    return pygame.display.get_driver() not in ("dummy", "offscreen")


def capture(size: tuple[int, int], paint: Paint) -> Array:
    """An (H, W, 3) picture. The surface is the array's own memory, so nothing is copied out."""
    pixels = np.empty((size[1], size[0], 3), np.uint8)
    paint(pygame.image.frombuffer(pixels.data, size, "RGB"))
    return pixels


def surface_of(pixels: Array) -> pygame.Surface:
    """A surface on an (H, W, 3) array."""
    return pygame.image.frombuffer(np.ascontiguousarray(pixels, np.uint8).data, pixels.shape[1::-1], "RGB")


class Window:
    """One window. Closing it leaves pygame, and any other window, running. With no display, it shows nothing."""

    def __init__(self, size: tuple[int, int], title: str = "rltoolkit") -> None:
        self._size, self._title, self._clock = size, title, pygame.time.Clock()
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
        if self._window is not None and any(
            event.window is self._window for event in pygame.event.get(pygame.WINDOWCLOSE)
        ):
            self.close()

    def close(self) -> None:
        if self._window is not None:
            self._window.destroy()
        self._window, self._closed = None, True

    def _forget(self) -> None:
        self._window = None
