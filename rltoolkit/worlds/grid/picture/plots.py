"""A grid world's values and policy, on Matplotlib's axes."""

import numpy as np
from matplotlib import cm, colors
from matplotlib.axes import Axes

from rltoolkit.core.errors import InputError
from rltoolkit.drawing import lettering, style
from rltoolkit.drawing.run import Knowledge
from rltoolkit.worlds.grid.picture.overlay import Overlay
from rltoolkit.worlds.grid.rules import MOVES, Cell, Grid

# The most columns that leave room for a value in each cell, and for lines and letters.
_NUMBERS_UP_TO = 14
_LINES_UP_TO = 40
# In points: the largest text, and its size times the number of columns.
_LARGEST_TEXT = 11
_TEXT_ACROSS = 80
_LINE_WIDTH = 0.6
_LINE_GREY = "0.85"
_COLOUR_BAR_SHARE = 0.8
# An arrow's length is one over the first, and its width the second, in cells.
_ARROWS_A_CELL = 2.8
_ARROW_WIDTH = 0.04


def values(ax: Axes, grid: Grid, knowledge: Knowledge) -> None:
    """A heat map."""
    assert knowledge.values is not None
    overlay = Overlay(grid, knowledge.values)
    _draw_map(ax, overlay)
    low, high = overlay.range
    shades = style.heat(np.linspace(low, high, style.SHADES), low, high)
    scale = cm.ScalarMappable(colors.Normalize(low, high), colors.ListedColormap(style.fractions(shades)))
    ax.figure.colorbar(scale, ax=ax, label="Value", shrink=_COLOUR_BAR_SHARE)
    if grid.width <= _NUMBERS_UP_TO:
        for row, column in np.argwhere(grid.cells < Cell.EXIT):
            _write(ax, overlay, row, column, lettering.short(knowledge.values[row * grid.width + column]))


def policy(ax: Axes, grid: Grid, knowledge: Knowledge) -> None:
    """Arrows, ties included."""
    arrows = Overlay.of(grid, knowledge).arrows
    if arrows is None:
        raise InputError("This agent has no table of actions to plot.")
    _draw_map(ax, Overlay(grid))
    free = grid.cells.reshape(-1, 1) < Cell.EXIT
    states, actions = np.nonzero(arrows & free)
    rows, columns = np.divmod(states, grid.width)
    down, across = np.array(MOVES)[actions].T
    ax.quiver(
        columns, rows, across, down, angles="xy", scale_units="xy", scale=_ARROWS_A_CELL, units="xy", width=_ARROW_WIDTH
    )


def _draw_map(ax: Axes, overlay: Overlay) -> None:
    grid = overlay.grid
    ax.imshow(overlay.colours, interpolation="nearest")
    ax.set(xticks=[], yticks=[])
    if grid.width > _LINES_UP_TO:
        return
    # A cell reaches half a unit each way from its row and column.
    ax.hlines(np.arange(1, grid.height) - 0.5, -0.5, grid.width - 0.5, _LINE_GREY, linewidth=_LINE_WIDTH)
    ax.vlines(np.arange(1, grid.width) - 0.5, -0.5, grid.height - 0.5, _LINE_GREY, linewidth=_LINE_WIDTH)
    for row, column in np.argwhere((grid.cells >= Cell.EXIT) & (grid.cells != Cell.WALL)):
        kind = Cell(grid.cells[row, column])
        if kind == Cell.EXIT:
            _write(ax, overlay, row, column, f"{grid.payouts[row, column]:+g}")
        else:
            _write(ax, overlay, row, column, kind.name[0])


def _write(ax: Axes, overlay: Overlay, row: int, column: int, words: str) -> None:
    ink = style.fractions(style.legible_on(tuple(overlay.colours[row, column])))
    size = min(_LARGEST_TEXT, _TEXT_ACROSS / overlay.grid.width)
    ax.text(column, row, words, ha="center", va="center", color=ink, fontsize=size)
