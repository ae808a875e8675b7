"""The panel's buttons. Lengths are in pixels, and those that are multiplied by `unit` grow with the window."""

import itertools
from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import pygame

from rltoolkit.drawing import lettering, shapes, style
from rltoolkit.drawing.lettering import text
from rltoolkit.drawing.view import Button
from rltoolkit.viewer import dials
from rltoolkit.viewer.stage import Stage

ROW_HEIGHT = 31
_HEIGHT = 27
_GAP = 4
_RADIUS = 6
# A row is shared out by letters: a button has its own and a few more, and a label a fixed number, so that rows line up.
_PADDING = 3
_LABEL_LETTERS = 24
# The fill, the border and the words.
_LIT = (style.BLUE, style.BLUE, style.WHITE)
_UNLIT = (style.PAPER, style.RULE, style.INK)


class Hotspot(NamedTuple):
    """Where a button is, and what a click there does."""

    rect: pygame.Rect
    press: Callable[[], object]


def rows_for(stage: Stage) -> list[list[Button]]:
    """The learners' settings, and then the views' own. They are stacked from the bottom, so the lowest hold still."""
    rows = []
    if any(lane.settings for lane in stage.lanes):
        rows.append([Button("Back to its own schedule", partial(dials.release, stage.lanes))])
    for dial in dials.DIALS:
        if dial.lanes_among(stage.lanes):
            label = Button(f"{dial.title}  {dial.reading(stage.lanes)}")
            lower, higher = (partial(stage.turn, dial, up) for up in (False, True))
            rows.append([label, Button("−", lower), Button("+", higher)])
    for row, own in enumerate(stage.views[0].buttons()):
        rows.append([_for_all(stage, button, row, column) for column, button in enumerate(own)])
    return rows


def draw(
    surface: pygame.Surface, area: pygame.Rect, top: float, rows: list[list[Button]], unit: float
) -> list[Hotspot]:
    hotspots = []
    gap = _GAP * unit
    for index, row in enumerate(rows):
        y = top + (ROW_HEIGHT * (index + 1) - _HEIGHT) * unit
        letters = np.cumsum([0, *map(_letters, row)])
        edges = area.x + letters / letters[-1] * (area.width + gap)
        for button, (left, right) in zip(row, itertools.pairwise(edges), strict=True):
            rect = pygame.Rect(left, y, right - left - gap, _HEIGHT * unit)
            _draw_button(surface, rect, button, unit)
            if button.press is not None:
                hotspots.append(Hotspot(rect, button.press))
    return hotspots


def _for_all(stage: Stage, button: Button, row: int, column: int) -> Button:
    """The first view's button, which also presses its twin in the others, unless it has edited the world for all."""
    first = button.press
    if first is None:
        return button

    def press() -> None:
        edits = stage.edits.count
        first()
        if stage.edits.count != edits:
            return
        for view in stage.views[1:]:
            for twins in view.buttons()[row : row + 1]:
                for twin in twins[column : column + 1]:
                    if twin.press is not None and twin.words == button.words:
                        twin.press()

    return button._replace(press=press)


def _letters(button: Button) -> int:
    if button.press is None:
        return _LABEL_LETTERS
    return len(button.words) + _PADDING


def _draw_button(surface: pygame.Surface, rect: pygame.Rect, button: Button, unit: float) -> None:
    if button.press is None:
        text(surface, button.words, lettering.BODY * unit, width=rect.width, midleft=rect.midleft)
    elif min(rect.size) > 0:
        surface.blit(_face(button.words, button.lit, rect.size, unit), rect)


@lru_cache(maxsize=128)
def _face(words: str, lit: bool, size: tuple[int, int], unit: float) -> pygame.Surface:
    face = pygame.Surface(size)
    face.fill(style.WHITE)
    rect = face.get_rect()
    fill, border, ink = _LIT if lit else _UNLIT
    shapes.box(face, rect, fill, border, _RADIUS * unit)
    text(face, words, lettering.LABEL * unit, ink, width=rect.width - _GAP, center=rect.center)
    return face
