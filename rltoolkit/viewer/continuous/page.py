"""What a page is. To add one, subclass `Page` and list it in `pages.py`."""

import enum
from collections.abc import Callable
from typing import Any, TypeVar

import pygame

from rltoolkit.drawing.cached import CachedPicture
from rltoolkit.viewer.continuous.subject import Subject

Layout = TypeVar("Layout")


class Rank(enum.IntEnum):
    """How much a page has to tell. Until the user chooses one, the first of the highest rank is shown."""

    NOTHING = 0  # It has no tab. Asked for by name, it says why it is empty.
    SOME = 1  # It has a tab, and waits to be chosen.
    USUAL = 2
    TELLING = 3
    URGENT = 4  # It shows what the agent is doing at this moment.


class Page:
    """Charts beside the world's picture. It draws only from its `subject`.

    Attributes:
        name: What `rl.show(layer=...)` calls it.
        title: On its tab.
        lacking: What to say in its place while its rank is `NOTHING`, unless `why_empty` knows better.
        companion: The name of the page to show under the picture, if that has something to tell.
        has_axes: Whether the user's choice of coordinates bears on it.
        has_plane: Whether it also slices through the others, and can be zoomed.
    """

    name: str
    title: str
    lacking = "There is nothing to draw here for this agent."
    companion = ""
    has_axes = False
    has_plane = False

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self._pictures: dict[object, CachedPicture[Any]] = {}

    def rank(self) -> Rank:
        """Asked at every step, so it must be quick."""
        raise NotImplementedError

    def why_empty(self) -> str:
        return self.lacking

    def own_range(self) -> tuple[float, float] | None:
        """Of the values that it colours, for a scale that agents side by side share."""
        return None

    def draw(self, surface: pygame.Surface, area: pygame.Rect, unit: float) -> None:
        """Within `area`, which is white. It is roughly square, but may be as small as 300 by 150 units."""
        raise NotImplementedError

    def draw_aside(self, surface: pygame.Surface, area: pygame.Rect, unit: float) -> bool:
        """In the room under the picture, if there is any. Returns False to leave that to the traces."""
        return False

    def close(self) -> None:
        """Stop any work that it has under way."""

    def draw_cached(
        self,
        surface: pygame.Surface,
        area: pygame.Rect,
        paint: Callable[..., Layout],
        *shown: object,
        slot: int = 0,
        also: object = None,
    ) -> Layout:
        """`paint(picture, *shown)`, called again only when those or `also` have changed, and then when its turn comes.

        Each `slot` of each function keeps a picture of its own.
        """
        if (paint, slot) not in self._pictures:
            self._pictures[paint, slot] = CachedPicture(self.subject.run.turns)
        cached: CachedPicture[Layout] = self._pictures[paint, slot]
        return cached.draw(surface, area, (shown, also), lambda picture: paint(picture, *shown))
