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

_GHOST_FILL = style.mix(style.PINK, style.WHITE, 0.72)

# The pole's length follows the track's scale only within these shares of the width, so that it stays easy to see.
_POLE_OF_WIDTH = (0.3, 0.5)
# Shares of the picture's width or height, whichever is less.
_MARGIN = 0.04
_LABEL_SIZE = 0.04
# The room that a label needs, in its own size.
_LABEL_WIDTH = 4

# Shares of the pole's length.
_CART_WIDTH = 0.52
_CART_HEIGHT = 0.25
_POLE_WIDTH = 1 / 20
_TIP_RADIUS = 1 / 24
_HINGE_RADIUS = 1 / 20
_PIN_RADIUS = 1 / 60
_LIMIT_LINE = 1.06
_POST_HEIGHT = 0.3
# The ghost is this much stouter all round, so that it still shows when it stands just where the real one does.
_GHOST_RIM = 1 / 26
_GHOST_LINE = 1 / 70
_FORCE_BELOW_PIVOT = 0.08
_FORCE_TIP = 0.29
_FULL_FORCE = 0.3
_FORCE_WIDTH = 1 / 36

# Shares of the cart's height or, for the axles, its width.
_BODY_HEIGHT = 0.72
_CORNER = 1 / 7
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
_SMALLEST_LABEL = 11
_LARGEST_LABEL = 22
_SHORTEST_POLE = 8
_THINNEST_RIM = 3
# A forecast can run off without limit, and pygame's coordinates would overflow.
_FARTHEST = 1e4


@dataclass(frozen=True)
class Scene:
    """Where things go in a picture: the track's middle, pixels to a metre of it, and the sizes of pole and text."""

    middle: float
    ground: float
    scale: float
    pole: float
    label_size: float

    @classmethod
    def of(cls, physics: Pendulum, size: tuple[int, int]) -> Self:
        width, height = size
        margin = _MARGIN * min(size)
        label_size = pygame.math.clamp(_LABEL_SIZE * min(size), _SMALLEST_LABEL, _LARGEST_LABEL)
        ruler = _LABEL_BELOW + label_size
        # How far it reaches from the ground, in poles. One that goes round hangs below.
        above = _CART_HEIGHT + _LIMIT_LINE
        below = (_LIMIT_LINE - _CART_HEIGHT) * physics.goes_round
        room = height - 2 * margin
        wanted = width * pygame.math.clamp(physics.half_length / physics.x_limit, *_POLE_OF_WIDTH)
        pole = max(min(wanted, (room - ruler) / above, room / (above + below)), _SHORTEST_POLE)
        ground = (height + above * pole - max(below * pole, ruler)) / 2
        half_track = width / 2 - margin - max(_CART_WIDTH * pole, _LABEL_WIDTH * label_size) / 2
        return cls(width / 2, ground, max(half_track, 1) / physics.x_limit, pole, label_size)

    def pivot(self, x: float) -> Point:
        offset = min(max(x * self.scale, -_FARTHEST), _FARTHEST)
        return self.middle + offset, self.ground - _CART_HEIGHT * self.pole

    def along(self, pivot: Point, angle: float, share: float = 1.0) -> Point:
        """The point that is this share of the way up a pole."""
        length = share * self.pole
        return pivot[0] + length * math.sin(angle), pivot[1] - length * math.cos(angle)


def draw(surface: pygame.Surface, physics: Pendulum, state: Floats, force: float, ghost: Floats | None = None) -> None:
    """The cart, the pole, the force and the limits. A `ghost` state is an outline behind them."""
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
    """Its silhouette, and then a smaller and paler one, which leaves an outline."""
    x, _, angle, _ = state.tolist()
    pivot = scene.pivot(x)
    tip = scene.along(pivot, angle)
    height = _CART_HEIGHT * scene.pole
    width = _CART_WIDTH * scene.pole
    outer = max(_GHOST_RIM * scene.pole, _THINNEST_RIM)
    inner = outer - max(_GHOST_LINE * scene.pole, 1)
    for colour, rim in ((style.PINK, outer), (_GHOST_FILL, inner)):
        body = pygame.Rect(0, 0, width + 2 * rim, _BODY_HEIGHT * height + 2 * rim)
        body.midtop = (round(pivot[0]), round(pivot[1] - rim))
        shapes.box(surface, body, colour, None, _CORNER * height + rim)
        shapes.line(surface, colour, pivot, tip, _POLE_WIDTH * scene.pole + 2 * rim)
        shapes.disc(surface, colour, tip, _TIP_RADIUS * scene.pole + rim)
        shapes.disc(surface, colour, pivot, _HINGE_RADIUS * scene.pole + rim)
        for across in _AXLES:
            axle = (pivot[0] + (across - 0.5) * width, pivot[1] + _AXLE_DEPTH * height)
            shapes.disc(surface, colour, axle, _WHEEL_RADIUS * height + rim - outer)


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
        pygame.draw.rect(large, colour, (0, 0, width, _BODY_HEIGHT * height), border_radius=int(_CORNER * height))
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
    shares: tuple[float, ...] = (-1, -0.5, 0, 0.5, 1)
    if scene.scale * physics.x_limit / 2 < _LABEL_WIDTH * scene.label_size:
        shares = (-1, 0, 1)
    for share in shares:
        x, _ = scene.pivot(share * physics.x_limit)
        if abs(share) == 1:
            colour = style.RED
            surface.fill(colour, (x - _POST_WIDTH // 2, scene.ground - post, _POST_WIDTH, post + _TICK_LENGTH))
        else:
            colour = style.MUTED
            surface.fill(colour, (x, scene.ground, 1, _TICK_LENGTH))
        label = f"{lettering.number(share * physics.x_limit, 3)} m"
        lettering.text(surface, label, scene.label_size, colour, midtop=(x, scene.ground + _LABEL_BELOW))
    return surface


def _blank(size: tuple[int, int], depth: int) -> pygame.Surface:
    """With the bytes in the order of an array's surface (24 bits deep) or a window's, so a blit is a plain copy."""
    if depth == 24:
        return pygame.image.frombytes(bytes(3 * size[0] * size[1]), size, "RGB")
    return pygame.Surface(size)
