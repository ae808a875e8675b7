"""Shapes with smooth edges."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence

import pygame

from rltoolkit.drawing import style
from rltoolkit.drawing.style import Colour

Point = tuple[float, float] | pygame.Vector2

# A sprite is painted this many times too large, and shrinking it smooths its edges.
_OVERSAMPLING = 3
# A fill rounds its corners down to whole pixels. Drawn this much too small, it stays inside its smooth outline.
_FILL_INSET = 0.49
# An arrow's head: its length in widths of the shaft, and half its width as a share of that length.
_HEAD_LENGTH = 3
_HEAD_SPREAD = 0.55
_SHORTEST_ARROW = 2


def sprite(width: float, height: float, paint: Callable[[pygame.Surface], None], edge: Colour) -> pygame.Surface:
    """A picture painted large and then shrunk. `edge` is the colour that its rim fades from."""
    across = max(round(width), 1)
    down = max(round(height), 1)
    large = pygame.Surface((across * _OVERSAMPLING, down * _OVERSAMPLING), pygame.SRCALPHA)
    large.fill((*edge, 0))
    paint(large)
    return pygame.transform.smoothscale(large, (across, down))


def box(
    surface: pygame.Surface,
    rect: pygame.Rect,
    fill: Colour = style.WHITE,
    border: Colour | None = style.RULE,
    radius: float = 8,
) -> None:
    """A rounded rectangle. Only its corners need smoothing, so they are the quarters of a small disc."""
    radius = max(min(round(radius), rect.width // 2, rect.height // 2), 1)
    border = border or fill
    top = pygame.Rect(rect.x + radius, rect.y, rect.width - 2 * radius, radius)
    sides = rect.inflate(0, -2 * radius)
    bottom = top.move(0, rect.height - radius)
    edges = [
        top,
        bottom,
        pygame.Rect(sides.topleft, (1, sides.height)),
        pygame.Rect(sides.right - 1, sides.y, 1, sides.height),
    ]
    for bar in edges:
        surface.fill(border, bar.clip(surface.get_rect()))
    for bar in (top.move(0, 1), bottom.move(0, -1), sides.inflate(-2, 0)):
        surface.fill(fill, bar.clip(surface.get_rect()))
    corners = _bordered_disc(radius, fill, border)
    for column, row in itertools.product((0, 1), repeat=2):
        x = rect.x + column * (rect.width - radius)
        y = rect.y + row * (rect.height - radius)
        surface.blit(corners, (x, y), (column * radius, row * radius, radius, radius))


def polygon(surface: pygame.Surface, colour: Colour, points: Sequence[Point]) -> None:
    middle_x, middle_y = (sum(axis) / len(points) for axis in zip(*points, strict=True))
    pygame.draw.polygon(surface, colour, [(_inset(x, middle_x), _inset(y, middle_y)) for x, y in points])
    pygame.draw.aalines(surface, colour, True, points)


def line(surface: pygame.Surface, colour: Colour, start: Point, end: Point, width: float) -> None:
    pygame.draw.aaline(surface, colour, start, end, max(round(width), 1))


def disc(surface: pygame.Surface, colour: Colour, centre: Point, radius: float) -> None:
    pygame.draw.aacircle(surface, colour, (round(centre[0]), round(centre[1])), max(round(radius), 1))


def arrow(surface: pygame.Surface, colour: Colour, start: Point, end: Point, width: float) -> None:
    along = pygame.Vector2(end) - start
    if along.length() < _SHORTEST_ARROW:
        return
    head = along.normalize() * min(_HEAD_LENGTH * width, along.length())
    neck = pygame.Vector2(end) - head
    wing = head.rotate(90) * _HEAD_SPREAD
    line(surface, colour, start, neck, width)
    polygon(surface, colour, [end, neck + wing, neck - wing])


def _inset(coordinate: float, middle: float) -> int:
    return round(coordinate - math.copysign(_FILL_INSET, coordinate - middle))


@functools.lru_cache(maxsize=64)
def _bordered_disc(radius: int, fill: Colour, border: Colour) -> pygame.Surface:
    def paint(large: pygame.Surface) -> None:
        pygame.draw.rect(large, border, large.get_rect(), border_radius=radius * _OVERSAMPLING)
        inner = large.get_rect().inflate(-2 * _OVERSAMPLING, -2 * _OVERSAMPLING)
        pygame.draw.rect(large, fill, inner, border_radius=(radius - 1) * _OVERSAMPLING)

    return sprite(2 * radius, 2 * radius, paint, border)
