"""Dyna-Q: Q-learning from each real step, and then from n steps drawn from a model of those so far.

Each planning step takes one of the pairs that have been tried, all equally likely (Sutton and Barto, 8.2). The book's
model keeps a pair's last outcome. This one draws among its outcomes, as often as each was seen: the same in a
deterministic world, and still right in a stochastic one.
"""

from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Array, Ints
from rltoolkit.core.compiled import with_methods
from rltoolkit.learning.model_free.acting import best_value, rank
from rltoolkit.learning.model_free.action_values import ActionValues
from rltoolkit.learning.model_free.loop import Moment, Transition
from rltoolkit.learning.model_free.temporal_difference import td_target

# One way in which a pair has turned out: its s', the place of the pair's next outcome, how often, and its mean reward.
OUTCOME = np.dtype(
    [("state", np.uint32), ("next", np.uint32), ("count", float), ("reward", float), ("terminated", np.bool_)],
    align=True,
)
# No outcome has this place, so it ends a list.
_END = 0
# Places in `SampleModel.used`.
_PAIRS, _OUTCOMES = range(2)


@with_methods
class SampleModel(NamedTuple):
    """What has followed each state and action.

    Attributes:
        tried: (S * A, 2): states and actions, in the order in which they were first tried.
        first: (S, A): where in `outcomes` each pair's linked list starts.
        used: How many of `tried`, and of `outcomes`, are filled.
    """

    tried: Array
    first: Array
    outcomes: Array
    used: Ints

    def add(self, step: Transition) -> None:
        if self.first[step.state, step.action] == _END:
            self.tried[self.used[_PAIRS], 0] = step.state
            self.tried[self.used[_PAIRS], 1] = step.action
            self.used[_PAIRS] += 1
        outcome = self.outcomes[self.place_of(step)]
        outcome["count"] += 1
        outcome["reward"] += (step.reward - outcome["reward"]) / outcome["count"]

    def place_of(self, step: Transition) -> int:
        """Where the step's outcome is. A new one goes to the head of its pair's list."""
        place: int = self.first[step.state, step.action]
        while place != _END:
            outcome = self.outcomes[place]
            if outcome["state"] == step.next_state and outcome["terminated"] == step.terminated:
                return place
            place = outcome["next"]
        self.used[_OUTCOMES] += 1
        place = int(self.used[_OUTCOMES])
        outcome = self.outcomes[place]
        outcome["state"] = step.next_state
        outcome["terminated"] = step.terminated
        outcome["next"] = self.first[step.state, step.action]
        self.first[step.state, step.action] = place
        return place

    def draw(self, visits: Array, uniform: float) -> tuple[int, int, float, int, bool]:
        """(s, a, r, s', terminated). The number's leading digits pick the pair, and the rest one of its `visits`."""
        pair = rank(uniform, self.used[_PAIRS])
        state = self.tried[pair, 0]
        action = self.tried[pair, 1]
        visit = (uniform * self.used[_PAIRS] - pair) * visits[state, action]
        outcome = self.outcomes[self.first[state, action]]
        while outcome["next"] != _END and visit >= outcome["count"]:
            visit -= outcome["count"]
            outcome = self.outcomes[outcome["next"]]
        return state, action, outcome["reward"], outcome["state"], outcome["terminated"]


def empty_model(states: int, actions: int, steps: int) -> SampleModel:
    """With room for whatever so many steps may show."""
    most_outcomes = min(steps, 2 * states * actions * states)
    return SampleModel(
        tried=np.zeros((states * actions, 2), np.uint32),
        first=np.full((states, actions), _END, np.uint32),
        outcomes=np.zeros(most_outcomes + 1, OUTCOME),
        used=np.zeros(2, np.int64),
    )


@with_methods
class DynaQ(NamedTuple):
    """It plans a step for each of its uniform numbers. Only real steps count as visits, which lower the rate."""

    table: ActionValues
    model: SampleModel

    def choose(self, state: int, now: Moment, uniform: float) -> int:
        return self.table.choose(state, now, uniform)

    def learn(self, step: Transition, now: Moment) -> None:
        table = self.table
        table.update(step.state, step.action, self.target(step.reward, step.next_state, step.terminated, now), now)
        self.model.add(step)
        for uniform in now.uniforms:
            state, action, reward, next_state, terminated = self.model.draw(table.visits, uniform)
            table.move(state, action, self.target(reward, next_state, terminated, now), now)

    def target(self, reward: float, next_state: int, terminated: bool, now: Moment) -> float:
        """r + discount * max_a Q(s', a)."""
        best = best_value(self.table.q[next_state], now.available(next_state))
        return td_target(reward, self.table.discount, best, terminated)
