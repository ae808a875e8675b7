"""Pictures that are painted again only when what they show has changed."""

from collections.abc import Callable
from typing import Generic, TypeVar

import pygame

from rltoolkit.drawing import style

Layout = TypeVar("Layout")


class Turns:
    """Of the pictures that are out of date, one is painted in each frame: the one that has waited longest."""

    def __init__(self) -> None:
        self._are_needed = False
        self._queue: list[object] = []
        self._refused: list[object] = []
        self._is_spent = False

    def start_frame(self, is_hurried: bool) -> None:
        """A picture that has stopped asking loses its place. In a frame that is not hurried, none has to wait."""
        self._are_needed = is_hurried
        self._queue = [one for one in dict.fromkeys(self._queue + self._refused) if one in self._refused]
        self._refused = []
        self._is_spent = False

    def take(self, picture: object) -> bool:
        """Whether it may be painted now."""
        if self._are_needed and (self._is_spent or self._queue[:1] not in ([], [picture])):
            self._refused.append(picture)
            return False
        self._is_spent = True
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
