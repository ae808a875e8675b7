"""Around a map: the numbers of its rows and columns, and the scale of its colours.

Lengths are in pixels, and those that are multiplied by `unit` grow with the window.
"""

from typing import NamedTuple, Self

import pygame

from rltoolkit.drawing import axes, lettering, style
from rltoolkit.drawing.diagrams.scales import ValueScale
from rltoolkit.drawing.lettering import text
from rltoolkit.worlds.grid.picture.camera import Camera
from rltoolkit.worlds.grid.picture.overlay import Overlay
from rltoolkit.worlds.grid.rules import Grid

_MARGIN = 3
_GAP = 8
_LINE = 17
_TICK_GAP = 4
# A picture with a shorter side than this gives the room for the numbers of rows and columns to its cells.
_TICKS_FROM = 300
_TICK_ROOM = 34
_LEVEL_BAR_ROOM = 30
_BAR_THICKNESS = 10
_LONGEST_BAR = 360
_BAR_TICK_ROOM = 60
_SWATCH = 12
_TITLE = "Value"
_UNTRIED = "untried"


class Frame(NamedTuple):
    """Where the cells go, and where the colour bar does."""

    cells: pygame.Rect
    is_upright: bool
    has_ticks: bool

    @classmethod
    def within(cls, size: tuple[int, int], grid: Grid, unit: float) -> Self:
        """The bar goes beside the map or under it, whichever leaves larger cells."""
        room = pygame.Rect((0, 0), size).inflate(-2 * _MARGIN, -2 * _MARGIN)
        has_ticks = min(room.size) >= _TICKS_FROM * unit
        if has_ticks:
            left = lettering.width_of(str(grid.height - 1), lettering.TICK * unit) + _TICK_GAP * unit
            room = pygame.Rect(room.x + left, room.y + _LINE * unit, room.width - left, room.height - _LINE * unit)
        beside = pygame.Rect(room.topleft, (max(room.width - axes.BAR_ROOM * unit, 1), max(room.height, 1)))
        above = pygame.Rect(room.topleft, (max(room.width, 1), max(room.height - (_LEVEL_BAR_ROOM + _GAP) * unit, 1)))
        if Camera.fitting(grid, beside.size).side >= Camera.fitting(grid, above.size).side:
            return cls(beside, True, has_ticks)
        return cls(above, False, has_ticks)


def draw_scales(surface: pygame.Surface, frame: Frame, camera: Camera, overlay: Overlay, unit: float) -> None:
    """They keep close to the part of the map that is in sight."""
    grid = overlay.grid
    shown = camera.rect(0, 0).union(camera.rect(grid.height - 1, grid.width - 1)).clip(frame.cells) or frame.cells
    if frame.has_ticks:
        _draw_ticks(surface, shown, camera, grid, unit)
    if overlay.values is None:
        return
    values = ValueScale(_TITLE, *overlay.range)
    has_untried = overlay.knowledge.tried is not None
    if frame.is_upright:
        area = pygame.Rect(shown.right + _GAP * unit, shown.top, (axes.BAR_ROOM - _GAP) * unit, shown.height)
        _draw_upright_bar(surface, area.inflate(0, -_LINE * unit), values, has_untried, unit)
    else:
        area = pygame.Rect(frame.cells.left, shown.bottom + _GAP * unit, frame.cells.width, _LEVEL_BAR_ROOM * unit)
        _draw_level_bar(surface, area, values, has_untried, unit)


def _draw_ticks(surface: pygame.Surface, shown: pygame.Rect, camera: Camera, grid: Grid, unit: float) -> None:
    size = lettering.TICK * unit
    first_row, first_column = camera.cell_at(shown.topleft)
    last_row, last_column = camera.cell_at((shown.right - 1, shown.bottom - 1))
    for row in axes.round_ticks(first_row, last_row, max(int(shown.height / (_TICK_ROOM * unit)), 1), whole=True):
        _, y = camera.centre(row, 0)
        if 0 <= row < grid.height and shown.top <= y <= shown.bottom:
            text(surface, f"{row:.0f}", size, style.MUTED, midright=(shown.left - _TICK_GAP * unit, y))
    most = max(int(shown.width / (_TICK_ROOM * unit)), 1)
    for column in axes.round_ticks(first_column, last_column, most, whole=True):
        x, _ = camera.centre(0, column)
        if 0 <= column < grid.width and shown.left <= x <= shown.right:
            text(surface, f"{column:.0f}", size, style.MUTED, midbottom=(x, shown.top - _MARGIN))


def _draw_upright_bar(
    surface: pygame.Surface, area: pygame.Rect, values: ValueScale, has_untried: bool, unit: float
) -> None:
    if has_untried:
        _draw_swatch(surface, area.left, area.bottom - _SWATCH * unit / 2, unit)
        area.height -= round((_SWATCH + _LINE) * unit)
    area.height = max(area.height, 1)
    area.width = min(area.width, axes.bar_width(values.axis, area.height, unit))
    axes.colour_bar(surface, area, values, unit)


def _draw_level_bar(
    surface: pygame.Surface, area: pygame.Rect, values: ValueScale, has_untried: bool, unit: float
) -> None:
    size = lettering.TICK * unit
    gap = 2 * _GAP * unit
    before = lettering.width_of(values.title, lettering.SMALL * unit) + gap
    after = gap + has_untried * ((_SWATCH + _GAP) * unit + lettering.width_of(_UNTRIED, size))
    length = max(min(_LONGEST_BAR * unit, area.width - before - after), 1)
    bar = pygame.Rect(area.centerx + (before - after - length) / 2, area.top, length, _BAR_THICKNESS * unit)
    axes.gradient(surface, bar, values, is_upright=False)
    text(surface, values.title, lettering.SMALL * unit, style.MUTED, midright=(bar.left - gap, bar.centery))
    for value, words in values.axis.ticks_within(bar.width / (_BAR_TICK_ROOM * unit)):
        x = bar.left + float(values.axis.shares(value)) * (bar.width - 1)
        pygame.draw.line(surface, style.MUTED, (x, bar.bottom), (x, bar.bottom + _MARGIN))
        text(surface, words, size, style.MUTED, midtop=(x, bar.bottom + _MARGIN))
    if has_untried:
        _draw_swatch(surface, bar.right + gap, bar.centery, unit)


def _draw_swatch(surface: pygame.Surface, left: float, middle: float, unit: float) -> None:
    swatch = pygame.Rect(left, middle - _SWATCH * unit / 2, _SWATCH * unit, _SWATCH * unit)
    surface.fill(style.UNTRIED, swatch)
    pygame.draw.rect(surface, style.MUTED, swatch, 1)
    text(surface, _UNTRIED, lettering.TICK * unit, style.MUTED, midleft=(swatch.right + _TICK_GAP * unit, middle))
