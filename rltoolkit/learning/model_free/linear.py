"""Functions that are linear in binary features:  f(s, a) = the sum of w[i, a] over the features i active in s.

A table is the case in which each state has one feature, its own. Tile coding gives it one in each tiling.
"""

from typing import NamedTuple

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.compiled import with_methods
from rltoolkit.learning.model_free.loop import Moment
from rltoolkit.learning.model_free.step_sizes import StepSize


@with_methods
class Linear(NamedTuple):
    """`active` is (S, K): each state's features. `weights` and their `visits` are (F, A), and A is 1 for a V(s)."""

    active: Array
    weights: Floats
    visits: Floats
    step_size: StepSize

    def value(self, state: int, action: int) -> float:
        total = 0.0
        for feature in self.active[state]:
            total += self.weights[feature, action]
        return total

    def write_values(self, state: int, values: Floats) -> None:
        for action in range(len(values)):
            values[action] = self.value(state, action)

    def visit(self, feature: int, action: int, now: Moment) -> float:
        """Count a visit, and give that weight's learning rate: a share of the step, since K weights take it."""
        self.visits[feature, action] += 1
        return float(self.step_size.rate(self.visits[feature, action], now.time) / self.active.shape[1])

    def update(self, state: int, action: int, target: float, now: Moment) -> None:
        """w += rate * (target - f(s, a)) * grad f(s, a)."""
        error = target - self.value(state, action)
        for feature in self.active[state]:
            self.weights[feature, action] += self.visit(feature, action, now) * error
