"""A sheet as a picture, and where on the screen that goes.

Lengths are in pixels, and those that are multiplied by `unit` grow with the window.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pygame

from rltoolkit.drawing import lettering, shapes, style
from rltoolkit.drawing.lettering import text
from rltoolkit.drawing.style import Colour
from rltoolkit.viewer.explaining.sheet import Kind, Line

# The colour of the successors, on the picture and on the card.
LIT: Colour = (255, 205, 40)
_LIT_BAND = style.mix(style.WHITE, LIT, 0.25)

_NARROWEST = 270
_WIDEST = 440
# The width grows by steps, so that it holds still as numbers change.
_WIDTH_STEP = 20
_PADDING = 11
_BETWEEN_COLUMNS = 12
_BORDER_RADIUS = 8
# The most of a line that its right-hand words may take.
_RIGHT_SHARE = 0.5


class _Style(NamedTuple):
    size: float
    height: float
    colour: Colour = style.INK
    right_colour: Colour = style.INK
    bold: bool = False
    indent: float = 0
    above: float = 0


_STYLES: dict[Kind, _Style] = {
    "title": _Style(lettering.LARGE, 24, bold=True),
    "action": _Style(lettering.BODY, 19, above=4),
    "best": _Style(lettering.BODY, 19, style.BLUE, style.BLUE, bold=True, above=4),
    "sum": _Style(lettering.LABEL, 17, right_colour=style.MUTED, indent=9),
    "aside": _Style(lettering.SMALL, 16, style.MUTED, style.MUTED, indent=9),
    "note": _Style(lettering.LABEL, 17, style.MUTED),
    "verdict": _Style(lettering.LABEL, 17, above=5),
}
_SENTENCES = ("note", "verdict")


def size_of(lines: Sequence[Line], unit: float) -> tuple[int, int]:
    width = _width(lines, unit)
    height = sum(above + _STYLES[line.kind].height for line, above in _wrapped(lines, width, unit))
    return width, math.ceil((height + 2 * _PADDING) * unit)


def picture_of(lines: Sequence[Line], lit: int | None, unit: float) -> pygame.Surface:
    """The lines of the action whose successors are `lit` have a band of the same colour."""
    card = pygame.Surface(size_of(lines, unit), pygame.SRCALPHA)
    shapes.box(card, card.get_rect(), style.WHITE, style.INK, _BORDER_RADIUS * unit)
    area = card.get_rect().inflate(-2 * _PADDING * unit, -2 * _PADDING * unit)
    y = float(area.top)
    for line, above in _wrapped(lines, card.get_width(), unit):
        look = _STYLES[line.kind]
        y += above * unit
        row = pygame.Rect(area.x, y, area.width, math.ceil(look.height * unit) + 1)
        y += look.height * unit
        if lit is not None and line.action == lit:
            card.fill(_LIT_BAND, row.inflate(_PADDING * unit, 0))
        size = look.size * unit
        end = row.right
        if line.right:
            room = _RIGHT_SHARE * row.width
            right = text(card, line.right, size, look.right_colour, look.bold, room, midright=row.midright)
            end = right.left - round(_BETWEEN_COLUMNS * unit / 2)
        left = row.x + look.indent * unit
        text(card, line.left, size, look.colour, look.bold, end - left, midleft=(left, row.centery))
    return card


def place_for(
    size: tuple[int, int], bounds: pygame.Rect, picture: pygame.Rect, lit: Sequence[pygame.Rect]
) -> pygame.Rect | None:
    """A place within `bounds`, if any, that covers nothing `lit`, and the least of the `picture` from the side.

    Among equals it is the lowest, which leaves the top of the panel in sight, and then the furthest right.
    """
    width, height = size
    around = lit[0].unionall(lit[1:]) if lit else picture
    lefts = (bounds.left, bounds.right - width, picture.right, picture.left - width, around.right, around.left - width)
    tops = (
        bounds.top,
        bounds.bottom - height,
        picture.bottom,
        picture.top - height,
        around.bottom,
        around.top - height,
    )
    places = (pygame.Rect(corner, size) for corner in itertools.product(lefts, tops))
    clear = [place for place in places if bounds.contains(place) and place.collidelist(lit) < 0]

    def cost(place: pygame.Rect) -> tuple[int, int, int]:
        return place.clip(picture).width, -place.bottom, -place.right

    return min(clear, key=cost, default=None)


def _width(lines: Sequence[Line], unit: float) -> int:
    widest = max(_natural_width(line, unit) for line in lines if line.kind not in _SENTENCES) / unit + 2 * _PADDING
    steps = math.ceil(max(widest - _NARROWEST, 0) / _WIDTH_STEP)
    return round(min(_NARROWEST + steps * _WIDTH_STEP, _WIDEST) * unit)


def _natural_width(line: Line, unit: float) -> float:
    look = _STYLES[line.kind]
    words = sum(lettering.width_of(part, look.size * unit, look.bold) for part in (line.left, line.right))
    return words + (look.indent + _BETWEEN_COLUMNS * bool(line.right)) * unit


def _wrapped(lines: Sequence[Line], width: int, unit: float) -> Iterator[tuple[Line, float]]:
    """Each line, or each part of a sentence, with the room above it."""
    for line in lines:
        look = _STYLES[line.kind]
        parts: Sequence[str] = [line.left]
        if line.kind in _SENTENCES:
            parts = lettering.wrapped(line.left, look.size * unit, width - 2 * _PADDING * unit - 1)
        for place, part in enumerate(parts):
            yield line._replace(left=part), look.above * (place == 0)
