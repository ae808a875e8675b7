"""A table of action values, as most rules keep:  Q(s, a) += rate * (target - Q(s, a))."""

from typing import NamedTuple

from rltoolkit.core.arrays import Floats
from rltoolkit.core.compiled import with_methods
from rltoolkit.learning.model_free.acting import Exploration, epsilon_greedy
from rltoolkit.learning.model_free.loop import Moment
from rltoolkit.learning.model_free.step_sizes import StepSize


@with_methods
class ActionValues(NamedTuple):
    """`q`, and the `visits` to each state and action, are (S, A)."""

    q: Floats
    visits: Floats
    discount: float
    step_size: StepSize
    exploration: Exploration

    def choose(self, state: int, now: Moment, uniform: float) -> int:
        return epsilon_greedy(self.q[state], now.available(state), self.exploration.at(now.time), uniform)

    def update(self, state: int, action: int, target: float, now: Moment) -> None:
        """Count a visit, and move toward its target."""
        self.visits[state, action] += 1
        self.move(state, action, target, now)

    def move(self, state: int, action: int, target: float, now: Moment) -> None:
        rate = self.step_size.rate(self.visits[state, action], now.time)
        self.q[state, action] += rate * (target - self.q[state, action])
