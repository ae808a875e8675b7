"""A grid world in the viewer: layers of what the agent knows, the robot's walk, a camera and an editor."""

from functools import partial
from typing import TYPE_CHECKING

import pygame

from rltoolkit.drawing.backdrop import Backdrop
from rltoolkit.drawing.run import Env, Knowledge, Run
from rltoolkit.drawing.shapes import Point
from rltoolkit.drawing.view import Button, View
from rltoolkit.worlds.grid import editing
from rltoolkit.worlds.grid.picture import robot
from rltoolkit.worlds.grid.picture.camera import Camera
from rltoolkit.worlds.grid.picture.cells import draw_cells
from rltoolkit.worlds.grid.picture.marks import MAP, NUMBERS_FROM, POLICY, Q_VALUES, VALUES
from rltoolkit.worlds.grid.picture.overlay import Overlay
from rltoolkit.worlds.grid.picture.scale import Frame, draw_scales
from rltoolkit.worlds.grid.rules import Cell, Grid

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ACTION_KEYS = {pygame.K_UP: 0, pygame.K_RIGHT: 1, pygame.K_DOWN: 2, pygame.K_LEFT: 3}

# The robot is fast enough to cross the map in a few seconds, and takes at least this many steps a second.
_CROSSING_SECONDS = 4
_SLOWEST_RATE = 2.5

# Pixels.
_LARGEST_ZOOMED_CELL = 240
# For each click of the wheel.
_ZOOM = 1.25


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
    layers = (VALUES, Q_VALUES, POLICY, MAP)
    turn_based = True

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.rate = max(_SLOWEST_RATE, max(self.grid.cells.shape) / _CROSSING_SECONDS)
        self._editor = editing.Editor(run)
        self._frame = Frame(pygame.Rect(0, 0, 1, 1), is_upright=True, has_ticks=False)
        self._moved_camera: Camera | None = None
        self._backdrop = Backdrop(run)
        self._overlay = Overlay(self.grid)
        self._overlay_made_for: object = None

    @property
    def grid(self) -> Grid:
        return editing.grid_of(self.run.env)

    @property
    def camera(self) -> Camera:
        return self._moved_camera or self._fitted_camera()

    @property
    def aspect(self) -> float:
        return self.grid.width / self.grid.height

    def own_range(self) -> tuple[float, float] | None:
        self._update_overlay()
        if self._overlay.values is None:
            return None
        return self._overlay.own_range

    def draw(self, surface: pygame.Surface, unit: float) -> None:
        self._frame = Frame.within(surface.get_size(), self.grid, unit)
        self._update_overlay()
        chosen = (self.grid, self.layer, self.camera, unit)
        self._backdrop.draw(surface, partial(self._paint, unit=unit), chosen, self._overlay)
        cells = self._frame.cells.clip(surface.get_rect())
        if self.run.episode.steps and cells:
            camera = self.camera.panned(-cells.x, -cells.y)
            robot.draw_walk(surface.subsurface(cells), camera, self.grid, self.run, self.rate, self._manner())

    def handle(self, event: pygame.Event) -> None:
        if event.type == pygame.KEYDOWN:
            self._press(event.key, shifted=bool(event.mod & pygame.KMOD_SHIFT))
        elif event.type == pygame.MOUSEWHEEL:
            self._zoom(event.pos, event.y)
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            self._editor.click(*self._cell_at(event.pos))
        elif event.type == pygame.MOUSEMOTION:
            left_button, *other_buttons = event.buttons
            if any(other_buttons) or (left_button and self._editor.tool == editing.PAN):
                self._moved_camera = self.camera.panned(*event.rel)
            elif left_button:
                self._editor.drag(*self._cell_at(event.pos))

    def state_at(self, pixel: tuple[float, float]) -> int | None:
        grid = self.grid
        row, column = self._cell_at(pixel)
        if 0 <= row < grid.height and 0 <= column < grid.width and grid.cells[row, column] != Cell.WALL:
            return row * grid.width + column
        return None

    def place_of(self, state: int) -> pygame.Rect | None:
        rect = self.camera.rect(*divmod(state, self.grid.width))
        rect.size = (max(rect.width, 1), max(rect.height, 1))
        return rect.clip(self._frame.cells) or None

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
        elif key == pygame.K_q and self.layer == Q_VALUES:
            self._show(VALUES)
        elif key == pygame.K_q:
            self._show(Q_VALUES)
        elif key == pygame.K_f:
            self._moved_camera = None
        else:
            self._editor.press(key, shifted)

    def _cell_at(self, pixel: Point) -> tuple[int, int]:
        """Its row and column. What lies under the scales counts as off the map."""
        if not self._frame.cells.collidepoint(pixel):
            return -1, -1
        return self.camera.cell_at(pixel)

    def _fitted_camera(self) -> Camera:
        room = self._frame.cells
        return Camera.fitting(self.grid, room.size).panned(*room.topleft)

    def _zoom(self, about: Point, clicks: float) -> None:
        fitted = self._fitted_camera().side
        side = min(self.camera.side * _ZOOM**clicks, _LARGEST_ZOOMED_CELL)
        if side > fitted:
            self._moved_camera = self.camera.zoomed(about, side)
        else:
            self._moved_camera = None

    def _update_overlay(self) -> None:
        wanted = (self.run.knowledge, self.grid, self.run.value_range, self.layer == MAP)
        if self._overlay_made_for == wanted:
            return
        if self.layer == MAP:
            self._overlay = Overlay(self.grid)
        else:
            self._overlay = Overlay(self.grid, self.run.knowledge, self.run.value_range)
        self._overlay_made_for = wanted

    def _paint(self, surface: pygame.Surface, unit: float) -> None:
        """All but the robot and its trail."""
        cells = self._frame.cells.clip(surface.get_rect())
        if cells:
            camera = self.camera.panned(-cells.x, -cells.y)
            draw_cells(surface.subsurface(cells), camera, self._overlay, self.layer or VALUES)
        draw_scales(surface, self._frame, self.camera, self._overlay, unit)

    def _manner(self) -> robot.Manner:
        if self.layer == MAP or self.camera.side < NUMBERS_FROM:
            return robot.IN_THE_MIDDLE
        if self.layer == Q_VALUES and self._overlay.q_values is not None:
            return robot.AMONG_Q_VALUES
        return robot.IN_A_CORNER
