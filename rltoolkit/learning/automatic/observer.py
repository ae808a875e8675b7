"""The state of a learned model: its coordinates and, where the readings hide something, their recent past.

    state = [x_t,  x_t - x_t-1, a_t-1,  x_t-1 - x_t-2, a_t-2,  ...]

Changes stand in for speeds that are not measured. With the actions that caused them, they also reveal a steady load.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from gymnasium import spaces

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.learning.automatic.coordinates import Coordinates
from rltoolkit.learning.identifiability import input_names
from rltoolkit.simulation.simulator import middle_action, wrapped
from rltoolkit.simulation.transitions import ActionSpace, Transitions, action_inputs


@dataclass(frozen=True, eq=False)
class Observer:
    """Keeps the last `lags` steps. Before the first step of an episode, all is taken to have been at rest."""

    coordinates: Coordinates
    lags: int
    action_space: ActionSpace

    @cached_property
    def size(self) -> int:
        """The coordinates of the present, which come first in a state."""
        return len(self.coordinates.sources)

    def state_of(self, readings: Array) -> Floats:
        """The (n, d) states at the start of an episode."""
        present = self.coordinates(readings)
        return np.hstack([present, np.tile(self._at_rest, (len(present), self.lags))])

    def observe(self, states: Floats) -> Floats:
        return self.coordinates.readings(states[:, : self.size])

    def advanced(self, states: Floats, actions: Array, present: Floats) -> Floats:
        """The states one step on, when `actions` have led to the coordinates `present`."""
        if not self.lags:
            return present
        changes = wrapped(present - states[:, : self.size], self.coordinates.angles)
        older = states[:, self.size : -len(self._at_rest)]
        return np.concatenate([present, changes, action_inputs(actions, self.action_space), older], axis=1)

    def state_after(self, readings: Floats, actions: Array) -> Floats:
        """The (1, d) state at the last of m readings. Row t's action leads to row t + 1."""
        first = max(len(readings) - 1 - self.lags, 0)
        state = self.state_of(readings[first : first + 1])
        for row in range(first, len(readings) - 1):
            state = self.advanced(state, actions[row : row + 1], self.coordinates(readings[row + 1 : row + 2]))
        return state

    def in_states(self, data: Transitions) -> Transitions:
        """The same steps, with states in place of readings."""
        states = self.state_of(data.states)
        next_present = self.coordinates(data.next_states)
        follows = np.flatnonzero(data.ages > 0)
        for _ in range(self.lags):  # Each pass carries the past one step further.
            states[follows] = self.advanced(states, data.actions, next_present)[follows - 1]
        next_states = self.advanced(states, data.actions, next_present)
        names = self._names(self.coordinates.names(data.names), input_names(data))
        return replace(data, states=states, next_states=next_states, angles=self.coordinates.angles, names=names)

    def _names(self, present: list[str], actions: list[str]) -> Sequence[str]:
        step = [*(f"change of {name}" for name in present), *actions]
        return [*present, *(f"{name}, {lag + 1} ago" for lag in range(self.lags) for name in step)]

    @cached_property
    def _at_rest(self) -> Floats:
        """One step of the past: no change, under the middle action."""
        space = self.action_space
        if isinstance(space, spaces.Discrete):
            middle = np.full(space.n - 1, 1 / space.n)
        else:
            assert isinstance(space, spaces.Box)
            middle = middle_action(space)
        return np.concatenate([np.zeros(self.size), middle])
