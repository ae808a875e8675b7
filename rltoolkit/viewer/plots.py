"""Matplotlib figures for papers. Those that take `ax` draw on it, or on new axes, and return them."""

import itertools
from collections.abc import Mapping

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from rltoolkit.agents.answers import Reader
from rltoolkit.agents.trained.base import Agent, Progress
from rltoolkit.agents.trained.table import TableAgent
from rltoolkit.core.arrays import Floats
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
from rltoolkit.viewer.free_run_plot import free_run
from rltoolkit.viewer.offers import knowledge_of, offered_view

__all__ = ["curves", "free_run", "policy", "predictions", "values"]

_BLUE = style.fractions(style.BLUE)
_RED = style.fractions(style.RED)
# The figure of predictions, in inches.
_WIDTH = 10
_ROW_HEIGHT = 2.3
_MARGIN = 0.4
# Any more steps or dots would only hide each other.
_MOST_STEPS = 300
_MOST_DOTS = 5000
_DOT_SIZE = 3


def values(solution: object, env: object, ax: Axes | None = None) -> Axes:
    """The values of a solution, agent or array: as the world's view plots them, or else a point for each state."""
    world = as_env(env)
    agent = _agent(solution, world)
    if not isinstance(agent, TableAgent) or agent.values is None:
        raise InputError("This agent has no table of values to plot. For a picture of it, use rl.show.")
    ax = ax or _new_axes()
    plot = getattr(offered_view(world), "plot_values", None)
    if plot is None:
        return state_plots.values(ax, agent, Layout.of(world))
    plot(ax, world.unwrapped, knowledge_of(Progress(agent)))
    return ax


def policy(solution: object, env: object, ax: Axes | None = None) -> Axes:
    """The policy: as the world's view plots it, or else the action in each state."""
    world = as_env(env)
    agent = _agent(solution, world)
    plot = getattr(offered_view(world), "plot_policy", None)
    if plot is not None:
        ax = ax or _new_axes()
        plot(ax, world.unwrapped, knowledge_of(Progress(agent)))
        return ax
    if not isinstance(agent, TableAgent) or agent.policy.ndim != 1:
        raise InputError("This agent has no table of actions to plot. For a picture of it, use rl.show.")
    return state_plots.policy(ax or _new_axes(), agent, Layout.of(world))


def curves(
    runs: Mapping[str, ArrayLike], ax: Axes | None = None, xlabel: str = "Environment steps", ylabel: str = "Return"
) -> Axes:
    """A line for each name, from values or (n, 2) points such as `Progress.episodes`."""
    if ax is None:
        _, ax = pyplot.subplots()
    for (name, run), colour in zip(runs.items(), itertools.cycle(style.SERIES), strict=False):
        columns = np.atleast_2d(np.asarray(run, float).T)
        ax.plot(*columns, label=name, color=style.fractions(colour))
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.legend(frameon=False)
    return ax


def predictions(transitions: Transitions, report: FitReport) -> Figure:
    """For each coordinate, a fit's held-out predictions against what happened: over time, and as changes."""
    changes = wrapped(transitions.next_states - transitions.states, transitions.angles)
    predicted_changes = wrapped(report.predicted - transitions.states, transitions.angles)
    predicted = transitions.next_states - changes + predicted_changes  # An angle stays on the real one's turn.
    count = len(report.names)
    figure = Figure((_WIDTH, _MARGIN + _ROW_HEIGHT * count), layout="constrained")
    for axis, (left, right) in enumerate(figure.subplots(count, 2, squeeze=False, width_ratios=[2, 1])):
        _plot_over_time(left, report.names[axis], transitions.next_states[:, axis], predicted[:, axis])
        _plot_changes(right, changes[:, axis], predicted_changes[:, axis])
    figure.axes[0].legend(frameon=False)
    return figure


def _plot_over_time(ax: Axes, name: str, actual: Floats, predicted: Floats) -> None:
    ax.plot(actual[:_MOST_STEPS], color=_BLUE, label="actual")
    ax.plot(predicted[:_MOST_STEPS], ".", color=_RED, markersize=_DOT_SIZE, label="predicted")
    ax.set_ylabel(name, parse_math=False)
    ax.set_xlabel("Step")


def _plot_changes(ax: Axes, actual: Floats, predicted: Floats) -> None:
    """With the diagonal on which perfect predictions lie."""
    every = 1 + len(actual) // _MOST_DOTS
    ax.plot(actual[::every], predicted[::every], ".", color=_BLUE, alpha=0.4, markersize=_DOT_SIZE)
    middle = actual.mean()
    ax.axline((middle, middle), slope=1, color="0.4", linewidth=0.8)
    ax.set(xlabel="Actual change", ylabel="Predicted change")


def _agent(answer: object, env: Env) -> Agent:
    agent = Reader(env).agent(answer)
    check_spaces(agent, env)
    return agent


def _new_axes() -> Axes:
    """With room made for long names on the ticks."""
    _, ax = pyplot.subplots(layout="constrained")
    return ax
