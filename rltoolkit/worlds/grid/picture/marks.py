"""What is written on single cells: letters, payouts, values, Q-values and arrows."""

import functools
from typing import NamedTuple

import numpy as np
import pygame

from rltoolkit.core.arrays import Array, Ints
from rltoolkit.drawing import lettering, shapes, style
from rltoolkit.drawing.lettering import text
from rltoolkit.drawing.style import Colour
from rltoolkit.worlds.grid.picture.camera import Camera
from rltoolkit.worlds.grid.picture.overlay import Overlay
from rltoolkit.worlds.grid.rules import MOVES, Cell

VALUES = "values"
Q_VALUES = "q-values"
POLICY = "policy"
MAP = "map"

# The side of a cell, in pixels, from which it has room for one number, for the word "start", and for four numbers.
NUMBERS_FROM = 38
_WORD_ABOVE = 70
_Q_NUMBERS_FROM = 80

# Shares of a cell's side.
_LETTER_TEXT = 0.4
_EXIT_INSET = 0.16
_EXIT_LINE = 1 / 50
_EXIT_CORNER = 1 / 14
_PAYOUT_TEXT = 0.3
_PAYOUT_WIDTH = 0.95
_START_TEXT = 0.1
_START_LEFT = 0.05
_START_UP = 0.02
_Q_TEXT = 0.105
_Q_WIDTH = 0.35
_Q_ACROSS = 0.3
_Q_DOWN = 0.33
_BEST_DOT = 1 / 16
_SHAFT_WIDTH = 0.07
# A value takes the first share or, to stay legible in a small cell, up to the second.
_VALUE_TEXT = 0.165
_SMALL_VALUE_TEXT = 0.23
# Pixels.
_SMALLEST_START_TEXT = 8

# A set of actions is one number, with a bit for each.
_ACTION_BITS = [1 << action for action in range(len(MOVES))]


# By state.
_Inks = dict[int, Colour]


class _Arrow(NamedTuple):
    """Shares of a cell's side, outward from its middle. `wing` is half the head's width. No `tail`, no shaft."""

    tip: float
    neck: float
    wing: float
    tail: float | None


_AT_RIM = _Arrow(tip=0.47, neck=0.37, wing=0.075, tail=None)
_ALONE = _Arrow(tip=0.3, neck=0.04, wing=0.17, tail=-0.26)
_AMONG_OTHERS = _Arrow(tip=0.4, neck=0.2, wing=0.12, tail=0.0)


def draw_marks(
    surface: pygame.Surface, camera: Camera, overlay: Overlay, states: Ints, colours: Array, layer: str
) -> None:
    """On each of these n cells, which have these (n, 3) colours."""
    kinds = overlay.grid.cells.flat[states]
    inks = dict(zip(states.tolist(), map(style.ink, style.is_light(colours).tolist()), strict=True))
    for state in states[(kinds >= Cell.EXIT) & (kinds != Cell.WALL)].tolist():
        _draw_ending(surface, camera, overlay, state, inks[state])
    free = states[kinds < Cell.EXIT]
    roomy = camera.side >= NUMBERS_FROM
    if layer == Q_VALUES and roomy and overlay.q_values is not None:
        _draw_q_values(surface, camera, overlay, free)
        return
    numbered = roomy and layer != POLICY and overlay.values is not None
    if numbered:
        _draw_values(surface, camera, overlay, free[overlay.met[free]], inks)
    for state in states[kinds == Cell.START].tolist():
        _draw_start(surface, camera.rect(*divmod(state, overlay.grid.width)), inks[state])
    _draw_arrows(surface, camera, overlay, free, inks, at_rim=numbered)


def _draw_ending(surface: pygame.Surface, camera: Camera, overlay: Overlay, state: int, ink: Colour) -> None:
    """An exit's frame and payout, or the initial of a goal, a hole or a cliff."""
    grid = overlay.grid
    side = camera.side
    row, column = divmod(state, grid.width)
    centre = camera.centre(row, column)
    kind = Cell(grid.cells[row, column])
    if kind != Cell.EXIT:
        text(surface, kind.name[0], _LETTER_TEXT * side, ink, bold=True, center=centre)
        return
    if not overlay.met[state]:  # It has no colour to show its sign by.
        ink = style.HEAT[0] if grid.payouts[row, column] < 0 else style.HEAT[-1]
    frame = camera.rect(row, column).inflate(-_EXIT_INSET * side, -_EXIT_INSET * side)
    pygame.draw.rect(surface, ink, frame, max(1, int(_EXIT_LINE * side)), int(_EXIT_CORNER * side))
    payout = lettering.true_minus(f"{grid.payouts[row, column]:+.4g}")
    text(surface, payout, side * min(_PAYOUT_TEXT, _PAYOUT_WIDTH / len(payout)), ink, bold=True, center=centre)


def _draw_start(surface: pygame.Surface, cell: pygame.Rect, ink: Colour) -> None:
    """In the corner that the trail is least often in."""
    words = "S"
    if cell.width > _WORD_ABOVE:
        words = "start"
    corner = cell.move(-_START_LEFT * cell.width, -_START_UP * cell.width).bottomright
    text(surface, words, max(_START_TEXT * cell.width, _SMALLEST_START_TEXT), ink, bottomright=corner)


def _draw_values(surface: pygame.Surface, camera: Camera, overlay: Overlay, states: Ints, inks: _Inks) -> None:
    assert overlay.values is not None
    size = max(_VALUE_TEXT * camera.side, min(_SMALL_VALUE_TEXT * camera.side, lettering.LABEL))
    centres = camera.centres(states, overlay.grid.width)
    for state, value, centre in zip(states.tolist(), overlay.values[states].tolist(), centres, strict=True):
        text(surface, lettering.short(value), size, inks[state], center=centre)


def _draw_q_values(surface: pygame.Surface, camera: Camera, overlay: Overlay, states: Ints) -> None:
    """A triangle for each action, on the side that it leads to. One that was never tried is grey, with no number."""
    assert overlay.q_values is not None
    q = overlay.q_values[states]
    tried = overlay.tried(states)
    colours = np.where(tried[..., None], style.heat(q, *overlay.range), style.UNTRIED)
    best = overlay.best(states)
    rects = [camera.rect(*divmod(state, overlay.grid.width)) for state in states.tolist()]
    for rect, fills in zip(rects, colours.tolist(), strict=True):
        _draw_triangles(surface, rect, fills)
    side = camera.side
    is_numbered = side >= _Q_NUMBERS_FROM
    marked = tried if is_numbered else best & ~best.all(axis=1, keepdims=True)
    light = style.is_light(colours)
    for cell, action in np.argwhere(marked).tolist():
        rect = rects[cell]
        down, across = MOVES[action]
        ink = style.ink(light[cell, action])
        place = (rect.centerx + _Q_ACROSS * across * rect.width, rect.centery + _Q_DOWN * down * rect.height)
        if is_numbered:
            words = lettering.short(q.item(cell, action))
            text(surface, words, _Q_TEXT * side, ink, best.item(cell, action), _Q_WIDTH * side, center=place)
        else:
            shapes.disc(surface, ink, place, _BEST_DOT * rect.width)


def _draw_triangles(surface: pygame.Surface, rect: pygame.Rect, colours: list[Colour]) -> None:
    clockwise = (rect.topleft, rect.topright, rect.bottomright, rect.bottomleft, rect.topleft)
    for action, colour in enumerate(colours):
        pygame.draw.polygon(surface, colour, [rect.center, clockwise[action], clockwise[action + 1]])
    pygame.draw.aaline(surface, style.WHITE, rect.topleft, rect.bottomright)
    pygame.draw.aaline(surface, style.WHITE, rect.topright, rect.bottomleft)


def _draw_arrows(
    surface: pygame.Surface, camera: Camera, overlay: Overlay, states: Ints, inks: _Inks, at_rim: bool
) -> None:
    arrows = overlay.arrows(states)
    if arrows is None:
        return
    side = int(camera.side)
    sprites = []
    corners = camera.panned(0.5 - side / 2, 0.5 - side / 2).centres(states, overlay.grid.width)
    for state, actions, corner in zip(states.tolist(), (arrows @ _ACTION_BITS).tolist(), corners, strict=True):
        if actions:
            sprites.append((_arrows(side, actions, inks[state], at_rim), corner))
    surface.fblits(sprites)


@functools.lru_cache(maxsize=256)
def _arrows(side: int, actions: int, colour: Colour, at_rim: bool) -> pygame.Surface:
    """An arrow for each bit of `actions`. Those `at_rim` leave the middle clear for a number."""
    if at_rim:
        shape = _AT_RIM
    elif actions.bit_count() == 1:
        shape = _ALONE
    else:
        shape = _AMONG_OTHERS

    def paint(large: pygame.Surface) -> None:
        for bit, (down, across) in zip(_ACTION_BITS, MOVES, strict=True):
            if actions & bit:
                _paint_arrow(large, colour, shape, pygame.Vector2(across, down))

    sprite = shapes.sprite(side, side, paint, colour)
    sprite.set_alpha(255, pygame.RLEACCEL)  # It is mostly clear, and is then copied several times as fast.
    return sprite


def _paint_arrow(cell: pygame.Surface, colour: Colour, shape: _Arrow, direction: pygame.Vector2) -> None:
    side = cell.get_width()
    middle = pygame.Vector2(side / 2, side / 2)
    outward = direction * side
    neck = middle + outward * shape.neck
    wing = outward.rotate(90) * shape.wing
    pygame.draw.polygon(cell, colour, [middle + outward * shape.tip, neck + wing, neck - wing])
    if shape.tail is not None:
        pygame.draw.line(cell, colour, middle + outward * shape.tail, neck, max(int(_SHAFT_WIDTH * side), 1))
