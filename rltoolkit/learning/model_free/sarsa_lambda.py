"""SARSA(lambda):  w += rate * (r + discount * Q(s', a') - Q(s, a)) * z, for traces z (Sutton and Barto, 12.7)."""

from typing import NamedTuple

from rltoolkit.core.arrays import Floats
from rltoolkit.core.compiled import with_methods
from rltoolkit.learning.model_free.acting import Exploration, epsilon_greedy
from rltoolkit.learning.model_free.linear import Linear
from rltoolkit.learning.model_free.loop import Moment, Transition
from rltoolkit.learning.model_free.temporal_difference import td_target
from rltoolkit.learning.model_free.traces import Traces


@with_methods
class SarsaLambda(NamedTuple):
    """`values` is (A,) room for one state's Q-values."""

    q: Linear
    traces: Traces
    discount: float
    exploration: Exploration
    values: Floats

    def choose(self, state: int, now: Moment, uniform: float) -> int:
        self.q.write_values(state, self.values)
        return epsilon_greedy(self.values, now.available(state), self.exploration.at(now.time), uniform)

    def learn(self, step: Transition, now: Moment) -> None:
        q = self.q
        target = td_target(step.reward, self.discount, q.value(step.next_state, step.next_action), step.terminated)
        self.traces.mark(q, step.state, step.action, now)
        self.traces.correct(q, target - q.value(step.state, step.action), step.over)
