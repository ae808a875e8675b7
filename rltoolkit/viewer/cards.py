"""The cards that lie over the show: the help, and the end of the tour.

Lengths are in pixels, and those that are multiplied by `unit` grow with the window.
"""

from collections.abc import Sequence

import pygame

from rltoolkit.drawing import lettering, shapes, style
from rltoolkit.drawing.lettering import text

# What to press or type, and what that does.
Entries = Sequence[tuple[str, str]]

# Multiplies the colours behind a card.
_SHADE = (150, 155, 165)
_RADIUS = 12
_OUTSIDE = 12
_PADDING = 26
_TITLE_HEIGHT = 40
_FOOT_HEIGHT = 30
_COLUMN_GAP = 36
_ENTRY_GAP = 14
_LINE = 20
_BETWEEN_ENTRIES = 7
_WIDEST_KEY = 150
_WIDEST_MEANING = 310


def draw_help(surface: pygame.Surface, sections: Sequence[tuple[str, Entries]], unit: float) -> None:
    """A column for each section, under its title. It is all made as small as it must be to fit."""
    sections = [(title, entries) for title, entries in sections if entries]
    columns = [_Column(entries, _WIDEST_KEY) for _, entries in sections]
    width = sum(column.width for column in columns) + _COLUMN_GAP * (len(columns) - 1)
    area, unit = _card(surface, width, _TITLE_HEIGHT + max(column.height for column in columns), unit)
    x: float = area.x
    for (title, _), column in zip(sections, columns, strict=True):
        text(surface, title, lettering.HEADING * unit, bold=True, width=column.width * unit, topleft=(x, area.y))
        column.draw(surface, x, area.y + _TITLE_HEIGHT * unit, unit)
        x += (column.width + _COLUMN_GAP) * unit


def draw_ending(surface: pygame.Surface, title: str, commands: Entries, foot: str, unit: float) -> None:
    """Commands, each under what it shows."""
    size = lettering.LARGE
    width = max(lettering.width_of(words, size, bold=True) for entry in commands for words in entry)
    entry_height = 2 * _LINE + 2 * _BETWEEN_ENTRIES
    area, unit = _card(surface, width, _TITLE_HEIGHT + entry_height * len(commands) + _FOOT_HEIGHT, unit)
    text(surface, title, lettering.HEADING * unit, bold=True, topleft=area.topleft)
    for index, (command, meaning) in enumerate(commands):
        y = area.y + (_TITLE_HEIGHT + entry_height * index) * unit
        text(surface, meaning, size * unit, width=area.width, topleft=(area.x, y))
        text(surface, command, size * unit, style.BLUE, True, area.width, topleft=(area.x, y + _LINE * unit))
    text(surface, foot, lettering.LABEL * unit, style.MUTED, width=area.width, bottomleft=area.bottomleft)


class _Column:
    """Entries, wrapped, with their `width` and `height` at a `unit` of 1."""

    def __init__(self, entries: Entries, widest_key: int) -> None:
        size = lettering.LARGE
        self._entries = [
            (lettering.wrapped(key, size, widest_key, bold=True), lettering.wrapped(meaning, size, _WIDEST_MEANING))
            for key, meaning in entries
        ]
        self._keys = max(lettering.width_of(line, size, bold=True) for keys, _ in self._entries for line in keys)
        self._meanings = max(lettering.width_of(line, size) for _, meanings in self._entries for line in meanings)
        self.width = self._keys + _ENTRY_GAP + self._meanings + _ENTRY_GAP
        self.height = sum(_LINE * max(map(len, entry)) + _BETWEEN_ENTRIES for entry in self._entries)

    def draw(self, surface: pygame.Surface, x: float, y: float, unit: float) -> None:
        size = lettering.LARGE * unit
        divide = x + self._keys * unit
        for keys, meanings in self._entries:
            for place, line in enumerate(keys):
                text(surface, line, size, style.BLUE, bold=True, topright=(divide, y + _LINE * unit * place))
            for place, line in enumerate(meanings):
                text(surface, line, size, topleft=(divide + _ENTRY_GAP * unit, y + _LINE * unit * place))
            y += (_LINE * max(len(keys), len(meanings)) + _BETWEEN_ENTRIES) * unit


def _card(surface: pygame.Surface, width: float, height: float, unit: float) -> tuple[pygame.Rect, float]:
    """Draw a card round contents of this size. Returns the room for them, and the `unit` at which they fit."""
    margins = 2 * (_PADDING + _OUTSIDE)
    unit = min(unit, surface.get_width() / (width + margins), surface.get_height() / (height + margins))
    area = pygame.Rect(0, 0, width * unit, height * unit)
    area.center = surface.get_rect().center
    surface.fill(_SHADE, special_flags=pygame.BLEND_RGB_MULT)
    shapes.box(surface, area.inflate(2 * _PADDING * unit, 2 * _PADDING * unit), radius=_RADIUS * unit)
    return area, unit
