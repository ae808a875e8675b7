"""Matplotlib figures for papers. Those that take `ax` draw on it, or on new axes, and return them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import colors, pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rltoolkit.agents.answers import Reader
from rltoolkit.agents.trained.base import Agent, Progress
from rltoolkit.agents.trained.table import TableAgent
from rltoolkit.core.errors import InputError
from rltoolkit.drawing import style
from rltoolkit.envs.loading import as_env
from rltoolkit.envs.spaces.fitting import check_spaces
from rltoolkit.envs.spaces.layout import Layout
from rltoolkit.envs.wrappers import Env
from rltoolkit.learning.report import FitReport
from rltoolkit.simulation.simulator import wrapped
from rltoolkit.simulation.transitions import Transitions
from rltoolkit.viewer import state_plots
from rltoolkit.worlds.grid.drawing import Knowledge
from rltoolkit.worlds.grid.env import GridWorld
from rltoolkit.worlds.grid.rules import MOVES, Cell
from rltoolkit.worlds.grid.view import knowledge

__all__ = ["curves", "policy", "predictions", "values"]


def values(solution: Any, env: Any, ax: Axes | None = None) -> Axes:
    """The values of a solution, agent or array: a heat map for a grid, and else a point for each state."""
    env = as_env(env)
    agent = _agent(solution, env)
    if not isinstance(agent, TableAgent) or agent.values is None:
        raise InputError("This agent has no table of values to plot. For a picture of it, use rl.show.")
    ax = ax or _new_axes()
    numbers = agent.values
    if not isinstance(env.unwrapped, GridWorld):
        return state_plots.values(ax, agent, Layout.of(env))
    known = _draw_map(ax, Knowledge(env.unwrapped.grid, numbers))
    low, high = known.range
    scale = colors.ListedColormap(style.heat(np.linspace(low, high, 256), low, high) / 255)
    ax.figure.colorbar(pyplot.cm.ScalarMappable(colors.Normalize(low, high), scale), ax=ax, label="Value", shrink=0.8)
    for row, column in np.argwhere(known.grid.cells < Cell.EXIT) if known.grid.width <= 14 else ():
        _write(ax, known, row, column, style.short(numbers[row * known.grid.width + column]))
    return ax


def policy(solution: Any, env: Any, ax: Axes | None = None) -> Axes:
    """The policy: arrows for a grid, ties included, and else the action in each state."""
    env = as_env(env)
    agent = _agent(solution, env)
    ax = ax or _new_axes()
    if not isinstance(env.unwrapped, GridWorld):
        if not isinstance(agent, TableAgent) or agent.policy.ndim != 1:
            raise InputError("This agent has no table of actions to plot. For a picture of it, use rl.show.")
        return state_plots.policy(ax, agent, Layout.of(env))
    grid = _draw_map(ax, Knowledge(env.unwrapped.grid)).grid
    if (arrows := knowledge(grid, Progress(agent)).arrows) is None:
        raise InputError("This agent has no table of actions to plot.")
    states, actions = np.nonzero(arrows & (grid.cells.reshape(-1, 1) < Cell.EXIT))
    (rows, columns), (down, across) = np.divmod(states, grid.width), np.array(MOVES)[actions].T
    ax.quiver(columns, rows, across, down, angles="xy", scale_units="xy", scale=2.8, units="xy", width=0.04)
    return ax


def curves(
    runs: Mapping[str, Any], ax: Axes | None = None, xlabel: str = "Environment steps", ylabel: str = "Return"
) -> Axes:
    """A line for each name, from values or (n, 2) points such as `Progress.episodes`."""
    ax = ax or pyplot.subplots()[1]
    for index, (name, run) in enumerate(runs.items()):
        points = np.asarray(run, float)
        ax.plot(*np.atleast_2d(points.T), label=name, color=np.divide(style.SERIES[index % len(style.SERIES)], 255))
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.legend(frameon=False)
    return ax


def predictions(transitions: Transitions, report: FitReport) -> Figure:
    """For each coordinate, a fit's held-out predictions against what happened: over time, and as changes."""
    size, shown = len(report.names), slice(0, 300)
    figure = Figure((10, 0.4 + 2.3 * size), layout="constrained")
    real, guessed = (
        wrapped(after - transitions.states, transitions.angles) for after in (transitions.next_states, report.predicted)
    )
    blue, red = np.divide(style.BLUE, 255), np.divide(style.RED, 255)
    for axis, (series, scatter) in enumerate(figure.subplots(size, 2, squeeze=False, width_ratios=[2, 1])):
        series.plot(transitions.next_states[shown, axis], color=blue, label="actual")
        series.plot(
            (transitions.next_states - real + guessed)[shown, axis], ".", color=red, markersize=3, label="predicted"
        )
        series.set_ylabel(report.names[axis], parse_math=False)
        series.set_xlabel("Step")
        every = slice(None, None, 1 + len(real) // 5000)
        scatter.plot(real[every, axis], guessed[every, axis], ".", color=blue, alpha=0.4, markersize=3)
        scatter.axline((real[:, axis].mean(),) * 2, slope=1, color="0.4", linewidth=0.8)
        scatter.set(xlabel="Actual change", ylabel="Predicted change")
    figure.axes[0].legend(frameon=False)
    return figure


def _agent(answer: Any, env: Env) -> Agent:
    agent = Reader(env).agent(answer)
    check_spaces(agent, env)
    return agent


def _new_axes() -> Axes:
    """With room made for long names on the ticks."""
    return pyplot.subplots(layout="constrained")[1]


def _draw_map(ax: Axes, known: Knowledge) -> Knowledge:
    grid = known.grid
    ax.imshow(known.colours, interpolation="nearest")
    ax.set(xticks=[], yticks=[])
    if grid.width <= 40:
        ax.hlines(np.arange(1, grid.height) - 0.5, -0.5, grid.width - 0.5, "0.85", linewidth=0.6)
        ax.vlines(np.arange(1, grid.width) - 0.5, -0.5, grid.height - 0.5, "0.85", linewidth=0.6)
        for row, column in np.argwhere((grid.cells >= Cell.EXIT) & (grid.cells != Cell.WALL)):
            kind = Cell(grid.cells[row, column])
            _write(ax, known, row, column, f"{grid.payouts[row, column]:+g}" if kind == Cell.EXIT else kind.name[0])
    return known


def _write(ax: Axes, known: Knowledge, row: int, column: int, words: str) -> None:
    ink = np.divide(style.legible_on(known.colours[row, column]), 255)
    ax.text(column, row, words, ha="center", va="center", color=ink, fontsize=min(11, 80 / known.grid.width))
