"""Shapes with smooth edges."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import pygame

from rltoolkit.drawing import style
from rltoolkit.drawing.style import Colour

Point = tuple[float, float]
_OVERSAMPLING = 3


def sprite(width: float, height: float, paint: Callable[[pygame.Surface], Any], edge: Colour) -> pygame.Surface:
    """A picture painted large and then shrunk. `edge` is the colour that its rim fades from."""
    size = max(round(width), 1), max(round(height), 1)
    large = pygame.Surface((size[0] * _OVERSAMPLING, size[1] * _OVERSAMPLING), pygame.SRCALPHA)
    large.fill((*edge, 0))
    paint(large)
    return pygame.transform.smoothscale(large, size)


@functools.lru_cache(maxsize=64)
def _rounded(width: int, height: int, radius: int, fill: Colour, border: Colour | None) -> pygame.Surface:
    def paint(large: pygame.Surface) -> None:
        pygame.draw.rect(large, border or fill, large.get_rect(), border_radius=radius * _OVERSAMPLING)
        inner = large.get_rect().inflate(-2 * _OVERSAMPLING, -2 * _OVERSAMPLING)
        pygame.draw.rect(large, fill, inner, border_radius=(radius - 1) * _OVERSAMPLING)

    return sprite(width, height, paint, border or fill)


def box(
    surface: pygame.Surface,
    rect: pygame.Rect,
    fill: Colour = style.WHITE,
    border: Colour | None = style.RULE,
    radius: float = 8,
) -> None:
    """A rounded rectangle. Only its corners need smoothing, so they come from a small picture."""
    radius = max(min(round(radius), rect.width // 2, rect.height // 2), 1)
    tile = _rounded(2 * radius, 2 * radius, radius, fill, border)
    for cross in (rect.inflate(-2 * radius, 0), rect.inflate(0, -2 * radius)):
        surface.fill(border or fill, cross.clip(surface.get_rect()))
    for cross in (rect.inflate(-2 * radius, -2), rect.inflate(-2, -2 * radius)):
        surface.fill(fill, cross.clip(surface.get_rect()))
    for right in (0, 1):
        for low in (0, 1):
            place = rect.x + right * (rect.width - radius), rect.y + low * (rect.height - radius)
            surface.blit(tile, place, (right * radius, low * radius, radius, radius))


def polygon(surface: pygame.Surface, colour: Colour, points: Sequence[Point]) -> None:
    # The fill rounds its corners down to whole pixels; drawn a little small, it stays inside the smooth outline.
    x, y = (sum(axis) / len(points) for axis in zip(*points, strict=True))
    pygame.draw.polygon(
        surface,
        colour,
        [(round(a - math.copysign(0.49, a - x)), round(b - math.copysign(0.49, b - y))) for a, b in points],
    )
    pygame.draw.aalines(surface, colour, True, points)


def line(surface: pygame.Surface, colour: Colour, start: Point, end: Point, width: float) -> None:
    pygame.draw.aaline(surface, colour, start, end, max(round(width), 1))


def disc(surface: pygame.Surface, colour: Colour, centre: Point, radius: float) -> None:
    pygame.draw.aacircle(surface, colour, (round(centre[0]), round(centre[1])), max(round(radius), 1))


def arrow(surface: pygame.Surface, colour: Colour, start: Point, end: Point, width: float) -> None:
    along = pygame.Vector2(end) - start
    if along.length() < 2:
        return
    head = along.normalize() * min(3 * width, along.length())
    neck, wing = pygame.Vector2(end) - head, head.rotate(90) * 0.55
    line(surface, colour, start, (neck.x, neck.y), width)
    polygon(surface, colour, [end, *((corner.x, corner.y) for corner in (neck + wing, neck - wing))])
