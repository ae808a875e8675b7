"""Where a linear model can rest: the states s and actions a with A s + B a + offset = s.

These form an affine set: any one solution, plus the null space of [A - I, B]. Each coordinate is measured in half its
range, so that distances within the set mean something.
"""

import warnings

import numpy as np
from gymnasium import spaces

from rltoolkit.core.arrays import Floats
from rltoolkit.core.errors import DataWarning
from rltoolkit.learning.linear_least_squares import LinearSimulator
from rltoolkit.simulation.simulator import wrapped

# What the target leaves free counts this little: just enough to choose among equally near equilibria.
TIE_BREAK = 1e-6
# A coordinate that rests further than this from its target, in half ranges, deserves a warning.
_NEAR_ENOUGH = 0.05
# The best equilibrium is sought among so many, within so many half ranges of the middle.
_CANDIDATES = 4000
_SEARCH_RADIUS = 2


def half_range(low: Floats, high: Floats) -> Floats:
    """1 where there is no range."""
    return np.where(np.isfinite(high - low) & (high > low), (high - low) / 2, 1.0)


def nearest_equilibrium(
    simulator: LinearSimulator, goal: Floats, state_scale: Floats, action_scale: Floats
) -> tuple[Floats, Floats]:
    """The state and action at rest that come nearest to the (d,) goal, in which NaN marks a free coordinate."""
    size = len(goal)
    given = ~np.isnan(goal)
    scale = np.append(state_scale, action_scale)
    wanted = np.zeros(len(scale))
    wanted[:size] = wrapped(np.where(given, goal, 0.0), simulator.angles, simulator.dynamics.centre)
    weights = np.full(len(scale), TIE_BREAK)
    weights[:size][given] = 1.0

    particular, directions = equilibria(simulator.A, simulator.B, simulator.offset, scale)
    shift = np.linalg.lstsq(weights[:, None] * directions, weights * (wanted / scale - particular), rcond=None)[0]
    state, action = np.split((particular + directions @ shift) * scale, [size])
    state = wrapped(state, simulator.angles, np.nan_to_num(goal))
    warn_if_missed(goal, state, state_scale, stacklevel=6)
    return state, action


def warn_if_missed(goal: Floats, held: Floats, scale: Floats, stacklevel: int) -> None:
    """NaN in the goal marks a free coordinate."""
    if (np.abs(held - goal) > _NEAR_ENOUGH * scale).any():
        warnings.warn(
            f"The model cannot rest at the target {goal.tolist()}, so the controller holds {held.round(4).tolist()}.",
            DataWarning,
            stacklevel=stacklevel,
        )


def best_equilibrium(simulator: LinearSimulator, seed: int) -> Floats | None:
    """The state that pays best among those that the actions can hold, or None if they all pay alike.

    It is within the bounds or, if none is, the nearest to them.
    """
    space = simulator.actions
    assert isinstance(space, spaces.Box)
    scale = half_range(np.append(simulator.bounds[0], space.low), np.append(simulator.bounds[1], space.high))
    middle = np.nan_to_num(np.append(simulator.bounds[0], space.low) / scale + 1, neginf=0.0)
    scattered = middle + np.random.default_rng(seed).uniform(-_SEARCH_RADIUS, _SEARCH_RADIUS, (_CANDIDATES, len(scale)))

    particular, directions = equilibria(simulator.A, simulator.B, simulator.offset, scale)
    projected = particular + (scattered - particular) @ directions @ directions.T
    states, actions = np.split(projected * scale, [simulator.dimension], axis=1)
    allowed = ((actions >= space.low) & (actions <= space.high)).all(axis=1)
    if not allowed.any():
        return None
    states = states[allowed]
    _, rewards, _ = simulator.without_noise()(states, actions[allowed])
    if np.ptp(rewards) == 0:
        return None
    # Beyond its bounds, a learned reward is a guess, and the state may not exist.
    low, high = simulator.bounds
    outside = (np.maximum(low - states, states - high) / scale[: simulator.dimension]).max(axis=1)
    return np.asarray(states[np.where(outside <= max(outside.min(), 0), rewards, -np.inf).argmax()])


def equilibria(A: Floats, B: Floats, offset: Floats, scale: Floats) -> tuple[Floats, Floats]:
    """One (state, action) at rest, in units of `scale`, and orthonormal directions in which it stays so.

    For (d, m) offsets, the first has a column for each.
    """
    from scipy.linalg import null_space

    size = len(A)
    drift = np.hstack([A - np.eye(size), B]) * scale / scale[:size, None]
    particular = np.linalg.lstsq(drift, -(offset.T / scale[:size]).T, rcond=None)[0]
    return particular, null_space(drift)
