"""Marks on a view's picture: the state that is explained, and its successors with their probabilities.

Lengths are in pixels, and those that are multiplied by `unit` grow with the window.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import pygame

from rltoolkit.drawing import lettering, shapes, style
from rltoolkit.drawing.view import View
from rltoolkit.viewer.explaining.card import LIT

# More of the other actions' successors would only blur those that are lit.
_MOST_OTHERS = 8
_THICK = 4
_THIN = 2
# A line may take this share of a place's side.
_LINE_SHARE = 0.12
# A smaller place is marked as if it were this large, and the state itself gets a ring that can be found.
_SMALLEST_PLACE = 5
_RING_BELOW = 10
_RING_RADIUS = 16
_TAG_HEIGHT = 19
_TAG_PADDING = 5
# A tag goes inside a place that is this many times as large, and else on its corner.
_ROOMY = 4.5
# Beside places smaller than this, in heights of a tag, tags would hide what they are about.
_TAGS_FROM = 1.2


class Lights(NamedTuple):
    """Places on the screen: the `state`'s, the `lit` successors' with their words, and the `others`."""

    state: pygame.Rect | None
    lit: list[tuple[pygame.Rect, str]]
    others: list[pygame.Rect]

    @property
    def places(self) -> list[pygame.Rect]:
        own = [] if self.state is None else [self.state]
        return [*own, *(place for place, _ in self.lit), *self.others]


def find(view: View, state: int, lit: Mapping[int, str], others: Collection[int]) -> Lights:
    """Those that are in sight."""
    places = {one: _place(view, one) for one in (state, *lit, *others)}
    return Lights(
        places[state],
        [(place, words) for one, words in lit.items() if (place := places[one]) is not None],
        [place for one in others if one not in lit and (place := places[one]) is not None],
    )


def draw(surface: pygame.Surface, lights: Lights, unit: float) -> None:
    if len(lights.others) <= _MOST_OTHERS:
        for place in lights.others:
            _outline(surface, place, LIT, _THIN * unit / 2)
    for place, _ in lights.lit:
        _outline(surface, place, LIT, _THICK * unit)
    if lights.state is not None:
        _draw_state(surface, lights.state, unit)
    if all(max(place.size) >= _RING_BELOW * unit for place, _ in lights.lit):
        _draw_tags(surface, lights.lit, lights.state, unit)


def _place(view: View, state: int) -> pygame.Rect | None:
    place = view.place_of(state)
    if place is None:
        return None
    place = pygame.Rect(place).move(view.rect.topleft)
    return place.inflate(max(_SMALLEST_PLACE - place.width, 0), max(_SMALLEST_PLACE - place.height, 0))


def _outline(surface: pygame.Surface, place: pygame.Rect, colour: style.Colour, width: float) -> None:
    pygame.draw.rect(surface, colour, place, max(round(min(width, _LINE_SHARE * min(place.size))), 1))


def _draw_state(surface: pygame.Surface, place: pygame.Rect, unit: float) -> None:
    """Just outside it, so that it shows even if it is its own successor."""
    width = round(_THIN * unit)
    if max(place.size) < _RING_BELOW * unit:
        pygame.draw.aacircle(surface, style.WHITE, place.center, _RING_RADIUS * unit + width, 3 * width)
        pygame.draw.aacircle(surface, style.INK, place.center, _RING_RADIUS * unit, width)
    else:
        pygame.draw.rect(surface, style.INK, place.inflate(2 * width, 2 * width), width + 1)


def _draw_tags(
    surface: pygame.Surface, lit: list[tuple[pygame.Rect, str]], state: pygame.Rect | None, unit: float
) -> None:
    """From the likeliest down, until one would cover another, or a small place."""
    size = lettering.LABEL * unit
    drawn: list[pygame.Rect] = []
    for place, words in lit:
        tag = pygame.Rect(
            0, 0, lettering.width_of(words, size, bold=True) + 2 * _TAG_PADDING * unit, _TAG_HEIGHT * unit
        )
        if place.height >= _ROOMY * tag.height:
            tag.topright = place.topright
        elif min(place.size) >= _TAGS_FROM * tag.height:
            tag.midright = place.topright
        elif state is not None and state.move(0, state.height).collidepoint(place.center):
            tag.midtop = place.midbottom  # Above, it would hide the state.
        else:
            tag.midbottom = place.midtop
        tag.clamp_ip(surface.get_clip())
        hides_a_place = min(place.size) < _TAGS_FROM * tag.height and tag.collidelist([one for one, _ in lit]) >= 0
        if drawn and (hides_a_place or tag.collidelist(drawn) >= 0):
            return
        shapes.box(surface, tag, LIT, None, _THICK * unit)
        lettering.text(surface, words, size, style.INK, bold=True, center=tag.center)
        drawn.append(tag)
