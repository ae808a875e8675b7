"""An equation as s' = A s + B a + offset, in the log's own units.

    s = [readings,  hidden state,  actions on their way]

The hidden state is the rest of the equation's x, less what steady readings would make it. So it is 0 at rest under the
mean action, and an angle that wraps does not disturb it. The actions on their way come oldest first.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rltoolkit.core.arrays import Array, Floats, Ints
from rltoolkit.learning.identification.equation import Equation
from rltoolkit.learning.identification.rows import Rows, Units
from rltoolkit.learning.identification.terms import Terms
from rltoolkit.learning.linear_least_squares import LinearDynamics
from rltoolkit.simulation.simulator import wrapped
from rltoolkit.simulation.transitions import model_inputs


@dataclass(frozen=True, eq=False)
class StateSpace:
    """`outside` steps of every action's delay are left out of the state, so a is what was commanded that long ago."""

    equation: Equation
    units: Units
    outside: int = 0

    def matrices(self) -> tuple[Floats, Floats, Floats]:
        """A, B and the offset, without the nonlinear terms."""
        transition, drive = self.equation.matrices()
        size = len(self.equation.offset)
        count = len(self.equation.delays)
        own = len(transition)
        dimension = own + len(self._queue)
        by_state = self._from_x @ transition @ np.linalg.inv(self._from_x)
        by_action = self._from_x @ drive[:, :count] / self.units.scale[size:]

        joint = np.zeros((dimension, dimension + count))  # [A, B]
        joint[:own, :own] = by_state
        joint[:own, self.arriving] = by_action
        for place, (action, age) in enumerate(self._queue):
            joint[own + place, self._place(action, age - 1)] = 1.0
        offset = np.zeros(dimension)
        offset[:own] = self._from_x @ drive[:, -1] + self._origin - by_state @ self._origin
        offset[:own] -= by_action @ self.units.mean[size:]
        return joint[:, :dimension], joint[:, dimension:], offset

    def of_terms(self) -> Floats:
        """(d, f): what each nonlinear term adds to the next state."""
        drive = self.equation.matrices()[1][:, len(self.equation.delays) : -1]
        return np.pad(self._from_x @ drive, ((0, len(self._queue)), (0, 0)))

    def of_error(self) -> Floats:
        """(d, p): what an error in the equation, standardised, adds to the next state."""
        return np.pad(self._from_x[:, : len(self.equation.offset)], ((0, len(self._queue)), (0, 0)))

    @cached_property
    def arriving(self) -> Ints:
        """(k,) where each action that takes effect now stands in [s, a]."""
        return np.array(
            [self._place(action, delay - self.outside) for action, delay in enumerate(self.equation.delays)]
        )

    @cached_property
    def scale(self) -> Floats:
        """(d + k,) the usual size of each coordinate of [s, a]."""
        of_readings, of_actions = np.split(self.units.scale, [len(self.equation.offset)])
        queued = of_actions[[action for action, _ in self._queue]]
        return np.concatenate([np.tile(of_readings, self.equation.order), queued, of_actions])

    def states(self, estimates: Floats, rows: Rows, where: Ints) -> Floats:
        """(n, d), from the filter's estimates in the rows `where`."""
        size = len(self.equation.offset)
        own = estimates[:, : len(self._from_x)] @ self._from_x.T + self._origin
        actions, ages = np.array(self._queue, np.int64).reshape(-1, 2).T
        sources = where[:, None] - np.minimum(ages + self.outside, rows.ages[where, None])
        queued = rows.actions[sources, actions] * self.units.scale[size + actions] + self.units.mean[size + actions]
        return np.hstack([own, queued])

    def names(self, readings: Sequence[str], actions: Sequence[str]) -> tuple[str, ...]:
        hidden = [f"hidden {number + 1}" for number in range(len(self._from_x) - len(readings))]
        queued = [f"{actions[action]}[t-{age + self.outside}]" for action, age in self._queue]
        return (*readings, *hidden, *queued)

    @cached_property
    def _queue(self) -> list[tuple[int, int]]:
        """(action, age) of each one on its way."""
        waits = [delay - self.outside for delay in self.equation.delays]
        return [(action, age) for age in range(max(waits), 0, -1) for action, wait in enumerate(waits) if age <= wait]

    def _place(self, action: int, age: int) -> int:
        own = len(self._from_x)
        if age:
            return own + self._queue.index((action, age))
        return own + len(self._queue) + action

    @cached_property
    def _from_x(self) -> Floats:
        """[readings, hidden state] = this @ x + `_origin`."""
        order, size, _ = self.equation.weights.shape
        later_lags = np.cumsum(self.equation.weights[:0:-1, :, :size], axis=0)[::-1]
        change = np.eye(order * size)
        change[size:, :size] = -later_lags.reshape(-1, size)
        return np.asarray(np.tile(self.units.scale[:size], order)[:, None] * change)

    @cached_property
    def _origin(self) -> Floats:
        size = len(self.equation.offset)
        return np.pad(self.units.mean[:size], (0, len(self._from_x) - size))


@dataclass(frozen=True, eq=False)
class NonlinearDynamics:
    """A s + B a + offset + weights @ phi(v), where v is the coordinates `variables` of [s, a], standardised."""

    linear: LinearDynamics
    terms: Terms
    weights: Floats
    variables: Ints
    units: Units

    def __post_init__(self) -> None:
        self.terms.check(len(self.variables))

    def __call__(self, states: Floats, actions: Array) -> Floats:
        inputs = model_inputs(states, actions, self.linear.action_space)
        values = self.terms.at((inputs[:, self.variables] - self.units.mean) / self.units.scale)
        return wrapped(self.linear(states, actions) + values @ self.weights.T, self.linear.angles)
