"""A grid world's values and policy, on Matplotlib's axes."""

from typing import NamedTuple

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from rltoolkit.core.arrays import Array
from rltoolkit.core.errors import InputError
from rltoolkit.drawing import lettering, style
from rltoolkit.drawing.diagrams import on_axes
from rltoolkit.drawing.diagrams.scales import ValueScale
from rltoolkit.drawing.run import Knowledge
from rltoolkit.worlds.grid.picture.overlay import PALETTE, Overlay
from rltoolkit.worlds.grid.rules import MOVES, Cell, Grid

# The most rows or columns that leave room for a value in each cell, and for lines and letters.
_NUMBERS_UP_TO = 14
_LINES_UP_TO = 40
# In points: the largest text, and its size times the number of columns.
_LARGEST_TEXT = 11
_TEXT_ACROSS = 72
_LINE_WIDTH = 0.6
_LINE_GREY = "0.85"
_COLOUR_BAR_SHARE = 0.8
# A map is wide if it has this many columns for each row.
_WIDE = 1.6


class _Arrow(NamedTuple):
    """In cells. `tail` is how far from the middle it starts."""

    tail: float
    length: float
    width: float


_FROM_MIDDLE = _Arrow(tail=0.0, length=0.4, width=0.045)
_AT_RIM = _Arrow(tail=0.35, length=0.13, width=0.03)


def values(ax: Axes, grid: Grid, knowledge: Knowledge) -> None:
    """A heat map. Where there is room, each cell has its number, with its arrows at the rim."""
    overlay = Overlay(grid, knowledge)
    colours = _draw_map(ax, overlay)
    assert knowledge.values is not None
    if max(grid.cells.shape) <= _NUMBERS_UP_TO:
        for row, column in np.argwhere(grid.cells < Cell.EXIT):
            _write(ax, colours, row, column, lettering.short(knowledge.values[row * grid.width + column]))
        _draw_arrows(ax, overlay, colours, _AT_RIM)
    elif max(grid.cells.shape) <= _LINES_UP_TO:
        _draw_arrows(ax, overlay, colours, _FROM_MIDDLE)


def policy(ax: Axes, grid: Grid, knowledge: Knowledge) -> None:
    """Arrows, ties included, on the colours of any values."""
    if knowledge.policy is None and knowledge.action_for is None:
        raise InputError("This agent has no table of actions to plot.")
    overlay = Overlay(grid, knowledge)
    _draw_arrows(ax, overlay, _draw_map(ax, overlay), _FROM_MIDDLE)


def _draw_map(ax: Axes, overlay: Overlay) -> Array:
    """Returns the (H, W, 3) colours of the cells."""
    grid = overlay.grid
    colours: Array = PALETTE[overlay.shades()]
    ax.imshow(colours, interpolation="nearest")
    ax.set(xlabel="Column", ylabel="Row")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(ticker.MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    if overlay.values is not None:
        _draw_colour_bar(ax, overlay)
    if max(grid.cells.shape) > _LINES_UP_TO:
        return colours
    # A cell reaches half a unit each way from its row and column.
    ax.hlines(np.arange(1, grid.height) - 0.5, -0.5, grid.width - 0.5, _LINE_GREY, linewidth=_LINE_WIDTH)
    ax.vlines(np.arange(1, grid.width) - 0.5, -0.5, grid.height - 0.5, _LINE_GREY, linewidth=_LINE_WIDTH)
    for row, column in np.argwhere((grid.cells >= Cell.EXIT) & (grid.cells != Cell.WALL)):
        kind = Cell(grid.cells[row, column])
        if kind == Cell.EXIT:
            _write(ax, colours, row, column, lettering.true_minus(f"{grid.payouts[row, column]:+g}"), "bold")
        else:
            _write(ax, colours, row, column, kind.name[0], "bold")
    return colours


def _draw_colour_bar(ax: Axes, overlay: Overlay) -> None:
    """Beside the map, or under a wide one."""
    is_wide = overlay.grid.width > _WIDE * overlay.grid.height
    on_axes.colour_bar(ax, ValueScale("Value", *overlay.range), not is_wide, _COLOUR_BAR_SHARE)


def _draw_arrows(ax: Axes, overlay: Overlay, colours: Array, shape: _Arrow) -> None:
    grid = overlay.grid
    free = np.flatnonzero(grid.cells < Cell.EXIT)
    arrows = overlay.arrows(free)
    if arrows is None:
        return
    places, actions = np.nonzero(arrows)
    rows, columns = np.divmod(free[places], grid.width)
    down, across = np.array(MOVES)[actions].T
    inks = np.where(style.is_light(colours[rows, columns])[:, None], style.INK, style.WHITE)
    tails = (columns + shape.tail * across, rows + shape.tail * down)
    lengths = (shape.length * across, shape.length * down)
    colour = style.fractions(inks)
    ax.quiver(*tails, *lengths, color=colour, width=shape.width, angles="xy", scale_units="xy", scale=1, units="xy")


def _write(ax: Axes, colours: Array, row: int, column: int, words: str, weight: str = "normal") -> None:
    ink = style.fractions(style.legible_on(tuple(colours[row, column])))
    size = min(_LARGEST_TEXT, _TEXT_ACROSS / max(colours.shape[:2]))
    ax.text(column, row, words, ha="center", va="center", color=ink, fontsize=size, fontweight=weight)
