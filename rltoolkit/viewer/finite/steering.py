"""The user's choice of slices and of zoom."""

from functools import partial

import pygame

from rltoolkit.core.errors import InputError
from rltoolkit.drawing.view import Button
from rltoolkit.viewer.finite.gallery import Gallery
from rltoolkit.viewer.finite.slices import ALL, MOST_PANELS, Crop, Slices

SLICE_KEYS = (("[  ]", "the slice before, or after"), ("G  C", "a grid of all slices, or the current state's"))
ZOOM_KEYS = (("Wheel, drag, F", "zoom, pan, fit"),)

# For each click of the wheel.
_ZOOM = 1.4
# No fewer rows or columns than this are shown, so a smaller heat map cannot be zoomed.
_FEWEST_CELLS = 8
# The panel has room for the buttons of this many coordinates.
_MOST_SELECTORS = 3


class Steering:
    """Until the user chooses, many slices give way to the one through the current state."""

    def __init__(self, gallery: Gallery, slices: Slices) -> None:
        self._gallery = gallery
        self._slices = slices
        self._follows = not slices.are_few
        self._dragged = pygame.Vector2()
        gallery.shown = slices.usual()

    @property
    def keys(self) -> tuple[tuple[str, str], ...]:
        return SLICE_KEYS * (len(self._slices) > 1) + ZOOM_KEYS * (max(map(len, self._slices.whole)) > _FEWEST_CELLS)

    def choose(self, at: object) -> None:
        self._gallery.choose(at)
        self._follows = False

    def follow(self, state: int) -> None:
        if self._follows and self._slices.of_state[state] >= 0:
            self._gallery.shown = (int(self._slices.of_state[state]),)

    def reveal(self, state: int) -> None:
        """Show the slice through a state, and stay there."""
        own = int(self._slices.of_state[state])
        self._follows = False
        if own >= 0 and own not in self._gallery.shown:
            self._gallery.shown = (own,)

    def press(self, key: int) -> None:
        if key in (pygame.K_LEFTBRACKET, pygame.K_RIGHTBRACKET):
            step = 1 if key == pygame.K_RIGHTBRACKET else -1
            self._show((self._gallery.shown[0] + step) % len(self._slices))
        elif key == pygame.K_g:
            self._show_all()
        elif key == pygame.K_c:
            self._follow_again()
        elif key == pygame.K_f:
            self._gallery.crop = None

    def buttons(self) -> list[list[Button]]:
        slices = self._slices
        if slices.are_few:
            return []
        shown = self._gallery.shown
        rows = []
        for place, (one, name) in enumerate(zip(slices.others[:_MOST_SELECTORS], slices.names(shown[0]), strict=False)):
            label = Button(f"{one.title}: {name if len(shown) == 1 else ALL}")
            rows.append(
                [label, Button("‹", partial(self._step, place, -1)), Button("›", partial(self._step, place, 1))]
            )
        modes = [Button("Current", self._follow_again, lit=self._follows)]
        if len(slices) <= MOST_PANELS:
            modes.append(Button("All", self._show_all, lit=len(shown) > 1))
        return [*rows, modes]

    def zoom(self, panel: pygame.Rect, pixel: tuple[float, float], clicks: float) -> None:
        """About a pixel of a panel, whose cell stays under it."""
        whole = self._slices.whole
        crop = self._gallery.crop or whole
        down = (pixel[1] - panel.top) / panel.height
        across = (pixel[0] - panel.left) / panel.width
        parts = zip(crop, whole, (down, across), strict=True)
        self._gallery.crop = Crop(*(_zoomed(part, len(limit), share, _ZOOM**-clicks) for part, limit, share in parts))

    def pan(self, panel: pygame.Rect, pixels: tuple[float, float]) -> None:
        """By whole cells. What is left over counts toward the next."""
        crop = self._gallery.crop
        if crop is None:
            return
        self._dragged -= (pixels[0] * len(crop.columns) / panel.width, pixels[1] * len(crop.rows) / panel.height)
        across, down = map(int, self._dragged)
        self._dragged -= (across, down)
        parts = zip(crop, self._slices.whole, (down, across), strict=True)
        self._gallery.crop = Crop(*(_within(part.start + move, len(part), len(limit)) for part, limit, move in parts))

    def _show(self, number: int) -> None:
        self._gallery.shown = (number,)
        self._follows = False

    def _step(self, other: int, step: int) -> None:
        self._show(self._slices.stepped(self._gallery.shown[0], other, step))

    def _show_all(self) -> None:
        if len(self._slices) > MOST_PANELS:
            raise InputError(f"There are {len(self._slices):,} slices, and only {MOST_PANELS} fit.")
        self.choose(ALL)

    def _follow_again(self) -> None:
        self._show(self._gallery.shown[0])
        self._follows = True


def _zoomed(part: range, limit: int, share: float, factor: float) -> range:
    length = min(max(round(len(part) * factor), _FEWEST_CELLS), limit)
    return _within(round(part.start + share * (len(part) - length)), length, limit)


def _within(start: int, length: int, limit: int) -> range:
    start = min(max(start, 0), limit - length)
    return range(start, start + length)
