"""Pictures that are painted again only when what they show has changed."""

from collections.abc import Callable
from typing import Generic, TypeVar

import pygame

from rltoolkit.drawing import style

Layout = TypeVar("Layout")


class Turns:
    """Of the pictures that are out of date, one is painted in each frame: the one that has waited longest.

    None is painted in two frames running, since half the window's rate is enough for a chart.
    """

    def __init__(self) -> None:
        self._are_needed = False
        self._queue: list[object] = []
        self._refused: list[object] = []
        self._painted: object = None
        self._resting: object = None

    def start_frame(self, is_hurried: bool) -> None:
        """A picture that has stopped asking loses its place. In a frame that is not hurried, none has to wait."""
        self._are_needed = is_hurried
        self._queue = [one for one in dict.fromkeys(self._queue + self._refused) if one in self._refused]
        self._refused = []
        self._resting = self._painted
        self._painted = None

    def take(self, picture: object) -> bool:
        """Whether it may be painted now."""
        is_next = self._painted is None and picture is not self._resting and self._queue[:1] in ([], [picture])
        if self._are_needed and not is_next:
            self._refused.append(picture)
            return False
        self._painted = picture
        return True


class CachedPicture(Generic[Layout]):
    """With `turns`, it may stay out of date for a few frames."""

    def __init__(self, turns: Turns | None = None) -> None:
        self._turns = turns
        self._picture = pygame.Surface((0, 0))
        self._painted: tuple[object, Layout] | None = None

    def draw(
        self, surface: pygame.Surface, area: pygame.Rect, key: object, paint: Callable[[pygame.Surface], Layout]
    ) -> Layout:
        """`paint` is given a white surface if the `key` or the size is new. Returns what it last returned."""
        if self._picture.get_size() != area.size:
            self._picture = pygame.Surface(area.size, 0, surface)
            self._painted = None
        if self._painted is None or (key != self._painted[0] and self._has_turn()):
            self._picture.fill(style.WHITE)
            self._painted = (key, paint(self._picture))
        surface.blit(self._picture, area)
        return self._painted[1]

    def _has_turn(self) -> bool:
        return self._turns is None or self._turns.take(self)
