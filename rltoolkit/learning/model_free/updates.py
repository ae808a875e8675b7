"""A learner's record of the last update to each of its estimates, with the numbers that went into it.

Every rule here has one form:  estimate += rate * trace * (reward + discount * next_value - estimate).  They differ in
what `next_value` is. The record is for show: `witnesses.py` fills it, and only while somebody watches.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from rltoolkit.core.arrays import Array, Bools, Floats, Ints
from rltoolkit.core.compiled import with_methods
from rltoolkit.learning.model_free.loop import Transition

# What a rule takes the next state to be worth: max Q', the Q of the action played, its mean under the policy, the
# other table's Q of this table's best action, the return that followed, or V'.
Target: TypeAlias = Literal["best", "played", "expected", "other table", "return", "value"]


class Update(NamedTuple):
    """One update. Its numbers are rewards, even in a world of costs.

    Attributes:
        time: The step of training at which it was made, counted from 1.
        visits: How many this estimate has had, this one included.
        trace: Its eligibility, which is 1 unless traces accumulate.
        table: Which of two was updated, 1 or 2. It is 0 where there is only one.
    """

    time: int
    visits: int
    before: float
    rate: float
    trace: float
    reward: float
    next_value: float
    next_state: int
    next_action: int
    terminated: bool
    table: int

    def target(self, discount: float) -> float:
        if self.terminated:
            return self.reward
        return self.reward + discount * self.next_value

    def after(self, discount: float) -> float:
        return self.before + self.rate * self.trace * (self.target(discount) - self.before)


_UPDATE = np.dtype(list(Update.__annotations__.items()), align=True)


@with_methods
class UpdateLog(NamedTuple):
    """`latest` is (S, A): each estimate's last `Update`. `met` marks the (S,) states that have any."""

    latest: Array
    met: Bools

    def write(self, step: Transition, column: int, time: int, before: float, rate: float, next_value: float) -> None:
        """An update that is about to be made, to the estimate in this column of the step's state."""
        self.met[step.state] = True
        update = self.latest[step.state, column]
        update["time"] = time + 1
        update["visits"] += 1
        update["before"] = before
        update["rate"] = rate
        update["trace"] = 1.0
        update["reward"] = step.reward
        update["next_value"] = next_value
        update["next_state"] = step.next_state
        update["next_action"] = step.next_action
        update["terminated"] = step.terminated


def empty_log(states: int, columns: int) -> UpdateLog:
    return UpdateLog(np.zeros((states, columns), _UPDATE), np.zeros(states, np.bool_))


@dataclass(frozen=True, eq=False)
class Updates:
    """A learner's `Progress.working`: its log at one moment. It holds only the states that were met.

    Attributes:
        moved_by: What else changes an estimate between its own updates, in words.
        states: (n,) in ascending order, and `latest`, (n, A), their updates. A is 1 for state values.
    """

    target: Target
    discount: float
    moved_by: str
    n_states: int
    states: Ints
    latest: Array

    def of(self, state: int) -> dict[int, Update]:
        """By action, for those that have been updated."""
        place = int(self.states.searchsorted(state))
        if place == len(self.states) or self.states[place] != state:
            return {}
        updates = enumerate(Update(*fields) for fields in self.latest[place].tolist())
        return {action: update for action, update in updates if update.visits}

    @cached_property
    def tried(self) -> Bools:
        """(S, A). It is much quicker to make than `visits`."""
        tried = np.zeros((self.n_states, self.latest.shape[1]), np.bool_)
        tried[self.states] = self.latest["visits"] > 0
        return tried

    @cached_property
    def visits(self) -> Floats:
        """(S, A) updates of each estimate by its own steps."""
        visits = np.zeros((self.n_states, self.latest.shape[1]))
        visits[self.states] = self.latest["visits"]
        return visits
