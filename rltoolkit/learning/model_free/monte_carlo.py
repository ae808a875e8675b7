"""On-policy Monte Carlo control: when an episode is over,  Q(s_t, a_t) += rate * (G_t - Q(s_t, a_t)).

G_t is the return that followed (Sutton and Barto, 5.4).
"""

from typing import NamedTuple

from rltoolkit.core.arrays import Ints
from rltoolkit.core.compiled import with_methods
from rltoolkit.learning.model_free.action_values import ActionValues
from rltoolkit.learning.model_free.loop import Moment, Transition
from rltoolkit.learning.model_free.trajectory import Trajectory

NEVER = -1


@with_methods
class MonteCarlo(NamedTuple):
    """`updated` is (S, A): the time of each pair's last update, or NEVER. With `first_visit`, it has one an episode."""

    table: ActionValues
    episode: Trajectory
    first_visit: bool
    updated: Ints

    def choose(self, state: int, now: Moment, uniform: float) -> int:
        return self.table.choose(state, now, uniform)

    def learn(self, step: Transition, now: Moment) -> None:
        table = self.table
        episode = self.episode
        episode.record(now.age, step)
        if not step.over:
            return
        length = now.age + 1
        episode.find_returns(length, table.discount, table.q[step.next_state, step.next_action], step.terminated)
        for age in range(length):
            state = episode.states[age]
            action = episode.actions[age]
            if not (self.first_visit and self.updated[state, action] == now.time):
                table.update(state, action, episode.returns[age], now)
                self.updated[state, action] = now.time
