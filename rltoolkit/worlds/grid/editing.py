"""Changing a grid world while it is watched: its cells with the mouse, and its rules a notch at a time."""

import copy
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
import pygame

from rltoolkit.drawing import lettering
from rltoolkit.drawing.run import Env, ResetOptions, Run
from rltoolkit.drawing.view import Button
from rltoolkit.files import output
from rltoolkit.worlds.grid import building
from rltoolkit.worlds.grid.env import GridWorld
from rltoolkit.worlds.grid.rules import Cell, Grid


class _Brush(NamedTuple):
    kind: Cell
    payout: float = 0.0


WALL = "Wall"
PAN = "Pan"
_BRUSHES = {
    WALL: _Brush(Cell.WALL),
    "+1": _Brush(Cell.EXIT, 1.0),
    "−1": _Brush(Cell.EXIT, -1.0),
    "Start": _Brush(Cell.START),
}
_ERASER = _Brush(Cell.FREE)
_TOOL_KEYS = dict(enumerate([*_BRUSHES, PAN], start=pygame.K_1))
# A map with more cells than this begins with the tool for panning: they are too small to aim at.
_MOST_CELLS_TO_PAINT = 10_000

_NOTCHES: dict[str, tuple[float, ...]] = {
    "discount": (0, 0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99, 0.999, 1),
    "slip": (0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1),
    "step_reward": (-2, -1, -0.5, -0.2, -0.1, -0.04, -0.02, -0.01, 0, 0.01, 0.1),
}
# A rule this near to a notch is at it.
_ROUNDING = 1e-12
_RULE_KEYS = {pygame.K_d: "discount", pygame.K_l: "slip", pygame.K_w: "step_reward"}
_SAVE_KEY = pygame.K_m
SINGLE_KEYS = (*_RULE_KEYS, _SAVE_KEY)


def grid_of(env: Env) -> Grid:
    return cast(GridWorld, env.unwrapped).grid


class Editor:
    """`tool` is what a click does."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._brush: _Brush | None = None
        self.tool = WALL
        if self._grid.cells.size > _MOST_CELLS_TO_PAINT:
            self.tool = PAN

    def buttons(self) -> list[list[Button]]:
        rows = [[Button(tool, partial(self._choose, tool), lit=tool == self.tool) for tool in _TOOL_KEYS.values()]]
        for rule in _NOTCHES:
            name = rule.replace("_", " ").capitalize()
            label = Button(lettering.true_minus(f"{name}  {getattr(self._grid, rule):g}"))
            rows.append([label, Button("−", partial(self._lower, rule)), Button("+", partial(self._raise, rule))])
        return rows

    def press(self, key: int, shifted: bool) -> None:
        if key in _RULE_KEYS and shifted:
            self._lower(_RULE_KEYS[key])
        elif key in _RULE_KEYS:
            self._raise(_RULE_KEYS[key])
        elif key in _TOOL_KEYS:
            self._choose(_TOOL_KEYS[key])
        elif key == _SAVE_KEY:
            path = output.writable(output.unused(Path("world.toml")))
            building.save_world(self._grid, path)
            self._run.say(f"Saved {path}")

    def click(self, row: int, column: int) -> None:
        """Put the tool's kind of cell there, or clear it if it is there already."""
        there = self._at(row, column)
        if there is None or self.tool == PAN:
            return
        self._brush = _BRUSHES[self.tool]
        if there == self._brush:
            self._brush = _ERASER
        self._paint(row, column, self._brush)

    def drag(self, row: int, column: int) -> None:
        """Go on building or clearing walls, as the click began. Other kinds of cell are spared."""
        there = self._at(row, column)
        if self.tool != WALL or self._brush is None or there is None:
            return
        if there != self._brush and there.kind in (Cell.FREE, Cell.WALL):
            self._paint(row, column, self._brush)

    @property
    def _grid(self) -> Grid:
        return grid_of(self._run.env)

    def _choose(self, tool: str) -> None:
        self.tool = tool

    def _at(self, row: int, column: int) -> _Brush | None:
        """What is in a cell, or None off the map."""
        grid = self._grid
        if not (0 <= row < grid.height and 0 <= column < grid.width):
            return None
        return _Brush(Cell(grid.cells[row, column]), float(grid.payouts[row, column]))

    def _paint(self, row: int, column: int, brush: _Brush) -> None:
        grid = self._grid
        self._change_to(grid.painted(row * grid.width + column, brush.kind, brush.payout))

    def _raise(self, rule: str) -> None:
        above = [notch for notch in _NOTCHES[rule] if notch > getattr(self._grid, rule) + _ROUNDING]
        if above:
            self._set(rule, min(above))

    def _lower(self, rule: str) -> None:
        below = [notch for notch in _NOTCHES[rule] if notch < getattr(self._grid, rule) - _ROUNDING]
        if below:
            self._set(rule, max(below))

    def _set(self, rule: str, value: float) -> None:
        self._change_to(replace(self._grid, **{rule: value}))  # type: ignore[arg-type]

    def _change_to(self, grid: Grid) -> None:
        same_start = np.array_equal(grid.starts, self._grid.starts)

        def resume(state: int) -> ResetOptions:
            """The robot stays where it is, unless that has been built on or the start has moved."""
            if same_start and not grid.terminal[state]:
                return {"state": state}
            return None

        self._run.edit(partial(_with_grid, grid=grid), resume)


def _with_grid(world: Env, grid: Grid) -> Env:
    """A copy on another grid. It is of the same class, whatever arguments a subclass's own constructor takes."""
    edited = cast(GridWorld, copy.copy(world))
    for name in list(vars(edited)):
        if isinstance(getattr(type(edited), name, None), cached_property):
            delattr(edited, name)
    GridWorld.__init__(edited, grid)
    edited.spec = None  # It would make the old world.
    return edited
