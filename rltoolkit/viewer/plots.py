"""Matplotlib figures for papers. Those that take `ax` draw on it, or on new axes, and return them."""

import itertools
from collections.abc import Mapping
from typing import Literal

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from rltoolkit.agents.answers import Reader
from rltoolkit.agents.trained.base import Agent, Progress
from rltoolkit.core import checks
from rltoolkit.core.arrays import Floats
from rltoolkit.core.errors import InputError
from rltoolkit.drawing import style
from rltoolkit.drawing.diagrams import on_axes
from rltoolkit.drawing.diagrams.parts import Diagram
from rltoolkit.drawing.run import Knowledge
from rltoolkit.drawing.view import GivenAxes
from rltoolkit.envs.loading import as_env
from rltoolkit.envs.spaces import finite
from rltoolkit.envs.spaces.fitting import check_spaces
from rltoolkit.envs.wrappers import Env
from rltoolkit.learning.report import FitReport
from rltoolkit.simulation.simulator import wrapped
from rltoolkit.simulation.transitions import Transitions
from rltoolkit.viewer.continuous import plots as continuous
from rltoolkit.viewer.finite.gallery import Gallery
from rltoolkit.viewer.finite.tables import Tables
from rltoolkit.viewer.free_run_plot import free_run
from rltoolkit.viewer.offers import knowledge_of, offered_view, world_for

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


def values(
    solution: object,
    env: object = None,
    ax: Axes | None = None,
    *,
    axes: GivenAxes = None,
    at: object = None,
    trajectory: bool = True,
) -> Axes:
    """The values of a solution, agent or array, as the viewer draws them. A solution needs no `env`.

    `at` chooses among the slices of states that have more than two coordinates: the one through a state, those with
    some coordinates fixed by a dict, or "all". Several are drawn on the `child_axes` of the axes that it returns.
    `axes` names the two coordinates that span them.

    A continuous world is charted over two `axes`, or one, with the other coordinates held `at` a state or a dict's
    values, and with the `trajectory` of an episode.
    """
    return _plot("values", solution, env, ax, axes, at, trajectory)


def policy(
    solution: object,
    env: object = None,
    ax: Axes | None = None,
    *,
    axes: GivenAxes = None,
    at: object = None,
    trajectory: bool = True,
) -> Axes:
    """The policy, on the same terms as `values`."""
    return _plot("policy", solution, env, ax, axes, at, trajectory)


def curves(
    runs: Mapping[str, ArrayLike], ax: Axes | None = None, xlabel: str = "Environment steps", ylabel: str = "Return"
) -> Axes:
    """A line for each name, from values or (n, 2) points such as `Progress.episodes`."""
    if {"env", "agent", "seed"} <= set(runs):
        raise InputError("For the results of a benchmark, use rl.plots.learning_curves.")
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


def _plot(
    kind: Literal["values", "policy"],
    answer: object,
    env: object,
    ax: Axes | None,
    axes: GivenAxes,
    at: object,
    trajectory: bool,
) -> Axes:
    world = as_env(world_for(answer, env))
    agent = _agent(answer, world)
    offered = getattr(offered_view(world), f"plot_{kind}", None)
    if offered is None and not finite.is_countable(world.observation_space):
        return continuous.plot(kind, agent, world, ax, axes, at, checks.flag("trajectory", trajectory))
    knowledge = knowledge_of(Progress(agent))
    if offered is None:
        diagram = _diagram(kind, world, knowledge, axes, at)
        return on_axes.paint(ax or _new_axes(on_axes.inches(diagram)), diagram)
    if at is not None or axes is not None:
        raise InputError("`axes` and `at` choose among slices, and this world's view has none.")
    if kind == "values" and knowledge.values is None:
        raise _nothing_to_plot(kind)
    ax = ax or _new_axes()
    offered(ax, world.unwrapped, knowledge)
    return ax


def _diagram(
    kind: Literal["values", "policy"], world: Env, knowledge: Knowledge, axes: GivenAxes, at: object
) -> Diagram:
    if not finite.is_small(world.observation_space):
        raise _nothing_to_plot(kind)
    gallery = Gallery(world, axes)
    gallery.choose(at)
    tables = Tables(gallery.atlas, knowledge)
    if kind == "values" and tables.values is not None:
        return gallery.values(tables)
    if kind == "policy" and tables.policy is not None:
        return gallery.policy(tables)
    raise _nothing_to_plot(kind)


def _nothing_to_plot(kind: str) -> InputError:
    return InputError(f"This agent has no table of its {kind} to plot. For a picture of it, use rl.show.")


def _agent(answer: object, env: Env) -> Agent:
    agent = Reader(env).agent(answer)
    check_spaces(agent, env)
    return agent


def _new_axes(inches: tuple[float, float] | None = None) -> Axes:
    """With room made for long names on the ticks."""
    _, ax = pyplot.subplots(figsize=inches, layout="constrained")
    return ax
