"""Sharing out a view between its diagrams and the world's own picture."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pygame

from rltoolkit.drawing.diagrams.parts import Diagram

# Pixels, at a `unit` of 1.
_MARGIN = 7
_SMALLEST_DIAGRAM = (230, 170)
_CRAMPED = (300, 360)
# About what titles, ticks and keys take of a diagram's width and height.
_SURROUND = (110, 105)
# A view of this size has room for larger text, by up to this factor.
_ROOMY = (560, 440)
_LARGEST_TEXT = 1.2
# The world's own picture takes one of these shares: of the width if it goes on the left, or of the height on top.
_PICTURE_WIDTH = 0.24
_PICTURE_HEIGHT = 0.28


class Tiling(NamedTuple):
    """Room for the picture, if there is one, and for as many of the diagrams as stay legible, at their own `unit`."""

    picture: pygame.Rect | None
    diagrams: list[pygame.Rect]
    unit: float

    @property
    def is_cramped(self) -> bool:
        return any((np.divide(tile.size, self.unit) < _CRAMPED).any() for tile in self.diagrams)


def tiled(area: pygame.Rect, diagrams: Sequence[Diagram], with_picture: bool, unit: float) -> Tiling:
    """The tiling in which the panels come out largest."""
    if not diagrams:
        return Tiling(area, [], unit)
    first = diagrams[0]

    def merit(tiling: Tiling) -> tuple[bool, int, float]:
        size = np.divide(tiling.diagrams[0].size, unit)
        is_legible = len(tiling.diagrams) == 1 or bool((size >= _SMALLEST_DIAGRAM).all())
        width, height = (size - _SURROUND).clip(1).tolist()
        box = first.boxes((width, height))[0]
        return is_legible, len(tiling.diagrams), box.width * min(box.height, box.width / first.aspect)

    splits = list(_splits(area)) if with_picture else [(None, area)]
    options = (
        Tiling(picture, _grid(rest, count, columns), unit)
        for picture, rest in splits
        for count in {1, len(diagrams)}
        for columns in {1, count}
    )
    best = max(options, key=merit)
    margins = (-2 * _MARGIN * unit,) * 2
    rest = best.diagrams[0].unionall(best.diagrams[1:])
    return Tiling(
        best.picture and best.picture.inflate(margins),
        [tile.inflate(margins) for tile in best.diagrams],
        unit * float(np.clip(min(np.divide(rest.size, _ROOMY)) / unit, 1, _LARGEST_TEXT)),
    )


def _splits(area: pygame.Rect) -> Iterator[tuple[pygame.Rect | None, pygame.Rect]]:
    """Room for the picture, and the rest."""
    width = round(_PICTURE_WIDTH * area.width)
    yield area.move_to(width=width), pygame.Rect(area.x + width, area.y, area.width - width, area.height)
    height = round(_PICTURE_HEIGHT * area.height)
    yield area.move_to(height=height), pygame.Rect(area.x, area.y + height, area.width, area.height - height)


def _grid(area: pygame.Rect, count: int, columns: int) -> list[pygame.Rect]:
    width = area.width // columns
    height = area.height // math.ceil(count / columns)
    places = (divmod(index, columns) for index in range(count))
    return [pygame.Rect(area.x + column * width, area.y + row * height, width, height) for row, column in places]
