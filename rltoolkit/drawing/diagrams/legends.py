"""A legend, on a pygame surface."""

from collections.abc import Sequence
from typing import NamedTuple

import pygame

from rltoolkit.drawing import lettering, shapes
from rltoolkit.drawing.diagrams.parts import Entry, Pair
from rltoolkit.drawing.lettering import text

# Pixels, at a `unit` of 1.
_LINE = 21
_DROP = 2
_SWATCH = 13
_SWATCH_CORNER = 2
_SWATCH_GAP = 5
_ENTRY_GAP = 16


class Listed(NamedTuple):
    """A state in a legend, as it was painted."""

    state: int
    rect: pygame.Rect

    def state_at(self, pixel: Pair) -> int | None:
        return self.state if self.rect.collidepoint(pixel) else None

    def place_of(self, state: int) -> pygame.Rect | None:
        return self.rect if state == self.state else None


def height(entries: Sequence[Entry], room: float, unit: float) -> int:
    return round(len(_wrapped(entries, room, unit)) * _LINE * unit)


def paint(
    surface: pygame.Surface, area: pygame.Rect, middle: float, entries: Sequence[Entry], unit: float
) -> list[Listed]:
    """In centred lines, as near to `middle` as they fit. Returns where any states went."""
    listed = []
    for index, line in enumerate(_wrapped(entries, area.width, unit)):
        length = sum(width(entry, unit) for entry in line) - _ENTRY_GAP * unit
        x = max(min(middle - length / 2, area.right - length), area.left)
        y = area.top + (index + 0.5) * _LINE * unit + _DROP * unit
        for entry in line:
            swatch = pygame.Rect(0, 0, _SWATCH * unit, _SWATCH * unit).move_to(midleft=(x, y))
            start = x
            if entry.colour is not None:
                shapes.box(surface, swatch, entry.colour, radius=_SWATCH_CORNER * unit)
                start = swatch.right + _SWATCH_GAP * unit
            written = text(
                surface, entry.words, lettering.LABEL * unit, width=area.right + 1 - start, midleft=(start, y)
            )
            if entry.state is not None:
                listed.append(Listed(entry.state, swatch.union(written)))
            x += width(entry, unit)
    return listed


def width(entry: Entry, unit: float) -> float:
    """With the gap after it."""
    swatch = (_SWATCH + _SWATCH_GAP) * (entry.colour is not None)
    return lettering.width_of(entry.words, lettering.LABEL * unit) + (swatch + _ENTRY_GAP) * unit


def _wrapped(entries: Sequence[Entry], room: float, unit: float) -> list[list[Entry]]:
    lines: list[list[Entry]] = []
    left = 0.0
    for entry in entries:
        if width(entry, unit) > left:
            lines.append([])
            left = room + _ENTRY_GAP * unit
        lines[-1].append(entry)
        left -= width(entry, unit)
    return lines
