"""Q-learning, SARSA and Expected SARSA:  Q(s, a) += rate * (r + discount * (the value of s') - Q(s, a)).

They differ only in the value of s' (Sutton and Barto, 6.4 to 6.6). An episode that a time limit cuts short has not
terminated, so its target still looks ahead. Only available actions are looked ahead to.
"""

from typing import NamedTuple

from rltoolkit.core.compiled import inlined, with_methods
from rltoolkit.learning.model_free.acting import best_value, mean_value
from rltoolkit.learning.model_free.action_values import ActionValues
from rltoolkit.learning.model_free.loop import Moment, Transition


@inlined
def td_target(reward: float, discount: float, next_value: float, terminated: bool) -> float:
    """r + discount * (the value of s'), with nothing after an end."""
    if terminated:
        return reward
    return reward + discount * next_value


@with_methods
class QLearning(NamedTuple):
    """The value of s' is max_a Q(s', a)."""

    table: ActionValues

    def choose(self, state: int, now: Moment, uniform: float) -> int:
        return self.table.choose(state, now, uniform)

    def learn(self, step: Transition, now: Moment) -> None:
        table = self.table
        best = best_value(table.q[step.next_state], now.available(step.next_state))
        table.update(step.state, step.action, td_target(step.reward, table.discount, best, step.terminated), now)


@with_methods
class Sarsa(NamedTuple):
    """The value of s' is Q(s', a'), for the action a' about to be played."""

    table: ActionValues

    def choose(self, state: int, now: Moment, uniform: float) -> int:
        return self.table.choose(state, now, uniform)

    def learn(self, step: Transition, now: Moment) -> None:
        table = self.table
        played = table.q[step.next_state, step.next_action]
        table.update(step.state, step.action, td_target(step.reward, table.discount, played, step.terminated), now)


@with_methods
class ExpectedSarsa(NamedTuple):
    """The value of s' is sum_a pi(a | s') Q(s', a), for the epsilon-greedy policy pi that it plays."""

    table: ActionValues

    def choose(self, state: int, now: Moment, uniform: float) -> int:
        return self.table.choose(state, now, uniform)

    def learn(self, step: Transition, now: Moment) -> None:
        table = self.table
        values = table.q[step.next_state]
        available = now.available(step.next_state)
        epsilon = table.exploration.at(now.time)
        expected = (1 - epsilon) * best_value(values, available) + epsilon * mean_value(values, available)
        table.update(step.state, step.action, td_target(step.reward, table.discount, expected, step.terminated), now)
