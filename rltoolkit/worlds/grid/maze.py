"""Mazes with one path between any two cells, carved by a depth-first walk."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array
from rltoolkit.core.compiled import kernel
from rltoolkit.worlds.grid.building import SHORTEST_PATH, build
from rltoolkit.worlds.grid.rules import Cell, Grid, check_cells

_WALL = int(Cell.WALL)
_FREE = int(Cell.FREE)
# Two rooms and the wall between them.
_SHORTEST_SIDE = 3


def maze(size: int | Sequence[int] = 21, seed: int = 0, **options: Any) -> Grid:
    """`size` is its side in cells, or (height, width). The other options are those of `build`."""
    height, width = (checks.whole("size", side, _SHORTEST_SIDE) for side in _sides(size))
    check_cells(height * width, "The maze")
    cells = np.full((height, width), Cell.WALL, np.uint8)
    rooms = cells[::2, ::2]  # A view of the cells with even coordinates.
    rng = np.random.default_rng(checks.whole("seed", seed, 0))
    _carve(cells, rng.random(rooms.size))
    rooms[0, 0] = Cell.START
    if "goal" not in options:
        rooms[-1, -1] = Cell.GOAL
    return build(Grid(cells, np.zeros(cells.shape)), **SHORTEST_PATH | options)


def _sides(size: int | Sequence[int]) -> Iterable[object]:
    if isinstance(size, Iterable) and np.shape(size) == (2,):
        return size
    return size, size


@kernel
def _carve(cells: Array, uniforms: Array) -> None:
    """A depth-first walk over the rooms, the cells with even coordinates, opening the wall at each step."""
    height, width = cells.shape
    trail = np.zeros(len(uniforms), np.int64)
    unvisited = np.empty(4, np.int64)
    cells[0, 0] = _FREE
    depth = 1
    used = 0
    while depth:
        row, column = divmod(trail[depth - 1], width)
        count = 0
        for down, across in ((-2, 0), (0, 2), (2, 0), (0, -2)):
            inside = 0 <= row + down < height and 0 <= column + across < width
            if inside and cells[row + down, column + across] == _WALL:
                unvisited[count] = (row + down) * width + column + across
                count += 1
        if not count:
            depth -= 1
            continue
        trail[depth] = unvisited[int(uniforms[used] * count)]
        next_row, next_column = divmod(trail[depth], width)
        cells[next_row, next_column] = _FREE
        cells[(row + next_row) // 2, (column + next_column) // 2] = _FREE
        depth += 1
        used += 1
