"""Pictures for models that have none of their own."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pygame

from rltoolkit.core.arrays import Floats
from rltoolkit.drawing import charts, shapes, style
from rltoolkit.drawing.style import text
from rltoolkit.mdp.model import MDP

_TILES = 48


def draw_custom(surface: pygame.Surface, draw: Callable[[pygame.Surface, Any], None], state: Any) -> None:
    surface.fill(style.WHITE)
    pygame.font.init()
    draw(surface, state)


def draw_model(surface: pygame.Surface, mdp: MDP, state: int, values: Floats | None = None, policy: Any = None) -> None:
    draw_states(surface, mdp.state_labels, mdp.action_labels, state, values, policy, mdp.sign)


def draw_states(
    surface: pygame.Surface,
    labels: Sequence[Any],
    actions: Sequence[Any],
    state: int,
    values: Floats | None,
    policy: Any,
    sign: float = 1.0,
) -> None:
    """A tile for each state, with its value and action, and the current one ringed. Past 48, the page that holds it."""
    surface.fill(style.WHITE)
    area, first = surface.get_rect().inflate(-16, -16), state // _TILES * _TILES
    limits = (0.0, 0.0) if values is None else style.value_range(values)
    if len(labels) > _TILES:
        strip = pygame.Rect(area.x + 4, area.bottom - 0.2 * area.height, area.width - 8, 0.2 * area.height - 18)
        area.height -= round(0.23 * area.height)
        _draw_overview(surface, strip, len(labels), state, values, limits)
    count = min(len(labels), _TILES)
    columns = max(range(1, count + 1), key=lambda n: min(area.width / n / 1.4, area.height / -(-count // n)))
    rows = -(-count // columns)
    width, height = min(area.width / columns, 260), min(area.height / rows, 170)
    longest = max(len(str(labels[number])) for number in range(first, min(first + _TILES, len(labels))))
    size = min(height / 5.2, width / np.clip(0.72 * longest + 1, 7, 10))
    for place, number in enumerate(range(first, min(first + _TILES, len(labels)))):
        row, column = divmod(place, columns)
        tile = pygame.Rect(
            area.centerx + (column - columns / 2) * width, area.centery + (row - rows / 2) * height, width, height
        ).inflate(-8, -8)
        red, green, blue = (
            style.PAPER
            if values is None
            else style.heat(sign * values[number], *sorted(sign * end for end in limits)).tolist()
        )
        if number == state:
            shapes.box(surface, tile.inflate(8, 8), style.AMBER, style.INK, 11)
        shapes.box(surface, tile, (red, green, blue))
        lines = [str(labels[number]), *([] if values is None else [style.short(values[number])])]
        lines += [] if policy is None or policy[number] < 0 else [f"→ {actions[policy[number]]}"]
        for index, words in enumerate(lines):
            y = tile.centery + (index - (len(lines) - 1) / 2) * 1.3 * size
            text(
                surface,
                words,
                size * (0.85 if index else 1),
                style.legible_on((red, green, blue)),
                not index,
                tile.width - 6,
                center=(tile.centerx, y),
            )


def _draw_overview(
    surface: pygame.Surface,
    rect: pygame.Rect,
    count: int,
    state: int,
    values: Floats | None,
    limits: tuple[float, float],
) -> None:
    pygame.draw.line(surface, style.RULE, rect.bottomleft, rect.bottomright)
    if values is not None:
        picked = np.unique(np.linspace(0, count - 1, rect.width).astype(int))
        charts.trace(surface, rect, picked, np.nan_to_num(values[picked]), (0, count - 1, *limits), style.BLUE)
    surface.fill(style.AMBER, (rect.x + state / (count - 1) * rect.width - 1, rect.y, 3, rect.height))
    text(
        surface,
        f"{'Values of all' if values is not None else 'All'} {count:,} states",
        12,
        style.MUTED,
        midtop=(rect.centerx, rect.bottom + 3),
    )


def draw_gauges(surface: pygame.Surface, names: Sequence[str], state: Floats, low: Floats, high: Floats) -> None:
    """A gauge for each of the first twelve coordinates. One with no bounds is scaled to the next power of ten."""
    surface.fill(style.WHITE)
    area, count = surface.get_rect().inflate(-48, -32), min(len(state), 12)
    height = min(area.height / count, 80)
    for axis, value in enumerate(state[:count].tolist()):
        reach = 10.0 ** np.ceil(np.log10(max(abs(value), 1)))
        left, right = (
            bound if abs(bound) < 1e30 else sign * reach for bound, sign in ((low[axis], -1), (high[axis], 1))
        )
        y, size = area.centery + (axis - (count - 1) / 2) * height, min(height / 3, 17)
        track = pygame.Rect(area.x + 0.25 * area.width, y - 3, 0.58 * area.width, 6)
        shapes.box(surface, track, style.RULE, None, 3)
        shapes.disc(
            surface, style.BLUE, (track.x + np.clip((value - left) / (right - left), 0, 1) * track.width, y), size / 2
        )
        text(surface, names[axis], size, width=0.23 * area.width, midleft=(area.x, y))
        text(surface, f"{value:.4g}", size, midright=(area.right, y))
        text(surface, f"{left:.3g}", 0.7 * size, style.MUTED, topleft=(track.left, y + 8))
        text(surface, f"{right:.3g}", 0.7 * size, style.MUTED, topright=(track.right, y + 8))
