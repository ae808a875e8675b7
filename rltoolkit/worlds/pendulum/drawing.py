"""Pictures of the cart and pole."""

import functools
import math
from dataclasses import dataclass
from typing import Self

import pygame

from rltoolkit.core.arrays import Floats
from rltoolkit.drawing import shapes, style
from rltoolkit.drawing.shapes import Point
from rltoolkit.drawing.style import text
from rltoolkit.worlds.pendulum.physics import Pendulum

_GHOST = style.mix(style.PINK, style.WHITE, 0.35)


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
        scale, tall = 0.42 * width / physics.x_limit, min(0.54 * height, 0.4 * width)
        return cls(width / 2, 0.86 * height, scale, min(max(2 * physics.half_length * scale, 0.85 * tall), 1.05 * tall))

    def pivot(self, x: float) -> Point:
        return self.middle + min(max(x * self.scale, -1e4), 1e4), self.ground - 0.25 * self.pole

    def along(self, pivot: Point, angle: float, share: float = 1.0) -> Point:
        return pivot[0] + share * self.pole * math.sin(angle), pivot[1] - share * self.pole * math.cos(angle)


def draw(surface: pygame.Surface, physics: Pendulum, state: Floats, force: float, ghost: Floats | None = None) -> None:
    """The cart, the pole, the force and the limits. A `ghost` state stands on a second track just behind."""
    scene = Scene.of(physics, surface.get_size())
    surface.blit(_background(physics, surface.get_size(), surface.get_bitsize()), (0, 0))
    x, _, angle, _ = state.tolist()
    if ghost is not None:
        left, top = scene.pivot(ghost[0])
        surface.fill(_GHOST, (0, scene.ground - 0.1 * scene.pole, surface.get_width(), 1))
        _draw_cart(surface, scene, (left + 0.3 * scene.pole, top - 0.1 * scene.pole), ghost[2], _GHOST, _GHOST)
    pivot = scene.pivot(x)
    for sign in (-1, 1):
        pygame.draw.aaline(surface, style.RULE, pivot, scene.along(pivot, sign * physics.angle_limit, 1.06))
    failed = abs(x) > physics.x_limit or abs(angle) > physics.angle_limit
    _draw_cart(surface, scene, pivot, angle, style.WALL, style.RED if failed else style.AMBER)
    if force:
        direction, y = math.copysign(1, force), pivot[1] + 0.08 * scene.pole
        tip = pivot[0] - direction * 0.29 * scene.pole
        shapes.arrow(
            surface, style.BLUE, (tip - 0.3 * scene.pole * force / physics.force, y), (tip, y), scene.pole / 36
        )


def _draw_cart(
    surface: pygame.Surface, scene: Scene, pivot: Point, angle: float, body: style.Colour, pole: style.Colour
) -> None:
    cart, tip = _cart(round(scene.pole), body), scene.along(pivot, angle)
    surface.blit(cart, (round(pivot[0] - cart.get_width() / 2), round(pivot[1])))
    shapes.line(surface, pole, pivot, tip, scene.pole / 20)
    for colour, centre, radius in ((pole, tip, 1 / 24), (body, pivot, 1 / 20), (style.WHITE, pivot, 1 / 60)):
        shapes.disc(surface, colour, centre, scene.pole * radius)


@functools.lru_cache(maxsize=8)
def _cart(pole: int, colour: style.Colour) -> pygame.Surface:
    def paint(large: pygame.Surface) -> None:
        width, height = large.get_size()
        pygame.draw.rect(large, colour, (0, 0, width, 0.72 * height), border_radius=height // 7)
        for across in (0.24, 0.76):
            for paint, radius in ((style.WHITE, 0.29), (colour, 0.24), (style.WHITE, 0.08)):
                pygame.draw.circle(large, paint, (across * width, 0.76 * height), radius * height)

    return shapes.sprite(0.52 * pole, 0.25 * pole, paint, colour)


@functools.lru_cache(maxsize=8)
def _background(physics: Pendulum, size: tuple[int, int], depth: int) -> pygame.Surface:
    """In the layout of the surface that it goes on, so that drawing it is a plain copy."""
    surface = pygame.image.frombytes(bytes(3 * size[0] * size[1]), size, "RGB") if depth == 24 else pygame.Surface(size)
    scene = Scene.of(physics, size)
    surface.fill(style.WHITE)
    surface.fill(style.PAPER, (0, scene.ground, size[0], size[1]))
    surface.fill(style.WALL, (0, scene.ground, size[0], 2))
    for share in (-1, -0.5, 0, 0.5, 1):
        x, limit = scene.pivot(share * physics.x_limit)[0], abs(share) == 1
        surface.fill(
            style.RED if limit else style.MUTED,
            (x - limit, scene.ground - 0.3 * scene.pole * limit, 1 + 2 * limit, 0.3 * scene.pole * limit + 8),
        )
        label = f"{share * physics.x_limit:g} m".replace("-", "−")
        text(
            surface, label, max(scene.pole / 13, 10), style.RED if limit else style.MUTED, midtop=(x, scene.ground + 11)
        )
    return surface
