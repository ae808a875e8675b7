"""The words above a chart. Each function writes at the top of an area, and returns the room that is left."""

from collections.abc import Sequence

import pygame

from rltoolkit.drawing import lettering, style
from rltoolkit.drawing.diagrams import legends
from rltoolkit.drawing.diagrams.parts import Entry
from rltoolkit.drawing.lettering import text
from rltoolkit.drawing.style import Colour

# Pixels, at a `unit` of 1.
_LINE = 17
_MESSAGE_LINE = 22
_UNDER = 2
# In a lower area than these, the chart needs all the room.
_LEAST_FOR_LEGEND = 110
_LEAST_FOR_HEADING = 170
_LEAST_FOR_NOTES = 280
# Of the width.
_MESSAGE_SHARE = 0.85


def heading(surface: pygame.Surface, area: pygame.Rect, words: str, unit: float) -> pygame.Rect:
    if area.height < _LEAST_FOR_HEADING * unit:
        return area
    return paragraph(surface, area, words, lettering.LABEL * unit, style.INK, unit)


def statement(surface: pygame.Surface, area: pygame.Rect, words: str, unit: float) -> pygame.Rect:
    """Words that are never left out."""
    return paragraph(surface, area, words, lettering.SMALL * unit, style.INK, unit)


def note(
    surface: pygame.Surface, area: pygame.Rect, words: str, unit: float, least: float = _LEAST_FOR_NOTES
) -> pygame.Rect:
    """It is left out of an area that is lower than `least`."""
    if area.height < least * unit:
        return area
    return paragraph(surface, area, words, lettering.SMALL * unit, style.MUTED, unit)


def legend(surface: pygame.Surface, area: pygame.Rect, entries: Sequence[Entry], unit: float) -> pygame.Rect:
    if area.height < _LEAST_FOR_LEGEND * unit:
        return area
    small = unit * lettering.SMALL / lettering.LABEL
    legends.paint(surface, area, area.left, entries, small)
    return below(area, area.top + legends.height(entries, area.width, small) + _UNDER * unit)


def message(surface: pygame.Surface, area: pygame.Rect, words: str, unit: float) -> None:
    """In the middle of an area that has nothing else in it."""
    size = lettering.LARGE * unit
    lines = lettering.wrapped(words, size, _MESSAGE_SHARE * area.width)
    for index, line in enumerate(lines):
        middle = area.centery + (index - (len(lines) - 1) / 2) * _MESSAGE_LINE * unit
        text(surface, line, size, style.MUTED, width=area.width, center=(area.centerx, middle))


def below(area: pygame.Rect, top: float) -> pygame.Rect:
    return pygame.Rect(area.x, top, area.width, max(area.bottom - top, 1))


def paragraph(
    surface: pygame.Surface, area: pygame.Rect, words: str, size: float, colour: Colour, unit: float
) -> pygame.Rect:
    if not words:
        return area
    top: float = area.top
    for line in lettering.wrapped(words, size, area.width):
        text(surface, line, size, colour, width=area.width, topleft=(area.left, top))
        top += _LINE * unit
    return below(area, top + _UNDER * unit)
