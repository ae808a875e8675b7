"""Paints a diagram with pygame. Lengths that are multiplied by `unit` grow with the window."""

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pygame

from rltoolkit.drawing import axes, lettering, shapes, style
from rltoolkit.drawing.diagrams.parts import Box, Diagram, Entry, Image, Line, Mark, Outline, Pair, Panel, Stamps, Words
from rltoolkit.drawing.lettering import text
from rltoolkit.drawing.style import Colour
from rltoolkit.drawing.window import surface_of

_TITLE_HEIGHT = 24
_TITLE_GAP = 2
_BAR_GAP = 12
_LEGEND_LINE = 21
_SWATCH = 13
_SWATCH_GAP = 5
_ENTRY_GAP = 16
_CORNER = 8


class Shown(NamedTuple):
    """A panel, as it was painted."""

    panel: Panel
    rect: pygame.Rect
    unit: float

    @property
    def size(self) -> Pair:
        return self.rect.width / self.unit, self.rect.height / self.unit

    def state_at(self, pixel: Pair) -> int | None:
        if not self.rect.collidepoint(pixel):
            return None
        x, y = (pygame.Vector2(pixel) - self.rect.topleft) / self.unit
        return self.panel.state_at((max(x, 0), max(y, 0)), self.size)

    def place_of(self, state: int) -> pygame.Rect | None:
        box = self.panel.box_of(state, self.size)
        if box is None:
            return None
        left, top, right, bottom = (round(self.unit * edge) for edge in (*box.topleft, *box.bottomright))
        return pygame.Rect(left, top, max(right - left, 1), max(bottom - top, 1)).move(self.rect.topleft)


class Listed(NamedTuple):
    """A state in a legend, as it was painted."""

    state: int
    rect: pygame.Rect

    def state_at(self, pixel: Pair) -> int | None:
        return self.state if self.rect.collidepoint(pixel) else None

    def place_of(self, state: int) -> pygame.Rect | None:
        return self.rect if state == self.state else None


def paint(surface: pygame.Surface, area: pygame.Rect, diagram: Diagram, unit: float) -> list[Shown | Listed]:
    """Within `area`, on white. Returns where its states went."""
    lines = _wrapped(diagram.legend, area.width, unit)
    title_height = round(_TITLE_HEIGHT * unit)
    legend_height = round(len(lines) * _LEGEND_LINE * unit)
    inside = pygame.Rect(area.x, area.y + title_height, area.width, area.height - title_height - legend_height)
    if diagram.bar is not None:
        inside.width -= axes.bar_width(diagram.bar.axis, inside.height, unit) + round(
            _BAR_GAP * unit * (not diagram.has_axes)
        )
    first = diagram.panels[0]
    room = inside
    if diagram.has_axes:
        room = axes.room(inside, first.x, first.y, unit)
    size = (max(room.width, 1) / unit, max(room.height, 1) / unit)
    rects = [pygame.Rect([edge * unit for edge in box]).move(room.topleft) for box in diagram.boxes(size)]
    shown = [Shown(panel, rect, unit) for panel, rect in zip(diagram.panels, rects, strict=True) if min(rect.size) > 0]
    for one in shown:
        _paint_panel(surface, one)
    whole = rects[0].unionall(rects[1:])
    if diagram.has_axes:
        _paint_axes(surface, shown, whole, diagram.columns(size), unit)
        frame = pygame.Rect(whole.left - room.left + inside.left, whole.top, whole.width, whole.height)
        frame.height += inside.bottom - room.bottom
        axes.titles(surface, frame, axes.Plot(whole, first.x, first.y), unit)
    if diagram.bar is not None:
        left = whole.right + _BAR_GAP * unit
        beside = pygame.Rect(left, whole.top, axes.bar_width(diagram.bar.axis, whole.height, unit), whole.height)
        axes.colour_bar(surface, beside, diagram.bar.axis, unit, diagram.bar.colours)
    slack = room.bottom - whole.bottom
    heading = pygame.Rect(area.x, area.y + slack, area.width, title_height)
    _paint_heading(surface, heading, whole.centerx, diagram.title, lettering.LARGE * unit, bold=True)
    foot = pygame.Rect(area.x, inside.bottom - slack, area.width, legend_height)
    return [*shown, *_paint_legend(surface, foot, whole.centerx, lines, unit)]


def _paint_panel(surface: pygame.Surface, shown: Shown) -> None:
    panel, rect, unit = shown
    plot = axes.Plot(rect, panel.x, panel.y)
    for mark in panel.marks(shown.size):
        _paint_mark(surface, plot, mark, unit)
    height = _LEGEND_LINE * unit
    above = pygame.Rect(rect.x, rect.y - height, rect.width, height)
    _paint_heading(surface, above, rect.centerx, panel.title, lettering.LABEL * unit, bold=False)


def _paint_heading(
    surface: pygame.Surface, area: pygame.Rect, middle: float, words: str, size: float, bold: bool
) -> None:
    """As near to `middle` as it fits."""
    half = min(lettering.width_of(words, size, bold), area.width) / 2
    middle = min(max(middle, area.left + half), area.right - half)
    text(surface, words, size, bold=bold, width=area.width, center=(middle, area.centery))


def _paint_axes(surface: pygame.Surface, shown: Sequence[Shown], whole: pygame.Rect, columns: int, unit: float) -> None:
    """Only the outer panels have words on their ticks."""
    for index, (panel, rect, _) in enumerate(shown):
        plot = axes.Plot(rect, panel.x, panel.y)
        axes.ticks(surface, plot, unit, across=rect.bottom == whole.bottom, down=index % columns == 0)


def _paint_mark(surface: pygame.Surface, plot: axes.Plot, mark: Mark, unit: float) -> None:
    match mark:
        case Image(colours):
            small = pygame.Surface(colours.shape[1::-1], 0, surface)  # In the surface's format, it is scaled in place.
            small.blit(surface_of(colours))
            if surface.get_rect().contains(plot.rect):
                pygame.transform.scale(small, plot.rect.size, surface.subsurface(plot.rect))
        case Line():
            _paint_line(surface, plot, mark, unit)
        case Stamps(xs, ys, colour, size, outline):
            sprite = _sprite(round(size * unit), outline, colour)
            corners = (plot.pixels(xs, ys) - (sprite.get_width() - 1) / 2).round().astype(int)
            surface.fblits(zip(itertools.repeat(sprite), corners.tolist()))
        case Words(x, y, words, size, colour, bold, paper):
            centre = plot.pixel(x, y)
            if paper is not None:
                extent = (lettering.width_of(words, size * unit, bold) + 2 * unit, size * unit)
                surface.fill(paper, pygame.Rect((0, 0), extent).move_to(center=centre))
            text(surface, words, size * unit, colour, bold, center=centre)
        case Box(x, y, (width, height), colour):
            rect = pygame.Rect(0, 0, width * unit, height * unit).move_to(center=plot.pixel(x, y))
            shapes.box(surface, rect, colour, style.MUTED, _CORNER * unit)


def _paint_line(surface: pygame.Surface, plot: axes.Plot, line: Line, unit: float) -> None:
    points = plot.pixels(line.xs, line.ys)
    segments = np.hstack([points[:-1], points[1:]])
    width = max(round(line.width * unit), 1)
    for x, y, next_x, next_y in segments[np.isfinite(segments).all(axis=1)].tolist():
        if line.smooth:
            shapes.line(surface, line.colour, (x, y), (next_x, next_y), width)
        else:
            pygame.draw.line(surface, line.colour, (round(x), round(y)), (round(next_x), round(next_y)), width)


@functools.lru_cache(maxsize=512)
def _sprite(side: int, outline: Outline | None, colour: Colour) -> pygame.Surface:
    def paint_shape(large: pygame.Surface) -> None:
        across = large.get_width()
        if outline is None:
            pygame.draw.ellipse(large, colour, large.get_rect())
        else:
            pygame.draw.polygon(large, colour, [((0.5 + x) * across, (0.5 - y) * across) for x, y in outline])

    return shapes.sprite(side, side, paint_shape, colour)


def _width(entry: Entry, unit: float) -> float:
    swatch = (_SWATCH + _SWATCH_GAP) * (entry.colour is not None)
    return lettering.width_of(entry.words, lettering.LABEL * unit) + (swatch + _ENTRY_GAP) * unit


def _wrapped(entries: Sequence[Entry], width: float, unit: float) -> list[list[Entry]]:
    lines: list[list[Entry]] = []
    left = 0.0
    for entry in entries:
        if _width(entry, unit) > left:
            lines.append([])
            left = width + _ENTRY_GAP * unit
        lines[-1].append(entry)
        left -= _width(entry, unit)
    return lines


def _paint_legend(
    surface: pygame.Surface, area: pygame.Rect, middle: float, lines: list[list[Entry]], unit: float
) -> list[Listed]:
    listed = []
    for index, line in enumerate(lines):
        width = sum(_width(entry, unit) for entry in line) - _ENTRY_GAP * unit
        x = max(min(middle - width / 2, area.right - width), area.left)
        y = area.top + (index + 0.5) * _LEGEND_LINE * unit + _TITLE_GAP * unit
        for entry in line:
            swatch = pygame.Rect(0, 0, _SWATCH * unit, _SWATCH * unit).move_to(midleft=(x, y))
            start = x
            if entry.colour is not None:
                shapes.box(surface, swatch, entry.colour, radius=_TITLE_GAP * unit)
                start = swatch.right + _SWATCH_GAP * unit
            written = text(surface, entry.words, lettering.LABEL * unit, midleft=(start, y))
            if entry.state is not None:
                listed.append(Listed(entry.state, swatch.union(written)))
            x += _width(entry, unit)
    return listed
