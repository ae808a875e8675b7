"""Paints a diagram with pygame. Lengths that are multiplied by `unit` grow with the window."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import pygame

from rltoolkit.drawing import axes, lettering
from rltoolkit.drawing.diagrams import legends, marks
from rltoolkit.drawing.diagrams.legends import Listed
from rltoolkit.drawing.diagrams.parts import Diagram, Pair, Panel
from rltoolkit.drawing.lettering import text

_TITLE_HEIGHT = 24
_BAR_GAP = 12
_PANEL_TITLE_HEIGHT = 21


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


def paint(surface: pygame.Surface, tiles: Sequence[tuple[pygame.Rect, Diagram]], unit: float) -> list[Shown | Listed]:
    """Each diagram in its area, on white. In areas of one size, the plots line up. Returns where states went."""
    rooms = [_room(area.move_to(topleft=(0, 0)), diagram, unit) for area, diagram in tiles]
    shown: list[Shown | Listed] = []
    for (area, diagram), own in zip(tiles, rooms, strict=True):
        common = functools.reduce(pygame.Rect.clip, rooms)
        shown += _paint_diagram(surface, area, common.move(area.topleft), own, diagram, unit)
    return shown


def _room(area: pygame.Rect, diagram: Diagram, unit: float) -> pygame.Rect:
    """What is left for the panels, within the title, the keys and the ticks."""
    top = round(_TITLE_HEIGHT * unit * bool(diagram.title))
    inside = pygame.Rect(
        area.x, area.y + top, area.width, area.height - top - legends.height(diagram.legend, area.width, unit)
    )
    if diagram.bar is not None:
        gap = round(_BAR_GAP * unit * (not diagram.has_axes))
        inside.width -= axes.bar_width(diagram.bar.axis, inside.height, unit) + gap
    if diagram.has_axes:
        return axes.room(inside, diagram.panels[0].x, diagram.panels[0].y, unit)
    return inside


def _paint_diagram(
    surface: pygame.Surface, area: pygame.Rect, room: pygame.Rect, own: pygame.Rect, diagram: Diagram, unit: float
) -> list[Shown | Listed]:
    """Its panels go in `room`. Words keep as far from them as from its `own` room, measured from the area's corner."""
    size = (max(room.width, 1) / unit, max(room.height, 1) / unit)
    rects = [pygame.Rect([edge * unit for edge in box]).move(room.topleft) for box in diagram.boxes(size)]
    shown = [Shown(panel, rect, unit) for panel, rect in zip(diagram.panels, rects, strict=True) if min(rect.size) > 0]
    for one in shown:
        _paint_panel(surface, one)
    whole = rects[0].unionall(rects[1:])
    legend_height = legends.height(diagram.legend, area.width, unit)
    below = area.height - legend_height - own.bottom
    if diagram.has_axes:
        _paint_axes(surface, shown, whole, diagram.columns(size), unit)
        frame = pygame.Rect(whole.left - own.left, whole.top, whole.width + own.left, whole.height + below)
        axes.titles(surface, frame, axes.Plot(whole, diagram.panels[0].x, diagram.panels[0].y), unit)
    if diagram.bar is not None:
        width = axes.bar_width(diagram.bar.axis, whole.height, unit)
        beside = pygame.Rect(whole.right + _BAR_GAP * unit, whole.top, width, whole.height)
        axes.colour_bar(surface, beside, diagram.bar, unit)
    heading = pygame.Rect(area.x, area.y + room.bottom - whole.bottom, area.width, _TITLE_HEIGHT * unit)
    _paint_heading(surface, heading, whole.centerx, diagram.title, lettering.LARGE * unit, bold=True)
    foot = pygame.Rect(area.x, whole.bottom + below, area.width, legend_height)
    return [*shown, *legends.paint(surface, foot, whole.centerx, diagram.legend, unit)]


def _paint_panel(surface: pygame.Surface, shown: Shown) -> None:
    panel, rect, unit = shown
    marks.paint(surface, axes.Plot(rect, panel.x, panel.y), panel.marks(shown.size), unit)
    height = _PANEL_TITLE_HEIGHT * unit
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
