"""Pictures of the cart and pole."""

import functools
import math
from dataclasses import dataclass
from typing import Self

import pygame

from rltoolkit.core.arrays import Floats
from rltoolkit.drawing import lettering, shapes, style
from rltoolkit.drawing.shapes import Point
from rltoolkit.drawing.style import Colour
from rltoolkit.worlds.pendulum.physics import Pendulum

_GHOST = style.mix(style.PINK, style.WHITE, 0.35)

# Shares of the picture's width and height.
_HALF_TRACK = 0.42
_GROUND = 0.86
_POLE_OF_HEIGHT = 0.54
_POLE_OF_WIDTH = 0.4
# A pole that goes round needs as much room below as above.
_RAISED_GROUND = 0.66
_RAISED_POLE_OF_HEIGHT = 0.36
# The pole is drawn to the track's scale only within these shares of its usual length, so that it stays easy to see.
_SHORTEST_POLE = 0.85
_LONGEST_POLE = 1.05

# Shares of the pole's length.
_CART_WIDTH = 0.52
_CART_HEIGHT = 0.25
_POLE_WIDTH = 1 / 20
_TIP_RADIUS = 1 / 24
_HINGE_RADIUS = 1 / 20
_PIN_RADIUS = 1 / 60
_LIMIT_LINE = 1.06
_POST_HEIGHT = 0.3
_GHOST_ASIDE = 0.3
_GHOST_ABOVE = 0.1
_FORCE_BELOW_PIVOT = 0.08
_FORCE_TIP = 0.29
_FULL_FORCE = 0.3
_FORCE_WIDTH = 1 / 36
_LABEL_SIZE = 1 / 13

# Shares of the cart's height or, for the axles, its width.
_BODY_HEIGHT = 0.72
_AXLES = (0.24, 0.76)
_AXLE_DEPTH = 0.76
_WHEEL_GAP_RADIUS = 0.29
_WHEEL_RADIUS = 0.24
_HUB_RADIUS = 0.08

# Pixels.
_GROUND_LINE = 2
_POST_WIDTH = 3
_TICK_LENGTH = 8
_LABEL_BELOW = 11
_SMALLEST_LABEL = 10
# A forecast can run off without limit, and pygame's coordinates would overflow.
_FARTHEST = 1e4


@dataclass(frozen=True)
class Scene:
    """Where things go in a picture: the track's middle, pixels to a metre of it, and the pole's length in pixels."""

    middle: float
    ground: float
    scale: float
    pole: float

    @classmethod
    def of(cls, physics: Pendulum, size: tuple[int, int]) -> Self:
        width, height = size
        scale = _HALF_TRACK * width / physics.x_limit
        ground, pole_of_height = _GROUND, _POLE_OF_HEIGHT
        if physics.goes_round:
            ground, pole_of_height = _RAISED_GROUND, _RAISED_POLE_OF_HEIGHT
        usual = min(pole_of_height * height, _POLE_OF_WIDTH * width)
        pole = pygame.math.clamp(2 * physics.half_length * scale, _SHORTEST_POLE * usual, _LONGEST_POLE * usual)
        return cls(width / 2, ground * height, scale, pole)

    def pivot(self, x: float) -> Point:
        offset = min(max(x * self.scale, -_FARTHEST), _FARTHEST)
        return self.middle + offset, self.ground - _CART_HEIGHT * self.pole

    def along(self, pivot: Point, angle: float, share: float = 1.0) -> Point:
        """The point that is this share of the way up a pole."""
        length = share * self.pole
        return pivot[0] + length * math.sin(angle), pivot[1] - length * math.cos(angle)


def draw(surface: pygame.Surface, physics: Pendulum, state: Floats, force: float, ghost: Floats | None = None) -> None:
    """The cart, the pole, the force and the limits. A `ghost` state stands on a second track just behind."""
    scene = Scene.of(physics, surface.get_size())
    surface.blit(_background(physics, surface.get_size(), surface.get_bitsize()), (0, 0))
    if ghost is not None:
        _draw_ghost(surface, scene, ghost)
    x, _, angle, _ = state.tolist()
    pivot = scene.pivot(x)
    if physics.angle_limit < math.pi:
        for limit in (-physics.angle_limit, physics.angle_limit):
            pygame.draw.aaline(surface, style.RULE, pivot, scene.along(pivot, limit, _LIMIT_LINE))
    pole_colour = style.AMBER
    if abs(x) > physics.x_limit or abs(angle) > physics.angle_limit:
        pole_colour = style.RED
    _draw_cart(surface, scene, pivot, angle, style.WALL, pole_colour)
    if force:
        y = pivot[1] + _FORCE_BELOW_PIVOT * scene.pole
        tip = pivot[0] - math.copysign(_FORCE_TIP, force) * scene.pole
        tail = tip - _FULL_FORCE * scene.pole * force / physics.force
        shapes.arrow(surface, style.BLUE, (tail, y), (tip, y), _FORCE_WIDTH * scene.pole)


def _draw_ghost(surface: pygame.Surface, scene: Scene, state: Floats) -> None:
    x, _, angle, _ = state.tolist()
    left, top = scene.pivot(x)
    lift = _GHOST_ABOVE * scene.pole
    surface.fill(_GHOST, (0, scene.ground - lift, surface.get_width(), 1))
    _draw_cart(surface, scene, (left + _GHOST_ASIDE * scene.pole, top - lift), angle, _GHOST, _GHOST)


def _draw_cart(surface: pygame.Surface, scene: Scene, pivot: Point, angle: float, body: Colour, pole: Colour) -> None:
    cart = _cart(round(scene.pole), body)
    surface.blit(cart, (round(pivot[0] - cart.get_width() / 2), round(pivot[1])))
    tip = scene.along(pivot, angle)
    shapes.line(surface, pole, pivot, tip, _POLE_WIDTH * scene.pole)
    shapes.disc(surface, pole, tip, _TIP_RADIUS * scene.pole)
    shapes.disc(surface, body, pivot, _HINGE_RADIUS * scene.pole)
    shapes.disc(surface, style.WHITE, pivot, _PIN_RADIUS * scene.pole)


@functools.lru_cache(maxsize=8)
def _cart(pole: int, colour: Colour) -> pygame.Surface:
    def paint(large: pygame.Surface) -> None:
        width, height = large.get_size()
        pygame.draw.rect(large, colour, (0, 0, width, _BODY_HEIGHT * height), border_radius=height // 7)
        for across in _AXLES:
            axle = (across * width, _AXLE_DEPTH * height)
            pygame.draw.circle(large, style.WHITE, axle, _WHEEL_GAP_RADIUS * height)
            pygame.draw.circle(large, colour, axle, _WHEEL_RADIUS * height)
            pygame.draw.circle(large, style.WHITE, axle, _HUB_RADIUS * height)

    return shapes.sprite(_CART_WIDTH * pole, _CART_HEIGHT * pole, paint, colour)


@functools.lru_cache(maxsize=8)
def _background(physics: Pendulum, size: tuple[int, int], depth: int) -> pygame.Surface:
    """The ground, with a ruler and a post at each end of the track."""
    width, height = size
    scene = Scene.of(physics, size)
    surface = _blank(size, depth)
    surface.fill(style.WHITE)
    surface.fill(style.PAPER, (0, scene.ground, width, height))
    surface.fill(style.WALL, (0, scene.ground, width, _GROUND_LINE))
    post = _POST_HEIGHT * scene.pole
    label_size = max(_LABEL_SIZE * scene.pole, _SMALLEST_LABEL)
    for share in (-1, -0.5, 0, 0.5, 1):
        x, _ = scene.pivot(share * physics.x_limit)
        if abs(share) == 1:
            colour = style.RED
            surface.fill(colour, (x - _POST_WIDTH // 2, scene.ground - post, _POST_WIDTH, post + _TICK_LENGTH))
        else:
            colour = style.MUTED
            surface.fill(colour, (x, scene.ground, 1, _TICK_LENGTH))
        label = lettering.true_minus(f"{share * physics.x_limit:g} m")
        lettering.text(surface, label, label_size, colour, midtop=(x, scene.ground + _LABEL_BELOW))
    return surface


def _blank(size: tuple[int, int], depth: int) -> pygame.Surface:
    """With the bytes in the order of an array's surface (24 bits deep) or a window's, so a blit is a plain copy."""
    if depth == 24:
        return pygame.image.frombytes(bytes(3 * size[0] * size[1]), size, "RGB")
    return pygame.Surface(size)
