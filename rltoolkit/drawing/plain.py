"""What a model renders if it has no picture: tiles for finite states, and gauges for continuous ones."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
import pygame

from rltoolkit.core.arrays import UNBOUNDED, Floats
from rltoolkit.drawing import lettering, shapes, style
from rltoolkit.drawing.diagrams.parts import best_columns
from rltoolkit.drawing.lettering import text

State = TypeVar("State")

# More tiles than this would be too small to read, so further states go on further pages.
_TILES_A_PAGE = 48
# Pixels.
_PAGE_MARGIN = 8
_TILE_GAP = 8
_TILE_PADDING = 3
_WIDEST_TILE = 260
_TALLEST_TILE = 170
_RING_RADIUS = 11
# The shape that the tiles are arranged to come near: width over height.
_TILE_ASPECT = 1.4
# In sizes of a tile's text: its height, the least and most for its width, and a letter's width.
_TILE_HEIGHT = 5.2
_TILE_WIDTHS = (7, 10)
_LETTER_WIDTH = 0.72

# Shares of the height: what the overview of all states takes, and what it takes with the gap above it.
_OVERVIEW = 0.2
_OVERVIEW_WITH_GAP = 0.23
# Pixels.
_CAPTION_HEIGHT = 18
_CAPTION_GAP = 3
_CURSOR_WIDTH = 3

_MOST_GAUGES = 12
# Pixels.
_GAUGE_MARGINS = (48, 32)
_TALLEST_GAUGE = 80
_LARGEST_GAUGE_TEXT = 17
_TRACK_HEIGHT = 6
_BOUNDS_BELOW = 8
# Shares of the width.
_NAME_WIDTH = 0.23
_TRACK_LEFT = 0.25
_TRACK_WIDTH = 0.58
# Shares of a gauge's height for its text, and of that for its bounds.
_GAUGE_TEXT = 1 / 3
_BOUND_TEXT = 0.7


def draw_custom(surface: pygame.Surface, draw: Callable[[pygame.Surface, State], None], state: State) -> None:
    """A plug-in's own picture, on white and with fonts ready."""
    surface.fill(style.WHITE)
    pygame.font.init()
    draw(surface, state)


def draw_states(surface: pygame.Surface, labels: Sequence[object], state: int) -> None:
    """A tile for each state on the page that holds `state`, which is ringed."""
    surface.fill(style.WHITE)
    area = surface.get_rect().inflate(-2 * _PAGE_MARGIN, -2 * _PAGE_MARGIN)
    if len(labels) > _TILES_A_PAGE:
        _draw_overview(surface, area, len(labels), state)
        area.height -= round(_OVERVIEW_WITH_GAP * area.height)
    first = state - state % _TILES_A_PAGE
    page = range(first, min(first + _TILES_A_PAGE, len(labels)))
    longest = max(len(str(labels[number])) for number in page)
    tiles, size = _arrange(area, min(len(labels), _TILES_A_PAGE), longest)
    for number, tile in zip(page, tiles, strict=False):
        if number == state:
            shapes.box(surface, tile.inflate(_TILE_GAP, _TILE_GAP), style.AMBER, style.INK, _RING_RADIUS)
        shapes.box(surface, tile, style.PAPER)
        text(surface, str(labels[number]), size, bold=True, width=tile.width - 2 * _TILE_PADDING, center=tile.center)


def draw_gauges(surface: pygame.Surface, names: Sequence[str], state: Floats, low: Floats, high: Floats) -> None:
    """A gauge for each of the first twelve coordinates. One with no bounds is scaled to the next power of ten."""
    surface.fill(style.WHITE)
    area = surface.get_rect().inflate(-_GAUGE_MARGINS[0], -_GAUGE_MARGINS[1])
    count = min(len(state), _MOST_GAUGES)
    height = min(area.height / count, _TALLEST_GAUGE)
    size = min(_GAUGE_TEXT * height, _LARGEST_GAUGE_TEXT)
    for axis, value in enumerate(state[:count].tolist()):
        y = area.centery + (axis - (count - 1) / 2) * height
        reach = 10.0 ** np.ceil(np.log10(max(abs(value), 1)))
        left = _bound(low[axis], otherwise=-reach)
        right = _bound(high[axis], otherwise=reach)
        share = np.clip((value - left) / (right - left), 0, 1)
        x = area.x + _TRACK_LEFT * area.width
        track = pygame.Rect(x, y - _TRACK_HEIGHT / 2, _TRACK_WIDTH * area.width, _TRACK_HEIGHT)
        shapes.box(surface, track, style.RULE, None, _TRACK_HEIGHT / 2)
        shapes.disc(surface, style.BLUE, (track.x + share * track.width, y), size / 2)
        text(surface, names[axis], size, width=_NAME_WIDTH * area.width, midleft=(area.x, y))
        text(surface, f"{value:.4g}", size, midright=(area.right, y))
        text(surface, f"{left:.3g}", _BOUND_TEXT * size, style.MUTED, topleft=(track.left, y + _BOUNDS_BELOW))
        text(surface, f"{right:.3g}", _BOUND_TEXT * size, style.MUTED, topright=(track.right, y + _BOUNDS_BELOW))


def _bound(given: float, otherwise: float) -> float:
    if abs(given) < UNBOUNDED:
        return given
    return otherwise


def _arrange(area: pygame.Rect, count: int, longest_label: int) -> tuple[list[pygame.Rect], float]:
    """Places for `count` tiles, in the number of columns that makes them largest; and the size of their text."""
    columns = best_columns(area.size, count, _TILE_ASPECT)
    rows = math.ceil(count / columns)
    width = min(area.width / columns, _WIDEST_TILE)
    height = min(area.height / rows, _TALLEST_TILE)
    tiles = []
    for place in range(count):
        row, column = divmod(place, columns)
        x = area.centerx + (column - columns / 2) * width
        y = area.centery + (row - rows / 2) * height
        tiles.append(pygame.Rect(x, y, width, height).inflate(-_TILE_GAP, -_TILE_GAP))
    label_width = np.clip(_LETTER_WIDTH * longest_label + 1, *_TILE_WIDTHS)
    return tiles, min(height / _TILE_HEIGHT, width / label_width)


def _draw_overview(surface: pygame.Surface, area: pygame.Rect, count: int, state: int) -> None:
    """At the foot of `area`: a line for all `count` states, with a cursor at the current one."""
    height = _OVERVIEW * area.height
    strip = pygame.Rect(area.x, area.bottom - height, area.width, height - _CAPTION_HEIGHT).inflate(-_TILE_GAP, 0)
    pygame.draw.line(surface, style.RULE, strip.bottomleft, strip.bottomright)
    cursor = strip.x + state / (count - 1) * strip.width
    surface.fill(style.AMBER, (cursor - _CURSOR_WIDTH // 2, strip.y, _CURSOR_WIDTH, strip.height))
    below = (strip.centerx, strip.bottom + _CAPTION_GAP)
    text(surface, f"All {count:,} states", lettering.SMALL, style.MUTED, midtop=below)
