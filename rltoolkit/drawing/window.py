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
_POINTING = (pygame.MOUSEMOTION, pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP)
_ACCELERATION = "SDL_FRAMEBUFFER_ACCELERATION"
_DPI_SCALING = "SDL_WINDOWS_DPI_SCALING"


@contextlib.contextmanager
def _hinted(name: str, value: str) -> Iterator[None]:
    """Meanwhile SDL has this hint, unless the user has given it another."""
    if name in os.environ:
        yield
        return
    os.environ[name] = value
    try:
        yield
    finally:
        del os.environ[name]


def _start_display() -> None:
    with _hinted(_DPI_SCALING, "1"):  # Or else Windows stretches a window's pixels on a dense display.
        pygame.display.init()


def _open(title: str, size: tuple[int, int]) -> pygame.Window:
    _start_display()  # Gymnasium's own environments shut pygame down when they close.
    window = pygame.Window(title, size, resizable=True, allow_high_dpi=True)
    if pygame.display.get_driver() == "x11":
        # X can take the pixels as they are. Through OpenGL, a machine with no graphics card spends most of a frame.
        with _hinted(_ACCELERATION, "0"):
            window.get_surface()
    return window


def in_pixels(event: pygame.Event, density: float) -> pygame.Event:
    """SDL gives a window's size and the mouse's place in points, each of which is `density` pixels wide."""
    fields = dict(event.dict)
    if event.type == pygame.MOUSEWHEEL:
        fields["pos"] = pygame.mouse.get_pos()
    elif event.type not in _POINTING:
        return event
    for name in fields.keys() & {"pos", "rel"}:
        x, y = fields[name]
        fields[name] = (round(x * density), round(y * density))
    return pygame.Event(event.type, fields)


def has_display() -> bool:
    if sys.platform.startswith("linux") and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        return False
    try:
        _start_display()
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
    """One window. Closing it leaves pygame, and any other window, running. With no display, it shows nothing.

    Its `size` is in points. On a dense display the surface that is painted has more pixels than that.
    """

    def __init__(self, size: tuple[int, int], title: str = "rltoolkit", fullscreen: bool = False) -> None:
        self._fullscreen = fullscreen
        self._size = size
        self._title = title
        self._clock = pygame.time.Clock()
        self._window: pygame.Window | None = None
        self._density = 1.0
        self._closed = not has_display()

    @property
    def fullscreen(self) -> bool:
        """Whether it covers the desktop, at the desktop's own resolution."""
        return self._fullscreen

    @fullscreen.setter
    def fullscreen(self, wanted: bool) -> None:
        self._fullscreen = wanted
        if self._window is None:
            return
        if wanted:
            self._window.set_fullscreen(desktop=True)
        else:
            self._window.set_windowed()

    def events(self) -> list[pygame.Event]:
        """All that have come, with the mouse in the surface's pixels. The wheel's get a `pos` too."""
        return [in_pixels(event, self._density) for event in pygame.event.get()]

    def show(self, paint: Paint, rate: float) -> float:
        """Paint a frame, at most `rate` times a second. Returns the seconds since the last."""
        if self._closed:
            return 0.0
        if self._window is None or not pygame.display.get_init():
            self._window = _open(self._title, self._size)
            self.fullscreen = self._fullscreen
            pygame.register_quit(self._forget)
        surface = self._window.get_surface()
        self._density = surface.get_width() / max(self._window.size[0], 1)
        paint(surface)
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
