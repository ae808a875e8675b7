"""Pictures of a grid world. Detail appears as the cells grow."""

import functools
import math
import weakref
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pygame

from rltoolkit.core.arrays import Array, Bools, Floats
from rltoolkit.drawing import shapes, style
from rltoolkit.drawing.shapes import Point
from rltoolkit.drawing.style import Colour, text
from rltoolkit.drawing.window import surface_of
from rltoolkit.worlds.grid.rules import MOVES, Cell, Grid

_PLAIN = np.array(
    [style.WHITE, style.WHITE, style.WHITE, style.WALL, style.GREEN, (20, 24, 32), (120, 70, 44)], np.uint8
)
_NAMES = {Cell.GOAL: "G", Cell.HOLE: "H", Cell.CLIFF: "C"}
# The side of a cell, in pixels, from which each kind of detail is drawn.
_LINES, _ARROWS, _NUMBERS, _Q_NUMBERS = 9, 16, 38, 84

_backgrounds: weakref.WeakKeyDictionary[Grid, pygame.Surface] = weakref.WeakKeyDictionary()


@dataclass(frozen=True)
class Camera:
    """Cells are `side` pixels wide, and the map's top left corner is at pixel (`left`, `top`)."""

    left: float
    top: float
    side: float

    @classmethod
    def fitting(cls, grid: Grid, size: tuple[int, int], largest: float = math.inf) -> Self:
        side = min(size[0] / grid.width, size[1] / grid.height, largest)
        return cls((size[0] - side * grid.width) / 2, (size[1] - side * grid.height) / 2, side)

    def centre(self, row: float, column: float) -> Point:
        return self.left + (column + 0.5) * self.side, self.top + (row + 0.5) * self.side

    def rect(self, row: int, column: int) -> pygame.Rect:
        left, top = math.ceil(self.left + column * self.side), math.ceil(self.top + row * self.side)
        right, bottom = (math.ceil(self.left + (column + 1) * self.side), math.ceil(self.top + (row + 1) * self.side))
        return pygame.Rect(left, top, right - left, bottom - top)

    def cell_at(self, point: Point) -> tuple[int, int]:
        return math.floor((point[1] - self.top) / self.side), math.floor((point[0] - self.left) / self.side)

    def zoomed(self, about: Point, side: float) -> Self:
        factor = side / self.side
        return replace(
            self,
            left=about[0] + (self.left - about[0]) * factor,
            top=about[1] + (self.top - about[1]) * factor,
            side=side,
        )


@dataclass(frozen=True, eq=False)
class Knowledge:
    """What to show on the cells: (S,) values, an (S, 4) mask of the actions taken, and (S, 4) Q-values."""

    grid: Grid
    values: Floats | None = None
    arrows: Bools | None = None
    q_values: Floats | None = None

    @functools.cached_property
    def range(self) -> tuple[float, float]:
        shown = self.grid.payouts.ravel() if self.values is None else self.values
        return style.value_range(shown[~self.grid.terminal])

    @functools.cached_property
    def colours(self) -> Array:
        """(H, W, 3)."""
        grid, colours = self.grid, _PLAIN[self.grid.cells]
        if self.values is None:
            exits = grid.cells == Cell.EXIT
            colours[exits] = np.where(grid.payouts[exits, None] < 0, style.HEAT[0], style.HEAT[-1])
        else:
            live = grid.cells <= Cell.EXIT
            colours[live] = style.heat(self.values[live.ravel()], *self.range)
        return np.asarray(colours)


def draw(surface: pygame.Surface, grid: Grid, state: int | None) -> None:
    """The plain world, with the robot in `state`."""
    camera, background = Camera.fitting(grid, surface.get_size()), _backgrounds.get(grid)
    if background is None or background.get_size() != surface.get_size():
        background = _backgrounds[grid] = surface.copy()
        draw_cells(background, camera, Knowledge(grid))
    surface.blit(background, (0, 0))
    if state is not None:
        draw_robot(surface, camera.centre(*divmod(state, grid.width)), camera.side)


def draw_cells(surface: pygame.Surface, camera: Camera, known: Knowledge, triangles: bool = False) -> None:
    """Everything that stands still. With `triangles`, each cell shows its four Q-values."""
    grid, side = known.grid, camera.side
    surface.fill(style.WHITE)
    # Each pixel looks up its cell, so the cost follows the size of the picture, not of the map.
    rows = np.floor((np.arange(surface.get_height()) - camera.top) / side).astype(int)
    columns = np.floor((np.arange(surface.get_width()) - camera.left) / side).astype(int)
    down, across = (
        np.flatnonzero((rows >= 0) & (rows < grid.height)),
        np.flatnonzero((columns >= 0) & (columns < grid.width)),
    )
    if not len(down) or not len(across):
        return
    rows, columns = rows[down], columns[across]
    distinct, places = np.unique(rows, return_inverse=True)
    area = surface.blit(
        surface_of(known.colours[distinct].take(columns, axis=1).take(places, axis=0)), (across[0], down[0])
    )
    seen = np.ix_(np.arange(rows[0], rows[-1] + 1), np.arange(columns[0], columns[-1] + 1))
    if side >= _ARROWS:
        _draw_details(
            surface, camera, known, (seen[0] * grid.width + seen[1]).ravel(), triangles and known.q_values is not None
        )
    if side >= _LINES:
        for y in down[1:][np.diff(rows) > 0].tolist():
            surface.fill(style.RULE, (area.left, y, area.width, 1))
        for x in across[1:][np.diff(columns) > 0].tolist():
            surface.fill(style.RULE, (x, area.top, 1, area.height))
    else:
        for row, column in np.argwhere(grid.cells[seen] == Cell.GOAL)[:50]:
            for colour, radius in ((style.WHITE, 7), (style.GREEN, 5)):
                shapes.disc(surface, colour, camera.centre(rows[0] + row, columns[0] + column), radius)
    pygame.draw.rect(surface, style.WALL, camera.rect(0, 0).union(camera.rect(grid.height - 1, grid.width - 1)), 1)
    if side >= _ARROWS:
        _draw_forces(surface, camera, grid)


def draw_robot(surface: pygame.Surface, centre: Point, side: float) -> None:
    picture = _robot(round(max(0.46 * side, min(0.9 * side, 20), 11)))
    surface.blit(picture, picture.get_rect(center=(round(centre[0]), round(centre[1]))))


def _draw_details(surface: pygame.Surface, camera: Camera, known: Knowledge, states: Array, triangles: bool) -> None:
    grid, side = known.grid, camera.side
    states = states[grid.cells.flat[states] != Cell.WALL]
    light = (known.colours.reshape(-1, 3)[states] @ [0.3, 0.59, 0.11] > 135).tolist()
    codes = [0] * len(states) if known.arrows is None else (known.arrows[states] @ [1, 2, 4, 8]).tolist()
    roomy, arrows = side >= _NUMBERS and known.values is not None, []
    for state, kind, is_light, code in zip(
        states.tolist(), grid.cells.flat[states].tolist(), light, codes, strict=True
    ):
        row, column = divmod(state, grid.width)
        ink, centre = style.INK if is_light else style.WHITE, camera.centre(row, column)
        if kind > Cell.EXIT:
            text(surface, _NAMES[Cell(kind)], 0.4 * side, ink, True, center=centre)
        elif kind == Cell.EXIT:
            pygame.draw.rect(
                surface,
                ink,
                camera.rect(row, column).inflate(-0.16 * side, -0.16 * side),
                max(1, int(side / 50)),
                int(side / 14),
            )
            payout = f"{grid.payouts[row, column]:+.4g}".replace("-", "−")
            text(surface, payout, side * min(0.3, 0.95 / len(payout)), ink, True, center=centre)
        else:
            if triangles and side >= _NUMBERS:
                _draw_triangles(surface, camera.rect(row, column), known, state)
            elif roomy and known.values is not None:
                text(
                    surface,
                    style.short(known.values[state]),
                    max(0.165 * side, min(0.23 * side, 13)),
                    ink,
                    center=centre,
                )
            if code and not (triangles and side >= _NUMBERS):
                arrows.append(
                    (
                        _arrows(int(side), code, ink, roomy),
                        (centre[0] - int(side) / 2 + 0.5, centre[1] - int(side) / 2 + 0.5),
                    )
                )
            if kind == Cell.START and not triangles:
                text(
                    surface,
                    "start" if side > 70 else "S",
                    max(0.1 * side, 8),
                    ink,
                    topleft=camera.rect(row, column).move(0.05 * side, 0.03 * side).topleft,
                )
    surface.fblits(arrows)


def _draw_triangles(surface: pygame.Surface, rect: pygame.Rect, known: Knowledge, state: int) -> None:
    assert known.q_values is not None
    corners, q = (rect.topleft, rect.topright, rect.bottomright, rect.bottomleft), known.q_values[state]
    colours = style.heat(q, *known.range).tolist()
    for action, colour in enumerate(colours):
        pygame.draw.polygon(surface, colour, [rect.center, corners[action], corners[(action + 1) % 4]])
    for corner in corners[:2]:
        pygame.draw.aaline(surface, style.WHITE, corner, 2 * pygame.Vector2(rect.center) - corner)
    for action, (down, across) in enumerate(MOVES):
        best, ink = (known.arrows is not None and bool(known.arrows[state, action]), style.legible_on(colours[action]))
        place = rect.centerx + 0.3 * across * rect.width, rect.centery + 0.33 * down * rect.height
        if rect.width >= _Q_NUMBERS:
            text(surface, style.short(q[action]), 0.115 * rect.width, ink, best, center=place)
        elif best:
            shapes.disc(surface, ink, place, rect.width / 16)


def _draw_forces(surface: pygame.Surface, camera: Camera, grid: Grid) -> None:
    """Wind, under each column's top edge, and teleports."""
    for column, strength in enumerate(grid.wind):
        if strength:
            corner = camera.rect(0, column).move(-0.05 * camera.side, 0.02 * camera.side).topright
            text(
                surface,
                f"{'⇡' if strength > 0 else '⇣'}{abs(strength)}",
                max(0.18 * camera.side, 9),
                style.RED,
                True,
                topright=corner,
            )
    for source, target, reward in grid.teleports:
        start, end = (pygame.Vector2(camera.centre(place[0] + 0.3, place[1] + 0.34)) for place in (source, target))
        shapes.arrow(surface, style.RED, (start.x, start.y), (end.x, end.y), max(camera.side / 40, 2))
        shapes.disc(surface, style.RED, (start.x, start.y), camera.side / 22)
        text(
            surface,
            f"{reward:+g}",
            max(0.13 * camera.side, 8),
            style.RED,
            True,
            midright=(end.x - 0.07 * camera.side, end.y),
        )


@functools.lru_cache(maxsize=256)
def _arrows(side: int, code: int, colour: Colour, at_rim: bool) -> pygame.Surface:
    """A mark for each action in the bits of `code`: at the rim if a number is in the middle, else from the middle."""

    def paint(large: pygame.Surface) -> None:
        size = large.get_width()
        middle = pygame.Vector2(size / 2, size / 2)
        for action, (down, across) in enumerate(MOVES):
            if code >> action & 1:
                out, alone = pygame.Vector2(across, down) * size, code.bit_count() == 1
                tip, neck, wing = (0.47, 0.37, 0.075) if at_rim else (0.3, 0.04, 0.17) if alone else (0.4, 0.2, 0.12)
                side_step = out.rotate(90) * wing
                pygame.draw.polygon(
                    large,
                    colour,
                    [middle + out * tip, middle + out * neck + side_step, middle + out * neck - side_step],
                )
                if not at_rim:
                    pygame.draw.line(
                        large, colour, middle - out * 0.26 * alone, middle + out * neck, max(int(size * 0.07), 1)
                    )

    return shapes.sprite(side, side, paint, colour)


@functools.lru_cache(maxsize=16)
def _robot(size: int) -> pygame.Surface:
    def paint(large: pygame.Surface) -> None:
        unit = large.get_width() / 100

        def block(colour: Colour, left: float, top: float, width: float, height: float, radius: float) -> None:
            pygame.draw.rect(
                large, colour, [value * unit for value in (left, top, width, height)], border_radius=int(radius * unit)
            )

        block(style.INK, 47, 8, 6, 16, 0)
        block(style.INK, 42, 0, 16, 16, 8)
        block(style.INK, 0, 44, 100, 26, 7)
        block(style.INK, 7, 21, 86, 72, 22)
        block(style.AMBER, 12, 26, 76, 62, 18)
        for left in (27, 57):
            block(style.INK, left, 44, 16, 18, 8)
            block(style.WHITE, left + 8, 47, 5, 6, 3)
        block(style.INK, 39, 71, 22, 5, 3)

    return shapes.sprite(size, size, paint, style.INK)
