"""The card beside or under a lane's picture: facts, a chart and buttons.

Lengths are in pixels, and those that are multiplied by `unit` grow with the window.
"""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pygame

from rltoolkit.core.arrays import Floats
from rltoolkit.drawing import charts, lettering, shapes, style
from rltoolkit.drawing.lettering import text
from rltoolkit.drawing.view import Button, View
from rltoolkit.viewer.lane import History, Lane
from rltoolkit.viewer.stage import Stage

_PADDING = (30, 24)
_ACTIVITY_TOP = 26
_FACTS_TOP = 54
_FACT_HEIGHT = 23
_FACT_GAP = 6

_ABOVE_CHART = 14
_BELOW_CHART = 8
_TALLEST_CHART = 300
# In a wide panel: the facts' share of the width, and the gap before the chart.
_FACTS_SHARE = 0.48
_BESIDE_CHART = 16

_ROW_HEIGHT = 33
_BUTTON_HEIGHT = 28
_BUTTON_GAP = 4
_BUTTON_RADIUS = 6
# A row is shared out by letters: a button has its own and a few more, and a label a fixed number, so that rows line up.
_BUTTON_PADDING = 3
_LABEL_LETTERS = 22


class Hotspot(NamedTuple):
    """Where a button is, and what a click there does."""

    rect: pygame.Rect
    press: Callable[[], object]


def draw_tall(
    surface: pygame.Surface, card: pygame.Rect, stage: Stage, lane: Lane, view: View, live: bool, unit: float
) -> list[Hotspot]:
    """For a lane that is alone: facts, the chart and, if it is `live`, the view's buttons, from top to bottom."""
    buttons = view.buttons()
    common = _facts(stage, lane, _ending(lane.episode))
    facts = common + view.facts()
    lines = len(facts)
    if not buttons:  # There is room to spare, and the chart should hold still when a view's fact comes and goes.
        lines = max(lines, len(common) + 1)
    if not live:
        buttons = []
    with _inside(surface, card, unit) as area:
        _draw_facts(surface, area, stage, lane, facts, unit)
        facts_end = area.y + (_FACTS_TOP + _FACT_HEIGHT * lines) * unit
        buttons_top = area.bottom - _ROW_HEIGHT * unit * len(buttons)
        hotspots = _draw_buttons(surface, area, buttons_top, buttons, unit)
        height = min(buttons_top - facts_end - (_ABOVE_CHART + _BELOW_CHART) * unit, _TALLEST_CHART * unit)
        _draw_chart(surface, pygame.Rect(area.x, facts_end + _ABOVE_CHART * unit, area.width, height), lane, unit)
    return hotspots


def draw_wide(surface: pygame.Surface, card: pygame.Rect, stage: Stage, lane: Lane, unit: float) -> None:
    """For one lane of several: facts on the left, and the chart on the right."""
    mean = ""
    if lane.returns:
        mean = lettering.short(float(np.mean(lane.returns)))
    gap = _BESIDE_CHART * unit
    with _inside(surface, card, unit) as area:
        left = pygame.Rect(area.x, area.y, _FACTS_SHARE * area.width, area.height)
        right = pygame.Rect(left.right + gap, area.y, area.width - left.width - gap, area.height)
        _draw_facts(surface, left, stage, lane, [*_facts(stage, lane), ("Mean return", mean)], unit)
        _draw_chart(surface, right, lane, unit)


@contextlib.contextmanager
def _inside(surface: pygame.Surface, card: pygame.Rect, unit: float) -> Iterator[pygame.Rect]:
    """Draws the card and gives the room in it. Meanwhile, nothing spills out of the card."""
    shapes.box(surface, card)
    surface.set_clip(card)
    yield card.inflate(-_PADDING[0] * unit, -_PADDING[1] * unit)
    surface.set_clip(None)


def _facts(stage: Stage, lane: Lane, ending: str = "") -> list[tuple[str, str]]:
    count = ("Episode", f"{stage.played or ''}")
    if lane.feed is not None and lane.feed.steps:
        count = ("Training steps", f"{lane.feed.steps:,}")
    total = lettering.true_minus(f"{lane.episode.total:,.6g}")
    return [count, ("Step", f"{lane.episode.length:,}{ending}"), ("Return", total)]


def _ending(episode: History) -> str:
    if not episode.over:
        return ""
    if episode.steps[-1].terminated:
        return "  (ended)"
    return "  (time is up)"


def _activity(lane: Lane) -> str:
    if lane.busy and (lane.progress is None or not lane.episode.steps):
        return "Planning…"
    if lane.progress is None:
        return "Learning"
    return lane.progress.label


def _draw_facts(
    surface: pygame.Surface, area: pygame.Rect, stage: Stage, lane: Lane, facts: list[tuple[str, str]], unit: float
) -> None:
    """Under the agent's name, and what it is doing."""
    name = lane.entry.name
    if stage.is_played_by_hand(lane):
        name = "You"
    text(surface, name, lettering.NAME * unit, bold=True, width=area.width, topleft=area.topleft)
    under_name = (area.x, area.y + _ACTIVITY_TOP * unit)
    text(surface, _activity(lane), lettering.LABEL * unit, style.BLUE, width=area.width, topleft=under_name)
    size = lettering.BODY * unit
    for index, (title, value) in enumerate(facts):
        y = area.y + (_FACTS_TOP + _FACT_HEIGHT * index) * unit
        written = text(surface, title, size, style.MUTED, topleft=(area.x, y))
        text(surface, value, size, width=area.right - written.right - _FACT_GAP, topright=(area.right, y))


def _draw_chart(surface: pygame.Surface, area: pygame.Rect, lane: Lane, unit: float) -> None:
    if len(lane.training_returns):
        charts.curve(surface, area, "Return in training", "step", lane.training_returns, unit)
    elif len(lane.residuals) > 1 or (lane.residuals and lane.training):
        charts.curve(surface, area, "Largest change in value", "iteration", _numbered(lane.residuals), unit, log=True)
    else:
        charts.curve(surface, area, "Return", "episode", _numbered(lane.returns), unit)


def _numbered(values: list[float]) -> Floats:
    return np.column_stack([np.arange(1, len(values) + 1), values])


def _draw_buttons(
    surface: pygame.Surface, area: pygame.Rect, top: float, rows: list[list[Button]], unit: float
) -> list[Hotspot]:
    hotspots = []
    gap = _BUTTON_GAP * unit
    for index, row in enumerate(rows):
        y = top + (_ROW_HEIGHT * (index + 1) - _BUTTON_HEIGHT) * unit
        letters = np.cumsum([0, *map(_letters, row)])
        edges = area.x + letters / letters[-1] * (area.width + gap)
        for button, (left, right) in zip(row, itertools.pairwise(edges), strict=True):
            rect = pygame.Rect(left, y, right - left - gap, _BUTTON_HEIGHT * unit)
            _draw_button(surface, rect, button, unit)
            if button.press is not None:
                hotspots.append(Hotspot(rect, button.press))
    return hotspots


def _letters(button: Button) -> int:
    if button.press is None:
        return _LABEL_LETTERS
    return len(button.words) + _BUTTON_PADDING


def _draw_button(surface: pygame.Surface, rect: pygame.Rect, button: Button, unit: float) -> None:
    if button.press is None:
        text(surface, button.words, lettering.BODY * unit, midleft=rect.midleft)
    elif button.lit:
        shapes.box(surface, rect, style.BLUE, None, _BUTTON_RADIUS * unit)
        text(surface, button.words, lettering.LABEL * unit, style.WHITE, center=rect.center)
    else:
        shapes.box(surface, rect, style.PAPER, style.RULE, _BUTTON_RADIUS * unit)
        text(surface, button.words, lettering.LABEL * unit, center=rect.center)
