"""Marks on a diagram for the current state and those before it. They keep to the rims of cells, and hide no number."""

from collections.abc import Callable, Sequence

import pygame

from rltoolkit.drawing import shapes, style

# How many of the earlier states get a mark.
LENGTH = 24
# Pixels, at a `unit` of 1.
_SMALLEST_RING = 14
_RING_WIDTH = 3
_RING_CORNER = 6
_DOT_RADIUS = 3.5
_DOT_INSET = 4
# A place this small has no room for a dot beside its number, so the dot goes in its middle.
_ROOM_FOR_A_CORNER = 24
# How far the oldest mark has faded toward white.
_FADING = 0.7


def draw(
    surface: pygame.Surface,
    place_of: Callable[[int], pygame.Rect | None],
    states: Sequence[int],
    phase: float,
    unit: float,
) -> None:
    """`states` run from the oldest to the current one, whose ring glides from the last as `phase` goes from 0 to 1."""
    places = list(map(place_of, states))
    for age, place in zip(range(len(places) - 1, 0, -1), places, strict=False):
        if place is not None:
            _draw_dot(surface, place, style.mix(style.AMBER, style.WHITE, _FADING * age / LENGTH), unit)
    if not places or places[-1] is None:
        return
    ring = places[-1].copy()
    if len(places) > 1 and places[-2] is not None and phase < 1:
        ring.center = pygame.Vector2(places[-2].center).smoothstep(ring.center, min(2 * max(phase, 0), 1))
    least = round(_SMALLEST_RING * unit)
    width = max(round(_RING_WIDTH * unit), 1)
    ring.inflate_ip(max(least - ring.width, 0) + width, max(least - ring.height, 0) + width)
    pygame.draw.rect(surface, style.INK, ring.inflate(2, 2), width + 2, round(_RING_CORNER * unit) + 1)
    pygame.draw.rect(surface, style.AMBER, ring, width, round(_RING_CORNER * unit))


def _draw_dot(surface: pygame.Surface, place: pygame.Rect, colour: style.Colour, unit: float) -> None:
    centre = pygame.Vector2(place.center)
    if place.width >= _ROOM_FOR_A_CORNER * unit:
        centre = place.topright + pygame.Vector2(-_DOT_INSET, _DOT_INSET) * unit
    shapes.disc(surface, style.INK, centre, round(_DOT_RADIUS * unit) + 1)
    shapes.disc(surface, colour, centre, _DOT_RADIUS * unit)
