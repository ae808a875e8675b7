"""The card beside the pictures: facts, one chart and buttons.

Lengths are in pixels, and those that are multiplied by `unit` grow with the window.
"""

import numpy as np
import pygame

from rltoolkit.drawing import lettering, shapes, style
from rltoolkit.drawing.lettering import text
from rltoolkit.drawing.style import Colour
from rltoolkit.viewer import buttons
from rltoolkit.viewer.chart import Chart, colour_of
from rltoolkit.viewer.lane import Lane
from rltoolkit.viewer.stage import Stage
from rltoolkit.viewer.timeline import History

Facts = list[tuple[str, str]]

_PADDING = (30, 24)
_NAME_HEIGHT = 26
# What the agent is doing has this many lines, at the least and at the most, before it is made smaller.
_ACTIVITY_LINES = (2, 5)
_ACTIVITY_LINE = 17.5
_FACT_HEIGHT = 22
_FACT_GAP = 8
# A title and its value share a line if they fit on it at this share of their size.
_SQUEEZE = 0.85
_DOT_RADIUS = 5
_DOT_ROOM = 16
_BETWEEN_AGENTS = 5

_ABOVE_CHART = 10
_BELOW_CHART = 6
_TALLEST_CHART = 300
# Side by side, the views' own facts are left out unless the chart has this much room besides.
_ROOMY_CHART = 170


class Panel:
    def __init__(self) -> None:
        self._chart = Chart()
        self._chart_area = pygame.Rect()

    def draw(
        self, surface: pygame.Surface, card: pygame.Rect, stage: Stage, facts: list[Facts], live: bool, unit: float
    ) -> list[buttons.Hotspot]:
        """From top to bottom: facts, with each lane's own `facts`, the chart and, if it is `live`, buttons."""
        shapes.box(surface, card)
        surface.set_clip(card)
        area = card.inflate(-_PADDING[0] * unit, -_PADDING[1] * unit)
        rows = buttons.rows_for(stage) if live else []
        bottom = area.bottom - buttons.ROW_HEIGHT * unit * len(rows)
        hotspots = buttons.draw(surface, area, bottom, rows, unit)
        above = pygame.Rect(area.x, area.y, area.width, bottom - area.y - _BELOW_CHART * unit)
        if len(stage.lanes) == 1:
            top = _draw_alone(surface, above, stage, facts[0], unit)
        else:
            top = _draw_several(surface, above, stage, facts, unit)
        top += _ABOVE_CHART * unit
        height = min(above.bottom - top, _TALLEST_CHART * unit)
        self._chart_area = pygame.Rect(area.x, top, area.width, height)
        self._chart.draw(surface, self._chart_area, stage.lanes, unit)
        surface.set_clip(None)
        return hotspots

    def clear_above(self, surface: pygame.Surface, card: pygame.Rect, cover: pygame.Rect) -> None:
        """Wipe what is left of the chart, or of a line, whose lower part something has been laid over."""
        inside = card.inflate(-_PADDING[0] / 2, -_PADDING[1])
        if not inside.colliderect(cover):
            return
        is_over_chart = self._chart_area.colliderect(cover)
        for y in range(cover.top - 1, inside.top, -1):
            row = pygame.Rect(inside.left, y, inside.width, 1)
            is_in_chart = is_over_chart and y >= self._chart_area.top
            if not is_in_chart and pygame.transform.average_color(surface, row)[:3] == style.WHITE:
                return
            surface.fill(style.WHITE, row)


def name_of(stage: Stage, lane: Lane) -> str:
    if stage.hand.plays(lane):
        return "You"
    return lane.entry.name


def activity(lane: Lane) -> str:
    if lane.feed is not None and lane.feed.hurried:
        return "Skipping ahead…"
    if lane.progress is not None:
        return lane.progress.label
    if lane.episode.steps:
        return "Learning"
    if lane.busy:
        return "Starting…" if lane.entry.samples_only else "Planning…"
    return "Ready"


def draw_name(
    surface: pygame.Surface, name: str, colour: Colour, midleft: tuple[float, float], width: float, unit: float
) -> pygame.Rect:
    """An agent's name, after a dot in the colour of its line."""
    x, y = midleft
    shapes.disc(surface, colour, (x + _DOT_RADIUS * unit, y), _DOT_RADIUS * unit)
    dot = _DOT_ROOM * unit
    return text(surface, name, lettering.LARGE * unit, bold=True, width=width - dot, midleft=(x + dot, y))


def _draw_alone(surface: pygame.Surface, area: pygame.Rect, stage: Stage, own: Facts, unit: float) -> float:
    """The agent's name, what it is doing, and facts. Returns where they end."""
    [lane] = stage.lanes
    [view] = stage.views
    line = pygame.Rect(area.x, area.y, area.width, _NAME_HEIGHT * unit)
    lettering.paragraph(surface, name_of(stage, lane), lettering.NAME * unit, line, bold=True)
    count = np.clip(len(lettering.wrapped(activity(lane), lettering.BODY * unit, area.width)), *_ACTIVITY_LINES)
    lines = pygame.Rect(area.x, line.bottom, area.width, count * _ACTIVITY_LINE * unit)
    lettering.paragraph(surface, activity(lane), lettering.BODY * unit, lines, style.BLUE)
    episode = lane.episode
    facts = [
        _count(lane),
        ("Step", f"{episode.length:,}{_ending(episode)}"),
        ("Return", lettering.number(episode.total)),
    ]
    if not own and not view.buttons():  # There is room to spare, and the chart should hold still when a fact comes.
        own = [("", "")]
    return _draw_facts(surface, area, lines.bottom, facts + own, unit)


def _draw_several(surface: pygame.Surface, area: pygame.Rect, stage: Stage, facts: list[Facts], unit: float) -> float:
    """Each agent's mean return and as many of its last facts as there is room for. Returns where they end."""
    room = area.height / unit - _BETWEEN_AGENTS * len(facts) - _ROOMY_CHART
    while any(facts) and _FACT_HEIGHT * (2 + sum(1 + len(own) for own in facts)) > room:
        facts = [own[1:] for own in facts]
    furthest = max(stage.lanes, key=lambda lane: (lane.training, lane.frame.steps))
    y = _draw_facts(surface, area, area.y, [_count(furthest)], unit)
    text(surface, "Mean return", lettering.SMALL * unit, style.MUTED, topright=(area.right, y + _BETWEEN_AGENTS * unit))
    y += _FACT_HEIGHT * unit
    for index, (lane, own) in enumerate(zip(stage.lanes, facts, strict=True)):
        middle = y + _FACT_HEIGHT * unit / 2
        mean = lettering.short(float(np.mean(lane.returns))) if lane.returns else "–"
        value = text(surface, mean, lettering.BODY * unit, midright=(area.right, middle))
        room = value.left - area.x - _FACT_GAP * unit
        draw_name(surface, name_of(stage, lane), colour_of(index), (area.x, middle), room, unit)
        y = _draw_facts(surface, area, y + _FACT_HEIGHT * unit, own, unit)
        y += _BETWEEN_AGENTS * unit * bool(own)
    return y


def _count(lane: Lane) -> tuple[str, str]:
    frame = lane.frame
    if frame.training and frame.episode.steps:
        return "Training steps", f"{frame.steps:,}"
    if frame.training or not frame.played:
        return "Episode", "–"
    return "Episode", f"{frame.played:,}"


def _ending(episode: History) -> str:
    if not episode.over:
        return ""
    if episode.steps[-1].terminated:
        return "  (ended)"
    return "  (time is up)"


def _draw_facts(surface: pygame.Surface, area: pygame.Rect, y: float, facts: Facts, unit: float) -> float:
    """Titles on the left and values on the right, or on the next line if they are long. Returns where they end."""
    gap = _FACT_GAP * unit
    line = _FACT_HEIGHT * unit
    for title, value in facts:
        size = lettering.BODY * unit
        share = (area.width - gap) / max(lettering.width_of(title, size) + lettering.width_of(value, size), 1)
        if share >= _SQUEEZE:
            size = min(size, int(size * share))
        text(surface, title, size, style.MUTED, width=area.width, midleft=(area.x, y + line / 2))
        if share < _SQUEEZE:
            y += line
        text(surface, value, size, width=area.width, midright=(area.right, y + line / 2))
        y += line
    return y
