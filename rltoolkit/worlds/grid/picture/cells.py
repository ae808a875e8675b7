"""Everything on a map that stands still. Detail appears as the cells grow."""

from typing import NamedTuple

import numpy as np
import pygame

from rltoolkit.core.arrays import Array, Ints
from rltoolkit.drawing import shapes, style
from rltoolkit.drawing.lettering import text
from rltoolkit.worlds.grid.picture.camera import Camera
from rltoolkit.worlds.grid.picture.marks import VALUES, draw_marks
from rltoolkit.worlds.grid.picture.overlay import PALETTE, Overlay
from rltoolkit.worlds.grid.rules import Cell, Grid

# The side of a cell, in pixels, from which there are lines between cells, and from which there are marks on them.
_LINES_FROM = 9
_MARKS_FROM = 16

# Where cells are too small to see, a few goals get a dot, with these colours and radii in pixels.
_MOST_GOAL_DOTS = 50
_GOAL_DOT = ((style.WHITE, 7), (style.GREEN, 5))

# Each colour as the four bytes of one number, which are quicker to move about than three.
_PACKED = np.pad(PALETTE[:, ::-1], ((0, 0), (0, 1)), constant_values=255).view(np.uint32).ravel()

# Shares of a cell's side.
_WIND_TEXT = 0.18
_WIND_LEFT = 0.05
_WIND_DOWN = 0.02
_TELEPORT_DOWN = 0.3
_TELEPORT_RIGHT = 0.34
_TELEPORT_WIDTH = 1 / 40
_TELEPORT_DOT = 1 / 22
_TELEPORT_TEXT = 0.13
_TELEPORT_TEXT_GAP = 0.07
# Pixels.
_SMALLEST_WIND_TEXT = 9
_SMALLEST_TELEPORT_TEXT = 8
_THINNEST_TELEPORT = 2


class _Visible(NamedTuple):
    """Along one axis: the pixels that lie on the map, and the row or column under each."""

    pixels: Ints
    cells: Ints

    @classmethod
    def along(cls, pixel_count: int, start: float, side: float, cell_count: int) -> "_Visible":
        cells = np.floor((np.arange(pixel_count) - start) / side).astype(int)
        pixels = np.flatnonzero((cells >= 0) & (cells < cell_count))
        return cls(pixels, cells[pixels])

    @property
    def span(self) -> slice:
        return slice(self.cells[0], self.cells[-1] + 1)

    @property
    def borders(self) -> list[int]:
        """The pixels at which a new cell begins."""
        return list(self.pixels[1:][np.diff(self.cells) > 0].tolist())


def draw_cells(surface: pygame.Surface, camera: Camera, overlay: Overlay, layer: str = VALUES) -> None:
    grid = overlay.grid
    rows = _Visible.along(surface.get_height(), camera.top, camera.side, grid.height)
    columns = _Visible.along(surface.get_width(), camera.left, camera.side, grid.width)
    if not len(rows.pixels) or not len(columns.pixels):
        return
    shades = overlay.shades(rows.span, columns.span)
    area = _draw_colours(surface, shades, rows, columns)
    if camera.side >= _MARKS_FROM:
        states = np.r_[rows.span][:, None] * grid.width + np.r_[columns.span]
        draw_marks(surface, camera, overlay, states.ravel(), PALETTE[shades.ravel()], layer)
    if camera.side >= _LINES_FROM:
        for y in rows.borders:
            surface.fill(style.RULE, (area.left, y, area.width, 1))
        for x in columns.borders:
            surface.fill(style.RULE, (x, area.top, 1, area.height))
    else:
        _draw_goal_dots(surface, camera, grid, rows.span, columns.span)
    outline = camera.rect(0, 0).union(camera.rect(grid.height - 1, grid.width - 1))
    pygame.draw.rect(surface, style.WALL, outline, 1)
    if camera.side >= _MARKS_FROM:
        _draw_wind(surface, camera, grid)
        _draw_teleports(surface, camera, grid)


def _draw_colours(surface: pygame.Surface, shades: Array, rows: _Visible, columns: _Visible) -> pygame.Rect:
    """Each pixel looks up its cell among those in sight."""
    pixels = (
        _PACKED.take(shades).take(columns.cells - columns.cells[0], axis=1).take(rows.cells - rows.cells[0], axis=0)
    )
    picture = pygame.image.frombuffer(pixels.data, (len(columns.cells), len(rows.cells)), "BGRA")
    picture.set_alpha(None)
    return surface.blit(picture, (columns.pixels[0], rows.pixels[0]))


def _draw_goal_dots(surface: pygame.Surface, camera: Camera, grid: Grid, rows: slice, columns: slice) -> None:
    block = grid.cells[rows, columns]
    for place in np.flatnonzero(block == int(Cell.GOAL))[:_MOST_GOAL_DOTS].tolist():
        row, column = divmod(place, block.shape[1])
        centre = camera.centre(rows.start + row, columns.start + column)
        for colour, radius in _GOAL_DOT:
            shapes.disc(surface, colour, centre, radius)


def _draw_wind(surface: pygame.Surface, camera: Camera, grid: Grid) -> None:
    """Under each column's top edge."""
    size = max(_WIND_TEXT * camera.side, _SMALLEST_WIND_TEXT)
    for column, strength in enumerate(grid.wind):
        corner = camera.rect(0, column).move(-_WIND_LEFT * camera.side, _WIND_DOWN * camera.side).topright
        if strength > 0:
            text(surface, f"⇡{strength}", size, style.RED, bold=True, topright=corner)
        elif strength < 0:
            text(surface, f"⇣{-strength}", size, style.RED, bold=True, topright=corner)


def _draw_teleports(surface: pygame.Surface, camera: Camera, grid: Grid) -> None:
    side = camera.side
    size = max(_TELEPORT_TEXT * side, _SMALLEST_TELEPORT_TEXT)
    for source, target, reward in grid.teleports:
        start = camera.centre(source[0] + _TELEPORT_DOWN, source[1] + _TELEPORT_RIGHT)
        x, y = camera.centre(target[0] + _TELEPORT_DOWN, target[1] + _TELEPORT_RIGHT)
        shapes.arrow(surface, style.RED, start, (x, y), max(_TELEPORT_WIDTH * side, _THINNEST_TELEPORT))
        shapes.disc(surface, style.RED, start, _TELEPORT_DOT * side)
        text(surface, f"{reward:+g}", size, style.RED, bold=True, midright=(x - _TELEPORT_TEXT_GAP * side, y))
