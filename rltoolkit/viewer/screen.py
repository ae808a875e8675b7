"""The layout around the views: the heading, a picture and a panel for each lane, hints and help.

Lengths are in pixels, and those that are multiplied by `unit` grow with the window.
"""

import math
from dataclasses import dataclass, field

import pygame

from rltoolkit.drawing import lettering, shapes, style
from rltoolkit.drawing.lettering import text
from rltoolkit.drawing.view import View
from rltoolkit.viewer import panel
from rltoolkit.viewer.stage import Stage

KEYS = {
    "Space": "pause",
    "N": "one step or sweep",
    "+  −": "faster, slower",
    "Enter": "skip ahead",
    "R": "new episode",
    "T": "train again",
    "P": "play it yourself",
    "S": "screenshot",
    "H": "help",
    "Esc": "close",
}
_HINTED_KEYS = ("Space", "N", "+  −", "R", "P", "H")

SMALLEST_WIDTH = 420
SMALLEST_HEIGHT = 300
# The window in which `unit` is 1, and the least `unit` at which text can be read.
_USUAL_WIDTH = 1040
_USUAL_HEIGHT = 660
_SMALLEST_UNIT = 0.72
# More lanes than the first take two rows, and more than the second are drawn smaller.
_MOST_IN_ONE_ROW = 3
_MOST_AT_FULL_SIZE = 2
_CROWDED_SCALE = 0.85

_GAP = 14
_HEADING_HEIGHT = 56
_HINTS_HEIGHT = 38
# Text lines up with the cards' rounded corners if it is set in a little.
_TEXT_INSET = 2
_CAPTION_DROP = 2
_KEY_GAP = 6
_HINT_GAP = 22

_PANEL_WIDTH = 270
_PANEL_HEIGHT = 168
_PICTURE_PADDING = 5
_SMALLEST_PICTURE = 60

# Multiplies the colours behind the help.
_SHADE = (150, 155, 165)
_HELP_WIDTH = 660
_HELP_RADIUS = 12
_HELP_LINE = 28
_HELP_TITLE_TOP = 18
_HELP_KEYS_TOP = 60
_HELP_BOTTOM = 24
_HELP_MARGINS = 26
_HELP_KEY_RIGHT = 220
_HELP_MEANING_LEFT = 240


@dataclass
class Screen:
    """Draws a stage, and remembers where its buttons went. One that is not `live` leaves out the controls."""

    live: bool
    paused: bool = False
    speed: float = 1.0
    helping: bool = False
    hotspots: list[panel.Hotspot] = field(default_factory=list)

    def draw(self, surface: pygame.Surface, stage: Stage) -> None:
        surface.fill(style.PAPER)
        self.hotspots = []
        width, height = surface.get_size()
        if width < SMALLEST_WIDTH or height < SMALLEST_HEIGHT:
            text(surface, "Make the window larger", lettering.SMALL, center=(width / 2, height / 2))
            return
        unit = max(min(height / _USUAL_HEIGHT, width / _USUAL_WIDTH), _SMALLEST_UNIT)
        gap = round(_GAP * unit)
        top = round(_HEADING_HEIGHT * unit)
        foot = gap
        if self.live:
            foot = round(_HINTS_HEIGHT * unit)
        body = pygame.Rect(gap, top, width - 2 * gap, height - top - foot)
        self._draw_heading(surface, pygame.Rect(gap, 0, body.width, top), stage, gap, unit)
        if len(stage.views) == 1:
            self._draw_alone(surface, body, stage, gap, unit)
        else:
            _draw_side_by_side(surface, body, stage, gap, unit)
        if self.live:
            _draw_hints(surface, pygame.Rect(gap, body.bottom, body.width, foot), stage, unit)
        if self.helping:
            _draw_help(surface, [*KEYS.items(), *stage.views[0].keys], unit)

    def _draw_heading(self, surface: pygame.Surface, area: pygame.Rect, stage: Stage, gap: int, unit: float) -> None:
        y = area.height / 2
        size = lettering.LARGE * unit
        status = text(surface, self._status(stage), size, style.RED, bold=True, midright=(area.right - _TEXT_INSET, y))
        room = status.left - 2 * gap
        left = area.x + _TEXT_INSET
        title = text(surface, stage.title, lettering.TITLE * unit, bold=True, width=room, midleft=(left, y))
        after_title = (title.right + gap, y + _CAPTION_DROP * unit)
        text(surface, stage.caption, size, style.MUTED, width=room - title.right, midleft=after_title)

    def _status(self, stage: Stage) -> str:
        notes = []
        if self.paused:
            notes.append("Paused")
        if stage.human:
            notes.append("You are playing")
        if self.live and self.speed != 1:
            notes.append(f"Speed ×{self.speed:g}")
        return "   ".join(notes)

    def _draw_alone(self, surface: pygame.Surface, body: pygame.Rect, stage: Stage, gap: int, unit: float) -> None:
        """The picture, with a tall panel to its right."""
        [lane] = stage.lanes
        [view] = stage.views
        width = round(_PANEL_WIDTH * unit)
        _draw_picture(surface, pygame.Rect(body.x, body.y, body.width - width - gap, body.height), view, unit)
        card = pygame.Rect(body.right - width, body.y, width, body.height)
        self.hotspots = panel.draw_tall(surface, card, stage, lane, view, self.live, unit)


def _draw_side_by_side(surface: pygame.Surface, body: pygame.Rect, stage: Stage, gap: int, unit: float) -> None:
    """Each picture, with a wide panel under it."""
    count = len(stage.views)
    rows = 1
    if count > _MOST_IN_ONE_ROW:
        rows = 2
    if count > _MOST_AT_FULL_SIZE:
        unit *= _CROWDED_SCALE
    columns = math.ceil(count / rows)
    across = (body.width + gap) / columns
    down = (body.height + gap) / rows
    for index, (lane, view) in enumerate(zip(stage.lanes, stage.views, strict=True)):
        row, column = divmod(index, columns)
        cell = pygame.Rect(body.x + column * across, body.y + row * down, across - gap, down - gap)
        height = min(round(_PANEL_HEIGHT * unit), cell.height // 2)
        _draw_picture(surface, pygame.Rect(cell.x, cell.y, cell.width, cell.height - height - gap // 2), view, unit)
        panel.draw_wide(surface, pygame.Rect(cell.x, cell.bottom - height, cell.width, height), stage, lane, unit)


def _draw_picture(surface: pygame.Surface, card: pygame.Rect, view: View, unit: float) -> None:
    shapes.box(surface, card)
    view.rect = card.inflate(-2 * _PICTURE_PADDING, -2 * _PICTURE_PADDING)
    if min(view.rect.size) > _SMALLEST_PICTURE:
        view.draw(surface.subsurface(view.rect), unit)


def _draw_hints(surface: pygame.Surface, area: pygame.Rect, stage: Stage, unit: float) -> None:
    """The commonest keys or, while there is one, a message."""
    size = lettering.LABEL * unit
    if stage.message_seconds > 0:
        text(surface, stage.message, size, style.RED, width=area.width, midleft=area.midleft)
        return
    x: float = area.x + _TEXT_INSET
    for key in _HINTED_KEYS:
        name = text(surface, key, size, bold=True, midleft=(x, area.centery))
        meaning = text(surface, KEYS[key], size, style.MUTED, midleft=(name.right + _KEY_GAP * unit, area.centery))
        x = meaning.right + _HINT_GAP * unit


def _draw_help(surface: pygame.Surface, keys: list[tuple[str, str]], unit: float) -> None:
    surface.fill(_SHADE, special_flags=pygame.BLEND_RGB_MULT)
    height = _HELP_KEYS_TOP + _HELP_LINE * len(keys) + _HELP_BOTTOM
    unit = min(unit, surface.get_height() / (height + _HELP_MARGINS))
    card = pygame.Rect(0, 0, _HELP_WIDTH * unit, height * unit)
    card.center = surface.get_rect().center
    shapes.box(surface, card, radius=_HELP_RADIUS)
    text(surface, "Keys", lettering.HEADING * unit, bold=True, midtop=(card.centerx, card.y + _HELP_TITLE_TOP * unit))
    size = lettering.LARGE * unit
    for index, (key, meaning) in enumerate(keys):
        y = card.y + (_HELP_KEYS_TOP + _HELP_LINE * index) * unit
        text(surface, key, size, style.BLUE, bold=True, topright=(card.x + _HELP_KEY_RIGHT * unit, y))
        text(surface, meaning, size, topleft=(card.x + _HELP_MEANING_LEFT * unit, y))
