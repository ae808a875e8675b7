"""A matrix [A B] as a table of coloured cells, with its numbers where there is room."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pygame

from rltoolkit.core.arrays import Bools, Floats
from rltoolkit.drawing import lettering, style
from rltoolkit.drawing.diagrams.parts import Entry
from rltoolkit.drawing.lettering import text

# An effect of 1 is a whole usual step. It gets only part of the deepest colour, so that dark text can be read on it.
_DEEPEST = 1.6
LEGEND = (Entry("raises its row", style.HEAT[3]), Entry("lowers it", style.HEAT[1]))
# Pixels, at a `unit` of 1.
_LINE = 17
_TALLEST_ROW = 34
_WIDEST_COLUMN = 110
_BETWEEN = 8
_PADDING = 4
_OUTLINE = 2
_SMALLEST_TEXT = 9
_UPRIGHT_TEXT = 10
# Pixels.
_LOWEST_ROW = 3
# The rows' names take at most this share of the width.
_MOST_FOR_NAMES = 0.28


class Table(NamedTuple):
    """(p, p + k) each: what to write in the cells, the `Comparison.effects` that colour them, and which to outline."""

    title: str
    words: Sequence[Sequence[str]]
    effects: Floats
    marked: Bools


def draw(
    surface: pygame.Surface, area: pygame.Rect, tables: Sequence[Table], names: Sequence[str], unit: float
) -> None:
    """One above another. `names` are those of the columns, and so begin with those of the rows."""
    count = len(tables[0].effects)
    widest = max(lettering.width_of(name, lettering.SMALL * unit) for name in names[:count])
    margin = min(widest + _PADDING * unit, _MOST_FOR_NAMES * area.width)
    width = min((area.width - margin - _BETWEEN * unit) / len(names), _WIDEST_COLUMN * unit)
    lefts = area.left + margin + width * np.arange(len(names))
    lefts[count:] += _BETWEEN * unit
    level_size = _fitting(names, width, lettering.SMALL * unit, unit)
    names_height = level_size or min(_upright_height(names, unit), _MOST_FOR_NAMES * area.height)
    title = (_LINE + _PADDING) * unit
    height = min(((area.height - names_height - _PADDING * unit) / len(tables) - title) / count, _TALLEST_ROW * unit)
    top: float = area.top
    if height < _LOWEST_ROW:
        text(surface, "Make the window larger", lettering.SMALL * unit, style.MUTED, center=area.center)
        return
    size = _fitting([words for table in tables for row in table.words for words in row], width, height, unit)
    for table in tables:
        top += title
        for letter, left in (("A", lefts[0]), ("B", lefts[count])):
            words = f"{table.title} {letter}"
            if left + lettering.width_of(words, lettering.SMALL * unit, bold=True) > area.right:
                words = letter
            text(surface, words, lettering.SMALL * unit, bold=True, bottomleft=(left, top - 1))
        if table is tables[0]:
            _draw_column_names(
                surface, pygame.Rect(area.left, top, area.width, names_height), lefts, width, names, level_size, unit
            )
            top += names_height + _PADDING * unit
        _draw_row_names(surface, pygame.Rect(area.left, top, margin, count * height), names[:count], unit)
        _draw_cells(surface, table, lefts, top, (width, height), size, unit)
        top += count * height


def _fitting(words: Sequence[str], width: float, height: float, unit: float) -> int | None:
    """The largest size of text at which each fits in a cell, or None if that is too small to read."""
    if height < _SMALLEST_TEXT * unit:
        return None
    for size in range(int(min(lettering.LABEL * unit, height)), math.ceil(_SMALLEST_TEXT * unit) - 1, -1):
        if all(lettering.width_of(one, size) <= width - _PADDING * unit for one in words):
            return size
    return None


def _upright_height(names: Sequence[str], unit: float) -> int:
    return max(lettering.width_of(name, _UPRIGHT_TEXT * unit) for name in names)


def _draw_column_names(
    surface: pygame.Surface,
    area: pygame.Rect,
    lefts: Floats,
    width: float,
    names: Sequence[str],
    level_size: int | None,
    unit: float,
) -> None:
    """On end, if there is no size at which they fit level."""
    if level_size is not None:
        for left, name in zip(lefts, names, strict=True):
            text(surface, name, level_size, style.MUTED, midtop=(left + width / 2, area.top))
        return
    size = _UPRIGHT_TEXT * unit
    every = math.ceil(size / width)
    for left, name in zip(lefts[::every], names[::every], strict=True):
        lettering.upward_text(surface, name, size, area.height + 1, midbottom=(left + width / 2, area.bottom))


def _draw_row_names(surface: pygame.Surface, area: pygame.Rect, names: Sequence[str], unit: float) -> None:
    height = area.height / len(names)
    size = pygame.math.clamp(height, _SMALLEST_TEXT * unit, lettering.SMALL * unit)
    for row in range(0, len(names), math.ceil(size / height)):
        place = (area.right - _PADDING * unit, area.top + (row + 0.5) * height)
        text(surface, names[row], size, style.MUTED, width=area.width - _PADDING * unit + 1, midright=place)


def _draw_cells(
    surface: pygame.Surface,
    table: Table,
    lefts: Floats,
    top: float,
    cell_size: tuple[float, float],
    text_size: int | None,
    unit: float,
) -> None:
    width, height = cell_size
    colours = style.heat(table.effects.clip(-1, 1), -_DEEPEST, _DEEPEST).tolist()
    for row, column in np.ndindex(table.effects.shape):
        left, right = (round(float(lefts[column]) + side) for side in (0, width))
        upper, lower = (round(top + edge * height) for edge in (row, row + 1))
        cell = pygame.Rect(left, upper, right - left - 1, lower - upper - 1)
        surface.fill(colours[row][column], cell)
        if table.marked[row, column]:
            pygame.draw.rect(surface, style.INK, cell, max(round(min(_OUTLINE * unit, height / 8)), 1))
        if text_size is not None:
            text(surface, table.words[row][column], text_size, center=cell.center)
