"""The layout around the views: heading, panels of facts and controls, hints and help."""

from dataclasses import dataclass, field

import numpy as np
import pygame

from rltoolkit.drawing import charts, shapes, style
from rltoolkit.drawing.style import text
from rltoolkit.viewer.lane import Lane
from rltoolkit.viewer.stage import Stage
from rltoolkit.viewer.view import Button, View

KEYS = (
    ("Space", "pause"),
    ("N", "one step or sweep"),
    ("+  −", "faster, slower"),
    ("Enter", "skip ahead"),
    ("R", "new episode"),
    ("T", "train again"),
    ("P", "play it yourself"),
    ("S", "screenshot"),
    ("H", "help"),
    ("Esc", "close"),
)
_HINTS = (0, 1, 2, 4, 6, 8)
_SMALLEST = 420, 300


@dataclass
class Screen:
    """Draws a stage, and remembers where its buttons went. One that is not `live` leaves out the controls."""

    live: bool
    paused: bool = False
    speed: float = 1.0
    helping: bool = False
    hotspots: list[tuple[pygame.Rect, Button]] = field(default_factory=list)

    def draw(self, surface: pygame.Surface, stage: Stage) -> None:
        surface.fill(style.PAPER)
        (width, height), count = surface.get_size(), len(stage.views)
        self.hotspots = []
        if width < _SMALLEST[0] or height < _SMALLEST[1]:
            text(surface, "Make the window larger", 12, center=(width / 2, height / 2))
            return
        unit = max(min(height / 660, width / 1040), 0.72)
        gap, top, foot = round(14 * unit), round(56 * unit), round((38 if self.live else 14) * unit)
        self._draw_heading(surface, stage, gap, top, unit)
        body = pygame.Rect(gap, top, width - 2 * gap, height - top - foot)
        columns = count if count <= 3 else -(-count // 2)
        rows = -(-count // columns)
        for index, view in enumerate(stage.views):
            across, down = (body.width + gap) / columns, (body.height + gap) / rows
            cell = pygame.Rect(
                body.x + index % columns * across, body.y + index // columns * down, across - gap, down - gap
            )
            self._draw_lane(surface, cell, stage, view, gap, unit * (1 if count <= 2 else 0.85))
        if self.live:
            self._draw_hints(surface, stage, pygame.Rect(gap, body.bottom, body.width, foot), unit)
        if self.helping:
            _draw_help(surface, [*KEYS, *stage.views[0].keys], unit)

    def _draw_heading(self, surface: pygame.Surface, stage: Stage, gap: int, height: int, unit: float) -> None:
        notes = (
            ["Paused"] * self.paused
            + ["You are playing"] * stage.human
            + [f"Speed ×{self.speed:g}"] * (self.speed != 1 and self.live)
        )
        status = text(
            surface, "   ".join(notes), 15 * unit, style.RED, True, midright=(surface.get_width() - gap - 2, height / 2)
        )
        title = text(
            surface, stage.title, 22 * unit, bold=True, width=status.left - 2 * gap, midleft=(gap + 2, height / 2)
        )
        text(
            surface,
            stage.caption,
            15 * unit,
            style.MUTED,
            width=status.left - title.right - 2 * gap,
            midleft=(title.right + gap, height / 2 + 2 * unit),
        )

    def _draw_lane(
        self, surface: pygame.Surface, cell: pygame.Rect, stage: Stage, view: View, gap: int, unit: float
    ) -> None:
        alone, picture, panel = len(stage.views) == 1, cell.copy(), cell.copy()
        if alone:
            panel.width = round(270 * unit)
            picture.width -= panel.width + gap
            panel.right = cell.right
        else:
            panel.height = min(round(168 * unit), cell.height // 2)
            picture.height -= panel.height + gap // 2
            panel.bottom = cell.bottom
        shapes.box(surface, picture)
        shapes.box(surface, panel)
        view.rect = picture.inflate(-10, -10)
        if min(view.rect.size) > 60:
            view.draw(surface.subsurface(view.rect), unit)
        surface.set_clip(panel)
        inside = panel.inflate(-30 * unit, -24 * unit)
        facts = pygame.Rect(inside.topleft, (inside.width if alone else 0.48 * inside.width, inside.height))
        bottom = _draw_facts(surface, facts, stage, view, unit, alone)
        if alone:
            end = self._draw_buttons(surface, inside, view.buttons() if self.live else [], unit)
            chart = pygame.Rect(inside.x, bottom + 14 * unit, inside.width, min(end - bottom - 22 * unit, 300 * unit))
        else:
            chart = pygame.Rect(
                facts.right + 16 * unit, inside.y, inside.width - facts.width - 16 * unit, inside.height
            )
        _draw_chart(surface, chart, view.lane, unit)
        surface.set_clip(None)

    def _draw_buttons(self, surface: pygame.Surface, area: pygame.Rect, rows: list[list[Button]], unit: float) -> float:
        """Rows of buttons at the foot of `area`. Returns where they begin."""
        top = area.bottom - 33 * unit * len(rows)
        for index, row in enumerate(rows):
            weights = np.array([len(button.words) + 3 if button.press else 22 for button in row])
            edges = area.x + np.append(0, np.cumsum(weights)) / weights.sum() * (area.width + 4 * unit)
            for button, left, right in zip(row, edges, edges[1:], strict=False):
                rect = pygame.Rect(left, top + (33 * index + 5) * unit, right - left - 4 * unit, 28 * unit)
                if button.press is None:
                    text(surface, button.words, 14 * unit, midleft=rect.midleft)
                    continue
                shapes.box(
                    surface,
                    rect,
                    style.BLUE if button.lit else style.PAPER,
                    None if button.lit else style.RULE,
                    6 * unit,
                )
                text(surface, button.words, 13 * unit, style.WHITE if button.lit else style.INK, center=rect.center)
                self.hotspots.append((rect, button))
        return top

    def _draw_hints(self, surface: pygame.Surface, stage: Stage, area: pygame.Rect, unit: float) -> None:
        if stage.message_seconds > 0:
            text(surface, stage.message, 13 * unit, style.RED, width=area.width, midleft=area.midleft)
            return
        x = area.x + 2.0
        for key, meaning in (KEYS[index] for index in _HINTS):
            x = text(surface, key, 13 * unit, bold=True, midleft=(x, area.centery)).right + 6 * unit
            x = text(surface, meaning, 13 * unit, style.MUTED, midleft=(x, area.centery)).right + 22 * unit


def _draw_facts(
    surface: pygame.Surface, area: pygame.Rect, stage: Stage, view: View, unit: float, roomy: bool
) -> float:
    """Returns where they end."""
    lane, episode = view.lane, view.lane.episode
    name = "You" if stage.human and lane is stage.lanes[0] else lane.entry.name
    text(surface, name, 18 * unit, bold=True, width=area.width, topleft=area.topleft)
    label = (
        "Planning…"
        if lane.busy and (lane.progress is None or not episode.steps)
        else lane.progress.label
        if lane.progress
        else "Learning"
    )
    text(surface, label, 13 * unit, style.BLUE, width=area.width, topleft=(area.x, area.y + 26 * unit))
    ending = ("  (ended)" if episode.steps[-1].terminated else "  (time is up)") if episode.over and roomy else ""
    facts = [
        ("Training steps", f"{lane.feed.steps:,}")
        if lane.feed and lane.feed.steps
        else ("Episode", f"{stage.played or ''}"),
        ("Step", f"{episode.length:,}{ending}"),
        ("Return", f"{episode.total:,.6g}".replace("-", "−")),
        *(
            view.facts()
            if roomy
            else [("Mean return", style.short(float(np.mean(lane.returns))) if lane.returns else "")]
        ),
    ]
    for index, (title, value) in enumerate(facts):
        y = area.y + (54 + 23 * index) * unit
        left = text(surface, title, 14 * unit, style.MUTED, topleft=(area.x, y)).right
        text(surface, value, 14 * unit, width=area.right - left - 6, topright=(area.right, y))
    return area.y + (54 + 23 * (3 if view.buttons() else 4)) * unit


def _draw_chart(surface: pygame.Surface, area: pygame.Rect, lane: Lane, unit: float) -> None:
    def numbered(values: list[float]) -> np.ndarray:
        return np.column_stack([np.arange(1, len(values) + 1), values])

    if len(lane.training_returns):
        charts.curve(surface, area, "Return in training", "steps", lane.training_returns, unit)
    elif len(lane.residuals) > 1 or (lane.residuals and lane.feed):
        charts.curve(surface, area, "Largest change in value", "iterations", numbered(lane.residuals), unit, log=True)
    else:
        charts.curve(surface, area, "Return", "episodes", numbered(lane.returns), unit)


def _draw_help(surface: pygame.Surface, keys: list[tuple[str, str]], unit: float) -> None:
    surface.fill((150, 155, 165), special_flags=pygame.BLEND_RGB_MULT)
    unit = min(unit, surface.get_height() / (28 * len(keys) + 110))
    card = pygame.Rect(0, 0, 660 * unit, (28 * len(keys) + 84) * unit)
    card.center = surface.get_rect().center
    shapes.box(surface, card, radius=12)
    text(surface, "Keys", 20 * unit, bold=True, midtop=(card.centerx, card.y + 18 * unit))
    for index, (key, meaning) in enumerate(keys):
        y = card.y + (60 + 28 * index) * unit
        text(surface, key, 15 * unit, style.BLUE, True, topright=(card.x + 220 * unit, y))
        text(surface, meaning, 15 * unit, topleft=(card.x + 240 * unit, y))
