"""The picture that a grid world renders."""

import weakref

import pygame

from rltoolkit.drawing import style
from rltoolkit.worlds.grid.picture.camera import Camera
from rltoolkit.worlds.grid.picture.cells import draw_cells
from rltoolkit.worlds.grid.picture.overlay import Overlay
from rltoolkit.worlds.grid.picture.robot import IN_THE_MIDDLE, draw_robot, standing
from rltoolkit.worlds.grid.rules import Grid

_backgrounds: weakref.WeakKeyDictionary[Grid, pygame.Surface] = weakref.WeakKeyDictionary()


def draw(surface: pygame.Surface, grid: Grid, state: int | None) -> None:
    """The plain world, with the robot in `state`."""
    camera = Camera.fitting(grid, surface.get_size())
    background = _backgrounds.get(grid)
    if background is None or background.get_size() != surface.get_size():
        background = surface.copy()
        background.fill(style.WHITE)
        draw_cells(background, camera, Overlay(grid))
        _backgrounds[grid] = background
    surface.blit(background, (0, 0))
    if state is not None:
        place, scale = standing(camera, grid, state, IN_THE_MIDDLE)
        draw_robot(surface, place, camera.side, scale)
