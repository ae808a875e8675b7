"""TD(lambda) prediction:  w += rate * (r + discount * V(s') - V(s)) * z, for traces z (Sutton and Barto, 12.2).

It follows a given policy, and learns only what that is worth. With lambda = 0 it is TD(0), and with 1 Monte Carlo.
"""

from typing import NamedTuple

from rltoolkit.core.arrays import Floats
from rltoolkit.core.compiled import with_methods
from rltoolkit.learning.model_free.acting import weighted_action
from rltoolkit.learning.model_free.linear import Linear
from rltoolkit.learning.model_free.loop import Moment, Transition
from rltoolkit.learning.model_free.temporal_difference import td_target
from rltoolkit.learning.model_free.traces import Traces


@with_methods
class TDLambda(NamedTuple):
    """`policy` is (S, A) probabilities."""

    v: Linear
    traces: Traces
    discount: float
    policy: Floats

    def choose(self, state: int, now: Moment, uniform: float) -> int:
        return weighted_action(self.policy[state], now.available(state), uniform)

    def learn(self, step: Transition, now: Moment) -> None:
        v = self.v
        target = td_target(step.reward, self.discount, v.value(step.next_state, 0), step.terminated)
        self.traces.mark(v, step.state, 0, now)
        self.traces.correct(v, target - v.value(step.state, 0), step.over)
