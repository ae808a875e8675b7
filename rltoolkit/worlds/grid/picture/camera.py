"""Between cells and pixels."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pygame

from rltoolkit.core.arrays import Ints
from rltoolkit.drawing.shapes import Point
from rltoolkit.worlds.grid.rules import Grid


@dataclass(frozen=True)
class Camera:
    """Cells are `side` pixels wide, and the map's top left corner is at pixel (`left`, `top`)."""

    left: float
    top: float
    side: float

    @classmethod
    def fitting(cls, grid: Grid, size: tuple[int, int], largest: float = math.inf) -> Self:
        """With the whole map in the middle of a picture, and no cell wider than `largest`."""
        width, height = size
        side = min(width / grid.width, height / grid.height, largest)
        return cls((width - side * grid.width) / 2, (height - side * grid.height) / 2, side)

    def centre(self, row: float, column: float) -> tuple[float, float]:
        return self.left + (column + 0.5) * self.side, self.top + (row + 0.5) * self.side

    def centres(self, states: Ints, width: int) -> list[tuple[float, float]]:
        """Of many cells, in a map of this `width`."""
        rows, columns = np.divmod(states, width)
        across = self.left + (columns + 0.5) * self.side
        down = self.top + (rows + 0.5) * self.side
        return list(zip(across.tolist(), down.tolist(), strict=True))

    def rect(self, row: int, column: int) -> pygame.Rect:
        left = math.ceil(self.left + column * self.side)
        top = math.ceil(self.top + row * self.side)
        right = math.ceil(self.left + (column + 1) * self.side)
        bottom = math.ceil(self.top + (row + 1) * self.side)
        return pygame.Rect(left, top, right - left, bottom - top)

    def cell_at(self, point: Point) -> tuple[int, int]:
        """Its row and column, which may be off the map."""
        x, y = point
        return math.floor((y - self.top) / self.side), math.floor((x - self.left) / self.side)

    def panned(self, right: float, down: float) -> Self:
        return replace(self, left=self.left + right, top=self.top + down)

    def zoomed(self, about: Point, side: float) -> Self:
        """With cells of another size, and the same spot under the pixel `about`."""
        x, y = about
        factor = side / self.side
        return replace(self, left=x + (self.left - x) * factor, top=y + (self.top - y) * factor, side=side)
