"""A row of tabs."""

from collections.abc import Mapping

import pygame

from rltoolkit.drawing import lettering, shapes, style

# Pixels, at a `unit` of 1.
_PADDING = 18
_GAP = 4
_RADIUS = 6


def draw(
    surface: pygame.Surface, row: pygame.Rect, titles: Mapping[str, str], lit: str, unit: float
) -> dict[str, pygame.Rect]:
    """A tab for each name in `titles`, smaller if they would not fit. Returns where each went."""
    needed = sum(
        lettering.width_of(title, lettering.LABEL * unit) + (_PADDING + _GAP) * unit for title in titles.values()
    )
    unit *= min(row.width / needed, 1)
    size = int(lettering.LABEL * unit)
    places = {}
    left = row.left
    for name, title in titles.items():
        tab = pygame.Rect(left, row.top, lettering.width_of(title, size) + _PADDING * unit, row.height)
        fill = style.BLUE if name == lit else style.PAPER
        shapes.box(surface, tab, fill, None, _RADIUS * unit)
        lettering.text(surface, title, size, style.legible_on(fill), center=tab.center)
        places[name] = tab
        left = round(tab.right + _GAP * unit)
    return places
