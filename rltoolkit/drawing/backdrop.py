"""The part of a view's picture that changes only as the agent learns."""

import math
import time
from collections.abc import Callable

import pygame

from rltoolkit.drawing.cached import CachedPicture
from rltoolkit.drawing.run import Run

# While training races, painting anew may take this many seconds of each frame. Views share them by their areas.
_SECONDS_A_FRAME = 0.003
_MOST_FRAMES = 15


class Backdrop:
    """Kept until what it was painted for changes. While training races, the slower it is to paint, the less often."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._picture: CachedPicture[None] = CachedPicture()
        self._key: tuple[object, object] = (None, None)
        self._frames_to_wait = 0.0

    def draw(
        self, surface: pygame.Surface, paint: Callable[[pygame.Surface], None], chosen: object, learned: object
    ) -> None:
        """A change in what the user has `chosen` is shown at once, and one in what was `learned` may have to wait."""
        run = self._run
        self._frames_to_wait -= 1
        may_wait = self._frames_to_wait > 0 and run.training and run.phase < 1 and not run.is_unhurried
        layout = (chosen, surface.get_size())
        if layout != self._key[0] or not may_wait:
            self._key = (layout, learned)

        def timed(picture: pygame.Surface) -> None:
            began = time.thread_time()
            paint(picture)
            share = math.prod(surface.get_size()) / math.prod(surface.get_abs_parent().get_size())
            self._frames_to_wait = min((time.thread_time() - began) / (share * _SECONDS_A_FRAME), _MOST_FRAMES)

        self._picture.draw(surface, surface.get_rect(), self._key, timed)
