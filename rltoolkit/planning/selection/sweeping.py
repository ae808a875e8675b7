"""Value iteration on a grid, shown to an onlooker sweep by sweep."""

from dataclasses import dataclass

import numpy as np

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.planning.discretization import Discretization, DiscretizedMDP
from rltoolkit.planning.working import GridSweep, Onlooker
from rltoolkit.solvers.solution import q_values

# The solver is far quicker than plain sweeps, so only the first are shown: fewer on a large grid, within these limits.
_STATES_SWEPT = 20_000_000
_SWEEPS = (20, 300)
# The values have stopped spreading when no sweep changes one by this share of the largest.
_SETTLED = 1e-3
# Where no reward has reached yet, actions differ by only this share, and the first is taken.
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class _Nearest:
    """The action that was `chosen` for the nearest finite state. Unlike Q, that is small enough to keep."""

    grid: Discretization
    chosen: Array

    def __call__(self, states: Floats) -> Array:
        return np.asarray(self.grid.actions[self.chosen[self.grid.index(states)]])


def show_sweep(onlooker: Onlooker, grid: Discretization, number: int, q: Floats, setup: str) -> None:
    """From the (S, A) values of one sweep."""
    values = q.max(axis=1)
    is_best = q >= (values - _ROUNDING * np.abs(values))[:, None]
    chosen = is_best.argmax(axis=1).astype(np.min_scalar_type(q.shape[1]))
    onlooker.see(GridSweep(number, grid.interpolate(values), setup), _Nearest(grid, chosen))


def show_first_sweeps(onlooker: Onlooker, mdp: DiscretizedMDP, setup: str) -> None:
    """V <- max_a (R + discount P V) from 0, for as long as it is watched. Nothing else uses the result."""
    values = np.zeros(mdp.n_states)
    for number in range(1, int(np.clip(_STATES_SWEPT / mdp.n_states, *_SWEEPS)) + 1):
        if not onlooker.is_watching:
            return
        q = q_values(mdp, values)
        show_sweep(onlooker, mdp.grid, number, q, setup)
        previous = values
        values = q.max(axis=1)
        if np.abs(values - previous).max() <= _SETTLED * np.abs(values).max():
            return
