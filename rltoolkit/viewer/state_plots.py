"""Values and policies over the states of any table, drawn by label: numbers as numbers, and names as ticks."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from rltoolkit.agents.trained.table import TableAgent
from rltoolkit.core.arrays import Bools, Floats
from rltoolkit.drawing import style
from rltoolkit.envs.spaces.layout import Layout

_BLUE = style.fractions(style.BLUE)
# More names than this would run into each other, so then only every few are written.
_MOST_NAMES = 20
# About how many letters fit side by side under a plot. Longer names are slanted.
_LETTERS_ACROSS = 60
# Past this many states, dots are drawn small, and left off a line.
_MANY_STATES = 150
# In points.
_DOT = 4.0
_SMALL_DOT = 2.0


class Scale(NamedTuple):
    """Where each label lies along an axis, and their names unless they are numbers."""

    positions: Floats
    names: Sequence[str] | None


def values(ax: Axes, agent: TableAgent, world: Layout) -> Axes:
    """A dot for each state, joined by a line if the states are numbers."""
    assert agent.values is not None
    shown = _shown(agent, world)
    states = _draw_states(ax, agent, world, shown)
    order = np.argsort(states.positions)
    line = "none"
    marker = "o"
    if states.names is None:
        line = "-"
        if len(order) > _MANY_STATES:
            marker = "none"
    heights = agent.values[shown][order]
    ax.plot(states.positions[order], heights, linestyle=line, marker=marker, markersize=_dot_size(shown), color=_BLUE)
    if world.minimize:
        ax.set_ylabel("Cost")
    else:
        ax.set_ylabel("Value")
    return ax


def policy(ax: Axes, agent: TableAgent, world: Layout) -> Axes:
    """A dot for each state, at its action."""
    shown = _shown(agent, world)
    states = _draw_states(ax, agent, world, shown)
    actions = _scale(_action_names(agent, world))
    ax.plot(states.positions, actions.positions[agent.policy[shown]], "o", markersize=_dot_size(shown), color=_BLUE)
    _mark(ax.yaxis, actions)
    if actions.names is not None:
        ax.set_ylim(-0.5, len(actions.names) - 0.5)
    ax.set_ylabel("Action")
    return ax


def _shown(agent: TableAgent, world: Layout) -> Bools:
    """The states in which it acts."""
    shown = np.ones(len(agent.policy), np.bool_)
    if world.is_ours:
        shown &= ~world.terminal
    if agent.unknown is not None:
        shown &= ~agent.unknown
    return shown


def _draw_states(ax: Axes, agent: TableAgent, world: Layout, shown: Bools) -> Scale:
    """Set up the horizontal axis, and return the places on it of the states that are shown."""
    numbers = np.flatnonzero(shown).tolist()
    if agent.indexer.lattice is None:
        scale = _scale([str(world.state_label(number)) for number in numbers])
        ax.set_xlabel("State")
    else:
        scale = Scale(np.array(numbers, float), None)
        ax.set_xlabel("Cell")
    _mark(ax.xaxis, scale)
    if scale.names is not None and sum(map(len, scale.names[:_MOST_NAMES])) > _LETTERS_ACROSS:
        for label in ax.get_xticklabels():
            label.set(rotation=45, horizontalalignment="right", rotation_mode="anchor")
    return scale


def _action_names(agent: TableAgent, world: Layout) -> list[str]:
    if agent.actions.ndim == 1:
        return [str(world.action_label(number)) for number in range(len(agent.actions))]
    return [", ".join(f"{level:.6g}" for level in action) for action in agent.actions.tolist()]


def _scale(labels: list[str]) -> Scale:
    """A table from a file has its numbers as text, so any label that reads as a number counts as one."""
    try:
        positions = np.array(labels, float)
    except ValueError:
        positions = np.array([np.nan])
    if np.isfinite(positions).all():
        return Scale(positions, None)
    return Scale(np.arange(len(labels), dtype=float), labels)


def _mark(axis: Axis, scale: Scale) -> None:
    if scale.names is not None:
        every = math.ceil(len(scale.names) / _MOST_NAMES)
        axis.set_ticks(scale.positions[::every], scale.names[::every], parse_math=False)
    elif (scale.positions % 1 == 0).all():
        axis.set_major_locator(ticker.MaxNLocator("auto", integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))


def _dot_size(shown: Bools) -> float:
    if shown.sum() > _MANY_STATES:
        return _SMALL_DOT
    return _DOT
