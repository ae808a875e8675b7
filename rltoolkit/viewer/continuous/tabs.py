"""A row of tabs."""

from collections.abc import Mapping

import pygame

from rltoolkit.drawing import lettering, shapes, style

# Pixels, at a `unit` of 1.
_PADDING = 12
_GAP = 3
_RADIUS = 6
# Tabs shrink only so far, so that they can still be read.
_SMALLEST_SCALE = 0.8


def draw(
    surface: pygame.Surface, row: pygame.Rect, titles: Mapping[str, str], lit: str, unit: float
) -> dict[str, pygame.Rect]:
    """A tab for each name in `titles`, smaller or fewer if they would not fit. Returns where each went."""
    titles = _around(titles, lit, row.width / _SMALLEST_SCALE, unit)
    unit *= min(row.width / _width(titles, unit), 1)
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


def _around(titles: Mapping[str, str], lit: str, room: float, unit: float) -> Mapping[str, str]:
    """As many as fit about the lit one. The next on each side is shown as an arrow, and stands for the rest."""
    names = list(titles)
    place = names.index(lit)
    first, end = 0, len(names)
    shown = titles
    while _width(shown, unit) > room and end - first > 1:
        if place - first >= end - place:
            first += 1
        else:
            end -= 1
        before = dict.fromkeys(names[:first][-1:], "‹")
        after = dict.fromkeys(names[end:][:1], "›")
        shown = before | {name: titles[name] for name in names[first:end]} | after
    return shown


def _width(titles: Mapping[str, str], unit: float) -> float:
    size = lettering.LABEL * unit
    return sum(lettering.width_of(title, size) + (_PADDING + _GAP) * unit for title in titles.values())
