"""The box of states to plan over. Where a simulator gives no bound, random play shows how far it goes."""

from typing import TypeAlias

import numpy as np

from rltoolkit.core.arrays import UNBOUNDED, Array, Floats
from rltoolkit.simulation import rollouts
from rltoolkit.simulation.simulator import Simulator

Box: TypeAlias = tuple[Floats, Floats]

# A plan needs some room beyond the states that were visited.
_MARGIN = 1.3
# Enough first states to show their range.
START_SAMPLES = 200
# States lie fairly evenly about a point if they go less than this many times as far on one side as on the other.
_MOST_LEAN = 3


def planning_box(simulator: Simulator, actions: Array, seed: int) -> Box:
    """Finite bounds, running the simulator only if it lacks some."""
    if is_bounded(simulator):
        low, high = simulator.bounds
        return low, high
    return finite_bounds(simulator, rollouts.random_play(simulator, actions, seed).visited)


def is_bounded(simulator: Simulator) -> bool:
    return bool(np.abs(simulator.bounds).max() < UNBOUNDED)


def finite_bounds(simulator: Simulator, visited: Floats) -> Box:
    """The simulator's bounds, with each missing one taken from the range of some (n, d) states."""
    low, high = simulator.bounds
    seen_low, seen_high = rollouts.spanned(mirrored(visited, middle_start(simulator)), _MARGIN)
    low = np.where(low > -UNBOUNDED, low, seen_low)
    high = np.where(high < UNBOUNDED, high, seen_high)
    return low, np.where(high > low, high, low + (seen_high - seen_low))


def middle_start(simulator: Simulator) -> Floats:
    """The middle of the first states."""
    starts = simulator.starts(START_SAMPLES, np.random.default_rng(0))
    return np.asarray((starts.min(axis=0) + starts.max(axis=0)) / 2)


def mirrored(states: Floats, middle: Floats) -> Floats:
    """The states, and their reflections in `middle` along each axis where they lie fairly evenly about it.

    A range that leans to one side by chance would make a plan lean too, and drift.
    """
    above = states.max(axis=0) - middle
    below = middle - states.min(axis=0)
    even = (above < _MOST_LEAN * below) & (below < _MOST_LEAN * above)
    return np.vstack([states, np.where(even, 2 * middle - states, states)])
