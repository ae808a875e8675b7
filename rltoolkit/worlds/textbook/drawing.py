"""A board of coloured cells, with a piece on one of them."""

from collections.abc import Mapping
from typing import TypeAlias

import pygame

from rltoolkit.drawing import shapes, style
from rltoolkit.drawing.style import Colour

# (row, column)
Place: TypeAlias = tuple[int, int]

# Pixels.
_MARGIN = 12
_SMALLEST_RULED_CELL = 6
# Shares of a cell's side.
_PIECE_RADIUS = 0.38
_ARROW_WIDTH = 0.14


def board(surface: pygame.Surface, cells: Mapping[Place, Colour], piece: Place, velocity: Place = (0, 0)) -> None:
    """`velocity` is in cells, and is drawn as an arrow from the piece."""
    rows, columns = (max(axis) + 1 for axis in zip(*cells, strict=True))
    area = surface.get_rect().inflate(-2 * _MARGIN, -2 * _MARGIN)
    side = min(area.width / columns, area.height / rows)
    origin = area.center - side * pygame.Vector2(columns, rows) / 2
    gap = int(side >= _SMALLEST_RULED_CELL)

    def point(row: float, column: float) -> pygame.Vector2:
        return pygame.Vector2(round(origin.x + side * column), round(origin.y + side * row))

    for (row, column), colour in cells.items():
        corner = point(row, column)
        surface.fill(colour, (corner, point(row + 1, column + 1) - corner - (gap, gap)))
    centre = point(piece[0] + 0.5, piece[1] + 0.5)
    shapes.arrow(surface, style.RED, centre, centre + side * pygame.Vector2(velocity[::-1]), _ARROW_WIDTH * side)
    shapes.disc(surface, style.AMBER, centre, _PIECE_RADIUS * side)
