"""Double Q-learning:  Q1(s, a) += rate * (r + discount * Q2(s', argmax_a Q1(s', a)) - Q1(s, a)).

At each step a coin says which table is Q1. One table picks the next action and the other values it, so an estimate
that is high by luck is not also the one believed (Sutton and Barto, 6.7).
"""

from typing import NamedTuple

from rltoolkit.core.compiled import inlined, with_methods
from rltoolkit.learning.model_free.acting import greedy_action
from rltoolkit.learning.model_free.action_values import ActionValues
from rltoolkit.learning.model_free.loop import Moment, Transition
from rltoolkit.learning.model_free.temporal_difference import td_target

# The uniform numbers that each step takes.
FOR_COIN, FOR_TIES = range(2)
DRAWS = 2


@with_methods
class DoubleQLearning(NamedTuple):
    """It acts by `table`, which is the mean of the other two."""

    table: ActionValues
    heads: ActionValues
    tails: ActionValues

    def choose(self, state: int, now: Moment, uniform: float) -> int:
        return self.table.choose(state, now, uniform)

    def learn(self, step: Transition, now: Moment) -> None:
        if now.uniforms[FOR_COIN] < 0.5:
            _update(self.heads, self.tails, step, now)
        else:
            _update(self.tails, self.heads, step, now)
        pair = step.state, step.action
        self.table.q[pair] = (self.heads.q[pair] + self.tails.q[pair]) / 2
        self.table.visits[pair] += 1


@inlined
def _update(first: ActionValues, second: ActionValues, step: Transition, now: Moment) -> None:
    best = greedy_action(first.q[step.next_state], now.available(step.next_state), now.uniforms[FOR_TIES])
    next_value = second.q[step.next_state, best]
    first.update(step.state, step.action, td_target(step.reward, first.discount, next_value, step.terminated), now)
