"""The robot, and its walk: the move under way, the trail behind it, and a slip."""

import functools
import itertools
import math
from typing import NamedTuple

import pygame
from pygame import Vector2

from rltoolkit.drawing import lettering, shapes, style
from rltoolkit.drawing.run import Run
from rltoolkit.drawing.shapes import Point
from rltoolkit.worlds.grid.picture.camera import Camera
from rltoolkit.worlds.grid.rules import MOVES, Cell, Grid

# The robot takes the first share of a cell's side or, to stay visible in a small cell, up to the second.
_ROBOT = 0.46
_SMALL_ROBOT = 0.9
# Pixels.
_VISIBLE_ROBOT = 20
_SMALLEST_ROBOT = 11
# Rounded blocks, in hundredths of its size: colour, (left, top, width, height), and the corners' radius.
_BLOCKS = (
    (style.INK, (47, 8, 6, 16), 0),  # The aerial,
    (style.INK, (42, 0, 16, 16), 8),  # and its knob.
    (style.INK, (0, 44, 100, 26), 7),  # The ears.
    (style.INK, (7, 21, 86, 72), 22),  # The head,
    (style.AMBER, (12, 26, 76, 62), 18),  # and the face.
    (style.INK, (27, 44, 16, 18), 8),  # The eyes,
    (style.INK, (57, 44, 16, 18), 8),
    (style.WHITE, (35, 47, 5, 6), 3),  # and their glints.
    (style.WHITE, (65, 47, 5, 6), 3),
    (style.INK, (39, 71, 22, 5), 3),  # The mouth.
)

# The trail holds the steps of the last few seconds, and at least this many.
_TRAIL_SECONDS = 3
_SHORTEST_TRAIL = 12
# The robot moves for a share of each step's time and then stands. From this many steps a second, that would flicker.
_MOVING_SHARE = 0.7
_GLIDING_RATE = 8

# Shares of a cell's side.
_BUMP = 0.14
_TRAIL_WIDTH = 1 / 36
_TRAIL_DOT = 1 / 26
_INTENT_LENGTH = 0.26
_INTENT_WIDTH = 1 / 30
_TAG_DROP = 0.18
_TAG_WIDTH = 0.42
_TAG_HEIGHT = 0.14
_TAG_TEXT = 0.085
# A longer jump is a teleport or a fall, and leaves no trail.
_LONGEST_STRIDE = 3.5
# Pixels.
_THINNEST_LINE = 2
_TAG_FROM = 120
_TRAIL_DOTS_FROM = 12
_SLIPS_ABOVE = 14


class Manner(NamedTuple):
    """How the robot keeps clear of what is written on the cells.

    Attributes:
        aside: How far down and left of a cell's middle it stands, in cells.
        scale: Its size, as a share of the usual one.
        lines: Whether the trail has lines between its dots.
    """

    aside: float
    scale: float
    lines: bool = True


IN_THE_MIDDLE = Manner(0.0, 1.0)
IN_A_CORNER = Manner(0.33, 0.68)
# Any line from one cell to the next would run through two of their Q-values.
AMONG_Q_VALUES = Manner(0.0, 0.46, lines=False)


def draw_robot(surface: pygame.Surface, centre: Point, side: float, scale: float = 1.0) -> None:
    """At the size for a cell of this side, times `scale`."""
    size = max(scale * max(_ROBOT * side, min(_SMALL_ROBOT * side, _VISIBLE_ROBOT)), _SMALLEST_ROBOT)
    picture = _robot(round(size))
    surface.blit(picture, picture.get_rect(center=(round(centre[0]), round(centre[1]))))


def standing(camera: Camera, grid: Grid, state: int, manner: Manner) -> tuple[Vector2, float]:
    """Its place in a cell, and its scale. In an exit it always stands aside, so that the payout can be read."""
    if grid.cells.item(state) == Cell.EXIT:
        manner = IN_A_CORNER
    row, column = divmod(state, grid.width)
    return Vector2(camera.centre(row + manner.aside, column - manner.aside)), manner.scale


def draw_walk(surface: pygame.Surface, camera: Camera, grid: Grid, run: Run, rate: float, manner: Manner) -> None:
    """The robot, part of the way through its latest step, and its trail, at `rate` steps a second."""
    steps = list(run.episode.steps)[-max(_SHORTEST_TRAIL, int(_TRAIL_SECONDS * rate)) :]
    points, scales = zip(*(standing(camera, grid, step.observation, manner) for step in steps), strict=True)
    if len(steps) == 1:
        draw_robot(surface, points[0], camera.side, scales[0])
        return
    state = steps[-2].observation
    action = steps[-1].action
    next_state = steps[-1].observation
    down, across = MOVES[action]
    heading = Vector2(across, down)
    time, distance = _progress(run.phase, rate)
    robot = points[-2].lerp(points[-1], distance)
    if next_state == state and grid.cells.flat[state] != Cell.EXIT:
        robot += heading * _BUMP * camera.side * math.sin(math.pi * time)
    _draw_trail(surface, [*points[:-1], robot], camera.side, manner.lines)
    if grid.slip and next_state != grid.intended(state, action) and camera.side > _SLIPS_ABOVE:
        _draw_slip(surface, standing(camera, grid, state, IN_A_CORNER)[0], heading, camera.side)
    draw_robot(surface, robot, camera.side, pygame.math.lerp(scales[-2], scales[-1], distance))


def _progress(phase: float, rate: float) -> tuple[float, float]:
    """The shares of a move's time and of its distance that are behind the robot."""
    if rate >= _GLIDING_RATE:
        time = min(phase, 1)
        return time, time
    time = min(phase / _MOVING_SHARE, 1)
    smoothstep = time * time * (3 - 2 * time)
    return time, smoothstep


def _draw_trail(surface: pygame.Surface, points: list[Vector2], side: float, lines: bool) -> None:
    in_sight = surface.get_rect().inflate(side, side)
    for start, end in itertools.pairwise(points):
        if not in_sight.collidepoint(start):
            continue
        if lines and start.distance_to(end) < _LONGEST_STRIDE * side:
            shapes.line(surface, style.AMBER, start, end, max(_TRAIL_WIDTH * side, _THINNEST_LINE))
        if side >= _TRAIL_DOTS_FROM:
            shapes.disc(surface, style.AMBER, start, _TRAIL_DOT * side)


def _draw_slip(surface: pygame.Surface, corner: Vector2, heading: Vector2, side: float) -> None:
    """An arrow the way that it meant to go, and a tag. They keep to the corner of the cell, where no number is."""
    reach = heading * _INTENT_LENGTH * side / 2
    shapes.arrow(surface, style.RED, corner - reach, corner + reach, max(_INTENT_WIDTH * side, _THINNEST_LINE))
    if side < _TAG_FROM:
        return
    tag = pygame.Rect(0, 0, _TAG_WIDTH * side, _TAG_HEIGHT * side)
    tag.midtop = (corner.x, corner.y + _TAG_DROP * side)
    tag.clamp_ip(surface.get_rect())
    shapes.box(surface, tag, style.RED, None, tag.height / 2)
    lettering.text(surface, "slipped", _TAG_TEXT * side, style.WHITE, bold=True, center=tag.center)


@functools.lru_cache(maxsize=16)
def _robot(size: int) -> pygame.Surface:
    def paint(large: pygame.Surface) -> None:
        hundredth = large.get_width() / 100
        for colour, box, radius in _BLOCKS:
            rect = [length * hundredth for length in box]
            pygame.draw.rect(large, colour, rect, border_radius=int(radius * hundredth))

    return shapes.sprite(size, size, paint, style.INK)
