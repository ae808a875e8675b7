"""The layout around the views: the heading, a picture for each lane, the panel, hints and help.

Lengths are in pixels, and those that are multiplied by `unit` grow with the window.
"""

from dataclasses import dataclass, field

import pygame

from rltoolkit.drawing import lettering, style
from rltoolkit.drawing.lettering import text
from rltoolkit.viewer import arrangement, cards, panel
from rltoolkit.viewer.buttons import Hotspot
from rltoolkit.viewer.explaining import explainer
from rltoolkit.viewer.stage import Stage

KEYS = (
    ("Space", "pause"),
    ("N  B", "one step or sweep forward, back"),
    ("+  −", "faster, slower"),
    ("Enter", "skip training, or to the next scene"),
    ("R", "new episode"),
    ("T", "train again"),
    ("P", "choose the actions yourself; in training, a learner learns from them"),
    ("E  A", "more exploration, a higher learning rate; with Shift, less"),
    ("U  Ctrl-Z", "undo an edit"),
    ("F11", "full screen"),
    ("S", "screenshot"),
    ("H", "help"),
    ("Esc", "leave full screen, or close"),
)

SMALLEST_WIDTH = 420
SMALLEST_HEIGHT = 300
# The window in which `unit` is 1, and the least `unit` at which text can be read.
_USUAL_WIDTH = 1040
_USUAL_HEIGHT = 660
_SMALLEST_UNIT = 0.72

_GAP = 14
_HEADING_HEIGHT = 56
_HINTS_HEIGHT = 38
# Text lines up with the cards' rounded corners if it is set in a little.
_TEXT_INSET = 2
_KEY_GAP = 6
_HINT_GAP = 20
# The most of the heading that the world's name may take from a caption.
_TITLE_SHARE = 0.5

_PANEL_WIDTH = 270
_NARROW_PANEL_WIDTH = 245


@dataclass
class Screen:
    """Draws a stage, and remembers where its buttons went. One that is not `live` leaves out the controls.

    Attributes:
        pointer: Where the mouse is on the surface, if it is in the window.
    """

    live: bool
    paused: bool = False
    speed: float = 1.0
    helping: bool = False
    pointer: tuple[float, float] | None = None
    hotspots: list[Hotspot] = field(default_factory=list)
    _panel: panel.Panel = field(default_factory=panel.Panel)
    _explainer: explainer.Explainer | None = None

    def explainer_of(self, stage: Stage) -> explainer.Explainer:
        if self._explainer is None or self._explainer.stage is not stage:
            self._explainer = explainer.Explainer(stage)
        return self._explainer

    def draw(self, surface: pygame.Surface, stage: Stage) -> None:
        surface.fill(style.PAPER)
        self.hotspots = []
        width, height = surface.get_size()
        if width < SMALLEST_WIDTH or height < SMALLEST_HEIGHT:
            text(surface, "Make the window larger", lettering.SMALL, center=(width / 2, height / 2))
            return
        unit = unit_of(surface)
        gap = round(_GAP * unit)
        top = round(_HEADING_HEIGHT * unit)
        foot = gap
        if self.live:
            foot = round(_HINTS_HEIGHT * unit)
        body = pygame.Rect(gap, top, width - 2 * gap, height - top - foot)
        self._draw_heading(surface, pygame.Rect(gap, 0, body.width, top), stage, gap, unit)
        is_alone = len(stage.views) == 1
        side = round((_PANEL_WIDTH if is_alone else _NARROW_PANEL_WIDTH) * unit)
        pictures = pygame.Rect(body.x, body.y, body.width - side - gap, body.height)
        arrangement.draw(surface, pictures, stage, unit)
        card = pygame.Rect(body.right - side, body.y, side, body.height)
        explaining = self.explainer_of(stage)
        facts = [view.facts() + explaining.facts(number) for number, view in enumerate(stage.views)]
        self.hotspots = self._panel.draw(surface, card, stage, facts, self.live, unit)
        explaining.draw(surface, body, self.pointer, unit)
        if explaining.rect:
            self._panel.clear_above(surface, card, explaining.rect)
            self.hotspots = [spot for spot in self.hotspots if not spot.rect.colliderect(explaining.rect)]
        if self.live:
            _draw_hints(surface, pygame.Rect(gap, body.bottom, body.width, foot), stage, explaining.applies, unit)
        if self.helping:
            own_keys = [*(explainer.KEYS if explaining.applies else ()), *stage.views[0].keys]
            cards.draw_help(surface, [("Keys", KEYS), ("In this world", own_keys)], unit)

    def _draw_heading(self, surface: pygame.Surface, area: pygame.Rect, stage: Stage, gap: int, unit: float) -> None:
        y = area.height / 2
        size = lettering.LARGE * unit
        corner = (area.right - _TEXT_INSET, y)
        status = text(surface, self._status(stage), size, style.RED, True, area.width / 2, midright=corner)
        left = area.x + _TEXT_INSET
        room = status.left - gap - left
        share = _TITLE_SHARE if stage.caption else 1
        title = text(surface, stage.title, lettering.TITLE * unit, bold=True, width=room * share, midleft=(left, y))
        beside = pygame.Rect(title.right + gap, gap / 2, room - title.width - gap, area.height - gap / 2)
        lettering.paragraph(surface, stage.caption, size, beside, style.MUTED, centred=True)

    def _status(self, stage: Stage) -> str:
        notes = []
        if stage.rewound:
            notes.append(f"{max(lane.timeline.behind for lane in stage.lanes):,} back")
        if self.paused:
            notes.append("Paused")
        if any(map(stage.hand.drives, stage.lanes)):
            notes.append("It learns from your moves")
        elif stage.hand.is_on:
            notes.append("You are playing")
        if self.live and self.speed != 1:
            notes.append(f"Speed ×{lettering.number(self.speed)}")
        return "   ".join(notes)


def unit_of(surface: pygame.Surface) -> float:
    width, height = surface.get_size()
    return max(min(height / _USUAL_HEIGHT, width / _USUAL_WIDTH), _SMALLEST_UNIT)


def _hints(stage: Stage, explains: bool) -> list[tuple[str, str]]:
    """The keys that are most likely to be wanted now."""
    hints = [("H", "help"), ("Space", "pause"), ("N", "step"), ("B", "back")]
    if explains:
        hints.append(("Point", "why a value"))
    if not stage.is_past_skipping:
        hints.append(("Enter", "skip training"))
    elif stage.caption:
        hints.append(("Enter", "next scene"))
    if stage.edits.can_undo:
        hints.append(("U", "undo"))
    if stage.hand.is_on:
        hints.append(("P", "hand it back"))
    elif stage.training and any(lane.takes_actions for lane in stage.lanes):
        hints.append(("P", "drive it yourself"))
    else:
        hints.append(("P", "play it yourself"))
    return [*hints, ("+  −", "faster, slower"), ("T", "train again"), ("F11", "full screen")]


def _draw_hints(surface: pygame.Surface, area: pygame.Rect, stage: Stage, explains: bool, unit: float) -> None:
    """As many keys as fit or, while there is one, a message."""
    size = lettering.LABEL * unit
    if stage.message_seconds > 0:
        lettering.paragraph(surface, stage.message, size, area, style.RED, centred=True)
        return
    x: float = area.x + _TEXT_INSET
    for key, meaning in _hints(stage, explains):
        start = x + lettering.width_of(key, size, bold=True) + _KEY_GAP * unit
        if start + lettering.width_of(meaning, size) > area.right:
            return
        text(surface, key, size, bold=True, midleft=(x, area.centery))
        x = text(surface, meaning, size, style.MUTED, midleft=(start, area.centery)).right + _HINT_GAP * unit
