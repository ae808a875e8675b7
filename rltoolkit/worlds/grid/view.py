"""A grid world in the viewer: layers of what the agent knows, the robot's walk, a camera and an editor."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import pygame

from rltoolkit.drawing import charts, style
from rltoolkit.drawing.run import Env, Knowledge, Run
from rltoolkit.drawing.shapes import Point
from rltoolkit.drawing.view import Button, View
from rltoolkit.worlds.grid import editing
from rltoolkit.worlds.grid.picture.camera import Camera
from rltoolkit.worlds.grid.picture.cells import draw_cells
from rltoolkit.worlds.grid.picture.marks import NUMBERS_FROM
from rltoolkit.worlds.grid.picture.overlay import Overlay
from rltoolkit.worlds.grid.picture.robot import draw_robot, draw_walk
from rltoolkit.worlds.grid.rules import Grid

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_VALUES = "values"
_Q_VALUES = "q-values"
_POLICY = "policy"
_MAP = "map"
_ACTION_KEYS = {pygame.K_UP: 0, pygame.K_RIGHT: 1, pygame.K_DOWN: 2, pygame.K_LEFT: 3}

# The robot is fast enough to cross the map in a few seconds, and takes at least this many steps a second.
_CROSSING_SECONDS = 4
_SLOWEST_RATE = 2.5

# Pixels.
_MARGIN = 12
_BOTTOM_MARGIN = 4
_LARGEST_ZOOMED_CELL = 240
# Pixels, at a `unit` of 1.
_LEGEND_WIDTH = 380
_LEGEND_HEIGHT = 34
# For each click of the wheel.
_ZOOM = 1.25

# Beside a value the robot keeps this share of a cell toward a corner, and among Q-values it shrinks to this share.
_ASIDE = 0.27
_AMONG_Q_VALUES = 0.6


class GridView(View):
    keys = (
        ("↑ → ↓ ←", "move, when you play"),
        ("V", "values, Q-values, policy or map"),
        ("1-5, click", "wall, +1, −1, start or pan"),
        ("D  L  W", "raise discount, slip, step reward (Shift lowers)"),
        ("M", "save the map"),
        ("Wheel, right drag, F", "zoom, pan, fit"),
    )
    single_keys = editing.SINGLE_KEYS
    layers = (_VALUES, _Q_VALUES, _POLICY, _MAP)
    turn_based = True

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.rate = max(_SLOWEST_RATE, max(self.grid.cells.shape) / _CROSSING_SECONDS)
        self._editor = editing.Editor(run)
        self._size = (1, 1)
        self._moved_camera: Camera | None = None
        # Each of these two is kept until what it was made for changes.
        self._overlay = Overlay(self.grid)
        self._overlay_made_for: object = None
        self._cells = pygame.Surface(self._size)
        self._cells_made_for: object = None

    @property
    def grid(self) -> Grid:
        return editing.grid_of(self.run.env)

    @property
    def camera(self) -> Camera:
        return self._moved_camera or self._fitted_camera()

    def draw(self, surface: pygame.Surface, unit: float) -> None:
        width, height = surface.get_size()
        foot = max(height - round(_LEGEND_HEIGHT * unit), 1)
        area = surface.subsurface(0, 0, width, foot)
        self._size = area.get_size()
        self._update_overlay()
        self._draw_cells(area)
        surface.fill(style.WHITE, (0, foot, width, height))
        if self._overlay.values is not None:
            legend_width = min(_LEGEND_WIDTH * unit, width)
            legend = pygame.Rect((width - legend_width) / 2, foot, legend_width, _LEGEND_HEIGHT * unit)
            charts.legend(surface, legend, *self._overlay.range, unit)
        if self.run.episode.steps:
            self._draw_robot(area)

    def handle(self, event: pygame.Event) -> None:
        if event.type == pygame.KEYDOWN:
            self._press(event.key, shifted=bool(event.mod & pygame.KMOD_SHIFT))
        elif event.type == pygame.MOUSEWHEEL:
            self._zoom(event.pos, event.y)
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            self._editor.click(*self.camera.cell_at(event.pos))
        elif event.type == pygame.MOUSEMOTION:
            left_button, *other_buttons = event.buttons
            if any(other_buttons) or (left_button and self._editor.tool == editing.PAN):
                self._moved_camera = self.camera.panned(*event.rel)
            elif left_button:
                self._editor.drag(*self.camera.cell_at(event.pos))

    def buttons(self) -> list[list[Button]]:
        layers = [Button(name.capitalize(), partial(self._show, name), lit=name == self.layer) for name in self.layers]
        return [layers, *self._editor.buttons()]

    def action_for(self, key: int) -> int | None:
        return _ACTION_KEYS.get(key)

    @staticmethod
    def plot_values(ax: "Axes", world: Env, knowledge: Knowledge) -> None:
        from rltoolkit.worlds.grid.picture import plots  # Matplotlib is slow to import.

        plots.values(ax, editing.grid_of(world), knowledge)

    @staticmethod
    def plot_policy(ax: "Axes", world: Env, knowledge: Knowledge) -> None:
        from rltoolkit.worlds.grid.picture import plots

        plots.policy(ax, editing.grid_of(world), knowledge)

    def _show(self, layer: str) -> None:
        self.layer = layer

    def _press(self, key: int, shifted: bool) -> None:
        if key == pygame.K_v:
            following = (self.layers.index(self.layer) + 1) % len(self.layers)
            self._show(self.layers[following])
        elif key == pygame.K_q and self.layer == _Q_VALUES:
            self._show(_VALUES)
        elif key == pygame.K_q:
            self._show(_Q_VALUES)
        elif key == pygame.K_f:
            self._moved_camera = None
        else:
            self._editor.press(key, shifted)

    def _fitted_camera(self) -> Camera:
        width, height = self._size
        room = (width - 2 * _MARGIN, height - _MARGIN - _BOTTOM_MARGIN)
        return Camera.fitting(self.grid, room, largest=height / 2).panned(_MARGIN, _MARGIN)

    def _zoom(self, about: Point, clicks: float) -> None:
        fitted = self._fitted_camera().side
        side = min(self.camera.side * _ZOOM**clicks, _LARGEST_ZOOMED_CELL)
        if side > fitted:
            self._moved_camera = self.camera.zoomed(about, side)
        else:
            self._moved_camera = None

    def _update_overlay(self) -> None:
        wanted = (self.run.knowledge, self.grid, self.layer)
        if self._overlay_made_for == wanted:
            return
        if self.layer == _MAP:
            self._overlay = Overlay(self.grid)
        elif self.layer == _POLICY:
            self._overlay = replace(Overlay.of(self.grid, self.run.knowledge), values=None)
        else:
            self._overlay = Overlay.of(self.grid, self.run.knowledge)
        self._overlay_made_for = wanted

    def _draw_cells(self, area: pygame.Surface) -> None:
        wanted = (self._overlay, self.camera, self._size)
        if self._cells_made_for != wanted:
            self._cells = area.copy()
            draw_cells(self._cells, self.camera, self._overlay, triangles=self.layer == _Q_VALUES)
            self._cells_made_for = wanted
        area.blit(self._cells, (0, 0))

    def _draw_robot(self, area: pygame.Surface) -> None:
        camera = self.camera
        aside = 0.0
        scale = 1.0
        if self.layer == _Q_VALUES:
            scale = _AMONG_Q_VALUES
        elif self.layer == _VALUES and camera.side >= NUMBERS_FROM:
            aside = _ASIDE
            scale = 1 - _ASIDE
        place = draw_walk(area, camera, self.grid, self.run, self.rate, aside)
        draw_robot(area, place, scale * camera.side)
