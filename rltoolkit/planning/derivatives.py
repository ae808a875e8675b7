"""A simulator's step to first order and its reward to second, by central differences.

With z = [s, a] and a small move dz,

    s'(z + dz) = s'(z) + jacobian dz
    r(z + dz)  = r(z) + gradient . dz - dz^T cost dz

All the points that this takes go to the simulator as one batch.
"""

import functools
from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from rltoolkit.core.arrays import Floats, Ints
from rltoolkit.simulation.noise import calm_generator
from rltoolkit.simulation.simulator import Simulator, wrapped

# Past this many coordinates of state and action, their pairs are too many, and `cost` has only its diagonal.
_MOST_FOR_PAIRS = 48


class Expansion(NamedTuple):
    """About n points, in p = d + k coordinates: (n, d), (n,), (n, d, p), (n, p) and (n, p, p)."""

    next_states: Floats
    rewards: Floats
    jacobians: Floats
    gradients: Floats
    costs: Floats


def expand(simulator: Simulator, points: Floats, radii: Floats, *, with_pairs: bool = True) -> Expansion:
    """About (n, p) points [s, a], by moves of (p,) `radii`. Without pairs, `costs` have only their diagonals.

    An action at its limit is first moved inside it, where the simulator does not clip the moves.
    """
    count, width = points.shape
    size = simulator.dimension
    space = simulator.actions
    assert isinstance(space, spaces.Box)
    centres = points.copy()
    centres[:, size:] = points[:, size:].clip(space.low + radii[size:], space.high - radii[size:])
    with_pairs = with_pairs and width <= _MOST_FOR_PAIRS
    moves = _stencil(width, with_pairs)
    tried = (centres[:, None] + moves * radii).reshape(-1, width)
    next_states, rewards, _ = simulator(tried[:, :size], tried[:, size:], calm_generator())
    next_states = next_states.reshape(count, len(moves), size)
    rewards = rewards.reshape(count, len(moves))

    up = slice(1, 1 + width)
    down = slice(1 + len(moves) // 2, 1 + len(moves) // 2 + width)
    slopes = wrapped(next_states[:, up] - next_states[:, down], simulator.angles) / (2 * radii[:, None])
    gradients = (rewards[:, up] - rewards[:, down]) / (2 * radii)
    # For a move m, this is m^T cost m.
    drops = rewards[:, :1] - rewards[:, 1:].reshape(count, 2, -1).sum(axis=1) / 2
    costs = np.zeros((count, width, width))
    costs.reshape(count, -1)[:, :: width + 1] = drops[:, :width]
    if with_pairs:
        first, second = _pairs(width)
        costs[:, first, second] = costs[:, second, first] = (drops[:, width:] - drops[:, first] - drops[:, second]) / 2
    return Expansion(next_states[:, 0], rewards[:, 0], slopes.swapaxes(1, 2), gradients, costs / np.outer(radii, radii))


def evaluations(width: int) -> int:
    """The steps that `expand` takes for each point."""
    return len(_stencil(width, width <= _MOST_FOR_PAIRS))


def semidefinite(costs: Floats, scale: Floats) -> Floats:
    """The nearest (..., p, p) matrices with no negative eigenvalue, when each coordinate is measured in its scale."""
    units = np.outer(scale, scale)
    values, vectors = np.linalg.eigh(costs * units)
    return np.asarray((vectors * values.clip(0)[..., None, :]) @ vectors.swapaxes(-1, -2) / units)


@functools.cache
def _pairs(width: int) -> tuple[Ints, ...]:
    return tuple(np.triu_indices(width, 1))


@functools.cache
def _stencil(width: int, with_pairs: bool) -> Floats:
    """No move; then one along each axis and each pair of axes; then the opposites of those."""
    moves = np.eye(width)
    if with_pairs:
        first, second = _pairs(width)
        moves = np.vstack([moves, moves[first] + moves[second]])
    return np.vstack([np.zeros(width), moves, -moves])
