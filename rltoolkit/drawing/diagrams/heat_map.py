"""States as coloured cells. Lines, arrows and numbers appear as the cells grow."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pygame

from rltoolkit.core.arrays import Array, Bools, Floats, Ints
from rltoolkit.drawing import lettering, style
from rltoolkit.drawing.axes import Axis
from rltoolkit.drawing.diagrams.cells import EMPTY, Cells
from rltoolkit.drawing.diagrams.parts import Image, Line, Mark, Markers, Outline, Pair, Words, turned

# Anticlockwise from the right, in degrees.
DIRECTIONS = {"→": 0, "↑": 90, "←": 180, "↓": 270}

# The shorter side of a cell from which there are lines between cells, arrows and signs on them, and numbers too.
_RULES_FROM = 9
_ARROWS_FROM = 7
_NUMBERS_AMONG_ARROWS_FROM = 40
_SMALLEST_TEXT = 9
_LARGEST_TEXT = 24
_RULE_WIDTH = 1
_THINNEST_WALL = 2
# Shares of a cell's side.
_WALL_WIDTH = 0.06
_TEXT_HEIGHT = 0.62
_TEXT_WIDTH = 0.86
_TEXT_AMONG_ARROWS = 0.22
_WIDTH_AMONG_ARROWS = 0.64
_LETTER = 0.45
_SIGN = 0.19
_SIGN_UP = 0.35
_SIGN_LEFT = 0.45
_BADGE_DOWN = 0.3
# Of DejaVu Sans: a digit's width, in sizes of its text.
_DIGIT_WIDTH = 0.62

# Arrows that point right: one at the rim, which leaves room for a number; one alone; and one of several.
_AT_RIM: Outline = ((0.47, 0), (0.35, 0.09), (0.35, -0.09))
_ALONE: Outline = ((0.32, 0), (0.04, 0.2), (0.04, 0.05), (-0.28, 0.05), (-0.28, -0.05), (0.04, -0.05), (0.04, -0.2))
_SHORT: Outline = ((0.42, 0), (0.2, 0.14), (0.2, 0.035), (0, 0.035), (0, -0.035), (0.2, -0.035), (0.2, -0.14))


class Arrows(NamedTuple):
    """`taken` gives (n, A) flags for n states. An action whose glyph is not among the DIRECTIONS is shown by name."""

    taken: Callable[[Ints], Bools]
    glyphs: Sequence[str]
    names: Sequence[str]


class _InSight(NamedTuple):
    """The n live cells, and whether each has a light colour."""

    rows: Ints
    columns: Ints
    items: Ints
    light: Bools


@dataclass(frozen=True, eq=False)
class HeatMap:
    """`colours` and `words` are asked only for the items that can be seen, so their cost follows the panel's size."""

    title: str
    cells: Cells
    colours: Callable[[Ints], Array]
    words: Callable[[Ints], list[str]] | None = None
    arrows: Arrows | None = None

    @property
    def x(self) -> Axis:
        return self.cells.x

    @property
    def y(self) -> Axis:
        return self.cells.y

    def marks(self, size: Pair) -> Iterator[Mark]:
        colours = self._image(size)
        yield Image(colours)
        cell = self._cell_size(size)
        side = min(cell)
        if side >= _RULES_FROM:
            yield self._rules()
        if side >= _ARROWS_FROM:
            light = style.is_light(colours)
            rows, columns = np.nonzero(self.cells.live)
            yield from self._contents(
                _InSight(rows, columns, self.cells.items[rows, columns], light[rows, columns]), cell
            )
            yield from self._signs(light, side)
        if self.cells.walls:
            yield self._walls(side)

    def state_at(self, point: Pair, size: Pair) -> int | None:
        width, height = self._cell_size(size)
        item = int(self.cells.items[int(point[1] / height), int(point[0] / width)])
        if item == EMPTY:
            return None
        return item // self.cells.per_state

    def box_of(self, state: int, size: Pair) -> pygame.FRect | None:
        width, height = self._cell_size(size)
        boxes = [
            pygame.FRect(column * width, row * height, width, height) for row, column in self.cells.of_state(state)
        ]
        if not boxes:
            return None
        return boxes[0].unionall(boxes[1:])

    def _cell_size(self, size: Pair) -> Pair:
        rows, columns = self.cells.items.shape
        return size[0] / columns, size[1] / rows

    def _image(self, size: Pair) -> Array:
        """Of cells that are smaller than a pixel, only every few."""
        width, height = self._cell_size(size)
        shown = np.s_[:: max(int(1 / height), 1), :: max(int(1 / width), 1)]
        live = self.cells.live[shown]
        colours = self.colours(self.cells.items[shown].clip(0).ravel()).reshape(*live.shape, 3)
        if live.all():
            return colours
        return np.where(live[..., None], colours, self.cells.backdrop[shown])

    def _rules(self) -> Line:
        height, width = np.subtract(self.cells.items.shape, 0.5)
        across = [(row, -0.5, row, width) for row in np.arange(0.5, height)]
        down = [(-0.5, column, height, column) for column in np.arange(0.5, width)]
        return Line(*self._segments(across + down), style.RULE, _RULE_WIDTH, smooth=False)

    def _walls(self, side: float) -> Line:
        one, other = np.array(self.cells.walls).transpose(1, 0, 2)
        middle = (one + other) / 2
        half = (other - one)[:, ::-1] / 2
        ends = np.hstack([middle - half, middle + half])
        return Line(*self._segments(ends.tolist()), style.INK, max(_WALL_WIDTH * side, _THINNEST_WALL), smooth=False)

    def _segments(self, ends: Sequence[Sequence[float]]) -> tuple[Floats, Floats]:
        """From the row and column of one end of each, and then of the other."""
        points = np.full((len(ends), 3, 2), np.nan)
        points[:, :2] = np.reshape(ends, (-1, 2, 2))
        return self.cells.places(*points.reshape(-1, 2).T)

    def _contents(self, seen: _InSight, cell: Pair) -> Iterator[Mark]:
        numbers = list(self._numbers(seen, cell))
        yield from numbers
        if self.arrows is None:
            return
        side = min(cell)
        taken = self.arrows.taken(seen.items)
        shapes = [(_ALONE, taken.sum(axis=1) == 1), (_SHORT, taken.sum(axis=1) > 1)]
        if numbers:
            shapes = [(_AT_RIM, taken.any(axis=1))]
        for action, (outline, suits), on_light in itertools.product(range(taken.shape[1]), shapes, (True, False)):
            where = taken[:, action] & suits & (seen.light == on_light)
            if not where.any():
                continue
            glyph = self.arrows.glyphs[action]
            ink = style.ink(on_light)
            if glyph not in DIRECTIONS:
                tied = taken.sum(axis=1) > 1
                yield from self._badges(action, seen, where & ~tied, side, ink, alone=outline is _ALONE)
                yield from self._in_corners(glyph, seen, where & tied, side, ink)
            else:
                xs, ys = self.cells.places(seen.rows[where], seen.columns[where])
                yield Markers(xs, ys, ink, side, turned(outline, DIRECTIONS[glyph]))

    def _numbers(self, seen: _InSight, cell: Pair) -> Iterator[Words]:
        width, height = cell
        size = min(_TEXT_HEIGHT * height, _TEXT_WIDTH * width / _DIGIT_WIDTH, _LARGEST_TEXT)
        room = _TEXT_WIDTH * width
        if self.arrows is not None:
            room = _WIDTH_AMONG_ARROWS * width
            size = min(size, _TEXT_AMONG_ARROWS * height) * (height >= _NUMBERS_AMONG_ARROWS_FROM)
        if self.words is None or size < _SMALLEST_TEXT:
            return
        texts = self.words(seen.items)
        longest = max(texts, key=len, default="")
        size = min(size, room * _LARGEST_TEXT / max(lettering.width_of(longest, _LARGEST_TEXT), 1))
        if size < _SMALLEST_TEXT:
            return
        xs, ys = self.cells.places(seen.rows, seen.columns)
        for x, y, text, on_light in zip(xs.tolist(), ys.tolist(), texts, seen.light.tolist(), strict=True):
            yield Words(x, y, text, size, style.ink(on_light))

    def _badges(
        self, action: int, seen: _InSight, where: Bools, side: float, ink: style.Colour, alone: bool
    ) -> Iterator[Words]:
        """An action that is no move: its name or else its glyph, in the middle if nothing else is there."""
        assert self.arrows is not None
        text = self.arrows.names[action]
        size = min(_SIGN * side, _LARGEST_TEXT)
        if size < _SMALLEST_TEXT or lettering.width_of(text, size, bold=True) > side:
            text = self.arrows.glyphs[action]
            size = max(_LETTER * side * alone, size, _SMALLEST_TEXT)
        xs, ys = self.cells.places(seen.rows[where] + _BADGE_DOWN * (not alone), seen.columns[where])
        for x, y in zip(xs.tolist(), ys.tolist(), strict=True):
            yield Words(x, y, text, size, ink, bold=True)

    def _in_corners(self, glyph: str, seen: _InSight, where: Bools, side: float, ink: style.Colour) -> Iterator[Words]:
        """An action that is no move, clear of the arrows of those that tie with it."""
        xs, ys = self.cells.places(seen.rows[where] + _BADGE_DOWN, seen.columns[where] + _BADGE_DOWN)
        for x, y in zip(xs.tolist(), ys.tolist(), strict=True):
            yield Words(x, y, glyph, max(_SIGN * side, _SMALLEST_TEXT), ink)

    def _signs(self, light: Bools, side: float) -> Iterator[Words]:
        """In the middle of a cell that shows nothing else, and otherwise in its corner."""
        for (row, column), text in self.cells.signs.items():
            size = _LETTER * side
            down = across = 0.0
            if self.cells.live[row, column]:
                size = _SIGN * side
                down = -_SIGN_UP
                across = lettering.width_of(text, size, bold=True) / side / 2 - _SIGN_LEFT
            if size >= _SMALLEST_TEXT:
                x, y = self.cells.places(np.array(row + down), np.array(column + across))
                yield Words(float(x), float(y), text, size, style.ink(light[row, column]), bold=True)
