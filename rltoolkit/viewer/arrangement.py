"""The lanes' pictures: one alone, or several in rows and columns of cards, with one scale of colours.

Lengths are in pixels, and those that are multiplied by `unit` grow with the window.
"""

import math
from collections.abc import Sequence

import pygame

from rltoolkit.drawing import axes, lettering, shapes, style
from rltoolkit.drawing.lettering import text
from rltoolkit.drawing.view import View
from rltoolkit.viewer import chart, panel
from rltoolkit.viewer.lane import Lane
from rltoolkit.viewer.stage import Stage

# Side by side, a view's text and lines are this much smaller, but only down to the least `unit` that can be read.
_VIEW_SCALE = 0.8
_SMALLEST_VIEW_UNIT = 0.72
_PICTURE_PADDING = 5
_SMALLEST_PICTURE = 60
# Side by side: the gap between cards, and the line above each picture.
_CARD_GAP = 8
_HEADER_HEIGHT = 28
_HEADER_INSET = 12
_NAME_GAP = 6
_NAME_SHARE = 0.5
# A card that is narrower than the first has its name on a line of its own.
_NARROW_CARD = 360
_TWO_LINE_HEADER_HEIGHT = 40
# About what a view keeps for itself, across and down, for its axes and its colour bar.
_VIEW_FURNITURE = (85, 35)
# The shared scale of colours moves by steps of about this share of itself, so that pictures are seldom painted anew.
_SCALE_PARTS = 20


def draw(surface: pygame.Surface, area: pygame.Rect, stage: Stage, unit: float) -> None:
    stage.turns.start_frame(is_hurried=stage.patience is not None)
    if len(stage.views) == 1:
        shapes.box(surface, area)
        _draw_view(surface, area, stage.views[0], unit)
    else:
        _draw_side_by_side(surface, area, stage, unit)


def columns_for(count: int, size: tuple[float, float], aspect: float, furniture: tuple[float, float]) -> int:
    """The number of columns of cards in which worlds of this `aspect`, width over height, come out largest.

    `furniture` is the width and the height in each card that its world cannot use.
    """
    width, height = size
    beside, above = furniture

    def world_width(columns: int) -> float:
        return min(width / columns - beside, aspect * (height / math.ceil(count / columns) - above))

    return max(range(1, count + 1), key=world_width)


def _draw_side_by_side(surface: pygame.Surface, area: pygame.Rect, stage: Stage, unit: float) -> None:
    """A card for each lane, with its picture under its name."""
    _share_scale(stage.lanes, stage.views)
    count = len(stage.views)
    gap = round(_CARD_GAP * unit)
    header = round(_HEADER_HEIGHT * unit)
    furniture = (_VIEW_FURNITURE[0] * unit, header + gap + _VIEW_FURNITURE[1] * unit)
    columns = columns_for(count, area.size, stage.views[0].aspect, furniture)
    across = (area.width + gap) / columns
    is_narrow = across < _NARROW_CARD * unit
    if is_narrow:
        header = round(_TWO_LINE_HEADER_HEIGHT * unit)
    down = (area.height + gap) / math.ceil(count / columns)
    for index, view in enumerate(stage.views):
        row, column = divmod(index, columns)
        card = pygame.Rect(area.x + column * across, area.y + row * down, across - gap, down - gap)
        shapes.box(surface, card)
        line = pygame.Rect(card.x, card.y + _PICTURE_PADDING, card.width, header).inflate(-2 * _HEADER_INSET * unit, 0)
        _draw_header(surface, line, stage, index, is_narrow, unit)
        picture = pygame.Rect(card.x, card.y + header, card.width, card.height - header)
        _draw_view(surface, picture, view, max(_VIEW_SCALE * unit, _SMALLEST_VIEW_UNIT))


def _share_scale(lanes: Sequence[Lane], views: Sequence[View]) -> None:
    """Give every lane the range of colours that holds all their values."""
    ends = [end for view in views for end in view.own_range() or ()]
    shared = None
    if ends and min(ends) < max(ends):
        shared = axes.rounded_range(min(ends), max(ends), _SCALE_PARTS)
    for lane in lanes:
        lane.value_range = shared


def _draw_header(
    surface: pygame.Surface, line: pygame.Rect, stage: Stage, index: int, is_narrow: bool, unit: float
) -> None:
    """The agent's name, and how its training or its episode is going."""
    lane = stage.lanes[index]
    colour = chart.colour_of(index)
    name = panel.name_of(stage, lane)
    words = panel.activity(lane)
    if not lane.training and lane.episode.steps and not stage.training and stage.played:
        words = f"step {lane.episode.length:,}, return {lettering.number(lane.episode.total, 4)}"
    size = lettering.LABEL * unit
    least = lettering.TICK * unit  # Longer words are cut short, since any smaller they could not be read.
    if is_narrow:
        panel.draw_name(surface, name, colour, (line.x, line.y + line.height / 4), line.width, unit)
        text(
            surface,
            lettering.clipped(words, least, line.width),
            size,
            style.MUTED,
            width=line.width,
            topleft=line.midleft,
        )
    else:
        written = panel.draw_name(surface, name, colour, line.midleft, _NAME_SHARE * line.width, unit)
        room = line.right - written.right - _NAME_GAP * unit
        text(surface, lettering.clipped(words, least, room), size, style.MUTED, width=room, midright=line.midright)


def _draw_view(surface: pygame.Surface, card: pygame.Rect, view: View, unit: float) -> None:
    view.rect = card.inflate(-2 * _PICTURE_PADDING, -2 * _PICTURE_PADDING)
    if min(view.rect.size) > _SMALLEST_PICTURE:
        view.draw(surface.subsurface(view.rect), unit)
